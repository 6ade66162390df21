"""What must not compile, and what the compiler then says."""

import os
import re
import subprocess
import unittest
from itertools import groupby, pairwise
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
    "std::ignore = sleep(ctx, 1);": "give it a unit",
    "std::ignore = ctx.with_timeout(5);": "give it a unit",
    "go([](const Context&) {});": "capture what it needs",
    "go([](int) {}, 1);": "capture what it needs",
    "WaitGroup().go([](const Context&) {});": "capture what it needs",
    "run([](Context&) {});": "run takes a function of",
    "ErrGroup(ctx).go([] { return Result<int>(); });": "use async",
    "std::ignore = WorkerPool().submit(ctx, [] { return 1; });": "use call",
    'std::ignore = fail(404, "no such note");': "write http::fail",
    'std::ignore = fail("no such note");': "needs a code too",
    "std::ignore = http::text(Result<std::string>());": "text(DUNLIN_TRY(result))",
    'std::ignore = http::json({{"a", 1}, {"b", "c"}});': "add #include <dunlin/http/json.hpp>",
    "std::ignore = http::json(ctx, 201);": "add #include <dunlin/http/json.hpp>",
    "extern http::Request req; std::ignore = http::read_json<int>(req);": "add #include <dunlin/http/json.hpp>",
    'std::ignore = http::parse_json<int>("1");': "add #include <dunlin/http/json.hpp>",
}

JSON = """#include <dunlin/http/json.hpp>
#include <map>
template <int> struct Plain { int a; };
enum class Written { a };
enum class Read { a };
struct Tree { std::vector<Tree> children; std::map<std::string, std::optional<Plain<0>>> leaves; };
BOOST_DESCRIBE_STRUCT(Tree, (), (children, leaves))
struct Holder { std::vector<Plain<1>> parts; };
BOOST_DESCRIBE_STRUCT(Holder, (), (parts))
"""
JSON_MISTAKES = {
    "std::ignore = http::json(Plain<2>());": "add BOOST_DESCRIBE_STRUCT",
    "std::ignore = http::json(Tree());": "add BOOST_DESCRIBE_STRUCT",
    'std::ignore = http::parse_json<Plain<3>>("");': "add BOOST_DESCRIBE_STRUCT",
    "std::ignore = http::json(Written::a);": "add BOOST_DESCRIBE_ENUM",
    'std::ignore = http::parse_json<Read>("");': "add BOOST_DESCRIBE_ENUM",
    "std::ignore = http::json(Result<int>());": "json(DUNLIN_TRY(result))",
}

# The compiler goes on to other errors after these.
TRY_MISTAKES = {
    'auto handler = [] { DUNLIN_TRY(f()); return http::text(""); };': "give the lambda a return type",
    "auto task = [] { DUNLIN_TRY(f()); };": "give the lambda a return type",
    "auto late = [] { if (f()) return 0; DUNLIN_TRY(f()); return 1; };": "to_return_Result",
    'http::Response plain() { DUNLIN_TRY(f()); return http::text(""); }': "to_return_Result",
    "Result<> optional() { DUNLIN_TRY(std::optional(1)); return {}; }": "DUNLIN_TRY takes a Result",
}
PAIR = "struct Pair { std::string a; int b; }; Result<int> f(); Result<std::string> g();"
LEAKS = [
    'Pair p{"a", DUNLIN_TRY(f())};',
    'std::ignore = Pair{.a = "a", .b = DUNLIN_TRY(f()) + 1};',
    'std::vector<std::string> v{"a", DUNLIN_TRY(g())};',
]


def complaints(*lines, standard="c++23"):
    """All that the compiler says, and each of its errors."""
    source = "\n".join(["#include <dunlin/http.hpp>", "using namespace dunlin;", *lines])
    includes = [f"-I{ROOT}/{library}/include" for library in ("core", "net", "http")]
    command = [os.environ["CXX"], f"-std={standard}", "-fsyntax-only", "-Werror=unused-result", *includes, "-xc++", "-"]
    if "clang" in command[0]:
        command.append("-ferror-limit=0")
    said = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stderr
    errors = re.split(r"(?m)^(?=\S+ error: )", said)[1:]
    # A compiler may report one call of an unavailable function twice.
    return said, [
        next(same)
        for _, same in groupby(errors, lambda error: error.partition(" ")[0] if "unavailable" in error else error)
    ]


