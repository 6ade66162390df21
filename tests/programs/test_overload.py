"""A server that is given more than it can do, or has too few descriptors."""

import json
import select
import signal
import socket
import time
import unittest
from contextlib import ExitStack
from http.client import HTTPResponse
from pathlib import Path
from tempfile import TemporaryDirectory

from loading import faults, load, loading
from support import HANG_LIMIT, SLOWDOWN, UNDER_TSAN, curl, demo, file_limit, freeze, metric, wait_until

ADMIN = "--admin", "127.0.0.1:0"
COSTLY = "/spin?ms=2"


def ask(server, path, headers=""):
    client = socket.create_connection(server.address, HANG_LIMIT)
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: a\r\n{headers}\r\n".encode())
    return client


def answer_on(client):
    with client, HTTPResponse(client) as response:
        response.begin()
        return response.status, response.headers, response.read()


class Overload(unittest.TestCase):
    def test_the_excess_is_refused_and_probes_are_not(self):
        for protocol in ("-c", "2000"), ("-c", "20", "--http2", "--streams", "100"):
            with self.subTest(protocol), demo("--lab", "--procs", "1", "--access-log", *ADMIN) as server:
                with loading(*protocol, "--rate", "2500", "--duration", "1m", server.url + COSTLY):
                    entry = json.loads(server.await_log(r'^\{.*"status":503.*')[0])
                    self.assertEqual(entry["route"], "/spin")
                    self.assertGreaterEqual(entry["ms"], entry["wait_ms"])
                    self.assertGreaterEqual(entry["wait_ms"], 100)
                    for _ in range(10):
                        self.assertEqual(curl(f"{server.url}/healthz")[0], 200)
                    headers = wait_until(lambda: (got := answer_on(ask(server, COSTLY)))[0] == 503 and got[1])
                    self.assertEqual(headers["Retry-After"], "1")
                    self.assertGreater(metric(server, "dunlin_http_shed_total"), 0)
                wait_until(lambda: metric(server, "dunlin_http_connections") == 0)
                self.assertEqual(curl(server.url + COSTLY)[0], 200)

    @unittest.skipIf(UNDER_TSAN, "the tester is too slow to make this overload")
    def test_so_is_the_excess_of_a_route_that_parks_before_it_computes(self):
        with (
            demo("--lab", "--procs", "1", *ADMIN) as server,
            loading("-c", "3000", "--rate", "1500", "--duration", "1m", f"{server.url}/spin/later?ms=2&after_ms=5"),
        ):
            wait_until(lambda: metric(server, "dunlin_http_shed_total") > 100)

    def test_a_fast_route_and_a_slow_dependency_are_never_shed(self):
        with demo("--procs", "1") as server:
            for connections, path in (5000 // SLOWDOWN, "/plaintext"), (1000 // SLOWDOWN, "/sleep?ms=400"):
                self.assertEqual(faults(load("-c", connections, "--duration", "1s", server.url + path)), {})

    def test_time_in_the_kernels_queues_counts_and_a_caller_who_has_left_is_not_served(self):
        with demo("--lab", "--access-log") as server:
            freeze(server.process.pid)
            ask(server, "/panic?gone").close()
            late = ask(server, "/panic?late", "X-Timeout-Ms: 100\r\n")
            patient = ask(server, "/plaintext")
            time.sleep(0.4)
            server.process.send_signal(signal.SIGCONT)
            self.assertEqual([answer_on(late)[0], answer_on(patient)[0]], [499, 200])
            entries = [json.loads(server.await_log(r"^\{.*")[0]) for _ in range(3)]
        self.assertEqual(sorted(entry["status"] for entry in entries), [200, 499, 499])
        self.assertGreater(min(entry["wait_ms"] for entry in entries), 350)
        self.assertNotIn("a panic", "".join(server.log))

    def test_downloads_wait_for_descriptors_and_the_admin_port_answers(self):
        folder = Path(self.enterContext(TemporaryDirectory()))
        with (folder / "large").open("wb") as file:
            file.truncate(64 << 20)
        with demo("--static", folder, *ADMIN, preexec_fn=file_limit(128)) as server, ExitStack() as stack:
            clients = [stack.enter_context(ask(server, "/static/large")) for _ in range(200)]
            wait_until(lambda: len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())) >= 112)
            for _ in range(5):
                self.assertEqual(curl(f"{server.admin_url}/metrics")[0], 200)
            while clients:
                for client in select.select(clients, [], [], HANG_LIMIT)[0] or self.fail("no answer"):
                    self.assertIn(client.recv(12), [b"HTTP/1.1 200", b"HTTP/1.1 503"])
                    clients.remove(client)
                    client.close()


if __name__ == "__main__":
    unittest.main()
