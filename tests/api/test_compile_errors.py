"""What must not compile, and what the compiler then says."""

import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HANDLER = "a handler takes (http::Request&)"

MISTAKES = {
    'app.get("/", [] { return http::text(""); });': HANDLER,
    'app.post("/", [](http::Request) { return http::text(""); });': HANDLER,
    'app.put("/", [](http::Request&) { return "text"; });': HANDLER,
    'std::ignore = http::serve(ctx, ":80", [](http::Request&) {});': HANDLER,
    'app.use([](http::Request&) { return http::text(""); });': "a middleware takes (http::Request&, http::Next)",
    'std::ignore = net::serve(ctx, ":80", [](net::Conn) {});': "a handler takes (const Context&, net::Conn)",
    'std::ignore = net::serve_hibernating(ctx, ":80", [](net::Conn&) {});': "on_open takes (const Context&",
    "go([] { return Result<>(); });": "nobody would see its error",
    "WaitGroup().go([] { return Result<int>(); });": "nobody would see its error",
    'const Key<int> key(std::string("name"));': "the name is not copied",
    "sleep(ctx, 1s);": "unused-result",
    "Result<> own(); own();": "unused-result",
    "Result<int> own_int(); own_int();": "unused-result",
    "sleep(1);": "give it a unit",
    "sleep(0.5);": "give it a unit",
    "sleep(1U);": "give it a unit",
}
PAIR = "struct Pair { std::string a; int b; }; Result<int> f(); Result<std::string> g();"
LEAKS = [
    'Pair p{"a", DUNLIN_TRY(f())};',
    'std::ignore = Pair{.a = "a", .b = DUNLIN_TRY(f()) + 1};',
    'std::vector<std::string> v{"a", DUNLIN_TRY(g())};',
]


def complaints(*lines):
    """All that the compiler says, and each of its errors."""
    source = "\n".join(["#include <dunlin/http.hpp>", "using namespace dunlin;", *lines])
    includes = [f"-I{ROOT}/{library}/include" for library in ("core", "net", "http")]
    command = [os.environ["CXX"], "-std=c++23", "-fsyntax-only", "-Werror=unused-result", *includes, "-xc++", "-"]
    said = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stderr
    return said, re.split(r"(?m)^\S+ error: ", said)[1:]


class CompileErrors(unittest.TestCase):
    def test_a_try_that_would_leak_is_refused(self):
        version = subprocess.check_output([os.environ["CXX"], "-dumpversion"], text=True).strip()
        if version != "12":
            self.skipTest("the guard is for g++ 12")
        said, errors = complaints(
            PAIR, *(f"Result<> leak{n}() {{ {code} return {{}}; }}" for n, code in enumerate(LEAKS))
        )
        self.assertEqual(sum("first give its value a name" in each for each in errors), len(LEAKS), said)

    def test_each_mistake_is_one_error_that_says_what_was_wanted(self):
        """They share a file, since the headers take most of the time."""
        said, errors = complaints(
            *(f"void mistake{n}(const Context& ctx, http::Router& app) {{ {code} }}" for n, code in enumerate(MISTAKES))
        )
        self.assertEqual(len(errors), len(MISTAKES), said)
        for words in set(MISTAKES.values()):
            self.assertEqual(sum(words in each for each in errors), list(MISTAKES.values()).count(words), said)


if __name__ == "__main__":
    unittest.main()
