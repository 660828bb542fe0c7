/* What is known of a value at compile time, and which guards that decides.
   The optimizer derives it from a symbol, and the lowering from a value. */

#ifndef Py_JIT_IR_KNOWN_FACTS_H
#define Py_JIT_IR_KNOWN_FACTS_H

#include "jit/base/tristate.h"
#include "jit/ir/uop.h"

/* A pointer is NULL if it is unknown. */
typedef struct {
    PyObject *constant;
    PyTypeObject *type;
    /* Of a plain function. */
    PyCodeObject *code;
    bool is_null;
    bool is_not_null;
} _PyJitKnownFacts;

static inline _PyJitTristate
_PyJit_TestType(_PyJitKnownFacts facts, PyTypeObject *expected)
{
    if (facts.type == NULL && !facts.is_null) {
        return TRISTATE_UNKNOWN;
    }
    return facts.type == expected ? TRISTATE_TRUE : TRISTATE_FALSE;
}

/* `expected` may be NULL. */
static inline _PyJitTristate
_PyJit_TestIdentity(_PyJitKnownFacts facts, PyObject *expected)
{
    if (facts.constant != NULL || facts.is_null) {
        return facts.constant == expected ? TRISTATE_TRUE : TRISTATE_FALSE;
    }
    bool differs =
        expected == NULL
            ? facts.is_not_null
            : _PyJit_TestType(facts, Py_TYPE(expected)) == TRISTATE_FALSE &&
                  _PyJit_TypeIsPermanent(Py_TYPE(expected));
    return differs ? TRISTATE_FALSE : TRISTATE_UNKNOWN;
}

/* Whether the value is a plain function whose code is `expected`. */
static inline _PyJitTristate
_PyJit_TestCode(_PyJitKnownFacts facts, PyCodeObject *expected)
{
    if (facts.code == NULL) {
        return TRISTATE_UNKNOWN;
    }
    return facts.code == expected ? TRISTATE_TRUE : TRISTATE_FALSE;
}

#endif /* !Py_JIT_IR_KNOWN_FACTS_H */
