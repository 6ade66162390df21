"""The flags, routes and names that scripts and dashboards may rely on."""

import json
import re
import unittest
from pathlib import Path

from support import BUILD, curl, demo, run

DEMO_FLAGS = """--listen --admin --procs --processes --poller --tls-cert --tls-key --static --header-timeout
    --idle-timeout --drain-timeout --drain-delay --ping-interval --max-body --max-connections --access-log --lab
    --health-check --admin-hosts"""
LOAD_FLAGS = """-c --connections --rate --duration --ramp --timeout --processes --source --hold --reset -X --method -H
    --header --body --body-file --cacert -k --insecure --expect-status --expect-body --expect-push --merge --json
    --html -q --quiet --http2 -m --streams --requests"""
ROUTES = """/ /plaintext /json /hello/a /echo /query /sleep?ms=0 /events?n=1 /topics/a /static/pin.hpp /healthz /readyz
    /spin?ms=0 /block?ms=0 /stall?ms=0"""
ADMIN_ROUTES = "/metrics /debug/ /debug/goroutines /healthz /readyz"
METRICS = """dunlin_goroutines dunlin_threads dunlin_blocking_threads dunlin_procs dunlin_spawned_total
    dunlin_steals_total dunlin_handoffs_total dunlin_preemptions_total dunlin_panics_total dunlin_blocking_calls_total
    dunlin_connection_errors_total dunlin_http_connections dunlin_http_requests_total
    dunlin_http_request_duration_seconds dunlin_processes dunlin_process_restarts_total process_cpu_seconds_total
    process_resident_memory_bytes"""
ACCESS_FIELDS = "time remote method target route status bytes ms user_agent"
RELEASED_REPORT = Path(__file__).with_name("report-1.0.jsonl")


class Programs(unittest.TestCase):
    def assert_has(self, found, names):
        self.assertEqual(set(names.split()) - set(found), set())

    def test_the_flags(self):
        for program, flags in ("dunlin-demo", DEMO_FLAGS), ("dunlin-load", LOAD_FLAGS):
            self.assert_has(re.findall(r"-[\w-]+", run(BUILD / "bin" / program, "--help").stdout), flags)

    def test_the_routes_the_metrics_and_the_access_log(self):
        flags = "--admin=127.0.0.1:0", f"--static={Path(__file__).parent}", "--lab", "--access-log", "--processes=2"
        with demo(*flags) as server:
            for base, routes in (server.url, ROUTES), (server.admin_url, ADMIN_ROUTES):
                self.assert_has([each for each in routes.split() if curl(base + each)[0] == 200], routes)
            for route, status in ("/upload", 200), ("/topics/a", 204), ("/jobs", 200), ("/ws", 405), ("/panic", 405):
                self.assertEqual(curl("--form", "a=b", server.url + route)[0], status, route)
            metrics = curl(f"{server.admin_url}/metrics")[1]
            self.assert_has(json.loads(server.await_log(r"\{.*\}")[0]), ACCESS_FIELDS)
        self.assert_has(re.findall(r"# TYPE (\w+)", metrics), METRICS)
        self.assertIn('dunlin_http_requests_total{method="GET",route="/hello/{name}",status="200"} 1', metrics)

    def test_a_released_report_is_merged_whole(self):
        def parse(text):
            return json.loads(text, parse_float=lambda digits: round(float(digits), 4))

        released = parse(RELEASED_REPORT.read_text())
        merged = parse(run(BUILD / "bin" / "dunlin-load", "--json", "--merge", RELEASED_REPORT).stdout)
        # A merged timeline has intervals of its own.
        self.assertLessEqual(released.pop("timeline")[-1].keys(), merged["timeline"][-1].keys())
        self.assertEqual({name: merged.get(name) for name in released}, released)


if __name__ == "__main__":
    unittest.main()
