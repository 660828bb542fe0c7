/* LIR operations for allocation, containers and iterators. */

/* Allocation. A is a block cache. These jump to the slow path on failure. */

LIR_OPERATION(ALLOCATE, Word *block)
{
    _PyPoolCache *cache = ADDRESS(_PyPoolCache, A);
    *block = (Word)cache->head;
    if (is_zero(*block)) {
        return true;
    }
    _PyPool_Pop(cache, (void *)*block);
    return false;
}

/* Jumps if free list A, whose length is at B, had a tuple. INITIALIZE_HEADER
 * counts it again. */
SHARED_OPERATION(REUSE_TUPLE, Word *block)
{
    PyTupleObject **list = ADDRESS(PyTupleObject *, A), *tuple = *list;
    if (tuple == NULL) {
        return false;
    }
    *list = (PyTupleObject *)tuple->ob_item[0];
    --*ADDRESS(int, B);
    tstate->interp->gc.generations[0].count--;
    *block = (Word)_Py_AS_GC(OBJECT(tuple));
    return true;
}

static inline Py_ALWAYS_INLINE void *
try_to_box_int(_PyPoolCache *cache, Word value)
{
    if (_PyJit_IsSmallInt(value)) {
        return &_PyLong_SMALL_INTS[_PY_NSMALLNEGINTS + value];
    }
    size_t magnitude = value < 0 ? -(size_t)value : (size_t)value;
    PyLongObject *box = magnitude > PyLong_MASK ? NULL : _PyPool_TryPop(cache);
    if (box != NULL) {
        box->ob_base = (PyObject){.ob_refcnt = 1, .ob_type = &PyLong_Type};
        box->long_value.lv_tag = TAG_FROM_SIGN_AND_SIZE(value < 0 ? -1 : 1, 1);
        box->long_value.ob_digit[0] = (digit)magnitude;
    }
    return box;
}

LIR_OPERATION(BOX_INT, Word *to, Word *from)
{
    *to = (Word)try_to_box_int(ADDRESS(_PyPoolCache, A), *from);
    return *to == 0;
}

LIR_OPERATION(BOX_FLOAT, Word *to, Float *from)
{
    PyFloatObject *box = _PyPool_TryPop(ADDRESS(_PyPoolCache, A));
    if (box == NULL) {
        return true;
    }
    *box = (PyFloatObject){{.ob_refcnt = 1, .ob_type = &PyFloat_Type}, *from};
    *to = (Word)box;
    return false;
}

/* Variants of ALLOCATE and BOX_INT optimized for size. They never jump. */

SUBROUTINE Word
call_helper(_PyJitHelper helper, Word argument, uintptr_t extra)
{
    PyObject *arguments[] = {OBJECT(argument)};
    return (Word)helper(arguments + 1, extra);
}

SUBROUTINE Word
allocate_block(size_t size)
{
    void *block = _PyPool_TryPop(_PyPool_GetCache(size));
    return block ? (Word)block
                 : call_helper(_PyJit_AllocateInfallibly, 0, size);
}

SUBROUTINE Word
box_int(Word value)
{
    void *box = try_to_box_int(_PyPool_GetCache(sizeof(PyLongObject)), value);
    return box ? (Word)box
               : call_helper(_PyJit_BoxInfallibly, value,
                             (uintptr_t)&PyLong_Type);
}

/* A is the size. */
LIR_OPERATION(ALLOCATE_BY_CALL, Word *block)
{
    *block = allocate_block(HOLE_16(A));
    return false;
}

LIR_OPERATION(BOX_INT_BY_CALL, Word *to, Word *from)
{
    *to = box_int(*from);
    return false;
}

/* Jumps if `box`, which is about to be replaced, is a float with one
   reference. It then has the new value and a second reference. */
LIR_OPERATION(REUSE_FLOAT_BOX, Word *box, Float *from)
{
    PyObject *op = OBJECT(*box);
    if (op == NULL || !PyFloat_CheckExact(op) || Py_REFCNT(op) != 1) {
        return false;
    }
    ((PyFloatObject *)op)->ob_fval = *from;
    op->ob_refcnt = 2;
    return true;
}

/* The collector's list. B is the successor node. */

/* Links the node that lies A bytes into a block. */
SHARED_OPERATION(TRACK, Word *block)
{
    _PyJit_LinkBefore((PyGC_Head *)(*block + HOLE_16(A)),
                      ADDRESS(PyGC_Head, B));
    return false;
}

