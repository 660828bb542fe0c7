/* Classifies attributes. See attribute_resolver.h. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/attribute_resolver.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_typeobject.h"

bool
_PyJit_UsesGenericGetAttr(PyTypeObject *type)
{
    return type->tp_getattro == PyObject_GenericGetAttr ||
           (type->tp_getattro == _Py_slot_tp_getattr_hook &&
            _PyType_Lookup(type, &_Py_ID(__getattribute__)) ==
                _PyType_Lookup(&PyBaseObject_Type, &_Py_ID(__getattribute__)));
}

static _PyJitAttributeKind
get_attribute_kind(PyObject *value)
{
    if (value == NULL) {
        return ATTRIBUTE_ABSENT;
    }
    PyTypeObject *type = Py_TYPE(value);
    if (type->tp_descr_get == NULL) {
        return _PyJit_IsPlainValue(value) ? ATTRIBUTE_PLAIN_VALUE
                                          : ATTRIBUTE_OTHER_VALUE;
    }
    if (type == &PyFunction_Type) {
        return ATTRIBUTE_FUNCTION;
    }
    if (type == &PyMethodDescr_Type || type == &PyWrapperDescr_Type) {
        return ATTRIBUTE_BUILTIN_METHOD;
    }
    if (type == &PyClassMethod_Type) {
        return ATTRIBUTE_CLASS_METHOD;
    }
    if (type == &PyStaticMethod_Type) {
        return ATTRIBUTE_STATIC_METHOD;
    }
    if (type == &PyProperty_Type) {
        return ATTRIBUTE_PROPERTY;
    }
    if (type == &PyMemberDescr_Type) {
        return ATTRIBUTE_MEMBER;
    }
    if (type->tp_descr_get == _PyJit_TupleGetterDescrGet &&
        _PyJit_TypeIsPermanent(type))
    {
        return ATTRIBUTE_TUPLE_FIELD;
    }
    return ATTRIBUTE_OTHER_DESCRIPTOR;
}

/* Returns zero unless `descriptor` is an object field of `type` that permits
   `access` without an audit event. */
static int
get_slot_offset(PyMemberDescrObject *descriptor, PyTypeObject *type,
                _PyJitAttributeAccess access)
{
    int forbidden_flags = (access & ACCESS_LOAD ? Py_AUDIT_READ : 0) |
                          (access & ACCESS_STORE ? Py_READONLY : 0);
    const PyMemberDef *member = descriptor->d_member;
    bool is_slot =
        PyType_IsSubtype(type, PyDescr_TYPE(descriptor)) &&
        member->type == Py_T_OBJECT_EX && !(member->flags & forbidden_flags) &&
        member->offset < INT16_MAX && member->offset % sizeof(PyObject *) == 0;
    return is_slot ? (int)member->offset : 0;
}

_PyJitAttribute
_PyJit_ClassifyAttribute(PyTypeObject *type, PyObject *name, PyObject *value,
                         _PyJitAttributeAccess access)
{
    _PyJitAttribute result = {
        .value = value,
        .kind = get_attribute_kind(value),
        .is_data_descriptor = is_data_descriptor(value),
        .storage = STORAGE_NONE,
    };
    if (result.kind == ATTRIBUTE_MEMBER) {
        result.offset =
            get_slot_offset((PyMemberDescrObject *)value, type, access);
        if (result.offset != 0) {
            result.storage = STORAGE_SLOT;
            return result;
        }
    }
    PyDictKeysObject *keys = get_shared_keys(type);
    Py_ssize_t index = keys ? _PyDictKeys_StringLookup(keys, name) : -1;
    if (index >= 0) {
        result.storage = STORAGE_INLINE_VALUE;
        result.offset = INLINE_VALUE_OFFSET(index);
    }
    else if ((type->tp_flags & Py_TPFLAGS_MANAGED_DICT) ||
             type->tp_dictoffset != 0)
    {
        result.storage = STORAGE_DICT;
    }
    return result;
}

bool
_PyJit_ResolveAttribute(PyTypeObject *type, PyObject *name,
                        _PyJitAttributeAccess access, _PyJitAttribute *result)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(type->tp_mro); i++) {
        PyObject *dict =
            _PyType_GetDict((PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, i));
        if (!DK_IS_UNICODE(((PyDictObject *)dict)->ma_keys)) {
            return false;
        }
    }
    *result = _PyJit_ClassifyAttribute(type, name, _PyType_Lookup(type, name),
                                       access);
    return true;
}

#endif /* _Py_JIT */
