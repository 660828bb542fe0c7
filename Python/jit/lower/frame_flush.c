/* Flushes the frame state, which materializes all frames and values, and
   lowers the generic uops that require it. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_effects.h"
#  include "pycore_instructions.h"
#  include "jit/lower/lowering.h"

/* The number of value ids that reset_locations() keeps free. */
#  define SPARE_VALUES 300
/* The first argument of a generic uop. See emit/trampolines.S. */
#  define STACK_POINTER_REGISTER 4

static _PyJitFrame *
get_last_materialized_frame(Lowering *l)
{
    return &l->state.frames[l->state.materialized_frame_count - 1];
}

_PyJitFrame *
_PyLower_PushFrame(Lowering *l, PyCodeObject *code, _Py_CODEUNIT *instr)
{
    int16_t base = NARROW_TO(int16_t, _PyJit_CountSlots(&l->state));
    l->frame_origins[l->state.frame_count++] = l->uop;
    *TOP_FRAME = (_PyJitFrame){code, instr, .stored_top = UNKNOWN_TOP,
                               .base = base, .top = base};
    return TOP_FRAME;
}

/* Flushing */

void
_PyLower_WriteSlot(Lowering *l, int index, Id id)
{
    Value *value = VALUE(id);
    if (value->frame_slot == index) {
        return;
    }
    for (Id other = 1; other < l->state.value_count; other++) {
        if (VALUE(other)->frame_slot == index &&
            VALUE(other)->kind != VALUE_UNUSED)
        {
            _PyLower_DetachFrameSlot(l, other);
        }
    }
    if (value->kind == VALUE_NULL) {
        EMIT_LIR(CLEAR_SLOT, 0, 0, .a = _PyJit_GetFrameSlotOffset(index));
    }
    else {
        EMIT_LIR(STORE_SLOT, _PyLower_MaterializeValue(l, id), 0,
                 .a = _PyJit_GetFrameSlotOffset(index));
    }
    /* Keep a frame_slot that is still valid, because the flush may already
       have passed that slot. */
    if (value->frame_slot < 0 ||
        l->state.slots[get_last_materialized_frame(l)->base +
                       value->frame_slot] != id ||
        get_last_materialized_frame(l)->base + value->frame_slot >=
            get_last_materialized_frame(l)->top)
    {
        value->frame_slot = NARROW_TO(int16_t, index);
    }
}

static void
write_slots(Lowering *l, _PyJitFrame *frame)
{
    for (int slot = frame->base; slot < frame->top; slot++) {
        Id id = l->state.slots[slot];
        if (id != 0) {
            _PyLower_WriteSlot(l, slot - frame->base, id);
            _PyLower_SetOwnedCount(l, id, VALUE(id)->reference_count);
        }
    }
}

void
_PyLower_WriteInstructionPointer(Lowering *l, _PyJitFrame *frame)
{
    if (frame->instr == NULL || frame->stored_instr == frame->instr) {
        return;
    }
    if (frame->stored_instr == NULL) {
        EMIT_LIR(SET_IP, 0, 0, .a = (uintptr_t)frame->instr);
    }
    else {
        EMIT_LIR(ADVANCE_IP, 0, 0,
                 .a = (char *)frame->instr - (char *)frame->stored_instr);
    }
    frame->stored_instr = frame->instr;
}

void
_PyLower_WriteStackTop(Lowering *l)
{
    int16_t depth = NARROW_TO(int16_t, get_stack_depth(TOP_FRAME));
    if (TOP_FRAME->stored_top != depth) {
        EMIT_LIR(SET_STACK_TOP, 0, 0, .a = TOP_FRAME->stored_top = depth);
    }
}

/* The callee's values must be available without the slots of `frame`. */
static void
detach_caller_frame(Lowering *l, const _PyJitFrame *frame)
{
    for (int slot = frame->top; slot < _PyJit_CountSlots(&l->state); slot++) {
        _PyLower_DetachFrameSlot(l, l->state.slots[slot]);
    }
    for (int i = 0; i < l->state.field_count; i++) {
        _PyLower_DetachFrameSlot(l, l->state.fields[i].value);
    }
    for (Id id = 1; id < l->state.value_count; id++) {
        if (VALUE(id)->frame_slot >= 0) {
            _PyLower_FreeLocations(l, get_boxed_ref(id));
            _PyLower_FreeLocations(l, get_raw_ref(id));
            VALUE(id)->frame_slot = -1;
        }
    }
}

