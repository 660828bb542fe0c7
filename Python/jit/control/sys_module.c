/* sys._jit. Its private functions serve the neonate package. */

#include "Python.h"

#include "pycore_interp.h"
#include "pycore_jit.h"
#include "pycore_modsupport.h"
#include "pycore_pystate.h"

#ifdef _Py_JIT
#  include "jit/control/dispatch.h"
#  include "jit/control/hot_counters.h"
#  include "jit/diagnostics/diagnostics.h"

#  define WITH_JIT(expression) (expression)
#else
#  define WITH_JIT(expression) false
#endif

PyDoc_STRVAR(is_available_doc, "is_available($module, /)\n--\n\n"
                               "Was this Python built with the JIT?");

static PyObject *
is_available(PyObject *module, PyObject *unused)
{
    return PyBool_FromLong(WITH_JIT(true));
}

PyDoc_STRVAR(is_enabled_doc, "is_enabled($module, /)\n--\n\n"
                             "Is the JIT on in this interpreter?");

static PyObject *
is_enabled(PyObject *module, PyObject *unused)
{
    return PyBool_FromLong(
        WITH_JIT(_PyInterpreterState_GET()->optimizer != NULL));
}

PyDoc_STRVAR(is_active_doc, "is_active($module, /)\n--\n\n"
                            "Is the caller running as machine code?");

static PyObject *
is_active(PyObject *module, PyObject *unused)
{
    return PyBool_FromLong(
        WITH_JIT(_PyJit_IsActive(_PyThreadState_GET()->current_frame)));
}

#ifdef _Py_JIT

/* The JIT's state belongs to the main interpreter, and to its GIL. */
static bool
check_interpreter(void)
{
    if (!_Py_IsMainInterpreter(_PyInterpreterState_GET())) {
        PyErr_SetString(PyExc_RuntimeError,
                        "the JIT runs in the main interpreter only");
        return false;
    }
    return true;
}

static PyObject *
exclude(PyObject *module, PyObject *code)
{
    if (!PyCode_Check(code)) {
        return PyErr_Format(PyExc_TypeError, "expected code, not %T", code);
    }
    if (_Py_IsMainInterpreter(_PyInterpreterState_GET()) &&
        !_PyJit_Exclude((PyCodeObject *)code))
    {
        return PyErr_NoMemory();
    }
    _PyJitProfile_RecordExclusion((PyCodeObject *)code);
    Py_RETURN_NONE;
}

/* For the fuzzer: treats all compiled code as a forked child does. */
static PyObject *
inherit_code(PyObject *module, PyObject *Py_UNUSED(ignored))
{
    if (!check_interpreter()) {
        return NULL;
    }
    _PyJit_InheritArenas();
    Py_RETURN_NONE;
}

static PyObject *
call_eagerly(PyObject *module, PyObject *function)
{
    if (!check_interpreter()) {
        return NULL;
    }
    _PyJit_AddEagerCalls(1);
    PyObject *result = PyObject_CallNoArgs(function);
    _PyJit_AddEagerCalls(-1);
    return result;
}

static PyObject *
get_statistics(PyObject *module, PyObject *unused)
{
    return check_interpreter() ? _PyJit_GetStatistics() : NULL;
}

static PyObject *
get_event_log_path(PyObject *module, PyObject *unused)
{
    return check_interpreter()
               ? PyUnicode_DecodeFSDefault(_PyJit_State.event_log_path)
               : NULL;
}

/* An empty `path` stops the event log. */
static PyObject *
set_event_log_path(PyObject *module, PyObject *path)
{
    PyObject *bytes;
    if (!check_interpreter() || !PyUnicode_FSConverter(path, &bytes)) {
        return NULL;
    }
    _PyJitEventLog_Stop();
    PyObject *result =
        PyBytes_GET_SIZE(bytes) == 0 ||
                _PyJitEventLog_Start(PyBytes_AS_STRING(bytes))
            ? Py_None
            : PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path);
    Py_DECREF(bytes);
    return result;
}

#endif /* _Py_JIT */

static PyMethodDef methods[] = {
    {"is_available", is_available, METH_NOARGS, is_available_doc},
    {"is_enabled", is_enabled, METH_NOARGS, is_enabled_doc},
    {"is_active", is_active, METH_NOARGS, is_active_doc},
#ifdef _Py_JIT
    {"_exclude", exclude, METH_O, NULL},
    {"_call_eagerly", call_eagerly, METH_O, NULL},
    {"_inherit_code", inherit_code, METH_NOARGS, NULL},
    {"_statistics", get_statistics, METH_NOARGS, NULL},
    {"_get_event_log_path", get_event_log_path, METH_NOARGS, NULL},
    {"_set_event_log_path", set_event_log_path, METH_O, NULL},
#endif
    {NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "sys._jit",
    .m_doc = "Tells whether the JIT is built, on, and running the caller.",
    .m_size = -1,
    .m_methods = methods,
};

int
_PyJit_AddSysModule(PyObject *sysdict)
{
    PyObject *module =
        _PyModule_CreateInitialized(&definition, PYTHON_API_VERSION);
    int result = module ? PyDict_SetItemString(sysdict, "_jit", module) : -1;
    Py_XDECREF(module);
    return result;
}
