"""What standard locks, thread-locals and blocking calls cost in a goroutine."""

from .. import programs, report, versions
from ..options import Options

TIMEOUT_SECONDS = 300


def run(_options: Options) -> None:
    report.heading(
        "ordinary: standard locks and thread-locals",
        "one unpinned process with one P; medians of 9 rounds, or of 501 for the lock",
        [versions.dunlin()],
    )
    output = programs.output_of([programs.released("dunlin-ordinary")], timeout=TIMEOUT_SECONDS)
    rows = (line.strip().partition(": ") for line in output.splitlines())
    report.table(["Of", "Time"], ([what, figure] for figure, _, what in rows))
