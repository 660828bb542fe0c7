/* Keeps the collector's list in the order in which stock would have tracked
   the objects, which decides the order of finalizers in a collection.

   A virtual object belongs at the end of the list until a newer object is
   tracked. A placeholder node then takes its position, and the object is
   linked before that node if it is materialized. The virtual objects that
   share a placeholder form a group, ordered by their creation ranks. No
   arbitrary code runs while an object is virtual, so none sees a placeholder.
 */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

static uintptr_t
get_node_address(int placeholder)
{
    return (uintptr_t)_PyJit_GetSuccessor(placeholder);
}

static bool
is_in_use(Lowering *l, int placeholder)
{
    for (Id id = 1; id < l->state.value_count; id++) {
        if (VALUE(id)->placeholder == placeholder) {
            return true;
        }
    }
    return false;
}

static int
find_free_placeholder(Lowering *l)
{
    int placeholder = 1;
    while (is_in_use(l, placeholder)) {
        if (++placeholder == JIT_PLACEHOLDERS) {
            _PyJit_AbortCompilation(l->compilation,
                                    REASON_TOO_MANY_VIRTUAL_OBJECTS);
        }
    }
    return placeholder;
}

/* Moves the members of `group` that rank below `rank` to the placeholder
   `target`, or to any free one if that is zero. */
static void
split_group(Lowering *l, int group, int rank, int target)
{
    bool is_linked = false;
    for (Id id = 1; id < l->state.value_count; id++) {
        Value *value = VALUE(id);
        if (value->creation_rank == 0 || value->creation_rank >= rank ||
            value->placeholder != group)
        {
            continue;
        }
        if (!is_linked) {
            JIT_COUNT(rule_tracking_order_kept);
            target = target ? target : find_free_placeholder(l);
            EMIT_LIR_ON_REGISTERS(LINK_PLACEHOLDER, 0, 0,
                                  .a = get_node_address(target),
                                  .b = get_node_address(group));
            is_linked = true;
            l->last_exit = 0;
        }
        value->placeholder = NARROW_TO(uint8_t, target);
    }
}

static void
unlink_if_unused(Lowering *l, int placeholder)
{
    if (placeholder != 0 && !is_in_use(l, placeholder)) {
        EMIT_LIR_ON_REGISTERS(UNLINK_PLACEHOLDER, 0, 0,
                              .a = get_node_address(placeholder));
        l->last_exit = 0;
    }
}

void
_PyLower_AssignCreationRank(Lowering *l, Id id)
{
    int max_rank = 0;
    for (Id other = 1; other < l->state.value_count; other++) {
        max_rank = Py_MAX(max_rank, VALUE(other)->creation_rank);
    }
    VALUE(id)->creation_rank = NARROW_TO(uint16_t, max_rank + 1);
}

void
_PyLower_ReservePositions(Lowering *l)
{
    split_group(l, 0, INT_MAX, 0);
}

uintptr_t
_PyLower_PrepareToTrack(Lowering *l, Id id)
{
    split_group(l, VALUE(id)->placeholder, VALUE(id)->creation_rank, 0);
    return get_node_address(VALUE(id)->placeholder);
}

void
_PyLower_ReleasePosition(Lowering *l, Id id)
{
    int placeholder = VALUE(id)->placeholder;
    VALUE(id)->creation_rank = VALUE(id)->placeholder = 0;
    unlink_if_unused(l, placeholder);
}

/* Merging at a loop header */

bool
_PyLower_MatchPositions(Lowering *l, const _PyJitSnapshot *head,
                        const Id *sources)
{
    for (Id first = 1; first < head->value_count; first++) {
        const Value *expected = &head->values[first],
                    *actual = VALUE(sources[first]);
        if (expected->creation_rank == 0) {
            continue;
        }
        if (!expected->placeholder != !actual->placeholder) {
            return false;
        }
        for (Id second = 1; second < first; second++) {
            const Value *expected_other = &head->values[second],
                        *actual_other = VALUE(sources[second]);
            bool is_grouped =
                expected->placeholder == expected_other->placeholder;
            if (expected_other->creation_rank != 0 &&
                (is_grouped !=
                     (actual->placeholder == actual_other->placeholder) ||
                 (is_grouped &&
                  (expected->creation_rank < expected_other->creation_rank) !=
                      (actual->creation_rank < actual_other->creation_rank))))
            {
                return false;
            }
        }
    }
    return true;
}

static void
rename_placeholder(Lowering *l, int placeholder, int target)
{
    split_group(l, placeholder, INT_MAX, target);
    unlink_if_unused(l, placeholder);
}

void
_PyLower_RenamePlaceholders(Lowering *l, const _PyJitSnapshot *head,
                            const Id *sources)
{
    for (Id id = 1; id < head->value_count; id++) {
        int target = head->values[id].placeholder;
        if (target != 0 && target != VALUE(sources[id])->placeholder) {
            if (is_in_use(l, target)) {
                rename_placeholder(l, target, 0);
            }
            rename_placeholder(l, VALUE(sources[id])->placeholder, target);
        }
    }
}

#endif /* _Py_JIT */
