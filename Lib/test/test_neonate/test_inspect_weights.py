"""The order and the length of the lists of ``explain`` and ``trace``."""

import re
import unittest

from .test_inspect_profile import PRELUDE, ProfileTestCase

CLASS = """
class {name}:
    def __init__(self):
        self.total = sum(range({size}))
def make_{name}():
    for i in range(2000):
        {name}()
"""
LIBRARY = CLASS.format(name="Installed", size=200)
PROGRAM = (
    PRELUDE
    + CLASS.format(name="Light", size=1)
    + CLASS.format(name="Heavy", size=200)
    + """
sys.path.insert(0, os.path.abspath("vendor"))
import installed
make_Light(), make_Light()
repeat(make_Heavy, 0.15)
repeat(installed.make_Installed, 0.3)
"""
)


class WeightTests(ProfileTestCase):
    def setUp(self):
        super().setUp()
        metadata = self.directory / "vendor/installed-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "RECORD").write_text("installed.py,,\n")
        self.write_program(LIBRARY, "vendor/installed.py")

    def test_constructors_are_ordered_by_time_with_the_users_first(self):
        rows = {row["name"]: row for row in self.get_report(PROGRAM)["constructors"]}
        self.assertEqual(list(rows)[:3], ["Heavy", "Light", "Installed"])
        self.assertEqual([rows[name]["is_library"] for name in rows][:3], [False, False, True])
        self.assertGreater(rows["Installed"]["seconds"], rows["Heavy"]["seconds"])
        self.assertGreater(rows["Heavy"]["seconds"], 0.05)

    def test_no_advice_to_change_a_library(self):
        rows = {row["name"]: row for row in self.get_report(PROGRAM)["constructors"]}
        self.assertIn("Move this", rows["Heavy"]["frame_obstacle"]["advice"])
        self.assertEqual(
            rows["Installed"]["frame_obstacle"]["advice"], "Nothing: this line is in a library."
        )

    def test_explain_lists_the_top_of_each_group(self):
        text = self.run_neonate("explain", "--top", "1", self.write_program(PROGRAM))
        self.assertEqual(re.findall(r"^\S+%  +(\w+)", text, re.M), ["Heavy", "Installed"])
        self.assertRegex(text, r"\n\.\.\. and \d+ more, which --all lists.\n")
        self.assertRegex(text, r"\n +installed.py:4 .*\n +Why: .*\n(?! +Change)")
        self.assertIn("Light", self.run_neonate("explain", "--all", "program.py"))

    def test_traces_are_ordered_by_time_with_the_users_first(self):
        traces = self.get_report(PROGRAM, ("trace",))["traces"]
        keys = [(each["is_library"], -each["seconds"]) for each in traces]
        self.assertEqual(keys, sorted(keys))
        self.assertGreater(traces[0]["seconds"], 0.05)
        text = self.run_neonate("trace", "--top", "1", "program.py")
        titles = re.findall(r"^(?:Side t|T)race of \S+ at (\w+).py:\d+: \S+% of the", text, re.M)
        self.assertEqual(titles, ["program", "installed"])
        self.assertRegex(text, r"\n\.\.\. and \d+ more, which --all lists.\n\Z")

    def test_explain_says_how_much_was_not_compiled(self):
        source = PRELUDE + (
            "import neonate, types\n"
            "repeat(count, 0.1)\n"
            "code = neonate.exclude(count.__code__.replace(co_qualname='excluded'))\n"
            "repeat(types.FunctionType(code, {}), 0.3)\n"
        )
        coverage = self.get_report(source)["coverage"]
        self.assertGreater(coverage["compiled_seconds"], 0.05)
        self.assertGreater(coverage["uncompiled_seconds"], 0.2)
        self.assertGreaterEqual(coverage["interpreted_seconds"], coverage["uncompiled_seconds"])
        self.assertRegex(
            self.run_neonate("explain", "program.py"),
            r"\APython code took .* s, and \S+% of that was not compiled.\n"
            r"\d+ of the \d+ sampled functions, with \S+% of the time, have no machine code.\n",
        )


if __name__ == "__main__":
    unittest.main()
