/* Inline operations on interpreter frames and generators. */

#ifndef Py_JIT_RUNTIME_FRAMES_H
#define Py_JIT_RUNTIME_FRAMES_H

#include "jit/executor/executor.h"
#include "jit/ir/call_plan.h"
#include "jit/runtime/continuation_frames.h"
#include "pycore_ceval.h"
#include "pycore_deallocate.h"
#include "pycore_frame_slots.h"
#include "pycore_jit_entry.h"
#include "pycore_jit_sink.h"
#include "pycore_opcode_utils.h"
#include "pycore_pystate.h"

/* Frames */

static inline bool
_PyJit_HasStackSpace(PyThreadState *tstate, size_t word_count, int frame_count)
{
    return (size_t)(tstate->datastack_limit - tstate->datastack_top) >
               word_count &&
           tstate->py_recursion_remaining > frame_count;
}

/* The caller sets the function, the namespaces, the locals and instr_ptr. */
static inline void
_PyJit_InitializeFrame(_PyInterpreterFrame *frame, _PyInterpreterFrame *caller,
                       PyCodeObject *code, char owner)
{
    frame->f_executable = Py_NewRef(code);
    frame->previous = caller;
#ifdef Py_DEBUG
    /* A shim has no namespaces, and lltrace reads these fields. */
    frame->f_globals = frame->f_builtins = NULL;
#endif
    frame->f_locals = NULL;
    frame->frame_obj = NULL;
    frame->return_offset = 0;
    frame->owner = owner;
}

/* Pushes such a frame and makes it current. The caller has checked the stack
   limit. */
static inline _PyInterpreterFrame *
_PyJit_PushFrame(PyThreadState *tstate, _PyInterpreterFrame *caller,
                 PyCodeObject *code, size_t word_count, int recursion_cost)
{
    _PyInterpreterFrame *frame = (_PyInterpreterFrame *)tstate->datastack_top;
    tstate->datastack_top += word_count;
    tstate->py_recursion_remaining -= recursion_cost;
    _PyJit_InitializeFrame(frame, caller, code, FRAME_OWNED_BY_THREAD);
    return tstate->current_frame = frame;
}

static inline void
_PyJit_SetNamespaces(_PyInterpreterFrame *frame, PyObject *function)
{
    frame->f_globals = ((PyFunctionObject *)function)->func_globals;
    frame->f_builtins = ((PyFunctionObject *)function)->func_builtins;
}

/* Whether `function` has exactly `count` parameters, all positional. */
static inline bool
_PyJit_HasSimpleSignature(PyObject *function, Py_ssize_t count)
{
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    return !(code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)) &&
           code->co_kwonlyargcount == 0 && code->co_argcount == count;
}

static inline bool
_PyJit_CanPushDirectly(PyThreadState *tstate, PyObject *function,
                       Py_ssize_t count)
{
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    return _PyJit_HasSimpleSignature(function, count) &&
           (code->co_flags & CO_OPTIMIZED) &&
           _PyJit_HasStackSpace(tstate, code->co_framesize, 1);
}

/* Pushes and initializes a frame. Steals `function` and `args`. */
static inline _PyInterpreterFrame *
_PyJit_PushDirectly(PyThreadState *tstate, PyObject *function,
                    PyObject *const *args, Py_ssize_t count, int return_offset)
{
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    tstate->current_frame->return_offset = (uint16_t)return_offset;
    _PyInterpreterFrame *frame = _PyJit_PushFrame(
        tstate, tstate->current_frame, code, code->co_framesize, 1);
    frame->f_funcobj = function;
    frame->instr_ptr = _PyCode_CODE(code);
    frame->stacktop = code->co_nlocalsplus;
    _PyJit_SetNamespaces(frame, function);
    for (int i = 0; i < code->co_nlocalsplus; i++) {
        _PyFrame_StoreSlot(frame, i, i < count ? args[i] : NULL);
    }
    return frame;
}

