/* Shims: hidden frames that replace the C code between two Python frames.

   Where stock calls a Python function through C, a trace pushes its frame
   inline, above a shim. The shim keeps the operands alive for as long as the
   caller's stack would have. If the interpreter returns to it, EXIT_SHIM
   completes the operation. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_abstract.h"
#  include "pycore_call.h"
#  include "pycore_ceval.h"
#  include "pycore_genobject.h"
#  include "pycore_instructions.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_pyerrors.h"

extern const struct _PyCode_DEF(8) _Py_InitCleanup;

#  define SHIM_CODE_UNITS (1 + SHIM_KINDS)

/* A static bytes object. It is not constant, as it caches its hash. */
#  define DEFINE_BYTES(name, size, ...)    \
      static struct {                      \
          PyObject_VAR_HEAD                \
          Py_hash_t hash;                  \
          unsigned char items[(size) + 1]; \
      } name = {_PyVarObject_HEAD_INIT(&PyBytes_Type, size), -1, {__VA_ARGS__}}

/* Any exception in the whole code goes to SHIM_UNWIND, with an empty stack. */
DEFINE_BYTES(exception_table, 4, 0x80, SHIM_CODE_UNITS, 1 + SHIM_UNWIND, 0);
/* The operands are neither locals nor cells, so they need no names. */
DEFINE_BYTES(operand_kinds, JIT_MAX_SHIM_OPERANDS, 0);
static_assert(offsetof(__typeof__(operand_kinds), items) ==
                  offsetof(PyBytesObject, ob_sval),
              "DEFINE_BYTES differs from PyBytesObject");

PyCodeObject *
_PyJit_GetShimCode(int operand_count)
{
    static PyCodeObject *shims[JIT_MAX_SHIM_OPERANDS + 1];
    if (shims[operand_count] != NULL) {
        return shims[operand_count];
    }
    size_t header = offsetof(PyCodeObject, co_code_adaptive);
    /* Its entry cells follow it, because it outlives Python's allocators. */
    size_t size = _Py_SIZE_ROUND_UP(sizeof(PyCodeObject) +
                                        SHIM_CODE_UNITS * sizeof(_Py_CODEUNIT),
                                    sizeof(void *));
    PyCodeObject *code = _PyJit_Calloc(size + sizeof(_PyExecutorArray) +
                                       SHIM_CODE_UNITS * sizeof(uint32_t));
    if (code == NULL) {
        return NULL;
    }
    memcpy(code, &_Py_InitCleanup, header);
    Py_SET_SIZE(code, SHIM_CODE_UNITS);
    code->co_exceptiontable = (PyObject *)&exception_table;
    code->co_localspluskinds = (PyObject *)&operand_kinds;
    code->co_executors = (_PyExecutorArray *)((char *)code + size);
    code->co_nlocalsplus = operand_count;
    code->co_framesize += operand_count;
    code->_co_firsttraceable = SHIM_CODE_UNITS + 1;
    /* Error handling in a frame that is returned to reads the previous code
       unit. */
    _PyCode_CODE(code)[0].op.code = NOP;
    for (int kind = 0; kind < SHIM_KINDS; kind++) {
        *_PyJit_GetShimInstruction(code, kind) =
            (_Py_CODEUNIT){.op = {EXIT_SHIM, kind}};
    }
    return shims[operand_count] = code;
}

void
_PyJit_PopShim(PyThreadState *tstate)
{
    _PyInterpreterFrame *shim = tstate->current_frame;
    PyCodeObject *code = _PyFrame_GetCode(shim);
    tstate->current_frame = shim->previous;
    _PyJit_ReleaseAll(_PyFrame_GetObjects(shim), code->co_nlocalsplus);
    if (shim->stacktop > code->co_nlocalsplus) {
        _PyFrame_PushObject(shim->previous,
                            _PyFrame_LoadSlot(shim, shim->stacktop - 1));
    }
    _PyThreadState_PopFrame(tstate, shim);
}

/* The functions below take the callee's result, and return the operation's. */

static PyObject *
finish_init(_PyInterpreterFrame *shim, PyObject *result)
{
    PyObject *instance = _PyFrame_PopObject(shim);
    if (result != Py_None) {
        PyErr_Format(PyExc_TypeError,
                     "__init__() should return None, not '%.200s'",
                     Py_TYPE(result)->tp_name);
        Py_DECREF(result);
        Py_CLEAR(instance);
    }
    return instance;
}

