/* Creates virtual objects, materializes them, and boxes and unboxes
   numbers. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_instance.h"
#  include "jit/lower/lowering.h"
#  include "pycore_obmalloc_fast_paths.h"

#  define WORD_SIZE ((int)sizeof(PyObject *))

/* New objects */

void
_PyLower_AddField(Lowering *l, Id owner, int key, Id value)
{
    _PyLower_SetField(l, owner, key, _PyLower_NewReference(l, value));
}

static Id
finish_new_object(Lowering *l, Id id, bool may_stay_virtual)
{
    if (!may_stay_virtual || !JIT_ON(virtual_objects)) {
        /* The caller creates the first reference later, but ob_refcnt must
           include it. */
        VALUE(id)->reference_count++;
        _PyLower_MaterializeValue(l, id);
        VALUE(id)->reference_count--;
    }
    return id;
}

Id
_PyLower_NewContainer(Lowering *l, PyTypeObject *type, const Id *items,
                      int count)
{
    if (type == &PyTuple_Type && count == 0) {
        return _PyLower_NewConstant(l,
                                    (PyObject *)&_Py_SINGLETON(tuple_empty));
    }
    Id id = _PyLower_NewValue(l, VALUE_VIRTUAL, type);
    if (type == &PyDict_Type && count == 0) {
        /* An empty dict is not tracked. */
        _PyLower_ReleasePosition(l, id);
    }
    for (int i = 0; i < count; i++) {
        int key = _PyJit_IsTupleType(type) ? TUPLE_ITEM_OFFSET(i)
                  : type == &PyDict_Type
                      ? i
                      : (int)sizeof(PyObject) + i * WORD_SIZE;
        _PyLower_SetField(l, id, key, items[i]);
    }
    return finish_new_object(l, id, type != &PyList_Type);
}

Id
_PyLower_NewInstance(Lowering *l, PyTypeObject *type)
{
    /* The first instances of a class differ in size. */
    if (_PyInstance_TypeIsPlain(_PyJit_State.interpreter, type) &&
        type->tp_basicsize <= JIT_FIELDS * WORD_SIZE &&
        (get_shared_keys(type) == NULL ||
         get_shared_keys(type)->dk_usable <= 1))
    {
        return finish_new_object(l, _PyLower_NewValue(l, VALUE_VIRTUAL, type),
                                 true);
    }
    _PyLower_DeferAllocation(l, type);
    _PyLower_ReservePositions(l);
    Id id = _PyLower_NewOwnedValue(l, type);
    l->uop->cause = l->uop;
    _PyLower_CallHelper(l, _PyJit_NewInstanceInfallibly, (uintptr_t)type, NULL,
                        0, get_boxed_ref(id));
    VALUE(id)->facts = FACT_VALUES_VALID | FACT_NO_DICT;
    return id;
}

/* Boxing */

/* Emits `operation`, which takes a block from a pool, and a slow path that
   calls `helper`. */
static void
emit_allocation(Lowering *l, _PyJitLirOpcode operation, size_t size, Ref to,
                Ref from, _PyJitHelper helper, uintptr_t extra)
{
    bool is_pooled = l->uses_pools && size <= SMALL_REQUEST_THRESHOLD;
    if (is_pooled && l->optimize_for_size && operation != LIR_BOX_FLOAT) {
        _PyLower_EmitWithOperands(l,
                                  operation == LIR_BOX_INT
                                      ? LIR_BOX_INT_BY_CALL
                                      : LIR_ALLOCATE_BY_CALL,
                                  to, from, (_PyJitLirInstruction){.a = size});
        return;
    }
    _PyJitLabel slow_path = new_label(l);
    if (is_pooled) {
        _PyLower_EmitWithOperands(
            l, operation, to, from,
            (_PyJitLirInstruction){.a = (uintptr_t)_PyPool_GetCache(size),
                                   .target = slow_path});
    }
    else {
        EMIT_LIR_ON_REGISTERS(GOTO, 0, 0, .target = slow_path);
    }
    _PyJitLabel continuation = begin_slow_path(l, slow_path);
    _PyLower_CallHelperPreserving(l, helper, extra, from, to);
    end_slow_path(l, continuation);
}

