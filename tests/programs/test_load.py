"""dunlin-load, against the demo and against servers that misbehave."""

import json
import os
import signal
import socket
import struct
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from loading import LOAD, OK, RAMP_ONLY, answering, faults, load, loading, mock
from support import (
    HANG_LIMIT,
    children,
    demo,
    file_limit,
    has_ended,
    make_certificate,
    metric,
    run,
    wait_until,
)


class Counts(unittest.TestCase):
    def test_they_agree_with_the_servers_over_several_processes(self):
        with demo("--admin", "127.0.0.1:0") as server:
            arguments = "-c", 200, "--rate", 1001, "--duration", "300ms", "--expect-body", "Hello, World!"
            report = load(*arguments, f"{server.url}/plaintext", preexec_fn=file_limit(100))
            self.assertEqual([report[key] for key in ("processes", "connections", "requests")], [3, 200, 301])
            self.assertEqual(sum(count for _, count in report["histogram_ms"]), 301)
            wait_until(lambda: metric(server, "dunlin_http_requests_total") == 501)

    def test_without_a_rate_it_sends_what_is_answered(self):
        with demo("--admin", "127.0.0.1:0") as server:
            report = load("-c", 4, "--duration", "1s", f"{server.url}/sleep?ms=20")
            self.assertGreaterEqual(report["latency_ms"]["p50"], 20)
            wait_until(lambda: metric(server, "dunlin_http_requests_total") == report["requests"] + 4)

    def test_latency_counts_from_when_a_request_was_due(self):
        # The tenth is due after 9 ms, and cannot be answered before 500.
        with demo() as server:
            report = load("-c", 1, "--rate", 1000, "--duration", "10ms", f"{server.url}/sleep?ms=50")
        self.assertEqual(report["requests"], 10)
        self.assertGreaterEqual(report["latency_ms"]["max"], 491)

    def test_the_wait_for_stragglers_is_not_in_the_rate(self):
        with demo() as server:
            report = load("-c", 2, "--rate", 20, "--duration", "100ms", f"{server.url}/sleep?ms=200")
        self.assertEqual([report[key] for key in ("requests", "seconds", "requests_per_second")], [2, 0.1, 0])

    def test_the_ramp_is_paced(self):
        with answering(OK) as server:
            self.assertGreaterEqual(load("-c", 11, "--ramp", 50, *RAMP_ONLY, server.url)["ramp_seconds"], 0.2)

    def test_a_server_that_closes_each_connection_is_no_error(self):
        with answering(b"HTTP/1.0 200 OK\r\n\r\nok", then_close=True) as server:
            report = load("-c", 2, "--rate", 100, "--duration", "50ms", "--expect-body", "ok", server.url)
        self.assertEqual([report[key] for key in ("errors", "requests", "reconnects", "connections")], [0, 5, 5, 0])


class Requests(unittest.TestCase):
    def test_method_headers_and_sources_are_as_given(self):
        with answering(OK) as server:
            flags = "-X", "DELETE", "-H", "Host: example", "-H", "X-A:  b: c", "--source", "127.0.3.9/30"
            load("-c", 4, *RAMP_ONLY, *flags, f"{server.url}/a b?c")
        self.assertEqual(sorted(source for source, _ in server.seen), ["127.0.3.10"] * 2 + ["127.0.3.9"] * 2)
        self.assertEqual(server.seen[0][1], b"DELETE /a%20b?c HTTP/1.1\r\nHost: example\r\nX-A: b: c\r\n\r\n")

    def test_bodies_over_tls(self):
        with TemporaryDirectory() as folder, demo(*make_certificate(folder)) as server:
            flags = "-c", 2, "--rate", 100, "--duration", "30ms", f"{server.url}/echo"
            trust = "--cacert", f"{folder}/cert.pem"
            self.assertEqual(faults(load(*flags, *trust, "--body", "é", "--expect-body", "é")), {})
            Path(folder, "body").write_bytes(bytes(4 << 20))
            report = load(*flags, "--insecure", "--body-file", f"{folder}/body")
            self.assertEqual([report["errors"], report["body_bytes"], report["connections"]], [0, 12 << 20, 2])
            self.assertEqual(faults(load(*flags)), {"tls": 2})

    def test_a_head_request_waits_for_no_body(self):
        with demo() as server:
            self.assertEqual(faults(load("-c", 1, "-X", "HEAD", *RAMP_ONLY, f"{server.url}/plaintext")), {})


