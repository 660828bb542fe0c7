/* The stages of a compilation, in order: record, optimize, lower, install. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/control/hot_counters.h"
#  include "jit/control/large_heap.h"
#  include "jit/control/pipeline.h"
#  include "jit/executor/events.h"
#  include "jit/lower/lower.h"
#  include "pycore_frame.h"

static void
list_uops(_PyJitCompilation *compilation, _PyJitUops uops, _PyJitTrace *trace)
{
    int count = 0;
    for (int i = 0; i < uops.length; i++) {
        count += uops.items[i].opcode != _SET_IP;
    }
    trace->uops =
        _PyJit_AllocatePersistent(compilation, count * sizeof(*trace->uops));
    uint32_t target = 0;
    for (const _PyJitUop *uop = uops.items; uop < uops.items + uops.length;
         uop++)
    {
        if (uop->opcode == _SET_IP) {
            target = uop->oparg ? target : uop->position;
        }
        else {
            trace->uops[trace->length++] = (_PyJitListedUop){
                uop->opcode, (uint16_t)uop->oparg, target, uop->operand};
        }
    }
}

static void
list_stencils(_PyJitCompilation *compilation, const _PyJitAssembler *assembler,
              _PyJitTrace *trace)
{
    size_t size = assembler->listing_count * sizeof(*trace->stencils);
    trace->stencil_count = assembler->listing_count;
    trace->stencils = memcpy(_PyJit_AllocatePersistent(compilation, size),
                             assembler->listing, size);
}

static void
install_trace(_PyJitCompilation *compilation,
              const _PyJitLoweredTrace *lowered, _PyJitTrace *trace)
{
    _PyJitExecutor *executor = compilation->executor;
    uint32_t *cell = executor->valid
                         ? _PyJit_GetEntryCell(executor->code, executor->start)
                         : NULL;
    _PyJitSite *site =
        cell ? _PyJit_GetSite(executor->code, executor->start) : NULL;
    /* Arbitrary code ran during the recording, and may have invalidated the
       executor or installed another trace here. */
    if (site == NULL ||
        (compilation->parent ? compilation->parent->stub_offset == 0
                             : *cell != 0))
    {
        _PyJit_AbortCompilation(compilation, REASON_SUPERSEDED);
    }
    _PyJit_Assemble(lowered->assembler, trace);
    _PyJitTrace **last = &executor->traces;
    while (*last != NULL) {
        last = &(*last)->next;
    }
    *last = trace;
    for (_PyJitExitStub *stub = lowered->stubs; stub != NULL;
         stub = stub->next)
    {
        _PyJit_LocateExit(lowered->assembler, stub->exit, stub->label);
    }
    if (compilation->parent != NULL) {
        if (!_PyJit_PatchExit(compilation->parent, trace->code)) {
            _PyJit_AbortCompilation(compilation, REASON_NO_EXECUTABLE_MEMORY);
        }
        compilation->parent->stub_offset = 0;
        executor->side_traces++;
        JIT_COUNT(side_traces);
        return;
    }
    trace->loop_stencil_index = lowered->loop.header_index;
    executor->entry = trace->code;
    executor->loop_entry =
        _PyJit_GetLabelAddress(lowered->assembler, lowered->loop.header);
    executor->loop_state = lowered->loop.header_state;
    *cell = (uint32_t)(trace->code - _PyJit_State.arena.start);
    site->executor = executor;
    JIT_COUNT(roots);
}

static void
run_stages(_PyJitCompilation *compilation, _PyJitUops recorded)
{
    compilation->use_lir = _PyJit_CanUseLir();
    _PyJitLowering *lowering = _PyLower_NewLowering(compilation);
    _PyJitUops optimized = _PyJit_Optimize(compilation, recorded);
    _PyJitLoweredTrace lowered = _PyLower_LowerTrace(lowering, optimized);
    _PyJitTrace *trace = _PyJit_AllocateInRegion(
        &compilation->executor->mutable_memory, sizeof(*trace));
    if (trace == NULL) {
        _PyJit_AbortCompilation(compilation, REASON_OUT_OF_MEMORY);
    }
    if (!_PyJit_IsProgramLarge() || _PyJit_State.keeps_listings ||
        _PyJit_State.listener_count > 0)
    {
        list_uops(compilation, lowered.uops, trace);
        list_stencils(compilation, lowered.assembler, trace);
    }
    install_trace(compilation, &lowered, trace);
    _PyJit_ReportTrace(compilation, recorded, lowered.uops, trace);
}

/* Returns REASON_NONE, or the reason of the abort. */
static _PyJitReason
compile_trace(_PyJitCompilation *compilation, _PyJitUops recorded)
{
    PyTime_t start, end;
    (void)PyTime_MonotonicRaw(&start);
    if (setjmp(compilation->abort_target) == 0) {
        run_stages(compilation, recorded);
    }
    (void)PyTime_MonotonicRaw(&end);
    _PyJit_State.compilation_time += end - start;
    _PyJit_ClearRegion(&compilation->temporary_memory);
    return compilation->reason;
}

_Py_CODEUNIT *
_PyJit_RunPipeline(PyThreadState *tstate, _PyJitExecutor *executor,
                   _PyJitExit *parent, _Py_CODEUNIT *instr, void *entry_record,
                   bool *link)
{
    /* Recording changes the current frame and its stack depth. */
    PyCodeObject *code = _PyFrame_GetCode(tstate->current_frame);
    _PyJitCompilation compilation = {executor,
                                     parent,
                                     tstate->current_frame->stacktop,
                                     .persistent_memory = &executor->memory,
                                     .workspace = &_PyJit_Workspace,
                                     .entry_record = entry_record};
    _Py_atomic_store_ptr_relaxed(&_PyJit_State.compiling_thread, tstate);
    _PyJitRecording recording =
        _PyJit_RecordTrace(tstate, executor, parent, instr, entry_record);
    _PyJitReason reason = recording.abort_reason;
    *link = false;
    if (reason == REASON_NONE) {
        const _PyJitUop *last =
            &recording.uops.items[recording.uops.length - 1];
        *link = last->opcode != _EXIT_TRACE || last->oparg != EXIT_INTERPRET;
        reason = compile_trace(&compilation, recording.uops);
    }
    if (reason != REASON_NONE) {
        /* `code` may have been deallocated if the executor is not valid. */
        _PyJit_ReportAbort(executor->valid ? code : NULL, instr, reason);
    }
    else if (*link && recording.next != NULL && recording.caller_count >= 0) {
        _PyJit_WarmUpSuccessors(tstate->current_frame, recording.next,
                                recording.caller_count);
    }
    free(recording.uops.items);
    _PyJit_UpdateHugePages();
    _Py_atomic_store_ptr_relaxed(&_PyJit_State.compiling_thread, NULL);
    return recording.next;
}

#endif /* _Py_JIT */
