/* Bounds the C stack that the JIT adds to a thread's.

   Each activation of machine code or of the recorder uses C stack, and may
   call Python code through C where the interpreter would not. So their nesting
   is limited, and deeper calls stay in the interpreter. The levels of C
   recursion that such calls use do not count against the limit. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/c_stack.h"
#  include "opcode.h"
#  include "pycore_interp.h"
#  include "pycore_jit_entry.h"
#  include "pycore_opcode_metadata.h"

/* A thread may have one deep activation per this many bytes of stack. */
#  define STACK_BYTES_PER_ACTIVATION (64 << 10)
/* A debug build has larger C frames, and a lower Py_C_RECURSION_LIMIT. */
#  define MAX_DEEP_ACTIVATIONS Py_MIN(128, Py_C_RECURSION_LIMIT / 16)
/* A nested interpreter loop takes two levels of C recursion or more. */
#  define MAX_ACTIVATIONS (JIT_SHALLOW_LEVELS / 2 + MAX_DEEP_ACTIVATIONS)
/* The stack usage of recording and compilation, with a margin. */
#  define STACK_BYTES_TO_RECORD (48 << 10)
/* The levels of C recursion of an interpreter loop and a tp_call. */
#  define LEVELS_PER_NESTED_CALL 3

typedef struct {
    uintptr_t lowest_address;
    /* Zero until the stack has been measured. */
    int deep_activation_limit;
    int deep_activation_count;
} ThreadStack;

static _Thread_local ThreadStack thread_stack;

static ThreadStack *
get_thread_stack(void)
{
    if (thread_stack.deep_activation_limit == 0) {
        pthread_attr_t attributes;
        void *lowest = NULL;
        size_t size = SIZE_MAX;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            (void)pthread_attr_getstack(&attributes, &lowest, &size);
            pthread_attr_destroy(&attributes);
        }
        thread_stack.lowest_address = (uintptr_t)lowest;
        thread_stack.deep_activation_limit = (int)Py_MIN(
            1 + size / STACK_BYTES_PER_ACTIVATION, MAX_DEEP_ACTIVATIONS);
    }
    return &thread_stack;
}

bool
_PyJit_MayAddDeepActivation(void)
{
    const ThreadStack *stack = get_thread_stack();
    return stack->deep_activation_count < stack->deep_activation_limit;
}

void
_PyJit_CountDeepActivations(int change)
{
    thread_stack.deep_activation_count += change;
}

bool
_PyJit_HasStackToRecord(void)
{
    /* On a stack that a coroutine library made, the difference is large. */
    return (uintptr_t)__builtin_frame_address(0) -
               get_thread_stack()->lowest_address >=
           STACK_BYTES_TO_RECORD;
}

/* Whether a specialized form of the current instruction pushes a frame. */
static bool
may_call_inline(_PyInterpreterFrame *frame)
{
    int opcode = _PyOpcode_Deopt[frame->instr_ptr->op.code];
    return opcode == BINARY_SUBSCR || opcode == CALL || opcode == FOR_ITER ||
           opcode == LOAD_ATTR || opcode == SEND;
}

/* The interpreter's calls count too, because it does not specialize the
   instructions that machine code runs. */
int
_PyJit_GetRecursionCredit(PyThreadState *tstate)
{
    int call_count = 0;
    for (_PyInterpreterFrame *frame = tstate->current_frame;
         frame != NULL && call_count < MAX_ACTIVATIONS &&
         tstate->interp->optimizer != NULL;
         frame = frame->previous)
    {
        call_count += frame->owner == FRAME_OWNED_BY_CSTACK &&
                      frame->previous != NULL &&
                      may_call_inline(frame->previous);
    }
    return call_count * LEVELS_PER_NESTED_CALL;
}

#endif /* _Py_JIT */
