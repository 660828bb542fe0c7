/* Transfers control between the interpreter, the recorder and executors. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/c_stack.h"
#  include "jit/control/dispatch.h"
#  include "jit/control/hot_counters.h"
#  include "jit/control/pipeline.h"
#  include "pycore_ceval.h"
#  include "pycore_instructions.h"
#  include "pycore_interp.h"
#  include "jit/emit/assembler.h"
#  include "pycore_jit_reserve.h"
#  include "jit/executor/activations.h"
#  include "jit/executor/events.h"
#  include "jit/runtime/runtime.h"
#  include "jit/ir/snapshot.h"
#  include "pycore_pyerrors.h"

static inline bool
may_activate(PyThreadState *tstate)
{
    return tstate->interp->optimizer != NULL &&
           (!_PyJit_IsStackDeep(tstate) || _PyJit_MayAddDeepActivation()) &&
           _PyJit_ReserveActivation();
}

/* perf's trampoline only calls the default evaluator, so an inlined call may
   bypass it. */
static bool
has_foreign_evaluator(PyThreadState *tstate)
{
    return tstate->interp->eval_frame != NULL && !_PyIsPerfTrampolineActive();
}

static bool
may_record(PyThreadState *tstate, _Py_CODEUNIT *instr)
{
    if (!may_activate(tstate) || tstate->tracing) {
        return false;
    }
    _PyJitReason reason =
        has_foreign_evaluator(tstate)     ? REASON_FRAME_EVALUATOR
        : !_PyJit_HasStackToRecord()      ? REASON_C_STACK_LIMIT
        : !_PyJit_AreBuiltinSlotsIntact() ? REASON_BUILTIN_SLOT_REPLACED
        : !_PyJit_PrepareToEmit()         ? REASON_NO_EXECUTABLE_MEMORY
        : !_PyJit_HasReserve()            ? REASON_OUT_OF_MEMORY
        : !_PyJit_EnforceMemoryLimit()    ? REASON_MEMORY_LIMIT
                                          : REASON_NONE;
    if (reason != REASON_NONE) {
        _PyJit_ReportAbort(_PyFrame_GetCode(tstate->current_frame), instr,
                           reason);
    }
    return reason == REASON_NONE;
}

/* Returns a new executor if `instr`, whose counter overflowed, is to be
   recorded now.
 */
static _PyJitExecutor *
create_executor_if_hot(PyThreadState *tstate, _Py_CODEUNIT *instr,
                       int threshold)
{
    PyCodeObject *code = _PyFrame_GetCode(tstate->current_frame);
    _PyJitExecutor *executor =
        _PyJit_CountSiteOverflow(code, instr, threshold) &&
                may_record(tstate, instr)
            ? _PyJit_NewExecutor(&_PyUOpExecutor_Type, code, instr)
            : NULL;
    if (executor != NULL) {
        executor->is_on_probation = _PyJit_NeedsProbation(code, instr);
    }
    return executor;
}

static void
finish_superinstruction(_PyInterpreterFrame *frame)
{
    int local = frame->instr_ptr->op.arg & 15;
    int index = _PyInterpreterFrame_LASTI(frame);
    if (_Py_GetBaseOpcode(_PyFrame_GetCode(frame), index) ==
        STORE_FAST_LOAD_FAST)
    {
        _PyFrame_PushObject(frame, Py_NewRef(_PyFrame_LoadSlot(frame, local)));
    }
    else {
        PyObject *previous = _PyFrame_LoadSlot(frame, local);
        _PyFrame_StoreSlot(frame, local, _PyFrame_PopObject(frame));
        Py_XDECREF(previous);
    }
}

