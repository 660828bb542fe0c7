/* Records loads of attributes, and super(). Each MRO lookup is done once, at
   record time, for the guarded type. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"
#  include "pycore_moduleobject.h"
#  include "pycore_typeobject.h"

/* One attribute load. The receiver is one of `popped` stack items. */
typedef struct {
    PyObject *name;
    /* The class that is searched, and the result. */
    PyTypeObject *type;
    _PyJitAttribute attribute;
    bool receiver_is_class;
    /* The instruction pushes a callable, and its receiver or NULL. */
    bool for_call;
    /* An AttributeError would be followed by a call of __getattr__. */
    bool has_getattr_hook;
    int popped;
    /* Only a descriptor's receiver may be below the top. */
    int receiver_depth;
} Lookup;

PyObject *
_PyRecorder_UnwrapFunction(Recorder *r, PyObject *wrapper, size_t offset)
{
    PyObject *function = FIELD_AT(wrapper, offset);
    if (function == NULL || !PyFunction_Check(function) ||
        !_PyJit_DependOnFunction(r->executor, (PyFunctionObject *)function))
    {
        return NULL;
    }
    /* Calling __init__ again mutates `wrapper` without modifying any class. */
    EMIT2(_GUARD_MEMORY, 0, function, &FIELD_AT(wrapper, offset));
    return function;
}

bool
_PyRecorder_GuardFieldIsNull(Recorder *r, int operand_path, int offset)
{
    _PyJitFieldOffsets *null_fields =
        _PyRecorder_AllocatePersistent(r, sizeof(*null_fields));
    if (null_fields != NULL) {
        null_fields->offsets[null_fields->count++] = (uint16_t)offset;
        EMIT2(_GUARD_STILL_NEW, operand_path,
              get_runtime_type(r, operand_path), null_fields);
    }
    return null_fields != NULL;
}

bool
_PyRecorder_SpeculateDictIndex(Recorder *r, int opcode, PyObject *name)
{
    PyObject *owner = get_runtime_value(r, 0);
    PyDictObject *dict = Py_TYPE(owner)->tp_flags & Py_TPFLAGS_MANAGED_DICT
                             ? _PyObject_GetManagedDict(owner)
                             : NULL;
    Py_ssize_t index =
        dict ? _PyDictKeys_StringLookup(dict->ma_keys, name) : -1;
    if (index < 0 || index > INT16_MAX || is_polymorphic(r) ||
        !_PyJit_FindDictSlot(r->tstate, owner, index, name,
                             opcode == _STORE_ATTR_IN_DICT))
    {
        return false;
    }
    EMIT(opcode, (int)index, name);
    return true;
}

/* Loads */

static bool
finish_load(Recorder *r, const Lookup *lookup)
{
    if (lookup->for_call) {
        EMIT(_PUSH_NULL, 0, 0);
    }
    return true;
}

static bool
load_constant(Recorder *r, const Lookup *lookup, PyObject *constant)
{
    EMIT(_REPLACE_WITH_CONST, lookup->popped, constant);
    return finish_load(r, lookup);
}

/* A call gets the function and its receiver apart only where it does on stock,
   because a CALL event shows them. A bound method is virtual too. */
static bool
load_bound_method(Recorder *r, const Lookup *lookup, PyObject *function,
                  bool binds_class)
{
    bool is_wrapper = Py_IS_TYPE(function, &PyWrapperDescr_Type),
         is_unbound = lookup->for_call && !binds_class;
    if (!is_unbound && !is_wrapper && !PyFunction_Check(function)) {
        return false;
    }
    bool replaces_receiver = binds_class && !lookup->receiver_is_class;
    if (replaces_receiver && !lookup->for_call && lookup->popped == 1) {
        /* The stack may have no room for the class. */
        return false;
    }
    if (lookup->popped > 1) {
        EMIT(_KEEP_OPERAND, lookup->popped, 0);
    }
    if (replaces_receiver) {
        EMIT(_LOAD_CONST_INLINE, 0, lookup->type);
        EMIT2(_BIND_METHOD, 0, function, &PyMethod_Type);
        EMIT(_KEEP_OPERAND, 2, 0);
        return finish_load(r, lookup);
    }
    if (!is_unbound) {
        EMIT2(_BIND_METHOD, 0, function,
              is_wrapper ? &_PyMethodWrapper_Type : &PyMethod_Type);
        return finish_load(r, lookup);
    }
    EMIT(_LOAD_CONST_INLINE, 0, function);
    EMIT(_SWAP, 2, 0);
    return true;
}

