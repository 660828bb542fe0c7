/* The JIT as upstream's files and Python code see it: the switch that turns it
   on, and executors as objects. This replaces upstream's file. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/control/fork.h"
#  include "jit/control/hot_counters.h"
#  include "jit/executor/dependencies.h"
#  include "jit/executor/type_slots.h"
#  include "pycore_initconfig.h"
#  include "pycore_interp.h"
#  include "jit/emit/assembler.h"
#  include "pycore_jit_entry.h"
#  include "jit/diagnostics/diagnostics.h"
#  include "jit/intrinsics/intrinsics.h"
#  include "pycore_object.h"
#  include "pycore_pystate.h"

/* The optimizer */

static PyObject *
optimizer_get_statistics(PyObject *self, PyObject *unused)
{
    return _PyJit_GetStatistics();
}

static PyMethodDef optimizer_methods[] = {
    {"statistics", optimizer_get_statistics, METH_NOARGS, NULL},
    {NULL},
};

PyTypeObject _PyUOpOptimizer_Type = {
    .ob_base = _PyVarObject_HEAD_INIT(&PyType_Type, 0),
    .tp_name = "uop_optimizer",
    .tp_basicsize = sizeof(_PyOptimizerObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_methods = optimizer_methods,
};

/* Only _testinternalcapi calls this, for code that inspects executors. */
PyObject *
_PyOptimizer_NewUOpOptimizer(void)
{
    _PyJit_State.keeps_listings = true;
    return PyObject_New(PyObject, &_PyUOpOptimizer_Type);
}

_PyOptimizerObject *
_Py_SetOptimizer(PyInterpreterState *interp, _PyOptimizerObject *replacement)
{
    _PyOptimizerObject *old = interp->optimizer;
    if (_Py_IsMainInterpreter(interp) && (old != NULL || replacement != NULL))
    {
        interp->optimizer = (_PyOptimizerObject *)Py_XNewRef(replacement);
        _PyJit_State.interpreter = interp;
        _PyJit_RecordBuiltinSlots();
        _Py_atomic_store_uint8_relaxed(&_PyJit_IsEnabled, replacement != NULL);
    }
    return old ? old : (_PyOptimizerObject *)Py_None;
}

int
_Py_SetTier2Optimizer(_PyOptimizerObject *replacement)
{
    if (replacement != NULL && !Py_IS_TYPE(replacement, &_PyUOpOptimizer_Type))
    {
        PyErr_SetString(PyExc_TypeError, "expected an optimizer or None");
        return -1;
    }
    Py_DECREF(_Py_SetOptimizer(_PyInterpreterState_GET(), replacement));
    return 0;
}

_PyOptimizerObject *
_Py_GetOptimizer(void)
{
    return (_PyOptimizerObject *)Py_XNewRef(
        _PyInterpreterState_GET()->optimizer);
}

PyStatus
_PyOptimizer_Init(PyInterpreterState *interp)
{
    PyStatus status = _PyJit_ReadOptions(interp);
    if (_PyStatus_EXCEPTION(status)) {
        return status;
    }
    if (!_PyJit_InstallForkHandlers()) {
        return _PyStatus_NO_MEMORY();
    }
    _PyJit_ResetHotCounters();
    _PyJit_ConfigureStderrLog();
    /* Its listener precedes the event log's, which reads its trace ids. */
    status = _PyJitProfile_Configure(&interp->config);
    if (_PyStatus_EXCEPTION(status) || !_PyJit_State.options.enabled) {
        return status;
    }
    status = _PyJitEventLog_Configure(&interp->config);
    if (!_PyStatus_EXCEPTION(status)) {
        status = _PyJit_ConfigurePerf(interp);
    }
    if (_PyStatus_EXCEPTION(status)) {
        return status;
    }
    PyObject *optimizer = PyObject_New(PyObject, &_PyUOpOptimizer_Type);
    if (optimizer == NULL) {
        return _PyStatus_NO_MEMORY();
    }
    Py_DECREF(_Py_SetOptimizer(interp, (_PyOptimizerObject *)optimizer));
    Py_DECREF(optimizer);
    return status;
}

/* Invalidation */

void
_Py_ExecutorDetach(_PyExecutorObject *executor)
{
    _PyJit_Invalidate((_PyJitExecutor *)executor);
}

void
_Py_Executor_DependsOn(_PyExecutorObject *executor, void *object)
{
    _PyJit_DependOn((_PyJitExecutor *)executor, object);
}

void
_Py_Executors_InvalidateDependency(PyInterpreterState *interp, void *object,
                                   int changed)
{
    _PyJit_ObjectChanged(object);
}

void
_Py_Executors_InvalidateAll(PyInterpreterState *interp, int changed)
{
    if (interp != _PyJit_State.interpreter) {
        return;
    }
    _PyJit_InvalidateAll();
    if (!changed) {
        _PyJit_ClearWatchpoints();
        _PyJit_ClearAttributeCache();
        _PyJit_FreeInvalidExecutors();
    }
}

/* Executors. As a sequence, one lists the optimized uops of its root trace. */

_PyExecutorObject *
_Py_GetExecutor(PyCodeObject *code, int byte_offset)
{
    for (int i = 0; code->co_executors != NULL && i < Py_SIZE(code); i++) {
        _Py_CODEUNIT *instr = _PyCode_CODE(code) + i;
        _PyJitExecutor *executor = _PyJit_GetEntryOffset(code, instr)
                                       ? _PyJit_FindExecutor(instr)
                                       : NULL;
        if (executor != NULL && executor->listed_at != NULL &&
            (char *)executor->listed_at - code->co_code_adaptive ==
                byte_offset)
        {
            return (_PyExecutorObject *)Py_NewRef(executor);
        }
    }
    PyErr_SetString(PyExc_ValueError, "no executor at given byte offset");
    return NULL;
}

static Py_ssize_t
executor_get_length(PyObject *self)
{
    return ((_PyJitExecutor *)self)->traces->length;
}

static PyObject *
executor_get_item(PyObject *self, Py_ssize_t index)
{
    const _PyJitTrace *root = ((_PyJitExecutor *)self)->traces;
    if (index < 0 || index >= root->length) {
        PyErr_SetNone(PyExc_IndexError);
        return NULL;
    }
    const _PyJitListedUop *uop = &root->uops[index];
    return Py_BuildValue("siIK", _PyUOpName(uop->opcode), uop->oparg,
                         uop->target, uop->operand);
}

static PyObject *
executor_is_valid(PyObject *self, PyObject *unused)
{
    return PyBool_FromLong(((_PyJitExecutor *)self)->valid);
}

static PyObject *
executor_describe_traces(PyObject *self, PyObject *unused)
{
    return _PyJit_DescribeTraces((_PyJitExecutor *)self);
}

static PyMethodDef executor_methods[] = {
    {"is_valid", executor_is_valid, METH_NOARGS, NULL},
    {"traces", executor_describe_traces, METH_NOARGS, NULL},
    {NULL},
};

/* The JIT keeps one reference, and frees an executor when no other remains. */
PyTypeObject _PyUOpExecutor_Type = {
    .ob_base = _PyVarObject_HEAD_INIT(&PyType_Type, 0),
    .tp_name = "uop_executor",
    .tp_basicsize = sizeof(_PyJitExecutor),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = executor_get_length,
                                           .sq_item = executor_get_item},
    .tp_methods = executor_methods,
};

#endif /* _Py_JIT */
