"""Checks that the README's table of figures is the one that docs/benchmarks.md and docs/scale.md give."""

import argparse
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TABLE_IN_README = re.compile(r"(?s)(?<=<!-- tools/figures.py -->\n).*?(?=\n\n)")

Row = dict[str, str]


def table(page: str, heading: str, first_column: str) -> dict[str, Row]:
    """By each row's first cell, and then by column. A cell loses its bold type and its quartiles."""
    text = (ROOT / "docs" / page).read_text()
    found = re.search(rf"(?ms)^## {re.escape(heading)}.*?^(\| *{re.escape(first_column)} *\|.*?)\n(?!\|)", text)
    if found is None:
        sys.exit(f'docs/{page} has no table of "{first_column}" under the heading "{heading}"')
    columns, _rule, *rows = (
        [re.sub(r"\*\*| \([\d.,-]+\)", "", cell).strip() for cell in line[1:-1].split("|")]
        for line in found[1].splitlines()
    )
    return {row[0]: dict(zip(columns, row, strict=True)) for row in rows}


def span(cells: Iterable[str]) -> str:
    ordered = sorted(cells, key=lambda cell: float(cell.replace(",", "")))
    return f"{ordered[0]} to {ordered[-1]}"


def ratios(rows: Collection[Row]) -> str:
    return "; ".join(f"{span(row[f'÷ {peer}'] for row in rows)} of {peer}'s" for peer in ("nginx", "h2o", "Go"))


def figures() -> list[tuple[str, str, str]]:
    workloads = table("benchmarks.md", "`http`", "Workload")
    http = [workloads[name] for name in ("Plaintext", "JSON", "A browser's headers, 200 routes")]
    http2 = table("benchmarks.md", "`http2`", "Streams").values()
    idle = {
        name: row["Growth per connection, bytes"] for name, row in table("benchmarks.md", "`idle`", "Server").items()
    }
    crowd = table("scale.md", "The cost of a connection", "1,000,000 established")
    own = [crowd["dunlin on io_uring"], crowd["dunlin on epoll"]]
    micro = table("benchmarks.md", "`micro`", "Operation")["spawn at 2 Ps"]
    parked = {
        name: row["Growth per goroutine, bytes"] for name, row in table("benchmarks.md", "`parked`", "Runtime").items()
    }
    loops = [
        row for name, row in table("benchmarks.md", "`stalls`", "Beside").items() if name.startswith("eight loops")
    ]
    overloads = table("benchmarks.md", "`overload`", "Load").values()
    goodputs = [row["Goodput, %"].split(" / ") for row in overloads]
    return [
        ("CPU time for a small HTTP/1.1 request", span(row["io_uring, µs"] for row in http) + " µs", ratios(http)),
        ("CPU time for a small HTTP/2 request", span(row["io_uring, µs"] for row in http2) + " µs", ratios(http2)),
        (
            "Memory for an idle connection",
            f"{idle['dunlin on io_uring']} B",
            f"nginx {idle['nginx']} B; Go {idle['Go net/http']} B",
        ),
        (
            "Memory for [a million of them](docs/scale.md)",
            f"{span(row['Process, MB'] for row in own)} MB in {own[0]['Processes']} processes, and "
            f"{span(row['Kernel, MB'] for row in own)} MB in the kernel for both ends",
            f"nginx {crowd['nginx']['Process, MB']} MB in {crowd['nginx']['Processes']} processes",
        ),
        ("Starting and joining a goroutine", f"{micro['dunlin, ns']} ns", f"Go {micro['Go, ns']} ns"),
        ("Memory for a waiting goroutine", f"{parked['dunlin']} B", f"Go {parked['Go']} B"),
        (
            "p99 latency beside eight busy loops, with one [P](docs/glossary.md#p)",
            span([row[poller] for row in loops for poller in ("io_uring", "epoll")]) + " ms",
            f"Go {span([row['Go'] for row in loops])} ms",
        ),
        (
            "Answers in time under 2 to 5 times too much load, as a share of capacity",
            span([each for pair in goodputs for each in pair]) + "%",
            f"Go {span([row['Go: goodput, %'] for row in overloads])}%",
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="write the table into the README")
    arguments = parser.parse_args()

    wanted = "\n".join(["| | dunlin | Others |", "|---|---|---|", *(f"| {' | '.join(row)} |" for row in figures())])
    readme = ROOT / "README.md"
    text = readme.read_text()
    present = TABLE_IN_README.search(text)
    if present is None:
        sys.exit("README.md has no line <!-- tools/figures.py --> before its table of figures")
    if present[0] == wanted:
        return 0
    if not arguments.write:
        sys.exit("README.md: the figures differ from the manual's; tools/figures.py --write copies them")
    readme.write_text(text[: present.start()] + wanted + text[present.end() :])
    return 0


if __name__ == "__main__":
    sys.exit(main())
