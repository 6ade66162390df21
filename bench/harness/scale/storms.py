"""The worst moments: every connection is reset, times out or is drained at the same instant.

Connections do not fall idle together, so the server is stopped until all their timeouts have passed. Resets are tried
both ways: as fast as the clients can send them, and all waiting when a stopped server goes on.
"""

import dataclasses
import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from .. import launch, process, report, versions
from ..client import Connection
from ..errors import BenchError
from ..launch import Instance
from ..routes import HEALTH, PLAINTEXT, Route
from . import crowd, kernel
from .crowd import Crowd
from .settings import Settings

FACTOR = 10
RAMP_MARGIN = 1.5  # No connection may time out before the last has opened.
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
            for name, storm in _storms(poller, size):
                rows.append(_row(f"{poller}, {name}", size, storm))
                report.progress(" | ".join(rows[-1]))
    report.table(
        ["Storm", "Connections", "Seconds", "µs each", "Probes", "Slowest, ms", "MB before / with / after"],
        sorted(rows, key=lambda row: row[0].lower()),
    )


def _storms(poller: str, settings: Settings) -> Iterator[tuple[str, Storm]]:
    yield "SIGTERM", _drain(poller, settings)
    reset, ramp_seconds = _reset(poller, settings)
    yield "reset", reset
    yield "reset while stopped", _reset_while_stopped(poller, settings)
    yield "timeout", _timeout(poller, settings, ramp_seconds)


class Scene:
    """A server, as it was before its crowd came."""

    def __init__(self, instance: Instance, settings: Settings) -> None:
        self._instance = instance
        self._settings = settings
        self._sockets = kernel.open_sockets()
        self._memory = [process.memory_bytes(instance.pid)]

    def weigh(self) -> None:
        self._memory.append(process.memory_bytes(self._instance.pid))

    def probe(self) -> Connection:
        return Connection(self._instance, timeout=self._settings.patience)

    def follow(self, probe: Connection, *, clients_stay: bool = False) -> Storm:
        """From now until the server has closed every connection but the probe's."""
        start = time.monotonic()
        left = self._sockets + 2 + (self._settings.connections if clients_stay else 0)
        with probe:
            probes = _probe_until(lambda: kernel.open_sockets() <= left, probe, PLAINTEXT, self._settings)
            seconds = time.monotonic() - start
        return Storm(seconds, probes, (*self._memory, kernel.settled(lambda: process.memory_bytes(self._instance.pid))))


@contextmanager
def _crowded(poller: str, settings: Settings, idle_seconds: int | None = None) -> Iterator[tuple[int, Scene, Crowd]]:
    with launch.running(settings.server(poller, idle_seconds=idle_seconds)) as instance:
        scene = Scene(instance, settings)
        with crowd.gathered(instance, settings) as held:
            scene.weigh()
            yield instance.pid, scene, held


def _reset(poller: str, settings: Settings) -> tuple[Storm, float]:
    with _crowded(poller, settings) as (_, scene, held):
        probe = scene.probe()
        held.tester.process.terminate()
        return scene.follow(probe), held.report["ramp_seconds"]


def _reset_while_stopped(poller: str, settings: Settings) -> Storm:
    with _crowded(poller, settings) as (pid, scene, held):
        with process.stopped(pid):
            held.tester.stop()
            probe = scene.probe()
        return scene.follow(probe)


def _timeout(poller: str, settings: Settings, ramp_seconds: float) -> Storm:
    idle_seconds = math.ceil(RAMP_MARGIN * ramp_seconds) + 5
    with _crowded(poller, settings, idle_seconds) as (pid, scene, _):
        with process.stopped(pid):
            time.sleep(idle_seconds)
            probe = scene.probe()
        return scene.follow(probe, clients_stay=True)


def _drain(poller: str, settings: Settings) -> Storm:
    with launch.running(settings.server(poller)) as instance, crowd.gathered(instance, settings):

        def has_exited() -> bool:
            ending = os.waitid(os.P_PID, instance.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if ending is not None and ending.si_status != 0:
                raise BenchError(f"{instance.name} did not drain")
            return ending is not None

        with Connection(dataclasses.replace(instance, site=instance.site.admin()), timeout=settings.patience) as probe:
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
