"""Intrinsics match the interpreter without escaping, and fall back before arbitrary code."""

import itertools
import math
import sys

from .traces import ITERATIONS, TraceTestCase, define_module, run_child

SOURCE = """
    def body(a, b):
        {}

    def program(pairs):
        results = []
        for a, b in pairs:
            try:
                result = body(a, b)
            except Exception as error:
                result = repr(error)
            results.append(result)
        return results, log[:], log.clear()
"""

log = []


class CallerLogger:
    """Each method logs the name of its caller, which requires materialized frames."""

    def log_caller(self, *operands):
        caller = sys._getframe().f_back
        log.append(caller and caller.f_code.co_name)
        return 1

    __index__ = __hash__ = __len__ = __eq__ = __del__ = log_caller
    x = property(log_caller)


class Plain:
    __match_args__ = ("x", "shared")
    shared = 2

    def __init__(self):
        self.x = 1


class Defaulting(dict):
    __missing__ = CallerLogger.log_caller


class Hashed:
    """Like a member of an enum, it is compared by identity."""

    __hash__ = CallerLogger.log_caller


NOT_FINITE = [1e300, math.inf, math.nan]
NUMBER_LISTS = [[2, 1.5, 3], [0.0, -0.0], [1, 1.0], [1.0, math.nan, 2], [2**53 + 1, 2.0**53]]
BOUNDS = [1, None, 0, -1, 3, -9, 9, 2**62, -(2**70), True, 1.0, CallerLogger()]
SEQUENCES = [[1, 2, 3, 4], [], (1, 2, 3), "abcd", "€uro", b"abcd", range(4)]
KEYS = [1, 1.0, 2**40, -1, "a", (1, "a"), None, [], CallerLogger()]
NUMBERS = [12, 18, 0, -4, 2**40, -(2**59), 2**80, True, 1.5]
OBJECTS = [Plain(), Plain.__new__(Plain), Plain, CallerLogger(), slice(1), sys, None]
NAMES = ["x", "shared", "absent", "start", "__class__", "__name__", "".join("xy"), 1]
WITH_DICT = Plain()
vars(WITH_DICT)["y"] = 2
ITEMS = [1, 2, 1.0, -0.0, math.nan, True, 2**80, "a", "é", None, (1, 2), [1], CallerLogger()]
TUPLES = [(1, 2), (), (1,), *((1, item) for item in ITEMS), (1, 2, 3), [1, 2]]
MAPPINGS = [Defaulting({1: 2}), Defaulting(), {1: 3}, [1]]
FORMATTED_VALUES = [12, 0, -1234567, 2**59, -(2**80), True, "", "a", "text", "é", None]
FORMATTED_VALUES += [0.5, 2.5, -0.0, -0.001, 999.9999, 1234567.891, 9.99e17, *NOT_FINITE]
SPECIFICATIONS = [
    "".join(parts)
    for parts in itertools.product(
        ["", "<", "*^", "0>", "\0>", "="],
        ["", "+", "#", "+#0", "0", " "],
        ["9", "", "1", "201"],
        ["", ",", ".0", ",.2", ".21", "."],
        ["", "d", "x", "X", "f", "s", "n", "\0"],
    )
][::7]

