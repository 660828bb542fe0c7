/* Closes a peeled loop. The state after the first copy becomes the state of
   the loop header, `head`, and each back edge moves its values to their
   locations in `head`. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

typedef enum {
    PASS_PROBE,   /* Only sets would_materialize. */
    PASS_PREPARE, /* Boxes and unboxes as `head` requires. */
    PASS_CHECK,
} MergePass;

typedef struct {
    const _PyJitSnapshot *head;
    MergePass pass;
    bool would_materialize;
    /* Maps each value of `head` to a current value. */
    Id sources[JIT_MAX_VALUES];
    /* For each current value: the number of owned references that `head`
       expects, and whether it is matched to a virtual or unboxed value of
       `head`. */
    int16_t owned_counts[JIT_MAX_VALUES];
    bool is_matched[JIT_MAX_VALUES];
} StateMerge;

_PyJitPackedSnapshot
_PyLower_BeginLoopHeader(Lowering *l)
{
    _PyLower_DiscardUnusedValues(l);
    for (Id id = 1; id < l->state.value_count; id++) {
        int frame_slot = VALUE(id)->frame_slot;
        if (frame_slot >= 0 &&
            (frame_slot >= TOP_FRAME->top || l->state.slots[frame_slot] != id))
        {
            _PyLower_DetachFrameSlot(l, id);
        }
    }
    TOP_FRAME->stored_instr = NULL;
    TOP_FRAME->stored_top = UNKNOWN_TOP;
    l->last_exit = 0;
    return _PyLower_TakeSnapshot(l);
}

static bool
has_raw_location(const Value *value)
{
    return value->reg[RAW] != NO_LOCATION || value->spill[RAW] != NO_LOCATION;
}

static bool
require_materialized(Lowering *l, StateMerge *merge, Id id)
{
    if (VALUE(id)->kind != VALUE_NUMBER && !is_virtual(l, id)) {
        return true;
    }
    merge->would_materialize = true;
    if (merge->pass == PASS_PREPARE) {
        _PyLower_MaterializeValue(l, id);
    }
    return merge->pass != PASS_CHECK;
}

static bool match_value(Lowering *l, StateMerge *merge, Id expected, Id id);

static bool
match_fields(Lowering *l, StateMerge *merge, Id expected, Id id)
{
    const _PyJitSnapshot *head = merge->head;
    int count = 0;
    for (const _PyJitField *field = head->fields;
         field < head->fields + head->field_count; field++)
    {
        if (field->owner != expected) {
            continue;
        }
        /* The order of the fields is the order of insertion. */
        const _PyJitField *actual = l->state.fields,
                          *end = actual + l->state.field_count;
        for (int skipped = 0;
             actual < end && (actual->owner != id || skipped++ < count);
             actual++)
        {
        }
        if (actual == end || actual->key != field->key ||
            !match_value(l, merge, field->value, actual->value))
        {
            return false;
        }
        count++;
    }
    return count == _PyLower_CountFields(l, id);
}

static bool
match_object(Lowering *l, StateMerge *merge, const Value *expected, Id id)
{
    const Value *value = VALUE(id);
    if (value->kind == VALUE_NULL) {
        return (expected->facts & FACT_MAYBE_NULL) && expected->type == NULL;
    }
    if (!require_materialized(l, merge, id)) {
        return false;
    }
    if (has_raw_location(expected) && expected->constant == NULL) {
        bool is_unboxed = _PyLower_HasLocation(l, get_raw_ref(id));
        /* An unboxed value of unknown type is an int or a bool, which `value`
           need not be. */
        if (expected->type == NULL &&
            (!is_unboxed || value->type == &PyFloat_Type))
        {
            return false;
        }
        if (!is_unboxed && merge->pass == PASS_PREPARE) {
            _PyLower_UnboxNumber(l, id, expected->type != &PyFloat_Type);
        }
    }
    const int guarantees = FACT_VALUES_VALID | FACT_NO_DICT,
              hazards = FACT_MAYBE_NULL | FACT_BORROWED_FROM_MUTABLE;
    return merge->pass != PASS_CHECK ||
           !((expected->facts & ~value->facts & guarantees) ||
             (value->facts & ~expected->facts &
              (expected->owned_count > 0 ? FACT_MAYBE_NULL : hazards)));
}