/* Whether popping `frame` takes more than releasing its slots. */
static inline bool
_PyJit_HasFrameEscaped(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    return ((uintptr_t)frame->frame_obj | (uintptr_t)frame->f_locals) ||
           (PyObject **)frame == tstate->datastack_chunk->data;
}

/* _PyEval_FrameClearAndPop(), with no call unless the frame has escaped or
   belongs to a generator. */
static inline void
_PyJit_ClearAndPopFrame(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    if (frame->owner != FRAME_OWNED_BY_THREAD ||
        _PyJit_HasFrameEscaped(tstate, frame))
    {
        _PyEval_FrameClearAndPop(tstate, frame);
        return;
    }
    tstate->c_recursion_remaining--;
    PyObject **end = _PyFrame_GetObjectsEnd(frame);
    for (PyObject **slot = _PyFrame_GetObjects(frame); slot < end; slot++) {
        _PyObject_Release(*slot);
    }
    _PyObject_Release(frame->f_funcobj);
    _PyObject_Release(frame->f_executable);
    tstate->c_recursion_remaining++;
    tstate->datastack_top = (PyObject **)frame;
}

/* The instruction at which `frame` resumes after an exit of `kind`. */
static inline _Py_CODEUNIT *
_PyJit_GetDynamicTarget(_PyInterpreterFrame *frame, int kind)
{
    switch (kind) {
        case EXIT_RETURNED:
            return frame->instr_ptr + frame->return_offset;
        case EXIT_YIELDED:
            return frame->instr_ptr + 1 + INLINE_CACHE_ENTRIES_SEND;
        default:
            return frame->instr_ptr;
    }
}

static inline uint32_t
_PyJit_FindLinkedEntry(_PyInterpreterFrame *frame, int kind)
{
    if (kind != EXIT_CALLED && frame->owner == FRAME_OWNED_BY_CSTACK) {
        return 0;
    }
    return _PyJit_GetEntryOffset(_PyFrame_GetCode(frame),
                                 _PyJit_GetDynamicTarget(frame, kind));
}

/* Generators */

static inline _PyInterpreterFrame *
_PyJit_GetGeneratorFrame(PyObject *generator)
{
    return (_PyInterpreterFrame *)((PyGenObject *)generator)->gi_iframe;
}

/* The type of what a function with this code returns, or NULL. */
static inline PyTypeObject *
_PyJit_GetGeneratorType(const PyCodeObject *code)
{
    return code->co_flags & CO_GENERATOR         ? &PyGen_Type
           : code->co_flags & CO_COROUTINE       ? &PyCoro_Type
           : code->co_flags & CO_ASYNC_GENERATOR ? &PyAsyncGen_Type
                                                 : NULL;
}

/* Where the compiler puts the POP_TOP that a new generator starts with. */
static inline _Py_CODEUNIT *
_PyJit_GetGeneratorStart(PyCodeObject *code)
{
    return _PyCode_CODE(code) + code->_co_firsttraceable - 1;
}

/* A generator that has not started counts as suspended. */
static inline bool
_PyJit_IsSuspended(PyObject *generator)
{
    return ((PyGenObject *)generator)->gi_frame_state < FRAME_EXECUTING;
}

/* Steals `value`, and returns the generator's frame, which is now current. */
static inline _PyInterpreterFrame *
_PyJit_ResumeGenerator(PyThreadState *tstate, _PyInterpreterFrame *caller,
                       PyObject *op, PyObject *value)
{
    PyGenObject *generator = (PyGenObject *)op;
    _PyInterpreterFrame *frame = _PyJit_GetGeneratorFrame(op);
    _PyFrame_PushObject(frame, value);
    generator->gi_exc_state.previous_item = tstate->exc_info;
    generator->gi_frame_state = FRAME_EXECUTING;
    frame->previous = caller;
    tstate->exc_info = &generator->gi_exc_state;
    tstate->py_recursion_remaining--;
    return tstate->current_frame = frame;
}

/* Resumes the generator on the stack of `caller` at `top`. It is below the
   value to send if `sent_count` is 1. Returns NULL if it cannot be resumed. */
