"""Shared by the optimizer's tests: runs a program until it is compiled and reads its traces."""

import _opcode
import contextlib
import functools
import operator
import os
import sys
import textwrap
import types
import unittest

from test.support import import_helper, script_helper

from . import modes

if not modes.HAS_JIT:
    raise unittest.SkipTest("this build has no JIT")

_testinternalcapi = import_helper.import_module("_testinternalcapi")
# From here on, each trace keeps the lists of its uops and instructions.
_testinternalcapi.new_uop_optimizer()

requires_default_thresholds = unittest.skipIf(
    os.environ.get("PYTHON_JIT_STRESS") == "1", "stress mode compiles before a program warms up"
)

# Enough for a loop, and then one of its side exits, to become hot.
ITERATIONS = 1000
LAST_INDEX = ITERATIONS - 1

VALUE, VALUE_NULL = "_STORE_ATTR_INSTANCE_VALUE", "_STORE_ATTR_INSTANCE_VALUE_NULL"
SLOT, SLOT_NULL = "_STORE_ATTR_SLOT", "_STORE_ATTR_SLOT_NULL"
GENERIC_CALLS = {"_CALL_C", "_CALL_C_WITH_TUPLE", "_PUSH_ANY_CALL", "_PUSH_ANY_TUPLE_CALL"}
GENERIC_CALLS |= {"_CALL_NON_PY_GENERAL"}
SUPER_LOOKUPS = {"_LOAD_SUPER_ATTR_ATTR", "_LOAD_SUPER_ATTR_METHOD"}

# opaque(function, *arguments) makes the call through C, so a trace treats it as an escape.
opaque = functools.partial(operator.call, lambda function, *arguments: function(*arguments))


class Trace:
    """The optimized uops of a root or side trace, and its hot path's LIR instructions."""

    def __init__(self, description):
        self.uops = description["uops"]
        self.stores = [uop for uop in self.uops if uop.startswith("_STORE_ATTR")]
        self.instructions = [name for name, _ in description["steps"]]
        # The name of a generic uop starts with an underscore; that of a LIR operation does not.
        self.escapes = any(name.startswith("_") for name in self.instructions)
        self.is_peeled = description["loop_step"] > 0
        # The instructions of each iteration after the first.
        self.loop = self.instructions[description["loop_step"] :]


def iter_executors(code):
    for offset in range(0, len(code.co_code), 2):
        with contextlib.suppress(ValueError):
            yield _opcode.get_executor(code, offset)


def iter_traces(*functions):
    """Yield the root and side traces that start in `functions` or in their nested functions."""
    codes = [function.__code__ for function in functions]
    for code in codes:
        codes.extend(each for each in code.co_consts if isinstance(each, types.CodeType))
        for executor in dict.fromkeys(iter_executors(code)):
            yield from map(Trace, executor.traces())


def get_loop_executor(function):
    """Return the executor of the first loop in `function` that ends in _JUMP_TO_TOP, or None."""
    loops = (each for each in iter_executors(function.__code__) if each[-1][0] == "_JUMP_TO_TOP")
    return next(loops, None)


def get_loop_traces(function):
    executor = get_loop_executor(function)
    return [Trace(each) for each in executor.traces()] if executor else []


def get_statistics():
    return _testinternalcapi.new_uop_optimizer().statistics()


@contextlib.contextmanager
def use_jit(enabled):
    """Enable or disable the JIT, and invalidate all executors on entry and on exit."""
    before = _testinternalcapi.get_optimizer()
    sys._clear_internal_caches()
    _testinternalcapi.set_optimizer(_testinternalcapi.new_uop_optimizer() if enabled else None)
    try:
        yield
    finally:
        sys._clear_internal_caches()
        _testinternalcapi.set_optimizer(before)


def get_state(value):
    """Return `value` as comparable data, with an instance's attributes in insertion order."""
    if isinstance(value, (list, tuple)):
        return [type(value), *map(get_state, value)]
    if isinstance(value, dict):
        return [(key, get_state(item)) for key, item in value.items()]
    if type(value).__module__ == "builtins" or isinstance(value, type):
        return repr(value)
    return type(value), get_state(object.__getstate__(value))


def define_module(source, **namespace):
    """Execute `source` in a new module that starts with `namespace`, and return the module."""
    module = types.ModuleType("program")
    vars(module).update(namespace)
    exec(textwrap.dedent(source), vars(module))
    return module


def run_child(source, *options, **variables):
    """Return the stdout of `source`. Of the JIT's settings, it inherits only PYTHON_JIT_STRESS."""
    cleared = {name: "" for name in os.environ if name.startswith("PYTHON_JIT_")}
    cleared.pop("PYTHON_JIT_STRESS", None)
    result = script_helper.assert_python_ok(
        *options, "-c", textwrap.dedent(source), **cleared | {"PYTHON_JIT": "1"} | variables
    )
    return result.out.decode().strip()


class TraceTestCase(unittest.TestCase):
    maxDiff = None
    extra_functions = ()

    def run_differential(self, program, *arguments):
        """Return program(*arguments) with the JIT on, and assert that the interpreter agrees.

        The interpreter runs first, so type versions are stable. self.traces lists the traces that
        start in `program`, and self.counter_deltas the increase of each JIT counter.
        """
        with use_jit(False):
            expected = program(*arguments)
        with use_jit(True):
            before = get_statistics()
            result = program(*arguments)
            self.counter_deltas = {
                name: count - before[name] for name, count in get_statistics().items()
            }
            self.traces = list(iter_traces(program, *self.extra_functions))
            self.loop_traces = get_loop_traces(program)
        self.assertEqual(get_state(result), get_state(expected))
        return result

    def run_hot(self, program, *arguments):
        """Like run_differential(), but return (root trace, result) and set self.side_traces."""
        result = self.run_differential(program, *arguments)
        self.assertTrue(self.loop_traces, "the loop was not compiled")
        root, *self.side_traces = self.loop_traces
        return root, result

    def run_constructor(self, factory):
        """Store factory(i) in a list on each iteration. Return the trace and the last object."""

        def fill_ring():
            ring = [None] * 4
            for i in range(ITERATIONS):
                ring[i & 3] = factory(i)
            return ring

        trace, ring = self.run_hot(fill_ring)
        return trace, ring[LAST_INDEX & 3]

    def assertStores(self, trace, expected):
        self.assertEqual(trace.stores, expected, trace.uops)

    def assertNoneIn(self, names, *forbidden):
        self.assertEqual([name for name in names if name in forbidden], [], names)

    def assertNeverEscapes(self, trace):
        self.assertFalse(trace.escapes, trace.instructions)

    def assertConstructs(self, factory, stores, **attributes):
        """Assert the last object's `attributes` in order, the trace's `stores`, and no escape."""
        trace, last = self.run_constructor(factory)
        self.assertAttributes(last, **attributes)
        self.assertStores(trace, stores)
        self.assertNeverEscapes(trace)

    def assertAttributes(self, instance, **expected):
        parts = object.__getstate__(instance)
        values, slots = parts if isinstance(parts, tuple) else (parts, {})
        self.assertEqual([*slots.items(), *(values or {}).items()], list(expected.items()))
