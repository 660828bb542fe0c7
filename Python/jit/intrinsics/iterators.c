/* Intrinsics on built-in iterators. Advancing falls back if the iterator is
   exhausted, or would release the last reference to an item that it returned
   before. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_setobject.h"

/* These iterators reuse their result tuple when its reference count is 1. */
static bool
can_reuse_tuple(PyObject *tuple)
{
    for (Py_ssize_t i = 0;
         tuple != NULL && Py_REFCNT(tuple) == 1 && i < Py_SIZE(tuple); i++)
    {
        PyObject *item = PyTuple_GET_ITEM(tuple, i);
        Py_ssize_t external_reference_count = Py_REFCNT(item);
        for (Py_ssize_t j = 0; j < Py_SIZE(tuple); j++) {
            external_reference_count -= PyTuple_GET_ITEM(tuple, j) == item;
        }
        if (external_reference_count == 0 &&
            !_PyJit_TypeIsAtomic(Py_TYPE(item)))
        {
            return false;
        }
    }
    return true;
}

static bool
is_forward_dict_iterator(PyTypeObject *type)
{
    return type == &PyDictIterItem_Type || type == &PyDictIterKey_Type ||
           type == &PyDictIterValue_Type;
}

static bool
is_dict_iterator(PyTypeObject *type)
{
    return is_forward_dict_iterator(type) || type == &PyDictRevIterKey_Type ||
           type == &PyDictRevIterValue_Type;
}

/* The table of the iterator's dict is combined. */
static bool
has_earlier_entry(const _PyJitDictIterator *iterator)
{
    PyDictKeysObject *keys = iterator->dict->ma_keys;
    Py_ssize_t index = iterator->position;
    while ((size_t)index < (size_t)keys->dk_nentries &&
           (DK_IS_UNICODE(keys) ? DK_UNICODE_ENTRIES(keys)[index].me_value
                                : DK_ENTRIES(keys)[index].me_value) == NULL)
    {
        index--;
    }
    return (size_t)index < (size_t)keys->dk_nentries;
}

/* Returns TRISTATE_UNKNOWN if advancing would raise. After deletions and
   insertions, a dict may have more or fewer keys after `position` than
   `remaining`. */
static _PyJitTristate
dict_has_next(const _PyJitDictIterator *iterator)
{
    const PyDictObject *dict = iterator->dict;
    if (dict == NULL || iterator->size != dict->ma_used) {
        return TRISTATE_UNKNOWN;
    }
    if (!is_forward_dict_iterator(iterator->ob_base.ob_type)) {
        return dict->ma_values ? TRISTATE_UNKNOWN
                               : (_PyJitTristate)has_earlier_entry(iterator);
    }
    Py_ssize_t position = iterator->position;
    if (dict->ma_values ? position >= dict->ma_used
                        : !_PyJit_FindEntry(dict->ma_keys, &position))
    {
        return TRISTATE_FALSE;
    }
    return iterator->remaining > 0 ? TRISTATE_TRUE : TRISTATE_UNKNOWN;
}

/* Skips the empty buckets before the next item, so that advancing need not
   search them again. */
static _PyJitTristate
set_has_next(_PyJitSetIterator *iterator)
{
    const PySetObject *set = iterator->set;
    if (set == NULL || iterator->size != set->used) {
        return TRISTATE_UNKNOWN;
    }
    for (Py_ssize_t index = iterator->position; index <= set->mask; index++) {
        PyObject *key = set->table[index].key;
        if (key != NULL && key != _PySet_Dummy) {
            iterator->position = index;
            return TRISTATE_TRUE;
        }
    }
    return TRISTATE_FALSE;
}

static _PyJitTristate
deque_has_next(const _PyJitDequeIterator *iterator)
{
    return iterator->deque == NULL ||
                   iterator->version != iterator->deque->version
               ? TRISTATE_UNKNOWN
               : (_PyJitTristate)(iterator->remaining > 0);
}

