"""Server CPU per WebSocket message echoed."""

import functools

from .. import costs, host, load, report, servers, versions
from ..launch import Instance
from ..options import Options

CONNECTIONS = 256
SECONDS = 1
GRACE_SECONDS = 30
SIZES = (32, 1024)

DUNLIN = servers.dunlin("io_uring", procs=1)
GORILLA = servers.gorilla()
SERVERS = (DUNLIN, servers.dunlin("epoll", procs=1), GORILLA)
LIMIT = 2 / 3


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "websocket: server CPU per echo",
        f"text on {CONNECTIONS} connections, one message at a time on each, server on CPU {cpus.server}, dunlin-load "
        f"on CPU {cpus.client}; medians (quartiles) of {options.rounds} interleaved rounds of {SECONDS} s",
        [versions.dunlin(), versions.go(), versions.debian("golang-github-gorilla-websocket-dev")],
    )
    for size in SIZES:
        tester = functools.partial(_echo, message="x" * size, cpu=cpus.client)
        result = costs.compare(SERVERS, tester, cpu=cpus.server, round_count=options.rounds)
        result.print_table(f"{size:,} bytes", DUNLIN, {GORILLA: LIMIT})


def _echo(instance: Instance, message: str, cpu: int) -> costs.Work:
    flags = [f"--connections={CONNECTIONS}", f"--duration={SECONDS}s", "--quiet"]
    flags += [f"--body={message}", f"--expect-body={message}"]
    with load.running(instance, "/ws", *flags, cpu=cpu, scheme="ws") as tester:
        outcome = tester.report(within=GRACE_SECONDS)
    return costs.Work(outcome["requests"] + outcome["ramp_requests"], outcome["requests_per_second"])
