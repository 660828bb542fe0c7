"""Calls through functools, a metaclass, a dict or a computed name stay in the trace."""

import functools
import sys
import weakref

from .traces import GENERIC_CALLS, ITERATIONS, TraceTestCase, define_module

SOURCE = """
def describe(*args, **kwargs):
    return args, kwargs

def subtract(a, b=10, *, scale=1):
    return (a - b) * scale

class Logged:
    def __del__(self):
        log.append("finalized")

class Point:
    def __init__(self, x, y=0):
        self.x, self.y = x, y
    def shift(self, dx, dy=0):
        return self.x + dx, self.y + dy

class Table(dict):
    def __init__(self, x, y=0):
        self.total = x + y

class Error(Exception):
    def __init__(self, x, y=0):
        self.total = x + y

class Interned:
    def __new__(cls, *args):
        return object.__new__(cls)
    def __init__(self, x, y=0):
        self.total = x + y

class Meta(type):
    def __call__(cls, *args, **kwargs):
        instance = super().__call__(*args, **kwargs)
        instance.is_registered = True
        return instance

class Model(Point, metaclass=Meta):
    pass

class Column:
    def __get__(self, instance, owner):
        return instance.stored + 1
    def __set__(self, instance, value):
        instance.stored = value
        return value

class Row:
    column = Column()
    plain = 3
    @property
    def doubled(self):
        return 2 * self.stored
    @doubled.setter
    def doubled(self, value):
        self.stored = value // 2

def program():
    log.clear()
    {setup}
    results = [None] * ITERATIONS
    for i in range(ITERATIONS):
        try:
            results[i] = {expression}
        except Exception as error:
            results[i] = repr(error), getattr(error, "name", None)
    return results, log[:], {summary}
"""
LATE = ITERATIONS - 100


class IndirectCallTestCase(TraceTestCase):
    def run_loop(self, setup, expression, summary="None"):
        """Return the root trace of a loop that evaluates `expression`."""
        source = SOURCE.format(setup=setup, expression=expression, summary=summary)
        names = vars(functools) | {"__name__": "program", "ITERATIONS": ITERATIONS, "LATE": LATE}
        module = define_module(source, **names, log=[], sys=sys, weakref=weakref)
        self.run_differential(module.program)
        return self.loop_traces[0] if self.loop_traces else None

    def assertInlined(self, setup, expression, summary="None"):
        with self.subTest(setup=setup, expression=expression):
            trace = self.run_loop(setup, expression, summary)
            self.assertNoneIn(trace.uops, *GENERIC_CALLS)
            self.assertGreater(self.counter_deltas[self.rule], 0)

    def assertNotInlined(self, setup, expression):
        with self.subTest(setup=setup, expression=expression):
            self.run_loop(setup, expression)
            self.assertEqual(self.counter_deltas[self.rule], 0)


class PartialTests(IndirectCallTestCase):
    rule = "rule_partial_inlined"

    def test_arguments_are_merged(self):
        for stored in "", "1, 2", "a=1, b=2, c=3", "1, b=2":
            for passed in "", "i", "i, c=i, z=0, a=4", "*(i, i), **{'b': i}":
                self.assertInlined(f"f = partial(describe, {stored})", f"f({passed})")

    def test_loop_does_not_escape(self):
        self.assertNeverEscapes(self.run_loop("f = partial(subtract, b=2, scale=3)", "f(i)"))

    def test_global_partial_is_not_constant_folded(self):
        change = "i == LATE and f.__setstate__((describe, (4,), None, None))"
        self.assertInlined("global f; f = partial(subtract, 1)", f"f(i), {change}, f(i)")

    def test_method_and_classes(self):
        self.assertInlined("f = partial(Point(1).shift, 5)", "f(dy=i)")
        self.assertInlined("f = partial(Point, y=5)", "f(i)")
        self.assertInlined("f = partial(Table, 5)", "f(i).total")

    def test_classes_that_read_the_stack_are_called_through_c(self):
        self.assertNotInlined("f = partial(Error, 5)", "f(i).args")
        self.assertNotInlined("f = partial(Interned, 5)", "f(i)")

    def test_other_callees(self):
        self.assertNotInlined("f = partial(max, 5)", "f(i)")
        self.assertNotInlined("f = partial(subtract, 1, 2)", "f(i)")
        self.assertNotInlined("f = partial(subtract, a=1)", "f(i)")
        subclass = "type('Subclass', (partial,), {'__call__': lambda self, i: -i})"
        self.assertNotInlined(f"f = {subclass}(subtract)", "f(i)")

    def test_partial_changes(self):
        for change in [
            "f.keywords.update(b=7)",
            "f.keywords.update(scale=2)",
            "f.keywords.clear()",
            "f.__setstate__((subtract, (), {'b': 5}, None))",
            "f.__setstate__((describe, (4,), None, None))",
        ]:
            self.assertInlined("f = partial(subtract, b=1)", f"f(i), i == LATE and {change}, f(i)")

    def test_temporary_partial_outlives_the_call(self):
        setup = "f = lambda value: log.append('called')"
        self.run_loop(setup, "partial(f, Logged())()")
        self.assertGreater(self.counter_deltas[self.rule], 0)

    def test_callee_sees_its_caller(self):
        setup = "f = partial(lambda depth: sys._getframe(depth).f_code.co_name)"
        self.assertInlined(setup, "f(1)")


