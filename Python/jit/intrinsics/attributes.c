/* Attribute intrinsics: access to an instance dict, and cached access to any
   type for megamorphic sites. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/attribute_cache.h"
#  include "jit/intrinsics/attribute_resolver.h"
#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_instance.h"
#  include "pycore_typeobject.h"

/* Instance dicts. The type has a dict, and no data descriptor for `name`. */

static PyObject *
get_instance_dict(PyObject *op)
{
    return Py_TYPE(op)->tp_flags & Py_TPFLAGS_MANAGED_DICT
               ? (PyObject *)_PyObject_GetManagedDict(op)
               : FIELD_AT(op, Py_TYPE(op)->tp_dictoffset);
}

static _PyJitTristate
lookup_in_instance_dict(PyObject *op, PyObject *name, PyObject ***value)
{
    PyObject *dict = get_instance_dict(op);
    if (dict == NULL) {
        bool is_inline = Py_TYPE(op)->tp_flags & Py_TPFLAGS_INLINE_VALUES;
        return is_inline && _PyObject_InlineValues(op)->valid
                   ? TRISTATE_UNKNOWN
                   : TRISTATE_FALSE;
    }
    return _PyJit_FindName(dict, name, value);
}

bool
_PyJit_LacksAttribute(PyObject *op, PyObject *name)
{
    PyObject **value;
    return lookup_in_instance_dict(op, name, &value) == TRISTATE_FALSE;
}

INTRINSIC(LoadDictAttribute, 1, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    PyObject **value = NULL;
    return lookup_in_instance_dict(top[-1], (PyObject *)extra, &value) ==
                   TRISTATE_TRUE
               ? *value
               : NULL;
}

INTRINSIC(StoreInDict, 2, NULL, INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    PyTypeObject *type = Py_TYPE(top[-1]);
    PyObject *dict = get_instance_dict(top[-1]), *name = (PyObject *)extra;
    if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES ||
        !(type->tp_flags & Py_TPFLAGS_HEAPTYPE))
    {
        return dict ? _PyJit_TryStoreInDict(dict, name, top[-2]) : NULL;
    }
    /* No trace depends on the shared keys of a class without inline values. */
    PyObject **value;
    if (lookup_in_instance_dict(top[-1], name, &value) == TRISTATE_FALSE &&
        (dict == NULL || !_PyJit_GetDictWatchers(dict)))
    {
        int status = dict ? PyDict_SetItem(dict, name, top[-2])
                          : PyObject_GenericSetAttr(top[-1], name, top[-2]);
        return _PyJit_ClearErrorIfNull(status < 0 ? NULL : Py_None);
    }
    return _PyJit_TryStoreInDict(dict, name, top[-2]);
}

/* Cached access to an object of any type */

typedef _PyJitCacheEntry CacheEntry;

/* Returns NULL unless `type` uses object.__getattribute__. */
static inline const CacheEntry *
get_cache_entry(PyTypeObject *type, PyObject *name)
{
    const CacheEntry *entry = _PyJit_GetCacheEntry(type, name);
    return entry && entry->access != CACHED_OVERRIDDEN ? entry : NULL;
}

bool
_PyJit_HasPlainClassAttribute(PyTypeObject *type)
{
    if (type->tp_getattro != PyObject_GenericGetAttr) {
        return type == &PyType_Type;
    }
    const CacheEntry *entry = get_cache_entry(type, &_Py_ID(__class__));
    return entry != NULL && entry->class_value != NULL &&
           Py_IS_TYPE(entry->class_value, &PyGetSetDescr_Type) &&
           ((PyGetSetDescrObject *)entry->class_value)->d_getset ==
               PyBaseObject_Type.tp_getset;
}

/* On TRISTATE_TRUE, `*result` is the instance attribute. On TRISTATE_FALSE, it
   is the class attribute, or NULL. */
