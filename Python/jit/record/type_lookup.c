/* MRO lookups for the recorder, and the dependencies that keep them valid. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/attribute_cache.h"
#  include "jit/record/recorder.h"
#  include "pycore_typeobject.h"

/* An instance of a mutable class may become a descriptor, or change its
   descriptor kind. */
static bool
guard_descriptor_kind(Recorder *r, PyObject *value)
{
    if (_PyJit_TypeIsPermanent(Py_TYPE(value))) {
        return true;
    }
    EMIT2(_GUARD_MEMORY, 0, Py_TYPE(value), &value->ob_type);
    return _PyJit_DependOnType(r->executor, Py_TYPE(value));
}

bool
_PyRecorder_ResolveAttribute(Recorder *r, PyTypeObject *type, PyObject *after,
                             PyObject *name, _PyJitAttributeAccess access,
                             _PyJitAttribute *result)
{
    /* A lookup assigns a version, so that type watchers are notified of the
       next modification. That notification invalidates the trace. */
    if (type->tp_watched && after == NULL) {
        (void)PyUnstable_Type_AssignVersionTag(type);
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(type->tp_mro); i++) {
        PyTypeObject *base = (PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, i);
        if (after != NULL) {
            after = (PyObject *)base == after ? NULL : after;
            continue;
        }
        PyObject *dict = _PyType_GetDict(base);
        if (!_PyRecorder_IsNamespace(dict)) {
            return false;
        }
        if (!_PyJit_DependOnAttribute(r->executor, base, name)) {
            return record_fallback_reason(r, REASON_CLASS_MODIFIED);
        }
        PyObject *value = PyDict_GetItemWithError(dict, name);
        if (value != NULL) {
            *result = _PyJit_ClassifyAttribute(type, name, value, access);
            result->defining_class = base;
            return guard_descriptor_kind(r, value);
        }
    }
    *result = _PyJit_ClassifyAttribute(type, name, NULL, access);
    return true;
}

bool
_PyRecorder_GuardNamedDescriptor(Recorder *r, const Call *call,
                                 _PyJitAttributeAccess access,
                                 _PyJitAttribute *result)
{
    PyTypeObject *type = Py_TYPE(call->arguments[0].object);
    PyObject *name = call->arguments[1].object, *descriptor = NULL;
    if (call->popped != call->argument_count + 2 || !_Py_IsImmortal(name) ||
        !(type->tp_flags & Py_TPFLAGS_HEAPTYPE))
    {
        return false;
    }
    /* Each name takes a side trace. */
    if (_PyJit_IsProgramLarge() && get_guard_chain_depth(r) > 1) {
        return false;
    }
    const _PyJitCacheEntry *entry = _PyJit_GetCacheEntry(type, name);
    if (entry == NULL || (descriptor = entry->class_value) == NULL ||
        !(Py_IS_TYPE(descriptor, &PyProperty_Type) ||
          _PyRecorder_FindSpecialMethod(Py_TYPE(descriptor),
                                        &_Py_ID(__set__))))
    {
        return false;
    }
    EMIT(_GUARD_IS, call->arguments[1].binding.number, name);
    return guard_type(r, call->arguments[0].binding.number) &&
           _PyRecorder_ResolveAttribute(r, type, NULL, name, access, result) &&
           result->is_data_descriptor;
}

PyObject *
_PyRecorder_FindSpecialMethod(PyTypeObject *type, PyObject *name)
{
    PyObject *method = type->tp_flags & Py_TPFLAGS_HEAPTYPE
                           ? _PyType_Lookup(type, name)
                           : NULL;
    return method != NULL && PyFunction_Check(method) &&
                   _PyJit_HasStandardSlots(type, name, NULL)
               ? method
               : NULL;
}

bool
_PyRecorder_InheritsMethod(PyTypeObject *type, PyObject *name,
                           PyTypeObject *base)
{
    return type == base ||
           (_PyType_Lookup(type, name) == _PyType_Lookup(base, name) &&
            _PyJit_HasStandardSlots(type, name, base));
}

#endif /* _Py_JIT */
