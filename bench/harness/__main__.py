"""The command line."""

import argparse
import signal
import sys
from types import FrameType
from typing import NoReturn

from . import host
from .benchmarks import BENCHMARKS
from .errors import BenchError
from .options import Options


def _parse_arguments() -> tuple[list[str], Options]:
    names = ", ".join(BENCHMARKS)
    parser = argparse.ArgumentParser(prog="bench", description="Measure dunlin beside other servers.")
    parser.add_argument("name", nargs="?", help=f"one of {names} (default: all)")
    parser.add_argument(
        "--rounds", type=int, default=Options.rounds, metavar="N", help="rounds per comparison (default: %(default)s)"
    )
    arguments = parser.parse_args()

    if arguments.name is not None and arguments.name not in BENCHMARKS:
        raise BenchError(f"no benchmark named {arguments.name!r}; choose from {names}")
    if arguments.rounds < 1:
        raise BenchError("--rounds must be at least 1")
    return [arguments.name] if arguments.name else list(BENCHMARKS), Options(rounds=arguments.rounds)


def _unwind(number: int, _frame: FrameType | None) -> NoReturn:
    """Leave by an exception, so that every server is stopped on the way out."""
    sys.exit(128 + number)


def main() -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _unwind)
    try:
        names, options = _parse_arguments()
        host.raise_file_limit()
        for name in names:
            BENCHMARKS[name](options)
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
