/* Records the resumption of generators, and their yields. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

/* Follows a uop that has made a generator's frame current. */
static void
enter_resumed_frame(Recorder *r)
{
    if (r->outcome != OUTCOME_DONE) {
        return;
    }
    _PyInterpreterFrame *frame = r->tstate->current_frame;
    PyCodeObject *code = _PyFrame_GetCode(frame);
    if (!_PyRecorder_CanEnterFrame(r, code)) {
        _PyRecorder_EndTrace(r, EXIT_CALLED);
        return;
    }
    _PyRecorder_EnterFrame(r, code);
    if (r->must_link_at_resume) {
        _PyRecorder_EndTrace(r, EXIT_CALLED);
        return;
    }
    EMIT2(_GUARD_FRAME, frame->stacktop, frame->instr_ptr, code);
}

void
_PyRecorder_EnterGenerator(Recorder *r, int sent_count)
{
    guard_builtin_type(r, sent_count);
    EMIT(_ENTER_GENERATOR, sent_count, r->next - r->instr + r->oparg);
    enter_resumed_frame(r);
}

bool
_PyRecorder_RecordSend(Recorder *r)
{
    PyObject *receiver = get_runtime_value(r, 1);
    if (PyGen_CheckExact(receiver) || PyCoro_CheckExact(receiver)) {
        if (!_PyJit_IsSuspended(receiver)) {
            return false;
        }
        _PyRecorder_EnterGenerator(r, 1);
        return true;
    }
    _Py_CODEUNIT *end_instr = r->next + r->oparg;
    if (!guard_type(r, 1)) {
        return false;
    }
    EMIT2(_SEND_TO_ITERATOR, false, 0, end_instr);
    if (r->outcome == OUTCOME_EXITED) {
        _PyJitUop *send = &r->uops.items[r->uops.length - 1];
        *send = (_PyJitUop){send->opcode, 0, true, 0, (uintptr_t)r->next};
        r->outcome = OUTCOME_DONE;
        r->next = end_instr;
    }
    return true;
}

bool
_PyRecorder_RecordGeneratorCall(Recorder *r, const Call *call, int is_send)
{
    _PyInterpreterFrame *frame =
        _PyJit_GetGeneratorFrame(call->arguments[0].object);
    PyCodeObject *code = _PyFrame_GetCode(frame),
                 *shim = _PyJit_GetShimCode(call->popped);
    if (call->popped != call->argument_count + 2 - is_send || shim == NULL ||
        !_PyRecorder_CanEnterFrame(r, code) ||
        !_PyRecorder_GuardHandlerNamespace(r, call->popped))
    {
        return false;
    }
    JIT_COUNT(rule_generator_call);
    EMIT2(_CALL_GENERATOR, call->popped, shim, frame->instr_ptr);
    _PyRecorder_EnterFrame(r, shim);
    enter_resumed_frame(r);
    return true;
}

void
_PyRecorder_RecordReturnGenerator(Recorder *r)
{
    bool has_builder = r->next == _PyJit_GetGeneratorStart(r->code) &&
                       r->frame->stacktop == r->code->co_nlocalsplus &&
                       r->frame->stacktop + 2 < JIT_ARGUMENTS &&
                       r->tstate->coroutine_origin_tracking_depth == 0;
    EMIT(_RETURN_GENERATOR, 0, 0);
    r->uops.items[r->uops.length - 1].flags |=
        has_builder ? 0 : UOP_SEEN_ESCAPING;
    _PyRecorder_LeaveFrame(r, EXIT_RETURNED);
}

/* A generator delegates to another generator itself, and so does a coroutine
   to one that the previous instruction has created. */
bool
_PyRecorder_RecordDelegate(Recorder *r)
{
    PyObject *delegate = get_runtime_value(r, 0);
    bool is_own_iterator =
        r->opcode == GET_YIELD_FROM_ITER
            ? PyGen_CheckExact(delegate) && !is_polymorphic(r)
            : PyCoro_CheckExact(delegate) &&
                  r->instruction_marker > r->uops.items &&
                  r->instruction_marker[-1].opcode == _RETURN_GENERATOR;
    if (is_own_iterator) {
        guard_builtin_type(r, 0);
    }
    return is_own_iterator;
}

const _PyJitSink *
_PyRecorder_GetSink(Recorder *r)
{
    return JIT_ON(quiet_operations) && (r->code->co_flags & CO_GENERATOR)
               ? _PyJit_GetSink(r->frame)
               : NULL;
}

/* Pops the item into the sink. If that is impossible it emits only guards, so
   that other items get a side trace, and returns false. */
static bool
pass_item_to_sink(Recorder *r, _PyJitSinkKind kind)
{
    PyObject *item = get_runtime_value(r, 0);
    bool is_truth_value = PyBool_Check(item) || item == Py_None;
    int length;
    EMIT(_GUARD_SINK, kind, 0);
    if (kind == SINK_ANY || kind == SINK_ALL) {
        if (is_truth_value) {
            EMIT(_GUARD_IS, 0, item);
        }
        if (!is_truth_value || (item == Py_True) != (kind == SINK_ALL)) {
            return false;
        }
        EMIT(_POP_TOP, 0, 0);
        return true;
    }
    if (kind == SINK_INT_SUM || kind == SINK_FLOAT_SUM) {
        if (is_number(item)) {
            guard_builtin_type(r, 0);
        }
        if (kind == SINK_INT_SUM ? !is_int(item) : !PyFloat_CheckExact(item)) {
            return false;
        }
        length = r->uops.length;
        EMIT(_ADD_TO_SINK, kind == SINK_INT_SUM, 0);
    }
    else {
        length = r->uops.length;
        EMIT(_STORE_BY_INTRINSIC, 1,
             kind == SINK_LIST    ? &_PyJit_AppendToSink
             : kind == SINK_SET   ? &_PyJit_AddToSetSink
             : kind == SINK_TUPLE ? &_PyJit_StoreInTupleSink
                                  : &_PyJit_UpdateExtremumSink);
    }
    return !_PyRecorder_DiscardIfExited(r, length);
}

void
_PyRecorder_RecordYield(Recorder *r)
{
    const _PyJitSink *sink =
        r->oparg == 0 && !r->is_megamorphic ? _PyRecorder_GetSink(r) : NULL;
    if (sink != NULL && pass_item_to_sink(r, sink->kind)) {
        JIT_COUNT(rule_generator_sink);
        EMIT(_LOAD_CONST_INLINE, 0, Py_None);
        return;
    }
    r->followed_back_edge = NULL;
    EMIT(_YIELD_VALUE, r->oparg, 0);
    _PyRecorder_LeaveFrame(r, EXIT_YIELDED);
}

#endif /* _Py_JIT */
