"""The recipes for PostgreSQL and Redis do what docs/recipes.md says."""

import json
import sys
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from support import ROOT, curl, needs, serving, wait_until

sys.path.append(str(ROOT / "tests" / "stores"))
import servers


@needs("initdb")
class Orders(unittest.TestCase):
    def setUp(self):
        self.database = self.enterContext(servers.scratch.postgres())
        folder = Path(self.enterContext(TemporaryDirectory()))
        servers.make_certificate(folder)
        [self.redis] = servers.redis(folder)
        self.addCleanup(self.redis.stop)
        self.redis.start()
        arguments = self.database.conninfo, f"unix://{folder}/redis.sock", "127.0.0.1:0"
        self.instances = [self.enterContext(serving("example-orders", *arguments)) for _ in range(2)]

    def place(self, instance=0, **fields):
        order = {"id": str(uuid.uuid4()), "item": "tea", "count": 1} | fields
        return curl(f"{self.instances[instance].url}/orders", "--data", json.dumps(order))

    def show(self, key, instance=0):
        return curl(f"{self.instances[instance].url}/orders/{key}")

    def test_stock_is_sold_once_and_a_refusal_takes_none(self):
        key = str(uuid.uuid4())
        status, body = self.place(id=key.upper(), count=10)
        self.assertEqual((status, json.loads(body)), (201, {"id": key, "item": "tea", "count": 10, "total": "25.00"}))
        self.assertEqual(self.place(id=key), (409, "that order has already been placed\n"))
        for bad in {"id": "x"}, {"count": 0}, {"count": 1 << 40}, {"item": "' or true --"}, {"item": "\0"}:
            self.assertEqual(self.place(**bad)[0], 400, bad)
        with ThreadPoolExecutor(6) as buyers:
            statuses = sorted(buyers.map(lambda n: self.place(n % 2, count=9)[0], range(12)))
        self.assertEqual(statuses, [201] * 10 + [409] * 2)

    def test_either_server_alone_can_answer(self):
        body = self.place()[1]
        key = json.loads(body)["id"]
        self.redis.stop()
        self.assertEqual([self.show(key), self.show(uuid.uuid4())[0], self.show("x")[0]], [(200, body), 404, 400])
        self.redis.start()
        wait_until(
            lambda: self.show(key) and b"order:" in b"".join(map(Path.read_bytes, self.redis.folder.glob("*/*.aof")))
        )
        self.database.stop()
        self.assertEqual(wait_until(lambda: (answer := self.show(key, 1))[0] == 200 and answer), (200, body))


if __name__ == "__main__":
    unittest.main()
