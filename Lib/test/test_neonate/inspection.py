"""Runs programs under ``python -m neonate``, and under ``python`` for comparison."""

import json
import os
import subprocess
import sys
import textwrap
import unittest
from pathlib import Path

from test import support
from test.support import os_helper

POINT = """\
class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y
def total():
    result = 0
    for i in range(5000):
        result += Point(i, 1).y
    return result
print(total())
"""


class InspectionTestCase(unittest.TestCase):
    """Each test runs Python in a temporary directory, with the JIT on and default settings."""

    def setUp(self):
        self.directory = Path(self.enterContext(os_helper.temp_dir())).resolve()

    def write_program(self, source, name="program.py"):
        data = textwrap.dedent(source).encode() if isinstance(source, str) else source
        (self.directory / name).write_bytes(data)
        return name

    def get_subprocess_options(self, **variables):
        cleared_prefixes = ("PYTHON_JIT", "PYTHON_COLORS", "FORCE_COLOR", "NO_COLOR")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(cleared_prefixes)}
        environment = inherited | {"PYTHON_JIT": "1", "PYTHONUTF8": "1"} | variables
        return {"cwd": self.directory, "env": environment, "encoding": "utf-8"}

    def run_python(self, *arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, *arguments],
            input=stdin,
            capture_output=True,
            timeout=support.LONG_TIMEOUT,
            check=False,
            **self.get_subprocess_options(**variables),
        )

    def get_output(self, *arguments, **variables):
        result = self.run_python(*arguments, **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def run_neonate(self, *arguments, **variables):
        return self.get_output("-m", "neonate", *arguments, **variables)

    def get_report(self, source, command=("explain",), **variables):
        """Return the JSON report of a program."""
        self.run_neonate(
            *command, "--json", "-o", "report.json", self.write_program(source), **variables
        )
        return json.loads((self.directory / "report.json").read_bytes())
