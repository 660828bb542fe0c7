/* The table of the fields of virtual objects. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_instance.h"
#  include "jit/lower/lowering.h"

static _PyJitField *
find_field(Lowering *l, Id owner, int key)
{
    for (_PyJitField *field = l->state.fields;
         field < l->state.fields + l->state.field_count; field++)
    {
        if (field->owner == owner && (key < 0 || field->key == key)) {
            return field;
        }
    }
    return NULL;
}

static Id
remove_field(Lowering *l, _PyJitField *field)
{
    Id value = field->value;
    memmove(field, field + 1,
            (l->state.fields + --l->state.field_count - field) *
                sizeof(*field));
    return value;
}

Id
_PyLower_GetField(Lowering *l, Id owner, int key)
{
    _PyJitField *field = find_field(l, owner, key);
    return field ? field->value : 0;
}

Id
_PyLower_SetField(Lowering *l, Id owner, int key, Id value)
{
    _PyJitField *field = find_field(l, owner, key);
    if (field == NULL) {
        if (l->state.field_count == JIT_MAX_VIRTUAL_FIELDS) {
            _PyJit_AbortCompilation(l->compilation,
                                    REASON_TOO_MANY_VIRTUAL_OBJECTS);
        }
        _PyLower_DeferAllocation(l, NULL);
        field = &l->state.fields[l->state.field_count++];
        field->value = 0;
    }
    Id old = field->value;
    *field = (_PyJitField){owner, value, NARROW_TO(uint16_t, key)};
    l->last_exit = 0;
    return old;
}

int
_PyLower_CountFields(Lowering *l, Id owner)
{
    int count = 0;
    for (int i = 0; i < l->state.field_count; i++) {
        count += l->state.fields[i].owner == owner;
    }
    return count;
}

bool
_PyLower_IsReachable(Lowering *l, Id from, Id to)
{
    /* Breadth-first search. */
    Id worklist[JIT_MAX_VALUES] = {from};
    bool is_visited[JIT_MAX_VALUES] = {false};
    is_visited[from] = true;
    for (int next = 0, count = 1; next < count && is_virtual(l, from); next++)
    {
        for (int i = 0; i < l->state.field_count; i++) {
            _PyJitField field = l->state.fields[i];
            if (field.owner == worklist[next] && !is_visited[field.value]) {
                is_visited[field.value] = true;
                worklist[count++] = field.value;
            }
        }
    }
    return is_visited[to];
}

int
_PyLower_TakeField(Lowering *l, Id owner, int key, Id *value)
{
    _PyJitField *field = find_field(l, owner, key);
    if (field != NULL) {
        *value = remove_field(l, field);
    }
    return field != NULL;
}

typedef struct {
    Lowering *lowering;
    Id owner;
    Id *values;
    int count;
} FieldCollector;

static bool
collect_field(void *context, Py_ssize_t key, int Py_UNUSED(may_repeat))
{
    FieldCollector *collector = context;
    collector->count +=
        _PyLower_TakeField(collector->lowering, collector->owner, (int)key,
                           collector->values + collector->count);
    return true;
}

int
_PyLower_TakeFields(Lowering *l, Id owner, Id *values)
{
    PyTypeObject *type = VALUE(owner)->type;
    PyDictKeysObject *keys = get_shared_keys(type);
    int field_count = _PyLower_CountFields(l, owner);
    FieldCollector collector = {l, owner, values, 0};
    Py_ssize_t item_count = keys ? keys->dk_nentries : field_count;
    _PyInstance_VisitFields(type, _PyInstance_GetFieldLayout(type), item_count,
                            collect_field, &collector);
    if (type == &PySlice_Type) {
        collect_field(&collector, offsetof(PySliceObject, step), 0);
    }
    /* The other fields of builtin types are released in insertion order. */
    while (collector.count < field_count) {
        collect_field(&collector, -1, 0);
    }
    return collector.count;
}

#endif /* _Py_JIT */
