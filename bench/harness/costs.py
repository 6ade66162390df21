"""Server CPU per request, side by side.

On a small machine the tester gives out before a fast server does, and requests per second then say more about it than
about the server. The CPU time that the server spends on a request is its own either way.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from . import launch, process, report, rounds
from .launch import Instance
from .servers import Server

# The server is given periods of this length to close the tester's connections and fall asleep, so that
# the work is charged to the round that caused it and does not share a core with the next.
_SETTLE_SECONDS = 0.05


@dataclass(frozen=True)
class Work:
    """What a tester got done. Any error or wrong answer is fatal instead, since failing is cheaper than serving."""

    requests: float
    requests_per_second: float


Tester = Callable[[Instance], Work]


@dataclass(frozen=True)
class Costs:
    """Each server's microseconds for a request, and its requests a second, by round."""

    microseconds: Mapping[Server, Sequence[float]]
    rates: Mapping[Server, Sequence[float]]

    def ratio(self, server: Server, peer: Server) -> rounds.Spread:
        return rounds.ratio(self.microseconds[server], self.microseconds[peer])

    def print_table(self, title: str, own: Server, limits: Mapping[Server, float | None]) -> None:
        """`limits` has the most CPU that `own` may spend, as a multiple of each peer's."""

        def row(server: Server) -> list[str]:
            figures = [f"{rounds.spread(self.microseconds[server]):,.2f}", f"{median(self.rates[server]):,.0f}"]
            if server == own:
                return [server.name, *figures, "", ""]
            ratio, limit = self.ratio(own, server), limits.get(server)
            verdict = "" if limit is None else f"{limit:.2f}: {'met' if ratio.median <= limit else 'missed'}"
            return [server.name, *figures, f"{ratio:.2f}", verdict]

        report.table(
            [title, "CPU per request, µs", "Requests/s", f"{own.name} ÷ it", "Target"], map(row, self.microseconds)
        )


def compare(contenders: Sequence[Server], tester: Tester, *, cpu: int | None, round_count: int) -> Costs:
    """The servers share `cpu`, and only one has work at a time."""

    def measure(server: Server) -> tuple[float, float]:
        instance = instances[server]
        before = process.cpu_seconds(instance.pid)
        work = tester(instance)
        return (_cpu_when_settled(instance) - before) * 1e6 / work.requests, work.requests_per_second

    contenders = [server for server in contenders if server.is_installed]
    with ExitStack() as stack:
        instances = {server: stack.enter_context(launch.running(server, cpu=cpu)) for server in contenders}
        samples = rounds.interleave(contenders, measure, round_count)
    return Costs(
        {server: [cost for cost, _ in own] for server, own in samples.items()},
        {server: [rate for _, rate in own] for server, own in samples.items()},
    )


def _cpu_when_settled(instance: Instance) -> float:
    spent = process.cpu_seconds(instance.pid)
    while True:
        time.sleep(_SETTLE_SECONDS)
        earlier, spent = spent, process.cpu_seconds(instance.pid)
        if spent - earlier < _SETTLE_SECONDS / 4:
            return spent
