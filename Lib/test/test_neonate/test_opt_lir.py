"""Each LIR operation matches the interpreter and the generic uops, on edge values too."""

import itertools
import math
import os
import re
import sys
import sysconfig
import unittest
from pathlib import Path

from test import support
from test.support import script_helper

from .traces import TraceTestCase, _testinternalcapi, define_module, opaque

STENCIL_DIRECTORY = Path(support.REPO_ROOT, "Python", "jit", "emit", "stencils")
USES_POOLS = not support.Py_DEBUG and _testinternalcapi.pymem_getallocatorsname() == "pymalloc"
DISABLED_SWITCH = os.environ.get("PYTHON_JIT_DISABLE")


def add_both_signs(*numbers):
    return [sign * number for number in numbers for sign in (1, -1)]


class Plain:
    def __init__(self, x):
        self.x = x

    @property
    def same(self):
        return self.x


class WithDefault(Plain):
    x = 0


class Opaque:
    def __init__(self, x):
        self.x = opaque(repr, x)


def create_with_dict(attributes=None):
    """Return an object whose dict is `attributes`, or is materialized from its inline values."""
    plain = Plain(2)
    plain.__dict__ = vars(plain) if attributes is None else attributes
    return plain


# The loop is compiled for the first value of each list.
INTS = [*add_both_signs(7, 1, 6, 8, 256, 257, 2**30 - 1, 2**30, 2**31, 2**53 + 1), 0, -5, True, 0.5]
INTS += add_both_signs(2**59, 2**60 - 1, 2**60, 2**63)
SHIFTS = [3, 0, 1, 30, 59, 62, 63, 64, 65, 128, -1]
FLOATS = [*add_both_signs(1.5, 0.0, 0.1, 5e-324, 1.7e308, 2.0**62, 2.0**63, math.inf), math.nan, 3]
INDICES = [1, 0, 2, 3, -1, -3, -4, 2**40, -(2**40), 2**70, True, None]
LISTS = [[1, 2.5, "c"], [], [None], [0] * 20, (1, 2, 3)]
TUPLES = [(1, 2.5, "c"), (), (None,), [1, 2, 3]]
RANGES = [
    range(3),
    range(0),
    range(5, -5, -3),
    range(2**63 - 3, 2**63 - 1),
    range(2**64, 2**64 + 2),
]
OBJECTS = [
    Plain(1),
    Plain(None),
    Plain.__new__(Plain),
    create_with_dict(),
    create_with_dict({"x": 3}),
]
DICTS = [{"w": [], "x": 1}, {"x": 2, "w": []}, {"w": 0, "x": 3}, {0: [], "x": 4}, {"w": []}, {}]
WITH_DICTS = [*map(create_with_dict, DICTS), *OBJECTS]
WITH_DELETED_KEYS = {key: -key for key in range(9)}
del WITH_DELETED_KEYS[0], WITH_DELETED_KEYS[4], WITH_DELETED_KEYS[8]
MAPPINGS = [*DICTS, WITH_DELETED_KEYS, vars(Plain(1))]
SWAPPING = "x = a.x; a.x = b; y = a.x; a.x = x; return x, y"
KEYWORDS = [{"x": 1, "y": 2}, {"y": 1, "x": 2}, {"x": 1}, {}, {"z": 1, "y": 2}]
MIXED_VALUES = [[1], None, True, False, 0, 300, "", "text", (), 0.0, Plain]

SPILLING = "; ".join(f"i{n} = a + {n}; r{n} = b + {n}" for n in range(12))
SPILLED = ", ".join(f"i{n} * r{n}" for n in range(12))

