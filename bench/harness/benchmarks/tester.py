"""Whether dunlin-load makes as many requests for its CPU as wrk and h2load, and sees a pause for what it is."""

import resource
import time
from collections.abc import Callable

from .. import h2load, host, launch, load, process, report, rounds, servers, versions, wrk
from ..costs import Work
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT

SECONDS = 2
LOAD = wrk.Load(PLAINTEXT, connections=256, seconds=SECONDS)
GRACE_SECONDS = 60

PAUSE_RATE = 10_000
PAUSE_RUN_SECONDS = 10
PAUSE_SECONDS = 1


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "tester: dunlin-load beside wrk and h2load",
        f"the demo on CPU {cpus.server}, the tester on CPU {cpus.client}; all the CPU time of the tester's processes, "
        f"from start to exit; medians (quartiles) of {options.rounds} interleaved rounds of {SECONDS} s. Then "
        f"{PAUSE_RATE:,} requests a second for {PAUSE_RUN_SECONDS} s, during which nginx is stopped for "
        f"{PAUSE_SECONDS} s",
        [versions.dunlin(), versions.nginx(), versions.wrk(), versions.h2load()],
    )
    for each in (None, *h2load.LOADS):
        server = servers.dunlin("io_uring", procs=1, tls=each is not None and each.tls)
        with launch.running(server, cpu=cpus.server) as instance:
            _compare(instance, each, cpus.client, options)
    with launch.running(servers.nginx(), cpu=cpus.server) as nginx:
        _pause(nginx, cpus.client)


def _compare(server: Instance, http2: h2load.Load | None, cpu: int, options: Options) -> None:
    def by_peer() -> Work:
        if http2 is None:
            return wrk.drive(server, LOAD, cpu=cpu)
        return h2load.drive(server, http2, cpu=cpu, seconds=SECONDS)

    def by_dunlin_load() -> Work:
        flags = [f"--connections={(http2 or LOAD).connections}", f"--duration={SECONDS}s", "--quiet", "--insecure"]
        flags += ["--http2", f"--streams={http2.streams}"] if http2 else []
        scheme = "https" if http2 and http2.tls else "http"
        with load.running(server, PLAINTEXT.path, *flags, cpu=cpu, scheme=scheme) as tester:
            outcome = tester.report(within=GRACE_SECONDS)
            tester.process.wait(GRACE_SECONDS)  # or its workers, and their CPU time, would be orphaned
        return Work(outcome["requests"], outcome["requests_per_second"])

    peer = "h2load" if http2 else "wrk"
    testers = {peer: by_peer, "dunlin-load": by_dunlin_load}
    samples = rounds.interleave(list(testers), lambda name: _measure(testers[name]), options.rounds)
    yields = {name: [each for each, _ in own] for name, own in samples.items()}
    rates = {name: [each for _, each in own] for name, own in samples.items()}
    report.table(
        [f"HTTP/2, {http2}" if http2 else "HTTP/1.1", "Requests/s", "For each second of CPU", f"That ÷ {peer}"],
        (
            [
                name,
                f"{rounds.spread(rates[name]):,.0f}",
                f"{rounds.spread(yields[name]):,.0f}",
                f"{rounds.ratio(yields[name], yields[peer]):.2f}",
            ]
            for name in testers
        ),
    )


def _measure(tester: Callable[[], Work]) -> tuple[float, float]:
    """Its requests for each second of CPU, and for each second."""

    def cpu_of_ended_children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = cpu_of_ended_children()
    work = tester()
    return work.requests / (cpu_of_ended_children() - before), work.requests_per_second


def _pause(nginx: Instance, cpu: int) -> None:
    flags = f"--connections={LOAD.connections}", f"--rate={PAUSE_RATE}", f"--duration={PAUSE_RUN_SECONDS}s", "--quiet"
    with load.running(nginx, PLAINTEXT.path, *flags, cpu=cpu) as tester:
        time.sleep(PAUSE_RUN_SECONDS / 2)
        with process.stopped(nginx.pid):
            time.sleep(PAUSE_SECONDS)
        latency = tester.report(within=GRACE_SECONDS)["latency_ms"]
    report.table(["With a pause", *latency], [["Latency, ms", *(f"{value:,.1f}" for value in latency.values())]])
