/* The event log: a line of JSON for each trace, abort and invalidation, which
   Lib/neonate/_event_log.py reads. It is a file, so that it survives any kind
   of exit, and writing it runs no Python code. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/ir/call_plan.h"
#  include "jit/runtime/continuation_frames.h"
#  include "pycore_code.h"
#  include "pycore_fileutils.h"
#  include "pycore_initconfig.h"
#  include "jit/emit/assembler.h"
#  include "pycore_instance.h"
#  include "jit/diagnostics/diagnostics.h"
#  include "pycore_pystate.h"

#  include <fcntl.h>


/* Events */

typedef struct {
    FILE *out;
    char *text;
    size_t size;
} Event;

static bool
begin_event(Event *event, const char *kind)
{
    event->out = open_memstream(&event->text, &event->size);
    if (event->out != NULL) {
        fprintf(event->out, "{\"event\":\"%s\"", kind);
    }
    return event->out != NULL;
}

/* The program may close any descriptor, so none is kept. One write keeps the
   lines of forked processes apart. */
static void
finish_event(Event *event)
{
    fputs("}\n", event->out);
    bool is_complete = !ferror(event->out);
    if (fclose(event->out) == 0 && is_complete) {
        int descriptor =
            open(_PyJit_State.event_log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (descriptor >= 0) {
            _Py_write_noraise(descriptor, event->text, event->size);
            close(descriptor);
        }
    }
    free(event->text);
}

/* Members. Each follows another, and so starts with a comma. */

static void
put_name(FILE *out, const char *key, PyObject *name)
{
    fprintf(out, ",\"%s\":\"", key);
    _PyJit_PrintName(out, name);
    fputc('"', out);
}

/* `text` is NULL or needs no escapes. */
static void
put_string(FILE *out, const char *key, const char *text)
{
    if (text != NULL) {
        fprintf(out, ",\"%s\":\"%s\"", key, text);
    }
}

static void
put_reason(FILE *out, _PyJitReason reason)
{
    put_string(out, "reason", _PyJit_GetReasonName(reason));
    put_string(out, "message", _PyJit_GetReasonMessage(reason));
}

static void
put_flag(FILE *out, const char *key, bool flag)
{
    if (flag) {
        fprintf(out, ",\"%s\":true", key);
    }
}

/* A shim has no source location. */
static void
put_location(FILE *out, const char *key, PyCodeObject *code,
             _Py_CODEUNIT *instr)
{
    if (_PyJit_IsShim(code)) {
        return;
    }
    int offset = (int)((char *)instr - code->co_code_adaptive);
    /* The first instruction of an exception handler has no line. */
    int line = PyCode_Addr2Line(code, offset);
    fprintf(out, ",\"%s\":{\"offset\":%d,\"line\":%d", key, offset,
            line < 0 ? code->co_firstlineno : line);
    put_name(out, "file", code->co_filename);
    put_name(out, "function", code->co_qualname);
    fputc('}', out);
}

static void
put_current_location(FILE *out)
{
    PyThreadState *tstate = _PyThreadState_GET();
    _PyInterpreterFrame *frame =
        tstate ? _PyThreadState_GetFrame(tstate) : NULL;
    if (frame != NULL) {
        put_location(out, "cause", _PyFrame_GetCode(frame), frame->instr_ptr);
    }
}

static void
put_class(FILE *out, PyTypeObject *type)
{
    fprintf(out, ",\"class\":%" PRIuPTR, (uintptr_t)type);
    put_flag(out, "is_builtin", type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE);
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        put_name(out, "detail", ((PyHeapTypeObject *)type)->ht_qualname);
    }
    else {
        put_string(out, "detail", _PyType_Name(type));
    }
}

static void
put_constant(FILE *out, PyObject *constant)
{
    if (constant == NULL || constant == Py_None) {
        put_string(out, "detail", constant ? "None" : "NULL");
    }
    else if (PyBool_Check(constant)) {
        put_string(out, "detail", constant == Py_True ? "True" : "False");
    }
    else if (PyType_Check(constant)) {
        put_class(out, (PyTypeObject *)constant);
    }
    else if (PyFunction_Check(constant)) {
        put_name(out, "detail", ((PyFunctionObject *)constant)->func_qualname);
    }
}

