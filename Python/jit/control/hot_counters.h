/* Decides which sites and exits are hot (control/hot_counters.c). */

#ifndef Py_JIT_CONTROL_HOT_COUNTERS_H
#define Py_JIT_CONTROL_HOT_COUNTERS_H

#include "jit/executor/executor.h"
#include "pycore_frame.h"

/* A trace costs as much to compile as a few hundred exits, or as interpreting
   it a thousand times. A site that is not a loop becomes hot after this many
   overflows of its counter. */
#define ENTRY_OVERFLOW_THRESHOLD 6
#define LINK_OVERFLOW_THRESHOLD 3

/* Resets the counters and the budget, as in a new process. */
void _PyJit_ResetHotCounters(void);
/* Whether a new executor at `instr` is evicted unless it runs again soon. */
bool _PyJit_NeedsProbation(PyCodeObject *code, _Py_CODEUNIT *instr);
/* Changes the number of running calls that need EAGERNESS_HIGH. */
void _PyJit_AddEagerCalls(int count);
/* Counts one overflow of the counter of `instr`, which needs `threshold` of
   them while there is little machine code. Returns whether to record from
   there. */
bool _PyJit_CountSiteOverflow(PyCodeObject *code, _Py_CODEUNIT *instr,
                              int threshold);
/* A new trace has linked to `next` in `frame`, above `caller_count` frames
   that it suspended. Makes that site and their return sites nearly hot.
   Otherwise each trace of a chain would start counting only when its
   predecessor is compiled. */
void _PyJit_WarmUpSuccessors(_PyInterpreterFrame *frame, _Py_CODEUNIT *next,
                             int caller_count);
/* Whether C code called `frame`, and machine code would run it no faster. */
bool _PyJit_IsTrivialCallback(_PyInterpreterFrame *frame);
/* Counts one guard failure, and returns whether to record a side trace. */
bool _PyJit_CountGuardFailure(_PyJitExit *exit);

#endif /* !Py_JIT_CONTROL_HOT_COUNTERS_H */