static void
box_number(Lowering *l, Id id, Id old)
{
    PyTypeObject *type = VALUE(id)->type;
    _PyJitLabel done = new_label(l);
    _PyLower_LoadToRegister(l, get_raw_ref(id));
    _PyLower_AllocateRegister(l, get_boxed_ref(id));
    if (old != 0 && type == &PyFloat_Type && l->uses_pools) {
        EMIT_LIR(MOVE, get_boxed_ref(id), get_boxed_ref(old));
        EMIT_LIR(REUSE_FLOAT_BOX, get_boxed_ref(id), get_raw_ref(id),
                 .target = done);
    }
    emit_allocation(l, type == &PyFloat_Type ? LIR_BOX_FLOAT : LIR_BOX_INT,
                    type == &PyFloat_Type ? sizeof(PyFloatObject)
                                          : sizeof(PyLongObject),
                    get_boxed_ref(id), get_raw_ref(id), _PyJit_BoxInfallibly,
                    (uintptr_t)type);
    bind_label(l, done);
    VALUE(id)->owned_count = 1;
}

static void
store_word(Lowering *l, Ref block, int offset, uint64_t word)
{
    _PyLower_EmitWithOperands(l, word ? LIR_STORE_CONSTANT : LIR_CLEAR_FIELD,
                              block, 0,
                              (_PyJitLirInstruction){.a = offset, .b = word});
}

/* Writes the size and the insertion order. Returns the end offset of the
   values. */
static int
write_values_header(Lowering *l, Id id, Ref block, int preheader_size)
{
    union {
        PyDictValues values;
        uint64_t word;
    } header = {.word = 0};
    uint64_t order[SHARED_KEYS_MAX_SIZE / WORD_SIZE + 1] = {0};
    header.values.capacity = NARROW_TO(
        uint8_t, shared_keys_usable_size(get_shared_keys(VALUE(id)->type)));
    header.values.embedded = header.values.valid = 1;
    for (int i = 0; i < l->state.field_count; i++) {
        if (l->state.fields[i].owner == id) {
            ((uint8_t *)order)[header.values.size++] =
                NARROW_TO(uint8_t, INLINE_VALUE_INDEX(l->state.fields[i].key));
        }
    }
    int end = INLINE_VALUE_OFFSET(header.values.capacity);
    store_word(l, block, preheader_size + (int)sizeof(PyObject), header.word);
    for (int i = 0; i * WORD_SIZE < header.values.size; i++) {
        store_word(l, block, preheader_size + end + i * WORD_SIZE, order[i]);
    }
    return end;
}

/* Assigns the register of `block` to `id`, and returns it. */
static int
transfer_block_register(Lowering *l, Id id, Id block)
{
    int reg = _PyLower_LoadToRegister(l, get_boxed_ref(block));
    _PyLower_DiscardValue(l, block);
    l->location_owners[reg] = get_boxed_ref(id);
    VALUE(id)->reg[BOXED] = NARROW_TO(uint8_t, reg);
    return reg;
}

/* Precedes the stores to the block, which may materialize newer objects. */
static void
track_block(Lowering *l, Id id, Id block, int preheader_size)
{
    uintptr_t successor = _PyLower_PrepareToTrack(l, id);
    EMIT_LIR(TRACK, get_boxed_ref(block), 0,
             .a = preheader_size - sizeof(PyGC_Head), .b = successor);
    _PyLower_ReleasePosition(l, id);
}

static void
initialize_header(Lowering *l, Id id, Id block, int preheader_size)
{
    _PyJitLabel threshold_reached = new_label(l);
    VALUE(id)->owned_count = VALUE(id)->reference_count;
    EMIT_LIR_ON_REGISTERS(INITIALIZE_HEADER,
                          transfer_block_register(l, id, block), 0,
                          .a = (uintptr_t)VALUE(id)->type,
                          .b = VALUE(id)->owned_count << 8 | preheader_size,
                          .target = threshold_reached);
    _PyJitLabel continuation = begin_slow_path(l, threshold_reached);
    EMIT_LIR_ON_REGISTERS(SCHEDULE_COLLECTION, 0, 0);
    end_slow_path(l, continuation);
}

