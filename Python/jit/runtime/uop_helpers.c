/* Out-of-line helpers of the generic uops. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_call.h"
#  include "pycore_ceval.h"
#  include "pycore_genobject.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_pyerrors.h"

bool
_PyJit_AreFieldsNull(PyObject *op, PyTypeObject *type,
                     const _PyJitFieldOffsets *fields)
{
    if (!Py_IS_TYPE(op, type) ||
        ((type->tp_flags & Py_TPFLAGS_INLINE_VALUES) &&
         !_PyJit_HasOnlyValues(op)))
    {
        return false;
    }
    for (int i = 0; i < fields->count; i++) {
        if (FIELD_AT(op, fields->offsets[i]) != NULL) {
            return false;
        }
    }
    return true;
}

bool
_PyJit_AreSlotsShared(_PyInterpreterFrame *frame, PyObject **top,
                      int item_count, int frame_count)
{
    PyObject *released[JIT_MAX_SHARED_SLOTS];
    int count = 0;
    for (PyObject **slot = frame_count > 0 ? _PyFrame_GetObjects(frame)
                                           : top - item_count;
         slot < top; slot++)
    {
        released[count++] = *slot;
    }
    if (frame_count > 0) {
        released[count++] = frame->f_funcobj;
    }
    for (int i = 0; frame_count > 1 && i < frame->previous->stacktop; i++) {
        released[count++] = _PyFrame_LoadSlot(frame->previous, i);
    }
    for (int i = 0; i < count; i++) {
        if (released[i] == NULL || _PyJit_TypeIsAtomic(Py_TYPE(released[i]))) {
            continue;
        }
        Py_ssize_t remaining_count = Py_REFCNT(released[i]);
        for (int j = i; j < count; j++) {
            remaining_count -= released[j] == released[i];
        }
        if (remaining_count == 0) {
            return false;
        }
    }
    return true;
}

PyObject *
_PyJit_GatherFields(PyObject *op, const _PyJitFieldOffsets *fields)
{
    PyObject *items[JIT_ARGUMENTS];
    for (int i = 0; i < fields->count; i++) {
        if ((items[i] = FIELD_AT(op, fields->offsets[i])) == NULL) {
            return NULL;
        }
    }
    return _PyJit_ClearErrorIfNull(_PyTuple_FromArray(items, fields->count));
}

PyObject *
_PyJit_CallGetter(PyGetSetDescrObject *descriptor, PyObject *owner,
                  PyObject *name)
{
    /* The getter may remove the descriptor from its class. */
    Py_INCREF(descriptor);
    PyObject *value =
        descriptor->d_getset->get(owner, descriptor->d_getset->closure);
    Py_DECREF(descriptor);
    if (value == NULL) {
        (void)_PyObject_SetAttributeErrorContext(owner, name);
    }
    return value;
}

/* Containers */

bool
_PyJit_HasKeywords(PyObject *dict, const _PyJitKeywords *keywords)
{
    if (!PyDict_CheckExact(dict) || PyDict_GET_SIZE(dict) != keywords->count) {
        return false;
    }
    for (int i = 0; i < keywords->count; i++) {
        if (_PyJit_GetEntryIfNamed(dict, i, keywords->names[i]) == NULL) {
            return false;
        }
    }
    return true;
}

static PyDictUnicodeEntry *
get_keyword_entry(PyObject *dict, Py_ssize_t item_index)
{
    return &DK_UNICODE_ENTRIES(((PyDictObject *)dict)->ma_keys)[item_index];
}

PyObject *
_PyJit_MergeKeywords(PyObject *const *top, const _PyJitKeywordMerge *merge)
{
    PyObject *items[JIT_ARGUMENTS];
    int count = 0;
    for (int i = 0; i < merge->count; i++) {
        items[count++] = merge->items[i].name;
        items[count++] = get_keyword_entry(top[-1 - merge->items[i].depth],
                                           merge->items[i].index)
                             ->me_value;
    }
    return _PyJit_BuildObject(&PyDict_Type, items, count);
}

PyObject *
_PyJit_ConcatenateTuple(PyObject *const *items, int count, PyObject *tuple)
{
    PyObject *all_items[JIT_ARGUMENTS];
    memcpy(all_items, items, count * sizeof(*items));
    memcpy(all_items + count, _PyTuple_ITEMS(tuple),
           PyTuple_GET_SIZE(tuple) * sizeof(*items));
    return _PyTuple_FromArray(all_items, count + PyTuple_GET_SIZE(tuple));
}

PyObject *
_PyJit_NewByBuiltinBase(PyTypeObject *type, PyObject *const *args, int count)
{
    if (PyType_FastSubclass(type, Py_TPFLAGS_UNICODE_SUBCLASS)) {
        return _PyJit_NewStringSubclass(type, args[0]);
    }
    PyObject *tuple = _PyTuple_FromArray(args, count);
    PyObject *instance = tuple ? type->tp_new(type, tuple, NULL) : NULL;
    Py_XDECREF(tuple);
    return instance;
}