LIR_OPERATION(MOVE_TRACKED, Word *object)
{
    _PyJit_MoveBefore(OBJECT(*object), ADDRESS(PyGC_Head, B));
    return false;
}

LIR_OPERATION(LINK_PLACEHOLDER)
{
    _PyJit_LinkBefore(ADDRESS(PyGC_Head, A), ADDRESS(PyGC_Head, B));
    return false;
}

LIR_OPERATION(UNLINK_PLACEHOLDER)
{
    _PyJit_Unlink(ADDRESS(PyGC_Head, A));
    return false;
}

/* Initializes the header of a filled block, with type A. B has the number of
   references, and in its low byte the offset of the header. */
SHARED_OPERATION(INITIALIZE_HEADER, Word *block)
{
    Word layout = HOLE_32(B), reference_count = layout >> 8;
    PyObject *op = OBJECT(*block + (uint8_t)layout);
    op->ob_type = ADDRESS(PyTypeObject, A);
    Py_INCREF(op->ob_type);
#ifdef Py_REF_DEBUG
    _Py_NewReference(op);
    _Py_AddRefTotal(tstate, reference_count - 1);
#endif
    op->ob_refcnt = reference_count;
    struct _gc_runtime_state *gc = &tstate->interp->gc;
    *block = (Word)op;
    return ++gc->generations[0].count > gc->generations[0].threshold;
}

/* Runs if INITIALIZE_HEADER jumps, as the young generation exceeds its
   threshold. */
SHARED_OPERATION(SCHEDULE_COLLECTION)
{
    struct _gc_runtime_state *gc = &tstate->interp->gc;
    if (gc->enabled && gc->generations[0].threshold && !gc->collecting) {
        _Py_set_eval_breaker_bit(tstate, _PY_GC_SCHEDULED_BIT);
    }
    return false;
}

/* Containers */

LIR_OPERATION(ADD_TO_INSERTION_ORDER, Word *object)
{
    _PyDictValues_AddToInsertionOrder(_PyObject_InlineValues(OBJECT(*object)),
                                      HOLE_16(A));
    return false;
}

/* These turn an index into the item's address, or jump if there is none. */
SHARED_OPERATION(FIND_IN_LIST, Word *index, Word *list)
{
    bool found = _PyJit_NormalizeIndex(index, PyList_GET_SIZE(OBJECT(*list)));
    *index = (Word)(((PyListObject *)*list)->ob_item + *index);
    return !found;
}

LIR_OPERATION(FIND_IN_TUPLE, Word *index, Word *tuple)
{
    bool found =
        _PyJit_NormalizeIndex(index, PyTuple_GET_SIZE(OBJECT(*tuple)));
    *index = (Word)(((PyTupleObject *)*tuple)->ob_item + *index);
    return !found;
}

LIR_OPERATION(IF_LIST_IS_FULL, Word *list)
{
    return PyList_GET_SIZE(OBJECT(*list)) >=
           ((PyListObject *)*list)->allocated;
}

LIR_OPERATION(APPEND, Word *list, Word *item)
{
    PyListObject *op = (PyListObject *)*list;
    op->ob_item[op->ob_base.ob_size++] = OBJECT(*item);
    return false;
}

/* The value at position A of a dict with string keys. */
LIR_OPERATION(LOAD_KEYWORD, Word *to, Word *dict)
{
    *to =
        (Word)DK_UNICODE_ENTRIES(((PyDictObject *)*dict)->ma_keys)[HOLE_16(A)]
            .me_value;
    return false;
}

/* The address of the value of name B, which dict A has at position C. */
LIR_OPERATION(FIND_VARIABLE, Word *to)
{
    PyDictUnicodeEntry *entry = _PyJit_GetEntryIfNamed(
        ADDRESS(PyObject, A), HOLE_32(C), ADDRESS(PyObject, B));
    if (entry == NULL) {
        return true;
    }
    *to = (Word)&entry->me_value;
    return false;
}

/* The address of attribute A, which the object's dict has at position B. */
SHARED_OPERATION(FIND_ATTRIBUTE, Word *to, Word *object)
{
    *to = (Word)_PyJit_FindDictSlot(tstate, OBJECT(*object), HOLE_32(B),
                                    ADDRESS(PyObject, A), false);
    return *to == 0;
}

SHARED_OPERATION(FIND_ATTRIBUTE_TO_STORE, Word *to, Word *object)
{
    *to = (Word)_PyJit_FindDictSlot(tstate, OBJECT(*object), HOLE_32(B),
                                    ADDRESS(PyObject, A), true);
    return *to == 0;
}

