/* Arithmetic on unboxed numbers, for generic uops and LIR operations. Each
   function returns false if the interpreter must compute the result. */

#ifndef Py_JIT_RUNTIME_ARITHMETIC_H
#define Py_JIT_RUNTIME_ARITHMETIC_H

#include "opcode.h"
#include "pycore_long.h"

/* Unary operations, numbered after the NB_ constants. */
enum {
    NUMBER_NEGATE = 32,
    NUMBER_INVERT,
    NUMBER_ABSOLUTE,
    NUMBER_CONVERT, /* From float in an int uop, from int in a float uop. */
    NUMBER_SQUARE_ROOT,
};

/* Which operands of a uop are ints or bools. A unary operand is the right. */
#define LEFT_IS_INT 1
#define RIGHT_IS_INT 2
#define BOTH_ARE_INTS 3

/* Whether the interpreter keeps an immortal int of this value. */
static inline Py_ALWAYS_INLINE bool
_PyJit_IsSmallInt(int64_t value)
{
    return (uint64_t)value + _PY_NSMALLNEGINTS <
           _PY_NSMALLNEGINTS + _PY_NSMALLPOSINTS;
}

static inline Py_ALWAYS_INLINE bool
_PyJit_UnboxInt(PyObject *op, int64_t *value)
{
    PyLongObject *box = (PyLongObject *)op;
    int64_t magnitude = box->long_value.ob_digit[0];
    if (__builtin_expect(!_PyLong_IsCompact(box), 0)) {
        if (box->long_value.lv_tag >= 3 << NON_SIZE_BITS) {
            return false;
        }
        const digit *digits = box->long_value.ob_digit;
        magnitude |= (int64_t)digits[1] << PyLong_SHIFT;
    }
    *value = (1 - (int64_t)(box->long_value.lv_tag & SIGN_MASK)) * magnitude;
    return true;
}

static inline Py_ALWAYS_INLINE bool
_PyJit_IntToFloat(int64_t value, double *result)
{
    const uint64_t exact = (uint64_t)1 << 53;
    *result = (double)value;
    return (uint64_t)value + exact <= 2 * exact;
}

static inline Py_ALWAYS_INLINE bool
_PyJit_FloatToInt(double value, int64_t *result)
{
    if (!(__builtin_fabs(value) < 0x1p62)) {
        return false;
    }
    *result = (int64_t)value;
    return true;
}

/* Whether stock's `dividend % divisor` can be the dividend's own object. */
static inline Py_ALWAYS_INLINE bool
_PyJit_RemainderIsDividend(int64_t dividend, int64_t divisor)
{
    return (uint64_t)dividend < (uint64_t)divisor && divisor > PyLong_MASK;
}

static inline Py_ALWAYS_INLINE bool
_PyJit_CalculateInt(int operation, int64_t left, int64_t right,
                    int64_t *result)
{
    switch (operation) {
        case NB_ADD:
            return !__builtin_add_overflow(left, right, result);
        case NB_SUBTRACT:
            return !__builtin_sub_overflow(left, right, result);
        case NB_MULTIPLY:
            return !__builtin_mul_overflow(left, right, result);
        case NB_POWER:
            return right == 2 && !__builtin_mul_overflow(left, left, result);
        case NB_FLOOR_DIVIDE:
        case NB_REMAINDER: {
            if (right <= 0) {
                return false;
            }
            int64_t quotient = left / right, remainder = left % right;
            *result = operation == NB_REMAINDER
                          ? remainder + (remainder < 0 ? right : 0)
                          : quotient - (remainder < 0);
            return true;
        }
        case NB_AND:
            *result = left & right;
            return true;
        case NB_OR:
            *result = left | right;
            return true;
        case NB_XOR:
            *result = left ^ right;
            return true;
        case NB_LSHIFT:
            *result = (int64_t)((uint64_t)left << (right & 63));
            return (uint64_t)right < 64 && *result >> right == left;
        case NB_RSHIFT:
            *result = left >> (right & 63);
            return (uint64_t)right < 64;
        case NUMBER_INVERT:
            *result = ~left;
            return true;
        case NUMBER_ABSOLUTE:
            *result = (int64_t)(left < 0 ? -(uint64_t)left : (uint64_t)left);
            return *result >= 0;
        case NUMBER_NEGATE:
            return !__builtin_sub_overflow(0, left, result);
        default:
            return false;
    }
}

static inline Py_ALWAYS_INLINE bool
_PyJit_CalculateFloat(int operation, double left, double right, double *result)
{
    switch (operation) {
        case NB_ADD:
            *result = left + right;
            return true;
        case NB_SUBTRACT:
            *result = left - right;
            return true;
        case NB_MULTIPLY:
            *result = left * right;
            return true;
        case NB_TRUE_DIVIDE:
            if (right == 0.0) {
                return false;
            }
            *result = left / right;
            return true;
        case NUMBER_NEGATE:
            *result = -left;
            return true;
        case NUMBER_ABSOLUTE:
            *result = __builtin_fabs(left);
            return true;
        case NUMBER_CONVERT:
            *result = left;
            return true;
        case NUMBER_SQUARE_ROOT:
            if (!(left >= 0.0)) {
                return false;
            }
            *result = __builtin_sqrt(left);
            return true;
        default:
            return false;
    }
}

#endif /* !Py_JIT_RUNTIME_ARITHMETIC_H */
