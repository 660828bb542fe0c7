/* Lowers guards. The fact that a guard proves is stored in the value, so the
   second copy of a loop, and side traces, need not test it again. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/ir/known_facts.h"
#  include "jit/lower/lowering.h"

static _PyJitKnownFacts
get_known_facts(const Value *value)
{
    return (_PyJitKnownFacts){value->constant, value->type, value->code,
                              .is_null = value->kind == VALUE_NULL,
                              .is_not_null =
                                  !(value->facts & FACT_MAYBE_NULL)};
}

/* False if a guard for `type` is to be treated as failed. That is always safe,
   and keeps the code after the guard from reading the value with the wrong
   layout. Only a new __class__ could make the guard pass for a constant. */
static bool
may_have_type(Lowering *l, Id id, PyTypeObject *type)
{
    const Value *value = VALUE(id);
    _PyJitTristate has_type = _PyJit_TestType(get_known_facts(value), type);
    if (has_type != TRISTATE_UNKNOWN) {
        return has_type == TRISTATE_TRUE;
    }
    if (value->constant != NULL) {
        return Py_IS_TYPE(value->constant, type);
    }
    /* An unboxed value of unknown type is an int or a bool. */
    return !_PyLower_HasLocation(l, get_raw_ref(id)) || type == &PyLong_Type ||
           type == &PyBool_Type;
}

void
_PyLower_GuardType(Lowering *l, Id id, PyTypeObject *type)
{
    Value *value = VALUE(id);
    _PyLower_ExitUnless(l, may_have_type(l, id, type));
    if (value->type == NULL) {
        GUARD(IF_TYPE_IS_NOT, get_boxed_ref(id), 0, .a = (uintptr_t)type);
        value->type = type;
        value->facts &= ~FACT_MAYBE_NULL;
    }
}

static void
guard_type_is_not(Lowering *l, Id id, PyTypeObject *type)
{
    if (VALUE(id)->type != NULL) {
        _PyLower_ExitUnless(l, VALUE(id)->type != type);
        return;
    }
    Ref actual_type = get_boxed_ref(_PyLower_NewValue(l, VALUE_SCRATCH, NULL));
    _PyLower_LoadToRegister(l, get_boxed_ref(id));
    _PyLower_AllocateRegister(l, actual_type);
    EMIT_LIR(LOAD_FIELD, actual_type, get_boxed_ref(id),
             .a = offsetof(PyObject, ob_type));
    GUARD(IF_IS, actual_type, 0, .a = (uintptr_t)type);
}

static void
guard_identity(Lowering *l, Id id, PyObject *constant, bool expects_same)
{
    Value *value = VALUE(id);
    _PyJitTristate is_same =
        _PyJit_TestIdentity(get_known_facts(value), constant);
    /* A virtual object differs from every object that exists. */
    if (is_same != TRISTATE_UNKNOWN || is_virtual(l, id)) {
        _PyLower_ExitUnless(l, (is_same == TRISTATE_TRUE) == expects_same);
        return;
    }
    if (expects_same && constant != NULL) {
        _PyLower_ExitUnless(l, may_have_type(l, id, Py_TYPE(constant)));
    }
    _PyJitLirOpcode opcode =
        constant ? (expects_same ? LIR_IF_IS_NOT : LIR_IF_IS)
                 : (expects_same ? LIR_IF_NOT_NULL : LIR_IF_NULL);
    _PyLower_EmitWithOperands(
        l, opcode, _PyLower_MaterializeValue(l, id), 0,
        (_PyJitLirInstruction){(uintptr_t)constant, .target = GUARD_EXIT});
    if (expects_same) {
        value->constant = constant;
        value->kind = constant ? VALUE_OBJECT : VALUE_NULL;
        value->type = constant && _PyJit_TypeIsPermanent(Py_TYPE(constant))
                          ? Py_TYPE(constant)
                          : value->type;
    }
    if (expects_same || constant == NULL) {
        value->facts &= ~FACT_MAYBE_NULL;
    }
}

void
_PyLower_GuardWord(Lowering *l, Id id, int offset, uintptr_t expected)
{
    if (is_virtual(l, id)) {
        assert(_PyJit_IsTupleType(VALUE(id)->type));
        _PyLower_ExitUnless(l, (uintptr_t)_PyLower_CountFields(l, id) ==
                                   expected);
    }
    else if (VALUE(id)->constant != NULL) {
        _PyLower_ExitUnless(
            l, (uintptr_t)FIELD_AT(VALUE(id)->constant, offset) == expected);
    }
    else {
        GUARD(IF_FIELD_IS_NOT, get_boxed_ref(id), 0, .a = offset,
              .b = expected);
    }
}

