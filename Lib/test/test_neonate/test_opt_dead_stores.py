"""The JIT removes stores that cannot be observed. Each rule has a negative test."""

import sys

from .traces import (
    ITERATIONS,
    LAST_INDEX,
    SLOT,
    SLOT_NULL,
    VALUE,
    VALUE_NULL,
    TraceTestCase,
    define_module,
    opaque,
)


class LocalsLogger:
    """Its finalizer appends the locals of the releasing frame to `log`."""

    def __init__(self, log):
        self.log = log

    def __del__(self):
        self.log.append(dict(sys._getframe(1).f_locals))


class FieldTests(TraceTestCase):
    def define_class(self, *lines, slots=False, **namespace):
        layout = "__slots__ = ('a', 'b')" if slots else "pass"
        source = f"class C:\n {layout}\n def __init__(self, i):\n  " + "\n  ".join(lines)
        return define_module(source, opaque=opaque, **namespace).C

    def test_overwritten_store_is_removed(self):
        for slots, store in ((False, VALUE_NULL), (True, SLOT_NULL)):
            with self.subTest(slots=slots):
                C = self.define_class("self.a = None", "self.a = i", slots=slots)
                self.assertConstructs(C, [store], a=LAST_INDEX)

    def test_store_that_is_read_is_kept(self):
        C = self.define_class("self.a = None", "self.b = self.a", "self.a = i", slots=True)
        self.assertConstructs(C, [SLOT_NULL, SLOT_NULL, SLOT], a=LAST_INDEX, b=None)

    def test_store_of_a_value_with_a_nontrivial_destructor_is_kept(self):
        C = self.define_class("self.a = [i]", "self.a = i")
        self.assertConstructs(C, [VALUE_NULL, VALUE], a=LAST_INDEX)

    def test_store_before_an_escape_is_kept(self):
        C = self.define_class(
            "self.a = None", "observed = opaque(getattr, self, 'a')", "self.a = [observed]"
        )
        trace, last = self.run_constructor(C)
        self.assertAttributes(last, a=[None])
        self.assertStores(trace, [VALUE_NULL, VALUE])

    def test_intervening_exit_observes_the_store(self):
        C = self.define_class("self.a = None", f"if i == {LAST_INDEX}: return", "self.a = i")
        self.assertConstructs(C, [VALUE_NULL, VALUE], a=None)

    def test_store_across_another_slot_is_removed(self):
        C = self.define_class("self.a = None", "self.b = i", "self.a = i", slots=True)
        self.assertConstructs(C, [SLOT_NULL, SLOT_NULL], a=LAST_INDEX, b=LAST_INDEX)

    def test_store_that_determines_the_insertion_order_is_kept(self):
        C = self.define_class("self.a = None", "self.b = i", "self.a = i")
        self.assertConstructs(C, [VALUE_NULL, VALUE_NULL, VALUE], a=LAST_INDEX, b=LAST_INDEX)


class LocalTests(TraceTestCase):
    def test_overwritten_local_is_never_written(self):
        def program():
            for i in range(ITERATIONS):
                x = i * 0.5
                x = i + 1
            return x

        trace, x = self.run_hot(program)
        self.assertEqual(x, ITERATIONS)
        self.assertNoneIn(trace.loop, "STORE_SLOT", "BOX_FLOAT")
        self.assertGreater(self.counter_deltas["rule_dead_local_store"], 0)

    def test_local_is_written_before_an_escape(self):
        def read_local():
            return sys._getframe(2).f_locals["x"]

        def program():
            for i in range(ITERATIONS):
                x = i * 0.5
                observed = opaque(read_local)
                x = i + 1
            return observed, x

        trace, result = self.run_hot(program)
        self.assertEqual(result, (LAST_INDEX * 0.5, ITERATIONS))
        self.assertIn("STORE_SLOT", trace.loop)

    def test_intervening_exit_observes_the_local(self):
        def program():
            try:
                for i in range(ITERATIONS):
                    x = i * 0.5
                    x = 1 // (LAST_INDEX - i)
            except ZeroDivisionError:
                return x

        trace, x = self.run_hot(program)
        self.assertEqual(x, LAST_INDEX * 0.5)
        self.assertNoneIn(trace.loop, "STORE_SLOT")

    def test_finalizer_observes_the_local(self):
        def program():
            log = []
            items = [None] * (ITERATIONS - 1) + [LocalsLogger(log)]
            for i in range(ITERATIONS):
                x = i * 0.5
                items[i] = None
                x = i + 1
            return log[0]["x"], x

        trace, result = self.run_hot(program)
        self.assertEqual(result, (LAST_INDEX * 0.5, ITERATIONS))
        self.assertNeverEscapes(trace)