/* The shim's slots are the class, NULL, the arguments and, if `has_names`, the
   keyword names. */
static PyObject *
finish_new(_PyInterpreterFrame *shim, PyObject *instance, bool has_names)
{
    PyObject **items = _PyFrame_GetObjects(shim);
    initproc init = Py_TYPE(instance)->tp_init;
    if (!PyObject_TypeCheck(instance, (PyTypeObject *)items[0]) ||
        init == NULL)
    {
        return instance;
    }
    PyObject *names = has_names ? items[shim->stacktop - 1] : NULL;
    Py_ssize_t count =
        shim->stacktop - 2 - (names ? 1 + PyTuple_GET_SIZE(names) : 0);
    PyObject *args = _PyTuple_FromArray(items + 2, count);
    PyObject *kwargs =
        args && names ? _PyStack_AsDict(items + 2 + count, names) : NULL;
    if (args == NULL || (names && kwargs == NULL) ||
        init(instance, args, kwargs) < 0)
    {
        Py_CLEAR(instance);
    }
    Py_XDECREF(args);
    Py_XDECREF(kwargs);
    return instance;
}

static PyObject *
finish_exhausted(_PyInterpreterFrame *shim, PyObject *result)
{
    PyObject *default_value = NULL;
    if (shim->stacktop == NEXT_WITH_DEFAULT_OPERANDS) {
        default_value = Py_NewRef(_PyFrame_LoadSlot(shim, shim->stacktop - 1));
    }
    else if (result == Py_None) {
        PyErr_SetNone(PyExc_StopIteration);
    }
    else {
        (void)_PyGen_SetStopIterationValue(result);
    }
    Py_DECREF(result);
    return default_value;
}

static PyObject *
call_reflected(const _PyJitOperator *op, PyObject *left, PyObject *right)
{
    binaryfunc slot = _PyJit_GetNumberSlot(Py_TYPE(right), op->slot);
    if (slot == NULL || Py_IS_TYPE(right, Py_TYPE(left))) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    if (slot != _PyJit_GetNumberSlot(Py_TYPE(left), op->slot)) {
        return slot(left, right);
    }
    PyObject *method = _PyObject_LookupSpecial(right, op->reflected);
    if (method == NULL) {
        return PyErr_Occurred() ? NULL : Py_NotImplemented;
    }
    Py_SETREF(method, PyObject_CallOneArg(method, left));
    return method;
}

/* The fallback of an in-place method: the binary slot of each operand. */
static PyObject *
call_binary_slots(const _PyJitOperator *op, PyObject *left, PyObject *right)
{
    binaryfunc first = _PyJit_GetNumberSlot(Py_TYPE(left), op->slot),
               second = _PyJit_GetNumberSlot(Py_TYPE(right), op->slot);
    PyObject *result = first ? first(left, right) : Py_NotImplemented;
    return result == Py_NotImplemented && second != NULL && second != first
               ? second(left, right)
               : result;
}

/* The recorder inlines no operator that could fall back on a sequence slot. */
static PyObject *
finish_binary(_PyInterpreterFrame *shim, PyObject *result, int kind)
{
    PyObject *left = _PyFrame_LoadSlot(shim, 0),
             *right = _PyFrame_LoadSlot(shim, 1);
    int oparg = shim->previous->instr_ptr->op.arg;
    const _PyJitOperator *op = _PyJit_GetOperator(oparg);
    if (result == Py_NotImplemented && kind != SHIM_REFLECTED) {
        result = kind == SHIM_BINARY ? call_reflected(op, left, right)
                                     : call_binary_slots(op, left, right);
    }
    if (result == Py_NotImplemented) {
        return PyErr_Format(
            PyExc_TypeError,
            "unsupported operand type(s) for %s%s: '%.100s' and '%.100s'",
            op->symbol, oparg >= NB_INPLACE_ADD ? "=" : "",
            Py_TYPE(left)->tp_name, Py_TYPE(right)->tp_name);
    }
    return result;
}

static PyObject *
convert_to_bool(PyObject *result, bool invert)
{
    int truth = PyObject_IsTrue(result);
    Py_DECREF(result);
    return truth < 0 ? NULL : PyBool_FromLong(truth != invert);
}

