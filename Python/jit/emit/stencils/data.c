/* LIR operations that move and test words, and that count references. */

/* Moving data */

LIR_OPERATION(GOTO)
{
    return true;
}

LIR_OPERATION(MOVE, Word *to, Word *from)
{
    *to = *from;
    return false;
}

LIR_OPERATION(MOVE_FLOAT, Float *to, Float *from)
{
    *to = *from;
    return false;
}

LIR_OPERATION(CONSTANT, Word *to)
{
    *to = HOLE_64(A);
    return false;
}

LIR_OPERATION(ZERO, Word *to)
{
    *to = 0;
    return false;
}

LIR_OPERATION(SMALL_CONSTANT, Word *to)
{
    *to = HOLE_16(A);
    return false;
}

LIR_OPERATION(FLOAT_CONSTANT, Float *to)
{
    *to = (_PyJitWord){.integer = HOLE_64(A)}.float_value;
    return false;
}

/* A is an offset in the frame or in an object. B is the address of a spill. */
LIR_OPERATION(LOAD_SLOT, Word *to)
{
    *to = LOAD_AT(*frame);
    return false;
}

LIR_OPERATION(STORE_SLOT, Word *from)
{
    STORE_AT(*frame, *from);
    return false;
}

LIR_OPERATION(CLEAR_SLOT)
{
    STORE_AT(*frame, 0);
    return false;
}

LIR_OPERATION(RELOAD, Word *to)
{
    *to = RELOAD_WORD();
    return false;
}

LIR_OPERATION(SAVE, Word *from)
{
    SAVE_WORD(*from);
    return false;
}

LIR_OPERATION(RELOAD_FLOAT, Float *to)
{
    *to = RELOAD_DOUBLE();
    return false;
}

LIR_OPERATION(SAVE_FLOAT, Float *from)
{
    SAVE_DOUBLE(*from);
    return false;
}

LIR_OPERATION(LOAD_FIELD, Word *to, Word *object)
{
    *to = LOAD_AT(*object);
    return false;
}

LIR_OPERATION(STORE_FIELD, Word *object, Word *from)
{
    STORE_AT(*object, *from);
    return false;
}

LIR_OPERATION(STORE_CONSTANT, Word *object)
{
    STORE_AT(*object, HOLE_64(B));
    return false;
}

LIR_OPERATION(CLEAR_FIELD, Word *object)
{
    STORE_AT(*object, 0);
    return false;
}

/* References */

LIR_OPERATION(INCREF, Word *object)
{
    Py_INCREF(OBJECT(*object));
    return false;
}

LIR_OPERATION(DECREF_NO_DEALLOC, Word *object)
{
    _Py_DECREF_NO_DEALLOC(OBJECT(*object));
    return false;
}

/* Jumps if the reference count reaches zero. */
LIR_OPERATION(RELEASE, Word *object)
{
    __builtin_assume(*object != 0);
    return _PyObject_DecrementCount(OBJECT(*object));
}

LIR_OPERATION(COUNT)
{
    ++*ADDRESS(size_t, A);
    return false;
}

LIR_OPERATION(COUNT_DOWN)
{
    return --*ADDRESS(int, A) < 0;
}

/* Tests */

/* Clang would store the zero that it infers in the register again. */
static inline Py_ALWAYS_INLINE bool
is_zero(Word word)
{
#ifdef __x86_64__
    bool result;
    __asm__("testq %1, %1" : "=@ccz"(result) : "r"(word));
    return result;
#else
    return word == 0;
#endif
}

LIR_OPERATION(SET_FLAG)
{
    *ADDRESS(bool, A) = true;
    return false;
}

LIR_OPERATION(IF_REFERENCE_COUNT_IS, Word *object)
{
    return Py_REFCNT(OBJECT(*object)) == HOLE_16(A);
}

LIR_OPERATION(IF_NULL, Word *word)
{
    return is_zero(*word);
}

LIR_OPERATION(IF_NOT_NULL, Word *word)
{
    return !is_zero(*word);
}

LIR_OPERATION(IF_IS, Word *word)
{
    return *word == HOLE_64(A);
}

LIR_OPERATION(IF_IS_NOT, Word *word)
{
    return *word != HOLE_64(A);
}

LIR_OPERATION(IF_TYPE_IS_NOT, Word *object)
{
    return Py_TYPE(OBJECT(*object)) != ADDRESS(PyTypeObject, A);
}

LIR_OPERATION(IF_FIELD_IS_NOT, Word *object)
{
    return LOAD_AT(*object) != HOLE_64(B);
}

LIR_OPERATION(IF_FIELD_IS_SET, Word *object)
{
    return LOAD_AT(*object) != 0;
}

LIR_OPERATION(IF_SLOT_IS_NOT)
{
    return LOAD_AT(*frame) != HOLE_64(B);
}

LIR_OPERATION(IF_MEMORY_IS_NOT)
{
    return *ADDRESS(Word, A) != HOLE_64(B);
}

LIR_OPERATION(IF_FLAG_IS_CLEAR)
{
    return !*ADDRESS(bool, A);
}

/* B has the number of words, and in its low byte that of calls. */
SHARED_OPERATION(IF_STACK_LIMIT_IS_REACHED)
{
    Word request = HOLE_32(B);
    return !_PyJit_HasStackSpace(tstate, request >> 8, (uint8_t)request);
}

LIR_OPERATION(IF_INTERRUPTED)
{
    return _Py_eval_breaker_bit_is_set(tstate, _PY_EVAL_EVENTS_MASK);
}

LIR_OPERATION(IF_VALUES_ARE_INVALID, Word *object)
{
    return !_PyObject_InlineValues(OBJECT(*object))->valid;
}

LIR_OPERATION(IF_HAS_DICT, Word *object)
{
    return _PyObject_ManagedDictPointer(OBJECT(*object))->dict != NULL;
}

/* Sets flag A, and jumps if it was clear. */
LIR_OPERATION(TEST_AND_SET)
{
    bool *flag = ADDRESS(bool, A);
    bool was_clear = !*flag;
    *flag = true;
    return was_clear;
}
