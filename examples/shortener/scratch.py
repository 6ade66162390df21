#!/usr/bin/env python3
"""Runs a program beside a PostgreSQL of its own, which is thrown away afterwards: scratch.py PROGRAM [FLAG...]"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

# PostgreSQL refuses to run as root.
OWNER = "nobody" if os.geteuid() == 0 else None


def _find_initdb() -> Path:
    if on_path := shutil.which("initdb"):
        return Path(on_path)
    of_debian = list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not of_debian:
        sys.exit("PostgreSQL is not installed: its initdb must be on the PATH, or in /usr/lib/postgresql")
    return max(of_debian, key=lambda path: float(path.parts[-3]))


class Postgres:
    """It listens only on a Unix socket, in a folder that other users cannot enter."""

    def __init__(self, folder: Path) -> None:
        self.programs = _find_initdb().parent
        self.folder = folder
        self.conninfo = f"host='{folder}' port=5432 user=shortener dbname=postgres"
        if OWNER is not None:
            shutil.chown(folder, OWNER)
        self._run("initdb", "--username=shortener", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self) -> None:
        options = f"-c listen_addresses= -p 5432 -k '{self.folder}'"
        self._run("pg_ctl", "start", "--log=log", f"--options={options}")

    def stop(self, mode: str = "fast") -> None:
        """With "immediate", it is as if the server had crashed."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", f"--mode={mode}")

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=OWNER, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def postgres() -> Iterator[Postgres]:
    with TemporaryDirectory(prefix="shortener-") as folder:
        server = Postgres(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def main(command: list[str]) -> int:
    token = os.environ.get("SHORTENER_TOKEN") or secrets.token_urlsafe()
    with postgres() as server:
        print(f"SHORTENER_TOKEN={token}", file=sys.stderr)
        environment = os.environ | {"DATABASE_URL": server.conninfo, "SHORTENER_TOKEN": token}
        # In a session of its own, it gets Ctrl-C once, from here; and the database outlasts its drain.
        program = subprocess.Popen(command, env=environment, start_new_session=True)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, lambda *_: program.terminate())
        return program.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
