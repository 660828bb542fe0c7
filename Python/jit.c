/* Copies stencils and patches their holes. This replaces upstream's file.
   Tools/jit/build.py writes the tables. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/emit/stencils.h"
#  include "jit/executor/events.h"
#  include "jit/executor/exit_copies.h"

/* These declare all that the stencils refer to. */
#  include "jit/emit/trampolines.h"
#  include "jit/intrinsics/intrinsics.h"
#  include "pycore_long.h"
#  include "pycore_obmalloc_fast_paths.h"

typedef enum {
    SOURCE_A,
    SOURCE_B,
    SOURCE_C,
    SOURCE_TARGET,
    SOURCE_PRELUDE,
    SOURCE_SYMBOLS,
} Source;

/* TABLE stands for the symbol's entry in our table of addresses. A call goes
   through the symbol's veneer when it cannot reach the symbol itself. The
   instruction of a SHORT hole gets a shorter encoding if the value allows. */
typedef enum {
    PATCH_WORD_64,
    PATCH_WORD_32,
    PATCH_SHORT_WORD_64,
    PATCH_SHORT_WORD_32,
    PATCH_RELATIVE_32,
    PATCH_CALL_32,
    PATCH_TABLE_32,
    PATCH_TABLE_LOAD_32,
    PATCH_MOVE_0,
    PATCH_MOVE_16,
    PATCH_MOVE_32,
    PATCH_MOVE_48,
    PATCH_LOW_1,
    PATCH_LOW_2,
    PATCH_LOW_4,
    PATCH_LOW_8,
    PATCH_LOW_16,
    PATCH_PAGE,
    PATCH_TABLE_PAGE,
    PATCH_TABLE_LOW,
    PATCH_BRANCH_19,
    PATCH_CALL_26,
} Patch;

typedef struct {
    uint32_t offset;
    int32_t addend;
    uint16_t source;
    uint8_t patch;
} Hole;

typedef struct {
    uint32_t code;
    uint32_t holes;
    uint32_t size;
    uint32_t hole_count;
} Stencil;

#  include "jit_stencils.h"

/* A jump to a symbol, and the symbol's entry in the table. */
typedef struct _PyJitVeneer {
#  ifdef __x86_64__
#    define VENEER_CODE {0x000225ff, 0} /* jmp *2(%rip) */
#  else
#    define VENEER_CODE {0x58000050, 0xd61f0200} /* ldr x16, .+8; br x16 */
#  endif
    uint32_t code[2];
    const void *address;
} Veneer;

/* With its jump, this is within the size that is written atomically. */
#  define MAX_PATCH_BYTES 4000

static struct _PyJitSharedCodeState *const shared_code =
    &_PyJit_State.shared_code;

static bool
fits_signed(intptr_t value, int bits)
{
    return value >> (bits - 1) == value >> 63;
}

static void
set_bits(unsigned char *bytes, int first, int count, uintptr_t value)
{
    uint32_t word, mask = (uint32_t)(((uint64_t)1 << count) - 1) << first;
    memcpy(&word, bytes, sizeof(word));
    word = (word & ~mask) | ((uint32_t)value << first & mask);
    memcpy(bytes, &word, sizeof(word));
}

static void
set_page_offset(unsigned char *bytes, intptr_t address, intptr_t value)
{
    intptr_t pages = (value >> 12) - (address >> 12);
    assert(fits_signed(pages, 21));
    set_bits(bytes, 29, 2, pages);
    set_bits(bytes, 5, 19, pages >> 2);
}

