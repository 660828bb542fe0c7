/* A forked child's private copies of inherited exits (executor/exit_copies.c).

   Counting an exit's failures would dirty a page of metadata that the child
   shares with its parent, and attaching a side trace would dirty a page of
   code. So an inherited exit that fails often gets a copy. _PyJit_ExitStub()
   looks it up, and jumps to its side trace or returns it instead of the
   original. */

#ifndef Py_JIT_EXECUTOR_EXIT_COPIES_H
#define Py_JIT_EXECUTOR_EXIT_COPIES_H

#include "jit/executor/executor.h"

/* The stub_offset of a copy that has no side trace. */
#define JIT_EXIT_COPY_STUB UINT32_MAX
#define JIT_EXIT_COPY_BUCKETS 4096

typedef struct _PyJitExitCopy {
    const _PyJitExit *original;
    /* The next copy in its bucket. */
    struct _PyJitExitCopy *next;
    unsigned char *side_trace;
    _PyJitExit exit;
} _PyJitExitCopy;

/* A hash table by the address of `original`, in words. */
extern Py_LOCAL_SYMBOL _PyJitExitCopy
    *_PyJit_ExitCopies[JIT_EXIT_COPY_BUCKETS];

/* Does nothing if out of memory. */
void _PyJit_CopyExit(const _PyJitExit *original);
void _PyJit_RemoveExitCopies(const _PyJitExecutor *executor);

#endif /* !Py_JIT_EXECUTOR_EXIT_COPIES_H */
