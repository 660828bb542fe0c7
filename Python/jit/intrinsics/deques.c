/* Intrinsics on collections.deque. A method's C function is their `extra`. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"

/* Falls back if the deque is full, as it then releases an item. */
INTRINSIC(DequeAppend, 2, NULL, INTRINSIC_LOOKUP | INTRINSIC_BORROWS)
{
    return Py_SIZE(top[-2]) == ((_PyJitDeque *)top[-2])->max_length
               ? NULL
               : _PyJit_ClearErrorIfNull(
                     ((PyCFunction)extra)(top[-2], top[-1]));
}

INTRINSIC(DequePop, 1, NULL, INTRINSIC_MUTATES | INTRINSIC_LOOKUP)
{
    return Py_SIZE(top[-1]) == 0 ? NULL : ((PyCFunction)extra)(top[-1], NULL);
}

/* Its `extra` is the deque's sq_item. */
INTRINSIC(GetDequeItem, 2, NULL, INTRINSIC_TRACKS_NOTHING)
{
    int64_t index;
    return _PyJit_UnboxInt(top[-1], &index) &&
                   _PyJit_NormalizeIndex(&index, Py_SIZE(top[-2]))
               ? ((ssizeargfunc)extra)(top[-2], index)
               : NULL;
}

#endif /* _Py_JIT */
