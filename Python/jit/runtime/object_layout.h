/* Inline access to the fields of functions, instances, dicts and iterators,
   and to the collector's list of young objects. */

#ifndef Py_JIT_RUNTIME_OBJECT_LAYOUT_H
#define Py_JIT_RUNTIME_OBJECT_LAYOUT_H

#include "jit/ir/uop.h"
#include "jit/runtime/private_structs.h"
#include "pycore_descrobject.h"
#include "pycore_dict.h"
#include "pycore_list.h"
#include "pycore_object.h"
#include "pycore_pystate.h"
#include "pycore_range.h"
#include "pycore_tuple.h"

static inline bool
_PyJit_IsPlainFunction(PyObject *op)
{
    return PyFunction_Check(op) &&
           ((PyFunctionObject *)op)->vectorcall == _PyFunction_Vectorcall;
}

/* The function that the interpreter would call inline, or NULL. */
static inline PyObject *
_PyJit_GetInlineCallee(PyObject *callable, PyObject *self_or_null)
{
    if (self_or_null == NULL && PyMethod_Check(callable)) {
        callable = PyMethod_GET_FUNCTION(callable);
    }
    return _PyJit_IsPlainFunction(callable) ? callable : NULL;
}

static inline bool
is_data_descriptor(PyObject *attribute)
{
    return attribute != NULL && Py_TYPE(attribute)->tp_descr_set != NULL;
}

/* NULL unless its instances have inline values. */
static inline PyDictKeysObject *
get_shared_keys(PyTypeObject *type)
{
    return type->tp_flags & Py_TPFLAGS_INLINE_VALUES
               ? ((PyHeapTypeObject *)type)->ht_cached_keys
               : NULL;
}

/* Whether all attributes of `op` are inline values, with no dict. */
static inline bool
_PyJit_HasOnlyValues(PyObject *op)
{
    return _PyObject_GetManagedDict(op) == NULL &&
           _PyObject_InlineValues(op)->valid;
}

/* The entry of `dict` at `position` if its key is `name`, or NULL. */
static inline PyDictUnicodeEntry *
_PyJit_GetEntryIfNamed(PyObject *dict, size_t position, PyObject *name)
{
    PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    if (keys->dk_kind != DICT_KEYS_UNICODE ||
        position >= (size_t)keys->dk_nentries)
    {
        return NULL;
    }
    PyDictUnicodeEntry *entry = DK_UNICODE_ENTRIES(keys) + position;
    return entry->me_key == name ? entry : NULL;
}

static inline int
_PyJit_GetDictWatchers(PyObject *dict)
{
    return (int)(((PyDictObject *)dict)->ma_version_tag & DICT_WATCHER_MASK);
}

/* Updates the version of `dict` for a store, unless it has a watcher other
   than the JIT. The collector need not track a dict for a value of an atomic
   type. */
static inline bool
_PyJit_TryBumpDictVersion(PyThreadState *tstate, PyObject *dict,
                          bool is_atomic)
{
    if ((_PyJit_GetDictWatchers(dict) & ~(1 << JIT_DICT_WATCHER)) ||
        !(_PyObject_GC_IS_TRACKED(dict) || is_atomic))
    {
        return false;
    }
    uint64_t *tag = &((PyDictObject *)dict)->ma_version_tag;
    *tag = DICT_NEXT_VERSION(tstate->interp) |
           (*tag & DICT_WATCHER_AND_MODIFICATION_MASK);
    return true;
}

/* The value slot of `name` in the managed dict of `op`, if it is at `position`
   and occupied. With `for_store`, the dict must also be unwatched and must not
   use the inline values. */
static inline PyObject **
_PyJit_FindDictSlot(PyThreadState *tstate, PyObject *op, size_t position,
                    PyObject *name, bool for_store)
{
    PyDictObject *dict = _PyObject_GetManagedDict(op);
    if (dict == NULL || dict->ma_keys->dk_kind == DICT_KEYS_GENERAL ||
        position >= (size_t)dict->ma_keys->dk_nentries)
    {
        return NULL;
    }
    PyDictUnicodeEntry *entry = DK_UNICODE_ENTRIES(dict->ma_keys) + position;
    PyDictValues *split = dict->ma_values;
    PyObject **slot = split ? &split->values[position] : &entry->me_value;
    if (entry->me_key != name || *slot == NULL) {
        return NULL;
    }
    return !for_store ||
                   (!(split && split->embedded) &&
                    !_PyJit_GetDictWatchers((PyObject *)dict) &&
                    _PyJit_TryBumpDictVersion(tstate, (PyObject *)dict, false))
               ? slot
               : NULL;
}

