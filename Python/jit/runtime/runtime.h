/* Runtime functions that generic uops and LIR operations call. */

#ifndef Py_JIT_RUNTIME_RUNTIME_H
#define Py_JIT_RUNTIME_RUNTIME_H

#include "jit/executor/dependencies.h"
#include "jit/executor/events.h"
#include "jit/executor/type_slots.h"
#include "jit/runtime/arithmetic.h"
#include "jit/runtime/frames.h"
#include "jit/runtime/object_layout.h"
#include "pycore_ceval.h"
#include "pycore_deallocate.h"

/* The number of allocations by which a collection may be overdue in a
   trace. */
#define JIT_COLLECTION_SLACK 100

/* Whether the eval breaker has an event that cannot wait for the next back
   edge or root function entry. A collection within JIT_COLLECTION_SLACK can
   wait: a deferred allocation may have scheduled it, and it would then run
   between two calls that stock makes with no collection. */
static inline bool
_PyJit_HasUrgentEvent(PyThreadState *tstate)
{
    uintptr_t events = _Py_atomic_load_uintptr_relaxed(&tstate->eval_breaker) &
                       _PY_EVAL_EVENTS_MASK;
    if (__builtin_expect(events == 0, 1)) {
        return false;
    }
    const struct gc_generation *young = tstate->interp->gc.generations;
    return events != _PY_GC_SCHEDULED_BIT ||
           young->count - JIT_COLLECTION_SLACK > young->threshold;
}

static inline PyObject *
_PyJit_GetOperand(PyObject **top, int path)
{
    PyObject *item = top[-1 - OPERAND_DEPTH(path)];
    if (OPERAND_MUTABLE_OFFSET(path)) {
        item = FIELD_AT(item, OPERAND_MUTABLE_OFFSET(path));
    }
    int offset = OPERAND_OFFSET(path);
    return offset ? FIELD_AT(item, offset) : item;
}

static inline void
_PyJit_ReleaseAll(PyObject **items, int count)
{
    for (int i = 0; i < count; i++) {
        _PyObject_Release(items[i]);
    }
}

/* Returns `result`, and clears the exception if it is NULL. */
static inline PyObject *
_PyJit_ClearErrorIfNull(PyObject *result)
{
    if (result == NULL) {
        PyErr_Clear();
    }
    return result;
}

/* Returns a new reference, or NULL. */
static inline PyObject *
_PyJit_RunIntrinsic(const void *operand, PyObject *const *top, uintptr_t extra)
{
    const _PyJitIntrinsic *intrinsic = operand;
    PyObject *result = intrinsic->run(top, extra);
    return intrinsic->flags & INTRINSIC_BORROWS ? Py_XNewRef(result) : result;
}

/* Helpers of the generic uops (runtime/uop_helpers.c) */

bool _PyJit_AreFieldsNull(PyObject *op, PyTypeObject *type,
                          const _PyJitFieldOffsets *fields);
/* The condition of _GUARD_SHARED. A second frame is a shim. */
bool _PyJit_AreSlotsShared(_PyInterpreterFrame *frame, PyObject **top,
                           int item_count, int frame_count);
#define JIT_MAX_SHARED_SLOTS 32
/* Returns a tuple of the fields, or NULL with no exception. */
PyObject *_PyJit_GatherFields(PyObject *op, const _PyJitFieldOffsets *fields);
/* As PyObject_GetAttr(owner, name), which would find `descriptor`. */
PyObject *_PyJit_CallGetter(PyGetSetDescrObject *descriptor, PyObject *owner,
                            PyObject *name);
bool _PyJit_HasKeywords(PyObject *dict, const _PyJitKeywords *keywords);
PyObject *_PyJit_MergeKeywords(PyObject *const *top,
                               const _PyJitKeywordMerge *merge);
PyObject *_PyJit_ConcatenateTuple(PyObject *const *items, int count,
                                  PyObject *tuple);
