"""Runs programs in a child process with the JIT on, off or stressed."""

import ast
import os
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from pathlib import Path

from test import support

HAS_JIT = "-D_Py_JIT" in sysconfig.get_config_var("PY_CORE_CFLAGS").split()
requires_jit = unittest.skipUnless(HAS_JIT, "this build has no JIT")
requires_trampoline = unittest.skipUnless(
    sysconfig.get_config_var("PY_HAVE_PERF_TRAMPOLINE"), "this build has no perf trampoline"
)

# A sitecustomize module, so that the program runs unchanged and with no frame below its own.
COUNTER_HOOK = """
import atexit, os, sys

def write_counters(pid, initial):
    counters = sys._jit._statistics()
    if os.getpid() == pid:
        with open(os.path.join(os.path.dirname(__file__), "counters"), "w") as stream:
            print({name: count - initial[name] for name, count in counters.items()}, file=stream)

# Subinterpreters import this module too, after the variable has been removed.
if os.environ.pop("PYTHONPATH", None):
    atexit.register(write_counters, os.getpid(), sys._jit._statistics())
"""


class Mode:
    def assertPrints(self, arguments, expected, **extra_variables):
        """Assert that Python with `arguments` exits with 0 and prints only `expected`."""
        inherited = {k: v for k, v in os.environ.items() if k != "PYTHON_JIT_STRESS"}
        result = subprocess.run(
            [sys.executable, *arguments],
            env=inherited | self.variables | extra_variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            timeout=support.LONG_TIMEOUT,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stderr, "")
        self.assertEqual(result.stdout, expected)

    def measure_counters(self, arguments, expected, **extra_variables):
        """Like assertPrints(), and return how much the program increased the JIT's counters."""
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "sitecustomize.py").write_text(COUNTER_HOOK)
            self.assertPrints(arguments, expected, PYTHONPATH=directory, **extra_variables)
            return ast.literal_eval(Path(directory, "counters").read_text())


class JitOff(Mode):
    variables = {"PYTHON_JIT": "0"}


@requires_jit
class JitOn(Mode):
    variables = {"PYTHON_JIT": "1"}


@requires_jit
class JitStressed(Mode):
    variables = {"PYTHON_JIT": "1", "PYTHON_JIT_STRESS": "1"}


def add_program(tests, name, arguments, expected):
    """Add the method test_NAME to `tests`. It asserts that `arguments` print `expected`."""
    setattr(tests, f"test_{name}", lambda self: self.assertPrints(arguments, expected))
