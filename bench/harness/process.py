"""What the kernel knows about a process. CPU time and memory take in all its threads and living descendants."""

import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import BenchError

_CPUCLOCK_SCHED = 2
_TCP_LISTEN = "0A"
_UDP_UNCONNECTED = "07"


def family(pid: int) -> list[int]:
    """The process and its descendants."""
    members = [pid]
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # Threads come and go.
            for child in (thread / "children").read_text().split():
                members += family(int(child))
    return members


def cpu_seconds(pid: int) -> float:
    """User and system time, from the scheduler's count of nanoseconds.

    The times in /proc/PID/stat move in steps of 10 ms, and a sum over /proc/PID/task forgets threads that have exited.
    """
    return sum(own_cpu_seconds(member) for member in family(pid))


def own_cpu_seconds(pid: int) -> float:
    """The same without descendants, the search for which takes milliseconds when there are hundreds of threads."""
    return time.clock_gettime_ns(_cpu_clock(pid)) / 1e9


def threads(pid: int) -> int:
    """The number of threads, without descendants. A directory has two links, and one more for each subdirectory."""
    return Path(f"/proc/{pid}/task").stat().st_nlink - 2


def memory_bytes(pid: int) -> int:
    """Resident memory, with shared pages split among their users, plus page tables, where sparse stacks hide a cost."""
    return sum(_size(member, "smaps_rollup", "Pss") + _size(member, "status", "VmPTE") for member in family(pid))


def listeners(pid: int, port: int) -> int:
    """How many sockets this very family listens with. A stranger would accept a test connection just as well."""
    descriptors = set()
    for member in family(pid):
        with suppress(FileNotFoundError):
            descriptors |= {str(descriptor.readlink()) for descriptor in Path(f"/proc/{member}/fd").iterdir()}
    count = 0
    for line in (line for table in Path("/proc/net").glob("[tu][cd]p*") for line in table.read_text().splitlines()[1:]):
        _, address, _, state, _, _, _, _, _, inode, *_ = line.split()
        count += (
            state in (_TCP_LISTEN, _UDP_UNCONNECTED)
            and address.endswith(f":{port:04X}")
            and f"socket:[{inode}]" in descriptors
        )
    return count


@contextmanager
def stopped(pid: int) -> Iterator[None]:
    """Stop the whole family for the length of the block."""
    members = family(pid)
    try:
        for member in members:
            os.kill(member, signal.SIGSTOP)
        yield
    finally:
        for member in members:
            os.kill(member, signal.SIGCONT)


def _cpu_clock(pid: int) -> int:
    """clock_getcpuclockid(3), which Python does not wrap. The encoding is part of the kernel's ABI."""
    return (~pid << 3) | _CPUCLOCK_SCHED


def _size(pid: int, file: str, field: str) -> int:
    path = Path(f"/proc/{pid}/{file}")
    kibibytes = re.search(rf"^{field}:\s+(\d+) kB$", path.read_text(), re.MULTILINE)
    if kibibytes is None:
        raise BenchError(f"{path} has no {field}")
    return int(kibibytes[1]) * 1024
