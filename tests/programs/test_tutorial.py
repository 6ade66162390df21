"""The service of docs/tutorial.md does what the page says."""

import json
import signal
import socket
import unittest

from support import HANG_LIMIT, curl, metric, serving, wait_until


def tutorial():
    return serving("example-tutorial", "127.0.0.1:0", "127.0.0.1:0")


def silent_site():
    """The kernel completes each connection, and nothing answers."""
    return socket.create_server(("127.0.0.1", 0))


def dead_site():
    """Holds a port, and refuses connections to it."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


def url_of(site):
    return f"http://127.0.0.1:{site.getsockname()[1]}/"


def put(server, name, url):
    return curl("-X", "PUT", "-d", json.dumps({"url": url}), f"{server.url}/sites/{name}")


def in_time(*arguments):
    """On a slow machine even a prompt site may miss the service's deadline, so this asks until it has not."""

    def attempt():
        status, body = curl(*arguments)
        return status != 504 and "deadline" not in body and (status, body)

    return wait_until(attempt)


class Tutorial(unittest.TestCase):
    def test_errors_become_statuses(self):
        with tutorial() as server, silent_site() as silent, dead_site() as dead:
            status = f"{server.url}/status"
            self.assertEqual(curl(f"{server.url}/hello/Ann"), (200, "Hello, Ann!"))
            self.assertEqual(in_time(f"{status}?url={server.url}/hello/Ann"), (200, "200\n"))
            self.assertEqual(curl(status), (400, "say which url\n"))
            self.assertEqual(curl(f"{status}?url={url_of(silent)}")[0], 504)
            self.assertEqual(in_time(f"{status}?url={url_of(dead)}"), (500, "Internal Server Error\n"))
            server.await_log("Connection refused")

    def test_a_check_takes_and_gives_json(self):
        with tutorial() as server, dead_site() as dead:

            def check(url):
                return json.loads(in_time("-d", json.dumps({"url": url}), f"{server.url}/check")[1])

            self.assertEqual(check(f"{server.url}/hello/Ann"), {"up": True, "detail": "status 200"})
            self.assertEqual(check(f"{server.url}/nothing"), {"up": False, "detail": "status 404"})
            self.assertEqual(check(url_of(dead)), {"up": False, "detail": "Connection refused"})
            refusal = curl("-d", '{"url": 7}', f"{server.url}/check")
            self.assertEqual(refusal, (400, 'the field "url" must be a string\n'))

    def test_a_silent_site_does_not_keep_the_next_from_being_checked(self):
        with tutorial() as server, silent_site() as silent:
            sites = {"first": url_of(silent), "second": f"{server.url}/hello/Ann"}
            for name, url in sites.items():
                self.assertEqual(put(server, name, url), (204, ""))
            self.assertEqual(json.loads(curl(f"{server.url}/sites")[1]), {n: {"url": u} for n, u in sites.items()})

            def report_with_second_up():
                report = json.loads(curl(f"{server.url}/report")[1])
                return report["second"]["up"] and report

            self.assertEqual(wait_until(report_with_second_up)["first"], {"up": False, "detail": "deadline exceeded"})

    def test_a_request_is_marked_logged_and_counted(self):
        with tutorial() as server:
            response = curl("--include", "-H", "X-Request-Id: first", f"{server.url}/sites")[1]
            self.assertIn("X-Request-Id: first\n", response)
            self.assertIn("Cache-Control: no-store\n", response)
            entry = json.loads(server.await_log(r"^\{.*")[0])
            self.assertEqual((entry["route"], entry["request_id"]), ("/sites", "first"))
            self.assertEqual(metric(server, "dunlin_http_requests_total"), 1)
            self.assertEqual(curl(f"{server.url}/metrics")[0], 404)

    def test_a_drain_fails_readiness_and_finishes_the_request_in_flight(self):
        body = b'{"url": "unused"}'
        with (
            tutorial() as server,
            socket.create_connection(server.address, HANG_LIMIT) as client,
            client.makefile("rb") as answer,
        ):
            self.assertEqual(curl(f"{server.admin_url}/readyz"), (200, "ready\n"))
            client.sendall(b"PUT /sites/late HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n")
            client.sendall(b"Content-Length: %d\r\n\r\n" % len(body))
            self.assertEqual([answer.readline(), answer.readline()], [b"HTTP/1.1 100 Continue\r\n", b"\r\n"])

            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: curl(f"{server.admin_url}/readyz") == (503, "draining\n"))
            wait_until(lambda: curl(f"{server.url}/sites")[0] == 0)
            client.sendall(body)
            response = answer.read()
            self.assertIn(b"HTTP/1.1 204", response)
            self.assertIn(b"Connection: close", response)
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)


if __name__ == "__main__":
    unittest.main()
