"""The check that keeps speed and memory from slipping: two figures that do not depend on how fast the machine is.

When a change lowers one, lower its budget to about 5% above it.
"""

import os
import re
import signal
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from . import command, host, launch, process, programs, report, servers
from .client import Connection
from .errors import BenchError
from .launch import Instance
from .routes import PLAINTEXT
from .servers import Server

INSTRUCTIONS_PER_REQUEST = 4500
BYTES_PER_IDLE_CONNECTION = 350

BUSY_CONNECTIONS = 64
FEW_ROUNDS, MANY_ROUNDS = 10, 210
IDLE_CONNECTIONS = 10_000
SETTLE_SECONDS = 1


def _exchange(instance: Instance, rounds: int) -> None:
    """The server is stopped while each round is sent, so that it always finds the same batch."""
    with ExitStack() as stack:
        connections = [stack.enter_context(Connection(instance)) for _ in range(BUSY_CONNECTIONS)]
        for _ in range(rounds):
            os.kill(instance.pid, signal.SIGSTOP)
            for connection in connections:
                connection.send(PLAINTEXT.path)
            os.kill(instance.pid, signal.SIGCONT)
            for connection in connections:
                while (answer := connection.receive()) is None:
                    pass
                answer.check(PLAINTEXT)


def _instructions(poller: str, rounds: int) -> int:
    """Of a whole run, outside the kernel."""
    demo = servers.dunlin(poller, procs=1)
    with tempfile.TemporaryDirectory(prefix="dunlin-bench-") as directory:
        counts = Path(directory, "counts")
        # Callgrind counts the same, but aborts on a signal whose handler has a stack of its own.
        counter = (
            programs.installed("valgrind"),
            "--tool=cachegrind",
            "--cache-sim=no",
            f"--cachegrind-out-file={counts}",
        )
        with launch.running(Server(demo.name, lambda site: [*counter, *demo.command(site)])) as instance:
            _exchange(instance, rounds)
        total = re.search(r"(?m)^summary: (\d+)", counts.read_text())
    if total is None:
        raise BenchError("Cachegrind wrote no summary")
    return int(total[1])


def _instructions_per_request(poller: str) -> float:
    requests = (MANY_ROUNDS - FEW_ROUNDS) * BUSY_CONNECTIONS
    return (_instructions(poller, MANY_ROUNDS) - _instructions(poller, FEW_ROUNDS)) / requests


def _bytes_per_idle_connection(poller: str) -> float:
    with launch.running(servers.dunlin(poller, procs=1)) as instance, ExitStack() as stack:

        def memory_with(more_connections: int) -> int:
            for _ in range(more_connections):
                stack.enter_context(Connection(instance)).check(PLAINTEXT)
            time.sleep(SETTLE_SECONDS)
            return process.memory_bytes(instance.pid)

        before = memory_with(1)
        after = memory_with(IDLE_CONNECTIONS)
    return (after - before) / IDLE_CONNECTIONS


def main() -> None:
    host.require_files(IDLE_CONNECTIONS + 1000)
    results = []
    for poller in ("io_uring", "epoll"):
        for subject, figure, budget in [
            ("instructions for a plaintext request", _instructions_per_request(poller), INSTRUCTIONS_PER_REQUEST),
            ("bytes for an idle connection", _bytes_per_idle_connection(poller), BYTES_PER_IDLE_CONNECTION),
        ]:
            results.append(report.Target(f"{poller}, {subject}", f"{figure:,.0f}", f"{budget:,}", 0 < figure <= budget))
    report.targets(results)
    if not all(result.met for result in results):
        raise BenchError("a figure is over its budget in bench/harness/budgets.py")


if __name__ == "__main__":
    command.run(main)
