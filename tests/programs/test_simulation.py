import os
import re
import unittest

from support import BUILD, run

EXAMPLE = BUILD / "bin" / "example-double-charge"


def events_in(text):
    return re.findall(r"(?m)^ +\d+\.\d{6}s .*", text)


class DoubleCharge(unittest.TestCase):
    def test_is_found_and_is_replayed_exactly_in_other_processes_and_under_gdb(self):
        found = run(EXAMPLE)
        self.assertEqual(found.returncode, 1)
        self.assertIn("the card was charged twice", found.stderr)
        seed = re.search(r"DUNLIN_SEED=(\d+)", found.stderr)[1]
        replaying = {**os.environ, "DUNLIN_SEED": seed}

        replays = {run(EXAMPLE, env=replaying).stderr for _ in range(20)}
        self.assertEqual(len(replays), 1)
        [replay] = replays
        self.assertTrue(replay.endswith(found.stderr))

        commands = ["break dunlin::sim::heal", "run", "print 'dunlin::detail::simulated_seed'", "continue"]
        debugged = run(
            *("gdb", "-nx", "-batch", "-ex=set breakpoint pending on", *(f"-ex={each}" for each in commands), EXAMPLE),
            env={**replaying, "ASAN_OPTIONS": "detect_leaks=0"},  # its checker does not work under a debugger
        )
        self.assertIn("Breakpoint 1", debugged.stdout)
        self.assertEqual(events_in(debugged.stderr), events_in(replay))

    def test_is_gone_once_it_is_fixed(self):
        fixed = run(EXAMPLE, "--fixed", env={**os.environ, "DUNLIN_SEEDS": "300", "HTTP_PROXY": "http://localhost:1"})
        self.assertEqual(fixed.returncode, 0, fixed.stderr)
        self.assertIn("300 seeds passed", fixed.stdout)

    def test_a_seed_that_is_no_number_is_refused(self):
        self.assertIn("DUNLIN_SEED must be a whole number", run(EXAMPLE, env={**os.environ, "DUNLIN_SEED": "x"}).stderr)


if __name__ == "__main__":
    unittest.main()
