"""The alert rules and the dashboard in deploy/, put to promtool with the metrics of a running demo."""

import json
import re
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from support import ROOT, curl, demo, metric, needs, run, wait_until

DEPLOY = ROOT / "deploy"
RULES = (DEPLOY / "alerts.yml").read_text()
DASHBOARD = json.loads((DEPLOY / "dashboard.json").read_text())
ALERTS = set(re.findall(r"- alert: (\w+)", RULES))

TARGET = 'job="dunlin-demo",instance="demo:9090"'
VARIABLES = {"$job": "dunlin-demo", "$instance": "demo:9090", "$__rate_interval": "5m"}
SELECTOR = r"\b(?:dunlin|process)_\w+(?:\{[^}]*\})?"


def with_variables(query):
    return re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], query)


def panel_queries():
    return [with_variables(target["expr"]) for panel in DASHBOARD["panels"] for target in panel["targets"]]


def scrape(server):
    """Each series and its value, with the labels that Prometheus adds."""
    samples = re.findall(r"(?m)^(\w+)(?:\{(.*)\})? (\S+)$", curl(f"{server.admin_url}/metrics")[1])
    return {f"{name}{{{TARGET},{labels}}}": value for name, labels, value in samples}


@needs("promtool")
class Rules(unittest.TestCase):
    def promtool(self, *arguments):
        result = run("promtool", *arguments)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def test_prometheus_accepts_its_file_and_finds_every_rule(self):
        self.assertIn(f"{len(ALERTS)} rules found", self.promtool("check", "config", DEPLOY / "prometheus.yml"))
        self.promtool("check", "rules", "--lint-fatal", DEPLOY / "alerts.yml")

    def test_each_alert_fires_when_it_should_and_only_then(self):
        cases = DEPLOY / "alerts.test.yml"
        self.promtool("test", "rules", cases)
        self.assertEqual(set(re.findall(r"- alertname: (\w+)", cases.read_text())), ALERTS)

    def test_the_manual_lists_each_alert(self):
        self.assertEqual(set(re.findall(r"\| `(Dunlin\w+)`", (ROOT / "docs/deployment.md").read_text())), ALERTS)


@needs("promtool")
class RealMetrics(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        """Two scrapes, with a success and a failure before each. Some metrics need several processes."""
        scrapes = []
        with demo("--admin", "127.0.0.1:0", "--processes", "2") as server:
            for count in 2, 4:
                curl(f"{server.url}/plaintext", f"{server.url}/sleep?ms=60000&timeout_ms=1")
                # A request is counted after its response has gone.
                wait_until(lambda count=count: metric(server, "dunlin_http_request_duration_seconds_count") == count)
                scrapes.append(scrape(server))
        first, second = scrapes
        cls.series = [{"series": name, "values": f"{first.get(name, '_')} {value}"} for name, value in second.items()]

    def evaluate(self, queries, other_series=()):
        """promtool's verdict on whether each query gives a number. NaN does not pass the comparison."""
        found = [{"labels": "{}", "value": 1}]
        checks = [{"expr": f"group(({each}) >= 0)", "eval_time": "1m", "exp_samples": found} for each in queries]
        case = {"interval": "1m", "input_series": [*self.series, *other_series], "promql_expr_test": checks}
        with TemporaryDirectory() as folder:
            path = Path(folder, "cases.yml")
            path.write_text(json.dumps({"tests": [case]}))  # JSON is YAML
            return run("promtool", "test", "rules", path)

    def assert_each_has_data(self, queries, other_series=()):
        self.assertTrue(queries)
        result = self.evaluate(queries, other_series)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_every_metric_that_is_named_is_one_that_the_demo_has(self):
        variables = [with_variables(each["query"]) for each in DASHBOARD["templating"]["list"]]
        for text in RULES, "\n".join(panel_queries()), "\n".join(variables):
            self.assert_each_has_data(re.findall(SELECTOR, text))

    def test_every_label_that_a_query_groups_by_is_one_that_the_metric_has(self):
        grouped = re.findall(rf"by \(([^)]*)\) \(\s*rate\(({SELECTOR})", "\n".join([RULES, *panel_queries()]))
        self.assert_each_has_data(
            [
                f'{selector} unless {selector.partition("{")[0]}{{{label}=""}}'
                for labels, selector in grouped
                for label in labels.split(", ")
            ]
        )

    def test_every_panel_has_something_to_draw(self):
        firing = {"series": f'ALERTS{{{TARGET},alertname="DunlinDown",alertstate="firing"}}', "values": "1 1"}
        self.assert_each_has_data(panel_queries(), [firing])

    def test_a_wrong_name_or_label_would_be_noticed(self):
        for query in "dunlin_panic_total", 'dunlin_http_shed_total{reason="overloaded"}':
            self.assertIn("got: nil", self.evaluate([query]).stderr)


if __name__ == "__main__":
    unittest.main()
