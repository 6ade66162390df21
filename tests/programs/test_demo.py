import functools
import json
import os
import resource
import signal
import socket
import subprocess
import unittest
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from support import BUILD, HANG_LIMIT, curl, demo, file_limit, make_certificate, run, serving, wait_until


def connect(server):
    connection = HTTPConnection(*server.address, timeout=HANG_LIMIT)
    connection.connect()
    return closing(connection)


def get(connection, target):
    connection.request("GET", target)
    return connection.getresponse().read()


class Routes(unittest.TestCase):
    def test_each_route_answers_curl(self):
        with demo() as server:
            url = server.url
            self.assertEqual(curl(f"{url}/plaintext"), (200, "Hello, World!"))
            self.assertEqual(curl(f"{url}/json"), (200, '{"message":"Hello, World!"}'))
            self.assertEqual(curl(f"{url}/hello/Zoë%20B"), (200, "Hello, Zoë B!"))
            self.assertEqual(curl("-X", "PUT", "-d", "a=b", f"{url}/echo"), (200, "a=b"))
            self.assertEqual(curl("-H", "Transfer-Encoding: chunked", "-d", "ab", f"{url}/echo"), (200, "ab"))
            self.assertEqual(json.loads(curl(f"{url}/query?x[]=1&x[]=é+2&p=5%")[1]), {"x[]": ["1", "é 2"], "p": ["5%"]})
            self.assertEqual(curl(f"{url}/healthz")[0], 200)
            self.assertEqual(curl(f"{url}/sleep?ms=1")[0], 200)
            self.assertEqual(curl(f"{url}/sleep?ms=100000&timeout_ms=1")[0], 504)
            self.assertEqual(curl(f"{url}/sleep?ms=soon")[0], 400)
            self.assertEqual(curl(f"{url}/panic")[0], 404)

    def test_a_panic_is_survived(self):
        with demo("--lab") as server:
            self.assertEqual(curl(f"{server.url}/panic")[0], 500)
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
            server.await_log("panic in GET /panic")
            self.assertEqual(curl("-X", "POST", f"{server.url}/jobs?panic=1")[0], 500)
            self.assertEqual(curl("-X", "POST", f"{server.url}/jobs")[0], 200)

    def test_sighup_is_survived_without_a_certificate(self):
        with demo() as server:
            server.process.send_signal(signal.SIGHUP)
            server.await_log("no certificate to reload")
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)

    def test_a_log_that_is_full_or_closed_is_no_error(self):
        for redirection in "2>/dev/full", "<&- >&- 2>&-":
            with self.subTest(redirection), TemporaryDirectory() as folder:
                path = Path(folder, "socket")
                script = f'exec "$0" --access-log --listen "unix:$1" {redirection}'
                with subprocess.Popen(["sh", "-c", script, BUILD / "bin" / "dunlin-demo", path]) as process:
                    try:
                        ask = functools.partial(curl, "--unix-socket", path, "http://localhost/plaintext")
                        wait_until(lambda ask=ask: process.poll() is not None or ask()[0] == 200)
                        self.assertEqual(ask(), (200, "Hello, World!"))
                        self.assertRegex(str(Path(f"/proc/{process.pid}/fd/2").readlink()), "^/dev/")
                    finally:
                        process.terminate()
                self.assertEqual(process.returncode, 0)

    def test_the_live_page_is_served_for_the_listed_hosts(self):
        with demo("--admin", "127.0.0.1:0", "--admin-hosts", "a.test,b.test") as server:
            for host, status in ("a.test", 200), ("b.test:1", 200), ("c.test", 403):
                self.assertEqual(curl("-H", f"Host: {host}", f"{server.admin_url}/debug/")[0], status, host)


class Flags(unittest.TestCase):
    def assert_refused(self, flags, cause, **variables):
        result = run(BUILD / "bin" / "dunlin-demo", *flags, env=os.environ | variables)
        self.assertGreater(result.returncode, 0)
        self.assertEqual(len(result.stderr.splitlines()), 1, result.stderr)
        self.assertIn(cause, result.stderr)

    def test_a_bad_flag_gets_one_line_that_names_it(self):
        self.assert_refused(["--nonsense"], "--nonsense")
        self.assert_refused(["--procs", "0"], "--procs")
        self.assert_refused(["--tls-cert", "cert.pem"], "--tls-key")
        self.assert_refused(["--tls-cert", "/no/cert.pem", "--tls-key", "/no/key.pem"], "/no/cert.pem")
        self.assert_refused(["--static", "/no/folder"], "/no/folder")
        self.assert_refused(["--poller", "kqueue"], "kqueue")
        self.assert_refused(["--idle-timeout", "5"], "--idle-timeout")
        self.assert_refused(["--idle-timeout", "0s"], "--idle-timeout")
        self.assert_refused(["--max-body", "-1"], "--max-body")
        self.assert_refused(["--listen", "8080"], "no port")

    def test_a_port_in_use_is_named(self):
        with demo() as server:
            self.assert_refused(["--listen", "{}:{}".format(*server.address)], "Address already in use")

    def test_limits_reach_the_server(self):
        with demo("--max-body", "3", "--header-timeout", "1.5s") as server:
            self.assertEqual(curl("-d", "four", f"{server.url}/echo")[0], 413)

    def test_uploads_have_a_limit_of_their_own(self):
        with demo("--max-body", "3", "--max-upload", "1KiB") as server:
            self.assertEqual(curl("-F", "a=four", f"{server.url}/upload")[0], 200)
            self.assertEqual(curl("-F", "a=" + "x" * 1024, f"{server.url}/upload")[0], 413)
            self.assertEqual(curl("-d", "four", f"{server.url}/echo")[0], 413)

    def test_the_admin_port_lists_the_routes(self):
        with demo("--admin", "127.0.0.1:0") as server:
            self.assertIn("GET /hello/{name}\n* /echo\n", curl(f"{server.admin_url}/routes")[1])

    def test_variables_stand_in_for_flags_and_flags_win(self):
        variables = {
            "DUNLIN_LISTEN": " 127.0.0.1:0\r",
            "DUNLIN_MAX_BODY": "3",
            "DUNLIN_LAB": "true",
            "DUNLIN_ACCESS_LOG": "0",
            "DUNLIN_STATIC": "",
            "DUNLIN_PROCS": "5",
        }
        with serving("dunlin-demo", "--procs", "3", env=os.environ | variables) as server:
            self.assertEqual(curl("-d", "four", f"{server.url}/echo")[0], 413)
            self.assertEqual(curl(f"{server.url}/spin?ms=0")[0], 200)
        self.assertIn("3 procs", "".join(server.log))
        self.assertNotIn("/spin", "".join(server.log))

    def test_a_bad_variable_is_named(self):
        for name in ("DUNLIN_IDLE_TIMEOUT", "DUNLIN_PROCS", "DUNLIN_POLLER", "DUNLIN_LAB"):
            self.assert_refused([], name, **{name: "perhaps"})


