/* Intrinsics on dicts and sets.

   A lookup does not escape unless comparing a key runs arbitrary code. These
   follow the hash table's own probe sequence, and fall back at such a key. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_long.h"
#  include "pycore_pyhash.h"
#  include "pycore_setobject.h"

/* These two bound the time that a tuple takes to hash and compare. */
#  define MAX_NESTING 3
#  define MAX_TUPLE_LENGTH 32

static inline bool
is_number(PyTypeObject *type)
{
    return type == &PyLong_Type || type == &PyBool_Type ||
           type == &PyFloat_Type;
}

/* Whether comparing `op`, and hashing it if `is_hashed`, runs no arbitrary
   code. */
static bool
is_non_escaping_key(PyObject *op, bool is_hashed, int nesting)
{
    PyTypeObject *type = Py_TYPE(op);
    if (type == &PyTuple_Type && nesting < MAX_NESTING &&
        Py_SIZE(op) <= MAX_TUPLE_LENGTH)
    {
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(op); i++) {
            PyObject *item = PyTuple_GET_ITEM(op, i);
            if (!PyLong_CheckExact(item) && !PyUnicode_CheckExact(item) &&
                !is_non_escaping_key(item, is_hashed, nesting + 1))
            {
                return false;
            }
        }
        return true;
    }
    return type == &PyUnicode_Type || is_number(type) || op == Py_None ||
           (compares_by_identity(type) &&
            (!is_hashed || type->tp_hash == PyBaseObject_Type.tp_hash));
}

static inline bool
is_compact_int(PyObject *op)
{
    return PyLong_CheckExact(op) && _PyLong_IsCompact((PyLongObject *)op);
}

/* Returns -1, or the hash of a key that needs no call to hash. */
static inline Py_ALWAYS_INLINE Py_hash_t
get_trivial_hash(PyObject *key)
{
    PyTypeObject *type = Py_TYPE(key);
    if (type == &PyUnicode_Type) {
        return _PyASCIIObject_CAST(key)->hash;
    }
    if (type == &PyLong_Type) {
        return _PyLong_IsNonNegativeCompact((PyLongObject *)key)
                   ? _PyLong_CompactValue((PyLongObject *)key)
                   : -1;
    }
    return type->tp_hash == PyBaseObject_Type.tp_hash &&
                   type->tp_richcompare == PyBaseObject_Type.tp_richcompare
               ? _Py_HashPointerRaw(key)
               : -1;
}

/* Returns -1 if hashing or comparing `key` could run arbitrary code. */
static inline Py_hash_t
hash_key(PyObject *key)
{
    Py_hash_t hash = get_trivial_hash(key);
    return hash == -1 && is_non_escaping_key(key, true, 0)
               ? Py_TYPE(key)->tp_hash(key)
               : hash;
}

/* Decides only for one object, or for two small ints, so it makes no call. */
static inline Py_ALWAYS_INLINE _PyJitTristate
compare_trivially(PyObject *key, PyObject *other)
{
    if (key == other) {
        return TRISTATE_TRUE;
    }
    return is_compact_int(key) && is_compact_int(other)
               ? _PyLong_CompactValue((PyLongObject *)key) ==
                     _PyLong_CompactValue((PyLongObject *)other)
               : TRISTATE_UNKNOWN;
}

static bool
have_same_referent(PyObject *key, PyObject *other)
{
    return PyWeakref_CheckRefExact(other) &&
           ((PyWeakReference *)key)->wr_object ==
               ((PyWeakReference *)other)->wr_object;
}

/* A lookup that modifies nothing also takes the key of a WeakKeyDictionary or
   a WeakSet: a weak reference to an object that compares by identity. */
static inline Py_hash_t
hash_key_for_load(PyObject *key)
{
    Py_hash_t hash = hash_key(key);
    if (hash != -1 || !PyWeakref_CheckRefExact(key)) {
        return hash;
    }
    PyObject *referent = ((PyWeakReference *)key)->wr_object;
    return referent != Py_None && Py_REFCNT(referent) > 0 &&
                   compares_by_identity(Py_TYPE(referent)) &&
                   hash_key(referent) != -1
               ? PyObject_Hash(key)
               : -1;
}

