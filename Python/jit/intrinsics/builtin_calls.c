/* Intrinsics for calls of built-ins, operators and function creation. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_ceval.h"

/* Multi-digit int arithmetic polls for signals, and so may run their
   handlers. */
static bool
has_noncompact_int(PyObject *const *items, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        if (items[i] && PyLong_Check(items[i]) &&
            !_PyLong_IsCompact((PyLongObject *)items[i]))
        {
            return true;
        }
    }
    return false;
}

/* The recorder has guarded the receiver's type and the number of arguments. */
static inline PyObject *
call_c_function(const PyMethodDef *method, PyObject *self,
                PyObject *const *args, Py_ssize_t count)
{
    void (*function)(void) = (void (*)(void))method->ml_meth;
    switch (method->ml_flags & ~METH_COEXIST) {
        case METH_FASTCALL:
            return ((PyCFunctionFast)function)(self, args, count);
        case METH_FASTCALL | METH_KEYWORDS:
            return ((PyCFunctionFastWithKeywords)function)(self, args, count,
                                                           NULL);
        case METH_O:
            return count == 1 ? method->ml_meth(self, args[0]) : NULL;
        case METH_NOARGS:
            return count == 0 ? method->ml_meth(self, NULL) : NULL;
        default:
            return NULL;
    }
}

PyObject *
_PyJit_CallBuiltin(PyObject *const *top, uintptr_t item_count)
{
    PyObject *callee = *(top - item_count), *const *args =
                                                top - item_count + 1;
    args += *args == NULL;
    return _PyJit_ClearErrorIfNull(
        Py_IS_TYPE(callee, &PyMethodDescr_Type)
            ? call_c_function(((PyMethodDescrObject *)callee)->d_method,
                              args[0], args + 1, top - args - 1)
        : PyCFunction_CheckExact(callee)
            ? call_c_function(((PyCFunctionObject *)callee)->m_ml,
                              PyCFunction_GET_SELF(callee), args, top - args)
            : PyObject_Vectorcall(callee, args, top - args, NULL));
}

INTRINSIC(CallPureBuiltin, -1, NULL, 0)
{
    return has_noncompact_int(top - extra + 1, (Py_ssize_t)extra - 1)
               ? NULL
               : _PyJit_CallBuiltin(top, extra);
}

const _PyJitIntrinsic _PyJit_CallMutatingBuiltin = {
    run_CallPureBuiltin, call_CallPureBuiltin, -1, NULL, INTRINSIC_MUTATES};

/* Each of these calls the C function `extra` of a method that cannot escape.
   Its operands are the receiver and the arguments. */

INTRINSIC(CallWithoutArguments, 1, NULL, 0)
{
    return _PyJit_ClearErrorIfNull(((PyCFunction)extra)(top[-1], NULL));
}

INTRINSIC(CallWithOneArgument, 2, NULL, 0)
{
    return _PyJit_ClearErrorIfNull(((PyCFunction)extra)(top[-2], top[-1]));
}

/* On both processors, a METH_FASTCALL function ignores the keyword names. */
#  define DEFINE_FAST_CALL(name, arity)                                  \
      INTRINSIC(name, arity, NULL, 0)                                    \
      {                                                                  \
          return _PyJit_ClearErrorIfNull(                                \
              ((PyCFunctionFastWithKeywords)extra)(                      \
                  top[-(arity)], top + 1 - (arity), (arity) - 1, NULL)); \
      }

DEFINE_FAST_CALL(CallFast1, 1)
DEFINE_FAST_CALL(CallFast2, 2)
DEFINE_FAST_CALL(CallFast3, 3)
DEFINE_FAST_CALL(CallFast4, 4)

const _PyJitIntrinsic *
_PyJit_GetMethodCaller(const PyMethodDef *method, int operand_count)
{
    static const _PyJitIntrinsic *const fast_calls[] = {
        NULL, &_PyJit_CallFast1, &_PyJit_CallFast2, &_PyJit_CallFast3,
        &_PyJit_CallFast4};
    switch (method->ml_flags & ~METH_COEXIST) {
        case METH_NOARGS:
            return operand_count == 1 ? &_PyJit_CallWithoutArguments : NULL;
        case METH_O:
            return operand_count == 2 ? &_PyJit_CallWithOneArgument : NULL;
        case METH_FASTCALL:
        case METH_FASTCALL | METH_KEYWORDS:
            return operand_count <= 4 ? fast_calls[operand_count] : NULL;
        default:
            return NULL;
    }
}

INTRINSIC(ApplyPureOperator, 2, NULL, 0)
{
    return has_noncompact_int(top - 2, 2)
               ? NULL
               : _PyJit_ClearErrorIfNull(
                     _PyEval_BinaryOps[extra](top[-2], top[-1]));
}

/* id() raises an auditing event. */
INTRINSIC(GetObjectId, 1, &PyLong_Type, INTRINSIC_LOOKUP)
{
    return _PyRuntime.audit_hooks.head || _PyJit_State.interpreter->audit_hooks
               ? NULL
               : _PyJit_ClearErrorIfNull(PyLong_FromVoidPtr(top[-1]));
}

/* Handles the common built-in types, and types that are always true. */
INTRINSIC(ConvertToBool, 1, &PyBool_Type, INTRINSIC_LOOKUP)
{
    PyObject *op = top[-1];
    PyTypeObject *type = Py_TYPE(op);
    bool has_truth_slot =
        (type->tp_as_number && type->tp_as_number->nb_bool) ||
        (type->tp_as_mapping && type->tp_as_mapping->mp_length) ||
        (type->tp_as_sequence && type->tp_as_sequence->sq_length);
    if (!has_truth_slot) {
        return Py_True;
    }
    return _PyJit_TypeIsAtomic(type) || type == &PyList_Type ||
                   type == &PyTuple_Type || type == &PyDict_Type ||
                   PyAnySet_CheckExact(op) || _PyJit_IsDequeType(type)
               ? _PyJit_MakeBool(PyObject_IsTrue(op), false)
               : NULL;
}

INTRINSIC(MakeFunction, 1, &PyFunction_Type, INTRINSIC_BOUNDED_TIME)
{
    PyObject *items[] = {top[-1], (PyObject *)extra};
    return _PyJit_ClearErrorIfNull(
        _PyJit_BuildObject(&PyFunction_Type, items, 2));
}

/* The function is new, so the field at offset `extra` is NULL. */
INTRINSIC(SetFunctionAttribute, 2, &PyFunction_Type, INTRINSIC_LOOKUP)
{
    FIELD_AT(top[-1], extra) = Py_NewRef(top[-2]);
    return Py_NewRef(top[-1]);
}

/* Its operands are `extra` - 1 positional arguments, and the class. */
INTRINSIC(CallBuiltinNew, -1, NULL, 0)
{
    return _PyJit_ClearErrorIfNull(_PyJit_NewByBuiltinBase(
        (PyTypeObject *)top[-1], top - extra, (int)extra - 1));
}

INTRINSIC(BuildStringSubclass, 2, NULL, 0)
{
    return _PyJit_ClearErrorIfNull(
        _PyJit_NewStringSubclass((PyTypeObject *)top[-2], top[-1]));
}

#endif /* _Py_JIT */
