/* Lowers calls of intrinsics. Those that only combine their operands create a
   virtual object instead. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "pycore_instance.h"
#  include "jit/lower/lowering.h"

Id
_PyLower_CallIntrinsic(Lowering *l, const _PyJitIntrinsic *intrinsic,
                       uintptr_t extra, const Id *operands, int count)
{
    Ref arguments[JIT_ARGUMENTS];
    for (int i = 0; i < count; i++) {
        arguments[i] = _PyLower_MaterializeValue(l, operands[i]);
    }
    if (intrinsic->flags & INTRINSIC_MUTATES) {
        _PyLower_PromoteBorrows(l, 0);
    }
    if (!(intrinsic->flags & INTRINSIC_TRACKS_NOTHING)) {
        _PyLower_ReservePositions(l);
    }
    l->state.needs_poll |= !(intrinsic->flags & INTRINSIC_BOUNDED_TIME);
    bool is_borrowed = intrinsic->flags & INTRINSIC_BORROWS;
    Id result = is_borrowed
                    ? _PyLower_NewBorrowedValue(l, operands[0], true)
                    : _PyLower_NewOwnedValue(l, intrinsic->result_type);
    if (count <= JIT_REGISTER_ARGUMENTS &&
        (intrinsic->arity >= 0 || extra == (uintptr_t)count))
    {
        _PyLower_CallWithRegisters(l, intrinsic->call, extra, arguments, count,
                                   get_boxed_ref(result));
    }
    else {
        _PyLower_CallHelper(l, intrinsic->run, extra, arguments, count,
                            get_boxed_ref(result));
    }
    /* The intrinsic has had its side effects, so fail_guards must not force
       this exit. */
    EMIT_LIR(IF_NULL, get_boxed_ref(result), 0,
             .target = _PyLower_EmitExit(l, EXIT_GUARD, l->resume, false));
    if (is_borrowed && count > 2 && _PyJit_IsCounted(VALUE(operands[2]))) {
        _PyLower_SetOwnedCount(l, result, 1);
    }
    return result;
}

static void
emit_intrinsic_call(Lowering *l, const _PyJitUop *uop,
                    const _PyJitIntrinsic *intrinsic, uintptr_t extra,
                    const Id *operands, int count)
{
    Id result = _PyLower_CallIntrinsic(l, intrinsic, extra, operands, count);
    if (uop->opcode == _RUN_INTRINSIC) {
        _PyLower_ReplaceOperands(l, uop->oparg, result);
        return;
    }
    _PyLower_ReleaseReference(l, _PyLower_NewReference(l, result));
    _PyLower_ReplaceOperands(l, uop->oparg, 0);
}

static const int slice_fields[] = {offsetof(PySliceObject, start),
                                   offsetof(PySliceObject, stop),
                                   offsetof(PySliceObject, step)};

static void
make_slice(Lowering *l, int count)
{
    Id slice = _PyLower_NewValue(l, VALUE_VIRTUAL, &PySlice_Type);
    for (int i = 0; i < 3; i++) {
        _PyLower_AddField(l, slice, slice_fields[i],
                          i < count ? _PyLower_GetOperand(l, count - 1 - i)
                                    : _PyLower_NewConstant(l, Py_None));
    }
    _PyLower_ReplaceOperands(l, count, slice);
}

static bool
lower_slice_subscript(Lowering *l, const _PyJitUop *uop)
{
    if (!is_virtual(l, _PyLower_GetOperand(l, 0))) {
        return false;
    }
    Id operands[4] = {_PyLower_GetOperand(l, 1)};
    for (int i = 0; i < 3; i++) {
        operands[1 + i] =
            _PyLower_GetField(l, _PyLower_GetOperand(l, 0), slice_fields[i]);
    }
    emit_intrinsic_call(l, uop, &_PyJit_GetSlice, 4, operands, 4);
    return true;
}

/* Passes the second stack item, followed by the items of the virtual tuple on
   top. */
static bool
call_with_items(Lowering *l, const _PyJitUop *uop)
{
    Id tuple = _PyLower_GetOperand(l, 0),
       operands[JIT_ARGUMENTS] = {_PyLower_GetOperand(l, 1)};
    if (!is_virtual(l, tuple) || VALUE(tuple)->type != &PyTuple_Type) {
        return false;
    }
    int count = 1 + _PyLower_CountFields(l, tuple);
    for (int i = 1; i < count; i++) {
        operands[i] = _PyLower_GetField(l, tuple, TUPLE_ITEM_OFFSET(i - 1));
    }
    bool is_search = uop->operand == (uintptr_t)&_PyJit_ContainsInSequence;
    emit_intrinsic_call(
        l, uop, is_search ? &_PyJit_ContainsInItems : &_PyJit_IsInstanceOfAny,
        is_search ? 2 * (uintptr_t)count + uop->operand2 : (uintptr_t)count,
        operands, count);
    return true;
}

