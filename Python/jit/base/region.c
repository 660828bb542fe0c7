/* The JIT's data memory, which bypasses Python's allocators. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"

#  include <sys/mman.h>

#  ifdef _Py_ADDRESS_SANITIZER
#    include <sanitizer/asan_interface.h>
#  else
#    define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#    define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#  endif

typedef struct _PyJitChunk {
    struct _PyJitChunk *next;
    /* The capacity of `data`, and the part of it that is allocated. */
    size_t size;
    size_t used;
    uint64_t data[];
} Chunk;

static _PyJitArena *const arena = &_PyJit_State.metadata_arena;

/* Returns zeroed memory, or NULL. */
static void *
allocate_memory(size_t size, bool is_shareable)
{
    size_t countdown = _PyJit_State.options.fail_allocation;
    _PyJit_State.options.fail_allocation -= countdown > 0;
    JIT_COUNT(allocations);
    void *memory =
        is_shareable && countdown != 1
            ? _PyJit_AllocateBlocks(arena, size, PROT_READ | PROT_WRITE)
            : NULL;
    if (memory != NULL) {
        ASAN_UNPOISON_MEMORY_REGION(memory, size);
        return memset(memory, 0, size);
    }
    /* Another mapping can block the arena's growth. */
    memory = countdown == 1 ? NULL : calloc(1, size);
    if (memory == NULL) {
        JIT_COUNT(failed_allocations);
    }
    return memory;
}

static void
free_chunk(Chunk *chunk)
{
    size_t size = sizeof(*chunk) + chunk->size;
    if (_PyJit_IsInArena(arena, chunk)) {
        _PyJit_FreeBlocks(arena, chunk, size);
        ASAN_POISON_MEMORY_REGION(chunk, size);
    }
    else {
        free(chunk);
    }
}

void *
_PyJit_Calloc(size_t size)
{
    return allocate_memory(size, false);
}

_Py_hashtable_t *
_PyJit_NewPointerTable(_Py_hashtable_destroy_func destroy_value)
{
    _Py_hashtable_allocator_t allocator = {_PyJit_Calloc, free};
    return _Py_hashtable_new_full(_Py_hashtable_hash_ptr,
                                  _Py_hashtable_compare_direct, NULL,
                                  destroy_value, &allocator);
}

void *
_PyJit_AllocateInRegion(_PyJitRegion *region, size_t size)
{
    size = _Py_SIZE_ROUND_UP(size, sizeof(uint64_t));
    Chunk *chunk = region->chunks;
    bool is_writable = chunk != NULL && !_PyJit_IsInherited(arena, chunk);
    if (!is_writable || chunk->size - chunk->used < size) {
        /* The chunk size grows with the region, to bound both the unused
           bytes and the number of allocations. */
        size_t capacity = Py_MIN(256 + region->size / 16, 16384);
        bool is_dedicated = size > capacity / 2;
        size_t total_size = _Py_SIZE_ROUND_UP(
            sizeof(*chunk) + (is_dedicated ? size : capacity),
            JIT_BLOCK_BYTES);
        capacity = total_size - sizeof(*chunk);
        chunk = allocate_memory(total_size, region->is_shareable);
        if (chunk == NULL) {
            return NULL;
        }
        /* The first chunk stays first if the new one has no bytes to spare. */
        Chunk **link = is_dedicated && is_writable ? &region->chunks->next
                                                   : &region->chunks;
        *chunk = (Chunk){*link, capacity, 0};
        *link = chunk;
        region->size += capacity;
        _PyJit_State.bytes_in_use += capacity;
    }
    chunk->used += size;
    return (char *)chunk->data + chunk->used - size;
}

void
_PyJit_ClearRegion(_PyJitRegion *region)
{
    while (region->chunks != NULL) {
        Chunk *chunk = region->chunks;
        region->chunks = chunk->next;
        free_chunk(chunk);
    }
    _PyJit_State.bytes_in_use -= region->size;
    region->size = 0;
}

#endif /* _Py_JIT */