/* hash_key_for_load() accepts `key`. Identity implies equality, as in a
   container. */
static _PyJitTristate
compare_keys(PyObject *key, PyObject *other)
{
    PyTypeObject *type = Py_TYPE(key), *other_type = Py_TYPE(other);
    _PyJitTristate status = compare_trivially(key, other);
    if (status != TRISTATE_UNKNOWN) {
        return status;
    }
    if (type == other_type && type == &PyUnicode_Type) {
        return are_strings_equal(key, other);
    }
    if (is_number(type) && is_number(other_type)) {
        PyObject *result = _PyJit_CompareNumbers(
            COMPARISON_EQUALS, (PyObject *[]){key, other} + 2);
        return result ? result == Py_True : TRISTATE_UNKNOWN;
    }
    if (type == other_type && type == &PyTuple_Type) {
        status = TRISTATE_TRUE;
        for (Py_ssize_t i = 0; status == TRISTATE_TRUE &&
                               i < Py_MIN(Py_SIZE(key), Py_SIZE(other));
             i++)
        {
            PyObject *item = PyTuple_GET_ITEM(key, i),
                     *other_item = PyTuple_GET_ITEM(other, i);
            status = compare_trivially(item, other_item);
            if (status == TRISTATE_UNKNOWN) {
                status = compare_keys(item, other_item);
            }
        }
        return status == TRISTATE_TRUE ? Py_SIZE(key) == Py_SIZE(other)
                                       : status;
    }
    if (type == &_PyWeakref_RefType && have_same_referent(key, other)) {
        return TRISTATE_TRUE;
    }
    return other_type == &PyUnicode_Type || other_type == &PyTuple_Type ||
                   is_number(other_type) || compares_by_identity(other_type)
               ? TRISTATE_FALSE
               : TRISTATE_UNKNOWN;
}

static inline Py_ssize_t
get_entry_index(const PyDictKeysObject *keys, size_t bucket)
{
    const void *indices = keys->dk_indices;
    int log2 = DK_LOG_SIZE(keys);
    return log2 < 8    ? ((const int8_t *)indices)[bucket]
           : log2 < 16 ? ((const int16_t *)indices)[bucket]
           : log2 < 32 ? ((const int32_t *)indices)[bucket]
                       : ((const int64_t *)indices)[bucket];
}

/* On TRISTATE_TRUE, `*value` is the address of the value in the dict. */
static inline Py_ALWAYS_INLINE _PyJitTristate
probe_dict(PyObject *op, PyObject *key, Py_hash_t hash, PyObject ***value,
           _PyJitTristate (*compare)(PyObject *, PyObject *))
{
    PyDictObject *dict = (PyDictObject *)op;
    PyDictKeysObject *keys = dict->ma_keys;
    if (hash == -1) {
        return TRISTATE_UNKNOWN;
    }
    size_t mask = DK_SIZE(keys) - 1, perturbation = hash;
    for (size_t bucket = hash & mask;;
         bucket = (bucket * 5 + perturbation + 1) & mask)
    {
        Py_ssize_t index = get_entry_index(keys, bucket);
        perturbation >>= JIT_PERTURB_SHIFT;
        if (index == DKIX_EMPTY) {
            return TRISTATE_FALSE;
        }
        if (index < 0) {
            continue;
        }
        PyObject *other;
        Py_hash_t other_hash;
        if (DK_IS_UNICODE(keys)) {
            PyDictUnicodeEntry *entry = &DK_UNICODE_ENTRIES(keys)[index];
            other = entry->me_key;
            other_hash =
                other == key ? hash : _PyASCIIObject_CAST(other)->hash;
            *value = dict->ma_values ? &dict->ma_values->values[index]
                                     : &entry->me_value;
        }
        else {
            PyDictKeyEntry *entry = &DK_ENTRIES(keys)[index];
            other = entry->me_key;
            other_hash = entry->me_hash;
            *value = &entry->me_value;
        }
        _PyJitTristate status = other == key         ? TRISTATE_TRUE
                                : other_hash == hash ? compare(key, other)
                                                     : TRISTATE_FALSE;
        if (status != TRISTATE_FALSE) {
            return status == TRISTATE_TRUE ? **value != NULL
                                           : TRISTATE_UNKNOWN;
        }
    }
}

