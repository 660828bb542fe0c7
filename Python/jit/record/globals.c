/* Records global names, the attributes of modules and the plain values of
   classes. An item of such a dict is treated as a constant until it changes,
   and as a mutable global afterwards. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/record/recorder.h"

bool
_PyRecorder_IsNamespace(PyObject *dict)
{
    return PyDict_CheckExact(dict) &&
           ((PyDictObject *)dict)->ma_keys->dk_kind == DICT_KEYS_UNICODE;
}

bool
_PyRecorder_GuardNamespace(Recorder *r, bool by_name)
{
    _PyInterpreterFrame *frame = r->frame;
    if (!_PyRecorder_IsNamespace(frame->f_globals) ||
        !_PyRecorder_IsNamespace(frame->f_builtins))
    {
        return false;
    }
    _PyJit_DependOnDict(r->executor, frame->f_globals);
    _PyJit_DependOnDict(r->executor, frame->f_builtins);
    EMIT2(_GUARD_NAMESPACE, by_name, frame->f_globals, frame->f_builtins);
    return r->outcome == OUTCOME_DONE;
}

/* Avoids one invalidation for each global that the code itself assigns. */
static bool
is_likely_to_change(Recorder *r, PyObject *name, PyObject *value)
{
    if (PyCallable_Check(value) || PyModule_Check(value)) {
        return false;
    }
    _PyInstruction instruction = _PyCode_BeginInstructions(r->code);
    while (_PyCode_NextInstruction(r->code, &instruction)) {
        if ((instruction.opcode == STORE_GLOBAL ||
             instruction.opcode == STORE_NAME) &&
            PyTuple_GET_ITEM(r->code->co_names, instruction.oparg) == name)
        {
            return true;
        }
    }
    return false;
}

/* Machine code checks the key at this index by identity. */
static int
get_entry_index(PyObject *dict, PyObject *name)
{
    return (int)_PyDictKeys_StringLookup(((PyDictObject *)dict)->ma_keys,
                                         name);
}

bool
_PyRecorder_LoadItem(Recorder *r, PyObject *dict, PyObject *name, int popped)
{
    PyObject *value = _PyRecorder_IsNamespace(dict)
                          ? PyDict_GetItemWithError(dict, name)
                          : NULL;
    if (value == NULL) {
        return false;
    }
    if (JIT_ON(constants) && !_PyJit_IsMutableGlobal(dict, name) &&
        !is_likely_to_change(r, name, value) &&
        _PyJit_DependOnItem(r->executor, dict, name))
    {
        JIT_COUNT(rule_constant_global);
        EMIT(popped ? _REPLACE_WITH_CONST : _LOAD_CONST_INLINE, popped, value);
        return true;
    }
    if (popped > 1) {
        return false;
    }
    _PyJit_DependOnDict(r->executor, dict);
    EMIT2(_LOAD_VARIABLE, 2 * get_entry_index(dict, name) + popped, dict,
          name);
    return true;
}

/* Returns the dict that would have `name`, or NULL if that may change. */
static PyObject *
find_namespace(Recorder *r, _PyInterpreterFrame *frame, PyObject *name)
{
    return get_entry_index(frame->f_globals, name) >= 0 ? frame->f_globals
           : _PyJit_DependOnItem(r->executor, frame->f_globals, name)
               ? frame->f_builtins
               : NULL;
}

PyObject *
_PyRecorder_GetConstantGlobal(Recorder *r, _PyInterpreterFrame *frame,
                              PyObject *name)
{
    PyObject *dict = _PyRecorder_IsNamespace(frame->f_globals)
                         ? find_namespace(r, frame, name)
                         : NULL;
    return dict != NULL && _PyRecorder_IsNamespace(dict) &&
                   JIT_ON(constants) && !_PyJit_IsMutableGlobal(dict, name) &&
                   _PyJit_DependOnItem(r->executor, dict, name)
               ? PyDict_GetItemWithError(dict, name)
               : NULL;
}

bool
_PyRecorder_LoadName(Recorder *r)
{
    bool by_name = r->opcode == LOAD_NAME;
    PyObject *name = PyTuple_GET_ITEM(r->code->co_names, r->oparg >> !by_name);
    if (!_PyRecorder_GuardNamespace(r, by_name)) {
        return false;
    }
    PyObject *dict = find_namespace(r, r->frame, name);
    if (dict == NULL || !_PyRecorder_LoadItem(r, dict, name, 0)) {
        return false;
    }
    if (!by_name && (r->oparg & 1)) {
        EMIT(_PUSH_NULL, 0, 0);
    }
    return true;
}

bool
_PyRecorder_StoreItem(Recorder *r, PyObject *dict, PyObject *name, int popped)
{
    int index = get_entry_index(dict, name);
    if (index < 0) {
        return false;
    }
    _PyJit_DeclareMutableGlobal(r->executor, dict, name);
    EMIT2(_STORE_VARIABLE, 2 * index + popped, dict, name);
    return true;
}

bool
_PyRecorder_StoreName(Recorder *r)
{
    PyObject *name = PyTuple_GET_ITEM(r->code->co_names, r->oparg);
    return _PyRecorder_GuardNamespace(r, r->opcode == STORE_NAME) &&
           _PyRecorder_StoreItem(r, r->frame->f_globals, name, 0);
}

#endif /* _Py_JIT */
