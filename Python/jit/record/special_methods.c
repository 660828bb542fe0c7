/* Inlines the special methods that the interpreter calls through type
   slots. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

static PyObject *
find_special_method(Recorder *r, int operand, PyObject *name)
{
    return _PyRecorder_FindSpecialMethod(get_runtime_type(r, operand), name);
}

bool
_PyRecorder_InlineSpecialMethod(Recorder *r, PyObject *name, int popped,
                                int shim, int self, int other)
{
    PyObject *method = find_special_method(r, self, name);
    Argument arguments[] = {
        make_operand_argument(r, self),
        make_operand_argument(r, other < 0 ? self : other)};
    return method != NULL && guard_type(r, self) &&
           _PyRecorder_InlineMethod(r, method, popped, shim, 1 + (other >= 0),
                                    arguments);
}

/* BEFORE_WITH pushes the bound __exit__ below the result of __enter__. */
bool
_PyRecorder_InlineContextEnter(Recorder *r)
{
    PyObject *exit_method = find_special_method(r, 0, &_Py_ID(__exit__));
    Call call = {
        make_constant_argument(find_special_method(r, 0, &_Py_ID(__enter__))),
        {make_operand_argument(r, 0)},
        .argument_count = 1,
        .popped = 1};
    const _PyJitCallPlan *plan =
        exit_method != NULL && guard_type(r, 0)
            ? _PyRecorder_PlanCall(r, &call, SHIM_PLAIN)
            : NULL;
    if (plan == NULL) {
        return false;
    }
    EMIT(_COPY, 1, 0);
    EMIT2(_BIND_METHOD, 0, exit_method, &PyMethod_Type);
    EMIT(_SWAP, 2, 0);
    _PyRecorder_PushCall(r, plan);
    return true;
}

/* BINARY_SLICE releases the slice first, so the slice goes below the
   container. */
bool
_PyRecorder_InlineGetSlice(Recorder *r)
{
    Call call = {make_constant_argument(
                     find_special_method(r, 2, &_Py_ID(__getitem__))),
                 {{{BINDING_OPERAND, 0}}, {{BINDING_OPERAND, 1}}},
                 .argument_count = 2,
                 .popped = 2};
    const _PyJitCallPlan *plan =
        guard_type(r, 2) ? _PyRecorder_PlanCall(r, &call, SHIM_PLAIN) : NULL;
    if (plan == NULL) {
        return false;
    }
    EMIT_INTRINSIC(MakeSlice, 2, 2);
    EMIT(_SWAP, 2, 0);
    _PyRecorder_PushCall(r, plan);
    return true;
}

#endif /* _Py_JIT */
