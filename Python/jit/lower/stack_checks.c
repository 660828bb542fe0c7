/* Decides which stack checks a trace has.

   A check asks for words of the data stack and for levels of recursion. Within
   a trace, the first check after an escape also asks for what the later ones
   do. The state then has what was checked, so the second copy of a loop and
   side traces omit the checks that it implies. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

typedef struct {
    PyCodeObject *codes[JIT_MAX_FRAMES];
    int frame_count;
    /* The check into which later ones are merged, or NULL. */
    _PyJitUop *shared_check;
    /* The net stack use since shared_check. */
    int used_words;
    int used_calls;
} Merger;

static void
push_frame(Merger *merger, PyCodeObject *code)
{
    merger->codes[merger->frame_count++] = code;
    merger->used_words += code->co_framesize;
    merger->used_calls += _PyJit_GetRecursionCost(code);
}

static void
pop_frame(Merger *merger)
{
    PyCodeObject *code = merger->codes[--merger->frame_count];
    assert(merger->frame_count >= 0 && code != NULL);
    merger->used_words -= code->co_framesize;
    merger->used_calls -= _PyJit_GetRecursionCost(code);
}

/* Returns true if an earlier check now implies `check`. Otherwise, later ones
   are merged into `check`. */
static bool
merge_check(Merger *merger, _PyJitUop *check)
{
    _PyJitUop *shared = merger->shared_check;
    if (shared == NULL || !JIT_ON(guards)) {
        merger->shared_check = check;
        merger->used_words = merger->used_calls = 0;
        return false;
    }
    JIT_COUNT(rule_stack_check_merged);
    shared->operand =
        Py_MAX((int)shared->operand, merger->used_words + (int)check->operand);
    shared->oparg = Py_MAX(shared->oparg, merger->used_calls + check->oparg);
    return true;
}

static void
apply_frame_effect(Merger *merger, const _PyJitUop *uop)
{
    const _PyJitCallPlan *call = (const _PyJitCallPlan *)uop->operand;
    switch (uop->opcode) {
        case _PUSH_CALL:
            if (call->shim != NULL) {
                push_frame(merger, call->shim);
            }
            push_frame(merger, call->code);
            break;
        case _CALL_GENERATOR:
            push_frame(merger, (PyCodeObject *)uop->operand);
            break;
        case _GUARD_FRAME:
            push_frame(merger, (PyCodeObject *)uop->operand2);
            break;
        case _POP_FRAME:
        case _POP_SHIM:
        case _YIELD_VALUE:
        case _RETURN_GENERATOR:
            pop_frame(merger);
            break;
        default:
            break;
    }
}

/* Whether `uop` may change the stacks in a way that the merger does not
   follow. A generator's frame is not on the data stack. */
static bool
is_merge_barrier(const _PyJitUop *uop)
{
    bool is_modeled = (uop->flags & UOP_LOWERED) ||
                      (_PyJit_GetUopTraits(uop->opcode) & TRAIT_LOWERED);
    return !is_modeled || _PyJit_MayEscape(uop) ||
           uop->opcode == _ENTER_GENERATOR || uop->opcode == _CALL_GENERATOR ||
           uop->opcode == _YIELD_VALUE || uop->opcode == _RETURN_GENERATOR;
}

_PyJitUops
_PyLower_MergeStackChecks(Lowering *l, _PyJitUops uops)
{
    Merger merger = {.shared_check = NULL};
    for (int i = 0; i < l->state.frame_count; i++) {
        push_frame(&merger, l->state.frames[i].code);
    }
    int length = 0;
    for (int i = 0; i < uops.length; i++) {
        _PyJitUop *uop = &uops.items[length];
        *uop = uops.items[i];
        if (uop->opcode == _CHECK_STACK_LIMIT && merge_check(&merger, uop)) {
            continue;
        }
        length++;
        apply_frame_effect(&merger, uop);
        if (is_merge_barrier(uop)) {
            merger.shared_check = NULL;
        }
    }
    return (_PyJitUops){uops.items, length};
}

void
_PyLower_CheckStackLimit(Lowering *l, int words, int calls)
{
    for (int i = l->state.materialized_frame_count; i < l->state.frame_count;
         i++)
    {
        words += l->state.frames[i].code->co_framesize;
        calls += _PyJit_GetRecursionCost(l->state.frames[i].code);
    }
    if (words > l->state.checked_stack_words ||
        calls > l->state.checked_frame_count)
    {
        GUARD(IF_STACK_LIMIT_IS_REACHED, 0, 0,
              .b = words << 8 | NARROW_TO(uint8_t, calls));
        l->state.checked_stack_words =
            Py_MAX(l->state.checked_stack_words, words);
        l->state.checked_frame_count =
            NARROW_TO(int16_t, Py_MAX(l->state.checked_frame_count, calls));
    }
}

#endif /* _Py_JIT */