static _PyJitTristate
lookup_in_dict(PyObject *dict, PyObject *key, Py_hash_t hash,
               PyObject ***value)
{
    return probe_dict(dict, key, hash, value, compare_keys);
}

/* Most lookups end here. It makes no call, so its caller saves no register. */
static inline Py_ALWAYS_INLINE _PyJitTristate
lookup_trivially(PyObject *dict, PyObject *key, PyObject ***value)
{
    return probe_dict(dict, key, get_trivial_hash(key), value,
                      compare_trivially);
}

static inline Py_ALWAYS_INLINE _PyJitTristate
probe_set(PyObject *op, PyObject *key, Py_hash_t hash,
          _PyJitTristate (*compare)(PyObject *, PyObject *))
{
    PySetObject *set = (PySetObject *)op;
    if (hash == -1) {
        return TRISTATE_UNKNOWN;
    }
    size_t mask = set->mask, perturbation = hash;
    for (size_t bucket = hash & mask;;
         bucket = (bucket * 5 + perturbation + 1) & mask)
    {
        size_t last = bucket + JIT_SET_LINEAR_PROBES <= mask
                          ? bucket + JIT_SET_LINEAR_PROBES
                          : bucket;
        for (setentry *entry = set->table + bucket; entry <= set->table + last;
             entry++)
        {
            if (entry->key == NULL) {
                return TRISTATE_FALSE;
            }
            _PyJitTristate status = entry->hash == hash
                                        ? compare(key, entry->key)
                                        : TRISTATE_FALSE;
            if (status != TRISTATE_FALSE) {
                return status;
            }
        }
        perturbation >>= JIT_PERTURB_SHIFT;
    }
}

static _PyJitTristate
lookup_in_set(PyObject *set, PyObject *key)
{
    return probe_set(set, key, hash_key(key), compare_keys);
}

static _PyJitTristate
compare_referent(PyObject *key, PyObject *ref)
{
    return PyWeakref_CheckRefExact(ref) &&
                   ((PyWeakReference *)ref)->wr_object == key
               ? TRISTATE_TRUE
               : TRISTATE_UNKNOWN;
}

_PyJitTristate
_PyJit_FindReferent(PyObject *set, PyObject *key)
{
    return probe_set(set, key, hash_key(key), compare_referent);
}

static inline PyObject *
convert_tristate_to_bool(_PyJitTristate status, uintptr_t invert)
{
    return status == TRISTATE_UNKNOWN ? NULL : _PyJit_MakeBool(status, invert);
}

static Py_NO_INLINE PyObject *
get_item_by_equality(PyObject *dict, PyObject *key, PyObject *default_value)
{
    PyObject **value = NULL;
    _PyJitTristate status =
        probe_dict(dict, key, hash_key_for_load(key), &value, compare_keys);
    return status == TRISTATE_UNKNOWN ? NULL
           : status == TRISTATE_TRUE  ? *value
                                      : default_value;
}

static inline Py_ALWAYS_INLINE PyObject *
get_dict_item(PyObject *dict, PyObject *key, PyObject *default_value)
{
    PyObject **value = NULL;
    _PyJitTristate status = lookup_trivially(dict, key, &value);
    return status == TRISTATE_TRUE ? *value
           : status == TRISTATE_FALSE
               ? default_value
               : get_item_by_equality(dict, key, default_value);
}

