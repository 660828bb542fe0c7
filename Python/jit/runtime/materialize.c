/* Materializes the objects whose allocation compiled code has deferred. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "pycore_function.h"
#  include "pycore_jit_reserve.h"
#  include "jit/runtime/runtime.h"
#  include "pycore_pymem.h"
#  include "pycore_runtime.h"

/* What list.append() gives an empty list. */
#  define FIRST_LIST_CAPACITY 4

/* After the reserve is used, all executors are invalid, and the scheduled
   collection makes running code exit at its next poll of the eval breaker. */
static inline PyObject *
close_reserve(void *allocated)
{
    if (_PyJit_CloseReserve()) {
        JIT_COUNT(reserve_allocations);
        _PyJit_InvalidateAll();
        _Py_set_eval_breaker_bit(_PyThreadState_GET(), _PY_GC_SCHEDULED_BIT);
    }
    if (allocated == NULL) {
        Py_FatalError("a trace exceeded JIT_MAX_DEFERRED_BYTES");
    }
    return allocated;
}

#  define WITH_RESERVE(expression) \
      (_PyJit_OpenReserve(), close_reserve(expression))

bool
_PyJit_CanUseLir(void)
{
    return JIT_ON(leaves) && _PyRuntime.ref_tracer.tracer_func == NULL &&
           _PyMem_GetCurrentAllocatorName() != NULL;
}

static PyObject *
build_tuple_subclass(PyTypeObject *type, PyObject *const *items, int count)
{
    PyObject *tuple = PyType_GenericAlloc(type, count);
    for (int i = 0; tuple != NULL && i < count; i++) {
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(items[i]));
    }
    return tuple;
}

/* It has the capacity of a dict of keyword arguments, which grows one item at
   a time. The smallest table has five entries. */
static PyObject *
build_dict(PyObject *const *items, int count)
{
    int initial_count = Py_MIN(count, 2 * 5);
    PyObject *dict =
        _PyDict_FromItems(items, 2, items + 1, 2, initial_count / 2);
    for (int i = initial_count; dict != NULL && i < count; i += 2) {
        if (PyDict_SetItem(dict, items[i], items[i + 1]) < 0) {
            Py_CLEAR(dict);
        }
    }
    return dict;
}

/* The items are the code and the globals, and optionally builtins and a
   closure. */
static PyObject *
build_function(PyObject *const *items, int count)
{
    PyFunctionObject *function =
        (PyFunctionObject *)PyFunction_New(items[0], items[1]);
    if (function != NULL) {
        _PyFunction_SetVersion(function,
                               ((PyCodeObject *)items[0])->co_version);
        function->func_closure = count > 3 ? Py_NewRef(items[3]) : NULL;
    }
    return (PyObject *)function;
}

/* The items are its next value, its step and its stop. */
static PyObject *
build_range_iterator(PyObject *const *items)
{
    _PyRangeIterObject *it =
        PyObject_New(_PyRangeIterObject, &PyRangeIter_Type);
    if (it != NULL) {
        it->start = PyLong_AsLong(items[0]);
        it->step = PyLong_AsLong(items[1]);
        it->len = _PyJit_ComputeRangeLength(it->start, PyLong_AsLong(items[2]),
                                            it->step);
    }
    return (PyObject *)it;
}

/* The items are its index and its list or tuple. */
static PyObject *
build_array_iterator(PyTypeObject *type, PyObject *const *items)
{
    PyTypeObject *array =
        type == &PyListIter_Type ? &PyList_Type : &PyTuple_Type;
    PyObject *it = array->tp_iter(items[1]);
    if (it != NULL) {
        ((_PyListIterObject *)it)->it_index = PyLong_AsSsize_t(items[0]);
    }
    return it;
}

PyObject *
_PyJit_BuildObject(PyTypeObject *type, PyObject *const *items, int count)
{
    if (type == &PyTuple_Type) {
        return _PyTuple_FromArray(items, count);
    }
    if (_PyJit_IsTupleType(type)) {
        return build_tuple_subclass(type, items, count);
    }
    if (type == &PyDict_Type) {
        return build_dict(items, count);
    }
    if (type == &PyMethod_Type) {
        return PyMethod_New(items[0], items[1]);
    }
    if (type == &PyFunction_Type) {
        return build_function(items, count);
    }
    if (type == &PySlice_Type) {
        return PySlice_New(items[0], items[1], items[2]);
    }
    if (type == &PyRange_Type) {
        return PyObject_Vectorcall((PyObject *)type, items, count, NULL);
    }
    if (type == &PyRangeIter_Type) {
        return build_range_iterator(items);
    }
    if (type == &PyListIter_Type || type == &PyTupleIter_Type) {
        return build_array_iterator(type, items);
    }
    assert(type == &_PyMethodWrapper_Type);
    return PyWrapper_New(items[0], items[1]);
}

