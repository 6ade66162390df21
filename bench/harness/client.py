"""A keep-alive client that checks every answer. Unlike http.client, it never reconnects behind the caller's back."""

import itertools
import socket
import struct
from types import TracebackType
from typing import Self

from .errors import BenchError
from .launch import Instance
from .routes import Route
from .servers import LOOPBACK

_TIMEOUT_SECONDS = 10
_RECEIVE_BYTES = 65536
_END_OF_HEAD = b"\r\n\r\n"
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # struct linger: on, for no time.

# The kernel's search for a free port slows to milliseconds once an address has used half of them.
_SOURCES = itertools.cycle(f"127.0.1.{host}" for host in range(1, 9))


class Connection:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        try:
            self._socket = socket.create_connection(
                (LOOPBACK, instance.site.port), _TIMEOUT_SECONDS, (next(_SOURCES), 0)
            )
        except OSError as error:
            raise BenchError(f"{instance.name}: connect: {error}") from error
        # An orderly close would leave a socket in TIME_WAIT, and thousands of those would weigh on the next server.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._socket.close()

    def check(self, route: Route) -> int:
        """Request the route, fail unless the answer is right, and return the answer's size on the wire."""
        try:
            self._socket.sendall(f"GET {route.path} HTTP/1.1\r\nHost: {self._instance.site.address}\r\n\r\n".encode())
            return self._check_answer(route)
        except (BenchError, OSError) as error:
            raise BenchError(f"{self._instance.name}: GET {route.path}: {error}") from error

    def _check_answer(self, route: Route) -> int:
        received = b""
        while _END_OF_HEAD not in received:
            received += self._receive()
        head, _, body = received.partition(_END_OF_HEAD)
        _check_head(head.decode("latin-1"), route)

        while len(body) < len(route.body):
            body += self._receive()
        _expect("the body", body, route.body)
        return len(head) + len(_END_OF_HEAD) + len(body)

    def _receive(self) -> bytes:
        data = self._socket.recv(_RECEIVE_BYTES)
        if not data:
            raise BenchError("the server closed the connection")
        return data


def _check_head(head: str, route: Route) -> None:
    status, *lines = head.split("\r\n")
    fields = (line.partition(":") for line in lines)
    headers = {name.lower(): value.strip() for name, _, value in fields}

    _expect("the status line", status, "HTTP/1.1 200 OK")
    _expect("Content-Type", headers.get("content-type"), route.content_type)
    _expect("Content-Length", headers.get("content-length"), str(len(route.body)))
    _expect("Connection", headers.get("connection", "keep-alive").lower(), "keep-alive")
    if "date" not in headers:
        raise BenchError("the answer has no Date")


def _expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise BenchError(f"{what} is {actual!r}, not {expected!r}")
