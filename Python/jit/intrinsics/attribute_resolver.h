/* Classifies an attribute from a type and a name, for the recorder and for the
   attribute cache. It runs no arbitrary code and registers no dependency. */

#ifndef Py_JIT_INTRINSICS_ATTRIBUTE_RESOLVER_H
#define Py_JIT_INTRINSICS_ATTRIBUTE_RESOLVER_H

#include <stdbool.h>

typedef enum {
    ACCESS_LOAD = 1,
    ACCESS_STORE = 2,
    ACCESS_LOAD_AND_STORE = ACCESS_LOAD | ACCESS_STORE
} _PyJitAttributeAccess;

/* What the MRO has under the name. Subclasses of the built-in descriptor types
   are ATTRIBUTE_OTHER_DESCRIPTOR. */
typedef enum {
    ATTRIBUTE_ABSENT,
    /* Not a descriptor, and cannot become one. */
    ATTRIBUTE_PLAIN_VALUE,
    /* Any other object without __get__. It may have __set__. */
    ATTRIBUTE_OTHER_VALUE,
    ATTRIBUTE_FUNCTION,
    /* A method descriptor or a slot wrapper. */
    ATTRIBUTE_BUILTIN_METHOD,
    ATTRIBUTE_CLASS_METHOD,
    ATTRIBUTE_STATIC_METHOD,
    ATTRIBUTE_PROPERTY,
    /* A member descriptor, whether or not it qualifies for STORAGE_SLOT. */
    ATTRIBUTE_MEMBER,
    /* A field of a named tuple. */
    ATTRIBUTE_TUPLE_FIELD,
    ATTRIBUTE_OTHER_DESCRIPTOR
} _PyJitAttributeKind;

/* Where an instance of the type stores its own value for the name. */
typedef enum {
    STORAGE_NONE,
    /* An object member at `offset` that permits the access directly. */
    STORAGE_SLOT,
    /* At `offset` while the instance's inline values are valid, and in its
       dict otherwise. */
    STORAGE_INLINE_VALUE,
    /* In the instance dict. If the type has inline values, its shared keys
       lack the name, but may gain it under the same type version. */
    STORAGE_DICT
} _PyJitAttributeStorage;

typedef struct {
    /* Borrowed from the MRO. NULL for ATTRIBUTE_ABSENT. */
    PyObject *value;
    /* The class whose dict has `value`. Only the recorder's search sets it. */
    PyTypeObject *defining_class;
    /* These two depend on the type of `value`, which can change without a new
       version of the receiver's type. */
    _PyJitAttributeKind kind;
    bool is_data_descriptor;
    /* These two are set even if a data descriptor takes precedence, so that
       they stay valid when `value` stops being one. */
    _PyJitAttributeStorage storage;
    int offset;
} _PyJitAttribute;

/* Looks `name` up in the MRO of `type`, and classifies it. Returns false if
   the lookup could run arbitrary code. */
bool _PyJit_ResolveAttribute(PyTypeObject *type, PyObject *name,
                             _PyJitAttributeAccess access,
                             _PyJitAttribute *result);
/* For a caller that has searched the MRO itself. `value` may be NULL. */
_PyJitAttribute _PyJit_ClassifyAttribute(PyTypeObject *type, PyObject *name,
                                         PyObject *value,
                                         _PyJitAttributeAccess access);

/* Whether `type` uses object.__getattribute__. It may have __getattr__ too. */
bool _PyJit_UsesGenericGetAttr(PyTypeObject *type);

#endif /* !Py_JIT_INTRINSICS_ATTRIBUTE_RESOLVER_H */
