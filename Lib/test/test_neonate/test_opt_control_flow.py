"""Exception handlers, imports and generator chains run in machine code."""

import builtins
import sys
from unittest import mock

from .traces import ITERATIONS, TraceTestCase, define_module


class HandlerTests(TraceTestCase):
    def test_handler_is_compiled(self):
        def program(failures):
            caught = 0
            for i in range(4 * ITERATIONS):
                try:
                    if i < failures:
                        raise KeyError(i)
                except KeyError:
                    caught += 1
            return caught, sys.exception()

        for failures, is_hot in (4 * ITERATIONS, True), (0, False):
            with self.subTest(failures):
                self.assertEqual(self.run_differential(program, failures), (failures, None))
                self.assertEqual(self.counter_deltas["rule_handler_entered"] > 0, is_hot)

    def test_exit_to_a_raising_instruction_is_compiled(self):
        def program():
            mapping, misses = dict.fromkeys(range(ITERATIONS)), 0
            for i in range(20 * ITERATIONS):
                try:
                    mapping[i]
                except KeyError:
                    misses += 1
            return misses

        self.assertEqual(self.run_hot(program)[1], 19 * ITERATIONS)
        self.assertIn(["_EXIT_TRACE"], [trace.uops for trace in self.side_traces])
        self.assertLess(self.counter_deltas["exits"], 2 * ITERATIONS)


class ImportTests(TraceTestCase):
    def test_import_continues_the_trace_and_calls_the_hook(self):
        module = define_module("""
            def program(hook):
                for i in range(ITERATIONS):
                    from math import pi
                    if i == ITERATIONS - 2:
                        hook.start()
                hook.stop()
                return pi
        """, ITERATIONS=ITERATIONS)  # fmt: skip
        hook = mock.patch.object(builtins, "__import__", lambda *_: mock.Mock(pi=3))
        trace, pi = self.run_hot(module.program, hook)
        self.assertEqual(pi, 3)
        self.assertIn("_IMPORT_MODULE", trace.uops)


def delegate_nested(depth, innermost):
    try:
        return (yield from delegate_nested(depth - 1, innermost) if depth else innermost)
    finally:
        depth = None


def echo_values():
    value = None
    while value != "stop":
        value = yield value, [*iter_frame_locations(sys._getframe())], sys.exception()
    return value


def iter_frame_locations(frame):
    while frame.f_code.co_name != "program":
        yield frame.f_code.co_name, frame.f_lineno
        frame = frame.f_back


class DelegationTests(TraceTestCase):
    extra_functions = (delegate_nested,)

    def test_send_to_an_iterator(self):
        def program():
            total = 0
            for _ in range(ITERATIONS):
                for number in delegate_nested(0, [1, 2]):
                    total += number
            return total

        self.assertEqual(self.run_differential(program), 3 * ITERATIONS)
        self.assertIn("_SEND_TO_ITERATOR", [uop for trace in self.traces for uop in trace.uops])

    def test_chain_keeps_values_frames_and_states(self):
        def program():
            chain = delegate_nested(9, echo_values())
            for i in range(3 * ITERATIONS):
                last = chain.send(i or None)
            states = chain.gi_suspended, chain.gi_yieldfrom.gi_frame.f_lasti
            try:
                chain.send("stop")
            except StopIteration as stop:
                return last, states, stop.value

        (value, frames, _), _, result = self.run_differential(program)
        self.assertEqual((value, len(frames), result), (3 * ITERATIONS - 1, 11, "stop"))
        self.assertIn("LINK_TO_CALLEE", [trace.instructions[-2] for trace in self.traces])

    def test_chain_respects_the_recursion_limit(self):
        def program():
            generators, limit = [iter(int, 1)], sys.getrecursionlimit()
            for _ in range(60):
                generators.append(chain := delegate_nested(0, generators[-1]))
            for _ in range(3 * ITERATIONS):
                next(chain)
            sys.setrecursionlimit(get_depth() + 30)
            try:
                return next(chain)
            except RecursionError:
                return "too deep"
            finally:
                sys.setrecursionlimit(limit)

        def get_depth():
            frame, count = sys._getframe(), 0
            while frame := frame.f_back:
                count += 1
            return count

        self.assertEqual(self.run_differential(program), "too deep")

    def test_monitored_generator_is_not_skipped(self):
        def delegate_monitored(inner):
            yield from inner

        def program():
            chain, events, tool = (
                delegate_nested(5, delegate_monitored(delegate_nested(5, iter(int, 1)))),
                [],
                sys.monitoring,
            )
            tool.use_tool_id(4, "test")
            tool.register_callback(4, tool.events.PY_RESUME, lambda *_: events.append(1))
            tool.set_local_events(4, delegate_monitored.__code__, tool.events.PY_RESUME)
            for _ in range(3 * ITERATIONS):
                next(chain)
            tool.set_local_events(4, delegate_monitored.__code__, 0)
            tool.register_callback(4, tool.events.PY_RESUME, None)
            tool.free_tool_id(4)
            return len(events)

        self.assertEqual(self.run_differential(program), 3 * ITERATIONS - 1)


