/* The JIT's global state. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"
#  include "pycore_jit_entry.h"

_PyJitState _PyJit_State = {
    .executors.valid = LLIST_INIT(_PyJit_State.executors.valid),
    .executors.invalid = LLIST_INIT(_PyJit_State.executors.invalid),
    .watchpoints.deleted_names =
        LLIST_INIT(_PyJit_State.watchpoints.deleted_names),
};

/* The interpreter reads this at every RESUME. */
uint8_t _PyJit_IsEnabled;

#endif /* _Py_JIT */
