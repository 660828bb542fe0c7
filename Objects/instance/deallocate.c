/* Frees plain instances and the common built-in objects. Each releases its
   references in its tp_dealloc's order, and the trashcan sees the same depths,
   so finalizers run in the same order. */

#include "Python.h"
#include "pycore_deallocate.h"
#include "pycore_jit_hooks.h" // _PyJit_IsWatched()
#include "pycore_list.h"      // _PyListIterObject
#include "pycore_tuple.h"     // _PyTupleIterObject

typedef void Deallocator(PyObject *op, PyThreadState *tstate);

#ifdef WITH_FREELISTS
/* Appends `block` to the free list `name`, unless that is full or closed. */
#  define TRY_RECYCLE(tstate, name, block)                                    \
      __extension__({                                                         \
        __auto_type list = &(tstate)->interp->object_state.freelists.name;    \
        bool has_room = (size_t)list->numfree < Py_ARRAY_LENGTH(list->items); \
        if (has_room) {                                                       \
            list->items[list->numfree] = (block);                             \
            list->numfree += 1;                                               \
        }                                                                     \
        has_room;                                                             \
      })
#else
#  define TRY_RECYCLE(tstate, name, block) false
#endif

static inline Py_ALWAYS_INLINE void
free_collectable(PyThreadState *tstate, void *block)
{
    _PyGC_CountDeallocation(tstate->interp);
    _PyPool_Free(block);
}

/* Untracks `op`, which the trashcan may have done already. */
static inline Py_ALWAYS_INLINE void
enter_trashcan(PyThreadState *tstate, PyObject *op)
{
    _PyObject_UntrackIfTracked(op);
    tstate->c_recursion_remaining--;
}

static inline Py_ALWAYS_INLINE void
leave_trashcan(PyThreadState *tstate)
{
    if (++tstate->c_recursion_remaining > 2 * Py_TRASHCAN_HEADROOM &&
        tstate->delete_later != NULL)
    {
        _PyTrash_thread_destroy_chain(tstate);
    }
}

/* Instances */

/* `op` is unreachable, so a field is cleared only if it may be visited again.
 */
static inline Py_ALWAYS_INLINE bool
release_field(void *op, Py_ssize_t offset, int may_repeat)
{
    PyObject **field = (PyObject **)((char *)op + offset);
    PyObject *value = *field;
    if (may_repeat) {
        *field = NULL;
    }
    _PyObject_Release(value);
    return true;
}

static inline Py_ALWAYS_INLINE void
deallocate_instance(PyObject *op, PyThreadState *tstate, _PyFieldLayout layout)
{
    enter_trashcan(tstate, op);
    /* The deallocator of the base, tuple, takes a level too. */
    tstate->c_recursion_remaining -= layout == FIELDS_ITEMS;
    _PyInstance_VisitOwnFields(op, layout, release_field);
    PyTypeObject *type = Py_TYPE(op);
    free_collectable(tstate, _PyInstance_GetBlock(op, layout));
    if (layout == FIELDS_ITEMS) {
        leave_trashcan(tstate);
    }
    Py_DECREF(type);
    leave_trashcan(tstate);
}

static Py_NO_INLINE void
deallocate_inline_instance(PyObject *op, PyThreadState *tstate)
{
    deallocate_instance(op, tstate, FIELDS_INLINE);
}

static Py_NO_INLINE void
deallocate_named_tuple(PyObject *op, PyThreadState *tstate)
{
    deallocate_instance(op, tstate, FIELDS_ITEMS);
}

static Py_NO_INLINE void
deallocate_slots_instance(PyObject *op, PyThreadState *tstate)
{
    deallocate_instance(op, tstate, FIELDS_SLOTS);
}

static inline Py_ALWAYS_INLINE bool
is_plain_instance(PyObject *op, PyThreadState *tstate, _PyFieldLayout layout)
{
    return _PyInstance_HasPlainClass(tstate->interp, Py_TYPE(op), layout) &&
           _PyInstance_HasOnlyFields(op, layout);
}

