/* Traverses common objects without calling tp_traverse. Referents are visited
   in tp_traverse's order, because it determines the order of finalizers. */

#ifndef Py_GC_TRAVERSE_H
#define Py_GC_TRAVERSE_H

#include "pycore_dict.h"     // DK_UNICODE_ENTRIES()
#include "pycore_instance.h" // _PyInstance_Slots
#include "pycore_object.h"   // _PyObject_InlineValues()

#include <stdbool.h>

/* The referents that an object has, apart from its __slots__ and __dict__. */
typedef enum {
    LAYOUT_INLINE_VALUES,
    LAYOUT_OBJECT,
    LAYOUT_TUPLE,
    LAYOUT_LIST,
    LAYOUT_DICT,
    LAYOUT_OPAQUE, // only tp_traverse can enumerate any of its referents
} LayoutKind;

#define MAX_LAYOUT_SLOTS 26
#define ITEM_PREFETCH_DISTANCE 32

typedef struct {
    PyTypeObject *type;
    uint8_t kind;
    bool is_class; // its tp_traverse is subtype_traverse()
    uint8_t slot_count;
    uint16_t slot_offsets[MAX_LAYOUT_SLOTS];
} Layout;

/* Direct-mapped. Valid while no type can be modified or deallocated. */
#define LAYOUT_CACHE_SIZE 128
typedef struct {
    Layout entries[LAYOUT_CACHE_SIZE];
    bool has_seen_metatype; // the layout of a type object was requested
} LayoutCache;

static inline void
clear_layout_cache(LayoutCache *cache)
{
    for (int i = 0; i < LAYOUT_CACHE_SIZE; i++) {
        cache->entries[i].type = NULL;
    }
    cache->has_seen_metatype = false;
}

/* The nearest ancestor that is not a Python class, which may be type. */
static inline PyTypeObject *
find_traverse_base(PyTypeObject *type)
{
    while (type->tp_traverse == _PyInstance_Slots.tp_traverse) {
        type = type->tp_base;
    }
    return type;
}

/* Whether base adds no referent to its instances but their type. */
static inline bool
is_empty_base(PyTypeObject *base)
{
    return base == &PyBaseObject_Type ||
           base == _PyInterpreterState_GET()->cached_objects.generic_type;
}

/* Fills in the slots of layout->type. Returns false if they do not fit. */
static inline bool
collect_slot_offsets(Layout *layout, PyTypeObject *base)
{
    layout->slot_count = 0;
    for (PyTypeObject *cls = layout->type; cls != base; cls = cls->tp_base) {
        const PyMemberDef *members = _PyInstance_GetMembers(cls);
        for (Py_ssize_t i = 0; i < Py_SIZE(cls); i++) {
            if (members[i].type != Py_T_OBJECT_EX) {
                continue;
            }
            if (layout->slot_count == MAX_LAYOUT_SLOTS ||
                (size_t)members[i].offset > UINT16_MAX)
            {
                return false;
            }
            layout->slot_offsets[layout->slot_count++] =
                (uint16_t)members[i].offset;
        }
    }
    return true;
}

static Py_NO_INLINE void
compute_layout(Layout *layout, PyTypeObject *type)
{
    PyTypeObject *base = find_traverse_base(type);
    unsigned long flags = type->tp_flags;
    layout->type = type;
    layout->is_class = base != type;
    layout->kind = base == &PyTuple_Type  ? LAYOUT_TUPLE
                   : base == &PyList_Type ? LAYOUT_LIST
                   : base == &PyDict_Type ? LAYOUT_DICT
                                          : LAYOUT_OPAQUE;
    if (!layout->is_class) {
        return;
    }
    if (is_empty_base(base)) {
        layout->kind = LAYOUT_OBJECT;
    }
    bool has_dict_field =
        type->tp_dictoffset != 0 && !(flags & Py_TPFLAGS_MANAGED_DICT);
    if (has_dict_field || !(flags & Py_TPFLAGS_HEAPTYPE) ||
        !collect_slot_offsets(layout, base))
    {
        layout->kind = LAYOUT_OPAQUE;
    }
    else if (flags & Py_TPFLAGS_INLINE_VALUES) {
        layout->kind = layout->kind == LAYOUT_OBJECT && layout->slot_count == 0
                           ? LAYOUT_INLINE_VALUES
                           : LAYOUT_OPAQUE;
    }
}

static inline Py_ALWAYS_INLINE const Layout *
get_layout(LayoutCache *cache, PyTypeObject *type)
{
    Layout *layout =
        &cache->entries[(uintptr_t)type / sizeof(Layout) % LAYOUT_CACHE_SIZE];
    if (__builtin_expect(layout->type != type, 0)) {
        compute_layout(layout, type);
        cache->has_seen_metatype |=
            PyType_FastSubclass(type, Py_TPFLAGS_TYPE_SUBCLASS);
    }
    return layout;
}

/* The type is the last referent of these, and traverse_instance() omits it. */
static inline bool
omits_type(const Layout *layout)
{
    return layout->kind <= LAYOUT_OBJECT;
}

/* Receives the header of each referent that has one. */
typedef void (*NodeVisitor)(PyGC_Head *node, void *context);

static inline Py_ALWAYS_INLINE void
visit_object(PyObject *op, NodeVisitor visit, void *context)
{
    OBJECT_STAT_INC(object_visits);
    PyTypeObject *type = Py_TYPE(op);
    if (PyType_IS_GC(type) &&
        (__builtin_expect(type->tp_is_gc == NULL, 1) || type->tp_is_gc(op)))
    {
        visit(_Py_AS_GC(op), context);
    }
}

