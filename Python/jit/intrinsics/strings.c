/* Intrinsics that compare, search and join strings. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/intrinsics.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_unicodeobject.h"

INTRINSIC(CompareStrings, 2, &PyBool_Type, INTRINSIC_TRACKS_NOTHING)
{
    if (extra == Py_EQ || extra == Py_NE) {
        return _PyJit_MakeBool(are_strings_equal(top[-2], top[-1]),
                               extra == Py_NE);
    }
    return PyUnicode_RichCompare(top[-2], top[-1], (int)extra);
}

INTRINSIC(ContainsInString, 2, &PyBool_Type, INTRINSIC_TRACKS_NOTHING)
{
    if (PyUnicode_GET_LENGTH(top[-2]) == 1 &&
        PyUnicode_IS_COMPACT_ASCII(top[-1]))
    {
        Py_UCS4 character = PyUnicode_READ_CHAR(top[-2], 0);
        return _PyJit_MakeBool(character < 128 &&
                                   memchr(_PyASCIIObject_CAST(top[-1]) + 1,
                                          (int)character,
                                          PyUnicode_GET_LENGTH(top[-1])),
                               extra);
    }
    int found = PyUnicode_Contains(top[-1], top[-2]);
    return _PyJit_ClearErrorIfNull(found < 0 ? NULL
                                             : _PyJit_MakeBool(found, extra));
}

/* The parts of an f-string are mostly short, and ASCII. */
INTRINSIC(JoinStrings, -1, &PyUnicode_Type, INTRINSIC_TRACKS_NOTHING)
{
    Py_ssize_t length = 0;
    for (PyObject *const *part = top - extra; part < top; part++) {
        if (extra < 2 || !PyUnicode_IS_COMPACT_ASCII(*part)) {
            return _PyJit_ClearErrorIfNull(_PyUnicode_JoinArray(
                &_Py_STR(empty), top - extra, (Py_ssize_t)extra));
        }
        length += PyUnicode_GET_LENGTH(*part);
    }
    PyObject *result = _PyJit_ClearErrorIfNull(PyUnicode_New(length, 127));
    char *end = result ? (char *)(_PyASCIIObject_CAST(result) + 1) : NULL;
    for (PyObject *const *part = top - extra; end && part < top; part++) {
        end = mempcpy(end, _PyASCIIObject_CAST(*part) + 1,
                      PyUnicode_GET_LENGTH(*part));
    }
    return result;
}

/* With an empty operand, the result is the other one, in constant time. */
INTRINSIC(ConcatenateStrings, 2, &PyUnicode_Type, INTRINSIC_TRACKS_NOTHING)
{
    return PyUnicode_GET_LENGTH(top[-1]) == 0   ? Py_NewRef(top[-2])
           : PyUnicode_GET_LENGTH(top[-2]) == 0 ? Py_NewRef(top[-1])
                                                : inline_JoinStrings(top, 2);
}

INTRINSIC(JoinList, 2, &PyUnicode_Type, INTRINSIC_TRACKS_NOTHING)
{
    return _PyJit_ClearErrorIfNull(_PyUnicode_JoinArray(
        top[-2], _PyList_ITEMS(top[-1]), Py_SIZE(top[-1])));
}

#endif /* _Py_JIT */
