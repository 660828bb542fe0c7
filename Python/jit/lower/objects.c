/* Lowers the uops of attributes and containers. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* Attributes */

static Id
get_attribute(Lowering *l, Id owner, int offset, bool may_be_null,
              PyTypeObject *type)
{
    Id value;
    if (is_virtual(l, owner)) {
        value = _PyLower_GetField(l, owner, offset);
        _PyLower_ExitUnless(l, value != 0);
    }
    else {
        value = _PyLower_LoadField(l, owner, get_boxed_ref(owner), offset,
                                   may_be_null);
        VALUE(value)->type = type;
    }
    return value;
}

static void
load_attribute(Lowering *l, int offset, bool may_be_null, PyTypeObject *type)
{
    _PyLower_ReplaceOperands(l, 1,
                             get_attribute(l, _PyLower_GetOperand(l, 0),
                                           offset, may_be_null, type));
}

static void
match_fields(Lowering *l, const _PyJitFieldOffsets *fields)
{
    Id items[JIT_ARGUMENTS];
    for (int i = 0; i < fields->count; i++) {
        items[i] = get_attribute(l, _PyLower_GetOperand(l, 2),
                                 fields->offsets[i], true, NULL);
    }
    for (int i = 0; i < fields->count; i++) {
        _PyLower_NewReference(l, items[i]);
    }
    _PyLower_ReplaceOperands(
        l, 3, _PyLower_NewContainer(l, &PyTuple_Type, items, fields->count));
}

static void
store_in_materialized_object(Lowering *l, Ref owner, int offset, Id value,
                             bool is_empty, bool is_ordered)
{
    _PyJitLabel done = new_label(l);
    Id old = 0;
    if (is_empty) {
        EMIT_LIR(STORE_FIELD, owner, _PyLower_MaterializeValue(l, value),
                 .a = offset);
        _PyLower_StealReference(l, value);
    }
    else {
        old = _PyLower_ExchangeField(l, owner, offset, value);
    }
    if (is_ordered) {
        _PyLower_LoadToRegister(l, owner);
        if (old != 0) {
            EMIT_LIR(IF_NOT_NULL, get_boxed_ref(old), 0, .target = done);
        }
        EMIT_LIR(ADD_TO_INSERTION_ORDER, owner, 0,
                 .a = INLINE_VALUE_INDEX(offset));
        bind_label(l, done);
    }
    _PyLower_ReleaseReference(l, old);
}

static void
store_attribute(Lowering *l, int offset, bool is_empty, bool is_ordered)
{
    Id owner = _PyLower_PopValue(l), value = _PyLower_PopValue(l);
    /* Virtual objects form no cycles, so their references can be counted. */
    if (is_virtual(l, owner) && JIT_ON(null_stores) &&
        !_PyLower_IsReachable(l, value, owner))
    {
        _PyLower_ReleaseReference(l,
                                  _PyLower_SetField(l, owner, offset, value));
    }
    else {
        store_in_materialized_object(l, _PyLower_MaterializeValue(l, owner),
                                     offset, value, is_empty, is_ordered);
    }
    _PyLower_ReleaseReference(l, owner);
}

static void
access_dict_attribute(Lowering *l, const _PyJitUop *uop)
{
    Id owner = _PyLower_GetOperand(l, 0);
    Ref object = _PyLower_MaterializeValue(l, owner),
        address = get_boxed_ref(_PyLower_NewValue(l, VALUE_SCRATCH, NULL));
    bool is_load = uop->opcode == _LOAD_ATTR_FROM_DICT;
    _PyLower_AllocateRegister(l, address);
    _PyLower_EmitWithOperands(
        l, is_load ? LIR_FIND_ATTRIBUTE : LIR_FIND_ATTRIBUTE_TO_STORE, address,
        object,
        (_PyJitLirInstruction){uop->operand, uop->oparg,
                               .target = GUARD_EXIT});
    if (is_load) {
        _PyLower_ReplaceOperands(
            l, 1, _PyLower_LoadField(l, owner, address, 0, false));
        return;
    }
    _PyLower_PopValue(l);
    _PyLower_PopAndStore(l, address);
    _PyLower_ReleaseReference(l, owner);
}

/* Containers */

static void
build_container(Lowering *l, PyTypeObject *type, int count)
{
    Id items[JIT_ARGUMENTS] = {0};
    for (int i = count - 1; i >= 0; i--) {
        items[i] = _PyLower_PopValue(l);
        VALUE(items[i])->facts &= ~FACT_MAYBE_NULL;
    }
    _PyLower_ReplaceOperands(l, 0,
                             _PyLower_NewContainer(l, type, items, count));
}

