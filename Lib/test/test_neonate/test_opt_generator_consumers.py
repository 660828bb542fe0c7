"""Built-in functions consume and resume generators with no call through C for each item."""

import math
import sys
import weakref

from .traces import GENERIC_CALLS, ITERATIONS, TraceTestCase, opaque

NUMBERS = list(range(300, 300 + 2 * ITERATIONS))


def relay(items):
    for item in items:  # noqa: UP028
        yield item


def call_and_describe(function, *arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:
        return repr(error), repr(error.__context__)


class SinkTests(TraceTestCase):
    extra_functions = (relay,)

    def check_consumer(self, consumer, items, *unusual_items):
        """Consume `items` in a loop with no yield, and then with each unusual item inserted."""

        def program():
            sequences = [items, *([*items[:9], item, *items[:9]] for item in unusual_items), []]
            return [call_and_describe(consumer, relay(each)) for each in sequences]

        self.run_differential(program)
        loops = [trace for trace in self.traces if trace.uops[-1] == "_JUMP_TO_TOP"]
        self.assertTrue(any("_GUARD_SINK" in trace.uops and not trace.escapes for trace in loops))

    def test_sum_of_ints(self):
        self.check_consumer(sum, NUMBERS, True, 2**62, 2**63 - 1, 2**64, 0.1, 1j, "a")

    def test_sum_overflows_a_word(self):
        self.check_consumer(sum, NUMBERS + [2**59] * 40 + [-(2**59)] * 40 + [0.1] * 9)

    def test_sum_of_floats_is_compensated(self):
        floats = [0.1, 1e100, 1.0, -1e100] * ITERATIONS
        self.check_consumer(sum, floats, 7, 2**70, math.inf, math.nan, -0.0, None)

    def test_any_and_all(self):
        self.check_consumer(any, [False, None] * ITERATIONS, True, 0, 1, "", [0])
        self.check_consumer(all, [True] * 2 * ITERATIONS, False, None, 0, 1, "", [0])

    def test_min_and_max_return_the_first_extremum(self):
        for consumer in min, max:
            self.check_consumer(consumer, NUMBERS, 300.0, 308.0, math.nan, 2**70, True, "a")
            self.check_consumer(consumer, list(map(str, NUMBERS)), "", "\u20ac", 1)

    def test_containers(self):
        for consumer in list, tuple, sorted, set, frozenset:
            self.check_consumer(consumer, NUMBERS, 300.0, (1, 2), [], None)
        self.check_consumer("-".join, list(map(str, NUMBERS)), 1)

    def test_generator_sees_the_list_that_it_extends(self):
        def program():
            lengths = []
            lengths.extend(len(lengths) for _ in NUMBERS)
            return lengths

        self.assertEqual(self.run_differential(program), list(range(len(NUMBERS))))
        self.assertGreater(self.counter_deltas["rule_generator_sink"], 0)

    def test_one_generator_changes_its_consumer(self):
        def program():
            generator = relay([False] * ITERATIONS + [True] + [False] * 3 + [1, 2])
            return any(generator), next(generator), [item for item in generator]

        self.assertEqual(self.run_differential(program), (True, False, [False, False, 1, 2]))

    def test_generator_that_consumes_itself(self):
        def program():
            generators = []
            generators.append(call_and_describe(sum, generators[0]) for _ in NUMBERS)
            return set(generators[0])

        self.assertEqual(len(self.run_differential(program)), 1)

    def test_items_that_need_arbitrary_code_are_yielded(self):
        class Item:
            def __radd__(self, total):
                return total + generator.gi_suspended

            def __bool__(self):
                return generator.gi_suspended

        def program():
            nonlocal generator
            total = sum(generator := relay([Item()] * ITERATIONS))
            is_true = all(generator := relay([Item()] * ITERATIONS))
            return total, is_true, max(relay(NUMBERS), key=lambda number: -number)

        generator = None
        self.assertEqual(self.run_differential(program), (ITERATIONS, True, 300))
        self.assertEqual(self.counter_deltas["rule_generator_sink"], 0)


def echo():
    received = yield 1
    return received


class CallTests(TraceTestCase):
    def test_next_and_send_are_inlined(self):
        def accumulate():
            total = 0
            while True:
                total += (yield total) or 1

        def program():
            generator = accumulate()
            next(generator)
            for i in range(ITERATIONS):
                result = next(generator), generator.send(i + 1), next(generator, None)
            return result

        trace, _ = self.run_hot(program)
        self.assertEqual(trace.uops.count("_CALL_GENERATOR"), 3)
        self.assertNoneIn(trace.uops, *GENERIC_CALLS, "_CALL_BUILTIN_FAST")

    def test_exhaustion_and_errors(self):
        def finish(value):
            first, second, third = echo(), echo(), echo()
            return [
                call_and_describe(lambda: first.send(value)),
                call_and_describe(lambda: (next(second), second.send(value))),
                call_and_describe(lambda: next(second)),
                (next(third), next(third, value), next(third, 5)),
                call_and_describe(lambda: next(1 // item for item in [value or 0])),
            ]

        def program():
            return [finish(value) for value in [None] * 2 * ITERATIONS + [(1, 2), 7, KeyError()]]

        self.run_differential(program)
        self.assertGreater(self.counter_deltas["rule_generator_call"], 0)

    def test_generator_sees_its_caller(self):
        def report():
            while True:
                yield opaque(lambda: sys._getframe(3).f_code.co_name)

        def program():
            generator = report()
            return {next(generator) for _ in range(ITERATIONS)}

        self.assertEqual(self.run_differential(program), {"program"})

    def test_other_iterators_are_not_inlined(self):
        def program():
            iterator = map(abs, NUMBERS)
            return [next(iterator) for _ in NUMBERS]

        self.run_hot(program)
        self.assertEqual(self.counter_deltas["rule_generator_call"], 0)

    def test_unfinished_generator_is_closed(self):
        def guarded(log):
            try:
                yield log
            finally:
                log.append("finally")

        def program():
            log = []
            for _ in range(ITERATIONS):
                next(guarded(log))
                generator = relay([Exception])
                reference = weakref.ref(generator, lambda _: log.append("callback"))
                next(generator)
                del generator
                log.append(reference())
            return log

        self.assertEqual(self.run_differential(program), ["finally", "callback", None] * ITERATIONS)
