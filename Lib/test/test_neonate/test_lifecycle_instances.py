"""Plain instances are allocated and freed on fast paths, and no others are."""

import gc
import sys
import sysconfig
import tracemalloc
import types
import typing
import unittest
import weakref

from test import support
from test.support import import_helper

from .finalizers import FinalizerLogger
from .isolation import isolated, requires_pools

ctypes = import_helper.import_module("ctypes")

try_alloc = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(
    ("_PyInstance_TryAlloc", ctypes.pythonapi)
)
try_dealloc = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(
    ("_PyInstance_TryDealloc", ctypes.pythonapi)
)
decref = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("Py_DecRef", ctypes.pythonapi))

COUNTS_ALLOCATIONS = any(map(sysconfig.get_config_var, ["Py_STATS", "Py_TRACE_REFS"]))


class Plain:
    pass


class Slots:
    __slots__ = ("a", "b")


class MoreSlots(Slots):
    __slots__ = ("c",)


class Parameterized(typing.Generic[typing.AnyStr]):  # noqa: UP046
    pass


def allocate_fast(cls):
    """Return an instance from the fast path, or None if the fast path does not apply."""
    # Freeing every other instance leaves free blocks in the pools.
    _neighbors = [cls() for _ in range(500)][::2]
    address = try_alloc(cls)
    if address is None:
        return None
    instance = ctypes.cast(address, ctypes.py_object).value
    decref(address)
    return instance


def deallocate_fast(owner):
    """Free the only item of the list `owner`, and return whether the fast path applied."""
    address = id(owner[0])
    count = ctypes.c_ssize_t.from_address(address)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner.pop()))
    assert count.value == 1
    with support.disable_gc():
        count.value = 0
        if try_dealloc(address):
            if hasattr(sys, "gettotalrefcount"):
                # Account for the reference that `count.value = 0` removed.
                ctypes.pythonapi._Py_DECREF_DecRefTotal()
            return True
        count.value = 1
    decref(address)
    return False


@unittest.skipIf(COUNTS_ALLOCATIONS, "this build uses the generic path for every allocation")
@requires_pools
class AllocationTests(unittest.TestCase):
    @isolated
    def test_instance_is_empty_and_tracked(self):
        for cls in (Plain, Slots, MoreSlots, Parameterized):
            for _ in range(100):
                cls().a = "left in a freed block"
            instance = allocate_fast(cls)
            self.assertIs(type(instance), cls)
            self.assertFalse(hasattr(instance, "a"))
            self.assertTrue(gc.is_tracked(instance))
            self.assertEqual(sys.getrefcount(instance), 2)

    @isolated
    def test_large_and_variable_sizes_fall_back(self):
        large = type("Large", (), {"__slots__": [f"s{i}" for i in range(100)]})
        self.assertIsNone(allocate_fast(large))
        self.assertIsNone(allocate_fast(type("Row", (tuple,), {})))

    @isolated(PYTHONMALLOC="malloc")
    def test_another_allocator_is_not_bypassed(self):
        self.assertIsNone(allocate_fast(Plain))

    @isolated
    def test_tracemalloc_is_not_bypassed(self):
        tracemalloc.start()
        self.assertIsNone(allocate_fast(Plain))
        instances = [Slots() for _ in range(10_000)]
        with_instances = tracemalloc.get_traced_memory()[0]
        instances[:] = [None] * len(instances)
        freed = with_instances - tracemalloc.get_traced_memory()[0]
        self.assertAlmostEqual(freed / len(instances), sys.getsizeof(Slots()), delta=1)
        tracemalloc.stop()
        self.assertIsNotNone(allocate_fast(Plain))

    @isolated
    def test_blocks_are_counted(self):
        before = sys.getallocatedblocks()
        instances = [Plain() for _ in range(100_000)]
        self.assertAlmostEqual(sys.getallocatedblocks() - before, len(instances), delta=1000)
        del instances
        self.assertAlmostEqual(sys.getallocatedblocks(), before, delta=1000)


class DeallocationTests(unittest.TestCase):
    def setUp(self):
        self.log = []

    def create_instance(self, cls, names):
        instance = cls()
        for name in names:
            setattr(instance, name, FinalizerLogger(self.log, name))
        return instance

    def test_attributes_are_released_in_the_order_of_the_shared_keys(self):
        for bases in [(), (Parameterized,)]:
            cls = types.new_class("Temporary", bases)
            self.create_instance(cls, "xyz")
            self.log.clear()
            self.assertTrue(deallocate_fast([self.create_instance(cls, "zxy")]))
            self.assertEqual(self.log, ["x", "y", "z"])

    def test_items_of_a_slotless_tuple_subclass_are_released_in_reverse_order(self):
        for namespace in {"__slots__": ()}, {}, {"__slots__": (), "__del__": lambda _: None}:
            with self.subTest(namespace):
                self.log.clear()
                row = [
                    type("Row", (tuple,), namespace)(
                        FinalizerLogger(self.log, tag) for tag in "abc"
                    )
                ]
                self.assertEqual(deallocate_fast(row), [*namespace] == ["__slots__"])
                self.assertEqual(self.log, ["c", "b", "a"])

    def test_slots_of_the_subclass_are_released_first(self):
        self.assertTrue(deallocate_fast([self.create_instance(MoreSlots, "bac")]))
        self.assertEqual(self.log, ["c", "a", "b"])

    def test_class_is_released(self):
        before = sys.getrefcount(Plain)
        self.assertTrue(deallocate_fast([Plain()]))
        self.assertEqual(sys.getrefcount(Plain), before)

    def test_finalizer_added_later_runs(self):
        cls = type("Temporary", (), {})
        owner = [self.create_instance(cls, "a")]
        cls.__del__ = lambda _: self.log.append("self")
        self.assertFalse(deallocate_fast(owner))
        self.assertEqual(self.log, ["self", "a"])

    def test_weakref_callback_runs(self):
        owner = [self.create_instance(Plain, "a")]
        reference = weakref.ref(owner[0], lambda _: self.log.append("callback"))
        self.assertFalse(deallocate_fast(owner))
        self.assertIsNone(reference())
        self.assertEqual(self.log, ["callback", "a"])

    def test_dict_outlives_its_instance(self):
        owner = [self.create_instance(Plain, "a")]
        attributes = vars(owner[0])
        self.assertFalse(deallocate_fast(owner))
        self.assertEqual(self.log, [])
        self.assertEqual(attributes["a"].name, "a")

    def test_builtin_base_releases_its_items(self):
        owner = [type("Items", (list,), {})([FinalizerLogger(self.log, "item")])]
        self.assertFalse(deallocate_fast(owner))
        self.assertEqual(self.log, ["item"])

    def test_long_chain_does_not_overflow_the_stack(self):
        head = FinalizerLogger(self.log, "last")
        for _ in range(300_000):
            link = Slots()
            link.a, head = head, link
        del link, head
        self.assertEqual(self.log, ["last"])

    @isolated
    def test_shared_and_immortal_numbers_survive(self):
        shared = [int("1234567"), float("1.5"), 7, 10**40]
        before = list(map(sys.getrefcount, shared))
        for index in range(len(shared)):
            container = Slots()
            container.a, container.b = shared[index], shared[index] * 3
        del container
        self.assertEqual(list(map(sys.getrefcount, shared)), before)
        self.assertEqual(shared, [1234567, 1.5, 7, 10**40])
