/* The handlers of fork(). They run in any thread, with or without the GIL, so
   they follow no pointers. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/control/fork.h"
#  include "jit/control/hot_counters.h"

static struct _PyJitForkState *const fork_state = &_PyJit_State.fork;

static void
prepare_fork(void)
{
    fork_state->shares_pages = true;
}

static void
initialize_child(void)
{
    _PyJit_InheritArenas();
    /* Otherwise each short-lived child would compile what was nearly hot. */
    _PyJit_ResetHotCounters();
}

bool
_PyJit_InstallForkHandlers(void)
{
    fork_state->has_handlers =
        fork_state->has_handlers ||
        pthread_atfork(prepare_fork, NULL, initialize_child) == 0;
    return fork_state->has_handlers;
}

#endif /* _Py_JIT */
