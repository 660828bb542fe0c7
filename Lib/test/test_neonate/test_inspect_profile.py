"""What ``python -m neonate profile`` measures and prints."""

import os
import re
import signal
import textwrap
import unittest

from test import support

from . import native
from .inspection import InspectionTestCase
from .modes import requires_jit

PROFILE = ("-m", "neonate", "profile")
# The programs run for a given CPU time, so the number of samples does not depend on the machine.
# They seldom read that clock: on a busy machine, each reading can end a time slice between ticks.
PRELUDE = """\
import os, sys, time
def repeat(function, seconds=0.3):
    deadline = time.thread_time() + seconds
    while time.thread_time() < deadline:
        run_for_20_milliseconds(function)
def count():
    total = 0
    for i in range(100_000):
        total = (total + i) % 1000
def run_for_20_milliseconds(function):
    deadline = time.monotonic() + 0.02
    while time.monotonic() < deadline:
        function()
"""
requires_native = unittest.skipIf(native.IS_CROSS_BUILD, "an emulator distorts the samples")


@requires_jit
@requires_native
class ProfileTestCase(InspectionTestCase):
    def write_workload(self, source):
        return self.write_program(PRELUDE + textwrap.dedent(source))

    def get_profile(self, source, *options, **variables):
        source = PRELUDE + textwrap.dedent(source)
        return self.get_report(source, ("profile", *options), **variables)

    def get_function(self, profile, name):
        (function,) = (each for each in profile["functions"] if each["function"] == name)
        return function

    def get_stacks(self, source):
        """Return the milliseconds of each stack of the flame graph, by its function names."""
        self.get_profile(source, "--flame-graph", "stacks")
        lines = (self.directory / "stacks").read_text(encoding="utf-8").splitlines()
        pairs = (re.sub(r" \([^;]*:\d+\)", "", line).rsplit(" ", 1) for line in lines)
        return {stack.replace(";run_for_20_milliseconds", ""): int(time) for stack, time in pairs}


class CategoryTests(ProfileTestCase):
    def assertMainCategory(self, source, expected, **variables):
        profile = self.get_profile(source, **variables)
        seconds = profile["categories"]
        self.assertAlmostEqual(sum(seconds.values()), profile["seconds"], places=4)
        self.assertGreater(seconds[expected], 0.1, seconds)
        return profile

    def test_machine_code(self):
        profile = self.assertMainCategory("repeat(count)", "machine_code")
        count = self.get_function(profile, "count")
        self.assertEqual((count["line"], count["is_library"], count["reason"]), (6, False, None))
        self.assertGreater(count["compiled_seconds"], 0.9 * count["self_seconds"])

    def test_interpreter_with_the_jit_off(self):
        source = """
            def move():
                a = b = None
                for _ in [None] * 10_000:
                    a = b; b = a; a = b; b = a; a = b; b = a; a = b; b = a; a = b; b = a
            repeat(move, 0.6)
        """
        profile = self.assertMainCategory(source, "interpreter", PYTHON_JIT="0")
        self.assertEqual(profile["categories"]["machine_code"], 0)
        self.assertEqual(profile["categories"]["compiler"], 0)
        self.assertIsNone(self.get_function(profile, "move")["reason"])

    def test_c_functions(self):
        self.assertMainCategory("repeat(lambda: sum(range(100_000)))", "c_functions")

    def test_collector(self):
        self.assertMainCategory("import gc; repeat(gc.collect)", "collector")

    def test_compiler(self):
        source = """
            body = "".join(f"\\n    x = (x + {n}) % 7" for n in range(100))
            code = compile(f"def run(x):\\n  for i in range(3):{body}\\nrun(1)", "file", "exec")
            def compile_again():
                exec(code.replace(co_consts=(code.co_consts[0].replace(), *code.co_consts[1:])), {})
            repeat(compile_again)
        """
        self.assertMainCategory(source, "compiler", PYTHON_JIT_STRESS="1")

    def test_call_during_a_recording_is_not_the_compilers(self):
        source = "def run(): sum(range(100_000))\nrepeat(lambda: exec(run.__code__.replace()))"
        profile = self.assertMainCategory(source, "c_functions", PYTHON_JIT_STRESS="1")
        self.assertLess(profile["categories"]["compiler"], profile["categories"]["c_functions"])

    def test_sleep_takes_no_cpu_time(self):
        profile = self.get_profile("def wait(): time.sleep(0.3)\nwait()\nrepeat(count, 0.05)")
        seconds = {each["function"]: each["self_seconds"] for each in profile["functions"]}
        self.assertLess(seconds.get("wait", 0), 0.1)


