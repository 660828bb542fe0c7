"""What ``python -m neonate explain`` reports about constructors, aborts and invalidations."""

import textwrap
import unittest

from test.support import import_helper

from .inspection import POINT, InspectionTestCase
from .modes import requires_jit


@requires_jit
class ReportTestCase(InspectionTestCase):
    def get_source_line(self, location):
        return (
            (self.directory / location["file"])
            .read_text()
            .splitlines()[location["line"] - 1]
            .strip()
        )

    def assertMissedOptimization(self, missed, source, reason):
        self.assertEqual(self.get_source_line(missed["place"]), source)
        self.assertIn(reason, missed["reason"])
        self.assertNotEqual(missed["advice"], "Nothing is known to help.")


class ConstructorTests(ReportTestCase):
    def get_rows(self, classes, statement, **variables):
        loop = f"def loop(instances):\n    for i in range(5000):\n        {statement}\nloop([])\n"
        rows = self.get_report(textwrap.dedent(classes) + loop, **variables)["constructors"]
        locations = [row["call"] or row["definition"] for row in rows]
        return [
            row
            for row, location in zip(rows, locations, strict=True)
            if location["file"].endswith("program.py")
        ]

    def get_row(self, classes, statement="C(i)", **variables):
        (row,) = (row for row in self.get_rows(classes, statement, **variables) if row["call"])
        return row

    def assertRow(self, row, name, null_stores, stores, frames_removed, allocation_removed):
        keys = ("name", "null_stores", "stores", "frames_removed", "allocation_removed")
        expected = [name, null_stores, stores, frames_removed, allocation_removed]
        self.assertEqual([row[key] for key in keys], expected)

    PLAIN = """
        class C:
            def __init__(self, a):
                self.a = a
                self.b = a
    """

    def extend_plain_class(self, statement, header="import time"):
        return f"{header}\n{textwrap.dedent(self.PLAIN)}        {statement}\n"

    def test_temporary_is_removed_entirely(self):
        row = self.get_row(self.PLAIN)
        self.assertRow(row, "C", 2, 2, True, True)
        self.assertEqual(self.get_source_line(row["definition"]), "def __init__(self, a):")
        self.assertEqual(self.get_source_line(row["call"]), "C(i)")

    def test_stored_object_keeps_its_allocation(self):
        row = self.get_row(self.PLAIN, "instances.append(C(i))")
        self.assertRow(row, "C", 2, 2, True, False)
        self.assertMissedOptimization(
            row["allocation_obstacle"], "instances.append(C(i))", "is stored"
        )

    def test_call_of_c_code_keeps_frames_and_allocation(self):
        row = self.get_row(self.extend_plain_class("self.c = time.time()"))
        self.assertRow(row, "C", 3, 3, False, False)
        self.assertMissedOptimization(row["frame_obstacle"], "self.c = time.time()", "calls C code")
        self.assertEqual(row["allocation_obstacle"], row["frame_obstacle"])

    def test_second_store_is_not_a_null_store(self):
        row = self.get_row(self.extend_plain_class("self.a = time.time()"))
        self.assertRow(row, "C", 2, 3, False, False)
        self.assertMissedOptimization(
            *row["store_obstacles"], "self.a = time.time()", "already has a value"
        )

    def test_store_to_another_object_does_not_count(self):
        row = self.get_row(
            self.extend_plain_class("other.a = a", "class Other: pass\nother = Other()")
        )
        self.assertEqual((row["null_stores"], row["stores"]), (2, 2))

    def test_loop_in_the_constructor_ends_the_trace(self):
        row = self.get_row(self.extend_plain_class("for _ in range(3): pass"))
        self.assertMissedOptimization(
            row["frame_obstacle"], "for _ in range(3): pass", "the trace ends here"
        )

    def test_finalizer_keeps_the_allocation(self):
        row = self.get_row(self.extend_plain_class("pass\n    def __del__(self): pass"))
        self.assertMissedOptimization(row["allocation_obstacle"], "C(i)", "__del__")

    def test_nested_constructors_have_their_own_stores(self):
        inner = "class Inner:\n    def __init__(self): self.only = 1"
        rows = self.get_rows(self.extend_plain_class("self.c = Inner()", inner), "C(i)")
        counts = {row["name"]: row["null_stores"] for row in rows if row["call"]}
        self.assertEqual(counts, {"C": 3, "Inner": 1})

    def test_super_and_new_belong_to_the_one_call(self):
        child = """
        class Child(C):
            def __new__(cls, a):
                self = super().__new__(cls)
                self.first = a
                return self
            def __init__(self, a):
                super().__init__(a)
                self.last = a
        """
        row = self.get_row(textwrap.dedent(self.PLAIN) + textwrap.dedent(child), "Child(i)")
        self.assertRow(row, "Child", 4, 4, True, True)

    def test_stores_of_a_factory_count(self):
        factory = """
        class C:
            pass
        def make(a):
            instance = object.__new__(C)
            instance.a = instance.b = a
            return instance
        """
        self.assertRow(self.get_row(factory, "make(i)"), "C", 2, 2, True, True)

    def test_frozen_dataclass(self):
        classes = """
            import dataclasses
            @dataclasses.dataclass(frozen=True, slots=True)
            class C:
                a: int
                b: int = 0
        """
        self.assertRow(self.get_row(classes), "C", 2, 2, True, True)

    def test_class_with_a_base_in_c(self):
        row = self.get_row("class C(set): pass\n", "C()")
        self.assertRow(row, "C", 0, 0, False, False)
        self.assertMissedOptimization(row["allocation_obstacle"], "C()", "written in C")

    def test_class_with_a_known_base_in_c_needs_no_frame(self):
        row = self.get_row("class C(list): pass\n", "C()")
        self.assertRow(row, "C", 0, 0, True, False)
        self.assertMissedOptimization(row["allocation_obstacle"], "C()", "written in C")

    def test_initializer_over_a_base_in_c_is_inlined(self):
        row = self.get_row("class C(list):\n    def __init__(self): pass\n", "C()")
        self.assertRow(row, "C", 0, 0, True, False)
        self.assertMissedOptimization(row["allocation_obstacle"], "C()", "written in C")

    def test_constructor_that_c_code_calls(self):
        (row,) = self.get_rows(self.PLAIN, "list(map(C, [i]))")
        self.assertRow(row, "C", 2, 2, False, False)
        self.assertIsNone(row["call"])
        self.assertMissedOptimization(row["frame_obstacle"], "def __init__(self, a):", "C code")

    def test_switches_are_named(self):
        row = self.get_row(self.PLAIN, PYTHON_JIT_DISABLE="null_stores,virtual_objects")
        self.assertRow(row, "C", 0, 2, True, False)
        self.assertMissedOptimization(row["store_obstacles"][0], "self.a = a", "null_stores")
        self.assertMissedOptimization(row["allocation_obstacle"], "C(i)", "virtual_objects")

    def test_tracemalloc_is_named(self):
        row = self.get_row(self.PLAIN, PYTHONTRACEMALLOC="1")
        self.assertMissedOptimization(row["allocation_obstacle"], "C(i)", "listens to allocations")


