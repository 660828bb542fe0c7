"""Code memory grows with the code, and programs continue when mmap() or mprotect() fails."""

import ast
import textwrap
import unittest

from test import support
from test.support import import_helper

from . import native
from .traces import run_child

PRELUDE = """
import os, sys
from test.test_neonate import hot, traces

def define_function():
    source = "def work(): return [(i * 0.5, i + 1, [i]) for i in range(1000)][-1]"
    return traces.define_module(source).work

def warm_up(function, call_count=3):
    '''Return whether a function of define_function() is compiled.'''
    for _ in range(call_count):
        assert function() == (499.5, 1000, [999])
        if hot.is_compiled(function):
            return True
    return False

def list_code_mappings():
    '''Return the size of each anonymous executable mapping.'''
    with open("/proc/self/maps") as maps:
        rows = [row for row in map(str.split, maps) if len(row) == 5 and "x" in row[1]]
    return [int(end, 16) - int(start, 16) for start, end in (row[0].split("-") for row in rows)]
"""


def evaluate_in_child(program, **variables):
    return ast.literal_eval(run_child(PRELUDE + textwrap.dedent(program), **variables))


class GrowthTests(unittest.TestCase):
    def test_address_space_is_proportional_to_the_code(self):
        program = """
            functions, samples = [], []
            for count in 1, 600:
                functions += (define_function() for _ in range(count))
                assert all(warm_up(function, 100) for function in functions)
                samples.append((list_code_mappings(), traces.get_statistics()["bytes_in_use"]))
            print(samples)
        """
        (first, _), (last, _) = samples = evaluate_in_child(program, PYTHON_JIT_STRESS="0")
        self.assertGreater(sum(last), 2 * sum(first))
        self.assertEqual(len(last), len(first))
        for sizes, bytes_in_use in samples:
            self.assertLess(sum(sizes), (512 << 10) + 1.25 * bytes_in_use)


@unittest.skipIf(native.IS_CROSS_BUILD, "the emulator ignores limits and receives LD_PRELOAD")
@support.skip_if_sanitizer("the runtime maps memory and must be loaded first", address=True)
class FailureTests(unittest.TestCase):
    def check_limit(self, limit_name, get_limit):
        program = f"""
            import resource
            limit_id = resource.{limit_name}
            old_limits = resource.getrlimit(limit_id)
            old, *functions, late = [define_function() for _ in range(400)]
            assert warm_up(old)
            with open("/proc/self/statm") as statm:
                used_bytes = int(statm.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(limit_id, ({get_limit}, old_limits[1]))
            all_compiled = all([warm_up(function) for function in functions])
            early_is_compiled = warm_up(old)
            resource.setrlimit(limit_id, old_limits)
            print((all_compiled, early_is_compiled, warm_up(late, 100)))
        """
        # malloc() has 64 MiB to spare, so that only code memory reaches the limit.
        results = evaluate_in_child(
            program, PYTHONMALLOC="malloc", MALLOC_TOP_PAD_=str(64 << 20), PYTHON_JIT_STRESS="0"
        )
        self.assertEqual(results, (False, True, True))

    def test_address_space_limit_makes_mmap_fail(self):
        self.check_limit("RLIMIT_AS", "used_bytes")

    def test_data_limit_makes_mprotect_fail(self):
        self.check_limit("RLIMIT_DATA", "1")

    def test_each_system_call_fails_once_or_from_then_on(self):
        import_helper.import_module("ctypes")
        # The first calls map the arena. Later ones write next to the code that has called them.
        program = """
            import ctypes
            successes, failures = (
                ctypes.c_int.in_dll(ctypes.CDLL(None), f"remaining_{name}")
                for name in ("successes", "failures")
            )

            def run_nested(functions):
                total = 0
                for index in range(3000):
                    total += index if index < 2000 else 1
                    all(map(warm_up, functions[index]))
                return total

            def run_with_failures(success_count, failure_count):
                functions = [[] for _ in range(3000)]
                functions[1500].append(define_function())
                successes.value, failures.value = success_count, failure_count
                traces._testinternalcapi.set_optimizer(traces._testinternalcapi.new_uop_optimizer())
                assert run_nested(functions) == sum(range(2000)) + 1000
                has_failed, failures.value = failures.value < failure_count, 0
                assert warm_up(define_function(), 100)
                return has_failed

            def run_in_child(*arguments):
                if os.fork() == 0:
                    os._exit(0 if run_with_failures(*arguments) else NO_FAILURE)
                return os.waitstatus_to_exitcode(os.wait()[1])

            NO_FAILURE, exit_codes = 77, []
            while (exit_code := run_in_child(len(exit_codes), 1)) != NO_FAILURE:
                exit_codes.append((exit_code, run_in_child(len(exit_codes), 10**9)))
                if exit_code != 0:
                    break
            print(exit_codes)
        """
        library = str(native.compile_library("failing_calls.c"))
        exit_codes = evaluate_in_child(
            program, LD_PRELOAD=library, PYTHON_JIT="0", PYTHON_JIT_STRESS="0"
        )
        self.assertEqual(set(exit_codes), {(0, 0)})
        # Two mappings, and four calls for each of at least four writes.
        self.assertGreaterEqual(len(exit_codes), 18)
