"""A forked child shares the machine code and the metadata that its parent compiled."""

import ast
import textwrap
import unittest

from test import support

from . import native
from .modes import requires_jit
from .traces import run_child

PRELUDE = """
import os, sys, traceback
import neonate
from test.test_neonate import traces

SOURCE = '''
def work(modulus):
    total = 0
    for i in range(2000):
        pair = (i, 1)
        total += pair[0] if i % modulus else -pair[1]
    return total
'''

def run_all(functions, modulus):
    expected = sum(i if i % modulus else -1 for i in range(2000))
    assert all([function(modulus) == expected for function in functions])

def compile_functions(count):
    functions = [traces.define_module(SOURCE).work for _ in range(count)]
    for _ in range(6):
        run_all(functions, 1)
    return functions

@neonate.exclude
def measure_arenas():
    '''Return the shared and the private KiB of each arena, by its permissions.'''
    arenas, sizes = {}, None
    with open("/proc/self/smaps") as smaps:
        for row in map(str.split, smaps):
            if not row[0].endswith(":"):
                slot, offset = divmod(int(row[0].partition("-")[0], 16), 128 << 20)
                if len(row) == 5 and offset == 0 and abs(slot - (id(None) >> 27)) < 16:
                    arenas[slot] = row[1], [0, 0]
                sizes = arenas[slot][1] if slot in arenas else [0, 0]
            elif row[0] in ("Shared_Dirty:", "Private_Dirty:"):
                sizes[row[0] == "Private_Dirty:"] += int(row[1])
    return dict(arenas.values())

@neonate.exclude
def observe(function, *arguments):
    before = neonate.statistics() | measure_arenas()
    function(*arguments)
    return before, neonate.statistics() | measure_arenas()

@neonate.exclude
def print_from_child(function, *arguments):
    if os.fork() == 0:
        try:
            print(function(*arguments), flush=True)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.wait()[1] == 0
"""
CODE, METADATA = "r-xp", "rw-p"
SHARED, PRIVATE = range(2)


def evaluate_in_child(program, **variables):
    source = PRELUDE + textwrap.dedent(program)
    return ast.literal_eval(run_child(source, PYTHON_JIT_STRESS="0", **variables))


@requires_jit
@unittest.skipIf(native.IS_CROSS_BUILD, "smaps describes the emulator")
@support.skip_if_sanitizer("the runtime has mappings of its own", address=True)
class SharingTests(unittest.TestCase):
    def assertStaysShared(self, before, after):
        for arena in CODE, METADATA:
            self.assertGreater(before[arena][SHARED], 40)
            self.assertEqual(after[arena][SHARED], before[arena][SHARED])

    def test_rare_guard_failures_copy_nothing(self):
        before, after = evaluate_in_child("""
            functions = compile_functions(100)
            print_from_child(observe, lambda: [function(1.0) for function in functions])
        """)
        self.assertGreaterEqual(after["exits"] - before["exits"], 100)
        self.assertStaysShared(before, after)

    def test_side_traces_of_inherited_code_are_private(self):
        before, after = evaluate_in_child("""
            print_from_child(observe, run_all, compile_functions(100) * 2, 2)
        """)
        self.assertStaysShared(before, after)
        self.assertGreaterEqual(after["copied_exits"], 100)
        self.assertGreaterEqual(after["side_traces"] - before["side_traces"], 100)
        self.assertGreater(after[CODE][PRIVATE], 0)

    def test_side_trace_of_inherited_code_runs(self):
        before, after = evaluate_in_child("""
            functions = compile_functions(1)
            print_from_child(lambda: (run_all(functions, 2), observe(run_all, functions, 2))[1])
        """)
        self.assertGreater(before["copied_exits"], 0)
        self.assertLess(after["exits"] - before["exits"], 10)

    def test_parent_patches_its_own_code(self):
        before, after = evaluate_in_child("""
            functions = compile_functions(10)
            os.wait() if os.fork() else os._exit(0)
            print(observe(run_all, functions, 2))
        """)
        self.assertGreaterEqual(after["side_traces"] - before["side_traces"], 10)
        self.assertEqual(after["copied_exits"], 0)

    def test_freed_blocks_of_the_parent_are_not_reused(self):
        before, after = evaluate_in_child("""
            functions = compile_functions(200)
            def replace_half():
                run_all(functions, 2)
                for function in functions[::2]:
                    neonate.exclude(function)
                run_all(compile_functions(100) + functions, 2)
            print_from_child(observe, replace_half)
        """)
        self.assertGreaterEqual(after["invalidated"] - before["invalidated"], 100)
        self.assertStaysShared(before, after)

    def test_freed_blocks_are_reused_beyond_a_quarter_of_the_cap(self):
        program = """
            functions = compile_functions(200)
            def replace_all():
                sys._clear_internal_caches()
                return compile_functions(200)
            print_from_child(observe, replace_all)
        """
        before, after = evaluate_in_child(program, PYTHON_JIT_MEMORY="1")
        self.assertGreater(before[METADATA][SHARED], 256)
        self.assertLess(sum(after[METADATA]), 1.25 * sum(before[METADATA]))

    def test_precompiled_code_is_not_compiled_again(self):
        program = """
            import argparse
            def parse():
                parser = argparse.ArgumentParser()
                parser.add_argument("--size", type=int)
                assert parser.parse_args(["--size=3"]).size == 3
            {}
            print_from_child(observe, lambda: [parse() for _ in range(2000)])
        """
        cold, warm = (
            after["code_bytes"] - before["code_bytes"]
            for statement in ("parse()", "neonate.precompile(parse, timeout=600)")
            for before, after in [evaluate_in_child(program.format(statement))]
        )
        self.assertLess(warm, cold / 10)
