"""Unwinders, gdb and extensions see a complete C stack while machine code runs."""

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import unittest
from pathlib import Path

from test import support
from test.support import import_helper

from . import native
from .modes import requires_trampoline
from .traces import run_child

# The last iteration passes True to `function` from machine code, in frames that it pushed.
HOT_CALL = """
import sys

class Caller:
    def __init__(self, function, arguments, index):
        function(arguments[index * sys._jit.is_active()])

def call_when_hot(function):
    arguments = [False] * 5000 + [True]
    for index in range(len(arguments)):
        Caller(function, arguments, index)
    print("the last call did not run in machine code")
"""


def setUpModule():
    global PROBE_DIRECTORY
    PROBE_DIRECTORY = str(native.compile_library("stack_probe.c").parent)


def run_with_probe(program):
    source = f"import stack_probe\n{HOT_CALL}\n{textwrap.dedent(program)}"
    return run_child(f"import sys; sys.path.append({PROBE_DIRECTORY!r})\n{source}")


class UnwinderTests(unittest.TestCase):
    def test_number_slots_reenter_the_interpreter_at_a_similar_depth(self):
        statements = [
            "depth = probe + 1",
            "depth = 1 + probe",
            "depth = probe; depth += 1",
            "depth = probe**2",
            "depth = -probe",
            "depth = +probe",
            "depth = ~probe",
            "depth = abs(probe)",
            "depth = pow(probe, 2)",
            "depth = sum([probe])",
            "depth = operator.add(probe, 1)",
            "depth = operator.add(*(probe, 1))",
            "depth = probe.__add__(1)",
            "depth = (lambda: probe + 1)()",
            "[depth] = map(abs, [probe])",
            "depth = adder + probe",
            "stack_probe.DepthProbe(); depth = stack_probe.get_dealloc_depth()",
        ]
        program = f"""
            import operator
            import neonate
            from test.test_neonate import hot

            class NotImplementedAdder:
                def __add__(self, other):
                    return NotImplemented

            probe, adder = stack_probe.DepthProbe(), NotImplementedAdder()
            source = '''def measure(depths):
                for index in range(len(depths)):
                    {{}}
                    depths[index] = depth
                return depths'''
            results = {{}}
            for statement in {statements!r}:
                exec(source.format(statement))
                hot_depths = measure([0] * 5000)
                assert hot.is_compiled(measure), statement
                exec(source.format(statement))
                results[statement] = hot_depths, neonate.exclude(measure)([0] * 100)
            print(results)
        """
        results = ast.literal_eval(run_with_probe(program))
        for statement, (hot_depths, cold_depths) in results.items():
            with self.subTest(statement):
                self.assertNotIn(None, hot_depths)
                # The trampoline, the uop, and a function that the interpreter loop inlines.
                self.assertLessEqual(max(hot_depths), max(cold_depths) + 3)

    @support.skip_if_sanitizer("ASan adds a frame to each backtrace()", address=True)
    def test_backtrace_in_a_signal_handler_passes_machine_code(self):
        program = """
            from test.test_neonate import hot

            def allocate():
                kept = [None]
                for index in range(100_000):
                    kept[0] = hot.Point(index * 0.5, (index, str(index)))

            def work():
                hot.sum_points(200_000), allocate()

            samples = []
            while sum(is_machine_code for is_machine_code, _, _ in samples) < 50:
                samples += stack_probe.sample_call(work)
            # AArch64's PLT has no unwind information, so a backtrace from there ends at once.
            print(len({outermost for is_machine_code, innermost, outermost in samples
                       if is_machine_code or innermost != outermost}))
        """
        self.assertEqual(run_with_probe(program), "1")

    def test_thread_exit_and_cancellation_run_outer_cleanup_handlers(self):
        for name in "exit_thread_if", "cancel_thread_if":
            program = f"""
                import os, threading
                work = lambda: call_when_hot(stack_probe.{name})
                thread = threading.Thread(target=stack_probe.call_with_cleanup, args=[work])
                thread.start()
                thread.join({support.SHORT_TIMEOUT})
                os._exit(1)
            """
            with self.subTest(name):
                self.assertEqual(run_with_probe(program), "cleanup handler ran")

    def test_cpp_exception_reaches_an_outer_handler(self):
        import_helper.import_module("ctypes")
        program = f"""
            import ctypes
            library = ctypes.PyDLL({str(native.compile_library("exception_probe.cpp"))!r})
            library.call_and_catch.argtypes = ctypes.py_object, ctypes.c_long, ctypes.c_long
            library.call_and_catch(lambda: call_when_hot(library.throw_if), 1234, 5678)
        """
        self.assertEqual(run_with_probe(program), "42 1234 5678")

    def test_compiling_loads_no_library(self):
        program = """
            from test.test_neonate import hot
            def list_libraries():
                with open("/proc/self/maps") as maps:
                    return {line.split()[-1] for line in maps if ".so" in line}
            before = list_libraries()
            print(hot.run_worker()[1], list_libraries() - before)
        """
        self.assertEqual(run_child(program), "True set()")