/* An iterator's fields are raw numbers, except for the list or tuple. */
static void
materialize_iterator(Lowering *l, Id id)
{
    PyTypeObject *type = VALUE(id)->type;
    int preheader_size = (int)_PyType_PreHeaderSize(type);
    size_t size = preheader_size + type->tp_basicsize;
    Id block = _PyLower_NewValue(l, VALUE_SCRATCH, NULL), value;
    _PyLower_AllocateRegister(l, get_boxed_ref(block));
    emit_allocation(l, LIR_ALLOCATE, size, get_boxed_ref(block), 0,
                    _PyJit_AllocateInfallibly, size);
    for (int offset = sizeof(PyObject);
         _PyLower_TakeField(l, id, offset, &value); offset += WORD_SIZE)
    {
        bool is_number =
            type == &PyRangeIter_Type || offset == sizeof(PyObject);
        EMIT_LIR(STORE_FIELD, get_boxed_ref(block),
                 is_number ? get_raw_ref(value) : get_boxed_ref(value),
                 .a = preheader_size + offset);
        if (is_number) {
            _PyLower_ReleaseReference(l, value);
        }
        else {
            _PyLower_StealReference(l, value);
        }
    }
    if (type == &PyRangeIter_Type) {
        EMIT_LIR_ON_REGISTERS(INITIALIZE_RANGE_ITERATOR,
                              transfer_block_register(l, id, block), 0);
        VALUE(id)->owned_count = 1;
    }
    else {
        track_block(l, id, block, preheader_size);
        initialize_header(l, id, block, preheader_size);
    }
}

/* Materializes a tuple or an instance: an allocation, then _NULL stores. */
static void
materialize_inline(Lowering *l, Id id)
{
    PyTypeObject *type = VALUE(id)->type;
    int preheader_size = (int)_PyType_PreHeaderSize(type),
        first = sizeof(PyObject);
    int count = _PyLower_CountFields(l, id),
        end = (int)_PyObject_VAR_SIZE(type, count);
    size_t size = preheader_size + end +
                  (get_shared_keys(type) ? _PyInlineValuesSize(type) : 0);
    Id block = _PyLower_NewValue(l, VALUE_SCRATCH, NULL);
    _PyLower_AllocateRegister(l, get_boxed_ref(block));
    _PyJitLabel has_block = new_label(l);
#  ifdef WITH_FREELISTS
    if (type == &PyTuple_Type && count <= PyTuple_MAXSAVESIZE) {
        struct _Py_tuple_freelist *freelists =
            &_PyJit_State.interpreter->object_state.freelists.tuples;
        EMIT_LIR(REUSE_TUPLE, get_boxed_ref(block), 0,
                 .a = (uintptr_t)&freelists->items[count - 1],
                 .b = (uintptr_t)&freelists->numfree[count - 1],
                 .target = has_block);
    }
#  endif
    emit_allocation(l, LIR_ALLOCATE, size, get_boxed_ref(block), 0,
                    _PyJit_AllocateInfallibly, size);
    bind_label(l, has_block);
    track_block(l, id, block, preheader_size);
    for (int offset = 0; offset < preheader_size - (int)sizeof(PyGC_Head);
         offset += WORD_SIZE)
    {
        store_word(l, get_boxed_ref(block), offset, 0);
    }
    if (_PyJit_IsTupleType(type)) {
        store_word(l, get_boxed_ref(block), preheader_size + first, count);
        first = TUPLE_ITEM_OFFSET(0);
    }
    else if (get_shared_keys(type) != NULL) {
        end = write_values_header(l, id, get_boxed_ref(block), preheader_size);
        first = INLINE_VALUE_OFFSET(0);
    }
    for (int offset = first; offset < end; offset += WORD_SIZE) {
        Id value = 0;
        if (_PyLower_TakeField(l, id, offset, &value)) {
            EMIT_LIR(STORE_FIELD, get_boxed_ref(block),
                     _PyLower_MaterializeValue(l, value),
                     .a = preheader_size + offset);
            _PyLower_StealReference(l, value);
        }
        else {
            store_word(l, get_boxed_ref(block), preheader_size + offset, 0);
        }
    }
    initialize_header(l, id, block, preheader_size);
    VALUE(id)->facts = FACT_VALUES_VALID | FACT_NO_DICT;
}

void
_PyLower_CallBuilder(Lowering *l, Id id, const Id *items, int count)
{
    for (int i = 0; i < count; i++) {
        _PyLower_SaveArgument(l, get_boxed_ref(items[i]), count - i);
        _PyLower_StealReference(l, items[i]);
    }
    uintptr_t successor = _PyLower_PrepareToTrack(l, id);
    Id type = _PyLower_NewConstant(l, (PyObject *)VALUE(id)->type);
    _PyLower_CallHelper(l, _PyJit_GetBuilder(VALUE(id)->type), count,
                        (Ref[]){get_boxed_ref(type)}, 1, get_boxed_ref(id));
    if (VALUE(id)->placeholder != 0) {
        EMIT_LIR(MOVE_TRACKED, get_boxed_ref(id), 0, .b = successor);
    }
    _PyLower_ReleasePosition(l, id);
    VALUE(id)->owned_count = 1;
    VALUE(id)->kind = VALUE_OBJECT;
}

