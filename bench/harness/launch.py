"""Starts a server, and sees to it that the server ends."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import process, programs
from .errors import BenchError
from .servers import LOOPBACK, Server, Site

_START_SECONDS = 60
_STOP_SECONDS = 5
_POLL_SECONDS = 0.01
_LOG_LINES = 20


@dataclass(frozen=True)
class Instance:
    """A server that is running."""

    name: str
    site: Site
    pid: int


@contextmanager
def running(server: Server, *, cpu: int | None = None) -> Iterator[Instance]:
    """Run the server on a free port for the length of the block, pinned to `cpu` if there is one."""
    with tempfile.TemporaryDirectory(prefix="dunlin-bench-") as directory:
        site = Site(_free_port(), Path(directory))
        command = programs.pinned(server.command(site), cpu)
        environment = os.environ | {"TMPDIR": directory}
        with site.log.open("wb") as output:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment)
        try:
            instance = Instance(server.name, site, child.pid)
            _await_listeners(child, instance, server.processes)
            yield instance
        except (BenchError, OSError) as error:
            # To a client, a crash is only a reset connection: the cause is in the log.
            if child.poll():
                raise BenchError(_obituary(server, child.returncode, site.log)) from error
            raise
        finally:
            _stop(child)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _await_listeners(child: subprocess.Popen[bytes], instance: Instance, count: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.listeners(child.pid, instance.site.port) < count:
        if child.poll() is not None or time.monotonic() > deadline:
            raise BenchError(f"{instance.name} did not listen on {instance.site.address} within {_START_SECONDS} s")
        time.sleep(_POLL_SECONDS)


def _stop(child: subprocess.Popen[bytes]) -> None:
    try:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_STOP_SECONDS)
    finally:
        # Reached with the server still alive if it hangs, or if a second Ctrl-C cuts the wait short.
        if child.poll() is None:
            for pid in process.family(child.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            child.wait()


def _obituary(server: Server, status: int, log: Path) -> str:
    fate = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    last_words = log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
    return "\n  ".join([f"{server.name} {fate}", *last_words])
