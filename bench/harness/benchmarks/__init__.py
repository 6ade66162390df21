"""The benchmarks by name, in the order in which they run."""

from collections.abc import Callable

from ..options import Options
from . import http, idle, micro, parked, stalls, tester

BENCHMARKS: dict[str, Callable[[Options], None]] = {
    "http": http.run,
    "idle": idle.run,
    "stalls": stalls.run,
    "parked": parked.run,
    "micro": micro.run,
    "tester": tester.run,
}
