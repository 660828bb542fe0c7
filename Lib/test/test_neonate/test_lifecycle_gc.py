"""The GC runs on the schedule of stock CPython, and leaves its lists in the same order."""

import ast
import gc
import sys
import unittest
import weakref

from test import support
from test.support import gc_collect, import_helper, script_helper

from . import baseline
from .address_space import limit_address_space
from .isolation import isolated

# Prints the order of finalizers in a random graph, part of which survives a collection first.
FINALIZER_ORDER = """
import gc, random
gc.disable()
order = []
class Plain:
    def __del__(self): order.append(self.name)
class Slots:
    __slots__ = ("name", "a", "b")
    __del__ = Plain.__del__
class More(Slots):
    __slots__ = ("c",)
class Mixed(Slots):
    pass
rng = random.Random(1)
nodes = [rng.choice([Plain, More, Mixed])() for _ in range(20_000)]
wrappers = [lambda x, y: x, lambda *xy: xy, lambda *xy: list(xy), lambda x, y: {"x": x, "y": y}]
for number, node in enumerate(nodes):
    node.name = number
    node.a, node.b, node.c = [rng.choice(wrappers)(*rng.sample(nodes, 2)) for _ in "abc"]
    if number % 7 == 0:
        getattr(node, "__dict__", None)
del nodes
gc.collect()
del node
gc.collect()
assert len(order) == 20_000
print(order)
"""

# Mutates a random graph between collections of each generation. Prints the order of every
# generation, the finalizers and callbacks that ran, and each collection's result.
LIST_ORDER = """
import collections, gc, hashlib, random, sys, typing, weakref
gc.disable()
node_count, has_finalizers = map(int, sys.argv[1:])
events = []
class Plain: pass
class Finalized:
    def __del__(self): events.append(self.index)
class Resurrected:
    def __del__(self): roots.append(self)
class Slots: __slots__ = ("a", "b")
class MoreSlots(Slots): __slots__ = ("c",)
class SlotsAndDict(Slots): pass
class ManySlots: __slots__ = ("a", "b", "c", *(f"slot{i}" for i in range(40)))
class Generic[T]: pass
class List(list): pass
class Dict(dict): __slots__ = ("a",)
class Tuple(tuple): pass
Named = collections.namedtuple("Named", "a b")
rng = random.Random(node_count)

def create_instance(cls, *arguments):
    instance = cls(*arguments)
    instance.a = choose_node()
    return instance
def create_finalized(cls):
    instance = create_instance(cls)
    instance.index = created_count
    return instance
def create_with_dict():
    instance = create_instance(Plain)
    vars(instance)["b"] = choose_node()
    return instance
def create_with_weakref():
    instance = create_instance(Plain)
    callback = (lambda _, index=created_count: events.append(-index)) if has_finalizers else None
    references.append(weakref.ref(instance, callback))
    return instance
def create_run():
    cls = rng.choice(run_classes) if rng.random() < 0.8 else type("Run", (), {})
    run = [cls() for _ in range(rng.randrange(1, 8))]
    for instance in run:
        for name in "abcdefgh"[: run_classes.index(cls) if cls in run_classes else 2]:
            setattr(instance, name, rng.choice([choose_node(), *run]))
    if rng.random() < 0.2:
        vars(rng.choice(run))
    return rng.choice(run)
run_classes = [type("Run", (), {}) for _ in range(9)]
def choose_node():
    return rng.choice(nodes) if nodes and rng.random() < 0.6 else rng.random()
factories = [
    *(lambda cls=cls: create_instance(cls)
      for cls in (Plain, Slots, MoreSlots, SlotsAndDict, ManySlots, Generic)),
    lambda: create_instance(List, [choose_node(), choose_node()]),
    lambda: create_instance(Tuple, [choose_node(), choose_node()]),
    lambda: create_instance(Dict, {"k": choose_node()}),
    lambda: Named(choose_node(), choose_node()),
    lambda: (choose_node(), choose_node()),
    lambda: (choose_node(),),
    lambda: [choose_node(), choose_node()],
    lambda: {"k": choose_node(), "l": choose_node()},
    lambda: {create_instance(Plain): choose_node(), 1: choose_node()},
    lambda: collections.deque([choose_node()]),
    lambda: (lambda first, second: lambda: (first, second))(choose_node(), choose_node()),
    lambda: create_instance(Plain).__eq__,
    lambda: choose_node.__get__(create_instance(Plain)),
    create_run,
    create_with_dict,
    create_with_weakref,
]
if has_finalizers:
    factories += [lambda: create_finalized(Finalized), lambda: create_finalized(Resurrected)]

nodes, roots, references, created_count = [], [], [], 0
gc.collect()
gc.freeze()
for generation in (0, 0, 1, 0, 2, 1, 0, 1, 2, 2):
    nodes = [rng.choice(roots) for _ in range(20)] if roots else []
    for _ in range(node_count):
        nodes.append(rng.choice(factories)())
        created_count += 1
    for node in rng.sample(nodes, node_count // 2):
        if type(node) in (list, List, collections.deque):
            node.append(choose_node())
        elif isinstance(node, (Plain, Slots, ManySlots, Generic)):
            node.b = choose_node()
    if generation == 0:
        # A class that is younger than its instance.
        nodes.append(Plain())
        nodes[-1].__class__ = type("Young", (), {"link": choose_node()})
    roots += rng.sample(nodes, node_count // 20)
    roots.append(rng.choices(rng.sample(nodes, 10), k=1500))
    roots.append(dict(enumerate(rng.choices(rng.sample(nodes, 10), k=1500))))
    del roots[: len(roots) // 3]
    indices = {id(node): index for index, node in enumerate(nodes)}
    node = nodes = None
    collected_count = gc.collect(generation)
    order = [
        [(type(each).__name__, indices.get(id(each))) for each in gc.get_objects(index)]
        for index in (1, 2)
    ]
    cleared = [reference() is None for reference in references]
    digest = hashlib.sha256(repr((order, cleared, events)).encode()).hexdigest()
    print(collected_count, *map(len, order), len(events), digest)
    del order
"""