static inline _PyInterpreterFrame *
_PyJit_EnterGenerator(PyThreadState *tstate, _PyInterpreterFrame *caller,
                      PyObject **top, int sent_count, uint16_t return_offset)
{
    PyObject *generator = top[-1 - sent_count];
    /* Like FOR_ITER_GEN, a loop does not check the recursion limit. */
    if (!_PyJit_IsSuspended(generator) ||
        (sent_count && tstate->py_recursion_remaining <= 1))
    {
        return NULL;
    }
    caller->return_offset = return_offset;
    _PyFrame_SetStackPointer(caller, top - sent_count);
    return _PyJit_ResumeGenerator(tstate, caller, generator,
                                  sent_count ? top[-1] : Py_None);
}

/* Unlinks the frame of a generator that yields, and returns its consumer's.
   The caller makes that one current. */
static inline _PyInterpreterFrame *
_PyJit_SuspendGenerator(PyThreadState *tstate, _PyInterpreterFrame *frame,
                        int frame_state)
{
    PyGenObject *generator = _PyFrame_GetGenerator(frame);
    _PyInterpreterFrame *consumer = frame->previous;
    frame->previous = NULL;
    generator->gi_frame_state = (int8_t)frame_state;
    tstate->exc_info = generator->gi_exc_state.previous_item;
    generator->gi_exc_state.previous_item = NULL;
    tstate->py_recursion_remaining++;
    return consumer;
}

/* Whether `frame`, just resumed, forwards the sent value to a subiterator. */
static inline bool
_PyJit_IsDelegating(_PyInterpreterFrame *frame)
{
    const _Py_CODEUNIT *resume = frame->instr_ptr;
    return resume->op.code == RESUME_CHECK &&
           (resume->op.arg & RESUME_OPARG_LOCATION_MASK) >=
               RESUME_AFTER_YIELD_FROM &&
           resume[1].op.code == JUMP_BACKWARD_NO_INTERRUPT &&
           resume[1].op.arg == 4 + INLINE_CACHE_ENTRIES_SEND;
}

/* Whether `frame`, just yielded to, yields the value to its own caller. */
static inline bool
_PyJit_IsPropagatingYield(_PyInterpreterFrame *frame)
{
    const _Py_CODEUNIT *next = _PyJit_GetDynamicTarget(frame, EXIT_YIELDED);
    return next->op.code == YIELD_VALUE && next->op.arg == 1;
}

static inline bool
_PyJit_HasSink(_PyInterpreterFrame *frame, int kind)
{
    const _PyJitSink *sink = _PyJit_GetSink(frame);
    return sink != NULL && (int)sink->kind == kind;
}

/* Returns false, having changed nothing, if the sum overflows. */
static inline bool
_PyJit_AddIntToSink(_PyInterpreterFrame *frame, int64_t addend)
{
    Py_ssize_t *total = _PyJit_GetSink(frame)->result, sum;
    if (__builtin_add_overflow(*total, addend, &sum)) {
        return false;
    }
    *total = sum;
    return true;
}

/* One step of Neumaier's summation, which sum() uses. */
static inline void
_PyJit_AddFloatToSink(_PyInterpreterFrame *frame, double addend)
{
    const _PyJitSink *sink = _PyJit_GetSink(frame);
    double *total = sink->result, *compensation = sink->detail;
    bool is_total_larger = fabs(*total) >= fabs(addend);
    double larger = is_total_larger ? *total : addend,
           smaller = is_total_larger ? addend : *total;
    *total += addend;
    *compensation += (larger - *total) + smaller;
}

/* These loop while the frame is delegating, or propagating a yield
   (runtime/generator_delegation.c). */
_PyInterpreterFrame *_PyJit_DelegateSend(PyThreadState *tstate,
                                         _PyInterpreterFrame *frame);
_PyInterpreterFrame *_PyJit_PropagateYield(PyThreadState *tstate,
                                           _PyInterpreterFrame *frame);

#endif /* !Py_JIT_RUNTIME_FRAMES_H */
