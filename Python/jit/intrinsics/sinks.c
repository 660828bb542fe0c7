/* Passes a generator's item to the container or the extremum of its sink. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "pycore_list.h"

static inline const _PyJitSink *
get_current_sink(void)
{
    return _PyJit_GetSink(_PyThreadState_GET()->current_frame);
}

INTRINSIC(AppendToSink, 1, NULL, INTRINSIC_LOOKUP)
{
    int status =
        _PyList_AppendTakeRef(get_current_sink()->result, Py_NewRef(top[-1]));
    return _PyJit_ClearErrorIfNull(status < 0 ? NULL : Py_None);
}

INTRINSIC(AddToSetSink, 1, NULL, INTRINSIC_LOOKUP)
{
    PyObject *operands[] = {get_current_sink()->result, top[-1]};
    return _PyJit_SetAdd.run(operands + 2, 0);
}

INTRINSIC(StoreInTupleSink, 1, NULL, INTRINSIC_LOOKUP)
{
    const _PyJitSink *sink = get_current_sink();
    Py_ssize_t *index = sink->detail;
    if (*index == PyTuple_GET_SIZE(sink->result)) {
        return NULL;
    }
    PyTuple_SET_ITEM(sink->result, (*index)++, Py_NewRef(top[-1]));
    return Py_None;
}

/* Returns True, False, or NULL unless both are numbers or both are strs. */
static inline PyObject *
is_new_extremum(PyObject *item, PyObject *extremum, bool is_minimum)
{
    if (PyUnicode_CheckExact(item) && PyUnicode_CheckExact(extremum)) {
        return PyUnicode_RichCompare(item, extremum,
                                     is_minimum ? Py_LT : Py_GT);
    }
    return (PyLong_CheckExact(item) || PyFloat_CheckExact(item)) &&
                   (PyLong_CheckExact(extremum) ||
                    PyFloat_CheckExact(extremum))
               ? _PyJit_CompareNumbers(is_minimum ? COMPARISON_LESS_THAN
                                                  : COMPARISON_GREATER_THAN,
                                       (PyObject *[]){item, extremum} + 2)
               : NULL;
}

INTRINSIC(UpdateExtremumSink, 1, NULL, INTRINSIC_TRACKS_NOTHING)
{
    const _PyJitSink *sink = get_current_sink();
    PyObject **item = sink->result, **key = sink->detail;
    PyObject *replaces =
        *item ? is_new_extremum(top[-1], *item, sink->kind == SINK_MINIMUM)
              : Py_True;
    if (replaces == Py_True) {
        Py_XSETREF(*item, Py_NewRef(top[-1]));
        Py_XSETREF(*key, Py_NewRef(top[-1]));
    }
    return replaces;
}

#endif /* _Py_JIT */
