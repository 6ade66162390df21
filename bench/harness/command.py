"""What the harness's commands have in common."""

import signal
import sys
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from . import host
from .errors import BenchError


def _unwind(number: int, _frame: FrameType | None) -> NoReturn:
    """Leave by an exception, so that every server is stopped on the way out."""
    sys.exit(128 + number)


def run(main: Callable[[], None]) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _unwind)
    try:
        host.raise_file_limit()
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
