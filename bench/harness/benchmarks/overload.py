"""A handler that computes for 2 ms, asked for at several times what the server can do."""

from dataclasses import dataclass
from itertools import product
from statistics import quantiles

from .. import chart, host, launch, load, programs, report, servers, versions
from ..errors import BenchError
from ..options import Options
from ..rounds import Spread
from ..servers import Server

PATH = "/spin?ms=2"
FACTORS = 2, 5
BEGINS, ENDS, LENGTH = 2, 32, 36  # in seconds
SLOWEST_NORMAL_SECONDS = 0.05


@dataclass(frozen=True)
class Protocol:
    name: str
    http2: bool = False
    tls: bool = False


PROTOCOLS = {"http1": Protocol("HTTP/1.1"), "http2": Protocol("HTTP/2", http2=True), "tls": Protocol("TLS", tls=True)}


@dataclass(frozen=True)
class Request:
    due: float
    seconds: float
    status: int


@dataclass(frozen=True)
class Outcome:
    goodput_percent: float
    p99_ms: float
    slowest_probe_ms: float
    recovery_seconds: float


def run(options: Options) -> None:
    if options.workload is not None and options.workload not in PROTOCOLS:
        raise BenchError(f"no workload named {options.workload!r}; choose from {', '.join(PROTOCOLS)}")
    cpus = host.choose_cpus()
    report.heading(
        "overload: more than the server can do",
        f"GET {PATH} on one P on CPU {cpus.server}; an open loop on CPU {cpus.client}, at half of capacity and for "
        f"{ENDS - BEGINS} s at a multiple of it. A client waits 1 s. "
        "TLS connections are opened beforehand, but a probe opens its own every 50 ms. One run each",
        [versions.dunlin(), versions.go()],
    )
    outcomes: dict[str, dict[str, Outcome]] = {}
    for protocol, factor in product([PROTOCOLS[options.workload]] if options.workload else PROTOCOLS.values(), FACTORS):
        contenders = [
            *(servers.dunlin(poller, procs=1, tls=protocol.tls, flags=["--lab"]) for poller in ("io_uring", "epoll")),
            servers.go(procs=1, http2=protocol.http2, tls=protocol.tls),
        ]
        title = f"{protocol.name} at {factor} times capacity"
        outcomes[title] = {each.name: _measure(each, protocol, factor, cpus) for each in contenders}
        _print(title, outcomes[title])
    _judge([each for row in outcomes.values() for name, each in row.items() if name.startswith("dunlin")])
    _draw(outcomes)


def _measure(server: Server, protocol: Protocol, factor: int, cpus: host.Cpus) -> Outcome:
    scheme = "https" if protocol.tls else "http"
    with launch.running(server, cpu=cpus.server) as instance:
        flags = ["--connections=4", "--duration=2s", "--quiet", *(["--insecure"] if protocol.tls else [])]
        with load.running(instance, PATH, *flags, cpu=cpus.client, scheme=scheme) as tester:
            capacity = tester.report(within=30)["requests_per_second"]
        settings = {"url": f"{scheme}://{instance.site.address}", "path": PATH, "http2": protocol.http2}
        settings |= {"calm": capacity / 2, "peak": capacity * factor}
        settings |= {"begins": f"{BEGINS}s", "ends": f"{ENDS}s", "length": f"{LENGTH}s"}
        command: programs.Command = [programs.go_peer("flood"), *(f"-{key}={value}" for key, value in settings.items())]
        lines = programs.output_of(programs.pinned(command, cpus.client), timeout=3 * LENGTH).splitlines()

    requests: dict[str, list[Request]] = {"load": [], "probe": []}
    for kind, due, seconds, status in map(str.split, lines):
        requests[kind].append(Request(float(due), float(seconds), int(status)))
    served = [each for each in requests["load"] if BEGINS <= each.due < ENDS and each.status == 200]
    in_time = sum(each.due + each.seconds < ENDS for each in served)
    troubled = [each.due for each in requests["load"] if each.status != 200 or each.seconds > SLOWEST_NORMAL_SECONDS]
    if any(each.status not in (0, 200) for each in requests["probe"]):
        raise BenchError(f"{server.name} refused a probe")
    return Outcome(
        goodput_percent=100 * in_time / (ENDS - BEGINS) / capacity,
        p99_ms=1000 * quantiles((each.seconds for each in served), n=100)[-1],
        slowest_probe_ms=1000 * max(each.seconds for each in requests["probe"]),
        recovery_seconds=max([ENDS, *troubled]) - ENDS,
    )


def _print(title: str, outcomes: dict[str, Outcome]) -> None:
    report.table(
        [title, "Goodput, %", "p99 of successes, ms", "Slowest probe, ms", "Back to normal, s"],
        (
            [
                name,
                f"{it.goodput_percent:.1f}",
                f"{it.p99_ms:.0f}",
                f"{it.slowest_probe_ms:.0f}",
                f"{it.recovery_seconds:.2f}",
            ]
            for name, it in outcomes.items()
        ),
    )


def _judge(outcomes: list[Outcome]) -> None:
    goodput = min(each.goodput_percent for each in outcomes)
    p99 = max(each.p99_ms for each in outcomes)
    probe = max(each.slowest_probe_ms for each in outcomes)
    recovery = max(each.recovery_seconds for each in outcomes)
    report.targets(
        [
            report.Target("dunlin's least goodput", f"{goodput:.1f}%", "at least 90%", goodput >= 90),
            report.Target("its worst p99 of successes", f"{p99:.0f} ms", "at most 250", p99 <= 250),
            report.Target("its slowest probe", f"{probe:.0f} ms", "at most 100", probe <= 100),
            report.Target("its slowest return to normal", f"{recovery:.2f} s", "at most 1", recovery <= 1),
        ]
    )


def _draw(outcomes: dict[str, dict[str, Outcome]]) -> None:
    panels = {}
    for title, row in outcomes.items():
        panels[f"{title}: goodput, %"] = {name: Spread(*[it.goodput_percent] * 3) for name, it in row.items()}
        panels[f"{title}: p99 of successes, ms"] = {name: Spread(*[it.p99_ms] * 3) for name, it in row.items()}
    path = programs.ROOT / "build" / "bench" / "overload.svg"
    chart.draw(path, "Overload: more goodput is better, and less latency", panels)
    report.progress(f"the chart is {path.relative_to(programs.ROOT)}")
