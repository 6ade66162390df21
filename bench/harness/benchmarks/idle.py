"""What an idle keep-alive connection costs the server's process. The kernel's memory for the socket is not counted."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from .. import host, launch, process, report, servers, versions
from ..client import Connection
from ..errors import BenchError
from ..options import Options
from ..routes import PLAINTEXT
from ..servers import Server

CONNECTIONS = 18_000
SPARE_FILES = 100
SETTLE_SECONDS = 2
IDLE_SECONDS = 5

DUNLINS = (servers.dunlin("io_uring"), servers.dunlin("epoll"))
SERVERS = (*DUNLINS, servers.nginx(), servers.go())

BYTES_LIMIT = 350
CPU_LIMIT = 0.01


@dataclass(frozen=True)
class Footprint:
    bytes_before: int
    bytes_after: int
    cpu_share: float  # Of one core.

    @property
    def bytes_per_connection(self) -> float:
        return (self.bytes_after - self.bytes_before) / CONNECTIONS


def run(_options: Options) -> None:
    host.require_files(CONNECTIONS + SPARE_FILES)
    report.heading(
        "idle: the cost of a waiting connection",
        f"{CONNECTIONS:,} keep-alive connections with one answer each; PSS plus page tables {SETTLE_SECONDS} s later, "
        f"then CPU use over {IDLE_SECONDS} s",
        [versions.dunlin(), versions.nginx(), versions.go()],
    )
    footprints = {server: _measure(server) for server in SERVERS}
    # The memory before is shown because growth alone flatters a server that allocates its slots in advance, like nginx.
    report.table(
        ["Server", "Before, MB", "After, MB", "Growth per connection, bytes", "CPU, % of a core"],
        (_row(server, footprint) for server, footprint in footprints.items()),
    )
    report.targets(target for server in DUNLINS for target in _targets(server, footprints[server]))


def _measure(server: Server) -> Footprint:
    report.progress(f"{CONNECTIONS:,} connections to {server.name}")
    with launch.running(server) as instance, ExitStack() as stack:
        # A server can listen before it has finished starting, but it cannot answer.
        with Connection(instance) as first:
            first.check(PLAINTEXT)
        bytes_before = process.memory_bytes(instance.pid)

        connections = []
        for _ in range(CONNECTIONS):
            connection = stack.enter_context(Connection(instance))
            connection.check(PLAINTEXT)
            connections.append(connection)

        time.sleep(SETTLE_SECONDS)
        footprint = Footprint(bytes_before, process.memory_bytes(instance.pid), _idle_cpu_share(instance.pid))
        _check_alive(connections)
    return footprint


def _idle_cpu_share(pid: int) -> float:
    cpu_before = process.cpu_seconds(pid)
    start = time.monotonic()
    time.sleep(IDLE_SECONDS)
    return (process.cpu_seconds(pid) - cpu_before) / (time.monotonic() - start)


def _check_alive(connections: list[Connection]) -> None:
    """The cheapest way to hold a connection is to drop it."""
    try:
        for connection in connections:
            connection.check(PLAINTEXT)
    except BenchError as error:
        raise BenchError(f"a connection did not survive being idle: {error}") from error


def _row(server: Server, footprint: Footprint) -> list[str]:
    return [
        server.name,
        f"{footprint.bytes_before / 1e6:.1f}",
        f"{footprint.bytes_after / 1e6:.1f}",
        f"{footprint.bytes_per_connection:,.0f}",
        f"{footprint.cpu_share * 100:.2f}",
    ]


def _targets(server: Server, footprint: Footprint) -> Iterator[report.Target]:
    growth = footprint.bytes_per_connection
    share = footprint.cpu_share
    yield report.Target(
        f"{server.name}, memory per connection",
        f"{growth:,.0f} bytes",
        f"at most {BYTES_LIMIT:,}",
        growth <= BYTES_LIMIT,
    )
    yield report.Target(f"{server.name}, CPU", f"{share:.2%}", f"under {CPU_LIMIT:.0%}", share < CPU_LIMIT)
