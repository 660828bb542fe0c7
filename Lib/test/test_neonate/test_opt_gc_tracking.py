"""Objects enter the GC's list in the order of their creation, virtual or not."""

import gc

from test import support

from .traces import ITERATIONS, TraceTestCase, define_module, opaque, requires_default_thresholds

SOURCE = """
    class Node:
        def __init__(self, first=None, second=None):
            self.first = first
            self.second = second

        def get_first(self):
            return self.first

    class Parent:
        def __init__(self):
            self.child = Node()
            self.items = []
            self.child.first = self

    class Finalized:
        def __del__(self):
            pass

    def make(index):
        {}

    def program():
        for index in range({iterations}):
            Node()
        start = opaque(list)
        kept, previous = [], None
        for index in range({iterations}):
            {loop}
        tracked = gc.get_objects(0)
        tracked = tracked[[id(each) for each in tracked].index(id(start)) :]
        indices = {{id(each): list_index for list_index, each in enumerate(tracked)}}
        order, pending = [], [kept]
        while pending:
            each = pending.pop()
            if id(each) in indices:
                order.append((indices.pop(id(each)), type(each).__name__))
                pending += gc.get_referents(each)
        return [(index, name) for index, (_, name) in sorted(enumerate(order), key=lambda x: x[1])]
"""


class TrackingTests(TraceTestCase):
    def check_order(self, body, loop="kept.append(make(index))"):
        module = define_module(
            SOURCE.format(body, loop=loop, iterations=ITERATIONS), gc=gc, opaque=opaque
        )
        self.extra_functions = (module.make,)
        with support.disable_gc():
            self.assertGreater(len(self.run_differential(module.program)), ITERATIONS // 10)
        return {name for trace in self.traces for name in trace.instructions}

    @requires_default_thresholds
    def test_objects_that_are_materialized_in_order_need_no_placeholder(self):
        for body in "return Node(Node(), Node())", "a = Node(); a.first = Node(); return a":
            with self.subTest(body):
                instructions = self.check_order(body)
                self.assertIn("TRACK", instructions)
                self.assertNotIn("LINK_PLACEHOLDER", instructions)

    def test_newer_object_is_tracked_first(self):
        bodies = [
            "return Parent()",
            "a = Node(); b = []; return b, a",
            "a = Node(); b = Finalized(); c = Node(); d = {0: b}; return d, c, a",
            "a = Node(); b = Node(); a.first = Node(); a.second = b; return [a]",
            "a = Node().get_first; b = 'x y'.split(); return a, b",
            "a = lambda: index; b = [index]; return b, a",
            "a = slice(Node()); b = [a]; return (lambda *c, **d: (d, [b], c))(a, key=b)",
            "a = Node(); b = []; return b",
        ]
        for body in bodies:
            with self.subTest(body):
                self.assertIn("LINK_PLACEHOLDER", self.check_order(body))

    def test_deoptimization_preserves_the_order(self):
        self.check_order("a = Node(); b = []; c = Node(a); return (c, b) if index % 7 else (b, c)")
        self.check_order("a = Node(); b = Node(); Finalized(); return b, a")

    def test_virtual_object_keeps_its_index_across_iterations(self):
        loop = "latest = Node(); kept.append([]); index % 50 or kept.append(previous); "
        self.check_order("pass", loop + "previous = latest")
