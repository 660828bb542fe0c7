"""Borrowed references, virtual frames, inline allocation and release, and side traces."""

import gc
import sys
import traceback
import weakref

from .traces import ITERATIONS, LAST_INDEX, TraceTestCase, get_loop_traces, opaque, use_jit

REFCOUNT_OPERATIONS = ("INCREF", "DECREF_NO_DEALLOC", "RELEASE")


class Box:
    def __init__(self, item):
        self.item = item


class BorrowingTests(TraceTestCase):
    def test_locals_constants_and_fields_are_borrowed(self):
        def program(outer):
            match_count = 0
            for _ in range(ITERATIONS):
                if outer.item.item is not Box:
                    match_count += 1
            return match_count

        trace, match_count = self.run_hot(program, Box(Box([])))
        self.assertEqual(match_count, ITERATIONS)
        self.assertNoneIn(trace.loop, *REFCOUNT_OPERATIONS)

    def test_stored_reference_is_owned(self):
        item = object()

        def program():
            before = sys.getrefcount(item)
            kept = [item for _ in range(ITERATIONS)]
            return sys.getrefcount(item) - before, len(kept)

        trace, result = self.run_hot(program)
        self.assertEqual(result, (ITERATIONS, ITERATIONS))
        self.assertEqual(trace.loop.count("INCREF"), 1)

    def test_borrowed_field_outlives_its_replacement(self):
        def program():
            box, total = Box([0]), 0
            for i in range(ITERATIONS):
                old = box.item
                box.item = [i]
                total += old[0]
            return total

        trace, total = self.run_hot(program)
        self.assertEqual(total, sum(range(LAST_INDEX)))
        self.assertIn("INCREF", trace.loop)

    def test_arbitrary_code_observes_exact_reference_counts(self):
        def get_refcount(item):
            return opaque(sys.getrefcount, item)

        def program(box):
            return [get_refcount(box.item) for _ in range(ITERATIONS)]

        self.assertEqual(len(set(self.run_hot(program, Box([]))[1])), 1)


class FrameTests(TraceTestCase):
    def test_constructor_frame_is_virtual(self):
        trace, last = self.run_constructor(lambda i: Box(i))
        self.assertEqual(last.item, LAST_INDEX)
        self.assertNoneIn(trace.instructions, "PUSH_FRAME", "POP_FRAME", "SET_IP")

    def test_escape_materializes_the_frames(self):
        def get_callers():
            return sys._getframe(2).f_code.co_name, sys._getframe(3).f_code.co_name

        class CallerRecorder:
            def __init__(self):
                self.callers = opaque(get_callers)

        trace, last = self.run_constructor(lambda i: CallerRecorder())
        self.assertEqual(last.callers, ("__init__", "<lambda>"))
        # The third frame is the shim.
        self.assertEqual((trace.loop.count("PUSH_FRAME"), trace.loop.count("PUSH_SHIM")), (2, 1))

    def test_exit_materializes_the_frames_of_a_traceback(self):
        class Ratio:
            def __init__(self, i):
                self.first = half = i / 2
                self.second = half / (LAST_INDEX - i)

        def program():
            try:
                for i in range(ITERATIONS):
                    Ratio(i)
            except ZeroDivisionError as error:
                frames = list(traceback.walk_tb(error.__traceback__))
                locations = [
                    (f.f_code.co_name, line - f.f_code.co_firstlineno) for f, line in frames
                ]
                return locations, dict(frames[-1][0].f_locals)

        trace, (locations, variables) = self.run_hot(program)
        self.assertEqual(locations, [("program", 3), ("__init__", 2)])
        self.assertEqual(
            (variables["half"], variables["self"].first), (LAST_INDEX / 2, LAST_INDEX / 2)
        )
        self.assertNoneIn(trace.instructions, "PUSH_FRAME")

    def test_recursion_limit_counts_virtual_frames(self):
        def inner(i):
            return i

        def outer(i):
            return inner(i)

        def call_repeatedly(iterations):
            for i in range(iterations):
                outer(i)

        def find_max_depth(depth=0):
            try:
                call_repeatedly(3)
                return find_max_depth(depth + 1)
            except RecursionError:
                return depth

        def program():
            call_repeatedly(ITERATIONS)
            return find_max_depth()

        self.run_differential(program)
        self.assertGreater(self.counter_deltas["rule_virtual_frame"], 0)


