"""The worker, on programs that log their calls and advance a mock clock."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

WORKER = Path(__file__).parent.parent / "worker.py"

PROGRAM = """\
import sys, time
import mock_library

now = 0
time.mock_clock = lambda: now

def generate_inputs(seed):
    global now
    now += 100
    return seed

def run(seed):
    global now
    now += 2
    print(seed, file=sys.stderr)
    return seed * 10
"""


class WorkerTests(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.directory / "mock_library.py").touch()

    def run_worker(self, program=PROGRAM, **overrides):
        (self.directory / "program.py").write_text(program)
        options = {
            "program": str(self.directory / "program.py"),
            "library_directory": str(self.directory),
            "bytecode_directory": str(self.directory / "bytecode"),
            "new_inputs": False,
            "warmup_seconds": 5,
            "value_count": 2,
            "clock": "mock_clock",
        }
        command = [sys.executable, "-B", WORKER, json.dumps(options | overrides)]
        return subprocess.run(command, capture_output=True, text=True)

    def test_replayed_inputs(self):
        result = self.run_worker()
        self.assertEqual(result.stderr.split(), ["1"] * 5)
        output = json.loads(result.stdout)
        self.assertEqual((output["first_seconds"], output["values"]), (2, [2, 2]))
        self.assertEqual(output["checksums"], [[1, "10"]])

    def test_measured_seeds_do_not_depend_on_the_warmup(self):
        for warmup_seconds, seeds in ((0, "1 2 3"), (5, "1 1000 1001 2 3")):
            with self.subTest(warmup_seconds):
                result = self.run_worker(new_inputs=True, warmup_seconds=warmup_seconds)
                self.assertEqual(result.stderr.split(), seeds.split())
                output = json.loads(result.stdout)
                self.assertEqual(output["values"], [2, 2])
                self.assertEqual(output["checksums"][:3], [[1, "10"], [2, "20"], [3, "30"]])

    def test_warmup_factor(self):
        result = self.run_worker(PROGRAM + "WARMUP_FACTOR = 4", value_count=0)
        self.assertEqual(len(result.stderr.split()), 10)

    def test_bytecode_is_cached_outside_the_libraries(self):
        self.run_worker()
        (path,) = self.directory.rglob("mock_library.*.pyc")
        self.assertTrue(path.is_relative_to(self.directory / "bytecode"))

    def test_library_that_does_not_compile_is_unsupported(self):
        (self.directory / "mock_library.py").write_text("new syntax")
        self.assertIn("SyntaxError", json.loads(self.run_worker().stdout)["unsupported"])

    def test_other_errors_fail(self):
        self.assertEqual(self.run_worker("1 / 0").returncode, 1)
        self.assertEqual(self.run_worker(library_directory=None).returncode, 1)