static int
get_shim_kind(const Lookup *lookup)
{
    return lookup->for_call ? SHIM_CALLABLE : SHIM_PLAIN;
}

static bool
inline_descriptor_get(Recorder *r, const Lookup *lookup)
{
    PyObject *value = lookup->attribute.value;
    Argument receiver = lookup->receiver_is_class
                            ? make_constant_argument(Py_None)
                            : make_operand_argument(r, lookup->receiver_depth);
    if (lookup->has_getattr_hook) {
        return false;
    }
    if (lookup->attribute.kind == ATTRIBUTE_PROPERTY) {
        PyObject *getter = _PyRecorder_UnwrapFunction(
            r, value, offsetof(_PyPropertyObject, prop_get));

        int shim = lookup->popped == 1 && !lookup->for_call &&
                           r->opcode == LOAD_ATTR &&
                           has_simple_signature(getter, 1)
                       ? NO_SHIM
                       : get_shim_kind(lookup);
        return _PyRecorder_InlineMethod(r, getter, lookup->popped, shim, 1,
                                        &receiver);
    }
    Argument arguments[] = {make_constant_argument(value), receiver,
                            make_constant_argument((PyObject *)lookup->type)};
    return _PyRecorder_InlineMethod(
        r, _PyRecorder_FindSpecialMethod(Py_TYPE(value), &_Py_ID(__get__)),
        lookup->popped, get_shim_kind(lookup), 3, arguments);
}

/* A plain value is an item of its class's dict, like a global of a
   module's. */
static bool
load_plain_value(Recorder *r, const Lookup *lookup)
{
    return _PyRecorder_LoadItem(r, lookup->attribute.defining_class->tp_dict,
                                lookup->name, lookup->popped) &&
           finish_load(r, lookup);
}

/* Loads the class attribute, through its __get__ if it has one. */
static bool
load_class_attribute(Recorder *r, const Lookup *lookup)
{
    PyObject *value = lookup->attribute.value;
    switch (lookup->attribute.kind) {
        case ATTRIBUTE_ABSENT:
            return false;
        case ATTRIBUTE_PLAIN_VALUE:
            if (!_PyJit_IsSpecialName(lookup->name) &&
                !(lookup->attribute.defining_class->tp_flags &
                  Py_TPFLAGS_IMMUTABLETYPE))
            {
                return load_plain_value(r, lookup);
            }
            return load_constant(r, lookup, value);
        case ATTRIBUTE_OTHER_VALUE:
            return load_constant(r, lookup, value);
        case ATTRIBUTE_CLASS_METHOD: {
            PyObject *function =
                _PyRecorder_UnwrapFunction(r, value, WRAPPED_OFFSET);
            return function != NULL &&
                   load_bound_method(r, lookup, function, true);
        }
        case ATTRIBUTE_STATIC_METHOD: {
            PyObject *function =
                _PyRecorder_UnwrapFunction(r, value, WRAPPED_OFFSET);
            return function != NULL && load_constant(r, lookup, function);
        }
        case ATTRIBUTE_FUNCTION:
        case ATTRIBUTE_BUILTIN_METHOD:
            if (lookup->receiver_is_class) {
                return load_constant(r, lookup, value);
            }
            return (lookup->attribute.kind == ATTRIBUTE_FUNCTION ||
                    PyType_IsSubtype(lookup->type, PyDescr_TYPE(value))) &&
                   load_bound_method(r, lookup, value, false);
        case ATTRIBUTE_PROPERTY:
            return lookup->receiver_is_class
                       ? load_constant(r, lookup, value)
                       : inline_descriptor_get(r, lookup);
        default:
            return inline_descriptor_get(r, lookup);
    }
}