# A body, and the values of its `a` and `b`. The loop is compiled for the first of each.
TABLE = [
    ("return a[b:], a[:b], a[b:b]", SEQUENCES, BOUNDS),
    ("return a[::b], a[b::-1], a[:b:-2]", SEQUENCES, BOUNDS),
    ("c = [1, 2, 3]; c[b:2] = a; return c", SEQUENCES, BOUNDS),
    ("c = [a, 2, 3]; c[:b] = c; return c", [0], BOUNDS),
    ("return a[b]", [b"ab\xff", b"", bytearray(b"cd")], BOUNDS),
    ("c = [1, 2, 3]; return c.pop(b), c", [0], BOUNDS),
    ("c = {1: 2}; return c.pop(a, 0), c.setdefault(b, 3), len(c)", KEYS, KEYS),
    ("c = {1, a}; c.discard(b); c.remove(1); return len(c)", KEYS[4:], KEYS[4:]),
    ("return hash(a)", KEYS, [0]),
    ("c = iter(a); return next(c), next(c)", [*SEQUENCES, [1], {1: 2, 3: 4}], [0]),
    ("return math.gcd(a, b), divmod(a, b), a.bit_length()", NUMBERS, NUMBERS),
    ("return int(a)", ["12", "-7", "-", "", "+1", " 1", "1_0", "9" * 18, "9" * 19, "٣"], [0]),
    ("return float(a), '%s' % (a,)", ["1.5", "nan", "x", 3], [0]),
    ("return bool(a), callable(a)", [*OBJECTS, 0.0, "", {}], [0]),
    ("return getattr(a, b), getattr(a, b, 0), hasattr(a, b)", OBJECTS, NAMES),
    ("return getattr(a, 'sha' + b), hasattr(a, 'sha' + b)", OBJECTS, ["red", "dow"]),
    ("c = Plain(); return setattr(c, b, a), getattr(c, b) is a", [0, None], [*NAMES, "__dict__"]),
    ("return round(a)", [2.5, 3.5, -0.5, -1.5, 0.49999999999999994, 2.0**52 + 1, *NOT_FINITE], [0]),
    ("return min(a), max(a)", [*NUMBER_LISTS, *SEQUENCES], [0]),
    ("return a in (b, 1), a not in (None, b), a in [b]", [Hashed(), *KEYS], [Hashed(), *KEYS]),
    ("return f'{a}-{b}', f'{a}{a}'", ["x", "", "é", "€"], [1, "", -(2**70)]),
    ("return a.__name__, b.start", [Plain, int, Plain(), sys], [slice(1, 2), range(1), 0]),
    ("return a.__name__", [Plain.__init__, Plain, len, CallerLogger()], [0]),
    ("return a.__dict__ is b.__dict__", [WITH_DICT, *OBJECTS], [WITH_DICT]),
    ("return f'{a:{b}}'", FORMATTED_VALUES, SPECIFICATIONS),
    ("return a < b, a >= b, a == b, a != b", TUPLES, TUPLES),
    ("return (a, 1) < (b, 2), (0, a) == (0, b), (a,) > (b,)", ITEMS, ITEMS),
    ("return dict.__contains__(a, b), dict.get(a, b), dict.__getitem__(a, b)", MAPPINGS, KEYS),
    (
        "dict.__init__(a); dict.__setitem__(a, b, 2); return a.pop(b), len(a)",
        MAPPINGS,
        [*KEYS[2:-1], Hashed()],
    ),
]