static void
guard_function(Lowering *l, Id id, PyCodeObject *code)
{
    _PyLower_GuardType(l, id, &PyFunction_Type);
    if (_PyJit_TestCode(get_known_facts(VALUE(id)), code) != TRISTATE_TRUE) {
        _PyLower_ExitUnless(l, !is_virtual(l, id));
        GUARD(IF_FIELD_IS_NOT, get_boxed_ref(id), 0,
              .a = offsetof(PyFunctionObject, func_code),
              .b = (uintptr_t)code);
        GUARD(IF_FIELD_IS_NOT, get_boxed_ref(id), 0,
              .a = offsetof(PyFunctionObject, vectorcall),
              .b = (uintptr_t)_PyFunction_Vectorcall);
        VALUE(id)->code = code;
    }
}

/* Each pair of these may be one object, and so needs a test. */
#  define MAX_TESTED_VALUES 3

/* Collects the values that the slots from `first` on may deallocate. Returns
   their number, or -1 if only the generic form can test them. A stack item
   that is NULL has been guarded. */
static int
list_last_references(Lowering *l, int first, Id *ids)
{
    int count = 0, end = TOP_FRAME->top;
    for (int slot = first; slot < end; slot++) {
        _PyLower_GetSlot(l, slot);
    }
    for (int slot = first; slot < end; slot++) {
        Id id = l->state.slots[slot];
        const Value *value = VALUE(id);
        int use_count = 0;
        for (int other = slot; other < end; other++) {
            use_count += l->state.slots[other] == id;
        }
        if (use_count < value->reference_count ||
            _PyJit_TypeIsAtomic(value->type) ||
            (!is_virtual(l, id) &&
             (value->owned_count == 0 || !_PyJit_IsCounted(value))))
        {
            continue;
        }
        if (is_virtual(l, id) || count == MAX_TESTED_VALUES ||
            ((value->facts & FACT_MAYBE_NULL) && l->uop->operand > 0))
        {
            return -1;
        }
        ids[count++] = id;
    }
    return count;
}

static void
guard_shared(Lowering *l, const _PyJitUop *uop)
{
    int frame_count = (int)uop->operand;
    Id ids[MAX_TESTED_VALUES];
    /* Only the slots of the innermost materialized frame can be loaded. */
    int count =
        frame_count > 1 && is_top_frame_materialized(l) ? -1
        : frame_count > 0
            ? list_last_references(l, TOP_FRAME[1 - frame_count].base, ids)
            : list_last_references(l, TOP_FRAME->top - uop->oparg, ids);
    if (count < 0) {
        _PyLower_LowerGenericUop(l, uop);
    }
    for (int i = 0; i < count; i++) {
        GUARD(IF_REFERENCE_COUNT_IS, get_boxed_ref(ids[i]), 0,
              .a = VALUE(ids[i])->owned_count);
        for (int j = 0; j < i; j++) {
            GUARD(IF_EQUAL, get_boxed_ref(ids[i]), get_boxed_ref(ids[j]));
        }
    }
}

static void
guard_values(Lowering *l, Id id, int expected_facts)
{
    int missing = is_virtual(l, id) ? 0 : expected_facts & ~VALUE(id)->facts;
    if (missing & FACT_NO_DICT) {
        GUARD(IF_HAS_DICT, get_boxed_ref(id), 0);
    }
    if (missing & FACT_VALUES_VALID) {
        GUARD(IF_VALUES_ARE_INVALID, get_boxed_ref(id), 0);
    }
    VALUE(id)->facts |= missing;
}

static void
guard_null_fields(Lowering *l, Id id, PyTypeObject *type,
                  const _PyJitFieldOffsets *fields)
{
    _PyLower_GuardType(l, id, type);
    if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) {
        guard_values(l, id, FACT_VALUES_VALID | FACT_NO_DICT);
    }
    for (int i = 0; i < fields->count; i++) {
        if (is_virtual(l, id)) {
            _PyLower_ExitUnless(
                l, _PyLower_GetField(l, id, fields->offsets[i]) == 0);
        }
        else {
            GUARD(IF_FIELD_IS_SET, get_boxed_ref(id), 0,
                  .a = fields->offsets[i]);
        }
    }
}

static PyObject *
test_keywords(PyObject *dict, PyObject *Py_UNUSED(second),
              PyObject *Py_UNUSED(third), PyObject *Py_UNUSED(fourth),
              uintptr_t keywords)
{
    return _PyJit_HasKeywords(dict, (const _PyJitKeywords *)keywords) ? Py_True
                                                                      : NULL;
}

