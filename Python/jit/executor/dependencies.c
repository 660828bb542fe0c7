/* What each executor assumes, and the hooks that report a change of it. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_ceval.h"
#  include "pycore_dict.h"
#  include "pycore_interp.h"
#  include "pycore_jit_entry.h"
#  include "jit/executor/class_lifetimes.h"
#  include "jit/executor/dependencies.h"
#  include "jit/executor/type_slots.h"
#  include "pycore_pystate.h"

/* After this many invalidations, dependencies on an object are rejected until
   it stops changing. */
#  define MAX_TYPE_INVALIDATIONS 8
#  define MAX_FUNCTION_INVALIDATIONS 4
#  define MAX_ITEM_INVALIDATIONS 2

typedef _PyJitWatchpoint Watchpoint;

/* Two parts may share a key, which only invalidates more executors. */
static const void *
get_part_key(const void *object, Py_hash_t hash)
{
    return (
        void *)(((uintptr_t)object + (uintptr_t)hash * 0x9e3779b97f4a7c15) |
                1);
}

static const void *
get_name_key(const void *object, PyObject *name)
{
    return get_part_key(object, PyUnicode_Type.tp_hash(name));
}

/* The executors that store to an item directly depend on this part. */
static const void *
get_mutable_global_key(PyObject *dict, PyObject *name)
{
    return get_part_key(dict, ~PyUnicode_Type.tp_hash(name));
}

/* All the functions of one code object share their count of changes. */
static const void *
get_code_watchpoint_key(PyFunctionObject *function)
{
    return get_part_key(function->func_code, 1);
}

static bool
depend_on_part(_PyJitExecutor *executor, const void *object, const void *key,
               int change_limit)
{
    return _PyJit_AddDependency(
        executor, _PyJit_GetPartWatchpoint(object, key), change_limit);
}

/* Types. A change is reported for the type that it is made to, and not for its
   subclasses, so an executor depends on each ancestor that it searches. */

static bool
depend_on_type_object(_PyJitExecutor *executor, PyTypeObject *type)
{
    return (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) ||
           _PyJit_AddDependency(executor, _PyJit_GetWatchpoint(type),
                                MAX_TYPE_INVALIDATIONS);
}

static PyTypeObject *
get_ancestor(PyTypeObject *type, Py_ssize_t index)
{
    return (PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, index);
}

bool
_PyJit_DependOnType(_PyJitExecutor *executor, PyTypeObject *type)
{
    if (_PyJit_IsShortLived(type)) {
        JIT_COUNT(rule_short_lived_class);
        return false;
    }
    bool is_accepted = (type->tp_flags & Py_TPFLAGS_READY) &&
                       type->tp_mro != NULL &&
                       depend_on_type_object(executor, type);
    for (Py_ssize_t i = 0; is_accepted && i < PyTuple_GET_SIZE(type->tp_mro);
         i++)
    {
        is_accepted = depend_on_type_object(executor, get_ancestor(type, i));
    }
    return is_accepted;
}

bool
_PyJit_DependOnAttribute(_PyJitExecutor *executor, PyTypeObject *type,
                         PyObject *name)
{
    return (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) ||
           _PyJit_IsSpecialName(name) ||
           depend_on_part(executor, type, get_name_key(type, name),
                          MAX_TYPE_INVALIDATIONS);
}

/* The type, on which the executor also depends, owns the keys. */
void
_PyJit_DependOnMissingKey(_PyJitExecutor *executor, PyTypeObject *type,
                          PyObject *name)
{
    PyDictKeysObject *keys = ((PyHeapTypeObject *)type)->ht_cached_keys;
    depend_on_part(executor, type, get_name_key(keys, name), INT_MAX);
}

bool
_PyJit_DependOnFunction(_PyJitExecutor *executor, PyFunctionObject *function)
{
    return depend_on_part(executor, function->func_code,
                          get_code_watchpoint_key(function),
                          MAX_FUNCTION_INVALIDATIONS) &&
           _PyJit_AddDependency(executor, _PyJit_GetWatchpoint(function),
                                INT_MAX);
}

/* Dicts. An item's count does not decay, as a mutable global costs only a
   load. */

static void
expire_idle_items(Watchpoint *dict)
{
    /* Expiring one part may free any other that has expired before. */
    struct llist_node pending = LLIST_INIT(pending);
    llist_concat(&pending, &dict->parts);
    while (!llist_empty(&pending)) {
        struct llist_node *link = pending.next;
        llist_remove(link);
        llist_insert_tail(&dict->parts, link);
        _PyJit_ExpireWatchpoint(llist_data(link, Watchpoint, part_link));
    }
}

static int
handle_dict_event(PyDict_WatchEvent event, PyObject *dict, PyObject *key,
                  PyObject *value)
{
    if (event == PyDict_EVENT_DEALLOCATED) {
        _PyJit_RemoveWatchpoint(_PyJit_FindWatchpoint(dict));
    }
    else if (event <= PyDict_EVENT_DELETED && PyUnicode_CheckExact(key)) {
        const void *item = get_name_key(dict, key);
        _PyJit_FireWatchpoint(_PyJit_FindWatchpoint(item), false);
        if (event == PyDict_EVENT_DELETED) {
            _PyJit_ExpireWatchpoint(_PyJit_FindWatchpoint(item));
        }
    }
    else {
        Watchpoint *object = _PyJit_FindWatchpoint(dict);
        _PyJit_FireWatchpoint(object, false);
        if (object != NULL && event == PyDict_EVENT_CLEARED) {
            expire_idle_items(object);
        }
    }
    return 0;
}