static bool
compare_virtual_tuples(Lowering *l, const _PyJitUop *uop)
{
    Id tuples[] = {_PyLower_GetOperand(l, 1), _PyLower_GetOperand(l, 0)},
       operands[JIT_ARGUMENTS] = {0};
    if (!is_virtual(l, tuples[0]) || !is_virtual(l, tuples[1])) {
        return false;
    }
    int length = _PyLower_CountFields(l, tuples[0]);
    if (length != _PyLower_CountFields(l, tuples[1]) ||
        2 * length > JIT_ARGUMENTS)
    {
        return false;
    }
    for (int i = 0; i < 2 * length; i++) {
        operands[i] = _PyLower_GetField(l, tuples[i / length],
                                        TUPLE_ITEM_OFFSET(i % length));
    }
    emit_intrinsic_call(l, uop, &_PyJit_CompareItems,
                        (uintptr_t)length << 8 | uop->operand2, operands,
                        2 * length);
    return true;
}

/* The recorder has ensured that the function gets the frame's builtins. */
static bool
make_function(Lowering *l, PyObject *globals)
{
    Id code = _PyLower_GetOperand(l, 0);
    if (VALUE(code)->constant == NULL) {
        return false;
    }
    PyObject *builtins =
        _PyEval_BuiltinsFromGlobals(_PyThreadState_GET(), globals);
    Id function = _PyLower_NewValue(l, VALUE_VIRTUAL, &PyFunction_Type);
    VALUE(function)->code = (PyCodeObject *)VALUE(code)->constant;
    _PyLower_AddField(l, function, offsetof(PyFunctionObject, func_code),
                      code);
    _PyLower_AddField(l, function, offsetof(PyFunctionObject, func_globals),
                      _PyLower_NewConstant(l, globals));
    _PyLower_AddField(l, function, offsetof(PyFunctionObject, func_builtins),
                      _PyLower_NewConstant(l, builtins));
    _PyLower_ReplaceOperands(l, 1, function);
    return true;
}

static bool
set_closure(Lowering *l, int offset)
{
    Id function = _PyLower_GetOperand(l, 0);
    if (offset != offsetof(PyFunctionObject, func_closure) ||
        !is_virtual(l, function))
    {
        return false;
    }
    _PyLower_AddField(l, function, offset, _PyLower_GetOperand(l, 1));
    _PyLower_ReplaceOperands(l, 2, function);
    return true;
}

static bool
make_tuple_subclass(Lowering *l, PyTypeObject *type, int pop_count)
{
    Id source = _PyLower_GetOperand(l, 0), items[JIT_ARGUMENTS];
    if (!is_virtual(l, source) || !_PyInstance_TypeIsBareTuple(type)) {
        return false;
    }
    int count = _PyLower_CountFields(l, source);
    for (int i = 0; i < count; i++) {
        items[i] = _PyLower_NewReference(
            l, _PyLower_LoadImmutableField(l, source, TUPLE_ITEM_OFFSET(i)));
    }
    _PyLower_ReplaceOperands(l, pop_count,
                             _PyLower_NewContainer(l, type, items, count));
    return true;
}

/* Returns false if `intrinsic` must be called. */
static bool
fold_intrinsic(Lowering *l, const _PyJitUop *uop,
               const _PyJitIntrinsic *intrinsic)
{
    int extra = (int)uop->operand2;
    if (intrinsic == &_PyJit_GetNextItem) {
        if (extra == 0) {
            return false;
        }
        _PyLower_AdvanceIterator(l, extra);
        return true;
    }
    if (intrinsic == &_PyJit_MakeSlice) {
        make_slice(l, extra);
        return true;
    }
    if (intrinsic == &_PyJit_GetSliceByObject) {
        return lower_slice_subscript(l, uop);
    }
    if (intrinsic == &_PyJit_ContainsInSequence ||
        intrinsic == &_PyJit_IsInstance)
    {
        return call_with_items(l, uop);
    }
    if (intrinsic == &_PyJit_CompareTuples) {
        return compare_virtual_tuples(l, uop);
    }
    if (intrinsic == &_PyJit_MakeRange) {
        return _PyLower_MakeRange(l, extra, uop->oparg);
    }
    if (intrinsic == &_PyJit_GetIterator) {
        return _PyLower_MakeIterator(l);
    }
    if (intrinsic == &_PyJit_BuildTupleSubclass) {
        return make_tuple_subclass(l, (PyTypeObject *)uop->operand2,
                                   uop->oparg);
    }
    if (intrinsic == &_PyJit_MakeFunction) {
        return make_function(l, (PyObject *)uop->operand2);
    }
    return intrinsic == &_PyJit_SetFunctionAttribute && set_closure(l, extra);
}

bool
_PyLower_LowerIntrinsicUop(Lowering *l, const _PyJitUop *uop)
{
    if (uop->opcode != _RUN_INTRINSIC && uop->opcode != _STORE_BY_INTRINSIC) {
        return false;
    }
    const _PyJitIntrinsic *intrinsic = (const _PyJitIntrinsic *)uop->operand;
    if (JIT_ON(virtual_objects) && fold_intrinsic(l, uop, intrinsic)) {
        JIT_COUNT(rule_operation_folded);
        return true;
    }
    int count = intrinsic->arity < 0 ? (int)uop->operand2 : intrinsic->arity;
    Id operands[JIT_ARGUMENTS] = {0};
    for (int i = 0; i < count; i++) {
        operands[i] = _PyLower_GetOperand(l, count - 1 - i);
    }
    emit_intrinsic_call(l, uop, intrinsic, uop->operand2, operands, count);
    return true;
}

#endif /* _Py_JIT */
