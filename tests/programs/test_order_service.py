"""examples/order_service.cpp from end to end, with tokens, a validator and a client that dunlin did not make."""

import gzip
import json
import os
import shutil
import sys
import unittest
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import chromium
from support import BUILD, HANG_LIMIT, ROOT, curl, demo, needs, run, serving, wait_until

sys.path.append(str(ROOT / "tests" / "stores"))
import servers

HERE = Path(__file__).parent
TOOLS, GENERATOR = ROOT / ".deps/api/bin", ROOT / ".deps/generator/node_modules/.bin"
SECRET = "a secret of the tests, which is long enough"


def must(*command):
    result = run(*command)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def validate(url, folder):
    document = Path(folder, "openapi.json")
    document.write_text(curl(f"{url}/openapi.json")[1])
    must(TOOLS / "openapi-spec-validator", "--schema=3.1", document)
    return document


class Demo(unittest.TestCase):
    def test_its_document_is_valid_and_its_routes_keep_to_it(self):
        with demo() as server, TemporaryDirectory() as folder:
            self.assertEqual(
                list(json.loads(validate(server.url, folder).read_text())["paths"]), ["/greetings/{name}", "/quotes"]
            )
            self.assertEqual(
                curl(f"{server.url}/greetings/you?times=2&tone=loud"), (200, '["Hello, you!","Hello, you!"]')
            )
            status, body = curl(f"{server.url}/quotes", "-d", '{"lines":[{"item":"tea","count":3,"cents_each":250}]}')
            self.assertEqual((status, json.loads(body)["cents"]), (200, 750))


class Settings(unittest.TestCase):
    def test_help_and_a_missing_setting_end_the_program(self):
        helped, refused = (run(BUILD / "bin/example-order-service", flag) for flag in ("--help", "--redis=hush"))
        self.assertEqual((helped.returncode, refused.returncode), (0, 2))
        self.assertIn("[ORDERS_DATABASE, required]", helped.stdout)
        self.assertIn("database is missing: set --database or ORDERS_DATABASE", refused.stderr)


