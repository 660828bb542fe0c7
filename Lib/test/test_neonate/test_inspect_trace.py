"""What ``python -m neonate trace`` lists."""

import shutil
import unittest

from .inspection import POINT, InspectionTestCase
from .modes import requires_jit

OTHER = "def other():\n    for i in range(5000):\n        pass\nother()\n"


@requires_jit
class TraceTests(InspectionTestCase):
    def get_listing(self, *options, source=POINT):
        return self.run_neonate("trace", *options, self.write_program(source))

    def test_recorded_and_optimized_uops_are_listed_below_their_line(self):
        self.assertRegex(
            self.get_listing("-f", "total"),
            r"\n  program.py:3  self.x = x\n(    .*\n)*?"
            r" +STORE_ATTR +_GUARD_TYPE Point +-\n"
            r" +_GUARD_STILL_NEW Point +-\n"
            r" +_STORE_ATTR_INSTANCE_VALUE +_STORE_ATTR_INSTANCE_VALUE_NULL\n"
            r"  program.py:4  self.y = y\n",
        )

    def test_escapes_are_marked(self):
        listing = self.get_listing(
            "-f", "total", source=POINT.replace("= y", "= y + 0 * len(repr(y))")
        )
        self.assertRegex(listing, r"_CALL\w+ .*\(escapes\)\n")
        self.assertNotIn("(escapes)", self.get_listing("-f", "total"))

    def test_function_selects_the_traces_that_run_it(self):
        for name, root in (("other", "other"), ("Point.__init__", "total"), ("__init__", "total")):
            with self.subTest(name):
                report = self.get_report(POINT + OTHER, ("trace", "--function", name))
                roots = [trace["root"] for trace in report["traces"]]
                program_roots = {
                    each["function"] for each in roots if each["file"].endswith("program.py")
                }
                self.assertEqual(program_roots, {root})

    def test_unknown_function_lists_the_known_ones(self):
        self.assertRegex(
            self.get_listing("-f", "otal"), "No trace runs otal.*Point.__init__.*total"
        )

    def test_side_trace(self):
        source = OTHER.replace("pass", "if i > 2000:\n            a, b = i, i")
        self.assertRegex(
            self.get_listing("-f", "other", source=source),
            r"(?m)^Side trace of other at program.py:2: .*\n(  .*\n)*  program.py:4  a, b = i, i\n",
        )

    @unittest.skipUnless(shutil.which("objdump"), "needs objdump")
    def test_machine_code_on_request(self):
        self.assertNotIn("Machine code", self.get_listing("-f", "total"))
        listing = self.get_listing("-f", "total", "--machine-code")
        self.assertRegex(listing, r"Machine code\n +LOAD_SLOT\n +[0-9a-f]+  \w+")
        self.assertIn("(exits and slow paths)", listing)

    def test_machine_code_without_a_disassembler(self):
        arguments = ("-m", "neonate", "trace", "--machine-code", self.write_program(POINT))
        result = self.run_python(*arguments, PATH=str(self.directory))
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("needs objdump", result.stderr)

    def test_json(self):
        traces = self.get_report(POINT, ("trace", "-f", "total", "--machine-code"))["traces"]
        trace = next(each for each in traces if not each["is_side_trace"])
        store = next(each for each in trace["instructions"] if each["opname"] == "STORE_ATTR")
        self.assertEqual(
            (store["place"]["function"], store["place"]["line"]), ("Point.__init__", 3)
        )
        self.assertEqual(store["recorded"][-1]["name"], "_STORE_ATTR_INSTANCE_VALUE")
        self.assertEqual(store["optimized"][-1]["name"], "_STORE_ATTR_INSTANCE_VALUE_NULL")
        hot_bytes = sum(size for _, size in trace["steps"])
        self.assertLess(hot_bytes, len(bytes.fromhex(trace["machine_code"])))


if __name__ == "__main__":
    unittest.main()
