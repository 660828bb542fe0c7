/* Lowers a trace uop by uop, and peels its loop. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"
#  include "pycore_obmalloc_fast_paths.h"

/* A loop is peeled again, to keep more objects virtual, only if it is short.
 */
#  define MAX_LOOP_COPIES 3
#  define MAX_UOPS_TO_PEEL_AGAIN 300

/* Emits the releases and the validity check that an instruction deferred. */
static void
end_instruction(Lowering *l, _Py_CODEUNIT *next,
                bool is_inside_superinstruction)
{
    _PyLower_FlushReleases(l, next, is_inside_superinstruction);
    /* If `next` is NULL, the next executor is looked up at run time, and so is
       valid. */
    if (l->state.needs_validation && next != NULL) {
        EMIT_LIR(IF_FLAG_IS_CLEAR, 0, 0,
                 .a = (uintptr_t)&l->compilation->executor->valid,
                 .target = _PyLower_EmitExit(l, EXIT_INTERPRET, next,
                                             is_inside_superinstruction));
        l->state.needs_validation = false;
    }
    l->resume = next;
    l->last_exit = 0;
}

static void
poll_eval_breaker(Lowering *l, const _PyJitUop *marker)
{
    if (l->state.needs_poll &&
        (marker->flags & (UOP_POLLS_AT_RESUME | UOP_POLLS_AFTER_CALL)))
    {
        _PyJitExitKind kind = marker->flags & UOP_POLLS_AFTER_CALL
                                  ? EXIT_INTERRUPTED
                                  : EXIT_INTERPRET;
        EMIT_LIR(IF_INTERRUPTED, 0, 0,
                 .target = _PyLower_EmitExit(l, kind, l->resume, false));
        _PyLower_RecordPoll(l);
    }
}

static void
lower_uop(Lowering *l, const _PyJitUop *uop)
{
    if (uop->opcode == _SET_IP) {
        end_instruction(l, (_Py_CODEUNIT *)uop->operand2, uop->oparg);
        poll_eval_breaker(l, uop);
        if (uop->flags & UOP_COUNTS_FALLBACK) {
            EMIT_LIR(
                COUNT_DOWN, 0, 0,
                .a = (uintptr_t)&l->compilation->executor->retry_countdown,
                .target = _PyLower_EmitExit(l, EXIT_RETRY, l->resume, false));
        }
        if (_PyJit_State.options.coverage && _PyJit_StartsBytecode(uop)) {
            EMIT_LIR(COUNT, 0, 0,
                     .a = (uintptr_t)&_PyJit_State.counters.native_bytecodes);
        }
        TOP_FRAME->instr = (_Py_CODEUNIT *)uop->operand;
        if (_PyJit_State.listener_count > 0) {
            _PyLower_BeginSourceRange(l, uop);
        }
        if (!JIT_ON(lazy_sync)) {
            _PyLower_FlushFrameState(l);
        }
    }
    else if (uop->opcode == _GUARD_FRAME) {
        _PyLower_GuardFrame(l, uop);
    }
    else if (!(uop->flags & UOP_LOWERED)) {
        _PyLower_LowerGenericUop(l, uop);
    }
    else if (!_PyLower_LowerVariableUop(l, uop) &&
             !_PyLower_LowerGuardUop(l, uop) &&
             !_PyLower_LowerObjectUop(l, uop) &&
             !_PyLower_LowerNumberUop(l, uop) &&
             !_PyLower_LowerFrameUop(l, uop) &&
             !_PyLower_LowerIteratorUop(l, uop) &&
             !_PyLower_LowerIntrinsicUop(l, uop))
    {
        Py_UNREACHABLE();
    }
    _PyLower_DiscardUnusedValues(l);
}

static void
lower_body(Lowering *l, _PyJitUops uops)
{
    for (int i = 0; i < uops.length - 1; i++) {
        l->guard_chain_depth = i > 0 && uops.items[i].opcode == _SET_IP
                                   ? 0
                                   : l->guard_chain_depth;
        l->uop = &uops.items[i];
        lower_uop(l, l->uop);
    }
    l->guard_chain_depth = 0;
    l->uop = &uops.items[uops.length - 1];
    end_instruction(l, (_Py_CODEUNIT *)uops.items[uops.length - 1].operand2,
                    false);
}

/* A root that never flushes the frame state is copied, and its last copy is
   the loop. */
