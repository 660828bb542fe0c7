/* Intrinsics on the items and slices of sequences. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_unicodeobject.h"

INTRINSIC(GetCharacter, 2, &PyUnicode_Type, INTRINSIC_LOOKUP)
{
    int64_t index;
    if (!_PyJit_UnboxInt(top[-1], &index) ||
        !_PyJit_NormalizeIndex(&index, PyUnicode_GET_LENGTH(top[-2])))
    {
        return NULL;
    }
    Py_UCS4 character = PyUnicode_READ_CHAR(top[-2], index);
    return character < 256 ? _Py_LATIN1_CHR(character)
                           : _PyJit_ClearErrorIfNull(
                                 PyUnicode_FromOrdinal((int)character));
}

INTRINSIC(GetByte, 2, &PyLong_Type, INTRINSIC_LOOKUP)
{
    int64_t index;
    if (!_PyJit_UnboxInt(top[-1], &index) ||
        !_PyJit_NormalizeIndex(&index, Py_SIZE(top[-2])))
    {
        return NULL;
    }
    const char *bytes = PyBytes_Check(top[-2])
                            ? PyBytes_AS_STRING(top[-2])
                            : PyByteArray_AS_STRING(top[-2]);
    return _PyLong_FromUnsignedChar((unsigned char)bytes[index]);
}

/* The list is reallocated at the same sizes as by list.pop(). */
INTRINSIC(ListPop, 1, NULL, INTRINSIC_MUTATES | INTRINSIC_LOOKUP)
{
    PyListObject *list = (PyListObject *)top[-1];
    Py_ssize_t size = Py_SIZE(list) - 1;
    if (size < 0) {
        return NULL;
    }
    if (size > 0 && size >= list->allocated / 2) {
        Py_SET_SIZE(list, size);
        return list->ob_item[size];
    }
    return _PyJit_ClearErrorIfNull(((PyCFunctionFast)extra)(top[-1], NULL, 0));
}

INTRINSIC(ListExtend, 2, NULL, INTRINSIC_TRACKS_NOTHING)
{
    return _PyJit_ClearErrorIfNull(
        _PyList_Extend((PyListObject *)top[-2], top[-1]));
}

INTRINSIC(ListToTuple, 1, &PyTuple_Type, 0)
{
    return _PyJit_ClearErrorIfNull(PyList_AsTuple(top[-1]));
}

INTRINSIC(BuildTupleSubclass, 1, NULL, 0)
{
    return Py_SIZE(top[-1]) > INT_MAX
               ? NULL
               : _PyJit_ClearErrorIfNull(_PyJit_BuildObject(
                     (PyTypeObject *)extra, _PyTuple_ITEMS(top[-1]),
                     (int)Py_SIZE(top[-1])));
}

INTRINSIC(RequireMissingIndex, 2, NULL, INTRINSIC_LOOKUP)
{
    return _PyLong_IsCompact((PyLongObject *)top[-1]) &&
                   _PyJit_FindItem(top[-2], top[-1]) == NULL
               ? Py_None
               : NULL;
}

/* min() and max() of numbers */
INTRINSIC(FindMinOrMax, 1, NULL, INTRINSIC_TRACKS_NOTHING)
{
    PyObject **items = PySequence_Fast_ITEMS(top[-1]), *extremum = NULL;
    for (Py_ssize_t i = 0; i < Py_SIZE(top[-1]); i++) {
        if (!PyFloat_CheckExact(items[i]) && !PyLong_CheckExact(items[i])) {
            return NULL;
        }
        PyObject *is_new_extremum =
            extremum ? _PyJit_CompareNumbers(
                           (int)extra, (PyObject *[]){items[i], extremum} + 2)
                     : Py_True;
        if (is_new_extremum == NULL) {
            return NULL;
        }
        extremum = is_new_extremum == Py_True ? items[i] : extremum;
    }
    return Py_XNewRef(extremum);
}

/* Slices */

typedef struct {
    Py_ssize_t start;
    Py_ssize_t stop;
    Py_ssize_t step;
    Py_ssize_t count;
} SliceIndices;

/* If `bound` is None, `*number` keeps its value. */
static inline bool
unbox_bound(PyObject *bound, Py_ssize_t *number)
{
    return bound == Py_None ||
           (PyLong_CheckExact(bound) && _PyJit_UnboxInt(bound, number));
}

static inline Py_ssize_t
clamp_index(Py_ssize_t index, Py_ssize_t length, Py_ssize_t minimum)
{
    return index < 0 ? Py_MAX(index + length, minimum)
                     : Py_MIN(index, length + minimum);
}