static PyObject *
test_shadowing(PyObject *op, PyObject *Py_UNUSED(second),
               PyObject *Py_UNUSED(third), PyObject *Py_UNUSED(fourth),
               uintptr_t name)
{
    return _PyJit_LacksAttribute(op, (PyObject *)name) ? Py_True : NULL;
}

static PyObject *
find_getter(PyObject *op, PyObject *Py_UNUSED(second),
            PyObject *Py_UNUSED(third), PyObject *Py_UNUSED(fourth),
            uintptr_t name)
{
    return _PyJit_FindGetter(op, (PyObject *)name);
}

static void
guard_by_helper(Lowering *l, Id id, _PyJitRegisterHelper test, uintptr_t extra,
                PyObject *expected)
{
    Ref argument = _PyLower_MaterializeValue(l, id),
        result = get_boxed_ref(_PyLower_NewValue(l, VALUE_SCRATCH, NULL));
    _PyLower_CallWithRegisters(l, test, extra, &argument, 1, result);
    GUARD(IF_IS_NOT, result, 0, .a = (uintptr_t)expected);
}

/* A virtual object has no dict, but may have the name in its inline values. */
static void
guard_not_shadowed(Lowering *l, Id id, uintptr_t name)
{
    if (is_virtual(l, id)) {
        _PyLower_ExitUnless(l, get_shared_keys(VALUE(id)->type) == NULL);
    }
    else {
        guard_by_helper(l, id, test_shadowing, name, Py_True);
    }
}

static void
guard_keywords(Lowering *l, Id id, const _PyJitKeywords *keywords)
{
    if (!is_virtual(l, id)) {
        guard_by_helper(l, id, test_keywords, (uintptr_t)keywords, Py_True);
        return;
    }
    _PyLower_ExitUnless(l, VALUE(id)->type == &PyDict_Type &&
                               _PyLower_CountFields(l, id) ==
                                   2 * keywords->count);
    for (int i = 0; i < keywords->count; i++) {
        _PyLower_ExitUnless(l,
                            VALUE(_PyLower_GetField(l, id, 2 * i))->constant ==
                                keywords->names[i]);
    }
}

bool
_PyLower_LowerGuardUop(Lowering *l, const _PyJitUop *uop)
{
#  define OPERAND_ID _PyLower_GetOperand(l, uop->oparg)
    switch (uop->opcode) {
        case _GUARD_TYPE:
            _PyLower_GuardType(l, OPERAND_ID, (PyTypeObject *)uop->operand);
            break;
        case _GUARD_TYPE_IS_NOT:
            guard_type_is_not(l, OPERAND_ID, (PyTypeObject *)uop->operand);
            break;
        case _GUARD_IS:
        case _GUARD_IS_NOT:
            guard_identity(l, OPERAND_ID, (PyObject *)uop->operand,
                           uop->opcode == _GUARD_IS);
            break;
        case _GUARD_WORD:
            _PyLower_GuardWord(l, OPERAND_ID, (int)uop->operand2,
                               uop->operand);
            break;
        case _GUARD_MEMORY:
            GUARD(IF_MEMORY_IS_NOT, 0, 0, .a = uop->operand2,
                  .b = uop->operand);
            break;
        case _GUARD_FUNCTION:
            guard_function(l, OPERAND_ID, (PyCodeObject *)uop->operand);
            break;
        case _GUARD_SHARED:
            guard_shared(l, uop);
            break;
        case _GUARD_VALUES_VALID:
            guard_values(l, OPERAND_ID, FACT_VALUES_VALID);
            break;
        case _GUARD_ONLY_VALUES:
            guard_values(l, OPERAND_ID, FACT_VALUES_VALID | FACT_NO_DICT);
            break;
        case _GUARD_STILL_NEW:
            guard_null_fields(l, OPERAND_ID, (PyTypeObject *)uop->operand,
                              (const _PyJitFieldOffsets *)uop->operand2);
            break;
        case _GUARD_NOT_SHADOWED:
            guard_not_shadowed(l, OPERAND_ID, uop->operand);
            break;
        case _GUARD_GETTER:
            guard_by_helper(l, OPERAND_ID, find_getter, uop->operand,
                            (PyObject *)uop->operand2);
            break;
        case _GUARD_KEYWORDS:
            guard_keywords(l, OPERAND_ID,
                           (const _PyJitKeywords *)uop->operand);
            break;
        case _TIER2_RESUME_CHECK:
            EMIT_LIR(IF_INTERRUPTED, 0, 0,
                     .target = _PyLower_EmitExit(l, EXIT_INTERPRET, l->resume,
                                                 false));
            _PyLower_RecordPoll(l);
            break;
        default:
            return false;
    }
    return true;
}

#endif /* _Py_JIT */
