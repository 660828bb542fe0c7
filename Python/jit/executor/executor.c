/* Creates, invalidates, evicts and frees executors. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_code.h"
#  include "pycore_interp.h"
#  include "jit/executor/activations.h"
#  include "jit/executor/events.h"
#  include "jit/executor/exit_copies.h"


/* A compilation is amortized after this multiple of its duration. Recording,
   which is not timed, takes about as long again. */
#  define AMORTIZATION_FACTOR 32
/* Rejected dependencies are retried after this many runs of their fallbacks.
 */
#  define RETRY_INTERVAL (_PyJit_State.options.stress ? 50 : 50000)


/* The number of compilations that are aborted between two evictions. */
#  define EVICTION_INTERVAL 20
/* On average, a compilation examines at most this many activations and pinned
   executors. A coroutine library can suspend any number of them. */
#  define SCANNED_ITEMS_PER_COMPILATION 64

/* A generation lasts while the JIT's memory grows by this much. An executor
   on probation must run between one and PROBATION_AGE generations of age. */
#  define GENERATION_BYTES (640 << 10)
#  define PROBATION_AGE 3

static struct _PyJitExecutorsState *const executors = &_PyJit_State.executors;

#  define EXECUTOR_OF(node) llist_data(node, _PyJitExecutor, link)

uint32_t _PyJit_InvalidationCount;

_PyJitExecutor *
_PyJit_FindExecutor(_Py_CODEUNIT *instr)
{
    const _PyJitWatchpoint *watchpoint = _PyJit_FindWatchpoint(instr);
    return watchpoint ? watchpoint->site.executor : NULL;
}

uint32_t *
_PyJit_GetEntryCell(PyCodeObject *code, _Py_CODEUNIT *instr)
{
    /* Its size stays zero, so upstream's code frees it and reads no item. */
    if (code->co_executors == NULL) {
        code->co_executors =
            PyMem_Calloc(1, offsetof(_PyExecutorArray, executors) +
                                Py_SIZE(code) * sizeof(uint32_t));
    }
    return code->co_executors
               ? _PyJit_GetEntryCells(code) + (instr - _PyCode_CODE(code))
               : NULL;
}

/* The credit grows while compilation takes a small share of the elapsed time.
 */
static PyTime_t
get_compilation_credit(void)
{
    PyTime_t now;
    (void)PyTime_MonotonicRaw(&now);
    return now - AMORTIZATION_FACTOR * _PyJit_State.compilation_time;
}

/* Whether compilation took only a small share of the executor's lifetime. */
static bool
is_amortized(const _PyJitExecutor *executor)
{
    /* Stressed runs must be reproducible, so they ignore the clock. */
    return executor->entry != NULL && !_PyJit_State.options.stress &&
           get_compilation_credit() > executor->initial_credit;
}

static bool
is_subscriber_amortized(_PyJitSubscriber *subscriber)
{
    return is_amortized(
        _Py_CONTAINER_OF(subscriber, _PyJitExecutor, subscriber));
}

static void
invalidate_subscriber(_PyJitSubscriber *subscriber)
{
    _PyJit_Invalidate(
        _Py_CONTAINER_OF(subscriber, _PyJitExecutor, subscriber));
}

bool
_PyJit_AddDependency(_PyJitExecutor *executor, _PyJitWatchpoint *watchpoint,
                     int change_limit)
{
    if (watchpoint == NULL) {
        _PyJit_Invalidate(executor);
        return true;
    }
    bool is_accepted =
        _PyJit_Subscribe(executor->valid ? &executor->subscriber : NULL,
                         watchpoint, change_limit);
    executor->rejection_count += !is_accepted;
    return is_accepted;
}

void
_PyJit_DependOn(_PyJitExecutor *executor, void *object)
{
    _PyJitWatchpoint *watchpoint = _PyJit_GetWatchpoint(object);
    if (watchpoint != NULL) {
        watchpoint->is_code = PyCode_Check((PyObject *)object);
    }
    _PyJit_AddDependency(executor, watchpoint, INT_MAX);
}

_PyJitExecutor *
_PyJit_NewExecutor(PyTypeObject *type, PyCodeObject *code, _Py_CODEUNIT *start)
{
    _PyJitRegion memory = {0};
    _PyJitExecutor *executor =
        _PyJit_AllocateInRegion(&memory, sizeof(*executor));
    if (executor == NULL) {
        return NULL;
    }
    *executor = (_PyJitExecutor){
        .base.ob_base = {.ob_refcnt = 1, .ob_type = type},
        .valid = true,
        .generation = executors->generation,
        .code = code,
        .start = start,
        .listed_at = start,
        .subscriber = {invalidate_subscriber, is_subscriber_amortized,
                       &executor->mutable_memory},
        .retry_countdown = RETRY_INTERVAL,
        .initial_credit = get_compilation_credit(),
        .memory = {.is_shareable = true},
        .mutable_memory = memory,
    };
    llist_insert_tail(&executors->valid, &executor->link);
    _PyJit_DependOn(executor, code);
    return executor;
}

static void
invalidate_executor(_PyJitExecutor *executor, bool is_evicted)
{
    if (!executor->valid) {
        return;
    }
    executor->valid = false;
    _PyJit_InvalidationCount += executor->entry != NULL;
    PyCodeObject *code = executor->code;
    if (executor->entry != NULL) {
        _PyJit_ReportInvalidation(executor, is_evicted);
        _PyJitSite *site = &_PyJit_FindWatchpoint(executor->start)->site;
        site->executor = NULL;
        site->collected_count += site->collected_count < 3 &&
                                 _PyJit_State.interpreter->gc.collecting;
    }
    if (executor->entry != NULL && code->co_executors != NULL) {
        *_PyJit_GetEntryCell(code, executor->start) = 0;
    }
    if (is_amortized(executor)) {
        _PyJit_ResetBackoff(executor->start);
    }
    _PyJit_DropDependencies(&executor->subscriber);
    llist_remove(&executor->link);
    llist_insert_tail(&executors->invalid, &executor->link);
}

