/* The life cycle of instances of Python classes: calling the class,
   allocation and deallocation. See docs/life-cycle.rst. */

#ifndef Py_INTERNAL_INSTANCE_H
#define Py_INTERNAL_INSTANCE_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

#include "pycore_dict.h"         // PyDictValues
#include "pycore_frame.h"        // FRAME_CLEARED
#include "pycore_interp.h"       // PyInterpreterState.cached_objects
#include "pycore_opcode_utils.h" // RESUME_OPARG_DEPTH1_MASK
#include "pycore_pystate.h"      // _PyInterpreterState_GET()

#include <stdbool.h>

/* The slot functions that typeobject.c gives to Python classes. */
typedef struct {
    destructor tp_dealloc;
    traverseproc tp_traverse;
    newfunc tp_new;   /* of a class that defines __new__ */
    initproc tp_init; /* of a class that defines __init__ */
    getter get_dict;
} _PyInstanceSlots;

extern Py_LOCAL_SYMBOL const _PyInstanceSlots _PyInstance_Slots;

/* typeobject.c's table of the slots that each special method stands for. */
typedef struct {
    /* It ends with an entry that has no name. */
    const struct wrapperbase *definitions;
    /* Returns NULL if the type lacks the struct that has the slot. */
    void **(*find_slot)(PyTypeObject *type, int offset);
} _PySlotTable;

extern Py_LOCAL_SYMBOL const _PySlotTable _PyType_SlotTable;

/* The Py_SIZE(type) members that a heap type adds, such as its __slots__. */
static inline const PyMemberDef *
_PyInstance_GetMembers(PyTypeObject *type)
{
    return (const PyMemberDef *)((char *)type + Py_TYPE(type)->tp_basicsize);
}

/* The nearest ancestor with a deallocator of its own, which may be the type.
 */
static inline PyTypeObject *
_PyInstance_GetBuiltinBase(PyTypeObject *type)
{
    while (type->tp_dealloc == _PyInstance_Slots.tp_dealloc) {
        type = type->tp_base;
    }
    return type;
}

/* Whether it is a class that adds no finalizer or other step to its base's. */
static inline int
_PyInstance_HasDefaultDeallocator(PyTypeObject *type)
{
    return type->tp_dealloc == _PyInstance_Slots.tp_dealloc &&
           type->tp_free == PyObject_GC_Del && PyType_IS_GC(type) &&
           !((uintptr_t)type->tp_finalize | (uintptr_t)type->tp_del);
}

/* Whether deallocating an instance of `type` only releases its attributes. */
static inline int
_PyInstance_TypeIsPlain(PyInterpreterState *interp, PyTypeObject *type)
{
    if (!_PyInstance_HasDefaultDeallocator(type)) {
        return 0;
    }
    /* These two bases own no references, and only free the memory. */
    if (type->tp_base == &PyBaseObject_Type) {
        return 1;
    }
    PyTypeObject *base = _PyInstance_GetBuiltinBase(type->tp_base);
    return base == &PyBaseObject_Type ||
           base == interp->cached_objects.generic_type;
}

/* Whether `type` is a tuple subclass that adds no fields, like a named
   tuple. */
static inline int
_PyInstance_TypeIsBareTuple(PyTypeObject *type)
{
    return _PyInstance_HasDefaultDeallocator(type) &&
           _PyInstance_GetBuiltinBase(type) == &PyTuple_Type &&
           type->tp_basicsize == PyTuple_Type.tp_basicsize &&
           type->tp_dictoffset == 0 && type->tp_weaklistoffset == 0;
}

/* `may_repeat` is set if `offset` can be visited again: an extension's type
   can give one field two names. Returns false to skip the later fields. */
typedef bool (*_PyFieldVisitor)(void *context, Py_ssize_t offset,
                                int may_repeat);

/* These visit field offsets in the order in which subtype_dealloc() releases
   the fields, and return whether they have visited all. */

/* A class with inline values has no slots. */
static inline Py_ALWAYS_INLINE bool
_PyInstance_VisitInlineValues(Py_ssize_t count, _PyFieldVisitor visit,
                              void *context)
{
    const Py_ssize_t start = sizeof(PyObject) + offsetof(PyDictValues, values),
                     item_size = sizeof(PyObject *);
    for (Py_ssize_t offset = start; offset < start + count * item_size;
         offset += item_size)
    {
        if (!visit(context, offset, 0)) {
            return false;
        }
    }
    return true;
}

static inline Py_ALWAYS_INLINE bool
_PyInstance_VisitTupleItems(Py_ssize_t count, _PyFieldVisitor visit,
                            void *context)
{
    const Py_ssize_t start = offsetof(PyTupleObject, ob_item),
                     item_size = sizeof(PyObject *);
    while (count > 0) {
        if (!visit(context, start + --count * item_size, 0)) {
            return false;
        }
    }
    return true;
}

static inline Py_ALWAYS_INLINE bool
_PyInstance_VisitSlots(PyTypeObject *type, _PyFieldVisitor visit,
                       void *context)
{
    for (; type->tp_dealloc == _PyInstance_Slots.tp_dealloc;
         type = type->tp_base)
    {
        const PyMemberDef *member = _PyInstance_GetMembers(type);
        for (Py_ssize_t n = Py_SIZE(type); n > 0; n--, member++) {
            if (member->type == Py_T_OBJECT_EX &&
                !(member->flags & Py_READONLY) &&
                !visit(context, member->offset, 1))
            {
                return false;
            }
        }
    }
    return true;
}

