"""The requests that the benchmarks make, each with the answer that every server owes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Route:
    path: str
    content_type: str
    body: bytes


PLAINTEXT = Route("/plaintext", "text/plain; charset=utf-8", b"Hello, World!")
HEALTH = Route("/healthz", "text/plain; charset=utf-8", b"ok\n")
