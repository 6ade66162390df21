"""Each step of the program in docs/goroutines.md does what the page says."""

import errno
import os
import signal
import subprocess
import tempfile
import unittest
from contextlib import contextmanager
from pathlib import Path

from support import BUILD, HANG_LIMIT, Server, run, wait_until

PROGRAM = BUILD.resolve() / "bin" / "example-goroutines"
STEPS_WITHOUT_A_DEADLINE = range(1, 7)
MISSING = "dunlin: open missing.txt: No such file or directory\n"


class Goroutines(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "a.txt").write_text("one two three\n")
        (self.folder / "b.txt").write_text("four five\n")
        os.mkfifo(self.folder / "slow")

    def count(self, step, *paths):
        return run(PROGRAM, str(step), *paths, cwd=self.folder)

    @contextmanager
    def counting(self, step, *paths):
        program = Server([PROGRAM, str(step), *paths], cwd=self.folder, stdout=subprocess.PIPE)
        with program.process.stdout:
            try:
                yield program
                program.assert_sanitizers_quiet()
            finally:
                program.kill()

    def open_pipe(self):
        """Returns once the program has opened the other end."""

        def attempt():
            try:
                return os.open(self.folder / "slow", os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                return None

        return os.fdopen(wait_until(attempt), "w")

    def assert_fails(self, result, message):
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn(message, result.stderr)
        self.assertNotIn("abandoning", result.stderr)

    def test_every_step_gives_the_same_counts(self):
        for step in STEPS_WITHOUT_A_DEADLINE:
            with self.subTest(step=step):
                result = self.count(step, "b.txt", "a.txt")
                self.assertEqual((result.returncode, result.stdout), (0, "3 a.txt\n2 b.txt\n"))

    def test_every_step_counts_more_files_than_the_limit_of_the_group(self):
        sizes = {f"{words:02}.txt": words for words in range(50)}
        for name, words in sizes.items():
            (self.folder / name).write_text("word " * words)
        for step in STEPS_WITHOUT_A_DEADLINE:
            with self.subTest(step=step):
                lines = self.count(step, *sizes).stdout.splitlines()
                self.assertEqual(lines, [f"{words} {name}" for name, words in sizes.items()])

    def test_every_step_accepts_no_files(self):
        for step in STEPS_WITHOUT_A_DEADLINE:
            with self.subTest(step=step):
                result = self.count(step)
                self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_every_step_reports_a_missing_file(self):
        for step in STEPS_WITHOUT_A_DEADLINE:
            with self.subTest(step=step):
                self.assert_fails(self.count(step, "a.txt", "missing.txt", "b.txt"), MISSING)

    def test_from_step_4_an_error_cancels_the_other_reads(self):
        for step in (4, 5, 6):
            with self.subTest(step=step):
                self.assert_fails(self.count(step, "slow", "missing.txt"), MISSING)

    def test_ctrl_c_stops_every_step(self):
        for step in STEPS_WITHOUT_A_DEADLINE:
            with self.subTest(step=step), self.counting(step, "slow") as program, self.open_pipe():
                program.process.send_signal(signal.SIGINT)
                program.await_log("cancell?ed")
                self.assertEqual(program.process.wait(HANG_LIMIT), 1)

    def test_select_shows_progress_while_a_file_is_slow(self):
        with self.counting(6, "a.txt", "b.txt", "slow") as program:
            program.await_log("^counted 2 of 3 files$")
            with self.open_pipe() as pipe:
                pipe.write("six\n")
            self.assertEqual(program.process.wait(HANG_LIMIT), 0)
            self.assertEqual(program.process.stdout.read(), "3 a.txt\n2 b.txt\n1 slow\n")

    def test_the_deadline_reaches_the_read(self):
        self.assert_fails(self.count(7, "slow"), "dunlin: open slow: deadline exceeded\n")

    def test_an_unknown_step_gets_the_usage(self):
        result = self.count(8)
        self.assertEqual(result.returncode, 2)
        self.assertIn("usage:", result.stderr)


if __name__ == "__main__":
    unittest.main()