static inline _PyJitTristate
lookup_attribute(PyObject *op, PyObject *name, PyObject **result)
{
    PyTypeObject *type = Py_TYPE(op);
    const CacheEntry *entry = get_cache_entry(type, name);
    if (entry == NULL || (entry->access != CACHED_SLOT &&
                          is_data_descriptor(entry->class_value)))
    {
        return TRISTATE_UNKNOWN;
    }
    PyObject *instance_value = NULL, **value_address;
    if (entry->access == CACHED_SLOT ||
        (get_shared_keys(type) && _PyObject_InlineValues(op)->valid))
    {
        instance_value = entry->offset ? FIELD_AT(op, entry->offset) : NULL;
    }
    else if (type->tp_dictoffset != 0) {
        _PyJitTristate status =
            lookup_in_instance_dict(op, name, &value_address);
        if (status == TRISTATE_UNKNOWN) {
            return status;
        }
        instance_value = status == TRISTATE_TRUE ? *value_address : NULL;
    }
    *result = instance_value                 ? instance_value
              : entry->access == CACHED_SLOT ? NULL
                                             : entry->class_value;
    return instance_value != NULL;
}

/* The attribute of a class, unless its metaclass has one of that name too. */
static PyObject *
lookup_in_class(PyObject *op, PyObject *name)
{
    PyTypeObject *metaclass = Py_TYPE(op);
    if (metaclass->tp_getattro != PyType_Type.tp_getattro || !PyType_Check(op))
    {
        return NULL;
    }
    const CacheEntry *entry = _PyJit_GetCacheEntry(metaclass, name);
    if (entry == NULL || entry->class_value != NULL) {
        return NULL;
    }
    entry = _PyJit_GetCacheEntry((PyTypeObject *)op, name);
    return entry ? entry->class_value : NULL;
}

/* Whether the inline values of `op` are valid, and still lack the name. */
static inline bool
is_unshadowed(PyObject *op, const CacheEntry *entry)
{
    return entry->access == CACHED_CLASS_VALUE ||
           (entry->access == CACHED_UNSHADOWED_VALUE &&
            _PyObject_InlineValues(op)->valid &&
            ((PyHeapTypeObject *)Py_TYPE(op))->ht_cached_keys->dk_nentries ==
                entry->shared_key_count);
}

static inline bool
is_method(PyObject *attribute)
{
    return PyFunction_Check(attribute) ||
           Py_IS_TYPE(attribute, &PyMethodDescr_Type);
}

/* These are a function's __name__, and the __dict__ that a class has by
   default. */
Py_ssize_t
_PyJit_GetGetterOffset(PyObject *descriptor, PyObject *op)
{
    if (descriptor == NULL || !Py_IS_TYPE(descriptor, &PyGetSetDescr_Type) ||
        !PyObject_TypeCheck(op, PyDescr_TYPE(descriptor)))
    {
        return 0;
    }
    if (PyDescr_TYPE(descriptor) == &PyFunction_Type) {
        return PyDescr_NAME(descriptor) == &_Py_ID(__name__)
                   ? offsetof(PyFunctionObject, func_name)
                   : 0;
    }
    return ((PyGetSetDescrObject *)descriptor)->d_getset->get ==
                       _PyInstance_Slots.get_dict &&
                   (Py_TYPE(op)->tp_flags & Py_TPFLAGS_MANAGED_DICT)
               ? MANAGED_DICT_OFFSET
               : 0;
}

INTRINSIC(LoadField, 1, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    return FIELD_AT(top[-1], (Py_ssize_t)extra);
}

/* Loads through the built-in data descriptors that only read memory. */
static Py_NO_INLINE PyObject *
load_builtin_descriptor(PyObject *op, PyObject *name)
{
    PyTypeObject *type = Py_TYPE(op);
    if (name == &_Py_ID(__class__)) {
        return _PyJit_HasPlainClassAttribute(type) ? Py_NewRef(type) : NULL;
    }
    if (name == &_Py_ID(__name__) &&
        type->tp_getattro == PyType_Type.tp_getattro && PyType_Check(op))
    {
        return type == &PyType_Type || _PyType_Lookup(type, name) ==
                                           _PyType_Lookup(&PyType_Type, name)
                   ? _PyJit_ClearErrorIfNull(
                         PyType_GetName((PyTypeObject *)op))
                   : NULL;
    }
    const CacheEntry *entry = get_cache_entry(type, name);
    Py_ssize_t offset =
        entry ? _PyJit_GetGetterOffset(entry->class_value, op) : 0;
    if (offset != 0) {
        return Py_XNewRef(FIELD_AT(op, offset));
    }
    PyMemberDescrObject *member =
        entry ? (PyMemberDescrObject *)entry->class_value : NULL;
    return member != NULL && Py_IS_TYPE(member, &PyMemberDescr_Type) &&
                   !(member->d_member->flags & Py_AUDIT_READ) &&
                   PyObject_TypeCheck(op, PyDescr_TYPE(member))
               ? _PyJit_ClearErrorIfNull(
                     PyMember_GetOne((char *)op, member->d_member))
               : NULL;
}