static void
put_instruction(FILE *out, const _PyJitUop *instruction_marker)
{
    _Py_CODEUNIT *instr = (_Py_CODEUNIT *)instruction_marker->operand;
    put_location(out, "location", instruction_marker->code,
                 _PyCode_CODE(instruction_marker->code) +
                     instruction_marker->position);
    put_reason(out, instruction_marker->reason);
    int index = (int)(instr - _PyCode_CODE(instruction_marker->code));
    fprintf(out, ",\"opcode\":%d",
            _Py_GetBaseOpcode(instruction_marker->code, index));
    int line, column, unused;
    PyCode_Addr2Location(instruction_marker->code, index * (int)sizeof(*instr),
                         &line, &column, &unused, &unused);
    fprintf(out, ",\"column\":%d", column);
}

static void
put_call(FILE *out, const _PyJitCallPlan *call)
{
    put_name(out, "detail", call->code->co_qualname);
    put_location(out, "location", call->code,
                 _PyCode_CODE(call->code) + call->code->_co_firsttraceable);
    fprintf(out, ",\"frames\":%d", 1 + (call->shim != NULL));
    for (int kind = SHIM_NEW; kind <= SHIM_NEW_WITH_KEYWORDS; kind++) {
        put_flag(out, "calls_new",
                 call->shim != NULL &&
                     call->shim_instr ==
                         _PyJit_GetShimInstruction(call->shim, kind));
    }
}

static const char *
get_exit_name(int kind)
{
    static const char *const names[EXIT_KINDS] = {
        [EXIT_INTERPRET] = "interpret", [EXIT_LINK] = "link",
        [EXIT_RETURNED] = "returned",   [EXIT_YIELDED] = "yielded",
        [EXIT_CALLED] = "called",
    };
    return names[kind];
}

/* The executor is valid, so the objects that it depends on are alive. */
static void
put_operands(FILE *out, const _PyJitUop *uop)
{
    switch (uop->opcode) {
        case _NEW_OBJECT:
            put_flag(out, "is_plain",
                     _PyInstance_TypeIsPlain(_PyJit_State.interpreter,
                                             (PyTypeObject *)uop->operand));
            /* fall through */
        case _NEW_BY_BUILTIN_BASE:
        case _GUARD_TYPE:
        case _GUARD_STILL_NEW:
            put_class(out, (PyTypeObject *)uop->operand);
            break;
        case _GUARD_IS:
        case _GUARD_IS_NOT:
        case _LOAD_CONST_INLINE:
        case _REPLACE_WITH_CONST:
            put_constant(out, (PyObject *)uop->operand);
            break;
        case _PUSH_CALL:
            put_call(out, (const _PyJitCallPlan *)uop->operand);
            break;
        case _CALL_GENERATOR:
        case _GUARD_FRAME:
            fputs(",\"frames\":1", out);
            break;
        case _POP_FRAME:
        case _POP_SHIM:
        case _RETURN_GENERATOR:
        case _YIELD_VALUE:
            fputs(",\"frames\":-1", out);
            break;
        case _EXIT_TRACE:
            put_string(out, "detail", get_exit_name(uop->oparg));
            break;
    }
}

/* A generic uop materializes its object immediately. */
static const _PyJitUop *
get_materialization_cause(const _PyJitUop *uop)
{
    bool is_materialized =
        uop->opcode == _NEW_OBJECT && !(uop->flags & UOP_LOWERED);
    return is_materialized ? uop : uop->cause;
}

static void
put_uops(FILE *out, _PyJitUops uops, bool are_optimized)
{
    fprintf(out, ",\"%s\":[", are_optimized ? "optimized" : "recorded");
    for (int i = 0; i < uops.length; i++) {
        const _PyJitUop *uop = &uops.items[i];
        fprintf(out, "%s{\"name\":\"%s\",\"oparg\":%d", i ? "," : "",
                _PyUOpName(uop->opcode), uop->oparg);
        put_operands(out, uop);
        if (are_optimized) {
            put_flag(out, "is_generic",
                     i + 1 < uops.length && !(uop->flags & UOP_LOWERED) &&
                         uop->opcode != _GUARD_FRAME);
            put_flag(out, "escapes",
                     i + 1 < uops.length && _PyJit_MayEscape(uop));
            put_flag(out, "was_seen_escaping", uop->flags & UOP_SEEN_ESCAPING);
        }
        else if (uop->opcode == _SET_IP && uop->oparg == 0) {
            put_instruction(out, uop);
        }
        const _PyJitUop *cause =
            are_optimized ? get_materialization_cause(uop) : NULL;
        if (cause != NULL) {
            fprintf(out, ",\"cause\":%td", cause - uops.items);
        }
        fputc('}', out);
    }
    fputc(']', out);
}