@needs("initdb")
class Orders(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.tokens = json.loads(must(TOOLS / "python", HERE / "token_maker.py", SECRET))

    def setUp(self):
        self.database = self.enterContext(servers.scratch.postgres())
        self.folder = Path(self.enterContext(TemporaryDirectory()))
        servers.make_certificate(self.folder)
        [self.redis] = servers.redis(self.folder)
        self.addCleanup(self.redis.stop)
        self.redis.start()
        (self.folder / "jwks.json").write_text(json.dumps({"keys": self.tokens["keys"]}))
        issuer = self.enterContext(demo("--static", self.folder))
        settings = {
            "ORDERS_DATABASE": self.database.conninfo,
            "ORDERS_REDIS": f"unix://{self.folder}/redis.sock",
            "ORDERS_JWKS_URL": f"{issuer.url}/static/jwks.json",
            "ORDERS_JWT_SECRET": SECRET,
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{issuer.url}/echo",
        }
        flags = "--listen=127.0.0.1:0", "--issuer=issuer"
        self.server = self.enterContext(serving("example-order-service", *flags, env=os.environ | settings))

    def ask(self, method, path, body=None, token=None, **headers):
        headers["Authorization"] = f"Bearer {token or self.tokens['good']['RS256']}"
        with closing(HTTPConnection(*self.server.address, timeout=HANG_LIMIT)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    def test_an_order_is_made_listed_and_changed_by_its_owner_alone(self):
        trace = "4bf92f3577b34da6a3ce929d0e0e4736"
        status, order = self.ask(
            "POST", "/orders", {"item": "tea", "note": "soon"}, traceparent=f"00-{trace}-00f067aa0ba902b7-01"
        )
        self.assertEqual((status, order["count"], order["state"]), (201, 1, "open"))
        self.assertIsNotNone(datetime.fromisoformat(order["created"]).tzinfo)
        self.assertIn(trace, self.server.await_log("order placed.*")[0])
        later = self.ask("POST", "/orders", gzip.compress(b'{"item":"jam"}'), **{"Content-Encoding": "gzip"})[1]
        self.assertEqual(self.ask("GET", "/orders"), (200, [order, later]))
        self.assertEqual(self.ask("GET", f"/orders?after={order['id']}&limit=1&state=open"), (200, [later]))

        path, stranger = f"/orders/{order['id']}", self.tokens["good"]["second"]
        for change in {}, {"count": 2}, {"note": None}, {"state": "shipped"}:
            order |= change
            self.assertEqual([self.ask("PATCH", path, change), self.ask("GET", path)], [(200, order)] * 2)
        self.assertEqual(self.ask("PATCH", path, {"count": 3})[0], 409)
        self.assertEqual([self.ask(method, path, {}, stranger)[0] for method in ("GET", "PATCH")], [404, 404])
        self.assertEqual(self.ask("GET", "/orders", token=stranger), (200, []))

        status, problem = self.ask("POST", "/orders", {"item": "\0", "count": 0, "colour": "red"})
        self.assertEqual((status, [each["field"] for each in problem["errors"]]), (400, ["item", "count", "colour"]))
        self.assertNotIn(SECRET, "".join(self.server.log))

    def test_either_store_alone_can_show_a_finished_order(self):
        path = f"/orders/{self.ask('POST', '/orders', {'item': 'tea'})[1]['id']}"
        self.redis.stop()
        finished = self.ask("PATCH", path, {"state": "cancelled"})
        self.assertEqual(self.ask("GET", path), finished)
        self.redis.start()
        wait_until(
            lambda: (
                self.ask("GET", path)
                and any(b"order:" in each.read_bytes() for each in self.redis.folder.glob("*/*.aof"))
            )
        )
        self.database.stop()
        wait_until(lambda: self.ask("GET", path) == finished)

    def test_only_sound_tokens_pass(self):
        for kind, expected in ("good", 200), ("bad", 401):
            statuses = {name: self.ask("GET", "/orders", token=token)[0] for name, token in self.tokens[kind].items()}
            self.assertEqual(statuses, dict.fromkeys(statuses, expected))
        self.assertEqual(curl(f"{self.server.url}/orders")[0], 401)

    def test_a_generated_client_compiles_and_works(self):
        must(
            GENERATOR / "swagger-typescript-api",
            "generate",
            "--path",
            validate(self.server.url, self.folder),
            "--output",
            self.folder,
        )
        source = shutil.copy(HERE / "order_client.ts", self.folder)
        must(GENERATOR / "tsc", "--strict", "--skipLibCheck", "--target", "es2022", "--module", "commonjs", source)
        output = must("node", self.folder / "order_client.js", self.server.url, self.tokens["good"]["EdDSA"])
        self.assertEqual(json.loads(output), [1, None, ["tea"], ["item", "count"]])

    @needs("chromedriver")
    def test_the_page_places_an_order(self):
        with chromium() as browser:
            browser.open(f"{self.server.url}/docs", width=375)
            browser.click("#postOrders summary")
            self.assertIn("count (optional): int32, 1 to 1000, default 1", browser.text("#postOrders"))
            browser.type("#credentials input", self.tokens["good"]["ES256"])
            browser.click("#postOrders button")
            browser.await_text("#postOrders output", "201")
            self.assertEqual(json.loads(browser.text("#postOrders .answer"))["item"], "text")
            self.assertEqual(browser.complaints(), [])
            self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), 375)
            browser.click("#getOrdersById summary")
            browser.type("#getOrdersById input", "x")
            browser.click("#getOrdersById button")
            browser.await_text("#getOrdersById .answer", "id must be a whole number")
            browser.open(f"{self.server.url}/docs")
            browser.click("#patchOrdersById summary")
            browser.photograph("api")


if __name__ == "__main__":
    unittest.main()
