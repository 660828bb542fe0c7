/* The recorder's main loop: executes one instruction at a time, and decides
   where the trace ends. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_interp.h"
#  include "jit/record/recorder.h"
#  include "jit/ir/snapshot.h"

/* An upper bound on the uops that one instruction emits. */
#  define MAX_UOPS_PER_INSTRUCTION 48
/* A shorter root trace that exits to the interpreter is not worth entering. */
#  define MIN_INSTRUCTIONS 6

/* Instructions */

/* The first store may run a finalizer, which must not observe the effect of
   `second_opcode`. */
static void
record_store_pair(Recorder *r, int second_opcode)
{
    EMIT(_STORE_FAST, r->oparg >> 4, 0);
    EMIT2(_SET_IP, 1, r->instr, r->next);
    EMIT(second_opcode, r->oparg & 15, 0);
}

static bool
record_specialized(Recorder *r)
{
    switch (r->opcode) {
        case LOAD_ATTR:
            return _PyRecorder_LoadAttribute(r);
        case LOAD_SUPER_ATTR:
            return _PyRecorder_LoadSuper(r);
        case STORE_ATTR:
            return _PyRecorder_StoreAttribute(r);
        case DELETE_ATTR:
            return _PyRecorder_DeleteAttribute(r);
        case LOAD_GLOBAL:
        case LOAD_NAME:
            return _PyRecorder_LoadName(r);
        case STORE_GLOBAL:
        case STORE_NAME:
            return _PyRecorder_StoreName(r);
        case CALL:
        case CALL_KW:
        case CALL_FUNCTION_EX:
            return _PyRecorder_RecordCall(r);
        case BEFORE_WITH:
            return _PyRecorder_InlineContextEnter(r);
        case GET_AWAITABLE:
        case GET_YIELD_FROM_ITER:
            return _PyRecorder_RecordDelegate(r);
        default:
            return _PyRecorder_RecordOperator(r) ||
                   _PyRecorder_RecordHandlerInstruction(r) ||
                   _PyRecorder_RecordContainerOperation(r) ||
                   _PyRecorder_RecordFunctionOrSlice(r) ||
                   _PyRecorder_RecordPattern(r);
    }
}

/* The generic form accepts any type. Without this guard, a site that first saw
   a type with no fast path would never be specialized for another. */
static void
guard_generic_operand(Recorder *r)
{
    int operand = r->opcode != CONTAINS_OP;
    bool is_operator = r->opcode == BINARY_OP || r->opcode == COMPARE_OP ||
                       r->opcode == BINARY_SUBSCR ||
                       r->opcode == STORE_SUBSCR || r->opcode == CONTAINS_OP;
    if (is_operator && !is_polymorphic(r) &&
        _PyJit_TypeIsPermanent(get_runtime_type(r, operand)) &&
        _PyJit_DependOnType(r->executor, get_runtime_type(r, operand)))
    {
        EMIT(_GUARD_TYPE, operand, get_runtime_type(r, operand));
    }
}

static bool
record_generic(Recorder *r)
{
    guard_generic_operand(r);
    switch (r->opcode) {
        case NOP:
            return true;
        case LOAD_CONST:
            EMIT(_LOAD_CONST_INLINE, 0,
                 PyTuple_GET_ITEM(r->code->co_consts, r->oparg));
            return true;
        case LOAD_FAST_LOAD_FAST:
            EMIT(_LOAD_FAST, r->oparg >> 4, 0);
            EMIT(_LOAD_FAST, r->oparg & 15, 0);
            return true;
        case STORE_FAST_LOAD_FAST:
            record_store_pair(r, _LOAD_FAST);
            return true;
        case STORE_FAST_STORE_FAST:
            record_store_pair(r, _STORE_FAST);
            return true;
        case BINARY_OP:
            return _PyRecorder_RecordGenericBinaryOperator(r);
        case CALL:
        case CALL_KW:
        case CALL_FUNCTION_EX:
            return _PyRecorder_RecordGenericCall(r);
        case IMPORT_NAME:
        case IMPORT_FROM:
            EMIT(r->opcode == IMPORT_NAME ? _IMPORT_MODULE : _IMPORT_MEMBER, 0,
                 PyTuple_GET_ITEM(r->code->co_names, r->oparg));
            return true;
        case LOAD_SUPER_ATTR:
            return _PyRecorder_ExpandOpcode(r, r->oparg & 1
                                                   ? LOAD_SUPER_ATTR_METHOD
                                                   : LOAD_SUPER_ATTR_ATTR);
        case STORE_SUBSCR:
            return _PyRecorder_ExpandOpcode(
                r, !r->is_megamorphic &&
                           PyDict_CheckExact(get_runtime_value(r, 1))
                       ? STORE_SUBSCR_DICT
                       : STORE_SUBSCR);
        default:
            return _PyRecorder_ExpandOpcode(r, r->opcode);
    }
}

