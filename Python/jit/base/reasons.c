/* The names and messages of abort and fallback reasons. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/reasons.h"

static const struct {
    const char *name;
    const char *message;
} descriptions[REASON_COUNT] = {
#  define DESCRIBE_REASON(name, message) [REASON_##name] = {#name, message},
    JIT_REASONS(DESCRIBE_REASON)};

const char *
_PyJit_GetReasonName(_PyJitReason reason)
{
    return descriptions[reason].name;
}

const char *
_PyJit_GetReasonMessage(_PyJitReason reason)
{
    return descriptions[reason].message;
}

#endif /* _Py_JIT */