/* Returns the next instruction, or NULL after an error. */
static _Py_CODEUNIT *
take_exit(PyThreadState *tstate, _PyJitExit *exit, bool *link)
{
    *link = exit->kind != EXIT_GUARD && exit->kind != EXIT_INTERPRET;
    if (exit->kind == EXIT_ERROR) {
        return NULL;
    }
    _PyInterpreterFrame *frame = tstate->current_frame;
    if (exit->kind == EXIT_INVALIDATED) {
        _PyFrame_SetStackPointer(
            frame, (PyObject **)_PyJit_SpillArea.locations[0].object);
        return _PyJit_GetNextInstruction(frame);
    }
    if (exit->snapshot.log != NULL && exit->kind != EXIT_RELEASED) {
        _PyJit_Deoptimize(tstate, &exit->snapshot, NULL);
    }
    else if (exit->kind == EXIT_LINK && exit->stack_depth != 0) {
        frame->instr_ptr = exit->resume;
        frame->stacktop = exit->stack_depth - 1;
    }
    /* An intrinsic that cannot be retried exits with its exception set. */
    if (_PyErr_Occurred(tstate)) {
        return NULL;
    }
    if (exit->kind == EXIT_INTERRUPTED && _PyJit_HasUrgentEvent(tstate) &&
        _Py_HandlePending(tstate) != 0)
    {
        return NULL;
    }
    if (exit->kind == EXIT_RETRY) {
        _PyJit_RetryExecutor(exit->executor);
    }
    if (exit->is_inside_superinstruction) {
        finish_superinstruction(tstate->current_frame);
    }
    if (exit->resume == NULL) {
        int kind = exit->kind == EXIT_RELEASED ? EXIT_RETURNED : exit->kind;
        return _PyJit_GetDynamicTarget(tstate->current_frame, kind);
    }
    return exit->resume;
}

/* The arguments and then the result of run_recorder(). No arbitrary code runs
   between a write and its read. */
static _PyJitExit recording_exit;
static _PyJitExit *recording_parent;

/* _PyJit_RunCode() calls this like machine code, so that the recorded
   instructions also run on a C stack that unwinds as shallowly as stock's. */
static _PyJitExit *
run_recorder(_PyJitActivation *activation, PyThreadState *tstate)
{
    _PyJitExecutor *executor = recording_exit.executor;
    void *entry_record = *(void **)__builtin_frame_address(0);
    bool link;
    activation->pinned = executor;
    _Py_CODEUNIT *next =
        _PyJit_RunPipeline(tstate, executor, recording_parent,
                           recording_exit.resume, entry_record, &link);
    if (executor->entry == NULL) {
        _PyJit_Invalidate(executor);
    }
    if (next == NULL) {
        return EXIT_OF_KIND(EXIT_ERROR);
    }
    int kind = link ? EXIT_LINK : EXIT_INTERPRET;
    recording_exit = (_PyJitExit){.resume = next, .kind = kind};
    return &recording_exit;
}

/* Each run of the interpreter has a frame of its own on the C stack. */
bool
_PyJit_IsActive(_PyInterpreterFrame *frame)
{
    while (frame != NULL && frame->owner != FRAME_OWNED_BY_CSTACK) {
        frame = frame->previous;
    }
    const _PyJitActivation *activation =
        frame != NULL ? (void *)JIT_ACTIVATION(frame) : NULL;
    return activation != NULL && activation->code != (void *)run_recorder;
}

static _PyJitContinuation
continue_in_interpreter(_Py_CODEUNIT *instr)
{
    return (_PyJitContinuation){.instr = instr};
}

/* _PyJit_ResumeAfterExit() follows each activation. */
static inline _PyJitContinuation
continue_in_code(PyThreadState *tstate, void *code)
{
    if (_PyJit_IsStackDeep(tstate)) {
        _PyJit_CountDeepActivations(1);
    }
    return (_PyJitContinuation){.activation = _PyJit_AcquireActivation(code)};
}

static inline _PyJitContinuation
continue_at_entry(PyThreadState *tstate, uint32_t entry_offset)
{
    return continue_in_code(tstate, _PyJit_State.arena.start + entry_offset);
}

/* Records a side trace from the exit `parent`, or if that is NULL, the root.
 */
static _PyJitContinuation
continue_in_recorder(PyThreadState *tstate, _PyJitExecutor *executor,
                     _PyJitExit *parent)
{
    recording_parent = parent;
    recording_exit.executor = executor;
    recording_exit.resume = parent ? parent->resume : executor->start;
    return continue_in_code(tstate, (void *)run_recorder);
}

static _PyJitContinuation
continue_in_executor(PyThreadState *tstate, _PyJitExecutor *executor)
{
    return executor->entry != NULL
               ? continue_in_code(tstate, executor->entry)
               : continue_in_recorder(tstate, executor, NULL);
}

/* All sites share a shim's trace, so it must not depend on the caller. The
   shim of CALL_ALLOC_AND_ENTER_INIT is in read-only memory. */
