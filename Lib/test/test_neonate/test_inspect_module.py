"""The neonate module."""

import sys
import unittest

import neonate

from . import hot
from .isolation import isolated
from .modes import requires_jit

with_default_settings = isolated(PYTHON_JIT="1", PYTHON_JIT_STRESS="0")


def get_function_names(report):
    return {each.place.function for trace in report.traces for each in trace.instructions}


@requires_jit
class ObserveTests(unittest.TestCase):
    @with_default_settings
    def test_report_has_the_constructor_and_its_trace(self):
        with neonate.observe() as report:
            self.assertEqual(hot.sum_points(), hot.TOTAL)
        point = next(each for each in report.constructors if each.name == "Point")
        self.assertEqual((point.null_stores, point.stores, point.frames_removed), (2, 2, True))
        self.assertEqual((point.call.file, point.call.function), (hot.__file__, "sum_points"))
        trace = next(each for each in report.traces if each.root.function == "sum_points")
        self.assertEqual(trace.uops.count("_STORE_ATTR_INSTANCE_VALUE_NULL"), 2)

    @with_default_settings
    def test_inner_report_has_only_its_own_block(self):
        with neonate.observe() as outer:
            hot.sum_points()
            with neonate.observe() as inner:
                sum(number for number in range(hot.ITERATIONS))
        self.assertIn("sum_points", get_function_names(outer))
        self.assertNotIn("sum_points", get_function_names(inner))
        self.assertTrue(inner.traces)
        self.assertLessEqual(get_function_names(inner), get_function_names(outer))

    @with_default_settings
    def test_exception_closes_the_event_log_and_keeps_the_report(self):
        with self.assertRaises(KeyError), neonate.observe() as report:
            raise KeyError(hot.sum_points())
        self.assertIn("sum_points", get_function_names(report))
        self.assertEqual(sys._jit._get_event_log_path(), "")

    @with_default_settings
    def test_statistics_count(self):
        before = neonate.statistics()
        hot.sum_points()
        self.assertGreater(neonate.statistics()["roots"], before["roots"])

    @isolated(PYTHON_JIT="0")
    def test_raises_while_the_jit_is_off(self):
        for function in (neonate.observe, neonate.statistics):
            self.assertRaisesRegex(RuntimeError, "the JIT is off", function)


class ExcludeTests(unittest.TestCase):
    def test_returns_its_argument(self):
        class Sample:
            def method(self):
                pass

        for argument in (
            Sample.method,
            Sample().method,
            staticmethod(Sample.method),
            Sample.method.__code__,
        ):
            self.assertIs(neonate.exclude(argument), argument)

    def test_rejects_objects_without_code(self):
        for argument in (len, hot.Point, "sum_points", None):
            with self.assertRaisesRegex(TypeError, f"Python function.*{type(argument).__name__}"):
                neonate.exclude(argument)

    @requires_jit
    @with_default_settings
    def test_excluded_callee_is_not_inlined(self):
        neonate.exclude(hot.double)
        with neonate.observe() as report:
            self.assertEqual(hot.sum_points(), hot.TOTAL)
        self.assertIn("sum_points", get_function_names(report))
        self.assertNotIn("double", get_function_names(report))

    @requires_jit
    @with_default_settings
    def test_compiled_function_is_invalidated(self):
        self.assertEqual(hot.run_worker(), (hot.TOTAL, True))
        neonate.exclude(hot.sum_points)
        self.assertEqual(hot.run_worker(), (hot.TOTAL, False))


if __name__ == "__main__":
    unittest.main()
