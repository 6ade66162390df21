"""Starts the programs of a build, and makes sure that they end."""

import os
import queue
import re
import resource
import signal
import subprocess
import threading
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

BUILD = Path(os.environ["DUNLIN_BUILD"])
ROOT = Path(__file__).resolve().parents[2]
HANG_LIMIT = int(os.environ.get("DUNLIN_HANG_LIMIT", "60"))
SETTINGS = "".join(cache.read_text() for cache in BUILD.glob("CMakeCache.txt"))
SANITIZED = "fsanitize" in SETTINGS
UNDER_TSAN = "fsanitize=thread" in SETTINGS
SLOWDOWN = 20 if SANITIZED else 1  # divide a load by this if the server must keep up with it
os.environ["PATH"] += f":{ROOT}/.deps/usr/bin:{ROOT}/.deps/usr/sbin"


def needs(program):
    """Skips a test only where ./dev has said that it cannot install the program. Elsewhere its lack is a failure."""
    return unittest.skipIf(program in os.environ.get("DUNLIN_WITHOUT", "").split(), f"{program} is not installed")


def assert_sanitizers_quiet(log):
    """An exit status does not tell: that of a forked worker, or of a process that is killed, is lost."""
    assert not re.search(r"(WARNING|ERROR): \w+Sanitizer|: runtime error: ", log), log


class Server:
    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
        self.killed = False
        self.log = []
        self._unread = queue.Queue()
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line)
                self._unread.put(line)
        self._unread.put(None)

    def await_log(self, pattern):
        while (line := self._unread.get(timeout=HANG_LIMIT)) is not None:
            if found := re.search(pattern, line):
                return found
        raise AssertionError(f"the program ended without writing {pattern!r}: {''.join(self.log)}")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        status = self.process.wait(HANG_LIMIT)
        self._reader.join()
        return status

    def kill(self, number=signal.SIGKILL):
        self.killed = True
        self.process.send_signal(number)
        self.process.wait(HANG_LIMIT)

    def assert_sanitizers_quiet(self):
        """Of a process that has ended, or is about to."""
        self._reader.join(HANG_LIMIT)
        assert_sanitizers_quiet("".join(self.log))

    def spins(self):
        """Watches the process for a while, and says whether a thread was busy."""
        watch = 0.5
        before = self._cpu_seconds()
        time.sleep(watch)
        return self._cpu_seconds() - before > watch / 4

    def _cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(*command, **options):
    """A server that prints its address. It must exit with status 0 on SIGTERM."""
    server = Server([BUILD / "bin" / command[0], *command[1:]], **options)
    try:
        start = server.await_log(r"(https?://)?127\.0\.0\.1:(\d+)(?:, admin on (\S+))?")
        server.address = ("127.0.0.1", int(start[2]))
        server.url = f"{start[1] or 'http://'}127.0.0.1:{start[2]}"
        server.admin_url = start[3]
        yield server
        assert server.killed or server.stop() == 0, "".join(server.log)
        server.assert_sanitizers_quiet()
    finally:
        server.process.kill()
        server.process.wait()


def demo(*flags, **options):
    return serving("dunlin-demo", "--listen", "127.0.0.1:0", *flags, **options)


def run(*command, has_planted_fault=False, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=HANG_LIMIT, check=False, **options)
    if not has_planted_fault:
        assert_sanitizers_quiet(result.stderr)
    return result


def file_limit(soft, hard=None):
    """A preexec_fn."""
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard or soft))


def wait_until(condition):
    """For a change that has no event to wait on. Returns the condition's value."""
    deadline = time.monotonic() + HANG_LIMIT
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def freeze(pid):
    """Returns when SIGSTOP has reached every thread."""
    os.kill(pid, signal.SIGSTOP)
    threads = list(Path(f"/proc/{pid}/task").glob("*/stat"))
    wait_until(
        lambda: all(not each.exists() or each.read_text().rpartition(")")[2].split()[0] == "T" for each in threads)
    )


def status_bytes(server, field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def metric(server, name):
    """The sum of its series."""
    text = curl(f"{server.admin_url}/metrics")[1]
    return sum(map(float, re.findall(rf"(?m)^{name}(?:{{.*}})? (\S+)$", text)))


def make_certificate(folder, name="first"):
    """Writes cert.pem and key.pem, and returns the demo's flags for them."""
    cert, key = Path(folder, "cert.pem"), Path(folder, "key.pem")
    options = f"-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} -days 1"
    names = "subjectAltName=IP:127.0.0.1,IP:0.0.0.0"
    run("openssl", "req", *options.split(), "-addext", names, "-out", cert, "-keyout", key).check_returncode()
    return "--tls-cert", cert, "--tls-key", key


def curl(*arguments):
    """The status and the body."""
    output = run(
        "curl", "-q", "--silent", "--globoff", "--noproxy", "*", "--write-out", "%{http_code}", *arguments
    ).stdout
    return int(output[-3:]), output[:-3]
