/* Lowers iteration. An iterator over a range, a list or a tuple is virtual
   until the back edge of its loop. enumerate and zip advance their sources
   inline. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* A virtual range has its start, stop and step, in that order. */
#  define RANGE_FIELD(index) \
      ((int)sizeof(PyObject) + (index) * (int)sizeof(PyObject *))
/* A virtual range iterator stores its stop at the offset of `len`. */
#  define NEXT_OFFSET offsetof(_PyRangeIterObject, start)
#  define STEP_OFFSET offsetof(_PyRangeIterObject, step)
#  define STOP_OFFSET offsetof(_PyRangeIterObject, len)
#  define INDEX_OFFSET offsetof(_PyListIterObject, it_index)
#  define SEQUENCE_OFFSET offsetof(_PyListIterObject, it_seq)

static Id
new_small_int(Lowering *l, long number)
{
    if (!_PyJit_IsSmallInt(number)) {
        _PyJit_AbortCompilation(l->compilation, REASON_VALUE_OUT_OF_RANGE);
    }
    return _PyLower_NewConstant(l, PyLong_FromLong(number));
}

/* The value of a constant small int, or zero. */
static long
get_small_constant(Lowering *l, Id id)
{
    int64_t number;
    return VALUE(id)->constant != NULL &&
                   _PyJit_UnboxInt(VALUE(id)->constant, &number) &&
                   _PyJit_IsSmallInt(number)
               ? number
               : 0;
}

/* The index of a virtual list or tuple iterator is always a small int. */
static long
get_virtual_index(Lowering *l, Id iterator)
{
    return get_small_constant(l, _PyLower_GetField(l, iterator, INDEX_OFFSET));
}

/* Creation */

bool
_PyLower_MakeRange(Lowering *l, int count, int pop_count)
{
    Id arguments[] = {
        count > 1 ? _PyLower_GetOperand(l, count - 1) : new_small_int(l, 0),
        _PyLower_GetOperand(l, count == 3),
        count == 3 ? _PyLower_GetOperand(l, 0) : new_small_int(l, 1)};
    if (get_small_constant(l, arguments[2]) == 0) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        Ref bound = _PyLower_UnboxNumber(l, arguments[i], true);
        PyObject *constant = VALUE(arguments[i])->constant;
        if (constant == NULL || !_PyLong_IsCompact((PyLongObject *)constant)) {
            GUARD(IF_BELOW, bound, 0, .a = -JIT_RANGE_LIMIT);
            GUARD(IF_ABOVE, bound, 0, .a = JIT_RANGE_LIMIT);
        }
    }
    Id range = _PyLower_NewValue(l, VALUE_VIRTUAL, &PyRange_Type);
    for (int i = 0; i < 3; i++) {
        _PyLower_AddField(l, range, RANGE_FIELD(i), arguments[i]);
    }
    _PyLower_ReplaceOperands(l, pop_count, range);
    return true;
}

/* The iterator has unboxed copies of the bounds, so reading them needs no
   guard. */
static Id
make_range_iterator(Lowering *l, Id range)
{
    Ref bounds[2];
    for (int i = 0; i < 2; i++) {
        bounds[i] = _PyLower_UnboxNumber(
            l, _PyLower_GetField(l, range, RANGE_FIELD(i)), true);
    }
    Id iterator = _PyLower_NewValue(l, VALUE_VIRTUAL, &PyRangeIter_Type);
    _PyLower_AddField(l, iterator, NEXT_OFFSET,
                      _PyLower_CopyNumber(l, &PyLong_Type, bounds[0]));
    _PyLower_AddField(
        l, iterator, STEP_OFFSET,
        new_small_int(l, get_small_constant(
                             l, _PyLower_GetField(l, range, RANGE_FIELD(2)))));
    _PyLower_AddField(l, iterator, STOP_OFFSET,
                      _PyLower_CopyNumber(l, &PyLong_Type, bounds[1]));
    return iterator;
}

bool
_PyLower_MakeIterator(Lowering *l)
{
    Id source = _PyLower_GetOperand(l, 0), iterator;
    PyTypeObject *type = VALUE(source)->type;
    if (type == &PyRange_Type && is_virtual(l, source)) {
        iterator = make_range_iterator(l, source);
    }
    else if (type == &PyList_Type || type == &PyTuple_Type) {
        _PyLower_MaterializeValue(l, source);
        iterator = _PyLower_NewValue(l, VALUE_VIRTUAL,
                                     type == &PyList_Type ? &PyListIter_Type
                                                          : &PyTupleIter_Type);
        _PyLower_AddField(l, iterator, INDEX_OFFSET, new_small_int(l, 0));
        _PyLower_AddField(l, iterator, SEQUENCE_OFFSET, source);
    }
    else {
        return false;
    }
    _PyLower_ReplaceOperands(l, 1, iterator);
    return true;
}

