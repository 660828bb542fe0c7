/* The profile that `python -m neonate` collects. Lib/neonate/_samples.py reads
   its records, and has a copy of these layouts and enums. */

#ifndef Py_JIT_DIAGNOSTICS_PROFILE_H
#define Py_JIT_DIAGNOSTICS_PROFILE_H

#include "jit/diagnostics/diagnostics.h"

/* The offset of a record in the table. Zero means none. */
typedef uint32_t _PyJitRecordId;

typedef enum {
    RECORD_TEXT_1 = PyUnicode_1BYTE_KIND,
    RECORD_TEXT_2 = PyUnicode_2BYTE_KIND,
    RECORD_TEXT_4 = PyUnicode_4BYTE_KIND,
    RECORD_FUNCTION,
    RECORD_STACK,
    RECORD_SAMPLE,
    RECORD_TRACE,
    /* The rest are each a _PyJitSiteRecord. */
    RECORD_INSTRUCTION,
    RECORD_ROOT,
    RECORD_EXIT,
    RECORD_ABORT,
    RECORD_INVALIDATION,
    RECORD_EXCLUSION,
} _PyJitRecordKind;

typedef enum {
    CATEGORY_MACHINE_CODE,
    CATEGORY_INTERPRETER,
    CATEGORY_C_FROM_MACHINE_CODE,
    CATEGORY_C_FROM_INTERPRETER,
    CATEGORY_COLLECTOR,
    CATEGORY_COMPILER,
} _PyJitCategory;

typedef struct {
    _PyJitRecordId name;
    _PyJitRecordId file;
    _PyJitRecordId line_table;
    int32_t first_line;
} _PyJitFunctionRecord;

/* A `function` of zero stands for the frames beyond the depth limit. */
typedef struct {
    _PyJitRecordId function;
    uint32_t byte_offset;
} _PyJitProfileFrame;

/* Each record costs cache misses, so one holds several frames. */
#define JIT_FRAMES_PER_RECORD 8

/* Its size gives the number of its frames, of which the outermost is first. */
typedef struct {
    _PyJitRecordId caller;
    _PyJitProfileFrame frames[JIT_FRAMES_PER_RECORD];
} _PyJitStackRecord;

/* Its count is in microseconds. */
typedef struct {
    /* The frames that are in memory. */
    _PyJitRecordId stack;
    uint32_t category;
    /* In or under machine code: its trace, and its RECORD_INSTRUCTION. */
    _PyJitRecordId trace;
    _PyJitRecordId instruction;
    /* Of the innermost frame. The opcode is the specialized one. */
    uint32_t is_monitored;
    uint32_t opcode;
} _PyJitSampleRecord;

typedef struct {
    /* One frame, or for a RECORD_INSTRUCTION those of its trace. */
    _PyJitRecordId stack;
    uint32_t opcode;
    /* Whether an instruction is generic or an executor was evicted, or the
       kind of an exit. */
    uint32_t detail;
    /* The message of a _PyJitReason. */
    _PyJitRecordId reason;
} _PyJitSiteRecord;

/* The table (profile_table.c). All but the first are async-signal-safe. */

bool _PyJitProfile_MapTable(const char *path);
/* Finds or adds the record with these contents. Zero if the table is full. */
_PyJitRecordId _PyJitProfile_InternRecord(_PyJitRecordKind kind,
                                          const void *contents, size_t size);
bool _PyJitProfile_IsTableFull(void);
const void *_PyJitProfile_GetContents(_PyJitRecordId id);
/* The count of record zero is that of the lost samples. */
void _PyJitProfile_AddCount(_PyJitRecordId id, uint64_t count);

/* Frames (profile_frames.c). These are async-signal-safe. */

bool _PyJitProfile_IsReadable(const void *address, size_t size);
/* Returns false if `code` is a shim or no code object. `instr` can be any
   address. */
bool _PyJitProfile_DescribeFrame(PyCodeObject *code, const _Py_CODEUNIT *instr,
                                 _PyJitProfileFrame *frame);
/* `frames` starts with the outermost. Returns zero if `count` is zero. */
_PyJitRecordId _PyJitProfile_InternStack(const _PyJitProfileFrame *frames,
                                         int count);
/* Stores the innermost frames of `tstate` in `sample`. Returns the entry frame
   of its innermost interpreter loop, or NULL. */
_PyInterpreterFrame *_PyJitProfile_ReadStack(PyThreadState *tstate,
                                             _PyJitSampleRecord *sample);

/* Traces and events (profile_events.c) */

bool _PyJitProfile_StartListening(void);
/* Stores the trace and the instruction at `address` in `sample`, or returns
   false. Async-signal-safe. */
bool _PyJitProfile_LocateAddress(uintptr_t address,
                                 _PyJitSampleRecord *sample);

/* The timers (profile_timer.c) */

/* `handler` runs in a signal handler, on the thread that used the CPU time. */
typedef void _PyJitSampleHandler(const void *context, uint64_t microseconds);
bool _PyJitProfile_StartTimers(_PyJitSampleHandler *handler);

#endif /* !Py_JIT_DIAGNOSTICS_PROFILE_H */
