/* The large buffers of a compilation. Compilations never overlap, so all use
   _PyJit_Workspace. Memory from malloc() would be returned to the system after
   each, and would have to be faulted in again. */

#ifndef Py_JIT_IR_WORKSPACE_H
#define Py_JIT_IR_WORKSPACE_H

#include "jit/ir/snapshot.h"

typedef uint64_t __attribute__((may_alias)) _PyJitSnapshotWord;

#define JIT_SNAPSHOT_WORDS \
    (sizeof(_PyJitSnapshot) / sizeof(_PyJitSnapshotWord))
/* A log is closed once its length exceeds this multiple of the bytes in use.
 */
#define JIT_MAX_LOG_GROWTH 2
#define JIT_MAX_LOG_LENGTH ((JIT_MAX_LOG_GROWTH + 2) * sizeof(_PyJitSnapshot))

struct _PyJitWorkspace {
    /* For _PyJit_AllocateTemporary(). Most compilations need no more. */
    uint64_t temporary_memory[(512 << 10) / sizeof(uint64_t)];
    /* The open snapshot log, and the snapshot at its end. */
    uint8_t log[JIT_MAX_LOG_LENGTH];
    _PyJitSnapshotWord last_snapshot[JIT_SNAPSHOT_WORDS];
};

#endif /* !Py_JIT_IR_WORKSPACE_H */