static bool
simple_iterator_has_next(PyObject *iterator)
{
    PyTypeObject *type = Py_TYPE(iterator);
    const _PyJitIndexIterator *indexed = (_PyJitIndexIterator *)iterator;
    if (type == &PyListIter_Type || type == &PyTupleIter_Type ||
        type == &PyRangeIter_Type)
    {
        return !_PyJit_IsExhausted(iterator);
    }
    if (is_dict_iterator(type)) {
        return dict_has_next((_PyJitDictIterator *)iterator) ==
                   TRISTATE_TRUE &&
               can_reuse_tuple(((_PyJitDictIterator *)iterator)->result);
    }
    if (type == &PySetIter_Type) {
        return set_has_next((_PyJitSetIterator *)iterator) == TRISTATE_TRUE;
    }
    if (type->tp_iternext == _PyJit_DequeIterNext) {
        return deque_has_next((_PyJitDequeIterator *)iterator) ==
               TRISTATE_TRUE;
    }
    if (type == &_PyUnicodeASCIIIter_Type) {
        return indexed->sequence &&
               indexed->index < PyUnicode_GET_LENGTH(indexed->sequence);
    }
    return type == &PyListRevIter_Type && indexed->sequence &&
           (size_t)indexed->index < (size_t)Py_SIZE(indexed->sequence);
}

static bool
zip_has_next(const _PyJitZip *zip)
{
    PyObject **sources = _PyTuple_ITEMS(zip->sources);
    for (Py_ssize_t i = 0; i < zip->count; i++) {
        for (Py_ssize_t j = 0; j < i; j++) {
            if (sources[i] == sources[j]) {
                return false;
            }
        }
        /* Two reused tuples could share the last references. */
        if (Py_IS_TYPE(sources[i], &PyDictIterItem_Type) ||
            !simple_iterator_has_next(sources[i]))
        {
            return false;
        }
    }
    return zip->count > 0 && can_reuse_tuple(zip->result);
}

bool
_PyJit_HasIntrinsicNext(PyObject *iterator)
{
    if (Py_IS_TYPE(iterator, &PyEnum_Type)) {
        const _PyJitEnumerate *enumerate = (_PyJitEnumerate *)iterator;
        return enumerate->index < PY_SSIZE_T_MAX &&
               !Py_IS_TYPE(enumerate->source, &PyDictIterItem_Type) &&
               simple_iterator_has_next(enumerate->source) &&
               can_reuse_tuple(enumerate->result);
    }
    return Py_IS_TYPE(iterator, &PyZip_Type)
               ? zip_has_next((_PyJitZip *)iterator)
               : simple_iterator_has_next(iterator);
}

/* Returns the iterator whose exhaustion ends `iterator`. */
static PyObject *
get_primary_iterator(PyObject *iterator)
{
    const _PyJitZip *zip = (_PyJitZip *)iterator;
    return Py_IS_TYPE(iterator, &PyEnum_Type)
               ? ((_PyJitEnumerate *)iterator)->source
           : Py_IS_TYPE(iterator, &PyZip_Type) && zip->count > 0 &&
                   !zip->is_strict
               ? PyTuple_GET_ITEM(zip->sources, 0)
               : iterator;
}

bool
_PyJit_HasIntrinsicEnd(PyObject *iterator)
{
    PyObject *primary = get_primary_iterator(iterator);
    PyTypeObject *type = Py_TYPE(primary);
    if (is_dict_iterator(type)) {
        return dict_has_next((_PyJitDictIterator *)primary) == TRISTATE_FALSE;
    }
    if (type == &PySetIter_Type) {
        return set_has_next((_PyJitSetIterator *)primary) == TRISTATE_FALSE;
    }
    if (type->tp_iternext == _PyJit_DequeIterNext) {
        return deque_has_next((_PyJitDequeIterator *)primary) ==
               TRISTATE_FALSE;
    }
    return (type == &PyListIter_Type || type == &PyTupleIter_Type ||
            type == &PyRangeIter_Type || type == &PyListRevIter_Type ||
            type == &_PyUnicodeASCIIIter_Type) &&
           !simple_iterator_has_next(primary);
}

static int
get_source_kind(PyObject *source)
{
    int kind = 3;
    while (kind > 0 && !Py_IS_TYPE(source, _PyJit_GetIteratorType(kind))) {
        kind--;
    }
    return kind;
}

