"""A hub in a program that has several workers."""

import os
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from support import HANG_LIMIT, children, freeze, has_ended, serving, wait_until

WORKERS = range(3)


class Stream:
    def __init__(self, connection, hub, last_id=None):
        connection.request("GET", f"/{hub}", headers={"Last-Event-ID": last_id} if last_id else {})
        self.response = connection.getresponse()

    def next(self):
        event = {}
        deadline = time.monotonic() + HANG_LIMIT  # heartbeats keep the socket from timing out
        while (line := self.response.readline().decode()) != "\n" or "data" not in event:
            assert line, "the stream has ended"
            assert time.monotonic() < deadline, "no event came"
            event.update([line.rstrip("\n").split(": ", 1)] if ": " in line else [])
        return event


def publish(connection, hub, text):
    connection.request("POST", f"/{hub}", text)
    response = connection.getresponse()
    assert (response.status, response.read()) == (200, b"")


def is_answered_by(connection, program):
    connection.close()
    connection.request("GET", "/worker")
    return int(connection.getresponse().read().split()[1]) in [program, *children(program)]


class Hubs(unittest.TestCase):
    def setUp(self):
        self.server = self.enterContext(serving("test-hubs"))

    def connect(self, worker, other_than=None):
        def attempt():
            connection = HTTPConnection(*self.server.address, timeout=HANG_LIMIT)
            connection.request("GET", "/worker")
            index, connection.pid = map(int, connection.getresponse().read().split())
            if index == worker and connection.pid != other_than:
                return self.enterContext(closing(connection))
            return connection.close()

        return wait_until(attempt)

    def test_all_workers_get_every_message_in_one_order(self):
        def publish_many(connection):
            for number in range(100):
                publish(connection, "first", f"{connection.pid} {number}")

        streams = [Stream(self.connect(worker), "first") for worker in WORKERS]
        with ThreadPoolExecutor() as publishers:
            list(publishers.map(publish_many, [self.connect(worker) for worker in WORKERS]))
        first, *others = ([stream.next() for _ in range(300)] for stream in streams)
        self.assertEqual(others, [first, first])
        self.assertEqual(len({event["data"] for event in first}), 300)
        for worker in WORKERS:
            self.assertEqual(Stream(self.connect(worker), "first", first[-4]["id"]).next(), first[-3])

    def test_each_hub_reaches_its_counterpart_and_no_other(self):
        shared = ["before-fork", "first", "second", "static", "named-a", "named-b"]
        apart = ["own", "late-a", "late-b"]
        publisher = self.connect(0)
        streams = {hub: Stream(self.connect(1), hub) for hub in reversed(shared + apart)}
        for hub in shared + apart:
            publish(publisher, hub, hub)
        for hub in shared:
            self.assertEqual(streams[hub].next()["data"], hub)
        for hub in apart:
            publish(self.connect(1), hub, "local")
            self.assertEqual(streams[hub].next()["data"], "local")
        self.server.await_log("hubs.cpp:.* reaches only its own worker; give it a name")

    def test_hubs_that_workers_number_differently_are_not_mixed_up(self):
        stream = Stream(self.connect(1), "unmatched")
        publish(self.connect(0), "extra", "secret")
        self.assertEqual(stream.next()["event"], "gap")
        self.server.await_log("cannot tell which of the hubs")

    def test_hubs_that_workers_make_in_different_orders_are_not_mixed_up(self):
        streams = [Stream(self.connect(1), hub) for hub in ("tenant-a", "tenant-b")]
        publish(self.connect(0), "tenant-a", "secret")
        self.assertEqual([stream.next().get("event") for stream in streams], ["gap", "gap"])
        self.server.await_log("cannot tell which of the hubs made at .*hubs.cpp")

    def test_an_id_of_one_workers_own_hub_means_nothing_to_another(self):
        streams = [Stream(self.connect(worker), "own") for worker in (0, 1)]
        for worker in 0, 1:
            publish(self.connect(worker), "own", "news")
        self.assertEqual(Stream(self.connect(1), "own", streams[0].next()["id"]).next()["event"], "gap")

    def test_a_stopped_worker_holds_up_nobody_and_then_tells_of_its_gap(self):
        publisher, stopped = self.connect(0), self.connect(1)
        behind, keeping_up = Stream(stopped, "first"), Stream(self.connect(0), "first")
        quiet = Stream(self.connect(1), "before-fork")
        freeze(stopped.pid)
        try:
            for _ in range(40):
                publish(publisher, "second", "x" * (1 << 20))
            publish(publisher, "first", "missed")
            self.assertEqual(keeping_up.next()["data"], "missed")
        finally:
            os.kill(stopped.pid, signal.SIGCONT)
        self.assertEqual(behind.next()["event"], "gap")
        publish(publisher, "first", "after")
        self.assertEqual(behind.next()["data"], "after")
        publish(publisher, "before-fork", "no gap")
        self.assertEqual(quiet.next()["data"], "no gap")

    def test_a_new_worker_joins_and_admits_what_it_has_missed(self):
        publisher, doomed = self.connect(0), self.connect(1)
        stream = Stream(doomed, "first")
        publish(publisher, "first", "seen")
        last_id = stream.next()["id"]
        os.kill(doomed.pid, signal.SIGKILL)
        self.server.await_log("starting another")
        publish(publisher, "first", "perhaps missed")
        resumed = Stream(self.connect(1, other_than=doomed.pid), "first", last_id)
        self.assertEqual(resumed.next()["event"], "gap")
        publish(publisher, "first", "after")
        wait_until(lambda: resumed.next()["data"] == "after")

    def test_a_worker_that_is_draining_still_reaches_the_others(self):
        stream, leaving = Stream(self.connect(0), "first"), self.connect(1)
        leaving.send(b"POST /first HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
        self.assertIn(b"100 Continue", leaving.sock.recv(100))
        os.kill(leaving.pid, signal.SIGTERM)
        self.server.await_log("is draining")
        leaving.send(b"last")
        self.assertEqual(stream.next()["data"], "last")


class Restart(unittest.TestCase):
    def test_the_new_program_tells_of_what_the_old_one_publishes_as_it_drains(self):
        for processes, hub in ("1", "first"), ("1", "late"), ("3", "first"), ("3", "late"):
            with self.subTest(processes=processes, hub=hub), serving("test-hubs", processes) as server:
                self.expect_gap(server, hub)

    def test_a_worker_that_has_not_yet_heard_of_the_handover_causes_a_gap_too(self):
        with serving("test-hubs") as server:
            self.expect_gap(server, "late", parent_is_slow=True)

    def expect_gap(self, server, hub, parent_is_slow=False):
        old, new = (self.enterContext(closing(HTTPConnection(*server.address, HANG_LIMIT))) for _ in range(2))
        old.send(f"POST /{hub} HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n".encode())
        self.assertIn(b"100 Continue", old.sock.recv(100))

        def restart():
            server.process.send_signal(signal.SIGUSR2)
            return server.await_log(r"no restart|process (\d+) has started")[1]

        successor = int(wait_until(restart))
        try:
            freeze(server.process.pid) if parent_is_slow else server.await_log("is ready")
            wait_until(lambda: is_answered_by(new, successor))
            stream = Stream(new, hub)
            old.send(b"last")
            server.process.send_signal(signal.SIGCONT)
            self.assertEqual(stream.next()["event"], "gap")
            old.close()
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)
        finally:
            os.kill(successor, signal.SIGTERM)
            wait_until(lambda: has_ended(successor))


if __name__ == "__main__":
    unittest.main()
