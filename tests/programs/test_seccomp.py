"""deploy/seccomp.json on this processor, with no container. A system call that it does not list kills the demo."""

import ctypes
import errno
import json
import signal
import tempfile
import unittest
from pathlib import Path

from support import ROOT, SANITIZED, curl, demo, make_certificate, metric, run

# From libseccomp's seccomp.h.
KILL, ALLOW, ERRNO = 0x80000000, 0x7FFF0000, 0x50000
OPERATORS = {"SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}


class Comparison(ctypes.Structure):
    _fields_ = (("index", ctypes.c_uint), ("op", ctypes.c_int), ("value", ctypes.c_uint64), ("two", ctypes.c_uint64))


def profile():
    """A preexec_fn."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(KILL)))

    def add(action, name, *conditions):
        number = library.seccomp_syscall_resolve_name(name.encode())
        array = (Comparison * len(conditions))(*conditions)
        if number >= 0:  # else this processor has no such call
            assert library.seccomp_rule_add_array(rules, ctypes.c_uint32(action), number, len(array), array) == 0, name

    for group in json.loads((ROOT / "deploy" / "seccomp.json").read_text())["syscalls"]:
        conditions = [
            Comparison(each["index"], OPERATORS[each["op"]], each["value"], each.get("valueTwo", 0))
            for each in group.get("args", [])
        ]
        for name in group["names"]:
            add(ALLOW, name, *conditions)
    add(ERRNO | errno.ENOSYS, "clone3")

    def load():
        assert library.seccomp_load(rules) == 0

    return load


@unittest.skipIf(SANITIZED, "a sanitizer makes system calls of its own")
class Profile(unittest.TestCase):
    def test_it_lists_every_call_that_the_demo_makes(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        Path(folder, "big.txt").write_text("x" * 1_000_000)
        flags = "--lab", "--access-log", "--static", folder, "--admin", "localhost:0", "--procs", "1"
        for more in ((), ("--processes", "2", *make_certificate(folder))):
            with self.subTest(more), demo(*flags, *more, preexec_fn=profile()) as server:
                for target in (
                    "/json",
                    "/sleep?ms=1",
                    "/block?ms=1",
                    "/stall?ms=100",
                    "/spin?ms=200",
                    "/static/big.txt",
                ):
                    self.assertEqual(curl("--insecure", server.url + target)[0], 200, target)
                self.assertEqual(curl("--insecure", f"{server.url}/panic")[0], 500)
                self.assertEqual(curl(f"{server.admin_url}/debug/goroutines")[0], 200)
                self.assertEqual(metric(server, "dunlin_process_restarts_total"), 0)

    def test_a_call_that_it_does_not_list_is_fatal(self):
        result = run("python3", "-c", "import os; os.getpriority(os.PRIO_PROCESS, 0)", preexec_fn=profile())
        self.assertEqual(result.returncode, -signal.SIGSYS)


if __name__ == "__main__":
    unittest.main()
