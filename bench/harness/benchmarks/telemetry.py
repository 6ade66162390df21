"""What tracing and profiling add to the CPU of a plaintext request."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

from .. import costs, host, report, servers, versions, wrk
from ..errors import BenchError
from ..launch import Instance
from ..options import Options
from ..routes import PLAINTEXT


class _Collector(BaseHTTPRequestHandler):
    received = 0

    def do_POST(self) -> None:
        _Collector.received += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _collector() -> Iterator[str]:
    with HTTPServer((servers.LOOPBACK, 0), _Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{servers.LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


def _demo(name: str, *variables: str) -> servers.Server:
    plain = servers.dunlin("io_uring", procs=1, admin=True)
    return servers.Server(name, lambda site: ["env", *variables, *plain.command(site)])


@contextmanager
def _profile(instance: Instance, kind: str) -> Iterator[None]:
    with closing(HTTPConnection(instance.site.admin().address)) as admin:
        admin.request("GET", f"/debug/pprof/{kind}?seconds={wrk.Load.seconds}")
        yield
        response = admin.getresponse()
        if response.status != 200 or not response.read():
            raise BenchError(f"the profile failed with status {response.status}")


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "telemetry: traces and profiles",
        f"the server on CPU {cpus.server}, wrk on CPU {cpus.client}; medians (quartiles) of {options.rounds} "
        f"interleaved rounds of {wrk.Load.seconds} s",
        [versions.dunlin(), versions.wrk()],
    )
    profiles = {"a CPU profile": "profile", "a profile of waits": "block"}

    def tester(instance: Instance) -> costs.Work:
        if instance.name not in profiles:
            return wrk.drive(instance, load=wrk.Load(PLAINTEXT), cpu=cpus.client)
        with _profile(instance, profiles[instance.name]):
            return wrk.drive(instance, load=wrk.Load(PLAINTEXT), cpu=cpus.client)

    with _collector() as url:
        sampling = "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.01"
        off = _demo("neither")
        limits = {_demo("1% of traces", f"OTEL_EXPORTER_OTLP_ENDPOINT={url}", *sampling): 1.03}
        limits |= {_demo(name): 1.02 for name in profiles}
        result = costs.compare([off, *limits], tester, cpu=cpus.server, round_count=options.rounds)
    if _Collector.received == 0:
        raise BenchError("the collector got nothing")
    ratios = {server: result.ratio(server, off) for server in limits}
    report.table(
        ["With", "CPU per request ÷ neither", "Target"],
        (
            [server.name, f"{ratio:.3f}", f"{limits[server]}: {'met' if ratio.median <= limits[server] else 'missed'}"]
            for server, ratio in ratios.items()
        ),
    )
