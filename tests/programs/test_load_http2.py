"""dunlin-load in HTTP/2: against the demo, nginx, and a server that misbehaves."""

import os
import socket
import socketserver
import struct
import subprocess
import unittest
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from loading import LOAD, OK, RAMP_ONLY, answering, faults, load, serving_with
from support import HANG_LIMIT, demo, make_certificate, metric, run, wait_until

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, CONTINUATION = 0, 1, 3, 4, 6, 7, 9
END_STREAM, END_HEADERS, PADDED = 1, 4, 8
STATUS_200 = b"\x88"

# It says GOAWAY after five requests, and allows three at a time.
NGINX = """
daemon off; user root; pid nginx.pid; events {}
http {
  log_format brief "$server_protocol $request_method"; access_log seen.log brief;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  keepalive_requests 5; http2_max_concurrent_streams 3;
  server { listen 127.0.0.1:%d http2; root .; }
}
"""


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def field(name, value):
    return bytes([0, len(name)]) + name + bytes([len(value)]) + value


@contextmanager
def mock_http2(respond, *, batch=1):
    """Once `batch` requests have come, sends `respond(id)` for each, a byte at a time. None closes the connection."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.read(24)
            self.wfile.write(frame(SETTINGS, 0, 0))
            waiting = []
            while len(head := self.rfile.read(9)) == 9:
                kind, _, stream = struct.unpack(">BBI", head[3:])
                server.seen.append((kind, self.rfile.read(int.from_bytes(head[:3]))))
                waiting += [stream] * (kind == HEADERS)
                if len(waiting) == batch or waiting == [1]:
                    while waiting:
                        if (answer := respond(waiting.pop())) is None:
                            return
                        for byte in answer:
                            self.wfile.write(bytes([byte]))

        def finish(self):
            with suppress(ConnectionError):
                super().finish()

    with serving_with(Handler) as server:
        yield server


def empty_answer(stream):
    return frame(HEADERS, END_HEADERS | END_STREAM, stream, STATUS_200)


class RealServers(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory()))

    def test_its_counts_agree_with_the_servers(self):
        with demo("--admin=127.0.0.1:0") as server:
            arguments = "--http2", "-c", 4, "--streams", 8, "--duration=200ms", "--expect-body=Hello, World!"
            report = load(*arguments, f"{server.url}/plaintext")
            self.assertEqual([report[key] for key in ("errors", "connections", "http2_streams")], [0, 4, 8])
            self.assertGreaterEqual(report["requests"], 1)
            wait_until(lambda: metric(server, "dunlin_http_requests_total") == report["requests"] + 4)

    def test_bodies_and_heads_may_outgrow_a_frame_and_a_window_over_tls(self):
        body = os.urandom(50_000).hex()
        (self.folder / "body").write_text(body * 9)
        with demo(*make_certificate(self.folder)) as server:
            common = "--http2", "-k", "-c", 2, "-m", 4, "--rate=100", "--duration=100ms"
            report = load(*common, "--body-file", self.folder / "body", f"{server.url}/echo")
            self.assertEqual([report["errors"], report["body_bytes"]], [0, 10 * 9 * len(body)])
            flags = "-H", f"X-Long: {body[:25_000]}", "-H", "Connection: keep-alive"
            report = load(*common, *flags, "--body", body, "--expect-body", body, f"{server.url}/echo")
            self.assertEqual([report["errors"], report["requests"]], [0, 10])

    def test_nginx_may_limit_the_streams_and_say_goodbye_without_a_request_being_lost_or_doubled(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.setblocking(False)
        port = listener.getsockname()[1]
        (self.folder / "nginx.conf").write_text(NGINX % port)
        (self.folder / "page").write_text("x" * 70_000)
        command = ["nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        nginx = subprocess.Popen(
            command, pass_fds=[listener.fileno()], env=os.environ | {"NGINX": f"{listener.fileno()};"}
        )
        self.addCleanup(nginx.wait, HANG_LIMIT)
        self.addCleanup(nginx.terminate)

        common = "--http2", "-c", 2, "-m", 8, "--rate=100000", "--duration=1ms", f"http://127.0.0.1:{port}/page"
        report = load(*common)
        self.assertEqual([faults(report), report["requests"], report["body_bytes"]], [{}, 100, 100 * 70_000])
        self.assertEqual(report["http2_streams"], 3)
        self.assertGreaterEqual(report["reconnects"], 102 // 5 - 2)
        self.assertEqual(load(*common, "-X", "HEAD")["errors"], 0)
        wait_until(lambda: (self.folder / "seen.log").read_text().count("HTTP/2.0 HEAD") == 102)
        self.assertEqual((self.folder / "seen.log").read_text().count("HTTP/2.0 GET"), 102)


class Mocks(unittest.TestCase):
    def test_the_streams_of_a_connection_are_open_together(self):
        with mock_http2(empty_answer, batch=5) as server:
            report = load("--http2", "-c", 1, "-m", 5, "--rate=1000", "--duration=10ms", server.url)
        self.assertEqual([faults(report), report["requests"]], [{}, 10])

    def test_it_reads_padding_continuations_interim_heads_trailers_and_pings(self):
        def elaborate(stream):
            return (
                frame(PING, 0, 0, b"12345678")
                + frame(HEADERS, END_HEADERS, stream, field(b":status", b"103"))
                + frame(HEADERS, PADDED, stream, b"\x02" + STATUS_200 + b"\0\0")
                + frame(CONTINUATION, END_HEADERS, stream, field(b"content-length", b"2"))
                + frame(0x77, 0, 0, b"unknown")
                + frame(DATA, PADDED, stream, b"\x01ok\0")
                + frame(HEADERS, END_HEADERS | END_STREAM, stream, field(b"checksum", b"1"))
            )

        with mock_http2(elaborate) as server:
            report = load("--http2", "-c", 1, "--rate=1", "--duration=1ms", "--expect-body=ok", server.url)
            self.assertEqual([faults(report), report["body_bytes"]], [{}, 2])
            wait_until(lambda: (PING, b"12345678") in server.seen)

    def test_each_way_of_failing_has_its_kind(self):
        def head(*fields, flags=0):
            return frame(HEADERS, END_HEADERS | flags, 1, b"".join(fields))

        for kind, answer in [
            ("status", head(field(b":status", b"503"), flags=END_STREAM)),
            ("protocol", head(STATUS_200, field(b"content-length", b"3")) + frame(DATA, END_STREAM, 1, b"ok")),
            ("protocol", head(field(b"server", b"a"), flags=END_STREAM)),
            ("protocol", head(STATUS_200, field(b"Server", b"a"), flags=END_STREAM)),
            ("protocol", head(b"\xff\xff", flags=END_STREAM)),
            ("protocol", frame(DATA, END_STREAM, 1, b"ok")),
            ("protocol", frame(DATA, PADDED, 1, b"\x09")),
            ("reset", frame(RST_STREAM, 0, 1, struct.pack(">I", 2))),
            ("reset", frame(GOAWAY, 0, 0, bytes(8))),
            ("closed", None),
            ("timeout", head(STATUS_200)),
        ]:
            with self.subTest(answer=answer), mock_http2(lambda _, answer=answer: answer) as server:
                timeout = "2s" if kind == "timeout" else f"{HANG_LIMIT}s"
                report = load("--http2", "-c", 1, "--timeout", timeout, *RAMP_ONLY, server.url)
                self.assertEqual(faults(report), {kind: 1})

    def test_a_refused_request_is_sent_again_and_a_silent_connection_is_replaced(self):
        answers = iter([frame(RST_STREAM, 0, 1, struct.pack(">I", 7)), b""])
        with mock_http2(lambda stream: next(answers, empty_answer(stream))) as server:
            report = load("--http2", "-c", 1, "--timeout=2s", "--rate=1", "--duration=1ms", server.url)
        self.assertEqual([faults(report), report["requests"], report["reconnects"]], [{"timeout": 1}, 1, 1])

    def test_a_complaint_between_requests_is_an_error(self):
        calm_down = frame(GOAWAY, 0, 0, struct.pack(">II", 0, 11))
        answers = iter([calm_down])
        with mock_http2(lambda stream: next(answers, empty_answer(stream))) as server:
            report = load("--http2", "-c", 1, *RAMP_ONLY, server.url)
        self.assertEqual(report["error_examples"], {"protocol": "the server sent GOAWAY with ENHANCE_YOUR_CALM"})

    def test_a_server_of_http1_alone_is_named_as_such(self):
        with answering(OK) as server:
            report = load("--http2", "-c", 1, *RAMP_ONLY, server.url)
        self.assertIn("did not answer in HTTP/2", report["error_examples"]["connect"])

    def test_streams_need_http2(self):
        result = run(LOAD, "--streams=2", "http://127.0.0.1:1/")
        self.assertEqual((result.returncode, "--http2" in result.stderr), (2, True))


if __name__ == "__main__":
    unittest.main()
