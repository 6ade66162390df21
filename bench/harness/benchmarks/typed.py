"""What a typed endpoint costs: CPU beside the same route by hand and in Go, and the time to compile twenty."""

import functools
import tempfile
import time
from pathlib import Path
from statistics import median

from .. import costs, host, programs, report, versions, wrk
from ..options import Options
from ..routes import Route
from ..servers import Server

_ORDER = b'"item":"green tea","count":3,"tags":["gift","express"]}'
_ROUTE = Route("/shops/4711/orders?days=14", "application/json", b'{"shop":4711,"days":14,' + _ORDER)
_ROUTE_COUNT = 20
_ONE_ROUTE = """
struct In{n} {{ int id = 0; std::string name; int count = 1; std::optional<std::vector<std::string>> tags; }};
DUNLIN_STRUCT(In{n}, (id, at_least(1)), (name, length(1, 40)), (count, defaulted, range(1, 100)), tags)
struct Out{n} {{ int id = 0; std::string name; double total = 0; WallTime created; }};
DUNLIN_STRUCT(Out{n}, id, name, total, created)
Result<Out{n}> handle{n}(const Context& ctx, const In{n}& in) {{
  DUNLIN_TRY(ctx.check());
  return Out{n}{{in.id, in.name, in.count * 2.5, wall_now()}};
}}
"""


def run(options: Options) -> None:
    cpus = host.choose_cpus()
    report.heading(
        "typed: a typed endpoint",
        f"the server on CPU {cpus.server}, wrk on CPU {cpus.client}; medians (quartiles) of {options.rounds} "
        f"interleaved rounds of {wrk.Load.seconds} s",
        [versions.dunlin(), versions.go(), versions.wrk()],
    )

    def dunlin(style: str) -> Server:
        return Server(style, lambda site: [programs.released("dunlin-typed"), site.address, style])

    typed, by_hand = dunlin("typed"), dunlin("by-hand")
    go = Server("Go", lambda site: [programs.go_peer("typed"), site.address])
    load = wrk.Load(_ROUTE, headers="Content-Type: application/json\r\n", body=b"{" + _ORDER)
    tester = functools.partial(wrk.drive, load=load, cpu=cpus.client)
    result = costs.compare([typed, by_hand, go], tester, cpu=cpus.server, round_count=options.rounds)
    result.print_table("A path, a query and a body", typed, {by_hand: 1.1, go: 1})
    report.table(
        [f"Compiling {_ROUTE_COUNT} routes with", "Seconds, the median of 3", "Target"],
        ([level, f"{median(_seconds_to_compile(level) for _ in range(3)):.1f}", "15"] for level in ("-O0", "-O2")),
    )


def _seconds_to_compile(level: str) -> float:
    numbers = range(_ROUTE_COUNT)
    routes = "".join(f'app.post("/r{n}/{{id}}", http::endpoint({{.summary = "a"}}, handle{n}));' for n in numbers)
    types = "".join(_ONE_ROUTE.format(n=n) for n in numbers)
    includes = [f"-I{programs.ROOT / library / 'include'}" for library in ("core", "net", "http")]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "routes.cpp")
        source.write_text(
            f"#include <dunlin/api.hpp>\nusing namespace dunlin;\n{types}void add(http::Router& app) {{ {routes} }}\n"
        )
        compiler: programs.Command = ["env", "CCACHE_DISABLE=1", programs.installed("c++"), "-std=c++23", level]
        start = time.monotonic()
        programs.output_of([*compiler, *includes, "-c", source, "-o", source.with_suffix(".o")])
        return time.monotonic() - start