static inline Py_ALWAYS_INLINE Deallocator *
find_instance_deallocator(PyObject *op, PyThreadState *tstate)
{
    switch (_PyInstance_GetFieldLayout(Py_TYPE(op))) {
        case FIELDS_INLINE:
            return is_plain_instance(op, tstate, FIELDS_INLINE)
                       ? deallocate_inline_instance
                       : NULL;
        case FIELDS_ITEMS:
            return is_plain_instance(op, tstate, FIELDS_ITEMS)
                       ? deallocate_named_tuple
                       : NULL;
        default:
            return is_plain_instance(op, tstate, FIELDS_SLOTS)
                       ? deallocate_slots_instance
                       : NULL;
    }
}

/* Runs of leaves in a list */

/* A shorter list does not amortize the checks of a run. */
#define MIN_RUN_LENGTH 8

static inline Py_ALWAYS_INLINE bool
clear_leaf_field(void *op, Py_ssize_t offset, int may_repeat)
{
    return _PyObject_TryClearField((PyObject **)((char *)op + offset),
                                   _PyObject_TryFreeBlock);
}

static inline Py_ALWAYS_INLINE Py_ssize_t
free_run(PyObject **items, Py_ssize_t count, PyInterpreterState *interp,
         _PyFieldLayout layout)
{
    PyTypeObject *type = Py_TYPE(items[count - 1]);
    if (type != &PyTuple_Type &&
        !_PyInstance_HasPlainClass(interp, type, layout))
    {
        return count;
    }
    for (; count > 0; count--) {
        PyObject *op = items[count - 1];
        if (op == NULL || Py_REFCNT(op) != 1 || !Py_IS_TYPE(op, type) ||
            !_PyObject_TryFreeLeaf(interp, op, layout, clear_leaf_field))
        {
            break;
        }
#ifdef Py_REF_DEBUG
        _Py_DECREF_DecRefTotal();
#endif
    }
    return count;
}

/* Frees the last items while they are unshared leaves of one type, and checks
   that type once. Returns the number of items that are left. */
static Py_NO_INLINE Py_ssize_t
free_last_leaves(PyObject **items, Py_ssize_t count)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (!_PyPool_IsInUse() || !_PyTrash_IsIdle(tstate)) {
        return count;
    }
    switch (_PyInstance_GetFieldLayout(Py_TYPE(items[count - 1]))) {
        case FIELDS_INLINE:
            return free_run(items, count, tstate->interp, FIELDS_INLINE);
        case FIELDS_ITEMS:
            return free_run(items, count, tstate->interp, FIELDS_ITEMS);
        default:
            return free_run(items, count, tstate->interp, FIELDS_SLOTS);
    }
}

/* Containers */

static inline Py_ALWAYS_INLINE void
release_in_reverse(PyObject **items, Py_ssize_t count)
{
    while (count > 0) {
        _PyObject_Release(items[--count]);
    }
}

/* Stops looking for runs once that has failed more often than succeeded. */
static inline Py_ALWAYS_INLINE void
release_list_items(PyObject **items, Py_ssize_t count)
{
    for (Py_ssize_t credit = 2; count >= MIN_RUN_LENGTH && credit > 0;) {
        PyObject *last = items[count - 1];
        if (last != NULL && Py_REFCNT(last) == 1) {
            Py_ssize_t remaining = PyType_IS_GC(Py_TYPE(last))
                                       ? free_last_leaves(items, count)
                                       : count;
            credit += count - remaining - 1;
            count = remaining;
        }
        if (count > 0) {
            _PyObject_Release(items[--count]);
        }
    }
    release_in_reverse(items, count);
}

static Py_NO_INLINE void
deallocate_tuple(PyObject *op, PyThreadState *tstate)
{
    enter_trashcan(tstate, op);
    release_in_reverse(_PyTuple_ITEMS(op), Py_SIZE(op));
    if (!_PyTuple_TryRecycle(tstate->interp, (PyTupleObject *)op)) {
        free_collectable(tstate, _Py_AS_GC(op));
    }
    leave_trashcan(tstate);
}

static inline Py_ALWAYS_INLINE void
free_array(void *array)
{
    if (!_PyPool_TryFree(array)) {
        PyMem_Free(array);
    }
}

