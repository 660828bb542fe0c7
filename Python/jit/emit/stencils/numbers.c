/* LIR operations for arithmetic. */

/* Integers. These jump on overflow, or if the operation would raise. */

SHARED_OPERATION(UNBOX_INT, Word *to, Word *object)
{
    int64_t value;
    bool fits = _PyJit_UnboxInt(OBJECT(*object), &value);
    *to = value;
    return !fits;
}

LIR_OPERATION(IF_LESS, Word *left, Word *right)
{
    return *left < *right;
}

LIR_OPERATION(IF_LESS_EQUAL, Word *left, Word *right)
{
    return *left <= *right;
}

LIR_OPERATION(IF_EQUAL, Word *left, Word *right)
{
    return *left == *right;
}

LIR_OPERATION(IF_NOT_EQUAL, Word *left, Word *right)
{
    return *left != *right;
}

LIR_OPERATION(IF_BELOW, Word *left)
{
    return *left < HOLE_32(A);
}

LIR_OPERATION(IF_ABOVE, Word *left)
{
    return *left > HOLE_32(A);
}

#define CALCULATE_INT(operation, right) \
    !_PyJit_CalculateInt(operation, *left, right, left)

LIR_OPERATION(ADD, Word *left, Word *right)
{
    return CALCULATE_INT(NB_ADD, *right);
}

LIR_OPERATION(SUBTRACT, Word *left, Word *right)
{
    return CALCULATE_INT(NB_SUBTRACT, *right);
}

LIR_OPERATION(MULTIPLY, Word *left, Word *right)
{
    return CALCULATE_INT(NB_MULTIPLY, *right);
}

LIR_OPERATION(FLOOR_DIVIDE, Word *left, Word *right)
{
    return CALCULATE_INT(NB_FLOOR_DIVIDE, *right);
}

LIR_OPERATION(REMAINDER, Word *left, Word *right)
{
    return CALCULATE_INT(NB_REMAINDER, *right);
}

LIR_OPERATION(IF_REMAINDER_IS_DIVIDEND, Word *left, Word *right)
{
    return _PyJit_RemainderIsDividend(*left, *right);
}

LIR_OPERATION(AND, Word *left, Word *right)
{
    return CALCULATE_INT(NB_AND, *right);
}

LIR_OPERATION(OR, Word *left, Word *right)
{
    return CALCULATE_INT(NB_OR, *right);
}

LIR_OPERATION(XOR, Word *left, Word *right)
{
    return CALCULATE_INT(NB_XOR, *right);
}

LIR_OPERATION(SHIFT_LEFT, Word *left, Word *right)
{
    return CALCULATE_INT(NB_LSHIFT, *right);
}

LIR_OPERATION(SHIFT_RIGHT, Word *left, Word *right)
{
    return CALCULATE_INT(NB_RSHIFT, *right);
}

LIR_OPERATION(ADD_CONSTANT, Word *left)
{
    return CALCULATE_INT(NB_ADD, HOLE_32(A));
}

LIR_OPERATION(MULTIPLY_CONSTANT, Word *left)
{
    return CALCULATE_INT(NB_MULTIPLY, HOLE_32(A));
}

LIR_OPERATION(AND_CONSTANT, Word *left)
{
    return CALCULATE_INT(NB_AND, HOLE_64(A));
}

LIR_OPERATION(NEGATE, Word *left)
{
    return CALCULATE_INT(NUMBER_NEGATE, 0);
}

LIR_OPERATION(INVERT, Word *left)
{
    return CALCULATE_INT(NUMBER_INVERT, 0);
}

LIR_OPERATION(ABSOLUTE, Word *left)
{
    return CALCULATE_INT(NUMBER_ABSOLUTE, 0);
}

LIR_OPERATION(SHIFT_RIGHT_CONSTANT, Word *left)
{
    *left >>= HOLE_16(A) & 63;
    return false;
}

/* Floats */

LIR_OPERATION(UNBOX_FLOAT, Float *to, Word *object)
{
    *to = PyFloat_AS_DOUBLE(OBJECT(*object));
    return false;
}

LIR_OPERATION(INT_TO_FLOAT, Float *to, Word *from)
{
    return !_PyJit_IntToFloat(*from, to);
}

LIR_OPERATION(FLOAT_TO_INT, Word *to, Float *from)
{
    return !_PyJit_FloatToInt(*from, to);
}

LIR_OPERATION(IF_FLOAT_LESS, Float *left, Float *right)
{
    return *left < *right;
}

LIR_OPERATION(IF_FLOAT_LESS_EQUAL, Float *left, Float *right)
{
    return *left <= *right;
}

LIR_OPERATION(IF_FLOAT_EQUAL, Float *left, Float *right)
{
    return *left == *right;
}

LIR_OPERATION(IF_FLOAT_NOT_EQUAL, Float *left, Float *right)
{
    return *left != *right;
}

LIR_OPERATION(IF_FLOAT_NOT_LESS, Float *left, Float *right)
{
    return !(*left < *right);
}

LIR_OPERATION(IF_FLOAT_NOT_LESS_EQUAL, Float *left, Float *right)
{
    return !(*left <= *right);
}

#define CALCULATE_FLOAT(operation, right) \
    !_PyJit_CalculateFloat(operation, *left, right, left)

LIR_OPERATION(ADD_FLOAT, Float *left, Float *right)
{
    return CALCULATE_FLOAT(NB_ADD, *right);
}

LIR_OPERATION(SUBTRACT_FLOAT, Float *left, Float *right)
{
    return CALCULATE_FLOAT(NB_SUBTRACT, *right);
}

LIR_OPERATION(MULTIPLY_FLOAT, Float *left, Float *right)
{
    return CALCULATE_FLOAT(NB_MULTIPLY, *right);
}

LIR_OPERATION(DIVIDE_FLOAT, Float *left, Float *right)
{
    return CALCULATE_FLOAT(NB_TRUE_DIVIDE, *right);
}

LIR_OPERATION(NEGATE_FLOAT, Float *left)
{
    return CALCULATE_FLOAT(NUMBER_NEGATE, 0);
}

LIR_OPERATION(ABSOLUTE_FLOAT, Float *left)
{
    return CALCULATE_FLOAT(NUMBER_ABSOLUTE, 0);
}

LIR_OPERATION(SQUARE_ROOT, Float *left)
{
    return CALCULATE_FLOAT(NUMBER_SQUARE_ROOT, 0);
}
