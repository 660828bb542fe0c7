/* Lowers arithmetic and conditions. Results stay unboxed in registers. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_code.h"
#  include "jit/lower/lowering.h"

static_assert(LIR_OPCODE_COUNT <= UINT8_MAX,
              "the opcode tables have 8-bit entries");

/* A conditional jump and its operands. */
typedef struct {
    _PyJitLirOpcode opcode;
    Ref first;
    Ref second;
    uintptr_t a;
} Branch;

static bool
is_small_constant(Lowering *l, Id id, int64_t *number)
{
    return VALUE(id)->constant != NULL &&
           _PyJit_UnboxInt(VALUE(id)->constant, number) &&
           Py_ABS(*number) < INT32_MAX;
}

Id
_PyLower_NewNumber(Lowering *l, PyTypeObject *type)
{
    Id id = _PyLower_NewValue(l, VALUE_NUMBER, type);
    _PyLower_AllocateRegister(l, get_raw_ref(id));
    return id;
}

/* LIR operations overwrite their first operand, and an exit needs its old
   value. */
Id
_PyLower_CopyNumber(Lowering *l, PyTypeObject *type, Ref from)
{
    if (!VALUE(from / 2)->constant) {
        _PyLower_LoadToRegister(l, from);
    }
    Id id = _PyLower_NewNumber(l, type);
    _PyLower_CopyToRegister(l, from, VALUE(id)->reg[RAW]);
    return id;
}

static void
push_number(Lowering *l, int pop_count, Id id)
{
    _PyLower_ReplaceOperands(l, pop_count, id);
    if (!JIT_ON(unboxing)) {
        _PyLower_MaterializeValue(l, id);
    }
    else if (VALUE(id)->type == &PyFloat_Type) {
        JIT_COUNT(rule_unboxed_float);
    }
    else {
        JIT_COUNT(rule_unboxed_int);
    }
}

static Ref
load_as_float(Lowering *l, int depth, bool is_int)
{
    Ref number =
        _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, depth), is_int);
    if (!is_int) {
        return number;
    }
    _PyLower_LoadToRegister(l, number);
    Id float_operand = _PyLower_NewNumber(l, &PyFloat_Type);
    GUARD(INT_TO_FLOAT, get_raw_ref(float_operand), number);
    return get_raw_ref(float_operand);
}

/* Arithmetic */

/* Returns false if `operation` has no LIR operation for the immediate
   `right`. */
static bool
emit_constant_operation(Lowering *l, int operation, Ref left, int64_t right)
{
    bool is_power_of_two = right > 0 && (right & (right - 1)) == 0;
    if (operation == NB_ADD || operation == NB_SUBTRACT) {
        GUARD(ADD_CONSTANT, left, 0,
              .a = operation == NB_ADD ? right : -right);
    }
    else if (operation == NB_MULTIPLY) {
        GUARD(MULTIPLY_CONSTANT, left, 0, .a = right);
    }
    else if (operation == NB_AND ||
             (operation == NB_REMAINDER && is_power_of_two))
    {
        EMIT_LIR(AND_CONSTANT, left, 0,
                 .a = right - (operation == NB_REMAINDER));
    }
    else if ((operation == NB_RSHIFT && right >= 0) ||
             (operation == NB_FLOOR_DIVIDE && is_power_of_two))
    {
        EMIT_LIR(SHIFT_RIGHT_CONSTANT, left, 0,
                 .a = operation == NB_RSHIFT ? Py_MIN(right, 63)
                                             : __builtin_ctzll(right));
    }
    else {
        return false;
    }
    return true;
}

/* Exits if stock would return `dividend` itself, and its identity is
   observable. */
static void
guard_remainder_is_new(Lowering *l, Ref dividend, Ref divisor)
{
    const Value *value = VALUE(dividend / 2);
    int64_t constant;
    if (!(value->kind == VALUE_NUMBER && value->reference_count == 1) &&
        value->type != &PyBool_Type &&
        !(is_small_constant(l, divisor / 2, &constant) &&
          constant <= PyLong_MASK))
    {
        GUARD(IF_REMAINDER_IS_DIVIDEND, dividend, divisor);
    }
}

static void
guard_below_divisor(Lowering *l)
{
    Ref dividend = _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, 1), true),
        divisor = _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, 0), true);
    GUARD(IF_BELOW, dividend, 0, .a = 0);
    GUARD(IF_LESS_EQUAL, divisor, dividend);
}

