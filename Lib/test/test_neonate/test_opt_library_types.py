"""Deques, sets, class queries, the operator module and C getters need no generic call."""

import collections
import operator
import sys

from .traces import GENERIC_CALLS, ITERATIONS, TraceTestCase, define_module

SOURCE = """
class Logged:
    def __del__(self):
        log.append((sys._getframe(1).f_lineno, repr(sys.exception())))

class Base:
    value = 1
    def method(self):
        return 1
    @classmethod
    def create(cls):
        return cls()
    def visit_0(self):
        return "zero"

class Derived(Base):
    pass

class Everything(type):
    def __subclasscheck__(cls, subclass):
        log.append("checked")
        return True
    def __getattr__(cls, name):
        return name

class Anything(metaclass=Everything):
    pass

class Text(str):
    def __new__(cls, value):
        return str.__new__(cls, value)

class Raising:
    def __get__(self, instance, owner):
        raise AttributeError("hidden")

# The collection of a class would invalidate the traces that a test reads.
classes = []

def define_class(*arguments):
    classes.append(type(*arguments))
    return classes[-1]

def program():
    log.clear()
    {setup}
    results = [None] * ITERATIONS
    for i in range(ITERATIONS):
        if i == LATE:
            {late}
        try:
            {statement}
        except Exception as error:
            results[i] = repr(error), getattr(error, "name", None)
    return results, log[:], {summary}
"""
LATE = ITERATIONS - 100


class LoopTestCase(TraceTestCase):
    def run_loop(self, setup, statement, late="pass", summary="None"):
        """Return the traces of a loop of `statement`. `late` runs in one of its last iterations."""
        source = SOURCE.format(setup=setup, statement=statement, late=late, summary=summary)
        names = {"ITERATIONS": ITERATIONS, "LATE": LATE, "operator": operator, "sys": sys}
        module = define_module(source, **names, collections=collections, log=[])
        self.run_differential(module.program)
        return self.loop_traces

    def assertStaysInTrace(self, setup, expression, **options):
        with self.subTest(setup=setup, expression=expression, **options):
            root, *_ = self.run_loop(setup, f"results[i] = {expression}", **options)
            self.assertNeverEscapes(root)

    def assertEscapes(self, setup, expression):
        with self.subTest(setup=setup, expression=expression):
            root, *_ = self.run_loop(setup, f"results[i] = {expression}")
            self.assertTrue(root.escapes, root.instructions)


class DequeTests(LoopTestCase):
    FULL = "queue = collections.deque(range(3))"

    def test_methods(self):
        for expression in [
            "queue.append(i), queue.popleft()",
            "queue.appendleft(i), queue.pop()",
            "len(queue), not queue, queue[0], queue[-1], queue[i % 3]",
        ]:
            for late in "pass", "queue.clear()", "queue = collections.deque('ab', 2)":
                self.assertStaysInTrace(self.FULL, expression, late=late, summary="list(queue)")

    def test_subclass(self):
        setup = "queue = define_class('Queue', (collections.deque,), {})()"
        self.assertStaysInTrace(setup, "queue.append(i), len(queue), queue.popleft()")

    def test_full_deque_runs_a_finalizer(self):
        setup = "queue = collections.deque([], LATE)"
        self.run_loop(setup, "queue.append(Logged() if i < 50 else i)")
        self.assertEscapes("queue = collections.deque([0, 0], 2)", "queue.append(i)")

    def test_method_rejects_another_type(self):
        setup = f"{self.FULL}; pop = collections.deque.pop; append = collections.deque.append"
        self.assertStaysInTrace(setup, "append(queue, i), pop(queue)", late="queue = [1]")


class IterationTests(TraceTestCase):
    FACTORIES = [
        (set, iter, lambda items: items.add(-1)),
        (set, enumerate, lambda items: (items.add(-1), items.remove(ITERATIONS - 1))),
        (collections.deque, iter, lambda items: items.rotate()),
        (dict.fromkeys, reversed, lambda items: items.pop(3)),
        (dict.fromkeys, lambda items: reversed(items.values()), lambda items: items.clear()),
        (dict.fromkeys, reversed, lambda items: (items.pop(3), items.setdefault(-1))),
    ]

    def test_loops(self):
        def program(create, iterate, mutate, mutation_index):
            items = create(range(ITERATIONS))
            iterator, seen = iterate(items), []
            try:
                for item in iterator:
                    seen.append(item)
                    if len(seen) == mutation_index:
                        mutate(items)
            except RuntimeError as error:
                return seen, str(error)
            return seen, sys.getrefcount(items), list(iterator)

        for index, factories in enumerate(self.FACTORIES):
            for mutation_index in -1, LATE, ITERATIONS:
                with self.subTest(index, mutation_index=mutation_index):
                    trace, _ = self.run_hot(program, *factories, mutation_index)
                    self.assertNeverEscapes(trace)

    def test_end_of_a_short_loop(self):
        def program(create, iterate):
            total = 0
            for _ in range(4 * ITERATIONS):
                for item in iterate(create((1, 2, 3))):
                    total += item
            return total

        for create, iterate in (set, iter), (collections.deque, iter), (dict.fromkeys, reversed):
            with self.subTest(create):
                self.assertEqual(self.run_differential(program, create, iterate), 24 * ITERATIONS)
                self.assertIn("_STORE_BY_INTRINSIC", {*(u for t in self.traces for u in t.uops)})


