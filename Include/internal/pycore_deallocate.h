/* Fast paths for deallocation (Objects/instance/deallocate.c). See
   docs/life-cycle.rst. */

#ifndef Py_INTERNAL_DEALLOCATE_H
#define Py_INTERNAL_DEALLOCATE_H

#include "pycore_instance.h"
#include "pycore_object.h" // _PyObject_GC_UNTRACK()
#include "pycore_obmalloc_fast_paths.h"

/* _Py_Dealloc(). Common objects that only release their references need no
   call of tp_dealloc, and neither do those that they contain. */
void _PyObject_Deallocate(PyObject *op);

/* Whether _PyObject_Deallocate() would bypass tp_dealloc. Exported for the
   tests. */
PyAPI_FUNC(int) _PyObject_BypassesDeallocator(PyObject *op);

/* Returns whether that released the last reference to `op`. */
static inline Py_ALWAYS_INLINE bool
_PyObject_DecrementCount(PyObject *op)
{
    if (op == NULL || _Py_IsImmortal(op)) {
        return false;
    }
#ifdef Py_REF_DEBUG
    _Py_DECREF_DecRefTotal();
#endif
    return --op->ob_refcnt == 0;
}

/* Py_XDECREF(), with _PyObject_Deallocate(). */
static inline Py_ALWAYS_INLINE void
_PyObject_Release(PyObject *op)
{
    if (_PyObject_DecrementCount(op)) {
        _PyObject_Deallocate(op);
    }
}

/* Whether deallocation only frees the block that starts at `op`. */
static inline Py_ALWAYS_INLINE bool
_PyObject_IsSingleBlock(PyObject *op)
{
    if (!PyUnicode_CheckExact(op)) {
        return PyLong_CheckExact(op) || PyFloat_CheckExact(op);
    }
    const PyCompactUnicodeObject *string = (PyCompactUnicodeObject *)op;
    return !string->_base.state.interned && string->_base.state.compact &&
           (string->_base.state.ascii || string->utf8 == NULL);
}

/* In the functions below, `layout` is that of the object's type. A constant
   selects the code for it. */

/* Whether it is a class whose instances own nothing but their fields, unless
   they have a dict or a weak reference. */
static inline Py_ALWAYS_INLINE bool
_PyInstance_HasPlainClass(PyInterpreterState *interp, PyTypeObject *type,
                          _PyFieldLayout layout)
{
    return layout == FIELDS_ITEMS ? _PyInstance_TypeIsBareTuple(type)
                                  : _PyInstance_TypeIsPlain(interp, type);
}

/* Whether an instance of such a class has neither. */
static inline Py_ALWAYS_INLINE bool
_PyInstance_HasOnlyFields(PyObject *op, _PyFieldLayout layout)
{
    if (layout == FIELDS_INLINE) {
        return !((uintptr_t)_PyObject_ManagedDictPointer(op)->dict |
                 *(uintptr_t *)((char *)op + MANAGED_WEAKREF_OFFSET)) &&
               _PyObject_InlineValues(op)->valid;
    }
    const PyTypeObject *type = Py_TYPE(op);
    return layout == FIELDS_ITEMS ||
           ((type->tp_weaklistoffset == 0 ||
             *_PyObject_GET_WEAKREFS_LISTPTR_FROM_OFFSET(op) == NULL) &&
            (type->tp_dictoffset == 0 ||
             ((type->tp_flags & Py_TPFLAGS_MANAGED_DICT) &&
              _PyObject_ManagedDictPointer(op)->dict == NULL)));
}

static inline Py_ALWAYS_INLINE bool
_PyInstance_VisitOwnFields(PyObject *op, _PyFieldLayout layout,
                           _PyFieldVisitor visit)
{
    Py_ssize_t item_count = layout == FIELDS_INLINE
                                ? _PyObject_InlineValues(op)->capacity
                            : layout == FIELDS_ITEMS ? Py_SIZE(op)
                                                     : 0;
    return _PyInstance_VisitFields(Py_TYPE(op), layout, item_count, visit, op);
}

/* The address that the allocator returned. */
static inline Py_ALWAYS_INLINE void *
_PyInstance_GetBlock(PyObject *op, _PyFieldLayout layout)
{
    bool has_preheader = layout == FIELDS_INLINE ||
                         (layout == FIELDS_SLOTS &&
                          (Py_TYPE(op)->tp_flags & Py_TPFLAGS_PREHEADER));
    return has_preheader ? (char *)op + MANAGED_WEAKREF_OFFSET
                         : (char *)_Py_AS_GC(op);
}

