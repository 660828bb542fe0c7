/* Runs one generic uop, for the recorder. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/generic_forms.h"
#  include "jit/record/recorder.h"

/* See record/uop_trampoline.S. */
typedef struct {
    _PyJitUopFunction *function;
    _PyInterpreterFrame *frame;
    void *entry_record;
} UopCall;

PyObject **_PyJit_CallUopThroughTrampoline(PyThreadState *tstate,
                                           const UopCall *call,
                                           PyObject **stack_pointer, int oparg,
                                           uintptr_t operand,
                                           uintptr_t operand2);

_PyJitUopOutcome
_PyRecorder_InterpretUop(Recorder *r, const _PyJitUop *uop)
{
    static _PyJitUopFunction *const functions[MAX_UOP_ID + 1] = {
#  define UOP(name, ...) [name] = _PyJit_Uop##name,
#  include "pycore_jit_uop_metadata.h"
#  undef UOP
    };
    UopCall call = {functions[uop->opcode], r->tstate->current_frame,
                    r->entry_record};
    PyObject **before = _PyFrame_GetStackPointer(call.frame);
    _Py_atomic_store_ptr_relaxed(&_PyJit_State.compiling_thread, NULL);
    PyObject **after = _PyJit_CallUopThroughTrampoline(
        r->tstate, &call, before, uop->oparg, uop->operand, uop->operand2);
    _Py_atomic_store_ptr_relaxed(&_PyJit_State.compiling_thread, r->tstate);
    if (after == NULL) {
        return OUTCOME_RAISED;
    }
    _PyFrame_SetStackPointer(r->tstate->current_frame,
                             after == UOP_EXITED ? before : after);
    return after == UOP_EXITED ? OUTCOME_EXITED : OUTCOME_DONE;
}

#endif /* _Py_JIT */
