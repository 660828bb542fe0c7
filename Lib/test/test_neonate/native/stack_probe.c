/* An extension module that inspects and unwinds the C stack. */

#include "Python.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#define MAX_FRAME_COUNT 128

/* Returns the number of C frames below the interpreter loop, or None if one of
   them belongs to no loaded object. */
static PyObject *
measure_depth(void)
{
    void *addresses[MAX_FRAME_COUNT];
    int frame_count = backtrace(addresses, MAX_FRAME_COUNT);
    Dl_info info;
    for (int i = 0; i < frame_count && dladdr(addresses[i], &info); i++) {
        if (info.dli_sname != NULL &&
            strcmp(info.dli_sname, "_PyEval_EvalFrameDefault") == 0)
        {
            return PyLong_FromLong(i);
        }
    }
    Py_RETURN_NONE;
}

static PyObject *
measure_unary(PyObject *operand)
{
    return measure_depth();
}

static PyObject *
measure_binary(PyObject *left, PyObject *right)
{
    return measure_depth();
}

static PyObject *
measure_ternary(PyObject *base, PyObject *exponent, PyObject *modulus)
{
    return measure_depth();
}

/* The result for the DepthProbe that was deallocated last. */
static PyObject *dealloc_depth;

static void
deallocate_probe(PyObject *probe)
{
    Py_XSETREF(dealloc_depth, measure_depth());
    PyObject_Free(probe);
}

static PyObject *
get_dealloc_depth(PyObject *module, PyObject *unused)
{
    return Py_NewRef(dealloc_depth);
}

static PyTypeObject DepthProbe = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "stack_probe.DepthProbe",
    .tp_basicsize = sizeof(PyObject),
    .tp_new = PyType_GenericNew,
    .tp_dealloc = deallocate_probe,
    .tp_as_number = &(PyNumberMethods){.nb_add = measure_binary,
                                       .nb_power = measure_ternary,
                                       .nb_negative = measure_unary,
                                       .nb_positive = measure_unary,
                                       .nb_absolute = measure_unary,
                                       .nb_invert = measure_unary},
};

/* Sampling */

#define MAX_SAMPLE_COUNT 4096

static struct {
    void *interrupted;
    void *outermost;
} samples[MAX_SAMPLE_COUNT];
static volatile sig_atomic_t sample_count;

static void
take_sample(int signal_number)
{
    void *addresses[MAX_FRAME_COUNT];
    /* sample_call() has loaded libgcc, after which this is signal-safe. */
    // NOLINTNEXTLINE(bugprone-signal-handler)
    int frame_count = backtrace(addresses, MAX_FRAME_COUNT);
    if (sample_count < MAX_SAMPLE_COUNT) {
        /* After this handler and the kernel's signal trampoline. */
        samples[sample_count].interrupted = addresses[2];
        samples[sample_count].outermost = addresses[frame_count - 1];
        sample_count++;
    }
}

/* Calls a function under a SIGPROF timer. Returns a list of tuples: whether a
   sample is outside all loaded objects, and its innermost and outermost
   addresses. */
static PyObject *
sample_call(PyObject *module, PyObject *function)
{
    void *address;
    backtrace(&address, 1);
    sample_count = 0;
    signal(SIGPROF, take_sample);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    Py_XDECREF(PyObject_CallNoArgs(function));
    signal(SIGPROF, SIG_IGN);
    PyObject *list = PyErr_Occurred() ? NULL : PyList_New(sample_count);
    for (int i = 0; list != NULL && i < sample_count; i++) {
        Dl_info info;
        PyList_SET_ITEM(list, i,
                        Py_BuildValue("inn",
                                      !dladdr(samples[i].interrupted, &info),
                                      (Py_ssize_t)samples[i].interrupted,
                                      (Py_ssize_t)samples[i].outermost));
    }
    return list;
}

/* Forced unwinding, with -fexceptions */

static void
report_cleanup(void *unused)
{
    puts("cleanup handler ran");
    fflush(stdout);
    _exit(0);
}

static PyObject *
call_with_cleanup(PyObject *module, PyObject *function)
{
    PyObject *result;
    pthread_cleanup_push(report_cleanup, NULL);
    result = PyObject_CallNoArgs(function);
    pthread_cleanup_pop(0);
    return result;
}

/* These three do nothing unless their argument is True. */

static PyObject *
exit_thread_if(PyObject *module, PyObject *condition)
{
    if (condition == Py_True) {
        PyEval_SaveThread();
        pthread_exit(NULL);
    }
    Py_RETURN_NONE;
}

static PyObject *
cancel_thread_if(PyObject *module, PyObject *condition)
{
    if (condition == Py_True) {
        PyEval_SaveThread();
        pthread_cancel(pthread_self());
        pthread_testcancel();
    }
    Py_RETURN_NONE;
}

static PyObject *
crash_if(PyObject *module, PyObject *condition)
{
    if (condition == Py_True) {
        __builtin_trap();
    }
    Py_RETURN_NONE;
}

PyMODINIT_FUNC
PyInit_stack_probe(void)
{
    static PyMethodDef methods[] = {
        {"get_dealloc_depth", get_dealloc_depth, METH_NOARGS},
        {"sample_call", sample_call, METH_O},
        {"call_with_cleanup", call_with_cleanup, METH_O},
        {"exit_thread_if", exit_thread_if, METH_O},
        {"cancel_thread_if", cancel_thread_if, METH_O},
        {"crash_if", crash_if, METH_O},
        {NULL},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "stack_probe",
                                     .m_size = -1, .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);
    if (module != NULL && PyModule_AddType(module, &DepthProbe) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
