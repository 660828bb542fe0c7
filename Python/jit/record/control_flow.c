/* Records jumps, loops and returns. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "jit/record/recorder.h"
#  include "pycore_opcode_utils.h"

/* With more locals than this, releasing each inline costs more than it
   saves. */
#  define MAX_LOCALS_TO_POP_INLINE 16
/* The number of attempts to record an iteration that reaches the back edge. */
#  define MAX_FULL_ITERATION_ATTEMPTS 3

#  define SUSPENDABLE_FLAGS (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)

static void
emit_interrupt_check(Recorder *r)
{
    _PyRecorder_AppendUop(r, (_PyJitUop){_TIER2_RESUME_CHECK});
}

static bool
record_resume(Recorder *r)
{
    uintptr_t version =
        _Py_atomic_load_uintptr_relaxed(&r->tstate->eval_breaker);
    if (r->code->_co_instrumentation_version !=
        (version & ~_PY_EVAL_EVENTS_MASK))
    {
        return false;
    }
    /* Specialize as the interpreter would: it enters executors only from
       RESUME_CHECK. */
    r->instr->op.code = RESUME_CHECK;
    if (r->must_link_at_resume) {
        r->next = r->instr;
        _PyRecorder_EndTrace(r, EXIT_LINK);
    }
    else if ((r->oparg & RESUME_OPARG_LOCATION_MASK) < RESUME_AFTER_YIELD_FROM)
    {
        if (r->depth == 1) {
            emit_interrupt_check(r);
        }
        else {
            r->instruction_marker->flags |= UOP_POLLS_AT_RESUME;
        }
    }
    return true;
}

static void
record_back_edge(Recorder *r)
{
    emit_interrupt_check(r);
    r->next -= r->oparg;
    if (r->depth == 1 && r->next == r->executor->start) {
        r->executor->listed_at = r->instr;
        r->terminator =
            (_PyJitUop){_JUMP_TO_TOP, .operand2 = (uintptr_t)r->next};
    }
    else if ((r->code->co_flags & SUSPENDABLE_FLAGS) &&
             _PyRecorder_GetSink(r) == NULL &&
             r->followed_back_edge != r->instr)
    {
        /* A generator is likely to yield before it reaches this back edge
           again. */
        r->followed_back_edge = r->instr;
    }
    else {
        _PyRecorder_EndTrace(r, EXIT_LINK);
    }
}

static void
record_branch(Recorder *r)
{
    PyObject *condition = get_runtime_value(r, 0);
    bool tests_none =
        r->opcode == POP_JUMP_IF_NONE || r->opcode == POP_JUMP_IF_NOT_NONE;
    bool condition_is_true = condition == (tests_none ? Py_None : Py_True);
    if (tests_none && !condition_is_true) {
        EMIT(_GUARD_IS_NOT, 0, Py_None);
    }
    else {
        EMIT(_GUARD_IS, 0, condition);
    }
    EMIT(_POP_TOP, 0, 0);
    if (condition_is_true ==
        (r->opcode == POP_JUMP_IF_TRUE || r->opcode == POP_JUMP_IF_NONE))
    {
        r->next += r->oparg;
    }
}

static void
record_return(Recorder *r)
{
    bool can_pop_inline =
        !(r->code->co_flags & SUSPENDABLE_FLAGS) &&
        !_PyJit_HasFrameEscaped(r->tstate, r->frame) &&
        !_PyRecorder_ShouldShareReturn(r) &&
        r->code->co_nlocalsplus <=
            (r->depth > 1 ? JIT_MAX_SHIM_OPERANDS : MAX_LOCALS_TO_POP_INLINE);
    if (can_pop_inline) {
        EMIT(_GUARD_FRAME_NOT_ESCAPED, 0, 0);
    }
    if (r->opcode == RETURN_CONST) {
        EMIT(_LOAD_CONST_INLINE, 0,
             PyTuple_GET_ITEM(r->code->co_consts, r->oparg));
    }
    EMIT(_POP_FRAME, 0, 0);
    r->uops.items[r->uops.length - 1].flags |=
        can_pop_inline ? 0 : UOP_SEEN_ESCAPING;
    _PyRecorder_LeaveFrame(r, EXIT_RETURNED);
}

/* A loop's root trace should contain the loop body, so the last iteration is
   not representative. */
static void
abort_if_last_iteration(Recorder *r)
{
    if (r->parent == NULL && r->depth == 1 && r->instr >= r->executor->start &&
        r->uops.length < 4 && r->executor->valid)
    {
        _PyJitSite *site = _PyJit_GetSite(r->code, r->executor->start);
        if (site != NULL && site->attempts <= MAX_FULL_ITERATION_ATTEMPTS) {
            site->backoff_countdown = 0;
            r->abort_reason = REASON_LOOP_EXITED;
        }
    }
}

