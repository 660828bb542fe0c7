/* Builds a small dict whose keys are names, with no lookup for each.
   dictobject.c includes this file. */

#include "pycore_deallocate.h"

static_assert(RECYCLED_KEYS_LOG_SIZE == PyDict_LOG_MINSIZE,
              "RECYCLED_KEYS_LOG_SIZE differs from PyDict_LOG_MINSIZE");

/* Whether the keys are strs whose hashes are cached and all differ. */
static inline bool
are_distinct_names(PyObject *const *keys, Py_ssize_t stride, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *key = keys[i * stride];
        if (!PyUnicode_CheckExact(key) || unicode_get_hash(key) == -1) {
            return false;
        }
        for (Py_ssize_t j = 0; j < i; j++) {
            if (unicode_get_hash(keys[j * stride]) == unicode_get_hash(key)) {
                return false;
            }
        }
    }
    return true;
}

/* The arguments are those of _PyDict_FromItems(). Returns false if that must
   insert the items one at a time. */
static inline bool
try_dict_from_names(PyObject *const *keys, Py_ssize_t key_stride,
                    PyObject *const *values, Py_ssize_t value_stride,
                    Py_ssize_t count, PyObject **result)
{
    if (count == 0 || count > USABLE_FRACTION(PyDict_MINSIZE) ||
        !are_distinct_names(keys, key_stride, count))
    {
        return false;
    }
    PyInterpreterState *interp = _PyInterpreterState_GET();
    PyDictKeysObject *table =
        new_keys_object(interp, PyDict_LOG_MINSIZE, true);
    if (table == NULL) {
        *result = NULL;
        return true;
    }
    bool needs_tracking = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *key = keys[i * key_stride],
                 *value = values[i * value_stride];
        dictkeys_set_index(table,
                           find_empty_slot(table, unicode_get_hash(key)), i);
        DK_UNICODE_ENTRIES(table)
        [i] = (PyDictUnicodeEntry){Py_NewRef(key), Py_NewRef(value)};
        needs_tracking = needs_tracking || _PyObject_GC_MAY_BE_TRACKED(value);
    }
    table->dk_usable -= count;
    table->dk_nentries = count;
    *result = new_dict(interp, table, NULL, count, 0);
    if (*result != NULL && needs_tracking) {
        _PyObject_GC_TRACK(*result);
    }
    return true;
}
