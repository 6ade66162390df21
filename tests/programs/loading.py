"""Runs dunlin-load, and servers for it to load."""

import json
import socketserver
import subprocess
import threading
from contextlib import contextmanager

from support import BUILD, Server, run

LOAD = BUILD / "bin" / "dunlin-load"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
RAMP_ONLY = "--duration", "0s"


def load(*arguments, **options):
    result = run(LOAD, "--json", *map(str, arguments), **options)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (1 if report["errors"] else 0), result.stderr
    return report


def faults(report):
    return {kind: count for kind, count in report["errors_by_kind"].items() if count}


@contextmanager
def loading(*arguments, **options):
    tester = Server([LOAD, "--json", *arguments], stdout=subprocess.PIPE, **options)
    with tester.process.stdout:
        try:
            yield tester
        finally:
            tester.kill()
    tester.assert_sanitizers_quiet()


@contextmanager
def serving_with(handler):
    class Mock(socketserver.ThreadingTCPServer):
        request_queue_size = 128

        def handle_error(self, *_):
            """The tester hangs up on what it cannot read."""

    with Mock(("127.0.0.1", 0), handler) as server:
        server.seen = []
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mock(respond):
    """Calls `respond(socket)` after each request's head, for as long as it returns True."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            head = b""
            for line in self.rfile:
                head += line
                if line == b"\r\n":
                    server.seen.append((self.client_address[0], head))
                    head = b""
                    if not respond(self.connection):
                        return

    with serving_with(Handler) as server:
        yield server


def answering(answer, *, then_close=False):
    return mock(lambda client: client.sendall(answer) or not then_close)