static PyObject *
finish_comparison(_PyInterpreterFrame *shim, PyObject *result, int kind)
{
    static const char *const symbols[] = {"<", "<=", "==", "!=", ">", ">="};
    PyObject *left = _PyFrame_LoadSlot(shim, 0),
             *right = _PyFrame_LoadSlot(shim, 1);
    int oparg = shim->previous->instr_ptr->op.arg, comparison = oparg >> 5;
    if (result != Py_NotImplemented && kind == SHIM_UNEQUAL) {
        return convert_to_bool(result, true);
    }
    if (result == Py_NotImplemented && kind != SHIM_SWAPPED &&
        Py_TYPE(right)->tp_richcompare != NULL)
    {
        result = Py_TYPE(right)->tp_richcompare(right, left,
                                                _Py_SwappedOp[comparison]);
    }
    if (result != Py_NotImplemented) {
        return result;
    }
    if (comparison == Py_EQ || comparison == Py_NE) {
        return PyBool_FromLong((left == right) == (comparison == Py_EQ));
    }
    return PyErr_Format(
        PyExc_TypeError,
        "'%s' not supported between instances of '%.100s' and '%.100s'",
        symbols[comparison], Py_TYPE(left)->tp_name, Py_TYPE(right)->tp_name);
}

/* `message` has one %s, for the name of the result's type. */
static PyObject *
check_result(PyObject *result, bool is_valid, const char *message)
{
    if (!is_valid) {
        PyErr_Format(PyExc_TypeError, message, Py_TYPE(result)->tp_name);
        Py_CLEAR(result);
    }
    return result;
}

static PyObject *
finish_length(PyObject *result, bool as_truth)
{
    Py_SETREF(result, _PyNumber_Index(result));
    Py_ssize_t length = -1;
    if (result != NULL && _PyLong_IsNegative((PyLongObject *)result)) {
        PyErr_SetString(PyExc_ValueError, "__len__() should return >= 0");
    }
    else if (result != NULL) {
        length = PyNumber_AsSsize_t(result, PyExc_OverflowError);
    }
    Py_XDECREF(result);
    return length < 0 ? NULL
           : as_truth ? PyBool_FromLong(length)
                      : PyLong_FromSsize_t(length);
}

/* A comparison's result becomes a bool after its operands are released. */
static bool
convert_comparison_result(_PyInterpreterFrame *frame)
{
    if (!(frame->instr_ptr->op.arg & 16)) {
        return true;
    }
    PyObject *truth = convert_to_bool(_PyFrame_PopObject(frame), false);
    if (truth != NULL) {
        _PyFrame_PushObject(frame, truth);
    }
    return truth != NULL;
}

/* PyObject_GetAttr() sets `name` and `obj` on an AttributeError. A method
   lookup does so only if it goes through __getattr__. */
static void
set_attribute_error_context(_PyInterpreterFrame *shim)
{
    PyObject **operands = _PyFrame_GetObjects(shim);
    if (shim->stacktop == 4 && operands[0] != NULL &&
        PyCFunction_CheckExact(operands[0]) &&
        strcmp(((PyCFunctionObject *)operands[0])->m_ml->ml_name, "getattr") ==
            0)
    {
        (void)_PyObject_SetAttributeErrorContext(operands[2], operands[3]);
    }
    PyCodeObject *code = _PyFrame_GetCode(shim->previous);
    _PyInstruction instruction =
        _PyCode_DecodeInstructionAt(code, shim->previous->instr_ptr);
    if (instruction.opcode == LOAD_ATTR &&
        (!(instruction.oparg & 1) ||
         Py_TYPE(_PyFrame_LoadSlot(shim, 0))->tp_getattro !=
             PyObject_GenericGetAttr))
    {
        (void)_PyObject_SetAttributeErrorContext(
            _PyFrame_LoadSlot(shim, 0),
            PyTuple_GET_ITEM(code->co_names, instruction.oparg >> 1));
    }
}

/* A StopIteration from an inlined __next__ ends the caller's loop. */
static _Py_CODEUNIT *
handle_error(PyThreadState *tstate, _PyInterpreterFrame *caller)
{
    PyCodeObject *code = _PyFrame_GetCode(caller);
    if (_Py_GetBaseOpcode(code, _PyInterpreterFrame_LASTI(caller)) !=
            FOR_ITER ||
        !_PyErr_ExceptionMatches(tstate, PyExc_StopIteration))
    {
        return NULL;
    }
    _PyInstruction instruction =
        _PyCode_DecodeInstructionAt(code, caller->instr_ptr);
    _PyEval_MonitorRaise(tstate, caller, caller->instr_ptr);
    _PyErr_Clear(tstate);
    Py_DECREF(_PyFrame_PopObject(caller));
    /* It skips END_FOR, and the POP_TOP of the iterator. */
    return instruction.next + instruction.oparg + 2;
}

