"""Finds the constructors in a trace, and which of their operations were optimized."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from . import _reasons
from ._event_log import Instruction, SourceLocation, Trace, Uop
from ._libraries import is_library
from ._reasons import MissedOptimization

NULL_STORES = {"_STORE_ATTR_INSTANCE_VALUE_NULL", "_STORE_ATTR_SLOT_NULL"}
STORES = NULL_STORES | {"_STORE_ATTR_INSTANCE_VALUE", "_STORE_ATTR_SLOT"}
STORES |= {"_STORE_ATTR", "_STORE_BY_INTRINSIC"}

CLASS_REASONS = {"CLASS_MODIFIED", "EXTENSION_CLASS", "EXTENSION_BASE_CLASS"}

CALLED_FROM_OUTSIDE = (
    "C code or the interpreter calls this, so no trace has the whole call",
    "Call the class from a hot Python loop, not through map() or a metaclass.",
)
ALLOCATED_BY_BASE = (
    "a base class that is written in C allocates the object",
    _reasons.USE_COMPOSITION,
)
ALLOCATED_IN_C = (
    "__new__ does not get the object from object.__new__()",
    "Nothing, if it returns cached objects or inherits from a built-in type.",
)


@dataclass
class Constructor:
    """One call of a class, in one trace."""

    name: str
    # The __new__ or __init__ that it enters first, if any.
    definition: SourceLocation | None
    # None if the trace starts inside __init__.
    call: SourceLocation | None
    stores: int = 0
    null_stores: int = 0
    store_obstacles: list[MissedOptimization] = field(default_factory=list)
    frame_obstacle: MissedOptimization | None = None
    allocation_obstacle: MissedOptimization | None = None
    # The time sampled under the call, in all of its traces.
    seconds: float = 0.0

    @property
    def location(self) -> SourceLocation:
        location = self.call or self.definition
        assert location
        return location

    @property
    def is_library(self) -> bool:
        """Whether neither the call nor the constructor is in the user's own code."""
        return all(is_library(each.file) for each in (self.call, self.definition) if each)

    @property
    def frames_removed(self) -> bool:
        return self.frame_obstacle is None

    @property
    def allocation_removed(self) -> bool:
        return self.allocation_obstacle is None


@dataclass
class Call:
    """A constructor that has not returned yet."""

    constructor: Constructor
    depth: int
    # The address of the class, if it is known.
    type: int | None
    has_object: bool = False
    # It enters no function, so its stores are those that follow in the caller.
    is_frameless: bool = False


def find_uop(uops: list[Uop], *names: str) -> Uop | None:
    return next((uop for uop in uops if uop.name in names), None)


def find_class_guard(instruction: Instruction) -> Uop | None:
    return find_uop(instruction.recorded, "_GUARD_STILL_NEW") or find_uop(
        instruction.recorded, "_GUARD_TYPE"
    )


def stores_to_new_object(call: Call, store: Instruction, previous: Instruction) -> bool:
    guard = find_class_guard(store)
    if guard and call.type not in (None, guard.facts["class"]):
        return False
    if call.is_frameless:
        return guard is not None
    if store.opname != "STORE_ATTR":
        return find_uop(store.recorded, "_UNPACK_SETATTR") is not None
    if guard and not store.place.function.endswith("__init__"):
        return call.type is not None
    owner = previous.recorded[-1:]
    return any(uop.name in ("_LOAD_FAST", "_LOAD_DEREF") and uop.oparg == 0 for uop in owner)


def count_store(
    trace: Trace, calls: list[Call], instruction: Instruction, previous: Instruction
) -> None:
    store = find_uop(instruction.optimized, *STORES)
    owners = (call for call in reversed(calls) if stores_to_new_object(call, instruction, previous))
    if store and (call := next(owners, None)):
        if call.type is None and (guard := find_class_guard(instruction)):
            # An __init__ may be inherited, or generated under another name.
            call.type, call.constructor.name = guard.facts["class"], guard.detail
        call.constructor.stores += 1
        if store.name in NULL_STORES:
            call.constructor.null_stores += 1
        else:
            call.constructor.store_obstacles.append(
                _reasons.explain_non_null_store(trace, instruction)
            )