static inline Py_ALWAYS_INLINE void
_PyObject_UntrackIfTracked(PyObject *op)
{
    if (_PyObject_GC_IS_TRACKED(op)) {
        _PyObject_GC_UNTRACK(op);
    }
}

/* Counts `op`, which is new and not tracked, and may schedule a collection. */
static inline Py_ALWAYS_INLINE void
_PyGC_CountAllocation(PyInterpreterState *interp, PyObject *op)
{
    struct gc_generation *young = interp->gc.generations;
    if (young->count < young->threshold) {
        young->count++;
    }
    else {
        _PyObject_GC_Link(op);
    }
}

/* Follows the freeing of an object that the collector had counted. */
static inline Py_ALWAYS_INLINE void
_PyGC_CountDeallocation(PyInterpreterState *interp)
{
    struct gc_generation *young = interp->gc.generations;
    young->count -= young->count > 0;
}

/* Moves an exact tuple, whose items are released, to its free list. Returns
   false if that is full. The collector does not count such a move, so its
   schedule depends on the free lists. */
static inline Py_ALWAYS_INLINE bool
_PyTuple_TryRecycle(PyInterpreterState *interp, PyTupleObject *tuple)
{
#ifdef WITH_FREELISTS
    struct _Py_tuple_freelist *lists = &interp->object_state.freelists.tuples;
    size_t index = Py_SIZE(tuple) - 1;
    if (index < PyTuple_NFREELISTS &&
        (unsigned int)lists->numfree[index] < PyTuple_MAXFREELIST)
    {
        lists->numfree[index]++;
        tuple->ob_item[0] = (PyObject *)lists->items[index];
        lists->items[index] = tuple;
        return true;
    }
#endif
    return false;
}

/* A leaf is a tuple or a plain instance whose fields are each shared or a
   single block. Freeing it runs no other deallocator. These functions require
   _PyPool_IsInUse(). */

/* Clears `*field`, unless that needs a deallocator. `try_to_free_block` must
   be _PyObject_TryFreeBlock(), or call it. */
static inline Py_ALWAYS_INLINE bool
_PyObject_TryClearField(PyObject **field,
                        bool (*try_to_free_block)(PyObject *))
{
    PyObject *value = *field;
    if (value == NULL || _Py_IsImmortal(value)) {
        return true;
    }
    if (Py_REFCNT(value) > 1) {
        value->ob_refcnt--;
    }
    else if (!try_to_free_block(value)) {
        return false;
    }
#ifdef Py_REF_DEBUG
    _Py_DECREF_DecRefTotal();
#endif
    *field = NULL;
    return true;
}

static inline Py_ALWAYS_INLINE bool
_PyObject_TryFreeBlock(PyObject *op)
{
    return _PyObject_IsSingleBlock(op) && _PyPool_TryPush(op);
}

/* Whether the trashcan would neither defer nor resume a deallocation now. */
static inline Py_ALWAYS_INLINE bool
_PyTrash_IsIdle(PyThreadState *tstate)
{
    return tstate->c_recursion_remaining > Py_TRASHCAN_HEADROOM &&
           tstate->delete_later == NULL;
}

/* `op` has no references, and the trashcan is idle. It is an exact tuple or
   has a plain class. `clear_field` calls _PyObject_TryClearField(). If this
   returns false, the deallocator continues from where it stopped. */
static inline Py_ALWAYS_INLINE bool
_PyObject_TryFreeLeaf(PyInterpreterState *interp, PyObject *op,
                      _PyFieldLayout layout, _PyFieldVisitor clear_field)
{
    if (!_PyInstance_HasOnlyFields(op, layout) ||
        !_PyInstance_VisitOwnFields(op, layout, clear_field))
    {
        return false;
    }
    PyTypeObject *type = Py_TYPE(op);
    _PyObject_UntrackIfTracked(op);
    if (layout == FIELDS_ITEMS && type == &PyTuple_Type &&
        _PyTuple_TryRecycle(interp, (PyTupleObject *)op))
    {
        return true;
    }
    if (Py_REFCNT(type) == 1 ||
        !_PyPool_TryPush(_PyInstance_GetBlock(op, layout)))
    {
        return false;
    }
    _PyGC_CountDeallocation(interp);
    (void)_PyObject_DecrementCount((PyObject *)type);
    return true;
}

/* The log2 of the size of the dict tables that have a free list. */
#define RECYCLED_KEYS_LOG_SIZE 3

#endif /* !Py_INTERNAL_DEALLOCATE_H */
