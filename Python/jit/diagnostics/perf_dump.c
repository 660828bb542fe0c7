/* Writes perf's jitdump, from which `perf inject --jit` makes an ELF file with
   an unwind table for each trace. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/diagnostics.h"
#  include "jit/base/unwind.h"

#  include <elf.h>
#  include <fcntl.h>
#  include <sys/mman.h>
#  include <sys/uio.h>

#  define JITDUMP_MAGIC 0x4A695444
#  define RECORD_CODE_LOAD 0
#  define RECORD_UNWINDING_INFO 4
/* perf assumes that the table follows the code at this alignment.
 */
#  define TABLE_ALIGNMENT 8
/* CPython's trampolines can share the file, and count from one. */
#  define FIRST_LOAD_INDEX 1000000000

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t reserved;
    uint32_t pid;
    uint64_t timestamp;
    uint64_t flags;
} FileHeader;

typedef struct {
    uint32_t kind;
    uint32_t size;
    uint64_t timestamp;
} RecordHeader;

/* It applies to the next LoadRecord. */
typedef struct {
    RecordHeader header;
    uint64_t table_size;
    uint64_t table_header_size;
    uint64_t mapped_size;
    _PyJitUnwindTable table;
} UnwindRecord;

/* The name and the code follow it. */
typedef struct {
    RecordHeader header;
    uint32_t pid;
    uint32_t thread_id;
    uint64_t virtual_address;
    uint64_t code_address;
    uint64_t code_size;
    uint64_t index;
} LoadRecord;

/* A program may close any descriptor, so each write opens the file. */
static int
open_dump(int flags)
{
    char path[64];
    PyOS_snprintf(path, sizeof(path), "/tmp/jit-%jd.dump", (intmax_t)getpid());
    return open(path, flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static uint64_t
read_timestamp(void)
{
    PyTime_t now;
    (void)PyTime_MonotonicRaw(&now);
    return (uint64_t)now;
}

void
_PyJit_PadCodeForPerfDump(void)
{
    _PyJit_SetCodePadding(TABLE_ALIGNMENT + sizeof(_PyJitUnwindTable));
}

bool
_PyJit_OpenPerfDump(void)
{
    int descriptor = open_dump(O_CREAT | O_TRUNC);
    if (descriptor < 0) {
        return false;
    }
    FileHeader header = {JITDUMP_MAGIC,   1,
                         sizeof(header),  JIT_ELF_MACHINE,
                         .pid = getpid(), .timestamp = read_timestamp()};
    bool is_written =
        write(descriptor, &header, sizeof(header)) == sizeof(header);
    /* perf finds the file by the event of this mapping. Where /tmp is noexec,
       it fails, and only the map is of use. */
    void *marker = mmap(NULL, sizeof(header), PROT_READ | PROT_EXEC,
                        MAP_PRIVATE, descriptor, 0);
    if (marker != MAP_FAILED) {
        munmap(marker, sizeof(header));
    }
    close(descriptor);
    return is_written;
}

void
_PyJit_WritePerfDump(const unsigned char *code, size_t size, const char *name)
{
    uint64_t timestamp = read_timestamp();
    size_t name_size = strlen(name) + 1;
    int32_t table_offset = (int32_t)_Py_SIZE_ROUND_UP(size, TABLE_ALIGNMENT);
    UnwindRecord unwind = {
        .header = {RECORD_UNWINDING_INFO, sizeof(unwind), timestamp},
        .table_size = sizeof(unwind.table),
        .table_header_size = sizeof(unwind.table.header),
        .mapped_size = sizeof(unwind.table),
        .table = _PyJit_BuildUnwindTable(-table_offset, (uint32_t)size),
    };
    LoadRecord load = {
        .header = {RECORD_CODE_LOAD,
                   (uint32_t)(sizeof(load) + name_size + size), timestamp},
        .pid = getpid(),
        .thread_id = (uint32_t)PyThread_get_thread_native_id(),
        .virtual_address = (uintptr_t)code,
        .code_address = (uintptr_t)code,
        .code_size = size,
        .index = FIRST_LOAD_INDEX + _PyJit_State.perf.load_count++,
    };
    const struct iovec parts[] = {{&unwind, sizeof(unwind)},
                                  {&load, sizeof(load)},
                                  {(void *)name, name_size},
                                  {(void *)code, size}};
    int descriptor = open_dump(O_APPEND);
    if (descriptor >= 0) {
        (void)!writev(descriptor, parts, Py_ARRAY_LENGTH(parts));
        close(descriptor);
    }
}

#endif /* _Py_JIT */