void
_PyJit_DependOnDict(_PyJitExecutor *executor, PyObject *dict)
{
    _PyJit_State.interpreter->dict_state.watchers[JIT_DICT_WATCHER] =
        handle_dict_event;
    (void)PyDict_Watch(JIT_DICT_WATCHER, dict);
    _PyJit_AddDependency(executor, _PyJit_GetWatchpoint(dict), INT_MAX);
}

static bool
is_stored_directly(PyObject *dict, PyObject *name)
{
    return _PyJit_FindWatchpoint(get_mutable_global_key(dict, name)) != NULL;
}

bool
_PyJit_IsMutableGlobal(PyObject *dict, PyObject *name)
{
    const Watchpoint *item = _PyJit_FindWatchpoint(get_name_key(dict, name));
    return is_stored_directly(dict, name) ||
           (item != NULL && item->change_count >= MAX_ITEM_INVALIDATIONS);
}

bool
_PyJit_DependOnItem(_PyJitExecutor *executor, PyObject *dict, PyObject *name)
{
    _PyJit_DependOnDict(executor, dict);
    return !is_stored_directly(dict, name) &&
           depend_on_part(executor, dict, get_name_key(dict, name),
                          MAX_ITEM_INVALIDATIONS);
}

void
_PyJit_DeclareMutableGlobal(_PyJitExecutor *executor, PyObject *dict,
                            PyObject *name)
{
    _PyJit_DependOnDict(executor, dict);
    Watchpoint *item = _PyJit_FindWatchpoint(get_name_key(dict, name));
    if (item != NULL) {
        item->change_count = MAX_ITEM_INVALIDATIONS;
        _PyJit_FireWatchpoint(item, false);
    }
    depend_on_part(executor, dict, get_mutable_global_key(dict, name),
                   INT_MAX);
}

/* Hooks */

/* An interpreter with a GIL of its own shares no mutable object with the
   main one. */
static bool
holds_main_gil(void)
{
    PyThreadState *tstate = _PyThreadState_GET();
    return tstate != NULL && (tstate->interp == _PyInterpreterState_Main() ||
                              !tstate->interp->ceval.own_gil);
}

static Watchpoint *
find_watchpoint_under_main_gil(const void *key)
{
    return holds_main_gil() ? _PyJit_FindWatchpoint(key) : NULL;
}

int
_PyJit_IsWatched(void *object)
{
    return find_watchpoint_under_main_gil(object) != NULL;
}

static int
invalidate_all(void *unused)
{
    _PyJit_InvalidateAll();
    return 0;
}

void
_PyJit_ObserverChanged(void)
{
    if (holds_main_gil()) {
        _PyJit_InvalidateAll();
    }
    else if (_Py_atomic_load_uint8_relaxed(&_PyJit_IsEnabled)) {
        (void)_PyEval_AddPendingCall(_PyInterpreterState_Main(),
                                     invalidate_all, NULL, 0);
    }
}

void
_PyJit_ObjectChanged(void *object)
{
    _PyJit_FireWatchpoint(find_watchpoint_under_main_gil(object), true);
}

void
_PyJit_TypeChanged(PyTypeObject *type)
{
    if (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) {
        _PyJit_NoteBuiltinTypeChange();
        _PyJit_ObserverChanged();
    }
    else {
        _PyJit_ObjectChanged(type);
    }
}

void
_PyJit_TypeItemChanged(PyTypeObject *type, PyObject *name, PyObject *old_value,
                       PyObject *value)
{
    if (_PyJit_IsSpecialName(name)) {
        _PyJit_ObjectChanged(type);
    }
    else if (old_value != value &&
             !(_PyJit_IsPlainValue(old_value) && _PyJit_IsPlainValue(value)))
    {
        const void *key = get_name_key(type, name);
        _PyJit_FireWatchpoint(find_watchpoint_under_main_gil(key), true);
        if (value == NULL) {
            _PyJit_ExpireWatchpoint(find_watchpoint_under_main_gil(key));
        }
    }
}

void
_PyJit_TypeDeallocated(PyTypeObject *type)
{
    if (holds_main_gil()) {
        _PyJit_RemoveWatchpoint(_PyJit_FindWatchpoint(type));
        _PyJit_CountClassDeallocation(type);
    }
}

void
_PyJit_CodeDeallocated(PyCodeObject *code)
{
    _PyJit_RemoveWatchpoint(find_watchpoint_under_main_gil(code));
    if (holds_main_gil()) {
        _PyJit_RemoveExclusion(code);
    }
}

void
_PyJit_FunctionChanged(PyFunctionObject *function)
{
    if (!holds_main_gil()) {
        return;
    }
    Watchpoint *changed = _PyJit_FindWatchpoint(function),
               *counter =
                   _PyJit_FindWatchpoint(get_code_watchpoint_key(function));
    if (counter != NULL) {
        _PyJit_CountChange(counter, changed, true);
    }
    _PyJit_RemoveWatchpoint(changed);
}

void
_PyJit_SharedKeyAdded(PyDictKeysObject *keys, Py_hash_t hash)
{
    _PyJit_FireWatchpoint(
        find_watchpoint_under_main_gil(get_part_key(keys, hash)), false);
}

#endif /* _Py_JIT */
