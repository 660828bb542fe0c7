/* Keeps page faults off the allocation path: arenas, data-stack chunks and the
   collector's scratch memory are reused, and a large heap is faulted in by
   whole arenas.

   Arenas are mapped as stock maps them, with no alignment, so that the kernel
   merges each with its neighbors and refills the holes.

   Interpreters with their own GIL share these caches. Each slot is taken and
   filled atomically, so that there is no lock for a fork to leave held. */

#include "Python.h"
#include "pycore_obmalloc_fast_paths.h"
#include "pycore_pymem_init.h" // _PyMem_ArenaAlloc()
#include "pycore_runtime.h"    // _PyRuntime

#include <sys/mman.h>
#include <sys/resource.h>

/* malloc() cannot use these, so they can add to a program's peak memory. */
#define CACHED_ARENAS 6

/* Each cached arena needs this much of RLIMIT_AS and RLIMIT_DATA. An
   extension's malloc() or mmap() cannot clear the cache when it fails. */
#define LIMIT_PER_CACHED_ARENA ((rlim_t)256 * ARENA_SIZE)

/* Arenas in use from which a new one is made resident at once, which a small
   process should not pay for. */
#define LARGE_HEAP_ARENAS 8

/* Enough for small frames up to the default recursion limit. */
#define CACHED_CHUNKS 8
#define LARGEST_CACHED_CHUNK ((size_t)64 * 1024)

static void *cached_arenas[CACHED_ARENAS];
static void *cached_chunks[CACHED_CHUNKS];
static void *cached_scratch;
static Py_ssize_t arenas_in_use;

/* An allocator set with PyObject_SetArenaAllocator() sees every request. */
static int
is_default_allocator(void)
{
    const PyObjectArenaAllocator *allocator = &_PyRuntime.allocators.obj_arena;
    return allocator->alloc == _PyMem_ArenaAlloc &&
           allocator->free == _PyMem_ArenaFree;
}

/* Returns the latest entry, which is the likeliest to be in a CPU cache. */
static void *
pop_mapping(void **slots, int count)
{
    while (count-- > 0) {
        if (_Py_atomic_load_ptr_relaxed(&slots[count]) != NULL) {
            return _Py_atomic_exchange_ptr(&slots[count], NULL);
        }
    }
    return NULL;
}

static void
cache_or_unmap(void **slots, int count, void *memory, size_t size)
{
    for (int i = 0; i < count; i++) {
        void *empty = NULL;
        if (_Py_atomic_load_ptr_relaxed(&slots[i]) == NULL &&
            _Py_atomic_compare_exchange_ptr(&slots[i], &empty, memory))
        {
            return;
        }
    }
    _PyMem_ArenaFree(NULL, memory, size);
}

static int
get_arena_cache_capacity(void)
{
    struct rlimit address_space, data;
    if (getrlimit(RLIMIT_AS, &address_space) < 0 ||
        getrlimit(RLIMIT_DATA, &data) < 0)
    {
        return 0;
    }
    rlim_t limit = Py_MIN(address_space.rlim_cur, data.rlim_cur);
    return (int)Py_MIN(limit / LIMIT_PER_CACHED_ARENA, CACHED_ARENAS);
}

static void *
map_arena(void)
{
    void *arena = _PyArenaCache_RETRY(_PyObject_VirtualAlloc(ARENA_SIZE));
#ifdef MADV_POPULATE_WRITE
    if (arena != NULL && is_default_allocator() &&
        _Py_atomic_load_ssize_relaxed(&arenas_in_use) >= LARGE_HEAP_ARENAS)
    {
        /* If this fails, the pages fault one by one. */
        (void)madvise(arena, ARENA_SIZE, MADV_POPULATE_WRITE);
    }
#endif
    return arena;
}

void *
_PyArenaCache_AcquireArena(void)
{
    void *arena = is_default_allocator()
                      ? pop_mapping(cached_arenas, CACHED_ARENAS)
                      : NULL;
    if (arena == NULL && (arena = map_arena()) == NULL) {
        return NULL;
    }
    _Py_atomic_add_ssize(&arenas_in_use, 1);
    return arena;
}

void
_PyArenaCache_ReleaseArena(void *arena)
{
    if (arena == NULL) {
        return;
    }
    _Py_atomic_add_ssize(&arenas_in_use, -1);
    _PyPool_UnindexArena(arena);
    if (is_default_allocator()) {
        cache_or_unmap(cached_arenas, get_arena_cache_capacity(), arena,
                       ARENA_SIZE);
    }
    else {
        _PyObject_VirtualFree(arena, ARENA_SIZE);
    }
}

static void
unmap_chunk(_PyStackChunk *chunk)
{
    if (chunk != NULL) {
        _PyMem_ArenaFree(NULL, chunk, chunk->size);
    }
}

void *
_PyArenaCache_AcquireChunk(size_t size)
{
    _PyStackChunk *chunk = is_default_allocator()
                               ? pop_mapping(cached_chunks, CACHED_CHUNKS)
                               : NULL;
    if (chunk != NULL && chunk->size == size) {
        return chunk;
    }
    unmap_chunk(chunk);
    return _PyArenaCache_RETRY(_PyObject_VirtualAlloc(size));
}

void
_PyArenaCache_ReleaseChunk(_PyStackChunk *chunk)
{
    if (chunk->size <= LARGEST_CACHED_CHUNK && is_default_allocator()) {
        cache_or_unmap(cached_chunks, CACHED_CHUNKS, chunk, chunk->size);
    }
    else {
        _PyObject_VirtualFree(chunk, chunk->size);
    }
}

void *
_PyArenaCache_AcquireScratch(void)
{
    void *scratch = pop_mapping(&cached_scratch, 1);
    return scratch != NULL
               ? scratch
               : _PyMem_ArenaAlloc(NULL, _PyArenaCache_SCRATCH_SIZE);
}

void
_PyArenaCache_ReleaseScratch(void *scratch, size_t size)
{
    int is_cacheable =
        size == _PyArenaCache_SCRATCH_SIZE && get_arena_cache_capacity() > 0;
    cache_or_unmap(&cached_scratch, is_cacheable ? 1 : 0, scratch, size);
}

void
_PyArenaCache_Trim(void)
{
    for (int i = 0; i < CACHED_ARENAS; i++) {
        _PyMem_ArenaFree(NULL, pop_mapping(&cached_arenas[i], 1), ARENA_SIZE);
    }
    for (int i = 0; i < CACHED_CHUNKS; i++) {
        unmap_chunk(pop_mapping(&cached_chunks[i], 1));
    }
}

void
_PyArenaCache_Clear(void)
{
    _PyArenaCache_Trim();
    _PyMem_ArenaFree(NULL, pop_mapping(&cached_scratch, 1),
                     _PyArenaCache_SCRATCH_SIZE);
}
