"""The name and version of each program that has a part in a result."""

import re
import shutil

from .programs import ROOT, has_h2o, installed, output_of


def dunlin() -> str:
    # A source archive has no history to describe.
    if shutil.which("git") is None or not (ROOT / ".git").exists():
        return "dunlin (unknown revision)"
    return "dunlin " + output_of(["git", "-C", ROOT, "describe", "--always", "--dirty"], check=False)


def go() -> str:
    return "Go " + _version_of("go", "version")


def nginx() -> str:
    return "nginx " + _version_of("nginx", "-v")


def h2o() -> str:
    return debian("libh2o-evloop-dev") if has_h2o() else "no h2o"


def wrk() -> str:
    return "wrk " + _version_of("wrk", "--version")


def h2load() -> str:
    return "h2load " + _version_of("h2load", "--version")


def debian(pattern: str) -> str:
    """The first of the installed packages that match."""
    lines = output_of(["dpkg-query", "--show", "--showformat=${Package} ${Version}\\n", pattern]).splitlines()
    return next(line for line in lines if len(line.split()) == 2)


def of_libraries() -> list[str]:
    return [debian("librust-hyper*-dev"), debian("golang-github-valyala-fasthttp-dev")]


def _version_of(program: str, argument: str) -> str:
    # wrk prints its version and then exits with 1.
    number = re.search(r"\d+(\.\d+)+", output_of([installed(program), argument], check=False))
    return number[0] if number else "(unknown version)"
