"""Server CPU per request under wrk, for each kind of HTTP/1.1 traffic and for a plain echo."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .. import chart, costs, host, programs, report, rounds, routes, servers, versions, wrk
from ..errors import BenchError
from ..options import Options
from ..servers import Server
from ..wrk import Load

BROWSER_HEADERS = (
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/130.0.0.0 Safari/537.36\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\r\n"
    "Accept-Language: en-GB,en;q=0.9\r\nAccept-Encoding: gzip, deflate, br, zstd\r\nConnection: keep-alive\r\n"
    "Referer: https://www.example.com/account/orders\r\nUpgrade-Insecure-Requests: 1\r\n"
    "Sec-Fetch-Dest: document\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-Site: same-origin\r\nSec-Fetch-User: ?1\r\n"
    "Cookie: session=4f1c2a9be07d46a3b58e91c0d2f7a6e4; theme=dark; consent=necessary; cart=3\r\n"
)

BELOW = 0.9999


@dataclass(frozen=True)
class Workload:
    title: str
    load: Load
    dunlin: Sequence[Server]  # The first is held to the limits.
    limits: Mapping[Server, float | None]  # The most CPU that it may spend, as a multiple of each peer's.


def _on_both_pollers(*, program: str = "dunlin-demo", tls: bool = False, static: bool = False) -> list[Server]:
    return [servers.dunlin(each, procs=1, program=program, tls=tls, static=static) for each in ("io_uring", "epoll")]


def _peers(limit: float | None, *, more_routes: bool = False) -> dict[Server, float | None]:
    nginx, go = servers.nginx(more_routes=more_routes), servers.go(procs=1, more_routes=more_routes)
    return dict.fromkeys([servers.hyper(), servers.h2o(more_routes=more_routes), nginx, servers.fasthttp(), go], limit)


WORKLOADS = {
    "plaintext": Workload(
        "Plaintext", Load(routes.PLAINTEXT), _on_both_pollers(), {servers.floor(): 1.1} | _peers(0.9)
    ),
    "json": Workload("JSON", Load(routes.JSON), _on_both_pollers(), {servers.floor("json"): 1.1} | _peers(0.9)),
    "browser": Workload(
        "A browser's headers, 200 routes",
        Load(routes.RESOURCE, headers=BROWSER_HEADERS),
        _on_both_pollers(program="dunlin-routes"),
        _peers(BELOW, more_routes=True),
    ),
    "pipelined": Workload("16 pipelined", Load(routes.PLAINTEXT, depth=16), _on_both_pollers(), _peers(0.6)),
    # Longer, so that opening the connections is a small part of it.
    "crowd": Workload(
        "10,000 connections", Load(routes.PLAINTEXT, 10_000, seconds=4), _on_both_pollers(), _peers(BELOW)
    ),
    "close": Workload(
        "One request per connection",
        Load(routes.PLAINTEXT, 64, headers="Connection: close\r\n"),
        _on_both_pollers(),
        {servers.nginx(): 1, servers.h2o(): None},
    ),
    "tls": Workload(
        "TLS",
        Load(routes.PLAINTEXT, 64, tls=True),
        _on_both_pollers(tls=True),
        {servers.nginx(tls=True): 1, servers.h2o(tls=True): None},
    ),
    "small-file": Workload(
        "A 4 KB file",
        Load(routes.SMALL_FILE),
        _on_both_pollers(static=True),
        {servers.nginx(static=True): 1, servers.h2o(static=True): None},
    ),
    "large-file": Workload(
        "A 1 MB file",
        Load(routes.LARGE_FILE, 16),
        _on_both_pollers(static=True),
        {servers.nginx(static=True): 1.25, servers.h2o(static=True): None},
    ),
    "echo": Workload(
        "TCP echo, 512 bytes",
        Load(routes.ECHO, echo=True),
        [servers.dunlin_echo(poller) for poller in ("io_uring", "epoll")],
        {servers.floor("echo"): 1.1, servers.go_echo(): BELOW},
    ),
}


def run(options: Options) -> None:
    if options.workload is not None and options.workload not in WORKLOADS:
        raise BenchError(f"no workload named {options.workload!r}; choose from {', '.join(WORKLOADS)}")
    cpus = host.choose_cpus()
    report.heading(
        "http: server CPU per request",
        f"server on CPU {cpus.server}, wrk on CPU {cpus.client}; medians (quartiles) of {options.rounds} interleaved "
        "rounds",
        [versions.dunlin(), versions.h2o(), versions.nginx(), versions.go(), *versions.of_libraries(), versions.wrk()],
    )
    chosen = [WORKLOADS[options.workload]] if options.workload else WORKLOADS.values()
    panels = {workload.title: _measure(workload, cpus, options) for workload in chosen}
    path = programs.ROOT / "build" / "bench" / "cpu-per-request.svg"
    chart.draw(path, "Server CPU per request, µs: less is better", panels)
    report.progress(f"the chart is {path.relative_to(programs.ROOT)}")


def _measure(workload: Workload, cpus: host.Cpus, options: Options) -> dict[str, rounds.Spread]:
    host.require_files(workload.load.connections + 1000)
    own = workload.dunlin[0]
    tester = functools.partial(wrk.drive, load=workload.load, cpu=cpus.client)
    result = costs.compare([*workload.dunlin, *workload.limits], tester, cpu=cpus.server, round_count=options.rounds)
    result.print_table(workload.title, own, workload.limits)
    return {server.name: rounds.spread(each) for server, each in result.microseconds.items()}
