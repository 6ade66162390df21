import http.client
import os
import signal
import socket
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from support import BUILD, HANG_LIMIT, curl, run, serving


class Examples(unittest.TestCase):
    def test_echo_echoes_and_a_silent_client_does_not_hold_up_its_exit(self):
        with (
            serving("example-echo", "127.0.0.1:0") as server,
            socket.create_connection(server.address, HANG_LIMIT) as client,
        ):
            client.sendall(b"ping")
            self.assertEqual(client.recv(10), b"ping")
            self.assertEqual(server.stop(), 0)

    def test_udp_echo_keeps_its_port_and_its_packets_through_a_restart(self):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            address = "{}:{}".format(*probe.getsockname())
        with serving("example-udp-echo", address) as server, socket.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(HANG_LIMIT)
            client.connect(server.address)
            client.send(b"ping")
            self.assertEqual(client.recv(10), b"ping")
            server.process.send_signal(signal.SIGUSR2)
            successor = int(server.await_log(r"process (\d+) is ready")[1])
            try:
                self.assertEqual(server.process.wait(HANG_LIMIT), 0)
                client.send(b"again")
                self.assertEqual(client.recv(10), b"again")
            finally:
                os.kill(successor, signal.SIGTERM)

    def test_heartbeat_numbers_the_lines_of_a_connection(self):
        with (
            serving("example-heartbeat", "127.0.0.1:0") as server,
            socket.create_connection(server.address, HANG_LIMIT) as client,
            client.makefile("rb") as answers,
        ):
            client.sendall(b"one\ntwo\r\nth")
            self.assertEqual([answers.readline(), answers.readline()], [b"1\n", b"2\n"])
            client.sendall(b"ree\n")
            self.assertEqual(answers.readline(), b"3\n")

    def output_of(self, name):
        result = run(BUILD / "bin" / name)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("abandoning", result.stderr)
        return result.stdout

    def test_pipeline(self):
        self.assertEqual(self.output_of("example-pipeline").split(), ["1", "4", "9", "16", "25"])

    def test_fan_out(self):
        found = set(map(int, self.output_of("example-fan-out").split()))
        self.assertEqual(len(found), 10)
        self.assertTrue(all(number % divisor for number in found for divisor in range(2, 1000)))

    def test_worker_pool(self):
        self.assertEqual(self.output_of("example-worker-pool"), "19 succeeded, 1 panicked\n")

    def test_reload_takes_a_new_file_and_survives_a_missing_one(self):
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder) / "greeting"
            config.write_text("old")
            with serving("example-reload", config, "127.0.0.1:0") as server:
                config.unlink()
                server.process.send_signal(signal.SIGHUP)
                server.await_log("No such file")
                self.assertEqual(curl(server.url), (200, "old"))
                config.write_text("new")
                server.process.send_signal(signal.SIGHUP)
                server.await_log("reloaded")
                self.assertEqual(curl(server.url), (200, "new"))

    def test_reload_under_requests_gives_each_a_whole_greeting_and_never_an_older_one(self):
        greetings = [f"{number:03}".encode() * 100 for number in range(100)]

        def read_until_last(server):
            seen = []
            with closing(http.client.HTTPConnection(*server.address, timeout=HANG_LIMIT)) as client:
                while greetings[-1] not in seen[-1:]:
                    client.request("GET", "/")
                    seen.append(client.getresponse().read())
            return seen

        # TSan sees a race only between goroutines on different Ps.
        environment = {**os.environ, "DUNLIN_PROCS": "8"}
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as clients:
            config = Path(folder) / "greeting"
            config.write_bytes(greetings[0])
            with serving("example-reload", config, "127.0.0.1:0", env=environment) as server:
                readers = [clients.submit(read_until_last, server) for _ in range(4)]
                for greeting in greetings[1:]:
                    config.write_bytes(greeting)
                    server.process.send_signal(signal.SIGHUP)
                    server.await_log("reloaded")
                for seen in (reader.result(HANG_LIMIT) for reader in readers):
                    self.assertLessEqual(set(seen), set(greetings))
                    self.assertEqual(seen, sorted(seen))

    def test_reload_goes_on_while_the_server_drains(self):
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder) / "greeting"
            config.write_text("old")
            with (
                serving("example-reload", config, "127.0.0.1:0") as server,
                socket.create_connection(server.address, HANG_LIMIT) as idle,
                socket.create_connection(server.address, HANG_LIMIT) as busy,
            ):
                # The answer shows that the server has also read the half of a request behind it.
                for client, half in (idle, b""), (busy, b"GET / HTTP/1.1\r\n"):
                    client.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n" + half)
                    self.assertTrue(client.recv(1000).endswith(b"old"))
                server.process.terminate()
                self.assertEqual(idle.recv(1), b"")
                config.write_text("new")
                server.process.send_signal(signal.SIGHUP)
                server.await_log("reloaded")
                busy.sendall(b"Host: x\r\n\r\n")
                self.assertTrue(busy.recv(1000).endswith(b"new"))
                busy.close()
                self.assertEqual(server.process.wait(HANG_LIMIT), 0)

    def test_chat_carries_a_line_to_everyone(self):
        def join(server):
            with socket.create_connection(server.address, HANG_LIMIT) as client:
                return client.makefile("rwb", buffering=0)

        with serving("example-chat", "127.0.0.1:0") as server, join(server) as first:
            self.assertEqual(first.readline(), b"guest 1 has joined\n")
            with join(server) as second:
                self.assertEqual(first.readline(), b"guest 2 has joined\n")
                second.write(b"hello\r\n")
                self.assertEqual(first.readline(), b"guest 2: hello\n")


if __name__ == "__main__":
    unittest.main()
