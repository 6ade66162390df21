"""The images that build_images.sh made, under Podman. Run it in a network namespace of its own, which they share."""

import json
import re
import shutil
import socket
import subprocess
import unittest
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from support import BUILD, HANG_LIMIT, ROOT, Server, curl, make_certificate, metric, run, serving, wait_until

PODMAN = Path(__file__).with_name("podman.sh")
URL = "http://127.0.0.1:8080"
ADMIN = SimpleNamespace(admin_url="http://127.0.0.1:9090")
PROFILE = "--security-opt", f"seccomp={ROOT}/deploy/seccomp.json"
AS_IN_COMPOSE = *PROFILE, "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"


def podman(*arguments, **options):
    result = run(PODMAN, *arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def log_of(name):
    result = run(PODMAN, "logs", name)
    return result.stdout + result.stderr


@contextmanager
def container(*options, image="dunlin-demo", flags=()):
    name = podman("create", "--network=host", "--pull=never", *options, image, *flags)
    try:
        podman("start", name)
        wait_until(
            lambda: "listening on" in log_of(name) or podman("inspect", "-f", "{{.State.Running}}", name) != "true"
        )
        assert "listening on" in log_of(name), log_of(name)
        yield name
    finally:
        podman("rm", "--force", "--time=0", name)


def stop(name):
    podman("stop", name)
    return int(podman("wait", name))


class Image(unittest.TestCase):
    def test_it_is_small_and_not_root_and_has_no_shell(self):
        [image] = json.loads(podman("image", "inspect", "dunlin-demo"))
        print(f"{image['Size'] / 1e6:.1f} MB", end=" ", flush=True)
        self.assertLessEqual(image["Size"], 25_000_000)
        self.assertEqual(image["Config"]["User"], "65532:65532")
        self.assertIn(
            "not found", run(PODMAN, "run", "--rm", "--network=none", "--entrypoint=sh", "dunlin-demo").stderr
        )

    def test_the_arm64_image_has_all_that_it_needs_to_serve(self):
        [image] = json.loads(podman("image", "inspect", "dunlin-demo-arm64"))
        self.assertEqual(image["Architecture"], "arm64")
        root = podman("image", "mount", "dunlin-demo-arm64")
        self.addCleanup(podman, "image", "unmount", "dunlin-demo-arm64")
        emulated = shutil.which("qemu-aarch64"), "-L", root, f"{root}/usr/bin/dunlin-demo"
        with serving(*emulated, "--listen", "127.0.0.1:0", "--poller", "epoll") as server:
            self.assertEqual(curl(f"{server.url}/plaintext"), (200, "Hello, World!"))

    def test_the_default_profile_gives_epoll_and_one_line_of_advice(self):
        for flags in ((), ("--processes", "3")):
            with container(flags=flags) as name:
                self.assertEqual(curl(f"{URL}/plaintext"), (200, "Hello, World!"))
                self.assertEqual(stop(name), 0)
                advice, start = log_of(name).splitlines()
            self.assertIn("--security-opt seccomp=deploy/seccomp.json", advice)
            self.assertIn("(epoll,", start)

    def test_the_shipped_profile_gives_io_uring(self):
        for options in (PROFILE, AS_IN_COMPOSE):
            with container(*options) as name:
                self.assertEqual(curl(f"{URL}/plaintext"), (200, "Hello, World!"))
                self.assertRegex(log_of(name), r"^[^\n]*\(io_uring,[^\n]*\n$")

    def test_the_shipped_profile_allows_every_feature(self):
        with TemporaryDirectory() as folder:
            make_certificate(folder)
            Path(folder, "big.txt").write_text("x" * 1_000_000)
            run("chown", "-R", "65532", folder).check_returncode()
            variables = "LAB=1 ACCESS_LOG=1 STATIC=/data ADMIN=localhost:9090 PROCS=1 PROCESSES=2"
            tls = "TLS_CERT=/data/cert.pem TLS_KEY=/data/key.pem POLLER=epoll"
            for scheme, settings in (("http", variables), ("https", f"{variables} {tls}")):
                environment = [f"--env=DUNLIN_{each}" for each in settings.split()]
                with self.subTest(scheme), container(*AS_IN_COMPOSE, f"-v={folder}:/data:ro", *environment) as name:
                    self.use_every_feature(name, f"{scheme}://127.0.0.1:8080")

    def use_every_feature(self, name, url):
        for target in ("/", "/json", "/sleep?ms=1", "/block?ms=1", "/stall?ms=100", "/spin?ms=200", "/static/big.txt"):
            self.assertEqual(curl("--insecure", url + target)[0], 200, target)
        self.assertEqual(curl("--insecure", "-F", f"file=@{__file__}", f"{url}/upload")[0], 200)
        self.assertEqual(curl("--insecure", f"{url}/panic")[0], 500)
        self.assertIn("lab.cpp:", log_of(name))
        self.assertGreater(metric(ADMIN, "dunlin_handoffs_total"), 0)
        self.assertGreater(metric(ADMIN, "dunlin_preemptions_total"), 0)
        for target in ("/debug/state", "/debug/goroutines"):
            self.assertEqual(curl(ADMIN.admin_url + target)[0], 200, target)
        podman("healthcheck", "run", name)
        podman(
            "exec",
            name,
            "dunlin-load",
            "--insecure",
            "--processes=2",
            "--rate=100",
            "--duration=100ms",
            "--html=/tmp/report.html",
            url,
        )
        self.assertEqual(stop(name), 0)
        self.assertNotIn("not implemented", log_of(name))

    def test_the_shipped_profile_denies_the_rest(self):
        def link(*options):
            return run(PODMAN, "run", "--rm", "--network=none", *options, "dunlin-sdk", "ln", "-s", "a", "/b")

        self.assertEqual(link().returncode, 0)
        self.assertRegex(link(*PROFILE).stderr, "^ln: .*Function not implemented")

    def test_the_health_check_finds_the_server_and_notices_its_silence(self):
        for options, flags in ((["--env=DUNLIN_LISTEN=:8081"], []), (["--init", *PROFILE], ["--listen", ":8082"])):
            with container(*options, flags=flags) as name:
                podman("healthcheck", "run", name)
        with container() as name:
            podman("kill", "--signal=STOP", name)
            self.assertEqual(run(PODMAN, "healthcheck", "run", name).stdout.strip(), "unhealthy")

    def test_it_respects_a_cpu_quota(self):
        with container("--cpus=0.5") as name:
            self.assertIn(" 1 procs", log_of(name))

    def test_a_stop_under_load_loses_no_accepted_request(self):
        request = b"PUT /echo HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"
        for options in ((), AS_IN_COMPOSE, (*AS_IN_COMPOSE, "--env=DUNLIN_PROCESSES=2")):
            with self.subTest(options), container(*options) as name, ExitStack() as stack:
                command = [BUILD / "bin/dunlin-load", "--json", "-c", "200", "--duration", "1m", f"{URL}/sleep?ms=20"]
                tester = Server(command, stdout=subprocess.PIPE)
                stack.enter_context(tester.process)
                stack.callback(tester.process.kill)
                tester.await_log("load  200 connections")
                begun = [
                    stack.enter_context(socket.create_connection(("127.0.0.1", 8080), HANG_LIMIT)) for _ in range(50)
                ]
                for each in begun:
                    each.sendall(request)
                    self.assertIn(b"100 Continue", each.recv(100))

                stopping = stack.enter_context(subprocess.Popen([PODMAN, "stop", name], stdout=subprocess.DEVNULL))
                wait_until(lambda: curl(f"{URL}/readyz")[0] == 0)
                for each in begun:
                    each.sendall(b"last")
                    self.assertRegex(each.recv(1000), rb"(?s)^HTTP/1.1 200 .*last$")
                    each.close()
                self.assertEqual([stopping.wait(HANG_LIMIT), int(podman("wait", name))], [0, 0])

                tester.process.terminate()
                report = json.load(tester.process.stdout)
                print(f"{report['requests']} answered", end=", ", flush=True)
                self.assertGreater(report["requests"], 0)
                self.assertEqual(set(report["error_examples"]), {"connect"}, report["error_examples"])

    def test_a_second_signal_ends_the_first_process_at_once(self):
        with container("--env=DUNLIN_DRAIN_DELAY=1h") as name:
            podman("kill", "--signal=INT", name)
            wait_until(lambda: curl(f"{URL}/readyz")[0] == 503)
            podman("kill", "--signal=INT", name)
            self.assertEqual(podman("wait", name), "130")

    def test_its_profiles_name_routes_and_lines(self):
        with container(*AS_IN_COMPOSE, "--env=DUNLIN_LAB=1", "--env=DUNLIN_ADMIN=localhost:9090"), ExitStack() as stack:
            for target in "/spin?ms=20000", "/sleep?ms=20000":
                caller = stack.enter_context(socket.create_connection(("127.0.0.1", 8080)))
                caller.sendall(f"GET {target} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            profile = Path(stack.enter_context(TemporaryDirectory()), "profile")
            for kind, route in ("profile?seconds=1", "spin"), ("block?seconds=1", "sleep"), ("goroutine", "sleep"):
                self.assertEqual(curl(f"{ADMIN.admin_url}/debug/pprof/{kind}", "-o", profile)[0], 200)
                report = run(ROOT / ".deps/go/bin/pprof", "-traces", "-lines", profile).stdout
                self.assertRegex(report, rf"(?s)route: +GET /{route}\n.*examples/demo/routes\.[ch]pp:\d+")

    def test_the_starters_image_serves_and_drains(self):
        with container(*AS_IN_COMPOSE, "--env=STARTER_KEY=only-for-this-test", image="dunlin-starter") as name:
            self.assertEqual(curl(f"{URL}/hello/Ann"), (200, '{"message":"Hello, Ann!"}'))
            self.assertEqual(stop(name), 0)


@contextmanager
def playing(manifest):
    """Gives the names of the containers that it made, without the pods' own."""
    manifest = re.sub(r".*containerPort.*\n", "", manifest)  # Podman would publish them, which needs a bridge
    try:
        output = podman("kube", "play", "--network=host", "-", input=manifest)
        yield re.findall(r"(?m)^Container:\n(\w+)", output)
    finally:
        run(PODMAN, "kube", "down", "-", input=manifest)


def pods_of_job(manifest, count):
    """Podman runs no indexed Job, so its template is made into pods. They have no Service to name the demo."""
    spec = re.sub(r"(?m)^    ", "", manifest.partition("  template:\n")[2]).replace("//dunlin-demo:", "//127.0.0.1:")
    return "---\n".join(f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: load-{index}\n{spec}" for index in range(count))


class Kubernetes(unittest.TestCase):
    def test_the_deployment_serves_the_jobs_pods_and_their_reports_merge(self):
        folder = ROOT / "deploy/kubernetes"
        with playing((folder / "demo.yaml").read_text()) as [demo]:
            wait_until(lambda: curl(f"{ADMIN.admin_url}/readyz")[0] == 200)
            with playing(pods_of_job((folder / "load.yaml").read_text(), 2)) as testers:
                self.assertEqual(podman("wait", *testers).split(), ["0", "0"])
                logs = "".join(map(log_of, testers))
            whole = json.loads(run(BUILD / "bin/dunlin-load", "--json", "--merge", "-", input=logs).stdout)
            self.assertEqual([whole["connections"], whole["errors"]], [10_000, 0])
            self.assertEqual(metric(ADMIN, "dunlin_http_requests_total"), whole["requests"] + whole["ramp_requests"])

            podman("kill", "--signal=TERM", demo)
            wait_until(lambda: curl(f"{ADMIN.admin_url}/readyz")[0] == 503)
            self.assertEqual(curl(f"{URL}/plaintext")[0], 200)


if __name__ == "__main__":
    unittest.main()
