"""Loads a server with dunlin-load."""

import json
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from . import programs
from .errors import BenchError
from .launch import Instance

_STOP_SECONDS = 600


@dataclass(frozen=True)
class Tester:
    process: subprocess.Popen[bytes]

    def report(self, *, within: float) -> dict[str, Any]:
        """Wait for its report. Any error in it is fatal."""
        assert self.process.stdout is not None
        if not select.select([self.process.stdout], [], [], within)[0]:
            raise BenchError(f"dunlin-load did not finish in {within:.0f} s")
        line = self.process.stdout.readline()
        if not line:
            raise BenchError(f"dunlin-load ended with status {self.process.wait()} and no report")
        report: dict[str, Any] = json.loads(line)
        if report["errors"]:
            kinds = (
                f"{report['errors_by_kind'][kind]} {kind} ({why})" for kind, why in report["error_examples"].items()
            )
            raise BenchError(f"dunlin-load counted errors: {', '.join(kinds)}")
        return report

    def stop(self) -> None:
        """Returns when all its connections have been reset."""
        self.process.terminate()
        try:
            self.process.wait(_STOP_SECONDS)
        finally:
            self.process.kill()


@contextmanager
def running(
    instance: Instance, path: str, *flags: str, cpu: int | None = None, scheme: str = "http"
) -> Iterator[Tester]:
    url = f"{scheme}://{instance.site.address}{path}"
    command: programs.Command = [programs.released("dunlin-load"), "--json", "--reset", *flags, url]
    # In a group of its own, so that Ctrl-C reaches it once, from here.
    with subprocess.Popen(programs.pinned(command, cpu), stdout=subprocess.PIPE, process_group=0) as child:
        tester = Tester(child)
        try:
            yield tester
        finally:
            tester.stop()
