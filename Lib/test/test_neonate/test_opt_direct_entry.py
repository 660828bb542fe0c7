"""C enters compiled functions and generators directly, and generators need no frame to start."""

import asyncio
import gc
import sys
import warnings

from .traces import ITERATIONS, TraceTestCase, define_module

CALL_COUNT = 10 * ITERATIONS


class DirectEntryTests(TraceTestCase):
    def count_entries(self, program):
        self.run_differential(program)
        return self.counter_deltas["direct_entries"]

    def test_function_closure_and_slot(self):
        offset = 3

        class Key:
            def __hash__(self):
                return len(vars(self)) * 2 + 1

        for name, function in [
            ("function", lambda i: i * 2 + 1 - i),
            ("closure", lambda i: i * 2 + offset),
            ("slot", lambda i: hash(Key())),
        ]:
            with self.subTest(name):
                count = self.count_entries(lambda: list(map(function, range(CALL_COUNT))))  # noqa: B023
                self.assertGreater(count, CALL_COUNT // 2)

    def test_new_and_resumed_generators(self):
        def program():
            return [[*enumerate(n * 2 + 1 for n in (i, i))] for i in range(CALL_COUNT)]

        self.assertGreater(self.count_entries(program), 2 * CALL_COUNT)

    def test_task(self):
        async def switch():
            for _ in range(CALL_COUNT):
                await asyncio.sleep(0)

        self.assertGreater(self.count_entries(lambda: asyncio.run(switch())), CALL_COUNT)

    def test_exits_and_errors(self):
        def invert(value):
            return 1 / (value * 1 - 0)

        def program():
            results = list(map(invert, [2] * CALL_COUNT + [0.5, 2**70]))
            try:
                sorted([1, 0], key=invert)
            except ZeroDivisionError as error:
                return results, error.__traceback__.tb_next.tb_lineno

        self.assertGreater(self.count_entries(program), 0)

    def test_recursion_limit(self):
        def descend(depth):
            return depth and max(map(descend, [depth - 1])) + 1

        def program():
            limit, depths = sys.getrecursionlimit(), []
            list(map(descend, [2] * CALL_COUNT))
            sys.setrecursionlimit(sum(1 for _ in iterate_frames()) + 10)
            try:
                depths.extend(map(descend, range(30)))
            except RecursionError:
                return depths
            finally:
                sys.setrecursionlimit(limit)

        def iterate_frames():
            frame = sys._getframe(1)
            while frame := frame.f_back:
                yield frame

        self.assertLess(len(self.run_differential(program)), 30)

    def test_profiler_sees_each_call(self):
        def double(value):
            return value * 2 + 1 - value

        def program():
            events = []
            list(map(double, range(CALL_COUNT)))
            sys.setprofile(lambda frame, event, _: events.append((frame.f_code.co_name, event)))
            try:
                list(map(double, range(2)))
            finally:
                sys.setprofile(None)
            return events.count(("double", "call"))

        self.assertEqual(self.run_differential(program), 2)


SOURCE = """
{prefix}def create(first, second=None, *rest):
    cell = first
    {assignments}
    {keyword} (lambda: cell)

def program(late):
    ring = [None] * 4
    for i in range(ITERATIONS):
        if i == ITERATIONS - 2:
            late()
        ring[i & 3] = create(i + 1000, (i, 0.5), 3)
    return [describe(generator) for generator in ring]
"""


def describe(generator):
    prefix = {"generator": "gi", "coroutine": "cr", "async_generator": "ag"}[
        type(generator).__name__
    ]
    frame = getattr(generator, f"{prefix}_frame")
    referents = [type(referent).__name__ for referent in gc.get_referents(generator)]
    state = dict(frame.f_locals), frame.f_lasti, frame.f_back, gc.is_tracked(generator)
    return generator.__qualname__, state, referents, getattr(generator, "cr_origin", None) is None


class GeneratorBuilderTests(TraceTestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore"))
        self.addCleanup(sys.set_coroutine_origin_tracking_depth, 0)

    def run_program(self, prefix, keyword, late=int, local_count=1):
        assignments = " = ".join([*(f"local{n}" for n in range(local_count)), "0"])
        source = SOURCE.format(prefix=prefix, keyword=keyword, assignments=assignments)
        module = define_module(source, ITERATIONS=ITERATIONS, describe=describe)

        def program():
            sys.set_coroutine_origin_tracking_depth(0)
            return module.program(late)

        self.run_differential(program)
        return self.counter_deltas["rule_generator_built"]

    def test_each_kind(self):
        for prefix, keyword in ("", "yield"), ("async ", "return"), ("async ", "yield"):
            with self.subTest(prefix=prefix, keyword=keyword):
                self.assertGreater(self.run_program(prefix, keyword), 0)

    def test_origin_is_tracked(self):
        self.run_program("async ", "return", lambda: sys.set_coroutine_origin_tracking_depth(2))

    def test_many_locals_need_a_frame(self):
        self.assertEqual(self.run_program("", "yield", local_count=50), 0)

    def test_coroutine_that_is_awaited_already(self):
        async def suspend():
            await asyncio.sleep(0)

        async def wait(coroutine):
            await coroutine

        def program():
            for i in range(CALL_COUNT):
                inner = suspend()
                if i == CALL_COUNT - 1:
                    inner.send(None)
                try:
                    wait(inner).send(None)
                except RuntimeError as error:
                    return i, str(error)

        self.assertEqual(self.run_differential(program)[0], CALL_COUNT - 1)
