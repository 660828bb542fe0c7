/* Records calls: the kind of callee, slot wrappers and generic calls. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_code.h"
#  include "pycore_instance.h"
#  include "jit/record/recorder.h"
#  include "pycore_typeobject.h"

/* Slot wrappers */

/* object.__init__(self), object.__setattr__(self, name, value), and the
   object.__setattr__.__get__(self) of frozen attrs classes */
static bool
record_object_slot(Recorder *r, const Call *call)
{
    PyObject *wrapper = call->callee.object;
    if (call->argument_count == 1 &&
        wrapper == _PyType_Lookup(&PyBaseObject_Type, &_Py_ID(__init__)))
    {
        EMIT(_GUARD_IS, call->callee.binding.number, wrapper);
        EMIT(_REPLACE_WITH_CONST, call->popped, Py_None);
        return true;
    }
    PyObject *setter =
        _PyType_Lookup(&PyBaseObject_Type, &_Py_ID(__setattr__));
    if (call->argument_count == 2 && call->arguments[0].object == setter &&
        call->arguments[1].object != Py_None && r->opcode == CALL &&
        wrapper == _PyType_Lookup(&PyWrapperDescr_Type, &_Py_ID(__get__)))
    {
        EMIT(_GUARD_IS, call->callee.binding.number, wrapper);
        EMIT(_GUARD_IS, call->arguments[0].binding.number, setter);
        EMIT(_GUARD_IS_NOT, 0, Py_None);
        EMIT(_KEEP_OPERAND, call->popped, 0);
        EMIT2(_BIND_METHOD, 0, setter, &_PyMethodWrapper_Type);
        return true;
    }
    if (call->argument_count != 3 || r->opcode != CALL || wrapper != setter) {
        return false;
    }
    PyObject *name = call->arguments[1].object;
    EMIT(_GUARD_IS, call->callee.binding.number, wrapper);
    EMIT(_GUARD_IS, call->arguments[1].binding.number, name);
    return PyUnicode_CheckExact(name) && _Py_IsImmortal(name) &&
           _PyRecorder_SetAttribute(r, call->arguments[0].binding.number, name,
                                    call->popped);
}

/* BaseException.__init__(self, *args), or that of a subclass that shares it */
static bool
record_exception_init(Recorder *r, const Call *call)
{
    const PyWrapperDescrObject *wrapper = (void *)call->callee.object;
    if (r->opcode != CALL || call->argument_count == 0 ||
        call->argument_count >= JIT_ARGUMENTS || !JIT_ON(quiet_operations) ||
        wrapper->d_wrapped !=
            (void *)((PyTypeObject *)PyExc_BaseException)->tp_init ||
        !(PyDescr_TYPE(wrapper)->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) ||
        call->callee.object != get_runtime_value(r, call->popped - 1))
    {
        return false;
    }
    EMIT(_GUARD_IS, call->popped - 1, wrapper);
    EMIT_INTRINSIC_STORE(InitializeException, call->popped, call->popped);
    EMIT(_LOAD_CONST_INLINE, 0, Py_None);
    return true;
}

/* type.__call__(cls, ...), which the __call__ of a metaclass ends in */
static bool
record_type_call(Recorder *r, Call *call)
{
    if (get_positional_count(call) == 0) {
        return false;
    }
    EMIT(_GUARD_IS, call->callee.binding.number, call->callee.object);
    call->callee = remove_argument(call, 0);
    bool is_recorded = _PyRecorder_RecordConstruction(r, call);
    if (is_recorded) {
        JIT_COUNT(rule_type_call);
    }
    return is_recorded;
}

