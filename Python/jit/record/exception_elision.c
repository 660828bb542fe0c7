/* Records an instruction that raises, together with a handler that cannot
   observe the exception. Neither that nor its traceback is then created.

   Such a handler names its classes by constant globals, and does not bind the
   exception. Its body is empty, or returns or assigns a constant or a local.
   It is in the same frame or in the inlined caller's, where a loop that calls
   __next__() also counts. No object with a finalizer may be deallocated on the
   way, because that could observe the handler's line and its exception. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"
#  include "pycore_instance.h"

/* Each of a frame's slots takes up to two uops. */
#  define MAX_UNWOUND_SLOTS 14

typedef struct {
    _PyInterpreterFrame *frame;
    _PyInstruction cursor;
    /* A LOAD_CONST or a LOAD_FAST, or else its opcode is zero. */
    _PyInstruction load;
    /* The local that gets the loaded value, or -1 if it stays on the stack. */
    int stored_local;
} Handler;

/* Returns the next opcode, or zero if a tool monitors it. */
static int
advance_cursor(Handler *handler)
{
    do {
        if (!_PyCode_NextInstruction(_PyFrame_GetCode(handler->frame),
                                     &handler->cursor) ||
            handler->cursor.unit->op.code >= MIN_INSTRUMENTED_OPCODE)
        {
            return handler->cursor.opcode = 0;
        }
    } while (handler->cursor.opcode == NOP);
    return handler->cursor.opcode;
}

/* Reads from after PUSH_EXC_INFO to the instruction that takes the exception.
   Returns whether the clause catches `raised_class`. */
static bool
read_except_clause(Recorder *r, Handler *handler, PyObject *raised_class)
{
    _PyInstruction *cursor = &handler->cursor;
    int class_count = 0;
    bool matches = false;
    while (advance_cursor(handler) == LOAD_GLOBAL ||
           cursor->opcode == LOAD_NAME)
    {
        PyObject *cls = _PyRecorder_GetConstantGlobal(
            r, handler->frame,
            PyTuple_GET_ITEM(_PyFrame_GetCode(handler->frame)->co_names,
                             cursor->oparg >>
                                 (cursor->opcode == LOAD_GLOBAL)));
        if (cls == NULL || !PyExceptionClass_Check(cls)) {
            return false;
        }
        matches |= PyErr_GivenExceptionMatches(raised_class, cls);
        class_count++;
    }
    if (class_count == 0) {
        return true;
    }
    if (cursor->opcode == BUILD_TUPLE && cursor->oparg == class_count) {
        advance_cursor(handler);
    }
    else if (class_count > 1) {
        return false;
    }
    return matches && cursor->opcode == CHECK_EXC_MATCH &&
           advance_cursor(handler) == POP_JUMP_IF_FALSE &&
           advance_cursor(handler) != 0;
}

/* Reads to the POP_EXCEPT, and returns whether the body is trivial. */
static bool
read_handler_body(Handler *handler)
{
    _PyInstruction *cursor = &handler->cursor;
    if (advance_cursor(handler) == LOAD_CONST || cursor->opcode == LOAD_FAST) {
        handler->load = *cursor;
        if (advance_cursor(handler) == STORE_FAST) {
            handler->stored_local = cursor->oparg;
        }
        else if (cursor->opcode != SWAP || cursor->oparg != 2) {
            return false;
        }
        advance_cursor(handler);
    }
    return cursor->opcode == POP_EXCEPT;
}

/* Returns the first instruction of the handler of `frame`, or NULL if it has
   none, or if unwinding does more than remove `popped` stack items. */
static _Py_CODEUNIT *
find_handler_start(_PyInterpreterFrame *frame, int popped)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    int level, start, pushes_offset;
    return _PyEval_FindExceptionHandler(code, _PyInterpreterFrame_LASTI(frame),
                                        &level, &start, &pushes_offset) &&
                   !pushes_offset &&
                   frame->stacktop - popped == code->co_nlocalsplus + level
               ? _PyCode_CODE(code) + start
               : NULL;
}

