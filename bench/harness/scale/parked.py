"""What a request costs while its handler is parked: unlike an idle connection, it has a stack and buffers."""

import os
import re
import signal
import time

from .. import launch, load, process, report, versions
from ..errors import BenchError
from ..launch import Instance
from . import kernel
from .settings import Settings

SLEEP_SECONDS = 600
BYTES_LIMIT = 12 * 1024
SECONDS_FOR_A_DUMP = 2


def run(settings: Settings) -> None:
    report.heading(
        f"parked: {settings.connections:,} requests in /sleep",
        f"{settings.layout()}. The growth in PSS plus page tables, until goroutine dumps show every request asleep",
        [versions.dunlin()],
    )
    costs = {poller: _measure(poller, settings) / settings.connections for poller in settings.pollers}
    report.targets(
        report.Target(f"dunlin on {poller}", f"{each:,.0f} bytes each", f"at most {BYTES_LIMIT:,}", each <= BYTES_LIMIT)
        for poller, each in costs.items()
    )


def _measure(poller: str, settings: Settings) -> int:
    count = settings.connections
    report.progress(f"{count:,} requests to dunlin on {poller}")
    flags = f"--connections={count}", "--duration=0s", f"--timeout={SLEEP_SECONDS}s"
    with launch.running(settings.server(poller)) as instance:
        _sleepers(instance)  # a process's first dump reads tens of megabytes of symbols
        before = process.memory_bytes(instance.pid)
        with load.running(instance, f"/sleep?ms={SLEEP_SECONDS * 1000}", *flags) as tester:

            def all_asleep() -> bool:
                if tester.process.poll() is not None:
                    raise BenchError("dunlin-load ended early")
                return kernel.established() == count and _sleepers(instance) == count

            kernel.wait_until(all_asleep, "every request to park", within=settings.patience, every=1)
            report.progress(f"{before / 1e6:,.0f} MB before the requests")
            return process.memory_bytes(instance.pid) - before


def _sleepers(instance: Instance) -> int:
    seen = instance.site.log.stat().st_size
    os.kill(instance.pid, signal.SIGQUIT)
    time.sleep(SECONDS_FOR_A_DUMP)
    dumps = instance.site.log.read_bytes()[seen:].decode()
    return sum(map(int, re.findall(r"(\d+) goroutines? .*\[sleep", dumps)))
