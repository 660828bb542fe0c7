/* The arena that holds all machine code. It is near the binary, for direct
   calls. No page is ever writable and executable. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"
#  include "jit/base/unwind.h"

#  include <sys/mman.h>

#  define BACKUP_PAGE_COUNT 2
#  define PROT_CODE (PROT_READ | PROT_EXEC)
#  define PROT_DATA (PROT_READ | PROT_WRITE)

static _PyJitArena *const arena = &_PyJit_State.arena;
static struct _PyJitCodeMemoryState *const code_memory =
    &_PyJit_State.code_memory;

void
_PyJit_SetCodePadding(size_t size)
{
    if (arena->start == NULL) {
        code_memory->padding_size = size;
    }
}

static size_t
get_padded_size(size_t size)
{
    return _Py_SIZE_ROUND_UP(size + code_memory->padding_size,
                             JIT_BLOCK_BYTES);
}

unsigned char *
_PyJit_AllocateCode(size_t size)
{
    size_t padded_size = get_padded_size(size), old_arena_size = arena->size;
    unsigned char *code = _PyJit_AllocateBlocks(arena, padded_size, PROT_CODE);
    if (arena->size != old_arena_size) {
        _PyJit_RegisterCodeRange(arena->start, arena->size);
    }
    if (code != NULL) {
        _PyJit_State.bytes_in_use += padded_size;
        _PyJit_State.code_bytes += padded_size;
    }
    return code;
}

void
_PyJit_FreeCode(unsigned char *code, size_t size)
{
    size_t padded_size = get_padded_size(size);
    /* The rest of the arena must have room for the code that is in use. */
    if (!_PyJit_State.perf.retires_addresses ||
        arena->size + _PyJit_State.options.memory_limit > JIT_MAX_ARENA_BYTES)
    {
        _PyJit_FreeBlocks(arena, code, padded_size);
    }
    _PyJit_State.bytes_in_use -= padded_size;
    _PyJit_State.code_bytes -= padded_size;
}

static void
copy_instructions(unsigned char *destination, const void *source, size_t size)
{
    memcpy(destination, source, size);
    __builtin___clear_cache((char *)destination, (char *)destination + size);
}

/* Makes `backup` an executable copy of `length` bytes at `pages`. */
static bool
back_up_pages(const unsigned char *pages, size_t length, size_t backup_size)
{
    if (code_memory->backup == NULL) {
        code_memory->backup = _PyJit_MapPages(NULL, backup_size, PROT_CODE);
    }
    if (code_memory->backup == NULL ||
        mprotect(code_memory->backup, backup_size, PROT_DATA) != 0)
    {
        return false;
    }
    copy_instructions(code_memory->backup, pages, length);
    return mprotect(code_memory->backup, backup_size, PROT_CODE) == 0;
}

/* Moves `backup` over the pages. That needs no permission and no memory. */
static void
restore_pages(unsigned char *pages, size_t length, size_t backup_size)
{
    if (mremap(code_memory->backup, length, length,
               MREMAP_MAYMOVE | MREMAP_FIXED, pages) == MAP_FAILED)
    {
        Py_FatalError("mprotect() and mremap() both failed on JIT code");
    }
    __builtin___clear_cache((char *)pages, (char *)pages + length);
    if (length < backup_size) {
        munmap(code_memory->backup + length, backup_size - length);
    }
    code_memory->backup = NULL;
}

/* The pages also hold code that suspended calls will return to, and any
   mprotect() can fail. So they stop being executable only once an executable
   copy exists. On failure they are executable and unchanged. */
static bool
write_pages(unsigned char *code, const void *bytes, size_t size,
            size_t page_size)
{
    unsigned char *pages = _Py_ALIGN_DOWN(code, page_size);
    size_t length = _Py_SIZE_ROUND_UP(code + size - pages, page_size);
    size_t backup_size = BACKUP_PAGE_COUNT * page_size;
    if (!back_up_pages(pages, length, backup_size)) {
        return false;
    }
    /* A failed call may have changed some of the pages. */
    bool is_writable = mprotect(pages, length, PROT_DATA) == 0;
    if (is_writable) {
        copy_instructions(code, bytes, size);
    }
    if (mprotect(pages, length, PROT_CODE) != 0) {
        restore_pages(pages, length, backup_size);
        return false;
    }
    return is_writable;
}

bool
_PyJit_WriteCode(unsigned char *code, const void *bytes, size_t size)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t offset = 0; offset < size;) {
        size_t capacity = BACKUP_PAGE_COUNT * page_size -
                          (uintptr_t)(code + offset) % page_size;
        size_t count = Py_MIN(size - offset, capacity);
        if (!write_pages(code + offset, (const char *)bytes + offset, count,
                         page_size))
        {
            return false;
        }
        offset += count;
    }
    return true;
}

#endif /* _Py_JIT */
