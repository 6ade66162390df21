"""The command line."""

import argparse

from . import command
from .benchmarks import BENCHMARKS, http, overload
from .errors import BenchError
from .options import Options


def _parse_arguments() -> tuple[list[str], Options]:
    names = ", ".join(BENCHMARKS)
    parser = argparse.ArgumentParser(prog="bench", description="Measure dunlin beside other servers.")
    parser.add_argument("name", nargs="?", help=f"one of {names} (default: all)")
    parser.add_argument(
        "--rounds", type=int, default=Options.rounds, metavar="N", help="rounds per comparison (default: %(default)s)"
    )
    parser.add_argument(
        "--workload",
        metavar="NAME",
        help=f"for http, one of {', '.join(http.WORKLOADS)}; for overload, one of {', '.join(overload.PROTOCOLS)}",
    )
    arguments = parser.parse_args()

    if arguments.name is not None and arguments.name not in BENCHMARKS:
        raise BenchError(f"no benchmark named {arguments.name!r}; choose from {names}")
    if arguments.rounds < 1:
        raise BenchError("--rounds must be at least 1")
    return [arguments.name] if arguments.name else list(BENCHMARKS), Options(arguments.rounds, arguments.workload)


def main() -> None:
    names, options = _parse_arguments()
    for name in names:
        BENCHMARKS[name](options)


if __name__ == "__main__":
    command.run(main)