bool
_PyJit_IsExhausted(PyObject *iterator)
{
    return Py_IS_TYPE(iterator, &PyListIter_Type)
               ? _PyJit_IsListExhausted(iterator)
           : Py_IS_TYPE(iterator, &PyTupleIter_Type)
               ? _PyJit_IsTupleExhausted(iterator)
               : _PyJit_IsRangeExhausted(iterator);
}

PyObject *
_PyJit_DetachSequence(PyObject *iterator)
{
    if (Py_IS_TYPE(iterator, &PyRangeIter_Type)) {
        return NULL;
    }
    _PyJitIndexIterator *it = (_PyJitIndexIterator *)iterator;
    PyObject *sequence = it->sequence;
    it->sequence = NULL;
    if (Py_IS_TYPE(iterator, &PyListIter_Type) ||
        Py_IS_TYPE(iterator, &PyListRevIter_Type))
    {
        it->index = -1;
    }
    return sequence;
}

PyObject **
_PyJit_FindItem(PyObject *sequence, PyObject *index)
{
    int64_t item_index;
    if (!_PyJit_UnboxInt(index, &item_index) ||
        !_PyJit_NormalizeIndex(&item_index, Py_SIZE(sequence)))
    {
        return NULL;
    }
    return PySequence_Fast_ITEMS(sequence) + item_index;
}

/* Numbers */

static bool
convert_to_double(PyObject *number, double *result)
{
    int64_t integer;
    if (PyFloat_CheckExact(number)) {
        *result = PyFloat_AS_DOUBLE(number);
        return true;
    }
    return _PyJit_UnboxInt(number, &integer) &&
           _PyJit_IntToFloat(integer, result);
}

static PyObject *
get_left_operand(int operation, PyObject **top)
{
    return operation < NUMBER_NEGATE ? top[-2] : top[-1];
}

PyObject *
_PyJit_RunIntOperation(int operation, PyObject **top)
{
    int64_t left, right, result;
    bool fits =
        operation == NUMBER_CONVERT
            ? _PyJit_FloatToInt(PyFloat_AS_DOUBLE(top[-1]), &result)
            : _PyJit_UnboxInt(get_left_operand(operation, top), &left) &&
                  _PyJit_UnboxInt(top[-1], &right) &&
                  _PyJit_CalculateInt(operation, left, right, &result);
    return fits ? _PyJit_ClearErrorIfNull(PyLong_FromLong(result)) : NULL;
}

PyObject *
_PyJit_RunFloatOperation(int operation, PyObject **top)
{
    double left, right, result;
    bool fits = convert_to_double(get_left_operand(operation, top), &left) &&
                convert_to_double(top[-1], &right) &&
                _PyJit_CalculateFloat(operation, left, right, &result);
    return fits ? _PyJit_ClearErrorIfNull(PyFloat_FromDouble(result)) : NULL;
}

PyObject *
_PyJit_CompareNumbers(int outcomes, PyObject **top)
{
    if (PyLong_Check(top[-2]) && PyLong_Check(top[-1])) {
        int64_t left, right;
        if (!_PyJit_UnboxInt(top[-2], &left) ||
            !_PyJit_UnboxInt(top[-1], &right))
        {
            return NULL;
        }
        return COMPARISON_BIT(left, right) & outcomes ? Py_True : Py_False;
    }
    double left, right;
    if (!convert_to_double(top[-2], &left) ||
        !convert_to_double(top[-1], &right))
    {
        return NULL;
    }
    return COMPARISON_BIT(left, right) & outcomes ? Py_True : Py_False;
}

/* Calls */

/* The context of _PyJit_BindArguments(). */
typedef struct {
    PyObject **top;
    PyObject **bound;
} Binder;

static inline void
bind_operand(void *context, int index, int operand)
{
    Binder *binder = context;
    binder->bound[index] = Py_NewRef(_PyJit_GetOperand(binder->top, operand));
}

static inline void
bind_constant(void *context, int index, PyObject *constant)
{
    Binder *binder = context;
    binder->bound[index] = Py_NewRef(constant);
}

static inline void
bind_keyword(void *context, int index, int dict_operand, int keyword_index)
{
    Binder *binder = context;
    PyObject *dict = _PyJit_GetOperand(binder->top, dict_operand);
    binder->bound[index] =
        Py_NewRef(get_keyword_entry(dict, keyword_index)->me_value);
}

