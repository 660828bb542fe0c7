/* Runs the stages of a compilation (control/pipeline.c). */

#ifndef Py_JIT_CONTROL_PIPELINE_H
#define Py_JIT_CONTROL_PIPELINE_H

#include "jit/ir/compilation.h"

/* Runs the current frame from `instr`, compiles what it ran, and returns the
   next instruction, or NULL after an exception. `*link` says whether an
   executor may be entered there. The parameters are otherwise those of
   _PyJit_RecordTrace(). */
_Py_CODEUNIT *_PyJit_RunPipeline(PyThreadState *tstate,
                                 _PyJitExecutor *executor, _PyJitExit *parent,
                                 _Py_CODEUNIT *instr, void *entry_record,
                                 bool *link);

#endif /* !Py_JIT_CONTROL_PIPELINE_H */
