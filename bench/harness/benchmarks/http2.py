"""Server CPU per HTTP/2 request, under h2load."""

import functools
import re
from dataclasses import dataclass

from .. import costs, host, programs, report, servers, versions
from ..errors import BenchError
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT

SECONDS = 1
GRACE_SECONDS = 30


@dataclass(frozen=True)
class Load:
    connections: int
    streams: int
    tls: bool = False


LOADS = (Load(256, 1), Load(64, 16), Load(64, 16, tls=True))


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "http2: server CPU per request",
        f"GET {PLAINTEXT.path}, server on CPU {cpus.server}, h2load on CPU {cpus.client}; medians (quartiles) of "
        f"{options.rounds} interleaved rounds of {SECONDS} s",
        [versions.dunlin(), versions.h2o(), versions.nginx(), versions.go(), versions.h2load()],
    )
    for load in LOADS:
        dunlin, epoll = (servers.dunlin(poller, procs=1, tls=load.tls) for poller in ("io_uring", "epoll"))
        nginx = servers.nginx(http2=True, tls=load.tls)
        h2o = servers.h2o(tls=load.tls)
        go = servers.go(procs=1, http2=True, tls=load.tls)
        tester = functools.partial(_h2load, load=load, cpu=cpus.client)
        result = costs.compare([dunlin, epoll, h2o, nginx, go], tester, cpu=cpus.server, round_count=options.rounds)
        title = f"{load.connections} connections, {load.streams} on each{', TLS' * load.tls}"
        result.print_table(title, dunlin, {nginx: 1, go: 1 / 3})


def _h2load(instance: Instance, load: Load, cpu: int) -> costs.Work:
    url = f"{'https' if load.tls else 'http'}://{instance.site.address}{PLAINTEXT.path}"
    flags = [f"--clients={load.connections}", f"--max-concurrent-streams={load.streams}", f"--duration={SECONDS}"]
    command = programs.pinned([programs.installed("h2load"), *flags, url], cpu)
    output = programs.output_of(command, timeout=SECONDS + GRACE_SECONDS)

    summary = re.search(
        r"(?s)Application protocol: h2.* (\d+) succeeded, 0 failed, 0 errored, 0 timeout.*\((\d+)\) data", output
    )
    if summary is None or int(summary[1]) == 0:
        raise BenchError(f"{instance.name}: h2load had errors, or no answers in HTTP/2:\n{output[-1500:]}")
    requests, body_bytes = map(int, summary.groups())
    # h2load looks at no bodies, and counts the bytes of those that were under way at the end.
    if not 0 <= body_bytes / len(PLAINTEXT.body) - requests <= load.connections * load.streams:
        raise BenchError(f"{instance.name}: {requests} bodies came to {body_bytes} bytes")
    return costs.Work(requests, requests / SECONDS)
