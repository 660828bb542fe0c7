/* Intrinsics for type checks: isinstance() and class patterns. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/attribute_cache.h"
#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_moduleobject.h"
#  include "pycore_typeobject.h"

/* Whether `cls` is a class whose metaclass has the method `name` from type. */
static inline bool
inherits_from_type(PyObject *cls, PyObject *name)
{
    return PyType_CheckExact(cls) ||
           (PyType_Check(cls) && _PyType_Lookup(Py_TYPE(cls), name) ==
                                     _PyType_Lookup(&PyType_Type, name));
}

bool
_PyJit_HasPlainInstanceCheck(PyObject *cls)
{
    return inherits_from_type(cls, &_Py_ID(__instancecheck__));
}

/* It differs from every name that may later have the same address. */
#  define GET_CLASS_KEY(cls) ((PyObject *)((uintptr_t)(cls) | 1))

/* Another class at the address of `cls` has the same result: it cannot be in
   the MRO of an older version. */
static Py_NO_INLINE PyObject *
fill_isinstance_entry(PyTypeObject *type, PyObject *cls)
{
    PyObject *result = PyType_IsSubtype(type, (PyTypeObject *)cls) ? Py_True
                       : _PyJit_HasPlainClassAttribute(type)       ? Py_False
                                                                   : NULL;
    if (type->tp_version_tag != 0) {
        *_PyJit_GetCacheBucket(type, cls) = (_PyJitCacheEntry){
            GET_CLASS_KEY(cls), result, type->tp_version_tag};
    }
    return result;
}

static inline PyObject *
check_instance(PyObject *op, PyObject *const *classes, Py_ssize_t count)
{
    PyTypeObject *type = Py_TYPE(op);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *cls = classes[i];
        if (cls == (PyObject *)type) {
            return Py_True;
        }
        if (!_PyJit_HasPlainInstanceCheck(cls)) {
            return NULL;
        }
        const _PyJitCacheEntry *entry = _PyJit_GetCacheBucket(type, cls);
        PyObject *result = _PyJit_IsCacheHit(entry, type, GET_CLASS_KEY(cls))
                               ? entry->class_value
                               : fill_isinstance_entry(type, cls);
        if (result != Py_False) {
            return result;
        }
    }
    return Py_False;
}

INTRINSIC(IsInstance, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    return PyTuple_CheckExact(top[-1])
               ? check_instance(top[-2], _PyTuple_ITEMS(top[-1]),
                                Py_SIZE(top[-1]))
               : check_instance(top[-2], top - 1, 1);
}

INTRINSIC(IsInstanceOfAny, -1, &PyBool_Type, INTRINSIC_LOOKUP)
{
    return check_instance(*(top - extra), top - extra + 1,
                          (Py_ssize_t)extra - 1);
}

INTRINSIC(IsSubclass, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    bool is_tuple = PyTuple_CheckExact(top[-1]);
    PyObject *const *classes = is_tuple ? _PyTuple_ITEMS(top[-1]) : top - 1;
    for (Py_ssize_t i = 0; i < (is_tuple ? Py_SIZE(top[-1]) : 1); i++) {
        if (!PyType_Check(top[-2]) ||
            !inherits_from_type(classes[i], &_Py_ID(__subclasscheck__)))
        {
            return NULL;
        }
        if (PyType_IsSubtype((PyTypeObject *)top[-2],
                             (PyTypeObject *)classes[i]))
        {
            return Py_True;
        }
    }
    return Py_False;
}

/* Looks `name` up in `cls`. Returns NULL if the metaclass could intercept
   it. */
static PyObject *
lookup_class_attribute(PyObject *cls, PyObject *name)
{
    bool is_plain = PyType_CheckExact(cls) ||
                    (PyType_Check(cls) &&
                     Py_TYPE(cls)->tp_getattro == PyType_Type.tp_getattro &&
                     _PyType_Lookup(Py_TYPE(cls), name) == NULL);
    return is_plain ? _PyType_Lookup((PyTypeObject *)cls, name) : NULL;
}

/* Abstract base classes */

