/* The runs of machine code that are in progress (executor/activations.c). */

#ifndef Py_JIT_EXECUTOR_ACTIVATIONS_H
#define Py_JIT_EXECUTOR_ACTIVATIONS_H

#include "jit/executor/executor.h"
#include "pycore_jit_entry.h"

/* Returns false if out of memory. */
bool _PyJit_AllocateActivations(void);

static inline bool
_PyJit_ReserveActivation(void)
{
    return _PyJit_FreeActivations != NULL || _PyJit_AllocateActivations();
}

/* One must be reserved. */
static inline _PyJitActivation *
_PyJit_AcquireActivation(void *code)
{
    _PyJitActivation *activation = _PyJit_FreeActivations;
    _PyJit_FreeActivations = activation->next_free;
    activation->code = code;
    return activation;
}

/* The addresses that activations have pinned, in ascending order. */
typedef struct {
    size_t count;
    uintptr_t addresses[];
} _PyJitPins;

/* Returns memory for free(), or NULL. Arbitrary code outdates the result. */
_PyJitPins *_PyJit_CollectPins(void);

/* Whether an activation may still use the code or the memory of `executor`. */
bool _PyJit_IsPinned(const _PyJitPins *pins, const _PyJitExecutor *executor);

#endif /* !Py_JIT_EXECUTOR_ACTIVATIONS_H */
