/* Reads Python frames in a signal handler. The signal can interrupt the push
   or the pop of a frame, so every address is checked before it is read. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/profile.h"

#  include <sys/syscall.h>

/* No larger than any page size. */
#  define PROBE_STRIDE 4096
#  define KNOWN_PAGE_COUNT 61
#  define MAX_STACK_DEPTH 256
#  define MAX_NAME_LENGTH 4096
#  define FUNCTION_CACHE_SIZE 16384

/* The kernel copies the signal set before it rejects the operation. */
static bool
is_page_readable(uintptr_t page)
{
    const long invalid_operation = -1;
    return page != 0 &&
           syscall(SYS_rt_sigprocmask, invalid_operation, page, NULL,
                   sizeof(uint64_t)) < 0 &&
           errno == EINVAL;
}

/* `known_pages` is a cache of `known_count` readable pages or zeros. */
static bool
probe_range(const void *address, size_t size, uintptr_t *known_pages,
            size_t known_count)
{
    uintptr_t start = (uintptr_t)address;
    if (start < PROBE_STRIDE || start + size < start) {
        return false;
    }
    for (uintptr_t page = _Py_SIZE_ROUND_DOWN(start, PROBE_STRIDE);
         page < start + size; page += PROBE_STRIDE)
    {
        uintptr_t *known_page =
            &known_pages[page / PROBE_STRIDE % known_count];
        if (page != *known_page && !is_page_readable(page)) {
            return false;
        }
        *known_page = page;
    }
    return true;
}

bool
_PyJitProfile_IsReadable(const void *address, size_t size)
{
    return probe_range(address, size, &(uintptr_t){0}, 1);
}

static _PyJitRecordId
intern_name(PyObject *name)
{
    if (!_PyJitProfile_IsReadable(name, sizeof(PyASCIIObject)) ||
        !_PyJitProfile_IsReadable(Py_TYPE(name), sizeof(PyTypeObject)) ||
        !PyUnicode_Check(name) ||
        !(PyUnicode_IS_COMPACT(name) ||
          _PyJitProfile_IsReadable(name, sizeof(PyUnicodeObject))))
    {
        return 0;
    }
    _PyJitRecordKind kind = PyUnicode_KIND(name);
    size_t size =
        kind * Py_MIN((size_t)PyUnicode_GET_LENGTH(name), MAX_NAME_LENGTH);
    const void *characters = PyUnicode_DATA(name);
    return kind <= RECORD_TEXT_4 && _PyJitProfile_IsReadable(characters, size)
               ? _PyJitProfile_InternRecord(kind, characters, size)
               : 0;
}

static _PyJitRecordId
intern_bytes(PyObject *bytes)
{
    return _PyJitProfile_IsReadable(bytes, offsetof(PyBytesObject, ob_sval)) &&
                   PyBytes_CheckExact(bytes) &&
                   _PyJitProfile_IsReadable(PyBytes_AS_STRING(bytes),
                                            Py_SIZE(bytes))
               ? _PyJitProfile_InternRecord(
                     RECORD_TEXT_1, PyBytes_AS_STRING(bytes), Py_SIZE(bytes))
               : 0;
}

static _PyJitRecordId
intern_function(PyCodeObject *code)
{
    /* Each entry is a key and a record, in one word so that it cannot tear.
       The version distinguishes the code objects that reuse an address. */
    static uint64_t cache[FUNCTION_CACHE_SIZE];
    uint32_t key = (uint32_t)((uintptr_t)code >> 4) +
                   code->co_version * UINT32_C(0x9e3779b1);
    uint64_t *entry = &cache[key % FUNCTION_CACHE_SIZE];
    uint64_t cached = _Py_atomic_load_uint64_relaxed(entry);
    if (cached != 0 && cached >> 32 == key) {
        return (_PyJitRecordId)cached;
    }
    _PyJitFunctionRecord function = {
        intern_name(code->co_qualname), intern_name(code->co_filename),
        intern_bytes(code->co_linetable), code->co_firstlineno};
    _PyJitRecordId id = function.name && function.file
                            ? _PyJitProfile_InternRecord(
                                  RECORD_FUNCTION, &function, sizeof(function))
                            : 0;
    _Py_atomic_store_uint64_relaxed(entry, id ? (uint64_t)key << 32 | id : 0);
    return id;
}

