"""From a route in trouble to its line: by `go tool pprof`, by the dump, and by the live page in a browser."""

import json
import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

from browser import chromium
from observing import Observed, place_of
from support import ROOT, UNDER_TSAN, curl, needs, run, wait_until

WAITS = {"GET /lock": "LOCK", "GET /query/{seconds}": "QUERY"}
sees_a_loop = unittest.skipIf(UNDER_TSAN, "no thread is suspended, so a loop is never seen at rest")


def state_of(server):
    return json.loads(curl(f"{server.admin_url}/debug/state")[1])


def in_flight(state):
    return [
        each for process in [state, *state["others"]] for each in process["incidents"] if each["kind"] == "in flight"
    ]


class Troubled(Observed):
    def troubled(self, **variables):
        server = self.start(**variables)
        for path in "/spin", "/lock", "/query/3600?hush":
            self.begin(server, path)
        wait_until(lambda: len(in_flight(state_of(server))) == 3)
        return server


class Profiles(Troubled):
    def pprof(self, server, path):
        folder = self.enterContext(TemporaryDirectory())
        self.assertEqual(curl(f"{server.admin_url}/debug/pprof/{path}", "-o", f"{folder}/profile")[0], 200)
        report = run(ROOT / ".deps/go/bin/pprof", "-traces", "-lines", f"{folder}/profile")
        self.assertEqual(report.returncode, 0, report.stderr)
        stacks = {}
        for trace in re.split(r"-+\+-+\n", report.stdout)[1:]:
            if route := re.search(r"route: +(.*)", trace):
                stacks[route[1]] = stacks.get(route[1], "") + trace
        return stacks

    @sees_a_loop
    def test_go_reads_each_profile_with_its_routes_and_lines(self):
        server = self.troubled()
        self.begin(server, "/fan")
        cpu = self.pprof(server, "profile?seconds=1")
        self.assertIn(place_of("SPIN"), cpu["GET /spin"])
        self.assertFalse(cpu.keys() & WAITS.keys())
        waits, goroutines = self.pprof(server, "block?seconds=1"), self.pprof(server, "goroutine")
        for route, word in (WAITS | {"GET /fan": "CHILD"}).items():
            self.assertIn(place_of(word), waits[route])
            self.assertIn(place_of(word), goroutines[route])
        self.assertRegex(waits["GET /lock"], "reason: +mutex")
        self.assertNotIn("GET /spin", waits)
        self.assertIn(place_of("SPIN"), goroutines["GET /spin"])

    @sees_a_loop
    def test_the_dump_has_each_request_at_its_line(self):
        dump = curl(f"{self.troubled().admin_url}/debug/goroutines")[1]
        for word in "SPIN", "LOCK", "QUERY":
            [entry] = [each for each in dump.split("\n\n") if place_of(word) in each]
            self.assertLess(len(entry.splitlines()), 8, entry)

    def test_profiles_of_a_busy_server_disturb_no_request(self):
        server = self.start()
        kinds = "profile", "block", "trace"
        with ThreadPoolExecutor() as takers:
            urls = [f"{server.admin_url}/debug/pprof/{kind}?seconds=2" for kind in kinds]
            taken = [takers.submit(curl, url, "-o", os.devnull) for url in urls]
            while not all(each.done() for each in taken):
                for path, status in ("/throw", "500"), ("/back/1", "200"):
                    requests = ["-o", os.devnull, server.url + path] * 50
                    self.assertEqual(curl("--parallel", *requests), (int(status), status * 49))
        self.assertEqual([each.result()[0] for each in taken], [200] * 3)

    @sees_a_loop
    def test_the_schedulers_events_name_the_route(self):
        server = self.troubled()
        events = json.loads(curl(f"{server.admin_url}/debug/pprof/trace?seconds=1")[1])["traceEvents"]
        runs = [each for each in events if each["ph"] == "X"]
        self.assertIn("/spin", " ".join(each["name"] for each in runs))
        self.assertTrue(all(each["dur"] >= 0 and each["ts"] >= 0 for each in runs))

    def test_a_wrong_length_is_refused(self):
        server = self.start()
        for length in "0", "-1", "301", "soon":
            status, reason = curl(f"{server.admin_url}/debug/pprof/profile?seconds={length}")
            self.assertEqual((status, "seconds" in reason), (400, True))

    def test_every_worker_is_shown(self):
        server = self.start(WORKERS="2")
        pids = set()
        while len(pids) < 2:
            connection = self.begin(server, "/pid")
            pids.add(int(connection.recv(4096).rpartition(b"\n")[2]))
            connection.sendall(b"GET /lock HTTP/1.1\r\nHost: test\r\n\r\n")

        def pids_that_wait():
            state = state_of(server)
            return {process["pid"] for process in [state, *state["others"]] if process["incidents"]}

        wait_until(lambda: pids_that_wait() == pids)
        self.assertEqual(curl(f"{server.admin_url}/debug/goroutines")[1].count(place_of("LOCK")), 2)


@needs("chromedriver")
class LivePage(Troubled):
    def setUp(self):
        self.server = self.troubled()
        self.browser = self.enterContext(chromium())
        self.browser.open(f"{self.server.admin_url}/debug/", height=1500)

    def open_entry(self, section, request, word):
        """One click."""
        script = """[...document.querySelectorAll(arguments[0])]
            .find((each) => arguments[1].every((part) => each.innerText.includes(part)))?.dataset.key"""
        key = wait_until(lambda: self.browser.evaluate(script, f"{section} details", [request, place_of(word)]))
        entry = f'{section} details[data-key="{key}"]'
        self.browser.click(f"{entry} summary")
        self.assertIn(place_of(word), self.browser.text(f"{entry} li.own"))
        self.assertRegex(self.browser.text(entry), r"request id \w+")
        return self.browser.text(entry)

    @sees_a_loop
    def test_one_click_leads_from_each_trouble_to_its_line(self):
        curl(f"{self.server.url}/throw")
        curl(f"{self.server.url}/query/0.2")
        self.open_entry("#in-flight", "GET /spin", "SPIN")
        self.open_entry("#in-flight", "GET /lock", "LOCK")
        self.assertIn("route GET /query/{seconds}", self.open_entry("#in-flight", "GET /query/3600", "QUERY"))
        self.assertIn("<b>out of tea</b>", self.open_entry("#troubles", "GET /throw", "THROW"))
        self.browser.await_text("#slowest", "GET /query/0.2")
        self.browser.await_text("#routes", "/throw")
        self.assertNotIn("hush", self.browser.text("body"))
        self.browser.photograph("requests")
        self.assertEqual(self.browser.complaints(), [])

    def test_the_flame_graphs_have_the_lines(self):
        self.browser.click("#profile-block")
        for word in WAITS.values():
            self.browser.await_text("#flame", place_of(word))
        self.browser.click("#profile-cpu")
        self.browser.await_text("#flame", place_of("SPIN"))
        self.browser.await_text("#routes", r"/spin.*[1-9]\d*%")
        self.browser.photograph("flame")
        self.browser.click(f'#flame button[title^="{place_of("SPIN")}"]')
        self.assertIn(place_of("SPIN"), self.browser.text("#flame-note"))
        self.assertEqual(self.browser.complaints(), [])


if __name__ == "__main__":
    unittest.main()