static void
materialize_next_frame(Lowering *l)
{
    _PyJitFrame *caller = get_last_materialized_frame(l), *frame = caller + 1;
    write_slots(l, caller);
    _PyLower_WriteInstructionPointer(l, caller);
    detach_caller_frame(l, caller);
    caller->stored_top = NARROW_TO(int16_t, get_stack_depth(caller));
    uintptr_t caller_state = caller->stored_top << 16 | caller->return_offset;
    Id function = l->state.slots[frame->base];
    if (_PyJit_IsShim(frame->code)) {
        EMIT_LIR(PUSH_SHIM, 0, 0, .a = (uintptr_t)frame->code,
                 .b = caller_state);
    }
    else {
        EMIT_LIR(PUSH_FRAME, _PyLower_MaterializeValue(l, function), 0,
                 .b = caller_state);
    }
    VALUE(function)->frame_slot = 0;
    frame->stored_instr = _PyCode_CODE(frame->code);
    _PyJitUop *origin = l->frame_origins[l->state.materialized_frame_count++];
    if (origin != NULL) {
        origin->cause = l->uop;
    }
}

void
_PyLower_AttachFrameSlots(Lowering *l)
{
    for (int i = 0; i < l->state.materialized_frame_count; i++) {
        const _PyJitFrame *frame = &l->state.frames[i];
        for (int slot = frame->base; slot < frame->top; slot++) {
            if (l->state.slots[slot] != 0) {
                VALUE(l->state.slots[slot])->frame_slot =
                    NARROW_TO(int16_t, frame == get_last_materialized_frame(l)
                                           ? slot - frame->base
                                           : -1);
            }
        }
    }
}

/* After a flush, each slot has a value of its own, and only its known type or
   constant is kept. */
static void
reset_locations(Lowering *l, bool has_escaped)
{
    static Value old_values[JIT_MAX_VALUES];
    memcpy(old_values, l->state.values, l->state.value_count * sizeof(Value));
    l->state.value_count = 1;
    memset(l->location_owners, 0, sizeof(l->location_owners));
    for (int slot = 0; slot < _PyJit_CountSlots(&l->state); slot++) {
        const Value *old = &old_values[l->state.slots[slot]];
        PyTypeObject *type =
            old->type && (!has_escaped || _PyJit_TypeIsPermanent(old->type))
                ? old->type
                : NULL;
        l->state.slots[slot] = 0;
        if ((type || old->constant || old->kind == VALUE_NULL) &&
            l->state.value_count < JIT_MAX_VALUES - SPARE_VALUES)
        {
            Id id = l->state.slots[slot] =
                _PyLower_NewValue(l, old->kind, type);
            VALUE(id)->constant = old->constant;
            VALUE(id)->reference_count = VALUE(id)->owned_count = 1;
        }
    }
    _PyLower_AttachFrameSlots(l);
    l->state.checked_stack_words = l->state.checked_frame_count = 0;
    l->last_exit = 0;
}

void
_PyLower_FlushFrameState(Lowering *l)
{
    if (l->state.pending_count > 0) {
        _PyJit_AbortCompilation(l->compilation,
                                REASON_RELEASE_PENDING_AT_FLUSH);
    }
    l->has_flushed = true;
    if (l->state.frame_count == 0 || l->is_between_frames) {
        return;
    }
    _PyLower_MaterializeTrackedObjects(l);
    while (!is_top_frame_materialized(l)) {
        materialize_next_frame(l);
    }
    write_slots(l, TOP_FRAME);
    reset_locations(l, false);
}

/* Generic uops */

static void
push_unknown_values(Lowering *l, int count)
{
    while (count-- > 0) {
        _PyLower_PushValue(l, 0);
    }
}

static void
push_materialized_frame(Lowering *l, PyCodeObject *code, _Py_CODEUNIT *instr,
                        int depth)
{
    _PyLower_PushFrame(l, code, instr)->stored_instr = instr;
    TOP_FRAME->stored_top = NARROW_TO(int16_t, depth);
    l->uop->cause = l->uop;
    l->state.materialized_frame_count++;
    push_unknown_values(l, 1 + depth);
}