static inline Py_ALWAYS_INLINE void
visit_field(PyObject *value, NodeVisitor visit, void *context)
{
    if (value != NULL) {
        visit_object(value, visit, context);
    }
}

static inline Py_ALWAYS_INLINE void
visit_fields(PyObject **fields, Py_ssize_t count, NodeVisitor visit,
             void *context)
{
    for (PyObject **end = fields + count; fields < end; fields++) {
        visit_field(*fields, visit, context);
    }
}

/* As visit_fields(). Each of the last fields has its own branches, which need
   no loop counter and are predicted separately. */
static inline Py_ALWAYS_INLINE void
visit_inline_values(PyDictValues *values, NodeVisitor visit, void *context)
{
    PyObject **end = values->values + values->capacity;
    switch (values->capacity) {
        default:
            visit_fields(values->values, values->capacity - 6, visit, context);
            __attribute__((fallthrough));
        case 6:
            visit_field(end[-6], visit, context);
            __attribute__((fallthrough));
        case 5:
            visit_field(end[-5], visit, context);
            __attribute__((fallthrough));
        case 4:
            visit_field(end[-4], visit, context);
            __attribute__((fallthrough));
        case 3:
            visit_field(end[-3], visit, context);
            __attribute__((fallthrough));
        case 2:
            visit_field(end[-2], visit, context);
            __attribute__((fallthrough));
        case 1:
            visit_field(end[-1], visit, context);
            __attribute__((fallthrough));
        case 0:
            break;
    }
}

static inline Py_ALWAYS_INLINE void
visit_dict_items(PyDictObject *dict, NodeVisitor visit, void *context)
{
    PyDictKeysObject *keys = dict->ma_keys;
    Py_ssize_t count = keys->dk_nentries;
    if (!DK_IS_UNICODE(keys)) {
        PyDictKeyEntry *entry = DK_ENTRIES(keys);
        for (PyDictKeyEntry *end = entry + count; entry < end; entry++) {
            if (entry->me_value != NULL) {
                visit_object(entry->me_value, visit, context);
                visit_field(entry->me_key, visit, context);
            }
        }
    }
    else if (dict->ma_values != NULL) {
        visit_fields(dict->ma_values->values, count, visit, context);
    }
    else {
        PyDictUnicodeEntry *entry = DK_UNICODE_ENTRIES(keys);
        for (PyDictUnicodeEntry *end = entry + count; entry < end; entry++) {
            visit_field(entry->me_value, visit, context);
        }
    }
}

static inline Py_ALWAYS_INLINE void
visit_slots_and_dict(PyObject *op, const Layout *layout, NodeVisitor visit,
                     void *context)
{
    const uint16_t *offset = layout->slot_offsets;
    for (const uint16_t *end = offset + layout->slot_count; offset < end;
         offset++)
    {
        visit_field(*(PyObject **)((char *)op + *offset), visit, context);
    }
    if (Py_TYPE(op)->tp_flags & Py_TPFLAGS_MANAGED_DICT) {
        visit_field((PyObject *)_PyObject_ManagedDictPointer(op)->dict, visit,
                    context);
    }
}

/* Visits the referents of an instance for which omits_type() is true. With a
   constant visit, this and the next make no indirect call for a referent. */
static inline Py_ALWAYS_INLINE void
traverse_instance(PyObject *op, const Layout *layout, NodeVisitor visit,
                  void *context)
{
    if (layout->kind != LAYOUT_INLINE_VALUES ||
        __builtin_expect(_PyObject_ManagedDictPointer(op)->dict != NULL, 0))
    {
        visit_slots_and_dict(op, layout, visit, context);
        return;
    }
    PyDictValues *values = _PyObject_InlineValues(op);
    if (values->valid) {
        visit_inline_values(values, visit, context);
    }
}

/* For any other object. Returns false, having visited nothing, if its layout
   is opaque or it has more than max_item_count items. */
static inline Py_ALWAYS_INLINE bool
traverse_container(PyObject *op, const Layout *layout,
                   Py_ssize_t max_item_count, NodeVisitor visit, void *context)
{
    LayoutKind kind = layout->kind;
    if (kind == LAYOUT_OPAQUE) {
        return false;
    }
    Py_ssize_t item_count = kind == LAYOUT_DICT
                                ? ((PyDictObject *)op)->ma_keys->dk_nentries
                                : Py_SIZE(op);
    if (item_count > max_item_count) {
        return false;
    }
    if (__builtin_expect(layout->is_class, 0)) {
        visit_slots_and_dict(op, layout, visit, context);
        visit(_Py_AS_GC((PyObject *)Py_TYPE(op)), context);
    }
    if (kind == LAYOUT_DICT) {
        visit_dict_items((PyDictObject *)op, visit, context);
        return true;
    }
    PyObject **items = kind == LAYOUT_TUPLE ? ((PyTupleObject *)op)->ob_item
                                            : ((PyListObject *)op)->ob_item;
    Py_ssize_t i = item_count - 1;
    for (; i >= ITEM_PREFETCH_DISTANCE; i--) {
        __builtin_prefetch(items[i - ITEM_PREFETCH_DISTANCE]);
        visit_field(items[i], visit, context);
    }
    for (; i >= 0; i--) {
        visit_field(items[i], visit, context);
    }
    return true;
}

#endif /* !Py_GC_TRAVERSE_H */
