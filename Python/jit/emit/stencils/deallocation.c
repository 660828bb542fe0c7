/* The LIR operation that frees a single block or a leaf (pycore_deallocate.h).
   That runs no deallocator, so it needs no trampoline and no exit. Each case
   is a subroutine, so that it saves only the registers that it uses. */

SUBROUTINE bool
call_free_block(PyObject *op)
{
    return _PyObject_TryFreeBlock(op);
}

static inline Py_ALWAYS_INLINE bool
try_to_free_block(PyObject *op)
{
    return call_free_block(op);
}

static inline Py_ALWAYS_INLINE bool
clear_leaf_field(void *op, Py_ssize_t offset, int may_repeat)
{
    return _PyObject_TryClearField(&FIELD_AT(op, offset), try_to_free_block);
}

/* Lowering does not emit the operation in a build that counts references. */
static inline Py_ALWAYS_INLINE bool
try_to_free_leaf(PyThreadState *tstate, PyObject *op, _PyFieldLayout layout)
{
#ifdef Py_REF_DEBUG
    return false;
#else
    PyInterpreterState *interp = &_PyRuntime._main_interpreter;
    return _PyTrash_IsIdle(tstate) &&
           ((layout == FIELDS_ITEMS && PyTuple_CheckExact(op)) ||
            _PyInstance_HasPlainClass(interp, Py_TYPE(op), layout)) &&
           _PyObject_TryFreeLeaf(interp, op, layout, clear_leaf_field);
#endif
}

#define DEFINE_LEAF_SUBROUTINE(name, layout)                  \
    SUBROUTINE bool name(PyThreadState *tstate, PyObject *op) \
    {                                                         \
        return try_to_free_leaf(tstate, op, layout);          \
    }

DEFINE_LEAF_SUBROUTINE(free_inline_leaf, FIELDS_INLINE)
DEFINE_LEAF_SUBROUTINE(free_tuple_leaf, FIELDS_ITEMS)
DEFINE_LEAF_SUBROUTINE(free_slots_leaf, FIELDS_SLOTS)

SUBROUTINE bool
free_other_leaf(PyThreadState *tstate, PyObject *op)
{
    return _PyInstance_GetFieldLayout(Py_TYPE(op)) == FIELDS_ITEMS
               ? free_tuple_leaf(tstate, op)
               : free_slots_leaf(tstate, op);
}

/* Jumps if the object, which has no references, has been freed. */
LIR_OPERATION(TRY_FREE_LEAF, Word *object)
{
    PyObject *op = OBJECT(*object);
    return !PyType_IS_GC(Py_TYPE(op)) ? call_free_block(op)
           : _PyInstance_GetFieldLayout(Py_TYPE(op)) == FIELDS_INLINE
               ? free_inline_leaf(tstate, op)
               : free_other_leaf(tstate, op);
}
