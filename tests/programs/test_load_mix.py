"""dunlin-load's file of weighted requests."""

import json
import re
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from loading import LOAD, OK, RAMP_ONLY, answering, faults, load
from support import curl, demo, run, wait_until

MIX = [
    {"path": "/plaintext", "weight": 7, "expect_body": "Hello, World!"},
    {"path": "echo", "weight": 2, "body": {"name": "Zoë", "score": 1.5}, "expect_body": '{"name":"Zoë","score":1.5}'},
    {"path": "/echo", "method": "put", "body_file": "body.txt", "expect_body": "from a file"},
    {"path": "/json", "weight": 0},
]


class Mix(unittest.TestCase):
    def setUp(self):
        self.file = Path(self.enterContext(TemporaryDirectory()), "requests.json")
        self.file.with_name("body.txt").write_text("from a file")

    def test_each_request_gets_its_share_in_both_protocols(self):
        self.file.write_text(json.dumps(MIX, indent=2))
        for protocol in [], ["--http2", "--streams=4"]:
            with self.subTest(protocol), demo("--admin=127.0.0.1:0") as server:

                def counts(server=server):
                    text = curl(f"{server.admin_url}/metrics")[1]
                    found = re.findall(r'requests_total{method="(\w+)",route="(\S+)",status="200"} (\d+)', text)
                    return {f"{method} {route}": int(count) for method, route, count in found}

                flags = "-c", 10, "--rate=9900", "--duration=100ms"
                report = load(*protocol, *flags, "--requests", self.file, server.url)
                self.assertEqual([faults(report), report["method"]], [{}, "GET, POST, PUT"])
                wait_until(lambda counts=counts: sum(counts().values()) == 1000)
                expected = {"GET /plaintext": 700, "POST /echo": 200, "PUT /echo": 100}
                self.assertEqual(counts().keys(), expected.keys())
                for name, count in counts().items():
                    self.assertAlmostEqual(count, expected[name], delta=3)

    def test_flags_are_defaults_and_any_spelling_of_the_file_gives_the_same(self):
        entry = {"path": "/a b?c=é", "headers": {"x-user": 7, "X-Drop": None}, "body": None}
        line = json.dumps(entry, ensure_ascii=False)
        for text in line, json.dumps([entry], indent=1), f"\ufeff{line}\r\n\r\n{line}\r\n":
            self.file.write_text(text, newline="")
            with self.subTest(text), answering(OK) as server:
                flags = "-H", "X-User: 1", "-H", "X-Drop: 1", "-H", "X-Keep: 1", "-X", "DELETE", "--body=x"
                load("-c", 1, *RAMP_ONLY, *flags, "--requests", self.file, server.url)
                lines = server.seen[0][1].decode().split("\r\n")
                self.assertEqual(lines[0], "DELETE /a%20b?c=%C3%A9 HTTP/1.1")
                self.assertCountEqual(filter(None, lines[2:]), ["x-user: 7", "X-Keep: 1"])

    def test_an_error_names_its_request(self):
        self.file.write_text('{"path": "/a"}\n{"path": "/b", "expect_status": 404}')
        with answering(OK) as server:
            report = load("-c", 4, *RAMP_ONLY, "--requests", self.file, server.url)
        self.assertEqual(report["error_examples"], {"status": "GET /b: the status is 200"})

    def test_a_mistake_is_named_with_its_place(self):
        for text, complaint in [
            ("", "no request"),
            ("[]", "no request"),
            ('[{"path": "/"},\n {"path": }]', "line 2, column"),
            ('{}\n\n{"wieght": 1}', 'line 3: "wieght": unknown key'),
            ('{}\n\n{"path": }', "json: the JSON is not valid at line 3, column"),
            ('{"headers": {"Version": 1.10}}', "needs quotes"),
            ('[{}, {"weight": -1}]', 'request 2: "weight": it must be a number'),
            ('["/a"]', "request 1: it must be an object"),
            ('{"path": "http://127.0.0.2:1/"}', "it leads to"),
            ('{"method": "G T"}', "is not a valid HTTP method"),
            ('{"headers": {"A": "b\\r\\nC: d"}}', "one line"),
            ('{"body": "", "body_file": "body.txt"}', "both"),
            ('{"body_file": "absent"}', "absent"),
        ]:
            self.file.write_text(text)
            result = run(LOAD, "--requests", self.file, "http://127.0.0.1:1/")
            self.assertEqual(result.returncode, 2, text)
            self.assertIn(complaint, result.stderr)
            self.assertIn("requests.json", result.stderr)


if __name__ == "__main__":
    unittest.main()