class DictTests(LoopTestCase):
    def test_deletion(self):
        setup = "table = dict.fromkeys(range(ITERATIONS))"
        for late in "pass", "del table[LATE]", "table[LATE] = Logged()":
            with self.subTest(late):
                root, *_ = self.run_loop(setup, "del table[i]", late, "table")
                self.assertNeverEscapes(root)

    def test_ordered_dict_has_its_own_deletion(self):
        setup = "table = collections.OrderedDict.fromkeys(range(ITERATIONS + 2))"
        root, *_ = self.run_loop(setup, "del table[i]", summary="list(table)")
        self.assertIn("_DELETE_SUBSCR", root.uops)

    def test_length_of_a_built_in_subclass(self):
        for kind in "OrderedDict", "defaultdict":
            setup = f"table = collections.{kind}()"
            self.assertStaysInTrace(setup, "len(table), not table", late="table[1] = 2")

    def test_equal_keys_that_are_not_identical(self):
        setup = "table = {10**6: 'int', 2.0: 'float', 'ab': 'str', (1, 10**6): 'tuple', Base: 0}"
        keys = "(10**6 + i - i, 2, 'a' + chr(98), (1.0, 10**6 + i - i), Base, Derived, -1)"
        self.assertStaysInTrace(setup, f"table.get({keys}[i % 7]), {keys}[i % 7] in table")


class ClassQueryTests(LoopTestCase):
    def test_issubclass(self):
        for late in "cls = int", "cls = 3", "base = Anything", "base = (str, (Base,))", "base = 3":
            setup = "cls = Derived; base = (str, Base)"
            self.assertStaysInTrace(setup, "issubclass(cls, base)", late=late)
        self.assertEscapes("cls = Derived", "issubclass(cls, Anything)")

    def test_attributes_of_classes_modules_and_methods(self):
        for owner in "Derived", "operator", "Derived().method":
            for name in "'value'", "'create'", "'add'", "'absent'":
                self.assertStaysInTrace(f"owner = {owner}", f"hasattr(owner, {name})")
            self.assertStaysInTrace(f"owner = {owner}", "getattr(owner, 'absent', 5)")

    def test_lookups_that_change(self):
        fresh_class, fresh_module = "owner = define_class('C', (), {})", "owner = type(sys)('m')"
        for setup, late in [
            (fresh_class, "owner.name = 1"),
            (fresh_class, "owner.name = Raising()"),
            (fresh_class, "owner = Anything"),
            (fresh_module, "owner.__getattr__ = str"),
            (fresh_module, "owner.name = 1"),
            ("owner = type(Base().method)(lambda: 0, 1)", "owner.__func__.name = 1"),
        ]:
            expression = "hasattr(owner, 'name'), getattr(owner, 'name', 5)"
            self.assertStaysInTrace(setup, expression, late=late)

    def test_type_of_many_classes(self):
        setup = "objects = [*map(lambda n: type(f'C{n}', (), {})(), range(20))]"
        traces = self.run_loop(setup, "results[i] = type(objects[i % 20]) is Base")
        self.assertNoneIn([uop for trace in traces for uop in trace.uops], *GENERIC_CALLS)


class ComputedNameTests(LoopTestCase):
    def count_hits(self, prefix, late="pass"):
        setup = f"cls = define_class('C', (Base,), {{}}); owner = cls(); prefix = {prefix!r}"
        self.run_loop(setup, "results[i] = getattr(owner, prefix + str(i % 3), int)()", late)
        return self.counter_deltas["computed_name_hits"]

    def test_lookup_is_cached(self):
        for late in "pass", "cls.visit_1 = list", "owner.visit_2 = dict", "cls.visit_0 = tuple":
            with self.subTest(late):
                self.assertGreater(self.count_hits("visit_", late), 0)

    def test_long_and_non_ascii_names_are_not_cached(self):
        for prefix in "n" * 63, "\xe9":
            with self.subTest(prefix):
                self.assertEqual(self.count_hits(prefix, "setattr(cls, prefix + '1', list)"), 0)


