"""The wall time of the basic operations: spawning, yielding, channels, select and contexts.

Each program takes a workload's name and a count, warms up with a tenth of the count, and prints the nanoseconds per
operation. The workloads are defined by bench/peers/go/micro, which dunlin-micro mirrors.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from .. import programs, report, rounds, versions
from ..errors import BenchError
from ..options import Options

PROCS = (1, 2)
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Workload:
    name: str
    count: int  # A multiple of 1,000 that takes Go about 0.15 s.
    limit: float  # The most time that dunlin may take, as a multiple of Go's.


WORKLOADS = (
    Workload("spawn", 600_000, limit=0.5),
    Workload("yield", 1_500_000, limit=0.5),
    Workload("rendezvous", 400_000, limit=0.4),
    Workload("buffered", 3_000_000, limit=0.4),
    Workload("select", 1_600_000, limit=0.4),
    Workload("context", 150_000, limit=0.5),
)


@dataclass(frozen=True)
class Runtime:
    program: Path
    procs_variable: str


@dataclass(frozen=True)
class Comparison:
    name: str
    limit: float
    dunlin_ns: list[float]
    go_ns: list[float]

    @property
    def ratio(self) -> rounds.Spread:
        return rounds.ratio(self.dunlin_ns, self.go_ns)


def run(options: Options) -> None:
    dunlin = Runtime(programs.released("dunlin-micro"), "DUNLIN_PROCS")
    go = Runtime(programs.go_peer("micro"), "GOMAXPROCS")
    report.heading(
        "micro: wall time per operation",
        f"a fresh, unpinned process for each figure; medians (quartiles) of {options.rounds} interleaved rounds",
        [versions.dunlin(), versions.go()],
    )
    comparisons = [_compare(dunlin, go, workload, procs, options) for workload in WORKLOADS for procs in PROCS]
    report.table(["Workload", "dunlin, ns", "Go, ns", "dunlin ÷ Go"], map(_row, comparisons))
    report.targets(map(_target, comparisons))


def _compare(dunlin: Runtime, go: Runtime, workload: Workload, procs: int, options: Options) -> Comparison:
    name = f"{workload.name} at {procs} {'P' if procs == 1 else 'Ps'}"
    report.progress(name)
    times = rounds.interleave([dunlin, go], lambda runtime: _measure(runtime, workload, procs), options.rounds)
    return Comparison(name, workload.limit, times[dunlin], times[go])


def _measure(runtime: Runtime, workload: Workload, procs: int) -> float:
    output = programs.output_of(
        ["env", f"{runtime.procs_variable}={procs}", runtime.program, workload.name, str(workload.count)],
        timeout=TIMEOUT_SECONDS,
    )
    try:
        # On a busy machine the runtime may first have reported a stall.
        nanoseconds = float(output.rpartition("\n")[2])
    except ValueError:
        nanoseconds = math.nan
    if not 0 < nanoseconds < math.inf:
        raise BenchError(f"{runtime.program.name} {workload.name} printed {output!r}, not a time")
    return nanoseconds


def _row(comparison: Comparison) -> list[str]:
    return [
        comparison.name,
        f"{rounds.spread(comparison.dunlin_ns):.1f}",
        f"{rounds.spread(comparison.go_ns):.1f}",
        f"{comparison.ratio:.2f}",
    ]


def _target(comparison: Comparison) -> report.Target:
    ratio = comparison.ratio
    return report.Target(
        f"{comparison.name}, dunlin ÷ Go",
        f"{ratio:.3f}",
        f"at most {comparison.limit}",
        ratio.median <= comparison.limit,
    )
