"""A constructor loop for tests of tools, and a check that it is compiled."""

import _opcode
import contextlib
import os
import textwrap

from . import modes

ITERATIONS = 20_000
TOTAL = sum(range(ITERATIONS)) * 3
JIT_IS_ON = modes.HAS_JIT and os.environ.get("PYTHON_JIT") != "0"


class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y


def double(number):
    return number * 2


def sum_points(iterations=ITERATIONS):
    total = 0
    for i in range(iterations):
        point = Point(i, double(i))
        total += point.x + point.y
    return total


def is_compiled(function):
    if modes.HAS_JIT:
        for offset in range(0, len(function.__code__.co_code), 2):
            with contextlib.suppress(ValueError):
                return _opcode.get_executor(function.__code__, offset) is not None
    return False


def run_worker(_=None):
    """Return the result of sum_points(), and whether it was compiled."""
    return sum_points(), is_compiled(sum_points)


WORKER_RESULT = (TOTAL, JIT_IS_ON)

PRELUDE = """
from test.test_neonate import hot
assert hot.run_worker() == hot.WORKER_RESULT
"""


class HotProcessMixin:
    def assertPrintsWhenHot(self, program, *lines):
        """Assert that `program`, which starts after sum_points() is hot, prints `lines`."""
        source = PRELUDE + textwrap.dedent(program)
        self.assertPrints(["-c", source], "".join(f"{line}\n" for line in lines))
