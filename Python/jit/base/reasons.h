/* Why the JIT aborts a trace, or records an instruction in its generic form.
   Each reason has a name, a message, a counter in the statistics, and advice
   in Lib/neonate/_reasons.py. */

#ifndef Py_JIT_BASE_REASONS_H
#define Py_JIT_BASE_REASONS_H

#define JIT_ABORT_REASONS(X)                                           \
    X(OUT_OF_MEMORY, "out of memory")                                  \
    X(MEMORY_LIMIT, "the JIT is at its memory limit")                  \
    X(NO_EXECUTABLE_MEMORY, "executable memory was refused")           \
    X(FRAME_EVALUATOR, "a frame evaluator is installed")               \
    X(C_STACK_LIMIT, "the C stack is nearly full")                     \
    X(BUILTIN_SLOT_REPLACED, "a slot of a built-in type was replaced") \
    X(FRAME_TOO_LARGE, "the frame is too large")                       \
    X(UNSUPPORTED_INSTRUCTION, "an instruction needs the interpreter") \
    X(EXCEPTION_RAISED, "an exception was raised")                     \
    X(LOOP_EXITED, "the loop exited in the recorded iteration")        \
    X(INVALIDATED, "a dependency changed during recording")            \
    X(SUPERSEDED, "the trace was superseded during recording")         \
    X(TOO_MANY_VALUES, "too many values are in use")                   \
    X(TOO_MANY_RELEASES, "too many releases are pending")              \
    X(TOO_MANY_VIRTUAL_OBJECTS, "too many virtual objects")            \
    X(VALUE_OUT_OF_RANGE, "a value exceeds its representation")        \
    X(RELEASE_PENDING_AT_FLUSH,                                        \
      "a release is pending at a frame state flush")                   \
    X(RELEASE_PENDING_AT_EXIT, "a release is pending at an exit")      \
    X(CODE_TOO_LARGE, "too much machine code")

/* REASON_OUT_OF_MEMORY can also cause a fallback. */
#define JIT_FALLBACK_REASONS(X)                                       \
    X(MEGAMORPHIC, "its operands have too many types")                \
    X(CLASS_MODIFIED, "the class is modified repeatedly")             \
    X(EXTENSION_CLASS, "the class is written in C")                   \
    X(EXTENSION_BASE_CLASS,                                           \
      "a base class that is written in C allocates the object")       \
    X(MATERIALIZED_DICT, "the object keeps its attributes in a dict") \
    X(NOT_A_PYTHON_FUNCTION, "the callee is not a Python function")   \
    X(CALLEE_NOT_INLINABLE,                                           \
      "the callee's frame is too large, too deep or excluded")        \
    X(BINDING_FAILED,                                                 \
      "the arguments are too many, or do not match the parameters")   \
    X(CALLEE_MODIFIED, "the callee is modified or replaced repeatedly")

#define JIT_REASONS(X) JIT_ABORT_REASONS(X) JIT_FALLBACK_REASONS(X)

// clang-format off
typedef enum {
    REASON_NONE,
#define JIT_DECLARE_REASON(name, message) REASON_##name,
    JIT_REASONS(JIT_DECLARE_REASON)
    REASON_COUNT
} _PyJitReason;
// clang-format on

/* Both return NULL for REASON_NONE. The name lacks the REASON_ prefix. */
const char *_PyJit_GetReasonName(_PyJitReason reason);
const char *_PyJit_GetReasonMessage(_PyJitReason reason);

#endif /* !Py_JIT_BASE_REASONS_H */
