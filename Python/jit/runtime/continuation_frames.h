/* Shims (runtime/continuation_frames.c). Where the interpreter calls Python
   code through C, a hidden frame stands for that C code. The kinds say what is
   left to do. */

#ifndef Py_JIT_RUNTIME_CONTINUATION_FRAMES_H
#define Py_JIT_RUNTIME_CONTINUATION_FRAMES_H

#include "opcode.h"
#include "pycore_code.h"
#include "pycore_jit_hooks.h"

typedef enum {
    /* While a generator runs. It returns to the next kind, and yields to the
       one after. */
    SHIM_GENERATOR,
    SHIM_EXHAUSTED,
    SHIM_PLAIN,
    SHIM_NEW,
    SHIM_NEW_WITH_KEYWORDS,
    SHIM_INIT,
    SHIM_BINARY,
    SHIM_IN_PLACE,
    SHIM_REFLECTED,
    SHIM_COMPARE,
    SHIM_UNEQUAL, /* __eq__ was called for it. */
    SHIM_SWAPPED, /* The left operand has already declined. */
    SHIM_BOOL,
    SHIM_LENGTH,
    SHIM_NONEMPTY,
    SHIM_IN,
    SHIM_NOT_IN,
    SHIM_ITER,
    SHIM_CALLABLE, /* The result is followed by NULL, for a call. */
    SHIM_DISCARD,
    SHIM_NONE, /* The result is replaced with None. */
    SHIM_UNWIND,
    SHIM_KINDS
} _PyJitShimKind;

static_assert(SHIM_PLAIN - SHIM_GENERATOR == 1 + INLINE_CACHE_ENTRIES_SEND,
              "YIELD_VALUE resumes its consumer at another offset");

#define JIT_MAX_SHIM_OPERANDS 100
/* The operands of next(generator, default). */
#define NEXT_WITH_DEFAULT_OPERANDS 4

/* NULL if out of memory. */
PyCodeObject *_PyJit_GetShimCode(int held);

static inline _Py_CODEUNIT *
_PyJit_GetShimInstruction(PyCodeObject *shim, _PyJitShimKind kind)
{
    return _PyCode_CODE(shim) + 1 + kind;
}

/* `instr` may also be in the shim of CALL_ALLOC_AND_ENTER_INIT. */
static inline int
_PyJit_GetShimKind(const _Py_CODEUNIT *instr)
{
    return instr->op.code == EXIT_SHIM ? instr->op.arg : SHIM_INIT;
}

/* A shim takes no part of the recursion limit, as C code takes none. */
static inline int
_PyJit_GetRecursionCost(PyCodeObject *code)
{
    return !_PyJit_IsShim(code);
}

/* Pops the current frame, a shim, and moves its stack to the caller's. */
void _PyJit_PopShim(PyThreadState *tstate);
/* Finishes the current frame, a shim. Returns like _PyJit_EnterLoop(). */
_Py_CODEUNIT *_PyJit_RunShim(PyThreadState *tstate, int kind);

/* A binary operator that a shim can finish. The slots are offsets. */
typedef struct {
    const char *symbol;
    PyObject *name;
    PyObject *reflected;
    PyObject *in_place;
    size_t slot;
    size_t in_place_slot;
} _PyJitOperator;

/* For the oparg of BINARY_OP. It has no symbol if it takes three operands. */
const _PyJitOperator *_PyJit_GetOperator(int oparg);

static inline binaryfunc
_PyJit_GetNumberSlot(PyTypeObject *type, size_t offset)
{
    PyNumberMethods *methods = type->tp_as_number;
    return methods ? *(binaryfunc *)((char *)methods + offset) : NULL;
}

#endif /* !Py_JIT_RUNTIME_CONTINUATION_FRAMES_H */