# Prints the generation of each automatic collection, and the peak number of unreachable objects.
# Each cycle is dropped `lifetime` iterations after its creation, in a hot loop.
SCHEDULE = """
import gc, sys
lifetime = int(sys.argv[1])
generations = []
finalized_count = 0
class Point:
    def __init__(self, x):
        self.x = x
class Cycle:
    def __init__(self):
        self.link = self
    def __del__(self):
        global finalized_count
        finalized_count += 1
def record_generation(phase, info):
    if phase == "start":
        generations.append(info["generation"])
def main():
    heap = [Point(i) for i in range(60_000)]
    window, peak_count = [None] * lifetime, 0
    for i in range(120_000):
        window[i % lifetime] = Cycle()
        heap.append((Point([i]), {"key": i}))
        Point((i, [i]))
        peak_count = max(peak_count, i - lifetime - finalized_count)
    return peak_count
gc.collect()
gc.freeze()
gc.collect()
gc.callbacks.append(record_generation)
print((main(), generations))
"""


class Plain:
    pass


class Slots:
    __slots__ = ("link", "__weakref__")


class MoreSlots(Slots):
    __slots__ = ("other",)


class SlotsAndDict(Slots):
    pass


class Items(list):
    pass


def create_with_dict():
    instance = Plain()
    vars(instance)
    return instance


def run_program(*arguments):
    return script_helper.assert_python_ok("-c", *arguments).out.decode()


def create_extension_type(test, traverse):
    """Return a collectable C type whose tp_traverse calls traverse(visit)."""
    ctypes = import_helper.import_module("ctypes")
    pointer, integer = ctypes.c_void_p, ctypes.c_int

    class Slot(ctypes.Structure):
        _fields_ = (("id", integer), ("function", pointer))

    class Spec(ctypes.Structure):
        _fields_ = (("name", ctypes.c_char_p), ("sizes_and_flags", integer * 3), ("slots", pointer))

    visitproc = ctypes.PYFUNCTYPE(integer, pointer, pointer)

    @ctypes.PYFUNCTYPE(integer, pointer, visitproc, pointer)
    def traverseproc(_, visit, argument):
        return traverse(lambda address: visit(address, argument)) or 0

    tp_traverse, have_gc = 71, 1 << 14
    slots = (Slot * 2)(Slot(tp_traverse, ctypes.cast(traverseproc, pointer)))
    spec = Spec(b"test.Extension", (0, 0, have_gc), ctypes.addressof(slots))
    from_spec = ctypes.PYFUNCTYPE(ctypes.py_object, pointer)(("PyType_FromSpec", ctypes.pythonapi))
    # A traversal that allocates must not run in a young collection, nor outlive traverseproc.
    gc.disable()
    test.addCleanup(gc.enable)
    test.addCleanup(lambda _: gc_collect(), traverseproc)
    return from_spec(ctypes.addressof(spec))