class ProblemTests(ReportTestCase):
    def test_loop_that_always_raises(self):
        report = self.get_report("""
            def search():
                for i in range(5000):
                    try:
                        {}[i]
                    except KeyError:
                        pass
            search()
        """)
        (problem,) = report["not_compiled"]
        self.assertEqual(self.get_source_line(problem["place"]), "for i in range(5000):")
        self.assertMissedOptimization(problem["obstacle"], "{}[i]", "an exception was raised")

    def test_invalidation_names_the_change(self):
        changes = "for n in range(4):\n    Point.__doc__ = str(n)\n    total()\n"
        report = self.get_report(POINT + changes)
        problem = next(each for each in report["thrown_away"] if each["place"]["line"] == 7)
        self.assertEqual((problem["place"]["function"], problem["times"]), ("total", 4))
        self.assertMissedOptimization(
            problem["obstacle"], "Point.__doc__ = str(n)", "changes a class"
        )

    def test_frame_evaluator_prevents_compilation(self):
        import_helper.import_module("_testinternalcapi")
        start = "import _testinternalcapi\n_testinternalcapi.set_eval_frame_record([])\n"
        problems = self.get_report(start + POINT)["not_compiled"]
        loop = next(each for each in problems if each["place"]["function"] == "total")
        self.assertMissedOptimization(loop["obstacle"], "for i in range(5000):", "frame evaluator")

    def test_one_invalidation_is_not_reported(self):
        report = self.get_report(POINT + "Point.__doc__ = ''\ntotal()\n")
        self.assertEqual((report["not_compiled"], report["thrown_away"]), ([], []))


class TextTests(ReportTestCase):
    def test_table(self):
        text = self.run_neonate("explain", self.write_program(POINT))
        self.assertRegex(text, r"\n\nTime +Constructor +Defined at +Called at +NULL stores +Frames")
        self.assertRegex(text, r"%  +Point +program.py:2 +program.py:8 +2 of 2 +removed +removed")
        self.assertNotIn("\x1b", text)

    def test_note(self):
        text = self.run_neonate(
            "explain", self.write_program(POINT.replace("= y", "= y + 0 * id(self)"))
        )
        self.assertRegex(text, r"kept +1\n\n\[1\] Prevents .*\n +program.py:4  self.y = y .*\n")
        self.assertRegex(text, r"\n +Why: \w.*\n +Change: \w")

    def test_colors_follow_cpythons_rules(self):
        script = self.write_program(POINT)
        self.assertIn(
            "\x1b[32mremoved\x1b[0m", self.run_neonate("explain", script, FORCE_COLOR="1")
        )
        self.assertNotIn("\x1b", self.run_neonate("explain", script, FORCE_COLOR="1", NO_COLOR="1"))

    def test_control_characters_are_escaped(self):
        rename = 'Point.__qualname__ = "é\\x1b[2J\\n\\x9b\\ud800\\U0001f40d\\"\\\\"\n'
        source = POINT.replace("def total", rename + "def total").replace(".y\n", ".y  # \x07\n")
        script = self.write_program(source, "a\x1bb.py")
        text = self.run_neonate("explain", script)
        self.assertIn('é\\x1b[2J\\n\\x9b\\ud800\U0001f40d"\\  a\\x1bb.py:2', text)
        listing = self.run_neonate("trace", script)
        self.assertIn("# \\x07", listing)
        self.assertTrue((text + listing).replace("\n", "").isprintable())

    def test_names_that_the_terminal_cannot_encode(self):
        script = self.write_program(POINT.replace("Point", "Pünkt"))
        self.assertIn("P\\xfcnkt", self.run_neonate("explain", script, PYTHONIOENCODING="ascii"))

    def test_program_with_nothing_hot(self):
        text = self.get_output("-S", "-m", "neonate", "explain", self.write_program("pass"))
        self.assertEqual(text, "The JIT compiled nothing.\n")


if __name__ == "__main__":
    unittest.main()
