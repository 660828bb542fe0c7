/* A lock-free hash table of counted records, in memory that the program shares
   with its forked children and with the reader. So the profile survives any
   kind of exit, and needs no file descriptor. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/profile.h"

#  include <fcntl.h>
#  include <sys/mman.h>

#  define BUCKET_COUNT ((size_t)1 << 18)
#  define KIND_BITS 8
#  define MAX_CONTENTS_SIZE (UINT32_MAX >> KIND_BITS)

/* Only `count` changes once a record is in a bucket. */
typedef struct {
    uint64_t count;
    _PyJitRecordId next;
    uint32_t size_and_kind;
    char contents[];
} Record;

/* It starts zeroed, and the records follow it. */
typedef struct {
    uint64_t lost_count;
    uint64_t used_bytes;
    _PyJitRecordId buckets[BUCKET_COUNT];
} Table;

static Table *table;
static size_t table_size;

bool
_PyJitProfile_MapTable(const char *path)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    table_size = (size_t)lseek(descriptor, 0, SEEK_END);
    table = table_size > sizeof(Table) && table_size <= UINT32_MAX
                ? mmap(NULL, table_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                       descriptor, 0)
                : MAP_FAILED;
    close(descriptor);
    return table != MAP_FAILED;
}

static Record *
get_record(_PyJitRecordId id)
{
    return (Record *)((char *)table + id);
}

static uint32_t
hash_contents(const char *contents, size_t size)
{
    uint64_t hash = size;
    for (size_t offset = 0; offset < size; offset += sizeof(uint32_t)) {
        uint32_t word = (unsigned char)contents[offset];
        if (size - offset >= sizeof(word)) {
            memcpy(&word, contents + offset, sizeof(word));
        }
        hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (uint32_t)(hash >> 32);
}

/* Two writers may add equal records. The reader sums their counts. */
_PyJitRecordId
_PyJitProfile_InternRecord(_PyJitRecordKind kind, const void *contents,
                           size_t size)
{
    if (size > MAX_CONTENTS_SIZE) {
        return 0;
    }
    uint32_t size_and_kind = (uint32_t)size << KIND_BITS | kind;
    _PyJitRecordId *bucket =
        &table->buckets[hash_contents(contents, size) % BUCKET_COUNT];
    for (_PyJitRecordId id = _Py_atomic_load_uint32(bucket); id != 0;
         id = get_record(id)->next)
    {
        if (get_record(id)->size_and_kind == size_and_kind &&
            memcmp(get_record(id)->contents, contents, size) == 0)
        {
            return id;
        }
    }
    size_t record_size =
        _Py_SIZE_ROUND_UP(sizeof(Record) + size, _Alignof(Record));
    uint64_t offset =
        sizeof(Table) + _Py_atomic_add_uint64(&table->used_bytes, record_size);
    if (offset + record_size > table_size) {
        return 0;
    }
    _PyJitRecordId id = (_PyJitRecordId)offset;
    Record *record = get_record(id);
    record->size_and_kind = size_and_kind;
    memcpy(record->contents, contents, size);
    /* A failed exchange stores the bucket's first record in `next`. */
    while (!_Py_atomic_compare_exchange_uint32(bucket, &record->next, id)) {
    }
    return id;
}

bool
_PyJitProfile_IsTableFull(void)
{
    return sizeof(Table) + _Py_atomic_load_uint64_relaxed(&table->used_bytes) >
           table_size;
}

const void *
_PyJitProfile_GetContents(_PyJitRecordId id)
{
    return get_record(id)->contents;
}

void
_PyJitProfile_AddCount(_PyJitRecordId id, uint64_t count)
{
    _Py_atomic_add_uint64(id ? &get_record(id)->count : &table->lost_count,
                          count);
}

#endif /* _Py_JIT */
