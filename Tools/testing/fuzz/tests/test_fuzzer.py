"""Tests of the fuzzer. NEONATE_PYTHON names a build with the JIT."""

import ast
import math
import os
import re
import tempfile
import unittest
import warnings
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from fuzz.compare import Comparison, Difference, InvalidProgram
from fuzz.contract import find_mismatch, find_mismatch_with_variants
from fuzz.generate import PRELUDE, Generator, generate_program
from fuzz.grammar import RULES, parse_rules
from fuzz.pool import Program, WorkerPool
from fuzz.reproducers import shrink_reproducer, write_reproducer
from fuzz.shrink import shrink_source

STRESS = "PYTHON_JIT_STRESS=1"
# These programs simulate a fault when they see the setting.
READ_SETTING = "import os\nstressed = os.getenv('PYTHON_JIT_STRESS')\n"


class GenerationTests(unittest.TestCase):
    def test_programs_parse_and_use_every_rule(self):
        used_rules = set()

        class RecordingGenerator(Generator):
            def get_enabled_choices(self, name):
                used_rules.add(name)
                return super().get_enabled_choices(name)

        for seed in range(2500):
            generator = RecordingGenerator(seed, 48)
            generator.expand_lines("program")
            generator.expand_definitions()
        self.assertEqual(set(RULES) - used_rules, set())
        with warnings.catch_warnings(action="ignore"):
            for seed in range(300):
                ast.parse(generate_program(seed, 48).source)

    def test_mapping_pattern_is_shrunk(self):
        source = "match subject:\n    case {'a': 1, 'b': 2}:\n        first()\n        second()"
        shrunk = shrink_source(source, lambda text: "'b'" in text and "second" in text, math.inf)
        self.assertNotIn("first", shrunk)

    def test_seed_determines_program(self):
        self.assertEqual(generate_program(1, 48), generate_program(1, 48))
        self.assertNotEqual(generate_program(1, 48), generate_program(2, 48))

    def test_unreachable_choices_are_rejected(self):
        for text, message in [
            ("[a] global\n1\n[a]\n2\n", "[a] is defined twice"),
            ("[a]\n1 ?b\n[b]\n2\n", "?b is not a global or member rule"),
            ("[a]\n1 ?b\n[b] global\n2\n", "[a] needs a choice without dependencies"),
        ]:
            with self.subTest(text), self.assertRaisesRegex(ValueError, re.escape(message)):
                parse_rules(text)


class ContractTests(unittest.TestCase):
    def test_recursion_may_only_go_deeper(self):
        shallow, deep = ["recursion depth 49", "1"], ["recursion depth 98", "1"]
        self.assertIsNone(find_mismatch(shallow, deep))
        self.assertEqual(find_mismatch(deep, shallow), (deep[0], shallow[0]))
        self.assertEqual(find_mismatch(shallow, [deep[0], "2"]), ("1", "2"))

    def test_only_the_baseline_may_overflow(self):
        fits = ["recursion limit lowered", "1", "recursion limit restored"]
        overflows = [fits[0], "('RecursionError', [('main', 1)])", fits[2]]
        self.assertIsNone(find_mismatch(overflows, fits))
        self.assertEqual(find_mismatch(fits, overflows), ("1", overflows[1]))
        self.assertEqual(find_mismatch(["1", *overflows], ["2", *fits]), ("1", "2"))

    def test_operand_orders_may_mix_and_nothing_else_may_change(self):
        def check(*actual):
            specialized = ["('del', 1)", "[1]", "'a'", "('del', 2)", "[2]", "'b'"]
            generic = ["[1]", "('del', 1)", "'a'", "[2]", "('del', 2)", "'b'"]
            return find_mismatch_with_variants(specialized, [generic], list(actual))

        self.assertIsNone(check("[1]", "('del', 1)", "'a'", "('del', 2)", "[2]", "'b'"))
        self.assertTrue(check("[1]", "('del', 1)", "'a'", "('del', 2)", "[3]", "'b'"))
        self.assertTrue(check("'a'", "('del', 1)", "[1]", "('del', 2)", "[2]", "'b'"))
        self.assertTrue(check("[1]", "('del', 1)", "'a'", "[2]", "'b'"))

    def test_finalizer_order_is_compared_where_variants_agree(self):
        expected = ["('del', 1)", "('del', 2)"]
        self.assertTrue(find_mismatch_with_variants(expected, [expected], expected[::-1]))


class ComparisonTests(unittest.TestCase):
    def setUp(self):
        self.python = os.environ["NEONATE_PYTHON"]
        self.pool = WorkerPool()
        self.addCleanup(self.pool.close)

    def get_difference_kind(self, source):
        comparison = Comparison(self.pool, self.python, None, Program("", READ_SETTING + source))
        difference = comparison.find_difference(STRESS)
        return difference and difference.kind

    def test_addresses_are_ignored(self):
        self.assertIsNone(self.get_difference_kind("print(object())"))

    def test_output(self):
        self.assertEqual(self.get_difference_kind("print(stressed)"), "output")

    def test_only_identity_of_equal_values_may_differ(self):
        source = "a = {0}(range(9))\nb = a if stressed else {0}(range(9))\nprint(a is not b)"
        self.assertIsNone(self.get_difference_kind(source.format("str")))
        self.assertEqual(self.get_difference_kind(source.format("tuple")), "output")

    def test_exception(self):
        self.assertEqual(self.get_difference_kind("assert not stressed"), "output")

    def test_crash(self):
        self.assertEqual(self.get_difference_kind("stressed and os.abort()"), "crash: status -6")

    def test_leak(self):
        source = "os.kept = [[] for _ in range(30 if stressed else 0)]"
        self.assertEqual(self.get_difference_kind(source), "leak")

    def test_infinite_loop_is_invalid(self):
        self.assertRaises(InvalidProgram, self.get_difference_kind, "while True: pass")

    def test_reproducer_is_shrunk_and_gets_its_expected_output(self):
        body = (
            "for i in range(3):\n    log_values(i)\n    if i:\n        print([stressed, i][0])\n"
            "log_stack()\n"
        )
        with tempfile.TemporaryDirectory() as directory, redirect_stdout(StringIO()):
            path = Path(directory, "failure.py")
            write_reproducer(path, STRESS, Difference("output"), PRELUDE + READ_SETTING + body)
            self.assertTrue(shrink_reproducer(self.pool, self.python, None, path, timeout=600))
            header, *lines = path.read_text().splitlines()
            self.assertEqual(header, f"# {STRESS}: output: expected None but got 1")
            self.assertEqual(lines, [*READ_SETTING.splitlines(), "print(stressed)"])
            self.assertEqual(path.with_suffix(".out").read_text(), "None\n")
