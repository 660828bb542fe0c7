"""Programs that run out of memory, C stack or recursion depth behave as on stock."""

import os
import unittest

from test import support

from . import address_space
from .traces import run_child

CONSTRUCTIONS = """
import collections

Pair = collections.namedtuple("Pair", "left right")

class Row:
    def __init__(self, key, amount):
        self.key = key
        self.amount = amount

    def get_key(self):
        return self.key

def make_instance(index):
    return Row(index + 1000, index * 0.5)

def make_containers(index):
    return (lambda *a, **k: Pair([a], k))(slice(index), rows=range(index + 1000))

def make_closure(index):
    return lambda: index, Row(index, index).get_key

def fill_rows(rows, make):
    for index in range(len(rows)):
        rows[index] = make(index)
"""


class MemoryTests(unittest.TestCase):
    def setUp(self):
        with address_space.limit_address_space(2**30):
            pass

    def exhaust_memory(self, spare_bytes, **variables):
        program = f"""
            from test.test_neonate import address_space, traces
            exec({CONSTRUCTIONS!r})
            for make in [make_instance, make_containers, make_closure] * 2:
                rows = [None] * 1_000_000
                fill_rows([None] * 30_000, make)
                before = traces.get_statistics()["reserve_allocations"]
                with address_space.limit_address_space({spare_bytes}):
                    try:
                        fill_rows(rows, make)
                    except MemoryError:
                        filled = rows[0] is not None and rows[-1] is None
                        rows.clear()
                # The other two also allocate where compiled code can raise.
                print(filled, make is not make_instance
                      or traces.get_statistics()["reserve_allocations"] > before)
                del filled
        """
        self.assertEqual(run_child(program, **variables).split(), ["True"] * 12)

    def test_compiled_code_raises_memory_error(self):
        self.exhaust_memory(4 << 20)

    def test_limit_below_the_size_of_the_process(self):
        self.exhaust_memory(-8 << 20)

    def test_function_that_cannot_be_allocated_keeps_its_code(self):
        program = """
            import _testcapi, sys
            def make():
                _testcapi.set_nomemory(0, 1)
                return lambda: 0
            code = make.__code__.co_consts[-1]
            before = sys.getrefcount(code)
            try:
                make()
            except MemoryError:
                _testcapi.remove_mem_hooks()
                print(sys.getrefcount(code) - before)
        """
        self.assertEqual(run_child(program), "0")

    def test_other_allocators(self):
        for allocator in "malloc", "debug":
            with self.subTest(allocator):
                self.exhaust_memory(4 << 20, PYTHONMALLOC=allocator)


RECURSIONS = """
class Attributes:
    def __getattribute__(self, name):
        if not remaining:
            return 0
        remaining.pop()
        return self.field

def recurse_by_attribute(depth):
    remaining[:] = range(depth)
    return Attributes().field

class Node:
    def __init__(self, depth):
        self.child = Node(depth - 1) if depth else None

def forward_items(source):
    for item in source:
        yield item

def pass_through_generators(depth):
    source = iter(range(3))
    for _ in range(depth):
        source = forward_items(source)
    return sum(source)

def recurse_through_c(depth):
    return depth and sum(map(recurse_through_c, [depth - 1])) + 1

remaining = []
"""


class RecursionTests(unittest.TestCase):
    def evaluate_when_hot(self, function, depth, setup=""):
        program = f"""
            import sys, threading
            exec({RECURSIONS!r})
            for _ in range(1000):
                {function}(10)
            {setup}
            thread = threading.Thread(target=lambda: print(type({function}({depth})).__name__))
            thread.start()
            thread.join()
        """
        return run_child(program)

    def test_class_call_uses_one_recursion_level(self):
        self.assertEqual(self.evaluate_when_hot("Node", 950), "Node")

    def test_generators_may_nest_beyond_the_limit(self):
        self.assertEqual(self.evaluate_when_hot("pass_through_generators", 1500), "int")

    def test_call_that_stock_inlines_uses_no_c_recursion(self):
        setup = "sys.setrecursionlimit(100_000)"
        # Stock calls through C once per chunk of the data stack, and a debug build allows few.
        depth = 15_000 if support.Py_DEBUG else 50_000
        self.assertEqual(self.evaluate_when_hot("recurse_by_attribute", depth, setup), "int")

    @unittest.skipIf(support.Py_DEBUG, "a debug build has large C frames")
    def test_smallest_thread_stack(self):
        setup = f"threading.stack_size({max(32 << 10, os.sysconf('SC_THREAD_STACK_MIN'))})"
        self.assertEqual(self.evaluate_when_hot("recurse_through_c", 20, setup), "int")

    def test_hot_loop_below_deep_recursion_is_compiled(self):
        program = """
            import sys
            def run_loop():
                for _ in range(5000):
                    is_active = sys._jit.is_active()
                return is_active
            def recurse(depth):
                return next(map(recurse, [depth - 1])) if depth else run_loop()
            print(recurse(60))
        """
        self.assertEqual(run_child(program), "True")
