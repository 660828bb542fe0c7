/* The JIT's global state. The JIT runs in the main interpreter only, whose GIL
   guards it.

   Three kinds of variable are symbols of their own: those that machine code or
   upstream's files address directly; those that are thread-local; and caches,
   tables and buffers, which are zero-initialized so that they occupy no memory
   until they are used. */

#ifndef Py_JIT_BASE_STATE_H
#define Py_JIT_BASE_STATE_H

#include "jit/base/counters.h"
#include "jit/base/memory.h"
#include "jit/base/options.h"
#include "pycore_llist.h"

/* The event log, perf, the profile and the stderr log. */
#define JIT_MAX_LISTENERS 4

/* Each nested struct is written only by the file that its comment names. */
typedef struct {
    /* The main interpreter, once the JIT has been enabled in it. */
    PyInterpreterState *interpreter;
    _PyJitOptions options;
    _PyJitCounters counters;
    /* Bytes of code and metadata, which PYTHON_JIT_MEMORY limits. */
    size_t bytes_in_use;

    /* The part of those that is code. */
    size_t code_bytes;

    /* The time of all compilations, without their recording. */
    PyTime_t compilation_time;
    /* Whether traces keep their uops and stencils, for inspection. */
    bool keeps_listings;
    /* The thread that is recording or compiling, or NULL. A signal handler
       reads this. It is NULL while the recorder runs a uop. */
    PyThreadState *compiling_thread;
    /* The bytes from the inner frame record of _PyJit_RunCode() up to its
       caller's entry frame. Only the profile sets it. */
    uintptr_t entry_record_distance;

    /* Machine code, and the regions that forked children share. */
    _PyJitArena arena;
    _PyJitArena metadata_arena;

    /* base/code_memory.c */
    struct _PyJitCodeMemoryState {
        /* The number of unused bytes after each allocation. */
        size_t padding_size;
        /* A copy of the pages that write_pages() changes, or NULL. */
        unsigned char *backup;
    } code_memory;

    /* base/reserve.c. A bump allocator, reset once every block is free. */
    struct _PyJitReserveState {
        size_t used_bytes;
        size_t block_count;
        bool was_used;
        /* Threads of other interpreters read this. */
        PyThreadState *opening_thread;
    } reserve;

    /* executor/executor.c */
    struct _PyJitExecutorsState {
        /* Oldest first. */
        struct llist_node valid;
        /* Waiting to be freed. */
        struct llist_node invalid;
        int eviction_countdown;
        /* The compilations until `invalid` is examined again. */
        size_t scan_countdown;
        /* It advances as memory grows from `generation_start_bytes`. */
        uint32_t generation;
        size_t generation_start_bytes;
        uint8_t use_flags[4093];
    } executors;

    /* executor/activations.c */
    struct _PyJitActivationChunk *activation_chunks;
    size_t activation_count;

    /* executor/watchpoints.c */
    struct _PyJitWatchpointsState {
        _Py_hashtable_t *table;
        struct llist_node deleted_names;
        int deleted_name_count;
    } watchpoints;

    /* executor/type_slots.c */
    struct _PyJitBuiltinSlotsState {
        uintptr_t expected_checksum;
        int is_check_needed;
    } builtin_slots;

    /* Python/jit.c. The addresses of the machine code that traces share. */
    struct _PyJitSharedCodeState {
        unsigned char *prelude;
        struct _PyJitVeneer *veneers;
    } shared_code;

    /* control/budget.c */
    struct _PyJitBudgetState {
        PyTime_t credit;
        PyTime_t start_time;
        /* The clock and compilation_time when `credit` was last updated. */
        PyTime_t update_time;
        PyTime_t charged_time;
    } budget;

    /* control/hot_counters.c */
    struct _PyJitHotCountersState {
        /* Of all sites together. */
        uint32_t overflow_count;
        /* The running calls of neonate.precompile(), in all threads. */
        int eager_call_count;
    } hot_counters;

    /* control/large_heap.c */
    struct _PyJitLargeHeapState {
        /* The code_bytes at which the heap is next moved to huge pages. */
        size_t next_threshold;
    } large_heap;

    /* control/fork.c */
    struct _PyJitForkState {
        bool has_handlers;
        /* Whether this process has forked, or was forked. */
        bool shares_pages;
    } fork;

    /* diagnostics/perf_map.c and perf_dump.c */
    struct {
        /* The process whose map is open. */
        pid_t map_pid;
        uint64_t load_count;
        /* By -X jit_perf or PYTHON_JIT_PERF. */
        bool is_requested;
        /* _PyJit_FreeCode() keeps addresses from being reused. */
        bool retires_addresses;
    } perf;

    /* The set of code objects that neonate.exclude() was given, or NULL. */
    _Py_hashtable_t *excluded_code;
    const struct _PyJitListener *listeners[JIT_MAX_LISTENERS];
    int listener_count;
    /* The file that events are appended to. Empty while the log is off. */
    char event_log_path[PATH_MAX];
} _PyJitState;

extern Py_LOCAL_SYMBOL _PyJitState _PyJit_State;

#define JIT_ON(name) (_PyJit_State.options.name)
#define JIT_COUNT(name) (_PyJit_State.counters.name++)

/* Once the machine code approaches the size of a processor's L2 cache, its
   speed depends on instruction fetch. */
#define JIT_SMALL_PROGRAM_BYTES ((size_t)256 << 10)

/* Whether new traces should share code rather than duplicate it. */
static inline bool
_PyJit_IsProgramLarge(void)
{
    return _PyJit_State.code_bytes > JIT_SMALL_PROGRAM_BYTES ||
           !JIT_ON(duplication);
}

#endif /* !Py_JIT_BASE_STATE_H */
