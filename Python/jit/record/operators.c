/* Records arithmetic, comparisons and truth tests. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"
#  include "pycore_typeobject.h"

int
_PyRecorder_GuardNumbers(Recorder *r, int count)
{
    int int_flags = 0;
    for (int depth = count - 1; depth >= 0; depth--) {
        guard_builtin_type(r, depth);
        int_flags |= is_int(get_runtime_value(r, depth))
                         ? (depth ? LEFT_IS_INT : RIGHT_IS_INT)
                         : 0;
    }
    return int_flags;
}

static bool
are_numbers(Recorder *r)
{
    return is_number(get_runtime_value(r, 0)) &&
           is_number(get_runtime_value(r, 1));
}

/* In stock, `a % b` returns the object `a` if `b` is larger and has several
   digits. A copy would use additional memory unless `a` is a temporary. */
static bool
returns_dividend(Recorder *r)
{
    int64_t dividend, divisor;
    return PyLong_CheckExact(get_runtime_value(r, 1)) &&
           _PyJit_UnboxInt(get_runtime_value(r, 1), &dividend) &&
           _PyJit_UnboxInt(get_runtime_value(r, 0), &divisor) &&
           _PyJit_RemainderIsDividend(dividend, divisor) &&
           (Py_REFCNT(get_runtime_value(r, 1)) > 1 ||
            get_guard_chain_depth(r) > 0);
}

bool
_PyRecorder_RecordArithmetic(Recorder *r, int operation)
{
    int int_flags = _PyRecorder_GuardNumbers(r, 2);
    bool is_bitwise =
        operation == NB_AND || operation == NB_OR || operation == NB_XOR;
    bool needs_intrinsic =
        int_flags == BOTH_ARE_INTS
            ? is_bitwise && PyBool_Check(get_runtime_value(r, 0)) &&
                  PyBool_Check(get_runtime_value(r, 1))
            : operation == NB_POWER || operation == NB_REMAINDER ||
                  operation == NB_FLOOR_DIVIDE;
    if (needs_intrinsic) {
        EMIT_INTRINSIC(ApplyPureOperator, 2, operation);
    }
    else if (int_flags == BOTH_ARE_INTS && operation == NB_REMAINDER &&
             returns_dividend(r))
    {
        EMIT(_GUARD_BELOW_DIVISOR, 0, 0);
        EMIT(_KEEP_OPERAND, 2, 1);
    }
    else if (int_flags == BOTH_ARE_INTS && operation != NB_TRUE_DIVIDE) {
        EMIT(_INT_OPERATION, 2, operation);
    }
    else {
        EMIT2(_FLOAT_OPERATION, 2, operation, int_flags);
    }
    return true;
}

/* Whether the instruction adds to the local variable that the next instruction
   stores to. */
static bool
adds_to_local(Recorder *r)
{
    return r->oparg % NB_INPLACE_ADD == NB_ADD &&
           r->next->op.code == STORE_FAST &&
           _PyFrame_LoadSlot(r->frame, r->next->op.arg) ==
               get_runtime_value(r, 1);
}

/* Stock appends to a str in a local variable in place, whichever types the
   site saw first. Copying would make a loop of such additions quadratic. */
static bool
append_to_local_string(Recorder *r)
{
    if (!adds_to_local(r) || !PyUnicode_CheckExact(get_runtime_value(r, 1)) ||
        !PyUnicode_CheckExact(get_runtime_value(r, 0)))
    {
        return false;
    }
    guard_builtin_type(r, 1);
    guard_builtin_type(r, 0);
    EMIT(_APPEND_TO_LOCAL_STRING, r->next->op.arg, 0);
    r->next++;
    return true;
}

bool
_PyRecorder_RecordGenericBinaryOperator(Recorder *r)
{
    if (append_to_local_string(r)) {
        return true;
    }
    if (adds_to_local(r)) {
        EMIT(_GUARD_TYPE_IS_NOT,
             !PyUnicode_CheckExact(get_runtime_value(r, 1)), &PyUnicode_Type);
    }
    return _PyRecorder_ExpandOpcode(r, BINARY_OP);
}

