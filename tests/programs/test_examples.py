import re
import socket
import unittest

from support import HANG_LIMIT, ROOT, serving


class Examples(unittest.TestCase):
    def test_echo_echoes_and_a_silent_client_does_not_hold_up_its_exit(self):
        with (
            serving("example-echo", "127.0.0.1:0") as server,
            socket.create_connection(server.address, HANG_LIMIT) as client,
        ):
            client.sendall(b"ping")
            self.assertEqual(client.recv(10), b"ping")
            self.assertEqual(server.stop(), 0)

    def test_the_readme_shows_hello_as_it_is_compiled(self):
        shown = re.search(r"(?s)```cpp\n(.*?)```", (ROOT / "README.md").read_text())[1]
        self.assertEqual(shown, (ROOT / "examples" / "hello.cpp").read_text())


if __name__ == "__main__":
    unittest.main()
