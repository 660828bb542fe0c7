"""Closures, named tuples, slices, ranges and iterators stay virtual unless they escape."""

import collections
import gc

from test.support import import_helper

from .finalizers import FinalizerLogger
from .test_opt_virtual import VirtualTestCase
from .traces import ITERATIONS, LAST_INDEX, define_module, opaque


def make_adder(step):
    return lambda number: number + step


class ClosureTests(VirtualTestCase):
    def test_function_and_cell_are_virtual(self):
        def program():
            total = 0
            for i in range(ITERATIONS):
                total = make_adder(i)(total)
            return total

        trace, total = self.run_hot(program)
        self.assertEqual(total, sum(range(ITERATIONS)))
        self.assertAllocatesNothing(trace)

    def test_function_is_materialized_at_an_exit(self):
        def program():
            for i in range(ITERATIONS):
                add = make_adder(i)
                if i == LAST_INDEX:
                    cell = add.__closure__[0]
                    return add(1), cell.cell_contents, add.__module__, add.__qualname__

        self.assertEqual(
            self.run_hot(program)[1],
            (ITERATIONS, LAST_INDEX, __name__, "make_adder.<locals>.<lambda>"),
        )

    def test_cell_that_references_its_own_function_is_materialized(self):
        def make():
            def return_self():
                return return_self

            return return_self

        def program():
            for _ in range(ITERATIONS):
                function = make()
                is_itself = function() is function
            return is_itself

        trace, is_itself = self.run_hot(program)
        self.assertTrue(is_itself)
        self.assertIn("CALL", trace.loop)

    def test_watcher_is_notified_of_every_function(self):
        testcapi = import_helper.import_module("_testcapi")

        def program():
            events = []
            for i in range(ITERATIONS):
                if i == LAST_INDEX - 5:
                    watcher = testcapi.add_func_watcher(lambda event, *_: events.append(event))
                make_adder(i)(1)
            testcapi.clear_func_watcher(watcher)
            return events.count(testcapi.PYFUNC_EVENT_CREATE)

        self.assertEqual(self.run_differential(program), 6)


class SliceTests(VirtualTestCase):
    def test_slice_passed_to_a_method_is_virtual(self):
        class Sink:
            def __getitem__(self, key):
                return 1

        def program():
            sink, total = Sink(), 0
            for i in range(ITERATIONS):
                total += sink[i:1:2]
            return total

        trace, total = self.run_hot(program)
        self.assertEqual(total, ITERATIONS)
        self.assertAllocatesNothing(trace)

    def test_slice_releases_its_step_first(self):
        class Sink:
            def __getitem__(self, key):
                return None

        def program():
            log, sink = [], Sink()
            operands = [FinalizerLogger(log, tag) for tag in "cba"]
            operands += [[] for _ in range(3 * LAST_INDEX)]
            for _ in range(ITERATIONS):
                sink[operands.pop() : operands.pop() : operands.pop()]
            return log

        self.assertEqual(self.run_differential(program), ["c", "a", "b"])


class IteratorTests(VirtualTestCase):
    def test_iterator_of_a_loop_that_never_repeats_is_virtual(self):
        def get_first(items):
            for item in items:
                return item
            return 0

        def program():
            nonempty, empty, total = [2], (), 0
            for i in range(ITERATIONS):
                total += (
                    get_first(nonempty)
                    + get_first(empty)
                    + get_first(range(i, -1, -1))
                    + get_first(range(0))
                )
            return total

        trace, total = self.run_hot(program)
        self.assertEqual(total, 2 * ITERATIONS + sum(range(ITERATIONS)))
        self.assertAllocatesNothing(trace)

    def test_iterator_is_materialized_after_its_first_item(self):
        def program(kind):
            results = []
            for i in range(ITERATIONS):
                for item in kind(i):
                    if i < LAST_INDEX:
                        break
                    results.append(item)
            return results

        for kind in lambda i: range(i, i + 5, 2), lambda i: [i, i + 2, i + 4]:
            self.assertEqual(
                self.run_differential(program, kind), [LAST_INDEX, LAST_INDEX + 2, LAST_INDEX + 4]
            )

    def test_enumerate_and_zip_allocate_no_tuples(self):
        def program(make):
            total = 0
            for left, right in make():
                total += left * right
            return total

        numbers = list(range(ITERATIONS))
        for make in (
            lambda: enumerate(numbers),
            lambda: zip(range(ITERATIONS), numbers, strict=True),
        ):
            trace, total = self.run_hot(program, make)
            self.assertEqual(total, sum(number**2 for number in numbers))
            self.assertAllocatesNothing(trace)

    def test_zip_of_one_iterator_twice_is_called(self):
        def program():
            numbers = iter([*range(2 * ITERATIONS + 1)])
            return [left + right for left, right in zip(numbers, numbers, strict=False)][-1]

        trace, last = self.run_hot(program)
        self.assertEqual(last, 4 * ITERATIONS - 3)
        self.assertNoneIn(trace.instructions, "RECYCLE_RESULT")

    def test_enumerate_keeps_its_last_item_until_the_next(self):
        def program():
            log = []
            items = [[] for _ in range(ITERATIONS)] + [FinalizerLogger(log, "finalized"), []]
            for index, _item in enumerate(items):
                items[index] = _item = None
                if index >= ITERATIONS:
                    opaque(log.append, index - ITERATIONS)
            return log

        self.assertEqual(self.run_differential(program), [0, "finalized", 1])