static bool
record_sequence_operator(Recorder *r, int operation)
{
    PyObject *left = get_runtime_value(r, 1), *right = get_runtime_value(r, 0);
    bool is_concatenation =
        operation == NB_ADD && Py_IS_TYPE(right, Py_TYPE(left));
    if (!JIT_ON(quiet_operations) ||
        !(is_concatenation ||
          (r->oparg == NB_MULTIPLY && PyLong_CheckExact(right))))
    {
        return false;
    }
    guard_builtin_type(r, 1);
    guard_builtin_type(r, 0);
    if (is_concatenation && PyUnicode_CheckExact(left)) {
        EMIT_INTRINSIC(ConcatenateStrings, 2, 0);
    }
    else {
        EMIT_INTRINSIC(ApplyPureOperator, 2, r->oparg);
    }
    return true;
}

static bool
has_sequence_operators(PyTypeObject *type)
{
    PySequenceMethods *methods = type->tp_as_sequence;
    return methods != NULL &&
           (methods->sq_concat || methods->sq_repeat ||
            methods->sq_inplace_concat || methods->sq_inplace_repeat);
}

/* Inlines the left operand's method `name`, unless the right operand's
   reflected method has priority. */
static bool
inline_operator(Recorder *r, PyObject *name, int shim)
{
    PyTypeObject *left = get_runtime_type(r, 1),
                 *right = get_runtime_type(r, 0);
    return (left == right || !PyType_IsSubtype(right, left)) &&
           guard_type(r, 0) &&
           _PyRecorder_InlineSpecialMethod(r, name, 2, shim, 1, 0);
}

static bool
record_binary_operator(Recorder *r)
{
    int operation = r->oparg % NB_INPLACE_ADD;
    PyObject *left = get_runtime_value(r, 1);
    if (are_numbers(r)) {
        return _PyRecorder_RecordArithmetic(r, operation);
    }
    if (PyUnicode_CheckExact(left) || is_list_or_tuple(left)) {
        return append_to_local_string(r) ||
               record_sequence_operator(r, operation);
    }
    const _PyJitOperator *op = _PyJit_GetOperator(operation);
    if (op->symbol == NULL || has_sequence_operators(Py_TYPE(left)) ||
        has_sequence_operators(get_runtime_type(r, 0)))
    {
        return false;
    }
    /* The operator of an int or a float returns NotImplemented for other
       types. */
    if (is_number(left)) {
        guard_builtin_type(r, 1);
        return !PyLong_Check(get_runtime_value(r, 0)) &&
               !PyFloat_Check(get_runtime_value(r, 0)) &&
               _PyRecorder_InlineSpecialMethod(r, op->reflected, 2,
                                               SHIM_REFLECTED, 0, 1);
    }
    return operation != r->oparg &&
                   _PyJit_GetNumberSlot(Py_TYPE(left), op->in_place_slot)
               ? inline_operator(r, op->in_place, SHIM_IN_PLACE)
               : inline_operator(r, op->name, SHIM_BINARY);
}

/* If the left operand inherits the method from object, != delegates to its
   __eq__, and an ordering comparison to the right operand. */
static bool
inline_comparison(Recorder *r, int comparison)
{
    PyObject *const names[] = {&_Py_ID(__lt__), &_Py_ID(__le__),
                               &_Py_ID(__eq__), &_Py_ID(__ne__),
                               &_Py_ID(__gt__), &_Py_ID(__ge__)};
    PyObject *name = names[comparison];
    if (_PyType_Lookup(get_runtime_type(r, 1), name) !=
        _PyType_Lookup(&PyBaseObject_Type, name))
    {
        return inline_operator(r, name, SHIM_COMPARE);
    }
    if (comparison == Py_NE) {
        return inline_operator(r, names[Py_EQ], SHIM_UNEQUAL);
    }
    return comparison != Py_EQ &&
           get_runtime_type(r, 0) == get_runtime_type(r, 1) &&
           guard_type(r, 1) &&
           _PyRecorder_InlineSpecialMethod(r, names[_Py_SwappedOp[comparison]],
                                           2, SHIM_SWAPPED, 0, 1);
}

