/* Fills the attribute cache from the attribute resolver. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/intrinsics/attribute_cache.h"
#  include "jit/intrinsics/attribute_resolver.h"
#  include "jit/intrinsics/intrinsics.h"

_Alignas(64) _PyJitCacheEntry _PyJit_AttributeCache[JIT_CACHE_SIZE];

/* A name that can be deallocated, such as a computed one, is not identified by
   its address. Its entry has a copy of its characters. */
static struct ComputedName {
    _PyJitCacheEntry entry;
    /* Zero if the entry is empty, or its name did not fit. */
    uint8_t length;
    char characters[63];
} computed_names[512];

void
_PyJit_ClearAttributeCache(void)
{
    /* Writing would make the pages of an unused cache resident. */
    for (int i = 0; i < JIT_CACHE_SIZE; i++) {
        if (_PyJit_AttributeCache[i].name != NULL) {
            _PyJit_AttributeCache[i].name = NULL;
        }
    }
    for (size_t i = 0; i < Py_ARRAY_LENGTH(computed_names); i++) {
        if (computed_names[i].length != 0) {
            computed_names[i].length = 0;
        }
    }
}

static _PyJitCachedAccess
classify_access(PyTypeObject *type, const _PyJitAttribute *attribute,
                bool has_fixed_kind)
{
    if (!_PyJit_UsesGenericGetAttr(type) || type->tp_dictoffset < -1) {
        return CACHED_OVERRIDDEN;
    }
    if (attribute->storage == STORAGE_SLOT) {
        return CACHED_SLOT;
    }
    return !has_fixed_kind || attribute->is_data_descriptor ? CACHED_OTHER
           : attribute->storage == STORAGE_INLINE_VALUE ? CACHED_INLINE_VALUE
           : attribute->storage == STORAGE_NONE         ? CACHED_CLASS_VALUE
           : get_shared_keys(type) != NULL ? CACHED_UNSHADOWED_VALUE
                                           : CACHED_OTHER;
}

/* Returns `entry`, or NULL with `entry` unchanged. */
static Py_NO_INLINE const _PyJitCacheEntry *
resolve_entry(_PyJitCacheEntry *entry, PyTypeObject *type, PyObject *name)
{
    _PyJitAttribute attribute;
    if (!_PyJit_ResolveAttribute(type, name, ACCESS_LOAD_AND_STORE,
                                 &attribute))
    {
        return NULL;
    }
    PyDictKeysObject *keys = get_shared_keys(type);
    bool has_fixed_kind = attribute.value == NULL ||
                          _PyJit_TypeIsPermanent(Py_TYPE(attribute.value));
    *entry = (_PyJitCacheEntry){
        .name = name,
        .class_value = attribute.value,
        .version = type->tp_version_tag,
        .offset = (uint16_t)attribute.offset,
        .access = classify_access(type, &attribute, has_fixed_kind),
        .shared_key_count = keys ? (uint8_t)keys->dk_nentries : 0,
        .kind = has_fixed_kind ? attribute.kind : ATTRIBUTE_OTHER_DESCRIPTOR,
        .has_getattr_hook = type->tp_getattro != PyObject_GenericGetAttr,
    };
    return entry;
}

static const _PyJitCacheEntry *
get_computed_entry(PyTypeObject *type, PyObject *name)
{
    struct ComputedName *computed =
        &computed_names[(type->tp_version_tag +
                         (size_t)PyUnicode_Type.tp_hash(name)) %
                        Py_ARRAY_LENGTH(computed_names)];
    size_t length = PyUnicode_GET_LENGTH(name);
    if (!PyUnicode_IS_ASCII(name) || length > sizeof(computed->characters)) {
        length = 0;
    }
    if (length != 0 && computed->length == length &&
        computed->entry.version == type->tp_version_tag &&
        _PyJit_HasSameSharedKeys(&computed->entry, type) &&
        memcmp(computed->characters, PyUnicode_DATA(name), length) == 0)
    {
        JIT_COUNT(computed_name_hits);
        return &computed->entry;
    }
    if (resolve_entry(&computed->entry, type, name) == NULL) {
        return NULL;
    }
    computed->length = (uint8_t)length;
    memcpy(computed->characters, PyUnicode_DATA(name), length);
    return &computed->entry;
}

const _PyJitCacheEntry *
_PyJit_FillCacheEntry(PyTypeObject *type, PyObject *name)
{
    if (type->tp_mro == NULL ||
        (type->tp_version_tag == 0 && !PyUnstable_Type_AssignVersionTag(type)))
    {
        return NULL;
    }
    return _Py_IsImmortal(name)
               ? resolve_entry(_PyJit_GetCacheBucket(type, name), type, name)
               : get_computed_entry(type, name);
}

#endif /* _Py_JIT */
