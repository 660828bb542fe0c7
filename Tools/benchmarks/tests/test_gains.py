"""gains.py, on a mock interpreter and a mock valgrind that report fixed measurements."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOLS = Path(__file__).parent.parent

# Each disabled switch multiplies the time, and the first call is an outlier.
MOCK_PYTHON = """
import os, sys
disabled = os.environ["PYTHON_JIT_DISABLE"]
checksum = len(disabled) if "WRONG_CHECKSUM" in os.environ else 7
seconds = {"": 1, "null_stores": 3, "virtual_objects": 2, "super": 5}.get(disabled, 2.5)
for index, _ in enumerate(sys.stdin):
    print(seconds if index else 100, checksum, flush=True)
"""
MOCK_VALGRIND = """
import os, pathlib, sys
prefix = sys.argv[4].removeprefix("--callgrind-out-file=")
count = 1000 + 100 * len(os.environ["PYTHON_JIT_DISABLE"])
for number, total in ((1, 7), (2, 7), (3, count)):
    pathlib.Path(f"{prefix}.{number}").write_text(f"events: Ir\\ntotals: {total}\\n")
os.execvp(sys.argv[5], sys.argv[5:])
"""


class GainsTests(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, source in (("python", MOCK_PYTHON), ("valgrind", MOCK_VALGRIND)):
            (self.directory / name).write_text(f"#!{sys.executable}{source}")
            (self.directory / name).chmod(0o755)

    def run_gains(self, *options, **variables):
        return subprocess.run(
            [sys.executable, "-B", TOOLS / "gains.py", "python", "--rounds=2", *options],
            env=os.environ | {"PATH": str(self.directory)} | variables,
            capture_output=True,
            text=True,
        )

    def test_each_comparison_has_its_own_switches(self):
        result = self.run_gains("-b", "super_chain")
        rows = [line.split()[1:] for line in result.stdout.splitlines() if "construct/" in line]
        self.assertEqual(
            rows,
            [
                ["2,100", "1,000", "2.100", "3.000", "±0.0%"],
                ["3,700", "2,500", "1.480", "1.250", "±0.0%"],
                ["1,500", "1,000", "1.500", "5.000", "±0.0%"],
            ],
            result.stderr,
        )

    def test_wrong_checksum_stops_the_run(self):
        result = self.run_gains(WRONG_CHECKSUM="1")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"construct/\w+ gave 0, and earlier 11")

    def test_worker_shortens_the_program_by_its_first_constant(self):
        program = self.directory / "program.py"
        program.write_text("LAPS = 50\nSIZE = 30\ndef run(): return LAPS, SIZE")
        command = [sys.executable, "-B", TOOLS / "gains_worker.py", program]
        output = subprocess.check_output(command, input="\n\n", text=True)
        self.assertRegex(output, r"\A(\S+ \(5, 30\)\n){2}\Z")

    def test_errors_name_their_cause(self):
        self.assertIn("must be at least 2", self.run_gains("--rounds=1").stderr)
        self.assertIn("selects no program", self.run_gains("-b", "orm").stderr)
        (self.directory / "valgrind").unlink()
        self.assertIn("valgrind is not installed", self.run_gains().stderr)
