"""The kernel's own counts. Those of sockets are for this network namespace."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from ..errors import BenchError

_SETTLE_SECONDS = 2
_LONGEST_SETTLING = 15


def established() -> int:
    """Connections, each of which has both its ends here."""
    names, values = (
        line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if line.startswith("Tcp:")
    )
    return int(values[names.index("CurrEstab")]) // 2


def sockets() -> int:
    return _number("/proc/net/sockstat", "TCP: inuse")


def open_sockets() -> int:
    """These include one that has been reset, until its owner closes it."""
    return _number("/proc/net/sockstat", "sockets: used")


def slab_bytes() -> int:
    """The whole machine's, so nothing else should run."""
    return _number("/proc/meminfo", "Slab:") * 1024


def settled(measure: Callable[[], int]) -> int:
    """A reading, once it has stopped falling."""
    last = measure()
    for _ in range(_LONGEST_SETTLING):
        time.sleep(_SETTLE_SECONDS)
        previous, last = last, measure()
        if last > previous * 0.99:
            break
    return last


def wait_until(condition: Callable[[], bool], what: str, *, within: float, every: float = 0.002) -> None:
    deadline = time.monotonic() + within
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {within:.0f} s for {what}")
        time.sleep(every)


def _number(path: str, label: str) -> int:
    found = re.search(rf"^{label}\s+(\d+)", Path(path).read_text(), re.MULTILINE)
    if found is None:
        raise BenchError(f"{path} has no {label!r}")
    return int(found[1])