def begin_call(instruction: Instruction, calls: list[Call]) -> Call | None:
    """Return the constructor that an instruction starts, if it starts one."""
    push = find_uop(instruction.optimized, "_PUSH_CALL")
    definition = SourceLocation(**push.facts["location"]) if push else None
    location = instruction.place
    if push and "calls_new" in push.facts:
        cls = next(
            uop for uop in instruction.recorded if uop.name == "_GUARD_IS" and "class" in uop.facts
        )
        constructor = Constructor(cls.detail, definition, location)
        constructor.allocation_obstacle = MissedOptimization(
            definition or location, *ALLOCATED_IN_C
        )
        return Call(constructor, instruction.depth, cls.facts["class"])
    if new := find_uop(instruction.optimized, "_NEW_BY_BUILTIN_BASE"):
        constructor = Constructor(new.detail, definition, location)
        constructor.allocation_obstacle = MissedOptimization(location, *ALLOCATED_BY_BASE)
        depth, cls_id = instruction.depth - (push is None), new.facts["class"]
        return Call(constructor, depth, cls_id, has_object=True, is_frameless=push is None)
    new = find_uop(instruction.optimized, "_NEW_OBJECT")
    if new is None or (calls and not calls[-1].has_object and calls[-1].type == new.facts["class"]):
        return None
    constructor, is_frameless = Constructor(new.detail, definition, location), push is None
    return Call(
        constructor, instruction.depth - is_frameless, new.facts["class"], is_frameless=is_frameless
    )


def get_fallback_class_name(trace: Trace, index: int) -> str | None:
    """Return the name of the class that instruction `index` calls in its generic form, if any.

    The callee is what the last expression that starts where the call does has loaded.
    """
    call = trace.instructions[index]
    if not (call.reason and call.opname.startswith("CALL")):
        return None
    start = (call.depth, call.place.line, call.column)
    for each in reversed(trace.instructions[:index]):
        if each.opname.startswith("LOAD") and (each.depth, each.place.line, each.column) == start:
            callee = find_uop(each.recorded, "_LOAD_CONST_INLINE", "_REPLACE_WITH_CONST")
            if callee is None:
                break
            is_user_class = "class" in callee.facts and "is_builtin" not in callee.facts
            return callee.detail if is_user_class else None
    return "(a class in a variable)" if call.reason_name in CLASS_REASONS else None


def create_untraced_constructor(
    name: str,
    definition: SourceLocation | None,
    call: SourceLocation | None,
    missed: MissedOptimization,
) -> Constructor:
    return Constructor(name, definition, call, frame_obstacle=missed, allocation_obstacle=missed)


def find_direct_entry(trace: Trace) -> Iterator[Call]:
    first = trace.instructions[0]
    name, _, method = first.place.function.rpartition(".")
    if method == "__init__" and first.opname == "RESUME" and not trace.is_side_trace:
        missed = MissedOptimization(first.place, *CALLED_FROM_OUTSIDE)
        yield Call(
            create_untraced_constructor(name, first.place, None, missed), -1, None, has_object=True
        )


def find_constructors(trace: Trace) -> Iterator[Constructor]:
    """Yield the constructors of a trace. They are complete once it is exhausted."""
    calls = list(find_direct_entry(trace))
    yield from (call.constructor for call in calls)
    previous = trace.instructions[0]
    for index, instruction in enumerate(trace.instructions):
        calls = [call for call in calls if call.depth < instruction.depth]
        if call := begin_call(instruction, calls):
            calls.append(call)
            yield call.constructor
        elif cls := get_fallback_class_name(trace, index):
            missed = MissedOptimization(instruction.place, *_reasons.explain_reason(instruction))
            yield create_untraced_constructor(cls, None, instruction.place, missed)
        for uop in instruction.optimized:
            if uop.name == "_NEW_OBJECT":
                calls[-1].has_object = True
                calls[-1].constructor.allocation_obstacle = _reasons.explain_materialization(
                    trace, uop
                )
            elif uop.name == "_PUSH_CALL":
                for constructor in (call.constructor for call in calls if not call.is_frameless):
                    if constructor.frames_removed:
                        constructor.frame_obstacle = _reasons.explain_materialization(trace, uop)
        count_store(trace, calls, instruction, previous)
        previous = instruction
