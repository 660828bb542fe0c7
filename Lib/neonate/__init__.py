"""See and steer what Neonate's JIT does.

``python -m neonate --help`` lists the commands that do the same for a whole program.
"""

# This imports nothing that a file of the user's could shadow, and costs a program no time.
import sys

__all__ = ["exclude", "observe", "precompile", "statistics"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager
    from typing import Any, TypeVar

    from ._report import Report

    Function = TypeVar("Function")

_jit: "Any" = sys._jit  # type: ignore[attr-defined]

# precompile() stops when this many calls have added at most this share to its traces. Code that
# each call runs is compiled in half as many calls.
_MAX_IDLE_CALLS = 64
_MAX_IDLE_GROWTH = 0.01


def exclude(function: "Function") -> "Function":
    """Keep the JIT from compiling or inlining a function, a method or a code object.

    Return the argument, so that this is a decorator. Without a JIT, only check the argument.
    """
    inner = getattr(function, "__func__", function)
    code = getattr(inner, "__code__", inner)
    if type(code) is not type(exclude.__code__):
        raise TypeError(
            f"exclude() needs a Python function, method or code object, "
            f"not {type(function).__name__!r}"
        )
    if _jit.is_available():
        _jit._exclude(code)
    return function


def observe() -> "AbstractContextManager[Report]":
    """Return a context manager whose report, once the block ends, has what the JIT did in it."""
    from ._report import observe_events

    _require_jit()
    return observe_events()


def precompile(warm_up: "Callable[[], object]", *, timeout: float = 10.0) -> int:
    """Call `warm_up` repeatedly and compile what it runs, so that forked workers share the code.

    Stop when the calls compile almost nothing, or after the first call that ends `timeout` seconds
    after the start. Return the number of calls. Without the JIT, call `warm_up` once.
    """
    import time

    if not callable(warm_up):
        raise TypeError(f"warm_up must be callable, not {type(warm_up).__name__!r}")
    if not isinstance(timeout, (int, float)):
        raise TypeError(f"timeout must be a number of seconds, not {type(timeout).__name__!r}")
    if not timeout >= 0:
        raise ValueError(f"timeout must be at least 0, not {timeout}")
    if not _jit.is_enabled():
        warm_up()
        return 1

    @exclude
    def repeat_warm_up() -> int:
        deadline = time.monotonic() + timeout
        initial_count = _count_traces()
        call_count = idle_call_count = previous_count = 0
        while idle_call_count < _MAX_IDLE_CALLS:
            warm_up()
            call_count += 1
            if time.monotonic() >= deadline:
                break
            trace_count = _count_traces() - initial_count
            idle_call_count += 1
            if trace_count > previous_count * (1 + _MAX_IDLE_GROWTH):
                previous_count, idle_call_count = trace_count, 0
        return call_count

    return int(_jit._call_eagerly(repeat_warm_up))


def statistics() -> dict[str, float]:
    """Return the JIT's counters since the process started, and the ratios that they give."""
    _require_jit()
    counters = _jit._statistics()
    compiled, native = counters["compiled_bytecodes"], counters["native_bytecodes"]
    fractions = {
        "machine_code_share": (native, native + counters["interpreted_bytecodes"]),
        "bytes_per_bytecode": (counters["hot_code_bytes"], compiled),
        "copies_per_bytecode": (compiled, counters["distinct_bytecodes"]),
    }
    return {**counters, **{name: a / b for name, (a, b) in fractions.items() if b}}


def _count_traces() -> int:
    counters = _jit._statistics()
    return int(counters["roots"] + counters["side_traces"])


def _require_jit_build() -> None:
    if not _jit.is_available():
        raise RuntimeError("this Python has no JIT: configure it with --enable-experimental-jit")


def _require_jit() -> None:
    _require_jit_build()
    if not _jit.is_enabled():
        raise RuntimeError("the JIT is off: start Python with -X jit=1")