/* `bytes` is the hole in the buffer, and `address` is its run-time address. */
static void
patch_hole(const Hole *hole, unsigned char *bytes, intptr_t address,
           intptr_t source)
{
    intptr_t value = source + hole->addend, veneer = 0, entry = 0;
    if (hole->source >= SOURCE_SYMBOLS) {
        veneer =
            (intptr_t)&shared_code->veneers[hole->source - SOURCE_SYMBOLS] +
            hole->addend;
        entry = veneer + (intptr_t)offsetof(Veneer, address);
    }
    switch ((Patch)hole->patch) {
        case PATCH_WORD_64:
        case PATCH_SHORT_WORD_64:
            memcpy(bytes, &value, sizeof(value));
            break;
        case PATCH_WORD_32:
        case PATCH_SHORT_WORD_32:
            set_bits(bytes, 0, 32, value);
            break;
        case PATCH_RELATIVE_32:
            assert(fits_signed(value - address, 32));
            set_bits(bytes, 0, 32, value - address);
            break;
        case PATCH_CALL_32:
            assert(veneer != 0 || fits_signed(value - address, 32));
            set_bits(bytes, 0, 32,
                     (fits_signed(value - address, 32) ? value : veneer) -
                         address);
            break;
        case PATCH_TABLE_LOAD_32:
            if (bytes[-2] == 0x8b && fits_signed(value - address, 32)) {
                bytes[-2] = 0x8d; /* mov becomes lea */
                entry = value;
            }
            /* fall through */
        case PATCH_TABLE_32:
            set_bits(bytes, 0, 32, entry - address);
            break;
        case PATCH_MOVE_0:
        case PATCH_MOVE_16:
        case PATCH_MOVE_32:
        case PATCH_MOVE_48:
            set_bits(bytes, 5, 16, value >> 16 * (hole->patch - PATCH_MOVE_0));
            break;
        case PATCH_LOW_1:
        case PATCH_LOW_2:
        case PATCH_LOW_4:
        case PATCH_LOW_8:
        case PATCH_LOW_16:
            /* An immediate is a whole offset, not an offset within a page. */
            value &= hole->source == SOURCE_A ? -1 : 0xfff;
            set_bits(bytes, 10, 12, value >> (hole->patch - PATCH_LOW_1));
            break;
        case PATCH_PAGE:
            set_page_offset(bytes, address, value);
            break;
        case PATCH_TABLE_PAGE:
            set_page_offset(bytes, address, entry);
            break;
        case PATCH_TABLE_LOW:
            set_bits(bytes, 10, 12, (entry & 0xfff) >> 3);
            break;
        case PATCH_BRANCH_19:
            assert(fits_signed(value - address, 21));
            set_bits(bytes, 5, 19, (value - address) >> 2);
            break;
        case PATCH_CALL_26:
            set_bits(bytes, 0, 26,
                     ((fits_signed(value - address, 28) ? value : veneer) -
                      address) >>
                         2);
            break;
    }
}

/* Whether all machine code is within reach of a 32-bit offset to `value`. */
static bool
is_near(intptr_t value)
{
    intptr_t distance = value - (intptr_t)_PyJit_State.arena.start;
    return fits_signed(distance, 32) &&
           fits_signed(distance - (intptr_t)JIT_MAX_ARENA_BYTES, 32);
}

/* The bytes that the short encoding of an x86-64 instruction saves. */
static int
count_saved_bytes(const Hole *hole, const unsigned char *bytes, intptr_t value)
{
    if (hole->patch == PATCH_SHORT_WORD_32) {
        return fits_signed(value, 8) ? 3 : 0;
    }
    if (hole->patch != PATCH_SHORT_WORD_64) {
        return 0;
    }
    bool needs_prefix = bytes[-2] & 1;
    return value == (uint32_t)value ? 5 - needs_prefix
           : is_near(value)         ? 3
                                    : 0;
}

/* Writes the start of the short encoding, up to the end of its operand. */
static void
shorten_instruction(const Hole *hole, unsigned char *bytes, intptr_t address,
                    intptr_t value)
{
    if (hole->patch == PATCH_SHORT_WORD_32) {
        bytes[-1] ^= 0xc0; /* disp32 becomes disp8 */
        bytes[0] = (unsigned char)value;
        return;
    }
    int register_high = bytes[-2] & 1, register_low = bytes[-1] & 7;
    if (value == (uint32_t)value) { /* movabs becomes movl */
        bytes[-2] = 0x41;
        bytes[register_high - 2] = (unsigned char)(0xb8 + register_low);
        set_bits(bytes + register_high - 1, 0, 32, value);
    }
    else { /* movabs becomes lea */
        bytes[-2] = (unsigned char)(0x48 + 4 * register_high);
        bytes[-1] = 0x8d;
        bytes[0] = (unsigned char)(8 * register_low + 5);
        set_bits(bytes + 1, 0, 32, value - (address + 5));
    }
}

/* `buffer` must have room for the stencil's long encoding. */
static _PyJitCopiedStencil
copy_and_patch(const Stencil *stencil, unsigned char *buffer,
               unsigned char *address, const intptr_t sources[SOURCE_PRELUDE])
{
    _PyJitCopiedStencil result = {stencil->size};
    memcpy(buffer, stencil_code + stencil->code, stencil->size);
    for (uint32_t i = 0; i < stencil->hole_count; i++) {
        const Hole *hole = &stencil_holes[stencil->holes + i];
        intptr_t source =
            hole->source < SOURCE_PRELUDE ? sources[hole->source]
            : hole->source == SOURCE_PRELUDE
                ? (intptr_t)shared_code->prelude
                : (intptr_t)symbols[hole->source - SOURCE_SYMBOLS];
        size_t offset = hole->offset - (stencil->size - result.size);
        int saved = count_saved_bytes(hole, buffer + offset, source);
        if (saved == 0) {
            patch_hole(hole, buffer + offset, (intptr_t)address + offset,
                       source);
        }
        else {
            size_t end = offset + (hole->patch == PATCH_SHORT_WORD_64 ? 8 : 4);
            shorten_instruction(hole, buffer + offset,
                                (intptr_t)address + offset, source);
            memmove(buffer + end - saved, buffer + end, result.size - end);
            result.size -= saved;
        }
        if (hole->source == SOURCE_TARGET && hole->patch == PATCH_CALL_32 &&
            result.branch == NULL)
        {
            result.branch = address + offset;
        }
    }
    return result;
}