# The LIR operations that a body must use, the body, and the values of its `a` and `b`.
# Only a product reaches the limits of a word, because wider ints are never unboxed.
TABLE = [
    ("ADD MULTIPLY_CONSTANT UNBOX_INT MOVE", "return a * 8 + b * 8", INTS, INTS),
    ("SUBTRACT", "return a * 8 - b * 8", INTS, INTS),
    ("MULTIPLY", "return a * b", INTS, INTS),
    ("MULTIPLY IF_IS_NOT", "return a**b, (a * 4) ** 2", INTS, [2, 3, 0, -1, True]),
    ("FLOOR_DIVIDE", "return a * 8 // b", INTS, INTS),
    ("REMAINDER", "return a * 8 % b", INTS, INTS),
    ("AND OR XOR", "return a & b, a | b, a ^ b", INTS, INTS),
    ("SHIFT_LEFT", "return a << b", INTS, SHIFTS),
    ("SHIFT_RIGHT", "return a >> b", INTS, SHIFTS),
    ("ADD_CONSTANT", "return a * 8 + 9, a * 8 - 9, 2147483646 + a", INTS),
    ("MULTIPLY_CONSTANT", "return a * -2147483646", INTS),
    ("AND_CONSTANT", "return a & 5, a & -8, a % 8, a % 1", INTS),
    ("SHIFT_RIGHT_CONSTANT", "return a >> 3, a >> 70, a // 4, a // 1", INTS),
    ("NEGATE", "return -(a * 16)", INTS),
    ("INVERT", "return ~(a * 16)", INTS),
    ("ABSOLUTE", "return abs(a * 16)", INTS),
    ("IF_BELOW", "return abs(a), abs(a) is a, math.gcd(a, 0) is a", INTS),
    ("IF_ABOVE ABSOLUTE", "return abs(a), abs(a) is a", [-7, *INTS]),
    ("IF_LESS IF_LESS_EQUAL", "return a < b, a <= b, a > b, a >= b", INTS, INTS),
    ("IF_EQUAL IF_NOT_EQUAL", "return a == b, a != b", INTS, INTS),
    ("IF_BELOW IF_ABOVE", "return a < 7, a <= 7, a > -7, a >= -7, 7 < a", INTS),
    ("IF_IS IF_IS_NOT CONSTANT", "return a == 7, a != -1", INTS),
    ("IF_LESS_EQUAL IF_NULL", "return (1 if b < a + 1 else 2), (3 if a else 4)", INTS, INTS),
    ("IF_NOT_NULL", "return not a", INTS),
    ("ADD_FLOAT SUBTRACT_FLOAT UNBOX_FLOAT MOVE_FLOAT", "return a + b, a - b", FLOATS, FLOATS),
    ("MULTIPLY_FLOAT FLOAT_CONSTANT", "return a * b, a * 0.1 + b", FLOATS, FLOATS),
    ("DIVIDE_FLOAT", "return a / b", FLOATS, FLOATS),
    ("NEGATE_FLOAT ABSOLUTE_FLOAT", "return -a, abs(a)", FLOATS),
    ("SQUARE_ROOT", "return math.sqrt(a)", FLOATS),
    ("FLOAT_TO_INT", "return int(a)", FLOATS),
    ("INT_TO_FLOAT", "return a / b", INTS, INTS),
    ("INT_TO_FLOAT", "return a == b, a < b, a + b", INTS, [*FLOATS, 2.0**53]),
    ("IF_FLOAT_LESS IF_FLOAT_LESS_EQUAL", "return a < b, a <= b, a > b, a >= b", FLOATS, FLOATS),
    ("IF_FLOAT_EQUAL IF_FLOAT_NOT_EQUAL", "return a == b, a != b", FLOATS, FLOATS),
    ("IF_FLOAT_NOT_LESS_EQUAL", "return 1 if a <= b else 2", FLOATS, FLOATS),
    ("IF_FLOAT_NOT_LESS", "return 1 if a < b else 2", FLOATS, [2.5, *FLOATS]),
    ("IF_FLOAT_LESS", "return min(a, b), max(a, b)", FLOATS, FLOATS),
    ("SAVE RELOAD SAVE_FLOAT RELOAD_FLOAT", f"{SPILLING}; return {SPILLED}", INTS, FLOATS[:3]),
    ("IF_REMAINDER_IS_DIVIDEND", "return a % b", INTS, INTS),
    ("IF_BELOW IF_LESS_EQUAL", "return a % b", INTS, [2**59, *INTS]),
    ("BOX_INT", "return a + 0", INTS),
    ("BOX_FLOAT", "return a + 0.0", FLOATS),
    ("REUSE_FLOAT_BOX", "c = [a * 2, b]; c[0] = a + b; c[1] = a - b; return c, b", FLOATS, FLOATS),
    ("FIND_IN_LIST LOAD_FIELD IF_TYPE_IS_NOT INCREF", "return a[b]", LISTS, INDICES),
    ("FIND_IN_TUPLE", "return a[b]", TUPLES, INDICES),
    ("STORE_FIELD CALL RELEASE", "c = list(a); c[b] = a; return c", LISTS, INDICES),
    ("IF_LIST_IS_FULL APPEND", "c = list(a); c.append(b); return c", LISTS, MIXED_VALUES),
    ("IF_FIELD_IS_NOT", "x, y, z = a; return z, y, x", LISTS),
    ("SMALL_CONSTANT", "return len(a), len((a, a))", MIXED_VALUES),
    ("IF_LESS_EQUAL LOAD_FIELD", "for x in a: return x", [*LISTS, *TUPLES]),
    ("IF_LIST_IS_EXHAUSTED NEXT_IN_LIST", "for x in iter(a): return x", LISTS),
    ("IF_TUPLE_IS_EXHAUSTED NEXT_IN_TUPLE", "for x in iter(a): return x", TUPLES),
    (
        "INITIALIZE_RANGE_ITERATOR",
        "return [x for x in range(a + b, a, -2)], range(a, b)",
        INTS,
        SHIFTS,
    ),
    ("RECYCLE_RESULT", "return [(n, x) for n, x in enumerate(a, b)]", LISTS, INTS),
    ("IF_LAST_REFERENCE", "return [(x, y) for x, y in zip(a, b)]", LISTS, [*TUPLES, *RANGES]),
    ("NEXT_IN_DICT", "return [k for k in a], [v for v in a.values()]", MAPPINGS),
    ("NEXT_IN_DICT RECYCLE_RESULT", "return [(v, k) for k, v in a.items()]", MAPPINGS),
    ("NEXT_IN_STRING", "return [x + x for x in a]", ["abc", "", "€uro", "\0\x7f", "é"]),
    ("IF_RANGE_IS_EXHAUSTED NEXT_IN_RANGE LINK IF_INTERRUPTED", "return [x for x in a]", RANGES),
    ("IF_EQUAL", "return a is b, a is not None", MIXED_VALUES, MIXED_VALUES),
    ("IF_VALUES_ARE_INVALID IF_MEMORY_IS_NOT", "return a.same", OBJECTS),
    ("IF_HAS_DICT ADD_TO_INSERTION_ORDER", SWAPPING, OBJECTS, MIXED_VALUES),
    ("FIND_ATTRIBUTE FIND_ATTRIBUTE_TO_STORE", SWAPPING, WITH_DICTS, MIXED_VALUES),
    ("IF_FIELD_IS_SET", "return a.x", [WithDefault.__new__(WithDefault), WithDefault(1)]),
    ("IF_FIELD_IS_SET", "c = opaque(Plain.__new__, Plain); c.x = a; return vars(c)", MIXED_VALUES),
    (
        "ALLOCATE INITIALIZE_HEADER STORE_CONSTANT CLEAR_FIELD",
        "return vars(Plain(a))",
        MIXED_VALUES,
    ),
    ("REUSE_TUPLE", "return len([(a, b), (a,), (b, a, b)]), [(a, b)]", MIXED_VALUES, MIXED_VALUES),
    (
        "TRACK LINK_PLACEHOLDER MOVE_TRACKED UNLINK_PLACEHOLDER",
        "c = Plain(a).__init__; d = [b]; return len([d, c])",
        MIXED_VALUES,
    ),
    ("DECREF_NO_DEALLOC", "c = d = e = Plain(a); return len([c])", MIXED_VALUES),
    ("LOAD_KEYWORD", "return (lambda x, y=0: (x, y))(**a)", KEYWORDS),
    ("FIND_VARIABLE BUMP_DICT_VERSION", "global g; g = a; return g", MIXED_VALUES),
    ("GOTO LOAD_SLOT IF_SLOT_IS_NOT IF_STACK_LIMIT_IS_REACHED", "return a", MIXED_VALUES),
    (
        "PUSH_FRAME STORE_SLOT CLEAR_SLOT SET_IP ADVANCE_IP STACK_POINTER IF_FRAME_HAS_ESCAPED "
        "POP_FRAME",
        "c = a or repr(locals()); return opaque(repr, a), c",
        MIXED_VALUES,
    ),
    ("PUSH_SHIM", "return Opaque(a).x", MIXED_VALUES),
    ("IF_FLAG_IS_CLEAR", "return [x for x in map(repr, a)]", LISTS),
    ("ZERO", "return b in a", DICTS, ["w", "x", "y"]),
    ("PUSH_RESULT FIND_ENTRY_AFTER_RETURN", "return list(map(lambda x: x or x, [a]))", OBJECTS),
    ("JUMP_TO_ADDRESS", "return list(map(lambda x: x or x, [a]))", OBJECTS),
    ("BOX_INT_BY_CALL ALLOCATE_BY_CALL", "return list(map(lambda x: (x + 1, x), [a]))", INTS),
    ("LINK_AFTER_YIELD RETURN YIELD", "return list(enumerate(x for x in a))", LISTS),
    ("IF_SINK_IS_NOT ADD_INT_TO_SINK", "return sum(a * x for x in [8, b, 8])", INTS, INTS),
    ("ADD_FLOAT_TO_SINK", "return sum(x for x in [a, b, a, b, -a])", FLOATS, FLOATS),
    (
        "IF_REFERENCE_COUNT_IS",
        "try: return opaque(b, a)['z']\n        except KeyError: pass",
        DICTS,
        [lambda shared: shared, dict],
    ),
    ("IF_ORIGINS_ARE_TRACKED", "async def f(): pass\n        return f().close()", INTS),
    ("NEXT_IN_GENERATOR", "return [y for y in (x for x in a)]", LISTS),
    ("SEND_TO_GENERATOR", "return [*(lambda: (yield from (x for x in a)))()]", LISTS),
    ("LINK_TO_CALLEE", "return (lambda *x: x)(*(a,) * 50)", MIXED_VALUES),
]

