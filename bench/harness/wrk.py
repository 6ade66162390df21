"""Loads a server with wrk."""

import json
import socket
import ssl
from dataclasses import dataclass
from http.client import HTTPResponse
from pathlib import Path

from . import programs
from .costs import Work
from .errors import BenchError
from .launch import Instance
from .routes import Route
from .servers import LOOPBACK

_SCRIPT = Path(__file__).with_suffix(".lua")
_GRACE_SECONDS = 30


@dataclass(frozen=True)
class Load:
    route: Route
    connections: int = 256
    seconds: int = 1
    headers: str = ""  # Each ended by CRLF.
    body: bytes = b""  # With one, the request is a POST.
    depth: int = 1
    tls: bool = False
    echo: bool = False  # The server sends back what it gets, so it is sent a response.

    def message(self, instance: Instance) -> bytes:
        if self.echo:
            head = (
                f"HTTP/1.1 200 OK\r\nContent-Type: {self.route.content_type}\r\nContent-Length: {len(self.route.body)}"
            )
            return f"{head}\r\n\r\n".encode() + self.route.body
        method, length = ("POST", f"Content-Length: {len(self.body)}\r\n") if self.body else ("GET", "")
        head = f"{method} {self.route.path} HTTP/1.1\r\nHost: {instance.site.address}\r\n{self.headers}{length}\r\n"
        return head.encode() + self.body


def drive(instance: Instance, load: Load, *, cpu: int | None, under: programs.Command = ()) -> Work:
    """Run one thread of wrk on `cpu`, as an argument of `under` if that is given."""
    answer_bytes = _check_one_answer(instance, load)
    messages = instance.site.directory / "messages"
    messages.write_bytes(load.message(instance) * load.depth)
    flags = ["--threads=1", f"--connections={load.connections}", f"--duration={load.seconds}s", f"--script={_SCRIPT}"]
    url = f"{'https' if load.tls else 'http'}://{instance.site.address}"
    command: programs.Command = [
        *under,
        programs.installed("wrk"),
        *flags,
        "--timeout=30s",
        url,
        "--",
        messages,
        str(load.depth),
    ]
    output = programs.output_of(programs.pinned(command, cpu), timeout=load.seconds + _GRACE_SECONDS)

    summary = json.loads(output.splitlines()[-1])
    requests = summary["requests"]
    if errors := [f"{count} {kind}" for kind, count in summary["errors"].items() if count]:
        raise BenchError(f"{instance.name}: wrk counted errors: {', '.join(errors)}")
    if requests == 0:
        raise BenchError(f"{instance.name}: wrk got no answers")
    # wrk minds only statuses from 400 up, and looks at no bodies; other wrong answers show in the number of bytes,
    # which includes the parts of those that were under way at the end.
    if not 0 <= summary["bytes"] - requests * answer_bytes < load.connections * answer_bytes:
        raise BenchError(f"{instance.name}: {requests} answers of {answer_bytes} bytes came to {summary['bytes']}")
    return Work(summary["bytes"] / answer_bytes, requests * 1e6 / summary["duration_us"])


def _check_one_answer(instance: Instance, load: Load) -> int:
    """Return its size on the wire."""
    connection = socket.create_connection((LOOPBACK, instance.site.port), _GRACE_SECONDS)
    if load.tls:
        context = ssl.create_default_context(cafile=instance.site.directory / "cert.pem")
        connection = context.wrap_socket(connection, server_hostname="bench")
    with connection, HTTPResponse(connection) as response:
        connection.sendall(load.message(instance))
        response.begin()
        body = response.read()
    if (response.status, response.getheader("Content-Type"), body) != (200, load.route.content_type, load.route.body):
        raise BenchError(
            f"{instance.name}: {load.route.path} got {response.status}, {response.getheaders()}, {body[:80]!r}"
        )
    fields = "".join(f"{name}: {value}\r\n" for name, value in response.getheaders())
    return len(f"HTTP/1.1 200 OK\r\n{fields}\r\n") + len(body)