class CacheTests(IndirectCallTestCase):
    rule = "rule_cached_call"

    def test_hits(self):
        for options in "None", "8", "8, typed=True":
            for arguments in (
                "",
                "i % 3",
                "'key'",
                "i % 2, None",
                "(1, 'a')",
                "(1, 1.0, True)[i % 3]",
            ):
                setup = f"f = lru_cache({options})(describe)"
                setup += "".join(f"; i = {index}; f({arguments})" for index in range(3))
                self.assertInlined(setup, f"f({arguments})", "f.cache_info()[:]")

    def test_hit_protects_entry_from_eviction(self):
        setup = "f = lru_cache(3)(lambda key: log.append(key))"
        expression = "f(-1), f(-2), i > LATE and i % 7 == 0 and f(i)"
        self.assertInlined(setup, expression, "f.cache_info()[:]")

    def test_cache_is_cleared(self):
        setup = "f = cache(lambda key: log.append(key))"
        self.assertInlined(setup, "f(1), i == LATE and f.cache_clear()", "f.cache_info()[:]")

    def test_calls_that_must_run(self):
        self.assertNotInlined("f = lru_cache(0)(log.append)", "f(1)")
        self.assertNotInlined("f = cache(describe)", "f([])")
        self.assertNotInlined("f = cache(describe)", "f(key=1)")
        key = "type('Key', (), {'__hash__': lambda self: log.append('hashed') or 1})()"
        self.assertNotInlined(f"f = cache(lambda key: 1); key = {key}", "f(key)")


class WeakKeyTests(IndirectCallTestCase):
    def test_single_dispatch(self):
        setup = "f = singledispatch(subtract); f.register(str, describe)"
        self.assertNeverEscapes(self.run_loop(setup, "f(i)"))
        self.run_loop(setup, "f(i), i == LATE and f.register(int, describe) and 0, f('a')")

    def test_weak_containers(self):
        setup = "keys = [Point(0), Point(1)]; table = weakref.WeakKeyDictionary({keys[0]: 1})"
        self.assertNeverEscapes(self.run_loop(setup, "table[keys[0]], keys[1] in table"))
        self.run_loop(setup, "table.get(keys[0]), i == LATE and keys.pop(0).x, len(table)")

    def test_referent_with_equality_is_compared(self):
        methods = "{'__hash__': lambda self: 1, '__eq__': lambda a, b: not log.append('compared')}"
        setup = f"key = type('Key', (), {methods})(); table = weakref.WeakKeyDictionary({{key: 1}})"
        self.assertTrue(self.run_loop(setup, "table[key]").escapes)


class MetaclassTests(IndirectCallTestCase):
    rule = "rule_type_call"

    def test_construction(self):
        self.assertInlined("pass", "Model(i, y=2)")
        self.assertInlined("pass", "type.__call__(Point, i)")
        self.assertInlined("pass", "(Model, Point)[i > LATE](i)")

    def test_other_calls(self):
        self.assertNotInlined("pass", "type.__call__(Interned, i)")
        self.assertNotInlined("pass", "type.__call__(Error, i).args")
        self.assertNotInlined("pass", "type.__call__(type, i)")
        self.assertNotInlined("pass", "type.__call__(i)")
        self.assertNotInlined("pass", "type.__call__()")


