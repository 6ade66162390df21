"""Connections that are open, and that the kernel has counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .. import load, report
from ..errors import BenchError
from ..launch import Instance
from ..routes import HEALTH, PLAINTEXT
from . import kernel
from .settings import Settings


@dataclass(frozen=True)
class Crowd:
    tester: load.Tester
    report: dict[str, Any]


@contextmanager
def gathered(instance: Instance, settings: Settings, *, seconds: int = 0) -> Iterator[Crowd]:
    """Each has had a checked response, and then they have been loaded for `seconds`."""
    count = settings.connections
    report.progress(f"{count:,} connections to {instance.name}: {settings.layout()}")
    # An emulated server may fall behind the ramp, and would then shed any request but a probe.
    route = HEALTH if settings.emulated and instance.name != "nginx" else PLAINTEXT
    flags = [f"--connections={count}", f"--rate={settings.rate}", f"--duration={seconds}s", "--hold"]
    flags += [f"--expect-body={route.body.decode()}", "--expect-status=200"]
    if settings.emulated:
        flags += ["--ramp=800", f"--timeout={settings.patience}s"]
    with load.running(instance, route.path, *flags) as tester:
        outcome = tester.report(within=settings.patience)
        counts = {
            "responses in the ramp": (outcome["ramp_requests"], count),
            "responses in the load": (outcome["requests"], settings.rate * seconds),
            "connections opened again": (outcome["reconnects"], 0),
            "connections held": (outcome["connections"], count),
            "connections established, by the kernel's count": (kernel.established(), count),
        }
        for what, (actual, expected) in counts.items():
            if actual != expected:
                raise BenchError(f"{instance.name}: {actual:,} {what}, and not {expected:,}")
        yield Crowd(tester, outcome)
