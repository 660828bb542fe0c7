/* Snapshots, and the code that exits a trace. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* After this many failed guards at one instruction, the interpreter runs
   it. */
#  define MAX_GUARD_CHAIN_DEPTH 10
/* The maximum number of side traces of one executor. */
#  define MAX_SIDE_TRACES 400

#  ifndef NDEBUG
/* Asserts that each reference_count equals the number of uses in `state`. */
static void
verify_state(const _PyJitSnapshot *state)
{
    int reference_counts[JIT_MAX_VALUES] = {0};
    for (int i = 0; i < _PyJit_CountSlots(state); i++) {
        reference_counts[state->slots[i]]++;
    }
    for (int i = 0; i < state->field_count; i++) {
        assert(state->values[state->fields[i].owner].kind == VALUE_VIRTUAL);
        reference_counts[state->fields[i].value]++;
    }
    for (int i = 0; i < state->pending_count; i++) {
        reference_counts[state->pending[i]]++;
    }
    for (int id = 1; id < state->value_count; id++) {
        const Value *value = &state->values[id];
        assert(value->reference_count == reference_counts[id]);
        assert(value->reference_count == 0 || value->borrow_owner == 0 ||
               state->values[value->borrow_owner].owned_count > 0);
    }
}
#  else
#    define verify_state(state) ((void)0)
#  endif

_PyJitPackedSnapshot
_PyLower_TakeSnapshot(Lowering *l)
{
    verify_state(&l->state);
    return _PyJit_PackSnapshot(l->compilation, &l->packer, &l->state);
}

void
_PyLower_InitializeState(Lowering *l)
{
    _PyJitSnapshot *state = &l->state;
    l->compilation->start = state;
    if (l->compilation->parent == NULL) {
        state->frame_count = state->materialized_frame_count =
            state->value_count = 1;
        state->frames[0] = (_PyJitFrame){
            l->compilation->executor->code, .stored_top = UNKNOWN_TOP,
            .top = NARROW_TO(int16_t, 1 + l->compilation->root_depth)};
        return;
    }
    _PyJit_UnpackSnapshot(&l->compilation->parent->snapshot, state);
    for (Id id = 1; id < state->value_count; id++) {
        if (VALUE(id)->reference_count == 0) {
            *VALUE(id) = (Value){.frame_slot = -1};
        }
    }
    for (Ref ref = get_boxed_ref(1); ref < get_boxed_ref(state->value_count);
         ref++)
    {
        const Value *value = VALUE(ref / 2);
        if (value->kind != VALUE_UNUSED && value->reg[ref % 2] != NO_LOCATION)
        {
            l->location_owners[value->reg[ref % 2]] = ref;
        }
        if (value->kind != VALUE_UNUSED &&
            value->spill[ref % 2] != NO_LOCATION)
        {
            l->location_owners[value->spill[ref % 2]] = ref;
        }
    }
}

_PyJitExit *
_PyLower_NewExit(Lowering *l, _PyJitExitKind kind, _Py_CODEUNIT *resume,
                 bool is_inside_superinstruction)
{
    assert(l->out.section == HOT);
    if (kind != EXIT_RELEASED && l->state.pending_count > 0) {
        assert(!"a uop must emit its exits before it releases anything");
        _PyJit_AbortCompilation(l->compilation,
                                REASON_RELEASE_PENDING_AT_EXIT);
    }
    _PyJitExecutor *executor = l->compilation->executor;
    const _PyJitExit *parent = l->compilation->parent;
    bool allows_side_trace = l->guard_chain_depth < MAX_GUARD_CHAIN_DEPTH &&
                             executor->side_traces < MAX_SIDE_TRACES;
    _PyJitExit *exit =
        _PyJit_AllocatePersistent(l->compilation, sizeof(*exit));
    *exit = (_PyJitExit){
        .executor = executor,
        .snapshot = _PyLower_TakeSnapshot(l),
        .resume = resume,
        .kind =
            kind == EXIT_GUARD && !allows_side_trace ? EXIT_INTERPRET : kind,
        .guard_chain_depth = Py_MIN(l->guard_chain_depth, 15),
        .side_trace_depth =
            parent ? Py_MIN(parent->side_trace_depth + 1, 15) : 0,
        .pending_count = NARROW_TO(uint16_t, l->state.pending_count),
        .is_inside_superinstruction = is_inside_superinstruction,
    };
    return exit;
}