class AllocationTests(TraceTestCase):
    def test_instance_is_allocated_inline_with_a_constant_insertion_order(self):
        trace, last = self.run_constructor(Box)
        self.assertAttributes(last, item=LAST_INDEX)
        self.assertEqual(trace.loop.count("INITIALIZE_HEADER"), 1)
        self.assertNoneIn(trace.loop, "CALL", "ADD_TO_INSERTION_ORDER")
        self.assertTrue(gc.is_tracked(last))
        self.assertEqual(sys.getsizeof(last), sys.getsizeof(Box(0)))

    def test_instance_with_a_finalizer_is_not_allocated_inline(self):
        class Finalized(Box):
            def __del__(self):
                pass

        trace, _ = self.run_hot(lambda: [Finalized(i) for i in range(ITERATIONS)])
        self.assertNoneIn(trace.instructions, "INITIALIZE_HEADER")
        self.assertIn("ADD_TO_INSERTION_ORDER", trace.loop)

    def test_trivially_destructible_object_is_freed_without_an_exit(self):
        trace, _ = self.run_constructor(lambda i: Box(Box([i, str(i)])))
        self.assertIn("RELEASE", trace.loop)
        self.assertNoneIn(trace.loop, "SET_IP", "STORE_SLOT")
        self.assertLess(self.counter_deltas["exits"], 10)

    def test_late_weakref_callback_observes_the_frame(self):
        def program():
            observed = []
            boxes = [Box(Box(i)) for i in range(ITERATIONS)]
            reference = weakref.ref(
                boxes[-1].item, lambda _: observed.append(sys._getframe(1).f_locals["i"])
            )
            for i in range(ITERATIONS):
                boxes[i] = None
            return observed, reference()

        self.assertEqual(self.run_hot(program)[1], ([LAST_INDEX], None))
        self.assertIn(("_STORE_ITEM", False), [(u, t.escapes) for t in self.traces for u in t.uops])

    def test_inline_allocation_schedules_collections(self):
        def program():
            for _ in range(20 * ITERATIONS):
                box = Box(None)
                box.item = box

        # Allocation is inline only once the size of the class's shared keys is final.
        for _ in range(50):
            Box(None)
        self.addCleanup(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(100)
        with use_jit(True):
            program()
            before = gc.get_stats()[0]["collected"]
            program()
            self.assertIn("INITIALIZE_HEADER", get_loop_traces(program)[0].instructions)
        self.assertGreater(gc.get_stats()[0]["collected"] - before, ITERATIONS)


class SideTraceTests(TraceTestCase):
    def test_side_trace_inherits_the_virtual_state(self):
        class Signed:
            def __init__(self, i):
                self.size = i * 0.5
                if i & 1:
                    self.size = -self.size

        def program():
            total = 0.0
            for i in range(5 * ITERATIONS):
                total += Signed(i).size
            return total

        _, total = self.run_hot(program)
        self.assertEqual(total, -5 * ITERATIONS / 4)
        side_traces = [side for side in self.side_traces if "_POP_SHIM" in side.uops]
        self.assertTrue(side_traces)
        for side in side_traces:
            self.assertNoneIn(side.uops, "_NEW_OBJECT")
            self.assertNoneIn(side.instructions, "PUSH_FRAME", "INITIALIZE_HEADER")
        self.assertLess(self.counter_deltas["exits"], 200)

    def test_exit_that_is_never_taken_gets_no_trace(self):
        def program():
            for i in range(ITERATIONS):
                last = -i if i < 0 else i
            return last

        self.run_hot(program)
        self.assertNoneIn([uop for side in self.side_traces for uop in side.uops], "_INT_OPERATION")


class OptimizedForSizeTests(TraceTestCase):
    def test_finalizer_in_a_function_observes_its_locals(self):
        observed = []

        class LocalsLogger:
            def __del__(self):
                observed.append(dict(sys._getframe(1).f_locals, items=None))

        def pop_item(items):
            number, fraction = len(items) + 1000, len(items) + 0.5
            items.pop()
            return number + fraction

        def program():
            observed.clear()
            items = [LocalsLogger()] + [[] for _ in range(3 * ITERATIONS)]
            return sum(map(pop_item, [items] * len(items))), observed[:]

        self.extra_functions = (pop_item,)
        self.assertEqual(
            self.run_differential(program)[1], [{"items": None, "number": 1001, "fraction": 1.5}]
        )
        self.assertNeverEscapes(
            next(each for each in self.traces if "_FLOAT_OPERATION" in each.uops)
        )