class StackTests(ProfileTestCase):
    def test_inlined_frames_are_restored(self):
        source = """
            def inner(x):
                return x % 1001 % 503 % 251 % 127 % 61 % 31
            class Middle:
                def __init__(self, x):
                    self.value = inner(x)
            def outer():
                total = 0
                for i in range(100_000):
                    total += Middle(i).value
            repeat(outer)
        """
        rows = self.get_report(PRELUDE + textwrap.dedent(source))["constructors"]
        self.assertTrue(all(row["frames_removed"] for row in rows if row["name"] == "Middle"))
        stack = "<module>;repeat;outer;Middle.__init__;inner;[machine code]"
        self.assertGreater(self.get_stacks(source)[stack], 50)

    def test_inlined_frame_is_restored_under_an_intrinsic(self):
        source = """
            def inner(text):
                return text + text
            def outer(text="x" * 20_000):
                for i in range(5000):
                    inner(text)
            repeat(outer)
        """
        self.assertGreater(
            self.get_stacks(source)["<module>;repeat;outer;inner;[C functions]"], 100
        )

    def test_function_in_reused_memory_has_its_own_time(self):
        profile = self.get_profile("""
            import types
            for name in "first", "second":
                repeat(types.FunctionType(count.__code__.replace(co_qualname=name), {}), 0.2)
        """)
        for name in "first", "second":
            self.assertGreater(self.get_function(profile, name)["compiled_seconds"], 0.1)

    def test_deep_stack_keeps_its_innermost_frames(self):
        stacks = self.get_stacks("""
            def descend(depth):
                return descend(depth - 1) if depth else repeat(count, 0.1)
            descend(500)
        """)
        self.assertRegex(max(stacks, key=stacks.get), r"^\[outer frames\](;descend)+;repeat;count;")

    def test_thread_that_has_released_the_gil(self):
        profile = self.get_profile("""
            import hashlib, threading
            def digest(data=bytes(1 << 20)):
                hashlib.sha256(data)
            thread = threading.Thread(target=repeat, args=(digest, 0.2))
            thread.start()
            repeat(count, 0.2)
            thread.join()
        """)
        for name in "digest", "count":
            self.assertGreater(self.get_function(profile, name)["self_seconds"], 0.1)

    @support.requires_fork()
    def test_forked_child_that_is_killed(self):
        profile = self.get_profile("""
            if os.fork() == 0:
                repeat(count, 0.2)
                os.kill(os.getpid(), 9)
            os.wait()
        """)
        self.assertGreater(self.get_function(profile, "count")["self_seconds"], 0.1)

    def test_full_table_reports_the_lost_time(self):
        source = """
            import mmap, struct
            with open(sys._xoptions["jit_profile"], "rb+") as file:
                table = mmap.mmap(file.fileno(), 0)
            struct.pack_into("Q", table, 8, len(table))
            repeat(count, 0.2)
        """
        self.assertGreater(self.get_profile(source)["lost_seconds"], 0.1)
        self.assertIn("The profile was full", self.run_neonate("profile", "program.py"))