static void
bind_method(Lowering *l, PyObject *function, PyTypeObject *type)
{
    Id fields[] = {_PyLower_NewReference(l, _PyLower_NewConstant(l, function)),
                   _PyLower_PopValue(l)};
    _PyLower_ReplaceOperands(l, 0, _PyLower_NewContainer(l, type, fields, 2));
}

Id
_PyLower_LoadKeyword(Lowering *l, Id dict, int position)
{
    if (is_virtual(l, dict)) {
        return _PyLower_GetField(l, dict, 2 * position + 1);
    }
    Id value = _PyLower_NewBorrowedValue(l, dict, true);
    _PyLower_AllocateRegister(l, get_boxed_ref(value));
    EMIT_LIR(LOAD_KEYWORD, get_boxed_ref(value), get_boxed_ref(dict),
             .a = position);
    return value;
}

static void
merge_keywords(Lowering *l, const _PyJitKeywordMerge *merge)
{
    Id items[JIT_ARGUMENTS], *item = items;
    for (int i = 0; i < merge->count; i++) {
        Id dict = _PyLower_GetOperand(l, merge->items[i].depth);
        *item++ = _PyLower_NewReference(
            l, _PyLower_NewConstant(l, merge->items[i].name));
        *item++ = _PyLower_NewReference(
            l, _PyLower_LoadKeyword(l, dict, merge->items[i].index));
    }
    _PyLower_ReplaceOperands(
        l, 2, _PyLower_NewContainer(l, &PyDict_Type, items, 2 * merge->count));
}

Id
_PyLower_LoadListItem(Lowering *l, Id list, int index)
{
    Id array = _PyLower_LoadField(l, list, get_boxed_ref(list),
                                  offsetof(PyListObject, ob_item), false);
    return _PyLower_LoadField(l, list, get_boxed_ref(array),
                              index * (int)sizeof(PyObject *), false);
}

static void
unpack_sequence(Lowering *l, int count, bool is_list)
{
    Id sequence = _PyLower_GetOperand(l, 0), items[JIT_ARGUMENTS];
    if (is_list) {
        GUARD(IF_FIELD_IS_NOT, get_boxed_ref(sequence), 0,
              .a = offsetof(PyVarObject, ob_size), .b = count);
    }
    else {
        _PyLower_GuardWord(l, sequence, offsetof(PyVarObject, ob_size), count);
    }
    for (int i = 0; i < count; i++) {
        items[i] = _PyLower_NewReference(
            l, is_list ? _PyLower_LoadListItem(l, sequence, i)
                       : _PyLower_LoadImmutableField(l, sequence,
                                                     TUPLE_ITEM_OFFSET(i)));
    }
    _PyLower_ReplaceOperands(l, 1, 0);
    while (count > 0) {
        _PyLower_PushValue(l, items[--count]);
    }
}

/* Returns the item's address for the sequence and the index on top of the
   stack. */
static Ref
compute_item_address(Lowering *l, bool in_list)
{
    Ref sequence = _PyLower_MaterializeValue(l, _PyLower_GetOperand(l, 1));
    Ref index = _PyLower_UnboxNumber(l, _PyLower_GetOperand(l, 0), true);
    Ref address = get_boxed_ref(_PyLower_NewValue(l, VALUE_SCRATCH, NULL));
    int reg = _PyLower_AllocateRegister(l, address);
    _PyLower_CopyToRegister(l, index, reg);
    _PyLower_EmitWithOperands(
        l, in_list ? LIR_FIND_IN_LIST : LIR_FIND_IN_TUPLE, address, sequence,
        (_PyJitLirInstruction){.target = GUARD_EXIT});
    return address;
}

static void
load_item(Lowering *l, bool in_list)
{
    Id sequence = _PyLower_GetOperand(l, 1), item;
    PyObject *constant = VALUE(_PyLower_GetOperand(l, 0))->constant;
    int64_t index = 0;
    if (is_virtual(l, sequence) && constant != NULL) {
        _PyLower_ExitUnless(
            l, _PyJit_UnboxInt(constant, &index) &&
                   _PyJit_NormalizeIndex(&index,
                                         _PyLower_CountFields(l, sequence)));
        item =
            _PyLower_LoadImmutableField(l, sequence, TUPLE_ITEM_OFFSET(index));
    }
    else {
        Ref address = compute_item_address(l, in_list);
        item = _PyLower_LoadField(l, sequence, address, 0, false);
    }
    _PyLower_ReplaceOperands(l, 2, item);
}

