/* Passes a value down or up a chain of `yield from` or `await` in one loop.

   Each frame of the chain would run the same few instructions:

       SEND, its cache, YIELD_VALUE 1, RESUME, JUMP_BACKWARD_NO_INTERRUPT

   In machine code each frame has its own copy of them, and the processor
   cannot predict the indirect branches between them. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "jit/runtime/runtime.h"

#  define SEND_TO_RESUME (2 + INLINE_CACHE_ENTRIES_SEND)

static inline bool
is_uninstrumented(PyThreadState *tstate, PyCodeObject *code)
{
    uintptr_t eval_breaker =
        _Py_atomic_load_uintptr_relaxed(&tstate->eval_breaker);
    return code->_co_monitoring == NULL &&
           code->_co_instrumentation_version ==
               (eval_breaker & ~_PY_EVAL_EVENTS_MASK);
}

_PyInterpreterFrame *
_PyJit_DelegateSend(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    while (_PyJit_IsDelegating(frame) &&
           is_uninstrumented(tstate, _PyFrame_GetCode(frame)))
    {
        PyObject *receiver = _PyFrame_LoadSlot(frame, frame->stacktop - 2);
        if (!(PyGen_CheckExact(receiver) || PyCoro_CheckExact(receiver)) ||
            !_PyJit_IsSuspended(receiver) ||
            tstate->py_recursion_remaining <= 1)
        {
            break;
        }
        frame->instr_ptr -= SEND_TO_RESUME;
        frame->return_offset =
            1 + INLINE_CACHE_ENTRIES_SEND + frame->instr_ptr->op.arg;
        frame = _PyJit_ResumeGenerator(tstate, frame, receiver,
                                       _PyFrame_PopObject(frame));
    }
    return frame;
}

_PyInterpreterFrame *
_PyJit_PropagateYield(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    PyObject *value = _PyFrame_PopObject(frame);
    while (_PyJit_IsPropagatingYield(frame)) {
        frame->instr_ptr += SEND_TO_RESUME;
        frame =
            _PyJit_SuspendGenerator(tstate, frame, FRAME_SUSPENDED_YIELD_FROM);
    }
    _PyFrame_PushObject(frame, value);
    return tstate->current_frame = frame;
}

#endif /* _Py_JIT */