static bool
has_handler(_PyInterpreterFrame *frame)
{
    int level, start, pushes_offset;
    return _PyEval_FindExceptionHandler(_PyFrame_GetCode(frame),
                                        _PyInterpreterFrame_LASTI(frame),
                                        &level, &start, &pushes_offset);
}

static bool
are_exceptions_monitored(Recorder *r)
{
    const uint8_t *tools = r->tstate->interp->monitors.tools;
    return tools[PY_MONITORING_EVENT_RAISE] ||
           tools[PY_MONITORING_EVENT_EXCEPTION_HANDLED] ||
           tools[PY_MONITORING_EVENT_PY_UNWIND];
}

static bool
read_trivial_handler(Recorder *r, _PyInterpreterFrame *frame, int popped,
                     PyObject *raised_class, Handler *handler)
{
    *handler = (Handler){frame,
                         {.next = find_handler_start(frame, popped)},
                         .stored_local = -1};
    return handler->cursor.next != NULL && !are_exceptions_monitored(r) &&
           advance_cursor(handler) == PUSH_EXC_INFO &&
           read_except_clause(r, handler, raised_class) &&
           handler->cursor.opcode == POP_TOP && read_handler_body(handler);
}

/* The handler's frame is current, and its stack has been unwound. */
static void
record_handler(Recorder *r, const Handler *handler)
{
    if (handler->load.opcode == LOAD_CONST) {
        EMIT(_LOAD_CONST_INLINE, 0,
             PyTuple_GET_ITEM(_PyFrame_GetCode(handler->frame)->co_consts,
                              handler->load.oparg));
    }
    else if (handler->load.opcode == LOAD_FAST) {
        EMIT(_LOAD_FAST, handler->load.oparg, 0);
    }
    if (handler->stored_local >= 0) {
        EMIT(_STORE_FAST, handler->stored_local, 0);
    }
    if (r->outcome == OUTCOME_DONE) {
        JIT_COUNT(rule_exception_elided);
        r->next = handler->cursor.next;
    }
}

static bool
guard_frame_namespace(Recorder *r)
{
    return _PyRecorder_GuardNamespace(r, !(r->code->co_flags & CO_OPTIMIZED));
}

bool
_PyRecorder_GuardHandlerNamespace(Recorder *r, int popped)
{
    return _PyJit_IsShim(r->code) ||
           find_handler_start(r->frame, popped) == NULL ||
           guard_frame_namespace(r);
}

/* Guards that the local is unbound, or has a value of an atomic type. */
static bool
guard_stored_local(Recorder *r, int index)
{
    int depth = get_local_depth(r, index);
    PyObject *value = _PyFrame_LoadSlot(r->frame, index);
    if (depth < 0 || (value != NULL && !_PyJit_TypeIsAtomic(Py_TYPE(value)))) {
        return false;
    }
    EMIT(value ? _GUARD_IS_NOT : _GUARD_IS, depth, NULL);
    if (value != NULL) {
        guard_builtin_type(r, depth);
    }
    return true;
}

/* Guards that the top `popped` items, or all the slots of `frame_count`
   frames, can be released. */
static void
guard_released_slots(Recorder *r, int popped, int frame_count)
{
    for (int depth = 0; depth < (frame_count ? r->frame->stacktop : popped);
         depth++)
    {
        PyObject *value = get_runtime_value(r, depth);
        if (value == NULL) {
            EMIT(_GUARD_IS, depth, NULL);
            continue;
        }
        EMIT(_GUARD_IS_NOT, depth, NULL);
        if (_PyJit_TypeIsAtomic(Py_TYPE(value))) {
            guard_builtin_type(r, depth);
        }
    }
    EMIT(_GUARD_SHARED, popped, frame_count);
}

/* An instruction with `popped` operands that would raise. Unless `intrinsic`
   is NULL, it succeeds only in that case. */
typedef struct {
    PyObject *raised_class;
    int popped;
    const _PyJitIntrinsic *intrinsic;
    PyObject *name;
} Raise;

