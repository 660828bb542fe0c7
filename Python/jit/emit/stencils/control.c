/* LIR operations on frames. */

LIR_OPERATION(SET_IP)
{
    (*frame)->instr_ptr = ADDRESS(_Py_CODEUNIT, A);
    return false;
}

/* A is a number of bytes. */
LIR_OPERATION(ADVANCE_IP)
{
#ifdef __x86_64__
    __asm__("addq $_JIT_A, %0" : "+m"((*frame)->instr_ptr));
#else
    (*frame)->instr_ptr += HOLE_32(A) / (Word)sizeof(_Py_CODEUNIT);
#endif
    return false;
}

LIR_OPERATION(SET_STACK_TOP)
{
    (*frame)->stacktop = (int)HOLE_16(A);
    return false;
}

LIR_OPERATION(STACK_POINTER, Word *to)
{
#ifdef __x86_64__
    __asm__("leaq _JIT_A(%1), %0" : "=r"(*to) : "r"(*frame));
#else
    *to = (Word)*frame + HOLE_16(A);
#endif
    return false;
}

LIR_OPERATION(PUSH_RESULT, Word *value)
{
    _PyFrame_PushObject(*frame, OBJECT(*value));
    return false;
}

/* `caller_state` has the caller's stacktop in its upper half, and its
   return_offset in the lower. */
static inline Py_ALWAYS_INLINE Frame *
push_frame(PyThreadState *tstate, Frame *caller, Word caller_state,
           PyCodeObject *code, int recursion_cost)
{
    caller->stacktop = (int)(caller_state >> 16);
    caller->return_offset = (uint16_t)caller_state;
    Frame *frame = _PyJit_PushFrame(tstate, caller, code, code->co_framesize,
                                    recursion_cost);
    frame->instr_ptr = _PyCode_CODE(code);
    return frame;
}

/* In these two, B is the caller's state. */
SHARED_OPERATION(PUSH_FRAME, Word *function)
{
    PyObject *callee = OBJECT(*function);
    *frame = push_frame(tstate, *frame, HOLE_32(B),
                        (PyCodeObject *)PyFunction_GET_CODE(callee), 1);
    (*frame)->f_funcobj = callee;
    _PyJit_SetNamespaces(*frame, callee);
    return false;
}

SHARED_OPERATION(PUSH_SHIM)
{
    *frame =
        push_frame(tstate, *frame, HOLE_32(B), ADDRESS(PyCodeObject, A), 0);
    (*frame)->f_funcobj = Py_None;
    return false;
}

SHARED_OPERATION(IF_FRAME_HAS_ESCAPED)
{
    return _PyJit_HasFrameEscaped(tstate, *frame);
}

LIR_OPERATION(POP_FRAME)
{
    tstate->datastack_top = (PyObject **)*frame;
    tstate->py_recursion_remaining += (int)HOLE_16(A);
    *frame = tstate->current_frame = (*frame)->previous;
    return false;
}

/* Generators. `top` is the stack pointer, and the frame state is flushed. */

static inline Py_ALWAYS_INLINE bool
try_to_enter_generator(PyThreadState *tstate, Frame **frame, Word top,
                       int sent_count, Word return_offset)
{
    Frame *resumed = _PyJit_EnterGenerator(
        tstate, *frame, (PyObject **)top, sent_count, (uint16_t)return_offset);
    *frame = resumed ? resumed : *frame;
    return resumed != NULL;
}

/* These two jump if the generator cannot be resumed. A is the return offset.
 */
SHARED_OPERATION(NEXT_IN_GENERATOR, Word *top)
{
    return !try_to_enter_generator(tstate, frame, *top, 0, HOLE_16(A));
}

SHARED_OPERATION(SEND_TO_GENERATOR, Word *top)
{
    return !try_to_enter_generator(tstate, frame, *top, 1, HOLE_16(A));
}

LIR_OPERATION(IF_ORIGINS_ARE_TRACKED)
{
    return tstate->coroutine_origin_tracking_depth != 0;
}

LIR_OPERATION(IF_SINK_IS_NOT)
{
    return !_PyJit_HasSink(*frame, (int)HOLE_16(A));
}

/* Jumps on overflow. */
LIR_OPERATION(ADD_INT_TO_SINK, Word *addend)
{
    return !_PyJit_AddIntToSink(*frame, *addend);
}

LIR_OPERATION(ADD_FLOAT_TO_SINK, Float *addend)
{
    _PyJit_AddFloatToSink(*frame, *addend);
    return false;
}

/* A is the oparg of YIELD_VALUE. */
SHARED_OPERATION(YIELD, Word *top)
{
    PyObject **value = (PyObject **)*top - 1;
    (*frame)->instr_ptr++;
    _PyFrame_SetStackPointer(*frame, value);
    *frame = tstate->current_frame = _PyJit_SuspendGenerator(
        tstate, *frame, FRAME_SUSPENDED + (int)HOLE_16(A));
    _PyFrame_PushObject(*frame, *value);
    return false;
}