PyObject *
_PyJit_TryStoreInDict(PyObject *op, PyObject *key, PyObject *item)
{
    PyDictObject *dict = (PyDictObject *)op;
    PyObject **value = NULL;
    Py_hash_t hash = hash_key(key);
    _PyJitTristate status =
        _PyJit_GetDictWatchers(op)
            ? TRISTATE_UNKNOWN
            : probe_dict(op, key, hash, &value, compare_keys);
    /* Traces depend on inline values, and on names being absent from shared
       keys. */
    if (status == TRISTATE_UNKNOWN ||
        (dict->ma_values != NULL &&
         (status == TRISTATE_FALSE || dict->ma_values->embedded)))
    {
        return NULL;
    }
    PyObject *old_value =
        status == TRISTATE_TRUE ? Py_NewRef(*value) : Py_None;
    bool is_atomic =
        !PyType_IS_GC(Py_TYPE(key)) && !PyType_IS_GC(Py_TYPE(item));
    if (status == TRISTATE_TRUE &&
        _PyJit_TryBumpDictVersion(_PyThreadState_GET(), op, is_atomic))
    {
        *value = Py_NewRef(item);
        _Py_DECREF_NO_DEALLOC(old_value);
    }
    else if (_PyDict_SetItem_KnownHash(op, key, item, hash) < 0) {
        Py_DECREF(old_value);
        return _PyJit_ClearErrorIfNull(NULL);
    }
    return old_value;
}

INTRINSIC(GetDictItem, 2, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    return get_dict_item(top[-2], top[-1], NULL);
}

INTRINSIC(DictGet, 2, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    return get_dict_item(top[-2], top[-1], Py_None);
}

INTRINSIC(DictGetOr, 3, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    return get_dict_item(top[-3], top[-2], top[-1]);
}

INTRINSIC(DictStore, 3, NULL, INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    return _PyJit_TryStoreInDict(top[-2], top[-1], top[-3]);
}

INTRINSIC(DictSetItem, 3, NULL, INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    return _PyJit_TryStoreInDict(top[-3], top[-2], top[-1]);
}

static PyObject *
build_dict(PyObject *const *keys, PyObject *const *values, int stride,
           Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!is_non_escaping_key(keys[i * stride], true, 0)) {
            return NULL;
        }
    }
    return _PyJit_ClearErrorIfNull(
        _PyDict_FromItems(keys, stride, values, stride, count));
}

INTRINSIC(BuildDict, -1, &PyDict_Type, INTRINSIC_BOUNDED_TIME)
{
    return build_dict(top - extra, top - extra + 1, 2, (Py_ssize_t)extra / 2);
}

INTRINSIC(BuildConstKeyDict, -1, &PyDict_Type, INTRINSIC_BOUNDED_TIME)
{
    return build_dict(_PyTuple_ITEMS(top[-1]), top - extra, 1,
                      (Py_ssize_t)extra - 1);
}

INTRINSIC(AddToDict, -1, NULL, INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    return _PyJit_TryStoreInDict(*(top - extra), top[-2], top[-1]);
}

static Py_NO_INLINE PyObject *
test_key_by_equality(PyObject *dict, PyObject *key, uintptr_t invert)
{
    PyObject **value;
    return convert_tristate_to_bool(
        lookup_in_dict(dict, key, hash_key_for_load(key), &value), invert);
}

static inline Py_ALWAYS_INLINE PyObject *
test_dict_key(PyObject *dict, PyObject *key, uintptr_t invert)
{
    PyObject **value;
    _PyJitTristate status = lookup_trivially(dict, key, &value);
    return status == TRISTATE_UNKNOWN ? test_key_by_equality(dict, key, invert)
                                      : _PyJit_MakeBool(status, invert);
}

INTRINSIC(ContainsInDict, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    return test_dict_key(top[-1], top[-2], extra);
}

INTRINSIC(DictContains, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    return test_dict_key(top[-2], top[-1], false);
}

INTRINSIC(RequireMissingKey, 2, NULL, INTRINSIC_LOOKUP)
{
    return test_dict_key(top[-2], top[-1], false) == Py_False ? Py_None : NULL;
}

