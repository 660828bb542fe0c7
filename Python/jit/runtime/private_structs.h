/* Every struct and constant that upstream keeps private to one file, and that
   the JIT depends on. A struct here is a prefix of upstream's.

   The file that has the original includes this header after it, and expands
   the matching JIT_CHECK_ macro, so a change upstream is a compile error. */

#ifndef Py_JIT_RUNTIME_PRIVATE_STRUCTS_H
#define Py_JIT_RUNTIME_PRIVATE_STRUCTS_H

#include "pycore_list.h"
#include "pycore_tuple.h"

#include <stddef.h>

#define JIT_CHECK_FIELD(copy, field, original, original_field)         \
    static_assert(                                                     \
        offsetof(copy, field) == offsetof(original, original_field) && \
            sizeof(((copy *)0)->field) ==                              \
                sizeof(((original *)0)->original_field),               \
        #copy "." #field " differs from " #original "." #original_field)

/* Iterators */

typedef struct {
    PyObject_HEAD
    Py_ssize_t index;
    PyObject *source;
    PyObject *result;
} _PyJitEnumerate;

#define JIT_CHECK_ENUMERATE(original)                            \
    JIT_CHECK_FIELD(_PyJitEnumerate, index, original, en_index); \
    JIT_CHECK_FIELD(_PyJitEnumerate, source, original, en_sit);  \
    JIT_CHECK_FIELD(_PyJitEnumerate, result, original, en_result)

typedef struct {
    PyObject_HEAD
    Py_ssize_t count;
    PyObject *sources;
    PyObject *result;
    int is_strict;
} _PyJitZip;

#define JIT_CHECK_ZIP(original)                             \
    JIT_CHECK_FIELD(_PyJitZip, count, original, tuplesize); \
    JIT_CHECK_FIELD(_PyJitZip, sources, original, ittuple); \
    JIT_CHECK_FIELD(_PyJitZip, result, original, result);   \
    JIT_CHECK_FIELD(_PyJitZip, is_strict, original, strict)

typedef struct {
    PyObject_HEAD
    PyDictObject *dict;
    Py_ssize_t size;
    Py_ssize_t position;
    PyObject *result;
    Py_ssize_t remaining;
} _PyJitDictIterator;

#define JIT_CHECK_DICT_ITERATOR(original)                             \
    JIT_CHECK_FIELD(_PyJitDictIterator, dict, original, di_dict);     \
    JIT_CHECK_FIELD(_PyJitDictIterator, size, original, di_used);     \
    JIT_CHECK_FIELD(_PyJitDictIterator, position, original, di_pos);  \
    JIT_CHECK_FIELD(_PyJitDictIterator, result, original, di_result); \
    JIT_CHECK_FIELD(_PyJitDictIterator, remaining, original, len)

/* The iterator of a list in either direction, of a tuple or of a str. */
typedef struct {
    PyObject_HEAD
    Py_ssize_t index;
    PyObject *sequence;
} _PyJitIndexIterator;

#define JIT_CHECK_INDEX_ITERATOR(original)                           \
    JIT_CHECK_FIELD(_PyJitIndexIterator, index, original, it_index); \
    JIT_CHECK_FIELD(_PyJitIndexIterator, sequence, original, it_seq)

/* NOLINTBEGIN(bugprone-sizeof-expression) */
JIT_CHECK_INDEX_ITERATOR(_PyListIterObject);
JIT_CHECK_INDEX_ITERATOR(_PyTupleIterObject);
/* NOLINTEND(bugprone-sizeof-expression) */

typedef struct {
    PyObject_HEAD
    PySetObject *set;
    Py_ssize_t size;
    Py_ssize_t position;
} _PyJitSetIterator;

#define JIT_CHECK_SET_ITERATOR(original)                         \
    JIT_CHECK_FIELD(_PyJitSetIterator, set, original, si_set);   \
    JIT_CHECK_FIELD(_PyJitSetIterator, size, original, si_used); \
    JIT_CHECK_FIELD(_PyJitSetIterator, position, original, si_pos)

/* itertools.count. `next` is PY_SSIZE_T_MAX if it counts with objects. */
typedef struct {
    PyObject_HEAD
    Py_ssize_t next;
} _PyJitCount;

#define JIT_CHECK_COUNT(original) \
    JIT_CHECK_FIELD(_PyJitCount, next, original, cnt)

/* Its tp_iternext, which identifies the type in every copy of the module. */
extern const iternextfunc _PyJit_CountIterNext;

/* collections.deque */

typedef struct {
    PyObject_VAR_HEAD
    void *end_blocks[2];
    Py_ssize_t end_indices[2];
    size_t version;
    /* Negative if it is unbounded. */
    Py_ssize_t max_length;
} _PyJitDeque;

typedef struct {
    PyObject_HEAD
    void *block;
    Py_ssize_t index;
    _PyJitDeque *deque;
    size_t version;
    Py_ssize_t remaining;
} _PyJitDequeIterator;

#define JIT_CHECK_DEQUE(original, iterator)                         \
    JIT_CHECK_FIELD(_PyJitDeque, version, original, state);         \
    JIT_CHECK_FIELD(_PyJitDeque, max_length, original, maxlen);     \
    JIT_CHECK_FIELD(_PyJitDequeIterator, deque, iterator, deque);   \
    JIT_CHECK_FIELD(_PyJitDequeIterator, version, iterator, state); \
    JIT_CHECK_FIELD(_PyJitDequeIterator, remaining, iterator, counter)

/* These identify the types in every copy of their modules. */
extern const destructor _PyJit_DequeDealloc, _PyJit_MatchDealloc;
extern const iternextfunc _PyJit_DequeIterNext;

static inline int
_PyJit_IsDequeType(const PyTypeObject *type)
{
    return type->tp_dealloc == _PyJit_DequeDealloc &&
           (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE);
}

/* Descriptors */

/* collections._tuplegetter, a field of a named tuple. */
typedef struct {
    PyObject_HEAD
    Py_ssize_t index;
} _PyJitTupleGetter;

#define JIT_CHECK_TUPLE_GETTER(original) \
    JIT_CHECK_FIELD(_PyJitTupleGetter, index, original, index)

/* Its tp_descr_get, which identifies the type in every copy of the module. */
extern const descrgetfunc _PyJit_TupleGetterDescrGet;

/* A classmethod or a staticmethod. */
typedef struct {
    PyObject_HEAD
    PyObject *callable;
} _PyJitFunctionWrapper;

#define JIT_CHECK_FUNCTION_WRAPPER(original, field) \
    JIT_CHECK_FIELD(_PyJitFunctionWrapper, callable, original, field)

/* A method-wrapper is read as a bound method. */
#define JIT_CHECK_METHOD_WRAPPER(original)                     \
    JIT_CHECK_FIELD(PyMethodObject, im_func, original, descr); \
    JIT_CHECK_FIELD(PyMethodObject, im_self, original, self)

/* The wrappers of functools */

typedef struct {
    PyObject_HEAD
    PyObject *function;
    PyObject *arguments;
    PyObject *keywords;
} _PyJitPartial;

/* An entry of a bounded lru_cache, in a circular list by time of last use. */
typedef struct _PyJitLruEntry {
    PyObject_HEAD
    struct _PyJitLruEntry *older;
    struct _PyJitLruEntry *newer;
    Py_hash_t hash;
    PyObject *key;
    PyObject *result;
} _PyJitLruEntry;

/* `table` has results if `capacity` is negative, and otherwise entries. */
typedef struct {
    _PyJitLruEntry sentinel;
    void *implementation;
    int is_typed;
    PyObject *table;
    Py_ssize_t hit_count;
    PyObject *function;
    Py_ssize_t capacity;
} _PyJitLruCache;

#define JIT_CHECK_FUNCTOOLS(partial, lru_entry, lru_cache)       \
    JIT_CHECK_FIELD(_PyJitPartial, function, partial, fn);       \
    JIT_CHECK_FIELD(_PyJitPartial, arguments, partial, args);    \
    JIT_CHECK_FIELD(_PyJitPartial, keywords, partial, kw);       \
    JIT_CHECK_FIELD(_PyJitLruEntry, older, lru_entry, prev);     \
    JIT_CHECK_FIELD(_PyJitLruEntry, newer, lru_entry, next);     \
    JIT_CHECK_FIELD(_PyJitLruEntry, result, lru_entry, result);  \
    JIT_CHECK_FIELD(_PyJitLruCache, sentinel, lru_cache, root);  \
    JIT_CHECK_FIELD(_PyJitLruCache, is_typed, lru_cache, typed); \
    JIT_CHECK_FIELD(_PyJitLruCache, table, lru_cache, cache);    \
    JIT_CHECK_FIELD(_PyJitLruCache, hit_count, lru_cache, hits); \
    JIT_CHECK_FIELD(_PyJitLruCache, capacity, lru_cache, maxsize)

/* Their tp_call, which identifies the types in every copy of the module. */
extern const ternaryfunc _PyJit_PartialCall, _PyJit_LruCacheCall;

/* Returns an instance of a subclass of str with the characters of `value`. */
extern PyObject *(*const _PyJit_NewStringSubclass)(PyTypeObject *type,
                                                   PyObject *value);

/* Abstract base classes */

typedef struct {
    PyTypeObject *data_type;
    uint64_t invalidation_counter;
} _PyJitAbcState;

typedef struct {
    PyObject_HEAD
    PyObject *registry;
    PyObject *cache;
    PyObject *negative_cache;
    uint64_t negative_cache_version;
} _PyJitAbcData;

#define JIT_CHECK_ABC(state, data)                                     \
    JIT_CHECK_FIELD(_PyJitAbcState, data_type, state, _abc_data_type); \
    JIT_CHECK_FIELD(_PyJitAbcState, invalidation_counter, state,       \
                    abc_invalidation_counter);                         \
    JIT_CHECK_FIELD(_PyJitAbcData, cache, data, _abc_cache);           \
    JIT_CHECK_FIELD(_PyJitAbcData, negative_cache, data,               \
                    _abc_negative_cache);                              \
    JIT_CHECK_FIELD(_PyJitAbcData, negative_cache_version, data,       \
                    _abc_negative_cache_version)

/* The probe sequences of dicts and sets */

#define JIT_PERTURB_SHIFT 5
#define JIT_SET_LINEAR_PROBES 9

#define JIT_CHECK_CONSTANT(copy, original) \
    static_assert((copy) == (original), #copy " differs from " #original)

#endif /* !Py_JIT_RUNTIME_PRIVATE_STRUCTS_H */
