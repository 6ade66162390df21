"""The servers that can be measured, and the command that starts each.

None is told how many CPUs to use unless a benchmark asks, so that the default is what a user would get.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .programs import Command

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Site:
    """What a server has to itself while it runs."""

    port: int
    directory: Path

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"


@dataclass(frozen=True)
class Server:
    name: str
    command: Callable[[Site], Command]


def dunlin(poller: str, *, procs: int | None = None, program: str = "dunlin-demo") -> Server:
    def command(site: Site) -> Command:
        limit = [] if procs is None else ["--procs", str(procs)]
        return [programs.released(program), "--listen", site.address, *limit, "--poller", poller]

    return Server(f"dunlin on {poller}", command)


def floor() -> Server:
    return Server("floor", lambda site: [programs.released("dunlin-floor"), str(site.port)])


def go(*, procs: int | None = None) -> Server:
    def command(site: Site) -> Command:
        limit = [] if procs is None else ["env", f"GOMAXPROCS={procs}"]
        return [*limit, programs.go_peer(), "-listen", site.address]

    return Server("Go net/http", command)


def nginx() -> Server:
    def command(site: Site) -> Command:
        template = (programs.PEERS / "nginx.conf").read_text()
        configuration = site.directory / "nginx.conf"
        configuration.write_text(template.replace("@ADDRESS@", site.address))
        return [programs.installed("nginx"), "-p", site.directory, "-c", configuration, "-e", "stderr"]

    return Server("nginx", command)
