import ctypes
import resource
import signal
import socket
import tempfile
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

from support import BUILD, HANG_LIMIT, ROOT, SANITIZED, curl, demo, run


@contextmanager
def request_in_flight(server, target):
    with socket.create_connection(server.address, HANG_LIMIT) as client:
        client.sendall(f"GET {target} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
        yield client


def await_dump(server, reason):
    """Asks for dumps until one has a goroutine that waits for `reason`."""
    deadline = time.monotonic() + HANG_LIMIT
    while f"[{reason}]" not in "".join(server.log):
        assert time.monotonic() < deadline, "".join(server.log)
        server.process.send_signal(signal.SIGQUIT)
        server.await_log("goroutines: ")


def gdb(*target):
    commands = ["info goroutines", "python [gdb.execute(f'goroutine {each.id}') for each in goroutines()]"]
    script = ROOT / "tools" / "dunlin-gdb.py"
    result = run("gdb", "-nx", "-batch", "-x", script, *(f"-ex={command}" for command in commands), *target)
    return result.stdout + result.stderr


class Lab(unittest.TestCase):
    def test_no_route_holds_up_the_others(self):
        with demo("--lab", "--procs", "1") as server:
            for route in ("spin", "block", "stall"):
                self.assertEqual(curl(f"{server.url}/{route}?ms=30")[0], 200)
            with request_in_flight(server, "/stall?ms=600000"), request_in_flight(server, "/spin?ms=600000"):
                self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)
                server.kill()


class Debugging(unittest.TestCase):
    def test_sigquit_lists_the_goroutines_and_the_server_goes_on(self):
        with demo() as server, request_in_flight(server, "/healthz") as idle:
            idle.recv(1000)
            await_dump(server, "hibernating")
            self.assertEqual(curl(f"{server.url}/plaintext")[0], 200)

    def assert_shows_the_sleeper(self, output):
        self.assertRegex(output, r"\d+ +sleep +\S+main\.cpp:\d+")
        self.assertIn("sleep_for_a_while", output)
        self.assertIn("Acceptor::run", output)

    @unittest.skipIf(SANITIZED, "a sanitizer's shadow memory is too much for a core file")
    def test_gdb_shows_parked_goroutines_live_and_in_a_core_file(self):
        def allow_debugging():
            # Ubuntu lets a debugger attach only to its own children, and to a process that says this.
            set_ptracer, anyone = 0x59616D61, ctypes.c_long(-1)
            ctypes.CDLL(None).prctl(set_ptracer, anyone, 0, 0, 0)
            resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

        with tempfile.TemporaryDirectory() as folder, demo(cwd=folder, preexec_fn=allow_debugging) as server:
            with request_in_flight(server, "/sleep?ms=600000"):
                await_dump(server, "sleep")
                self.assert_shows_the_sleeper(gdb("-p", str(server.process.pid)))
                server.kill(signal.SIGABRT)
            cores = list(Path(folder).glob("core*"))
            if not cores:
                self.skipTest("this system keeps core files elsewhere")
            self.assert_shows_the_sleeper(gdb(BUILD / "bin" / "dunlin-demo", cores[0]))


if __name__ == "__main__":
    unittest.main()