int
_PyJit_GetLoweredIterationKind(PyObject *iterator, bool unpacks_pair)
{
    PyTypeObject *type = Py_TYPE(iterator);
    if (type == &_PyUnicodeASCIIIter_Type) {
        return NEXT_CHARACTER;
    }
    if (is_forward_dict_iterator(type)) {
        return ((_PyJitDictIterator *)iterator)->dict->ma_values ? 0
               : type == &PyDictIterKey_Type                     ? NEXT_KEY
               : type == &PyDictIterValue_Type                   ? NEXT_VALUE
               : unpacks_pair                                    ? NEXT_ITEM
                                                                 : 0;
    }
    if (!unpacks_pair) {
        return 0;
    }
    if (Py_IS_TYPE(iterator, &PyEnum_Type)) {
        return get_source_kind(((_PyJitEnumerate *)iterator)->source);
    }
    const _PyJitZip *zip = (_PyJitZip *)iterator;
    if (!Py_IS_TYPE(iterator, &PyZip_Type) || zip->count != 2) {
        return 0;
    }
    int first = get_source_kind(PyTuple_GET_ITEM(zip->sources, 0)),
        second = get_source_kind(PyTuple_GET_ITEM(zip->sources, 1));
    return first && second ? first | second << 2 : 0;
}

INTRINSIC(MakeRange, -1, &PyRange_Type, INTRINSIC_LOOKUP)
{
    for (PyObject *const *argument = top - extra; argument < top; argument++) {
        int64_t number;
        if (!_PyJit_UnboxInt(*argument, &number) ||
            Py_ABS(number) > JIT_RANGE_LIMIT)
        {
            return NULL;
        }
    }
    return _PyJit_ClearErrorIfNull(
        _PyJit_BuildObject(&PyRange_Type, top - extra, (int)extra));
}

INTRINSIC(GetIterator, 1, NULL, INTRINSIC_BOUNDED_TIME)
{
    return _PyJit_ClearErrorIfNull(Py_TYPE(top[-1])->tp_iter(top[-1]));
}

INTRINSIC(GetNextItem, 1, NULL, INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    PyObject *iterator = top[-1];
    if (!_PyJit_HasIntrinsicNext(iterator)) {
        return NULL;
    }
    /* This fails only with MemoryError, after the iterator has advanced. So
       the exception stays set, and the side exit raises it. */
    return Py_TYPE(iterator)->tp_iternext(iterator);
}

INTRINSIC(GetNextCount, 1, &PyLong_Type, INTRINSIC_LOOKUP)
{
    Py_ssize_t *next = &((_PyJitCount *)top[-1])->next;
    PyObject *number =
        *next == PY_SSIZE_T_MAX
            ? NULL
            : _PyJit_ClearErrorIfNull(PyLong_FromSsize_t(*next));
    *next += number != NULL;
    return number;
}

INTRINSIC(EndIteration, 1, NULL, INTRINSIC_MUTATES | INTRINSIC_LOOKUP)
{
    if (!_PyJit_HasIntrinsicEnd(top[-1])) {
        return NULL;
    }
    PyObject *primary = get_primary_iterator(top[-1]), *source = NULL;
    if (is_dict_iterator(Py_TYPE(primary))) {
        source = (PyObject *)((_PyJitDictIterator *)primary)->dict;
        ((_PyJitDictIterator *)primary)->dict = NULL;
    }
    else if (Py_IS_TYPE(primary, &PySetIter_Type)) {
        source = (PyObject *)((_PyJitSetIterator *)primary)->set;
        ((_PyJitSetIterator *)primary)->set = NULL;
    }
    else if (!Py_IS_TYPE(primary, &PyRangeIter_Type) &&
             Py_TYPE(primary)->tp_iternext != _PyJit_DequeIterNext &&
             ((_PyJitIndexIterator *)primary)->index >= 0)
    {
        /* An iterator with a negative index keeps its list. */
        source = _PyJit_DetachSequence(primary);
    }
    return source ? source : Py_None;
}

#endif /* _Py_JIT */
