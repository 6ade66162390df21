"""Whether dunlin-load can be believed: it should find the throughput that wrk does, and see a pause for what it is."""

import time
from collections.abc import Callable

from .. import host, launch, load, process, report, rounds, servers, versions, wrk
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT

LOAD = wrk.Load(PLAINTEXT, connections=256, seconds=1)
GRACE_SECONDS = 60

PAUSE_RATE = 10_000
PAUSE_RUN_SECONDS = 10
PAUSE_SECONDS = 1


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "tester: dunlin-load beside wrk",
        f"nginx on CPU {cpus.server}, the tester on CPU {cpus.client}, {LOAD.connections} connections; medians "
        f"(quartiles) of {options.rounds} interleaved rounds of {LOAD.seconds} s. Then {PAUSE_RATE:,} requests a "
        f"second for {PAUSE_RUN_SECONDS} s, during which nginx is stopped for {PAUSE_SECONDS} s",
        [versions.dunlin(), versions.nginx(), versions.wrk()],
    )
    with launch.running(servers.nginx(), cpu=cpus.server) as nginx:
        _compare(nginx, cpus.client, options)
        _pause(nginx, cpus.client)


def _compare(nginx: Instance, cpu: int, options: Options) -> None:
    def by_wrk() -> float:
        return wrk.drive(nginx, LOAD, cpu=cpu).requests_per_second

    def by_dunlin_load() -> float:
        flags = f"--connections={LOAD.connections}", f"--duration={LOAD.seconds}s", "--quiet"
        with load.running(nginx, PLAINTEXT.path, *flags, cpu=cpu) as tester:
            return float(tester.report(within=GRACE_SECONDS)["requests_per_second"])

    # wrk against itself shows the noise.
    testers: dict[str, Callable[[], float]] = {"wrk": by_wrk, "wrk again": by_wrk, "dunlin-load": by_dunlin_load}
    rates = rounds.interleave(list(testers), lambda name: testers[name](), options.rounds)
    report.table(
        ["Tester", "Requests/s", "÷ wrk"],
        ([name, f"{rounds.spread(own):,.0f}", f"{rounds.ratio(own, rates['wrk']):.2f}"] for name, own in rates.items()),
    )


def _pause(nginx: Instance, cpu: int) -> None:
    flags = f"--connections={LOAD.connections}", f"--rate={PAUSE_RATE}", f"--duration={PAUSE_RUN_SECONDS}s", "--quiet"
    with load.running(nginx, PLAINTEXT.path, *flags, cpu=cpu) as tester:
        time.sleep(PAUSE_RUN_SECONDS / 2)
        with process.stopped(nginx.pid):
            time.sleep(PAUSE_SECONDS)
        latency = tester.report(within=GRACE_SECONDS)["latency_ms"]
    report.table(["With a pause", *latency], [["Latency, ms", *(f"{value:,.1f}" for value in latency.values())]])
