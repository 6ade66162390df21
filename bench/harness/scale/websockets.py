"""Holding WebSockets, and reaching them all with one broadcast."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

from .. import launch, load, process, report, versions
from ..errors import BenchError
from ..launch import Instance
from ..servers import LOOPBACK
from . import kernel
from .hold import MILLION
from .settings import Settings

BYTES_LIMIT = 700
TOPIC = "everyone"
MESSAGE = "Hello, World!"
NEWS = "This goes to every connection."

_PAUSE_SECONDS = 1


@dataclass(frozen=True)
class Holding:
    name: str
    bytes_before: int
    bytes_after: int
    broadcast_seconds: float
    load: dict[str, Any]


class Publisher:
    """A connection to one of the server's processes, whichever the kernel chose."""

    def __init__(self, instance: Instance, settings: Settings) -> None:
        self._connection = HTTPConnection(LOOPBACK, instance.site.port, timeout=settings.patience)

    def close(self) -> None:
        self._connection.close()

    def ask(self, field: str) -> int:
        return int(json.loads(self._request("GET"))[field])

    def publish(self, text: str) -> None:
        self._request("POST", text)

    def _request(self, method: str, body: str | None = None) -> bytes:
        self._connection.request(method, f"/topics/{TOPIC}", body)
        response = self._connection.getresponse()
        if response.status >= 300:
            raise BenchError(f"{method} /topics/{TOPIC} got {response.status}")
        return response.read()


def run(settings: Settings) -> None:
    report.heading(
        f"websockets: {settings.connections:,} connections",
        f"{settings.layout()}. Each subscribes to one topic and has a checked echo; then {settings.rate:,} echoes a "
        f"second over them for {settings.seconds} s; then one message is published. Memory is PSS plus "
        "page tables of all the server's processes",
        [versions.dunlin()],
    )
    holdings = [_measure(name, settings) for name in settings.pollers]
    report.table(
        ["Server", "Established", "Reached", "Bytes each", "After the broadcast", "Echo p99, ms", "Broadcast, s"],
        (
            [
                each.name,
                f"{each.load['connections']:,}",
                f"{each.load['pushes']:,}",
                f"{each.bytes_before / settings.connections:,.0f}",
                f"{each.bytes_after / settings.connections:,.0f}",
                f"{each.load['latency_ms']['p99']:.2f}",
                f"{each.broadcast_seconds:.1f}",
            ]
            for each in holdings
        ),
    )
    if settings.connections >= MILLION:  # With fewer, the program's own memory weighs on each.
        report.targets(_target(each, settings) for each in holdings)


def _target(holding: Holding, settings: Settings) -> report.Target:
    each = max(holding.bytes_before, holding.bytes_after) / settings.connections
    return report.Target(
        f"{holding.name}, memory each", f"{each:,.0f} bytes", f"at most {BYTES_LIMIT:,}", each <= BYTES_LIMIT
    )


def _measure(name: str, settings: Settings) -> Holding:
    count = settings.connections
    flags = [f"--connections={count}", f"--rate={settings.rate}", f"--duration={settings.seconds}s", "--hold"]
    flags += [
        f"--body={MESSAGE}",
        f"--expect-body={MESSAGE}",
        f"--expect-push={NEWS}",
        f"--timeout={settings.patience}s",
    ]
    with launch.running(settings.server(name)) as instance, ExitStack() as stack:
        report.progress(f"{count:,} WebSockets to {instance.name}: {settings.layout()}")
        publishers = list(_one_for_each_process(instance, settings, stack))
        tester = stack.enter_context(load.running(instance, f"/ws?topic={TOPIC}", *flags, scheme="ws"))
        _await_subscribers(publishers, tester, settings)
        time.sleep(settings.seconds + _PAUSE_SECONDS)

        bytes_before = process.memory_bytes(instance.pid)
        start = time.monotonic()
        publishers[0].publish(NEWS)
        outcome = tester.report(within=2 * settings.patience)
        seconds = time.monotonic() - start
        counts = {
            "connections held": outcome["connections"],
            "messages received": outcome["pushes"],
            "connections established, by the kernel's count": kernel.established() - len(publishers),
        }
        for what, actual in counts.items():
            if actual != count:
                raise BenchError(f"{instance.name}: {actual:,} {what}, and not {count:,}")
        bytes_after = process.memory_bytes(instance.pid)
    return Holding(instance.name, bytes_before, bytes_after, seconds, outcome)


def _one_for_each_process(instance: Instance, settings: Settings, stack: ExitStack) -> Iterator[Publisher]:
    reached: set[int] = set()
    while len(reached) < settings.processes:
        publisher = stack.enter_context(closing(Publisher(instance, settings)))
        index = publisher.ask("process")
        if index in reached:
            publisher.close()
        else:
            reached.add(index)
            yield publisher


def _await_subscribers(publishers: list[Publisher], tester: load.Tester, settings: Settings) -> None:
    deadline = time.monotonic() + settings.patience
    while (count := sum(each.ask("subscribers") for each in publishers)) < settings.connections:
        if time.monotonic() > deadline or tester.process.poll() is not None:
            raise BenchError(f"only {count:,} connections subscribed")
        time.sleep(_PAUSE_SECONDS)