/* Advancing */

static void
guard_virtual_exhaustion(Lowering *l, Id iterator, bool is_exhausted)
{
    Ref lower, upper;
    if (VALUE(iterator)->type == &PyRangeIter_Type) {
        bool is_ascending =
            get_small_constant(
                l, _PyLower_GetField(l, iterator, STEP_OFFSET)) > 0;
        lower = get_raw_ref(_PyLower_GetField(
            l, iterator, is_ascending ? NEXT_OFFSET : STOP_OFFSET));
        upper = get_raw_ref(_PyLower_GetField(
            l, iterator, is_ascending ? STOP_OFFSET : NEXT_OFFSET));
    }
    else {
        lower = get_raw_ref(_PyLower_GetField(l, iterator, INDEX_OFFSET));
        upper = get_raw_ref(_PyLower_NewNumber(l, &PyLong_Type));
        EMIT_LIR(
            LOAD_FIELD, upper,
            get_boxed_ref(_PyLower_GetField(l, iterator, SEQUENCE_OFFSET)),
            .a = offsetof(PyVarObject, ob_size));
    }
    if (is_exhausted) {
        GUARD(IF_LESS, lower, upper);
    }
    else {
        GUARD(IF_LESS_EQUAL, upper, lower);
    }
}

static void
guard_exhaustion(Lowering *l, Id iterator, PyTypeObject *type,
                 bool is_exhausted)
{
    if (is_virtual(l, iterator)) {
        guard_virtual_exhaustion(l, iterator, is_exhausted);
        return;
    }
    _PyJitLirOpcode operation =
        type == &PyListIter_Type    ? LIR_IF_LIST_IS_EXHAUSTED
        : type == &PyTupleIter_Type ? LIR_IF_TUPLE_IS_EXHAUSTED
                                    : LIR_IF_RANGE_IS_EXHAUSTED;
    _PyLower_LoadToRegister(l, get_boxed_ref(iterator));
    _PyJitLabel exit = _PyLower_GetGuardExit(l), done = new_label(l);
    _PyLower_EmitWithOperands(
        l, operation, get_boxed_ref(iterator), 0,
        (_PyJitLirInstruction){.target = is_exhausted ? done : exit});
    if (is_exhausted) {
        EMIT_LIR_ON_REGISTERS(GOTO, 0, 0, .target = exit);
    }
    bind_label(l, done);
}

/* This function and the next return a new reference to the item. */
static Id
advance_virtual_range(Lowering *l, Id iterator)
{
    Id item = _PyLower_GetField(l, iterator, NEXT_OFFSET),
       next = _PyLower_CopyNumber(l, &PyLong_Type, get_raw_ref(item));
    GUARD(ADD_CONSTANT, get_raw_ref(next), 0,
          .a = get_small_constant(
              l, _PyLower_GetField(l, iterator, STEP_OFFSET)));
    return _PyLower_SetField(l, iterator, NEXT_OFFSET,
                             _PyLower_NewReference(l, next));
}

static Id
load_next_item(Lowering *l, Id iterator, PyTypeObject *type)
{
    Id item;
    if (type != &PyRangeIter_Type && is_virtual(l, iterator) &&
        !_PyJit_IsSmallInt(get_virtual_index(l, iterator) + 1))
    {
        _PyLower_MaterializeValue(l, iterator);
    }
    if (type == &PyRangeIter_Type) {
        if (is_virtual(l, iterator)) {
            return advance_virtual_range(l, iterator);
        }
        item = _PyLower_NewNumber(l, &PyLong_Type);
        EMIT_LIR(NEXT_IN_RANGE, get_raw_ref(item), get_boxed_ref(iterator));
    }
    else if (is_virtual(l, iterator)) {
        long index = get_virtual_index(l, iterator);
        Id sequence = _PyLower_GetField(l, iterator, SEQUENCE_OFFSET);
        item = type == &PyListIter_Type
                   ? _PyLower_LoadListItem(l, sequence, (int)index)
                   : _PyLower_LoadField(l, sequence, get_boxed_ref(sequence),
                                        TUPLE_ITEM_OFFSET(index), false);
        _PyLower_ReleaseReference(
            l, _PyLower_SetField(
                   l, iterator, INDEX_OFFSET,
                   _PyLower_NewReference(l, new_small_int(l, index + 1))));
    }
    else {
        item = _PyLower_NewBorrowedValue(l, iterator, true);
        _PyLower_AllocateRegister(l, get_boxed_ref(item));
        _PyLower_EmitWithOperands(
            l, type == &PyListIter_Type ? LIR_NEXT_IN_LIST : LIR_NEXT_IN_TUPLE,
            get_boxed_ref(item), get_boxed_ref(iterator),
            (_PyJitLirInstruction){0});
    }
    return _PyLower_NewReference(l, item);
}

