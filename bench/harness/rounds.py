"""Comparison on a machine whose speed drifts.

Figures taken minutes apart can differ threefold, while figures taken seconds apart drift together. So each round
measures every contender once, ratios are taken within a round, and the median of the rounds is the result.
"""

import statistics
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from . import report

Contender = TypeVar("Contender")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Spread:
    """A median and its quartiles, formatted as `1.20 (1.15-1.31)`."""

    lower: float
    median: float
    upper: float

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({self.lower:{spec}}-{self.upper:{spec}})"


def interleave(
    contenders: Sequence[Contender], measure: Callable[[Contender], Result], rounds: int
) -> dict[Contender, list[Result]]:
    """Each contender's results, one a round, after one to warm up. The order rotates, so that none is always first."""
    report.progress("warming up")
    for contender in contenders:
        measure(contender)

    results: dict[Contender, list[Result]] = {contender: [] for contender in contenders}
    order = deque(contenders)
    for number in range(1, rounds + 1):
        report.progress(f"round {number} of {rounds}")
        for contender in order:
            results[contender].append(measure(contender))
        order.rotate(-1)
    return results


def spread(values: Iterable[float]) -> Spread:
    first, *rest = values
    if not rest:
        return Spread(first, first, first)
    return Spread(*statistics.quantiles([first, *rest], method="inclusive"))


def ratio(numerators: Iterable[float], denominators: Iterable[float]) -> Spread:
    """The spread of the per-round ratios."""
    return spread(above / below for above, below in zip(numerators, denominators, strict=True))