static inline bool
_PyJit_NormalizeIndex(Py_ssize_t *index, Py_ssize_t size)
{
    if (__builtin_expect((size_t)*index < (size_t)size, 1)) {
        return true;
    }
    *index = (Py_ssize_t)((size_t)*index + size);
    return (size_t)*index < (size_t)size;
}

/* The iterator types that are lowered, indexed from 1. */
static inline PyTypeObject *
_PyJit_GetIteratorType(int type_index)
{
    PyTypeObject *const types[] = {NULL, &PyListIter_Type, &PyTupleIter_Type,
                                   &PyRangeIter_Type};
    return types[type_index & 3];
}

/* The kinds of iteration that are lowered. A smaller value is the type index
   of an enumerate's source, or those of a zip's two sources in two bits
   each. */
enum {
    NEXT_KEY = 16,
    NEXT_VALUE,
    NEXT_ITEM,
    NEXT_CHARACTER,
};

/* For a combined table: returns the first key at or after *position, and
   updates *position. The value follows the key. NULL if there is none. */
static inline Py_ALWAYS_INLINE PyObject **
_PyJit_FindEntry(PyDictKeysObject *keys, Py_ssize_t *position)
{
    for (; *position < keys->dk_nentries; ++*position) {
        PyObject **key = DK_IS_UNICODE(keys)
                             ? &DK_UNICODE_ENTRIES(keys)[*position].me_key
                             : &DK_ENTRIES(keys)[*position].me_key;
        if (key[1] != NULL) {
            return key;
        }
    }
    return NULL;
}

static inline bool
_PyJit_IsListExhausted(PyObject *iterator)
{
    _PyListIterObject *it = (_PyListIterObject *)iterator;
    return !it->it_seq || (size_t)it->it_index >= (size_t)Py_SIZE(it->it_seq);
}

static inline bool
_PyJit_IsTupleExhausted(PyObject *iterator)
{
    _PyTupleIterObject *it = (_PyTupleIterObject *)iterator;
    return !it->it_seq || it->it_index >= Py_SIZE(it->it_seq);
}

static inline bool
_PyJit_IsRangeExhausted(PyObject *iterator)
{
    return ((_PyRangeIterObject *)iterator)->len <= 0;
}

/* stop - start must not overflow. */
static inline long
_PyJit_ComputeRangeLength(long start, long stop, long step)
{
    long distance = step > 0 ? stop - start : start - stop,
         stride = Py_ABS(step);
    return distance <= 0 ? 0
           : stride == 1 ? distance
                         : (distance - 1) / stride + 1;
}

/* The collector's list of young objects */

/* Nodes that reserve positions in the list. Index 0 is unused. */
#define JIT_PLACEHOLDERS 256
extern Py_LOCAL_SYMBOL PyGC_Head _PyJit_Placeholders[JIT_PLACEHOLDERS];

/* A placeholder's node, or for zero the head that ends the list. */
static inline PyGC_Head *
_PyJit_GetSuccessor(int placeholder)
{
    return placeholder ? &_PyJit_Placeholders[placeholder]
                       : &_PyRuntime._main_interpreter.gc.generations[0].head;
}

/* Neither `node` nor `successor` may have any of the collector's flags. */
static inline Py_ALWAYS_INLINE void
_PyJit_LinkBefore(PyGC_Head *node, PyGC_Head *successor)
{
    PyGC_Head *predecessor = (PyGC_Head *)successor->_gc_prev;
    node->_gc_next = (uintptr_t)successor;
    node->_gc_prev = (uintptr_t)predecessor;
    predecessor->_gc_next = successor->_gc_prev = (uintptr_t)node;
}

static inline Py_ALWAYS_INLINE void
_PyJit_Unlink(const PyGC_Head *node)
{
    PyGC_Head *predecessor = (PyGC_Head *)node->_gc_prev;
    predecessor->_gc_next = node->_gc_next;
    _PyGCHead_SET_PREV((PyGC_Head *)node->_gc_next, predecessor);
}

/* Moves a new object in the list, unless it is not tracked. */
static inline Py_ALWAYS_INLINE void
_PyJit_MoveBefore(PyObject *op, PyGC_Head *successor)
{
    if (_PyObject_GC_IS_TRACKED(op)) {
        _PyJit_Unlink(_Py_AS_GC(op));
        _PyJit_LinkBefore(_Py_AS_GC(op), successor);
    }
}

#endif /* !Py_JIT_RUNTIME_OBJECT_LAYOUT_H */
