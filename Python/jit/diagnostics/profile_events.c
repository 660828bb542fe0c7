/* Adds the JIT's events to the profile, and maps each address of machine code
   to its trace and its inlined frames. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/profile.h"
#  include "pycore_code.h"
#  include "pycore_pystate.h"

/* Recording every exit would slow some loops by a quarter. */
#  define EXITS_PER_SAMPLE 100

typedef struct {
    uint32_t offset;
    _PyJitRecordId instruction;
} CodeRange;

typedef struct {
    /* These two make the record unique. */
    uint32_t pid;
    uint32_t serial_number;
    uint32_t arena_offset;
    uint32_t range_count;
    /* By ascending offset. */
    CodeRange ranges[];
} TraceRecord;

/* The trace that was last written to each block of the arena. */
static _PyJitRecordId *traces_by_block;

static void
assign_blocks(const unsigned char *code, size_t size, _PyJitRecordId trace)
{
    size_t start = code - _PyJit_State.arena.start;
    for (size_t offset = start; offset < start + size;
         offset += JIT_BLOCK_BYTES)
    {
        _Py_atomic_store_uint32(&traces_by_block[offset / JIT_BLOCK_BYTES],
                                trace);
    }
}

bool
_PyJitProfile_LocateAddress(uintptr_t address, _PyJitSampleRecord *sample)
{
    _PyJitRecordId id = _PyJitProfile_GetTraceId((const void *)address);
    if (id == 0) {
        return false;
    }
    const TraceRecord *trace = _PyJitProfile_GetContents(id);
    size_t offset =
        address - (uintptr_t)_PyJit_State.arena.start - trace->arena_offset;
    sample->trace = id;
    for (uint32_t i = 0;
         i < trace->range_count && trace->ranges[i].offset <= offset; i++)
    {
        sample->instruction = trace->ranges[i].instruction;
    }
    return true;
}

uint32_t
_PyJitProfile_GetTraceId(const void *address)
{
    size_t offset = (uintptr_t)address - (uintptr_t)_PyJit_State.arena.start;
    return traces_by_block != NULL &&
                   _PyJit_IsInArena(&_PyJit_State.arena, address)
               ? _Py_atomic_load_uint32(
                     &traces_by_block[offset / JIT_BLOCK_BYTES])
               : 0;
}

static _PyJitRecordId
intern_reason(_PyJitReason reason)
{
    const char *message = _PyJit_GetReasonMessage(reason);
    return message ? _PyJitProfile_InternRecord(RECORD_TEXT_1, message,
                                                strlen(message))
                   : 0;
}

static int
get_base_opcode(PyCodeObject *code, _PyJitProfileFrame frame)
{
    return _Py_GetBaseOpcode(code,
                             (int)(frame.byte_offset / sizeof(_Py_CODEUNIT)));
}

static void
count_site(_PyJitRecordKind kind, PyCodeObject *code, _Py_CODEUNIT *instr,
           uint32_t detail, _PyJitReason reason)
{
    _PyJitProfileFrame frame;
    if (!_PyJitProfile_DescribeFrame(code, instr, &frame)) {
        return;
    }
    _PyJitSiteRecord site = {_PyJitProfile_InternStack(&frame, 1),
                             get_base_opcode(code, frame), detail,
                             intern_reason(reason)};
    _PyJitRecordId id = _PyJitProfile_InternRecord(kind, &site, sizeof(site));
    if (id != 0) {
        _PyJitProfile_AddCount(id, kind == RECORD_EXIT ? EXITS_PER_SAMPLE : 1);
    }
}

/* The last uop of the trace is at `terminator`. */
static bool
has_generic_uop(const _PyJitUop *marker, const _PyJitUop *terminator)
{
    for (const _PyJitUop *uop = marker + 1;
         uop < terminator && uop->opcode != _SET_IP; uop++)
    {
        if (!(uop->flags & UOP_LOWERED) && uop->opcode != _GUARD_FRAME) {
            return true;
        }
    }
    return false;
}

