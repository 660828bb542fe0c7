"""The JIT's memory use is bounded, and programs continue when an allocation fails."""

import ast
import unittest
from pathlib import Path

from test import support
from test.support import import_helper

from . import hot
from .traces import run_child

PROGRAMS = Path(support.REPO_ROOT, "Tools", "benchmarks", "scalability", "limits.py")
MEGABYTE = 1 << 20


@unittest.skipUnless(PROGRAMS.exists(), "the limit programs are not installed")
class BoundedMemoryTests(unittest.TestCase):
    def sample_counters(self, statement, **variables):
        """Return the JIT's counters and the block count after each of four runs of `statement`."""
        program = f"""
            import gc, runpy, sys
            from test.test_neonate import traces
            globals().update(runpy.run_path({str(PROGRAMS)!r}))
            kept, samples = [], []
            for _ in range(4):
                {statement}
                gc.collect()
                samples.append(traces.get_statistics() | {{"blocks": sys.getallocatedblocks()}})
            print(samples)
        """
        return ast.literal_eval(run_child(program, PYTHON_JIT_STRESS="0", **variables))

    def assertBounded(self, samples):
        _, early, _, late = samples
        self.assertGreater(late["roots"], 0)
        self.assertLess(late["bytes_in_use"], early["bytes_in_use"] + MEGABYTE // 4)
        self.assertLess(late["blocks"], early["blocks"] + 300)

    def test_classes_and_functions_that_are_dropped(self):
        samples = self.sample_counters("assert churn(300) == 300 * 500_500")
        self.assertBounded(samples)
        self.assertGreater(samples[-1]["invalidated"], 100)

    def test_class_that_changes_on_every_iteration(self):
        samples = self.sample_counters("assert mutate(50_000) == 2 * sum(range(50_000))")
        self.assertBounded(samples)
        self.assertLess(samples[-1]["invalidated"] + samples[-1]["aborted"], 200)

    def test_500_receiver_types(self):
        samples = self.sample_counters("assert receivers(100_000) == 200 * 3 * sum(range(500))")
        self.assertBounded(samples)
        self.assertLess(samples[-1]["side_traces"], 200)

    def test_code_that_ran_once_is_evicted(self):
        program = """
            from test.test_neonate import hot, traces
            def generate():
                function = eval("lambda count: [str(n).upper() + 'a' for n in range(count)]")
                function(600)
                return function
            kept = [generate() for _ in range(400)]
            used, idle = kept[-2:]
            for _ in range(1500):
                kept.append(generate()), used(3)
            print(hot.is_compiled(used), hot.is_compiled(idle), end=" ")
            idle(2000)
            kept += [generate() for _ in range(1000)]
            print(hot.is_compiled(idle), traces.get_statistics()["bytes_in_use"] < 5 << 20)
        """
        self.assertEqual(run_child(program, PYTHON_JIT_STRESS="0"), "True False True True")

    def test_compilation_does_not_scan_every_suspended_activation(self):
        program = """
            import threading
            from test.test_neonate import traces
            def count_scans():
                before = traces.get_statistics()
                for _ in range(100):
                    exec("for number in range(100): number + 1", {})
                after = traces.get_statistics()
                return [after[name] - before[name] for name in ("roots", "activation_scans")]
            def nest(depth):
                return sum(map(nest, [depth - 1]) if depth else map(wait, barriers))
            wait, barriers = threading.Barrier.wait, []
            for _ in range(20):
                nest(2)
            barrier = threading.Barrier(41)
            barriers.extend([barrier] * 2)
            threads = [threading.Thread(target=nest, args=(30,)) for _ in range(40)]
            counts = count_scans()
            for thread in threads:
                thread.start()
            barrier.wait()
            counts += count_scans()
            barrier.wait()
            print(counts)
        """
        counts = ast.literal_eval(run_child(program, PYTHON_JIT_STRESS="1"))
        roots, scans, roots_with_threads, scans_with_threads = counts
        self.assertGreaterEqual(min(roots, roots_with_threads), 100)
        self.assertGreater(scans, 90)
        self.assertIn(scans_with_threads, range(1, 30))

    def test_counter_decay_prevents_compilation(self):
        program = """
            import neonate
            from test.test_neonate import hot
            excluded = neonate.exclude(eval("lambda n: n + 1"))
            for calls_between in 0, 600_000:
                function = eval("lambda n: n + 1")
                for _ in range(12):
                    sum(map(function, range(256))), sum(map(excluded, range(calls_between)))
                print(hot.is_compiled(function))
        """
        self.assertEqual(run_child(program, PYTHON_JIT_STRESS="0"), "True\nFalse")

    def test_forked_child_resets_the_hot_counters(self):
        program = """
            import os
            from test.test_neonate import hot
            def function(n):
                return n + 1
            def is_compiled_after(call_count):
                sum(map(function, range(call_count)))
                return hot.is_compiled(function)
            if os.fork() == 0:  # which makes the counts exact
                print(is_compiled_after(1450), flush=True)
                if os.fork() == 0:
                    print(is_compiled_after(150), is_compiled_after(150), flush=True)
                    os._exit(0)
                os.wait()
                print(is_compiled_after(150), flush=True)
                os._exit(0)
            os.wait()
        """
        self.assertEqual(run_child(program, PYTHON_JIT_STRESS="0"), "False\nFalse True\nTrue")

    def test_old_traces_are_evicted_at_the_cap(self):
        batch = "kept += (traces.define_module(SHORT_LIVED_SOURCE) for _ in range(100)); "
        batch += "assert all(each.work() == 500_500 for each in kept[-100:] * 5); "
        statement = 2 * batch
        # At this eagerness, only the cap evicts code.
        unlimited, capped = (
            self.sample_counters(statement, PYTHON_JIT_EAGERNESS="high", PYTHON_JIT_MEMORY=cap)
            for cap in ("", "1")
        )
        self.assertGreater(unlimited[-1]["bytes_in_use"], 2 * MEGABYTE)
        self.assertEqual(unlimited[-1]["evicted"], 0)
        # The cap is tested before each compilation, so the last may exceed it.
        self.assertLess(max(each["bytes_in_use"] for each in capped), 1.1 * MEGABYTE)
        self.assertGreater(capped[-1]["evicted"], capped[-2]["evicted"])
        self.assertGreater(capped[-1]["roots"], capped[-2]["roots"])


class RecursionTests(unittest.TestCase):
    def test_generic_calls_leave_the_c_recursion_limit_unchanged(self):
        program = """
            import bisect

            def overflows(nesting):
                nested = []
                for _ in range(nesting):
                    nested = [nested]
                try:
                    repr(nested)
                except RecursionError:
                    return True
                return False

            class Base:
                def __getitem__(self, depth):
                    if depth == 0:
                        return self.measure()
                    return self[depth - 1]
                def measure(self):
                    return 0

            class Probe(Base):
                def measure(self):
                    return is_measuring and bisect.bisect(range(20_000), False, key=overflows)

            is_measuring = False
            receivers = [type("Derived", (Base,), {})() for _ in range(20)]
            for receiver in receivers * 2000 + [Probe()] * 20_000:
                receiver[2]
            is_measuring = True
            print(receiver[40])
        """
        interpreted, compiled = (int(run_child(program, PYTHON_JIT=on)) for on in "01")
        self.assertGreaterEqual(compiled, interpreted)
        self.assertLess(compiled, interpreted + 200)


class AllocationFailureTests(unittest.TestCase):
    def run_with_no_executable_memory(self, setup):
        """Return the output of a process that cannot map executable memory after `setup`."""
        output = run_child(
            f"""
            import sys
            from test.test_neonate import hot, traces
            try:
                import ctypes
            except ImportError:
                sys.exit(print("unsupported"))
            prctl = ctypes.CDLL(None).prctl
            traces._testinternalcapi.set_optimizer(traces._testinternalcapi.new_uop_optimizer())
            {setup}
            PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN = 65, 1
            if prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0))):
                sys.exit(print("unsupported"))
            late = traces.define_module("def work(): return sum([i for i in range(5000)])").work
            print(late(), hot.is_compiled(late), *hot.run_worker())
            """,
            PYTHON_JIT="0",
            PYTHON_JIT_STRESS="0",
        )
        if output == "unsupported":
            self.skipTest("needs ctypes, and a kernel with PR_SET_MDWE")
        return output

    def test_executable_memory_is_denied_from_the_start(self):
        output = self.run_with_no_executable_memory("assert traces.get_statistics()['roots'] == 0")
        self.assertEqual(output, f"{sum(range(5000))} False {hot.TOTAL} False")

    def test_executable_memory_is_denied_while_code_is_hot(self):
        output = self.run_with_no_executable_memory("hot.run_worker()")
        self.assertEqual(output, f"{sum(range(5000))} False {hot.TOTAL} True")

    def test_no_page_is_writable_and_executable(self):
        program = """
            from test.test_neonate import hot
            assert hot.run_worker() == (hot.TOTAL, True)
            with open("/proc/self/maps") as maps:
                print([line for line in maps if "wx" in line.split()[1]])
        """
        self.assertEqual(run_child(program), "[]")

    def test_failed_allocation_gives_an_error_or_the_result(self):
        import_helper.import_module("_testcapi")
        program = """
            import _testcapi
            from test.test_neonate import hot
            results = set()
            for allocation_index in range(1, 6000, 97):
                _testcapi.set_nomemory(allocation_index, allocation_index + 1)
                try:
                    result = hot.sum_points(1000)
                except MemoryError:
                    result = "MemoryError"
                _testcapi.remove_mem_hooks()
                results.add(result)
            print(sorted(map(str, results | {hot.sum_points(1000)})))
        """
        self.assertEqual(run_child(program), str([str(3 * sum(range(1000))), "MemoryError"]))
