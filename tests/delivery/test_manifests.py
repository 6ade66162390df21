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


def mounts(service):
    """The file that is mounted at each path in the container."""
    return {each["target"]: Path(each["source"]) for each in service["volumes"]}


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
    def services(self, *flags):
        result = run("docker-compose", "-f", DEPLOY / "compose.yaml", *flags, "config", "--format", "json")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return json.loads(result.stdout)["services"]

    def test_compose_accepts_its_file(self):
        services = self.services("--profile", "*")
        published = {port["host_ip"] for service in services.values() for port in service.get("ports", [])}
        self.assertEqual(published, {"127.0.0.1"})
        demo = services["demo"]
        self.assertGreater(seconds(demo["stop_grace_period"]), seconds(demo["environment"]["DUNLIN_DRAIN_TIMEOUT"]))

    def test_monitoring_runs_only_on_request(self):
        self.assertEqual(set(self.services()), {"demo"})
        self.assertEqual(set(self.services("--profile", "metrics")), {"demo", "prometheus", "grafana"})

    def test_prometheus_accepts_its_files_as_they_are_mounted(self):
        with TemporaryDirectory() as root:
            for target, source in mounts(self.services("--profile", "metrics")["prometheus"]).items():
                copy = Path(root + target)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(source.read_text())
            result = run("promtool", "check", "config", f"{root}/etc/prometheus/prometheus.yml")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn("rules found", result.stdout)

    def test_grafana_is_led_to_the_dashboard_and_through_prometheus_to_the_demo(self):
        services = self.services("--profile", "metrics")
        files = {target: source.read_text() for target, source in mounts(services["grafana"]).items()}
        home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
        self.assertTrue(json.loads(files[home])["panels"])
        self.assertIn(f"path: {Path(home).parent}\n", files["/etc/grafana/provisioning/dashboards/dunlin.yml"])
        [port] = services["prometheus"]["ports"]
        source = files["/etc/grafana/provisioning/datasources/dunlin.yml"]
        self.assertIn(f"url: http://prometheus:{port['target']}\n", source)
        admin = services["demo"]["environment"]["DUNLIN_ADMIN"]
        self.assertIn(f'"demo{admin}"', (DEPLOY / "prometheus.yml").read_text())

    def test_grafana_has_no_password_and_lets_visitors_only_look(self):
        settings = self.services("--profile", "metrics")["grafana"]["environment"]
        self.assertEqual(settings["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"], "true")  # or it is admin, admin
        self.assertEqual(settings["GF_AUTH_ANONYMOUS_ORG_ROLE"], "Viewer")
        self.assertEqual([name for name in settings if "PASSWORD" in name], [])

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
