/* Records the instructions of an `except` clause without a flush. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

/* The clause's variable is deleted at its end. */
static bool
record_local_deletion(Recorder *r)
{
    int depth = get_local_depth(r, r->oparg);
    if (depth < 0 ||
        r->frame->stacktop == r->code->co_nlocalsplus + r->code->co_stacksize)
    {
        return false;
    }
    EMIT(_GUARD_IS_NOT, depth, NULL);
    EMIT(_LOAD_FAST_AND_CLEAR, r->oparg, 0);
    EMIT(_POP_TOP, 0, 0);
    return true;
}

bool
_PyRecorder_RecordHandlerInstruction(Recorder *r)
{
    switch (JIT_ON(quiet_operations) ? r->opcode : NOP) {
        case PUSH_EXC_INFO:
            JIT_COUNT(rule_handler_entered);
            EMIT_INTRINSIC(ReplaceHandledException, 0, 0);
            EMIT(_SWAP, 2, 0);
            return true;
        case CHECK_EXC_MATCH:
            EMIT_INTRINSIC(MatchException, 1, 0);
            return true;
        case POP_EXCEPT:
            EMIT_INTRINSIC_STORE(ReplaceHandledException, 1, 0);
            return true;
        case DELETE_FAST:
            return record_local_deletion(r);
        default:
            return false;
    }
}

#endif /* _Py_JIT */
