"""Server CPU for each packet that is echoed."""

import functools

from .. import costs, host, programs, report, versions
from ..launch import Instance
from ..options import Options
from ..servers import Server


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "udp: an echo of 512 bytes",
        f"the server on CPU {cpus.server}, the tester on CPU {cpus.client}; medians (quartiles) of {options.rounds} "
        "interleaved rounds of 1 s",
        [versions.dunlin(), versions.go()],
    )

    def echo(poller: str) -> Server:
        command: programs.Command = ["env", f"DUNLIN_POLLER={poller}", programs.released("example-udp-echo")]
        return Server(f"dunlin on {poller}", lambda site: [*command, site.address])

    def tester(clients: int, instance: Instance) -> costs.Work:
        command: programs.Command = [programs.go_peer("udp"), instance.site.address, str(clients)]
        count = int(programs.output_of(programs.pinned(command, cpus.client), timeout=30))
        return costs.Work(count, count)

    dunlin, go = echo("io_uring"), Server("Go", lambda site: [programs.go_peer("udp"), site.address])
    for clients in 1, 64:
        servers, load = [dunlin, echo("epoll"), go], functools.partial(tester, clients)
        result = costs.compare(servers, load, cpu=cpus.server, round_count=options.rounds)
        result.print_table(f"Clients: {clients}", dunlin, {go: 1})
