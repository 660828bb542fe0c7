/* Finds out which executors are in use, at no cost for a link between them.

   An executor is freed only while arbitrary code runs. So before each escape,
   an activation pins the executor that it will return to. Activations are on
   the heap, because a coroutine library may hide their C stacks. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/executor/activations.h"

#  define ACTIVATIONS_PER_CHUNK 16

struct _PyJitActivationChunk {
    struct _PyJitActivationChunk *next;
    _PyJitActivation items[ACTIVATIONS_PER_CHUNK];
};

_PyJitActivation *_PyJit_FreeActivations;

bool
_PyJit_AllocateActivations(void)
{
    struct _PyJitActivationChunk *chunk = _PyJit_Calloc(sizeof(*chunk));
    if (chunk == NULL) {
        return false;
    }
    chunk->next = _PyJit_State.activation_chunks;
    _PyJit_State.activation_chunks = chunk;
    _PyJit_State.activation_count += ACTIVATIONS_PER_CHUNK;
    for (int i = 0; i < ACTIVATIONS_PER_CHUNK; i++) {
        _PyJit_ReleaseActivation(&chunk->items[i]);
    }
    return true;
}

static int
compare_addresses(const void *left, const void *right)
{
    uintptr_t first = *(const uintptr_t *)left,
              second = *(const uintptr_t *)right;
    return (first > second) - (first < second);
}

_PyJitPins *
_PyJit_CollectPins(void)
{
    _PyJitPins *pins = malloc(sizeof(*pins) + _PyJit_State.activation_count *
                                                  sizeof(*pins->addresses));
    if (pins == NULL) {
        return NULL;
    }
    JIT_COUNT(activation_scans);
    pins->count = 0;
    for (const struct _PyJitActivationChunk *chunk =
             _PyJit_State.activation_chunks;
         chunk != NULL; chunk = chunk->next)
    {
        for (int i = 0; i < ACTIVATIONS_PER_CHUNK; i++) {
            if (chunk->items[i].pinned != NULL) {
                pins->addresses[pins->count++] =
                    (uintptr_t)chunk->items[i].pinned;
            }
        }
    }
    qsort(pins->addresses, pins->count, sizeof(*pins->addresses),
          compare_addresses);
    return pins;
}

static bool
is_range_pinned(const _PyJitPins *pins, const void *start, size_t size)
{
    size_t low = 0, high = pins->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pins->addresses[middle] < (uintptr_t)start) {
            low = middle + 1;
        }
        else {
            high = middle;
        }
    }
    return low < pins->count && pins->addresses[low] - (uintptr_t)start < size;
}

bool
_PyJit_IsPinned(const _PyJitPins *pins, const _PyJitExecutor *executor)
{
    const _PyJitTrace *trace = executor->traces;
    while (trace != NULL &&
           !is_range_pinned(pins, trace->code, trace->code_size))
    {
        trace = trace->next;
    }
    return trace != NULL || is_range_pinned(pins, executor, 1);
}

#endif /* _Py_JIT */