static Id
lower_int_operation(Lowering *l, int operation)
{
    static const uint8_t opcodes[] = {
        [NB_ADD] = LIR_ADD,
        [NB_SUBTRACT] = LIR_SUBTRACT,
        [NB_MULTIPLY] = LIR_MULTIPLY,
        [NB_FLOOR_DIVIDE] = LIR_FLOOR_DIVIDE,
        [NB_REMAINDER] = LIR_REMAINDER,
        [NB_AND] = LIR_AND,
        [NB_OR] = LIR_OR,
        [NB_XOR] = LIR_XOR,
        [NB_LSHIFT] = LIR_SHIFT_LEFT,
        [NB_RSHIFT] = LIR_SHIFT_RIGHT,
        [NUMBER_NEGATE] = LIR_NEGATE,
        [NUMBER_INVERT] = LIR_INVERT,
        [NUMBER_ABSOLUTE] = LIR_ABSOLUTE,
    };
    if (operation == NUMBER_CONVERT) {
        Ref float_operand = load_as_float(l, 0, false);
        Id result = _PyLower_NewNumber(l, &PyLong_Type);
        GUARD(FLOAT_TO_INT, get_raw_ref(result), float_operand);
        return result;
    }
    bool is_binary = operation < NUMBER_NEGATE;
    Ref left =
        _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, is_binary), true);
    Ref right = is_binary
                    ? _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, 0), true)
                    : 0;
    if (operation == NB_REMAINDER) {
        guard_remainder_is_new(l, left, right);
    }
    if (operation == NB_POWER) {
        GUARD(IF_IS_NOT, right, 0, .a = 2);
        operation = NB_MULTIPLY;
        right = left;
    }
    if ((operation == NB_ADD || operation == NB_MULTIPLY) &&
        VALUE(left / 2)->constant)
    {
        Ref constant = left;
        left = right;
        right = constant;
    }
    Id result = _PyLower_CopyNumber(l, &PyLong_Type, left);
    int64_t constant;
    if (!is_binary || !is_small_constant(l, right / 2, &constant) ||
        !emit_constant_operation(l, operation, get_raw_ref(result), constant))
    {
        bool is_infallible =
            operation == NB_AND || operation == NB_OR || operation == NB_XOR;
        _PyLower_EmitWithOperands(
            l, opcodes[operation], get_raw_ref(result), right,
            (_PyJitLirInstruction){.target = is_infallible ? 0 : GUARD_EXIT});
    }
    return result;
}

static Id
lower_float_operation(Lowering *l, int operation, int int_mask)
{
    static const uint8_t opcodes[] = {
        [NB_ADD] = LIR_ADD_FLOAT,
        [NB_SUBTRACT] = LIR_SUBTRACT_FLOAT,
        [NB_MULTIPLY] = LIR_MULTIPLY_FLOAT,
        [NB_TRUE_DIVIDE] = LIR_DIVIDE_FLOAT,
        [NUMBER_NEGATE] = LIR_NEGATE_FLOAT,
        [NUMBER_ABSOLUTE] = LIR_ABSOLUTE_FLOAT,
        [NUMBER_SQUARE_ROOT] = LIR_SQUARE_ROOT,
    };
    bool is_binary = operation < NUMBER_NEGATE;
    Ref left = is_binary ? load_as_float(l, 1, int_mask & LEFT_IS_INT)
                         : load_as_float(l, 0, int_mask & RIGHT_IS_INT);
    Ref right = is_binary ? load_as_float(l, 0, int_mask & RIGHT_IS_INT) : 0;
    Id result = _PyLower_CopyNumber(l, &PyFloat_Type, left);
    if (operation != NUMBER_CONVERT) {
        bool can_fail =
            operation == NB_TRUE_DIVIDE || operation == NUMBER_SQUARE_ROOT;
        _PyLower_EmitWithOperands(
            l, opcodes[operation], get_raw_ref(result), right,
            (_PyJitLirInstruction){.target = can_fail ? GUARD_EXIT : 0});
    }
    return result;
}

/* Conditions */

static void
emit_branch(Lowering *l, Branch branch, _PyJitLabel target)
{
    _PyLower_EmitWithOperands(
        l, branch.opcode, branch.first, branch.second,
        (_PyJitLirInstruction){branch.a, .target = target});
}

static void
push_known_bool(Lowering *l, int pop_count, bool result)
{
    _PyLower_ReplaceOperands(
        l, pop_count, _PyLower_NewConstant(l, result ? Py_True : Py_False));
}