_PyJitLabel
_PyLower_EmitExit(Lowering *l, _PyJitExitKind kind, _Py_CODEUNIT *resume,
                  bool is_inside_superinstruction)
{
    _PyJitLabel label = new_label(l);
    _PyJitExit *exit =
        _PyLower_NewExit(l, kind, resume, is_inside_superinstruction);
    _PyJitExitStub *stub =
        _PyJit_AllocateTemporary(l->compilation, sizeof(*stub));
    *stub = (_PyJitExitStub){l->stubs, exit, label};
    l->stubs = stub;
    l->out.section = COLD;
    bind_label(l, label);
    EMIT_LIR_ON_REGISTERS(EXIT, 0, 0, .a = (uintptr_t)exit);
    l->out.section = HOT;
    return label;
}

_PyJitLabel
_PyLower_GetGuardExit(Lowering *l)
{
    if (l->last_exit == 0) {
        l->last_exit = _PyLower_EmitExit(l, EXIT_GUARD, l->resume, false);
        if (_PyJit_State.options.fail_guards) {
            EMIT_LIR_ON_REGISTERS(TEST_AND_SET, 0, 0,
                                  .a = (uintptr_t)&l->stubs->exit->was_forced,
                                  .target = l->last_exit);
        }
    }
    return l->last_exit;
}

/* Only the second copy of a peeled loop can prove that a guard fails. */
void
_PyLower_ExitUnless(Lowering *l, bool condition)
{
    if (!condition) {
        EMIT_LIR_ON_REGISTERS(GOTO, 0, 0, .target = _PyLower_GetGuardExit(l));
        longjmp(l->trace_end, 1);
    }
}

/* The exit writes the frame's instr_ptr and stacktop, which a trace does not
   read. */
static void
emit_static_link(Lowering *l, _Py_CODEUNIT *resume)
{
    uint32_t *cell = _PyJit_GetEntryCell(TOP_FRAME->code, resume);
    if (cell == NULL) {
        _PyJit_AbortCompilation(l->compilation, REASON_OUT_OF_MEMORY);
    }
    _PyJitExit *exit =
        _PyJit_AllocatePersistent(l->compilation, sizeof(*exit));
    *exit = (_PyJitExit){
        l->compilation->executor, .resume = resume, .kind = EXIT_LINK,
        .stack_depth = NARROW_TO(uint16_t, get_stack_depth(TOP_FRAME) + 1)};
    _PyJitLabel unlinked = new_label(l);
    EMIT_LIR_ON_REGISTERS(LINK, 0, 0, .a = (uintptr_t)cell,
                          .target = unlinked);
    l->out.section = COLD;
    bind_label(l, unlinked);
    EMIT_LIR_ON_REGISTERS(RETURN, 0, 0, .a = (uintptr_t)exit);
}

void
_PyLower_EmitPlainExit(Lowering *l, _PyJitExitKind kind, _Py_CODEUNIT *resume)
{
    if (_PyLower_IsStaticLink(l, kind)) {
        emit_static_link(l, resume);
        return;
    }
    if (kind == EXIT_RETURNED) {
        EMIT_LIR_ON_REGISTERS(FIND_ENTRY_AFTER_RETURN, 0, 0);
        EMIT_LIR_ON_REGISTERS(JUMP_TO_ADDRESS, 0, 0);
        return;
    }
    _PyJitExit *exit = EXIT_OF_KIND(kind);
    if (kind == EXIT_YIELDED) {
        EMIT_LIR_ON_REGISTERS(LINK_AFTER_YIELD, 0, 0);
    }
    else if (kind == EXIT_CALLED) {
        EMIT_LIR_ON_REGISTERS(LINK_TO_CALLEE, 0, 0);
    }
    else {
        exit = _PyJit_AllocatePersistent(l->compilation, sizeof(*exit));
        *exit = (_PyJitExit){l->compilation->executor, .resume = resume,
                             .kind = kind};
    }
    EMIT_LIR_ON_REGISTERS(RETURN, 0, 0, .a = (uintptr_t)exit);
}

#endif /* _Py_JIT */
