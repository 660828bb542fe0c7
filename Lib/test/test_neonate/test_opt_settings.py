"""The environment variables and -X jit: each switch, and each invalid value."""

import ast
import re
import unittest

from test.support import script_helper

from .traces import run_child

# One program that triggers every optimization, and prints its result, counters and loop.
PROGRAM = """
    from test.test_neonate import traces

    STEP = 2

    class Base:
        def __init__(self, i):
            self.a = None
            self.a = i

    class Child(Base):
        def __init__(self, i):
            super().__init__(i)
            self.b = self.a * STEP if i & 1 else len(str(i))

    def program():
        total = 0
        for i in range(3000):
            total += Child(i).b
        return total

    def quadruple(i):
        return i + i + i + i

    before = traces.get_statistics()
    result = program() + sum(map(quadruple, range(3000)))
    counter_deltas = {name: count - before[name] for name, count in traces.get_statistics().items()}
    compiled = list(traces.iter_traces(program))
    print({
        "result": result,
        **counter_deltas,
        **{name: 1 for trace in compiled for name in trace.uops + trace.loop},
        "function_traces": len(list(traces.iter_traces(quadruple))),
    })
"""
RESULT = sum(4 * i + (2 * i if i & 1 else len(str(i))) for i in range(3000))

# Each switch, and the counter or uop that is absent when it is disabled.
SWITCHES = {
    "constants": "rule_constant_global",
    "dead_stores": "rule_dead_field_store",
    "forwarding": "rule_forwarded_load",
    "functions": "function_traces",
    "guards": "rule_guard_removed",
    "inlining": "_POP_SHIM",
    "lazy_sync": "rule_loop_peeled",
    "leaves": "rule_unboxed_int",
    "null_stores": "rule_null_value_store",
    "peeling": "rule_loop_peeled",
    "quiet_operations": "rule_intrinsic_call",
    "side_traces": "side_traces",
    "super": "rule_super_resolved",
    "unboxing": "rule_unboxed_int",
    "virtual_objects": "rule_object_removed",
}

INVALID_VALUES = {
    "PYTHON_JIT": ("2", "-1", "yes"),
    "PYTHON_JIT_STRESS": ("2", "on"),
    "PYTHON_JIT_COVERAGE": ("2",),
    "PYTHON_JIT_LOG": ("3", "1.0"),
    "PYTHON_JIT_FAIL_GUARDS": ("2", "all"),
    "PYTHON_JIT_FAIL_ALLOCATION": ("-1", "9" * 30),
    "PYTHON_JIT_EAGERNESS": ("1", "HIGH", "higher"),
    "PYTHON_JIT_MEMORY": ("0", "101", "64M"),
    "PYTHON_JIT_DISABLE": ("null_store", "guards,nothing", "x" * 1000),
}


