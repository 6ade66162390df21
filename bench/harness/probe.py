"""Times a trickle of quick requests while slow ones hold the server up.

The probe is open-loop. Each request has its time on a fixed schedule and is timed from then, and none waits for
another's answer: a client that waited would send least when the server is at its worst, and so hide the stall.

Requests alternate between *old* connections, opened before the stalls, and *new* ones, opened for one request with the
connect counted. One thread does everything in steps of a few system calls, and looks at the schedule between steps.
"""

import gc
import itertools
import select
import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum, auto

from . import process
from .client import Answer, Connection
from .errors import BenchError
from .launch import Instance
from .routes import PLAINTEXT

RATE = 500

_LEAD_SECONDS = 0.5
_GIVE_UP_SECONDS = 30  # Long enough for a server that takes its stalls one after another to get a result.

# The most that the probe opens, which it does if the server answers nothing.
MOST_FILES = RATE * (_GIVE_UP_SECONDS + 1)


@dataclass(frozen=True)
class Stalls:
    """`count` simultaneous requests for a route that takes `seconds` to answer."""

    route: str
    count: int
    seconds: int

    @property
    def path(self) -> str:
        return f"{self.route}?ms={self.seconds * 1000}"


@dataclass
class Observation:
    """What happened between the first stall's request and the last one's answer. Times are in seconds."""

    old_latencies: list[float] = field(default_factory=list)
    new_latencies: list[float] = field(default_factory=list)
    send_delays: list[float] = field(default_factory=list)  # The probe's own lateness, which the latencies include.
    stall_bodies: list[bytes] = field(default_factory=list)
    seconds: float = 0
    cores: float = 0  # Only until the first stall ends, so that a straggler cannot thin it out.
    threads_before: int = 0
    threads_at_peak: int = 0


class _Kind(Enum):
    OLD = auto()
    NEW = auto()
    STALL = auto()


@dataclass
class _Request:
    kind: _Kind
    connection: Connection
    path: str
    due: float
    sent: bool = False


def observe(instance: Instance, stalls: Stalls, connections: Sequence[Connection]) -> Observation:
    """Probe the server before and during the stalls. The first connections carry those; the rest are the old ones.

    The probe waits in select(2), so fewer than 1,024 files may be open when it starts.
    """
    gc.disable()  # A collection takes milliseconds.
    try:
        with closing(_Probe(instance, stalls, connections)) as probe:
            return probe.run()
    finally:
        gc.enable()


class _Probe:
    def __init__(self, instance: Instance, stalls: Stalls, connections: Sequence[Connection]) -> None:
        self._instance = instance
        self._stalls = stalls
        self._unsent_stalls = list(connections[: stalls.count])
        self._idle = deque(connections[stalls.count :])
        self._poller = select.epoll()
        self._pending: dict[int, _Request] = {}
        self._seen = Observation()
        self._cpu_before = 0.0
        # The stalls start between two probes, so that each probe is clearly before them or during them.
        self._origin = time.monotonic()
        self._start = self._origin + _LEAD_SECONDS - 0.5 / RATE
        self._started = False

    def close(self) -> None:
        self._poller.close()
        for request in self._pending.values():
            if request.kind is _Kind.NEW:
                request.connection.close()

    def run(self) -> Observation:
        for number in itertools.count():
            due = self._origin + number / RATE
            self._work_until(due)
            if self._stalls_ended_before(due):
                break
            self._send_probe(due, prefer_old=number % 2 == 0)
            self._seen.threads_at_peak = max(self._seen.threads_at_peak, process.threads(self._instance.pid))
        while self._pending:
            self._work_until(time.monotonic() + 1 / RATE)
        return self._seen

    def _stalls_ended_before(self, due: float) -> bool:
        answered = len(self._seen.stall_bodies) == self._stalls.count
        return answered and due > self._start + max(self._stalls.seconds, self._seen.seconds)

    def _work_until(self, deadline: float) -> None:
        """Take at least one step, so that answers are read even when the probe is behind."""
        if time.monotonic() > self._start + _GIVE_UP_SECONDS:
            paths = ", ".join(sorted({request.path for request in self._pending.values()}))
            raise BenchError(f"{self._instance.name}: no answer to GET {paths} after {_GIVE_UP_SECONDS} s")
        while True:
            self._step(deadline)
            if time.monotonic() >= deadline:
                return

    def _step(self, deadline: float) -> None:
        if not self._started and deadline > self._start and time.monotonic() >= self._start:
            self._started = True
            self._seen.threads_before = process.threads(self._instance.pid)
            self._cpu_before = process.own_cpu_seconds(self._instance.pid)

        # Answers come first, or a burst of stalls would add its own length to the latency of a probe.
        if events := self._poller.poll(0, 1):
            descriptor, _ = events[0]
            self._advance(self._pending[descriptor])
        elif self._started and self._unsent_stalls:
            self._begin(_Request(_Kind.STALL, self._unsent_stalls.pop(), self._stalls.path, time.monotonic()))
        else:
            # epoll rounds a timeout up to a millisecond, and select does not.
            wake = deadline if self._started else min(deadline, self._start)
            select.select([self._poller], [], [], max(0, wake - time.monotonic()))

    def _send_probe(self, due: float, *, prefer_old: bool) -> None:
        if due > self._start:
            self._seen.send_delays.append(time.monotonic() - due)
        # The old connections run out only when seconds of requests are unanswered, and by then the verdict is in.
        if prefer_old and self._idle:
            self._begin(_Request(_Kind.OLD, self._idle.popleft(), PLAINTEXT.path, due))
        else:
            self._begin(_Request(_Kind.NEW, Connection(self._instance, wait=False), PLAINTEXT.path, due))

    def _begin(self, request: _Request) -> None:
        self._pending[request.connection.fileno()] = request
        self._poller.register(request.connection, select.EPOLLOUT)
        if request.kind is not _Kind.NEW:
            self._advance(request)

    def _advance(self, request: _Request) -> None:
        try:
            if not request.sent:
                request.connection.send(request.path)
                request.sent = True
                self._poller.modify(request.connection, select.EPOLLIN)
            elif (answer := request.connection.receive()) is not None:
                self._finish(request, answer, time.monotonic())
        except (BenchError, OSError) as error:
            raise BenchError(f"{self._instance.name}: GET {request.path}: {error}") from error

    def _finish(self, request: _Request, answer: Answer, now: float) -> None:
        if request.kind is _Kind.STALL:
            self._record_stall(request, answer, now)
        else:
            answer.check(PLAINTEXT)
            if request.due > self._start:
                latencies = self._seen.old_latencies if request.kind is _Kind.OLD else self._seen.new_latencies
                latencies.append(now - request.due)

        self._poller.unregister(request.connection)
        del self._pending[request.connection.fileno()]
        if request.kind is _Kind.OLD:
            self._idle.append(request.connection)
        elif request.kind is _Kind.NEW:
            request.connection.close()

    def _record_stall(self, request: _Request, answer: Answer, now: float) -> None:
        # The easiest way to survive a stall is to cut it short.
        if now - request.due < self._stalls.seconds:
            raise BenchError(f"the answer came after only {(now - request.due) * 1e3:.1f} ms")
        self._seen.seconds = now - self._start
        if not self._seen.stall_bodies:
            self._seen.cores = (process.own_cpu_seconds(self._instance.pid) - self._cpu_before) / self._seen.seconds
        self._seen.stall_bodies.append(answer.body)
