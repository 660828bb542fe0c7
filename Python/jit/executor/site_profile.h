/* The profile of each instruction where a trace could start or branch
   (executor/site_profile.c). */

#ifndef Py_JIT_EXECUTOR_SITE_PROFILE_H
#define Py_JIT_EXECUTOR_SITE_PROFILE_H

#include <stdbool.h>
#include "pycore_code.h"

/* The profile of one instruction. It is freed with its code object. */
typedef struct {
    /* The valid executor that starts here, or NULL. */
    struct _PyJitExecutor *executor;
    /* The number of hot counter overflows to skip before the next attempt. */
    uint32_t backoff_countdown;
    uint8_t attempts;
    uint8_t overflow_count;
    uint8_t epoch;
    /* How many of its executors were invalidated by a collection, up to 3. */
    uint8_t collected_count : 2;
    bool is_megamorphic : 1;
    /* An executor here was evicted at the end of its probation. */
    bool was_evicted : 1;
    /* Set only under PYTHON_JIT_COVERAGE. */
    bool was_compiled : 1;
} _PyJitSite;

_PyJitSite *_PyJit_GetSite(PyCodeObject *code, _Py_CODEUNIT *instr);
/* Lets the site be recorded again at once. */
void _PyJit_ResetBackoff(_Py_CODEUNIT *instr);

/* The code is never recorded or inlined again. False if out of memory. */
bool _PyJit_Exclude(PyCodeObject *code);
bool _PyJit_IsExcluded(PyCodeObject *code);

void _PyJit_RemoveExclusion(PyCodeObject *code);

#endif /* !Py_JIT_EXECUTOR_SITE_PROFILE_H */
