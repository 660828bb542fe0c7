/* Invalidates the inline caches that borrow a property's getter. */

#include "Python.h"
#include "pycore_instance.h"
#include "pycore_typeobject.h"

static int
invalidate_heap_subclasses(PyTypeObject *type)
{
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        PyType_Modified(type);
        return 0;
    }
    PyObject *subclasses = _PyType_GetSubclasses(type);
    int status = subclasses ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(subclasses); i++)
    {
        status = invalidate_heap_subclasses(
            (PyTypeObject *)PyList_GET_ITEM(subclasses, i));
    }
    Py_XDECREF(subclasses);
    return status;
}

int
_PyInstance_InvalidatePropertyCaches(void)
{
    return invalidate_heap_subclasses(&PyBaseObject_Type);
}
