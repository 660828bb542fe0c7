/* Records stores to attributes. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"
#  include "pycore_typeobject.h"

/* Emits the guards of a store to a field, and returns the uop, or zero. */
static int
guard_field_store(Recorder *r, int operand_path,
                  const _PyJitAttribute *attribute, int *operand)
{
    PyObject *owner = get_runtime_value(r, operand_path);
    int offset = attribute->offset;
    bool is_slot = attribute->storage == STORAGE_SLOT;
    if (!is_slot &&
        (attribute->storage != STORAGE_INLINE_VALUE ||
         attribute->is_data_descriptor || !_PyJit_HasOnlyValues(owner)))
    {
        return 0;
    }
    *operand = is_slot ? offset : INLINE_VALUE_INDEX(offset);
    if (FIELD_AT(owner, offset) == NULL && JIT_ON(null_stores)) {
        if (!_PyRecorder_GuardFieldIsNull(r, operand_path, offset)) {
            return 0;
        }
    }
    else if (!is_slot) {
        EMIT(_GUARD_ONLY_VALUES, operand_path, 0);
    }
    return is_slot ? _STORE_ATTR_SLOT : _STORE_ATTR_INSTANCE_VALUE;
}

/* object.__setattr__() rejects a type that overrides tp_setattro in C. */
static bool
accepts_object_setattr(PyTypeObject *type)
{
    while (type != NULL && _PyJit_HasStandardSlots(type, &_Py_ID(__setattr__),
                                                   &PyBaseObject_Type))
    {
        type = type->tp_base;
    }
    return type == NULL;
}

bool
_PyRecorder_SetAttribute(Recorder *r, int owner, PyObject *name, int popped)
{
    PyTypeObject *type = get_runtime_type(r, owner);
    _PyJitAttribute attribute;
    int operand;
    if (!accepts_object_setattr(type) || !guard_type(r, owner) ||
        !_PyRecorder_ResolveAttribute(r, type, NULL, name, ACCESS_STORE,
                                      &attribute))
    {
        return false;
    }
    int store_opcode = guard_field_store(r, owner, &attribute, &operand);
    if (store_opcode != 0) {
        EMIT(_UNPACK_SETATTR, popped, owner);
        EMIT(store_opcode, 0, operand);
        EMIT(_REPLACE_WITH_CONST, 1, Py_None);
    }
    return store_opcode != 0;
}

/* `owner` and `value` are depths among the `popped` stack items. */
static bool
inline_descriptor_set(Recorder *r, const _PyJitAttribute *attribute, int owner,
                      int value, int popped, int shim)
{
    PyObject *descriptor = attribute->value;
    Argument arguments[] = {make_constant_argument(descriptor),
                            make_operand_argument(r, owner),
                            make_operand_argument(r, value)};
    if (attribute->kind == ATTRIBUTE_PROPERTY) {
        PyObject *setter = _PyRecorder_UnwrapFunction(
            r, descriptor, offsetof(_PyPropertyObject, prop_set));
        return _PyRecorder_InlineMethod(r, setter, popped, shim, 2,
                                        arguments + 1);
    }
    return _PyRecorder_InlineMethod(
        r,
        _PyRecorder_FindSpecialMethod(Py_TYPE(descriptor), &_Py_ID(__set__)),
        popped, shim, 3, arguments);
}

bool
_PyRecorder_InlineSetattrCall(Recorder *r, const Call *call)
{
    _PyJitAttribute attribute;
    bool is_inlined =
        Py_TYPE(call->arguments[0].object)->tp_setattro ==
            PyObject_GenericSetAttr &&
        _PyRecorder_GuardNamedDescriptor(r, call, ACCESS_STORE, &attribute) &&
        inline_descriptor_set(r, &attribute, 2, 0, call->popped, SHIM_NONE);
    if (is_inlined) {
        JIT_COUNT(rule_computed_attribute);
    }
    return is_inlined;
}

static bool
has_type_watchers(PyInterpreterState *interp)
{
    for (size_t i = 0; i < Py_ARRAY_LENGTH(interp->type_watchers); i++) {
        if (interp->type_watchers[i] != NULL) {
            return true;
        }
    }
    return false;
}

