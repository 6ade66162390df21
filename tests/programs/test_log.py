"""The log, when nobody reads it, when it floods, and when the process ends."""

import json
import os
import re
import signal
import subprocess
import unittest
from contextlib import contextmanager

from loading import faults, load
from support import BUILD, HANG_LIMIT, assert_sanitizers_quiet, curl, demo, metric, needs, run

LONG_QUERY = "/plaintext?" + "x" * 2000


@contextmanager
def unread_demo():
    command = [BUILD / "bin" / "dunlin-demo", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--access-log"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            starts = (re.search(r"(http://\S+), admin on (\S+)", line) for line in server.stderr)
            server.url, server.admin_url = next(filter(None, starts)).groups()
            yield server
        finally:
            server.kill()


def request(server, count):
    report = load("-c", 4, "--rate", 5 * count, "--duration", "200ms", server.url + LONG_QUERY)
    assert not faults(report), report
    return report["requests"] + report["ramp_requests"]


def entries_in(log):
    assert_sanitizers_quiet(log)
    return [json.loads(line) for line in log.splitlines() if not line.startswith("dunlin")]


class Log(unittest.TestCase):
    def test_one_that_nobody_reads_holds_up_neither_requests_nor_the_exit(self):
        with unread_demo() as server:
            request(server, 2500)
            self.assertGreater(metric(server, "dunlin_log_dropped_total"), 0)
            server.terminate()
            self.assertEqual(server.wait(HANG_LIMIT), 0)

    def test_each_entry_is_written_whole_or_is_counted(self):
        with unread_demo() as server:
            count = request(server, 2500)
            server.terminate()
            log = server.stderr.read()
        dropped = sum(map(int, re.findall(r"dropped (\d+) log entries", log)))
        self.assertGreater(dropped, 0)
        self.assertEqual(len(entries_in(log)) + dropped, count)

    def test_a_crash_writes_out_what_was_queued(self):
        with unread_demo() as server:
            count = request(server, 200)
            curl(f"{server.url}/plaintext")
            server.send_signal(signal.SIGABRT)
            log = server.stderr.read()
        self.assertGreaterEqual(len([line for line in log.splitlines() if line.endswith("}")]), count)

    def test_a_panic_that_repeats_is_shown_once_and_counted(self):
        with demo("--lab") as server:
            report = load("-c", 4, "--duration", "200ms", "--expect-status", 500, f"{server.url}/panic")
        log = "".join(server.log)
        shown = re.findall(r"(?m)^dunlin: panic in GET /panic.*\n((?: .*\n)*)", log)
        counted = sum(map(int, re.findall(r"(\d+) more like this: panic in GET /panic", log)))
        self.assertEqual(len(shown) + counted, report["requests"] + report["ramp_requests"])
        self.assertGreater(counted, len(shown))
        self.assertIn("lab.cpp", shown[0])
        self.assertLess(shown[0].count("\n"), 8, shown[0])


class Sinks(unittest.TestCase):
    @needs("spdlog")
    def test_spdlog_gets_the_lines_that_the_level_lets_through(self):
        def levels(least):
            ended = run(BUILD / "bin" / "example-spdlog", env=os.environ | {"DUNLIN_LOG_LEVEL": least})
            self.assertIn("low on {} left=2", ended.stdout)
            return re.findall(r"\] \[(\w+)\]", ended.stdout)

        self.assertEqual(levels(""), ["warning"])
        self.assertEqual(levels("DEBUG"), ["debug", "warning"])

    def test_a_wrong_level_is_an_error_that_names_the_variable(self):
        ended = run(BUILD / "bin" / "example-pipeline", env=os.environ | {"DUNLIN_LOG_LEVEL": "loud"})
        self.assertEqual(ended.returncode, 1)
        self.assertIn('DUNLIN_LOG_LEVEL: "loud" is not debug', ended.stderr)


if __name__ == "__main__":
    unittest.main()
