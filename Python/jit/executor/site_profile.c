/* The profile of each site, and the code that is excluded from compilation. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/executor/watchpoints.h"

_PyJitSite *
_PyJit_GetSite(PyCodeObject *code, _Py_CODEUNIT *instr)
{
    _PyJitWatchpoint *watchpoint = _PyJit_GetPartWatchpoint(code, instr);
    if (watchpoint == NULL) {
        return NULL;
    }
    watchpoint->is_permanent = true;
    return &watchpoint->site;
}

void
_PyJit_ResetBackoff(_Py_CODEUNIT *instr)
{
    _PyJitWatchpoint *watchpoint = _PyJit_FindWatchpoint(instr);
    if (watchpoint != NULL) {
        watchpoint->site.backoff_countdown = watchpoint->site.attempts = 0;
    }
}

bool
_PyJit_IsExcluded(PyCodeObject *code)
{
    return _PyJit_State.excluded_code != NULL &&
           _Py_hashtable_get(_PyJit_State.excluded_code, code) != NULL;
}

bool
_PyJit_Exclude(PyCodeObject *code)
{
    _PyJit_FireWatchpoint(_PyJit_FindWatchpoint(code), false);
    _PyJit_State.excluded_code = _PyJit_State.excluded_code
                                     ? _PyJit_State.excluded_code
                                     : _PyJit_NewPointerTable(NULL);
    return _PyJit_State.excluded_code != NULL &&
           (_PyJit_IsExcluded(code) ||
            _Py_hashtable_set(_PyJit_State.excluded_code, code, code) == 0);
}

void
_PyJit_RemoveExclusion(PyCodeObject *code)
{
    if (_PyJit_State.excluded_code != NULL) {
        (void)_Py_hashtable_steal(_PyJit_State.excluded_code, code);
    }
}

#endif /* _Py_JIT */
