"""Threads, fork, subinterpreters, signals, tracing and shutdown, while code is hot."""

import textwrap
import unittest

from test.support import import_helper

from . import hot
from .modes import JitOn, JitStressed

# run_until_stopped() loops in machine code until state.is_stopped is set.
BUSY_LOOP = """
import sys, threading

class State:
    pass

state = State()
state.is_stopped, state.iterations = False, 0

def run_until_stopped():
    while not state.is_stopped:
        state.iterations += hot.Point(1, 2).x
"""


class Process(hot.HotProcessMixin):
    def assertPrintsWithBusyLoop(self, program, *lines):
        self.assertPrintsWhenHot(BUSY_LOOP + textwrap.dedent(program), *lines)

    def test_threads_share_compiled_code(self):
        program = """
            import sys
            from concurrent.futures import ThreadPoolExecutor
            sys.setswitchinterval(1e-5)
            with ThreadPoolExecutor(4) as pool:
                print(list(pool.map(hot.run_worker, range(12))) == [hot.WORKER_RESULT] * 12)
        """
        self.assertPrintsWhenHot(program, True)

    def test_thread_changes_a_class_during_a_running_loop(self):
        program = """
            def stop(self, x, y):
                self.x, state.is_stopped = 0, True
            thread = threading.Thread(target=run_until_stopped)
            thread.start()
            while state.iterations < 50_000:
                pass
            print(hot.is_compiled(run_until_stopped))
            hot.Point.__init__ = stop
            thread.join()
        """
        self.assertPrintsWithBusyLoop(program, True)

    def test_fork_keeps_old_code_and_compiles_new(self):
        program = """
            import os, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            threading.Thread(target=run_until_stopped).start()
            while state.iterations < 50_000:
                pass
            def sum_range():
                return sum([i for i in range(5000)])
            if (child := os.fork()) == 0:
                is_correct = hot.run_worker() == hot.WORKER_RESULT
                print(is_correct, sum_range(), hot.is_compiled(sum_range), flush=True)
                os._exit(0)
            status = os.waitpid(child, 0)[1]
            state.is_stopped = True
            print(status, hot.is_compiled(sum_range))
        """
        self.assertPrintsWithBusyLoop(program, f"True {sum(range(5000))} True", "0 False")

    def test_subinterpreters_interpret_beside_compiled_code(self):
        import_helper.import_module("_interpreters")
        program = """
            import _interpreters
            threading.Thread(target=run_until_stopped).start()
            source = "from test.test_neonate import hot; print(*hot.run_worker(), flush=True)"
            for kind in ("isolated", "legacy"):
                interpreter = _interpreters.create(kind)
                assert _interpreters.exec(interpreter, source) is None
                _interpreters.destroy(interpreter)
            state.is_stopped = True
            print(hot.is_compiled(hot.sum_points), hot.sum_points())
        """
        interpreted = f"{hot.TOTAL} False"
        self.assertPrintsWithBusyLoop(program, interpreted, interpreted, f"True {hot.TOTAL}")

    def test_signal_handler_runs_and_raises(self):
        program = """
            import signal
            def handler(number, frame):
                if state.iterations > 50_000:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    signal.signal(number, lambda number, frame: None)
                    raise KeyboardInterrupt
            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            try:
                run_until_stopped()
            except KeyboardInterrupt:
                print(hot.is_compiled(run_until_stopped))
        """
        self.assertPrintsWithBusyLoop(program, True)

    def test_monitoring_reports_every_call_and_then_allows_compilation(self):
        program = """
            from sys import monitoring
            starts = []
            monitoring.use_tool_id(0, "test")
            monitoring.register_callback(0, monitoring.events.PY_START, lambda *_: starts.append(1))
            monitoring.set_local_events(0, hot.Point.__init__.__code__, monitoring.events.PY_START)
            print(hot.sum_points(), len(starts))
            monitoring.set_local_events(0, hot.Point.__init__.__code__, 0)
            print(*hot.run_worker(), len(starts))
        """
        lines = f"{hot.TOTAL} {hot.ITERATIONS}", f"{hot.TOTAL} True {hot.ITERATIONS}"
        self.assertPrintsWhenHot(program, *lines)

    def test_settrace_reports_every_line(self):
        program = """
            import collections, sys
            events = collections.Counter()
            def tracer(frame, event, argument):
                events[frame.f_code.co_name, event] += 1
                return tracer
            sys.settrace(tracer)
            total = hot.sum_points(2000)
            sys.settrace(None)
            print(total, events["__init__", "line"], events["double", "return"], *hot.run_worker())
        """
        self.assertPrintsWhenHot(program, f"{hot.sum_points(2000)} 4000 2000 {hot.TOTAL} True")

    def test_tracemalloc_traces_every_object(self):
        program = """
            import tracemalloc
            def create_points():
                return [hot.Point(i, i) for i in range(3000)]
            create_points()
            tracemalloc.start()
            points = create_points()
            line_numbers = {tracemalloc.get_object_traceback(point)[0].lineno for point in points}
            expected = {create_points.__code__.co_firstlineno + 1}
            print(line_numbers == expected, hot.is_compiled(create_points))
            tracemalloc.stop()
            print(*hot.run_worker())
        """
        self.assertPrintsWhenHot(program, "True True", f"{hot.TOTAL} True")

    def test_shutdown_with_a_daemon_thread_in_compiled_code(self):
        program = """
            threading.Thread(target=run_until_stopped, daemon=True).start()
            while state.iterations < 50_000:
                pass
            print(hot.is_compiled(run_until_stopped))
        """
        self.assertPrintsWithBusyLoop(program, True)

    def test_code_gets_hot_during_shutdown(self):
        program = """
            import atexit
            class Last:
                def __del__(self, Point=hot.Point):
                    print(sum([Point(i, i).y for i in range(5000)]))
            last = Last()
            atexit.register(lambda: print(*hot.run_worker()))
        """
        self.assertPrintsWhenHot(program, f"{hot.TOTAL} True", sum(range(5000)))


class ProcessJitOn(Process, JitOn, unittest.TestCase):
    pass


class ProcessJitStressed(Process, JitStressed, unittest.TestCase):
    pass
