/* Exports static functions of ceval.c to traces. ceval.c includes this
   file. */

PyObject *
_PyEval_ImportName(PyThreadState *tstate, _PyInterpreterFrame *frame,
                   PyObject *name, PyObject *fromlist, PyObject *level)
{
    return import_name(tstate, frame, name, fromlist, level);
}

PyObject *
_PyEval_ImportFrom(PyThreadState *tstate, PyObject *module, PyObject *name)
{
    return import_from(tstate, module, name);
}

int
_PyEval_FindExceptionHandler(PyCodeObject *code, int index, int *level,
                             int *start, int *pushes_offset)
{
    return get_exception_handler(code, index, level, start, pushes_offset);
}