static void
peel_loop(Lowering *l, _PyJitUops uops, _PyJitLoop *loop)
{
    for (int copy_count = 1; copy_count < MAX_LOOP_COPIES; copy_count++) {
        if (loop->header != 0 &&
            (uops.length > MAX_UOPS_TO_PEEL_AGAIN ||
             !_PyLower_WouldMaterialize(
                 l, _PyJit_PeekSnapshot(&loop->header_state))))
        {
            break;
        }
        loop->header_state = _PyLower_BeginLoopHeader(l);
        loop->header = new_label(l);
        loop->header_index = l->out.listing_count;
        bind_label(l, loop->header);
        lower_body(l, uops);
    }
    JIT_COUNT(rule_loop_peeled);
}

static void
lower_trace(Lowering *l, _PyJitUops uops, _PyJitLoop *loop)
{
    const _PyJitUop *last = &uops.items[uops.length - 1];
    if (setjmp(l->trace_end) != 0) {
        return;
    }
    lower_body(l, uops);
    if (last->opcode == _EXIT_TRACE) {
        _PyLower_FlushFrameState(l);
        if (l->state.frame_count > 0 && !l->is_between_frames &&
            !_PyLower_IsStaticLink(l, last->oparg))
        {
            _PyLower_WriteInstructionPointer(l, TOP_FRAME);
            _PyLower_WriteStackTop(l);
        }
        _PyLower_EmitPlainExit(l, last->oparg, l->resume);
        return;
    }
    if (l->compilation->parent == NULL && !l->has_flushed && JIT_ON(peeling)) {
        peel_loop(l, uops, loop);
    }
    if (loop->header != 0 &&
        _PyLower_MergeState(l, _PyJit_PeekSnapshot(&loop->header_state)))
    {
        EMIT_LIR_ON_REGISTERS(GOTO, 0, 0, .target = loop->header);
        return;
    }
    _PyLower_FlushFrameState(l);
    EMIT_LIR_ON_REGISTERS(GOTO, 0, 0, .target = loop->top);
}

static _PyJitLoop
begin_trace(Lowering *l)
{
    _PyJitExecutor *executor = l->compilation->executor;

    if (l->compilation->parent != NULL) {
        l->guard_chain_depth = l->compilation->parent->guard_chain_depth + 1;
        return (_PyJitLoop){
            _PyJit_NewLabelAtAddress(&l->out, executor->entry),
            executor->loop_entry
                ? _PyJit_NewLabelAtAddress(&l->out, executor->loop_entry)
                : 0,
            executor->loop_state};
    }
    if (executor->is_on_probation) {
        EMIT_LIR_ON_REGISTERS(SET_FLAG, 0, 0,
                              .a = (uintptr_t)_PyJit_GetUseFlag(executor));
    }
    _PyJitLoop loop = {new_label(l)};
    bind_label(l, loop.top);
    return loop;
}

static bool
has_generic_uop(_PyJitUops uops)
{
    for (int i = 0; i < uops.length - 1; i++) {
        if (!(uops.items[i].flags & UOP_LOWERED)) {
            return true;
        }
    }
    return false;
}

Lowering *
_PyLower_NewLowering(_PyJitCompilation *compilation)
{
    Lowering *l = _PyJit_AllocateTemporary(compilation, sizeof(*l));
    l->compilation = l->out.compilation = compilation;
    _PyLower_InitializeState(l);
    return l;
}

_PyJitLoweredTrace
_PyLower_LowerTrace(Lowering *l, _PyJitUops uops)
{
    uops = _PyLower_MergeStackChecks(l, uops);
#  ifndef Py_REF_DEBUG
    l->uses_pools = _PyPool_IsInUse();
#  endif
    bool is_loop = uops.items[uops.length - 1].opcode == _JUMP_TO_TOP;
    l->out.uses_shared_variants =
        _PyJit_IsProgramLarge() && (!is_loop || has_generic_uop(uops));
    l->optimize_for_size = !is_loop || l->out.uses_shared_variants;
    /* A root that is not a loop may continue the work of another trace. */
    l->state.needs_poll |= l->compilation->parent == NULL && !is_loop;
    _PyJitLoop loop = begin_trace(l);
    lower_trace(l, uops, &loop);
    _PyJit_CloseLog(l->compilation, &l->packer);
    return (_PyJitLoweredTrace){uops, &l->out, l->stubs, loop};
}

#endif /* _Py_JIT */