static _PyJitTristate
lookup_in_abc_cache(PyObject *set, PyTypeObject *type)
{
    return set == NULL ? TRISTATE_FALSE
                       : _PyJit_FindReferent(set, (PyObject *)type);
}

/* Falls back unless the type is in the ABC's positive or negative cache. */
INTRINSIC(AbcInstanceCheck, 4, &PyBool_Type, INTRINSIC_LOOKUP)
{
    const _PyJitAbcState *state =
        _PyModule_GetState(PyCFunction_GET_SELF(top[-4]));
    PyObject *cls = top[-2];
    PyTypeObject *type = Py_TYPE(top[-1]);
    const _PyJitAbcData *data =
        _PyJit_HasPlainClassAttribute(type)
            ? (_PyJitAbcData *)lookup_class_attribute(cls, &_Py_ID(_abc_impl))
            : NULL;
    if (data == NULL || data->ob_base.ob_type != state->data_type) {
        return NULL;
    }
    _PyJitTristate status = lookup_in_abc_cache(data->cache, type);
    if (status != TRISTATE_FALSE) {
        return status == TRISTATE_TRUE ? Py_True : NULL;
    }
    return data->negative_cache_version == state->invalidation_counter &&
                   lookup_in_abc_cache(data->negative_cache, type) ==
                       TRISTATE_TRUE
               ? Py_False
               : NULL;
}

/* Patterns */

bool
_PyJit_ListPatternNames(PyObject *cls, Py_ssize_t positional_count,
                        PyObject *keywords, PyObject **names)
{
    PyObject *match_args =
        positional_count > 0
            ? lookup_class_attribute(cls, &_Py_ID(__match_args__))
            : NULL;
    if (positional_count > 0 &&
        !(match_args && PyTuple_CheckExact(match_args) &&
          Py_SIZE(match_args) >= positional_count))
    {
        return false;
    }
    for (Py_ssize_t i = 0; i < positional_count + Py_SIZE(keywords); i++) {
        PyObject *name = names[i] =
            i < positional_count
                ? PyTuple_GET_ITEM(match_args, i)
                : PyTuple_GET_ITEM(keywords, i - positional_count);
        bool is_unique =
            PyUnicode_CheckExact(name) && PyUnicode_CHECK_INTERNED(name);
        for (Py_ssize_t j = 0; j < i; j++) {
            is_unique &= names[j] != name;
        }
        if (!is_unique) {
            return false;
        }
    }
    return true;
}

INTRINSIC(MatchClass, 3, NULL, INTRINSIC_BOUNDED_TIME)
{
    PyObject *subject = top[-3], *cls = top[-2], *names[JIT_ARGUMENTS];
    PyObject *is_instance =
        PyType_Check(cls) ? check_instance(subject, &cls, 1) : NULL;
    if (is_instance != Py_True) {
        return is_instance ? Py_None : NULL;
    }
    Py_ssize_t count = (Py_ssize_t)extra + Py_SIZE(top[-1]);
    /* As in `case int(number)`. Some built-in tuples have __match_args__. */
    if (extra == 1 && count == 1 &&
        (((PyTypeObject *)cls)->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) &&
        (((PyTypeObject *)cls)->tp_flags & _Py_TPFLAGS_MATCH_SELF) &&
        !PyTuple_Check(subject))
    {
        return _PyJit_ClearErrorIfNull(_PyTuple_FromArray(&subject, 1));
    }
    if (count > JIT_ARGUMENTS ||
        !_PyJit_ListPatternNames(cls, (Py_ssize_t)extra, top[-1], names))
    {
        return NULL;
    }
    PyObject *values = _PyJit_ClearErrorIfNull(PyTuple_New(count));
    for (Py_ssize_t i = 0; values != NULL && i < count; i++) {
        PyObject *value =
            _PyJit_LoadAnyAttribute.run(&subject + 1, (uintptr_t)names[i]);
        PyTuple_SET_ITEM(values, i, value);
        if (value == NULL) {
            Py_CLEAR(values);
        }
    }
    return values;
}

#endif /* _Py_JIT */