static bool
match_value(Lowering *l, StateMerge *merge, Id expected_id, Id id)
{
    const Value *expected = &merge->head->values[expected_id],
                *value = VALUE(id);
    if (merge->sources[expected_id] != 0) {
        /* Constants and NULLs are the same under any id. */
        return merge->sources[expected_id] == id ||
               (!_PyJit_IsCounted(expected) && expected->kind == value->kind &&
                (expected->kind == VALUE_NULL ||
                 (expected->constant &&
                  expected->constant == value->constant)));
    }
    merge->sources[expected_id] = id;
    if ((expected->type && expected->type != value->type) ||
        (expected->code && expected->code != value->code) ||
        (expected->constant && expected->constant != value->constant))
    {
        return false;
    }
    if (expected->kind == VALUE_OBJECT) {
        merge->owned_counts[id] = NARROW_TO(
            int16_t, merge->owned_counts[id] + expected->owned_count);
        return match_object(l, merge, expected, id);
    }
    if (expected->kind == VALUE_NULL) {
        return value->kind == VALUE_NULL;
    }
    /* A small int gets the same box again. Anything else would lose its
     * identity. */
    int64_t number;
    if (expected->type == &PyLong_Type && value->constant &&
        _PyJit_UnboxInt(value->constant, &number))
    {
        return _PyJit_IsSmallInt(number);
    }
    bool was_matched = merge->is_matched[id];
    merge->is_matched[id] = true;
    return !was_matched && value->kind == expected->kind &&
           match_fields(l, merge, expected_id, id);
}

/* Each value that `head` borrows must be kept alive by the owner that `head`
   expects. */
static bool
match_borrows(Lowering *l, const StateMerge *merge)
{
    for (Id expected_id = 1; expected_id < merge->head->value_count;
         expected_id++)
    {
        const Value *expected = &merge->head->values[expected_id],
                    *value = VALUE(merge->sources[expected_id]);
        if (expected->kind != VALUE_OBJECT || expected->owned_count > 0 ||
            !_PyJit_IsCounted(value))
        {
            continue;
        }
        bool is_kept_by_dependency =
            expected->constant && !expected->borrow_owner &&
            !(expected->facts & FACT_BORROWED_FROM_MUTABLE);
        if (!is_kept_by_dependency &&
            (value->owned_count > 0 ||
             (value->borrow_owner &&
              value->borrow_owner != merge->sources[expected->borrow_owner])))
        {
            return false;
        }
    }
    return true;
}

static bool
match_state(Lowering *l, StateMerge *merge, const _PyJitSnapshot *head,
            MergePass pass)
{
    memset(merge, 0, sizeof(*merge));
    merge->head = head;
    merge->pass = pass;
    if (head->checked_stack_words > l->state.checked_stack_words ||
        head->checked_frame_count > l->state.checked_frame_count ||
        !_PyLower_ImpliesNamespaceGuard(TOP_FRAME->namespaces,
                                        head->frames[0].namespaces))
    {
        return false;
    }
    for (int slot = 0; slot < TOP_FRAME->top; slot++) {
        if (head->slots[slot] != 0) {
            if (!match_value(l, merge, head->slots[slot],
                             _PyLower_GetSlot(l, slot)))
            {
                return false;
            }
        }
        else if (l->state.slots[slot] != 0) {
            merge->owned_counts[l->state.slots[slot]]++;
            if (!require_materialized(l, merge, l->state.slots[slot])) {
                return false;
            }
        }
    }
    bool positions_match = _PyLower_MatchPositions(l, head, merge->sources);
    merge->would_materialize |= !positions_match;
    return pass != PASS_CHECK || (positions_match && match_borrows(l, merge));
}

