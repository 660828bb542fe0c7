"""sys._jit, the switches of the JIT, and perf's map."""

import itertools
import sys
import unittest
from pathlib import Path

from test import support

from .inspection import POINT, InspectionTestCase
from .modes import HAS_JIT, requires_jit, requires_trampoline

IS_ENABLED = ("-c", "import sys; print(sys._jit.is_enabled())")
IS_ACTIVE = """
    import sys
    import neonate

    @neonate.exclude
    def interpreted():
        return sys._jit.is_active()

    def call_repeatedly(function):
        return [function() for _ in range(5000)]

    direct = call_repeatedly(sys._jit.is_active)
    print(direct[0], direct[-1], any(call_repeatedly(interpreted)), sys._jit.is_active())
"""
SHORT_LIVED_FUNCTIONS = """
import sys, types
for index in range(20):
    types.FunctionType(total.__code__.replace(co_qualname=f"copy{index}"), globals())()
"""


class SysJitTests(InspectionTestCase):
    def test_is_available(self):
        self.assertIs(sys._jit.is_available(), HAS_JIT)

    def test_is_enabled(self):
        self.assertEqual(self.get_output(*IS_ENABLED), f"{HAS_JIT}\n")
        self.assertEqual(self.get_output(*IS_ENABLED, PYTHON_JIT="0"), "False\n")
        self.assertEqual(self.get_output("-X", "jit=0", *IS_ENABLED), "False\n")

    def test_is_active_only_in_a_compiled_frame(self):
        script = self.write_program(IS_ACTIVE)
        self.assertEqual(self.get_output(script), f"False {HAS_JIT} False False\n")
        self.assertEqual(self.get_output(script, PYTHON_JIT="0"), "False False False False\n")

    def test_subinterpreter_has_no_jit(self):
        code = "import sys, neonate; neonate.exclude(lambda: 0); assert not sys._jit.is_enabled()"
        self.assertEqual(support.run_in_subinterp(code), 0)


@requires_jit
class SwitchTests(InspectionTestCase):
    def test_nothing_is_compiled_under_either_switch(self):
        script = self.write_program(POINT)
        self.assertIn("total", self.run_python(script, PYTHON_JIT_LOG="1").stderr)
        self.assertEqual(self.get_output("-X", "jit=0", script, PYTHON_JIT_LOG="1"), "5000\n")
        self.assertEqual(self.get_output(script, PYTHON_JIT="0", PYTHON_JIT_LOG="1"), "5000\n")

    def test_e_and_i_ignore_the_variables(self):
        default = self.get_output(*IS_ENABLED, PYTHON_JIT="")
        names = ("STRESS", "LOG", "DISABLE", "MEMORY", "FAIL_GUARDS", "FAIL_ALLOCATION", "PERF")
        variables = {f"PYTHON_JIT_{name}": "bad" for name in names}
        variables["PYTHON_JIT"] = "0" if default == "True\n" else "1"
        for option in ("-E", "-I"):
            with self.subTest(option):
                self.assertEqual(self.get_output(option, *IS_ENABLED, **variables), default)
                self.get_output(option, "-X", "jit=1", *IS_ENABLED, **variables)

    def test_invalid_values_are_named(self):
        for options, variables, message in (
            (("-X", "jit_perf=0"), {}, "-X jit_perf takes no value"),
            (("-X", "jit_journal=absent"), {}, "-X jit_journal must name a writable file"),
            ((), {"PYTHON_JIT_PERF": "no"}, "PYTHON_JIT_PERF must be 0 or 1"),
        ):
            with self.subTest(message):
                result = self.run_python(*options, *IS_ENABLED, **variables)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertIn(message, result.stderr)


@requires_jit
class PerfMapTests(InspectionTestCase):
    def read_perf_maps(self, source, *options, **variables):
        """Return the text of the map of each process that reaches the end of the program."""
        ending = "import os\nprint('process', os.getpid(), flush=True)\n"
        lines = self.get_output(
            *options, self.write_program(source + ending), **variables
        ).splitlines()
        paths = [Path(f"/tmp/perf-{line.split()[1]}.map") for line in lines if "process" in line]
        texts = [path.read_text() if path.exists() else "" for path in paths]
        for path in paths:
            path.unlink(missing_ok=True)
            path.with_stem(path.stem.replace("perf", "jit")).with_suffix(".dump").unlink(True)
        return texts

    def format_entry(self, function):
        return f" py::{function}:{self.directory}/program.py\n"

    def test_entry_covers_the_machine_code(self):
        source = f"""
import neonate
with neonate.observe() as report:
    exec(compile({POINT!r}, __file__, "exec"))
trace = next(each for each in report.traces if each.root.function == "total")
with open("extent", "w") as file:
    file.write(f"{{trace.address:x}} {{len(trace.machine_code):x}}")
"""
        (text,) = self.read_perf_maps(source, "-X", "jit_perf")
        self.assertIn((self.directory / "extent").read_text() + self.format_entry("total"), text)

    def test_only_on_request(self):
        self.assertIn(self.format_entry("total"), *self.read_perf_maps(POINT, PYTHON_JIT_PERF="1"))
        self.assertNotIn(self.format_entry("total"), *self.read_perf_maps(POINT))

    @support.requires_fork()
    def test_forked_child_has_a_map_of_its_own(self):
        fork = "import os\nif os.fork():\n    os.wait()\nelse:\n    for i in range(5000): pass\n"
        child, parent = self.read_perf_maps(POINT + fork, "-X", "jit_perf")
        self.assertIn(self.format_entry("total"), child)
        self.assertIn(self.format_entry("<module>"), child)
        self.assertNotIn(self.format_entry("<module>"), parent)

    def assertEntriesAreDisjoint(self, text):
        entries = sorted({tuple(line.split(" ", 2)) for line in text.splitlines()})
        ranges = sorted((int(start, 16), int(size, 16)) for start, size, _ in entries)
        for (start, size), (next_start, _) in itertools.pairwise(ranges):
            self.assertLessEqual(start + size, next_start)

    def test_address_of_freed_code_is_not_reused(self):
        (text,) = self.read_perf_maps(POINT + SHORT_LIVED_FUNCTIONS, "-X", "jit_perf")
        self.assertIn(self.format_entry("copy19"), text)
        self.assertEntriesAreDisjoint(text)

    @requires_trampoline
    def test_x_perf_names_trampolines_and_machine_code(self):
        source = POINT + SHORT_LIVED_FUNCTIONS + "assert sys.is_stack_trampoline_active()\n"
        (text,) = self.read_perf_maps(source, "-X", "perf")
        self.assertGreaterEqual(text.count(self.format_entry("total")), 2)
        self.assertIn(" neonate_shared_code\n", text)
        self.assertEntriesAreDisjoint(text)

    @requires_trampoline
    def test_code_is_named_only_while_the_trampoline_is_active(self):
        source = (
            f"{POINT}import sys\nsys.activate_stack_trampoline('perf')\n"
            f"assert total() == 5000\nsys.deactivate_stack_trampoline()\n{SHORT_LIVED_FUNCTIONS}"
        )
        (text,) = self.read_perf_maps(source)
        self.assertGreaterEqual(text.count(self.format_entry("total")), 2)
        self.assertIn(" neonate_shared_code\n", text)
        self.assertNotIn("py::copy", text)


if __name__ == "__main__":
    unittest.main()
