/* sys._jit, which every build has. This header replaces upstream's. The JIT's
   own headers are in Python/jit/. */

#ifndef Py_INTERNAL_JIT_H
#define Py_INTERNAL_JIT_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

/* Adds the module to the dict of `sys`. Returns -1 on error. */
int _PyJit_AddSysModule(PyObject *sysdict);

#endif /* !Py_INTERNAL_JIT_H */