static void
suspend_caller(Lowering *l, int popped, int return_offset)
{
    TOP_FRAME->top = NARROW_TO(int16_t, TOP_FRAME->top - popped);
    TOP_FRAME->stored_top = NARROW_TO(int16_t, get_stack_depth(TOP_FRAME));
    TOP_FRAME->return_offset = NARROW_TO(uint16_t, return_offset);
}

/* Updates the state with the effect of the generic form of `uop`. */
static void
apply_stack_effect(Lowering *l, const _PyJitUop *uop)
{
    const _PyJitCallPlan *call = (const _PyJitCallPlan *)uop->operand;
    int popped, pushed;
    switch (uop->opcode) {
        case _PUSH_CALL:
            suspend_caller(l, call->popped, call->return_offset);
            if (call->shim != NULL) {
                push_materialized_frame(l, call->shim, call->shim_instr,
                                        call->shim->co_nlocalsplus +
                                            call->constructs);
            }
            push_materialized_frame(l, call->code, _PyCode_CODE(call->code),
                                    call->code->co_nlocalsplus);
            break;
        case _ENTER_GENERATOR:
            suspend_caller(l, uop->oparg, (int)uop->operand);
            l->is_between_frames = true;
            break;
        case _CALL_GENERATOR: {
            PyCodeObject *shim = (PyCodeObject *)uop->operand;
            suspend_caller(l, uop->oparg, 1 + INLINE_CACHE_ENTRIES_CALL);
            push_materialized_frame(
                l, shim, _PyJit_GetShimInstruction(shim, SHIM_GENERATOR),
                uop->oparg);
            suspend_caller(l, 0, SHIM_EXHAUSTED - SHIM_GENERATOR);
            l->is_between_frames = true;
            break;
        }
        case _PUSH_ANY_CALL:
        case _PUSH_ANY_GETTER:
        case _PUSH_ANY_TUPLE_CALL:
            l->is_between_frames = true;
            break;
        case _POP_FRAME:
        case _POP_SHIM:
        case _RETURN_GENERATOR:
        case _YIELD_VALUE:
            l->state.materialized_frame_count = --l->state.frame_count;
            if (l->state.frame_count > 0) {
                push_unknown_values(l, uop->opcode != _POP_SHIM || uop->oparg);
                TOP_FRAME->stored_top =
                    NARROW_TO(int16_t, get_stack_depth(TOP_FRAME));
            }
            break;
        default:
            _PyJit_GetStackEffect(uop, &popped, &pushed);
            TOP_FRAME->top = NARROW_TO(int16_t, TOP_FRAME->top - popped);
            push_unknown_values(l, pushed);
            if (_PyJit_GetUopTraits(uop->opcode) & TRAIT_USES_LOCALS) {
                memset(l->state.slots + get_local_slot(l, 0), 0,
                       TOP_FRAME->code->co_nlocalsplus * sizeof(Id));
            }
    }
}

static _PyJitLabel
emit_generic_exit(Lowering *l, const _PyJitUop *uop)
{
    if (uop->opcode == _TIER2_RESUME_CHECK) {
        return _PyLower_EmitExit(l, EXIT_INTERPRET, l->resume, false);
    }
    if (uop->opcode == _SEND_TO_ITERATOR) {
        l->state.slots[TOP_FRAME->top - 1] = 0;
    }
    else if (uop->opcode != _FOR_ITER_TIER_TWO) {
        return _PyJit_GetUopTraits(uop->opcode) & TRAIT_EXITS
                   ? _PyLower_GetGuardExit(l)
                   : 0;
    }
    /* These two exit after their iterator has run. */
    reset_locations(l, true);
    l->state.needs_validation = l->state.needs_poll = true;
    l->guard_chain_depth = 0;
    return _PyLower_EmitExit(l, EXIT_GUARD, (_Py_CODEUNIT *)uop->operand2,
                             false);
}

/* Whether the trampoline of `uop` can find the instruction to resume at. */
static bool
completes_instruction(Lowering *l, const _PyJitUop *uop)
{
    const _PyJitUop *next = uop + 1;
    if (l->state.needs_validation ||
        !(next->opcode == _SET_IP
              ? next->oparg == 0
              : next->opcode == _EXIT_TRACE || next->opcode == _JUMP_TO_TOP))
    {
        return false;
    }
    switch (uop->opcode) {
        case _POP_FRAME:
            return next->operand2 != 0;
        case _PUSH_CALL:
        case _POP_SHIM:
        case _RETURN_GENERATOR:
        case _YIELD_VALUE:
            return false;
        default:
            return !_PyJit_IsShim(TOP_FRAME->code) &&
                   next->operand2 == (uintptr_t)_PyCode_SkipInstruction(
                                         TOP_FRAME->code, TOP_FRAME->instr);
    }
}