class SwitchTests(unittest.TestCase):
    def get_nonzero_counters(self, **variables):
        counters = ast.literal_eval(run_child(PROGRAM, **{"PYTHON_JIT_STRESS": "0"} | variables))
        self.assertEqual(counters["result"], RESULT)
        return {name for name, count in counters.items() if count}

    def test_everything_is_on_by_default(self):
        self.assertLessEqual({*SWITCHES.values()}, self.get_nonzero_counters())

    def test_each_switch(self):
        for switch, counter in SWITCHES.items():
            with self.subTest(switch):
                counters = self.get_nonzero_counters(PYTHON_JIT_DISABLE=switch)
                self.assertIn("roots", counters)
                self.assertNotIn(counter, counters)

    def test_all_switches_together(self):
        counters = self.get_nonzero_counters(PYTHON_JIT_DISABLE=", ".join(SWITCHES))
        self.assertEqual(counters & {*SWITCHES.values()}, set())

    def test_jit_off(self):
        self.assertEqual(self.get_nonzero_counters(PYTHON_JIT="0"), {"result"})

    def test_fail_guards(self):
        self.assertIn("TEST_AND_SET", self.get_nonzero_counters(PYTHON_JIT_FAIL_GUARDS="1"))

    def test_coverage(self):
        program = """
            import neonate
            from test.test_neonate import hot
            for function in hot.sum_points, neonate.exclude(lambda: [-i for i in range(20_000)]):
                function()
                before = neonate.statistics()
                function()
                after = neonate.statistics()
                names = "native_bytecodes", "interpreted_bytecodes"
                print(*(round((after[name] - before[name]) / 20_000) for name in names))
            print(0 < after["machine_code_share"] < 1 <= after["copies_per_bytecode"])
            print(after["bytes_per_bytecode"] > 1, after["exit_guard"] >= after["exits"] > 0)
        """
        compiled, excluded, *rest = run_child(program, PYTHON_JIT_COVERAGE="1").splitlines()
        native_count, interpreted_count = map(int, compiled.split())
        self.assertGreater(native_count, 20)
        self.assertEqual(interpreted_count, 0)
        self.assertRegex(excluded, "^0 [5-7]$")
        self.assertEqual(rest, ["True", "True True"])

    def test_coverage_is_off_by_default(self):
        self.assertNotIn("native_bytecodes", self.get_nonzero_counters())
        self.assertNotIn("interpreted_bytecodes", self.get_nonzero_counters())

    def test_x_option_overrides_the_variable(self):
        program = "import _testinternalcapi as api; print(api.get_optimizer() is not None)"
        self.assertEqual(run_child(program, "-X", "jit=0"), "False")
        self.assertEqual(run_child(program, "-X", "jit=1", PYTHON_JIT="0"), "True")
        self.assertEqual(run_child(program, "-X", "jit", PYTHON_JIT="0"), "True")

    def test_stress_mode_compiles_immediately(self):
        program = """
            from test.test_neonate import hot
            hot.sum_points(3)
            print(hot.is_compiled(hot.sum_points))
        """
        self.assertEqual(run_child(program, PYTHON_JIT_STRESS="1"), "True")
        self.assertEqual(run_child(program, PYTHON_JIT_STRESS="0"), "False")

    def test_log(self):
        program = "for i in range(1000): j = i + 1"
        for level, lists_uops in (("1", False), ("2", True)):
            variables = {"PYTHON_JIT": "1", "PYTHON_JIT_LOG": level}
            log = script_helper.assert_python_ok("-S", "-c", program, **variables).err.decode()
            self.assertRegex(log, r"jit: <module> line 1 offset \d+: root of \d+ uops")
            self.assertEqual("_INT_OPERATION" in log, lists_uops)


class InvalidValueTests(unittest.TestCase):
    def get_startup_error(self, *options, **variables):
        result = script_helper.assert_python_failure(*options, "-c", "pass", **variables)
        self.assertEqual(result.rc, 1)
        return result.err.decode()

    def test_message_names_the_variable_and_its_value(self):
        for variable, values in INVALID_VALUES.items():
            for value in values:
                with self.subTest(variable, value=value[:20]):
                    message = self.get_startup_error(**{variable: value})
                    self.assertIn(f"{variable} is '{value[:60]}', but must be ", message)

    def test_message_lists_the_switches(self):
        message = self.get_startup_error(PYTHON_JIT_DISABLE="?")
        self.assertEqual(
            re.search("these: (.*)", message)[1].split(), sorted([*SWITCHES, "duplication"])
        )

    def test_perf(self):
        self.assertIn("PYTHON_JIT_PERF must be 0 or 1", self.get_startup_error(PYTHON_JIT_PERF="2"))

    def test_x_option(self):
        self.assertIn("-X jit must be 0 or 1", self.get_startup_error("-X", "jit=2"))

    def test_ignored_environment(self):
        self.assertEqual(run_child("print(1)", "-E", PYTHON_JIT="bad"), "1")