/* Pops `count` items, which include the instruction's operands. */
static void
pop_operands(Recorder *r, const Raise *raise, int count)
{
    if (raise->intrinsic != NULL) {
        EMIT2(_STORE_BY_INTRINSIC, count, raise->intrinsic, raise->name);
    }
    else {
        EMIT(_REPLACE_WITH_CONST, count, Py_None);
        EMIT(_POP_TOP, 0, 0);
    }
}

static bool
record_own_handler(Recorder *r, const Raise *raise)
{
    Handler handler;
    if (!guard_frame_namespace(r) ||
        !read_trivial_handler(r, r->frame, raise->popped, raise->raised_class,
                              &handler) ||
        (handler.stored_local >= 0 &&
         !guard_stored_local(r, handler.stored_local)))
    {
        return false;
    }
    guard_released_slots(r, raise->popped, 0);
    pop_operands(r, raise, raise->popped);
    record_handler(r, &handler);
    return true;
}

/* The number of frames between the instruction and the inlined caller: its
   own, and possibly a shim. Zero if they cannot be unwound. */
static int
count_unwound_frames(Recorder *r)
{
    _PyInterpreterFrame *previous = r->frame->previous;
    if (r->depth < 2 || _PyJit_GetGeneratorType(r->code) != NULL ||
        r->frame->stacktop > MAX_UNWOUND_SLOTS ||
        _PyJit_HasFrameEscaped(r->tstate, r->frame))
    {
        return 0;
    }
    static_assert(2 * MAX_UNWOUND_SLOTS < JIT_MAX_SHARED_SLOTS,
                  "_GUARD_SHARED has no room for two frames");
    PyCodeObject *shim = _PyFrame_GetCode(previous);
    return !_PyJit_IsShim(shim) ? 1
           : r->depth > 2 && previous->stacktop == shim->co_nlocalsplus &&
                   previous->stacktop <= MAX_UNWOUND_SLOTS
               ? 2
               : 0;
}

static bool
record_caller_handler(Recorder *r, const Raise *raise)
{
    int frame_count = count_unwound_frames(r);
    if (frame_count == 0 || are_exceptions_monitored(r)) {
        return false;
    }
    _PyInterpreterFrame *caller =
        frame_count > 1 ? r->frame->previous->previous : r->frame->previous;
    PyCodeObject *code = _PyFrame_GetCode(caller);
    _PyInstruction call = _PyCode_DecodeInstructionAt(code, caller->instr_ptr);
    bool ends_loop =
        call.opcode == FOR_ITER &&
        PyErr_GivenExceptionMatches(raise->raised_class, PyExc_StopIteration);
    Handler handler = {
        caller, {.next = call.next + call.oparg + 2}, .stored_local = -1};
    if (!ends_loop &&
        !(read_trivial_handler(r, caller, 0, raise->raised_class, &handler) &&
          handler.stored_local < 0))
    {
        return false;
    }
    EMIT(_GUARD_FRAME_NOT_ESCAPED, 0, 0);
    guard_released_slots(r, 0, frame_count);
    pop_operands(r, raise, r->frame->stacktop - r->code->co_nlocalsplus);
    if (r->outcome != OUTCOME_DONE) {
        return false;
    }
    JIT_COUNT(rule_frame_unwound);
    EMIT(_LOAD_CONST_INLINE, 0, Py_None);
    EMIT(_POP_FRAME, 0, 0);
    _PyRecorder_LeaveFrame(r, EXIT_RETURNED);
    EMIT(_POP_TOP, 0, 0);
    if (frame_count > 1) {
        _PyRecorder_PopShim(r, 0);
    }
    if (ends_loop) {
        EMIT(_POP_TOP, 0, 0);
    }
    record_handler(r, &handler);
    return true;
}

static bool
record_raise(Recorder *r, const Raise *raise)
{
    return has_handler(r->frame) ? record_own_handler(r, raise)
                                 : record_caller_handler(r, raise);
}

