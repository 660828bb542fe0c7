/* Stores snapshots compactly. Consecutive snapshots differ little, so a log
   lists the bytes that change, and a snapshot is a prefix of a log.

   An entry has the offset of the first byte that changes within one word, in
   two bytes; the number of bytes up to the last; and those bytes. If that
   number is zero, one byte follows: the number of words to clear. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/ir/workspace.h"

typedef _PyJitSnapshotWord Word;

static_assert(sizeof(_PyJitSnapshot) <= UINT16_MAX, "offsets have 16 bits");
static_assert(PY_LITTLE_ENDIAN, "an entry lists the low bytes first");

static uint8_t *
write_entry_header(uint8_t *cursor, size_t offset, int length)
{
    cursor[0] = (uint8_t)offset;
    cursor[1] = (uint8_t)(offset >> 8);
    cursor[2] = (uint8_t)length;
    return cursor + 3;
}

/* Logs one array, of which `size` bytes are in use, and returns the number
   of words that they occupy. Arrays start at word boundaries. */
static size_t
pack_array(_PyJitWorkspace *workspace, _PyJitPacker *packer,
           const _PyJitSnapshot *state, int array_index, size_t offset,
           size_t size)
{
    const Word *current = (const Word *)state;
    Word *last = workspace->last_snapshot;
    size_t first = offset / sizeof(Word),
           end = (offset + size + sizeof(Word) - 1) / sizeof(Word),
           *known_end = &packer->known_until[array_index];
    uint8_t *cursor = workspace->log + packer->length;
    for (*known_end = Py_MAX(*known_end, first); *known_end < end;) {
        size_t count = Py_MIN(end - *known_end, UINT8_MAX);
        memset(last + *known_end, 0, count * sizeof(Word));
        cursor = write_entry_header(cursor, *known_end * sizeof(Word), 0);
        *cursor++ = (uint8_t)count;
        *known_end += count;
    }
    for (size_t i = first; i < end; i++) {
        Word changed = current[i] ^ last[i];
        if (changed == 0) {
            continue;
        }
        int start = __builtin_ctzll(changed) / 8,
            length = 8 - __builtin_clzll(changed) / 8 - start;
        Word bytes = current[i] >> 8 * start;
        cursor = write_entry_header(cursor, i * sizeof(Word) + start, length);
        memcpy(cursor, &bytes, sizeof(bytes));
        cursor += length;
        last[i] = current[i];
    }
    packer->length = cursor - workspace->log;
    return end - first;
}

void
_PyJit_CloseLog(_PyJitCompilation *compilation, _PyJitPacker *packer)
{
    if (packer->log != NULL) {
        /* The bytes of an entry are read as a whole word. */
        *packer->log =
            memcpy(_PyJit_AllocatePersistent(
                       compilation, packer->length + sizeof(Word) - 1),
                   compilation->workspace->log, packer->length);
    }
    *packer = (_PyJitPacker){NULL};
}

_PyJitPackedSnapshot
_PyJit_PackSnapshot(_PyJitCompilation *compilation, _PyJitPacker *packer,
                    const _PyJitSnapshot *state)
{
    _PyJitWorkspace *workspace = compilation->workspace;
    if (packer->log == NULL) {
        packer->log =
            _PyJit_AllocatePersistent(compilation, sizeof(*packer->log));
        *packer->log = workspace->log;
    }
    int array_index = 0;
    size_t words_in_use = pack_array(workspace, packer, state, array_index++,
                                     0, offsetof(_PyJitSnapshot, frames));
#  define PACK(array, count)                                              \
      static_assert(offsetof(_PyJitSnapshot, array) % sizeof(Word) == 0,  \
                    #array " starts within a word");                      \
      words_in_use += pack_array(workspace, packer, state, array_index++, \
                                 offsetof(_PyJitSnapshot, array),         \
                                 (count) * sizeof(*state->array))
    PACK(frames, state->frame_count);
    PACK(values, state->value_count);
    PACK(slots, _PyJit_CountSlots(state));
    PACK(fields, state->field_count);
    PACK(pending, state->pending_count);
    _PyJitPackedSnapshot packed = {packer->log, (uint32_t)packer->length};
    if (packer->length > JIT_MAX_LOG_GROWTH * words_in_use * sizeof(Word)) {
        _PyJit_CloseLog(compilation, packer);
    }
    return packed;
}

void
_PyJit_UnpackSnapshot(const _PyJitPackedSnapshot *packed,
                      _PyJitSnapshot *state)
{
    const uint8_t *cursor = *packed->log, *end = cursor + packed->length;
    while (cursor < end) {
        size_t offset = cursor[0] | cursor[1] << 8, length = cursor[2];
        Word *word = (Word *)state + offset / sizeof(Word), bytes;
        cursor += 3;
        if (length == 0) {
            memset(word, 0, *cursor++ * sizeof(Word));
            continue;
        }
        memcpy(&bytes, cursor, sizeof(bytes));
        size_t shift = offset % sizeof(Word) * 8;
        Word mask = ~(Word)0 >> (64 - 8 * length) << shift;
        *word = (*word & ~mask) | (bytes << shift & mask);
        cursor += length;
    }
}

const _PyJitSnapshot *
_PyJit_PeekSnapshot(const _PyJitPackedSnapshot *packed)
{
    static _PyJitSnapshot state;
    _PyJit_UnpackSnapshot(packed, &state);
    return &state;
}

#endif /* _Py_JIT */