static void
push_next_item(Lowering *l, PyTypeObject *type)
{
    Id item = load_next_item(l, _PyLower_GetOperand(l, 0), type);
    _PyLower_PushValue(l, item);
    if (!JIT_ON(unboxing)) {
        _PyLower_MaterializeValue(l, item);
    }
}

static void
finish_iteration(Lowering *l, PyTypeObject *type)
{
    Id iterator = _PyLower_GetOperand(l, 0);
    guard_exhaustion(l, iterator, type, true);
    if (type != &PyRangeIter_Type && !is_virtual(l, iterator)) {
        if (type == &PyListIter_Type) {
            EMIT_LIR(STORE_CONSTANT, get_boxed_ref(iterator), 0,
                     .a = INDEX_OFFSET, .b = -1);
        }
        Id null = _PyLower_NewReference(l, _PyLower_NewConstant(l, NULL));
        _PyLower_ReleaseReference(
            l, _PyLower_ExchangeField(l, get_boxed_ref(iterator),
                                      SEQUENCE_OFFSET, null));
    }
    _PyLower_ReplaceOperands(l, 1, 0);
}

/* enumerate, zip, dicts and strings */

static void
guard_source(Lowering *l, Id source, int type_index)
{
    _PyLower_GuardType(l, source, _PyJit_GetIteratorType(type_index));
    guard_exhaustion(l, source, _PyJit_GetIteratorType(type_index), false);
}

/* The iterator's result tuple keeps each item alive until the next iteration,
   as in stock. Unboxed numbers are not stored, which is unobservable. */
static Id
store_in_result_tuple(Lowering *l, Id item, Id result, int position)
{
    if (VALUE(item)->kind != VALUE_NUMBER) {
        Id old = _PyLower_ExchangeField(l, get_boxed_ref(result),
                                        TUPLE_ITEM_OFFSET(position),
                                        _PyLower_NewReference(l, item));
        VALUE(old)->facts &= ~FACT_MAYBE_NULL;
        _PyLower_ReleaseReference(l, old);
    }
    return item;
}

static void
advance_enumerate(Lowering *l, Id iterator, int type_index, Id *pair)
{
    const int index_offset = offsetof(_PyJitEnumerate, index);
    Id source = _PyLower_LoadImmutableField(l, iterator,
                                            offsetof(_PyJitEnumerate, source)),
       result = _PyLower_LoadImmutableField(l, iterator,
                                            offsetof(_PyJitEnumerate, result));
    guard_source(l, source, type_index);
    GUARD(RECYCLE_RESULT, get_boxed_ref(result), 0);
    pair[0] = _PyLower_NewNumber(l, &PyLong_Type);
    EMIT_LIR(LOAD_FIELD, get_raw_ref(pair[0]), get_boxed_ref(iterator),
             .a = index_offset);
    Id next = _PyLower_CopyNumber(l, &PyLong_Type, get_raw_ref(pair[0]));
    GUARD(ADD_CONSTANT, get_raw_ref(next), 0, .a = 1);
    EMIT_LIR(STORE_FIELD, get_boxed_ref(iterator), get_raw_ref(next),
             .a = index_offset);
    _PyLower_NewReference(l, pair[0]);
    pair[1] = store_in_result_tuple(
        l, load_next_item(l, source, _PyJit_GetIteratorType(type_index)),
        result, 1);
}

