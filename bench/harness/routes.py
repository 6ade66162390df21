"""The requests that the benchmarks make, each with the answer that every server owes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    path: str
    content_type: str
    body: bytes


PLAINTEXT = Route("/plaintext", "text/plain; charset=utf-8", b"Hello, World!")
HEALTH = Route("/healthz", "text/plain; charset=utf-8", b"ok\n")
JSON = Route("/json", "application/json", b'{"message":"Hello, World!"}')
RESOURCE = Route("/api/v1/resource137/4711", PLAINTEXT.content_type, PLAINTEXT.body)
SMALL_FILE = Route("/static/small.bin", "application/octet-stream", bytes(range(256)) * 16)
LARGE_FILE = Route("/static/large.bin", "application/octet-stream", bytes(range(256)) * 4096)
ECHO = Route("", "text/plain", b"x" * 446)  # With its head, 512 bytes.

MORE_ROUTES = 200
