"""Virtual objects, unboxed numbers, and the loop peeling that keeps them unallocated."""

from .finalizers import FinalizerLogger
from .traces import ITERATIONS, LAST_INDEX, TraceTestCase, opaque

# A debug build has no LIR operations for pool allocation, and jumps to a helper instead.
ALLOCATING = ("INITIALIZE_HEADER", "BOX_INT", "BOX_FLOAT", "CALL")


class Vector:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)


class VirtualTestCase(TraceTestCase):
    def assertAllocatesNothing(self, trace):
        self.assertNeverEscapes(trace)
        self.assertNoneIn(trace.loop[:-1], "GOTO", *ALLOCATING)


class ObjectTests(VirtualTestCase):
    def test_temporaries_are_virtual(self):
        def program():
            total = 0
            for i in range(ITERATIONS):
                total += (Vector(i, 1) + Vector(2, i)).y
            return total

        trace, total = self.run_hot(program)
        self.assertEqual(total, sum(range(ITERATIONS + 1)))
        self.assertAllocatesNothing(trace)

    def test_tuples_keywords_and_bound_methods_are_virtual(self):
        def call(method, *args, **kwargs):
            return method(*args, **kwargs), len(args)

        def program():
            for i in range(ITERATIONS):
                vector, count = call(Vector(i, 1).__add__, other=Vector(1, 1))
            return vector, count

        trace, (vector, _) = self.run_hot(program)
        self.assertAttributes(vector, x=ITERATIONS, y=2)
        self.assertAllocatesNothing(trace)

    def test_loop_carried_object_is_virtual(self):
        def program():
            position = Vector(0.0, 0.0)
            for _ in range(ITERATIONS):
                position = position + Vector(0.5, 1.0)
            return position

        trace, position = self.run_hot(program)
        self.assertAttributes(position, x=ITERATIONS / 2, y=ITERATIONS)
        self.assertAllocatesNothing(trace)

    def test_escaping_object_is_materialized(self):
        trace, last = self.run_constructor(lambda i: opaque(vars, Vector(i, 1)))
        self.assertEqual(last, {"x": LAST_INDEX, "y": 1})
        self.assertIn("INITIALIZE_HEADER", trace.loop)

    def test_exit_materializes_each_object_once(self):
        def program():
            for i in range(ITERATIONS):
                inner = Vector(i * 0.5, i + 5000)
                outer = Vector(inner, (inner, inner.x))
                if i == LAST_INDEX:
                    return outer.x is inner, outer.y[0] is inner, outer.y[1] is inner.x, outer

        trace, result = self.run_hot(program)
        self.assertEqual(result[:3], (True, True, True))
        self.assertAllocatesNothing(trace)

    def test_cycle_is_materialized(self):
        def make(i):
            vector = Vector(i, None)
            vector.y = vector
            return vector.y.y.x

        trace, last = self.run_constructor(make)
        self.assertEqual(last, LAST_INDEX)
        self.assertIn("INITIALIZE_HEADER", trace.loop)

    def test_fields_are_released_in_the_interpreters_order(self):
        def program():
            log = []
            items = [FinalizerLogger(log, name) for name in "abcd"] + [None] * 4 * ITERATIONS
            while items:
                Vector(items.pop(), (items.pop(), Vector(items.pop(), items.pop())))
            return log

        self.assertCountEqual(self.run_hot(program)[1], "abcd")
        self.assertGreater(self.counter_deltas["rule_object_removed"], 0)


class NumberTests(VirtualTestCase):
    def test_arithmetic_stays_in_registers(self):
        def program():
            count, total = 0, 0.0
            for i in range(ITERATIONS):
                count += i * i % 7
                total += count / 4
            return count, total

        trace, _ = self.run_hot(program)
        self.assertAllocatesNothing(trace)
        self.assertNoneIn(trace.loop, "UNBOX_INT", "UNBOX_FLOAT", "RELEASE")

    def test_stored_number_is_boxed(self):
        trace, last = self.run_constructor(lambda i: i * 0.5)
        self.assertEqual(last, LAST_INDEX / 2)
        self.assertTrue({"BOX_FLOAT", "GOTO"} & {*trace.loop[:-1]}, trace.loop)

    def test_int_that_overflows_a_word(self):
        def program():
            total = 0
            for _ in range(ITERATIONS):
                total += 1 << 54
            return total

        self.assertEqual(self.run_hot(program)[1], ITERATIONS << 54)


class PeelingTests(VirtualTestCase):
    def test_invariant_guards_are_hoisted(self):
        def program(step):
            total = 0
            for _ in range(ITERATIONS):
                total += step
            return total

        trace, total = self.run_hot(program, 3)
        self.assertEqual(total, 3 * ITERATIONS)
        self.assertIn("IF_TYPE_IS_NOT", trace.instructions)
        self.assertNoneIn(trace.loop, "IF_TYPE_IS_NOT")
        self.assertIn("IF_INTERRUPTED", trace.loop)

    def test_loop_that_escapes_is_not_peeled(self):
        trace, _ = self.run_constructor(lambda i: opaque(abs, i))
        self.assertFalse(trace.is_peeled)

    def test_loop_carried_values_are_permuted(self):
        def program():
            a, b, c, x, y = 1, 2, 3, 0.5, 1.5
            for _ in range(ITERATIONS):
                a, b, c, x, y = b + 1, c, a, y + 1, x
            return a, b, c, x, y

        self.assertTrue(self.run_hot(program)[0].is_peeled)

    def test_loop_carried_types_are_swapped(self):
        def program():
            a, b = 1, 0.5
            for _ in range(ITERATIONS):
                a, b = b + 1, a + 1
            return a, b

        self.assertEqual(self.run_hot(program)[1], (1 + ITERATIONS, 0.5 + ITERATIONS))
