"""What a goroutine that computes, blocks or waits for the disk does to the requests around it.

Every server has one P and is free to use every CPU, since the cores that it takes are among the results. The files of
/write go under the temporary directory: if that is a tmpfs, set TMPDIR to somewhere on a disk.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from .. import host, launch, probe, process, report, servers, versions
from ..client import Connection
from ..errors import BenchError
from ..options import Options
from ..probe import Observation, Stalls
from ..routes import PLAINTEXT
from ..servers import Server

OLD_CONNECTIONS = 500
SPARE_FILES = 100
RETIRE_SECONDS = 10
POLL_SECONDS = 0.05

DUNLINS = tuple(servers.dunlin(poller, procs=1, program="dunlin-stalls") for poller in ("io_uring", "epoll"))
SERVERS = (*DUNLINS, servers.go(procs=1))

NONE = Stalls("", count=0, seconds=3)
ONE_SPIN = Stalls("/spin", count=1, seconds=3)
UNDECLARED = Stalls("/stall", count=8, seconds=3)
BLOCKS = Stalls("/block", count=200, seconds=1)
WRITES = Stalls("/write", count=4, seconds=3)
SPINS = Stalls("/spin", count=8, seconds=3)
CROWDS = (SPINS, Stalls("/spin/malloc", count=8, seconds=3), Stalls("/spin/memset", count=8, seconds=3))
SCENARIOS = (NONE, ONE_SPIN, UNDECLARED, BLOCKS, WRITES, *CROWDS)

P99_LIMITS_MS = {ONE_SPIN: 25, UNDECLARED: 25, BLOCKS: 5, WRITES: 5} | dict.fromkeys(CROWDS, 25)
BLOCKS_LIMIT_SECONDS = 1.5
CORES_LIMIT = 1.3

# Spins that ran one after another would count alike too, so progress also means that they end together.
PROGRESS_FLOOR = 0.5
SPINS_LIMIT_SECONDS = 1.5 * SPINS.seconds


@dataclass(frozen=True)
class Aftermath:
    working_connections: int
    connections: int
    threads: int
    retired_after_seconds: float | None


@dataclass(frozen=True)
class Outcome:
    seen: Observation
    aftermath: Aftermath | None  # For BLOCKS.
    progress: float | None  # For CROWDS: the least iterations of any spin, divided by the most.


def run(_options: Options) -> None:
    host.require_files(OLD_CONNECTIONS + BLOCKS.count + probe.MOST_FILES + SPARE_FILES)
    report.heading(
        "stalls: latency beside goroutines that hold their thread",
        f"a fresh, unpinned server with one P for each scenario; GET {PLAINTEXT.path} open-loop at {probe.RATE} a "
        f"second, timed from the scheduled send while the stalls run, half on {OLD_CONNECTIONS} old connections and "
        "half on a new one each, connect included; the probe's lateness in sending is part of every latency",
        [versions.dunlin(), versions.go()],
    )
    outcomes = {(stalls, server): _measure(stalls, server) for stalls in SCENARIOS for server in SERVERS}

    report.table(
        ["Scenario", "p99 old, ms", "p99 new, ms", "Worst, ms", "Probe late, p99, ms", "Cores", "Least ÷ most"],
        (_latency_row(stalls, server, outcome) for (stalls, server), outcome in outcomes.items()),
    )
    report.table(
        [_name(BLOCKS), "Finished, s", "Threads before", "At peak", "After", "Retired, s", "Connections working"],
        (
            _blocks_row(server, outcome.seen, outcome.aftermath)
            for (_, server), outcome in outcomes.items()
            if outcome.aftermath is not None
        ),
    )
    report.targets(
        target
        for server in DUNLINS
        for stalls in SCENARIOS
        for target in _targets(stalls, server, outcomes[stalls, server])
    )


def _name(stalls: Stalls) -> str:
    return f"{stalls.count} {stalls.route} of {stalls.seconds} s" if stalls.count else "no stall"


def _measure(stalls: Stalls, server: Server) -> Outcome:
    report.progress(f"{_name(stalls)}, {server.name}")
    with launch.running(server) as instance, ExitStack() as stack:
        connections = []
        for _ in range(stalls.count + OLD_CONNECTIONS):
            connection = stack.enter_context(Connection(instance))
            connection.check(PLAINTEXT)
            connections.append(connection)

        seen = probe.observe(instance, stalls, connections)
        aftermath = _aftermath(instance.pid, seen.threads_before, connections) if stalls == BLOCKS else None
    return Outcome(seen, aftermath, _progress(server, seen.stall_bodies) if stalls in CROWDS else None)


def _aftermath(pid: int, threads_before: int, connections: Sequence[Connection]) -> Aftermath:
    start = time.monotonic()
    while (threads := process.threads(pid)) > threads_before and time.monotonic() - start < RETIRE_SECONDS:
        time.sleep(POLL_SECONDS)
    retired_after = time.monotonic() - start if threads <= threads_before else None
    # Only now, because a thread that exits takes with it any operations that it submitted to io_uring.
    return Aftermath(_count_working(connections), len(connections), threads, retired_after)


def _count_working(connections: Sequence[Connection]) -> int:
    """Stops at the first failure, since each could take a whole timeout."""
    for working, connection in enumerate(connections):
        try:
            connection.check(PLAINTEXT)
        except BenchError as error:
            report.progress(str(error))
            return working
    return len(connections)


def _progress(server: Server, bodies: Sequence[bytes]) -> float:
    try:
        iterations = [int(body) for body in bodies]
    except ValueError as error:
        raise BenchError(f"{server.name}: a spin did not answer with its number of iterations: {error}") from error
    return min(iterations) / max(1, *iterations)


def _p99_ms(seconds: Sequence[float]) -> float:
    """By nearest rank, so that it is a time that some request took."""
    return sorted(seconds)[math.ceil(len(seconds) * 0.99) - 1] * 1e3


def _latency_row(stalls: Stalls, server: Server, outcome: Outcome) -> list[str]:
    seen = outcome.seen
    return [
        f"{_name(stalls)}, {server.name}",
        f"{_p99_ms(seen.old_latencies):.2f}",
        f"{_p99_ms(seen.new_latencies):.2f}",
        f"{max(seen.old_latencies + seen.new_latencies) * 1e3:.2f}",
        f"{_p99_ms(seen.send_delays):.2f}",
        f"{seen.cores:.2f}" if stalls.count else "",
        "" if outcome.progress is None else f"{outcome.progress:.2f}",
    ]


def _blocks_row(server: Server, seen: Observation, aftermath: Aftermath) -> list[str]:
    return [
        server.name,
        f"{seen.seconds:.2f}",
        str(seen.threads_before),
        str(seen.threads_at_peak),
        str(aftermath.threads),
        "no" if aftermath.retired_after_seconds is None else f"{aftermath.retired_after_seconds:.1f}",
        f"{aftermath.working_connections} of {aftermath.connections}",
    ]


def _targets(stalls: Stalls, server: Server, outcome: Outcome) -> Iterator[report.Target]:
    subject = f"{server.name}, {_name(stalls)}"
    seen = outcome.seen
    if (limit := P99_LIMITS_MS.get(stalls)) is not None:
        old = _p99_ms(seen.old_latencies)
        new = _p99_ms(seen.new_latencies)
        yield report.Target(
            f"{subject}, p99", f"{old:.2f} ms old, {new:.2f} ms new", f"under {limit} ms", max(old, new) < limit
        )
    if outcome.aftermath is not None:
        yield from _blocks_targets(subject, seen, outcome.aftermath)
    if stalls in CROWDS:
        yield report.Target(
            f"{subject}, cores", f"{seen.cores:.2f}", f"at most {CORES_LIMIT}", seen.cores <= CORES_LIMIT
        )
    if stalls == SPINS and outcome.progress is not None:
        yield report.Target(
            f"{subject}, progress",
            f"least ÷ most {outcome.progress:.2f}, finished in {seen.seconds:.2f} s",
            f"at least {PROGRESS_FLOOR}, under {SPINS_LIMIT_SECONDS} s",
            outcome.progress >= PROGRESS_FLOOR and seen.seconds < SPINS_LIMIT_SECONDS,
        )


def _blocks_targets(subject: str, seen: Observation, aftermath: Aftermath) -> Iterator[report.Target]:
    yield report.Target(
        f"{subject}, all finished",
        f"{seen.seconds:.2f} s",
        f"under {BLOCKS_LIMIT_SECONDS} s",
        seen.seconds < BLOCKS_LIMIT_SECONDS,
    )
    yield report.Target(
        f"{subject}, threads afterwards",
        str(aftermath.threads),
        f"back to {seen.threads_before} within {RETIRE_SECONDS} s",
        aftermath.retired_after_seconds is not None,
    )
    yield report.Target(
        f"{subject}, old connections working",
        str(aftermath.working_connections),
        f"all {aftermath.connections}",
        aftermath.working_connections == aftermath.connections,
    )