static inline bool
compute_slice_indices(PyObject *start, PyObject *stop, PyObject *step,
                      Py_ssize_t length, SliceIndices *indices)
{
    indices->step = 1;
    if (!unbox_bound(step, &indices->step) || indices->step == 0) {
        return false;
    }
    indices->start = indices->step > 0 ? 0 : PY_SSIZE_T_MAX;
    indices->stop = indices->step > 0 ? PY_SSIZE_T_MAX : PY_SSIZE_T_MIN;
    if (!unbox_bound(start, &indices->start) ||
        !unbox_bound(stop, &indices->stop))
    {
        return false;
    }
    Py_ssize_t minimum = indices->step > 0 ? 0 : -1;
    indices->start = clamp_index(indices->start, length, minimum);
    indices->stop = clamp_index(indices->stop, length, minimum);
    indices->count = _PyJit_ComputeRangeLength(indices->start, indices->stop,
                                               indices->step);
    return true;
}

static PyObject *
slice_list(PyObject *list, SliceIndices indices)
{
    PyObject *result = PyList_New(0);
    if (result == NULL || indices.count == 0) {
        return result;
    }
    /* CPython allocates the same capacity. The items need not be zeroed
       first. */
    PyObject **items = PyMem_New(PyObject *, indices.count);
    if (items == NULL) {
        Py_DECREF(result);
        return NULL;
    }
    for (Py_ssize_t i = 0; i < indices.count; i++) {
        items[i] =
            Py_NewRef(PyList_GET_ITEM(list, indices.start + i * indices.step));
    }
    ((PyListObject *)result)->ob_item = items;
    ((PyListObject *)result)->allocated = indices.count;
    Py_SET_SIZE(result, indices.count);
    return result;
}

static PyObject *
slice_sequence(PyObject *sequence, PyObject *start, PyObject *stop,
               PyObject *step)
{
    bool is_string = PyUnicode_CheckExact(sequence);
    SliceIndices indices;
    if (!compute_slice_indices(start, stop, step,
                               is_string ? PyUnicode_GET_LENGTH(sequence)
                                         : Py_SIZE(sequence),
                               &indices))
    {
        return NULL;
    }
    if (PyList_CheckExact(sequence)) {
        return slice_list(sequence, indices);
    }
    if (indices.step == 1 && !PyBytes_CheckExact(sequence)) {
        return is_string
                   ? PyUnicode_Substring(sequence, indices.start, indices.stop)
                   : PyTuple_GetSlice(sequence, indices.start, indices.stop);
    }
    PyObject *key = PySlice_New(start, stop, step);
    PyObject *result = key ? PyObject_GetItem(sequence, key) : NULL;
    Py_XDECREF(key);
    return result;
}

INTRINSIC(MakeSlice, -1, &PySlice_Type, INTRINSIC_BOUNDED_TIME)
{
    PyObject *const *bounds = top - extra;
    return _PyJit_ClearErrorIfNull(
        PySlice_New(bounds[0], bounds[1], extra == 3 ? bounds[2] : NULL));
}

INTRINSIC(GetSlice, -1, NULL, 0)
{
    PyObject *const *items = top - extra;
    return _PyJit_ClearErrorIfNull(slice_sequence(
        items[0], items[1], items[2], extra == 4 ? items[3] : Py_None));
}

INTRINSIC(GetSliceByObject, 2, NULL, 0)
{
    const PySliceObject *key = (PySliceObject *)top[-1];
    return _PyJit_ClearErrorIfNull(
        slice_sequence(top[-2], key->start, key->stop, key->step));
}

/* Falls back unless each replaced item has other references or is trivially
   destructible. */
INTRINSIC(StoreSlice, 4, NULL, INTRINSIC_MUTATES | INTRINSIC_TRACKS_NOTHING)
{
    PyObject *source = top[-4], *list = top[-3];
    SliceIndices indices;
    if (!(PyList_CheckExact(source) || PyTuple_CheckExact(source)) ||
        !compute_slice_indices(top[-2], top[-1], Py_None, Py_SIZE(list),
                               &indices))
    {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < indices.count; i++) {
        PyObject *item = PyList_GET_ITEM(list, indices.start + i);
        if (Py_REFCNT(item) <= indices.count &&
            !_PyJit_TypeIsAtomic(Py_TYPE(item)))
        {
            return NULL;
        }
    }
    if (Py_SIZE(source) != indices.count || source == list) {
        return _PyJit_ClearErrorIfNull(
            PyList_SetSlice(list, indices.start, indices.stop, source) < 0
                ? NULL
                : Py_None);
    }
    PyObject **source_items = PySequence_Fast_ITEMS(source);
    for (Py_ssize_t i = 0; i < indices.count; i++) {
        Py_SETREF(_PyList_ITEMS(list)[indices.start + i],
                  Py_NewRef(source_items[i]));
    }
    return Py_None;
}

#endif /* _Py_JIT */