static _PyJitRecordId
intern_instruction(const _PyJitSourceRange *range, _PyJitUops uops)
{
    _PyJitSiteRecord site = {
        .detail = has_generic_uop(range->marker, &uops.items[uops.length - 1]),
        .reason = intern_reason(range->marker->reason)};
    _PyJitProfileFrame frames[JIT_MAX_FRAMES];
    int count = 0;
    for (int i = 0; i < range->frame_count; i++) {
        PyCodeObject *code = range->frames[i].code;
        if (_PyJitProfile_DescribeFrame(code, range->frames[i].instr,
                                        &frames[count]))
        {
            site.opcode = get_base_opcode(code, frames[count++]);
        }
    }
    site.stack = _PyJitProfile_InternStack(frames, count);
    return _PyJitProfile_InternRecord(RECORD_INSTRUCTION, &site, sizeof(site));
}

static _PyJitRecordId
intern_trace(const _PyJitCompilation *compilation, _PyJitUops uops,
             const _PyJitTrace *trace)
{
    static uint32_t serial_number;
    uint32_t count = compilation->source_range_count, hot_size = 0;
    size_t size = sizeof(TraceRecord) + 2 * count * sizeof(CodeRange);
    TraceRecord *record = malloc(size);
    if (record == NULL) {
        return 0;
    }
    *record = (TraceRecord){getpid(), serial_number++,
                            (uint32_t)(trace->code - _PyJit_State.arena.start),
                            2 * count};
    for (int i = 0; i < trace->stencil_count; i++) {
        hot_size += trace->stencils[i].size;
    }
    const _PyJitSourceRange *range = compilation->last_source_range;
    for (uint32_t i = count; i-- > 0; range = range->previous) {
        _PyJitRecordId instruction = intern_instruction(range, uops);
        record->ranges[i] = (CodeRange){range->hot_offset, instruction};
        record->ranges[count + i] =
            (CodeRange){hot_size + range->cold_offset, instruction};
    }
    _PyJitRecordId id = _PyJitProfile_InternRecord(RECORD_TRACE, record, size);
    free(record);
    return id;
}

static void
record_trace(const _PyJitCompilation *compilation, _PyJitUops recorded,
             _PyJitUops optimized, const _PyJitTrace *trace)
{
    _PyInterpreterFrame *frame = _PyThreadState_GET()->current_frame;
    while (frame->owner != FRAME_OWNED_BY_CSTACK) {
        frame = frame->previous;
    }
    _PyJit_State.entry_record_distance =
        (uintptr_t)frame - (uintptr_t)compilation->entry_record;
    assign_blocks(trace->code, trace->code_size,
                  intern_trace(compilation, optimized, trace));
    if (compilation->parent == NULL) {
        count_site(RECORD_ROOT, compilation->executor->code,
                   compilation->executor->start, 0, REASON_NONE);
    }
}

static void
record_abort(PyCodeObject *code, _Py_CODEUNIT *instr, _PyJitReason reason)
{
    if (code != NULL) {
        count_site(RECORD_ABORT, code, instr, 0, reason);
    }
}

static void
record_invalidation(const _PyJitExecutor *executor, bool is_evicted)
{
    /* The deallocation of a code object, or finalization, is not reported. */
    if (Py_REFCNT(executor->code) != 0 && !Py_IsFinalizing()) {
        count_site(RECORD_INVALIDATION, executor->code, executor->start,
                   is_evicted, REASON_NONE);
    }
}

static void
record_shared_code(const unsigned char *code, size_t size, const char *name)
{
    assign_blocks(code, size, 0);
}

static void
record_exit(_PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
            _PyJitExitKind kind)
{
    /* The choice is pseudorandom, because exits recur in patterns. */
    static uint64_t random_state;
    random_state = random_state * UINT64_C(6364136223846793005) + 1;
    if (random_state <= UINT64_MAX / EXITS_PER_SAMPLE) {
        count_site(RECORD_EXIT, (PyCodeObject *)frame->f_executable, instr,
                   kind, REASON_NONE);
    }
}

void
_PyJitProfile_RecordExclusion(PyCodeObject *code)
{
    if (traces_by_block != NULL) {
        count_site(RECORD_EXCLUSION, code, _PyCode_CODE(code), 0, REASON_NONE);
    }
}

bool
_PyJitProfile_StartListening(void)
{
    static const _PyJitListener listener = {record_trace, record_abort,
                                            record_invalidation,
                                            record_shared_code, record_exit};
    traces_by_block = calloc(JIT_MAX_ARENA_BYTES / JIT_BLOCK_BYTES,
                             sizeof(*traces_by_block));
    _PyJit_SetListenerEnabled(&listener, traces_by_block != NULL);
    return traces_by_block != NULL;
}

#endif /* _Py_JIT */
