"""Server CPU per keep-alive request.

On a small machine wrk gives out before a fast server does, and requests per second then say more about wrk than about
the server. The CPU time that the server spends on a request is its own either way.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from statistics import median

from .. import host, launch, report, rounds, servers, versions, wrk
from ..options import Options
from ..routes import PLAINTEXT
from ..servers import Server

LOAD = wrk.Load(PLAINTEXT, connections=256, seconds=1)

FLOOR = servers.floor()
DUNLIN = servers.dunlin("io_uring", procs=1)
NGINX = servers.nginx()
GO = servers.go(procs=1)
SERVERS = (FLOOR, DUNLIN, servers.dunlin("epoll", procs=1), NGINX, GO)

# The most CPU that dunlin may spend on a request, as a multiple of what the peer spends.
LIMITS = {NGINX: 1.1, GO: 0.5}

Samples = dict[Server, list[wrk.Sample]]


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "http: server CPU per request",
        f"GET {LOAD.route.path} on {LOAD.connections} connections, server on CPU {cpus.server}, wrk on CPU "
        f"{cpus.client}; medians (quartiles) of {options.rounds} interleaved rounds of {LOAD.seconds} s",
        [versions.dunlin(), versions.nginx(), versions.go(), versions.wrk()],
    )
    samples = _measure(cpus, options)
    report.table(
        ["Server", "CPU per request, µs", "÷ floor", "Requests/s", "p99, ms"],
        (_row(samples, server) for server in SERVERS),
    )
    report.targets(_target(samples, peer, limit) for peer, limit in LIMITS.items())


def _measure(cpus: host.Cpus, options: Options) -> Samples:
    with ExitStack() as stack:
        instances = {server: stack.enter_context(launch.running(server, cpu=cpus.server)) for server in SERVERS}
        samples = rounds.interleave(
            SERVERS, lambda server: wrk.measure(instances[server], LOAD, cpu=cpus.client), options.rounds
        )
    return samples


def _costs(samples: Sequence[wrk.Sample]) -> list[float]:
    return [sample.cpu_us_per_request for sample in samples]


def _row(samples: Samples, server: Server) -> list[str]:
    own = samples[server]
    return [
        server.name,
        f"{rounds.spread(_costs(own)):.2f}",
        f"{rounds.ratio(_costs(own), _costs(samples[FLOOR])):.2f}",
        f"{median(sample.requests_per_second for sample in own):,.0f}",
        f"{median(sample.p99_ms for sample in own):.2f}",
    ]


def _target(samples: Samples, peer: Server, limit: float) -> report.Target:
    ratio = rounds.ratio(_costs(samples[DUNLIN]), _costs(samples[peer]))
    return report.Target(f"{DUNLIN.name} ÷ {peer.name}", f"{ratio:.3f}", f"at most {limit}", ratio.median <= limit)