/* Where a plain instance or a tuple has its references. */
typedef enum {
    FIELDS_INLINE,
    FIELDS_ITEMS,
    FIELDS_SLOTS
} _PyFieldLayout;

static inline _PyFieldLayout
_PyInstance_GetFieldLayout(const PyTypeObject *type)
{
    return type->tp_flags & Py_TPFLAGS_INLINE_VALUES    ? FIELDS_INLINE
           : type->tp_flags & Py_TPFLAGS_TUPLE_SUBCLASS ? FIELDS_ITEMS
                                                        : FIELDS_SLOTS;
}

/* `item_count` is the number of inline values or tuple items. */
static inline Py_ALWAYS_INLINE bool
_PyInstance_VisitFields(PyTypeObject *type, _PyFieldLayout layout,
                        Py_ssize_t item_count, _PyFieldVisitor visit,
                        void *context)
{
    return layout == FIELDS_INLINE
               ? _PyInstance_VisitInlineValues(item_count, visit, context)
           : layout == FIELDS_ITEMS
               ? _PyInstance_VisitTupleItems(item_count, visit, context)
               : _PyInstance_VisitSlots(type, visit, context);
}

/* PyType_GenericAlloc(type, 0). Returns NULL, with no exception and nothing
   changed, unless the instance is collectable and a pool has a block ready.
   This function and the next are exported for the tests. */
PyAPI_FUNC(PyObject *) _PyInstance_TryAlloc(PyTypeObject *type);

/* The deallocator of an object whose count has reached zero. Returns 0, and
   changes nothing, unless it is a plain instance or a bare tuple with no
   finalizer, weak reference or dict object. */
PyAPI_FUNC(int) _PyInstance_TryDealloc(PyObject *op);

/* Whether the finalizer does more than the deallocator, which clears the
   frame. It does not for a generator that is outside every `try` and `with`,
   unless it delegates or a tool monitors unwinding. */
static inline int
_PyGen_NeedsFinalizer(PyGenObject *generator)
{
    int8_t state = generator->gi_frame_state;
    if (state == FRAME_CLEARED || !PyGen_CheckExact(generator)) {
        return state != FRAME_CLEARED;
    }
    if (state != FRAME_SUSPENDED) {
        return state != FRAME_CREATED;
    }
    _Py_CODEUNIT resume =
        *((_PyInterpreterFrame *)generator->gi_iframe)->instr_ptr;
    return (resume.op.code != RESUME && resume.op.code != RESUME_CHECK) ||
           !(resume.op.arg & RESUME_OPARG_DEPTH1_MASK) ||
           _PyInterpreterState_GET()
               ->monitors.tools[PY_MONITORING_EVENT_PY_UNWIND];
}

/* Whether `type` has the __new__ and the __init__ of BaseException, which both
   only store the positional arguments. */
static inline int
_PyInstance_IsSimpleException(const PyTypeObject *type)
{
    const PyTypeObject *base = (PyTypeObject *)PyExc_BaseException;
    return type->tp_new == base->tp_new && type->tp_init == base->tp_init;
}

/* Whether _PyInstance_Construct() is equivalent to calling `callable`. */
static inline int
_PyInstance_CanConstruct(PyObject *callable)
{
    if (Py_TYPE(callable)->tp_call != PyType_Type.tp_call ||
        !PyType_Check(callable))
    {
        return 0;
    }
    PyTypeObject *type = (PyTypeObject *)callable;
    if (type->tp_new == PyBaseObject_Type.tp_new) {
        return type->tp_init == _PyInstance_Slots.tp_init &&
               !(type->tp_flags & Py_TPFLAGS_IS_ABSTRACT);
    }
    if (_PyInstance_IsSimpleException(type)) {
        return 1;
    }
    /* The __new__ of dict and of list ignore their arguments too. */
    return type->tp_new == _PyInstance_Slots.tp_new ||
           (type->tp_init == _PyInstance_Slots.tp_init &&
            (type->tp_new == PyDict_Type.tp_new ||
             type->tp_new == PyType_GenericNew));
}

/* Calls a class with vectorcall arguments, and builds no tuple or dict. */
PyObject *_PyInstance_Construct(PyThreadState *tstate, PyTypeObject *type,
                                PyObject *const *args, Py_ssize_t nargs,
                                PyObject *kwnames);

/* Calls a function whose code is optimized, and skips the binding of arguments
   that are in the order of its parameters. */
PyObject *_PyInstance_CallFunction(PyThreadState *tstate,
                                   PyFunctionObject *function,
                                   PyObject *const *args, Py_ssize_t nargs,
                                   PyObject *kwnames);

/* Whether it skips binding for `nargs` arguments. Exported for the tests. */
PyAPI_FUNC(int) _PyInstance_SkipsBinding(PyFunctionObject *function,
                                         Py_ssize_t nargs);

/* LOAD_ATTR_PROPERTY borrows a property's getter, and a property has no list
   of its classes. So replacing a getter invalidates the caches of all classes.
   Returns -1 if out of memory. */
int _PyInstance_InvalidatePropertyCaches(void);

#endif /* !Py_INTERNAL_INSTANCE_H */
