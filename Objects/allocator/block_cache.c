/* Keeps free blocks in front of pymalloc's pools.

   A pool's header is at a multiple of POOL_SIZE, so all headers compete for a
   few sets of the processor's caches. A block that is freed and reused through
   the cache touches no header, and is the one most recently used. */

#include "Python.h"
#include "pycore_obmalloc_fast_paths.h"
#include "pycore_pymem_init.h" // _PyObject_Malloc()
#include "pycore_runtime.h"    // _PyRuntime

/* The number of blocks of each size class. */
#define CACHE_CAPACITY 256

int _PyPool_Unobserved;
unsigned int _PyPool_MaxCachedSize;
_PyPoolCache _PyPool_Caches[NB_SMALL_SIZE_CLASSES];
uint32_t _PyPool_Index[_PyPool_INDEX_SIZE];

/* Interpreters with their own GIL change the settings under this. */
static PyMutex settings_mutex;
/* Once this is set, a request must check which interpreter makes it. */
static int has_other_allocators;

static int
is_pymalloc(const PyMemAllocatorEx *allocator)
{
    /* These builds count or redirect every allocation on the usual path. */
#if !defined(WITH_PYMALLOC) || defined(WITH_VALGRIND) || defined(Py_STATS) || \
    defined(Py_TRACE_REFS)
    return 0;
#else
    return allocator->malloc == _PyObject_Malloc &&
           allocator->calloc == _PyObject_Calloc &&
           allocator->realloc == _PyObject_Realloc &&
           allocator->free == _PyObject_Free;
#endif
}

static void
update_settings(int adds_allocator)
{
    PyMutex_LockFlags(&settings_mutex, _Py_LOCK_DONT_DETACH);
    int unobserved = is_pymalloc(&_PyRuntime.allocators.standard.obj) &&
                     is_pymalloc(&_PyRuntime.allocators.standard.mem) &&
                     _PyRuntime.ref_tracer.tracer_func == NULL;
    has_other_allocators |= adds_allocator;
    _Py_atomic_store_int_relaxed(&_PyPool_Unobserved, unobserved);
    _Py_atomic_store_uint(
        &_PyPool_MaxCachedSize,
        unobserved && !has_other_allocators ? SMALL_REQUEST_THRESHOLD : 0);
    PyMutex_Unlock(&settings_mutex);
}

void
_PyPool_AllocatorChanged(void)
{
    update_settings(0);
}

void
_PyPool_AddAllocator(void)
{
    update_settings(1);
}

static int
is_main_allocator(const struct _obmalloc_state *state)
{
    return state == _PyRuntime._main_interpreter.obmalloc;
}

/* The index */

void
_PyPool_IndexPool(struct _obmalloc_state *state, poolp pool)
{
    size_t entry = _PyPool_GetIndexTag(pool) - pool->szidx;
    if (is_main_allocator(state) && entry <= UINT32_MAX) {
        _Py_atomic_store_uint32_relaxed(_PyPool_GetIndexEntry(pool),
                                        (uint32_t)entry);
    }
}

void
_PyPool_UnindexArena(void *arena)
{
    /* An arena needs no alignment, so it may begin and end with part of a
       pool. Those parts are unused. */
    char *end = _Py_ALIGN_DOWN((char *)arena + ARENA_SIZE, POOL_SIZE);
    for (char *pool = _Py_ALIGN_UP(arena, POOL_SIZE); pool < end;
         pool += POOL_SIZE)
    {
        if (_PyPool_FindSizeClass(pool) < NB_SMALL_SIZE_CLASSES) {
            _Py_atomic_store_uint32_relaxed(_PyPool_GetIndexEntry(pool), 0);
        }
    }
}

/* Filling and draining */

/* Moves every free block of `pool` to the empty `cache`. */
static void
fill_cache(_PyPoolCache *cache, poolp pool)
{
    int block_count = (int)NUMBLOCKS(pool->szidx);
    *cache = (_PyPoolCache){
        pool->freeblock, block_count - (int)pool->ref.count, CACHE_CAPACITY};
    if (pool->nextoffset <= pool->maxnextoffset) {
        /* The blocks that were never used follow those of the free list. */
        void **last = cache->head;
        while (*last != NULL) {
            last = *last;
        }
        for (; pool->nextoffset <= pool->maxnextoffset;
             pool->nextoffset += INDEX2SIZE(pool->szidx))
        {
            last = *last = (char *)pool + pool->nextoffset;
        }
        *last = NULL;
    }
    /* A full pool is in no list. */
    pool->freeblock = NULL;
    pool->ref.count = block_count;
    pool->prevpool->nextpool = pool->nextpool;
    pool->nextpool->prevpool = pool->prevpool;
}

void *
_PyPool_Allocate(struct _obmalloc_state *state, size_t nbytes)
{
    if (!is_main_allocator(state) || !_PyPool_IsInUse()) {
        return NULL;
    }
    _PyPoolCache *cache = _PyPool_GetCache(nbytes);
    poolp pool = state->pools.used[2 * (cache - _PyPool_Caches)];
    if (cache->head == NULL && pool != pool->nextpool) {
        fill_cache(cache, pool);
    }
    return _PyPool_TryPop(cache);
}

/* `cache` accepts no block until it is filled again. */
static void
drain_cache(_PyPoolCache *cache)
{
    void **block = cache->head;
    *cache = (_PyPoolCache){NULL};
    while (block != NULL) {
        void **next = *block;
#ifdef WITH_PYMALLOC
        _PyObject_Free(NULL, block);
#endif
        block = next;
    }
}

int
_PyPool_Release(void *block)
{
    if (_PyPool_TryFree(block)) {
        return 1;
    }
    /* The heap is shrinking, and each cached block could retain an arena. */
    size_t size_class = _PyPool_FindSizeClass(block);
    if (size_class < NB_SMALL_SIZE_CLASSES && POOL_ADDR(block)->ref.count == 1)
    {
        drain_cache(&_PyPool_Caches[size_class]);
    }
    return 0;
}

void
_PyPool_DrainCaches(void)
{
    for (int i = 0; i < NB_SMALL_SIZE_CLASSES &&
                    is_main_allocator(_PyInterpreterState_GET()->obmalloc);
         i++)
    {
        drain_cache(&_PyPool_Caches[i]);
    }
}

Py_ssize_t
_PyPool_CountCachedBlocks(struct _obmalloc_state *state)
{
    Py_ssize_t count = 0;
    for (int i = 0; i < NB_SMALL_SIZE_CLASSES && is_main_allocator(state); i++)
    {
        count += _PyPool_Caches[i].count;
    }
    return count;
}