class NamedTupleTests(VirtualTestCase):
    Pair = collections.namedtuple("Pair", "left right")

    @staticmethod
    def sum_pairs(make):
        total = 0
        for i in range(ITERATIONS):
            pair = make(i, right=1)
            total += pair.left + pair[1] + len(pair)
        return total, type(pair).__name__, tuple(pair)

    def test_temporary_is_virtual(self):
        trace, result = self.run_hot(self.sum_pairs, self.Pair)
        self.assertEqual(result, (sum(range(3, ITERATIONS + 3)), "Pair", (LAST_INDEX, 1)))
        self.assertAllocatesNothing(trace)

    def test_stored_named_tuple_is_allocated_inline(self):
        trace, last = self.run_constructor(lambda i: self.Pair(i, []))
        self.assertEqual(last._asdict(), {"left": LAST_INDEX, "right": []})
        self.assertTrue(gc.is_tracked(last))
        self.assertNeverEscapes(trace)

    def test_subclass_with_a_dict_is_allocated(self):
        trace, _ = self.run_hot(self.sum_pairs, type("WithDict", (self.Pair,), {}))
        self.assertIn("CALL", trace.loop)

    def test_finalizer_runs(self):
        def program():
            log = []
            namespace = {"__slots__": (), "__del__": lambda pair: log.append(pair.left)}
            self.sum_pairs(type("Finalized", (self.Pair,), namespace))
            return log

        self.assertEqual(self.run_differential(program), list(range(ITERATIONS)))

    def test_items_are_released_in_reverse_order(self):
        def program():
            log = []
            values = [FinalizerLogger(log, "right"), FinalizerLogger(log, "left")] + [[]] * (
                2 * LAST_INDEX
            )
            for _ in range(ITERATIONS):
                self.Pair(values.pop(), values.pop())
            return log

        self.assertEqual(self.run_hot(program)[1], ["right", "left"])


class LoopEndTests(VirtualTestCase):
    def test_short_loops_end_without_flushing_the_frame_state(self):
        for source in "{1: 2}", "{1: 2}.items()", "'ab'", "enumerate([1])", "zip([1], 'ab')":
            with self.subTest(source):
                module = define_module(
                    f"def program(n): return [0 for _ in range(n) for _ in {source}]"
                )
                self.run_differential(module.program, 4 * ITERATIONS)
                uops = [uop for trace in self.traces for uop in trace.uops]
                self.assertIn("_STORE_BY_INTRINSIC", uops)
                self.assertNoneIn(uops, "_FOR_ITER_TIER_TWO")

    def test_iterators_that_raise_at_exhaustion(self):
        def program(scenarios):
            errors = []
            for length, replace in scenarios:
                mapping = {0: 0, 1: 1}
                try:
                    for _ in zip([0, 1], range(length), strict=True):
                        pass
                    for key in mapping:
                        mapping.update(replace(mapping, key))
                except (ValueError, RuntimeError) as error:
                    errors.append(str(error))
            return errors

        scenarios = [(2, lambda mapping, key: {})] * 4 * ITERATIONS + [(3, None)]
        scenarios += [(2, lambda mapping, key: {2: 2} if key else {})]
        scenarios += [(2, lambda mapping, key: {2: mapping.pop(0)} if key else {})]
        self.assertEqual(
            self.run_differential(program, scenarios),
            [
                "zip() argument 2 is longer than argument 1",
                "dictionary changed size during iteration",
                "dictionary keys changed during iteration",
            ],
        )

    def test_iterable_is_released_at_the_same_point_as_in_stock(self):
        def program(make):
            log, order = [], []
            for _ in range(4 * ITERATIONS):
                iterator = make([FinalizerLogger(log, "source")])
                for _ in iterator:
                    _ = None
                log.append("ended")
                del iterator
                order, log = log, []
            return order

        for make in reversed, lambda items: iter({0: items}), enumerate:
            with self.subTest(make):
                self.assertEqual(sorted(self.run_differential(program, make)), ["ended", "source"])