void
_PyJit_Invalidate(_PyJitExecutor *executor)
{
    invalidate_executor(executor, false);
}

void
_PyJit_RetryExecutor(_PyJitExecutor *executor)
{
    executor->retry_countdown = RETRY_INTERVAL;
    if (_PyJit_RetryRejections(&executor->subscriber)) {
        JIT_COUNT(retried);
        _PyJit_ResetBackoff(executor->start);
        _PyJit_Invalidate(executor);
    }
}

void
_PyJit_InvalidateAll(void)
{
    while (!llist_empty(&executors->valid)) {
        _PyJit_Invalidate(EXECUTOR_OF(executors->valid.next));
    }
}

static void
free_executor(_PyJitExecutor *executor)
{
    llist_remove(&executor->link);
    for (_PyJitTrace *trace = executor->traces; trace; trace = trace->next) {
        _PyJit_FreeCode(trace->code, trace->code_size);
    }
    _PyJit_RemoveExitCopies(executor);
    _PyJit_ClearRegion(&executor->memory);
    _PyJitRegion memory = executor->mutable_memory;
    _PyJit_ClearRegion(&memory);
}

/* Returns false if `executor` is in use. */
static bool
free_if_unused(const _PyJitPins *pins, _PyJitExecutor *executor)
{
    bool is_unused =
        Py_REFCNT(executor) == 1 && !_PyJit_IsPinned(pins, executor);
    if (is_unused) {
        free_executor(executor);
    }
    return is_unused;
}

void
_PyJit_FreeInvalidExecutors(void)
{
    _PyJitPins *pins =
        llist_empty(&executors->invalid) ? NULL : _PyJit_CollectPins();
    if (pins == NULL) {
        return;
    }
    size_t item_count = _PyJit_State.activation_count;
    struct llist_node *node;
    llist_for_each_safe(node, &executors->invalid)
    {
        item_count += !free_if_unused(pins, EXECUTOR_OF(node));
    }
    free(pins);
    executors->scan_countdown = item_count / SCANNED_ITEMS_PER_COMPILATION;
}

static void
evict_executor(const _PyJitPins *pins, _PyJitExecutor *executor)
{
    JIT_COUNT(evicted);
    invalidate_executor(executor, true);
    free_if_unused(pins, executor);
}

uint8_t *
_PyJit_GetUseFlag(const _PyJitExecutor *executor)
{
    return &executors->use_flags[(uintptr_t)executor %
                                 Py_ARRAY_LENGTH(executors->use_flags)];
}

/* Evicts the code that was hot only for a moment, such as a generated function
   that ran once. A site is evicted for that reason at most once. */
static void
advance_generation(void)
{
    _PyJitPins *pins = _PyJit_CollectPins();
    if (pins == NULL) {
        return;
    }
    executors->generation++;
    for (struct llist_node *node = executors->valid.prev;
         node != &executors->valid;)
    {
        _PyJitExecutor *executor = EXECUTOR_OF(node);
        uint32_t age = executors->generation - executor->generation;
        node = node->prev;
        if (age > PROBATION_AGE) {
            break;
        }
        if (age == PROBATION_AGE && executor->is_on_probation &&
            executor->entry != NULL && !*_PyJit_GetUseFlag(executor) &&
            !_PyJit_IsInherited(&_PyJit_State.arena, executor->entry) &&
            !_PyJit_IsPinned(pins, executor))
        {
            _PyJit_FindWatchpoint(executor->start)->site.was_evicted = true;
            evict_executor(pins, executor);
        }
    }
    free(pins);
    /* Flags are shared, so none is cleared until all have been read. */
    for (struct llist_node *node = executors->valid.prev;
         node != &executors->valid &&
         executors->generation - EXECUTOR_OF(node)->generation == 1;
         node = node->prev)
    {
        *_PyJit_GetUseFlag(EXECUTOR_OF(node)) = false;
    }
    executors->generation_start_bytes = _PyJit_State.bytes_in_use;
}

/* Those that are still hot will be compiled again. */
static void
evict_oldest_executors(size_t target_bytes)
{
    _PyJitPins *pins = _PyJit_CollectPins();
    if (pins == NULL) {
        return;
    }
    struct llist_node *node;
    llist_for_each_safe(node, &executors->valid)
    {
        _PyJitExecutor *executor = EXECUTOR_OF(node);
        if (_PyJit_State.bytes_in_use > target_bytes &&
            !_PyJit_IsPinned(pins, executor))
        {
            evict_executor(pins, executor);
        }
    }
    free(pins);
}

bool
_PyJit_EnforceMemoryLimit(void)
{
    size_t limit = _PyJit_State.options.memory_limit;
    if (executors->scan_countdown > 0) {
        executors->scan_countdown--;
        return _PyJit_State.bytes_in_use < limit;
    }
    _PyJit_FreeInvalidExecutors();
    executors->generation_start_bytes =
        Py_MIN(executors->generation_start_bytes, _PyJit_State.bytes_in_use);
    if (_PyJit_State.bytes_in_use - executors->generation_start_bytes >=
        GENERATION_BYTES)
    {
        advance_generation();
    }
    if (_PyJit_State.bytes_in_use >= limit &&
        executors->eviction_countdown-- == 0)
    {
        executors->eviction_countdown = EVICTION_INTERVAL;
        evict_oldest_executors(limit - limit / 4);
    }
    return _PyJit_State.bytes_in_use < limit;
}

#endif /* _Py_JIT */
