/* The limits on the JIT's use of the C stack (base/c_stack.c). */

#ifndef Py_JIT_BASE_C_STACK_H
#define Py_JIT_BASE_C_STACK_H

#include <stdbool.h>

/* Activations within this many levels of C recursion are not counted, and only
   they have a direct entry. The minimum lets a debug build test that. */
#define JIT_SHALLOW_LEVELS Py_MAX(50, Py_C_RECURSION_LIMIT / 100)

static inline bool
_PyJit_IsStackDeep(PyThreadState *tstate)
{
    return __builtin_expect(tstate->c_recursion_remaining <
                                Py_C_RECURSION_LIMIT - JIT_SHALLOW_LEVELS,
                            0);
}

bool _PyJit_MayAddDeepActivation(void);
void _PyJit_CountDeepActivations(int change);
bool _PyJit_HasStackToRecord(void);

#endif /* !Py_JIT_BASE_C_STACK_H */
