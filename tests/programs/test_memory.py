"""What does not stay in the server's memory: the size of a body, a slow reader's backlog, and a crowd that has left."""

import json
import socket
import threading
import unittest
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from support import BUILD, curl, demo, make_certificate, metric, needs, run, status_bytes, wait_until

SIZE = 256 << 20
ALLOWANCE = 16_000_000
CROWD_ALLOWANCE = 4_000_000  # the crowd itself takes about 7 MB


class Memory(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory()))
        with (self.folder / "large").open("wb") as file:
            file.truncate(SIZE)

    def transfer(self, path, *arguments):
        """Yields what curl printed, over plain TCP and over TLS."""
        for tls in (), make_certificate(self.folder):
            with demo("--static", self.folder, "--max-body", "3GiB", *tls) as server:
                before = status_bytes(server, "VmRSS")
                status, output = curl("--cacert", self.folder / "cert.pem", *arguments, server.url + path)
                growth = status_bytes(server, "VmHWM") - before
            print(f"{server.url}{path}: {growth} bytes")
            self.assertEqual(status, 200)
            self.assertLess(growth, ALLOWANCE)
            yield output

    def test_an_upload_of_256_mib(self):
        for output in self.transfer("/upload", "-F", f"file=@{self.folder}/large"):
            self.assertEqual(json.loads(output)[0]["size"], SIZE)

    def test_a_download_of_256_mib_to_a_slow_reader(self):
        slowly = ["--limit-rate", "300M", "--output", "/dev/null", "--write-out", "%{size_download}%{http_code}"]
        self.assertEqual(list(self.transfer("/static/large", *slowly)), [str(SIZE)] * 2)

    @needs("h2load")
    def test_a_subscriber_that_never_reads(self):
        message = self.folder / "message"
        message.write_text("x" * (64 << 10))
        upgrade = (
            f"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}=="
        )
        with demo() as server, socket.create_connection(server.address) as deaf:
            url = f"{server.url}/topics/a"

            def publish(count):
                self.assertIn(f"{count} 2xx", run("h2load", "-n", str(count), "-d", message, url).stdout)

            publish(200)  # which fills the demo's history
            before = status_bytes(server, "VmRSS")
            deaf.sendall(f"GET /ws?topic=a HTTP/1.1\r\nHost: a\r\n{upgrade}\r\n\r\n".encode())
            wait_until(lambda: json.loads(curl(url)[1])["subscribers"] == 1)
            publish(SIZE // message.stat().st_size)
            print(f"a deaf subscriber: {status_bytes(server, 'VmHWM') - before} bytes")
            self.assertLess(status_bytes(server, "VmHWM") - before, ALLOWANCE)

    def test_clients_who_post_and_never_read_stay_within_the_budget(self):
        budget, body = 64 << 20, bytes(8 << 20)
        request = b"POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(body) + body

        def post(client):
            with suppress(OSError):
                client.sendall(request)

        with demo("--memory-budget", str(budget), "--admin", "127.0.0.1:0") as server:
            before = status_bytes(server, "VmRSS")
            with ExitStack() as clients:
                for _ in range(100):
                    client = clients.enter_context(socket.create_connection(server.address))
                    sender = threading.Thread(target=post, args=[client])
                    clients.callback(sender.join)
                    clients.callback(client.shutdown, socket.SHUT_RDWR)
                    sender.start()
                wait_until(lambda: metric(server, "dunlin_buffered_bytes") > budget * 3 / 4)
                self.assertEqual(curl("--data", "small", f"{server.url}/echo"), (200, "small"))
            wait_until(lambda: metric(server, "dunlin_http_connections") == 0)
            self.assertLess(status_bytes(server, "VmHWM") - before, budget + 2 * ALLOWANCE)
            wait_until(lambda: status_bytes(server, "VmRSS") - before < ALLOWANCE)

    def test_a_crowd_gives_its_memory_back(self):
        with demo("--procs", "1") as server:
            before, resident_before = status_bytes(server, "RssAnon"), status_bytes(server, "VmRSS")
            flags = "--connections", "15000", "--duration", "0s", "--reset"
            run(BUILD / "bin" / "dunlin-load", *flags, f"{server.url}/plaintext").check_returncode()
            self.assertGreater(status_bytes(server, "VmHWM") - resident_before, CROWD_ALLOWANCE)
            wait_until(lambda: status_bytes(server, "RssAnon") - before < CROWD_ALLOWANCE)


if __name__ == "__main__":
    unittest.main()
