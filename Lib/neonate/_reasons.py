"""Explains the optimizer's decisions, each with advice for the user."""

from dataclasses import dataclass

from ._event_log import Abort, Instruction, SourceLocation, Trace, Uop
from ._libraries import is_library

Explanation = tuple[str, str]


@dataclass(frozen=True)
class MissedOptimization:
    """The line that stopped an optimization, why, and what to change."""

    place: SourceLocation
    reason: str
    advice: str

    def __post_init__(self) -> None:
        if is_library(self.place.file) and self.advice not in ENVIRONMENT_ADVICE:
            object.__setattr__(self, "advice", LIBRARY_ADVICE)


SPLIT_FUNCTION = "Split the function."
SPLIT_EXPRESSION = "Split the expression or the function."
USE_COMPOSITION = "If the class is yours, wrap the built-in object instead of inheriting from it."
REPORT_BUG = "Report this as a bug in the JIT."
UNSET_DISABLE = "Unset PYTHON_JIT_DISABLE."
STOP_TRACEMALLOC = "Run without tracemalloc."
LIBRARY_ADVICE = "Nothing: this line is in a library."

# The keys are the names in Python/jit/base/reasons.h.
PROCESS_ADVICE = {
    "OUT_OF_MEMORY": "Give the process more memory.",
    "MEMORY_LIMIT": "Raise PYTHON_JIT_MEMORY.",
    "NO_EXECUTABLE_MEMORY": "Let the process map executable memory.",
    "FRAME_EVALUATOR": "Run without the debugger or profiler that installs it.",
    "C_STACK_LIMIT": "Give the thread a larger stack, or recurse less deeply.",
    "BUILTIN_SLOT_REPLACED": "Do not load the extension that patches built-in types.",
}
ADVICE = PROCESS_ADVICE | {
    "FRAME_TOO_LARGE": SPLIT_FUNCTION,
    "UNSUPPORTED_INSTRUCTION": "Move this statement out of the hot path.",
    "EXCEPTION_RAISED": "Test for the common case instead of catching it.",
    "LOOP_EXITED": "Nothing: the loop is too short to gain.",
    "INVALIDATED": "Change classes, functions and globals before the loop, not in it.",
    "SUPERSEDED": "Nothing: another trace replaces it, or recording is retried.",
    "TOO_MANY_VALUES": SPLIT_EXPRESSION,
    "TOO_MANY_RELEASES": SPLIT_EXPRESSION,
    "TOO_MANY_VIRTUAL_OBJECTS": SPLIT_FUNCTION,
    "VALUE_OUT_OF_RANGE": SPLIT_FUNCTION,
    "RELEASE_PENDING_AT_FLUSH": REPORT_BUG,
    "RELEASE_PENDING_AT_EXIT": REPORT_BUG,
    "CODE_TOO_LARGE": "Split the function, or raise PYTHON_JIT_MEMORY.",
    "MEGAMORPHIC": "Give each type a call site or a function of its own.",
    "CLASS_MODIFIED": "Stop assigning to the class: keep what varies elsewhere.",
    "EXTENSION_CLASS": USE_COMPOSITION,
    "EXTENSION_BASE_CLASS": USE_COMPOSITION,
    "MATERIALIZED_DICT": "Use __slots__, or set under 30 attributes and do not access __dict__.",
    "NOT_A_PYTHON_FUNCTION": "Define the method in Python, or move its use out of the hot path.",
    "CALLEE_NOT_INLINABLE": "Remove neonate.exclude(), split the callee, or nest fewer calls.",
    "BINDING_FAILED": "Pass fewer arguments, and name them at the call.",
    "CALLEE_MODIFIED": "Define the function once, and do not change its code or defaults.",
}
# The advice that needs no change of code, and so holds for a library too.
ENVIRONMENT_ADVICE = {*PROCESS_ADVICE.values(), REPORT_BUG, UNSET_DISABLE, STOP_TRACEMALLOC}

MOVE_CODE = "Move this out of the constructor, or to where the object is no longer in use."
OBJECT_ESCAPES = "Nothing, if the object has to outlive this code."
STORED = ("the object is stored in memory that outlives the trace", OBJECT_ESCAPES)
RETURNED = (
    "the object is returned to code outside this trace",
    "Nothing, if a hot loop calls this: that loop's trace has a row of its own.",
)