class ComputedAttributeTests(IndirectCallTestCase):
    rule = "rule_computed_attribute"

    def test_descriptors(self):
        for name in "'column'", "'doubled'", "('column', 'doubled', 'plain')[i % 3]":
            expression = f"setattr(row, {name}, i), getattr(row, {name})"
            self.assertInlined("row = Row()", expression)

    def test_builtin_getters(self):
        setup = "f, row = lambda: 0, Point(1)"
        self.assertNeverEscapes(self.run_loop(setup, "f.__name__, row.__dict__['x']"))
        change = "(setattr(f, '__name__', 'g'), setattr(row, '__dict__', {'x': 2}))"
        self.run_loop(setup, f"f.__name__, row.__dict__['x'], i == LATE and {change}, f.__name__")
        self.assertTrue(self.run_loop("pass", "Point(i).__dict__").escapes)

    def test_missing_attribute_names_itself(self):
        setup = "row = Row(); row.stored = 1"
        self.assertInlined(setup, "i == LATE and delattr(row, 'stored'), getattr(row, 'column')")
        getter = "property(lambda self: next(values) or (_ for _ in ()).throw(AttributeError))"
        setup = f"values = iter([1] * LATE + [0] * LATE); row = type('A', (), {{'p': {getter}}})()"
        self.assertInlined(setup, "getattr(row, 'p')")

    def test_other_attributes(self):
        self.assertNotInlined("row = Row()", "setattr(row, 'plain', i), getattr(row, 'plain')")
        self.assertNotInlined("row = Row()", "getattr(row, 'doubled', 'default')")
        self.assertNotInlined("pass", "type(getattr(Row, 'doubled'))")


class InheritedMethodTests(IndirectCallTestCase):
    def test_methods_of_builtin_bases(self):
        for base, expression in [
            ("list", "x.append(i), x.pop(), x.extend((1, 2)), x.pop(0), x.pop(), len(x.copy())"),
            ("str", "x.upper(), x.startswith('a'), x.strip(), x.join(['1', '2']), x.center(1)"),
            ("set", "x.add(i), x.discard(i - 1)"),
        ]:
            with self.subTest(base):
                setup = f"x = type('Derived', ({base},), {{}})('ab')"
                trace = self.run_loop(setup, f"({expression})", "sorted(map(str, x))")
                self.assertEqual([name for name in trace.uops if name.startswith("_CALL_")], [])

    def test_overrides_and_other_arguments(self):
        logged = "{'append': lambda *_: log.append(1), '__iter__': lambda _: iter('xy')}"
        setup = f"x = type('Derived', (list,), {logged})('ab')"
        self.assertTrue(self.run_loop(setup, "x.append(i), len(x), ''.join(x)").escapes)
        self.run_loop("pass", "list.append(Table(1), i)")


class KeywordMergeTests(IndirectCallTestCase):
    rule = "rule_keywords_merged"

    def test_merged_keywords_are_forwarded(self):
        setup = "first, second = dict(b=1, scale=2), dict(scale=3, a=4)"
        for call in "subtract(**{**first, **second})", "subtract(b=i, **second)":
            self.assertNeverEscapes(self.run_loop(setup, call))
        for display in "{**first, **second}", "{'y': i, 'z': 0, **second}", "{**second, **first}":
            self.assertInlined(setup, f"{display}, i == LATE and first.update(z=1)")

    def test_duplicate_keyword_raises(self):
        setup = "options = {}"
        self.assertInlined(setup, "i == LATE and options.update(b=1), subtract(i, b=2, **options)")

    def test_replaced_values_are_released_in_order(self):
        named = "type('Named', (str,), {'__del__': lambda self: log.append(str(self))})"
        for source in "dict(a=1, b=2)", "dict(b=1, a=2)":
            setup = f"named, source = {named}, {source}"
            self.assertNotInlined(setup, "{'a': named('a'), 'b': named('b'), **source}")

    def test_other_sources(self):
        self.assertNotInlined("source = {1: 2}", "{**source}")
        self.assertNotInlined("source = Table(1)", "{**source}")
        self.assertNotInlined("source = dict.fromkeys('abcdefgh')", "{**source}")
        self.assertNotInlined("pass", "{'a': i, **dict(b=[])}")


class ConstantFormatTests(IndirectCallTestCase):
    rule = "rule_constant_format"

    def test_constant_specification(self):
        self.assertInlined("pass", "f'{i:>6} {i / 7:,.2f} {str(i):*^9}'")
        self.assertInlined("pass", 'f\'{i:{"5" if i < LATE else "x"}}\'')

    def test_other_specifications(self):
        self.assertNotInlined("pass", "f'{i:>{i % 9}}'")
        self.assertNotInlined("pass", "f'{i:_}'")

    def test_floats_are_rounded_exactly(self):
        values = "i / 8, i / 1000, i * 1.7e14, 2.0 ** -i, -i * 5e-324, 1 - 2.0 ** -(i % 60)"
        for precision in 0, 1, 2, 3, 16, 19, 20:
            self.assertInlined("pass", f"[f'{{x:.{precision}f}}' for x in ({values})]")
