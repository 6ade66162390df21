"""System calls per request under load. They are counted at the kernel's tracepoint, which hardly slows the server."""

import os
from contextlib import ExitStack

from .. import host, launch, process, programs, report, rounds, servers, versions, wrk
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT

MOST = 0.2

LOAD = wrk.Load(PLAINTEXT)
DUNLIN = servers.dunlin("io_uring", procs=1)
SERVERS = (DUNLIN, servers.dunlin("epoll", procs=1), servers.nginx())


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "syscalls: system calls per request",
        f"GET {PLAINTEXT.path} on {LOAD.connections} connections, server on CPU {cpus.server}, wrk on CPU "
        f"{cpus.client}; medians (quartiles) of {options.rounds} interleaved rounds of {LOAD.seconds} s",
        [versions.dunlin(), versions.nginx(), versions.wrk()],
    )
    with ExitStack() as stack:
        instances = {each: stack.enter_context(launch.running(each, cpu=cpus.server)) for each in SERVERS}
        samples = rounds.interleave(SERVERS, lambda each: _count(instances[each], cpus.client), options.rounds)
    calls = {server: rounds.spread(each) for server, each in samples.items()}
    report.table(["Server", "System calls per request"], ([each.name, f"{calls[each]:.2f}"] for each in SERVERS))
    report.targets([report.Target(DUNLIN.name, f"{calls[DUNLIN]:.2f}", f"under {MOST}", calls[DUNLIN].median < MOST)])


def _count(instance: Instance, cpu: int) -> float:
    """Those of every thread, the monitor's too, from before the connections open."""
    output = instance.site.directory / "calls.csv"
    pids = ",".join(map(str, process.family(instance.pid)))
    flags = ["--event=raw_syscalls:sys_enter", f"--pid={pids}", "--field-separator=,", f"--output={output}"]
    perf: programs.Command = [
        *(["sudo"] if os.geteuid() != 0 else []),
        programs.installed("perf"),
        "stat",
        *flags,
        "--",
    ]
    work = wrk.drive(instance, LOAD, cpu=cpu, under=perf)
    return int(output.read_text().splitlines()[-1].split(",")[0]) / work.requests
