"""isinstance() and class patterns are folded in the trace, or resolved by a cache lookup."""

import abc
import dataclasses

from .test_opt_virtual import VirtualTestCase
from .traces import ITERATIONS, LAST_INDEX


def count_instances(values, classes):
    count = 0
    for value in values:
        count += isinstance(value, classes)
    return count


def create_megamorphic_instances(*bases):
    return [type(bases[0])("Member", bases, {})() for _ in range(20)]


class FakeInt:
    __class__ = property(lambda self: int)


class TupleTests(VirtualTestCase):
    def test_tuple_literal_is_not_allocated(self):
        def program(values):
            count = 0
            for value in values:
                count += isinstance(value, (str, int))
            return count

        trace, count = self.run_hot(program, [1] * ITERATIONS + [1.5, "", FakeInt()])
        self.assertEqual(count, ITERATIONS + 2)
        self.assertAllocatesNothing(trace)

        values = [*create_megamorphic_instances(object), 1] * ITERATIONS
        self.assertEqual(self.run_hot(program, values)[1], ITERATIONS)
        for trace in self.side_traces:
            self.assertNoneIn(trace.instructions, "INITIALIZE_HEADER")
        self.assertEqual(self.run_hot(program, [*values, FakeInt()])[1], ITERATIONS + 1)

    def test_nested_tuple_falls_back_to_c(self):
        trace, count = self.run_hot(count_instances, [1] * ITERATIONS, (str, (float, int)))
        self.assertEqual(count, ITERATIONS)
        self.assertTrue(trace.escapes)


class AbstractTests(VirtualTestCase):
    def test_abc_caches_are_read_inline(self):
        base = abc.ABCMeta("Base", (), {})
        values = [
            *create_megamorphic_instances(base),
            *create_megamorphic_instances(object),
            base(),
        ] * 200
        self.assertEqual(self.run_hot(count_instances, values, base)[1], 21 * 200)
        for trace in self.loop_traces[:3]:
            self.assertNeverEscapes(trace)

    def test_registration_invalidates_the_negative_cache(self):
        def program():
            base, count = abc.ABCMeta("Base", (), {}), 0
            for i in range(ITERATIONS):
                if i == LAST_INDEX - 4:
                    base.register(int)
                count += isinstance(i, base)
            return count

        self.assertEqual(self.run_hot(program)[1], 5)

    def test_dunder_class_is_consulted(self):
        base = abc.ABCMeta("Base", (), {})
        base.register(int)
        values = [1] * ITERATIONS + [FakeInt()] * 2
        self.assertEqual(self.run_hot(count_instances, values, base)[1], ITERATIONS + 2)

    def test_exact_type_skips_instancecheck(self):
        cls = type("Meta", (type,), {"__instancecheck__": lambda cls, value: False})(
            "Custom", (), {}
        )
        self.assertEqual(self.run_hot(count_instances, [1] * ITERATIONS + [cls()], cls)[1], 1)


@dataclasses.dataclass
class Point:
    x: int
    y: int


@dataclasses.dataclass(slots=True)
class Cell(abc.ABC):  # noqa: B024
    x: int
    y: int


class PatternTests(VirtualTestCase):
    @staticmethod
    def sum_fields(values, cls):
        total = 0
        for value in values:
            match value:
                case cls(x, y=y):
                    total += x + y
        return total

    def test_fields_are_loaded_inline(self):
        for cls in Point, Cell:
            with self.subTest(cls):
                values = [cls(1, 2)] * ITERATIONS + [cls.__new__(cls), 0]
                trace, total = self.run_hot(self.sum_fields, values, cls)
                self.assertEqual(total, 3 * ITERATIONS)
                self.assertIn("_MATCH_FIELDS", trace.uops)
                self.assertAllocatesNothing(trace)

    def test_exact_type_gets_a_side_trace_at_a_megamorphic_site(self):
        values = create_megamorphic_instances(object) * 200 + [Point(1, 2), 0] * ITERATIONS
        self.assertEqual(self.run_hot(self.sum_fields, values, Point)[1], 3 * ITERATIONS)
        self.assertIn("_MATCH_FIELDS", [uop for each in self.side_traces for uop in each.uops])

    def test_property_is_called(self):
        point = Point(1, 2)
        point.__class__ = type("WithProperty", (Point,), {"y": property(lambda self: 10)})
        trace, total = self.run_hot(self.sum_fields, [point] * ITERATIONS, Point)
        self.assertEqual(total, 11 * ITERATIONS)
        self.assertNoneIn(trace.uops, "_MATCH_FIELDS")