# Why an object or a frame is materialized at the end of a trace.
TRACE_END_EXPLANATIONS = {
    "": ("the object is still in use at the loop's back edge", OBJECT_ESCAPES),
    "returned": RETURNED,
    "yielded": ("the generator yields to code outside this trace", OBJECT_ESCAPES),
    "link": (
        "the trace ends here, at another loop, a callee that is recursive or has many side "
        "traces, or its length limit",
        "Move the loop or the call out of the constructor, or past the object's last use.",
    ),
    "called": ("the trace ends at a call that it cannot follow", MOVE_CODE),
    "interpret": ("the next instruction needs the interpreter", MOVE_CODE),
}

STORING_UOPS = ("_STORE_", "_LIST_APPEND", "_APPEND_TO_LIST", "_BUILD_LIST")


def explain_reason(event: Instruction | Abort) -> Explanation:
    """Return the message of the reason that `event` has, and its advice."""
    assert event.reason and event.reason_name
    return event.reason, ADVICE[event.reason_name]


def explain_disabled(trace: Trace, *names: str) -> Explanation | None:
    for name in names:
        if name in trace.disabled:
            return f"PYTHON_JIT_DISABLE names {name}", UNSET_DISABLE
    return None


def explain_generic_uop(instruction: Instruction, uop: Uop) -> Explanation:
    if instruction.reason:
        return explain_reason(instruction)
    if "was_seen_escaping" in uop.facts:
        return (
            "a finalizer, a weak reference's callback or a frame object can observe the state here",
            "Avoid __del__, weak references and sys._getframe() on the hot path.",
        )
    if instruction.opname.startswith("CALL"):
        return "it calls C code, which could access any frame or object", MOVE_CODE
    return (
        f"{instruction.opname} runs in its generic form, which needs materialized frames",
        MOVE_CODE,
    )


def explain_eager_allocation(allocation: Uop) -> Explanation:
    if not allocation.facts.get("is_plain"):
        return (
            "the class has __del__, or a base class that frees it in C",
            "Replace __del__ with a close() method or a with statement.",
        )
    return (
        "the class has too many fields, or had too few instances for their size to be stable",
        "Use __slots__, and at most 90 attributes.",
    )


def explain_materialization(trace: Trace, creator: Uop) -> MissedOptimization | None:
    """Return why lowering materialized the object or the frames of `creator`, if it did."""
    if "cause" not in creator.facts:
        return None
    index, uop = creator.facts["cause"]
    instruction = trace.instructions[index]
    required = ["leaves", "lazy_sync"]
    required.append("virtual_objects" if creator.name == "_NEW_OBJECT" else "inlining")
    if disabled := explain_disabled(trace, *required):
        explanation = disabled
    elif trace.is_hooked:
        explanation = ("an allocator hook listens to allocations", STOP_TRACEMALLOC)
    elif uop is None:
        explanation = (
            "the instruction before this one released an object that referenced it",
            OBJECT_ESCAPES,
        )
    elif uop.name in ("_EXIT_TRACE", "_JUMP_TO_TOP"):
        is_fallback = uop.detail == "called" and instruction.reason
        explanation = (
            explain_generic_uop(instruction, uop)
            if is_fallback
            else TRACE_END_EXPLANATIONS[uop.detail]
        )
    elif uop.is_generic:
        explanation = explain_generic_uop(instruction, uop)
    elif uop is creator:
        explanation = explain_eager_allocation(creator)
    elif uop.name == "_POP_FRAME":
        explanation = RETURNED
    elif uop.name.startswith(STORING_UOPS):
        explanation = STORED
    else:
        explanation = (f"{instruction.opname} needs the object in memory", OBJECT_ESCAPES)
    return MissedOptimization(instruction.place, *explanation)


def explain_non_null_store(trace: Trace, store: Instruction) -> MissedOptimization:
    names = [uop.name for uop in store.recorded]
    if store.reason:
        explanation = explain_reason(store)
    elif disabled := explain_disabled(trace, "null_stores"):
        explanation = disabled
    elif "_STORE_ATTR" in names:
        explanation = (
            "C code stores this attribute, as a descriptor or a base class of the object",
            "Store to a plain attribute or a slot.",
        )
    elif "_GUARD_STILL_NEW" in names:
        explanation = (
            "the field is beyond the tracked ones, or no local variable holds the object",
            "Use at most 90 attributes, and store through self.",
        )
    else:
        explanation = ("the attribute already has a value", "Assign each attribute once.")
    return MissedOptimization(store.place, *explanation)