class HealthCheck(unittest.TestCase):
    def check(self, address, *flags):
        return run(BUILD / "bin" / "dunlin-demo", "--health-check", "--listen", address, *flags)

    def test_it_passes_over_plain_tcp_and_tls(self):
        with TemporaryDirectory() as folder:
            for flags in ((), make_certificate(folder)):
                with demo(*flags) as server:
                    result = self.check(f":{server.address[1]}", *flags)
                    self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_full_server_passes_by_its_admin_listener(self):
        with demo("--max-connections", "1", "--admin", "127.0.0.1:0") as server, connect(server) as busy:
            busy.sock.sendall(b"GET /")
            result = self.check(f":{server.address[1]}", "--admin", server.admin_url.removeprefix("http://"))
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_it_fails_where_nothing_listens_or_nothing_answers(self):
        with socket.socket() as silent:
            silent.bind(("127.0.0.1", 0))
            address = "{}:{}".format(*silent.getsockname())
            refused = self.check(address)
            silent.listen()
            unanswered = self.check(address)
        self.assertEqual([refused.returncode, unanswered.returncode], [1, 1])
        self.assertIn("Connection refused", refused.stderr)
        self.assertIn("deadline", unanswered.stderr)


class Life(unittest.TestCase):
    def test_sigterm_finishes_requests_in_flight_and_closes_idle_connections(self):
        with demo() as server, connect(server) as idle, socket.create_connection(server.address, HANG_LIMIT) as busy:
            get(idle, "/plaintext")
            busy.sendall(b"PUT /echo HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
            self.assertIn(b"100 Continue", busy.recv(100))
            server.process.send_signal(signal.SIGTERM)
            self.assertEqual(idle.sock.recv(1), b"")
            busy.sendall(b"last")
            with busy.makefile("rb") as answer:
                self.assertRegex(answer.read(), rb"(?s)^HTTP/1.1 200 .*Connection: close.*last$")
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)

    def test_readiness_fails_during_the_drain_delay_while_requests_are_served(self):
        with demo("--drain-delay", "2m", "--admin", "127.0.0.1:0") as server:
            self.assertEqual(curl(f"{server.url}/readyz")[0], 200)
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: curl(f"{server.admin_url}/readyz")[0] != 200)
            self.assertEqual([curl(f"{url}/readyz")[0] for url in (server.admin_url, server.url)], [503, 503])
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
            server.kill()


class FileLimit(unittest.TestCase):
    LIMIT = 64

    def demo(self):
        return demo("--procs", "2", "--header-timeout", "5m", preexec_fn=file_limit(self.LIMIT))

    def test_the_soft_one_is_raised(self):
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with demo(preexec_fn=file_limit(self.LIMIT, hard)) as server:
            self.assertEqual(resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE), (hard, hard))

    def test_idle_connections_make_room(self):
        with self.demo() as server, ExitStack() as stack:
            crowd = [stack.enter_context(connect(server)) for _ in range(2 * self.LIMIT)]
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
            self.assertEqual(crowd[0].sock.recv(1), b"")
            server.await_log("ulimit -n")

    def test_with_none_idle_it_neither_spins_nor_dies_and_recovers(self):
        with self.demo() as server:
            with ExitStack() as crowd:
                for _ in range(2 * self.LIMIT):
                    crowd.enter_context(connect(server)).sock.sendall(b"GET /")
                server.await_log("ulimit -n")
                self.assertFalse(server.spins())
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)

    def test_descriptors_that_run_out_early_are_survived(self):
        with demo("--header-timeout", "5m") as server, ExitStack() as crowd:
            get(crowd.enter_context(connect(server)), "/plaintext")  # by now it has worked out its capacity
            resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (self.LIMIT, self.LIMIT))
            for _ in range(2 * self.LIMIT):
                crowd.enter_context(connect(server))
            server.await_log("Too many open files")
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
            self.assertFalse(server.spins())


if __name__ == "__main__":
    unittest.main()
