/* Calls a class as type.__call__ does, with no argument tuple or dict, and a
   function with no binding of its arguments. */

#include "Python.h"
#include "pycore_call.h"  // _PyObject_VectorcallTstate()
#include "pycore_ceval.h" // _PyEval_EvalFrame()
#include "pycore_frame.h" // _PyFrame_PushUnchecked()
#include "pycore_frame_slots.h"
#include "pycore_instance.h"
#include "pycore_tuple.h" // _PyTuple_FromArray()

#define ARGUMENTS_ON_STACK 16

/* A vectorcall's arguments, all borrowed. kwnames is NULL or not empty. */
typedef struct {
    PyObject *const *values;
    Py_ssize_t positional;
    PyObject *kwnames;
} Arguments;

static inline Py_ssize_t
count_values(const Arguments *args)
{
    return args->positional +
           (args->kwnames == NULL ? 0 : PyTuple_GET_SIZE(args->kwnames));
}

/* Whether `args`, after `leading_count` other arguments, are exactly the first
   locals of `function`. */
static inline int
can_skip_binding(PyThreadState *tstate, PyFunctionObject *function,
                 int leading_count, const Arguments *args)
{
    PyCodeObject *code = (PyCodeObject *)function->func_code;
    const int kind = CO_OPTIMIZED | CO_VARARGS | CO_VARKEYWORDS;
    if ((code->co_flags & kind) != CO_OPTIMIZED ||
        code->co_kwonlyargcount != 0 ||
        code->co_argcount != leading_count + count_values(args) ||
        !_PyThreadState_HasStackSpace(tstate, code->co_framesize))
    {
        return 0;
    }
    if (args->kwnames == NULL) {
        return 1;
    }
    Py_ssize_t first_keyword = leading_count + args->positional;
    for (Py_ssize_t i = first_keyword; i < code->co_argcount; i++) {
        if (i < code->co_posonlyargcount ||
            PyTuple_GET_ITEM(code->co_localsplusnames, i) !=
                PyTuple_GET_ITEM(args->kwnames, i - first_keyword))
        {
            return 0;
        }
    }
    return 1;
}

/* `first` is prepended to `args` unless it is NULL. */
static inline PyObject *
call_without_binding(PyThreadState *tstate, PyFunctionObject *function,
                     PyObject *first, const Arguments *args)
{
    Py_ssize_t count = count_values(args);
    _PyInterpreterFrame *frame =
        _PyFrame_PushUnchecked(tstate, (PyFunctionObject *)Py_NewRef(function),
                               (first != NULL) + (int)count);
    Py_ssize_t start = 0;
    if (first != NULL) {
        _PyFrame_StoreSlot(frame, start++, Py_NewRef(first));
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        _PyFrame_StoreSlot(frame, start + i, Py_NewRef(args->values[i]));
    }
    return _PyEval_EvalFrame(tstate, frame, 0);
}

int
_PyInstance_SkipsBinding(PyFunctionObject *function, Py_ssize_t nargs)
{
    return can_skip_binding(_PyThreadState_GET(), function, 0,
                            &(Arguments){NULL, nargs, NULL});
}

PyObject *
_PyInstance_CallFunction(PyThreadState *tstate, PyFunctionObject *function,
                         PyObject *const *values, Py_ssize_t nargs,
                         PyObject *kwnames)
{
    const Arguments args = {values, nargs, NULL};
    return kwnames == NULL && _PyInstance_SkipsBinding(function, nargs)
               ? call_without_binding(tstate, function, NULL, &args)
               : _PyEval_Vector(tstate, function, NULL, values, nargs,
                                kwnames);
}

static Py_NO_INLINE PyObject *
vectorcall_with_first(PyThreadState *tstate, PyObject *callable,
                      PyObject *first, const Arguments *args)
{
    Py_ssize_t count = count_values(args);
    PyObject *on_stack[1 + ARGUMENTS_ON_STACK];
    PyObject **values = on_stack;
    if (count > ARGUMENTS_ON_STACK &&
        (values = PyMem_New(PyObject *, 1 + count)) == NULL)
    {
        return PyErr_NoMemory();
    }
    values[0] = first;
    for (Py_ssize_t i = 0; i < count; i++) {
        values[1 + i] = args->values[i];
    }
    PyObject *result = _PyObject_VectorcallTstate(
        tstate, callable, values, 1 + args->positional, args->kwnames);
    if (values != on_stack) {
        PyMem_Free(values);
    }
    return result;
}

