/* A hit in a functools.lru_cache, with no tuple of arguments on the heap. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"

static PyObject *
find_in_table(const _PyJitLruCache *cache, PyObject *key)
{
    PyObject *operands[] = {cache->table, key};
    return _PyJit_GetDictItem.run(operands + 2, 0);
}

/* The key is a single str or int itself, and otherwise a tuple of the
   arguments and, in a typed cache, their types. */
static PyObject *
find_by_arguments(const _PyJitLruCache *cache, PyObject *const *arguments,
                  Py_ssize_t count)
{
    if (count == 1 && !cache->is_typed &&
        (PyUnicode_CheckExact(arguments[0]) ||
         PyLong_CheckExact(arguments[0])))
    {
        return find_in_table(cache, arguments[0]);
    }
    union {
        PyTupleObject tuple;
        char bytes[TUPLE_ITEM_OFFSET(2 * JIT_ARGUMENTS)];
    } key;
    Py_SET_TYPE(&key.tuple, &PyTuple_Type);
    key.tuple.ob_base.ob_size = cache->is_typed ? 2 * count : count;
    for (Py_ssize_t i = 0; i < count; i++) {
        FIELD_AT(key.bytes, TUPLE_ITEM_OFFSET(i)) = arguments[i];
        FIELD_AT(key.bytes, TUPLE_ITEM_OFFSET(count + i)) =
            (PyObject *)Py_TYPE(arguments[i]);
    }
    return find_in_table(cache, (PyObject *)&key.tuple);
}

static void
mark_as_newest(_PyJitLruEntry *entry, _PyJitLruEntry *sentinel)
{
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
    entry->older = sentinel->older;
    entry->newer = sentinel;
    entry->older->newer = sentinel->older = entry;
}

INTRINSIC(LoadCachedResult, -1, NULL, INTRINSIC_LOOKUP)
{
    _PyJitLruCache *cache = (_PyJitLruCache *)*(top - extra);
    PyObject *const *arguments = top - extra + 1;
    arguments += *arguments == NULL;
    PyObject *found = find_by_arguments(cache, arguments, top - arguments);
    if (found == NULL) {
        return NULL;
    }
    cache->hit_count++;
    if (cache->capacity < 0) {
        return Py_NewRef(found);
    }
    mark_as_newest((_PyJitLruEntry *)found, &cache->sentinel);
    return Py_NewRef(((_PyJitLruEntry *)found)->result);
}

#endif /* _Py_JIT */
