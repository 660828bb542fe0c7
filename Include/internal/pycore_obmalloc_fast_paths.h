/* Direct access to pymalloc's blocks, for callers that cannot afford the
   allocator's function pointers. See also pycore_instance.h. */

#ifndef Py_INTERNAL_OBMALLOC_FAST_PATHS_H
#define Py_INTERNAL_OBMALLOC_FAST_PATHS_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

#include "pycore_interp.h"   // PyInterpreterState.obmalloc
#include "pycore_obmalloc.h" // poolp
#include "pycore_pystate.h"  // _PyInterpreterState_GET()

extern Py_LOCAL_SYMBOL int _PyPool_Unobserved;

/* Whether PyObject_Malloc() and PyMem_Malloc() are pymalloc itself, with no
   hook or reference tracer. Arbitrary code can change the result. */
static inline int
_PyPool_IsInUse(void)
{
    return _Py_atomic_load_int_relaxed(&_PyPool_Unobserved);
}

/* Recomputes _PyPool_IsInUse() after an allocator or the tracer is set. */
void _PyPool_AllocatorChanged(void);

/* The block cache (Objects/allocator/block_cache.c) is a LIFO list of free
   blocks for each size class of the main interpreter's allocator. Its pools
   count those blocks as allocated. That interpreter's GIL guards it. */
typedef struct {
    void *head;
    int count;
    /* No block is added while `count` is at or above this. */
    int capacity;
} _PyPoolCache;

extern Py_LOCAL_SYMBOL _PyPoolCache _PyPool_Caches[NB_SMALL_SIZE_CLASSES];
/* The largest request that any thread may take from the cache, or zero. */
extern Py_LOCAL_SYMBOL unsigned int _PyPool_MaxCachedSize;

static inline _PyPoolCache *
_PyPool_GetCache(size_t nbytes)
{
    assert(0 < nbytes && nbytes <= SMALL_REQUEST_THRESHOLD);
    return &_PyPool_Caches[(nbytes - 1) / ALIGNMENT];
}

/* `head` is the first block of `cache`. */
static inline Py_ALWAYS_INLINE void
_PyPool_Pop(_PyPoolCache *cache, void **head)
{
    cache->head = *head;
    cache->count--;
}

/* Returns NULL if `cache` is empty. */
static inline Py_ALWAYS_INLINE void *
_PyPool_TryPop(_PyPoolCache *cache)
{
    void *block = cache->head;
    if (__builtin_expect(block != NULL, 1)) {
        _PyPool_Pop(cache, block);
    }
    return block;
}

/* As _PyPool_TryPop(), for a request of any size under any allocator. */
static inline Py_ALWAYS_INLINE void *
_PyPool_TryMalloc(size_t nbytes)
{
    return nbytes - 1 < _Py_atomic_load_uint_relaxed(&_PyPool_MaxCachedSize)
               ? _PyPool_TryPop(_PyPool_GetCache(nbytes))
               : NULL;
}

/* A direct-mapped index of the pools that the cache serves. It answers in one
   load what pymalloc's radix tree and the pool's header answer in five. The
   low 32 bits of an address select an entry, and the high bits give its tag.
   An entry is that tag minus the size class. A miss proves nothing. */
#define _PyPool_INDEX_SIZE (((size_t)1 << 32) / POOL_SIZE)
extern Py_LOCAL_SYMBOL uint32_t _PyPool_Index[_PyPool_INDEX_SIZE];

static inline uint32_t *
_PyPool_GetIndexEntry(const void *address)
{
    return &_PyPool_Index[(uint32_t)(uintptr_t)address / POOL_SIZE];
}

static inline size_t
_PyPool_GetIndexTag(const void *address)
{
    /* Its low six bits are set, so an empty entry matches no size class. */
    static_assert(NB_SMALL_SIZE_CLASSES < 64, "a size class needs more bits");
    return (uintptr_t)address >> 26 | 63;
}