static inline bool
can_start_trace(PyCodeObject *code, const _Py_CODEUNIT *instr)
{
    return !_PyJit_IsShim(code) ||
           (instr->op.code == EXIT_SHIM && instr->op.arg != SHIM_EXHAUSTED &&
            instr->op.arg != SHIM_NEW &&
            instr->op.arg != SHIM_NEW_WITH_KEYWORDS &&
            instr->op.arg != SHIM_CALLABLE);
}

/* Continues at `instr`, until an executor or the interpreter has to run. */
static _PyJitContinuation
run_linked_executors(PyThreadState *tstate, _Py_CODEUNIT *instr, bool link)
{
    while (instr != NULL && link) {
        _PyInterpreterFrame *frame = tstate->current_frame;
        if (frame->owner == FRAME_OWNED_BY_CSTACK || !may_activate(tstate)) {
            break;
        }
        PyCodeObject *code = _PyFrame_GetCode(frame);
        uint32_t entry_offset = _PyJit_GetEntryOffset(code, instr);
        if (entry_offset != 0) {
            return continue_at_entry(tstate, entry_offset);
        }
        _PyJitExecutor *executor =
            can_start_trace(code, instr) && _PyJit_IncrementHotCounter(instr)
                ? create_executor_if_hot(tstate, instr,
                                         LINK_OVERFLOW_THRESHOLD)
                : NULL;
        if (executor != NULL) {
            return continue_in_executor(tstate, executor);
        }
        if (!_PyJit_IsShim(code)) {
            break;
        }
        instr = _PyJit_RunShim(tstate, _PyJit_GetShimKind(instr));
    }
    return continue_in_interpreter(instr);
}

static _PyJitExecutor *
find_or_create_executor(PyThreadState *tstate, _Py_CODEUNIT *instr,
                        int threshold)
{
    if (!may_activate(tstate)) {
        return NULL;
    }
    _PyJitExecutor *existing = _PyJit_FindExecutor(instr);
    return existing ? existing
                    : create_executor_if_hot(tstate, instr, threshold);
}

static _PyJitContinuation
enter_executor(PyThreadState *tstate, _PyJitExecutor *executor,
               _Py_CODEUNIT *listed_at)
{
    /* A redundant store would dirty a page that forked processes share. */
    if (executor->listed_at != listed_at) {
        executor->listed_at = listed_at;
    }
    return continue_in_executor(tstate, executor);
}

_PyJitContinuation
_PyJit_EnterLoop(PyThreadState *tstate, _Py_CODEUNIT *jump,
                 _Py_CODEUNIT *header)
{
    /* With its counter at zero, the jump comes here every time. */
    _PyJitExecutor *executor = find_or_create_executor(tstate, header, 1);
    if (executor == NULL) {
        jump[1].counter = initial_jump_backoff_counter();
        return continue_in_interpreter(header);
    }
    return enter_executor(tstate, executor, jump);
}

_PyJitContinuation
_PyJit_EnterFunction(PyThreadState *tstate, _Py_CODEUNIT *resume)
{
    _PyJitExecutor *executor =
        JIT_ON(functions) && !_PyJit_IsTrivialCallback(tstate->current_frame)
            ? find_or_create_executor(tstate, resume, ENTRY_OVERFLOW_THRESHOLD)
            : NULL;
    return executor ? enter_executor(tstate, executor, resume)
                    : continue_in_interpreter(resume + 1);
}

static Py_NO_INLINE _PyJitContinuation
resume_after_exit(PyThreadState *tstate, _PyJitActivation *activation,
                  _PyJitExit *exit)
{
    _PyJitExit plain_exit;
    if ((uintptr_t)exit < EXIT_KINDS) {
        plain_exit = (_PyJitExit){.kind = (uint8_t)(uintptr_t)exit};
        exit = &plain_exit;
    }
    activation->pinned = exit->executor;
    bool link;
    _Py_CODEUNIT *next = take_exit(tstate, exit, &link);
    _PyJit_State.counters.exits_by_kind[exit->kind]++;
    if (_PyJit_State.listener_count > 0 && (!link || next == NULL)) {
        _PyJit_ReportExit(tstate->current_frame, next, exit->kind);
    }
    bool failed_guard =
        exit->kind == EXIT_GUARD && next != NULL && next == exit->resume;
    _PyJit_State.counters.exits += failed_guard;
    _PyJit_State.counters.forced_guard_exits +=
        failed_guard && exit->was_forced;
    bool should_record = failed_guard && _PyJit_CountGuardFailure(exit) &&
                         may_record(tstate, exit->resume);
    _PyJit_ReleaseActivation(activation);
    return should_record ? continue_in_recorder(tstate, exit->executor, exit)
                         : run_linked_executors(tstate, next, link);
}