# A build that counts references allocates through helpers.
POOL_OPERATIONS = {"ALLOCATE", "BOX_INT", "BOX_FLOAT", "REUSE_FLOAT_BOX"}
POOL_OPERATIONS |= {"ALLOCATE_BY_CALL", "BOX_INT_BY_CALL"}

# No row reaches these: most are on no hot path, which is all that a trace lists.
COLD_OPERATIONS = {
    "EXIT",  # Every guard that fails takes it.
    "SET_STACK_TOP",  # An exit before an instruction that only the interpreter runs
    "SET_DEAD_OBJECT",  # test_opt_lowering: OptimizedForSizeTests
    "DEALLOCATE",
    "CALL_TRAMPOLINE",  # A generic uop expands to these two,
    "IF_ZERO_FLAG",
    "SET_SHARED_A",  # and a shared variant to these three.
    "SET_SHARED_B",
    "CALL_SHARED",
    "COUNT",  # test_opt_settings: test_coverage
    "TRY_FREE_LEAF",  # test_replaced_numbers_are_freed
    "SCHEDULE_COLLECTION",  # test_opt_lowering: test_inline_allocation_schedules_collections
    "COUNT_DOWN",  # test_opt_recovery: test_rejected_dependency_is_retried
    "SET_FLAG",  # test_jit_limits: test_code_that_ran_once_is_evicted
    "TEST_AND_SET",  # test_opt_settings: test_fail_guards
}

