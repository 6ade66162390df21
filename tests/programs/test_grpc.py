"""gRPC against implementations that are not ours, in both directions."""

import json
import os
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from support import BUILD, ROOT, curl, make_certificate, needs, run, serving

CASES = [
    "empty_unary",
    "large_unary",
    "concurrent_large_unary",
    "client_compressed_unary",
    "server_compressed_unary",
    "client_streaming",
    "client_compressed_streaming",
    "server_streaming",
    "server_compressed_streaming",
    "ping_pong",
    "empty_stream",
    "custom_metadata",
    "status_code_and_message",
    "special_status_message",
    "unimplemented_method",
    "unimplemented_service",
    "cancel_after_begin",
    "cancel_after_first_response",
    "rpc_soak",
    "channel_soak",
    # Last, since grpcio 1.51 may then reset a stream that it never opened. RFC 9113 (6.4) has that end the connection.
    "timeout_on_sleeping_server",
]

OURS = (BUILD / "bin/test-interop",)
GRPCIO = ("/usr/bin/python3", "-B", ROOT / "tests/programs/grpcio_peer.py")  # the Python that Debian's module is for


@needs("grpcio")
class Interoperability(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(TemporaryDirectory()))
        make_certificate(folder)
        cls.keys = folder / "cert.pem", folder / "key.pem"
        protos = f"-I{ROOT}/.deps/usr/share/grpc-proto/grpc/testing", "messages.proto", "empty.proto"
        run("protoc", f"--python_out={folder}", *protos).check_returncode()
        cls.env = {**os.environ, "PYTHONPATH": str(folder)}

    def assert_all_pass(self, client, server):
        result = run(*client, "client", server.url, self.keys[0], *CASES, env=self.env)
        self.assertEqual(result.stdout.splitlines(), [f"{case} ok" for case in CASES], result.stderr)

    def test_their_client(self):
        for keys in (), self.keys:
            with serving(*OURS, "server", *keys) as server:
                self.assert_all_pass(GRPCIO, server)

    def test_their_server(self):
        for keys in (), self.keys:
            with serving(*GRPCIO, "server", *keys, env=self.env) as server:
                self.assert_all_pass(OURS, server)

    def test_their_client_and_server_with_the_reverse_proxy_between(self):
        with (
            serving(*GRPCIO, "server", env=self.env) as server,
            serving("example-proxy", "127.0.0.1:0", server.url) as proxy,
        ):
            self.assert_all_pass(GRPCIO, proxy)


class Demo(unittest.TestCase):
    def setUp(self):
        self.server = self.enterContext(serving("dunlin-grpc-demo", "--listen", "127.0.0.1:0"))
        self.address = "{}:{}".format(*self.server.address)

    def grpcurl(self, *words, data=None):
        result = run("grpcurl", "-plaintext", *(("-d", data) if data else ()), self.address, *words)
        return result.stdout + result.stderr

    def test_grpcurl_finds_and_calls_each_method_by_reflection(self):
        self.assertLessEqual({"demo.Echo", "grpc.health.v1.Health"}, set(self.grpcurl("list").split()))
        self.assertIn("rpc Chat ( stream .demo.Text ) returns ( stream .demo.Text )", self.grpcurl("describe"))
        two = '{"text": "a"} {"text": "b"}'
        for method, data, texts in [
            ("Say", '{"text": "Zoë"}', ["Zoë"]),
            ("Spell", '{"text": "a b"}', ["a", "b"]),
            ("Join", two, ["ab"]),
            ("Chat", two, ["a", "b"]),
        ]:
            replies = self.grpcurl(f"demo.Echo/{method}", data=data).replace("}\n{", "},{")
            self.assertEqual(json.loads(f"[{replies}]"), [{"text": text} for text in texts])
        self.assertIn("Symbol not found", self.grpcurl("describe", "demo.Nothing"))

    def test_health_and_an_http_route_share_the_port(self):
        check = "grpc.health.v1.Health/Check"
        self.assertEqual(json.loads(self.grpcurl(check, data='{"service": "demo.Echo"}')), {"status": "SERVING"})
        self.assertIn("NotFound", self.grpcurl(check, data='{"service": "demo.Nothing"}'))
        self.assertEqual(curl(f"{self.server.url}/healthz"), (200, "ok\n"))

    def test_the_example_client(self):
        printed = run(BUILD / "bin/example-grpc-client", self.address).stdout.splitlines()
        self.assertEqual(printed[::4], ["Say: one two three", "Chat: one two three"])

    def test_a_program_without_grpc_links_no_protobuf(self):
        self.assertIn("protobuf", run("ldd", BUILD / "bin/dunlin-grpc-demo").stdout)
        self.assertNotIn("protobuf", run("ldd", BUILD / "bin/example-proxy").stdout)


if __name__ == "__main__":
    unittest.main()