@unittest.skipUnless(shutil.which("gdb"), "needs gdb")
@unittest.skipIf(native.IS_CROSS_BUILD, "gdb cannot run an emulated process")
@support.skip_if_sanitizer("gcore would write terabytes of shadow memory", address=True)
@unittest.skipUnless(sysconfig.is_python_build(), "needs python-gdb.py in the build directory")
class DebuggerTests(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_gdb(self, commands, *arguments):
        script = Path(sysconfig.get_config_var("abs_builddir"), "python-gdb.py")
        commands = ["set auto-load off", f"source {script}", *commands]
        return subprocess.run(
            ["gdb", "--batch", "--nx", *(f"--ex={command}" for command in commands), *arguments],
            env=os.environ | {"PYTHON_JIT": "1", "PYTHONPATH": PROBE_DIRECTORY},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=support.LONG_TIMEOUT,
            check=False,
        ).stdout

    def check_backtraces(self, program, commands, c_function, python_functions):
        """Check `bt` and `py-bt` where `commands` stop the program, and in a core dump of that."""
        path, core = self.directory / "program.py", self.directory / "core"
        path.write_text(program, encoding="utf-8")
        show = ["set print frame-arguments none", "bt", "py-bt"]
        outputs = {
            "process": self.run_gdb(
                [*commands, *show, f"gcore {core}"], "--args", sys.executable, path
            ),
            "core dump": self.run_gdb(show, sys.executable, core),
        }
        for name, output in outputs.items():
            with self.subTest(name):
                self.assertRegex(output, rf"(?s)#0 [^\n]*{c_function} .*_PyEval_EvalFrameDefault")
                self.assertRegex(output, r"#\d+ .*Py_(Run|Bytes)Main ")
                self.assertNotRegex(output, r"#\d+ .* in \?\? \(\)\n")
                # Without debug information, py-bt does not work in the interpreter either.
                if {"-g0", "-g1"}.isdisjoint(sysconfig.get_config_var("PY_CORE_CFLAGS").split()):
                    functions = re.findall(r'File ".*", line \S+, in (\S+)', output)
                    self.assertEqual(functions, python_functions, output)

    def test_crash_in_an_extension(self):
        program = f"import stack_probe\n{HOT_CALL}\ncall_when_hot(stack_probe.crash_if)"
        self.check_backtraces(
            program, ["run"], "crash_if", ["__init__", "call_when_hot", "<module>"]
        )

    def test_signal_in_machine_code_after_the_arena_has_grown(self):
        program = """
            import signal
            from test.test_neonate import hot, traces

            def run_loop(count):
                while count:
                    count -= 1

            kept = [traces.define_module("def work(): return sum([i for i in range(5000)])")
                    for _ in range(300)]
            [module.work() for module in kept]
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            run_loop(10**9)
        """
        commands = ["handle SIGVTALRM stop", "run"]
        self.check_backtraces(
            textwrap.dedent(program), commands, "neonate_machine_code", ["run_loop", "<module>"]
        )


@unittest.skipUnless(shutil.which("perf"), "needs perf")
@unittest.skipIf(native.IS_CROSS_BUILD, "perf cannot sample an emulated process")
class PerfTests(unittest.TestCase):
    def setUp(self):
        self.directory = self.enterContext(tempfile.TemporaryDirectory())
        if self.run_perf("record -o perf.data -e cpu-clock:u true", check=False).returncode:
            self.skipTest("the system does not permit sampling")

    def run_perf(self, options, *arguments, check=True):
        return subprocess.run(
            ["perf", "--buildid-dir", self.directory, *options.split(), *arguments],
            cwd=self.directory,
            env=os.environ | {"PYTHON_JIT": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=check,
        )

    def remove_output_files(self, pid):
        for pattern in f"perf-{pid}.map", f"jit-{pid}.dump", f"jitted-{pid}-*.so":
            for path in Path("/tmp").glob(pattern):
                path.unlink()

    def list_call_chains(self, unwinder, option="-Xjit_perf"):
        """Return the function names of each sample in the machine code of hot.sum_points()."""
        program = """
            import os, time
            from test.test_neonate import hot
            print(os.getpid())
            deadline = time.process_time() + 0.3
            while time.process_time() < deadline:
                hot.sum_points()
        """
        options = f"record -o perf.data -k mono -e cpu-clock:u -F 200 --call-graph={unwinder}"
        command = sys.executable, option, "-c", textwrap.dedent(program)
        result = self.run_perf(options, *command)
        self.addCleanup(self.remove_output_files, int(result.stdout))
        self.run_perf("inject --jit --input=perf.data --output=jit.data")
        output = self.run_perf("script --input=jit.data --fields=ip,sym --no-inline").stdout
        chains = [re.findall(r"^\s*\w+ (\S+)", text, re.M) for text in output.split("\n\n")]
        return [chain for chain in chains if chain and chain[0].startswith("py::sum_points:")]

    def test_call_graphs_pass_machine_code(self):
        for unwinder, caller in ("fp", "_PyEval_EvalFrameDefault"), ("dwarf,65528", "Py_BytesMain"):
            with self.subTest(unwinder):
                chains = self.list_call_chains(unwinder)
                self.assertGreater(len(chains), 5)
                for chain in chains:
                    self.assertIn(caller, [name.partition(".")[0] for name in chain])

    @requires_trampoline
    def test_call_graphs_have_machine_code_under_cpythons_trampolines(self):
        chains = self.list_call_chains("dwarf,65528", "-Xperf_jit")
        self.assertGreater(len(chains), 5)
        for chain in chains:
            self.assertIn("py::<module>:<string>", chain)

    def test_time_is_charged_to_the_function_that_ran(self):
        """Each function's machine code is freed before the next one's is allocated."""
        program = """
            import os, time, types
            def spin():
                deadline = time.process_time() + 0.1
                while time.process_time() < deadline:
                    for i in range(100_000):
                        pass
            print(os.getpid())
            for name in "abc":
                types.FunctionType(spin.__code__.replace(co_qualname=name), globals())()
        """
        command = sys.executable, "-Xjit_perf", "-c", textwrap.dedent(program)
        result = self.run_perf("record -o perf.data -k mono -e cpu-clock:u -F 500", *command)
        self.addCleanup(self.remove_output_files, int(result.stdout))
        self.run_perf("inject --jit --input=perf.data --output=jit.data")
        for file in "perf.data", "jit.data":
            with self.subTest(file):
                output = self.run_perf(f"script --input={file} --fields=ip,sym").stdout
                names = re.findall(r"py::(\w):", output)
                self.assertEqual(names, sorted(names))
                self.assertEqual(set(names), set("abc"))
