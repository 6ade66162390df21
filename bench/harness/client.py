"""A keep-alive client that checks every answer. Unlike http.client, it never reconnects behind the caller's back."""

import itertools
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Answer:
    """A whole 200 that leaves the connection open."""

    content_type: str | None
    body: bytes
    wire_bytes: int

    def check(self, route: Route) -> None:
        _expect("Content-Type", self.content_type, route.content_type)
        _expect("the body", self.body, route.body)


class Connection:
    def __init__(self, instance: Instance, *, wait: bool = True, timeout: float = _TIMEOUT_SECONDS) -> None:
        """Without `wait` no call waits, not even this one: send once it is writable, and receive when readable."""
        self._instance = instance
        self._received = b""
        self._socket = socket.socket()
        try:
            # An orderly close would leave a socket in TIME_WAIT, and thousands of those would weigh on the next server.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self._socket.settimeout(timeout if wait else 0)
            self._socket.bind((next(_SOURCES), 0))
            with suppress(BlockingIOError):
                self._socket.connect((LOOPBACK, instance.site.port))
        except OSError as error:
            self.close()
            raise BenchError(f"{instance.name}: connect: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def check(self, route: Route) -> int:
        """Request the route, fail unless the answer is right, and return the answer's size on the wire."""
        try:
            self.send(route.path)
            while (answer := self.receive()) is None:
                pass
            answer.check(route)
        except (BenchError, OSError) as error:
            raise BenchError(f"{self._instance.name}: GET {route.path}: {error}") from error
        return answer.wire_bytes

    def send(self, path: str) -> None:
        self._socket.sendall(f"GET {path} HTTP/1.1\r\nHost: {self._instance.site.address}\r\n\r\n".encode())

    def receive(self) -> Answer | None:
        """Read once, and return the answer if that completes it."""
        data = self._socket.recv(_RECEIVE_BYTES)
        if not data:
            raise ConnectionAbortedError("the server closed the connection")
        self._received += data
        answer = _parse(self._received)
        if answer is not None:
            self._received = b""
        return answer


def _parse(received: bytes) -> Answer | None:
    head, end_of_head, body = received.partition(_END_OF_HEAD)
    if not end_of_head:
        return None
    status, *lines = head.decode("latin-1").split("\r\n")
    fields = (line.partition(":") for line in lines)
    headers = {name.lower(): value.strip() for name, _, value in fields}

    _expect("the status line", status, "HTTP/1.1 200 OK")
    if headers.get("connection", "keep-alive").lower() != "keep-alive":
        raise ConnectionAbortedError("the server is closing the connection")
    if "date" not in headers:
        raise BenchError("the answer has no Date")
    length = headers.get("content-length", "")
    if not length.isdecimal():
        raise BenchError("the answer has no valid Content-Length")

    if len(body) < int(length):
        return None
    _expect("Content-Length", length, str(len(body)))
    return Answer(headers.get("content-type"), body, len(received))


def _expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise BenchError(f"{what} is {actual!r}, not {expected!r}")