/* callable(first, *args). Steals `callable`. */
static inline PyObject *
call_with_first(PyThreadState *tstate, PyObject *callable, PyObject *first,
                const Arguments *args)
{
    PyFunctionObject *function = (PyFunctionObject *)callable;
    PyObject *result =
        PyFunction_Check(callable) &&
                function->vectorcall == _PyFunction_Vectorcall &&
                can_skip_binding(tstate, function, 1, args)
            ? call_without_binding(tstate, function, first, args)
            : vectorcall_with_first(tstate, callable, first, args);
    Py_DECREF(callable);
    return result;
}

/* For the rare __init__ that has to be reached through tp_init. */
static Py_NO_INLINE int
call_init_slot(PyObject *self, const Arguments *args)
{
    PyObject *tuple = _PyTuple_FromArray(args->values, args->positional);
    if (tuple == NULL) {
        return -1;
    }
    PyObject *dict = NULL;
    if (args->kwnames != NULL) {
        dict = _PyStack_AsDict(args->values + args->positional, args->kwnames);
    }
    int status = args->kwnames != NULL && dict == NULL
                     ? -1
                     : Py_TYPE(self)->tp_init(self, tuple, dict);
    Py_DECREF(tuple);
    Py_XDECREF(dict);
    return status;
}

static inline int
call_init(PyThreadState *tstate, PyObject *self, const Arguments *args)
{
    PyTypeObject *type = Py_TYPE(self);
    if (type->tp_init != _PyInstance_Slots.tp_init) {
        /* object.__init__ ignores the arguments of another __new__. */
        int is_noop = type->tp_init == NULL ||
                      (type->tp_init == PyBaseObject_Type.tp_init &&
                       type->tp_new != PyBaseObject_Type.tp_new);
        return is_noop ? 0 : call_init_slot(self, args);
    }
    PyObject *init = _PyType_LookupRef(type, &_Py_ID(__init__));
    if (init == NULL || !PyFunction_Check(init)) {
        Py_XDECREF(init);
        return call_init_slot(self, args);
    }
    PyObject *result = call_with_first(tstate, init, self, args);
    if (result == Py_None) {
        return 0;
    }
    if (result != NULL) {
        PyErr_Format(PyExc_TypeError,
                     "__init__() should return None, not '%.200s'",
                     Py_TYPE(result)->tp_name);
        Py_DECREF(result);
    }
    return -1;
}

/* Steals `self`, which is NULL if it could not be created. */
static inline PyObject *
finish_construction(PyThreadState *tstate, PyTypeObject *type, PyObject *self,
                    const Arguments *args)
{
    if (self != NULL && PyObject_TypeCheck(self, type) &&
        call_init(tstate, self, args) < 0)
    {
        Py_CLEAR(self);
    }
    return self;
}

static Py_NO_INLINE PyObject *
construct_with_new(PyThreadState *tstate, PyTypeObject *type,
                   const Arguments *args)
{
    /* __new__ can make the owner of a borrowed argument release it. */
    Py_ssize_t count = count_values(args);
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_INCREF(args->values[i]);
    }
    PyObject *self = NULL;
    PyObject *new = PyObject_GetAttr((PyObject *)type, &_Py_ID(__new__));
    if (new != NULL) {
        self = call_with_first(tstate, new, (PyObject *)type, args);
        self = finish_construction(tstate, type, self, args);
    }
    while (count > 0) {
        Py_DECREF(args->values[--count]);
    }
    return self;
}

static Py_NO_INLINE PyObject *
construct_exception(PyThreadState *tstate, PyTypeObject *type,
                    const Arguments *args)
{
    PyObject *tuple = _PyTuple_FromArray(args->values, args->positional);
    PyObject *self = tuple ? type->tp_new(type, tuple, NULL) : NULL;
    Py_XDECREF(tuple);
    /* __init__ only raises the error for keyword arguments. */
    return args->kwnames ? finish_construction(tstate, type, self, args)
                         : self;
}

PyObject *
_PyInstance_Construct(PyThreadState *tstate, PyTypeObject *type,
                      PyObject *const *values, Py_ssize_t nargs,
                      PyObject *kwnames)
{
    assert(_PyInstance_CanConstruct((PyObject *)type));
    if (kwnames != NULL && PyTuple_GET_SIZE(kwnames) == 0) {
        kwnames = NULL;
    }
    const Arguments args = {values, nargs, kwnames};
    if (_Py_EnterRecursiveCallTstate(tstate, " while calling a Python object"))
    {
        return NULL;
    }
    PyObject *self =
        type->tp_new == _PyInstance_Slots.tp_new
            ? construct_with_new(tstate, type, &args)
        : _PyInstance_IsSimpleException(type)
            ? construct_exception(tstate, type, &args)
            : finish_construction(tstate, type,
                                  type->tp_new == PyDict_Type.tp_new
                                      ? type->tp_new(type, NULL, NULL)
                                      : type->tp_alloc(type, 0),
                                  &args);
    _Py_LeaveRecursiveCallTstate(tstate);
    return self;
}