bool
_PyLower_WouldMaterialize(Lowering *l, const _PyJitSnapshot *head)
{
    StateMerge merge;
    return !match_state(l, &merge, head, PASS_PROBE) ||
           merge.would_materialize;
}

/* Moves */

static bool
is_move_source(const Ref *moves, Ref ref)
{
    for (int location = 0; ref != 0 && location < JIT_LOCATIONS; location++) {
        if (moves[location] == ref) {
            return true;
        }
    }
    return false;
}

static void
fill_spills(Lowering *l, Ref *moves)
{
    for (int spill = JIT_REGISTERS; spill < JIT_LOCATIONS; spill++) {
        Ref occupant = l->location_owners[spill];
        if (moves[spill] != 0 && moves[spill] != occupant) {
            if (is_move_source(moves, occupant)) {
                _PyLower_LoadToRegister(l, occupant);
            }
            if (occupant != 0) {
                VALUE(occupant / 2)->spill[occupant % 2] = NO_LOCATION;
                l->location_owners[spill] = 0;
            }
            _PyLower_SaveRegister(l, _PyLower_LoadToRegister(l, moves[spill]),
                                  spill);
        }
        moves[spill] = 0;
    }
}

/* A parallel move: a register is written once no pending move reads it. A
   spill breaks each cycle. */
static void
fill_registers(Lowering *l, Ref *moves)
{
    for (bool has_cycle = false, is_done = false; !is_done;) {
        bool has_moved = false;
        is_done = true;
        for (int reg = 0; reg < JIT_REGISTERS; reg++) {
            Ref occupant = l->location_owners[reg];
            if (moves[reg] == 0 || moves[reg] == occupant) {
                moves[reg] = 0;
                continue;
            }
            is_done = false;
            if (is_move_source(moves, occupant)) {
                if (!has_cycle || has_moved) {
                    continue;
                }
                _PyLower_EvictRegister(l, reg);
            }
            _PyLower_CopyToRegister(l, moves[reg], reg);
            moves[reg] = 0;
            has_moved = true;
        }
        has_cycle = !has_moved;
    }
}

bool
_PyLower_MergeState(Lowering *l, const _PyJitSnapshot *head)
{
    StateMerge merge;
    assert(l->state.frame_count == 1 && head->frames[0].top == TOP_FRAME->top);
    if (!match_state(l, &merge, head, PASS_PROBE) ||
        !match_state(l, &merge, head, PASS_PREPARE) ||
        !match_state(l, &merge, head, PASS_CHECK))
    {
        return false;
    }
    for (int slot = 0; slot < TOP_FRAME->top; slot++) {
        Id expected = head->slots[slot];
        if (l->state.slots[slot] != 0 &&
            (expected == 0 || head->values[expected].frame_slot == slot))
        {
            _PyLower_WriteSlot(l, slot, l->state.slots[slot]);
        }
    }
    for (Id id = 1; id < l->state.value_count; id++) {
        if (VALUE(id)->kind == VALUE_OBJECT && VALUE(id)->reference_count > 0)
        {
            _PyLower_SetOwnedCount(l, id, merge.owned_counts[id]);
        }
    }
    _PyLower_RenamePlaceholders(l, head, merge.sources);
    Ref moves[JIT_LOCATIONS] = {0};
    for (Ref ref = get_boxed_ref(1); ref < get_boxed_ref(head->value_count);
         ref++)
    {
        const Value *value = &head->values[ref / 2];
        const int locations[] = {value->reg[ref % 2], value->spill[ref % 2]};
        for (int i = 0; i < 2 && value->kind != VALUE_UNUSED; i++) {
            if (locations[i] != NO_LOCATION) {
                moves[locations[i]] = 2 * merge.sources[ref / 2] + ref % 2;
                l->is_reserved[locations[i]] = true;
            }
        }
    }
    fill_spills(l, moves);
    fill_registers(l, moves);
    return true;
}

#endif /* _Py_JIT */