static void
store_item(Lowering *l)
{
    Ref address = compute_item_address(l, true);
    Id index = _PyLower_PopValue(l), list = _PyLower_PopValue(l);
    _PyLower_PopAndStore(l, address);
    _PyLower_ReleaseReference(l, index);
    _PyLower_ReleaseReference(l, list);
}

/* Pops the top item, and appends it to the list at `depth`. */
static void
append_to_list(Lowering *l, int depth)
{
    Ref list = get_boxed_ref(_PyLower_GetSlot(l, TOP_FRAME->top - 1 - depth));
    _PyJitLabel full = new_label(l);
    EMIT_LIR(IF_LIST_IS_FULL, list, 0, .target = full);
    _PyJitLabel out_of_memory =
        _PyLower_EmitExit(l, EXIT_INTERPRET, l->resume, false);
    _PyJitLabel continuation = begin_slow_path(l, full);
    _PyLower_CallHelperPreserving(l, _PyJit_GrowList, 0, list, 0);
    EMIT_LIR(IF_LIST_IS_FULL, list, 0, .target = out_of_memory);
    end_slow_path(l, continuation);
    Id item = _PyLower_PopValue(l);
    EMIT_LIR(APPEND, list, _PyLower_MaterializeValue(l, item));
    _PyLower_StealReference(l, item);
}

static void
concatenate_tuple(Lowering *l, const _PyJitUop *uop)
{
    Id items[JIT_ARGUMENTS], tuple = _PyLower_GetOperand(l, (int)uop->operand);
    int count = uop->oparg + (int)uop->operand2;
    for (int i = 0; i < count; i++) {
        items[i] = _PyLower_NewReference(
            l, i < uop->oparg
                   ? _PyLower_GetOperand(l, uop->oparg - 1 - i)
                   : _PyLower_LoadImmutableField(
                         l, tuple, TUPLE_ITEM_OFFSET(i - uop->oparg)));
    }
    _PyLower_ReplaceOperands(
        l, uop->oparg, _PyLower_NewContainer(l, &PyTuple_Type, items, count));
}

bool
_PyLower_LowerObjectUop(Lowering *l, const _PyJitUop *uop)
{
    int operand = (int)uop->operand;
    switch (uop->opcode) {
        case _LOAD_ATTR_INSTANCE_VALUE:
            load_attribute(l, INLINE_VALUE_OFFSET(operand), true, NULL);
            break;
        case _LOAD_ATTR_SLOT:
        case _LOAD_FORWARDED:
            load_attribute(l, operand, uop->opcode == _LOAD_ATTR_SLOT,
                           (PyTypeObject *)uop->operand2);
            break;
        case _STORE_ATTR_INSTANCE_VALUE:
        case _STORE_ATTR_INSTANCE_VALUE_NULL:
            store_attribute(l, INLINE_VALUE_OFFSET(operand),
                            uop->opcode != _STORE_ATTR_INSTANCE_VALUE, true);
            break;
        case _STORE_ATTR_SLOT:
        case _STORE_ATTR_SLOT_NULL:
            store_attribute(l, operand, uop->opcode != _STORE_ATTR_SLOT,
                            false);
            break;
        case _MATCH_FIELDS:
            match_fields(l, (const _PyJitFieldOffsets *)uop->operand);
            break;
        case _LOAD_ATTR_FROM_DICT:
        case _STORE_ATTR_IN_DICT:
            access_dict_attribute(l, uop);
            break;
        case _BIND_METHOD:
            bind_method(l, (PyObject *)uop->operand,
                        (PyTypeObject *)uop->operand2);
            break;
        case _BUILD_TUPLE:
        case _BUILD_LIST:
            build_container(
                l, uop->opcode == _BUILD_LIST ? &PyList_Type : &PyTuple_Type,
                uop->oparg);
            break;
        case _CONCATENATE_TUPLE:
            concatenate_tuple(l, uop);
            break;
        case _NEW_DICT:
            build_container(l, &PyDict_Type, 0);
            break;
        case _MERGE_KEYWORDS:
            merge_keywords(l, (const _PyJitKeywordMerge *)uop->operand);
            break;
        case _UNPACK_ARRAY:
            unpack_sequence(l, uop->oparg, operand);
            break;
        case _LOAD_ITEM:
            load_item(l, uop->oparg);
            break;
        case _STORE_ITEM:
            store_item(l);
            break;
        case _LIST_APPEND:
            append_to_list(l, uop->oparg);
            break;
        case _APPEND_TO_LIST:
            append_to_list(l, 1);
            _PyLower_ReplaceOperands(l, 2, _PyLower_NewConstant(l, Py_None));
            break;
        default:
            return false;
    }
    return true;
}

#endif /* _Py_JIT */