/* Every callback from C passes through this, so it makes no call. */
_PyJitActivation *
_PyJit_BeginDirectEntry(PyThreadState *tstate, _PyInterpreterFrame *frame)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    _Py_CODEUNIT first = *frame->instr_ptr;
    bool pops_none = first.op.code == POP_TOP &&
                     _PyFrame_LoadSlot(frame, frame->stacktop - 1) == Py_None,
         copies_closure = first.op.code == COPY_FREE_VARS;
    _Py_CODEUNIT *resume = frame->instr_ptr + (pops_none || copies_closure);
    uint32_t entry_offset = _PyJit_GetEntryOffset(code, resume);
    if (entry_offset == 0 || resume->op.code != RESUME_CHECK ||
        _Py_atomic_load_uintptr_relaxed(&tstate->eval_breaker) !=
            code->_co_instrumentation_version ||
        tstate->py_recursion_remaining <= 1 || _PyJit_IsStackDeep(tstate) ||
        tstate->interp->optimizer == NULL || !JIT_ON(functions) ||
        _PyJit_FreeActivations == NULL)
    {
        return NULL;
    }
    frame->stacktop -= pops_none;
    for (int i = 0; copies_closure && i < first.op.arg; i++) {
        PyObject *closure = PyFunction_GET_CLOSURE(frame->f_funcobj);
        _PyFrame_StoreSlot(frame, code->co_nlocalsplus - first.op.arg + i,
                           Py_NewRef(PyTuple_GET_ITEM(closure, i)));
    }
    frame->instr_ptr = resume;
    tstate->py_recursion_remaining--;
    JIT_COUNT(direct_entries);
    return _PyJit_AcquireActivation(_PyJit_State.arena.start + entry_offset);
}

_PyJitContinuation
_PyJit_RunEntry(PyThreadState *tstate, uint32_t entry_offset,
                _Py_CODEUNIT *fallback)
{
    return may_activate(tstate) && JIT_ON(functions)
               ? continue_at_entry(tstate, entry_offset)
               : continue_in_interpreter(fallback);
}

_PyJitContinuation
_PyJit_ResumeAfterExit(PyThreadState *tstate, _PyJitActivation *activation,
                       _PyJitExit *exit)
{
    if (_PyJit_IsStackDeep(tstate)) {
        _PyJit_CountDeepActivations(-1);
    }
    _PyInterpreterFrame *frame = tstate->current_frame;
    if (frame->owner != FRAME_OWNED_BY_CSTACK ||
        exit == EXIT_OF_KIND(EXIT_ERROR))
    {
        return resume_after_exit(tstate, activation, exit);
    }
    _PyJit_ReleaseActivation(activation);
    /* Both a return and a yield lead to an INTERPRETER_EXIT. */
    return continue_in_interpreter(frame->instr_ptr);
}

_PyJitContinuation
_PyJit_EnterHandler(PyThreadState *tstate, _Py_CODEUNIT *handler)
{
    _PyJitExecutor *executor =
        _PyJit_IsShim(_PyFrame_GetCode(tstate->current_frame)) ||
                !JIT_ON(functions)
            ? NULL
            : find_or_create_executor(tstate, handler,
                                      ENTRY_OVERFLOW_THRESHOLD);
    return executor ? enter_executor(tstate, executor, handler)
                    : continue_in_interpreter(handler);
}

_PyJitContinuation
_PyJit_FinishShim(PyThreadState *tstate, int kind)
{
    return run_linked_executors(tstate, _PyJit_RunShim(tstate, kind), true);
}

_Py_CODEUNIT *
_PyJit_GetNextInstruction(_PyInterpreterFrame *frame)
{
    return _PyCode_SkipInstruction(_PyFrame_GetCode(frame), frame->instr_ptr);
}

#endif /* _Py_JIT */
