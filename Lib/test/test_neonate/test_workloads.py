"""Every benchmark that needs no other library gives the checksum of stock CPython."""

import json
import unittest
from pathlib import Path

from test import support

from . import modes

BENCHMARKS = Path(support.REPO_ROOT, "Tools", "benchmarks")
PRINT_CHECKSUM = "import runpy, sys; print(repr(runpy.run_path(sys.argv[1])['run']()))"

if not BENCHMARKS.exists():
    raise unittest.SkipTest("the benchmarks are not installed")


class Workloads:
    pass


class WorkloadsJitOff(Workloads, modes.JitOff, unittest.TestCase):
    pass


class WorkloadsJitOn(Workloads, modes.JitOn, unittest.TestCase):
    pass


class WorkloadsJitStressed(Workloads, modes.JitStressed, unittest.TestCase):
    pass


def add_sets(tests, *set_names):
    """Add a test method to `tests` for each program of the sets."""
    checksums = json.loads((BENCHMARKS / "checksums.json").read_bytes())
    for set_name in set_names:
        for program in sorted((BENCHMARKS / set_name).glob("*.py")):
            expected = checksums[f"{set_name}/{program.stem}"] + "\n"
            arguments = ["-c", PRINT_CHECKSUM, program]
            modes.add_program(tests, f"{set_name}_{program.stem}", arguments, expected)


add_sets(Workloads, "apps", "construct", "stdlib", "temporaries")
# These run in one mode of a release build, which keeps the test suite short.
if not support.Py_DEBUG:
    add_sets(WorkloadsJitOn, "cliffs", "idioms")
