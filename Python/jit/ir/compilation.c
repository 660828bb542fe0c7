/* Aborts a compilation, and allocates its memory. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/ir/workspace.h"

_PyJitWorkspace _PyJit_Workspace;

void
_PyJit_AbortCompilation(_PyJitCompilation *compilation, _PyJitReason reason)
{
    compilation->reason = reason;
    longjmp(compilation->abort_target, 1);
}

static void *
allocate_or_abort(_PyJitCompilation *compilation, _PyJitRegion *region,
                  size_t size)
{
    void *memory = _PyJit_AllocateInRegion(region, size);
    if (memory == NULL) {
        _PyJit_AbortCompilation(compilation, REASON_OUT_OF_MEMORY);
    }
    return memory;
}

void *
_PyJit_AllocateTemporary(_PyJitCompilation *compilation, size_t size)
{
    uint64_t *workspace = compilation->workspace->temporary_memory;
    size_t word_count = (size + sizeof(*workspace) - 1) / sizeof(*workspace);
    if (word_count >
        Py_ARRAY_LENGTH(compilation->workspace->temporary_memory) -
            compilation->workspace_used)
    {
        return allocate_or_abort(compilation, &compilation->temporary_memory,
                                 size);
    }
    compilation->workspace_used += word_count;
    return memset(workspace + compilation->workspace_used - word_count, 0,
                  size);
}

void *
_PyJit_AllocatePersistent(_PyJitCompilation *compilation, size_t size)
{
    return allocate_or_abort(compilation, compilation->persistent_memory,
                             size);
}

#endif /* _Py_JIT */
