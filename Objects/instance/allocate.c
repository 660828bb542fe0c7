/* Allocates instances straight from pymalloc's pools. */

#include "Python.h"
#include "pycore_deallocate.h" // _PyGC_CountAllocation()
#include "pycore_dict.h"       // _PyInlineValuesSize()
#include "pycore_instance.h"
#include "pycore_object.h" // _PyType_PreHeaderSize()
#include "pycore_obmalloc_fast_paths.h"

/* A block is a whole number of these, too few to amortize a call of
   memset(). */
typedef uint64_t AlignedUnit __attribute__((vector_size(16), may_alias));
static_assert(sizeof(AlignedUnit) == ALIGNMENT,
              "AlignedUnit must have the size ALIGNMENT");

static inline void
zero_block(char *block, size_t size)
{
    for (char *end = block + size; block < end; block += sizeof(AlignedUnit)) {
        *(volatile AlignedUnit *)block = (AlignedUnit){0, 0};
    }
}

/* _PyObject_InitInlineValues(), for memory that is zero already. */
static inline void
initialize_inline_values(PyObject *op, PyTypeObject *type)
{
    PyDictKeysObject *keys = ((PyHeapTypeObject *)type)->ht_cached_keys;
    if (keys->dk_usable > 1) {
        _PyObject_InitInlineValues(op, type);
        return;
    }
    *_PyObject_InlineValues(op) = (PyDictValues){
        .capacity = (uint8_t)shared_keys_usable_size(keys),
        .embedded = 1,
        .valid = 1,
    };
}

PyObject *
_PyInstance_TryAlloc(PyTypeObject *type)
{
    const unsigned long required_flags =
        Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HEAPTYPE;
    unsigned long flags = type->tp_flags;
    if ((flags & required_flags) != required_flags || type->tp_itemsize != 0) {
        return NULL;
    }
    size_t presize = _PyType_PreHeaderSize(type);
    size_t size = presize + _PyObject_VAR_SIZE(type, 0);
    if (flags & Py_TPFLAGS_INLINE_VALUES) {
        size += _PyInlineValuesSize(type);
    }
    char *block = _PyPool_TryMalloc(size);
    if (block == NULL) {
        return NULL;
    }
    zero_block(block, size);
    PyObject *op = (PyObject *)(block + presize);
    op->ob_refcnt = 1;
    op->ob_type = (PyTypeObject *)Py_NewRef(type);
#ifdef Py_REF_DEBUG
    _Py_IncRefTotal(_PyThreadState_GET());
#endif
    if (flags & Py_TPFLAGS_INLINE_VALUES) {
        initialize_inline_values(op, type);
    }
    _PyGC_CountAllocation(_PyInterpreterState_GET(), op);
    _PyObject_GC_TRACK(op);
    return op;
}
