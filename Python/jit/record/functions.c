/* Records the creation of functions and slices, which lowering can
   virtualize. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "jit/record/recorder.h"
#  include "pycore_opcode_utils.h"

bool
_PyRecorder_GuardConstant(Recorder *r, int operand, PyCodeObject *code)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(code->co_consts); i++) {
        if (PyTuple_GET_ITEM(code->co_consts, i) ==
            get_runtime_value(r, operand))
        {
            EMIT(_GUARD_IS, operand, get_runtime_value(r, operand));
            return true;
        }
    }
    return false;
}

/* A function that is materialized later must read the same __name__ and
   __builtins__ from its globals as it would now. */
static bool
record_make_function(Recorder *r)
{
    PyObject *globals = r->frame->f_globals;
    if (r->tstate->interp->active_func_watchers ||
        !_PyRecorder_GuardConstant(r, 0, r->code) ||
        !_PyRecorder_GuardNamespace(r, false) ||
        !_PyJit_DependOnItem(r->executor, globals, &_Py_ID(__name__)) ||
        !_PyJit_DependOnItem(r->executor, globals, &_Py_ID(__builtins__)) ||
        !PyDict_Contains(globals, &_Py_ID(__builtins__)) ||
        _PyEval_BuiltinsFromGlobals(r->tstate, globals) !=
            r->frame->f_builtins)
    {
        return false;
    }
    EMIT_INTRINSIC(MakeFunction, 1, globals);
    return true;
}

bool
_PyRecorder_RecordFunctionOrSlice(Recorder *r)
{
    switch (JIT_ON(quiet_operations) ? r->opcode : NOP) {
        case MAKE_FUNCTION:
            return record_make_function(r);
        case SET_FUNCTION_ATTRIBUTE:
            EMIT_INTRINSIC(SetFunctionAttribute, 2,
                           r->oparg == MAKE_FUNCTION_CLOSURE
                               ? offsetof(PyFunctionObject, func_closure)
                           : r->oparg == MAKE_FUNCTION_DEFAULTS
                               ? offsetof(PyFunctionObject, func_defaults)
                           : r->oparg == MAKE_FUNCTION_KWDEFAULTS
                               ? offsetof(PyFunctionObject, func_kwdefaults)
                               : offsetof(PyFunctionObject, func_annotations));
            return true;
        case BUILD_SLICE:
            EMIT_INTRINSIC(MakeSlice, r->oparg, r->oparg);
            return true;
        default:
            return false;
    }
}

#endif /* _Py_JIT */