/* Jumps if dict A has a watcher other than the JIT. Otherwise updates its
   version. */
LIR_OPERATION(BUMP_DICT_VERSION)
{
    return !_PyJit_TryBumpDictVersion(tstate, ADDRESS(PyObject, A),
                                      HOLE_32(B));
}

/* Iterators */

LIR_OPERATION(IF_LIST_IS_EXHAUSTED, Word *iterator)
{
    return _PyJit_IsListExhausted(OBJECT(*iterator));
}

LIR_OPERATION(IF_TUPLE_IS_EXHAUSTED, Word *iterator)
{
    return _PyJit_IsTupleExhausted(OBJECT(*iterator));
}

LIR_OPERATION(IF_RANGE_IS_EXHAUSTED, Word *iterator)
{
    return _PyJit_IsRangeExhausted(OBJECT(*iterator));
}

/* Makes a block with a start, a step and a stop into a range iterator. */
LIR_OPERATION(INITIALIZE_RANGE_ITERATOR, Word *block)
{
    _PyRangeIterObject *it = (_PyRangeIterObject *)*block;
    it->len = _PyJit_ComputeRangeLength(it->start, it->len, it->step);
    it->ob_base = (PyObject){.ob_refcnt = 1, .ob_type = &PyRangeIter_Type};
#ifdef Py_REF_DEBUG
    _Py_NewReference(OBJECT(it));
#endif
    return false;
}

/* Prepares the result tuple of an enumerate or a zip for reuse, or jumps if it
   has another reference. */
SHARED_OPERATION(RECYCLE_RESULT, Word *tuple)
{
    if (Py_REFCNT(OBJECT(*tuple)) != 1) {
        return true;
    }
    if (__builtin_expect(!_PyObject_GC_IS_TRACKED(OBJECT(*tuple)), 0)) {
        _PyJit_LinkBefore(_Py_AS_GC(OBJECT(*tuple)),
                          &tstate->interp->gc.generations[0].head);
    }
    return false;
}

/* Jumps if releasing one reference could run arbitrary code. */
LIR_OPERATION(IF_LAST_REFERENCE, Word *object)
{
    PyObject *op = OBJECT(*object);
    return Py_REFCNT(op) == 1 && !PyLong_CheckExact(op) &&
           !PyFloat_CheckExact(op);
}

LIR_OPERATION(NEXT_IN_LIST, Word *to, Word *iterator)
{
    _PyListIterObject *it = (_PyListIterObject *)*iterator;
    *to = (Word)it->it_seq->ob_item[it->it_index++];
    return false;
}

LIR_OPERATION(NEXT_IN_TUPLE, Word *to, Word *iterator)
{
    _PyTupleIterObject *it = (_PyTupleIterObject *)*iterator;
    *to = (Word)it->it_seq->ob_item[it->it_index++];
    return false;
}

/* These two jump, with no side effect, unless the fast path applies. */
SHARED_OPERATION(NEXT_IN_DICT, Word *key, Word *iterator)
{
    _PyJitDictIterator *it = (_PyJitDictIterator *)*iterator;
    const PyDictObject *dict = it->dict;
    Py_ssize_t position = it->position;
    if (it->remaining <= 0 || dict == NULL || it->size != dict->ma_used ||
        dict->ma_values != NULL)
    {
        return true;
    }
    PyObject **found = _PyJit_FindEntry(dict->ma_keys, &position);
    if (found == NULL) {
        return true;
    }
    it->position = position + 1;
    it->remaining--;
    *key = (Word)found;
    return false;
}

/* A is the table of ASCII characters. */
SHARED_OPERATION(NEXT_IN_STRING, Word *character, Word *iterator)
{
    _PyJitIndexIterator *it = (_PyJitIndexIterator *)*iterator;
    const PyASCIIObject *string = (PyASCIIObject *)it->sequence;
    if (string == NULL || it->index >= string->length) {
        return true;
    }
    Py_UCS1 code = ((const Py_UCS1 *)(string + 1))[it->index++];
    *character = (Word)(ADDRESS(char, A) +
                        code * sizeof(*_Py_SINGLETON(strings).ascii));
    return false;
}

LIR_OPERATION(NEXT_IN_RANGE, Word *to, Word *iterator)
{
    _PyRangeIterObject *it = (_PyRangeIterObject *)*iterator;
    long value = it->start;
    it->start = (long)((size_t)value + it->step);
    it->len--;
    *to = value;
    return false;
}