/* A pair that is unpacked immediately needs no tuple. */
static void
record_intrinsic_iteration(Recorder *r)
{
    bool unpacks_pair = _PyOpcode_Deopt[r->next->op.code] == UNPACK_SEQUENCE &&
                        r->next->op.arg == 2;
    int iteration_kind = is_polymorphic(r)
                             ? 0
                             : _PyJit_GetLoweredIterationKind(
                                   get_runtime_value(r, 0), unpacks_pair);
    if (iteration_kind != 0) {
        guard_builtin_type(r, 0);
    }
    EMIT_INTRINSIC(GetNextItem, 0, iteration_kind);
}

static void
record_generic_iteration(Recorder *r, _Py_CODEUNIT *end_instr)
{
    EMIT2(_FOR_ITER_TIER_TWO, 0, 0, end_instr + 1);
    if (r->outcome == OUTCOME_EXITED) {
        /* The loop body was not recorded, so it is left to another trace. */
        r->outcome = OUTCOME_DONE;
        abort_if_last_iteration(r);
        _PyRecorder_EndTrace(r, EXIT_LINK);
        r->next = end_instr + 1;
    }
}

static void
record_iteration(Recorder *r)
{
    PyObject *iterator = get_runtime_value(r, 0);
    PyTypeObject *type = r->is_megamorphic ? NULL : Py_TYPE(iterator);
    /* END_FOR, and the POP_TOP of the iterator, follow the loop. */
    _Py_CODEUNIT *end_instr = r->next + r->oparg;
    int next_opcode = type == &PyListIter_Type    ? _ITER_NEXT_LIST
                      : type == &PyTupleIter_Type ? _ITER_NEXT_TUPLE
                      : type == &PyRangeIter_Type ? _ITER_NEXT_RANGE
                                                  : 0;
    /* A frame's return_offset has 16 bits. */
    if (type == &PyGen_Type && _PyJit_IsSuspended(iterator) &&
        end_instr - r->instr <= UINT16_MAX)
    {
        _PyRecorder_EnterGenerator(r, 0);
    }
    else if (next_opcode && !_PyJit_IsExhausted(iterator)) {
        guard_builtin_type(r, 0);
        EMIT(_GUARD_HAS_NEXT, 0, type);
        EMIT(next_opcode, 0, 0);
    }
    else if (next_opcode) {
        guard_builtin_type(r, 0);
        abort_if_last_iteration(r);
        EMIT(_FINISH_ITERATION, 0, type);
        r->next = end_instr + 2;
    }
    else if (JIT_ON(quiet_operations) && !r->is_megamorphic &&
             _PyJit_HasIntrinsicNext(iterator))
    {
        record_intrinsic_iteration(r);
    }
    else if (JIT_ON(quiet_operations) && !r->is_megamorphic &&
             _PyJit_HasIntrinsicEnd(iterator))
    {
        abort_if_last_iteration(r);
        EMIT(_STORE_BY_INTRINSIC, 1, &_PyJit_EndIteration);
        r->next = end_instr + 2;
    }
    else if (r->is_megamorphic ||
             !_PyRecorder_InlineSpecialMethod(r, &_Py_ID(__next__), 0,
                                              SHIM_PLAIN, 0, -1))
    {
        record_generic_iteration(r, end_instr);
    }
}

bool
_PyRecorder_RecordControlFlow(Recorder *r)
{
    switch (r->opcode) {
        case RESUME:
            return record_resume(r);
        case JUMP_FORWARD:
            r->next += r->oparg;
            return true;
        case JUMP_BACKWARD_NO_INTERRUPT:
            r->next -= r->oparg;
            return true;
        case JUMP_BACKWARD:
            record_back_edge(r);
            return true;
        case POP_JUMP_IF_FALSE:
        case POP_JUMP_IF_TRUE:
        case POP_JUMP_IF_NONE:
        case POP_JUMP_IF_NOT_NONE:
            record_branch(r);
            return true;
        case FOR_ITER:
            record_iteration(r);
            return true;
        case SEND:
            return _PyRecorder_RecordSend(r);
        case RETURN_CONST:
        case RETURN_VALUE:
            record_return(r);
            return true;
        case RETURN_GENERATOR:
            _PyRecorder_RecordReturnGenerator(r);
            return true;
        case YIELD_VALUE:
            _PyRecorder_RecordYield(r);
            return true;
        default:
            return false;
    }
}

#endif /* _Py_JIT */
