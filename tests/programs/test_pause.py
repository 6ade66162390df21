"""A server that was stopped for longer than its timeouts answers what came meanwhile, and does that first."""

import re
import signal
import socket
import ssl
import struct
import tempfile
import time
import unittest
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from support import HANG_LIMIT, demo, freeze, make_certificate, metric, wait_until

TIMEOUT = 5
TIMEOUTS = "--procs=1", f"--idle-timeout={TIMEOUT}s", f"--header-timeout={TIMEOUT}s"
CROWD = 300  # more than one call of epoll_wait reports
GET = b"GET /plaintext HTTP/1.1\r\nHost: a\r\n\r\n"
GREETING = b"Hello, World!"


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def get_in_http2(stream):
    return frame(1, 5, stream, b"\x82\x86\x04\x0a/plaintext\x01\x01a")


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0)


def is_answered(client):
    received = b""
    try:
        while GREETING not in received and (piece := client.recv(4096)):
            received += piece
    except ConnectionResetError:
        return False
    return GREETING in received


@contextmanager
def paused(server, seconds=TIMEOUT + 0.5):
    """By default, until the timeouts have passed."""
    freeze(server.process.pid)
    yield
    time.sleep(seconds)
    server.process.send_signal(signal.SIGCONT)


class Pause(unittest.TestCase):
    def test_requests_that_came_during_it_are_answered(self):
        long_field = b"X: " + b"x" * 30_000 + b"\r\n\r\n"
        # What each kind of client sends before the pause, and during it.
        kinds = {
            "idle": (GET, GET),
            "in a head": (GET + GET[:-2], long_field),
            "HTTP/2": (PREFACE + get_in_http2(1), get_in_http2(3)),
        }
        with demo(*TIMEOUTS) as server, ExitStack() as stack:
            names = [name for name in kinds for _ in range(CROWD // len(kinds))]
            clients = [stack.enter_context(socket.create_connection(server.address, HANG_LIMIT)) for _ in names]
            for name, client in zip(names, clients, strict=True):
                client.sendall(kinds[name][0])
            self.assertTrue(all(map(is_answered, clients)))

            with paused(server):
                for name, client in zip(names, clients, strict=True):
                    client.sendall(kinds[name][1])
            self.assertEqual([name for name, each in zip(names, clients, strict=True) if not is_answered(each)], [])

    def test_tls_connections_too(self):
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            server = stack.enter_context(demo(*TIMEOUTS, *make_certificate(folder)))
            context = ssl.create_default_context(cafile=Path(folder, "cert.pem"))
            plain = [socket.create_connection(server.address, HANG_LIMIT) for _ in range(10)]
            clients = [stack.enter_context(context.wrap_socket(each, server_hostname="127.0.0.1")) for each in plain]
            for client in clients:
                client.sendall(GET)
            self.assertTrue(all(map(is_answered, clients)))

            with paused(server):
                for client in clients:
                    client.sendall(GET)
            self.assertTrue(all(map(is_answered, clients)))


class Storms(unittest.TestCase):
    """The request asks how many connections are open, so its answer shows where in the storm it was served."""

    SIZE = 900

    def gather(self, server):
        clients = [self.enterContext(socket.create_connection(server.address, HANG_LIMIT)) for _ in range(self.SIZE)]
        for client in clients:
            client.sendall(GET)
        self.assertTrue(all(map(is_answered, clients)))
        return clients

    def ask_for_count(self, server):
        asker = self.enterContext(closing(HTTPConnection(urlsplit(server.admin_url).netloc, timeout=HANG_LIMIT)))
        asker.request("GET", "/metrics")
        return asker

    def assert_it_passed_the_crowd(self, server, asker):
        still_open = re.search(rb"(?m)^dunlin_http_connections (\d+)", asker.getresponse().read())[1]
        self.assertGreater(int(still_open), self.SIZE * 3 // 4)
        wait_until(lambda: metric(server, "dunlin_http_connections") == 0)

    def test_a_request_passes_a_crowd_that_has_hung_up(self):
        for linger in struct.pack("ii", 0, 0), struct.pack("ii", 1, 0):
            with self.subTest(linger), demo("--procs=1", "--admin=127.0.0.1:0") as server:
                clients = self.gather(server)
                with paused(server, 0):
                    for client in clients:
                        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                        client.close()
                    asker = self.ask_for_count(server)
                self.assert_it_passed_the_crowd(server, asker)

    def test_so_does_a_request_that_is_half_closed_before_the_crowd_leaves(self):
        with demo("--procs=1", "--admin=127.0.0.1:0") as server:
            clients = self.gather(server)
            asker = self.ask_for_count(server)
            asker.getresponse().read()
            with paused(server, 0):
                asker.request("GET", "/metrics")
                asker.sock.shutdown(socket.SHUT_WR)
                for client in clients:
                    client.close()
            self.assert_it_passed_the_crowd(server, asker)


if __name__ == "__main__":
    unittest.main()