/* A condition whose result is guarded later is fused with that guard. */
static void
lower_condition(Lowering *l, const _PyJitUop *uop, int pop_count,
                Branch if_true, Branch if_false)
{
    if (uop->flags & (UOP_EXPECTS_TRUE | UOP_EXPECTS_FALSE)) {
        bool expected = uop->flags & UOP_EXPECTS_TRUE;
        emit_branch(l, expected ? if_false : if_true, GUARD_EXIT);
        push_known_bool(l, pop_count, expected);
        return;
    }
    Id result = _PyLower_NewValue(l, VALUE_OBJECT, &PyBool_Type);
    _PyJitLabel done = new_label(l);
    _PyLower_AllocateRegister(l, get_boxed_ref(result));
    EMIT_LIR(CONSTANT, get_boxed_ref(result), 0, .a = (uintptr_t)Py_True);
    emit_branch(l, if_true, done);
    EMIT_LIR(CONSTANT, get_boxed_ref(result), 0, .a = (uintptr_t)Py_False);
    bind_label(l, done);
    _PyLower_ReplaceOperands(l, pop_count, result);
}

#  define LESS COMPARISON_LESS_THAN
#  define GREATER COMPARISON_GREATER_THAN
#  define EQUAL COMPARISON_EQUALS
#  define UNORDERED COMPARISON_UNORDERED
#  define ANY_OUTCOME (LESS | GREATER | EQUAL | UNORDERED)

static int
swap_outcomes(int outcomes)
{
    return (outcomes & (EQUAL | UNORDERED)) | (outcomes & LESS ? GREATER : 0) |
           (outcomes & GREATER ? LESS : 0);
}

static Branch
make_int_branch(Lowering *l, int outcomes, Ref left, Ref right)
{
    int64_t bound;
    outcomes &= ~UNORDERED;
    if (is_small_constant(l, right / 2, &bound)) {
        return outcomes == EQUAL ? (Branch){LIR_IF_IS, left, 0, bound}
               : outcomes == (LESS | GREATER)
                   ? (Branch){LIR_IF_IS_NOT, left, 0, bound}
               : outcomes & LESS ? (Branch){LIR_IF_BELOW, left, 0,
                                            bound + !!(outcomes & EQUAL)}
                                 : (Branch){LIR_IF_ABOVE, left, 0,
                                            bound - !!(outcomes & EQUAL)};
    }
    if (is_small_constant(l, left / 2, &bound) ||
        (outcomes & (LESS | GREATER)) == GREATER)
    {
        return make_int_branch(l, swap_outcomes(outcomes), right, left);
    }
    return (Branch){outcomes == EQUAL  ? LIR_IF_EQUAL
                    : outcomes == LESS ? LIR_IF_LESS
                    : outcomes & EQUAL ? LIR_IF_LESS_EQUAL
                                       : LIR_IF_NOT_EQUAL,
                    left, right};
}

static Branch
make_float_branch(int outcomes, Ref left, Ref right)
{
    static const uint8_t opcodes[ANY_OUTCOME + 1] = {
        [LESS] = LIR_IF_FLOAT_LESS,
        [LESS | EQUAL] = LIR_IF_FLOAT_LESS_EQUAL,
        [EQUAL] = LIR_IF_FLOAT_EQUAL,
        [ANY_OUTCOME - LESS] = LIR_IF_FLOAT_NOT_LESS,
        [GREATER | UNORDERED] = LIR_IF_FLOAT_NOT_LESS_EQUAL,
        [ANY_OUTCOME - EQUAL] = LIR_IF_FLOAT_NOT_EQUAL,
    };
    return opcodes[outcomes]
               ? (Branch){opcodes[outcomes], left, right}
               : (Branch){opcodes[swap_outcomes(outcomes)], right, left};
}

static Branch
make_number_branch(Lowering *l, int outcomes, int int_mask, Ref left,
                   Ref right)
{
    return int_mask == BOTH_ARE_INTS
               ? make_int_branch(l, outcomes, left, right)
               : make_float_branch(outcomes, left, right);
}

static void
lower_comparison(Lowering *l, const _PyJitUop *uop)
{
    int outcomes = (int)uop->operand, int_mask = (int)uop->operand2;
    Ref operands[2];
    for (int depth = 1; depth >= 0; depth--) {
        operands[depth] =
            int_mask == BOTH_ARE_INTS
                ? _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, depth), true)
                : load_as_float(l, depth,
                                int_mask &
                                    (depth ? LEFT_IS_INT : RIGHT_IS_INT));
    }
    Branch if_false = make_number_branch(l, ANY_OUTCOME - outcomes, int_mask,
                                         operands[1], operands[0]);
    if (uop->opcode == _GUARD_ORDER) {
        emit_branch(l, if_false, GUARD_EXIT);
    }
    else {
        lower_condition(l, uop, 2,
                        make_number_branch(l, outcomes, int_mask, operands[1],
                                           operands[0]),
                        if_false);
    }
}

