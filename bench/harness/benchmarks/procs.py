"""What a second P gives work that computes, and what too many Ps cost."""

import functools
from http.client import HTTPConnection

from .. import costs, host, report, rounds, servers, versions, wrk
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT, Route
from ..servers import LOOPBACK, Server

LEAST_SPEED_UP = 1.8
CROWDED_PROCS = 16
MOST_CROWDING_COST = 1.5

COMPUTING = {"Requests that compute": ("/compute", 16), "One request that fans out": ("/fan-out", 1)}


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "procs: more Ps",
        f"the server and wrk share CPUs {cpus.client} and {cpus.server}; medians (quartiles) of {options.rounds} "
        "interleaved rounds of 1 s",
        [versions.dunlin(), versions.wrk()],
    )
    one, two, many = (_with(procs) for procs in (1, 2, CROWDED_PROCS))
    targets = []
    with host.confined_to(cpus):
        for title, (path, connections) in COMPUTING.items():
            tester = functools.partial(_compute, path=path, connections=connections)
            result = costs.compare([one, two], tester, cpu=None, round_count=options.rounds)
            gain = rounds.ratio(result.rates[two], result.rates[one])
            met = gain.median >= LEAST_SPEED_UP
            targets.append(
                report.Target(f"{title}, rate at 2 Ps ÷ at 1", f"{gain:.2f}", f"at least {LEAST_SPEED_UP}", met)
            )

        flat_out = functools.partial(wrk.drive, load=wrk.Load(PLAINTEXT), cpu=None)
        cost = costs.compare([two, many], flat_out, cpu=None, round_count=options.rounds).ratio(many, two)
    subject = f"Plaintext, CPU per request at {CROWDED_PROCS} Ps ÷ at 2"
    met = cost.median <= MOST_CROWDING_COST
    report.targets([*targets, report.Target(subject, f"{cost:.2f}", f"at most {MOST_CROWDING_COST}", met)])


def _with(procs: int) -> Server:
    return servers.dunlin("io_uring", procs=procs, program="dunlin-routes")


def _compute(instance: Instance, path: str, connections: int) -> costs.Work:
    """The answer is the same each time, so the first says what to expect."""
    connection = HTTPConnection(LOOPBACK, instance.site.port)
    connection.request("GET", path)
    route = Route(path, PLAINTEXT.content_type, connection.getresponse().read())
    connection.close()
    return wrk.drive(instance, wrk.Load(route, connections), cpu=None)
