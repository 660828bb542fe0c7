/* Tracks the references of the state, and how many of them are owned.

   Creating and releasing a reference emits no code while the value is known to
   stay alive. ob_refcnt is updated when the value is stored or deallocated, or
   when the count can be observed. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

Id
_PyLower_NewValue(Lowering *l, _PyJitValueKind kind, PyTypeObject *type)
{
    Id id = 1;
    while (id < l->state.value_count && VALUE(id)->kind != VALUE_UNUSED) {
        id++;
    }
    if (id == JIT_MAX_VALUES) {
        _PyJit_AbortCompilation(l->compilation, REASON_TOO_MANY_VALUES);
    }
    l->state.value_count =
        NARROW_TO(int16_t, Py_MAX(l->state.value_count, id + 1));
    l->value_origins[id] = l->uop;
    *VALUE(id) = (Value){.type = type,
                         .frame_slot = -1,
                         .reg = {NO_LOCATION, NO_LOCATION},
                         .spill = {NO_LOCATION, NO_LOCATION},
                         .kind = kind};
    if (kind == VALUE_NUMBER || kind == VALUE_VIRTUAL) {
        _PyLower_DeferAllocation(l, type);
    }
    if (kind == VALUE_VIRTUAL && PyType_IS_GC(type)) {
        _PyLower_AssignCreationRank(l, id);
    }
    return id;
}

Id
_PyLower_NewConstant(Lowering *l, PyObject *constant)
{
    if (constant == NULL) {
        return _PyLower_NewValue(l, VALUE_NULL, NULL);
    }
    PyTypeObject *type = Py_TYPE(constant);
    Id id = _PyLower_NewValue(l, VALUE_OBJECT,
                              _PyJit_TypeIsPermanent(type) ? type : NULL);
    VALUE(id)->constant = constant;
    return id;
}

Id
_PyLower_NewOwnedValue(Lowering *l, PyTypeObject *type)
{
    Id id = _PyLower_NewValue(l, VALUE_OBJECT, type);
    VALUE(id)->owned_count = 1;
    return id;
}

Id
_PyLower_NewBorrowedValue(Lowering *l, Id owner, bool can_be_replaced)
{
    Id id = _PyLower_NewValue(l, VALUE_OBJECT, NULL);
    VALUE(id)->borrow_owner =
        VALUE(owner)->owned_count > 0 ? owner : VALUE(owner)->borrow_owner;
    VALUE(id)->facts = can_be_replaced
                           ? FACT_BORROWED_FROM_MUTABLE
                           : VALUE(owner)->facts & FACT_BORROWED_FROM_MUTABLE;
    return id;
}

void
_PyLower_DiscardValue(Lowering *l, Id id)
{
    _PyLower_ReleasePosition(l, id);
    _PyLower_FreeLocations(l, get_boxed_ref(id));
    _PyLower_FreeLocations(l, get_raw_ref(id));
    *VALUE(id) = (Value){.frame_slot = -1};
    while (l->state.value_count > 1 &&
           VALUE(l->state.value_count - 1)->kind == VALUE_UNUSED)
    {
        l->state.value_count--;
    }
}

void
_PyLower_DiscardUnusedValues(Lowering *l)
{
    for (Id id = 1; id < l->state.value_count; id++) {
        if (VALUE(id)->kind != VALUE_UNUSED && VALUE(id)->reference_count == 0)
        {
            _PyLower_DiscardValue(l, id);
        }
    }
}

/* The stack */

Id
_PyLower_GetSlot(Lowering *l, int slot)
{
    if (l->state.slots[slot] == 0) {
        Id id = l->state.slots[slot] = _PyLower_NewOwnedValue(l, NULL);
        VALUE(id)->reference_count = 1;
        VALUE(id)->facts = FACT_MAYBE_NULL;
        VALUE(id)->frame_slot = NARROW_TO(
            int16_t,
            slot -
                l->state.frames[l->state.materialized_frame_count - 1].base);
    }
    return l->state.slots[slot];
}

static Id
borrow_field(Lowering *l, Id owner, int offset, bool is_mutable)
{
    Id field = _PyLower_NewBorrowedValue(l, owner, is_mutable);
    _PyLower_AllocateRegister(l, get_boxed_ref(field));
    EMIT_LIR(LOAD_FIELD, get_boxed_ref(field), get_boxed_ref(owner),
             .a = offset);
    return field;
}