static Py_NO_INLINE PyObject *
test_member_by_equality(PyObject *set, PyObject *key, uintptr_t invert)
{
    return convert_tristate_to_bool(
        probe_set(set, key, hash_key_for_load(key), compare_keys), invert);
}

INTRINSIC(ContainsInSet, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    _PyJitTristate status = probe_set(
        top[-1], top[-2], get_trivial_hash(top[-2]), compare_trivially);
    return status == TRISTATE_UNKNOWN
               ? test_member_by_equality(top[-1], top[-2], extra)
               : _PyJit_MakeBool(status, extra);
}

static PyObject *
add_to_set(PyObject *set, PyObject *key)
{
    _PyJitTristate status = lookup_in_set(set, key);
    if (status == TRISTATE_UNKNOWN ||
        (status == TRISTATE_FALSE && PySet_Add(set, key) < 0))
    {
        return _PyJit_ClearErrorIfNull(NULL);
    }
    return Py_None;
}

INTRINSIC(SetAdd, 2, NULL, INTRINSIC_LOOKUP)
{
    return add_to_set(top[-2], top[-1]);
}

INTRINSIC(AddToSet, -1, NULL, INTRINSIC_LOOKUP)
{
    return add_to_set(*(top - extra), top[-1]);
}

INTRINSIC(BuildSet, -1, &PySet_Type, INTRINSIC_BOUNDED_TIME)
{
    PyObject *set = _PyJit_ClearErrorIfNull(PySet_New(NULL));
    for (PyObject *const *key = top - extra; set != NULL && key < top; key++) {
        if (add_to_set(set, *key) == NULL) {
            Py_CLEAR(set);
        }
    }
    return set;
}

/* For an operation that may remove `key`. The key that it releases references
   no object that `key` does not reference too. */
static _PyJitTristate
lookup_for_removal(PyObject *container, PyObject *key)
{
    PyObject **value;
    return !PyDict_Check(container) ? lookup_in_set(container, key)
           : _PyJit_GetDictWatchers(container) ||
                   ((PyDictObject *)container)->ma_values
               ? TRISTATE_UNKNOWN
               : lookup_in_dict(container, key, hash_key(key), &value);
}

/* For pop(), setdefault(), discard() and remove(). */
INTRINSIC(CallKeyedMethod, -1, NULL,
          INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    PyObject *const *items = top - extra;
    return lookup_for_removal(items[1], items[2]) == TRISTATE_UNKNOWN
               ? NULL
               : _PyJit_CallBuiltin(top, extra);
}

/* Returns the deleted value. */
INTRINSIC(DictDelete, 2, NULL, INTRINSIC_MUTATES | INTRINSIC_LOOKUP)
{
    PyObject *value = NULL;
    if (lookup_for_removal(top[-2], top[-1]) == TRISTATE_TRUE) {
        (void)PyDict_Pop(top[-2], top[-1], &value);
    }
    return value;
}

static inline PyObject *
search_items(PyObject *key, PyObject *const *items, Py_ssize_t count,
             uintptr_t invert)
{
    _PyJitTristate status =
        is_non_escaping_key(key, false, 0) ? TRISTATE_FALSE : TRISTATE_UNKNOWN;
    for (Py_ssize_t i = 0; status == TRISTATE_FALSE && i < count; i++) {
        status = compare_keys(key, items[i]);
    }
    return convert_tristate_to_bool(status, invert);
}

INTRINSIC(ContainsInSequence, 2, &PyBool_Type, INTRINSIC_TRACKS_NOTHING)
{
    return search_items(top[-2], PySequence_Fast_ITEMS(top[-1]),
                        Py_SIZE(top[-1]), extra);
}

INTRINSIC(ContainsInItems, -1, &PyBool_Type, INTRINSIC_LOOKUP)
{
    PyObject *const *key = top - extra / 2;
    return search_items(*key, key + 1, top - key - 1, extra % 2);
}

INTRINSIC(ComputeHash, 1, &PyLong_Type, INTRINSIC_LOOKUP)
{
    Py_hash_t hash = hash_key(top[-1]);
    return hash == -1 ? NULL
                      : _PyJit_ClearErrorIfNull(PyLong_FromSsize_t(hash));
}

