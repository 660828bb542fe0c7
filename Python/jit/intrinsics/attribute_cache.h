/* The inline cache that all sites share (intrinsics/attribute_cache.c). A site
   has no data of its own, so it is as fast for any number of types. */

#ifndef Py_JIT_INTRINSICS_ATTRIBUTE_CACHE_H
#define Py_JIT_INTRINSICS_ATTRIBUTE_CACHE_H

#include "jit/runtime/runtime.h"

#define JIT_CACHE_SIZE 8192

/* How much of an instance decides a load. */
typedef enum {
    /* The field at `offset`, if it is not NULL. */
    CACHED_SLOT,
    /* Likewise, while the inline values are valid. */
    CACHED_INLINE_VALUE,
    /* Nothing: the result is `class_value`. */
    CACHED_CLASS_VALUE,
    /* Likewise, while the inline values are valid and lack the name. */
    CACHED_UNSHADOWED_VALUE,
    CACHED_OTHER,
    /* The type has a __getattribute__ of its own. */
    CACHED_OVERRIDDEN,
} _PyJitCachedAccess;

/* The resolved attribute for a type version and a name. Its references are
   borrowed. An entry for isinstance() has a tagged class as its `name`, and
   the result as its `class_value`. */
typedef struct {
    PyObject *name;
    PyObject *class_value;
    unsigned int version;
    /* The offset of the slot or the inline value, or zero. */
    uint16_t offset;
    uint8_t access;
    /* A name that is absent from the shared keys stays absent while their
       count equals this. */
    uint8_t shared_key_count;
    /* The _PyJitAttributeKind of `class_value`. If that can change under the
       same `version`, it is ATTRIBUTE_OTHER_DESCRIPTOR. */
    uint8_t kind;
    bool has_getattr_hook;
} _PyJitCacheEntry;

extern Py_LOCAL_SYMBOL _PyJitCacheEntry _PyJit_AttributeCache[JIT_CACHE_SIZE];

static inline _PyJitCacheEntry *
_PyJit_GetCacheBucket(PyTypeObject *type, PyObject *name)
{
    return &_PyJit_AttributeCache[(type->tp_version_tag * 13 +
                                   ((uintptr_t)name >> 4)) %
                                  JIT_CACHE_SIZE];
}

static inline bool
_PyJit_IsCacheHit(const _PyJitCacheEntry *entry, PyTypeObject *type,
                  PyObject *name)
{
    return entry->name == name && entry->version == type->tp_version_tag;
}

/* False if the shared keys of `type` may have gained the entry's name. */
static inline bool
_PyJit_HasSameSharedKeys(const _PyJitCacheEntry *entry, PyTypeObject *type)
{
    PyDictKeysObject *keys = get_shared_keys(type);
    return entry->offset || !keys ||
           keys->dk_nentries == entry->shared_key_count;
}

/* Returns NULL if the lookup could run arbitrary code. */
const _PyJitCacheEntry *_PyJit_FillCacheEntry(PyTypeObject *type,
                                              PyObject *name);

static inline const _PyJitCacheEntry *
_PyJit_GetCacheEntry(PyTypeObject *type, PyObject *name)
{
    const _PyJitCacheEntry *entry = _PyJit_GetCacheBucket(type, name);
    return _PyJit_IsCacheHit(entry, type, name) &&
                   _PyJit_HasSameSharedKeys(entry, type)
               ? entry
               : _PyJit_FillCacheEntry(type, name);
}

#endif /* !Py_JIT_INTRINSICS_ATTRIBUTE_CACHE_H */