static bool
record_comparison(Recorder *r)
{
    int comparison = r->oparg >> 5;
    PyTypeObject *left = get_runtime_type(r, 1),
                 *right = get_runtime_type(r, 0);
    bool tests_equality = comparison == Py_EQ || comparison == Py_NE;
    if (are_numbers(r)) {
        EMIT2(_COMPARE_NUMBERS, 0, r->oparg & 15,
              _PyRecorder_GuardNumbers(r, 2));
    }
    else if (tests_equality && compares_by_identity(left) &&
             compares_by_identity(right))
    {
        if (!guard_type(r, 1) || !guard_type(r, 0)) {
            return false;
        }
        EMIT(_IS_OP, comparison == Py_NE, 0);
    }
    else if (left->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        return inline_comparison(r, comparison);
    }
    else if ((left == &PyUnicode_Type || left == &PyTuple_Type) &&
             right == left && JIT_ON(quiet_operations))
    {
        guard_builtin_type(r, 1);
        guard_builtin_type(r, 0);
        if (left == &PyTuple_Type) {
            EMIT_INTRINSIC(CompareTuples, 2, r->oparg);
        }
        else {
            EMIT_INTRINSIC(CompareStrings, 2, comparison);
        }
    }
    else if (tests_equality && JIT_ON(quiet_operations)) {
        EMIT_INTRINSIC(CompareKeys, 2, comparison == Py_NE);
    }
    else {
        return false;
    }
    return true;
}

static bool
record_truth_test(Recorder *r)
{
    PyTypeObject *type = get_runtime_type(r, 0);
    size_t length_offset = _PyRecorder_FindInheritedLength(type);
    if (type == &PyBool_Type) {
        guard_builtin_type(r, 0);
    }
    else if (get_runtime_value(r, 0) == Py_None) {
        EMIT(_GUARD_IS, 0, Py_None);
        EMIT(_REPLACE_WITH_CONST, 1, Py_False);
    }
    else if (type == &PyLong_Type) {
        guard_builtin_type(r, 0);
        EMIT(_INT_IS_TRUE, 0, 0);
    }
    else if (type->tp_as_number && type->tp_as_number->nb_bool) {
        return _PyRecorder_InlineSpecialMethod(r, &_Py_ID(__bool__), 1,
                                               SHIM_BOOL, 0, -1);
    }
    else if (!guard_type(r, 0)) {
        return false;
    }
    else if (length_offset != 0) {
        EMIT(_HAS_LENGTH, 0, length_offset);
    }
    else if (!_PyRecorder_InheritsMethod(type, &_Py_ID(__len__),
                                         &PyBaseObject_Type))
    {
        return _PyRecorder_InlineSpecialMethod(r, &_Py_ID(__len__), 1,
                                               SHIM_NONEMPTY, 0, -1);
    }
    else {
        EMIT(_REPLACE_WITH_CONST, 1, Py_True);
    }
    return true;
}

static bool
record_unary_operator(Recorder *r, int operation)
{
    bool is_float = PyFloat_CheckExact(get_runtime_value(r, 0));
    if (!is_float && !PyLong_CheckExact(get_runtime_value(r, 0))) {
        return _PyRecorder_InlineSpecialMethod(r,
                                               operation == NUMBER_NEGATE
                                                   ? &_Py_ID(__neg__)
                                                   : &_Py_ID(__invert__),
                                               1, SHIM_PLAIN, 0, -1);
    }
    guard_builtin_type(r, 0);
    EMIT(is_float ? _FLOAT_OPERATION : _INT_OPERATION, 1, operation);
    return true;
}

bool
_PyRecorder_RecordOperator(Recorder *r)
{
    switch (r->opcode) {
        case BINARY_OP:
            return record_binary_operator(r);
        case COMPARE_OP:
            return record_comparison(r);
        case TO_BOOL:
            return record_truth_test(r);
        case UNARY_NEGATIVE:
            return record_unary_operator(r, NUMBER_NEGATE);
        case UNARY_INVERT:
            return record_unary_operator(r, NUMBER_INVERT);
        default:
            return false;
    }
}

#endif /* _Py_JIT */
