/* Records dicts whose keys are known names, so that they can stay virtual. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

/* A larger update stays generic: stock copies a dict's table in one step. */
#  define MAX_UPDATE_SIZE 6

_PyJitKeywords *
_PyRecorder_GuardKeywords(Recorder *r, int operand)
{
    PyObject *dict = get_runtime_value(r, operand), *name;
    if (!PyDict_CheckExact(dict) || 2 * PyDict_GET_SIZE(dict) >= JIT_ARGUMENTS)
    {
        return NULL;
    }
    _PyJitKeywords *keywords = _PyRecorder_AllocatePersistent(
        r, sizeof(*keywords) + PyDict_GET_SIZE(dict) * sizeof(name));
    for (Py_ssize_t position = 0;
         keywords && PyDict_Next(dict, &position, &name, NULL);)
    {
        if (!PyUnicode_CheckExact(name) || !_Py_IsImmortal(name)) {
            return NULL;
        }
        keywords->names[keywords->count++] = name;
    }
    if (keywords != NULL) {
        EMIT(_GUARD_KEYWORDS, operand, keywords);
    }
    return keywords;
}

/* The last uop of the instruction before that of `uop`, or NULL. */
static const _PyJitUop *
get_previous_result(Recorder *r, const _PyJitUop *uop)
{
    while (uop > r->uops.items && uop->opcode != _SET_IP) {
        uop--;
    }
    return uop > r->uops.items ? uop - 1 : NULL;
}

/* The uop that produced the target of the merge `uop`, if only the load of a
   variable has run since. Otherwise NULL. */
static const _PyJitUop *
find_target_producer(Recorder *r, const _PyJitUop *uop)
{
    const _PyJitUop *load = get_previous_result(r, uop);
    return load != NULL &&
                   (load->opcode == _LOAD_FAST || load->opcode == _LOAD_DEREF)
               ? get_previous_result(r, load)
               : NULL;
}

/* The merged dict replaces the target. It has the target's position in the
   collector's list only if nothing was allocated between the two. */
static bool
is_target_newest(Recorder *r)
{
    const _PyJitUop *producer = find_target_producer(r, r->instruction_marker);
    return producer != NULL &&
           (producer->opcode == _MERGE_KEYWORDS ||
            (producer->opcode == _RUN_INTRINSIC &&
             (producer->operand == (uintptr_t)&_PyJit_BuildDict ||
              producer->operand == (uintptr_t)&_PyJit_BuildConstKeyDict)));
}

/* A variable then keeps the target's values alive, so replacing one runs no
 * finalizer. */
static bool
is_target_copy_of_variable(Recorder *r)
{
    const _PyJitUop *merge = find_target_producer(r, r->instruction_marker);
    const _PyJitUop *first = merge && merge->opcode == _MERGE_KEYWORDS
                                 ? find_target_producer(r, merge)
                                 : NULL;
    return first != NULL && first->opcode == _NEW_DICT;
}

static bool
should_merge(Recorder *r)
{
    PyObject *target = get_runtime_value(r, 1),
             *source = get_runtime_value(r, 0);
    if (r->oparg != 1 || !PyDict_CheckExact(target) ||
        !PyDict_CheckExact(source))
    {
        return false;
    }
    Py_ssize_t size = PyDict_GET_SIZE(target) + PyDict_GET_SIZE(source);
    return 2 * size < JIT_ARGUMENTS &&
           (r->opcode == DICT_MERGE ||
            (size <= MAX_UPDATE_SIZE && !is_polymorphic(r))) &&
           (PyDict_GET_SIZE(target) == 0 || is_target_newest(r));
}

/* Returns false if a key is repeated, and that would raise or could escape. */
static bool
add_keywords(Recorder *r, _PyJitKeywordMerge *merge, int depth)
{
    const _PyJitKeywords *keywords = _PyRecorder_GuardKeywords(r, depth);
    for (int i = 0; keywords != NULL && i < keywords->count; i++) {
        int position = 0;
        while (
            position < merge->count &&
            !_PyUnicode_Equal(merge->items[position].name, keywords->names[i]))
        {
            position++;
        }
        if (position == merge->count) {
            merge->items[merge->count++].name = keywords->names[i];
        }
        else if (r->opcode == DICT_MERGE || !is_target_copy_of_variable(r)) {
            return false;
        }
        merge->items[position].depth = depth;
        merge->items[position].index = i;
    }
    return keywords != NULL;
}

/* f(**source), f(name=value, **source) and {**target, **source} */
bool
_PyRecorder_RecordDictMerge(Recorder *r)
{
    if (!should_merge(r)) {
        return false;
    }
    size_t capacity = PyDict_GET_SIZE(get_runtime_value(r, 0)) +
                      PyDict_GET_SIZE(get_runtime_value(r, 1));
    _PyJitKeywordMerge *merge = _PyRecorder_AllocatePersistent(
        r, sizeof(*merge) + capacity * sizeof(merge->items[0]));
    if (merge == NULL || !add_keywords(r, merge, 1) ||
        !add_keywords(r, merge, 0))
    {
        return false;
    }
    JIT_COUNT(rule_keywords_merged);
    EMIT(_MERGE_KEYWORDS, 0, merge);
    return true;
}

#endif /* _Py_JIT */