bool
_PyJitProfile_DescribeFrame(PyCodeObject *code, const _Py_CODEUNIT *instr,
                            _PyJitProfileFrame *frame)
{
    if (!PyCode_Check(code) || _PyJit_IsShim(code)) {
        return false;
    }
    uintptr_t offset = (uintptr_t)instr - (uintptr_t)code->co_code_adaptive;
    frame->function = intern_function(code);
    frame->byte_offset =
        offset < (size_t)_PyCode_NBYTES(code) ? (uint32_t)offset : 0;
    return frame->function != 0;
}

static uint8_t
read_opcode(PyCodeObject *code, size_t index)
{
    const _Py_CODEUNIT *instr = _PyCode_CODE(code) + index;
    return _PyJitProfile_IsReadable(instr, sizeof(*instr)) ? instr->op.code
                                                           : 0;
}

_PyJitRecordId
_PyJitProfile_InternStack(const _PyJitProfileFrame *frames, int count)
{
    _PyJitStackRecord record = {0};
    for (int start = 0; start < count; start += JIT_FRAMES_PER_RECORD) {
        size_t size =
            Py_MIN(count - start, JIT_FRAMES_PER_RECORD) * sizeof(*frames);
        memcpy(record.frames, frames + start, size);
        record.caller = _PyJitProfile_InternRecord(
            RECORD_STACK, &record, offsetof(_PyJitStackRecord, frames) + size);
    }
    return record.caller;
}

_PyInterpreterFrame *
_PyJitProfile_ReadStack(PyThreadState *tstate, _PyJitSampleRecord *sample)
{
    /* It is filled from its end. */
    _PyJitProfileFrame stack[MAX_STACK_DEPTH];
    int start = MAX_STACK_DEPTH;
    uintptr_t known_pages[KNOWN_PAGE_COUNT] = {0};
    _PyInterpreterFrame *frame = tstate->current_frame, *entry_frame = NULL;
    /* A stale link can form a cycle, so the skipped frames count too. */
    for (int visited_count = 0;
         start > 0 && visited_count < 4 * MAX_STACK_DEPTH && frame != NULL &&
         probe_range(frame, offsetof(_PyInterpreterFrame, localsplus),
                     known_pages, KNOWN_PAGE_COUNT);
         visited_count++, frame = frame->previous)
    {
        PyCodeObject *code = (PyCodeObject *)frame->f_executable;
        if (frame->owner == FRAME_OWNED_BY_CSTACK) {
            entry_frame = entry_frame ? entry_frame : frame;
        }
        else if (probe_range(code, offsetof(PyCodeObject, co_code_adaptive),
                             known_pages, KNOWN_PAGE_COUNT) &&
                 _PyJitProfile_DescribeFrame(code, frame->instr_ptr,
                                             &stack[start - 1]))
        {
            if (start == MAX_STACK_DEPTH) {
                sample->is_monitored =
                    read_opcode(code, code->_co_firsttraceable) >=
                    MIN_INSTRUMENTED_OPCODE;
                sample->opcode = read_opcode(
                    code, stack[start - 1].byte_offset / sizeof(_Py_CODEUNIT));
            }
            start--;
        }
    }
    if (start == 0) {
        stack[0] = (_PyJitProfileFrame){0};
    }
    sample->stack =
        _PyJitProfile_InternStack(stack + start, MAX_STACK_DEPTH - start);
    return entry_frame;
}

#endif /* _Py_JIT */
