"""What a parked goroutine costs its process.

Each program prints `ready` and waits for a line, then starts its goroutines, prints `parked` when all have parked, and
ends when its input does.
"""

import select
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from .. import process, programs, report, versions
from ..errors import BenchError
from ..options import Options

GOROUTINES = 1_000_000
SETTLE_SECONDS = 1
TIMEOUT_SECONDS = 120

BYTES_LIMIT = 5 * 1024


@dataclass(frozen=True)
class Footprint:
    bytes_before: int
    bytes_after: int
    seconds_to_park: float

    @property
    def bytes_per_goroutine(self) -> float:
        return (self.bytes_after - self.bytes_before) / GOROUTINES


def run(_options: Options) -> None:
    contenders = {"dunlin": programs.released("dunlin-parked"), "Go": programs.go_peer("parked")}
    report.heading(
        "parked: the cost of a waiting goroutine",
        f"{GOROUTINES:,} goroutines parked in one process; PSS plus page tables before, and {SETTLE_SECONDS} s after",
        [versions.dunlin(), versions.go()],
    )
    footprints = {name: _measure(program) for name, program in contenders.items()}
    report.table(
        ["Runtime", "Before, MB", "After, MB", "Growth per goroutine, bytes", "Time to park, s"],
        (_row(name, footprint) for name, footprint in footprints.items()),
    )
    report.targets([_target(footprints["dunlin"])])


def _measure(program: Path) -> Footprint:
    report.progress(f"{GOROUTINES:,} goroutines in {program.name}")
    # Unbuffered, so that select sees all that has not been read.
    with subprocess.Popen(
        [program, str(GOROUTINES)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        try:
            footprint = _converse(child)
            status = child.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise BenchError(f"{program.name} did not end within {TIMEOUT_SECONDS} s of its input") from None
        except (BenchError, OSError) as error:
            raise BenchError(f"{program.name}: {error}") from error
        finally:
            child.kill()
    if status != 0:
        raise BenchError(f"{program.name} ended with status {status}")
    return footprint


def _converse(child: subprocess.Popen[bytes]) -> Footprint:
    assert child.stdin is not None and child.stdout is not None
    _await_line(child.stdout, "ready")
    bytes_before = process.memory_bytes(child.pid)

    start = time.monotonic()
    child.stdin.write(b"\n")
    _await_line(child.stdout, "parked")
    seconds = time.monotonic() - start

    time.sleep(SETTLE_SECONDS)
    bytes_after = process.memory_bytes(child.pid)
    child.stdin.close()
    return Footprint(bytes_before, bytes_after, seconds)


def _await_line(output: IO[bytes], expected: str) -> None:
    readable, _, _ = select.select([output], [], [], TIMEOUT_SECONDS)
    if not readable:
        raise BenchError(f"no {expected!r} within {TIMEOUT_SECONDS} s")
    line = output.readline().decode(errors="replace")
    if not line:
        raise BenchError(f"it ended before printing {expected!r}")
    if line.strip() != expected:
        raise BenchError(f"it printed {line.strip()!r}, not {expected!r}")


def _row(name: str, footprint: Footprint) -> list[str]:
    return [
        name,
        f"{footprint.bytes_before / 1e6:,.1f}",
        f"{footprint.bytes_after / 1e6:,.1f}",
        f"{footprint.bytes_per_goroutine:,.0f}",
        f"{footprint.seconds_to_park:.1f}",
    ]


def _target(footprint: Footprint) -> report.Target:
    growth = footprint.bytes_per_goroutine
    return report.Target(
        "dunlin, memory per goroutine", f"{growth:,.0f} bytes", f"at most {BYTES_LIMIT:,}", growth <= BYTES_LIMIT
    )