/* Calls the tp_new that `type` has from dict, list, tuple, str or
   BaseException. */
PyObject *_PyJit_NewByBuiltinBase(PyTypeObject *type, PyObject *const *args,
                                  int count);
bool _PyJit_IsExhausted(PyObject *iterator);
/* Returns the iterator's reference to its sequence, or NULL. */
PyObject *_PyJit_DetachSequence(PyObject *iterator);
/* The item of a list or tuple, or NULL if the index is out of range. */
PyObject **_PyJit_FindItem(PyObject *sequence, PyObject *index);
/* These return NULL, with no exception, where the lowered uop would exit. */
PyObject *_PyJit_RunIntOperation(int operation, PyObject **top);
PyObject *_PyJit_RunFloatOperation(int operation, PyObject **top);
PyObject *_PyJit_CompareNumbers(int outcomes, PyObject **top);
/* These use the current frame, whose stack pointer must be saved. */
int _PyJit_PushCall(PyThreadState *tstate, const _PyJitCallPlan *call);
int _PyJit_PushAnyFunction(PyThreadState *tstate, int count, bool keywords);
int _PyJit_PushWithTuple(PyThreadState *tstate, bool has_dict);
/* `items` are those of a call of next() or send(). Returns the generator's
   frame, or NULL if the call would raise or resume elsewhere than `instr`. */
_PyInterpreterFrame *_PyJit_CallGenerator(PyThreadState *tstate,
                                          PyObject **items,
                                          PyCodeObject *shim_code,
                                          _Py_CODEUNIT *instr);
PyObject *_PyJit_CallItems(PyObject **items, int count, bool keywords);
/* Sends items[1] to items[0], and replaces it with the result. Returns whether
   the receiver has finished, or -1. */
int _PyJit_Send(PyThreadState *tstate, PyObject **items);

/* Materialization (runtime/materialize.c) */

/* An object of a built-in type that can be virtual, from borrowed items.
   Cells, lists and generators have only a builder. */
PyObject *_PyJit_BuildObject(PyTypeObject *type, PyObject *const *items,
                             int count);

/* Compiled code defers allocations to points where it cannot raise. So these
   do not fail: they use the emergency reserve, and invalidate all
   executors. */

/* Returns the helper that builds an instance of `type` from `extra` items,
   which it steals. The type follows them, in top[-1]. */
_PyJitHelper _PyJit_GetBuilder(PyTypeObject *type);
PyObject *_PyJit_NewInstanceInfallibly(PyObject *const *top, uintptr_t type);
/* top[-1] is an unboxed number. */
PyObject *_PyJit_BoxInfallibly(PyObject *const *top, uintptr_t type);
/* Returns a block of the object allocator. */
PyObject *_PyJit_AllocateInfallibly(PyObject *const *top, uintptr_t size);
/* Grows the capacity of the list top[-1] for one more item, and returns it. */
PyObject *_PyJit_GrowList(PyObject *const *top, uintptr_t unused);

/* Deallocation (runtime/deallocate.c) */

/* An exit is tagged if its pending_count is over JIT_FEW_PENDING. Reading that
   from the exit would miss the cache. */
#define JIT_FEW_PENDING 4
#define JIT_MANY_PENDING_TAG ((uintptr_t)1)
/* Deallocates `op`, whose reference count is zero. If arbitrary code ran, it
   deoptimized to the exit first, and returns that. Otherwise returns NULL. An
   instance of an atomic type needs no exit. */
_PyJitExit *_PyJit_Deallocate(PyObject *op, uintptr_t tagged_exit,
                              PyThreadState *tstate);
/* For the recorder. Returns the number of watched deallocations that could run
   arbitrary code. */
size_t _PyJit_WatchDeallocations(PyThreadState *tstate, bool enable);

#endif /* !Py_JIT_RUNTIME_RUNTIME_H */
