/* Deallocates objects for compiled code whose frame state is not flushed.

   Most deallocations run no arbitrary code, so the object's usual deallocator
   runs. Every nested deallocation calls _PyJit_CheckDeallocation(), which
   deoptimizes before the first object that is not trivially destructible. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_genobject.h"
#  include "pycore_instance.h"
#  include "pycore_jit_hooks.h"
#  include "jit/runtime/runtime.h"
#  include "jit/ir/snapshot.h"
#  include "pycore_pystate.h"

PyThreadState *_PyJit_ReleasingThread;

/* The deallocation in progress. The GIL guards it until arbitrary code
   runs. */
static struct Deallocation {
    _PyJitExit *exit;
    PyObject **pending;
    /* Negative until the exit has been deoptimized. */
    int pending_count;
} *current_deallocation;

/* The number of this thread's watched deallocations that could run arbitrary
   code. */
static _Thread_local size_t escaping_dealloc_count;

/* The built-in types whose deallocators only release references. */
static bool
is_plain_builtin(PyTypeObject *type)
{
    static PyTypeObject *const types[] = {
        &PyTuple_Type,
        &PyList_Type,
        &PyListIter_Type,
        &PyTupleIter_Type,
        &PyRange_Type,
        &PyCell_Type,
        &PyMethod_Type,
        &PyCFunction_Type,
        &PySlice_Type,
        &PySet_Type,
        &PyFrozenSet_Type,
        &PySetIter_Type,
        &PyEnum_Type,
        &PyZip_Type,
        &PyListRevIter_Type,
        &PyDictKeys_Type,
        &PyDictValues_Type,
        &PyDictItems_Type,
        &PyDictIterKey_Type,
        &PyDictIterValue_Type,
        &PyDictIterItem_Type,
        &PyUnicodeIter_Type,
        &_PyUnicodeASCIIIter_Type,
        &_PyMethodWrapper_Type,
        &_PyWeakref_RefType,
        &PyComplex_Type,
        &PyBaseObject_Type,
        &PyUnicode_Type,
        &PyLong_Type,
        &PyFloat_Type,
        &PyBytes_Type,
        &PyRangeIter_Type,
        &PyReversed_Type,
        &PyDictRevIterKey_Type,
        &PyDictRevIterValue_Type,
        &PyDictRevIterItem_Type,
        &PyDictProxy_Type,
        &PyMap_Type,
        &PyFilter_Type,
        &PyContext_Type,
        &PyTraceBack_Type,
        &PyFrame_Type,
    };
    for (size_t i = 0; i < Py_ARRAY_LENGTH(types); i++) {
        if (type == types[i]) {
            return true;
        }
    }
    return PyType_FastSubclass(type, Py_TPFLAGS_BASE_EXC_SUBCLASS) &&
           (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN);
}

/* A direct-mapped cache of static types that have a plain deallocator. */
static PyTypeObject **
get_trivial_type_entry(PyTypeObject *type)
{
    static PyTypeObject *trivial_types[256];
    return &trivial_types[((uintptr_t)type >> 5) %
                          Py_ARRAY_LENGTH(trivial_types)];
}

static inline bool
is_cached_as_plain(PyTypeObject *type)
{
    return _Py_atomic_load_ptr_relaxed(get_trivial_type_entry(type)) == type;
}

static bool
has_plain_deallocator(PyObject *op)
{
    PyTypeObject *type = Py_TYPE(op);
    if (type->tp_dealloc == _PyInstance_Slots.tp_dealloc) {
        if (_PyInstance_TypeIsPlain(_PyJit_State.interpreter, type)) {
            return true;
        }
        if (type->tp_finalize != NULL || type->tp_del != NULL) {
            return false;
        }
        type = _PyInstance_GetBuiltinBase(type);
    }
    if (type == &PyDict_Type) {
        return !_PyJit_GetDictWatchers(op);
    }
    if (type == &PyFunction_Type) {
        return !_PyJit_State.interpreter->active_func_watchers &&
               !_PyJit_IsWatched(op);
    }
    if (type == &PyGen_Type || type == &PyCoro_Type) {
        /* A frame object would outlive the frame. */
        PyGenObject *generator = (PyGenObject *)op;
        return generator->gi_frame_state == FRAME_CLEARED ||
               (!_PyGen_NeedsFinalizer(generator) &&
                _PyJit_GetGeneratorFrame(op)->frame_obj == NULL);
    }
    if (type->tp_flags & Py_TPFLAGS_HEAPTYPE) {
        return type->tp_dealloc == _PyJit_MatchDealloc ||
               type->tp_iternext == _PyJit_DequeIterNext ||
               _PyJit_IsDequeType(type);
    }
    if (!is_cached_as_plain(type) && !is_plain_builtin(type)) {
        return false;
    }
    _Py_atomic_store_ptr_relaxed(get_trivial_type_entry(type), type);
    return true;
}