static bool
record_miss(Recorder *r, const _PyJitIntrinsic *intrinsic, PyObject *name,
            int popped, PyObject *raised_class)
{
    if ((r->depth == 1 && !has_handler(r->frame)) ||
        intrinsic->run(_PyFrame_GetObjectsEnd(r->frame), (uintptr_t)name) ==
            NULL)
    {
        return false;
    }
    if (r->opcode == BINARY_SUBSCR) {
        guard_builtin_type(r, 1);
    }
    return record_raise(r, &(Raise){raised_class, popped, intrinsic, name});
}

/* Whether creating and dropping an instance has no effect and cannot fail,
   whatever its positional arguments. */
static bool
is_inert_exception_class(PyObject *op)
{
    if (!PyExceptionClass_Check(op) || !PyType_CheckExact(op)) {
        return false;
    }
    const PyTypeObject *type = (PyTypeObject *)op,
                       *base = _PyInstance_GetBuiltinBase((PyTypeObject *)op);
    return (base->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) &&
           type->tp_finalize == NULL && type->tp_del == NULL &&
           type->tp_new == ((PyTypeObject *)PyExc_BaseException)->tp_new &&
           (type->tp_init == ((PyTypeObject *)PyExc_BaseException)->tp_init ||
            type->tp_init == ((PyTypeObject *)PyExc_StopIteration)->tp_init ||
            type->tp_init == ((PyTypeObject *)PyExc_AttributeError)->tp_init);
}

/* `raise Class`, or the call in `raise Class(...)`. */
static bool
record_raise_statement(Recorder *r)
{
    const _Py_CODEUNIT *raise = r->opcode == CALL ? r->next : r->instr;
    int popped = r->opcode == CALL ? 2 + r->oparg : 1;
    if (raise->op.code != RAISE_VARARGS || raise->op.arg != 1 ||
        popped > MAX_UNWOUND_SLOTS)
    {
        return false;
    }
    PyObject *cls = get_runtime_value(r, popped - 1);
    return is_inert_exception_class(cls) && guard_is_class(r, popped - 1) &&
           record_raise(r, &(Raise){cls, popped});
}

bool
_PyRecorder_RecordHandledMiss(Recorder *r)
{
    if (r->is_megamorphic || !JIT_ON(quiet_operations)) {
        return false;
    }
    if (r->opcode == CALL || r->opcode == RAISE_VARARGS) {
        return record_raise_statement(r);
    }
    if (r->opcode == LOAD_ATTR) {
        return record_miss(r, &_PyJit_RequireMissingAttribute,
                           PyTuple_GET_ITEM(r->code->co_names, r->oparg >> 1),
                           1, PyExc_AttributeError);
    }
    if (r->opcode != BINARY_SUBSCR) {
        return false;
    }
    PyObject *container = get_runtime_value(r, 1);
    if (PyDict_CheckExact(container)) {
        return record_miss(r, &_PyJit_RequireMissingKey, NULL, 2,
                           PyExc_KeyError);
    }
    return is_list_or_tuple(container) &&
           PyLong_CheckExact(get_runtime_value(r, 0)) &&
           record_miss(r, &_PyJit_RequireMissingIndex, NULL, 2,
                       PyExc_IndexError);
}

bool
_PyRecorder_RecordHandledGetattr(Recorder *r, const Call *call)
{
    return record_miss(r, &_PyJit_RequireMissingName, NULL, call->popped,
                       PyExc_AttributeError);
}

/* The shim's slots are next, NULL and the generator, or send, the generator
   and a value. The generator's result is on top. */
bool
_PyRecorder_RecordHandledStopIteration(Recorder *r)
{
    Handler handler;
    if (get_runtime_value(r, 2) != NULL ||
        !read_trivial_handler(r, r->frame->previous, 0, PyExc_StopIteration,
                              &handler) ||
        handler.stored_local >= 0)
    {
        return false;
    }
    EMIT(_GUARD_IS, 0, Py_None);
    EMIT(_GUARD_SHARED, 2, 0);
    EMIT(_POP_TOP, 0, 0);
    _PyRecorder_PopShim(r, 0);
    record_handler(r, &handler);
    return true;
}

#endif /* _Py_JIT */
