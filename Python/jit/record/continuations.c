/* Records the common case of each shim's continuation. The other cases are in
   runtime/continuation_frames.c. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

bool
_PyRecorder_RecordContinuation(Recorder *r)
{
    int kind = _PyJit_GetShimKind(r->instr);
    switch (kind) {
        case SHIM_EXHAUSTED:
            if (r->code->co_nlocalsplus != NEXT_WITH_DEFAULT_OPERANDS) {
                return _PyRecorder_RecordHandledStopIteration(r);
            }
            EMIT(_GUARD_IS, 0, Py_None);
            EMIT(_KEEP_OPERAND, 1, 1);
            break;
        case SHIM_NEW:
        case SHIM_NEW_WITH_KEYWORDS:
            return !r->is_megamorphic &&
                   _PyRecorder_RecordInitAfterNew(r, kind != SHIM_NEW);
        case SHIM_INIT:
        case SHIM_DISCARD:
            EMIT(_GUARD_IS, 0, Py_None);
            EMIT(_POP_TOP, 0, 0);
            return _PyRecorder_PopShim(r, kind == SHIM_INIT);
        case SHIM_NONE:
            EMIT(_REPLACE_WITH_CONST, 1, Py_None);
            break;
        case SHIM_BINARY:
        case SHIM_IN_PLACE:
        case SHIM_REFLECTED:
            EMIT(_GUARD_IS_NOT, 0, Py_NotImplemented);
            break;
        case SHIM_COMPARE:
        case SHIM_SWAPPED:
        case SHIM_BOOL:
        case SHIM_IN:
            EMIT(_GUARD_TYPE, 0, &PyBool_Type);
            break;
        case SHIM_UNEQUAL:
        case SHIM_NOT_IN:
            EMIT(_GUARD_TYPE, 0, &PyBool_Type);
            EMIT(_UNARY_NOT, 0, 0);
            break;
        case SHIM_LENGTH:
        case SHIM_NONEMPTY:
            EMIT(_GUARD_TYPE, 0, &PyLong_Type);
            EMIT(_GUARD_SIGN, 0, 0);
            if (kind == SHIM_NONEMPTY) {
                EMIT(_INT_IS_TRUE, 0, 0);
            }
            else {
                /* len() returns a new int object. */
                EMIT(_INT_OPERATION, 1, NUMBER_ABSOLUTE);
            }
            break;
        case SHIM_ITER:
            if (!PyIter_Check(get_runtime_value(r, 0)) || !guard_type(r, 0)) {
                return false;
            }
            break;
        case SHIM_CALLABLE:
            _PyRecorder_PopShim(r, 1);
            EMIT(_PUSH_NULL, 0, 0);
            return true;
        default:
            break;
    }
    return _PyRecorder_PopShim(r, 1);
}

#endif /* _Py_JIT */
