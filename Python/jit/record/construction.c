/* Records calls of classes, and of the built-in __new__ methods. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"
#  include "pycore_instance.h"
#  include "pycore_typeobject.h"

static bool
uses_generic_allocation(PyTypeObject *type)
{
    return type->tp_alloc == PyType_GenericAlloc && type->tp_itemsize == 0 &&
           !(type->tp_flags & Py_TPFLAGS_IS_ABSTRACT);
}

/* Whether the stack has exactly the class and the arguments of `call`. */
static bool
is_direct_call(const Call *call)
{
    return call->callee.binding.number == call->popped - 1;
}

static bool
record_python_new(Recorder *r, Call *call, PyTypeObject *type)
{
    PyObject *wrapper = _PyType_Lookup(type, &_Py_ID(__new__));
    PyObject *inherited = _PyType_Lookup(Py_TYPE(type), &_Py_ID(__new__));
    if (r->opcode == CALL_FUNCTION_EX || !is_direct_call(call) ||
        !Py_IS_TYPE(wrapper, &PyStaticMethod_Type) ||
        Py_TYPE(type)->tp_getattro != PyType_Type.tp_getattro ||
        !(PyCFunction_Check(inherited) ||
          Py_IS_TYPE(inherited, &PyStaticMethod_Type)))
    {
        return false;
    }
    prepend_argument(call, call->callee);
    call->callee = make_constant_argument(
        _PyRecorder_UnwrapFunction(r, wrapper, WRAPPED_OFFSET));
    return _PyRecorder_InlineCall(
        r, call, r->opcode == CALL_KW ? SHIM_NEW_WITH_KEYWORDS : SHIM_NEW,
        NULL);
}

/* Returns the number of arguments that the __new__ of `type` needs, or -1 if
   that could run arbitrary code. */
static int
guard_builtin_new(Recorder *r, const Call *call, PyTypeObject *type)
{
    int count = get_positional_count(call);
    if (type->tp_alloc != PyType_GenericAlloc) {
        return -1;
    }
    if (type->tp_new == PyDict_Type.tp_new ||
        type->tp_new == PyType_GenericNew)
    {
        return 0;
    }
    if (r->opcode == CALL_FUNCTION_EX || !is_direct_call(call)) {
        return -1;
    }
    if (type->tp_new == ((PyTypeObject *)PyExc_BaseException)->tp_new) {
        return count + 1 < JIT_ARGUMENTS ? count : -1;
    }
    if (call->argument_count != 1 || count != 1 ||
        !(type->tp_new == PyUnicode_Type.tp_new
              ? PyUnicode_CheckExact(call->arguments[0].object)
              : type->tp_new == PyTuple_Type.tp_new &&
                    is_list_or_tuple(call->arguments[0].object)))
    {
        return -1;
    }
    guard_builtin_type(r, 0);
    return 1;
}

/* Whether the built-in __init__ of `type` adds nothing to its __new__. */
static bool
has_redundant_init(const Call *call, PyTypeObject *type)
{
    if (_PyInstance_IsSimpleException(type)) {
        return call->keyword_count == 0;
    }
    return type->tp_init == PyBaseObject_Type.tp_init ||
           (call->argument_count == 0 &&
            (type->tp_init == PyDict_Type.tp_init ||
             type->tp_init == PyList_Type.tp_init));
}

static bool
record_builtin_subclass(Recorder *r, Call *call, PyTypeObject *type)
{
    int self = call->popped - 2, count = guard_builtin_new(r, call, type);
    if (count >= 0 && has_redundant_init(call, type)) {
        JIT_COUNT(rule_builtin_initializer);
        EMIT2(_NEW_BY_BUILTIN_BASE, self, type, count);
        EMIT(_KEEP_OPERAND, call->popped, self);
        return true;
    }
    if (count < 0 || type->tp_init != _PyInstance_Slots.tp_init) {
        return record_fallback_reason(r, REASON_EXTENSION_BASE_CLASS);
    }
    prepend_argument(call, make_operand_argument(r, self));
    call->callee =
        make_constant_argument(_PyType_Lookup(type, &_Py_ID(__init__)));
    const _PyJitCallPlan *plan = _PyRecorder_PlanCall(r, call, SHIM_INIT);
    if (plan == NULL) {
        return false;
    }
    JIT_COUNT(rule_builtin_subclass);
    EMIT2(_NEW_BY_BUILTIN_BASE, self, type, count);
    _PyRecorder_PushCall(r, plan);
    return true;
}

bool
_PyRecorder_RecordBuiltinException(Recorder *r, Call *call)
{
    PyTypeObject *type = (PyTypeObject *)call->callee.object;
    return has_redundant_init(call, type) &&
           get_runtime_value(r, call->popped - 2) == NULL &&
           guard_is_class(r, call->popped - 1) &&
           record_builtin_subclass(r, call, type);
}

