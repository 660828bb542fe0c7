"""The object symbol: NULL stores, guard elimination, load forwarding and fact invalidation."""

import sys

from .traces import (
    ITERATIONS,
    LAST_INDEX,
    SLOT,
    SLOT_NULL,
    VALUE,
    VALUE_NULL,
    TraceTestCase,
    _testinternalcapi,
    define_module,
    opaque,
)


class NullStores:
    """Each test runs for plain classes and for classes with slots."""

    def define_class(self, body, **namespace):
        """Define class C, whose attributes are a, b and c."""
        source = f"if True:\n            class C:\n                {self.layout}\n{body}"
        return define_module(source, opaque=opaque, sys=sys, **namespace).C

    def test_three_stores_with_no_guard_between_them(self):
        C = self.define_class("""
                def __init__(self, a, b, c):
                    self.a = a
                    self.b = b
                    self.c = c
        """)

        def program():
            instances = []
            for _ in range(ITERATIONS):
                instances.append(C(1, 2, 3))
            return instances

        trace, instances = self.run_hot(program)
        self.assertAttributes(instances[-1], a=1, b=2, c=3)
        self.assertStores(trace, [self.null_store] * 3)
        first = trace.uops.index("_PUSH_CALL") + 1
        self.assertEqual(
            trace.uops[first : first + 9], ["_LOAD_FAST", "_LOAD_FAST", self.null_store] * 3
        )
        self.assertIn("_APPEND_TO_LIST", trace.uops)
        self.assertNeverEscapes(trace)

    def test_second_store_reads_the_old_value(self):
        C = self.define_class("""
                def __init__(self, i):
                    self.a = [i]
                    self.a = i
        """)
        self.assertConstructs(C, [self.null_store, self.plain_store], a=LAST_INDEX)

    def test_store_to_an_old_object_reads_the_old_value(self):
        old = self.define_class("")()

        def update_attribute(i):
            old.a = i
            return old

        self.assertConstructs(update_attribute, [self.plain_store], a=LAST_INDEX)

    def test_one_guard_reenables_null_stores_after_an_escape(self):
        C = self.define_class("""
                def __init__(self, i):
                    self.a = i
                    opaque(id, self)
                    self.b = i
                    self.c = i
        """)
        trace, last = self.run_constructor(C)
        self.assertAttributes(last, a=LAST_INDEX, b=LAST_INDEX, c=LAST_INDEX)
        self.assertStores(trace, [self.null_store] * 3)
        rest = trace.uops[
            trace.uops.index("_CALL_C") : trace.uops.index("_GUARD_FRAME_NOT_ESCAPED")
        ]
        self.assertEqual([uop for uop in rest if "GUARD" in uop], ["_GUARD_STILL_NEW"])

    def test_store_after_an_escape_reads_the_old_value(self):
        C = self.define_class("""
                def __init__(self, i):
                    self.a = i
                    opaque(setattr, self, "b", "early")
                    self.b = -i
        """)
        trace, last = self.run_constructor(C)
        self.assertAttributes(last, a=LAST_INDEX, b=-LAST_INDEX)
        self.assertStores(trace, [self.null_store, self.plain_store])

    def test_guard_after_an_escape_detects_a_late_change(self):
        marker = object()

        def modify_instance(i):
            if i > ITERATIONS - 50:
                sys._getframe(2).f_locals["self"].c = marker

        C = self.define_class(
            """
                def __init__(self, i):
                    opaque(modify_instance, i)
                    self.b = i
                    self.c = i
            """,
            modify_instance=modify_instance,
        )
        refcount = sys.getrefcount(marker)
        trace, last = self.run_constructor(C)
        self.assertEqual((last.b, last.c), (LAST_INDEX, LAST_INDEX))
        self.assertStores(trace, [self.null_store] * 2)
        self.assertEqual(sys.getrefcount(marker), refcount)

    def test_store_through_an_alias_invalidates_the_fact(self):
        C = self.define_class("""
                def __init__(self, i):
                    alias = [self][0]
                    alias.a = [i]
                    self.a = i
        """)
        self.assertConstructs(C, [self.null_store, self.plain_store], a=LAST_INDEX)

    def test_load_is_forwarded_with_its_type(self):
        C = self.define_class("""
                def __init__(self, i):
                    self.a = i / 2
                    self.b = self.a * self.a
        """)
        trace, last = self.run_constructor(C)
        self.assertAttributes(last, a=LAST_INDEX / 2, b=LAST_INDEX * LAST_INDEX / 4)
        rest = trace.uops[trace.uops.index(self.null_store) :]
        self.assertEqual(rest.count("_LOAD_FORWARDED"), 2)
        self.assertNoneIn(rest[: rest.index("_POP_FRAME")], "_GUARD_TYPE", "_GUARD_VALUES_VALID")

    def test_load_after_an_escape_is_not_forwarded(self):
        C = self.define_class("""
                def __init__(self, i):
                    self.a = i
                    opaque(setattr, self, "a", "other")
                    self.b = self.a
        """)
        trace, last = self.run_constructor(C)
        self.assertAttributes(last, a="other", b="other")
        self.assertNoneIn(trace.uops, "_LOAD_FORWARDED")


class InlineValuesTests(NullStores, TraceTestCase):
    layout, plain_store, null_store = "pass", VALUE, VALUE_NULL

    def test_insertion_order_is_that_of_each_path(self):
        C = self.define_class("""
                def __init__(self, i):
                    if i < 600:
                        self.a = self.b = i
                    else:
                        self.b = self.a = i
        """)
        _, last = self.run_constructor(C)
        self.assertAttributes(last, b=LAST_INDEX, a=LAST_INDEX)
        self.assertIn([VALUE_NULL] * 2, [side.stores for side in self.side_traces])

    def test_object_with_a_dict_gets_no_null_store(self):
        C = self.define_class("""
                def __init__(self, i):
                    opaque(vars, self)
                    self.a = i
        """)
        trace, last = self.run_constructor(C)
        self.assertAttributes(last, a=LAST_INDEX)
        self.assertNotIn(VALUE_NULL, trace.stores)


class SlotsTests(NullStores, TraceTestCase):
    layout, plain_store, null_store = "__slots__ = ('a', 'b', 'c')", SLOT, SLOT_NULL


class SymbolTests(TraceTestCase):
    def test_symbols(self):
        self.assertIsNone(_testinternalcapi.uop_symbols_test())