/* Returns false unless `uop` enters or leaves a generator. Those need the
   flush, but are too short for a call. */
static bool
emit_generator_switch(Lowering *l, const _PyJitUop *uop, _PyJitLabel exit)
{
    bool is_yield = uop->opcode == _YIELD_VALUE;
    if (!l->compilation->use_lir ||
        !(is_yield || uop->opcode == _ENTER_GENERATOR))
    {
        return false;
    }
    JIT_COUNT(rule_generator_switch);
    _PyLower_EmitInstruction(
        l,
        is_yield     ? LIR_YIELD
        : uop->oparg ? LIR_SEND_TO_GENERATOR
                     : LIR_NEXT_IN_GENERATOR,
        STACK_POINTER_REGISTER, 0,
        (_PyJitLirInstruction){.a = is_yield ? (uintptr_t)uop->oparg
                                             : uop->operand,
                               .target = exit});
    return true;
}

static void
emit_generic_call(Lowering *l, const _PyJitUop *uop, bool is_validated,
                  _PyJitLabel exit)
{
    int traits = _PyJit_GetUopTraits(uop->opcode);
    if (traits & TRAIT_USES_OPARG) {
        _PyLower_LoadWord(l, STACK_POINTER_REGISTER + 1, uop->oparg);
    }
    if (traits & TRAIT_USES_OPERAND) {
        _PyLower_LoadWord(l, STACK_POINTER_REGISTER + 2, uop->operand);
    }
    if (traits & TRAIT_USES_OPERAND2) {
        _PyLower_LoadWord(l, STACK_POINTER_REGISTER + 3, uop->operand2);
    }
    _PyJit_Emit(&l->out, (_PyJitLirInstruction){is_validated, .target = exit,
                                                .stencil = uop->opcode});
}

void
_PyLower_LowerGenericUop(Lowering *l, const _PyJitUop *uop)
{
    _PyLower_FlushFrameState(l);
    _PyLower_WriteInstructionPointer(l, TOP_FRAME);
    TOP_FRAME->stored_top = -1;
    int traits = _PyJit_GetUopTraits(uop->opcode);
    bool may_escape = _PyJit_MayEscape(uop),
         is_validated = may_escape && completes_instruction(l, uop);
    _PyJitLabel exit = emit_generic_exit(l, uop);
    EMIT_LIR_ON_REGISTERS(
        STACK_POINTER, STACK_POINTER_REGISTER, 0,
        .a = _PyJit_GetFrameSlotOffset(TOP_FRAME->top - TOP_FRAME->base));
    if (!emit_generator_switch(l, uop, exit)) {
        emit_generic_call(l, uop, is_validated, exit);
    }
    apply_stack_effect(l, uop);
    reset_locations(l, may_escape);
    l->state.needs_validation =
        !is_validated && (l->state.needs_validation || may_escape);
    l->state.needs_poll = !(traits & TRAIT_POLLS) &&
                          uop->opcode != _TIER2_RESUME_CHECK &&
                          (l->state.needs_poll || may_escape);
}

void
_PyLower_GuardFrame(Lowering *l, const _PyJitUop *uop)
{
    _PyJitLabel other_position = new_label(l);
    EMIT_LIR(IF_SLOT_IS_NOT, 0, 0,
             .a = offsetof(_PyInterpreterFrame, instr_ptr), .b = uop->operand,
             .target = other_position);
    l->out.section = COLD;
    bind_label(l, other_position);
    EMIT_LIR_ON_REGISTERS(LINK_TO_CALLEE, 0, 0);
    EMIT_LIR_ON_REGISTERS(RETURN, 0, 0, .a = EXIT_CALLED);
    l->out.section = HOT;
    push_materialized_frame(l, (PyCodeObject *)uop->operand2,
                            (_Py_CODEUNIT *)uop->operand, uop->oparg);
    _PyLower_AttachFrameSlots(l);
    l->is_between_frames = false;
}

#endif /* _Py_JIT */
