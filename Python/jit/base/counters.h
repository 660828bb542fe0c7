/* The JIT's counters. */

#ifndef Py_JIT_BASE_COUNTERS_H
#define Py_JIT_BASE_COUNTERS_H

#include "jit/base/reasons.h"

/* The fuzzer must increment each rule_ counter, which counts a rewrite. */
#define JIT_COUNTERS(X)         \
    X(roots)                    \
    X(side_traces)              \
    X(aborted)                  \
    X(invalidated)              \
    X(evicted)                  \
    X(exits)                    \
    X(forced_guard_exits)       \
    X(allocations)              \
    X(failed_allocations)       \
    X(retried)                  \
    X(reserve_allocations)      \
    X(compiled_bytecodes)       \
    X(distinct_bytecodes)       \
    X(hot_code_bytes)           \
    X(native_bytecodes)         \
    X(interpreted_bytecodes)    \
    X(async_values)             \
    X(computed_name_hits)       \
    X(direct_entries)           \
    X(huge_page_passes)         \
    X(copied_exits)             \
    X(activation_scans)         \
    X(rule_bound_call)          \
    X(rule_builtin_initializer) \
    X(rule_builtin_subclass)    \
    X(rule_cached_call)         \
    X(rule_computed_attribute)  \
    X(rule_constant_format)     \
    X(rule_constant_global)     \
    X(rule_dead_field_store)    \
    X(rule_dead_local_store)    \
    X(rule_exception_elided)    \
    X(rule_forwarded_load)      \
    X(rule_frame_unwound)       \
    X(rule_generator_built)     \
    X(rule_generator_call)      \
    X(rule_generator_sink)      \
    X(rule_generator_switch)    \
    X(rule_getter_called)       \
    X(rule_guard_removed)       \
    X(rule_handler_entered)     \
    X(rule_keywords_merged)     \
    X(rule_loop_peeled)         \
    X(rule_null_slot_store)     \
    X(rule_null_value_store)    \
    X(rule_object_removed)      \
    X(rule_operation_folded)    \
    X(rule_partial_inlined)     \
    X(rule_inline_cache)        \
    X(rule_intrinsic_call)      \
    X(rule_stack_check_merged)  \
    X(rule_null_check_merged)   \
    X(rule_short_lived_class)   \
    X(rule_super_resolved)      \
    X(rule_tracking_order_kept) \
    X(rule_tuple_concatenated)  \
    X(rule_type_call)           \
    X(rule_unboxed_float)       \
    X(rule_unboxed_int)         \
    X(rule_virtual_frame)

typedef struct {
#define JIT_DECLARE_COUNTER(name) size_t name;
    JIT_COUNTERS(JIT_DECLARE_COUNTER)
    /* Aborts, and fallbacks in compiled traces. */
    size_t reasons[REASON_COUNT];
    /* By _PyJitExitKind, except for returns to C. */
    size_t exits_by_kind[16];
} _PyJitCounters;

#endif /* !Py_JIT_BASE_COUNTERS_H */