static inline bool
bind_container(void *context, int index, PyTypeObject *type, int item_count)
{
    Binder *binder = context;
    PyObject **items = binder->bound + index;
    PyObject *container = _PyJit_BuildObject(type, items, item_count);
    _PyJit_ReleaseAll(items, item_count);
    if (container == NULL) {
        _PyJit_ReleaseAll(binder->bound, index);
        return false;
    }
    binder->bound[index] = container;
    return true;
}

static const _PyJitBindingCallbacks binding_callbacks = {
    bind_operand, bind_constant, bind_keyword, bind_container};

static _PyInterpreterFrame *
push_empty_frame(PyThreadState *tstate, PyCodeObject *code,
                 _Py_CODEUNIT *instr)
{
    _PyInterpreterFrame *frame =
        _PyJit_PushFrame(tstate, tstate->current_frame, code,
                         code->co_framesize, _PyJit_GetRecursionCost(code));
    frame->instr_ptr = instr;
    frame->stacktop = code->co_nlocalsplus;
    memset(_PyFrame_GetObjects(frame), 0,
           code->co_nlocalsplus * sizeof(PyObject *));
    return frame;
}

int
_PyJit_PushCall(PyThreadState *tstate, const _PyJitCallPlan *call)
{
    _PyInterpreterFrame *caller = tstate->current_frame;
    PyObject *bound[JIT_MAX_BINDINGS];
    bound[0] = NULL;
    int count =
        _PyJit_BindArguments(call, &binding_callbacks,
                             &(Binder){_PyFrame_GetObjectsEnd(caller), bound});
    if (count <= 0) {
        return -1;
    }
    caller->stacktop -= call->popped;
    caller->return_offset = (uint16_t)call->return_offset;
    PyObject **popped = _PyFrame_GetObjectsEnd(caller);
    int shim_local_count = 0;
    if (call->shim != NULL) {
        _PyInterpreterFrame *shim =
            push_empty_frame(tstate, call->shim, call->shim_instr);
        shim->f_funcobj = Py_None;
        if (call->constructs) {
            _PyFrame_PushObject(shim, popped[1]);
            popped[1] = NULL;
        }
        shim_local_count = call->shim->co_nlocalsplus;
        memcpy(_PyFrame_GetObjects(shim), popped,
               shim_local_count * sizeof(PyObject *));
    }
    _PyInterpreterFrame *frame =
        push_empty_frame(tstate, call->code, _PyCode_CODE(call->code));
    frame->f_funcobj = bound[0];
    _PyJit_SetNamespaces(frame, bound[0]);
    memcpy(_PyFrame_GetObjects(frame), bound + 1,
           (count - 1) * sizeof(PyObject *));
    _PyJit_ReleaseAll(popped + shim_local_count,
                      call->popped - shim_local_count);
    return 0;
}

_PyInterpreterFrame *
_PyJit_CallGenerator(PyThreadState *tstate, PyObject **items,
                     PyCodeObject *shim_code, _Py_CODEUNIT *instr)
{
    bool is_send = items[1] != NULL;
    PyObject *generator = items[2 - is_send],
             *value = is_send ? items[2] : Py_None;
    if (!_PyJit_IsSuspended(generator) ||
        _PyJit_GetGeneratorFrame(generator)->instr_ptr != instr ||
        (value != Py_None &&
         ((PyGenObject *)generator)->gi_frame_state == FRAME_CREATED) ||
        !_PyJit_HasStackSpace(tstate, shim_code->co_framesize, 1))
    {
        return NULL;
    }
    _PyFrame_SetStackPointer(tstate->current_frame, items);
    tstate->current_frame->return_offset = 1 + INLINE_CACHE_ENTRIES_CALL;
    _PyInterpreterFrame *shim = _PyJit_PushFrame(
        tstate, tstate->current_frame, shim_code, shim_code->co_framesize, 0);
    shim->f_funcobj = Py_None;
    shim->instr_ptr = _PyJit_GetShimInstruction(shim_code, SHIM_GENERATOR);
    shim->return_offset = SHIM_EXHAUSTED - SHIM_GENERATOR;
    shim->stacktop = 0;
    while (shim->stacktop < shim_code->co_nlocalsplus) {
        _PyFrame_PushObject(shim, *items++);
    }
    return _PyJit_ResumeGenerator(tstate, shim, generator, Py_NewRef(value));
}

/* Returns the first argument among a call's `items`. Like the interpreter, it
   first unpacks a bound method. */
static PyObject **
unpack_bound_method(PyObject **items)
{
    if (items[1] == NULL && PyMethod_Check(items[0])) {
        items[1] = Py_NewRef(PyMethod_GET_SELF(items[0]));
        Py_SETREF(items[0], Py_NewRef(PyMethod_GET_FUNCTION(items[0])));
    }
    return items + 1 + (items[1] == NULL);
}

