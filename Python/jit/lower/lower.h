/* The interface of the lowering stage (lower/lower.c). */

#ifndef Py_JIT_LOWER_LOWER_H
#define Py_JIT_LOWER_LOWER_H

#include "jit/emit/assembler.h"

typedef struct _PyJitLowering _PyJitLowering;

/* The code that leaves the trace through `exit` starts at `label`. */
typedef struct _PyJitExitStub {
    struct _PyJitExitStub *next;
    _PyJitExit *exit;
    _PyJitLabel label;
} _PyJitExitStub;

/* The targets of an executor's back edges. */
typedef struct {
    /* Expects a flushed frame state. */
    _PyJitLabel top;
    /* Expects `header_state`. Zero if the loop is not peeled. */
    _PyJitLabel header;
    _PyJitPackedSnapshot header_state;
    /* The index of the header in the hot section. */
    int header_index;
} _PyJitLoop;

/* Valid until the compilation's temporary memory is freed. */
typedef struct {
    /* The input, without the stack checks that were merged. */
    _PyJitUops uops;
    _PyJitAssembler *assembler;
    _PyJitExitStub *stubs;
    _PyJitLoop loop;
} _PyJitLoweredTrace;

/* Also sets compilation->start, which is valid until _PyLower_LowerTrace(). */
_PyJitLowering *_PyLower_NewLowering(_PyJitCompilation *compilation);
_PyJitLoweredTrace _PyLower_LowerTrace(_PyJitLowering *l, _PyJitUops uops);

#endif /* !Py_JIT_LOWER_LOWER_H */
