"""Fails on an include that the table below does not allow.

A folder may include itself, the folders that its row names, and whatever those may include. A header in `internal/` or
`dunlin/detail/` counts as a part of the folder that `DECLARES` it. The API's headers are open to their own library and
to the later ones. The optional libraries are built on the API alone, and nothing else in the libraries may use them.
"""

import re
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARIES = ["core", "net", "http"]
OPTIONAL = ["http/grpc", "net/postgres", "net/redis"]
# The one header that needs a later library than its own.
JSON_COLUMNS = Path("net/postgres/include/dunlin/postgres/json.hpp")
GENERATED = (".dunlin.hpp", ".pb.h")

USES = {
    "core/base": "",
    "core/fiber": "core/base",
    "core/timer": "core/base",
    "core/poll": "core/base",
    "core/sched": "core/fiber core/timer core/poll",
    "core/sync": "core/sched",
    "core/io": "core/sync",
    "core/task": "core/sync",
    "core/file": "core/io core/task",
    "core/metrics": "core/sync",
    "core/process": "core/metrics core/task",
    "core/diag": "core/sched",
    "core/runtime": "core/file core/process core/diag",
    "core/simulation": "core/runtime",
    "net/address": "core/runtime",
    "net/dns": "net/address",
    "net/socket": "net/dns",
    "net/tls": "net/socket",
    "net/dial": "net/tls",
    "net/serve": "net/tls",
    "net/pool": "net/address",
    "net/inbox": "net/address",
    "http/message": "net/address",
    "http/codec/h1": "http/message",
    "http/codec/h2": "http/message",
    "http/codec/ws": "http/message",
    "http/codec/protobuf": "http/message",
    "http/content": "http/message",
    "http/routing": "http/message",
    "http/wire": "http/message net/socket",
    "http/server/exchange": "http/message net/serve",
    "http/server/h1": "http/server/exchange http/codec/h1",
    "http/server/h2": "http/server/exchange http/codec/h2 http/wire",
    "http/server": "http/server/h1 http/server/h2",
    "http/client": "http/codec/h1 http/codec/h2 http/wire http/content net/dial net/pool",
    "http/pubsub": "http/message",
    "http/sse": "http/pubsub",
    "http/websocket": "http/codec/ws http/pubsub http/server/exchange http/client",
    "http/middleware": "http/content",
    "http/api": "http/content",
    "http/auth": "http/content",
    "http/config": "http/content",
    "http/handlers/files": "http/message",
    "http/handlers/proxy": "http/client",
    "http/handlers/admin": "http/server/exchange http/codec/protobuf",
    "http/telemetry": "http/codec/protobuf",
    "http/testing": "http/server",
    "examples": "",
    "bench": "examples",
}

DECLARES = {
    "core/base": "backtrace body braces_guard buffer context_call decimal descriptors function_ref kernel list log "
    "nodiscard_expected per_thread random simulated spin_lock triage unique_fd utf8",
    "core/simulation": "real_things",
    "core/poll": "direction poll_listener wait_queue",
    "core/sched": "blocking_call hibernator hooks incidents request_scope",
    "core/sync": "allowance channel context_node gate patience select_case tracing",
    "core/io": "background_writer hangup_watch idle_queue socket socket_routine",
    "core/task": "outcome recover",
    "core/file": "file_serving",
    "core/metrics": "metric_snapshot",
    "core/process": "listener_record service workers",
    "core/diag": "inspect profiles",
    "net/address": "net_namespace subnet",
    "net/socket": "conn_access grace paced_write send_queue time_waited",
    "net/pool": "pool_loan",
    "net/serve": "acceptor served_conn",
    "http/message": "http_namespace request_parts respond",
    "http/content": "field_rules json_decode json_encode json_parts json_reader json_shape json_traits",
    "http/api": "operation",
}
OWNER = {name: folder for folder, names in DECLARES.items() for name in names.split()}


@cache
def reach(folder: str) -> frozenset[str]:
    return frozenset({folder}.union(*(reach(each) for each in USES[folder].split())))


def folder_of(path: Path) -> str | None:
    """The row for a file that is not of the API."""
    if "internal" in path.parts or "detail" in path.parts:
        return OWNER.get(path.stem)
    names = (str(each).replace("/src/", "/") for each in path.parents)
    return next((name for name in names if name in USES), None)