_PyJitCopiedStencil
_PyJit_CopyStencil(const _PyJitLirInstruction *instruction,
                   unsigned char *buffer, unsigned char *address,
                   unsigned char *target)
{
    const intptr_t sources[] = {(intptr_t)instruction->a,
                                (intptr_t)instruction->b, instruction->c,
                                (intptr_t)target};
    return copy_and_patch(&stencils[instruction->stencil], buffer, address,
                          sources);
}

size_t
_PyJit_GetStencilSize(const _PyJitLirInstruction *instruction)
{
    const Stencil *stencil = &stencils[instruction->stencil];
    const intptr_t sources[] = {(intptr_t)instruction->a,
                                (intptr_t)instruction->b, instruction->c};
    size_t size = stencil->size;
    for (uint32_t i = 0; i < stencil->hole_count; i++) {
        const Hole *hole = &stencil_holes[stencil->holes + i];
        if (hole->source <= SOURCE_C) {
            size -= count_saved_bytes(
                hole, stencil_code + stencil->code + hole->offset,
                sources[hole->source]);
        }
    }
    return size;
}

#  define SHARED_CODE_NAME "neonate_shared_code"

static unsigned char *variants[sizeof(shared_stencils) / sizeof(Stencil)];

/* Writes `stencil`, which has no immediates, and for the prelude the veneers
   after it. Returns NULL on failure. */
static unsigned char *
write_shared_code(const Stencil *stencil)
{
    size_t veneer_count = stencil == &prelude ? Py_ARRAY_LENGTH(symbols) : 0,
           table_offset = _Py_SIZE_ROUND_UP(stencil->size, sizeof(Veneer)),
           size = table_offset + veneer_count * sizeof(Veneer);
    unsigned char *buffer = _PyJit_Calloc(size),
                  *code = buffer ? _PyJit_AllocateCode(size) : NULL;
    if (code == NULL) {
        free(buffer);
        return NULL;
    }
    if (stencil == &prelude) {
        shared_code->prelude = code;
        shared_code->veneers = (Veneer *)(code + table_offset);
    }
    copy_and_patch(stencil, buffer, code, (intptr_t[SOURCE_PRELUDE]){0});
    for (size_t i = 0; i < veneer_count; i++) {
        ((Veneer *)(buffer + table_offset))[i] =
            (Veneer){VENEER_CODE, symbols[i]};
    }
    bool is_written = _PyJit_WriteCode(code, buffer, size);
    free(buffer);
    if (!is_written) {
        _PyJit_FreeCode(code, size);
        return NULL;
    }
    _PyJit_ReportSharedCode(code, size, SHARED_CODE_NAME);
    return code;
}

bool
_PyJit_PrepareToEmit(void)
{
    if (shared_code->prelude == NULL) {
        shared_code->prelude = write_shared_code(&prelude);
    }
    return shared_code->prelude != NULL;
}

unsigned char *
_PyJit_GetSharedVariant(int stencil)
{
    if (variants[stencil] == NULL) {
        variants[stencil] = write_shared_code(&shared_stencils[stencil]);
    }
    return variants[stencil];
}

void
_PyJit_ReportAllSharedCode(void)
{
    if (shared_code->prelude != NULL) {
        const Veneer *end = shared_code->veneers + Py_ARRAY_LENGTH(symbols);
        _PyJit_ReportSharedCode(shared_code->prelude,
                                (unsigned char *)end - shared_code->prelude,
                                SHARED_CODE_NAME);
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(variants); i++) {
        if (variants[i] != NULL) {
            _PyJit_ReportSharedCode(variants[i], shared_stencils[i].size,
                                    SHARED_CODE_NAME);
        }
    }
}

bool
_PyJit_PatchExit(const _PyJitExit *exit, unsigned char *destination)
{
    if (exit->stub_offset == JIT_EXIT_COPY_STUB) {
        _PyJitExitCopy *copy = _Py_CONTAINER_OF(exit, _PyJitExitCopy, exit);
        copy->side_trace = destination;
        return true;
    }
    unsigned char buffer[MAX_PATCH_BYTES + JIT_STENCIL_SLACK],
        *stub = _PyJit_State.arena.start + exit->stub_offset;
    /* One write covers both the branch and the stub, as each is costly. */
    size_t distance =
        exit->branch_distance < MAX_PATCH_BYTES ? exit->branch_distance : 0;
    unsigned char *start = stub - distance;
    if (distance != 0) {
        memcpy(buffer, start, distance);
        set_bits(buffer, 0, 32, destination - (start + sizeof(int32_t)));
    }
    _PyJitLirInstruction jump = {.stencil = STENCIL_INDEX(LIR_GOTO, 0, 0)};
    size_t size =
        _PyJit_CopyStencil(&jump, buffer + distance, stub, destination).size;
    return _PyJit_WriteCode(start, buffer, distance + size);
}

#endif /* _Py_JIT */
