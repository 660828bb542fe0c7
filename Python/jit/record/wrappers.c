/* Records calls of the wrappers that functools implements in C. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

/* A partial's fields are mutable because of its __setstate__(). */
#  define PARTIAL_PATH(call, field) \
      MUTABLE_PATH((call)->popped - 1, offsetof(_PyJitPartial, field))

bool
_PyRecorder_RecordPartialCall(Recorder *r, Call *call)
{
    static_assert(JIT_MAX_ARGUMENTS > JIT_ARGUMENTS * 2,
                  "a Call has no room for the arguments of a partial");
    int tuple = PARTIAL_PATH(call, arguments);
    if (call->argument_count >= JIT_ARGUMENTS / 2 ||
        !guard_type(r, call->popped - 1) ||
        Py_SIZE(get_runtime_value(r, tuple)) >= JIT_ARGUMENTS)
    {
        return false;
    }
    _PyRecorder_PrependTupleItems(r, call, tuple);
    if (!_PyRecorder_PrependKeywords(r, call, PARTIAL_PATH(call, keywords))) {
        return false;
    }
    call->callee = make_operand_argument(r, PARTIAL_PATH(call, function));
    bool is_class =
        Py_TYPE(call->callee.object)->tp_call == PyType_Type.tp_call;
    if (PyMethod_Check(call->callee.object)) {
        unwrap_method(r, call);
    }
    bool is_inlined = is_class
                          ? _PyRecorder_RecordConstruction(r, call)
                          : _PyRecorder_InlineCall(r, call, SHIM_PLAIN, NULL);
    if (is_inlined) {
        JIT_COUNT(rule_partial_inlined);
    }
    return is_inlined;
}

/* A miss exits, and the generic call then fills the cache. */
bool
_PyRecorder_RecordCachedCall(Recorder *r, const Call *call)
{
    if (r->opcode != CALL || call->popped > JIT_ARGUMENTS ||
        !JIT_ON(quiet_operations) || !guard_type(r, call->popped - 1))
    {
        return false;
    }
    EMIT_INTRINSIC(LoadCachedResult, call->popped, call->popped);
    if (r->outcome == OUTCOME_DONE) {
        JIT_COUNT(rule_cached_call);
    }
    return true;
}

#endif /* _Py_JIT */
