"""Special methods written in Python are inlined, and their results are checked as in C."""

import array
import collections

from .finalizers import FinalizerLogger
from .traces import GENERIC_CALLS, ITERATIONS, TraceTestCase, define_module

# The method returns `return_value`, which changes once the loop is hot.
SOURCE = """
    class Operand:
        def {method}(self, *operands):
            return self.return_value
    {extra_source}
    def body(operand):
        {body}

    def program(return_values):
        operand, results = Operand(), []
        for operand.return_value in return_values:
            try:
                results.append(body(operand))
            except Exception as error:
                results.append(repr(error))
        return results[-20:]
"""


class RaisingBool:
    def __bool__(self):
        raise ValueError("neither")


class Index:
    def __index__(self):
        return 300


EDGE_VALUES = [True, False, 0, 1, -1, 1000, 2**70, None, "", NotImplemented, RaisingBool(), Index()]


class ResultTests(TraceTestCase):
    def check_inlined(self, method, body, warm_up_value, extra_source=""):
        module = define_module(SOURCE.format(method=method, body=body, extra_source=extra_source))
        trace, _ = self.run_hot(module.program, [warm_up_value] * ITERATIONS + EDGE_VALUES)
        self.assertNeverEscapes(trace)
        self.assertIn("_POP_SHIM", trace.uops)

    def test_truth(self):
        self.check_inlined("__bool__", "return 1 if operand else 2", True)
        self.check_inlined("__len__", "return not operand", 3)

    def test_length(self):
        self.check_inlined("__len__", "return len(operand)", 3)

    def test_length_is_a_new_int(self):
        self.check_inlined("__len__", "return len(operand) is operand.return_value", 1000)

    def test_membership(self):
        self.check_inlined("__contains__", "return 1 in operand, 2 not in operand", True)

    def test_iteration(self):
        self.check_inlined("__iter__", "return iter(operand) is operand.return_value", iter([]))
        self.check_inlined("__next__", "return next(operand)", 1)

    def test_in_place_operator(self):
        plain = "Operand.__add__ = lambda self, other: 'plain'"
        for extra_source in "", plain:
            with self.subTest(extra_source):
                self.check_inlined("__iadd__", "operand += 1; return operand", 5, extra_source)

    def test_reflected_operator(self):
        self.check_inlined("__rmul__", "return 2 * operand, 0.5 * operand", 5)

    def test_unary_operators(self):
        self.check_inlined("__neg__", "return -operand", 5)
        self.check_inlined("__invert__", "return ~operand", 5)
        self.check_inlined("__abs__", "return abs(operand)", 5)

    def test_slice(self):
        self.check_inlined("__getitem__", "return operand[1:], operand[:operand]", 5)

    def test_inequality_falls_back_to_equality(self):
        self.check_inlined("__eq__", "return operand != 1, operand != operand", True)
        self.check_inlined("__eq__", "return 1 if operand != operand else 2", True)
        override = "Operand.__ne__ = lambda self, other: self.return_value is False"
        self.check_inlined("__eq__", "return operand != 1", True, override)

    def test_comparison_falls_back_to_the_reflected_method(self):
        self.check_inlined("__lt__", "return operand > operand", True)
        self.check_inlined("__ge__", "return 1 if operand <= operand else 2", True)

    def test_comparison_of_two_classes_is_not_swapped(self):
        module = define_module(
            SOURCE.format(method="__lt__", body="return operand > 1", extra_source="")
        )
        self.run_differential(module.program, [True] * ITERATIONS)
        self.assertEqual(self.counter_deltas["rule_virtual_frame"], 0)

    def test_missing_attribute(self):
        self.check_inlined("__getattr__", "return operand.absent", 5)
        self.check_inlined("__getattr__", "return operand.absent(-3)", abs)

    def test_property_that_is_called(self):
        extra_source = "Operand.action = property(Operand.get)"
        self.check_inlined("get", "return operand.action(-3)", abs, extra_source)


