"""The start of every generated program: logging functions that never depend on an address."""

import gc
import sys
import weakref
from types import FrameType
from typing import Any

gc.disable()
event_log: list[Any] = []
weak_references: list[Any] = []
exclude = getattr(getattr(sys, "_jit", None), "_exclude", id)
# The alternative is a built-in function that has no effect.
inherit_code = getattr(getattr(sys, "_jit", None), "_inherit_code", sys.stdout.flush)


def describe(value: Any, depth: int = 2) -> Any:
    """Describe value without running its code, keeping it alive or materializing its __dict__."""
    kind = type(value)
    if value is None or kind in (int, float, str, bool):
        return value
    if depth and kind in (tuple, list):
        return kind.__name__, [describe(item, depth - 1) for item in value[-4:]]
    if depth and kind is dict:
        return describe(list(value.items()), depth + 1)
    if depth and hasattr(kind, "shared"):
        depth -= 1
        return kind.__name__, describe_field(value, "a", depth), describe_field(value, "b", depth)
    return kind.__name__


def describe_field(owner: object, name: str, depth: int) -> Any:
    try:
        return describe(object.__getattribute__(owner, name), depth)
    except AttributeError:
        return "unset"


def log_values(*values: object) -> None:
    event_log.append([describe(value) for value in values])


def get_caller_frames() -> list[FrameType]:
    """Return the program's frames, from the caller's caller outwards."""
    frames = []
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and "weak_references" in frame.f_globals:
        frames.append(frame)
        frame = frame.f_back
    return frames


def log_stack() -> None:
    event_log.append([(frame.f_code.co_name, frame.f_lineno) for frame in get_caller_frames()[:6]])


def log_locals(depth: int) -> None:
    for frame in get_caller_frames()[depth : depth + 1]:
        names = sorted(name for name in frame.f_locals if name[1:].isdigit() or name == "self")
        values = [frame.f_locals[name] for name in names]
        # Equal ints, floats and strings may or may not be one object.
        keys = [None if type(value) in (int, float, str) else id(value) for value in values]
        event_log.append((names, [*map(describe, values)], [*map(keys.index, keys)]))


def set_local(depth: int, name: str, value: object) -> None:
    for frame in get_caller_frames()[depth : depth + 1]:
        if name in frame.f_locals:
            frame.f_locals[name] = value


def log_exception(error: BaseException) -> None:
    locations = []
    entry = error.__traceback__
    while entry is not None:
        locations.append((entry.tb_frame.f_code.co_name, entry.tb_lineno))
        entry = entry.tb_next
    context_name = type(error.__context__).__name__
    event_log.append((type(error).__name__, describe(error.args), locations, context_name))
    if isinstance(error, AttributeError):
        log_values(error.name, error.obj)


def log_on_release(value: object) -> None:
    weak_references.append(weakref.ref(value, lambda _: log_stack()))


# Compiling these for every program would cost much time and test nothing new.
exclude(describe.__code__)
exclude(describe_field.__code__)
sys.unraisablehook = lambda report: event_log.append(("unraisable", report.exc_type.__name__))
