/* ceval_gil.c includes this file. */

/* The bit is rarely set, and the test saves an atomic read-modify-write. */
static inline void
clear_drop_request(PyThreadState *tstate)
{
    if (_Py_eval_breaker_bit_is_set(tstate, _PY_GIL_DROP_REQUEST_BIT)) {
        _Py_unset_eval_breaker_bit(tstate, _PY_GIL_DROP_REQUEST_BIT);
    }
}
