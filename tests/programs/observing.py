"""Starts test-observed beside a PostgreSQL and a Redis."""

import os
import socket
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from support import ROOT, needs, serving

sys.path.append(str(ROOT / "tests" / "stores"))
import servers

SOURCE = (ROOT / "tests" / "programs" / "observed.cpp").read_text().splitlines()


def place_of(word):
    [number] = [index + 1 for index, line in enumerate(SOURCE) if line.endswith(f"// {word}")]
    return f"observed.cpp:{number}"


@needs("initdb")
class Observed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        database = cls.enterClassContext(servers.scratch.postgres())
        folder = Path(cls.enterClassContext(TemporaryDirectory()))
        servers.make_certificate(folder)
        [redis] = servers.redis(folder)
        cls.addClassCleanup(redis.stop)
        redis.start()
        cls.stores = database.conninfo, f"unix://{folder}/redis.sock"

    def start(self, *arguments, **variables):
        return self.enterContext(serving("test-observed", *self.stores, *arguments, env=os.environ | variables))

    def begin(self, server, path):
        """Sends a request, and hangs up at the end of the test."""
        connection = self.enterContext(socket.create_connection(server.address))
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
        return connection