static Py_NO_INLINE void
deallocate_list(PyObject *op, PyThreadState *tstate)
{
    PyObject **items = _PyList_ITEMS(op);
    enter_trashcan(tstate, op);
    if (items != NULL) {
        release_list_items(items, Py_SIZE(op));
        free_array(items);
    }
    if (!TRY_RECYCLE(tstate, lists, (PyListObject *)op)) {
        free_collectable(tstate, _Py_AS_GC(op));
    }
    leave_trashcan(tstate);
}

/* `keys` is the table of one dict. */
static inline Py_ALWAYS_INLINE void
deallocate_keys(PyDictKeysObject *keys, PyThreadState *tstate)
{
#ifdef Py_REF_DEBUG
    _Py_DecRefTotal(tstate);
#endif
    /* In both kinds of entry, the value follows the key. */
    bool has_names = DK_IS_UNICODE(keys);
    size_t stride =
        (has_names ? sizeof(PyDictUnicodeEntry) : sizeof(PyDictKeyEntry)) /
        sizeof(PyObject *);
    PyObject **key = has_names ? &DK_UNICODE_ENTRIES(keys)->me_key
                               : &DK_ENTRIES(keys)->me_key;
    for (PyObject **end = key + stride * keys->dk_nentries; key < end;
         key += stride)
    {
        _PyObject_Release(key[0]);
        _PyObject_Release(key[1]);
    }
    if (!DK_IS_UNICODE(keys) || DK_LOG_SIZE(keys) != RECYCLED_KEYS_LOG_SIZE ||
        !TRY_RECYCLE(tstate, dictkeys, keys))
    {
        free_array(keys);
    }
}

static Py_NO_INLINE void
deallocate_dict(PyObject *op, PyThreadState *tstate)
{
    PyDictObject *dict = (PyDictObject *)op;
    enter_trashcan(tstate, op);
    /* Any other count is that of the immortal empty table. */
    if (dict->ma_keys->dk_refcnt == 1) {
        deallocate_keys(dict->ma_keys, tstate);
    }
    if (!TRY_RECYCLE(tstate, dicts, dict)) {
        free_collectable(tstate, _Py_AS_GC(op));
    }
    leave_trashcan(tstate);
}

static inline bool
is_plain_dict(const PyDictObject *dict)
{
    return dict->ma_values == NULL && dict->ma_keys != NULL &&
           !(dict->ma_version_tag & DICT_WATCHER_MASK);
}

/* Objects that do not use the trashcan */

#define DEFINE_DEALLOCATOR(name, type, ...)                            \
    static Py_NO_INLINE void name(PyObject *op, PyThreadState *tstate) \
    {                                                                  \
        const type *self = (type *)op;                                 \
        _PyObject_GC_UNTRACK(op);                                      \
        __VA_ARGS__;                                                   \
        free_collectable(tstate, _Py_AS_GC(op));                       \
    }
#define RELEASE(field) _PyObject_Release((PyObject *)self->field)

DEFINE_DEALLOCATOR(deallocate_cell, PyCellObject, RELEASE(ob_ref))
DEFINE_DEALLOCATOR(deallocate_method, PyMethodObject, RELEASE(im_func),
                   RELEASE(im_self))

static_assert(offsetof(_PyListIterObject, it_seq) ==
                  offsetof(_PyTupleIterObject, it_seq),
              "the iterators of lists and tuples differ in layout");
DEFINE_DEALLOCATOR(deallocate_iterator, _PyListIterObject, RELEASE(it_seq))

DEFINE_DEALLOCATOR(
    deallocate_generator, PyGenObject,
    _PyObject_Release(((_PyInterpreterFrame *)self->gi_iframe)->f_executable),
    RELEASE(gi_name), RELEASE(gi_qualname))

static inline bool
is_plain_generator(const PyGenObject *generator)
{
    return generator->gi_frame_state == FRAME_CLEARED &&
           generator->gi_weakreflist == NULL &&
           generator->gi_origin_or_finalizer == NULL;
}

static inline void
remove_from_version_cache(PyInterpreterState *interp,
                          const PyFunctionObject *function)
{
    PyFunctionObject **cached =
        &interp->func_state
             .func_version_cache[function->func_version %
                                 FUNC_VERSION_CACHE_SIZE]
             .func;
    if (*cached == function) {
        *cached = NULL;
    }
}

