/* Lets an asynchronous generator yield a value with no StopIteration.
   genobject.c includes this file. */

#include "pycore_jit_entry.h" // _PyAsyncGen_Send()

/* Upstream's async_gen_asend_send(), which passes `yielded` to the below. */
static PyObject *resume_async_generator(PyAsyncGenASend *o, PyObject *arg,
                                        PyObject **yielded);

/* As async_gen_unwrap_value(), but if `yielded` is not NULL, stores a yielded
   value there and returns NULL with no exception. Steals `result`. */
static inline PyObject *
unwrap_async_result(PyAsyncGenObject *generator, PyObject *result,
                    PyObject **yielded)
{
    if (yielded == NULL || result == NULL ||
        !_PyAsyncGenWrappedValue_CheckExact(result))
    {
        return async_gen_unwrap_value(generator, result);
    }
    *yielded = Py_NewRef(((_PyAsyncGenWrappedValue *)result)->agw_val);
    Py_DECREF(result);
    generator->ag_running_async = 0;
    return NULL;
}

static PyObject *
async_gen_asend_send(PyAsyncGenASend *awaitable, PyObject *arg)
{
    return resume_async_generator(awaitable, arg, NULL);
}

PyObject *
_PyAsyncGen_Send(PyObject *awaitable, PyObject *arg, PyObject **yielded)
{
    return resume_async_generator((PyAsyncGenASend *)awaitable, arg, yielded);
}