/* Records the instruction with `strategy`, and rolls back if that fails. */
static bool
try_strategy(Recorder *r, bool (*strategy)(Recorder *))
{
    int length = r->uops.length;
    _Py_CODEUNIT *next = r->next;
    if (strategy(r) && r->outcome != OUTCOME_EXITED) {
        return true;
    }
    r->uops.length = length;
    r->next = next;
    r->outcome = OUTCOME_DONE;
    r->terminator.opcode = 0;
    return false;
}

static bool
decode_instruction(Recorder *r, _Py_CODEUNIT *instr)
{
    r->frame = r->tstate->current_frame;
    r->code = _PyFrame_GetCode(r->frame);
    for (r->oparg = instr->op.arg; instr->op.code == EXTENDED_ARG;) {
        r->oparg = r->oparg << 8 | (++instr)->op.arg;
    }
    r->instr = instr;
    r->opcode = _PyOpcode_Deopt[instr->op.code];
    r->next = instr + 1 + _PyOpcode_Caches[r->opcode];
    return instr->op.code < MIN_INSTRUMENTED_OPCODE;
}

/* A LOAD_ATTR site that was megamorphic in one guard chain becomes so after
   the first guard failure in the others. */
static bool
detect_megamorphism(Recorder *r)
{
    int chain_depth = get_guard_chain_depth(r);
    _PyJitSite *site = chain_depth > 0 && r->opcode == LOAD_ATTR
                           ? _PyJit_GetSite(r->code, r->instr)
                           : NULL;
    if (site == NULL) {
        return chain_depth >= MAX_POLYMORPHISM;
    }
    site->is_megamorphic |= chain_depth >= MAX_POLYMORPHISM;
    return site->is_megamorphic;
}

static bool
is_cacheable(Recorder *r)
{
    return !r->is_megamorphic &&
           (r->opcode == LOAD_ATTR || r->opcode == STORE_ATTR);
}

/* A side trace may keep only its instruction marker. It is then equivalent to
   its parent's exit, but runs as machine code. */
static void
drop_instruction(Recorder *r)
{
    r->uops.length = Py_MAX((int)(r->instruction_marker - r->uops.items), 1);
}

static bool
is_worth_compiling(Recorder *r, int instruction_count)
{
    return r->parent ? r->uops.length > 0
                     : instruction_count >= MIN_INSTRUCTIONS;
}

/* Returns false, having executed nothing, if only the interpreter can execute
   the instruction. */
static bool
record_instruction(Recorder *r, _Py_CODEUNIT *start)
{
    bool follows_call = r->opcode == CALL && r->instr != start &&
                        r->frame == r->tstate->current_frame;
    if (!decode_instruction(r, start)) {
        return false;
    }
    _Py_CODEUNIT *previous_instr = r->frame->instr_ptr;
    EMIT2(_SET_IP, 0, r->instr, start);
    r->instruction_marker = &r->uops.items[r->uops.length - 1];
    r->instruction_marker->flags |= follows_call ? UOP_POLLS_AFTER_CALL : 0;
    r->instruction_marker->code = r->code;
    r->instruction_marker->position =
        (uint32_t)(start - _PyCode_CODE(r->code));
    r->is_megamorphic = detect_megamorphism(r);
    r->instruction_marker->reason =
        r->is_megamorphic ? REASON_MEGAMORPHIC : REASON_NONE;
    unsigned int rejection_count = r->executor->rejection_count;
    bool is_recorded =
        _PyJit_IsShim(r->code)
            ? try_strategy(r, _PyRecorder_RecordContinuation)
            : try_strategy(r, _PyRecorder_RecordControlFlow) ||
                  try_strategy(r, _PyRecorder_RecordHandledMiss) ||
                  (is_cacheable(r) && _PyRecorder_PrefersInlineCache(r, 0) &&
                   try_strategy(r, _PyRecorder_RecordInlineCache)) ||
                  (!r->is_megamorphic &&
                   try_strategy(r, record_specialized)) ||
                  (get_guard_chain_depth(r) < MAX_POLYMORPHISM + 2 &&
                   try_strategy(r, _PyRecorder_RecordInlineCache)) ||
                  try_strategy(r, record_generic);
    if (r->executor->rejection_count != rejection_count) {
        r->instruction_marker->flags |= UOP_COUNTS_FALLBACK;
    }
    if (!is_recorded) {
        drop_instruction(r);
        r->frame->instr_ptr = previous_instr;
    }
    return is_recorded;
}

