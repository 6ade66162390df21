"""Traces and metrics as a collector gets them, and the log's lines that go with them."""

import base64
import json
import os
import socket
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

from observing import Observed
from support import BUILD, ROOT, curl, metric, run, wait_until

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SAMPLED = f"traceparent: 00-{TRACE}-{CALLER}-01"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers, body))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def decode(signal, body):
    command = [ROOT / ".deps/otlp/bin/python", "-I", ROOT / "tests/programs/otlp_decoder.py", signal]
    return json.loads(subprocess.run(command, input=body, stdout=subprocess.PIPE, check=True).stdout)


def attributes_of(owner):
    values = ((each["key"], *next(iter(each["value"].items()))) for each in owner.get("attributes", []))
    return {key: int(value) if kind == "intValue" else value for key, kind, value in values}


class Span:
    def __init__(self, span, resource):
        self.trace, self.id, self.parent = (
            base64.b64decode(span.get(name, "")).hex() for name in ("traceId", "spanId", "parentSpanId")
        )
        self.name, self.kind, self.state = span["name"], span["kind"][10:].lower(), span.get("traceState")
        self.start, self.end = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
        self.has_failed = span.get("status", {}).get("code") == "STATUS_CODE_ERROR"
        self.attributes, self.service = attributes_of(span), attributes_of(resource)["service.name"]


def outline(spans, parent):
    below = sorted((span for span in spans if span.parent == parent), key=lambda span: span.start)
    return {f"{span.service} {span.kind} {span.name}": outline(spans, span.id) for span in below}