Id
_PyLower_LoadImmutableField(Lowering *l, Id owner, int offset)
{
    if (is_virtual(l, owner)) {
        return _PyLower_GetField(l, owner, offset);
    }
    if (VALUE(owner)->constant != NULL && VALUE(owner)->owned_count == 0 &&
        VALUE(owner)->borrow_owner == 0 &&
        !(VALUE(owner)->facts & FACT_BORROWED_FROM_MUTABLE))
    {
        return _PyLower_NewConstant(l,
                                    FIELD_AT(VALUE(owner)->constant, offset));
    }
    return borrow_field(l, owner, offset, false);
}

Id
_PyLower_GetOperand(Lowering *l, int operand_path)
{
    Id item =
        _PyLower_GetSlot(l, TOP_FRAME->top - 1 - OPERAND_DEPTH(operand_path));
    if (OPERAND_MUTABLE_OFFSET(operand_path)) {
        item =
            borrow_field(l, item, OPERAND_MUTABLE_OFFSET(operand_path), true);
    }
    return OPERAND_OFFSET(operand_path)
               ? _PyLower_LoadImmutableField(l, item,
                                             OPERAND_OFFSET(operand_path))
               : item;
}

Id
_PyLower_NewReference(Lowering *l, Id id)
{
    VALUE(id)->reference_count++;
    VALUE(id)->facts &= ~FACT_MAYBE_NULL;
    return id;
}

void
_PyLower_PushValue(Lowering *l, Id id)
{
    l->state.slots[TOP_FRAME->top++] = id;
    l->last_exit = 0;
}

Id
_PyLower_PopValue(Lowering *l)
{
    l->last_exit = 0;
    return _PyLower_GetSlot(l, --TOP_FRAME->top);
}

void
_PyLower_ReplaceOperands(Lowering *l, int pop_count, Id result)
{
    if (result != 0) {
        _PyLower_NewReference(l, result);
    }
    TOP_FRAME->top = NARROW_TO(int16_t, TOP_FRAME->top - pop_count);
    for (int i = 0; i < pop_count; i++) {
        _PyLower_ReleaseReference(l, _PyLower_GetSlot(l, TOP_FRAME->top + i));
    }
    if (result != 0) {
        _PyLower_PushValue(l, result);
    }
}

/* Reference counts */

void
_PyLower_SetOwnedCount(Lowering *l, Id id, int owned_count)
{
    Value *value = VALUE(id);
    assert(value->kind == VALUE_OBJECT || value->kind == VALUE_NULL);
    for (int count = value->owned_count;
         _PyJit_IsCounted(value) && count != owned_count;
         count += count < owned_count ? 1 : -1)
    {
        _PyLower_EmitWithOperands(
            l, count < owned_count ? LIR_INCREF : LIR_DECREF_NO_DEALLOC,
            get_boxed_ref(id), 0, (_PyJitLirInstruction){0});
        l->last_exit = 0;
    }
    value->owned_count = NARROW_TO(int16_t, owned_count);
    if (owned_count > 0) {
        value->borrow_owner = 0;
        value->facts &= ~FACT_BORROWED_FROM_MUTABLE;
    }
}

void
_PyLower_PromoteBorrows(Lowering *l, Id borrow_owner)
{
    for (Id id = 1; id < l->state.value_count; id++) {
        Value *value = VALUE(id);
        if (value->reference_count > 0 &&
            (borrow_owner ? value->borrow_owner == borrow_owner
                          : value->facts & FACT_BORROWED_FROM_MUTABLE))
        {
            _PyLower_SetOwnedCount(l, id, 1);
        }
    }
}

void
_PyLower_StealReference(Lowering *l, Id id)
{
    Value *value = VALUE(id);
    l->last_exit = 0;
    if (--value->reference_count > 0 && value->owned_count <= 1) {
        if (_PyJit_IsCounted(value)) {
            EMIT_LIR(INCREF, get_boxed_ref(id), 0);
        }
        return;
    }
    if (value->reference_count > 0) {
        value->owned_count--;
        return;
    }
    if (value->owned_count > 0) {
        _PyLower_PromoteBorrows(l, id);
    }
    _PyLower_SetOwnedCount(l, id, 1);
    _PyLower_DiscardValue(l, id);
}

/* Releases */

/* Whether releasing the last reference to `value` can deallocate no other
   object. */
static bool
has_trivial_destructor(const Value *value)
{
    return !_PyJit_IsCounted(value) || _PyJit_TypeIsAtomic(value->type);
}

/* Whether TRY_FREE_LEAF can free an instance of `type`, which may be unknown.
 */