class CompileErrors(unittest.TestCase):
    def test_a_try_that_would_leak_is_refused(self):
        version = subprocess.check_output([os.environ["CXX"], "-dumpversion"], text=True).strip()
        if version != "12":
            self.skipTest("the guard is for g++ 12")
        said, errors = complaints(
            PAIR, *(f"Result<> leak{n}() {{ {code} return {{}}; }}" for n, code in enumerate(LEAKS))
        )
        self.assertEqual(sum("first give its value a name" in each for each in errors), len(LEAKS), said)

    def assert_one_error_each(self, mistakes, prelude=""):
        """They share a file, since the headers take most of the time."""
        said, errors = complaints(
            prelude,
            *(
                f"void mistake{n}(const Context& ctx, http::Router& app) {{ {code} }}"
                for n, code in enumerate(mistakes)
            ),
        )
        self.assertEqual(len(errors), len(mistakes), said)
        for words in set(mistakes.values()):
            self.assertEqual(
                sum(words in each for each in errors), list(mistakes.values()).count(words), f"{words}\n{said}"
            )

    def test_each_mistake_is_one_error_that_says_what_was_wanted(self):
        self.assert_one_error_each(MISTAKES)

    def test_so_is_each_mistake_with_json(self):
        self.assert_one_error_each(JSON_MISTAKES, JSON)
        # Alone, since g++ 16 does not look this deep once it has found an error.
        nested = "extern http::Request req; std::ignore = http::read_json<Holder>(req);"
        self.assert_one_error_each({nested: "add BOOST_DESCRIBE_STRUCT"}, JSON)

    def test_the_first_error_of_a_misplaced_try_says_what_was_wanted(self):
        said, errors = complaints(
            "Result<int> f();", *(f'{code}\nstatic_assert(false, "next");' for code in TRY_MISTAKES)
        )
        first_lines = [error.partition("\n")[0] for error in errors]
        firsts = [line for before, line in pairwise(["next", *first_lines]) if before.endswith("next")]
        for words, line in zip(TRY_MISTAKES.values(), firsts, strict=True):
            self.assertIn(words, line, said)

    def test_a_try_in_a_void_function_shows_what_was_wanted(self):
        """No code can change the compiler's own first line for this, but the compiler shows the macro's line."""
        said, errors = complaints("Result<int> f();", "void nothing() { DUNLIN_TRY(f()); }")
        self.assertIn("the function must return a Result", errors[0], said)

    def test_a_program_keeps_the_calls_of_its_own_functions(self):
        said, errors = complaints(
            "#include <dunlin/http/json.hpp>",
            "struct Job {}; int run(const Context&); int run(const Job&); void go(const Job&, int);",
            "void fail(const std::string&);",
            'void call(Context ctx, Job job) { run(ctx.with_timeout(5s)); run(job); go(job, 1); fail("oops"); }',
            "struct Node { std::vector<Node> next; std::optional<std::string> name; std::array<int, 2> at; };",
            "BOOST_DESCRIBE_STRUCT(Node, (), (next, name, at))",
            'auto written = {http::json(Node()), http::json("text"), http::json(boost::json::object())};',
            "std::expected<int, Error> plain(Result<int> r) { return DUNLIN_TRY(r); }",
            "struct Own { Own(Error); }; std::expected<int, Own> own(Result<int> r) { return DUNLIN_TRY(r); }",
        )
        self.assertEqual(errors, [], said)

    def test_an_older_standard_is_named_first(self):
        said, errors = complaints(standard="c++20")
        self.assertIn("compile with -std=c++23", errors[0], said[:2000])


if __name__ == "__main__":
    unittest.main()