static PyObject *
build_from_stolen_items(PyTypeObject *type, PyObject *const *items, int count)
{
    PyObject *result = _PyJit_BuildObject(type, items, count);
    if (result != NULL) {
        _PyJit_ReleaseAll((PyObject **)items, count);
    }
    return result;
}

static PyObject *
build_any_type(PyObject *const *top, uintptr_t count)
{
    return WITH_RESERVE(build_from_stolen_items((PyTypeObject *)top[-1],
                                                top - 1 - count, (int)count));
}

/* Builders that take their blocks from the cache, and move their items */

static Py_NO_INLINE PyObject **
allocate_array(size_t size)
{
    return (PyObject **)WITH_RESERVE(PyMem_Malloc(size));
}

/* Gives `op` its first reference, and makes it the newest tracked object. */
static inline PyObject *
track_new_object(void *object)
{
    PyObject *op = object;
#  ifdef Py_REF_DEBUG
    _Py_NewReference(op);
#  endif
    op->ob_refcnt = 1;
    _PyJit_LinkBefore(_Py_AS_GC(op), _PyJit_GetSuccessor(0));
    return op;
}

/* `type` is static, and `size` excludes the collector's header. */
static inline void *
allocate_collectable(PyTypeObject *type, size_t size)
{
    size += sizeof(PyGC_Head);
    PyGC_Head *node = _PyPool_TryMalloc(size);
    if (node == NULL) {
        node = (PyGC_Head *)_PyJit_AllocateInfallibly(NULL, size);
    }
    PyObject *op = _Py_FROM_GC(node);
    op->ob_type = type;
    _PyGC_CountAllocation(&_PyRuntime._main_interpreter, op);
    return op;
}

static PyObject *
build_cell(PyObject *const *top, uintptr_t count)
{
    PyCellObject *cell = allocate_collectable(&PyCell_Type, sizeof(*cell));
    cell->ob_ref = top[-2];
    return track_new_object(cell);
}

static inline PyListObject *
allocate_list(void)
{
#  ifdef WITH_FREELISTS
    struct _Py_list_freelist *recycled =
        &_PyRuntime._main_interpreter.object_state.freelists.lists;
    if (recycled->numfree > 0) {
        return recycled->items[--recycled->numfree];
    }
#  endif
    return allocate_collectable(&PyList_Type, sizeof(PyListObject));
}

static PyObject *
build_list(PyObject *const *top, uintptr_t count)
{
    PyObject **items = _PyPool_TryMalloc(count * sizeof(*items));
    if (items == NULL && count > 0) {
        items = allocate_array(count * sizeof(*items));
    }
    for (size_t i = 0; i < count; i++) {
        items[i] = (top - 1 - count)[i];
    }
    PyListObject *list = allocate_list();
    list->ob_item = items;
    list->ob_base.ob_size = list->allocated = (Py_ssize_t)count;
    return track_new_object(list);
}

/* As build_function(), with no lookup and no event for function watchers. */
static PyObject *
build_nested_function(PyObject *const *top, uintptr_t count)
{
    PyObject *const *items = top - 1 - count;
    const PyDictUnicodeEntry *module_name =
        _PyJit_GetEntryIfNamed(items[1], 0, &_Py_ID(__name__));
    if (module_name == NULL) {
        return build_any_type(top, count);
    }
    PyFunctionObject *function =
        allocate_collectable(&PyFunction_Type, sizeof(*function));
    const PyCodeObject *code = (PyCodeObject *)items[0];
    PyObject *constants = code->co_consts;
    bool has_docstring = PyTuple_GET_SIZE(constants) > 0 &&
                         PyUnicode_Check(PyTuple_GET_ITEM(constants, 0));
    function->func_code = items[0];
    function->func_globals = items[1];
    function->func_builtins = items[2];
    function->func_closure = count > 3 ? items[3] : NULL;
    function->func_module = Py_NewRef(module_name->me_value);
    function->func_name = Py_NewRef(code->co_name);
    function->func_qualname = Py_NewRef(code->co_qualname);
    function->func_doc =
        has_docstring ? Py_NewRef(PyTuple_GET_ITEM(constants, 0)) : Py_None;
    function->func_defaults = function->func_kwdefaults = function->func_dict =
        function->func_weakreflist = function->func_annotations =
            function->func_typeparams = NULL;
    function->vectorcall = _PyFunction_Vectorcall;
    function->func_version = code->co_version;
    return track_new_object(function);
}

