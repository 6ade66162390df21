"""Restarts, systemd's two protocols, and handlers that will not end."""

import json
import os
import signal
import socket
import unittest
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from loading import faults, loading
from support import BUILD, HANG_LIMIT, SLOWDOWN, Server, children, curl, demo, freeze, has_ended, wait_until

DEMO = BUILD / "bin" / "dunlin-demo"
RESTARTS = int(os.environ.get("DUNLIN_RESTARTS", "5"))
RATE = str(2000 // SLOWDOWN)


class Lineage(Server):
    """A demo and its successors, which share one stderr."""

    def __init__(self, command, **options):
        super().__init__(command, **options)
        self.pid = self.process.pid

    def restart(self):
        os.kill(self.pid, signal.SIGUSR2)
        self.pid = int(self.await_log(r"process (\d+) is ready")[1])


class Restart(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory()))
        self.program = self.folder / "demo"
        self.program.symlink_to(DEMO)
        self.manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self.manager.bind(str(self.folder / "notify"))
        self.manager.settimeout(HANG_LIMIT)

    def notice(self):
        return self.manager.recv(200).decode()

    @contextmanager
    def lineage(self, *flags, prefix=(), **options):
        environment = os.environ | {"NOTIFY_SOCKET": self.manager.getsockname()}
        command = [*prefix, self.program, "--listen", "127.0.0.1:0", *flags]
        server = Lineage(command, env=environment, process_group=0, **options)
        try:
            server.url, server.admin_url = server.await_log(r"listening on ([^\s,]+)(?:, admin on (\S+))?").groups()
            self.assertEqual(self.notice(), "READY=1")
            yield server
            os.kill(server.pid, signal.SIGTERM)
            self.assertEqual(self.notice(), "STOPPING=1")
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)
            server.assert_sanitizers_quiet()
            wait_until(lambda: has_ended(server.pid))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.process.pid, signal.SIGKILL)
            server.process.wait()

    def restart(self, server):
        server.restart()
        self.assertRegex(self.notice(), r"^RELOADING=1\nMONOTONIC_USEC=\d+$")
        self.assertEqual(self.notice(), f"MAINPID={server.pid}\nREADY=1")

    def test_no_request_fails(self):
        for processes in "1", "4":
            for manner in (), ("-H", "Connection: close"), ("--http2", "--streams", "4"):
                with (
                    self.subTest(processes=processes, manner=manner),
                    self.lineage("--processes", processes, "--admin", "127.0.0.1:0") as server,
                    loading("--rate", RATE, "--duration", "5m", *manner, f"{server.url}/sleep?ms=5") as tester,
                ):
                    tester.await_log(r"\bload\b.*connections")
                    for _ in range(RESTARTS):
                        before = server.pid
                        self.restart(server)
                        self.assertEqual(curl(f"{server.admin_url}/readyz")[0], 200)
                        wait_until(lambda before=before: has_ended(before))
                    tester.process.send_signal(signal.SIGINT)
                    report = json.load(tester.process.stdout)
                    self.assertEqual(faults(report), {}, report["error_examples"])
                    self.assertGreater(report["reconnects"], 0)
                    print(f"{processes} processes, {manner}: {report['requests']} requests")

    def test_the_old_one_carries_on_if_the_new_one_fails(self):
        for processes in "1", "2":
            with self.subTest(processes), self.lineage("--processes", processes) as server:
                for target, reason in ("/bin/false", "exited with status 1"), ("missing", "No such file"):
                    self.program.unlink()
                    self.program.symlink_to(target)
                    os.kill(server.pid, signal.SIGUSR2)
                    server.await_log(f"the restart has failed.*{reason}")
                    self.assertEqual([self.notice()[:9], self.notice()], ["RELOADING", "READY=1"])
                    self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
                self.program.unlink()
                self.program.symlink_to(DEMO)
                self.restart(server)

    def test_a_unix_sockets_file_lasts_until_the_last_process_ends(self):
        path = self.folder / "a b"
        with self.lineage("--listen", f"unix:{path}") as server:
            self.restart(server)
            server.process.wait(HANG_LIMIT)
            self.assertEqual(curl("--unix-socket", path, "http://a/plaintext")[0], 200)
        self.assertFalse(path.exists())

    def test_a_socket_from_systemd_is_used_and_passed_on(self):
        for processes in "1", "2":
            with (
                socket.create_server(("127.0.0.1", 0)) as given,
                socket.create_connection(given.getsockname()) as early,
            ):
                early.sendall(b"GET /plaintext HTTP/1.0\r\n\r\n")
                prefix = "bash", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "-"
                flags = "--processes", processes, "--listen", "{}:{}".format(*given.getsockname())
                with self.lineage(*flags, prefix=prefix, stdin=given) as server:
                    self.assertIn(b" 200 ", early.recv(100))
                    early.close()
                    self.restart(server)
                    server.process.wait(HANG_LIMIT)
                    self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)

    def test_a_replaced_workers_backlog_survives(self):
        for ending in signal.SIGKILL, signal.SIGTERM:
            with self.subTest(ending), self.lineage("--processes", "2") as server:
                address = "127.0.0.1", int(server.url.rpartition(":")[2])
                wait_until(
                    lambda address=address: Path("/proc/net/tcp").read_text().count(f":{address[1]:04X} 0000") == 2
                )
                worker = children(server.pid)[0]
                freeze(worker)
                clients = [self.enterContext(socket.create_connection(address, HANG_LIMIT)) for _ in range(30)]
                for client in clients:
                    client.sendall(b"GET /plaintext HTTP/1.0\r\n\r\n")
                os.kill(worker, ending)
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGCONT)
                for client in clients:
                    self.assertIn(b" 200 ", client.recv(100))
                server.await_log("starting another")

    def test_a_handler_that_ignores_its_context_is_named_and_left(self):
        with demo("--lab", "--drain-timeout", "0s") as server, socket.create_connection(server.address) as client:
            client.sendall(b"GET /stall?ms=3000000 HTTP/1.1\r\nHost: a\r\n\r\n")
            server.await_log("has blocked its thread")
            server.kill(signal.SIGTERM)
            self.assertEqual(server.process.returncode, 1)
            server.await_log("handlers have not returned")
            server.await_log("serving GET /stall")


if __name__ == "__main__":
    unittest.main()
