"""The files in deploy/, put to the programs that read them. Run it in a network namespace of its own."""

import json
import subprocess
import unittest
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from support import ROOT, make_certificate, run, wait_until

DEPLOY = ROOT / "deploy"


def seconds(text):
    return int(text.removesuffix("s"))


@contextmanager
def api_server():
    """Kubernetes with no node: it checks and stores what it is given, and runs nothing. Gives its kubectl."""
    with TemporaryDirectory() as folder, ExitStack() as stack:

        def start(*command):
            log = stack.enter_context(Path(folder, f"{command[0]}.log").open("w"))
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            stack.callback(process.kill)
            return process

        def kubectl(*arguments, **options):
            access = "--server=https://127.0.0.1:6443", "--certificate-authority=cert.pem", "--token=test"
            own = "--kubeconfig=/dev/null", "--cache-dir=cache"
            return run("kubectl", *own, *access, *arguments, cwd=folder, **options)

        make_certificate(folder)
        Path(folder, "tokens").write_text("test,test,test,system:masters\n")
        start("etcd")
        server = start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=192.0.2.1",  # it wants one that is not loopback, and sends nothing to it
            "--tls-cert-file=cert.pem",
            "--tls-private-key-file=key.pem",
            "--token-auth-file=tokens",
            "--service-account-issuer=test",
            "--service-account-key-file=cert.pem",
            "--service-account-signing-key-file=key.pem",
        )
        wait_until(lambda: server.poll() is not None or kubectl("get", "--raw", "/readyz").returncode == 0)
        assert server.poll() is None, Path(folder, "kube-apiserver.log").read_text()
        wait_until(lambda: kubectl("get", "namespace", "default").returncode == 0)
        yield kubectl


class Manifests(unittest.TestCase):
    def test_compose_accepts_its_file(self):
        result = run("docker-compose", "-f", DEPLOY / "compose.yaml", "--profile", "*", "config", "--format", "json")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        services = json.loads(result.stdout)["services"]
        published = {port["host_ip"] for service in services.values() for port in service.get("ports", [])}
        self.assertEqual(published, {"127.0.0.1"})
        demo = services["demo"]
        self.assertGreater(seconds(demo["stop_grace_period"]), seconds(demo["environment"]["DUNLIN_DRAIN_TIMEOUT"]))

    def test_prometheus_accepts_its_file(self):
        run("promtool", "check", "config", DEPLOY / "prometheus.yml").check_returncode()

    def test_kubernetes_accepts_the_manifests_under_its_strictest_policy(self):
        with api_server() as kubectl:
            kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted").check_returncode()
            apply = "apply", "--validate=strict", "--warnings-as-errors", "--output=json", "-f"
            result = kubectl(*apply, DEPLOY / "kubernetes")
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            misspelt = (DEPLOY / "kubernetes/load.yaml").read_text().replace("parallelism", "paralelism")
            self.assertIn("paralelism", kubectl(*apply, "-", input=misspelt).stderr)

        objects = {each["kind"]: each["spec"] for each in json.loads(result.stdout)["items"]}
        self.assertEqual(set(objects), {"Deployment", "Service", "HorizontalPodAutoscaler", "Job"})
        pod = objects["Deployment"]["template"]["spec"]
        drain = sum(seconds(each["value"]) for each in pod["containers"][0]["env"] if "DRAIN" in each["name"])
        self.assertGreater(pod["terminationGracePeriodSeconds"], drain)


if __name__ == "__main__":
    unittest.main()
