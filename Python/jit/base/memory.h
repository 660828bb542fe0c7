/* The JIT's memory (base/arena.c, base/region.c, base/code_memory.c). */

#ifndef Py_JIT_BASE_MEMORY_H
#define Py_JIT_BASE_MEMORY_H

#include <stdbool.h>
#include "pycore_hashtable.h"

/* Returns zeroed memory for free(), or NULL. Bypasses Python's allocators. */
void *_PyJit_Calloc(size_t size);

/* Returns a hash table of pointers that uses _PyJit_Calloc(), or NULL. */
_Py_hashtable_t *
_PyJit_NewPointerTable(_Py_hashtable_destroy_func destroy_value);

/* This is within the range of AArch64's B and BL instructions. */
#define JIT_MAX_ARENA_BYTES ((size_t)120 << 20)
#define JIT_BLOCK_BYTES 32
#define JIT_SEARCH_START_COUNT 64

typedef struct {
    unsigned char *start;
    size_t size;
    /* A bitmap with a bit for each block, and the number of its set bits. */
    uint64_t *allocated_blocks;
    size_t allocated_count;
    /* No block from this index on has ever been allocated. */
    size_t high_water_mark;
    /* The number of leading blocks whose pages this process shares with its
       parent, and how many of them are free. They are not allocated again. */
    size_t inherited_count;
    size_t free_inherited_count;
    /* No run of i + 1 available blocks starts below search_starts[i]. */
    size_t search_starts[JIT_SEARCH_START_COUNT];
} _PyJitArena;

/* Maps at `address` and replaces nothing. If that is NULL, maps anywhere. */
unsigned char *_PyJit_MapPages(unsigned char *address, size_t size,
                               int protection);
/* `size` is a multiple of JIT_BLOCK_BYTES. New pages get `protection`. Returns
   NULL if the arena is full or cannot be extended. */
unsigned char *_PyJit_AllocateBlocks(_PyJitArena *arena, size_t size,
                                     int protection);
void _PyJit_FreeBlocks(_PyJitArena *arena, void *memory, size_t size);
/* For a forked child: marks the pages that are in use as inherited. */
void _PyJit_InheritArenas(void);

static inline bool
_PyJit_IsInArena(const _PyJitArena *arena, const void *address)
{
    return (uintptr_t)address - (uintptr_t)arena->start < arena->size;
}

static inline bool
_PyJit_IsInherited(const _PyJitArena *arena, const void *address)
{
    return (uintptr_t)address - (uintptr_t)arena->start <
           arena->inherited_count * JIT_BLOCK_BYTES;
}

/* Memory that is freed all at once. */
typedef struct {
    struct _PyJitChunk *chunks;
    size_t size;
    /* Whether it is in the metadata arena, whose inherited pages a forked
       child does not write to. */
    bool is_shareable;
} _PyJitRegion;

void *_PyJit_AllocateInRegion(_PyJitRegion *region, size_t size);
void _PyJit_ClearRegion(_PyJitRegion *region);

/* Returns NULL if the arena is full or cannot be extended. */
unsigned char *_PyJit_AllocateCode(size_t size);
void _PyJit_FreeCode(unsigned char *code, size_t size);
/* On failure, all other code stays executable, and a write of at most a page
   has changed nothing. */
bool _PyJit_WriteCode(unsigned char *code, const void *bytes, size_t size);

#endif /* !Py_JIT_BASE_MEMORY_H */