static bool
load_from_class(Recorder *r, Lookup *lookup)
{
    _PyJitAttribute metaclass_attribute;
    lookup->receiver_is_class = true;
    lookup->type = (PyTypeObject *)get_runtime_value(r, 0);
    return guard_is_class(r, 0) &&
           _PyRecorder_ResolveAttribute(r, get_runtime_type(r, 0), NULL,
                                        lookup->name, ACCESS_LOAD,
                                        &metaclass_attribute) &&
           !metaclass_attribute.is_data_descriptor &&
           _PyRecorder_ResolveAttribute(r, lookup->type, NULL, lookup->name,
                                        ACCESS_LOAD, &lookup->attribute) &&
           load_class_attribute(r, lookup);
}

static bool
load_from_instance(Recorder *r, const Lookup *lookup)
{
    PyObject *owner = get_runtime_value(r, 0);
    if (uses_inline_values(owner)) {
        int offset = lookup->attribute.offset;
        EMIT(_GUARD_VALUES_VALID, 0, 0);
        if (lookup->attribute.storage != STORAGE_INLINE_VALUE) {
            _PyJit_DependOnMissingKey(r->executor, lookup->type, lookup->name);
        }
        else if (FIELD_AT(owner, offset) != NULL) {
            EMIT(_LOAD_ATTR_INSTANCE_VALUE, 0, INLINE_VALUE_INDEX(offset));
            return finish_load(r, lookup);
        }
        else if (!_PyRecorder_GuardFieldIsNull(r, 0, offset)) {
            return false;
        }
    }
    else if (lookup->attribute.storage != STORAGE_NONE) {
        if (!has_intrinsic_dict_access(lookup->type)) {
            return false;
        }
        if (!_PyJit_LacksAttribute(owner, lookup->name)) {
            if (!_PyRecorder_SpeculateDictIndex(r, _LOAD_ATTR_FROM_DICT,
                                                lookup->name))
            {
                EMIT_INTRINSIC(LoadDictAttribute, 1, lookup->name);
            }
            return finish_load(r, lookup);
        }
        EMIT(_GUARD_NOT_SHADOWED, 0, lookup->name);
    }
    if (lookup->attribute.kind != ATTRIBUTE_ABSENT) {
        return load_class_attribute(r, lookup);
    }
    Argument arguments[] = {make_operand_argument(r, 0),
                            make_constant_argument(lookup->name)};
    return lookup->has_getattr_hook &&
           _PyRecorder_InlineMethod(
               r, _PyType_Lookup(lookup->type, &_Py_ID(__getattr__)), 1,
               get_shim_kind(lookup), 2, arguments);
}

/* Loads a field of a named tuple. */
static bool
load_tuple_field(Recorder *r, const _PyJitAttribute *attribute)
{
    PyObject *owner = get_runtime_value(r, 0);
    if (attribute->kind != ATTRIBUTE_TUPLE_FIELD || !PyTuple_Check(owner)) {
        return false;
    }
    size_t index = ((_PyJitTupleGetter *)attribute->value)->index;
    if (index >= (size_t)Py_MIN(Py_SIZE(owner), JIT_ARGUMENTS)) {
        return false;
    }
    EMIT2(_GUARD_WORD, 0, Py_SIZE(owner), offsetof(PyVarObject, ob_size));
    EMIT(_KEEP_OPERAND, 1, OPERAND_PATH(0, TUPLE_ITEM_OFFSET(index)));
    return true;
}

/* Loads an attribute that a C function of its class computes. */
static bool
load_by_getter(Recorder *r, const Lookup *lookup)
{
    PyGetSetDescrObject *descriptor =
        (PyGetSetDescrObject *)lookup->attribute.value;
    if (descriptor == NULL || !Py_IS_TYPE(descriptor, &PyGetSetDescr_Type) ||
        descriptor->d_getset->get == NULL || lookup->for_call ||
        lookup->has_getattr_hook ||
        !PyType_IsSubtype(lookup->type, PyDescr_TYPE(descriptor)))
    {
        return false;
    }
    JIT_COUNT(rule_getter_called);
    EMIT2(_LOAD_ATTR_BY_GETTER, 0, descriptor, lookup->name);
    return true;
}