class InliningTests(TraceTestCase):
    def test_slice_passed_to_a_method_is_virtual(self):
        class Span:
            def __getitem__(self, key):
                return key

        def program(span):
            total = 0
            for i in range(ITERATIONS):
                total += span[i : 3 * i] is not None
            return total, span[1:2]

        trace, result = self.run_hot(program, Span())
        self.assertEqual(result, (ITERATIONS, slice(1, 2)))
        self.assertNeverEscapes(trace)
        self.assertIn("_POP_SHIM", trace.uops)

    def test_slice_is_released_before_the_container(self):
        class LoggingContainer(FinalizerLogger):
            def __getitem__(self, key):
                self.log.append(key.start.name + key.stop.name)

        def program():
            log = []
            for _ in range(ITERATIONS):
                LoggingContainer(log, "container")[
                    LoggingContainer(log, "start") : LoggingContainer(log, "stop")
                ]
            return log

        trace, log = self.run_hot(program)
        self.assertEqual(log, ["startstop", "start", "stop", "container"] * ITERATIONS)
        self.assertIn("_POP_SHIM", trace.uops)

    def test_slice_passed_to_a_static_method_falls_back_to_c(self):
        class Span:
            __getitem__ = staticmethod(lambda key: key.stop)

        def program(span):
            return [span[:i] for i in range(ITERATIONS)]

        trace, stops = self.run_hot(program, Span())
        self.assertEqual(stops, list(range(ITERATIONS)))
        self.assertNoneIn(trace.uops, "_POP_SHIM")

    def test_with_statement(self):
        class Context:
            def __init__(self, log):
                self.log = log

            def __enter__(self):
                if len(self.log) == 2 * ITERATIONS - 4:
                    raise KeyError
                return len(self.log)

            def __exit__(self, kind, error, traceback):
                self.log.append(kind)

        def program():
            log = []
            try:
                for _ in range(ITERATIONS):
                    with Context(log) as length:
                        log.append(length)
            except KeyError:
                return log[-2:]

        trace, log = self.run_hot(program)
        self.assertEqual(log, [2 * ITERATIONS - 6, None])
        self.assertNeverEscapes(trace)

    def test_stop_iteration_ends_only_the_calling_loop(self):
        class Countdown:
            def __init__(self, left, error):
                self.left, self.error = left, error

            def __iter__(self):
                return self

            def __next__(self):
                self.left -= 1
                if self.left < 0:
                    raise self.error
                return self.left

        def program(error):
            total = 0
            try:
                for number in Countdown(ITERATIONS, error):
                    total += number
            except KeyError:
                return -total
            return total

        for error, sign in (StopIteration, 1), (KeyError, -1):
            with self.subTest(error):
                trace, total = self.run_hot(program, error)
                self.assertEqual(total, sign * sum(range(ITERATIONS)))
                self.assertNeverEscapes(trace)

    def test_number_on_the_right_falls_back_to_c(self):
        class IntSubclass(int):
            def __rmul__(self, other):
                return "reflected"

        def program():
            return [0.5 * IntSubclass(i) for i in range(ITERATIONS)][-1]

        trace, last = self.run_hot(program)
        self.assertEqual(last, (ITERATIONS - 1) / 2)
        self.assertIn("_BINARY_OP", trace.uops)


class SubclassTests(TraceTestCase):
    @staticmethod
    def sum_items(pair):
        total = 0
        for _ in range(ITERATIONS):
            left, right = pair
            total += left + right + pair[0] + len(pair) + (1 if pair else 0)
        return total

    def test_inherited_methods_are_lowered(self):
        for kind in type("Items", (list,), {}), type("Items", (tuple,), {}):
            with self.subTest(kind.__base__):
                trace, total = self.run_hot(self.sum_items, kind([1, 2]))
                self.assertEqual(total, 7 * ITERATIONS)
                self.assertNeverEscapes(trace)

    def test_overridden_methods_are_called(self):
        methods = {"__iter__": lambda _: iter((10, 20)), "__len__": lambda _: 0}
        pair = type("Items", (tuple,), methods | {"__getitem__": lambda _, i: 100})([1, 2])
        trace, total = self.run_hot(self.sum_items, pair)
        self.assertEqual(total, 130 * ITERATIONS)
        self.assertNoneIn(trace.uops, "_UNPACK_ARRAY", "_LOAD_ITEM", "_LOAD_LENGTH")

    def test_field_of_a_named_tuple(self):
        kind = collections.namedtuple("Pair", "left right")

        def program(pairs):
            total = 0
            try:
                for pair in pairs:
                    total += pair.right
            except IndexError:
                return total

        trace, total = self.run_hot(program, [kind(1, 2)] * ITERATIONS + [tuple.__new__(kind, [1])])
        self.assertEqual(total, 2 * ITERATIONS)
        self.assertNeverEscapes(trace)

    def test_bound_method_of_a_list_is_unbound(self):
        def program(kind):
            items = kind()
            add = items.append
            for i in range(ITERATIONS):
                add(i)
            return list(items)

        trace, items = self.run_hot(program, list)
        self.assertEqual(items, list(range(ITERATIONS)))
        self.assertIn("_APPEND_TO_LIST", trace.uops)
        self.assertNoneIn(trace.uops, *GENERIC_CALLS)
        trace, _ = self.run_hot(program, collections.deque)
        self.assertNeverEscapes(trace)
        trace, _ = self.run_hot(program, lambda: array.array("i"))
        self.assertNoneIn(trace.uops, "_UNBIND_BUILTIN")
