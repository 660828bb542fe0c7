/* Intrinsics that initialize and handle exceptions. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"

/* Returns the exception's previous `args`. */
INTRINSIC(InitializeException, -1, NULL,
          INTRINSIC_MUTATES | INTRINSIC_BOUNDED_TIME)
{
    PyObject *const *items = top - extra, *const *self =
                                              items + 1 + (items[1] == NULL);
    PyBaseExceptionObject *exception = (PyBaseExceptionObject *)*self;
    PyObject *args = PyObject_TypeCheck(exception, PyDescr_TYPE(items[0]))
                         ? _PyTuple_FromArray(self + 1, top - self - 1)
                         : NULL;
    if (args == NULL) {
        return _PyJit_ClearErrorIfNull(NULL);
    }
    PyObject *previous_args = exception->args;
    exception->args = args;
    return previous_args ? previous_args : Py_None;
}

/* Returns the exception that was being handled, or None. */
INTRINSIC(ReplaceHandledException, 1, NULL,
          INTRINSIC_MUTATES | INTRINSIC_LOOKUP)
{
    PyObject **handled = &_PyThreadState_GET()->exc_info->exc_value,
             *previous = *handled;
    *handled = top[-1] == Py_None ? NULL : Py_NewRef(top[-1]);
    return previous ? previous : Py_None;
}

/* Falls back if the `except` clause names anything but exception classes. */
INTRINSIC(MatchException, 2, &PyBool_Type, INTRINSIC_LOOKUP)
{
    bool is_tuple = PyTuple_CheckExact(top[-1]), matches = false;
    PyObject *const *classes = is_tuple ? _PyTuple_ITEMS(top[-1]) : top - 1;
    for (Py_ssize_t i = is_tuple ? Py_SIZE(top[-1]) : 1; i-- > 0;) {
        if (!PyExceptionClass_Check(classes[i])) {
            return NULL;
        }
        matches |= PyObject_TypeCheck(top[-2], (PyTypeObject *)classes[i]);
    }
    return _PyJit_MakeBool(matches, false);
}

#endif /* _Py_JIT */