/* Outside a container, a NaN differs from itself. */
INTRINSIC(CompareKeys, 2, &PyBool_Type, INTRINSIC_TRACKS_NOTHING)
{
    bool can_compare =
        !PyFloat_CheckExact(top[-2]) && is_non_escaping_key(top[-2], false, 0);
    return convert_tristate_to_bool(
        can_compare ? compare_keys(top[-2], top[-1]) : TRISTATE_UNKNOWN,
        extra);
}

/* The first pair of unequal items decides, or else the lengths. */
static inline PyObject *
compare_sequences(PyObject *const *left, Py_ssize_t left_length,
                  PyObject *const *right, Py_ssize_t right_length, int oparg)
{
    int comparison = oparg >> 5, outcomes = oparg & 15;
    for (Py_ssize_t i = 0; i < Py_MIN(left_length, right_length); i++) {
        PyObject *pair[] = {left[i], right[i]};
        if (is_compact_int(pair[0]) && is_compact_int(pair[1])) {
            Py_ssize_t first = _PyLong_CompactValue((PyLongObject *)pair[0]),
                       second = _PyLong_CompactValue((PyLongObject *)pair[1]);
            if (first == second) {
                continue;
            }
            return _PyJit_MakeBool(COMPARISON_BIT(first, second) & outcomes,
                                   false);
        }
        _PyJitTristate is_equal = pair[0] == pair[1] ? TRISTATE_TRUE
                                  : is_non_escaping_key(pair[0], false, 1)
                                      ? compare_keys(pair[0], pair[1])
                                      : TRISTATE_UNKNOWN;
        if (is_equal == TRISTATE_TRUE) {
            continue;
        }
        if (is_equal == TRISTATE_UNKNOWN || comparison == Py_EQ ||
            comparison == Py_NE)
        {
            return convert_tristate_to_bool(is_equal, comparison == Py_NE);
        }
        if (is_number(Py_TYPE(pair[0])) && is_number(Py_TYPE(pair[1]))) {
            return _PyJit_CompareNumbers(outcomes, pair + 2);
        }
        return PyUnicode_CheckExact(pair[0]) && PyUnicode_CheckExact(pair[1])
                   ? PyUnicode_RichCompare(pair[0], pair[1], comparison)
                   : NULL;
    }
    return _PyJit_MakeBool(
        COMPARISON_BIT(left_length, right_length) & outcomes, false);
}

INTRINSIC(CompareTuples, 2, &PyBool_Type, INTRINSIC_TRACKS_NOTHING)
{
    return compare_sequences(_PyTuple_ITEMS(top[-2]), Py_SIZE(top[-2]),
                             _PyTuple_ITEMS(top[-1]), Py_SIZE(top[-1]),
                             (int)extra);
}

INTRINSIC(CompareItems, -1, &PyBool_Type, INTRINSIC_TRACKS_NOTHING)
{
    Py_ssize_t length = (Py_ssize_t)(extra >> 8);
    return compare_sequences(top - 2 * length, length, top - length, length,
                             (uint8_t)extra);
}

static Py_NO_INLINE _PyJitTristate
find_name_by_equality(PyObject *dict, PyObject *name, PyObject ***value)
{
    return lookup_in_dict(dict, name, hash_key(name), value);
}

static inline _PyJitTristate
compare_identities(PyObject *key, PyObject *other)
{
    return key == other ? TRISTATE_TRUE : TRISTATE_UNKNOWN;
}

_PyJitTristate
_PyJit_FindName(PyObject *dict, PyObject *name, PyObject ***value)
{
    assert(PyUnicode_CheckExact(name));
    PyObject **found = NULL;
    _PyJitTristate status =
        probe_dict(dict, name, _PyASCIIObject_CAST(name)->hash, &found,
                   compare_identities);
    *value = found;
    return status == TRISTATE_UNKNOWN
               ? find_name_by_equality(dict, name, value)
               : status;
}

#endif /* _Py_JIT */