static void
materialize_by_helper(Lowering *l, Id id)
{
    Id items[JIT_ARGUMENTS];
    int count = 0;
    while (_PyLower_TakeField(l, id, -1, &items[count])) {
        _PyLower_MaterializeValue(l, items[count++]);
    }
    _PyLower_CallBuilder(l, id, items, count);
}

/* Returns the older of two virtual objects. `oldest` may be zero. */
static Id
select_older_object(Lowering *l, Id oldest, Id candidate)
{
    int rank = VALUE(candidate)->creation_rank;
    return rank != 0 && (oldest == 0 || rank < VALUE(oldest)->creation_rank)
               ? candidate
               : oldest;
}

/* Objects that are materialized in order of creation need no placeholders. */
static void
materialize_older_fields(Lowering *l, Id owner)
{
    while (VALUE(owner)->creation_rank != 0) {
        Id oldest = owner;
        for (int i = 0; i < l->state.field_count; i++) {
            if (l->state.fields[i].owner == owner) {
                oldest =
                    select_older_object(l, oldest, l->state.fields[i].value);
            }
        }
        if (oldest == owner) {
            return;
        }
        _PyLower_MaterializeValue(l, oldest);
    }
}

void
_PyLower_MaterializeTrackedObjects(Lowering *l)
{
    for (;;) {
        Id oldest = 0;
        for (Id id = 1; id < l->state.value_count; id++) {
            oldest = select_older_object(l, oldest, id);
        }
        if (oldest == 0) {
            return;
        }
        _PyLower_MaterializeValue(l, oldest);
    }
}

Ref
_PyLower_MaterializeReusingBox(Lowering *l, Id id, Id old)
{
    Value *value = VALUE(id);
    materialize_older_fields(l, id);
    if (value->kind == VALUE_NUMBER) {
        box_number(l, id, old);
    }
    else if (value->kind != VALUE_VIRTUAL) {
        return get_boxed_ref(id);
    }
    else if (_PyJit_IsTupleType(value->type) ||
             (value->type->tp_flags & Py_TPFLAGS_HEAPTYPE))
    {
        materialize_inline(l, id);
    }
    else if (value->type->tp_iternext != NULL) {
        materialize_iterator(l, id);
    }
    else {
        materialize_by_helper(l, id);
    }
    if (l->value_origins[id] != NULL &&
        l->value_origins[id]->opcode == _NEW_OBJECT)
    {
        l->value_origins[id]->cause = l->uop;
    }
    value->kind = VALUE_OBJECT;
    l->last_exit = 0;
    return get_boxed_ref(id);
}

Ref
_PyLower_MaterializeValue(Lowering *l, Id id)
{
    return _PyLower_MaterializeReusingBox(l, id, 0);
}

Ref
_PyLower_UnboxNumber(Lowering *l, Id id, bool is_int)
{
    Value *value = VALUE(id);
    value->facts &= ~FACT_MAYBE_NULL;
    value->type = is_int ? value->type : &PyFloat_Type;
    if (value->constant != NULL) {
        int64_t number;
        _PyLower_ExitUnless(l, !is_int ||
                                   _PyJit_UnboxInt(value->constant, &number));
    }
    else if (!_PyLower_HasLocation(l, get_raw_ref(id))) {
        /* The snapshot of the exit must not list the raw register before it is
           written. */
        int from = _PyLower_LoadToRegister(l, get_boxed_ref(id)),
            to = _PyLower_AllocateRegister(l, get_raw_ref(id));
        value->reg[RAW] = NO_LOCATION;
        if (is_int) {
            EMIT_LIR_ON_REGISTERS(UNBOX_INT, to, from,
                                  .target = _PyLower_GetGuardExit(l));
        }
        else {
            EMIT_LIR_ON_REGISTERS(UNBOX_FLOAT, to - JIT_CLASS_REGISTERS, from);
        }
        value->reg[RAW] = NARROW_TO(uint8_t, to);
    }
    return get_raw_ref(id);
}

#endif /* _Py_JIT */
