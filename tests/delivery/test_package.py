"""The starter, copied out of the checkout and built in each way that the manual gives."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from support import BUILD, HANG_LIMIT, ROOT, curl, run, serving

KEY = "a key that is only for tests"

# Where ./dev leaves llhttp on Debian 12. A clone would otherwise download it.
LLHTTP = f"-DCMAKE_PREFIX_PATH={ROOT}/.deps/usr"
LOCK = "  const std::scoped_lock lock(visits.mutex);\n"


def must(*command, **options):
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}"
    return result.stdout


class Starter(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory()))
        self.source = shutil.copytree(ROOT / "examples" / "starter", self.folder / "my service")
        self.build = self.source / "build"

    def configure(self, *options):
        return must("cmake", "-S", self.source, "-B", self.build, *options)

    def compile(self):
        must("cmake", "--build", self.build, "--parallel", str(os.cpu_count()))

    def assert_serves(self, program=None, **options):
        with serving(program or self.build / "starter", "--listen=127.0.0.1:0", f"--key={KEY}", **options) as server:
            self.assertEqual(curl(f"{server.url}/hello/Ann"), (200, '{"message":"Hello, Ann!"}'))
            self.assertEqual(curl("-XPOST", f"-HX-API-Key: {KEY}", f"{server.url}/visits"), (200, '{"visits":1}'))
            self.assertEqual([curl("-XPOST", f"{server.url}/visits")[0], curl(f"{server.url}/docs")[0]], [401, 200])
            server.process.terminate()
            while (status := curl(f"{server.url}/readyz")[0]) == 200:
                pass
            self.assertEqual(status, 503)
            self.assertEqual(server.process.wait(HANG_LIMIT), 0)
        self.assertEqual(len(server.log), 1, "".join(server.log))

    def install(self, build):
        """The prefix is moved afterwards, which shows that nothing names it."""
        must("cmake", "--install", build, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / "prefix")

    def assert_links_by_pkg_config(self, prefix):
        [folder] = prefix.rglob("pkgconfig")
        environment = os.environ | {"PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}
        flags = shlex.split(must("pkg-config", "--cflags", "--libs", "dunlin", env=environment))
        must("g++", "-std=c++23", "main.cpp", "routes.cpp", *flags, "-o", "by-hand", cwd=self.source, env=environment)
        self.assert_serves(self.source / "by-hand", env=environment)

    def test_from_a_static_prefix(self):
        prefix = self.install(BUILD)
        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}", "-DBUILD_TESTING=OFF")
        self.compile()
        self.assert_serves()
        self.assert_links_by_pkg_config(prefix)
        self.assertIn("built without -fsanitize=thread", self.configure("-DCMAKE_CXX_FLAGS=-fsanitize=thread"))

    def test_from_a_shared_prefix(self):
        prefix = self.install(BUILD.parent / "shared")
        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}", "-DBUILD_TESTING=OFF")
        self.compile()
        self.assertIn(f"{prefix}/lib/libdunlin_core.so", must("ldd", self.build / "starter"))
        self.assert_serves()
        self.assert_links_by_pkg_config(prefix)

    def test_from_the_files_of_the_deb(self):
        [deb] = BUILD.glob("dunlin_*.deb")
        must("dpkg", "--extract", deb, self.folder / "root")
        self.source = self.folder / "root/usr/share/dunlin/starter"
        self.configure(f"-DCMAKE_PREFIX_PATH={self.folder}/root/usr", "-DBUILD_TESTING=OFF")
        self.compile()
        self.assertNotIn("protobuf", must("ldd", self.build / "starter"))
        self.assert_serves()

    def test_the_shortener_needs_only_the_prefix(self):
        prefix = self.install(BUILD)
        self.source = prefix / "share/dunlin/shortener"
        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_UNITY_BUILD=ON")
        self.compile()
        flags = "--listen=127.0.0.1:0", "--admin=127.0.0.1:0"
        with serving(self.source / "scratch.py", self.build / "shortener", *flags) as server:
            self.assertEqual(curl(f"{server.url}/nothing"), (404, "no such link\n"))

    def test_a_service_on_postgresql_and_redis_links_with_cmake_and_pkg_config(self):
        prefix = self.install(BUILD)
        source = ROOT / "examples/manual/orders.cpp"
        pages = (ROOT / f"docs/{name}.md" for name in ("postgres", "redis"))
        lists = "".join(re.findall(r"(?s)```cmake\n(.*?)```", page.read_text())[0] for page in pages)
        head = f'cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nadd_executable(app "{source}")\n'
        (self.source / "CMakeLists.txt").write_text(head + lists)
        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
        self.compile()
        [folder] = prefix.rglob("pkgconfig")
        names = "dunlin-postgres", "dunlin-redis", "dunlin-http"
        flags = must("pkg-config", "--cflags", "--libs", *names, env=os.environ | {"PKG_CONFIG_PATH": str(folder)})
        must("g++", "-std=c++23", source, *shlex.split(flags), "-o", self.folder / "by-hand")
        for program in self.build / "app", self.folder / "by-hand":
            self.assertIn("cannot connect to PostgreSQL", run(program, f"host='{self.folder}'", "").stderr)

    def test_a_grpc_service_needs_only_the_prefix(self):
        self.source = shutil.copytree(ROOT / "examples" / "grpc", self.folder / "my echo")
        [lists] = re.findall(r"(?s)```cmake\n(.*?)```", (ROOT / "docs/grpc.md").read_text())
        (self.source / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.25)\nproject(echo CXX)\n{lists}")
        self.configure(f"-DCMAKE_PREFIX_PATH={self.install(BUILD)}")
        self.compile()
        with serving(self.build / "server", "--listen", "127.0.0.1:0") as server:
            self.assertIn("Say: one", must(BUILD / "bin/example-grpc-client", server.url))

    def assert_ordinary_code_is_safe(self, program, **variables):
        for poller in ("io_uring", "epoll"):
            environment = os.environ | variables | {"DUNLIN_ORDINARY": str(program), "DUNLIN_POLLER": poller}
            must(sys.executable, "-B", ROOT / "tests/programs/test_ordinary.py", "-k", "locks", env=environment)

    def test_ordinary_code_is_safe_with_cmake_and_link_time_optimization(self):
        self.source = ROOT / "tests/programs/ordinary"
        options = "-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"
        self.configure(f"-DCMAKE_PREFIX_PATH={self.install(BUILD)}", *options)
        self.compile()
        self.assert_ordinary_code_is_safe(self.build / "ordinary-server")
        self.assert_ordinary_code_is_safe(self.build / "ordinary-server", LD_PRELOAD="libjemalloc.so.2")

    def test_ordinary_code_is_safe_with_pkg_config_and_stripped(self):
        source = ROOT / "tests/programs/ordinary"
        must("g++", "-O2", "-shared", "-fPIC", source / "library.cpp", "-o", self.folder / "libplain.so")
        must("g++", "-O2", "-shared", "-fPIC", source / "plugin.cpp", "-o", self.folder / "libplugin.so")
        for build in BUILD, BUILD.parent / "shared":
            shutil.rmtree(self.folder / "prefix", ignore_errors=True)
            [folder] = self.install(build).rglob("pkgconfig")
            variables = {"PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": f"{folder.parent}:{self.folder}"}
            flags = shlex.split(must("pkg-config", "--cflags", "--libs", "dunlin", env=os.environ | variables))
            inputs = source / "server.cpp", f"-L{self.folder}", "-lplain", "-ljemalloc", *flags
            must("g++", "-std=c++23", "-O2", "-s", *inputs, "-o", self.folder / "by-hand", env=os.environ | variables)
            self.assert_ordinary_code_is_safe(self.folder / "by-hand", **variables)

    def assert_brings_only_libraries(self):
        targets = must("cmake", "--build", self.build, "--target", "help")
        self.assertIn("dunlin_http", targets)
        self.assertNotRegex(targets, "dunlin-|example-")
        must("cmake", "--install", self.build, "--prefix", self.folder / "installed")
        self.assertFalse((self.folder / "installed").exists())

    def test_as_a_subdirectory(self):
        lists = self.source / "CMakeLists.txt"
        lists.write_text(lists.read_text().replace("find_package(dunlin REQUIRED)", f"add_subdirectory({ROOT} dunlin)"))
        self.configure(LLHTTP, "-DBUILD_TESTING=OFF")
        self.assert_brings_only_libraries()
        self.compile()  # one file at a time, which no preset does with g++
        self.assert_serves()

    def make_repository(self):
        """Of the checkout as it is, with what has not been committed."""
        repository = self.folder / "dunlin.git"
        git = "git", f"--git-dir={repository}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="
        must("git", "init", "--bare", "--initial-branch=main", repository)
        must(*git, "add", "--all")
        must(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Copy the checkout")
        return repository

    def build_from_git_with(self, sanitizer):
        source = f"-DDUNLIN_GIT_URL=file://{self.make_repository()}", LLHTTP
        self.configure(*source, f"-DCMAKE_CXX_FLAGS=-g1 -fsanitize={sanitizer}", "-DCMAKE_UNITY_BUILD=ON")
        self.assert_brings_only_libraries()
        self.compile()
        must("ctest", "--test-dir", self.build, "--no-tests=error", "--output-on-failure")
        self.assert_serves()

    def report_after_changing_the_lock_to(self, line):
        routes = self.source / "routes.cpp"
        self.assertIn(LOCK, routes.read_text())
        routes.write_text(routes.read_text().replace(LOCK, line))
        self.compile()
        return run(self.build / "starter-test", has_planted_fault=True).stderr

    def test_from_git_under_asan_it_is_clean_until_a_fault_is_planted(self):
        self.build_from_git_with("address")
        report = self.report_after_changing_the_lock_to("  int* gone = new int;\n  delete gone;\n  *gone = 1;\n")
        self.assertRegex(report, r"(?s)heap-use-after-free.*count_visit")

    def test_from_git_under_tsan_it_is_clean_until_a_race_is_planted(self):
        self.build_from_git_with("thread")
        self.assertRegex(self.report_after_changing_the_lock_to(""), r"(?s)ThreadSanitizer: data race.*count_visit")


if __name__ == "__main__":
    unittest.main()
