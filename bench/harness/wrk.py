"""Loads a server with wrk, and measures what the load cost the server."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from . import process, programs
from .client import Connection
from .errors import BenchError
from .launch import Instance
from .routes import Route

_SCRIPT = Path(__file__).with_suffix(".lua")
_GRACE_SECONDS = 30

# Time for the server to close wrk's connections and fall asleep, so that the work is charged to the round that caused
# it and does not share a core with the next.
_SETTLE_SECONDS = 0.05


@dataclass(frozen=True)
class Load:
    route: Route
    connections: int
    seconds: int


@dataclass(frozen=True)
class Sample:
    cpu_us_per_request: float
    requests_per_second: float
    p99_ms: float


def measure(instance: Instance, load: Load, *, cpu: int) -> Sample:
    """Run one thread of wrk on `cpu`. Any error or wrong answer is fatal, since failing is cheaper than serving."""
    with Connection(instance) as connection:
        answer_bytes = connection.check(load.route)

    command: programs.Command = [
        programs.installed("wrk"),
        "--threads=1",
        f"--connections={load.connections}",
        f"--duration={load.seconds}s",
        f"--script={_SCRIPT}",
        f"http://{instance.site.address}{load.route.path}",
    ]
    cpu_before = process.cpu_seconds(instance.pid)
    output = programs.output_of(programs.pinned(command, cpu), timeout=load.seconds + _GRACE_SECONDS)
    time.sleep(_SETTLE_SECONDS)
    cpu_seconds = process.cpu_seconds(instance.pid) - cpu_before

    summary = json.loads(output.splitlines()[-1])
    requests = summary["requests"]
    if errors := [f"{count} {kind}" for kind, count in summary["errors"].items() if count]:
        raise BenchError(f"{instance.name}: wrk counted errors: {', '.join(errors)}")
    if requests == 0:
        raise BenchError(f"{instance.name}: wrk got no answers")
    # wrk minds only statuses from 400 up, and looks at no bodies; other wrong answers show in the number of bytes. The
    # count is exact for answers that arrive in one piece, since wrk cannot stop half-way through one.
    if summary["bytes"] != requests * answer_bytes:
        raise BenchError(f"{instance.name}: {requests} answers of {answer_bytes} bytes came to {summary['bytes']}")

    return Sample(
        cpu_us_per_request=cpu_seconds * 1e6 / requests,
        requests_per_second=requests * 1e6 / summary["duration_us"],
        p99_ms=summary["p99_us"] / 1e3,
    )
