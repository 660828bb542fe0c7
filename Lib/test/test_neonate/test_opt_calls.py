"""Forwarded arguments, subclasses of built-in types, and returns to shims."""

import gc
import sys

from .traces import GENERIC_CALLS, ITERATIONS, TraceTestCase, get_statistics, opaque


class ForwardingTests(TraceTestCase):
    def test_prepended_arguments_need_no_list(self):
        def add(first, second, third=0):
            return first + second + third

        def forward(first, *rest):
            return add(first, *rest)

        def program():
            total = 0
            for i in range(ITERATIONS):
                total += forward(i, 1) + forward(i, 2, 3)
            return total

        trace, _ = self.run_hot(program)
        self.assertEqual(trace.uops.count("_CONCATENATE_TUPLE"), 2)
        self.assertNoneIn(trace.uops, "_BUILD_LIST", *GENERIC_CALLS)
        self.assertNeverEscapes(trace)

    def test_other_iterables_are_unpacked_as_usual(self):
        class Reversed(tuple):
            def __iter__(self):
                return reversed(self)

        def program(first):
            sequences = [first] * ITERATIONS + [(), (1,) * 99, "ab", Reversed((1, 2)), (3, 4)]
            return [(0, *items) for items in sequences]

        self.run_hot(program, (1, 2))
        self.assertGreater(self.counter_deltas["rule_tuple_concatenated"], 0)
        self.run_hot(program, Reversed((1, 2)))
        self.assertNoneIn(self.loop_traces[0].uops, "_CONCATENATE_TUPLE")

    def test_dict_of_keywords(self):
        def program():
            collect = lambda **keywords: keywords  # noqa: E731
            for i in range(ITERATIONS):
                dicts = [collect(a=i), collect(b=[], a=i), collect(a=1, b=2, c=3, d=4, e=5, f=i)]
                dicts.append({"a": i, "b": 2, "A".lower(): 3})
            return dicts, [(gc.is_tracked(each), sys.getsizeof(each), each["a"]) for each in dicts]

        dicts, details = self.run_differential(program)
        self.assertEqual(dicts[3], {"a": 3, "b": 2})
        self.assertEqual([is_tracked for is_tracked, *_ in details], [False, True, False, False])


class BuiltinSubclassTests(TraceTestCase):
    def check_subclass(self, base):
        class Subclass(base):
            def __init__(self, first, *rest, label=None):
                self.initial_state = repr(self)
                super().__init__(*rest)
                self.label = label, first

        def program():
            for i in range(ITERATIONS):
                instance = Subclass(i, [(1, 2)], label="a")
            return repr(instance), vars(instance)

        return self.run_hot(program)[0]

    def test_initializer_is_inlined(self):
        for base in dict, list, Exception, KeyError:
            with self.subTest(base):
                self.assertIn("_NEW_BY_BUILTIN_BASE", self.check_subclass(base).uops)

    def test_base_with_another_new_is_called(self):
        self.assertNotIn("_NEW_BY_BUILTIN_BASE", self.check_subclass(OSError).uops)

    def test_exception_initializer_does_not_escape(self):
        def program():
            results, initialize = [], ValueError.__init__
            for error in [ValueError(1)] * ITERATIONS + [KeyError(), None]:
                try:
                    initialize(error, "a", 2)
                except TypeError as raised:
                    error = raised
                results.append(error)
            return [error.args for error in results]

        self.assertNeverEscapes(self.run_hot(program)[0])


class DeletionTests(TraceTestCase):
    def test_deleted_attribute_leaves_the_insertion_order(self):
        class Plain:
            def __init__(self):
                self.a, self.b, self.c = 1, [], 3

        def program():
            for _ in range(ITERATIONS):
                instance = Plain()
                del instance.a, instance.b
                instance.a = 4
            return instance

        trace, instance = self.run_hot(program)
        self.assertAttributes(instance, c=3, a=4)
        self.assertNeverEscapes(trace)

    def test_missing_attribute_and_descriptor(self):
        class Managed:
            __slots__ = ("a", "log")
            b = property(fdel=lambda self: self.log.append("deleted"))

        def program():
            instance = Managed()
            instance.log = []
            for i in range(ITERATIONS):
                if i % 100:
                    instance.a = i
                try:
                    del instance.b, instance.a
                except AttributeError as error:
                    instance.log.append(str(error))
            return instance.log

        self.assertEqual(len(self.run_differential(program)), ITERATIONS + ITERATIONS // 100)


class ShimReturnTests(TraceTestCase):
    def test_return_to_a_shim_stays_in_machine_code(self):
        class Looping:
            def __init__(self, count):
                self.total = 0
                for number in range(count):
                    self.total += number

            def __len__(self):
                for _ in range(2):
                    opaque(abs, 1)
                return self.total

        def run_loop():
            return sum([len(Looping(3)) for _ in range(20 * ITERATIONS)])

        def program():
            run_loop()
            before = get_statistics()["exit_returned"]
            total = run_loop()
            exit_counts.append(get_statistics()["exit_returned"] - before)
            return total

        exit_counts = []
        self.assertEqual(self.run_differential(program), 60 * ITERATIONS)
        self.assertLess(exit_counts[-1], ITERATIONS)
