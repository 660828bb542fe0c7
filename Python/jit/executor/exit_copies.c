/* The table of a forked child's copies of inherited exits. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/executor/exit_copies.h"

_PyJitExitCopy *_PyJit_ExitCopies[JIT_EXIT_COPY_BUCKETS];

void
_PyJit_CopyExit(const _PyJitExit *original)
{
    _PyJitExecutor *executor = original->executor;
    _PyJitExitCopy *copy =
        _PyJit_AllocateInRegion(&executor->mutable_memory, sizeof(*copy));
    if (copy == NULL) {
        return;
    }
    _PyJitExitCopy **bucket =
        &_PyJit_ExitCopies[(uintptr_t)original / sizeof(void *) %
                           JIT_EXIT_COPY_BUCKETS];
    *copy = (_PyJitExitCopy){original, *bucket, .exit = *original};
    copy->exit.stub_offset = JIT_EXIT_COPY_STUB;
    *bucket = copy;
    executor->has_exit_copies = true;
    JIT_COUNT(copied_exits);
}

void
_PyJit_RemoveExitCopies(const _PyJitExecutor *executor)
{
    for (int i = 0; executor->has_exit_copies && i < JIT_EXIT_COPY_BUCKETS;
         i++)
    {
        _PyJitExitCopy **link = &_PyJit_ExitCopies[i];
        while (*link != NULL) {
            if ((*link)->exit.executor == executor) {
                *link = (*link)->next;
            }
            else {
                link = &(*link)->next;
            }
        }
    }
}

#endif /* _Py_JIT */
