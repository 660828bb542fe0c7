/* What the rest of CPython tells the JIT. Each hook is called before the
   change takes effect, runs no arbitrary code, and is a no-op in a build with
   no JIT. */

#ifndef Py_INTERNAL_JIT_HOOKS_H
#define Py_INTERNAL_JIT_HOOKS_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

/* Whether frames of this code replace C code, and are hidden from programs.
   That includes the frame under a specialized class call in any build. */
static inline int
_PyJit_IsShim(PyCodeObject *code)
{
    return (code->co_flags & CO_NO_MONITORING_EVENTS) && _Py_IsImmortal(code);
}

#ifdef _Py_JIT

#  define JIT_HOOK(call) call

void _PyJit_TypeChanged(PyTypeObject *type);
void _PyJit_TypeItemChanged(PyTypeObject *type, PyObject *name,
                            PyObject *old_value, PyObject *value);
void _PyJit_TypeDeallocated(PyTypeObject *type);
void _PyJit_FunctionChanged(PyFunctionObject *function);
void _PyJit_CodeDeallocated(PyCodeObject *code);
void _PyJit_SharedKeyAdded(PyDictKeysObject *keys, Py_hash_t hash);

/* Whether a change of `object`, or its deallocation, must call a hook. */
int _PyJit_IsWatched(void *object);

/* An allocator hook or a reference tracer may now observe new objects.
   The caller need not hold the main interpreter's GIL. */
void _PyJit_ObserverChanged(void);

/* The calling thread has a thread state. It need not hold a GIL. */
void _PyJit_ThreadBound(void);
/* The states of the other threads are about to be freed. */
void _PyJit_OtherThreadsRemoved(void);

/* perf's trampoline has become the frame evaluator of `interp`, and its file
   is open. */
void _PyJit_PerfTrampolineActivated(PyInterpreterState *interp);

/* The thread whose compiled code is releasing an object while its frames are
   still virtual, or NULL. See Python/jit/runtime/deallocate.c. */
extern Py_LOCAL_SYMBOL PyThreadState *_PyJit_ReleasingThread;
void _PyJit_CheckDeallocation(PyObject *op);

/* Must precede every call of a deallocator that could run arbitrary code. */
static inline void
_PyJit_BeforeDealloc(PyObject *op)
{
    if (_Py_atomic_load_ptr_relaxed(&_PyJit_ReleasingThread) != NULL) {
        _PyJit_CheckDeallocation(op);
    }
}

#else
#  define JIT_HOOK(call) ((void)0)
#  define _PyJit_IsWatched(object) 0
#endif

#endif /* !Py_INTERNAL_JIT_HOOKS_H */
