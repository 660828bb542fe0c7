/* Specializes STORE_ATTR for a name that has a default value in its class.
   specialize.c includes this file. */

/* Returns 1 if `instr` is now STORE_ATTR_OVER_DEFAULT. */
static int
specialize_store_over_default(PyObject *owner, _Py_CODEUNIT *instr,
                              PyObject *name, PyObject *default_value)
{
    /* The type of default_value is immutable. Only a module can change such a
       __class__, and so gain __set__. */
    if (PyModule_Check(default_value) ||
        !specialize_dict_access(owner, instr, Py_TYPE(owner), NON_DESCRIPTOR,
                                name, STORE_ATTR, STORE_ATTR_OVER_DEFAULT,
                                STORE_ATTR))
    {
        return 0;
    }
    /* Stock fails to specialize here, so the counter backs off as it does. */
    _PyAttrCache *cache = (_PyAttrCache *)(instr + 1);
    cache->counter = adaptive_counter_backoff(cache->counter);
    return 1;
}
