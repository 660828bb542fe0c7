/* Reconstructs the interpreter's state from a snapshot. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/runtime/runtime.h"
#  include "jit/ir/snapshot.h"

PyGC_Head _PyJit_Placeholders[JIT_PLACEHOLDERS];

typedef struct {
    const _PyJitSnapshot *snapshot;
    const _PyJitWord *locations;
    _PyInterpreterFrame *frame;
    PyObject *objects[JIT_MAX_VALUES];
} Deoptimizer;

static PyObject *materialize_value(Deoptimizer *deoptimizer, _PyJitValueId id);

static _PyJitWord
read_value(const Deoptimizer *deoptimizer, const _PyJitValue *value,
           int representation)
{
    int location = value->reg[representation] != NO_LOCATION
                       ? value->reg[representation]
                       : value->spill[representation];
    if (location != NO_LOCATION) {
        return deoptimizer->locations[location];
    }
    /* A value with no frame slot either is only in an outer frame, which is up
       to date. */
    assert(representation == BOXED &&
           (value->frame_slot >= 0 ||
            value->reference_count == value->owned_count));
    return (_PyJitWord){
        value->frame_slot < 0
            ? NULL
            : FIELD_AT(deoptimizer->frame,
                       _PyJit_GetFrameSlotOffset(value->frame_slot))};
}

/* Adds `delta` deferred references to the reference count of `op`. */
static void
apply_deferred_refcount(PyObject *op, int delta)
{
    for (; op != NULL && delta > 0; delta--) {
        Py_INCREF(op);
    }
    for (; op != NULL && delta < 0; delta++) {
        _Py_DECREF_NO_DEALLOC(op);
    }
}

static PyObject *
materialize_instance(Deoptimizer *deoptimizer, _PyJitValueId id,
                     PyTypeObject *type)
{
    const _PyJitSnapshot *snapshot = deoptimizer->snapshot;
    PyObject *op = _PyJit_NewInstanceInfallibly(NULL, (uintptr_t)type);
    for (int i = 0; i < snapshot->field_count; i++) {
        _PyJitField field = snapshot->fields[i];
        if (field.owner != id) {
            continue;
        }
        FIELD_AT(op, field.key) = materialize_value(deoptimizer, field.value);
        if (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) {
            _PyDictValues_AddToInsertionOrder(_PyObject_InlineValues(op),
                                              INLINE_VALUE_INDEX(field.key));
        }
    }
    return op;
}

static PyObject *
materialize_container(Deoptimizer *deoptimizer, _PyJitValueId id,
                      PyTypeObject *type)
{
    const _PyJitSnapshot *snapshot = deoptimizer->snapshot;
    PyObject *items[JIT_ARGUMENTS];
    int count = 0;
    for (int i = 0; i < snapshot->field_count; i++) {
        if (snapshot->fields[i].owner == id) {
            items[count++] =
                materialize_value(deoptimizer, snapshot->fields[i].value);
        }
    }
    items[count] = (PyObject *)type;
    return _PyJit_GetBuilder(type)(items + count + 1, count);
}

static PyObject *
materialize_value(Deoptimizer *deoptimizer, _PyJitValueId id)
{
    const _PyJitValue *value = &deoptimizer->snapshot->values[id];
    if (value->kind != VALUE_VIRTUAL || deoptimizer->objects[id] != NULL) {
        return deoptimizer->objects[id];
    }
    PyObject *op = (value->type->tp_flags & Py_TPFLAGS_HEAPTYPE) &&
                           !_PyJit_IsTupleType(value->type)
                       ? materialize_instance(deoptimizer, id, value->type)
                       : materialize_container(deoptimizer, id, value->type);
    apply_deferred_refcount(op, value->reference_count - 1);
    return deoptimizer->objects[id] = op;
}