class Traces(Observed):
    def setUp(self):
        self.collector = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        self.collector.received = []
        threading.Thread(target=self.collector.serve_forever, args=[0.01]).start()
        self.addCleanup(self.collector.shutdown)

    def traced(self, name, *arguments, **variables):
        endpoint = f"http://127.0.0.1:{self.collector.server_port}"
        return self.start(
            *arguments, **{"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_SERVICE_NAME": name} | variables
        )

    def pair(self, **variables):
        back = self.traced("back")
        return self.traced("front", f"127.0.0.1:{back.address[1]}", **variables), back

    def exported(self, signal, *servers):
        """A server sends what it has left when it stops."""
        self.assertEqual([server.stop() for server in servers], [0] * len(servers))
        self.raw = b"".join(body for path, _, body in self.collector.received if path == f"/v1/{signal}")
        return decode(signal, self.raw).get(f"resource{'Spans' if signal == 'traces' else 'Metrics'}", [])

    def spans(self, *servers):
        batches = self.exported("traces", *servers)
        return [
            Span(span, each["resource"]) for each in batches for scope in each["scopeSpans"] for span in scope["spans"]
        ]

    def test_one_trace_spans_two_services_and_their_stores(self):
        front, back = self.pair()
        secrets = "-H", "Authorization: Bearer hush-token", "-H", "Cookie: a=hush-cookie"
        reply = curl(
            f"{front.url}/front?hush-name=1",
            "-H",
            SAMPLED,
            "-H",
            "tracestate: a=1",
            "-H",
            "X-Request-Id: first",
            *secrets,
        )
        self.assertEqual(reply, (200, TRACE))
        self.assertIn(f"trace_id={TRACE}", back.await_log("in the pool.*")[0])
        spans = [span for span in self.spans(front, back) if span.trace == TRACE]
        stores = {"back client SELECT": {}, "back client SET": {}, "back internal pool job": {}}
        call = {"front client GET": {"back server GET /back/{id}": stores}}
        self.assertEqual(outline(spans, CALLER), {"front server GET /front": {"front internal ask the back": call}})
        self.assertNotIn(b"hush", self.raw)
        self.assertEqual({(span.state, span.has_failed) for span in spans}, {("a=1", False)})

        named = {span.name: span for span in spans}
        expected = {
            "ask the back": {"items": 3, "share": 0.5, "is_new": True},
            "GET": {"url.full": f"{back.url}/back/7", "server.port": back.address[1], "http.response.status_code": 200},
            "GET /back/{id}": {"http.route": "/back/{id}", "url.path": "/back/7", "http.request.method": "GET"},
            "GET /front": {"dunlin.request_id": "first"},
            "SELECT": {"db.system.name": "postgresql", "db.namespace": "postgres"},
            "SET": {"db.system.name": "redis", "db.operation.name": "SET"},
        }
        for name, attributes in expected.items():
            self.assertLessEqual(attributes.items(), named[name].attributes.items())
        self.assertEqual(named["SELECT"].attributes["db.query.text"].strip(), "select $1::text, ?")
        waits = {name: span.attributes["dunlin.wait_for_p"] for name, span in named.items()}
        self.assertTrue(0 < waits["GET"] <= waits["ask the back"] <= waits["GET /front"], waits)
        self.assertTrue(0 < waits["SELECT"] + waits["SET"] <= waits["GET /back/{id}"], waits)
        times = [named["GET /front"].start, named["SELECT"].start, named["SELECT"].end, named["GET /front"].end]
        self.assertEqual(times, sorted(set(times)))

    def test_a_grpc_call_has_a_span_at_each_end(self):
        front, back = self.pair()
        self.assertEqual(curl(f"{front.url}/rpc/refuse", "-H", SAMPLED), (200, "refused"))
        spans = [span for span in self.spans(front, back) if span.trace == TRACE]
        call = {"front client demo.Echo/Say": {"back server demo.Echo/Say": {}}}
        self.assertEqual(outline(spans, CALLER), {"front server GET /rpc/{text}": call})
        ends = [span for span in spans if span.name == "demo.Echo/Say"]
        facts = {
            (span.has_failed, span.attributes["rpc.grpc.status_code"], span.attributes["rpc.method"]) for span in ends
        }
        self.assertEqual(facts, {(True, 13, "Say")})
        self.assertNotIn(b"hush", self.raw)

    def test_failures_are_marked_without_their_messages(self):
        server = self.traced("one")
        for path in "/query/hush", "/throw", "/front":
            self.assertGreaterEqual(curl(server.url + path, "-H", SAMPLED)[0], 400)
        failed = {span.name: span for span in self.spans(server) if span.has_failed and span.trace == TRACE}
        self.assertLessEqual({"SELECT", "GET /throw", "GET", "GET /front"}, failed.keys())
        self.assertEqual(failed["SELECT"].attributes["db.response.status_code"], "22P02")
        self.assertEqual(self.raw.count(b"hush"), 1)  # the path

    def test_the_callers_choice_of_sampling_holds_throughout(self):
        front, back = self.pair(OTEL_TRACES_SAMPLER="parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG="0")
        self.assertRegex(curl(f"{front.url}/front")[1], "^[0-9a-f]{32}$")
        self.assertEqual(curl(f"{front.url}/front", "-H", f"traceparent: 00-{'1' * 32}-{CALLER}-00")[1], "1" * 32)
        curl(f"{front.url}/front", "-H", SAMPLED)
        self.assertEqual({span.trace for span in self.spans(front, back) if span.kind == "server"}, {TRACE})

    def test_metrics_are_exported_with_the_headers_and_the_resource(self):
        variables = {"OTEL_EXPORTER_OTLP_HEADERS": "x-key = a%20b", "OTEL_RESOURCE_ATTRIBUTES": "zone=west"}
        server = self.traced("one", **variables)
        curl(*[f"{server.url}/pid"] * 3)
        [batch] = self.exported("metrics", server)
        self.assertEqual({headers["x-key"] for _, headers, _ in self.collector.received}, {"a b"})
        self.assertEqual(attributes_of(batch["resource"])["zone"], "west")
        metrics = {each["name"]: each for each in batch["scopeMetrics"][0]["metrics"]}
        [point] = metrics["dunlin_http_requests_total"]["sum"]["dataPoints"]
        self.assertEqual((point["asDouble"], attributes_of(point)["route"]), (3, "/pid"))
        [point] = metrics["dunlin_http_request_duration_seconds"]["histogram"]["dataPoints"]
        self.assertEqual((int(point["count"]), sum(map(int, point["bucketCounts"]))), (3, 3))
        self.assertEqual(len(point["bucketCounts"]), len(point["explicitBounds"]) + 1)
        self.assertEqual(metrics["dunlin_procs"]["gauge"]["dataPoints"][0]["asDouble"], 2)

    def test_a_silent_collector_delays_no_request_and_the_queue_is_bounded(self):
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server = self.start(
            OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"http://127.0.0.1:{silent.getsockname()[1]}/",
            OTEL_EXPORTER_OTLP_TIMEOUT="3600000",
            OTEL_BSP_MAX_QUEUE_SIZE="10",
        )
        self.assertEqual(curl(*[f"{server.url}/log"] * 100), (200, "200" * 99))
        wait_until(lambda: metric(server, "dunlin_spans_dropped_total") >= 100 - 11 - 10)  # a batch, a queue

    def test_a_wrong_variable_is_named(self):
        wrong = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": "collector:4318",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
            "OTEL_EXPORTER_OTLP_HEADERS": "hush",
            "OTEL_TRACES_SAMPLER": "sometimes",
            "OTEL_BSP_MAX_QUEUE_SIZE": "-1",
        }
        for name, value in wrong.items():
            variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1", name: value}
            ended = run(BUILD / "bin" / "test-observed", *self.stores, env=os.environ | variables)
            self.assertEqual(ended.returncode, 1)
            self.assertIn(f"{name} must", ended.stderr)
            self.assertNotIn("hush", ended.stderr)

    def test_every_line_is_json_and_those_of_a_request_have_its_ids(self):
        server = self.traced("one", DUNLIN_LOG_FORMAT="json")
        for text in 'a"}\n{"level":"error', "trace_id", "level":
            curl(f"{server.url}/log?text={quote(text)}", "-H", SAMPLED, "-H", "X-Request-Id: first")
        for path in "/throw", "/front":
            curl(server.url + path, "-H", SAMPLED, "-H", "X-Request-Id: first")
        self.assertEqual(server.stop(), 0)

        def without_twins(pairs):
            self.assertEqual(len(pairs), len(dict(pairs)), pairs)
            return dict(pairs)

        lines = [json.loads(line, object_pairs_hook=without_twins) for line in server.log]
        ours = [line for line in lines if line.get("request_id") == "first"]
        self.assertEqual({line["trace_id"] for line in ours}, {TRACE})
        self.assertEqual([line["level"] for line in ours], ["warning", "info"] * 3 + ["error", "info"] * 2)
        forgery = 'a"}\n{"level":"error'
        self.assertEqual(ours[0]["message"], forgery)
        self.assertEqual(ours[0]["fields"], {"text": forgery, forgery: 1, "count": -3, "found": True})
        self.assertEqual(ours[1]["route"], "/log")

    def test_the_level_changes_in_every_worker(self):
        server = self.start(WORKERS="2")
        level = f"{server.admin_url}/debug/log-level"
        curl(f"{server.url}/log")
        self.assertEqual(curl(level, "-X", "PUT", "--data", "loud")[0], 400)
        self.assertEqual(curl(level, "-X", "PUT", "--data", "DEBUG\n"), (200, "debug\n"))
        for _ in range(20):
            curl(f"{server.url}/log")
        self.assertEqual(server.stop(), 0)
        self.assertEqual(sum("detail" in line for line in server.log), 20)


if __name__ == "__main__":
    unittest.main()
