"""Code that is right with a thread for each request is right in a handler."""

import asyncio
import os
import resource
import socket
import sys
import unittest
from pathlib import Path

from support import BUILD, HANG_LIMIT, curl, serving

sys.path.append("/usr/lib/python3/dist-packages")  # Debian's packages, also for a Python that is not Debian's
import websockets

SERVER = Path(os.environ.get("DUNLIN_ORDINARY", BUILD / "bin" / "ordinary-server"))
IS_SANITIZED = any(name in SERVER.read_bytes() for name in (b"__asan_init", b"__tsan_init"))
LOCKS = ["mutex", "recursive", "shared", "library", "once", "static", "helped", "condition"]
THREAD_LOCALS = [
    "number",
    "address",
    "scratch",
    "scratch-too",
    "in-library",
    "in-plugin",
    "in-destructor",
    "in-child",
    "wrapped",
]


def ordinary(*arguments, procs=2, max_threads=10_000, variables=None, **options):
    environment = os.environ | {"DUNLIN_PROCS": str(procs)} | (variables or {})
    return serving(SERVER, str(max_threads), *arguments, env=environment, **options)


def send(server, target, method="GET"):
    client = socket.create_connection(server.address, HANG_LIMIT)
    client.sendall(f"{method} /{target} HTTP/1.0\r\n\r\n".encode())
    return client


def body_of(client):
    with client, client.makefile("rb") as reply:
        return reply.read().partition(b"\r\n\r\n")[2]


def at_once(server, targets):
    """Nothing is read until all has been sent."""
    return [body_of(client) for client in [send(server, target) for target in targets]]


def entries(server, text):
    """Those of the log that have the text, each with its frames."""
    return [entry for entry in "".join(server.log).split("dunlin: ") if text in entry]


