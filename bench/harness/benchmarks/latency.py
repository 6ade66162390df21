"""Latency: the tail at a fixed rate beside Go, and the median on one connection beside nginx."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from statistics import median
from typing import Any

from .. import host, launch, load, report, rounds, servers, versions
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT
from ..servers import Server

CONNECTIONS = 256
SECONDS = 1
GRACE_SECONDS = 30

DUNLIN = servers.dunlin("io_uring", procs=1)
EPOLL = servers.dunlin("epoll", procs=1)
GO = servers.go(procs=1)
NGINX = servers.nginx()


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "latency: beside Go and nginx",
        f"GET {PLAINTEXT.path}, server on CPU {cpus.server}, dunlin-load on CPU {cpus.client}; medians (quartiles) of "
        f"{options.rounds} interleaved rounds of {SECONDS} s",
        [versions.dunlin(), versions.nginx(), versions.go()],
    )
    with ExitStack() as stack:
        instances = {
            each: stack.enter_context(launch.running(each, cpu=cpus.server)) for each in (DUNLIN, EPOLL, GO, NGINX)
        }

        def compare(peer: Server, *flags: str) -> Mapping[Server, Sequence[dict[str, Any]]]:
            return rounds.interleave(
                [DUNLIN, EPOLL, peer], lambda each: _load(instances[each], cpus, *flags), options.rounds
            )

        many = f"--connections={CONNECTIONS}"
        rate = median(_load(instances[GO], cpus, many)["requests_per_second"] for _ in range(5)) // 2
        _print(f"{rate:,.0f} a second, half of Go's most", compare(GO, many, f"--rate={rate}"), GO, ["p99", "p99.9"], 1)
        _print("One connection", compare(NGINX, "--connections=1"), NGINX, ["p50"], 1.1)


def _load(instance: Instance, cpus: host.Cpus, *flags: str) -> dict[str, Any]:
    with load.running(instance, PLAINTEXT.path, f"--duration={SECONDS}s", "--quiet", *flags, cpu=cpus.client) as tester:
        return tester.report(within=GRACE_SECONDS)


def _print(
    title: str, reports: Mapping[Server, Sequence[dict[str, Any]]], peer: Server, names: Sequence[str], limit: float
) -> None:
    def micros(server: Server, name: str) -> list[float]:
        return [1000 * each["latency_ms"][name] for each in reports[server]]

    report.table(
        [title, *(f"{name}, µs" for name in names)],
        ([each.name, *(f"{rounds.spread(micros(each, name)):,.0f}" for name in names)] for each in reports),
    )
    ratios = {name: rounds.ratio(micros(DUNLIN, name), micros(peer, name)) for name in names}
    report.targets(
        report.Target(f"{name}, {DUNLIN.name} ÷ {peer.name}", f"{ratio:.2f}", f"at most {limit}", ratio.median <= limit)
        for name, ratio in ratios.items()
    )
