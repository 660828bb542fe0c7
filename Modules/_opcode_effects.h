/* _opcode.can_raise(). _opcode.c includes this file. */

#include "pycore_effects.h"

PyDoc_STRVAR(opcode_can_raise_doc,
             "can_raise($module, /, opcode)\n--\n\n"
             "Return False if the opcode never raises, True if it might.");

static PyObject *
opcode_can_raise(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs)
{
    static char *const keywords[] = {"opcode", NULL};
    int opcode;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "i:can_raise", keywords,
                                     &opcode))
    {
        return NULL;
    }
    return PyBool_FromLong(_PyEffects_OpcodeCanRaise(opcode));
}

#define _OPCODE_CAN_RAISE_METHODDEF                    \
    {"can_raise", _PyCFunction_CAST(opcode_can_raise), \
     METH_VARARGS | METH_KEYWORDS, opcode_can_raise_doc},
