"""servers.py KIND PROGRAM [ARGUMENT...] runs a test program beside a real server, in a temporary folder.

The program finds the server in DUNLIN_TEST_HOST and DUNLIN_TEST_FOLDER. It writes "stop", "kill" or "start" to the
descriptor DUNLIN_TEST_CONTROL, and reads a byte once that has been done.
"""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "examples" / "shortener"))
import scratch  # noqa: E402

os.environ["PATH"] += "".join(f":{ROOT}/.deps/{each}" for each in ["usr/sbin", "redis-server/bin", "valkey-server/bin"])
# An address of its own, so that fixed ports are free, and stay free while the server is down.
HOST = "127." + ".".join(str(random.randint(1, 254)) for _ in range(3))
SKIPPED = 77


class Daemon:
    def __init__(self, folder, command, log_name, ready):
        self.folder, self.command, self.log, self.ready = folder, command, folder / log_name, ready
        self.process = None

    def start(self):
        if self.process:
            return
        with self.log.open("w") as log:
            user = None if "redis.conf" in self.command else scratch.OWNER
            self.process = subprocess.Popen(self.command, cwd=self.folder, user=user, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while self.ready not in self.log.read_text():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.005)

    def stop(self, number=signal.SIGINT):
        if self.process:
            self.process.send_signal(number)
            self.process.wait()
            self.process = None

    def kill(self):
        """PostgreSQL's other processes would outlive it. It is frozen first, so that it starts no more."""
        pid = self.process.pid
        os.kill(pid, signal.SIGSTOP)
        while Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "T":
            time.sleep(0.001)
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        for child in children:
            os.kill(int(child), signal.SIGKILL)
        for child in children:
            while Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] != "Z":
                time.sleep(0.001)
        self.stop(signal.SIGKILL)


def postgres(folder):
    programs = scratch.Postgres(folder).programs
    (folder / "data" / "pg_hba.conf").write_text("host all guest all scram-sha-256\nhost all all all trust\n")
    settings = f"listen_addresses={HOST} port=15432 unix_socket_directories= fsync=off deadlock_timeout=20ms ssl=on"
    settings += " log_min_duration_statement=0"  # a cancellation can then land just after a commit
    settings += f" ssl_cert_file={folder}/cert.pem ssl_key_file={folder}/key.pem"
    command = [programs / "postgres", "-D", "data", *(f"--{each}" for each in settings.split())]
    return [Daemon(folder, command, "log", "ready to accept connections")]


def pgbouncer(folder):
    server = f"host={HOST} port=15432 user=shortener dbname=postgres"
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\nby_transaction = {server} pool_mode=transaction pool_size=3\n"
        f"by_session = {server} pool_mode=session\n"
        f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = 16432\nunix_socket_dir =\nauth_type = any\n"
        "server_round_robin = 1\nserver_tls_sslmode = disable\n"
    )
    program = shutil.copy(shutil.which("pgbouncer"), folder)  # its owner may not reach the checkout
    return [*postgres(folder), Daemon(folder, [program, "pgbouncer.ini"], "pgbouncer.log", "process up")]


def redis(folder, program="redis-server"):
    (folder / "redis.conf").write_text(
        f"bind {HOST}\nport 16379\ntls-port 16380\nunixsocket {folder}/redis.sock\nprotected-mode no\n"
        "tls-cert-file cert.pem\ntls-key-file key.pem\ntls-auth-clients no\n"
        "save ''\nappendonly yes\nappendfsync no\nauto-aof-rewrite-percentage 0\n"
    )
    return [Daemon(folder, [program, "redis.conf"], "log", "Ready to accept connections")]


KINDS = {
    "postgres": (postgres, {"initdb"}),
    "pgbouncer": (pgbouncer, {"initdb", "pgbouncer"}),
    "redis": (redis, set()),
    "valkey": (lambda folder: redis(folder, "valkey-server"), set()),
}


def make_certificate(folder):
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=test -days 1"
    options += f" -addext subjectAltName=IP:{HOST} -out cert.pem -keyout key.pem"
    subprocess.run(["openssl", "req", *options.split()], cwd=folder, capture_output=True, check=True)
    if scratch.OWNER:
        shutil.chown(folder / "key.pem", scratch.OWNER)


def main(kind, *command):
    make, needs = KINDS[kind]
    if needs & set(os.environ.get("DUNLIN_WITHOUT", "").split()):
        return SKIPPED
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="dunlin-")))
        make_certificate(folder)
        daemons = make(folder)
        for daemon in daemons:
            stack.callback(daemon.stop, signal.SIGQUIT)
            daemon.start()
        ours, theirs = socket.socketpair()
        places = {
            "DUNLIN_TEST_HOST": HOST,
            "DUNLIN_TEST_FOLDER": str(folder),
            "DUNLIN_TEST_CONTROL": str(theirs.fileno()),
        }
        with theirs:
            program = subprocess.Popen(command, env=os.environ | places, pass_fds=[theirs.fileno()])
        with ours, ours.makefile() as orders, suppress(ConnectionError):
            for order in orders:
                getattr(daemons[0], order.strip())()
                ours.sendall(b"\n")
        return program.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