/* Replaces a plain value of a class, whose metaclass is guarded. While a class
   has no version, no cache has its attributes, so only its dict changes. */
static bool
store_class_attribute(Recorder *r, PyObject *name)
{
    PyTypeObject *cls = (PyTypeObject *)get_runtime_value(r, 0);
    _PyJitAttribute metaclass_attribute, attribute;
    if ((cls->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) ||
        _PyJit_IsSpecialName(name) ||
        !_PyJit_TypeIsAtomic(get_runtime_type(r, 1)) ||
        has_type_watchers(r->tstate->interp) || !guard_is_class(r, 0) ||
        !_PyRecorder_ResolveAttribute(r, Py_TYPE(cls), NULL, name,
                                      ACCESS_STORE, &metaclass_attribute) ||
        metaclass_attribute.kind != ATTRIBUTE_ABSENT ||
        !_PyRecorder_ResolveAttribute(r, cls, NULL, name, ACCESS_STORE,
                                      &attribute) ||
        attribute.defining_class != cls ||
        attribute.kind != ATTRIBUTE_PLAIN_VALUE)
    {
        return false;
    }
    /* The recorder's own lookups assign a version. Storing the old value
       removes it, as this instruction would. */
    if (get_guard_chain_depth(r) == 0 &&
        PyObject_SetAttr((PyObject *)cls, name, attribute.value) < 0)
    {
        PyErr_Clear();
    }
    static_assert(offsetof(PyTypeObject, tp_finalize) ==
                      offsetof(PyTypeObject, tp_version_tag) + sizeof(void *),
                  "only padding shares a word with tp_version_tag");
    EMIT2(_GUARD_MEMORY, 0, 0, &cls->tp_version_tag);
    guard_builtin_type(r, 1);
    return r->outcome == OUTCOME_DONE &&
           _PyRecorder_StoreItem(r, cls->tp_dict, name, 1);
}

bool
_PyRecorder_StoreAttribute(Recorder *r)
{
    PyObject *name = PyTuple_GET_ITEM(r->code->co_names, r->oparg);
    PyTypeObject *type = get_runtime_type(r, 0);
    if (!guard_type(r, 0)) {
        return record_fallback_reason(r, REASON_CLASS_MODIFIED);
    }
    if (type->tp_setattro == PyType_Type.tp_setattro &&
        PyType_Check(get_runtime_value(r, 0)))
    {
        return store_class_attribute(r, name);
    }
    if (type->tp_setattro != PyObject_GenericSetAttr) {
        Argument arguments[] = {make_operand_argument(r, 0),
                                make_constant_argument(name),
                                make_operand_argument(r, 1)};
        return _PyRecorder_InlineMethod(
            r, _PyRecorder_FindSpecialMethod(type, &_Py_ID(__setattr__)), 2,
            SHIM_DISCARD, 3, arguments);
    }
    _PyJitAttribute attribute;
    if (!_PyRecorder_ResolveAttribute(r, type, NULL, name, ACCESS_STORE,
                                      &attribute))
    {
        return false;
    }
    int operand;
    int store_opcode = guard_field_store(r, 0, &attribute, &operand);
    if (store_opcode != 0) {
        EMIT(store_opcode, 0, operand);
        return true;
    }
    if (attribute.is_data_descriptor) {
        return inline_descriptor_set(r, &attribute, 0, 1, 2, SHIM_DISCARD);
    }
    if (!has_intrinsic_dict_access(type)) {
        return false;
    }
    r->instruction_marker->reason = REASON_MATERIALIZED_DICT;
    if (!_PyRecorder_SpeculateDictIndex(r, _STORE_ATTR_IN_DICT, name)) {
        EMIT_INTRINSIC_STORE(StoreInDict, 2, name);
    }
    return true;
}

bool
_PyRecorder_DeleteAttribute(Recorder *r)
{
    if (JIT_ON(quiet_operations)) {
        EMIT_INTRINSIC_STORE(DeleteAnyAttribute, 1,
                             PyTuple_GET_ITEM(r->code->co_names, r->oparg));
    }
    return JIT_ON(quiet_operations);
}

#endif /* _Py_JIT */
