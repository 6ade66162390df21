"""Holding the connections, and serving requests that are spread over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import launch, process, report, versions
from . import crowd, kernel
from .settings import Settings

P99_LIMIT_MS = 50
MILLION = 1_000_000
BYTES_LIMIT_FOR_ONE_PROCESS = 600
BYTES_LIMIT = 1000


@dataclass(frozen=True)
class Holding:
    name: str
    process_bytes: int
    kernel_bytes: int
    load: dict[str, Any]


def run(settings: Settings) -> None:
    report.heading(
        f"hold: {settings.connections:,} connections",
        f"{settings.layout()}. One checked response on each connection, then {settings.rate:,} requests a second over "
        f"them for {settings.seconds} s. Then PSS plus page tables of all the server's processes, and the growth of "
        "the kernel's slabs, which hold both ends of each connection",
        [versions.dunlin(), *([versions.nginx()] if "nginx" in settings.servers else [])],
    )
    holdings = [_measure(name, settings) for name in settings.servers]
    timings = [] if settings.emulated else ["Ramp, s", "p50, ms", "p99, ms", "Max, ms"]
    report.table(
        ["Server", "Established", "Errors", "Process, MB", "Bytes each", "Kernel, MB", *timings],
        (_row(holding, settings) for holding in holdings),
    )
    report.targets(target for each in holdings if each.name != "nginx" for target in _targets(each, settings))


def _measure(name: str, settings: Settings) -> Holding:
    slab_before = kernel.settled(kernel.slab_bytes)
    with (
        launch.running(settings.server(name)) as instance,
        crowd.gathered(instance, settings, seconds=settings.seconds) as held,
    ):
        memory = process.memory_bytes(instance.pid)
        report.progress(f"{instance.name} holds them in {memory / settings.connections:,.0f} bytes each")
        return Holding(instance.name, memory, kernel.slab_bytes() - slab_before, held.report)


def _row(holding: Holding, settings: Settings) -> list[str]:
    latency = holding.load["latency_ms"]
    timings = [f"{holding.load['ramp_seconds']:.0f}", *(f"{latency[name]:.2f}" for name in ("p50", "p99", "max"))]
    return [
        holding.name,
        f"{holding.load['connections']:,}",
        f"{holding.load['errors']}",
        f"{holding.process_bytes / 1e6:,.0f}",
        f"{holding.process_bytes / settings.connections:,.0f}",
        f"{holding.kernel_bytes / 1e6:,.0f}",
        *([] if settings.emulated else timings),
    ]


def _targets(holding: Holding, settings: Settings) -> Iterator[report.Target]:
    if not settings.emulated:
        p99 = holding.load["latency_ms"]["p99"]
        yield report.Target(f"{holding.name}, p99", f"{p99:.2f} ms", f"under {P99_LIMIT_MS}", p99 < P99_LIMIT_MS)
    if settings.connections >= MILLION:  # With fewer, the program's own memory weighs on each.
        each = holding.process_bytes / settings.connections
        limit = BYTES_LIMIT_FOR_ONE_PROCESS if settings.processes == 1 else BYTES_LIMIT
        yield report.Target(f"{holding.name}, memory each", f"{each:,.0f} bytes", f"at most {limit:,}", each <= limit)
