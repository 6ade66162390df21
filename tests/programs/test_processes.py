"""dunlin-demo --processes: workers under a parent."""

import os
import signal
import socket
import unittest
from contextlib import contextmanager

from support import BUILD, HANG_LIMIT, children, curl, demo, has_ended, metric, needs, run, wait_until

WORKERS = 3


@contextmanager
def family(*flags, **options):
    with demo("--processes", str(WORKERS), "--admin", "127.0.0.1:0", *flags, **options) as server:
        wait_until(lambda: listeners(server) == WORKERS)
        server.workers = children(server.process.pid)
        yield server


def listeners(server):
    with open("/proc/net/tcp") as table:
        return table.read().count(f"0100007F:{server.address[1]:04X} 00000000:0000 0A")


@contextmanager
def request_in_flight(server):
    with socket.create_connection(server.address, HANG_LIMIT) as client:
        client.sendall(b"PUT /echo HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
        assert b"100 Continue" in client.recv(100)
        yield client


class Processes(unittest.TestCase):
    @needs("promtool")
    def test_metrics_are_summed_and_no_count_falls_when_a_worker_is_replaced(self):
        with family() as server:
            for _ in range(20):
                self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
            wait_until(lambda: metric(server, "dunlin_http_requests_total") == 20)
            self.assertEqual(metric(server, "dunlin_processes"), WORKERS)

            os.kill(server.workers[1], signal.SIGKILL)
            server.await_log(rf"process {server.workers[1]}\) was killed by signal 9.*starting another")
            wait_until(lambda: metric(server, "dunlin_process_restarts_total") == 1)
            self.assertEqual(listeners(server), WORKERS)
            self.assertEqual(metric(server, "dunlin_http_requests_total"), 20)
            text = curl(f"{server.admin_url}/metrics")[1]
            self.assertNotIn("error", run("promtool", "check", "metrics", input=text).stderr)

    def assert_drains(self, server, send_signal):
        with request_in_flight(server) as client:
            send_signal()
            wait_until(lambda: listeners(server) == 0)
            client.sendall(b"last")
            with client.makefile("rb") as answer:
                self.assertRegex(answer.read(), rb"(?s)^HTTP/1.1 200 .*last$")
        wait_until(lambda: all(map(has_ended, server.workers)))

    def test_sigterm_drains_every_worker(self):
        with family() as server:
            self.assert_drains(server, server.process.terminate)
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)

    def test_ctrl_c_reaches_the_whole_group_and_counts_once(self):
        with family(process_group=0) as server:
            self.assert_drains(server, lambda: os.killpg(server.process.pid, signal.SIGINT))
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)

    def test_workers_drain_when_their_parent_is_killed(self):
        with family() as server:
            self.assert_drains(server, server.kill)

    def test_a_second_signal_ends_them_all(self):
        with family("--drain-timeout", "1h") as server, request_in_flight(server):
            server.process.terminate()
            wait_until(lambda: listeners(server) == 0)
            server.kill(signal.SIGTERM)
            self.assertEqual(server.process.returncode, 128 + signal.SIGTERM)
            self.assertTrue(all(map(has_ended, server.workers)))

    def test_a_successor_can_listen_while_they_drain(self):
        with family() as server, request_in_flight(server):
            server.process.terminate()
            wait_until(lambda: listeners(server) == 0)
            with demo("--listen", "{}:{}".format(*server.address)):
                self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
            server.kill(signal.SIGTERM)

    def test_a_signal_that_no_worker_handles_ends_the_program(self):
        with family() as server:
            server.kill(signal.SIGUSR1)
            self.assertEqual(server.process.returncode, 128 + signal.SIGUSR1)

    def test_a_second_copy_cannot_take_half_the_connections(self):
        with family() as server:
            address = "{}:{}".format(*server.address)
            result = run(BUILD / "bin" / "dunlin-demo", "--processes", "4", "--listen", address)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"\A.*Address already in use\n\Z")


if __name__ == "__main__":
    unittest.main()
