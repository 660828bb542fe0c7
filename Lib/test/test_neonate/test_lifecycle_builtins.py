"""Common built-in objects are freed without their tp_dealloc, with the effects that it has."""

import sys
import textwrap
import types
import unittest
import weakref

from test.support import import_helper, script_helper

from . import baseline
from .isolation import ALLOCATOR, isolated, requires_pools

ctypes = import_helper.import_module("ctypes")
_testcapi = import_helper.import_module("_testcapi")

bypasses_deallocator = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object)(
    ("_PyObject_BypassesDeallocator", ctypes.pythonapi)
)


def create_finished_generator():
    generator = (item for item in ())
    next(generator, None)
    return generator


@requires_pools
class SelectionTests(unittest.TestCase):
    @isolated
    def test_plain_objects(self):
        for value in [
            *(10**30, 0.5, "two words".title(), (1, 2), [], {}, {1: 2}, iter([]), iter(())),
            *(types.CellType(), self.id, lambda: 0, create_finished_generator()),
        ]:
            with self.subTest(value):
                self.assertTrue(bypasses_deallocator(value))

    @isolated
    def test_objects_that_need_more(self):
        observed = [self.id, lambda: 0, create_finished_generator()]
        _references = list(map(weakref.ref, observed))
        watched = {}
        watcher = _testcapi.add_dict_watcher(0)
        _testcapi.watch_dict(watcher, watched)
        encoded = "caf\xe9".title()
        ctypes.pythonapi.PyUnicode_AsUTF8(ctypes.py_object(encoded))
        for value in [
            *(*observed, watched, vars(self), encoded, sys.intern("a b".title())),
            *((item for item in ()), lambda *, keyword=1: 0, set(), type("Text", (str,), {})()),
        ]:
            with self.subTest(value):
                self.assertFalse(bypasses_deallocator(value))

    @isolated(PYTHONMALLOC="malloc")
    def test_another_allocator_is_not_bypassed(self):
        self.assertFalse(bypasses_deallocator([]))


PROGRAM = """
    import collections, gc, types

    log = []

    class Logged:
        def __init__(self, name):
            self.name = name
        def __call__(self):
            pass
        def __del__(self):
            log.append(self.name)

    class Plain:
        def __init__(self, first, second):
            self.first, self.second = first, second

    class Slots:
        __slots__ = ("first", "second")
        __init__ = Plain.__init__

    Pair = collections.namedtuple("Pair", "first second")

    def create_closure(first, second):
        return lambda default=Logged("default"): (first, second)

    FACTORIES = [
        Plain, Slots, Pair, create_closure, lambda *items: items, lambda *items: list(items),
        lambda first, second: {first: second}, lambda first, second: {"a": first, "b": second},
        lambda *items: iter(items), lambda first, second: types.MethodType(Logged(first), [second]),
    ]

    def release(value):
        pass

    def replace_in_loop(factory):
        ring = [None] * 3
        for i in range(2000):
            ring[i % 3] = factory(i * 1.5, Logged(i) if i > 1990 else str(i))

    gc.collect()
    gc.disable()
    for factory in FACTORIES:
        release(factory(Logged("first"), Logged("second")))
        # A run of leaves is interrupted by a shared item, a finalizer and another type.
        shared = factory(1, 2)
        items = [factory(i + 1000, Logged(i) if i % 20 == 0 else f"{i}") for i in range(50)]
        items[30:30] = shared, None, Plain(Logged("other"), 0)
        release([items.pop() for _ in range(len(items))])
        # The trashcan defers the deepest levels.
        chain = None
        for i in range(25_000 if factory in FACTORIES[:3] + FACTORIES[4:6] else 50):
            chain = factory(Logged(i) if i % 1000 == 0 else 0, chain)
        release([chain, chain := None])
        replace_in_loop(factory)
        print([name for name in log if isinstance(name, (int, str))])
        log.clear()
"""


def run_program(**environment):
    result = script_helper.assert_python_ok("-c", textwrap.dedent(PROGRAM), **environment)
    return result.out.decode().strip()


class OrderTests(unittest.TestCase):
    def test_finalizers_run_in_stock_order(self):
        stock_limit = baseline.run("-c", "import _testcapi; print(_testcapi.Py_C_RECURSION_LIMIT)")
        if int(stock_limit) != _testcapi.Py_C_RECURSION_LIMIT:
            self.skipTest("the trashcan's depth differs from the baseline's")
        expected = baseline.run("-c", textwrap.dedent(PROGRAM)).strip()
        self.assertEqual(run_program(PYTHONMALLOC=ALLOCATOR), expected)

    def test_finalizers_run_in_the_order_of_tp_dealloc(self):
        expected = run_program(PYTHONMALLOC="malloc", PYTHON_JIT="0")
        self.assertEqual(run_program(PYTHONMALLOC=ALLOCATOR), expected)

    def test_first_capacity_of_a_list(self):
        def create_list(item):
            items = []
            items.append(item)
            return items

        sizes = {sys.getsizeof(create_list(i)) for i in range(10_000)}
        self.assertEqual(len(sizes), 1)