def optional_of(path: Path) -> str | None:
    return next((each for each in OPTIONAL if path.is_relative_to(each)), None)


def find(path: Path, include: str) -> Path | None:
    """The file of this project that `include` means in the file at `path`. It comes with its brackets or quotes."""
    if include.startswith("<"):
        places = [Path(library, "include") for library in [*LIBRARIES, *OPTIONAL]]
    elif optional_of(path):
        places = [path.parent, Path("http/src"), Path()]
    elif path.parts[0] in LIBRARIES:
        places = [Path(path.parts[0], "src"), Path()]
    else:
        places = [path.parent, Path(), Path("examples"), Path("bench"), *(Path(each, "src") for each in LIBRARIES)]
    found = (ROOT / place / include[1:-1] for place in places)
    return next((each.resolve().relative_to(ROOT) for each in found if each.exists()), None)


def fault(path: Path, include: str) -> str | None:
    """Why the file at `path` may not have `include`; or None."""
    target = find(path, include)
    if target is None:
        return None if include.startswith("<") or include[:-1].endswith(GENERATED) else "no such file"
    user, library = path.parts[0], target.parts[0]
    if user in LIBRARIES and library not in LIBRARIES[: LIBRARIES.index(user) + 1] and path != JSON_COLUMNS:
        return f"{user} may not use {library}"
    own = optional_of(path)
    if user in LIBRARIES and optional_of(target) not in (None, own):
        return f"{optional_of(target)} is optional"
    if own and not optional_of(target):
        return None if "include" in target.parts and "detail" not in target.parts else f"{own} may use only the API"
    if "include" in path.parts:
        return None if "include" in target.parts else "an installed header may not use one that is not"
    if "include" in target.parts and "detail" not in target.parts:
        return None
    if own:
        return None
    if user in LIBRARIES and library != user and "src" in target.parts:
        return f"that is {library}'s own"
    source, needed = folder_of(path), folder_of(target)
    if source is None or needed is None:
        return "the table has no place for one of the two"
    return None if needed in reach(source) else f"{source} may not use {needed}"


def includes_of(path: Path) -> list[str]:
    return re.findall(r"^#include ([<\"]\S+)", (ROOT / path).read_text(), re.MULTILINE)


def needless(files: list[Path]) -> list[Path]:
    """The headers in `dunlin/detail/` that no installed one includes."""
    used = {find(path, each) for path in files if "include" in path.parts for each in includes_of(path)}
    return [path for path in files if path.parent.name == "detail" and path not in used]


def main() -> None:
    for path, include in [
        ("core/src/io/a.cpp", "<dunlin/net/conn.hpp>"),
        ("core/src/fiber/a.cpp", '"sched/machine.hpp"'),
        ("core/src/poll/a.cpp", "<dunlin/detail/socket.hpp>"),
        ("net/src/tls/a.cpp", '"net/internal/acceptor.hpp"'),
        ("net/src/tls/a.cpp", '"core/src/sched/machine.hpp"'),
        ("http/src/client/a.cpp", '"server/exchange/server.hpp"'),
        ("http/src/server/h1/a.cpp", '"server/h2/session.hpp"'),
        ("http/include/dunlin/http/a.hpp", '"core/internal/log.hpp"'),
        ("http/src/client/a.cpp", "<dunlin/grpc/status.hpp>"),
        ("http/grpc/src/a.cpp", '"message/grpc_rules.hpp"'),
        ("http/grpc/src/a.cpp", "<dunlin/detail/buffer.hpp>"),
        ("net/redis/src/a.cpp", "<dunlin/postgres/error.hpp>"),
        ("net/postgres/src/a.cpp", "<dunlin/http/hub.hpp>"),
        ("examples/demo/a.cpp", "<dunlin/detail/buffer.hpp>"),
    ]:
        assert fault(Path(path), include), f"{include} in {path} was allowed"

    files = sorted(
        path.relative_to(ROOT) for top in [*LIBRARIES, "examples", "bench"] for path in (ROOT / top).rglob("*.?pp")
    )
    faults = [f"{path}: {each}: {why}" for path in files for each in includes_of(path) if (why := fault(path, each))]
    faults += [f"{path}: no installed header needs it, so it belongs in internal/" for path in needless(files)]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
