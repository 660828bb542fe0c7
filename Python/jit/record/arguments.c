/* Guards the shape of a call's arguments, and reads them from the stack. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

static bool
read_keyword_names(Recorder *r, Call *call, int operand, PyCodeObject *code)
{
    PyObject *names = get_runtime_value(r, operand);
    bool are_valid = _PyRecorder_GuardConstant(r, operand, code);
    while (are_valid && call->keyword_count < PyTuple_GET_SIZE(names)) {
        PyObject *name = PyTuple_GET_ITEM(names, call->keyword_count);
        call->keyword_names[call->keyword_count++] = name;
        are_valid = PyUnicode_CheckExact(name);
    }
    return are_valid;
}

bool
_PyRecorder_ReadStackArguments(Recorder *r, Call *call, int count,
                               int top_depth, bool has_keywords,
                               PyCodeObject *code)
{
    if (count + 3 > JIT_MAX_ARGUMENTS) {
        return false;
    }
    for (int depth = top_depth + has_keywords + count - 1;
         depth >= top_depth + has_keywords; depth--)
    {
        insert_argument(call, call->argument_count,
                        make_operand_argument(r, depth));
    }
    return !has_keywords || read_keyword_names(r, call, top_depth, code);
}

void
_PyRecorder_PrependTupleItems(Recorder *r, Call *call, int tuple)
{
    Py_ssize_t count = Py_SIZE(get_runtime_value(r, tuple));
    EMIT2(_GUARD_WORD, tuple, count, offsetof(PyVarObject, ob_size));
    for (int i = 0; i < count; i++) {
        insert_argument(call, i,
                        make_operand_argument(
                            r, OPERAND_PATH(tuple, TUPLE_ITEM_OFFSET(i))));
    }
}

bool
_PyRecorder_PrependKeywords(Recorder *r, Call *call, int dict)
{
    int first = get_positional_count(call);
    const _PyJitKeywords *keywords = _PyRecorder_GuardKeywords(r, dict);
    for (int i = 0; keywords != NULL && i < keywords->count; i++) {
        int index = find_keyword(call, keywords->names[i]);
        insert_argument(call, first + i,
                        index < 0 ? make_keyword_argument(dict, i)
                                  : remove_argument(call, first + index));
        int moved_count = (index < 0 ? call->keyword_count++ : index) - i;
        memmove(call->keyword_names + i + 1, call->keyword_names + i,
                moved_count * sizeof(PyObject *));
        call->keyword_names[i] = keywords->names[i];
    }
    return keywords != NULL;
}

static bool
read_packed_arguments(Recorder *r, Call *call, int has_dict)
{
    PyObject *tuple = get_runtime_value(r, has_dict);
    if (!PyTuple_CheckExact(tuple) || PyTuple_GET_SIZE(tuple) > JIT_ARGUMENTS)
    {
        return false;
    }
    guard_builtin_type(r, has_dict);
    _PyRecorder_PrependTupleItems(r, call, has_dict);
    return !has_dict || _PyRecorder_PrependKeywords(r, call, 0);
}

int
_PyRecorder_GetPopCount(Recorder *r)
{
    return r->opcode == CALL_FUNCTION_EX
               ? 3 + (r->oparg & 1)
               : 2 + r->oparg + (r->opcode == CALL_KW);
}

bool
_PyRecorder_ReadCall(Recorder *r, Call *call)
{
    call->argument_count = call->keyword_count = 0;
    call->popped = _PyRecorder_GetPopCount(r);
    if (r->opcode == CALL_FUNCTION_EX
            ? !read_packed_arguments(r, call, r->oparg & 1)
            : !_PyRecorder_ReadStackArguments(r, call, r->oparg, 0,
                                              r->opcode == CALL_KW, r->code))
    {
        return false;
    }
    int self = call->popped - 2;
    call->callee = make_operand_argument(r, self + 1);
    EMIT(get_runtime_value(r, self) ? _GUARD_IS_NOT : _GUARD_IS, self, NULL);
    if (get_runtime_value(r, self) != NULL) {
        prepend_argument(call, make_operand_argument(r, self));
    }
    return true;
}

#endif /* _Py_JIT */