bool
_PyRecorder_RecordConstruction(Recorder *r, Call *call)
{
    PyTypeObject *type = (PyTypeObject *)call->callee.object;
    int self = call->popped - 2, class_operand = call->callee.binding.number;
    if (!PyType_Check(type) || !(type->tp_flags & Py_TPFLAGS_HEAPTYPE)) {
        return false;
    }
    if (get_runtime_value(r, self) != NULL) {
        /* A decorator call has its argument in the slot for the new object. */
        return false;
    }
    if (type->tp_vectorcall != NULL) {
        return record_fallback_reason(r, REASON_EXTENSION_CLASS);
    }
    if (!guard_is_class(r, class_operand) || !guard_type(r, class_operand)) {
        return record_fallback_reason(r, REASON_CLASS_MODIFIED);
    }
    if (type->tp_new == _PyInstance_Slots.tp_new) {
        return record_python_new(r, call, type);
    }
    if (type->tp_new != PyBaseObject_Type.tp_new ||
        !uses_generic_allocation(type))
    {
        return record_builtin_subclass(r, call, type);
    }
    if (type->tp_init == PyBaseObject_Type.tp_init &&
        call->argument_count == 0)
    {
        EMIT(_NEW_OBJECT, self, type);
        EMIT(_KEEP_OPERAND, call->popped, self);
        return true;
    }
    prepend_argument(call, make_operand_argument(r, self));
    call->callee =
        make_constant_argument(_PyType_Lookup(type, &_Py_ID(__init__)));
    /* The conditions of CALL_ALLOC_AND_ENTER_INIT. */
    bool is_specializable =
        r->opcode == CALL && Py_IS_TYPE(type, &PyType_Type) &&
        get_runtime_value(r, r->oparg + 1) == (PyObject *)type &&
        (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) &&
        has_simple_signature(call->callee.object, call->argument_count);
    return type->tp_init == _PyInstance_Slots.tp_init &&
           _PyRecorder_InlineCall(
               r, call, is_specializable ? STOCK_INIT_SHIM : SHIM_INIT, type);
}

bool
_PyRecorder_RecordInitAfterNew(Recorder *r, bool has_keywords)
{
    int local_count = r->code->co_nlocalsplus;
    PyTypeObject *type = get_runtime_type(r, 0);
    if (!guard_is_class(r, local_count) || !guard_type(r, 0)) {
        return false;
    }
    bool ignores_arguments = type->tp_init == PyBaseObject_Type.tp_init &&
                             type->tp_new != PyBaseObject_Type.tp_new;
    if (ignores_arguments ||
        !PyType_IsSubtype(type,
                          (PyTypeObject *)get_runtime_value(r, local_count)))
    {
        return _PyRecorder_PopShim(r, 1);
    }
    Call call = {.callee = make_constant_argument(
                     _PyType_Lookup(type, &_Py_ID(__init__)))};
    prepend_argument(&call, make_operand_argument(r, 0));
    return type->tp_init == _PyInstance_Slots.tp_init &&
           _PyRecorder_ReadStackArguments(
               r, &call, local_count - 2 - has_keywords, 1, has_keywords,
               r->codes[r->depth - 2]) &&
           _PyRecorder_InlineCall(r, &call, IN_NEW_SHIM, NULL);
}

/* Whether the nearest __new__ of `type` that is written in C is that of
   `base`. */
static bool
inherits_native_new(PyTypeObject *type, PyTypeObject *base)
{
    while (type->tp_new == _PyInstance_Slots.tp_new) {
        type = type->tp_base;
    }
    return type->tp_new == base->tp_new;
}

/* object.__new__(cls) */
static bool
record_object_new(Recorder *r, const Call *call)
{
    PyTypeObject *type = (PyTypeObject *)call->arguments[0].object;
    if (r->opcode != CALL || r->oparg != 1 || call->argument_count != 1 ||
        !PyType_Check(type) || !(type->tp_flags & Py_TPFLAGS_HEAPTYPE) ||
        !uses_generic_allocation(type))
    {
        return false;
    }
    if (!inherits_native_new(type, &PyBaseObject_Type) ||
        !guard_is_class(r, 0))
    {
        return false;
    }
    EMIT(_GUARD_IS, 2, call->callee.object);
    EMIT(_NEW_OBJECT, 1, type);
    EMIT(_KEEP_OPERAND, 3, 1);
    return true;
}

/* tuple.__new__(cls, items), which creates named tuples, or
   str.__new__(cls, value) */
static bool
record_new_from_value(Recorder *r, const Call *call, PyTypeObject *base)
{
    if (r->opcode != CALL || r->oparg != 2 || call->argument_count != 2 ||
        !JIT_ON(quiet_operations))
    {
        return false;
    }
    PyTypeObject *type = (PyTypeObject *)get_runtime_value(r, 1);
    if (!PyType_Check(type) || !(type->tp_flags & Py_TPFLAGS_HEAPTYPE) ||
        !inherits_native_new(type, base) || !PyType_IsSubtype(type, base) ||
        type->tp_alloc != PyType_GenericAlloc ||
        get_runtime_type(r, 0) != base || !guard_is_class(r, 1))
    {
        return false;
    }
    EMIT(_GUARD_IS, 3, call->callee.object);
    guard_builtin_type(r, 0);
    if (base == &PyTuple_Type) {
        EMIT_INTRINSIC(BuildTupleSubclass, 4, type);
    }
    else {
        EMIT_INTRINSIC(BuildStringSubclass, 4, 0);
    }
    return true;
}

static bool
calls_new_of(const Call *call, PyTypeObject *base)
{
    return call->callee.object == _PyType_Lookup(base, &_Py_ID(__new__));
}

bool
_PyRecorder_RecordBuiltinNew(Recorder *r, const Call *call)
{
    PyTypeObject *base =
        calls_new_of(call, &PyTuple_Type) ? &PyTuple_Type : &PyUnicode_Type;
    return calls_new_of(call, &PyBaseObject_Type)
               ? record_object_new(r, call)
               : calls_new_of(call, base) &&
                     record_new_from_value(r, call, base);
}

#endif /* _Py_JIT */