class ReasonTests(ProfileTestCase):
    def assertReason(self, source, kind, message, line=None):
        reason = self.get_function(self.get_profile(source), "run")["reason"]
        self.assertEqual(reason["kind"], kind, reason)
        self.assertIn(message, reason["message"])
        if line is not None:
            lines = (self.directory / "program.py").read_text().splitlines()
            self.assertEqual(lines[reason["place"]["line"] - 1].strip(), line)

    def test_cold(self):
        source = "def run(base=7):\n    return base**1_000_000\nrun()"
        self.assertReason(source, "cold", "too few calls")

    def test_call_of_c_code_in_the_interpreter(self):
        source = "def run():\n    items = range(10**7)\n    return sum(items)\nrun()"
        self.assertReason(source, "fallback", "it calls C code", "return sum(items)")

    def test_excluded(self):
        source = """
            import neonate
            @neonate.exclude
            def run():
                for i in range(10_000): pass
            repeat(run, 0.1)
        """
        self.assertReason(source, "excluded", "neonate.exclude()")

    def test_monitored(self):
        source = """
            def run():
                for i in range(10_000): pass
            sys.settrace(lambda *arguments: None)
            repeat(run, 0.1)
        """
        self.assertReason(source, "monitored", "a profiler")

    def test_fallback(self):
        source = """
            class Derived(list):
                pass
            def run(items=range(100)):
                for i in range(5000):
                    Derived(items)
            repeat(run)
        """
        self.assertReason(source, "fallback", "written in C", "Derived(items)")

    def test_exit(self):
        source = """
            def run():
                for i in range(5000):
                    try:
                        total = i + i * i - i
                        1 // (total * 0)
                    except ZeroDivisionError:
                        pass
            repeat(run)
        """
        self.assertReason(source, "exit", "BINARY_OP", "1 // (total * 0)")

    def test_abort(self):
        names = ", ".join(f"a{index}=0" for index in range(600))
        source = f"def run({names}):\n    for i in range(10_000): pass\nrepeat(run, 0.1)"
        self.assertReason(source, "abort", "the frame is too large")


class OutputTests(ProfileTestCase):
    MANY_FUNCTIONS = """
        import types
        for index in range(12):
            repeat(types.FunctionType(count.__code__.replace(co_qualname=f"f{index}"), {}), 0.05)
    """

    def test_default_is_one_screen(self):
        script = self.write_workload(self.MANY_FUNCTIONS)
        text = self.run_neonate("profile", script)
        self.assertLessEqual(len(text.splitlines()), 24)
        self.assertRegex(
            text,
            r"\A\d+\.\d\d s of CPU time.*\n.*%  machine code\n.*%  interpreter\n"
            r".*%  C functions .*\n.*%  collector\n.*%  compiler\n",
        )
        self.assertRegex(text, r"% +f\d+ \(program.py:6\)\n")
        self.assertRegex(text, r"%  in \d+ more, which --all lists\n\Z")

    def test_top_and_all(self):
        script = self.write_workload(self.MANY_FUNCTIONS)
        for options, expected in (("--top", "2"), 2), (("--all",), 12):
            with self.subTest(options):
                text = self.run_neonate("profile", *options, script)
                pattern = r" f\d+ \(" if "--all" in options else r"\.py:\d+\)\n|>:\d+\)\n"
                self.assertEqual(len(re.findall(pattern, text)), expected)

    def test_names_stay_text(self):
        name = 'a;b 1\n\x1b[2J\x9b<i>"\\\ud800é\U0001f40d'
        source = f"""
            count.__code__ = count.__code__.replace(co_qualname={name!a}, co_filename="x;\\0/\\r")
            repeat(count, 0.1)
        """
        profile = self.get_profile(source, "--flame-graph", "stacks")
        self.assertEqual(self.get_function(profile, name)["file"], "x;\0/\r")
        escaped = 'a;b 1\\n\\x1b[2J\\x9b<i>"\\\\ud800é\U0001f40d (x;\\x00/\\r:6)'
        self.assertIn(escaped + "\n", self.run_neonate("profile", "program.py"))
        stacks = (self.directory / "stacks").read_text(encoding="utf-8")
        self.assertIn(";" + escaped.replace(";", "\\x3b") + ";[machine code] ", stacks)
        for line in stacks.splitlines():
            self.assertRegex(line, r"\] \d+$")

    def test_invalid_input_is_rejected_before_the_program_runs(self):
        script = self.write_program("print('ran')")
        for arguments, message in (
            (("--top", "0"), "'0' is not a positive integer"),
            (("--top", "many"), "'many' is not a positive integer"),
            (("--flame-graph", "absent/stacks"), "No such file or directory: 'absent/stacks'"),
            (("--flame-graph", script), "would overwrite the script"),
            (("--flame-graph", "same", "-o", "./same"), "name the same file"),
        ):
            with self.subTest(arguments):
                result = self.run_python(*PROFILE, *arguments, script)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(message, result.stderr)

    def test_option_without_a_table(self):
        for option in "jit_profile", "jit_profile=absent", f"jit_profile={self.write_program('')}":
            with self.subTest(option):
                result = self.run_python("-X", option, "-c", "pass")
                self.assertEqual(result.returncode, 1)
                self.assertIn("-X jit_profile must name a table", result.stderr)


