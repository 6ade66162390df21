"""Server CPU per HTTP/2 request, under h2load."""

import functools

from .. import costs, h2load, host, report, servers, versions
from ..options import Options
from ..routes import PLAINTEXT


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "http2: server CPU per request",
        f"GET {PLAINTEXT.path}, server on CPU {cpus.server}, h2load on CPU {cpus.client}; medians (quartiles) of "
        f"{options.rounds} interleaved rounds of {h2load.SECONDS} s",
        [versions.dunlin(), versions.h2o(), versions.nginx(), versions.go(), versions.h2load()],
    )
    for load in h2load.LOADS:
        dunlin, epoll = (servers.dunlin(poller, procs=1, tls=load.tls) for poller in ("io_uring", "epoll"))
        nginx = servers.nginx(http2=True, tls=load.tls)
        h2o = servers.h2o(tls=load.tls)
        go = servers.go(procs=1, http2=True, tls=load.tls)
        tester = functools.partial(h2load.drive, load=load, cpu=cpus.client)
        result = costs.compare([dunlin, epoll, h2o, nginx, go], tester, cpu=cpus.server, round_count=options.rounds)
        result.print_table(str(load), dunlin, {nginx: 1, go: 1 / 3})
