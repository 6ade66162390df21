"""The gateway example in front of five demos, whose access logs tell how each handler's context ended."""

import json
import socket
import time
import unittest

from support import HANG_LIMIT, curl, demo, serving

FOR_AN_HOUR = "/sleep?ms=3600000"


class Gateway(unittest.TestCase):
    def setUp(self):
        flags = ["--access-log", "--procs", "1", "--admin", "127.0.0.1:0"]
        self.back_ends = [self.enterContext(demo(*flags)) for _ in range(5)]

    def gateway(self, seconds=3600):
        urls = [each.url for each in self.back_ends]
        return self.enterContext(serving("example-gateway", "127.0.0.1:0", str(seconds), *urls))

    def logged(self, server):
        return json.loads(server.await_log(r"\{.*/sleep.*\}")[0])["status"]

    def test_it_gathers_the_answers(self):
        gateway = self.gateway()
        self.assertEqual(json.loads(curl(f"{gateway.url}/hello/you")[1]), ["Hello, you!"] * 5)
        self.assertEqual(curl(f"{gateway.url}/nothing")[0], 502)

    def test_a_hang_up_ends_all_five(self):
        gateway = self.gateway()
        with socket.create_connection(gateway.address) as client:
            client.sendall(f"GET {FOR_AN_HOUR} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            limit = time.monotonic() + HANG_LIMIT
            for back_end in self.back_ends:
                while "[sleep" not in curl(f"{back_end.admin_url}/debug/goroutines")[1]:
                    self.assertLess(time.monotonic(), limit)
        self.assertEqual([self.logged(each) for each in [gateway, *self.back_ends]], [499] * 6)

    def test_the_deadline_ends_all_five(self):
        self.assertEqual(curl(self.gateway(seconds=2).url + FOR_AN_HOUR)[0], 504)
        for back_end in self.back_ends:
            self.assertIn(self.logged(back_end), [499, 504])  # its copy of the deadline races the gateway's leaving


if __name__ == "__main__":
    unittest.main()
