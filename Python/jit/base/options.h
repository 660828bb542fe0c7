/* The JIT's options (base/options.c). */

#ifndef Py_JIT_BASE_OPTIONS_H
#define Py_JIT_BASE_OPTIONS_H

#include <stdbool.h>

/* The names that PYTHON_JIT_DISABLE accepts. */
#define JIT_OPTIMIZATIONS(X) \
    X(constants)             \
    X(dead_stores)           \
    X(duplication)           \
    X(forwarding)            \
    X(functions)             \
    X(guards)                \
    X(inlining)              \
    X(lazy_sync)             \
    X(leaves)                \
    X(null_stores)           \
    X(peeling)               \
    X(quiet_operations)      \
    X(side_traces)           \
    X(super)                 \
    X(unboxing)              \
    X(virtual_objects)

/* The values of PYTHON_JIT_EAGERNESS. */
typedef enum {
    EAGERNESS_LOW,
    EAGERNESS_NORMAL,
    EAGERNESS_HIGH,
} _PyJitEagerness;

typedef struct {
#define JIT_DECLARE_OPTION(name) bool name;
    JIT_OPTIMIZATIONS(JIT_DECLARE_OPTION)
    bool enabled;
    bool stress;
    _PyJitEagerness eagerness;
    /* 1 reports each trace and abort on stderr, and 2 also lists uops. */
    int log;
    /* Every exit is taken once, whatever the result of its guard. */
    bool fail_guards;
    /* Both tiers count the instructions that they run. */
    bool coverage;
    /* If not zero, the number of the next JIT allocation that fails. */
    size_t fail_allocation;
    size_t memory_limit;
} _PyJitOptions;


PyStatus _PyJit_ReadOptions(PyInterpreterState *interp);

#endif /* !Py_JIT_BASE_OPTIONS_H */