static inline PyObject *
load_attribute(PyObject *op, PyObject *name, PyObject *default_value)
{
    PyObject *attribute;
    _PyJitTristate is_instance_value = lookup_attribute(op, name, &attribute);
    if (is_instance_value == TRISTATE_UNKNOWN) {
        attribute = lookup_in_class(op, name);
        return attribute && (PyFunction_Check(attribute) ||
                             !Py_TYPE(attribute)->tp_descr_get)
                   ? Py_NewRef(attribute)
                   : load_builtin_descriptor(op, name);
    }
    if (attribute == NULL) {
        return Py_TYPE(op)->tp_getattro == PyObject_GenericGetAttr
                   ? Py_XNewRef(default_value)
                   : NULL;
    }
    descrgetfunc descr_get =
        is_instance_value ? NULL : Py_TYPE(attribute)->tp_descr_get;
    return descr_get == NULL ? Py_NewRef(attribute)
           : is_method(attribute)
               ? _PyJit_ClearErrorIfNull(
                     descr_get(attribute, op, (PyObject *)Py_TYPE(op)))
               : NULL;
}

INTRINSIC(LoadAnyAttribute, 1, NULL, INTRINSIC_BOUNDED_TIME)
{
    return load_attribute(top[-1], (PyObject *)extra, NULL);
}

static Py_NO_INLINE PyObject *
resolve_value(PyObject *op, PyObject *name)
{
    PyObject *attribute = NULL;
    _PyJitTristate is_instance_value = lookup_attribute(op, name, &attribute);
    if (is_instance_value == TRISTATE_UNKNOWN) {
        attribute = lookup_in_class(op, name);
        if (attribute != NULL && PyFunction_Check(attribute)) {
            return attribute;
        }
    }
    return is_instance_value == TRISTATE_TRUE ||
                   (attribute && Py_TYPE(attribute)->tp_descr_get == NULL)
               ? attribute
               : NULL;
}

/* Returns an attribute that the object or its class stores. */
INTRINSIC(LoadAnyValue, 1, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    PyObject *op = top[-1], *name = (PyObject *)extra;
    const CacheEntry *entry = _PyJit_GetCacheBucket(Py_TYPE(op), name);
    if (_PyJit_IsCacheHit(entry, Py_TYPE(op), name)) {
        if ((entry->access == CACHED_SLOT ||
             (entry->access == CACHED_INLINE_VALUE &&
              _PyObject_InlineValues(op)->valid)) &&
            FIELD_AT(op, entry->offset) != NULL)
        {
            return FIELD_AT(op, entry->offset);
        }
        if (entry->kind == ATTRIBUTE_PLAIN_VALUE && is_unshadowed(op, entry)) {
            return entry->class_value;
        }
    }
    return resolve_value(op, name);
}

static Py_NO_INLINE PyObject *
resolve_method(PyObject *op, PyObject *name)
{
    PyObject *attribute;
    return lookup_attribute(op, name, &attribute) == TRISTATE_FALSE &&
                   attribute != NULL && is_method(attribute)
               ? attribute
               : NULL;
}

/* Returns the unbound method, which takes the object as its first argument. */
INTRINSIC(LoadAnyMethod, 1, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    PyObject *op = top[-1], *name = (PyObject *)extra;
    const CacheEntry *entry = _PyJit_GetCacheBucket(Py_TYPE(op), name);
    return _PyJit_IsCacheHit(entry, Py_TYPE(op), name) &&
                   entry->kind == ATTRIBUTE_FUNCTION &&
                   is_unshadowed(op, entry)
               ? entry->class_value
               : resolve_method(op, name);
}