static inline bool
has_weak_references(PyObject *op)
{
    return Py_TYPE(op)->tp_weaklistoffset != 0 &&
           *_PyObject_GET_WEAKREFS_LISTPTR_FROM_OFFSET(op) != NULL;
}

/* Whether the deallocator of `op` itself runs no arbitrary code. */
static bool
is_trivially_destructible(PyObject *op)
{
    return has_plain_deallocator(op) && !has_weak_references(op);
}

static void
set_deallocating_thread(PyThreadState *tstate)
{
    _Py_atomic_store_ptr_relaxed(&_PyJit_ReleasingThread, tstate);
}

static Py_NO_INLINE void
deoptimize_if_escaping(PyObject *op)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (tstate != _Py_atomic_load_ptr_relaxed(&_PyJit_ReleasingThread) ||
        is_trivially_destructible(op))
    {
        return;
    }
    set_deallocating_thread(NULL);
    escaping_dealloc_count++;
    if (current_deallocation != NULL) {
        current_deallocation->pending_count =
            _PyJit_Deoptimize(tstate, &current_deallocation->exit->snapshot,
                              current_deallocation->pending);
    }
}

void
_PyJit_CheckDeallocation(PyObject *op)
{
    if (!is_cached_as_plain(Py_TYPE(op)) || has_weak_references(op)) {
        deoptimize_if_escaping(op);
    }
}

static Py_NO_INLINE void
release_pending(const struct Deallocation *deallocation)
{
    _PyJit_ReleaseAll(deallocation->pending, deallocation->pending_count);
}

/* `pending` has room for the pending releases of `exit`. */
static inline Py_ALWAYS_INLINE _PyJitExit *
deallocate_with_exit(PyObject *op, _PyJitExit *exit, PyThreadState *tstate,
                     PyObject **pending)
{
    struct Deallocation deallocation = {exit, pending, -1};
    current_deallocation = &deallocation;
    set_deallocating_thread(tstate);
    _PyObject_Deallocate(op);
    set_deallocating_thread(NULL);
    if (deallocation.pending_count < 0) {
        return NULL;
    }
    release_pending(&deallocation);
    return deallocation.exit;
}

static Py_NO_INLINE _PyJitExit *
deallocate_before_many_releases(PyObject *op, _PyJitExit *exit,
                                PyThreadState *tstate)
{
    /* Finalizers nest on top of this array, so it is no longer than needed. */
    PyObject *pending[exit->pending_count];
    return deallocate_with_exit(op, exit, tstate, pending);
}

_PyJitExit *
_PyJit_Deallocate(PyObject *op, uintptr_t tagged_exit, PyThreadState *tstate)
{
    if (tagged_exit == 0) {
        _PyObject_Deallocate(op);
        return NULL;
    }
    if (tagged_exit & JIT_MANY_PENDING_TAG) {
        return deallocate_before_many_releases(
            op, (_PyJitExit *)(tagged_exit - JIT_MANY_PENDING_TAG), tstate);
    }
    PyObject *pending[JIT_FEW_PENDING];
    return deallocate_with_exit(op, (_PyJitExit *)tagged_exit, tstate,
                                pending);
}

size_t
_PyJit_WatchDeallocations(PyThreadState *tstate, bool enable)
{
    current_deallocation = NULL;
    set_deallocating_thread(enable ? tstate : NULL);
    return escaping_dealloc_count;
}

#endif /* _Py_JIT */
