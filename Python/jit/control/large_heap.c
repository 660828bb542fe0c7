/* Decides when a large program's heap moves to huge pages. Machine code grows
   only while a program runs Python code for long, which amortizes the copy. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"
#  include "jit/control/large_heap.h"
#  include "pycore_obmalloc_fast_paths.h"

#  define FIRST_THRESHOLD (3 * JIT_SMALL_PROGRAM_BYTES)

static struct _PyJitLargeHeapState *const large_heap =
    &_PyJit_State.large_heap;

void
_PyJit_UpdateHugePages(void)
{
    size_t code_bytes = _PyJit_State.code_bytes;
    if (code_bytes >= Py_MAX(large_heap->next_threshold, FIRST_THRESHOLD) &&
        !_PyJit_State.fork.shares_pages)
    {
        large_heap->next_threshold = code_bytes + code_bytes / 2;
        JIT_COUNT(huge_page_passes);
        _PyArenaCache_UseHugePages();
    }
}

#endif /* _Py_JIT */