class IntrinsicTests(TraceTestCase):
    def run_pairs(self, body, a_values, b_values):
        module = define_module(
            SOURCE.format(body), math=math, log=log, CallerLogger=CallerLogger, Plain=Plain
        )
        pairs = [(a_values[0], b_values[0])] * ITERATIONS + list(
            itertools.product(a_values, b_values)
        )
        return self.run_hot(module.program, pairs)

    def test_table(self):
        for row in TABLE:
            with self.subTest(row[0]):
                self.assertNeverEscapes(self.run_pairs(*row)[0])

    def test_uncommon_specification_is_not_an_intrinsic(self):
        self.assertTrue(self.run_pairs("return f'{a:{b}}'", [1.5], ["e"])[0].escapes)

    def test_virtual_tuples_are_compared_without_allocation(self):
        for right, is_allocated in ("(b, 2)", False), ("(b,)", True):
            trace, _ = self.run_pairs(f"return (a, 1) < {right}", [1], [2])
            self.assertEqual("INITIALIZE_HEADER" in trace.loop, is_allocated)

    def test_patterns(self):
        subjects = [*OBJECTS, 7, True, [1, 2], (3,), "ab", {1: 2}]
        for pattern, warm_up_value in {
            "Plain(x, shared=2)": Plain(),
            "Plain(x, x=1)": 0,
            "CallerLogger(x=x)": Plain(),
            "int(x)": 7,
            "[x, _]": [1, 2],
            "{1: x}": 0,
        }.items():
            with self.subTest(pattern):
                body = f"match a:\n            case {pattern}: return x"
                self.assertNeverEscapes(self.run_pairs(body, [warm_up_value, *subjects], [0])[0])

    def test_pattern_of_a_default_that_another_instance_overrides(self):
        other = Plain()
        other.shared = 3
        body = "match a:\n            case Plain(x, shared): return shared"
        trace, (results, *_) = self.run_pairs(body, [Plain(), other], [0])
        self.assertEqual(results[-2:], [2, 3])
        self.assertNeverEscapes(trace)

    def test_next_of_a_count(self):
        def program(*start):
            numbers = itertools.count(*start)
            return [next(numbers) for _ in range(ITERATIONS)]

        trace, numbers = self.run_hot(program, sys.maxsize - ITERATIONS + 9)
        self.assertEqual(numbers, list(range(sys.maxsize - ITERATIONS + 9, sys.maxsize + 9)))
        self.assertNeverEscapes(trace)
        trace, numbers = self.run_hot(program, 0.5, 2)
        self.assertEqual(numbers[-1], 2 * ITERATIONS - 1.5)
        self.assertTrue(trace.escapes)

    def test_comprehensions(self):
        for comprehension in "{k: 1 for k in keys}", "{k for k in keys}":
            with self.subTest(comprehension):
                module = define_module(f"def program(keys): return len({comprehension})")
                trace, count = self.run_hot(
                    module.program, [*range(ITERATIONS), CallerLogger(), 0.0]
                )
                self.assertEqual(count, ITERATIONS)
                self.assertNeverEscapes(trace)
        log.clear()

    def test_slice_assignment_that_runs_a_finalizer_escapes(self):
        body = "c = [CallerLogger() if a else 0]; c[:] = (); return c"
        _, (_, callers, _) = self.run_pairs(body, [False, True], [0])
        self.assertEqual(callers, ["body"])

    def test_id_is_audited(self):
        program = """
            import sys
            events, addresses = [], set()
            for i in range(2000):
                if i == 1990:
                    sys.addaudithook(lambda event, arguments: events.append(event))
                addresses.add(id(events))
            print(events.count("builtins.id"), len(addresses))
        """
        self.assertEqual(run_child(program), "10 1")


class MegamorphicTests(TraceTestCase):
    @staticmethod
    def create_instances(**namespace):
        namespace = {"get": lambda self: self.x} | namespace
        instances = [type("Member", (), namespace)() for _ in range(20)]
        for instance in instances:
            instance.x = 1
        return instances

    @staticmethod
    def sum_attributes(instances, change):
        total = 0
        for instance in instances * ITERATIONS + [change]:
            if callable(instance):
                return total, instance()
            instance.x = instance.x
            total += instance.get() if instance else 0

    def test_megamorphic_site_does_not_flush_the_frame_state(self):
        for namespace in {}, {"__slots__": ("x",)}:
            with self.subTest(namespace):
                _, (total, _) = self.run_hot(
                    self.sum_attributes, self.create_instances(**namespace), int
                )
                self.assertEqual(total, 20 * ITERATIONS)
                uops = {uop for trace in self.side_traces for uop in trace.uops}
                self.assertIn("_STORE_BY_INTRINSIC", uops)
                self.assertNoneIn(uops, "_LOAD_ATTR", "_STORE_ATTR", "_TO_BOOL")

    def test_type_change_invalidates_the_megamorphic_cache(self):
        def program():
            instances, results = self.create_instances(), []
            last = instances[-1]
            changes = [
                lambda: setattr(last, "get", lambda: "own"),
                lambda: delattr(last, "get"),
                lambda: setattr(type(last), "x", property(lambda self: "property")),
                lambda: setattr(type(last), "get", staticmethod(lambda: "static")),
            ]
            for change in changes:
                for instance in instances * 200:
                    result = instance.get()
                results.append(result)
                change()
                for instance in instances:
                    result = instance.get()
                results.append(result)
            return results

        expected = [1, "own", "own", 1, 1, "property", "property", "static"]
        self.assertEqual(self.run_differential(program), expected)
