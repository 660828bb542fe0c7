"""PYTHON_JIT_EAGERNESS and neonate.precompile()."""

import math
import textwrap
import unittest

import neonate

from .modes import requires_jit
from .traces import run_child

PRELUDE = """
import neonate
from test.test_neonate import hot, traces

@neonate.exclude
def count_calls_until_compiled():
    function = traces.define_module("def function(n): return n * n + n").function
    for call_count in range(10, 100_000, 10):
        sum(map(function, range(10)))
        if hot.is_compiled(function):
            return call_count
"""


def run_program(program, **variables):
    return run_child(PRELUDE + textwrap.dedent(program), PYTHON_JIT_STRESS="0", **variables)


@requires_jit
class EagernessTests(unittest.TestCase):
    def check_counts(self, program, **expected_ranges):
        for eagerness, expected in expected_ranges.items():
            with self.subTest(eagerness):
                value = "" if eagerness == "default" else eagerness
                self.assertIn(int(run_program(program, PYTHON_JIT_EAGERNESS=value)), expected)

    def test_function_threshold(self):
        self.check_counts(
            "print(count_calls_until_compiled())",
            high=range(10, 60),
            normal=range(1000, 2000),
            default=range(1000, 2000),
            low=range(5000, 7000),
        )

    def test_exit_threshold(self):
        program = """
            def add_up(items):
                total = 0
                for item in items:
                    total += 1 if item else 2
                return total
            add_up([True] * 5000)
            before = neonate.statistics()["exits"]
            assert add_up([True, False] * 5000) == 15_000
            print(neonate.statistics()["exits"] - before)
        """
        self.check_counts(program, high=range(16, 26), normal=range(80, 90), low=range(500, 510))


class PrecompileTests(unittest.TestCase):
    @requires_jit
    def test_compiles_the_warm_up_and_stops(self):
        program = """
            def warm_up():
                calls.append(hot.sum_points(3))
            calls = []
            call_count = neonate.precompile(warm_up, timeout=600)
            print(call_count == len(calls) < 1000, hot.is_compiled(warm_up), *set(calls))
        """
        for eagerness in "low", "normal", "high":
            with self.subTest(eagerness):
                output = run_program(program, PYTHON_JIT_EAGERNESS=eagerness)
                self.assertEqual(output, "True True 9")

    @requires_jit
    def test_stops_when_few_traces_are_added(self):
        program = """
            @neonate.exclude
            def warm_up():
                calls.append(None)
                for _ in range(1000 if len(calls) == 1 else len(calls) % 30 == 0):
                    count_calls_until_compiled()
            calls = []
            print(neonate.precompile(warm_up, timeout=600))
        """
        self.assertEqual(run_program(program), "65")

    @requires_jit
    def test_timeout_ends_a_warm_up_that_keeps_compiling(self):
        program = """
            import itertools, time
            time.monotonic = itertools.count().__next__
            print(*(neonate.precompile(count_calls_until_compiled, timeout=t) for t in (0, 200)))
        """
        self.assertEqual(run_program(program), "1 200")

    @requires_jit
    def test_eagerness_lasts_until_the_outermost_call_ends(self):
        program = """
            def warm_up():
                neonate.precompile(int)
                raise KeyError(count_calls_until_compiled())
            try:
                neonate.precompile(warm_up)
            except KeyError as error:
                print(error.args[0] < 60, count_calls_until_compiled() > 1000)
        """
        self.assertEqual(run_program(program), "True True")

    def test_without_the_jit_calls_once(self):
        program = "import neonate; print(neonate.precompile(lambda: print('called')))"
        self.assertEqual(run_child(program, PYTHON_JIT="0"), "called\n1")

    def test_invalid_arguments(self):
        with self.assertRaisesRegex(TypeError, "warm_up must be callable, not 'NoneType'"):
            neonate.precompile(None)
        with self.assertRaisesRegex(TypeError, "timeout must be a number of seconds, not 'str'"):
            neonate.precompile(self.fail, timeout="1")
        for timeout in -1, math.nan:
            with self.assertRaisesRegex(ValueError, f"timeout must be at least 0, not {timeout}"):
                neonate.precompile(self.fail, timeout=timeout)