DEFINE_DEALLOCATOR(deallocate_function, PyFunctionObject,
                   remove_from_version_cache(tstate->interp, self),
                   RELEASE(func_globals), RELEASE(func_builtins),
                   RELEASE(func_module), RELEASE(func_defaults),
                   RELEASE(func_doc), RELEASE(func_closure),
                   RELEASE(func_name), RELEASE(func_qualname),
                   RELEASE(func_code))

static inline bool
is_plain_function(PyInterpreterState *interp, PyFunctionObject *function)
{
    return !((uintptr_t)function->func_kwdefaults |
             (uintptr_t)function->func_dict |
             (uintptr_t)function->func_annotations |
             (uintptr_t)function->func_typeparams |
             (uintptr_t)function->func_weakreflist |
             interp->active_func_watchers) &&
           !_PyJit_IsWatched(function);
}

/* Dispatch */

static Py_NO_INLINE void
deallocate_function_if_plain(PyObject *op, PyThreadState *tstate)
{
    if (is_plain_function(tstate->interp, (PyFunctionObject *)op)) {
        deallocate_function(op, tstate);
    }
    else {
        _Py_Dealloc(op);
    }
}

/* Returns NULL if `op`, which is not a single block, needs its tp_dealloc. */
static inline Py_ALWAYS_INLINE Deallocator *
find_deallocator(PyObject *op, PyThreadState *tstate)
{
    PyTypeObject *type = Py_TYPE(op);
    if (tstate->c_recursion_remaining <= Py_TRASHCAN_HEADROOM) {
        return NULL;
    }
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        return find_instance_deallocator(op, tstate);
    }
    if (type == &PyTuple_Type) {
        return deallocate_tuple;
    }
    if (type == &PyList_Type) {
        return deallocate_list;
    }
    if (type == &PyDict_Type) {
        return is_plain_dict((PyDictObject *)op) ? deallocate_dict : NULL;
    }
    if (type == &PyListIter_Type || type == &PyTupleIter_Type) {
        return deallocate_iterator;
    }
    if (type == &PyGen_Type || type == &PyCoro_Type) {
        return is_plain_generator((PyGenObject *)op) ? deallocate_generator
                                                     : NULL;
    }
    if (type == &PyMethod_Type) {
        return ((PyMethodObject *)op)->im_weakreflist ? NULL
                                                      : deallocate_method;
    }
    return type == &PyCell_Type       ? deallocate_cell
           : type == &PyFunction_Type ? deallocate_function_if_plain
                                      : NULL;
}

Py_NO_INLINE void
_PyObject_Deallocate(PyObject *op)
{
    /* _Py_Dealloc() notifies a reference tracer. */
    if (!_PyPool_IsInUse()) {
        _Py_Dealloc(op);
        return;
    }
    if (_PyObject_IsSingleBlock(op)) {
        if (!_PyPool_TryPush(op)) {
            PyObject_Free(op);
        }
        return;
    }
    PyThreadState *tstate = _PyThreadState_GET();
    Deallocator *deallocate = find_deallocator(op, tstate);
    if (deallocate != NULL) {
        deallocate(op, tstate);
    }
    else {
        _Py_Dealloc(op);
    }
}

int
_PyObject_BypassesDeallocator(PyObject *op)
{
    PyThreadState *tstate = _PyThreadState_GET();
    return _PyPool_IsInUse() &&
           (PyFunction_Check(op)
                ? is_plain_function(tstate->interp, (PyFunctionObject *)op)
                : _PyObject_IsSingleBlock(op) ||
                      find_deallocator(op, tstate) != NULL);
}

int
_PyInstance_TryDealloc(PyObject *op)
{
    PyThreadState *tstate = _PyThreadState_GET();
    Deallocator *deallocate = find_instance_deallocator(op, tstate);
    if (deallocate == NULL ||
        tstate->c_recursion_remaining <= Py_TRASHCAN_HEADROOM)
    {
        return 0;
    }
    deallocate(op, tstate);
    return 1;
}
