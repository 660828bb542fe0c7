/* The optimizer as upstream's files know it. This header replaces
   upstream's; the JIT's own interfaces are in Python/jit/. */

#ifndef Py_INTERNAL_OPTIMIZER_H
#define Py_INTERNAL_OPTIMIZER_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

#include <stdbool.h>

/* The JIT runs in an interpreter while one of these is installed. */
typedef struct _PyOptimizerObject {
    PyObject_HEAD
} _PyOptimizerObject;

/* The head of a _PyJitExecutor. No instruction is ever replaced with
   ENTER_EXECUTOR. */
typedef struct _PyExecutorObject {
    PyObject_HEAD
    /* The instruction where the executor is listed. */
    struct {
        uint8_t opcode;
        uint8_t oparg;
    } vm_data;
} _PyExecutorObject;

#ifdef _Py_TIER2

extern PyTypeObject _PyUOpExecutor_Type;
extern PyTypeObject _PyUOpOptimizer_Type;

/* Reads the environment, and starts the JIT if it is to be on. */
PyStatus _PyOptimizer_Init(PyInterpreterState *interp);

PyAPI_FUNC(PyObject *) _PyOptimizer_NewUOpOptimizer(void);
/* Upstream's tests ask for its counter when any optimizer will do. */
#  define _PyOptimizer_NewCounter _PyOptimizer_NewUOpOptimizer

/* NULL turns the JIT off. The first returns the old optimizer or None. */
_PyOptimizerObject *_Py_SetOptimizer(PyInterpreterState *interp,
                                     _PyOptimizerObject *replacement);
PyAPI_FUNC(int) _Py_SetTier2Optimizer(_PyOptimizerObject *replacement);
PyAPI_FUNC(_PyOptimizerObject *) _Py_GetOptimizer(void);

PyAPI_FUNC(_PyExecutorObject *) _Py_GetExecutor(PyCodeObject *code,
                                                int byte_offset);
void _Py_ExecutorDetach(_PyExecutorObject *executor);
PyAPI_FUNC(void) _Py_Executor_DependsOn(_PyExecutorObject *executor,
                                        void *object);
PyAPI_FUNC(void) _Py_Executors_InvalidateDependency(PyInterpreterState *interp,
                                                    void *object, int changed);
/* If `changed` is zero, also clears the watchpoints, profiles and caches. */
PyAPI_FUNC(void) _Py_Executors_InvalidateAll(PyInterpreterState *interp,
                                             int changed);

PyAPI_FUNC(PyObject *) _Py_uop_symbols_test(PyObject *module,
                                            PyObject *unused);

#else
#  define _Py_Executors_InvalidateDependency(interp, object, changed) ((void)0)
#  define _Py_Executors_InvalidateAll(interp, changed) ((void)0)
#endif

#endif /* !Py_INTERNAL_OPTIMIZER_H */
