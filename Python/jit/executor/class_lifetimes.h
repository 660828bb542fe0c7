/* Which classes are short-lived (executor/class_lifetimes.c). */

#ifndef Py_JIT_EXECUTOR_CLASS_LIFETIMES_H
#define Py_JIT_EXECUTOR_CLASS_LIFETIMES_H

#include <stdbool.h>

void _PyJit_CountClassDeallocation(PyTypeObject *type);
/* Whether classes with the name of `type` are being deallocated so often that
   a dependency on it cannot be amortized. */
bool _PyJit_IsShortLived(PyTypeObject *type);

#endif /* !Py_JIT_EXECUTOR_CLASS_LIFETIMES_H */
