"""The worst moments: every connection is reset, times out or is drained at the same instant.

A client cannot reset a million connections at once, nor do they fall idle together. So the server is stopped while
that happens, and finds it all done when it goes on.
"""

import dataclasses
import math
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

from .. import launch, process, report, versions
from ..client import Connection
from ..errors import BenchError
from ..launch import Instance
from ..routes import HEALTH, PLAINTEXT, Route
from . import crowd, kernel
from .settings import Settings

FACTOR = 10
PROBE_PERIOD_SECONDS = 0.005


@dataclass(frozen=True)
class Storm:
    seconds: float
    probe_seconds: list[float]
    memory: tuple[int, ...] = ()  # Before the crowd, with it, and afterwards.


def run(settings: Settings) -> None:
    smaller = dataclasses.replace(settings, connections=max(settings.connections // FACTOR, 1))
    report.heading(
        "storms: all connections end at once",
        f"{settings.layout()}. The time until the server has closed them all, while a probe asks every "
        f"{PROBE_PERIOD_SECONDS * 1000:.0f} ms; in a drain it asks the admin port, until its process exits",
        [versions.dunlin()],
    )
    rows = []
    for poller in settings.pollers:
        for size in (smaller, settings):
            reset, ramp_seconds = _reset(poller, size)
            storms = {"reset": reset, "timeout": _timeout(poller, size, ramp_seconds), "SIGTERM": _drain(poller, size)}
            rows += [_row(f"{poller}, {name}", size, storm) for name, storm in storms.items()]
    report.table(
        ["Storm", "Connections", "Seconds", "µs each", "Probes", "Slowest, ms", "MB before / with / after"],
        sorted(rows, key=lambda row: row[0].lower()),
    )


def _reset(poller: str, settings: Settings) -> tuple[Storm, float]:
    with launch.running(settings.server(poller)) as instance:
        sockets, memory = kernel.open_sockets(), process.memory_bytes(instance.pid)
        with crowd.gathered(instance, settings) as held:
            storm = _after_a_stop(instance, settings, held.tester.stop, sockets, memory)
    return storm, held.report["ramp_seconds"]


def _timeout(poller: str, settings: Settings, ramp_seconds: float) -> Storm:
    idle_seconds = math.ceil(1.25 * ramp_seconds) + 5
    with launch.running(settings.server(poller, idle_seconds=idle_seconds)) as instance:
        sockets, memory = kernel.open_sockets(), process.memory_bytes(instance.pid)
        with crowd.gathered(instance, settings):
            sockets += settings.connections  # The clients keep theirs.
            return _after_a_stop(instance, settings, lambda: time.sleep(idle_seconds), sockets, memory)


def _after_a_stop(
    instance: Instance, settings: Settings, meanwhile: Callable[[], None], sockets_left: int, memory_before: int
) -> Storm:
    memory_with = process.memory_bytes(instance.pid)
    with process.stopped(instance.pid):
        meanwhile()
        probe = Connection(instance)
        start = time.monotonic()
    with probe:
        probes = _probe_until(lambda: kernel.open_sockets() <= sockets_left + 2, probe, PLAINTEXT, settings)
        seconds = time.monotonic() - start
    memory_after = kernel.settled(lambda: process.memory_bytes(instance.pid))
    return Storm(seconds, probes, (memory_before, memory_with, memory_after))


def _drain(poller: str, settings: Settings) -> Storm:
    with launch.running(settings.server(poller)) as instance, crowd.gathered(instance, settings):

        def has_exited() -> bool:
            ending = os.waitid(os.P_PID, instance.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if ending is not None and ending.si_status != 0:
                raise BenchError(f"{instance.name} did not drain")
            return ending is not None

        with Connection(dataclasses.replace(instance, site=instance.site.admin())) as probe:
            probe.check(HEALTH)
            start = time.monotonic()
            os.kill(instance.pid, signal.SIGTERM)
            probes = _probe_until(has_exited, probe, HEALTH, settings, may_close=True)
            return Storm(time.monotonic() - start, probes)


def _probe_until(
    is_over: Callable[[], bool], probe: Connection, route: Route, settings: Settings, *, may_close: bool = False
) -> list[float]:
    """The time that each answer took."""
    over = Event()
    latencies: list[float] = []

    def keep_asking() -> None:
        while not latencies or not over.wait(PROBE_PERIOD_SECONDS):
            start = time.monotonic()
            try:
                probe.check(route)
            except BenchError as error:
                if may_close and isinstance(error.__cause__, ConnectionError):
                    return
                raise
            latencies.append(time.monotonic() - start)

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(keep_asking)
        try:
            kernel.wait_until(is_over, "the server to close its connections", within=settings.patience)
        finally:
            over.set()
        asking.result()
    return latencies


def _row(name: str, settings: Settings, storm: Storm) -> list[str]:
    return [
        name,
        f"{settings.connections:,}",
        f"{storm.seconds:.2f}",
        f"{storm.seconds * 1e6 / settings.connections:.1f}",
        f"{len(storm.probe_seconds):,}",
        f"{max(storm.probe_seconds, default=0) * 1000:,.0f}",
        " / ".join(f"{size / 1e6:,.0f}" for size in storm.memory),
    ]
