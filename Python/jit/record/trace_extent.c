/* Decides where a trace links to another instead of duplicating its code. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

/* Once its trace tree reaches one of these thresholds, a side trace ends at
   the next control-flow merge point. */
#  define MERGE_DEPTH_THRESHOLD 4
#  define MERGE_TRACE_THRESHOLD 24
#  define CALLEE_MERGE_TRACE_THRESHOLD 64
/* A function with this many side traces is linked to instead of inlined. */
#  define CALLEE_SIDE_TRACE_LIMIT 6
/* A large program still inlines a function of this many instructions. */
#  define SMALL_CALLEE_INSTRUCTIONS 64
/* And it still releases this many locals of a materialized frame inline. */
#  define MAX_INLINE_RELEASES 2

bool
_PyRecorder_IsLoopHeader(PyCodeObject *code, _Py_CODEUNIT *instr)
{
    _PyInstruction cursor = {.next = instr};
    while (_PyCode_NextInstruction(code, &cursor)) {
        if (cursor.opcode == JUMP_BACKWARD &&
            cursor.next - cursor.oparg == instr)
        {
            return true;
        }
    }
    return false;
}

/* A loop that never flushes keeps its frames and objects virtual, which is
   worth any duplication. */
static bool
should_share_code(Recorder *r)
{
    return _PyJit_IsProgramLarge() &&
           (!r->starts_at_loop || r->flushed_depth > 0);
}

static bool
is_merge_point(Recorder *r, PyCodeObject *code, _Py_CODEUNIT *instr)
{
    if (r->merge_code != code) {
        free(r->merge_points);
        r->merge_points = _PyJit_Calloc(Py_SIZE(code) * sizeof(bool));
        r->merge_code = code;
        _PyInstruction cursor = _PyCode_BeginInstructions(code);
        while (r->merge_points && _PyCode_NextInstruction(code, &cursor)) {
            Py_ssize_t target =
                cursor.next + cursor.oparg - _PyCode_CODE(code);
            if (OPCODE_HAS_JUMP(cursor.opcode) &&
                cursor.opcode != JUMP_BACKWARD &&
                cursor.opcode != JUMP_BACKWARD_NO_INTERRUPT &&
                target < Py_SIZE(code))
            {
                r->merge_points[target] = true;
            }
        }
    }
    return r->merge_points && r->merge_points[instr - _PyCode_CODE(code)];
}

bool
_PyRecorder_ShouldLinkAtMergePoint(Recorder *r)
{
    PyCodeObject *code = r->codes[r->depth - 1];
    int side_trace_count = r->executor->side_traces;
    bool shares_code = r->depth == 1 && should_share_code(r);
    if (shares_code && r->next != r->executor->start &&
        _PyJit_GetEntryOffset(code, r->next) != 0)
    {
        return true;
    }
    bool exceeds_threshold =
        r->parent != NULL &&
        (r->depth == 1
             ? (shares_code && r->parent->side_trace_depth > 0) ||
                   side_trace_count >= MERGE_TRACE_THRESHOLD ||
                   r->parent->side_trace_depth >= MERGE_DEPTH_THRESHOLD
             : side_trace_count >= CALLEE_MERGE_TRACE_THRESHOLD);
    /* The branch that a side trace starts with is the only way to its target
       that is known to be hot. */
    return exceeds_threshold && r->instruction_marker != r->uops.items &&
           is_merge_point(r, code, r->next);
}

bool
_PyRecorder_ShouldShareReturn(Recorder *r)
{
    return should_share_code(r) && r->depth <= Py_MAX(r->flushed_depth, 1) &&
           r->code->co_nlocalsplus > MAX_INLINE_RELEASES;
}

bool
_PyRecorder_ShouldLinkToCallee(Recorder *r, PyCodeObject *code)
{
    for (int i = 0; i < r->depth; i++) {
        if (r->codes[i] == code) {
            return true;
        }
    }
    const _PyJitExecutor *entry_executor =
        _PyJit_FindExecutor(_PyCode_CODE(code) + code->_co_firsttraceable);
    /* Only an inlined __init__ sees that its instance is new. */
    bool is_initializer = _PyJit_IsShim(r->codes[r->depth - 1]) &&
                          !(code->co_flags & CO_GENERATOR) &&
                          (r->opcode == CALL || r->opcode == CALL_KW);
    return !JIT_ON(inlining) || r->depth + 4 > JIT_MAX_FRAMES ||
           (entry_executor != NULL &&
            entry_executor->side_traces >= CALLEE_SIDE_TRACE_LIMIT) ||
           (should_share_code(r) && !is_initializer &&
            _PyCode_HasMoreInstructions(code, SMALL_CALLEE_INSTRUCTIONS));
}

#endif /* _Py_JIT */
