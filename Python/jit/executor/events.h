/* Counts what the JIT does, and passes each event to the listeners that the
   diagnostics register (executor/events.c). */

#ifndef Py_JIT_EXECUTOR_EVENTS_H
#define Py_JIT_EXECUTOR_EVENTS_H

#include "jit/executor/executor.h"

/* Any member can be NULL. None may run Python code. */
typedef struct _PyJitListener {
    void (*handle_trace)(const _PyJitCompilation *compilation,
                         _PyJitUops recorded, _PyJitUops optimized,
                         const _PyJitTrace *trace);
    void (*handle_abort)(PyCodeObject *code, _Py_CODEUNIT *instr,
                         _PyJitReason reason);
    void (*handle_invalidation)(const _PyJitExecutor *executor,
                                bool is_evicted);
    void (*handle_shared_code)(const unsigned char *code, size_t size,
                               const char *name);
    void (*handle_exit)(_PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
                        _PyJitExitKind kind);
} _PyJitListener;

void _PyJit_SetListenerEnabled(const _PyJitListener *listener,
                               bool is_enabled);

void _PyJit_ReportTrace(const _PyJitCompilation *compilation,
                        _PyJitUops recorded, _PyJitUops optimized,
                        const _PyJitTrace *trace);
/* `code` is NULL if it may have been deallocated. */
void _PyJit_ReportAbort(PyCodeObject *code, _Py_CODEUNIT *instr,
                        _PyJitReason reason);
/* Precedes the removal of an executor that has machine code. */
void _PyJit_ReportInvalidation(const _PyJitExecutor *executor,
                               bool is_evicted);
/* For an exit to the interpreter, which resumes at `instr` or, if that is
   NULL, handles an exception. */
void _PyJit_ReportExit(_PyInterpreterFrame *frame, _Py_CODEUNIT *instr,
                       _PyJitExitKind kind);
/* For machine code that belongs to no trace. */
void _PyJit_ReportSharedCode(const unsigned char *code, size_t size,
                             const char *name);

#endif /* !Py_JIT_EXECUTOR_EVENTS_H */
