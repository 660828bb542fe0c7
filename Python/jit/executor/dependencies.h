/* What executors assume (executor/dependencies.c). If a dependency cannot be
   allocated, the executor becomes invalid. A function that returns false
   rejects a dependency on something that has changed too often. */

#ifndef Py_JIT_EXECUTOR_DEPENDENCIES_H
#define Py_JIT_EXECUTOR_DEPENDENCIES_H

#include "jit/executor/executor.h"

/* The type keeps its MRO, its slots and the attributes with special names. */
bool _PyJit_DependOnType(_PyJitExecutor *executor, PyTypeObject *type);
/* The type's own dict continues to lack `name`, or keeps its value, except
   that one plain value may replace another. */
bool _PyJit_DependOnAttribute(_PyJitExecutor *executor, PyTypeObject *type,
                              PyObject *name);
bool _PyJit_DependOnFunction(_PyJitExecutor *executor,
                             PyFunctionObject *function);
/* The dict stays alive. */
void _PyJit_DependOnDict(_PyJitExecutor *executor, PyObject *dict);
/* The dict's value for `name` stays the same, or stays absent. */
bool _PyJit_DependOnItem(_PyJitExecutor *executor, PyObject *dict,
                         PyObject *name);
/* Whether the item has changed too often to be treated as a constant. */
bool _PyJit_IsMutableGlobal(PyObject *dict, PyObject *name);
/* No executor depends on the item for as long as `executor` is valid. */
void _PyJit_DeclareMutableGlobal(_PyJitExecutor *executor, PyObject *dict,
                                 PyObject *name);
/* The type's shared keys continue to lack `name`. */
void _PyJit_DependOnMissingKey(_PyJitExecutor *executor, PyTypeObject *type,
                               PyObject *name);
void _PyJit_ObjectChanged(void *object);
/* The id that CPython reserves for its optimizer. */
#define JIT_DICT_WATCHER 1

#endif /* !Py_JIT_EXECUTOR_DEPENDENCIES_H */