class Errors(unittest.TestCase):
    def test_each_has_its_kind(self):
        def reset(client):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            socket.close(client.detach())

        cases = [
            ("status", answering(OK.replace(b"200", b"503")), []),
            ("status", answering(OK), ["--expect-status", 201]),
            ("body", answering(OK), ["--expect-body", "okay"]),
            ("body", answering(OK), ["--expect-body", "o"]),
            ("protocol", answering(b"SSH-2.0\r\n"), []),
            ("protocol", answering(OK + b"more"), []),
            ("protocol", answering(OK[:-1], then_close=True), []),
            ("closed", answering(b"", then_close=True), []),
            ("reset", mock(reset), []),
        ]
        for kind, misbehaving, flags in cases:
            with self.subTest(kind), misbehaving as server:
                self.assertEqual(faults(load("-c", 3, *RAMP_ONLY, *flags, server.url)), {kind: 3})

    def test_silence_is_a_timeout(self):
        with answering(b"") as server:
            self.assertEqual(faults(load("-c", 1, *RAMP_ONLY, "--timeout", "1s", server.url)), {"timeout": 1})

    def test_with_no_server_it_does_not_go_on(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            report = load("-c", 5, "--duration", "1h", f"http://127.0.0.1:{unused.getsockname()[1]}")
        self.assertEqual(faults(report), {"connect": 5})
        self.assertIn("refused", report["error_examples"]["connect"])

    def assert_refused(self, flags, cause, **options):
        with answering(OK) as server:
            result = run(LOAD, *flags.split(), server.url, **options)
        self.assertEqual([result.returncode, server.seen], [2, []])
        self.assertRegex(result.stderr, rf"\A.*{cause}.*\n\Z")

    def test_what_is_short_is_named_before_it_starts(self):
        limited = {"preexec_fn": file_limit(100)}
        self.assert_refused("-c 200 --processes 1", "`ulimit -n 236`, or use --processes 3", **limited)
        self.assert_refused("-c 70000 --rate 1 --source 127.0.0.1", "ip_local_port_range.*--source")

    def test_a_bad_flag_gets_one_line_that_names_it(self):
        for flags in "-c 0", "--rate 0", "--rate nan", "--duration 5", "--source 10.0.0.0/33", "--source ::1":
            self.assert_refused(flags, flags.split()[0])
        self.assert_refused("-H Name", "--header")
        self.assert_refused("-X G/T", "--method")
        self.assert_refused("--html /no/report.html", "/no/report.html")
        self.assert_refused("--body-file /no/body", "/no/body")


class Endings(unittest.TestCase):
    FOREVER = "-c", "9", "--processes", "3", "--rate", "100", "--duration", "1h"

    def test_ctrl_c_gives_a_partial_report_and_leaves_no_process(self):
        with answering(OK) as server, loading(*self.FOREVER, server.url, process_group=0) as tester:
            tester.await_log("load  9 connections")
            workers = children(tester.process.pid)
            os.killpg(tester.process.pid, signal.SIGINT)
            report = json.load(tester.process.stdout)
            self.assertEqual(tester.process.wait(HANG_LIMIT), 130)
        self.assertEqual([report["interrupted"], report["errors"], report["connections"]], [True, 0, 9])
        self.assertEqual([has_ended(worker) for worker in workers], [True] * 3)

    def test_workers_do_not_outlive_a_parent_that_is_killed(self):
        with answering(OK) as server, loading(*self.FOREVER, server.url) as tester:
            tester.await_log("load  9 connections")
            workers = children(tester.process.pid)
            tester.kill()
            wait_until(lambda: all(map(has_ended, workers)))

    def test_a_worker_that_dies_is_an_error(self):
        with answering(OK) as server, loading(*self.FOREVER, server.url) as tester:
            tester.await_log("load  9 connections")
            os.kill(children(tester.process.pid)[0], signal.SIGKILL)
            tester.await_log("6 connections.* 1 errors")
            tester.process.terminate()
            self.assertEqual(faults(json.load(tester.process.stdout)), {"worker": 1})

    def test_the_page_needs_nothing_else_and_its_text_stays_text(self):
        with answering(OK) as server, TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            url = server.url.replace("//", "//ann:secret@") + "/?a=1&lt;b"
            load("-c", 2, "--rate", 100, "--duration", "50ms", "--html", page, url)
            text = page.read_text()
        self.assertEqual(text.count("<svg"), 4)
        self.assertIn("/?a=1&#38;lt;b", text)
        self.assertNotRegex(text, r"secret|src=|href=|nan|\binf\b")


if __name__ == "__main__":
    unittest.main()