_Py_CODEUNIT *
_PyJit_RunShim(PyThreadState *tstate, int kind)
{
    _PyInterpreterFrame *shim = tstate->current_frame;
    PyObject *result = _PyFrame_PopObject(shim);
    switch (kind) {
        case SHIM_EXHAUSTED:
            result = finish_exhausted(shim, result);
            break;
        case SHIM_NEW:
        case SHIM_NEW_WITH_KEYWORDS:
            result = finish_new(shim, result, kind == SHIM_NEW_WITH_KEYWORDS);
            break;
        case SHIM_INIT:
            result = finish_init(shim, result);
            break;
        case SHIM_BINARY:
        case SHIM_IN_PLACE:
        case SHIM_REFLECTED:
            result = finish_binary(shim, result, kind);
            break;
        case SHIM_BOOL:
            result = check_result(result, PyBool_Check(result),
                                  "__bool__ should return bool, returned %s");
            break;
        case SHIM_ITER:
            result =
                check_result(result, PyIter_Check(result),
                             "iter() returned non-iterator of type '%.100s'");
            break;
        case SHIM_LENGTH:
        case SHIM_NONEMPTY:
            result = finish_length(result, kind == SHIM_NONEMPTY);
            break;
        case SHIM_IN:
        case SHIM_NOT_IN:
            result = convert_to_bool(result, kind == SHIM_NOT_IN);
            break;
        case SHIM_COMPARE:
        case SHIM_UNEQUAL:
        case SHIM_SWAPPED:
            result = finish_comparison(shim, result, kind);
            break;
        case SHIM_DISCARD:
            Py_CLEAR(result);
            break;
        case SHIM_NONE:
            Py_SETREF(result, Py_None);
            break;
        case SHIM_UNWIND:
            _PyErr_SetRaisedException(tstate, result);
            if (_PyErr_ExceptionMatches(tstate, PyExc_AttributeError)) {
                set_attribute_error_context(shim);
            }
            result = NULL;
            break;
        default:
            break;
    }
    if (result != NULL) {
        _PyFrame_PushObject(shim, result);
    }
    _PyJit_PopShim(tstate);
    _PyInterpreterFrame *caller = tstate->current_frame;
    if (_PyErr_Occurred(tstate)) {
        return handle_error(tstate, caller);
    }
    if (kind >= SHIM_COMPARE && kind <= SHIM_SWAPPED &&
        !convert_comparison_result(caller))
    {
        return NULL;
    }
    if (kind == SHIM_CALLABLE) {
        _PyFrame_PushObject(caller, NULL);
    }
    return _PyJit_GetDynamicTarget(caller, EXIT_RETURNED);
}

const _PyJitOperator *
_PyJit_GetOperator(int oparg)
{
#  define OPERATOR(number, symbol, name, slot)          \
      [number] = {symbol,                               \
                  &_Py_ID(__##name##__),                \
                  &_Py_ID(__r##name##__),               \
                  &_Py_ID(__i##name##__),               \
                  offsetof(PyNumberMethods, nb_##slot), \
                  offsetof(PyNumberMethods, nb_inplace_##slot)}
    static const _PyJitOperator operators[NB_INPLACE_ADD] = {
        OPERATOR(NB_ADD, "+", add, add),
        OPERATOR(NB_AND, "&", and, and),
        OPERATOR(NB_FLOOR_DIVIDE, "//", floordiv, floor_divide),
        OPERATOR(NB_LSHIFT, "<<", lshift, lshift),
        OPERATOR(NB_MATRIX_MULTIPLY, "@", matmul, matrix_multiply),
        OPERATOR(NB_MULTIPLY, "*", mul, multiply),
        OPERATOR(NB_REMAINDER, "%", mod, remainder),
        OPERATOR(NB_OR, "|", or, or),
        OPERATOR(NB_RSHIFT, ">>", rshift, rshift),
        OPERATOR(NB_SUBTRACT, "-", sub, subtract),
        OPERATOR(NB_TRUE_DIVIDE, "/", truediv, true_divide),
        OPERATOR(NB_XOR, "^", xor, xor),
    };
    return &operators[oparg % NB_INPLACE_ADD];
}

#endif /* _Py_JIT */
