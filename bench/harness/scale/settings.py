"""What the command line asks for, and the servers that it takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .. import host, servers
from ..errors import BenchError
from ..servers import Server

# Of a process's file limit. SO_REUSEPORT deals by hash, so shares differ; and nginx evicts at 15/16.
_FILL = 0.9

_SLOWEST_RAMP = 2000  # Connections a second.
_SLOWEST_EMULATED_RAMP = 100


@dataclass(frozen=True)
class Settings:
    connections: int
    servers: Sequence[str]
    rate: int = 10_000
    seconds: int = 60
    emulated: bool = False

    @property
    def processes(self) -> int:
        return math.ceil(self.connections / (host.file_limit() * _FILL))

    @property
    def patience(self) -> int:
        """The most seconds that any one step may take."""
        return 60 + self.seconds + self.connections // (_SLOWEST_EMULATED_RAMP if self.emulated else _SLOWEST_RAMP)

    @property
    def pollers(self) -> list[str]:
        pollers = [name for name in self.servers if name != "nginx"]
        if not pollers:
            raise BenchError("this run is for dunlin alone")
        return pollers

    def layout(self) -> str:
        processes = "one server process" if self.processes == 1 else f"{self.processes} server processes"
        return f"{processes}, since each may open {host.file_limit():,} files"

    def server(self, name: str, *, idle_seconds: int | None = None) -> Server:
        """By default no connection times out or is pinged: the ramp alone can outlast the usual two minutes."""
        idle_seconds = idle_seconds or 3 * self.patience
        if name == "nginx":
            slots = 100 + math.ceil(self.connections / self.processes / _FILL)
            return servers.nginx(processes=self.processes, slots=slots, idle_seconds=idle_seconds)
        flags = [
            f"--idle-timeout={idle_seconds}s",
            f"--ping-interval={idle_seconds}s",
            *(f"--{step}-timeout={self.patience}s" for step in ("header", "drain")),
        ]
        return servers.dunlin(name, processes=self.processes, admin=True, flags=flags)