/* An exception that recurs on the second attempt is assumed to be the common
   case. */
static void
end_before_exception(Recorder *r, _Py_CODEUNIT *start, int instruction_count)
{
    const _PyJitSite *site =
        r->executor->valid
            ? _PyJit_GetSite(r->executor->code, r->executor->start)
            : NULL;
    if (site == NULL || !is_worth_compiling(r, instruction_count) ||
        (r->parent ? r->parent->attempts : site->attempts) < 2)
    {
        r->abort_reason = REASON_EXCEPTION_RAISED;
        return;
    }
    drop_instruction(r);
    r->next = start;
    _PyRecorder_EndTrace(r, EXIT_INTERPRET);
}

static void
record_trace(Recorder *r)
{
    for (int instruction_count = 0;
         r->terminator.opcode == 0 && r->abort_reason == REASON_NONE;
         instruction_count++)
    {
        _Py_CODEUNIT *start = r->next;

        if (!record_instruction(r, start)) {
            r->next = start;
            _PyRecorder_EndTrace(r, EXIT_INTERPRET);
            if (r->abort_reason == REASON_NONE &&
                !is_worth_compiling(r, instruction_count))
            {
                r->abort_reason = REASON_UNSUPPORTED_INSTRUCTION;
            }
        }
        else if (r->outcome == OUTCOME_RAISED) {
            end_before_exception(r, start, instruction_count);
        }
        else if (!r->executor->valid) {
            r->abort_reason = REASON_INVALIDATED;
        }
        else if (r->terminator.opcode == 0 &&
                 !_PyJit_IsShim(r->codes[r->depth - 1]) &&
                 (r->uops.length + 4 * MAX_UOPS_PER_INSTRUCTION >
                      JIT_MAX_UOPS ||
                  _PyRecorder_ShouldLinkAtMergePoint(r)))
        {
            _PyRecorder_EndTrace(r, EXIT_LINK);
        }
        else if (r->uops.length + MAX_UOPS_PER_INSTRUCTION > JIT_MAX_UOPS &&
                 r->terminator.opcode == 0)
        {
            _PyRecorder_EndTrace(r, EXIT_INTERPRET);
        }
    }
}

_PyJitRecording
_PyJit_RecordTrace(PyThreadState *tstate, _PyJitExecutor *executor,
                   _PyJitExit *parent, _Py_CODEUNIT *instr, void *entry_record)
{
    _PyInterpreterFrame *frame = tstate->current_frame;
    PyCodeObject *code = _PyFrame_GetCode(frame);
    Recorder r = {tstate, executor, parent, .next = instr,
                  .entry_record = entry_record};
    const _PyJitSnapshot *inherited =
        parent ? _PyJit_PeekSnapshot(&parent->snapshot) : NULL;
    for (; r.depth < (inherited ? inherited->frame_count : 1); r.depth++) {
        r.codes[r.depth] = inherited ? inherited->frames[r.depth].code : code;
    }
    if (code->co_framesize > JIT_MAX_FRAME_SIZE) {
        r.abort_reason = REASON_FRAME_TOO_LARGE;
    }
    else if (!executor->valid ||
             !(r.uops.items = malloc(JIT_MAX_UOPS * sizeof(_PyJitUop))))
    {
        r.abort_reason = REASON_OUT_OF_MEMORY;
    }
    r.starts_at_loop = executor->valid && _PyRecorder_IsLoopHeader(
                                              executor->code, executor->start);
    const _PyJitSite *site =
        executor->valid ? _PyJit_GetSite(executor->code, executor->start)
                        : NULL;
    r.avoids_type_guards = site != NULL && site->collected_count > 1;
    record_trace(&r);
    free(r.merge_points);
    if (r.abort_reason == REASON_NONE) {
        r.uops.items[r.uops.length++] = r.terminator;
    }
    return (_PyJitRecording){r.uops, r.abort_reason,
                             r.outcome == OUTCOME_RAISED ? NULL : r.next,
                             r.depth - (r.terminator.oparg != EXIT_CALLED)};
}

#endif /* _Py_JIT */