/* Reads every value from the frame's memory before any slot is overwritten. */
static void
read_objects(Deoptimizer *deoptimizer)
{
    const _PyJitSnapshot *snapshot = deoptimizer->snapshot;
    for (int id = 1; id < snapshot->value_count; id++) {
        const _PyJitValue *value = &snapshot->values[id];
        PyObject *op = NULL;
        if (value->reference_count > 0 && value->kind == VALUE_OBJECT) {
            op = value->constant
                     ? value->constant
                     : read_value(deoptimizer, value, BOXED).object;
            apply_deferred_refcount(op, value->reference_count -
                                            value->owned_count);
        }
        else if (value->reference_count > 0 && value->kind == VALUE_NUMBER) {
            PyObject *raw = read_value(deoptimizer, value, RAW).object;
            op = _PyJit_BoxInfallibly(&raw + 1, (uintptr_t)value->type);
            apply_deferred_refcount(op, value->reference_count - 1);
        }
        deoptimizer->objects[id] = op;
    }
}

static void
fill_frame(Deoptimizer *deoptimizer, const _PyJitFrame *frame_state,
           bool is_new)
{
    _PyInterpreterFrame *frame = deoptimizer->frame;
    for (int index = 0; index < frame_state->top - frame_state->base; index++)
    {
        _PyJitValueId id =
            deoptimizer->snapshot->slots[frame_state->base + index];
        if (id != 0 &&
            (is_new || deoptimizer->snapshot->values[id].frame_slot != index))
        {
            FIELD_AT(frame, _PyJit_GetFrameSlotOffset(index)) =
                materialize_value(deoptimizer, id);
        }
    }
    if (is_new && !_PyJit_IsShim(frame_state->code)) {
        _PyJit_SetNamespaces(frame, frame->f_funcobj);
    }
    if (frame_state->instr != NULL) {
        frame->instr_ptr = frame_state->instr;
    }
    frame->stacktop = frame_state->top - frame_state->base - 1;
    frame->return_offset = frame_state->return_offset;
}

/* Moves the new objects to their positions in the collector's list. */
static void
order_tracked_objects(const Deoptimizer *deoptimizer)
{
    const _PyJitValue *values = deoptimizer->snapshot->values;
    static _PyJitValueId by_rank[JIT_MAX_VALUES];
    int count = 0;
    for (_PyJitValueId id = 1; id < deoptimizer->snapshot->value_count; id++) {
        if (values[id].creation_rank == 0 || values[id].reference_count == 0) {
            continue;
        }
        int index = count++;
        for (; index > 0 && values[by_rank[index - 1]].creation_rank >
                                values[id].creation_rank;
             index--)
        {
            by_rank[index] = by_rank[index - 1];
        }
        by_rank[index] = id;
    }
    for (int i = 0; i < count; i++) {
        _PyJit_MoveBefore(deoptimizer->objects[by_rank[i]],
                          _PyJit_GetSuccessor(values[by_rank[i]].placeholder));
    }
    for (int i = 0; i < count; i++) {
        int placeholder = values[by_rank[i]].placeholder;
        PyGC_Head *node = &_PyJit_Placeholders[placeholder];
        if (placeholder != 0 && node->_gc_next != 0) {
            _PyJit_Unlink(node);
            node->_gc_next = 0;
        }
    }
}

int
_PyJit_Deoptimize(PyThreadState *tstate, const _PyJitPackedSnapshot *packed,
                  PyObject **pending)
{
    const _PyJitSnapshot *snapshot = _PyJit_PeekSnapshot(packed);
    /* No arbitrary code runs here, and the C stack may be nearly full. */
    static Deoptimizer deoptimizer;
    deoptimizer.snapshot = snapshot;
    deoptimizer.locations = _PyJit_SpillArea.locations;
    deoptimizer.frame = tstate->current_frame;
    read_objects(&deoptimizer);
    for (int i = Py_MAX(snapshot->materialized_frame_count - 1, 0);
         i < snapshot->frame_count; i++)
    {
        const _PyJitFrame *frame_state = &snapshot->frames[i];
        bool is_new = i >= snapshot->materialized_frame_count;
        if (is_new) {
            deoptimizer.frame =
                _PyJit_PushFrame(tstate, deoptimizer.frame, frame_state->code,
                                 frame_state->code->co_framesize,
                                 _PyJit_GetRecursionCost(frame_state->code));
        }
        fill_frame(&deoptimizer, frame_state, is_new);
    }
    for (int i = 0; i < snapshot->pending_count; i++) {
        pending[i] = materialize_value(&deoptimizer, snapshot->pending[i]);
    }
    order_tracked_objects(&deoptimizer);
    return snapshot->pending_count;
}

#endif /* _Py_JIT */