bool
_PyRecorder_RecordCall(Recorder *r)
{
    Call call;
    if (!_PyRecorder_ReadCall(r, &call)) {
        return false;
    }
    int depth = call.popped - 1, shim = NO_SHIM;
    PyTypeObject *type = get_runtime_type(r, depth);
    /* A method wrapper has the layout of a method. */
    bool self_is_null = get_runtime_value(r, depth - 1) == NULL;
    if (type == &PyMethod_Type ||
        (type == &_PyMethodWrapper_Type && self_is_null))
    {
        unwrap_method(r, &call);
        /* A call such as that of __exit__ has its first argument in the self
           slot. */
        shim = r->opcode == CALL_FUNCTION_EX || !self_is_null ? SHIM_PLAIN
                                                              : NO_SHIM;
    }
    PyObject *callee = call.callee.object;
    if (PyFunction_Check(callee)) {
        return _PyRecorder_InlineCall(r, &call, shim, NULL);
    }
    if (callee == _PyType_Lookup(&PyType_Type, &_Py_ID(__call__))) {
        return record_type_call(r, &call);
    }
    if (Py_IS_TYPE(callee, &PyWrapperDescr_Type) &&
        PyDescr_TYPE(callee) != &PyDict_Type)
    {
        return call.keyword_count == 0 &&
               (self_is_null || callee == get_runtime_value(r, depth)) &&
               (record_exception_init(r, &call) ||
                record_object_slot(r, &call));
    }
    if (callee != get_runtime_value(r, depth)) {
        return false;
    }
    if (type->tp_call == PyType_Type.tp_call && PyType_Check(callee) &&
        (((PyTypeObject *)callee)->tp_flags & Py_TPFLAGS_HEAPTYPE))
    {
        return _PyRecorder_RecordConstruction(r, &call);
    }
    if (PyExceptionClass_Check(callee) &&
        (((PyTypeObject *)callee)->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN))
    {
        return _PyRecorder_RecordBuiltinException(r, &call);
    }
    if (type->tp_call == _PyJit_PartialCall) {
        return _PyRecorder_RecordPartialCall(r, &call);
    }
    if (type->tp_call == _PyJit_LruCacheCall) {
        return _PyRecorder_RecordCachedCall(r, &call);
    }
    if ((type->tp_flags & Py_TPFLAGS_HEAPTYPE) &&
        !(type->tp_flags & Py_TPFLAGS_HAVE_VECTORCALL))
    {
        prepend_argument(&call, call.callee);
        call.callee = make_constant_argument(
            _PyRecorder_FindSpecialMethod(type, &_Py_ID(__call__)));
        return guard_type(r, depth) &&
               _PyRecorder_InlineCall(r, &call, SHIM_PLAIN, NULL);
    }
    return r->opcode == CALL && (_PyRecorder_RecordBuiltinNew(r, &call) ||
                                 _PyRecorder_RecordBuiltinCall(r, &call));
}

/* Generic calls */

/* Runs the interpreter's specializer on a copy of the instruction. */
static bool
record_c_call(Recorder *r, PyObject *callee)
{
    if (r->is_megamorphic || !(PyCFunction_CheckExact(callee) ||
                               Py_IS_TYPE(callee, &PyMethodDescr_Type)))
    {
        return false;
    }
    _Py_CODEUNIT copy[2 + INLINE_CACHE_ENTRIES_CALL] = {
        {.op = {CALL, (uint8_t)r->oparg}}};
    _Py_Specialize_Call(callee, copy,
                        r->oparg + (get_runtime_value(r, r->oparg) != NULL));
    int length = r->uops.length;
    /* _CALL_C does the work of both uops of CALL_NON_PY_GENERAL. */
    return copy[0].op.code != CALL && copy[0].op.code != CALL_NON_PY_GENERAL &&
           _PyRecorder_ExpandOpcode(r, copy[0].op.code) &&
           !_PyRecorder_DiscardIfExited(r, length);
}

bool
_PyRecorder_RecordGenericCall(Recorder *r)
{
    int popped = _PyRecorder_GetPopCount(r);
    PyObject *callee = get_runtime_value(r, popped - 1);
    bool is_packed = r->opcode == CALL_FUNCTION_EX;
    if (is_packed ? _PyJit_IsPlainFunction(callee)
                  : _PyJit_GetInlineCallee(
                        callee, get_runtime_value(r, popped - 2)) != NULL)
    {
        EMIT(is_packed ? _PUSH_ANY_TUPLE_CALL : _PUSH_ANY_CALL,
             is_packed ? r->oparg & 1 : r->oparg, r->opcode == CALL_KW);
        _PyRecorder_EndTrace(r, EXIT_CALLED);
    }
    else if (r->opcode != CALL || !record_c_call(r, callee)) {
        EMIT(is_packed ? _CALL_C_WITH_TUPLE : _CALL_C, popped,
             r->opcode == CALL_KW);
    }
    return true;
}

#endif /* _Py_JIT */
