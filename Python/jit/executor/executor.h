/* Executors, their traces and their exits (executor/executor.c). */

#ifndef Py_JIT_EXECUTOR_EXECUTOR_H
#define Py_JIT_EXECUTOR_EXECUTOR_H

#include "jit/executor/watchpoints.h"
#include "jit/ir/compilation.h"
#include "pycore_optimizer.h"

typedef enum {
    /* A guard failed. A side trace is attached when that happens often. */
    EXIT_GUARD,
    /* Only the interpreter can run the next instruction. */
    EXIT_INTERPRET,
    /* The eval breaker is set after a call, whose instruction handles it. */
    EXIT_INTERRUPTED,
    /* The executor's retry_countdown has reached zero. */
    EXIT_RETRY,
    /* Control transfers to whichever executor starts at `resume`. */
    EXIT_LINK,
    /* Likewise, but the target is known only at run time: after the call that
       returned, after the one that yielded, or where a frame starts. */
    EXIT_RETURNED,
    EXIT_YIELDED,
    EXIT_CALLED,
    EXIT_ERROR,
    /* A release ran arbitrary code, and deoptimized first. */
    EXIT_RELEASED,
    /* Some executor was invalidated during a generic uop, which completed its
       instruction. The first location of the spill area has the stack pointer.
     */
    EXIT_INVALIDATED,
    EXIT_KINDS
} _PyJitExitKind;

/* Machine code returns an exit, or just its kind if the exit has no snapshot
   and no static target. */
#define EXIT_OF_KIND(kind) ((_PyJitExit *)(uintptr_t)(kind))

/* There is one for every few instructions, so each byte counts. */
struct _PyJitExit {
    _PyJitExecutor *executor;
    _Py_CODEUNIT *resume;
    /* None if the frames are already as the interpreter expects them. */
    _PyJitPackedSnapshot snapshot;
    /* The offset in the JIT's code memory of the code that takes this exit,
       which a side trace overwrites. Zero after that. See also exit_copies.h.
     */
    uint32_t stub_offset;
    union {
        /* From the offset of the first branch to the stub, or zero. */
        uint16_t branch_distance;
        /* Of an EXIT_LINK that has not written the frame's stacktop: that plus
           one. */
        uint16_t stack_depth;
    };
    union {
        uint16_t hot_count;
        /* Of an EXIT_RELEASED: the releases that its snapshot has pending. */
        uint16_t pending_count;
    };
    uint8_t kind : 4;
    /* How many traces have failed a guard at `resume` on the way here. */
    uint8_t guard_chain_depth : 4;
    /* How many side traces lie between the root and this exit, up to 15. */
    uint8_t side_trace_depth : 4;
    uint8_t attempts : 3;
    /* The second half of a pair of loads and stores is still to be done. */
    bool is_inside_superinstruction : 1;
    bool was_forced;
};

/* An optimized uop, as _opcode.get_executor() lists it. */
typedef struct {
    uint16_t opcode;
    uint16_t oparg;
    uint32_t target;
    uint64_t operand;
} _PyJitListedUop;

typedef struct {
    uint16_t stencil;
    uint16_t size;
} _PyJitListedStencil;

typedef struct _PyJitTrace {
    struct _PyJitTrace *next;
    unsigned char *code;
    size_t code_size;
    /* The two listings are empty unless _PyJit_State.keeps_listings is set. */
    _PyJitListedUop *uops;
    int length;
    /* The stencils of the hot path, for tests and diagnostics. */
    _PyJitListedStencil *stencils;
    int stencil_count;
    /* The first stencil of a peeled loop's second copy, or zero. */
    int loop_stencil_index;
} _PyJitTrace;

/* A root trace and its side traces, which are discarded together. It owns no
 * reference to any object: it depends on them instead. */
struct _PyJitExecutor {
    _PyExecutorObject base;
    bool valid;
    bool has_exit_copies;
    /* It sets its use flag, and is evicted if it does not run again soon. */
    bool is_on_probation;
    /* The value of the executors' `generation` when it was created. */
    uint32_t generation;
    unsigned char *entry;
    PyCodeObject *code;
    _Py_CODEUNIT *start;
    /* Where get_executor() finds it: a loop's JUMP_BACKWARD, or its start. */
    _Py_CODEUNIT *listed_at;
    /* The head of a peeled loop, and the state that it expects. */
    unsigned char *loop_entry;
    _PyJitPackedSnapshot loop_state;
    _PyJitTrace *traces;
    int side_traces;
    _PyJitSubscriber subscriber;
    /* How many of its requests for a dependency were rejected. */
    unsigned int rejection_count;
    /* The number of fallbacks that run before rejections are retried. */
    int retry_countdown;
    /* The compilation credit when it was created. */
    PyTime_t initial_credit;
    /* Its exits, snapshots and operands, which a forked child only reads. */
    _PyJitRegion memory;
    /* This struct, its traces and dependencies, and copies of its exits. */
    _PyJitRegion mutable_memory;
    struct llist_node link;
};

/* Incremented whenever an executor is invalidated. */
extern Py_LOCAL_SYMBOL uint32_t _PyJit_InvalidationCount;

_PyJitExecutor *_PyJit_NewExecutor(PyTypeObject *type, PyCodeObject *code,
                                   _Py_CODEUNIT *start);
/* Returns the valid executor that starts at `instr`, or NULL. */
_PyJitExecutor *_PyJit_FindExecutor(_Py_CODEUNIT *instr);
/* Returns the cell that _PyJit_GetEntryOffset() reads, or NULL if out of
   memory. */
uint32_t *_PyJit_GetEntryCell(PyCodeObject *code, _Py_CODEUNIT *instr);
/* Returns false if `watchpoint` has changed `change_limit` times. `executor`
   is then retried once the changes stop. A NULL `watchpoint`, which could not
   be allocated, invalidates it. */
bool _PyJit_AddDependency(_PyJitExecutor *executor,
                          _PyJitWatchpoint *watchpoint, int change_limit);
void _PyJit_DependOn(_PyJitExecutor *executor, void *object);
void _PyJit_Invalidate(_PyJitExecutor *executor);
void _PyJit_InvalidateAll(void);
/* For an EXIT_RETRY. Invalidates the executor if a rejected dependency
   could now be accepted. */
void _PyJit_RetryExecutor(_PyJitExecutor *executor);
/* The byte that an executor on probation sets when it is entered. Executors
   share these, so that running one writes to none of its own pages. */
uint8_t *_PyJit_GetUseFlag(const _PyJitExecutor *executor);
/* Frees the invalid executors that no thread is running. */
void _PyJit_FreeInvalidExecutors(void);
/* Evicts old executors if necessary. False if the limit is still reached. */
bool _PyJit_EnforceMemoryLimit(void);

#endif /* !Py_JIT_EXECUTOR_EXECUTOR_H */
