"""Fails on an include that points upward: from one library to a later one, or inside src/ to a later folder."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

LAYERS = {
    "core": [
        "base",
        "fiber",
        "timer",
        "poll",
        "sched",
        "sync",
        "io",
        "task",
        "file",
        "metrics",
        "process",
        "diag",
        "runtime",
    ],
    "net": ["address", "tls", "socket", "resolver", "listener", "dialer", "serve"],
    "http": [
        "message",
        "content",
        "wire",
        "routing",
        "server",
        "h2",
        "h1",
        "client",
        "push",
        "websocket",
        "files",
        "middleware",
        "admin",
        "testing",
    ],
}


def fault(path, include):
    """Why the file at `path` may not have `include`, which comes with its brackets or quotes; or None."""
    library, part, folder, *_ = path.parts
    name = include[1:-1]
    if include.startswith("<dunlin/"):
        allowed = list(LAYERS)[: list(LAYERS).index(library) + 1]
        if not any((ROOT / each / "include" / name).exists() for each in allowed):
            return f"{library} may use only {', '.join(allowed)}"
    elif include.startswith('"'):
        if part != "src":
            return "a public header may not use a private one"
        folders = LAYERS[library]
        if folder not in folders:
            return f"{folder} has no place in the order"
        if name.split("/")[0] not in folders[: folders.index(folder) + 1] or ".." in name:
            return f"{folder} may use only itself and the folders before it"
    return None


def main():
    assert fault(Path("core/src/io/a.cpp"), "<dunlin/net/conn.hpp>")
    assert fault(Path("core/src/fiber/a.cpp"), '"sched/machine.hpp"')
    faults = [
        f"{path.relative_to(ROOT)}: {include}: {why}"
        for library in LAYERS
        for path in sorted((ROOT / library).rglob("*.?pp"))
        for include in re.findall(r"^#include (\S+)", path.read_text(), re.MULTILINE)
        if (why := fault(path.relative_to(ROOT), include))
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
