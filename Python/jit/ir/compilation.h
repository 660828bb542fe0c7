/* One compilation (ir/compilation.c), and the stages that it goes through. */

#ifndef Py_JIT_IR_COMPILATION_H
#define Py_JIT_IR_COMPILATION_H

#include <setjmp.h>
#include "jit/ir/uop.h"

typedef struct _PyJitExecutor _PyJitExecutor;
typedef struct _PyJitExit _PyJitExit;
typedef struct _PyJitWorkspace _PyJitWorkspace;
typedef struct _PyJitSnapshot _PyJitSnapshot;

/* A prefix of a log; see ir/snapshot.c. No snapshot if `log` is NULL. */
typedef struct __attribute__((packed, aligned(4))) {
    const uint8_t *const *log;
    uint32_t length;
} _PyJitPackedSnapshot;

/* Where the machine code of one instruction starts in each section, and the
   trace's frames there, the outermost first. */
typedef struct _PyJitSourceRange {
    const struct _PyJitSourceRange *previous;
    const _PyJitUop *marker;
    uint32_t hot_offset;
    uint32_t cold_offset;
    int frame_count;
    struct {
        PyCodeObject *code;
        _Py_CODEUNIT *instr;
    } frames[];
} _PyJitSourceRange;

typedef struct {
    _PyJitExecutor *executor;
    /* The exit that a side trace continues, or NULL. */
    _PyJitExit *parent;
    /* The depth of the stack where a root starts. */
    int root_depth;
    /* The state in which the trace starts, once compilation has begun. */
    const _PyJitSnapshot *start;
    bool use_lir;
    /* The executor's memory. */
    _PyJitRegion *persistent_memory;
    _PyJitWorkspace *workspace;
    /* In words of its temporary_memory. */
    size_t workspace_used;
    /* What does not fit there. */
    _PyJitRegion temporary_memory;
    /* For listeners: the source ranges, and the frame record of the
       _PyJit_RunCode() that runs this compilation. */
    const _PyJitSourceRange *last_source_range;
    uint32_t source_range_count;
    void *entry_record;
    _PyJitReason reason;
    jmp_buf abort_target;
} _PyJitCompilation;

extern _PyJitWorkspace _PyJit_Workspace;

/* Jumps to compilation->abort_target. */
_Py_NO_RETURN void _PyJit_AbortCompilation(_PyJitCompilation *compilation,
                                           _PyJitReason reason);
/* Zeroed memory that is freed with the compilation, or with the executor. */
void *_PyJit_AllocateTemporary(_PyJitCompilation *compilation, size_t size);
void *_PyJit_AllocatePersistent(_PyJitCompilation *compilation, size_t size);

typedef struct {
    /* The caller frees uops.items, even after an abort. */
    _PyJitUops uops;
    /* REASON_NONE if `uops` is a complete trace. */
    _PyJitReason abort_reason;
    /* The next instruction, or NULL after an exception. */
    _Py_CODEUNIT *next;
    /* The frames of the trace that are below the current one. */
    int caller_count;
} _PyJitRecording;

/* Runs the current frame from `instr`, and returns the uops that it ran.
   `parent` is the exit that a side trace continues, or NULL. `entry_record` is
   the caller's _PyJit_RunCode() frame. */
_PyJitRecording _PyJit_RecordTrace(PyThreadState *tstate,
                                   _PyJitExecutor *executor,
                                   _PyJitExit *parent, _Py_CODEUNIT *instr,
                                   void *entry_record);

_PyJitUops _PyJit_Optimize(_PyJitCompilation *compilation,
                           _PyJitUops recorded);

#endif /* !Py_JIT_IR_COMPILATION_H */