class Ordinary(unittest.TestCase):
    def assert_right(self, server, routes, count=50):
        for route in routes:
            with self.subTest(route):
                self.assertEqual(at_once(server, (f"{route}?id={i}" for i in range(count))), [b"ok"] * count)

    def test_locks_and_thread_locals_and_large_frames(self):
        for procs in (1, 2, 8):
            with self.subTest(procs=procs), ordinary(procs=procs) as server:
                self.assert_right(server, [*LOCKS, *THREAD_LOCALS, "regex", "array", "array/child", "array/job"])
                for i, body in enumerate(at_once(server, (f"stream?id={i}" for i in range(12)))):
                    self.assertEqual(body.count(ord("a") + i), 6 << 20)

    def test_locks_are_safe_also_where_thread_locals_are_not_watched(self):
        with ordinary("harmless") as server:
            self.assert_right(server, LOCKS)

    def test_waiters_leave_threads_for_the_holder_and_the_admin_port(self):
        for procs in (1, 8):
            with self.subTest(procs=procs), ordinary(procs=procs, max_threads=16) as server:
                waiting = [send(server, "mutex") for _ in range(200)]
                self.assertEqual(curl(f"{server.admin_url}/readyz")[0], 200)
                self.assertEqual([body_of(client) for client in waiting], [b"ok"] * 200)
                self.assert_right(server, [*LOCKS, "polled"], count=30)
                server.await_log(r"max_threads \(16\) is reached")

    def test_past_max_threads_requests_wait_and_do_not_share(self):
        with ordinary(procs=1, max_threads=16) as server:
            self.assert_right(server, ["wrapped"], count=5)
            self.assert_right(server, ["scratch", "wrapped"], count=300)
            self.assertLessEqual(int(body_of(send(server, "threads"))), 20)
            self.assert_right(server, THREAD_LOCALS)

    def test_callbacks_of_websockets_wait_for_threads_too_and_are_named_by_their_route(self):
        async def echo(url, text):
            async with websockets.connect(url) as peer:
                for _ in range(3):
                    await peer.send(text)
                    self.assertEqual(await peer.recv(), text)

        async def echo_all(url):
            await asyncio.wait_for(asyncio.gather(*(echo(url, f"{i:100}") for i in range(100))), HANG_LIMIT)

        with ordinary(procs=1, max_threads=16) as server:
            asyncio.run(echo_all(f"{server.url.replace('http', 'ws')}/socket"))
            self.assertLessEqual(int(body_of(send(server, "threads"))), 20)
            server.await_log("GET /socket .* uses the thread_local")

    def test_a_route_that_parks_for_the_first_time_on_a_used_thread(self):
        with ordinary(procs=1) as server:
            self.assertEqual(at_once(server, ["scratch?quick"] * 5 + ["seldom?quick"] * 5), [b"ok"] * 10)
            self.assert_right(server, ["seldom"])

    def test_one_line_names_the_route_the_variable_and_the_way_out(self):
        with ordinary() as server:
            self.assert_right(server, ["scratch"])
        [entry] = entries(server, "keeps a thread")
        self.assertRegex(entry, r"^GET /scratch .* uses the thread_local .*scratch.*text.*PerThread")

    def test_other_routes_and_harmless_variables_keep_no_threads(self):
        for route, arguments in ("gather", []), ("gather/counting", []), ("gather/using", ["harmless"]):
            with ordinary(*arguments) as server:
                at_once(server, ["scratch?quick"] * 5)
                replies = at_once(server, [f"{route}?id=200", "scratch?quick"] * 200)
                # A sanitizer's frames keep more stale addresses, each of which counts as a use.
                self.assertLess(int(replies[0]), 190 if IS_SANITIZED else 50, route)
            self.assertNotIn("GET /gather", "".join(entries(server, "keeps a thread")))

    def test_a_blocked_thread_is_reported_with_its_route_its_frames_and_advice_that_fits(self):
        for method, target, route, function, advice in [
            ("PUT", "stall/sleep/ann", "stall/sleep/{name}", "sleep_in_libc", "dunlin::sleep"),
            ("GET", "stall/poll", "stall/poll", "wait_in_poll", "wrap the call in blocking()"),
            ("GET", "stall/lock", "stall/lock", "wait_for_lock", "waits for a lock"),
        ]:
            with self.subTest(target):
                with ordinary() as server:
                    clients = [send(server, target, method) for _ in range(2)]
                    self.assertEqual([body_of(client) for client in clients], [b"ok"] * 2)
                entry = entries(server, "has blocked its thread")[0]
                self.assertTrue(entry.startswith(f"{method} /{route} "), entry)
                self.assertIn(advice, entry)
                self.assertIn(function, entry)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer has an allocator of its own")
    def test_loops_that_only_allocate_are_not_reported(self):
        with ordinary(procs=1, variables={"MALLOC_ARENA_MAX": "1"}) as server:
            self.assert_right(server, ["malloc"], count=8)
        self.assertEqual(entries(server, "has blocked its thread"), [])

    @unittest.skipIf(IS_SANITIZED, "a sanitizer reports it too")
    def test_an_overflow_is_reported_with_its_route_and_the_frames_past_the_recursion(self):
        with ordinary(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0))) as server:
            self.assertEqual(body_of(send(server, "overflow/ann", "POST")), b"")
            server.await_log(r"POST /overflow/{name} .* overflowed its 8192 KiB stack")
            server.await_log("recurse_for_ever")
            server.await_log("start_to_recurse")
            server.kill()

    @unittest.skipIf(IS_SANITIZED, "a sanitizer needs terabytes")
    def test_with_little_address_space_it_starts_and_says_what_to_set(self):
        with ordinary(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))) as server:
            self.assert_right(server, ["regex", "array"], count=10)
            self.assertEqual(len(set(at_once(server, ["gather?id=300"] * 300))), 1)
            server.await_log("further handlers get 256 KiB; raise ulimit -v")


if __name__ == "__main__":
    unittest.main()
