"""The machine that the benchmarks run on."""

import os
import platform
import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .errors import BenchError


class Cpus(NamedTuple):
    server: int
    client: int


def describe() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cpus = len(os.sched_getaffinity(0))
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{model[1] if model else platform.machine()}, {cpus} CPUs, {gibibytes:.0f} GiB, Linux {platform.release()}"


def choose_cpus() -> Cpus:
    """Two CPUs, on different cores if there are any: hyperthreads of one core slow each other down."""
    # The server takes the last, because interrupts and housekeeping favour the first.
    *others, server = sorted(os.sched_getaffinity(0))
    if not others:
        raise BenchError("this benchmark needs two CPUs, one for the server and one for the load")
    client = next((cpu for cpu in others if _core_of(cpu) != _core_of(server)), others[0])
    return Cpus(server, client)


@contextmanager
def confined_to(cpus: Cpus) -> Iterator[None]:
    """For whatever is started within the block."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def raise_file_limit() -> None:
    """Take all the descriptors that the hard limit allows, for the harness and for whatever it starts."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def file_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def require_files(count: int) -> None:
    if (limit := file_limit()) < count:
        raise BenchError(f"this benchmark needs {count:,} open files, and the limit is {limit:,}")


def _core_of(cpu: int) -> str:
    return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
