/* Bounds the deferred allocations of a trace by the size of the emergency
   reserve, because materialization cannot raise MemoryError. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"
#  include "pycore_jit_reserve.h"

/* Upper bounds on an object's headers and inline values, and on the size of
   one field, which is largest in a resized dict. */
#  define HEADER_BYTES 48
#  define INLINE_VALUES_BYTES 288
#  define FIELD_BYTES 48
#  define EMPTY_DICT_BYTES 128

void
_PyLower_DeferAllocation(Lowering *l, PyTypeObject *type)
{
    Py_ssize_t size = type == NULL
                          ? FIELD_BYTES
                          : HEADER_BYTES + type->tp_basicsize +
                                (type == &PyDict_Type    ? EMPTY_DICT_BYTES
                                 : get_shared_keys(type) ? INLINE_VALUES_BYTES
                                                         : 0);
    if (size > JIT_MAX_DEFERRED_BYTES - l->state.deferred_bytes) {
        _PyJit_AbortCompilation(l->compilation,
                                REASON_TOO_MANY_VIRTUAL_OBJECTS);
    }
    l->state.deferred_bytes += (int32_t)size;
}

void
_PyLower_RecordPoll(Lowering *l)
{
    l->state.needs_poll = false;
    l->state.deferred_bytes = l->state.field_count * FIELD_BYTES;
    for (Id id = 1; id < l->state.value_count; id++) {
        if (VALUE(id)->kind == VALUE_NUMBER || is_virtual(l, id)) {
            _PyLower_DeferAllocation(l, VALUE(id)->type);
        }
    }
}

#endif /* _Py_JIT */
