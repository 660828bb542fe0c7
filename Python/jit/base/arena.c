/* A contiguous mapping near the binary, which grows on demand, and a first-fit
   allocator of its blocks. The allocator's state is outside the mapping, so
   neither allocating nor freeing writes to a page. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"

#  include <sys/auxv.h>
#  include <sys/mman.h>
#  include <sys/resource.h>

/* An arena's size is a multiple of this, and so of every page size. */
#  define GROWTH_BYTES ((size_t)64 << 10)
/* An arena starts at a multiple of this. */
#  define ARENA_ALIGNMENT ((intptr_t)128 << 20)

unsigned char *
_PyJit_MapPages(unsigned char *address, size_t size, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    unsigned char *memory =
        mmap(address, size, protection,
             address ? flags | MAP_FIXED_NOREPLACE : flags, -1, 0);
    if (memory == MAP_FAILED) {
        return NULL;
    }
    /* Old kernels and emulators take the address as a hint. */
    if (address != NULL && memory != address) {
        munmap(memory, size);
        return NULL;
    }
    return memory;
}

/* Could an arena at `start` limit the growth of the main thread's stack? */
static bool
overlaps_stack(uintptr_t start)
{
    /* The kernel puts these bytes near the top of that stack. */
    uintptr_t stack_top = getauxval(AT_RANDOM),
              end = start + JIT_MAX_ARENA_BYTES;
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_STACK, &limit);
    return start < stack_top &&
           (end > stack_top || (limit.rlim_cur != RLIM_INFINITY &&
                                stack_top - end < limit.rlim_cur));
}

/* Nothing reserves the addresses that the arena will grow into, so it starts
   where the kernel creates no other mapping: below an executable, whose heap
   grows upwards, or above a library, below which mmap() allocates. */
static unsigned char *
map_near_binary(size_t size, int protection)
{
    /* In units of ARENA_ALIGNMENT, and within reach of a 32-bit offset. */
    static const int distances[] = {2, 3, 4, 5, -12, -11, -10, -9, -8, -7};
    intptr_t binary = (intptr_t)&_PyJit_State;
    intptr_t direction = binary > (intptr_t)sbrk(0) ? 1 : -1;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(distances); i++) {
        intptr_t start =
            (binary / ARENA_ALIGNMENT + direction * distances[i]) *
            ARENA_ALIGNMENT;
        if (start > 0 && !overlaps_stack(start) &&
            _PyJit_MapPages((unsigned char *)start, size, protection) != NULL)
        {
            return (unsigned char *)start;
        }
    }
    return NULL;
}

/* Adds at least `minimum_size` bytes, and at least a quarter of the size. */
static bool
grow_arena(_PyJitArena *arena, size_t minimum_size, int protection)
{
    size_t added_size = Py_MIN(
        _Py_SIZE_ROUND_UP(Py_MAX(minimum_size, arena->size / 4), GROWTH_BYTES),
        JIT_MAX_ARENA_BYTES - arena->size);
    if (added_size < minimum_size) {
        return false;
    }
    size_t old_bitmap_size = arena->size / JIT_BLOCK_BYTES / CHAR_BIT;
    size_t added_bitmap_size = added_size / JIT_BLOCK_BYTES / CHAR_BIT;
    uint64_t *bitmap =
        realloc(arena->allocated_blocks, old_bitmap_size + added_bitmap_size);
    if (bitmap == NULL) {
        return false;
    }
    arena->allocated_blocks = bitmap;
    memset((char *)bitmap + old_bitmap_size, 0, added_bitmap_size);
    unsigned char *memory = arena->start
                                ? _PyJit_MapPages(arena->start + arena->size,
                                                  added_size, protection)
                                : map_near_binary(added_size, protection);
    if (memory == NULL) {
        return false;
    }
    arena->start = memory - arena->size;
    arena->size += added_size;
    return true;
}

static bool
is_allocated(const _PyJitArena *arena, size_t block)
{
    return arena->allocated_blocks[block / 64] >> block % 64 & 1;
}

static void
toggle_blocks(_PyJitArena *arena, size_t first, size_t count)
{
    for (size_t block = first; block < first + count; block++) {
        arena->allocated_blocks[block / 64] ^= (uint64_t)1 << block % 64;
    }
}

unsigned char *
_PyJit_AllocateBlocks(_PyJitArena *arena, size_t size, int protection)
{
    assert(size > 0 && size % JIT_BLOCK_BYTES == 0);
    size_t count = size / JIT_BLOCK_BYTES, run_length = 0;
    size_t *search_start =
        &arena->search_starts[Py_MIN(count, JIT_SEARCH_START_COUNT) - 1];
    size_t block = Py_MAX(*search_start, arena->inherited_count);
    for (; run_length < count; block++) {
        if (block == arena->size / JIT_BLOCK_BYTES &&
            !grow_arena(arena, (count - run_length) * JIT_BLOCK_BYTES,
                        protection))
        {
            return NULL;
        }
        if (arena->allocated_blocks[block / 64] == UINT64_MAX) {
            block |= 63;
        }
        run_length = is_allocated(arena, block) ? 0 : run_length + 1;
    }
    if (count <= JIT_SEARCH_START_COUNT) {
        *search_start = block;
    }
    toggle_blocks(arena, block - count, count);
    arena->allocated_count += count;
    arena->high_water_mark = Py_MAX(arena->high_water_mark, block);
    return arena->start + (block - count) * JIT_BLOCK_BYTES;
}

/* The inherited pages become private once too many of their blocks are free.
   That bounds what a child wastes, and each of its descendants. */
static void
limit_inherited_waste(_PyJitArena *arena)
{
    if (arena->free_inherited_count * JIT_BLOCK_BYTES >
        _PyJit_State.options.memory_limit / 4)
    {
        arena->inherited_count = arena->free_inherited_count = 0;
        memset(arena->search_starts, 0, sizeof(arena->search_starts));
    }
}

void
_PyJit_FreeBlocks(_PyJitArena *arena, void *memory, size_t size)
{
    size_t first = ((unsigned char *)memory - arena->start) / JIT_BLOCK_BYTES;
    size_t count = size / JIT_BLOCK_BYTES;
    toggle_blocks(arena, first, count);
    arena->allocated_count -= count;
    if (first < arena->inherited_count) {
        arena->free_inherited_count += count;
        limit_inherited_waste(arena);
        return;
    }
    for (size_t i = 0; i < JIT_SEARCH_START_COUNT; i++) {
        arena->search_starts[i] =
            Py_MIN(arena->search_starts[i], first - Py_MIN(i, first));
    }
}

static void
mark_inherited(_PyJitArena *arena)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    arena->inherited_count =
        _Py_SIZE_ROUND_UP(arena->high_water_mark, page_size / JIT_BLOCK_BYTES);
    arena->free_inherited_count =
        arena->inherited_count - arena->allocated_count;
    limit_inherited_waste(arena);
}

void
_PyJit_InheritArenas(void)
{
    mark_inherited(&_PyJit_State.arena);
    mark_inherited(&_PyJit_State.metadata_arena);
}

#endif /* _Py_JIT */