static void
advance_zip(Lowering *l, Id iterator, int type_indices, Id *pair)
{
    _PyLower_GuardWord(l, iterator, offsetof(_PyJitZip, count), 2);
    Id source_tuple = _PyLower_LoadImmutableField(
           l, iterator, offsetof(_PyJitZip, sources)),
       sources[2];
    for (int i = 0; i < 2; i++) {
        sources[i] =
            _PyLower_LoadImmutableField(l, source_tuple, TUPLE_ITEM_OFFSET(i));
        guard_source(l, sources[i], type_indices >> 2 * i);
    }
    GUARD(IF_EQUAL, get_boxed_ref(sources[0]), get_boxed_ref(sources[1]));
    Id result =
        _PyLower_LoadImmutableField(l, iterator, offsetof(_PyJitZip, result));
    GUARD(RECYCLE_RESULT, get_boxed_ref(result), 0);
    /* In stock, the first old item is deallocated before the second source
       advances. */
    GUARD(IF_LAST_REFERENCE,
          get_boxed_ref(_PyLower_LoadField(l, result, get_boxed_ref(result),
                                           TUPLE_ITEM_OFFSET(0), false)),
          0);
    for (int i = 0; i < 2; i++) {
        pair[i] = store_in_result_tuple(
            l,
            load_next_item(l, sources[i],
                           _PyJit_GetIteratorType(type_indices >> 2 * i)),
            result, i);
    }
}

/* Returns the address of the dict's next key. The value follows it. */
static Ref
advance_dict_iterator(Lowering *l, Id iterator)
{
    Ref entry = get_boxed_ref(_PyLower_NewValue(l, VALUE_SCRATCH, NULL));
    _PyLower_LoadToRegister(l, get_boxed_ref(iterator));
    _PyLower_AllocateRegister(l, entry);
    GUARD(NEXT_IN_DICT, entry, get_boxed_ref(iterator));
    return entry;
}

static Id
load_entry_field(Lowering *l, Id iterator, Ref entry, int index)
{
    return _PyLower_NewReference(
        l, _PyLower_LoadField(l, iterator, entry,
                              index * (int)sizeof(PyObject *), false));
}

static void
advance_dict_items(Lowering *l, Id iterator, Id *pair)
{
    Id result = _PyLower_LoadImmutableField(
        l, iterator, offsetof(_PyJitDictIterator, result));
    GUARD(RECYCLE_RESULT, get_boxed_ref(result), 0);
    Ref entry = advance_dict_iterator(l, iterator);
    for (int i = 0; i < 2; i++) {
        pair[i] = load_entry_field(l, iterator, entry, i);
    }
    for (int i = 0; i < 2; i++) {
        store_in_result_tuple(l, pair[i], result, i);
    }
}

/* An ASCII character is immortal. */
static Id
advance_string_iterator(Lowering *l, Id iterator)
{
    Id character = _PyLower_NewValue(l, VALUE_OBJECT, &PyUnicode_Type);
    _PyLower_LoadToRegister(l, get_boxed_ref(iterator));
    _PyLower_AllocateRegister(l, get_boxed_ref(character));
    GUARD(NEXT_IN_STRING, get_boxed_ref(character), get_boxed_ref(iterator),
          .a = (uintptr_t)_Py_SINGLETON(strings).ascii);
    return _PyLower_NewReference(l, character);
}

void
_PyLower_AdvanceIterator(Lowering *l, int kind)
{
    Id iterator = _PyLower_GetOperand(l, 0), pair[2];
    if (kind == NEXT_CHARACTER) {
        _PyLower_PushValue(l, advance_string_iterator(l, iterator));
        return;
    }
    if (kind == NEXT_KEY || kind == NEXT_VALUE) {
        _PyLower_PushValue(l,
                           load_entry_field(l, iterator,
                                            advance_dict_iterator(l, iterator),
                                            kind == NEXT_VALUE));
        return;
    }
    if (kind == NEXT_ITEM) {
        advance_dict_items(l, iterator, pair);
    }
    else if (kind >> 2) {
        advance_zip(l, iterator, kind, pair);
    }
    else {
        advance_enumerate(l, iterator, kind, pair);
    }
    _PyLower_ReplaceOperands(l, 0,
                             _PyLower_NewContainer(l, &PyTuple_Type, pair, 2));
}

bool
_PyLower_LowerIteratorUop(Lowering *l, const _PyJitUop *uop)
{
    switch (uop->opcode) {
        case _GUARD_HAS_NEXT:
            guard_exhaustion(l, _PyLower_GetOperand(l, 0),
                             (PyTypeObject *)uop->operand, false);
            break;
        case _ITER_NEXT_LIST:
            push_next_item(l, &PyListIter_Type);
            break;
        case _ITER_NEXT_TUPLE:
            push_next_item(l, &PyTupleIter_Type);
            break;
        case _ITER_NEXT_RANGE:
            push_next_item(l, &PyRangeIter_Type);
            break;
        case _FINISH_ITERATION:
            finish_iteration(l, (PyTypeObject *)uop->operand);
            break;
        default:
            return false;
    }
    return true;
}

#endif /* _Py_JIT */