/* Returns a class method, bound to the class `top[-1]`. */
INTRINSIC(LoadAnyClassMethod, 1, &PyMethod_Type, INTRINSIC_BOUNDED_TIME)
{
    PyObject *attribute = lookup_in_class(top[-1], (PyObject *)extra);
    PyObject *function =
        attribute && Py_IS_TYPE(attribute, &PyClassMethod_Type)
            ? ((_PyJitFunctionWrapper *)attribute)->callable
            : NULL;
    return function ? _PyJit_ClearErrorIfNull(PyMethod_New(function, top[-1]))
                    : NULL;
}

PyObject *
_PyJit_FindGetter(PyObject *op, PyObject *name)
{
    const CacheEntry *entry = get_cache_entry(Py_TYPE(op), name);
    if (entry == NULL || entry->kind != ATTRIBUTE_PROPERTY ||
        entry->has_getattr_hook)
    {
        return NULL;
    }
    PyObject *getter = ((_PyPropertyObject *)entry->class_value)->prop_get;
    return getter && _PyJit_IsPlainFunction(getter) ? getter : NULL;
}

/* Returns True, False, or NULL if only arbitrary code can tell. */
static inline PyObject *
test_attribute(PyObject *op, PyObject *name)
{
    PyObject *attribute;
    _PyJitTristate is_instance_value = lookup_attribute(op, name, &attribute);
    if (is_instance_value == TRISTATE_UNKNOWN) {
        return NULL;
    }
    if (attribute == NULL) {
        return Py_TYPE(op)->tp_getattro == PyObject_GenericGetAttr ? Py_False
                                                                   : NULL;
    }
    return is_instance_value || !Py_TYPE(attribute)->tp_descr_get ||
                   PyFunction_Check(attribute)
               ? Py_True
               : NULL;
}

/* Likewise for a class, a module or a bound method, which have lookups of
   their own. */
static Py_NO_INLINE PyObject *
test_delegated_attribute(PyObject *op, PyObject *name)
{
    PyTypeObject *type = Py_TYPE(op);
    const CacheEntry *entry = _PyJit_GetCacheEntry(type, name);
    if (entry == NULL || entry->class_value != NULL) {
        return NULL;
    }
    if (type == &PyMethod_Type) {
        return test_attribute(PyMethod_GET_FUNCTION(op), name);
    }
    if (type == &PyModule_Type) {
        PyObject **value;
        _PyJitTristate status = lookup_in_instance_dict(op, name, &value);
        return status == TRISTATE_TRUE ? Py_True
               : status == TRISTATE_FALSE &&
                       _PyJit_LacksAttribute(op, &_Py_ID(__getattr__))
                   ? Py_False
                   : NULL;
    }
    entry = type->tp_getattro == PyType_Type.tp_getattro && PyType_Check(op)
                ? _PyJit_GetCacheEntry((PyTypeObject *)op, name)
                : NULL;
    return entry == NULL                ? NULL
           : entry->class_value == NULL ? Py_False
           : entry->kind == ATTRIBUTE_OTHER_DESCRIPTOR
               ? (Py_TYPE(entry->class_value)->tp_descr_get ? NULL : Py_True)
           : entry->kind == ATTRIBUTE_CLASS_METHOD ||
                   entry->kind == ATTRIBUTE_STATIC_METHOD
               ? (((_PyJitFunctionWrapper *)entry->class_value)->callable
                      ? Py_True
                      : NULL)
               : Py_True;
}

INTRINSIC(GetAttr, -1, NULL, INTRINSIC_BOUNDED_TIME)
{
    PyObject *const *args = top - extra,
                    *default_value = extra == 3 ? args[2] : NULL;
    PyObject *value = load_attribute(args[0], args[1], default_value);
    return value == NULL && default_value != NULL &&
                   test_delegated_attribute(args[0], args[1]) == Py_False
               ? Py_NewRef(default_value)
               : value;
}

INTRINSIC(HasAttr, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    PyObject *result = test_attribute(top[-2], top[-1]);
    return result ? result : test_delegated_attribute(top[-2], top[-1]);
}

static PyObject *
require_missing_attribute(PyObject *op, PyObject *name)
{
    return test_attribute(op, name) == Py_False ? Py_None : NULL;
}