class TransparencyTests(ProfileTestCase):
    def assertMatchesPython(self, source, expected_status=0):
        """Return the output. The profile must have samples of count()."""
        script = self.write_workload(source)
        plain = self.run_python(script)
        profiled = self.run_python(*PROFILE, "--all", "-o", "report", script)
        self.assertEqual(plain.returncode, expected_status, plain.stderr)
        for stream in "stderr", "stdout", "returncode":
            self.assertEqual(getattr(profiled, stream), getattr(plain, stream))
        self.assertIn(" count (program.py:6)", (self.directory / "report").read_text())
        return plain.stdout

    def test_exits(self):
        for ending, status in (
            ("sys.exit(7)", 7),
            ("1 / 0", 1),
            ("os.kill(os.getpid(), 15)", -signal.SIGTERM),
            ("os.execv(sys.executable, [sys.executable, '-c', 'print(sum(range(10**6)))'])", 0),
        ):
            with self.subTest(ending):
                self.assertMatchesPython(f"repeat(count, 0.05)\n{ending}", status)

    def test_program_with_its_own_profiling_timer(self):
        output = self.assertMatchesPython("""
            import signal
            received = []
            signal.signal(signal.SIGPROF, lambda *arguments: received.append(1))
            print(signal.getitimer(signal.ITIMER_PROF))
            signal.setitimer(signal.ITIMER_PROF, 0.02)
            repeat(count, 0.1)
            print(received)
        """)
        self.assertEqual(output, "(0.0, 0.0)\n[1]\n")

    def test_program_sees_no_signal_thread_or_descriptor(self):
        self.assertMatchesPython("""
            import signal
            numbers = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
            print([signal.getsignal(number) for number in range(1, signal.NSIG)])
            print(len(os.listdir("/proc/self/task")), sorted(os.listdir("/proc/self/fd")))
            for number in numbers:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
            repeat(count, 0.1)
            print(signal.sigpending(), signal.sigtimedwait(numbers, 0))
        """)

    def test_system_calls_are_not_interrupted(self):
        output = self.assertMatchesPython("""
            import ctypes, threading
            thread = threading.Thread(target=repeat, args=(count, 0.1))
            thread.start()
            results, library = set(), ctypes.CDLL(None)
            with open("/dev/zero", "rb", buffering=0) as file:
                repeat(lambda: results.add((library.usleep(10), len(file.read(1 << 20)))), 0.2)
            thread.join()
            print(results)
        """)
        self.assertEqual(output, "{(0, 1048576)}\n")

    def test_daemon_threads_at_finalization(self):
        self.assertMatchesPython("""
            import hashlib, threading
            for _ in range(2):
                digest = lambda: hashlib.pbkdf2_hmac("sha1", b"", b"", 10**9)
                threading.Thread(target=digest, daemon=True).start()
            repeat(count, 0.05)
        """)

    def test_ended_threads_leave_no_timers(self):
        source = """
            import threading
            for _ in range(50):
                thread = threading.Thread(target=count)
                thread.start()
                thread.join()
            while len(os.listdir("/proc/self/task")) > 1:
                time.sleep(0.01)
            with open("/proc/self/timers") as file:
                print(file.read().count("notify:"))
        """
        script = self.write_workload(source)
        if not os.path.exists("/proc/self/timers"):
            self.skipTest("the kernel does not list timers")
        self.assertEqual(self.get_output(script), "0\n")
        self.assertEqual(self.run_neonate("profile", "-o", "report", script), "1\n")


if __name__ == "__main__":
    unittest.main()
