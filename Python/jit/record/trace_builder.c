/* Appends uops to the trace, runs them, and tracks the inlined frames. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

void
_PyRecorder_AppendUop(Recorder *r, _PyJitUop uop)
{
    assert(r->uops.length < JIT_MAX_UOPS - 1);
    if (r->outcome == OUTCOME_DONE) {
        r->uops.items[r->uops.length++] = uop;
    }
}

void
_PyRecorder_EmitUop(Recorder *r, int opcode, int oparg, uintptr_t operand,
                    uintptr_t operand2)
{
    if (r->outcome != OUTCOME_DONE) {
        return;
    }
    _PyRecorder_AppendUop(r, (_PyJitUop){opcode, 0, oparg, operand, operand2});
    _PyJitUop *uop = &r->uops.items[r->uops.length - 1];
    size_t dealloc_count = _PyJit_WatchDeallocations(
        r->tstate, _PyJit_GetUopTraits(opcode) & TRAIT_LOWERED);
    r->outcome = _PyRecorder_InterpretUop(r, uop);
    if (r->outcome == OUTCOME_EXITED && PyErr_Occurred()) {
        r->outcome = OUTCOME_RAISED;
    }
    if (_PyJit_WatchDeallocations(r->tstate, false) != dealloc_count) {
        uop->flags |= UOP_SEEN_ESCAPING;
    }
    if (!(_PyJit_GetUopTraits(opcode) & TRAIT_LOWERED)) {
        r->flushed_depth = r->depth;
    }
}

bool
_PyRecorder_DiscardIfExited(Recorder *r, int length)
{
    if (r->outcome != OUTCOME_EXITED) {
        return false;
    }
    r->uops.length = length;
    r->outcome = OUTCOME_DONE;
    return true;
}

bool
_PyRecorder_ExpandOpcode(Recorder *r, int opcode)
{
    const struct opcode_macro_expansion *expansion =
        &_PyOpcode_macro_expansion[opcode];
    if (expansion->nuops == 0 && _PyJit_GetUopTraits(opcode)) {
        EMIT(opcode, r->oparg, 0);
        return true;
    }
    for (int i = 0; i < expansion->nuops; i++) {
        if (!_PyJit_GetUopTraits(expansion->uops[i].uop) ||
            expansion->uops[i].size != OPARG_FULL)
        {
            return false;
        }
    }
    for (int i = 0; i < expansion->nuops; i++) {
        int uop = expansion->uops[i].uop;
        /* The preceding uop has TRAIT_POLLS. */
        if (uop != _CHECK_PERIODIC) {
            EMIT(uop, r->oparg, 0);
        }
    }
    return expansion->nuops > 0;
}

void *
_PyRecorder_AllocatePersistent(Recorder *r, size_t size)
{
    return _PyJit_AllocateInRegion(&r->executor->memory, size);
}

void
_PyRecorder_EndTrace(Recorder *r, _PyJitExitKind kind)
{
    bool is_static = kind == EXIT_LINK || kind == EXIT_INTERPRET;
    if (!is_static && r->outcome == OUTCOME_DONE) {
        r->next = _PyJit_GetDynamicTarget(r->tstate->current_frame, kind);
    }
    r->terminator = (_PyJitUop){_EXIT_TRACE, 0, kind, 0,
                                is_static ? (uintptr_t)r->next : 0};
}

/* Frames */

bool
_PyRecorder_CanEnterFrame(Recorder *r, PyCodeObject *code)
{
    int slot_count =
        code->co_framesize + JIT_MAX_SHIM_OPERANDS + 2 * FRAME_SPECIALS_SIZE;
    for (int i = 0; i < r->depth; i++) {
        slot_count += r->codes[i]->co_framesize;
    }
    return !_PyJit_IsExcluded(code) && r->depth + 2 <= JIT_MAX_FRAMES &&
           slot_count <= JIT_MAX_SLOTS &&
           code->co_framesize <= JIT_MAX_FRAME_SIZE;
}

void
_PyRecorder_EnterFrame(Recorder *r, PyCodeObject *code)
{
    if (r->outcome != OUTCOME_DONE) {
        return;
    }
    if (!_PyJit_IsShim(code)) {
        _PyJit_DependOn(r->executor, code);
        r->must_link_at_resume = _PyRecorder_ShouldLinkToCallee(r, code);
    }
    r->codes[r->depth++] = code;
    r->next = r->tstate->current_frame->instr_ptr;
}

void
_PyRecorder_LeaveFrame(Recorder *r, _PyJitExitKind kind)
{
    if (r->outcome != OUTCOME_DONE) {
        return;
    }
    r->must_link_at_resume = false;
    r->next = _PyJit_GetDynamicTarget(r->tstate->current_frame, kind);
    r->flushed_depth = Py_MIN(r->flushed_depth, r->depth - 1);
    if (--r->depth == 0) {
        _PyRecorder_EndTrace(r, kind);
    }
}

bool
_PyRecorder_PopShim(Recorder *r, int result_count)
{
    EMIT(_POP_SHIM, result_count, 0);
    _PyRecorder_LeaveFrame(r, EXIT_RETURNED);
    return true;
}

#endif /* _Py_JIT */
