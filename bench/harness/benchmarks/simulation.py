"""How fast a simulation runs, and whether a seed repeats itself in other processes."""

from collections import Counter

from .. import programs, report, rounds, versions
from ..options import Options

SEEDS = 2000
REPLAYS = 1000
TIMEOUT_SECONDS = 120

LEAST_SEEDS_A_SECOND = 1000


def run(options: Options) -> None:
    report.heading(
        "simulation: three hosts, and 20 requests that cross both servers",
        f"wall time in one unpinned process; medians (quartiles) of {options.rounds} rounds",
        [versions.dunlin()],
    )
    rate = rounds.spread([SEEDS / _seconds("requests", SEEDS) for _ in range(options.rounds)])
    idle = rounds.spread([1000 * _seconds("idle", 1) for _ in range(options.rounds)])
    report.progress(f"one seed in {REPLAYS:,} processes")
    [(_, alike)] = Counter(_events_of_one_seed() for _ in range(REPLAYS)).most_common(1)
    report.targets(
        [
            report.Target(
                "seeds a second",
                f"{rate:,.0f}",
                f"at least {LEAST_SEEDS_A_SECOND:,}",
                rate.median >= LEAST_SEEDS_A_SECOND,
            ),
            report.Target("a seed with an idle hour, ms", f"{idle:.1f}", "under 1,000", idle.median < 1000),
            report.Target("replays with the same events", f"{alike:,}", f"{REPLAYS:,}", alike == REPLAYS),
        ]
    )


def _simulate(workload: str, setting: str) -> str:
    command = ["env", setting, str(programs.released("dunlin-simulation")), workload]
    return programs.output_of(command, timeout=TIMEOUT_SECONDS)


def _seconds(workload: str, seeds: int) -> float:
    return float(_simulate(workload, f"DUNLIN_SEEDS={seeds}").split()[-2])


def _events_of_one_seed() -> str:
    """A replay prints every event, before the line with its time."""
    return _simulate("requests", "DUNLIN_SEED=7").rpartition("\n")[0]