class TraversalTests(unittest.TestCase):
    def test_cycle_is_collected_only_when_unreachable(self):
        wrappers = [lambda x: x, lambda x: (0, x), lambda x: [x, 0], lambda x: {"k": x}]
        wrappers += [lambda x: {1: x}, lambda x: Items([x])]
        for make in (Plain, Slots, MoreSlots, SlotsAndDict, Items, create_with_dict):
            for number, wrap in enumerate(wrappers):
                with self.subTest(make=make, wrapper=number):
                    inner, outer = make(), make()
                    inner.link, outer.link = wrap(inner), wrap(inner)
                    reference = weakref.ref(inner)
                    del inner
                    gc.collect()
                    self.assertTrue(hasattr(reference(), "link"))
                    del outer
                    gc.collect()
                    self.assertIsNone(reference())

    def test_cycle_through_the_class(self):
        for namespace in ({}, {"__slots__": ("a",)}):
            cls = type("Temporary", (), namespace)
            cls.instance = cls()
            reference = weakref.ref(cls)
            del cls
            gc.collect()
            self.assertIsNone(reference())

    def test_finalizers_run_in_the_order_of_stock(self):
        self.assertEqual(run_program(FINALIZER_ORDER), baseline.run("-c", FINALIZER_ORDER))

    def test_lists_are_in_the_order_of_stock(self):
        for arguments in (("300", "0"), ("300", "1"), ("3000", "0"), ("3000", "1")):
            with self.subTest(arguments=arguments):
                expected = baseline.run("-c", LIST_ORDER, *arguments)
                self.assertEqual(run_program(LIST_ORDER, *arguments), expected)

    def test_order_is_kept_when_the_temporary_arrays_overflow(self):
        program = """if True:
            import gc
            gc.disable()
            gc.collect()
            chain = []
            for index in range(150_000):
                chain = [index, [-index], chain, chain]
                chain[1].append(chain)
            garbage = [[-1] for _ in range(1000)]
            garbage.append(garbage)
            del garbage
            print(gc.collect(0), [each[:1] for each in gc.get_objects(1) if type(each) is list])
        """
        self.assertEqual(run_program(program), baseline.run("-c", program))

    @isolated
    def test_immortal_object_is_frozen(self):
        ctypes = import_helper.import_module("ctypes")
        nodes = [Plain() for _ in range(3)]
        nodes[1].link = Plain()
        reference = weakref.ref(nodes[1].link)
        gc.collect()
        freeze_count = gc.get_freeze_count()
        ctypes.c_ssize_t.from_address(id(nodes[1])).value = sys.getrefcount(None)
        gc.collect()
        self.assertEqual(gc.get_freeze_count(), freeze_count + 1)
        del nodes
        gc.collect()
        self.assertIsNotNone(reference())

    def test_extension_that_visits_a_borrowed_reference_destroys_nothing(self):
        addresses = []
        extension_type = create_extension_type(self, lambda visit: visit(addresses[0]))
        gc_collect()
        owner = []
        owner.append([1, 2])
        addresses.append(id(owner[0]))
        cycle = [extension_type()]
        cycle.append(cycle)
        del cycle
        if support.Py_DEBUG:
            # A debug build rejects this extension, as stock's does.
            addresses[0] = id(None)
        self.assertEqual(gc.collect(), 2)
        self.assertEqual(owner, [[1, 2]])


