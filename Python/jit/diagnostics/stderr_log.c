/* The log that PYTHON_JIT_LOG writes to stderr. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/diagnostics.h"
#  include "jit/emit/assembler.h"

static void
log_location(PyCodeObject *code, _Py_CODEUNIT *instr)
{
    fputs("jit: ", stderr);
    if (code == NULL) {
        return;
    }
    int offset = (int)((char *)instr - code->co_code_adaptive);
    _PyJit_PrintName(stderr, code->co_qualname);
    fprintf(stderr, " line %d offset %d: ", PyCode_Addr2Line(code, offset),
            offset);
}

static void
log_trace(const _PyJitCompilation *compilation, _PyJitUops recorded,
          _PyJitUops optimized, const _PyJitTrace *trace)
{
    log_location(recorded.items[0].code,
                 (_Py_CODEUNIT *)recorded.items[0].operand);
    fprintf(stderr, "%s of %d uops, %d stencils, %zu bytes\n",
            compilation->parent == NULL ? "root" : "side trace", trace->length,
            trace->stencil_count, trace->code_size);
    if (_PyJit_State.options.log < 2) {
        return;
    }
    for (int i = 0; i < trace->length; i++) {
        const _PyJitListedUop *uop = &trace->uops[i];
        fprintf(stderr, "  %4u %s %d\n", uop->target, _PyUOpName(uop->opcode),
                uop->oparg);
    }
    for (int i = 0; i < trace->stencil_count; i++) {
        fprintf(stderr, "%s %s",
                i && i == trace->loop_stencil_index ? "\n  loop:" : "",
                _PyJit_GetStencilName(trace->stencils[i].stencil));
    }
    fputc('\n', stderr);
}

static void
log_abort(PyCodeObject *code, _Py_CODEUNIT *instr, _PyJitReason reason)
{
    log_location(code, instr);
    fprintf(stderr, "not compiled: %s\n", _PyJit_GetReasonMessage(reason));
}

static void
log_invalidation(const _PyJitExecutor *executor, bool is_evicted)
{
    log_location(executor->code, executor->start);
    fputs("invalidated\n", stderr);
}

void
_PyJit_ConfigureStderrLog(void)
{
    static const _PyJitListener listener = {log_trace, log_abort,
                                            log_invalidation};
    _PyJit_SetListenerEnabled(&listener, _PyJit_State.options.log > 0);
}

#endif /* _Py_JIT */
