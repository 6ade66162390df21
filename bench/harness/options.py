"""What the command line tells a benchmark."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    # Many short rounds beat a few long ones: a server measured against itself differs by 4% over 21 rounds of one
    # second, and by 14% over five longer ones.
    rounds: int = 21
    workload: str | None = None
