"""Results as Markdown that also reads well in a terminal."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import host


@dataclass(frozen=True)
class Target:
    subject: str
    measured: str
    goal: str
    met: bool


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def heading(title: str, method: str, versions: Iterable[str]) -> None:
    _block([f"## {title}"])
    _block([f"- Method: {method}", f"- Machine: {host.describe()}", f"- Versions: {', '.join(versions)}"])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table whose first column holds names, and the others figures."""
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    _block(map(line, [header, rule, *body]))


def targets(results: Iterable[Target]) -> None:
    _block(
        f"- {target.subject}: {target.measured}; target {target.goal}: **{'met' if target.met else 'missed'}**"
        for target in results
    )


def _block(lines: Iterable[str]) -> None:
    print(*lines, sep="\n", end="\n\n", flush=True)
