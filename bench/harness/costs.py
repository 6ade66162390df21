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

# Time for the server to close the tester's connections and fall asleep, so that the work is charged to the round that
# caused it and does not share a core with the next.
_SETTLE_SECONDS = 0.05


@dataclass(frozen=True)
class Work:
    """What a tester got done. Any error or wrong answer is fatal instead, since failing is cheaper than serving."""

    requests: int
    requests_per_second: float


Tester = Callable[[Instance], Work]


@dataclass(frozen=True)
class Costs:
    """Each server's microseconds for a request, and its requests a second, by round."""

    microseconds: Mapping[Server, Sequence[float]]
    rates: Mapping[Server, Sequence[float]]

    def ratio(self, server: Server, peer: Server) -> rounds.Spread:
        return rounds.ratio(self.microseconds[server], self.microseconds[peer])

    def print_table(self, title: str, base: Server) -> None:
        report.table(
            [title, "CPU per request, µs", f"÷ {base.name}", "Requests/s"],
            (
                [
                    each.name,
                    f"{rounds.spread(own):.2f}",
                    f"{self.ratio(each, base):.2f}",
                    f"{median(self.rates[each]):,.0f}",
                ]
                for each, own in self.microseconds.items()
            ),
        )

    def target(self, server: Server, peer: Server, limit: float) -> report.Target:
        ratio = self.ratio(server, peer)
        return report.Target(
            f"{server.name} ÷ {peer.name}", f"{ratio:.3f}", f"at most {limit:.3g}", ratio.median <= limit
        )


def compare(contenders: Sequence[Server], tester: Tester, *, cpu: int, round_count: int) -> Costs:
    """The servers share `cpu`, and only one has work at a time."""

    def measure(server: Server) -> tuple[float, float]:
        instance = instances[server]
        before = process.cpu_seconds(instance.pid)
        work = tester(instance)
        time.sleep(_SETTLE_SECONDS)
        return (process.cpu_seconds(instance.pid) - before) * 1e6 / work.requests, work.requests_per_second

    with ExitStack() as stack:
        instances = {server: stack.enter_context(launch.running(server, cpu=cpu)) for server in contenders}
        samples = rounds.interleave(contenders, measure, round_count)
    return Costs(
        {server: [cost for cost, _ in own] for server, own in samples.items()},
        {server: [rate for _, rate in own] for server, own in samples.items()},
    )