def run_coroutine(coroutine):
    try:
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        return stop.value


class Pause:
    def __await__(self):
        yield


class AsyncGeneratorTests(TraceTestCase):
    def test_values_are_yielded_without_stop_iteration(self):
        samples = [None, (1, 2), StopIteration(3), ()]

        async def generate_values():
            for i in range(2 * ITERATIONS):
                if i % 7 == 0:
                    await Pause()
                yield samples[i % 4]
            raise KeyError

        async def consume_values():
            values = []
            try:
                async for value in generate_values():
                    values.append(value)
            except KeyError:
                return values

        self.assertEqual(
            self.run_differential(lambda: run_coroutine(consume_values())),
            samples * (ITERATIONS // 2),
        )
        self.assertGreater(self.counter_deltas["async_values"], ITERATIONS // 2)

    def test_monitoring_enabled_by_the_generator_receives_the_exception(self):
        tool, raised = sys.monitoring, []
        tool.use_tool_id(4, "test")
        self.addCleanup(tool.free_tool_id, 4)
        tool.register_callback(4, tool.events.RAISE, lambda *event: raised.append(event[2].args))
        self.addCleanup(tool.register_callback, 4, tool.events.RAISE, None)

        async def generate_values():
            for i in range(2 * ITERATIONS):
                tool.set_events(4, tool.events.RAISE if i == ITERATIONS else 0)
                yield i

        async def consume_values():
            async for _ in generate_values():
                pass

        self.run_differential(lambda: run_coroutine(consume_values()))
        self.assertGreater(self.counter_deltas["async_values"], 0)
        self.assertEqual(raised, [(ITERATIONS,)] * 2)


class InliningLimitTests(TraceTestCase):
    def test_callee_with_many_paths_is_not_inlined(self):
        for path_count, is_inlined in (1, True), (12, False):
            with self.subTest(path_count):
                tests = "".join(f" if n == {n}: result = {n}\n" for n in range(1, path_count))
                module = define_module(
                    f"def callee(n):\n result = 0\n{tests} return result\n"
                    f"def program():\n"
                    f" numbers = [0] * {2 * ITERATIONS} + [*range({path_count})] * {ITERATIONS}\n"
                    f" sum(map(callee, numbers))\n"
                    f" return loop()\n"
                    f"def loop(): return [callee(0) for _ in range({ITERATIONS})]"
                )
                self.extra_functions = (module.loop,)
                self.assertEqual(self.run_differential(module.program), [0] * ITERATIONS)
                caller_trace = next(trace for trace in self.traces if "_PUSH_CALL" in trace.uops)
                self.assertEqual("_POP_FRAME" in caller_trace.uops, is_inlined)