bool
_PyRecorder_LoadAttribute(Recorder *r)
{
    PyObject *owner = get_runtime_value(r, 0),
             *name = PyTuple_GET_ITEM(r->code->co_names, r->oparg >> 1);
    PyTypeObject *type = Py_TYPE(owner);
    Lookup lookup = {name, type, .for_call = r->oparg & 1, .popped = 1};
    if (!guard_type(r, 0)) {
        return record_fallback_reason(r, REASON_CLASS_MODIFIED);
    }
    if (type->tp_getattro == PyType_Type.tp_getattro && PyType_Check(owner)) {
        return load_from_class(r, &lookup);
    }
    if (!_PyRecorder_ResolveAttribute(r, type, NULL, name, ACCESS_LOAD,
                                      &lookup.attribute))
    {
        return false;
    }
    const _PyJitAttribute *attribute = &lookup.attribute;
    if (type == &PyModule_Type && attribute->kind == ATTRIBUTE_ABSENT) {
        PyObject *dict = _PyModule_GetDict(owner);
        EMIT2(_GUARD_WORD, 0, dict, offsetof(PyModuleObject, md_dict));
        return _PyRecorder_LoadItem(r, dict, name, 1) &&
               finish_load(r, &lookup);
    }
    lookup.has_getattr_hook = type->tp_getattro != PyObject_GenericGetAttr;
    if (!_PyJit_UsesGenericGetAttr(type)) {
        return false;
    }
    if (attribute->storage == STORAGE_SLOT) {
        EMIT(_LOAD_ATTR_SLOT, 0, attribute->offset);
        return finish_load(r, &lookup);
    }
    if (load_tuple_field(r, attribute)) {
        return finish_load(r, &lookup);
    }
    Py_ssize_t offset = _PyJit_GetGetterOffset(attribute->value, owner);
    if (offset != 0 && JIT_ON(quiet_operations)) {
        EMIT_INTRINSIC(LoadField, 1, offset);
        return finish_load(r, &lookup);
    }
    if (name == &_Py_ID(__class__) && _PyJit_HasPlainClassAttribute(type)) {
        return load_constant(r, &lookup, (PyObject *)type);
    }
    if (load_by_getter(r, &lookup)) {
        return true;
    }
    /* A data descriptor takes precedence in a load only if it has __get__. */
    return attribute->is_data_descriptor &&
                   attribute->kind != ATTRIBUTE_OTHER_VALUE
               ? load_class_attribute(r, &lookup)
               : load_from_instance(r, &lookup);
}

bool
_PyRecorder_InlineGetattrCall(Recorder *r, const Call *call)
{
    Lookup lookup = {call->arguments[1].object,
                     Py_TYPE(call->arguments[0].object),
                     .popped = call->popped, .receiver_depth = 1};
    bool is_inlined = lookup.type->tp_getattro == PyObject_GenericGetAttr &&
                      _PyRecorder_GuardNamedDescriptor(r, call, ACCESS_LOAD,
                                                       &lookup.attribute) &&
                      inline_descriptor_get(r, &lookup);
    if (is_inlined) {
        JIT_COUNT(rule_computed_attribute);
    }
    return is_inlined;
}

/* super() */

/* The stack has `super`, the class, and the receiver. */
bool
_PyRecorder_LoadSuper(Recorder *r)
{
    PyObject *receiver = get_runtime_value(r, 0),
             *cls = get_runtime_value(r, 1);
    Lookup lookup = {
        PyTuple_GET_ITEM(r->code->co_names, r->oparg >> 2),
        .receiver_is_class =
            PyType_Check(receiver) && PyType_Check(cls) &&
            PyType_IsSubtype((PyTypeObject *)receiver, (PyTypeObject *)cls),
        .for_call = r->oparg & 1, .popped = 3};
    lookup.type = lookup.receiver_is_class ? (PyTypeObject *)receiver
                                           : Py_TYPE(receiver);
    EMIT(_GUARD_IS, 2, &PySuper_Type);
    if (!JIT_ON(super) || !PyType_Check(cls) || !guard_is_class(r, 1) ||
        (PyType_Check(receiver) && !guard_is_class(r, 0)) ||
        (!lookup.receiver_is_class && !guard_type(r, 0)))
    {
        return false;
    }
    /* The attribute is absent for a proxy. */
    if (!_PyRecorder_ResolveAttribute(r, lookup.type, cls, lookup.name,
                                      ACCESS_LOAD, &lookup.attribute) ||
        !load_class_attribute(r, &lookup))
    {
        return false;
    }
    if (r->outcome == OUTCOME_DONE) {
        JIT_COUNT(rule_super_resolved);
    }
    return true;
}

#endif /* _Py_JIT */