/* The items are the function and its first locals. The others are NULL. */
static PyObject *
build_generator(PyObject *const *top, uintptr_t count)
{
    PyObject *const *items = top - 1 - count;
    PyTypeObject *type = (PyTypeObject *)top[-1];
    const PyFunctionObject *function = (PyFunctionObject *)items[0];
    PyCodeObject *code = (PyCodeObject *)function->func_code;
    PyGenObject *generator = allocate_collectable(
        type, _PyObject_VAR_SIZE(type, _PyFrame_NumSlotsForCodeObject(code)));
    generator->gi_name = Py_NewRef(function->func_name);
    generator->gi_qualname = Py_NewRef(function->func_qualname);
    generator->gi_weakreflist = generator->gi_origin_or_finalizer = NULL;
    generator->gi_exc_state = (_PyErr_StackItem){NULL};
    generator->gi_hooks_inited = generator->gi_closed =
        generator->gi_running_async = 0;
    generator->gi_frame_state = FRAME_CREATED;
    _PyInterpreterFrame *frame =
        _PyJit_GetGeneratorFrame((PyObject *)generator);
    _PyJit_InitializeFrame(frame, NULL, code, FRAME_OWNED_BY_GENERATOR);
    _PyJit_SetNamespaces(frame, frame->f_funcobj = items[0]);
    frame->instr_ptr = _PyJit_GetGeneratorStart(code);
    frame->stacktop = code->co_nlocalsplus;
    for (int i = 0; i < code->co_nlocalsplus; i++) {
        _PyFrame_StoreSlot(frame, i, i + 1 < (int)count ? items[i + 1] : NULL);
    }
    return track_new_object(generator);
}

_PyJitHelper
_PyJit_GetBuilder(PyTypeObject *type)
{
    return type == &PyCell_Type       ? build_cell
           : type == &PyList_Type     ? build_list
           : type == &PyFunction_Type ? build_nested_function
           : type == &PyGen_Type || type == &PyCoro_Type ||
                   type == &PyAsyncGen_Type
               ? build_generator
               : build_any_type;
}

PyObject *
_PyJit_NewInstanceInfallibly(PyObject *const *top, uintptr_t type)
{
    return WITH_RESERVE(PyType_GenericAlloc((PyTypeObject *)type, 0));
}

PyObject *
_PyJit_BoxInfallibly(PyObject *const *top, uintptr_t type)
{
    _PyJitWord word = {.object = top[-1]};
    return WITH_RESERVE((PyTypeObject *)type == &PyFloat_Type
                            ? PyFloat_FromDouble(word.float_value)
                            : PyLong_FromLong(word.integer));
}

PyObject *
_PyJit_AllocateInfallibly(PyObject *const *top, uintptr_t size)
{
    return WITH_RESERVE(PyObject_Malloc(size));
}

/* The size of a list is unbounded, so this may fail. It appends an item and
   removes it, so that the list computes its next capacity. */
PyObject *
_PyJit_GrowList(PyObject *const *top, uintptr_t unused)
{
    PyObject *list = top[-1];
    PyListObject *fields = (PyListObject *)list;
    if (fields->allocated == 0 && fields->ob_item == NULL &&
        (fields->ob_item = _PyPool_TryMalloc(FIRST_LIST_CAPACITY *
                                             sizeof(PyObject *))) != NULL)
    {
        fields->allocated = FIRST_LIST_CAPACITY;
        return list;
    }
    if (_PyList_AppendTakeRefListResize((PyListObject *)list, Py_None) < 0) {
        PyErr_Clear();
        return NULL;
    }
    Py_SET_SIZE(list, Py_SIZE(list) - 1);
    return list;
}

#endif /* _Py_JIT */
