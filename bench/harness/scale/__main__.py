"""The command line."""

import argparse

from .. import command
from ..errors import BenchError
from . import hold, kernel, parked, storms, websockets
from .settings import Settings

RUNS = {"hold": hold.run, "storms": storms.run, "parked": parked.run, "websockets": websockets.run}
SERVERS = ("io_uring", "epoll", "nginx")


def _count(text: str) -> int:
    count = int(text.replace(",", ""))
    if count < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev c1m", description="Hold a million connections on loopback.")
    parser.add_argument("run", nargs="?", choices=RUNS, default="hold", help="default: %(default)s")
    parser.add_argument("--connections", type=_count, metavar="N", help="default: 1,000,000; for parked, 500,000")
    parser.add_argument("--rate", type=_count, default=Settings.rate, metavar="R", help="default: %(default)s a second")
    parser.add_argument("--seconds", type=_count, default=Settings.seconds, metavar="S", help="default: %(default)s")
    parser.add_argument("--server", action="append", choices=SERVERS, help="may be repeated; default: all")
    parser.add_argument("--emulated", action="store_true", help="allow for a slow machine, and quote no timings")
    arguments = parser.parse_args()
    if kernel.sockets() != 0:
        raise BenchError("this needs a network namespace of its own; ./dev c1m makes one")
    RUNS[arguments.run](
        Settings(
            connections=arguments.connections or (500_000 if arguments.run == "parked" else 1_000_000),
            servers=arguments.server or SERVERS,
            rate=arguments.rate,
            seconds=arguments.seconds,
            emulated=arguments.emulated,
        )
    )


if __name__ == "__main__":
    command.run(main)
