/* Intrinsics that parse and round numbers, and math.gcd(). */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"

/* Handles only the common case: ASCII digits, with an optional minus sign. */
INTRINSIC(StringToInt, 1, &PyLong_Type, INTRINSIC_LOOKUP)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(top[-1]);
    if (!PyUnicode_IS_ASCII(top[-1]) || length == 0 || length > 18) {
        return NULL;
    }
    const Py_UCS1 *characters = PyUnicode_1BYTE_DATA(top[-1]);
    bool is_negative = length > 1 && characters[0] == '-';
    long value = 0;
    for (Py_ssize_t i = is_negative; i < length; i++) {
        if (!Py_ISDIGIT(characters[i])) {
            return NULL;
        }
        value = 10 * value + (characters[i] - '0');
    }
    return _PyJit_ClearErrorIfNull(
        PyLong_FromLong(is_negative ? -value : value));
}

/* Rounds half to even, regardless of the FPU's rounding mode. */
INTRINSIC(RoundFloat, 1, &PyLong_Type, INTRINSIC_LOOKUP)
{
    double value = PyFloat_AS_DOUBLE(top[-1]);
    int64_t rounded;
    if (!_PyJit_FloatToInt(value, &rounded)) {
        return NULL;
    }
    double fraction = fabs(value - (double)rounded);
    if (fraction > 0.5 || (fraction == 0.5 && (rounded & 1))) {
        rounded += value < 0 ? -1 : 1;
    }
    return _PyJit_ClearErrorIfNull(PyLong_FromLong(rounded));
}

INTRINSIC(ComputeGcd, 2, &PyLong_Type, INTRINSIC_LOOKUP)
{
    int64_t left, right;
    if (!_PyJit_UnboxInt(top[-2], &left) || !_PyJit_UnboxInt(top[-1], &right))
    {
        return NULL;
    }
    while (right != 0) {
        int64_t modulus = left % right;
        left = right;
        right = modulus;
    }
    return _PyJit_ClearErrorIfNull(PyLong_FromLong(Py_ABS(left)));
}

#endif /* _Py_JIT */