class TraversalCountTests(unittest.TestCase):
    def setUp(self):
        self.traversals = traversals = []
        self.extension_type = create_extension_type(self, lambda _: traversals.append(1))
        gc_collect()

    def count_traversals(self):
        self.traversals.clear()
        gc.collect()
        # A debug build checks the reference counts in a pass of its own.
        return len(self.traversals) - support.Py_DEBUG

    def count_reachability_passes(self, create_objects):
        cycle = [self.extension_type(), *create_objects()]
        cycle.append(cycle)
        del cycle
        # Each pass also checks whether an extension's garbage refers to other garbage.
        return self.count_traversals() / 2

    def create_with_weakref(self, callback):
        instance = Plain()
        self.reference = weakref.ref(instance, callback)
        return [instance]

    def test_survivor_is_traversed_once(self):
        _survivors = [self.extension_type()]
        self.assertEqual(self.count_traversals(), 1)

    @isolated
    def test_collection_without_temporary_memory_falls_back_to_stock(self):
        _survivors = [self.extension_type(), *([] for _ in range(500_000))]
        cycle = [[] for _ in range(100)]
        cycle.append(cycle)
        del cycle
        collected_count = gc.get_stats()[2]["collected"]
        with limit_address_space(2**20):
            self.assertGreater(self.count_traversals(), 1)
        self.assertEqual(gc.get_stats()[2]["collected"] - collected_count, 101)

    def test_trivial_garbage_takes_one_pass(self):
        self.assertEqual(self.count_reachability_passes(lambda: self.create_with_weakref(None)), 1)
        self.assertIsNone(self.reference())

    def test_callback_needs_a_second_pass(self):
        self.assertEqual(self.count_reachability_passes(lambda: self.create_with_weakref(id)), 2)

    def test_finalizer_deep_in_the_garbage_needs_a_second_pass(self):
        saved = []

        class Resurrected(list):
            def __del__(self):
                saved.append(self)

        count = self.count_reachability_passes(
            lambda: [*([] for _ in range(20_000)), Resurrected([[1]])]
        )
        self.assertEqual((count, saved), (2, [[[1]]]))

    def test_trivial_garbage_is_counted(self):
        cycle = [[] for _ in range(20_000)]
        cycle.append(cycle)
        del cycle
        self.assertEqual(gc.collect(), 20_001)


class UntrackingTests(unittest.TestCase):
    def test_dict_of_younger_atomic_tuples_is_untracked(self):
        mapping = {"key": []}
        mapping["key"] = tuple([1, "two"])
        self.assertTrue(gc.is_tracked(mapping))
        gc.collect()
        self.assertFalse(gc.is_tracked(mapping["key"]))
        self.assertFalse(gc.is_tracked(mapping))

    def test_containers_that_can_close_a_cycle_stay_tracked(self):
        mapping = {"key": (1, Plain())}
        gc.collect()
        self.assertTrue(gc.is_tracked(mapping["key"]))
        self.assertTrue(gc.is_tracked(mapping))

    def test_young_collection_leaves_dicts_tracked(self):
        gc.collect()
        mapping = {"key": []}
        mapping["key"] = 1
        gc.collect(1)
        self.assertTrue(gc.is_tracked(mapping))


class ScheduleTests(unittest.TestCase):
    def check_schedule(self, lifetime):
        arguments = (SCHEDULE, str(lifetime))
        expected_peak, expected = ast.literal_eval(baseline.run("-c", *arguments))
        peak, generations = ast.literal_eval(run_program(*arguments))
        self.assertIn(2, expected)
        self.assertAlmostEqual(len(generations), len(expected), delta=1)
        self.assertEqual(generations[: len(expected)], expected[: len(generations)])
        self.assertAlmostEqual(peak, expected_peak, delta=10 + expected_peak // 100)

    def test_garbage_in_the_youngest_generation(self):
        self.check_schedule(lifetime=1)

    def test_garbage_in_the_middle_generation(self):
        self.check_schedule(lifetime=1000)

    def test_garbage_in_the_oldest_generation(self):
        self.check_schedule(lifetime=20_000)

    @isolated
    def test_count_stays_near_the_threshold_without_garbage(self):
        threshold = gc.get_threshold()[0]
        heap, peak_count = [], 0
        for _ in range(50 * threshold):
            heap.append(Plain())
            peak_count = max(peak_count, gc.get_count()[0])
        self.assertAlmostEqual(peak_count, threshold, delta=10)