static void
lower_identity_test(Lowering *l, const _PyJitUop *uop)
{
    Id left = _PyLower_GetOperand(l, 1), right = _PyLower_GetOperand(l, 0);
    const Value *left_value = VALUE(left), *right_value = VALUE(right);
    if (left == right || is_virtual(l, left) || is_virtual(l, right) ||
        (left_value->constant && right_value->constant) ||
        (left_value->type && right_value->type &&
         left_value->type != right_value->type))
    {
        push_known_bool(l, 2,
                        (left == right ||
                         (left_value->constant &&
                          left_value->constant == right_value->constant)) !=
                            uop->oparg);
        return;
    }
    Branch same = {LIR_IF_EQUAL, _PyLower_MaterializeValue(l, left),
                   _PyLower_MaterializeValue(l, right)},
           distinct = same;
    distinct.opcode = LIR_IF_NOT_EQUAL;
    lower_condition(l, uop, 2, uop->oparg ? distinct : same,
                    uop->oparg ? same : distinct);
}

static void
lower_nonzero_test(Lowering *l, const _PyJitUop *uop, Ref word)
{
    lower_condition(l, uop, 1, (Branch){LIR_IF_NOT_NULL, word},
                    (Branch){LIR_IF_NULL, word});
}

static void
lower_logical_not(Lowering *l, const _PyJitUop *uop)
{
    Id id = _PyLower_GetOperand(l, 0);
    if (VALUE(id)->constant != NULL) {
        push_known_bool(l, 1, VALUE(id)->constant == Py_False);
        return;
    }
    VALUE(id)->type = &PyBool_Type;
    lower_condition(
        l, uop, 1,
        (Branch){LIR_IF_IS, get_boxed_ref(id), 0, (uintptr_t)Py_False},
        (Branch){LIR_IF_IS_NOT, get_boxed_ref(id), 0, (uintptr_t)Py_False});
}

static Id
load_length(Lowering *l, int offset)
{
    Id container = _PyLower_GetOperand(l, 0),
       length = _PyLower_NewNumber(l, &PyLong_Type);
    if (is_virtual(l, container)) {
        int field_count = _PyLower_CountFields(l, container);
        EMIT_LIR(SMALL_CONSTANT, get_raw_ref(length), 0,
                 .a = VALUE(container)->type == &PyDict_Type ? field_count / 2
                                                             : field_count);
    }
    else {
        EMIT_LIR(LOAD_FIELD, get_raw_ref(length), get_boxed_ref(container),
                 .a = offset);
    }
    return length;
}

bool
_PyLower_LowerNumberUop(Lowering *l, const _PyJitUop *uop)
{
    switch (uop->opcode) {
        case _INT_OPERATION:
            push_number(l, uop->oparg,
                        lower_int_operation(l, (int)uop->operand));
            break;
        case _FLOAT_OPERATION:
            push_number(l, uop->oparg,
                        lower_float_operation(l, (int)uop->operand,
                                              (int)uop->operand2));
            break;
        case _LOAD_LENGTH:
            push_number(l, uop->oparg, load_length(l, (int)uop->operand));
            break;
        case _COMPARE_NUMBERS:
        case _GUARD_ORDER:
            lower_comparison(l, uop);
            break;
        case _GUARD_BELOW_DIVISOR:
            guard_below_divisor(l);
            break;
        case _GUARD_SIGN:
            emit_branch(l,
                        (Branch){uop->oparg ? LIR_IF_ABOVE : LIR_IF_BELOW,
                                 _PyLower_UnboxNumber(
                                     l, _PyLower_GetOperand(l, 0), true),
                                 0, -uop->oparg},
                        GUARD_EXIT);
            break;
        case _IS_OP:
            lower_identity_test(l, uop);
            break;
        case _UNARY_NOT:
            lower_logical_not(l, uop);
            break;
        case _INT_IS_TRUE:
            lower_nonzero_test(
                l, uop,
                _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, 0), true));
            break;
        case _HAS_LENGTH:
            lower_nonzero_test(l, uop,
                               get_raw_ref(load_length(l, (int)uop->operand)));
            break;
        default:
            return false;
    }
    return true;
}

#endif /* _Py_JIT */
