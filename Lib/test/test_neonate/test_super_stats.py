"""The interpreter's super() specializations hit however the type of self varies."""

import _opcode
import dis
import sys
import unittest

from test import support

SOURCE = """
class Base:
    label = "base"

    def describe(self):
        return "base"

class Child(Base):
    def by_method(self):
        return super().describe()

    def by_attribute(self):
        return super().label
"""
TYPE_COUNT = 50
ITERATIONS = 200
CALL_COUNT = TYPE_COUNT * ITERATIONS


def make_receivers(namespace):
    """Return objects of different types. super() resolves to a different attribute in each."""
    exec(SOURCE, namespace)
    for number in range(TYPE_COUNT):
        members = {"label": number, "describe": lambda self: self.label}
        mixin = type("Mixin", (namespace["Base"],), members)
        yield type("Receiver", (namespace["Child"], mixin), {})()


def read_counts():
    counts = _opcode.get_specialization_stats()["load_super_attr"]
    return {key: counts[key] for key in ("hit", "miss", "deferred")}


@unittest.skipUnless(hasattr(sys, "_stats_on"), "needs a build with --enable-pystats")
class SuperStatsTests(unittest.TestCase):
    @support.without_optimizer
    def count_executions(self, method, **namespace):
        """Return the warmed-up instruction, and how its later executions were counted."""
        receivers = list(make_receivers(namespace))
        function = getattr(namespace["Child"], method)
        self.assertEqual([function(receiver) for receiver in receivers], list(range(TYPE_COUNT)))
        sys._stats_clear()
        # Counts that are left would be printed at exit.
        self.addCleanup(sys._stats_clear)
        sys._stats_on()
        for receiver in receivers * ITERATIONS:
            function(receiver)
        sys._stats_off()
        names = [each.opname for each in dis.get_instructions(function, adaptive=True)]
        return *(name for name in names if "SUPER" in name), read_counts()

    def test_polymorphic_method(self):
        expected = {"hit": CALL_COUNT, "miss": 0, "deferred": 0}
        self.assertEqual(self.count_executions("by_method"), ("LOAD_SUPER_ATTR_METHOD", expected))

    def test_polymorphic_attribute(self):
        expected = {"hit": CALL_COUNT, "miss": 0, "deferred": 0}
        self.assertEqual(self.count_executions("by_attribute"), ("LOAD_SUPER_ATTR_ATTR", expected))

    def test_shadowed_super(self):
        class Shadow(super):
            pass

        expected = {"hit": 0, "miss": 0, "deferred": CALL_COUNT}
        for method in ("by_method", "by_attribute"):
            with self.subTest(method):
                self.assertEqual(
                    self.count_executions(method, super=Shadow), ("LOAD_SUPER_ATTR", expected)
                )
