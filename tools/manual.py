"""Checks that the manual's code is that of files which are compiled, and that its links lead somewhere.

In a page, the line before a block names its source: <!-- examples/hello.cpp --> for a whole file, or
<!-- examples/manual/http.cpp#routes --> for a region. A cpp block must have one, and any other may.

In the source, a region lies between the lines `// [routes]` and `// [/routes]`, or the same with `#`. Regions may
nest. One that is opened again is shown in pieces, each dedented, with an empty line between them.
"""

import argparse
import re
import subprocess
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("*.cpp", "*.hpp", "*.cmake", "*CMakeLists.txt")
CPP = ("cpp", "c++", "cxx", "cc", "hpp")

MARKER = re.compile(r"\s*(?://|#) \[(?P<closes>/?)(?P<name>[a-z0-9-]+)\]\s*")
BLOCK = re.compile(
    r"^(?: *<!-- (?P<source>\S+) -->\n)?(?P<indent> *)(?P<fence>```+) *(?P<language>[^\s`]*)[^\n`]*\n"
    r"(?P<code>(?s:.*?))^ *(?P=fence)$",
    re.MULTILINE,
)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)", re.MULTILINE)


@dataclass
class Region:
    line: int
    pieces: list[str] = field(default_factory=list)
    used: bool = False


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def prose(text: str) -> str:
    """The page with its blocks emptied, so that lines keep their numbers."""
    return BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)


def anchors(page: Path) -> Iterator[str]:
    """As GitHub makes them from the headings."""
    seen: Counter[str] = Counter()
    for heading in re.findall(r"(?m)^#+ +(.*\S)", prose(page.read_text())):
        name = re.sub(r"\]\([^)]*\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


class Manual:
    def __init__(self) -> None:
        self.failed = False
        self._regions: dict[Path, dict[str, Region]] = {}

    def complain(self, path: Path, line: int, message: str) -> None:
        self.failed = True
        print(f"{path.relative_to(ROOT)}:{line}: {message}", file=sys.stderr)

    def regions(self, path: Path) -> dict[str, Region]:
        """The whole file is the region without a name."""
        if path in self._regions:
            return self._regions[path]
        regions = self._regions[path] = {"": Region(1, used=True)}
        kept: list[str] = []
        starts: dict[str, int] = {}
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if not (marker := MARKER.fullmatch(line)):
                kept.append(f"{line}\n")
                continue
            name = marker["name"]
            if marker["closes"] and name in starts:
                regions[name].pieces.append(textwrap.dedent("".join(kept[starts.pop(name) :])))
            elif marker["closes"] or name in starts:
                self.complain(path, number, f"the region {name} is {'not' if marker['closes'] else 'already'} open")
            else:
                starts[name] = len(kept)
                regions.setdefault(name, Region(number))
        for name in starts:
            self.complain(path, regions[name].line, f"the region {name} is never closed")
        regions[""].pieces.append("".join(kept))
        return regions

    def code_for(self, page: Path, block: re.Match[str]) -> str | None:
        """What the block should hold, if it has a source."""
        line = line_of(block.string, block.start())
        if not block["source"]:
            if block["language"].lower() in CPP:
                self.complain(page, line, "a cpp block needs <!-- path#region --> on the line before it")
            return None
        file, _, name = block["source"].partition("#")
        if not (ROOT / file).is_file():
            self.complain(page, line, f"there is no file {file}")
            return None
        region = self.regions(ROOT / file).get(name)
        if region is None or not region.pieces:
            self.complain(page, line, f"{file} has no region {name}")
            return None
        region.used = True
        return textwrap.indent("\n\n".join(piece.strip("\n") for piece in region.pieces) + "\n", block["indent"])

    def check_blocks(self, page: Path, write: bool) -> None:
        text = page.read_text()

        def refresh(block: re.Match[str]) -> str:
            code = self.code_for(page, block)
            if code is None or code == block["code"]:
                return block[0]
            if not write:
                message = f"the block differs from {block['source']}; tools/manual.py --write copies it"
                self.complain(page, line_of(text, block.start()), message)
            return text[block.start() : block.start("code")] + code + text[block.end("code") : block.end()]

        if fence := re.search(r"(?m)^ *```", outside := prose(text)):
            self.complain(page, line_of(outside, fence.start()), "the block is never closed")
        fresh = BLOCK.sub(refresh, text)
        if write and fresh != text:
            page.write_text(fresh)

    def check_links(self, page: Path) -> None:
        text = re.sub(r"`[^`\n]*`", "", prose(page.read_text()))
        for link in LINK.finditer(text):
            address = link[1] or link[2]
            if re.match(r"[a-z]+:", address):
                continue
            file, _, anchor = unquote(address).partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                self.complain(page, line_of(text, link.start()), f"the link {address} leads nowhere")

    def check_unused(self) -> None:
        command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *SOURCES]
        listed = {ROOT / name for name in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()}
        for path in sorted(filter(Path.is_file, listed | set(self._regions))):
            for name, region in self.regions(path).items():
                if not region.used:
                    self.complain(path, region.line, f"no page shows the region {name}")


def main() -> int:
    every_page = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true", help="copy the code into the pages")
    parser.add_argument("pages", nargs="*", help="only these, as docs/http.md or http; unused regions are then allowed")
    arguments = parser.parse_args()
    by_name = {page.stem: page for page in every_page}
    if unknown := [name for name in arguments.pages if Path(name).stem not in by_name]:
        parser.error(f"{unknown[0]} is not a page of the manual")

    manual = Manual()
    for page in [by_name[Path(name).stem] for name in arguments.pages] or every_page:
        manual.check_blocks(page, arguments.write)
        manual.check_links(page)
    if not arguments.pages:
        manual.check_unused()
    return int(manual.failed)


if __name__ == "__main__":
    sys.exit(main())
