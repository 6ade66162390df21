"""The benchmarks by name, in the order in which they run."""

from collections.abc import Callable

from ..options import Options
from . import (
    grpc,
    http,
    http2,
    idle,
    latency,
    micro,
    ordinary,
    overload,
    parked,
    procs,
    proxy,
    simulation,
    stalls,
    stores,
    syscalls,
    telemetry,
    tester,
    typed,
    udp,
    websocket,
)

BENCHMARKS: dict[str, Callable[[Options], None]] = {
    "http": http.run,
    "syscalls": syscalls.run,
    "http2": http2.run,
    "proxy": proxy.run,
    "grpc": grpc.run,
    "stores": stores.run,
    "typed": typed.run,
    "udp": udp.run,
    "telemetry": telemetry.run,
    "websocket": websocket.run,
    "latency": latency.run,
    "procs": procs.run,
    "idle": idle.run,
    "stalls": stalls.run,
    "overload": overload.run,
    "parked": parked.run,
    "micro": micro.run,
    "ordinary": ordinary.run,
    "tester": tester.run,
    "simulation": simulation.run,
}