static bool
may_be_leaf(PyTypeObject *type)
{
    return type == NULL || type == &PyLong_Type || type == &PyFloat_Type ||
           type == &PyUnicode_Type || type == &PyTuple_Type ||
           (type->tp_flags & Py_TPFLAGS_HEAPTYPE);
}

static void
emit_release(Lowering *l, Id id, _Py_CODEUNIT *resume,
             bool is_inside_superinstruction)
{
    _PyLower_PromoteBorrows(l, id);
    _PyLower_SetOwnedCount(l, id, 1);
    int reg = _PyLower_LoadToRegister(l, get_boxed_ref(id));
    PyTypeObject *type = VALUE(id)->type;
    _PyJitLabel deallocation = new_label(l), done = new_label(l);
    if (VALUE(id)->facts & FACT_MAYBE_NULL) {
        EMIT_LIR_ON_REGISTERS(IF_NULL, reg, 0, .target = done);
    }
    EMIT_LIR_ON_REGISTERS(RELEASE, reg, 0, .target = deallocation);
    bind_label(l, done);
    uintptr_t tagged_exit = 0;
    if (!has_trivial_destructor(VALUE(id))) {
        _PyJitExit *exit = _PyLower_NewExit(l, EXIT_RELEASED, resume,
                                            is_inside_superinstruction);
        tagged_exit =
            (uintptr_t)exit +
            (exit->pending_count > JIT_FEW_PENDING ? JIT_MANY_PENDING_TAG : 0);
    }
    begin_slow_path(l, deallocation);
    if (l->uses_pools && !l->optimize_for_size && may_be_leaf(type)) {
        EMIT_LIR_ON_REGISTERS(TRY_FREE_LEAF, reg, 0, .target = done);
    }
    _PyLower_SaveLiveRegisters(l, JIT_CLASS_REGISTERS, 0);
    EMIT_LIR_ON_REGISTERS(SET_DEAD_OBJECT, reg, 0);
    EMIT_LIR_ON_REGISTERS(DEALLOCATE, 0, 0, .a = tagged_exit);
    _PyLower_ReloadLiveRegisters(l, JIT_CLASS_REGISTERS, 0);
    end_slow_path(l, done);
}

static void
add_pending_releases(Lowering *l, int position, const Id *values, int count)
{
    Id *pending = l->state.pending + position;
    if (l->state.pending_count + count > JIT_MAX_PENDING) {
        _PyJit_AbortCompilation(l->compilation, REASON_TOO_MANY_RELEASES);
    }
    memmove(pending + count, pending,
            (l->state.pending_count - position) * sizeof(Id));
    memcpy(pending, values, count * sizeof(Id));
    l->state.pending_count =
        NARROW_TO(int16_t, l->state.pending_count + count);
}

static void
release_reference(Lowering *l, Id id, _Py_CODEUNIT *resume,
                  bool is_inside_superinstruction)
{
    Value *value = VALUE(id);
    l->last_exit = 0;
    if (--value->reference_count > 0) {
        return;
    }
    if (value->kind == VALUE_VIRTUAL) {
        Id fields[JIT_FIELDS];
        JIT_COUNT(rule_object_removed);
        add_pending_releases(l, 0, fields, _PyLower_TakeFields(l, id, fields));
    }
    else if (value->owned_count > 0 && _PyJit_IsCounted(value)) {
        _PyLower_FreeLocations(l, get_raw_ref(id));
        emit_release(l, id, resume, is_inside_superinstruction);
    }
    else {
        /* A value with borrowers here is immortal, so they stay valid. */
        for (Id other = 1; other < l->state.value_count; other++) {
            VALUE(other)->borrow_owner = VALUE(other)->borrow_owner == id
                                             ? 0
                                             : VALUE(other)->borrow_owner;
        }
    }
    _PyLower_DiscardValue(l, id);
}

void
_PyLower_ReleaseReference(Lowering *l, Id id)
{
    if (id == 0) {
        return;
    }
    if (has_trivial_destructor(VALUE(id))) {
        release_reference(l, id, NULL, false);
    }
    else {
        add_pending_releases(l, l->state.pending_count, &id, 1);
        l->last_exit = 0;
    }
}

void
_PyLower_FlushReleases(Lowering *l, _Py_CODEUNIT *resume,
                       bool is_inside_superinstruction)
{
    while (l->state.pending_count > 0) {
        Id id = l->state.pending[0];
        memmove(l->state.pending, l->state.pending + 1,
                --l->state.pending_count * sizeof(Id));
        release_reference(l, id, resume, is_inside_superinstruction);
    }
}

#endif /* _Py_JIT */