static void
put_machine_code(FILE *out, const _PyJitTrace *trace)
{
    fprintf(out, ",\"address\":%" PRIuPTR ",\"machine_code\":\"",
            (uintptr_t)trace->code);
    for (size_t i = 0; i < trace->code_size; i++) {
        fputc(Py_hexdigits[trace->code[i] >> 4], out);
        fputc(Py_hexdigits[trace->code[i] & 15], out);
    }
    fprintf(out, "\",\"loop_step\":%d,\"steps\":[", trace->loop_stencil_index);
    for (int i = 0; i < trace->stencil_count; i++) {
        fprintf(out, "%s[\"%s\",%zu]", i ? "," : "",
                _PyJit_GetStencilName(trace->stencils[i].stencil),
                (size_t)trace->stencils[i].size);
    }
    fputc(']', out);
}

static void
put_executor(FILE *out, const _PyJitExecutor *executor)
{
    fprintf(out, ",\"executor\":%" PRIuPTR, (uintptr_t)executor);
    put_location(out, "root", executor->code, executor->start);
}

static void
write_trace(const _PyJitCompilation *compilation, _PyJitUops recorded,
            _PyJitUops optimized, const _PyJitTrace *trace)
{
    Event event;
    if (!begin_event(&event, "trace")) {
        return;
    }
    put_executor(event.out, compilation->executor);
    fprintf(event.out, ",\"profile_id\":%" PRIu32,
            _PyJitProfile_GetTraceId(trace->code));
    put_flag(event.out, "is_side_trace", compilation->parent != NULL);
    put_flag(event.out, "is_hooked", JIT_ON(leaves) && !compilation->use_lir);
    fputs(",\"disabled\":\"", event.out);
#  define PUT_IF_DISABLED(name) \
      fputs(JIT_ON(name) ? "" : #name " ", event.out);
    JIT_OPTIMIZATIONS(PUT_IF_DISABLED)
    fputc('"', event.out);
    put_uops(event.out, recorded, false);
    put_uops(event.out, optimized, true);
    put_machine_code(event.out, trace);
    finish_event(&event);
}

static void
write_abort(PyCodeObject *code, _Py_CODEUNIT *instr, _PyJitReason reason)
{
    Event event;
    if (code != NULL && !_PyJit_IsShim(code) && begin_event(&event, "abort")) {
        put_location(event.out, "location", code, instr);
        put_reason(event.out, reason);
        if (PyErr_Occurred()) {
            put_current_location(event.out);
        }
        finish_event(&event);
    }
}

static void
write_invalidation(const _PyJitExecutor *executor, bool is_evicted)
{
    /* The deallocation of a code object, or finalization, is not reported. */
    Event event;
    if (Py_REFCNT(executor->code) == 0 || Py_IsFinalizing() ||
        !begin_event(&event, "invalidation"))
    {
        return;
    }
    put_executor(event.out, executor);
    put_flag(event.out, "is_evicted", is_evicted);
    if (!is_evicted) {
        put_current_location(event.out);
    }
    finish_event(&event);
}

static const _PyJitListener listener = {write_trace, write_abort,
                                        write_invalidation};

void
_PyJitEventLog_Stop(void)
{
    _PyJit_State.event_log_path[0] = '\0';
    _PyJit_SetListenerEnabled(&listener, false);
}

bool
_PyJitEventLog_Start(const char *path)
{
    if (access(path, W_OK) < 0 ||
        realpath(path, _PyJit_State.event_log_path) == NULL)
    {
        _PyJitEventLog_Stop();
        return false;
    }
    _PyJit_SetListenerEnabled(&listener, true);
    return true;
}

PyStatus
_PyJitEventLog_Configure(const PyConfig *config)
{
    char *path;
    if (!_PyJit_ReadPathOption(config, L"jit_journal", &path)) {
        return _PyStatus_OK();
    }
    bool started = path != NULL && _PyJitEventLog_Start(path);
    PyMem_RawFree(path);
    return started ? _PyStatus_OK()
                   : _PyStatus_ERR("-X jit_journal must name a writable file");
}

#endif /* _Py_JIT */
