"""The reasons of aborts and fallbacks: their counters and their advice."""

import unittest

import neonate
from neonate import _reasons

from .isolation import isolated
from .modes import requires_jit

with_default_thresholds = isolated(PYTHON_JIT="1", PYTHON_JIT_STRESS="0")


def get_reason_counts():
    return {
        key.removeprefix("reason_").upper(): count
        for key, count in neonate.statistics().items()
        if key.startswith("reason_")
    }


@requires_jit
class ReasonTests(unittest.TestCase):
    @with_default_thresholds
    def test_every_reason_has_advice(self):
        self.assertCountEqual(_reasons.ADVICE, get_reason_counts())

    @with_default_thresholds
    def test_abort_is_counted_under_its_reason(self):
        before = get_reason_counts()
        for key in range(5000):
            try:
                {}[key]
            except KeyError:
                continue
        after = get_reason_counts()
        self.assertGreater(after["EXCEPTION_RAISED"], before["EXCEPTION_RAISED"])
        self.assertEqual(after["FRAME_EVALUATOR"], 0)

    @with_default_thresholds
    def test_fallback_is_counted_and_logged_under_its_reason(self):
        class Derived(OSError):
            def __init__(self):
                pass

        before = get_reason_counts()
        with neonate.observe() as report:
            for _ in range(5000):
                Derived()
        name = "EXTENSION_BASE_CLASS"
        self.assertGreater(get_reason_counts()[name], before[name])
        self.assertIn(
            name, [each.reason_name for trace in report.traces for each in trace.instructions]
        )