class OperatorTests(LoopTestCase):
    NAMES = "add iadd sub isub mul imul truediv floordiv mod and_ or_ xor lt le eq ne gt ge"

    def test_numbers(self):
        for name in self.NAMES.split():
            for late in "right = 0", "right = 2**70", "right = float('nan')", "right = 'text'":
                setup = f"function = operator.{name}; right = 500"
                self.assertStaysInTrace(setup, "function(i, right)", late=late)

    def test_index(self):
        self.assertStaysInTrace("value = 2**70", "operator.index(value)", late="value = True")

    def test_other_operands_are_generic(self):
        self.assertEscapes("items = [1]", "operator.add(items, items)")


class GetterTests(LoopTestCase):
    def count_getters(self, setup, expression, late="pass"):
        self.run_loop(setup, f"results[i] = {expression}", late)
        return self.counter_deltas["rule_getter_called"]

    def test_getter_is_called_directly(self):
        self.assertGreater(self.count_getters("pass", "i.numerator, sys._getframe().f_lineno"), 0)

    def test_error_names_the_attribute(self):
        setup, late = "error_object = BlockingIOError(1, '', 7)", "error_object = BlockingIOError()"
        self.assertGreater(self.count_getters(setup, "error_object.characters_written", late), 0)

    def test_getattr_hook_and_foreign_descriptor(self):
        setup = "owner = define_class('C', (OSError,), {'__getattr__': lambda self, name: name})()"
        self.assertEqual(self.count_getters(setup, "owner.characters_written"), 0)
        setup = "owner = define_class('C', (), {'numerator': int.numerator})()"
        self.assertEqual(self.count_getters(setup, "owner.numerator"), 0)


class BuiltinInitializerTests(LoopTestCase):
    def count_constructions(self, cls, arguments, late="pass"):
        statement = f"made = cls({arguments}); results[i] = repr(made), type(made) is cls"
        self.run_loop(f"cls = {cls}; value = 'text'", statement, late)
        return self.counter_deltas["rule_builtin_initializer"]

    def test_classes_without_an_initializer(self):
        for cls, arguments in [
            ("ValueError", "i, value"),
            ("define_class('C', (KeyError,), {})", ""),
            ("define_class('C', (dict,), {})", ""),
            ("define_class('C', (list,), {})", ""),
            ("define_class('C', (str,), {})", "value"),
            ("define_class('C', (tuple,), {})", "[i, value]"),
        ]:
            with self.subTest(cls):
                self.assertGreater(self.count_constructions(cls, arguments, "value = 5"), 0)

    def test_initializers_that_do_more(self):
        for cls, arguments in [
            ("ValueError", "name=i"),
            ("StopIteration", "i"),
            ("OSError", "2, value"),
            ("define_class('C', (dict,), {})", "key=i"),
            ("define_class('C', (list,), {})", "value"),
            ("define_class('C', (str,), {})", "b'', 'ascii'"),
            ("define_class('C', (tuple,), {})", "iter(value)"),
        ]:
            with self.subTest(cls):
                self.assertEqual(self.count_constructions(cls, arguments), 0)

    def test_new_of_str(self):
        for late in "value = 5", "value = Text('x')":
            self.assertStaysInTrace("value = '\xe9'", "Text(value).upper()", late=late)


class HandlerTests(TraceTestCase):
    def test_handler_does_not_escape(self):
        def program(classes):
            total = 0
            for i in range(4 * ITERATIONS):
                try:
                    try:
                        raise KeyError(i)
                    except classes[i == 4 * ITERATIONS - 1] as error:
                        total += error is not None
                except (KeyError, TypeError) as error:
                    return total, repr(error), repr(error.__context__), repr(sys.exception())
            return total, sys.exception()

        for last_class in KeyError, ValueError, (KeyError, 3), int:
            with self.subTest(last_class):
                self.run_differential(program, [(TypeError, LookupError), last_class])
                handlers = [trace for trace in self.traces if "_LOAD_FAST_AND_CLEAR" in trace.uops]
                self.assertTrue(handlers)
                self.assertNoneIn(
                    handlers[0].instructions,
                    *["_PUSH_EXC_INFO", "_CHECK_EXC_MATCH", "_POP_EXCEPT", "_DELETE_FAST"],
                )

    def test_finalizer_in_a_traceback_sees_the_end_of_the_handler(self):
        log = []

        class Logged:
            def __del__(self):
                log.append((sys._getframe(1).f_lineno, repr(sys.exception())))

        def fail(local):
            raise KeyError

        def program():
            log.clear()
            for i in range(4 * ITERATIONS):
                try:
                    fail(Logged() if i > 4 * ITERATIONS - 3 else i)
                except KeyError:
                    i = None
            return log[:]

        self.assertEqual(len(self.run_differential(program)), 2)
