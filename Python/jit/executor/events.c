/* Counts events, and passes them to the registered listeners. A trace that
 * starts in a shim is no part of the program, and counts as shared code. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/executor/events.h"

#  define NOTIFY_LISTENERS(handler, ...)                                  \
      for (int index = 0; index < _PyJit_State.listener_count; index++) { \
          if (_PyJit_State.listeners[index]->handler != NULL) {           \
              _PyJit_State.listeners[index]->handler(__VA_ARGS__);        \
          }                                                               \
      }

void
_PyJit_SetListenerEnabled(const _PyJitListener *listener, bool is_enabled)
{
    int count = 0;
    for (int i = 0; i < _PyJit_State.listener_count; i++) {
        if (_PyJit_State.listeners[i] != listener) {
            _PyJit_State.listeners[count++] = _PyJit_State.listeners[i];
        }
    }
    if (is_enabled) {
        assert(count < JIT_MAX_LISTENERS);
        _PyJit_State.listeners[count++] = listener;
    }
    _PyJit_State.listener_count = count;
}

static void
count_compiled_bytecode(const _PyJitUop *marker)
{
    JIT_COUNT(compiled_bytecodes);
    _PyJitSite *site =
        _PyJit_State.options.coverage
            ? _PyJit_GetSite(marker->code, (_Py_CODEUNIT *)marker->operand)
            : NULL;
    if (site != NULL && !site->was_compiled) {
        site->was_compiled = true;
        JIT_COUNT(distinct_bytecodes);
    }
}

void
_PyJit_ReportTrace(const _PyJitCompilation *compilation, _PyJitUops recorded,
                   _PyJitUops optimized, const _PyJitTrace *trace)
{
    for (int i = 0; i < recorded.length; i++) {
        const _PyJitUop *uop = &recorded.items[i];
        _PyJit_State.counters.reasons[uop->reason]++;
        if (_PyJit_StartsBytecode(uop)) {
            count_compiled_bytecode(uop);
        }
    }
    if (_PyJit_IsShim(compilation->executor->code)) {
        _PyJit_ReportSharedCode(trace->code, trace->code_size, "shim");
        return;
    }
    NOTIFY_LISTENERS(handle_trace, compilation, recorded, optimized, trace);
}

void
_PyJit_ReportAbort(PyCodeObject *code, _Py_CODEUNIT *instr,
                   _PyJitReason reason)
{
    JIT_COUNT(aborted);
    _PyJit_State.counters.reasons[reason]++;
    if (code == NULL || !_PyJit_IsShim(code)) {
        NOTIFY_LISTENERS(handle_abort, code, instr, reason);
    }
}

void
_PyJit_ReportInvalidation(const _PyJitExecutor *executor, bool is_evicted)
{
    JIT_COUNT(invalidated);
    if (!_PyJit_IsShim(executor->code)) {
        NOTIFY_LISTENERS(handle_invalidation, executor, is_evicted);
    }
}

void
_PyJit_ReportExit(_PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
                  _PyJitExitKind kind)
{
    NOTIFY_LISTENERS(handle_exit, frame, instr ? instr : frame->instr_ptr,
                     instr ? kind : EXIT_ERROR);
}

void
_PyJit_ReportSharedCode(const unsigned char *code, size_t size,
                        const char *name)
{
    NOTIFY_LISTENERS(handle_shared_code, code, size, name);
}

#endif /* _Py_JIT */