/* Steals `callee` and `args`, as the interpreter's calls do. */
static int
push_function(PyThreadState *tstate, PyObject *callee, PyObject *const *args,
              size_t positional_count, PyObject *names, int return_offset)
{
    if (names == NULL &&
        _PyJit_CanPushDirectly(tstate, callee, positional_count))
    {
        _PyJit_PushDirectly(tstate, callee, args, positional_count,
                            return_offset);
        return 0;
    }
    PyFunctionObject *function = (PyFunctionObject *)callee;
    bool is_optimized =
        ((PyCodeObject *)function->func_code)->co_flags & CO_OPTIMIZED;
    _PyInterpreterFrame *frame = _PyEvalFramePushAndInit(
        tstate, function,
        is_optimized ? NULL : Py_NewRef(function->func_globals), args,
        positional_count, names);
    if (frame == NULL) {
        return -1;
    }
    frame->previous = tstate->current_frame;
    frame->previous->return_offset = (uint16_t)return_offset;
    tstate->current_frame = frame;
    tstate->py_recursion_remaining--;
    return 0;
}

int
_PyJit_PushAnyFunction(PyThreadState *tstate, int count, bool keywords)
{
    _PyInterpreterFrame *caller = tstate->current_frame;
    PyObject *names = keywords ? _PyFrame_PopObject(caller) : NULL;
    caller->stacktop -= count + 2;
    PyObject **items = _PyFrame_GetObjectsEnd(caller),
             **args = unpack_bound_method(items);
    size_t positional_count =
        items + 2 + count - args - (names ? PyTuple_GET_SIZE(names) : 0);
    int status = push_function(tstate, items[0], args, positional_count, names,
                               keywords ? 1 : 1 + INLINE_CACHE_ENTRIES_CALL);
    Py_XDECREF(names);
    return status;
}

int
_PyJit_PushWithTuple(PyThreadState *tstate, bool has_dict)
{
    _PyInterpreterFrame *caller = tstate->current_frame;
    caller->stacktop -= 3 + has_dict;
    PyObject **items = _PyFrame_GetObjectsEnd(caller), *names = NULL;
    PyObject *const *args = _PyTuple_ITEMS(items[2]);
    Py_ssize_t count = PyTuple_GET_SIZE(items[2]);
    if (has_dict && PyDict_GET_SIZE(items[3]) > 0) {
        args = _PyStack_UnpackDict(tstate, args, count, items[3], &names);
    }
    else {
        for (Py_ssize_t i = 0; i < count; i++) {
            Py_INCREF(args[i]);
        }
    }
    int status =
        args ? push_function(tstate, items[0], args, count, names, 1) : -1;
    if (args == NULL) {
        Py_DECREF(items[0]);
    }
    else if (names != NULL) {
        _PyStack_UnpackDict_FreeNoDecRef(args, names);
    }
    _PyJit_ReleaseAll(items + 2, 1 + has_dict);
    return status;
}

int
_PyJit_Send(PyThreadState *tstate, PyObject **items)
{
    PyObject *receiver = items[0], *sent = items[1];
    PyObject *yielded = NULL;
    PyObject *result =
        sent != Py_None || !PyIter_Check(receiver)
            ? PyObject_CallMethodOneArg(receiver, &_Py_ID(send), sent)
        : Py_IS_TYPE(receiver, &_PyAsyncGenASend_Type)
            ? _PyAsyncGen_Send(receiver, NULL, &yielded)
            : Py_TYPE(receiver)->tp_iternext(receiver);
    if (yielded != NULL) {
        if (!tstate->interp->monitors.tools[PY_MONITORING_EVENT_RAISE]) {
            JIT_COUNT(async_values);
            Py_SETREF(items[1], yielded);
            return 1;
        }
        /* A tool that the generator started sees the exception. */
        (void)_PyGen_SetStopIterationValue(yielded);
        Py_DECREF(yielded);
    }
    bool has_finished = result == NULL;
    if (has_finished && _PyErr_ExceptionMatches(tstate, PyExc_StopIteration)) {
        _PyEval_MonitorRaise(tstate, tstate->current_frame,
                             tstate->current_frame->instr_ptr);
    }
    if (has_finished && _PyGen_FetchStopIterationValue(&result) < 0) {
        return -1;
    }
    Py_SETREF(items[1], result);
    return has_finished;
}

/* With keywords, the last of `items` is the tuple of their names. */
PyObject *
_PyJit_CallItems(PyObject **items, int count, bool keywords)
{
    PyObject **args = unpack_bound_method(items),
             *names = keywords ? items[count - 1] : NULL;
    size_t positional_count =
        items + count - args - (names ? 1 + PyTuple_GET_SIZE(names) : 0);
    return PyObject_Vectorcall(
        items[0], args, positional_count | PY_VECTORCALL_ARGUMENTS_OFFSET,
        names);
}

#endif /* _Py_JIT */
