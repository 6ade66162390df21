"""Other people's clients against WebSocket, server-sent events and HTTP/2."""

import asyncio
import hashlib
import json
import os
import re
import ssl
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from support import (
    BUILD,
    HANG_LIMIT,
    SLOWDOWN,
    assert_sanitizers_quiet,
    curl,
    demo,
    make_certificate,
    metric,
    needs,
    run,
    serving,
    wait_until,
)

sys.path.append("/usr/lib/python3/dist-packages")  # Debian's packages, also for a Python that is not Debian's
import websockets
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory


def ws_url(server, target="/ws"):
    return server.url.replace("http", "ws") + target


def subscribers(server, topic):
    return json.loads(curl(f"{server.url}/topics/{topic}")[1])["subscribers"]


def finish(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, HANG_LIMIT))


class WithAndWithoutTls(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory()))
        self.tls = make_certificate(self.folder)
        self.cert = self.folder / "cert.pem"
        for name in "ws_proxy", "wss_proxy", "http_proxy", "https_proxy", "all_proxy":
            os.environ.pop(name, None)

    def servers(self, *flags):
        return [self.enterContext(demo(*flags)), self.enterContext(demo(*flags, *self.tls))]


class WebSockets(WithAndWithoutTls):
    def connect(self, server, target="/ws", **options):
        if server.url.startswith("https"):
            options["ssl"] = ssl.create_default_context(cafile=self.cert)
        return websockets.connect(ws_url(server, target), **options)

    def test_python_gets_echoes_pongs_and_the_drains_close(self):
        async def talk(server):
            async with self.connect(server) as socket:
                for message in "Zoë", "", os.urandom(500_000):
                    await socket.send(message)
                    self.assertEqual(await socket.recv(), message)
                await socket.send(["in ", "three ", "fragments"])
                self.assertEqual(await socket.recv(), "in three fragments")
                await (await socket.ping())
            self.assertEqual(socket.close_code, 1000)

            async with self.connect(server) as socket:
                stopped = asyncio.create_task(asyncio.to_thread(server.stop))
                await socket.wait_closed()
            self.assertEqual((socket.close_code, await stopped), (1001, 0))

        for server in self.servers():
            finish(talk(server))

    def test_python_agrees_to_compression_with_any_window(self):
        async def talk(server, bits):
            offer = ClientPerMessageDeflateFactory(server_max_window_bits=bits, client_max_window_bits=True)
            async with self.connect(server, "/ws?topic=news", extensions=[offer], compression=None) as socket:
                agreed = getattr(socket, "protocol", socket).extensions  # websockets 14 moved them
                self.assertEqual([each.remote_max_window_bits for each in agreed], [bits or 15])
                text = os.urandom(150).hex() * 100
                for message in text, text, "Zoë" * 100_000, [text, "", text]:
                    await socket.send(message)
                    self.assertEqual(await socket.recv(), "".join(message))
                self.assertEqual(curl(f"{server.url}/topics/news", "-d", text)[0], 204)
                self.assertEqual(await socket.recv(), text)
                await socket.send("x" * ((1 << 20) + 1))
                await socket.wait_closed()
            self.assertEqual(socket.close_code, 1009)

        with demo() as server:
            for bits in None, 8, 9, 12:
                finish(talk(server, bits))

    def test_python_talks_through_the_reverse_proxy(self):
        async def talk(proxy):
            async with self.connect(proxy, "/api/ws", origin=proxy.url) as socket:
                for message in "Zoë", os.urandom(500_000):
                    await socket.send(message)
                    self.assertEqual(await socket.recv(), message)
            self.assertEqual(socket.close_code, 1000)

        with demo() as server, serving("example-proxy", "127.0.0.1:0", server.url) as proxy:
            finish(talk(proxy))

    def test_another_sites_page_is_refused(self):
        async def talk(server):
            with self.assertRaisesRegex(websockets.InvalidHandshake, "403"):
                await self.connect(server, origin="https://other.test")
            async with self.connect(server, origin=server.url):
                self.assertEqual(metric(server, "dunlin_http_connections"), 1)

        with demo("--admin", "127.0.0.1:0") as server:
            finish(talk(server))
            wait_until(lambda: metric(server, "dunlin_http_connections") == 0)

    def test_dunlin_load_checks_echoes_and_awaits_a_broadcast(self):
        def load(server, target, *flags):
            command = [BUILD / "bin" / "dunlin-load", "--json", "-q", "-k", "-c", "20", "--duration", "100ms", *flags]
            tester = subprocess.Popen(
                [*command, ws_url(server, target)], stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
            self.addCleanup(tester.kill)
            return tester

        def report_of(tester):
            output, log = tester.communicate(timeout=HANG_LIMIT)
            self.assertNotIn(b"abandoning", log)
            assert_sanitizers_quiet(log.decode())
            return json.loads(output)

        plain, secure = self.servers()
        report = report_of(load(secure, "/ws", "--body", "Zoë", "--expect-body", "Zoë"))
        self.assertEqual((report["connections"], report["errors"], report["url"]), (20, 0, ws_url(secure)))
        self.assertEqual(report["body_bytes"], 4 * report["requests"])
        self.assertGreater(report_of(load(plain, "/ws", "--expect-body", "other"))["errors_by_kind"]["body"], 0)
        self.assertIn("404", report_of(load(plain, "/nowhere"))["error_examples"]["connect"])
        missed = report_of(load(plain, "/ws", "--expect-push", "news", "--timeout", "1s"))
        self.assertIn("--expect-push", missed["error_examples"]["timeout"])

        tester = load(plain, "/ws?topic=a", "--expect-push", "news")
        wait_until(lambda: subscribers(plain, "a") == 20)
        self.assertEqual(curl("--data", "news", f"{plain.url}/topics/a")[0], 204)
        report = report_of(tester)
        self.assertEqual((report["pushes"], report["errors"]), (20, 0))


class Events(unittest.TestCase):
    def test_curl_gets_them_and_resumes(self):
        with demo() as server:
            url = f"{server.url}/events?n=2"
            events = ["id: 1\ndata: event 1 of 2\n\n", "id: 2\ndata: event 2 of 2\n\n"]
            for protocol in "--http1.1", "--http2-prior-knowledge":
                self.assertEqual(curl(protocol, url), (200, "".join(events)))
                self.assertEqual(curl(protocol, "-H", "Last-Event-ID: 1", url), (200, events[1]))
                self.assertEqual(curl(protocol, "-H", "Last-Event-ID: 2", url), (204, ""))
            self.assertEqual(curl(f"{server.url}/events?n=many")[0], 400)


class Http2(WithAndWithoutTls):
    def curl(self, server, target, *arguments):
        protocol = "--http2" if server.url.startswith("https") else "--http2-prior-knowledge"
        version_too = ["--write-out", "%{http_version}%{http_code}"]
        status, output = curl(protocol, "--cacert", self.cert, *version_too, *arguments, server.url + target)
        self.assertEqual(output[-1:], "2")
        return status, output[:-1]

    def test_curl_uploads_downloads_and_is_refused(self):
        content = "0123456789" * 300_000
        file = self.folder / "large.txt"
        file.write_text(content)
        for server in self.servers("--static", self.folder):
            parts = json.loads(self.curl(server, "/upload", "-F", f"f=@{file}")[1])
            self.assertEqual(parts[0]["sha256"], hashlib.sha256(content.encode()).hexdigest())
            self.assertTrue(self.curl(server, "/static/large.txt") == (200, content))
            self.assertEqual(self.curl(server, "/nowhere", "--data-binary", f"@{file}"), (404, "Not Found\n"))
        for server in self.servers("--max-body", "1KiB"):
            self.assertEqual(self.curl(server, "/echo", "--data-binary", f"@{file}")[0], 413)

    @needs("nghttp")
    def test_nghttp_gets_the_quick_answer_first(self):
        for server in self.servers():
            result = run("nghttp", "--no-verify-peer", f"{server.url}/sleep?ms=1000", f"{server.url}/hello/you")
            self.assertEqual(result.stdout, "Hello, you!slept 1000 ms\n", result.stderr)

    @needs("h2load")
    def test_h2load_has_no_failure(self):
        body = self.folder / "body"
        body.write_bytes(bytes(3000))
        streams = str(200 // SLOWDOWN)
        for server in self.servers():
            output = run("h2load", "-n", "2000", "-c", "4", "-m", streams, "-d", body, f"{server.url}/echo").stdout
            self.assertIn("2000 succeeded, 0 failed, 0 errored", output)
            self.assertEqual(re.search(r"\((\d+)\) data", output)[1], str(2000 * 3000))


if __name__ == "__main__":
    unittest.main()