/* The result is NB_SMALL_SIZE_CLASSES or more if the index lacks `block`. */
static inline size_t
_PyPool_FindSizeClass(const void *block)
{
    return _PyPool_GetIndexTag(block) -
           _Py_atomic_load_uint32_relaxed(_PyPool_GetIndexEntry(block));
}

/* As _PyPool_TryFree(), for a caller that knows _PyPool_IsInUse() is true. */
static inline Py_ALWAYS_INLINE int
_PyPool_TryPush(void *block)
{
    size_t size_class = _PyPool_FindSizeClass(block);
    if (size_class >= NB_SMALL_SIZE_CLASSES) {
        return 0;
    }
    _PyPoolCache *cache = &_PyPool_Caches[size_class];
    if (__builtin_expect(cache->count < cache->capacity, 1)) {
        *(void **)block = cache->head;
        cache->head = block;
        cache->count++;
        return 1;
    }
    poolp pool = POOL_ADDR(block);
    /* A pool that was full or becomes empty moves to another list. */
    if (__builtin_expect(pool->ref.count == 1 || pool->freeblock == NULL, 0)) {
        return 0;
    }
    *(pymem_block **)block = pool->freeblock;
    pool->freeblock = block;
    pool->ref.count--;
    return 1;
}

/* Frees what PyObject_Malloc() or PyMem_Malloc() returned. Returns 0, and
   changes nothing, if that needs the allocator's own free function. */
static inline Py_ALWAYS_INLINE int
_PyPool_TryFree(void *block)
{
    return _PyPool_IsInUse() && _PyPool_TryPush(block);
}

/* pymalloc's hooks. The first two return NULL and 0 to let it proceed. */
void *_PyPool_Allocate(struct _obmalloc_state *state, size_t nbytes);
int _PyPool_Release(void *block);
void _PyPool_IndexPool(struct _obmalloc_state *state, poolp pool);
void _PyPool_UnindexArena(void *arena);
/* For an interpreter that is about to get an allocator of its own. */
void _PyPool_AddAllocator(void);
Py_ssize_t _PyPool_CountCachedBlocks(struct _obmalloc_state *state);
/* Returns every cached block of the current interpreter to its pool. */
void _PyPool_DrainCaches(void);

/* PyObject_Free(), with no call in the common case. */
static inline void
_PyPool_Free(void *block)
{
    if (!_PyPool_TryFree(block)) {
        PyObject_Free(block);
    }
}

/* The source of pymalloc's arenas. Release accepts NULL. */
void *_PyArenaCache_AcquireArena(void);
void _PyArenaCache_ReleaseArena(void *arena);

/* The source of the chunks of the threads' data stacks. */
void *_PyArenaCache_AcquireChunk(size_t size);
void _PyArenaCache_ReleaseChunk(_PyStackChunk *chunk);

/* The source of the collector's scratch memory: an anonymous mapping of
   _PyArenaCache_SCRATCH_SIZE bytes, which the caller may grow to size. It is
   smaller than a huge page, which would make all of it resident. */
#define _PyArenaCache_SCRATCH_SIZE ((size_t)1920 * 1024)
void *_PyArenaCache_AcquireScratch(void);
void _PyArenaCache_ReleaseScratch(void *scratch, size_t size);

/* Moves the current interpreter's arenas and malloc()'s heap to huge pages.
   That copies any page that a forked process shares. */
void _PyArenaCache_UseHugePages(void);

/* Unmaps the cached arenas and chunks. */
void _PyArenaCache_Trim(void);

/* Unmaps those and the cached scratch memory. Needs no GIL. */
void _PyArenaCache_Clear(void);

/* Evaluates allocation. If that gives NULL, clears the cache and retries. */
#define _PyArenaCache_RETRY(allocation)                          \
    __extension__({                                              \
        void *result = (allocation);                             \
        result ? result : (_PyArenaCache_Clear(), (allocation)); \
    })

#endif /* !Py_INTERNAL_OBMALLOC_FAST_PATHS_H */