INTRINSIC(RequireMissingAttribute, 1, NULL, INTRINSIC_LOOKUP)
{
    return require_missing_attribute(top[-1], (PyObject *)extra);
}

INTRINSIC(RequireMissingName, 2, NULL, INTRINSIC_LOOKUP)
{
    return require_missing_attribute(top[-2], top[-1]);
}

/* Returns NULL unless `op` itself stores the attribute. */
static inline const CacheEntry *
get_entry_for_store(PyObject *op, PyObject *name)
{
    const CacheEntry *entry =
        Py_TYPE(op)->tp_setattro == PyObject_GenericSetAttr
            ? get_cache_entry(Py_TYPE(op), name)
            : NULL;
    return entry == NULL || (entry->access != CACHED_SLOT &&
                             is_data_descriptor(entry->class_value))
               ? NULL
               : entry;
}

/* Returns the value of a slot or an inline value that it has cleared. */
INTRINSIC(DeleteAnyAttribute, 1, NULL,
          INTRINSIC_MUTATES | INTRINSIC_STORES_FIELDS | INTRINSIC_LOOKUP)
{
    PyObject *op = top[-1];
    const CacheEntry *entry = get_entry_for_store(op, (PyObject *)extra);
    if (entry == NULL || entry->offset == 0 ||
        (entry->access != CACHED_SLOT && !_PyJit_HasOnlyValues(op)))
    {
        return NULL;
    }
    PyObject *old_value = FIELD_AT(op, entry->offset);
    FIELD_AT(op, entry->offset) = NULL;
    if (old_value != NULL && entry->access != CACHED_SLOT) {
        PyDictValues *values = _PyObject_InlineValues(op);
        uint8_t *order = get_insertion_order_array(values);
        int kept_count = 0;
        for (int i = 0; i < values->size; i++) {
            order[kept_count] = order[i];
            kept_count += order[i] != INLINE_VALUE_INDEX(entry->offset);
        }
        values->size = (uint8_t)kept_count;
    }
    return old_value;
}

static inline PyObject *
store_attribute(PyObject *op, PyObject *name, PyObject *value)
{
    const CacheEntry *entry = get_entry_for_store(op, name);
    if (entry == NULL) {
        return NULL;
    }
    if (entry->access != CACHED_SLOT &&
        (entry->offset == 0 || !_PyJit_HasOnlyValues(op)))
    {
        PyObject *dict =
            Py_TYPE(op)->tp_dictoffset ? get_instance_dict(op) : NULL;
        return dict ? _PyJit_TryStoreInDict(dict, name, value) : NULL;
    }
    PyObject *old_value = FIELD_AT(op, entry->offset);
    FIELD_AT(op, entry->offset) = Py_NewRef(value);
    if (old_value == NULL && entry->access != CACHED_SLOT) {
        _PyDictValues_AddToInsertionOrder(_PyObject_InlineValues(op),
                                          INLINE_VALUE_INDEX(entry->offset));
    }
    return old_value ? old_value : Py_None;
}

INTRINSIC(StoreAnyAttribute, 2, NULL,
          INTRINSIC_MUTATES | INTRINSIC_STORES_FIELDS | INTRINSIC_BOUNDED_TIME)
{
    return store_attribute(top[-1], (PyObject *)extra, top[-2]);
}

/* Returns the immortal interned string equal to `name`, which a dict can
   keep, or `name` if there is none. */
static inline PyObject *
get_immortal_name(PyObject *name)
{
    PyObject **interned;
    return !_Py_IsImmortal(name) &&
                   _PyJit_FindName(
                       _Py_INTERP_CACHED_OBJECT(_PyJit_State.interpreter,
                                                interned_strings),
                       name, &interned) == TRISTATE_TRUE &&
                   _Py_IsImmortal(*interned)
               ? *interned
               : name;
}

INTRINSIC(SetAttr, 3, NULL,
          INTRINSIC_MUTATES | INTRINSIC_STORES_FIELDS | INTRINSIC_BOUNDED_TIME)
{
    PyObject *name = get_immortal_name(top[-2]);
    return _Py_IsImmortal(name) ? store_attribute(top[-3], name, top[-1])
                                : NULL;
}

#endif /* _Py_JIT */
