"""dunlin-load --merge."""

import json
import unittest
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from support import BUILD, demo, run

LOAD = BUILD / "bin" / "dunlin-load"


def merge(text, *flags):
    return run(LOAD, "--merge", "-", *flags, input=text)


class Merge(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with demo() as server:
            cls.lines = [
                run(LOAD, "--json", "-c", count, "--rate", "200", "--duration", "100ms", server.url + path).stdout
                for count, path in (("2", "/plaintext"), ("3", "/sleep?ms=5"), ("1", "/missing"))
            ]
        cls.reports = [json.loads(line) for line in cls.lines]

    def test_counts_and_histograms_add(self):
        result = merge("".join(self.lines), "--json")
        self.assertEqual(result.returncode, 1, result.stderr)
        whole = json.loads(result.stdout)
        for key in ("connections", "requests", "errors", "body_bytes", "ramp_requests", "processes"):
            self.assertEqual(whole[key], sum(report[key] for report in self.reports), key)
        self.assertEqual(whole["error_examples"], self.reports[2]["error_examples"])
        self.assertEqual(whole["latency_ms"]["max"], max(report["latency_ms"]["max"] for report in self.reports))
        self.assertEqual(sum(count for _, count in whole["histogram_ms"]), whole["requests"])

    def test_one_report_keeps_its_latencies_and_two_copies_double_the_rate(self):
        alone = self.reports[1]
        twice = json.loads(merge(2 * self.lines[1], "--json").stdout)
        self.assertEqual(twice["latency_ms"], alone["latency_ms"])
        self.assertEqual(Counter(dict(twice["histogram_ms"])), {top: 2 * n for top, n in alone["histogram_ms"]})
        self.assertAlmostEqual(twice["requests_per_second"], 2 * alone["requests_per_second"], 3)

    def test_timelines_meet_by_the_clock(self):
        def tester(start, p99):
            point = self.reports[0]["timeline"][0] | {"connections": 10, "p99_ms": p99}
            timeline = [point | {"seconds": second} for second in (1.01, 2.02)]
            return json.dumps(self.reports[0] | {"started_at": start, "timeline": timeline}) + "\n"

        timeline = json.loads(merge(tester(100.0, 5) + tester(101.1, 7), "--json").stdout)["timeline"]
        self.assertEqual(
            [(each["seconds"], each["connections"], each["p99_ms"]) for each in timeline],
            [(1, 10, 5), (2, 20, 7), (3, 10, 7)],
        )

    def test_logs_and_reformatted_files_give_the_same(self):
        clean = merge("".join(self.lines), "--json").stdout
        log = 'dunlin: using epoll\n{"level":"info"}\nfor {a, b\n' + "".join(
            f"[pod/load-0/load] {line}" for line in self.lines
        )
        self.assertEqual(merge(log, "--json").stdout, clean)
        with TemporaryDirectory() as folder:
            paths = [Path(folder, f"{index}.json") for index in range(3)]
            for path, report in zip(paths, self.reports, strict=True):
                path.write_text(json.dumps(report, indent=2), encoding="utf-8-sig", newline="\r\n")
            page = Path(folder, "all.html")
            self.assertEqual(run(LOAD, "--json", "--html", page, "--merge", *paths).stdout, clean)
            self.assertIn("6 of 6 held", page.read_text())

    def test_what_is_not_a_report_is_named(self):
        for result, cause in (
            (merge("no report\n"), "standard input: it has no report"),
            (merge(self.lines[0] + self.lines[1][:100]), "line 2"),
            (merge('{"method": "GET"}'), '"url" is missing'),
            (merge(self.lines[0] + "dunlin-load: no such host\n"), "no such host"),
            (merge(self.lines[0], "--rate", "5"), "--rate"),
            (run(LOAD, "--merge", "/no/report.json"), "/no/report.json: No such file"),
        ):
            self.assertEqual((result.returncode, result.stdout), (2, ""), cause)
            self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