SOURCE = """
    g = None

    def body(a, b):
        {}

    def program(pairs):
        results = []
        for a, b in pairs:
            try:
                results.append(body(a, b))
            except Exception as error:
                results.append(repr(error))
        return list(map(repr, results))
"""


class OperationTests(TraceTestCase):
    def check_operations(self, operations, body, a_values, b_values=(None,)):
        module = define_module(
            SOURCE.format(body), math=math, opaque=opaque, Opaque=Opaque, Plain=Plain
        )
        self.extra_functions = (module.body,)
        warm_up_pairs = [(a_values[0], b_values[0])]
        # The warm-up pair follows each pair, so that the next pair runs the code compiled for it.
        pairs = [
            each
            for pair in itertools.product(a_values, b_values)
            for each in (pair, *warm_up_pairs)
        ]
        self.run_differential(module.program, warm_up_pairs * 1800 + pairs)
        emitted = {name for trace in self.traces for name in trace.instructions}
        if DISABLED_SWITCH == "duplication":
            self.assertGreater(self.counter_deltas["roots"], 0)
        elif DISABLED_SWITCH == "leaves":
            self.assertNoneIn(
                emitted, "UNBOX_INT", "UNBOX_FLOAT", "LOAD_FIELD", "INITIALIZE_HEADER"
            )
            self.assertGreater(self.counter_deltas["roots"], 0)
        else:
            expected = {*operations.split()} - (set() if USES_POOLS else POOL_OPERATIONS)
            if not sysconfig.get_config_var("WITH_FREELISTS"):
                expected.discard("REUSE_TUPLE")
            self.assertEqual(expected - emitted, set())

    def test_table(self):
        for row in TABLE:
            with self.subTest(row[1]):
                self.check_operations(*row)

    def test_replaced_numbers_are_freed(self):
        def program():
            ring = [None] * 4
            before = sys.getallocatedblocks()
            for i in range(20_000):
                ring[i & 3] = i + 1000
            return sys.getallocatedblocks() - before < 1000

        self.assertTrue(self.run_hot(program)[1])


class CoverageTests(unittest.TestCase):
    def test_table_with_generic_uops(self):
        name = f"{__name__}.OperationTests.test_table"
        script_helper.assert_python_ok("-m", "unittest", name, PYTHON_JIT_DISABLE="leaves")

    def test_table_with_shared_variants(self):
        name = f"{__name__}.OperationTests.test_table"
        script_helper.assert_python_ok("-m", "unittest", name, PYTHON_JIT_DISABLE="duplication")

    @unittest.skipUnless(STENCIL_DIRECTORY.exists(), "the stencils' source is not installed")
    def test_every_operation_is_reached(self):
        source = "".join(path.read_text("utf-8") for path in STENCIL_DIRECTORY.glob("*.c"))
        declared = re.findall(r"^(?:\w+_OPERATION|STENCIL|ASSEMBLY)\((\w+)", source, re.M)
        reached = {name for row in TABLE for name in row[0].split()}
        self.assertEqual(reached | COLD_OPERATIONS, set(declared))
