/* Static memory for the objects that compiled code allocates late, where it
   can no longer raise MemoryError. It needs nothing from the system, whichever
   limit has been reached. The main interpreter's GIL guards it. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"
#  include "pycore_jit_reserve.h"
#  include "pycore_pystate.h"

#  define BLOCK_ALIGNMENT 16

_Alignas(BLOCK_ALIGNMENT) char _PyJit_Reserve[JIT_RESERVE_BYTES];

static struct _PyJitReserveState *const reserve = &_PyJit_State.reserve;

void
_PyJit_OpenReserve(void)
{
    reserve->was_used = false;
    _Py_atomic_store_ptr_relaxed(&reserve->opening_thread,
                                 _PyThreadState_GET());
}

bool
_PyJit_CloseReserve(void)
{
    _Py_atomic_store_ptr_relaxed(&reserve->opening_thread, NULL);
    return reserve->was_used;
}

bool
_PyJit_HasReserve(void)
{
    return JIT_RESERVE_BYTES - reserve->used_bytes >=
           (size_t)2 * JIT_MAX_DEFERRED_BYTES;
}

void *
_PyJit_AllocateFromReserve(size_t size)
{
    PyThreadState *tstate =
        _Py_atomic_load_ptr_relaxed(&reserve->opening_thread);
    size = _Py_SIZE_ROUND_UP(Py_MAX(size, 1), BLOCK_ALIGNMENT);
    if (tstate == NULL || tstate != _PyThreadState_GET() ||
        size > JIT_RESERVE_BYTES - reserve->used_bytes)
    {
        return NULL;
    }
    reserve->was_used = true;
    reserve->block_count++;
    reserve->used_bytes += size;
    return memset(_PyJit_Reserve + reserve->used_bytes - size, 0, size);
}

void
_PyJit_FreeToReserve(void)
{
    if (--reserve->block_count == 0) {
        reserve->used_bytes = 0;
    }
}

void *
_PyJit_MoveFromReserve(void *block, size_t size, void *(*allocate)(size_t))
{
    /* The size of `block` is not stored. It ends at or before used_bytes. */
    size_t readable = _PyJit_Reserve + reserve->used_bytes - (char *)block;
    void *moved = allocate(size);
    if (moved != NULL) {
        memcpy(moved, block, Py_MIN(size, readable));
        _PyJit_FreeToReserve();
    }
    return moved;
}

#endif /* _Py_JIT */
