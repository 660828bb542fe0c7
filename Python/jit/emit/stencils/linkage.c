/* LIR operations that call or leave machine code. emit/trampolines.S describes
   the registers and the stubs. */

#ifdef __x86_64__
#  define SELECT(x86_64, aarch64) x86_64
#else
#  define SELECT(x86_64, aarch64) aarch64
#endif
#define MOVE_A_TO(register)                                                     \
    "movz " register ", #:abs_g0_nc:_JIT_A\n"                                   \
                     "movk " register ", #:abs_g1_nc:_JIT_A\n"                  \
                                      "movk " register ", #:abs_g2_nc:_JIT_A\n" \
                                                       "movk " register ", #:abs_g3:_JIT_A\n"

/* Exits. A is the exit. */

ASSEMBLY(RETURN)
{
    __asm__(SELECT("movabsq $_JIT_A, %rax\nretq",
                   MOVE_A_TO("x0") "b _PyJit_ReturnStub"));
}

/* Saves the registers, for the exit's snapshot. */
ASSEMBLY(EXIT)
{
    __asm__(SELECT("movabsq $_JIT_A, %rax\njmp _PyJit_ExitStub",
                   MOVE_A_TO("x2") "b _PyJit_ExitStub"));
}

LIR_OPERATION(SET_DEAD_OBJECT, Word *object)
{
    __asm__ volatile(SELECT("movq %0, %%r11", "mov x1, %0")
                     :
                     : "r"(*object)
                     : SELECT("r11", "x1"));
    return false;
}

/* Follows SET_DEAD_OBJECT. It clobbers the float registers. */
ASSEMBLY(DEALLOCATE)
{
    __asm__(SELECT("movabsq $_JIT_A, %rax\ncallq _PyJit_DeallocationStub",
                   MOVE_A_TO("x2") "bl _PyJit_DeallocationStub"));
}

/* Calls */

#define CALL_PARAMETERS \
    NARROW, Word w0, Word w1, Word w2, Word w3, Word w4, Word w5, Word w6
typedef Word Callee(Word, Word, Word, Word, Word);
Callee _JIT_A;
CONVENTION _PyJitExit *
    call_continue(CALL_PARAMETERS) __asm__("_JIT_CALL_CONTINUE");

/* Calls A with w2 to w6, and leaves the result in w2. It preserves only w0
   and w1. */
STENCIL(CALL, CALL_PARAMETERS)
{
    w2 = SELECT(_JIT_A, ADDRESS(Callee, A))(w2, w3, w4, w5, w6);
    Word any = __builtin_nondeterministic_value(w3);
    __attribute__((musttail)) return call_continue(tstate, frame, w0, w1, w2,
                                                   any, any, any, any);
}

/* emit/assembler.c expands generic uops and shared operations to the rest. */

ASSEMBLY(CALL_TRAMPOLINE)
{
    __asm__(SELECT("callq _JIT_A", MOVE_A_TO("x9") "blr x9"));
}

ASSEMBLY(SET_SHARED_A)
{
    __asm__(SELECT("movabsq $_JIT_A, %r11", MOVE_A_TO("x1")));
}

ASSEMBLY(SET_SHARED_B)
{
    __asm__(SELECT("movabsq $_JIT_A, %rax", MOVE_A_TO("x2")));
}

ASSEMBLY(CALL_SHARED)
{
    __asm__(SELECT("callq _JIT_A", "bl _JIT_A"));
}

ASSEMBLY(IF_ZERO_FLAG)
{
    __asm__(SELECT("je _JIT_TARGET", "b.eq _JIT_TARGET"));
}

/* Links */

LIR_OPERATION(JUMP_TO_ADDRESS, Word *address)
{
    __asm__ volatile(SELECT("jmpq *%0", "br %0") : : "r"(*address));
    return false;
}

static inline Py_ALWAYS_INLINE Code *
get_entry(uint32_t offset)
{
    return (Code *)(_PyJit_State.arena.start + offset);
}

/* Jumps to the entry in cell A, or if there is none, to its target. */
STENCIL(LINK, NARROW)
{
    uint32_t offset = *ADDRESS(uint32_t, A);
    if (__builtin_expect(offset == 0, 0)) {
        NARROW_JUMP(_JIT_NARROW_TARGET);
    }
    NARROW_JUMP(get_entry(offset));
}

/* Each trace has a JUMP_TO_ADDRESS of its own, which is easier to predict. */
SHARED_OPERATION(FIND_ENTRY_AFTER_RETURN, Word *to)
{
    uint32_t offset = _PyJit_FindLinkedEntry(*frame, EXIT_RETURNED);
    *to = offset ? (Word)get_entry(offset) : (Word)_PyJit_ReturnedStub;
    return false;
}

/* These two continue if there is no entry. */
#define JUMP_TO_LINKED_ENTRY(kind)                         \
    uint32_t offset = _PyJit_FindLinkedEntry(frame, kind); \
    if (__builtin_expect(offset != 0, 1)) {                \
        NARROW_JUMP(get_entry(offset));                    \
    }                                                      \
    NARROW_JUMP(_JIT_NARROW_CONTINUE)

STENCIL(LINK_AFTER_YIELD, NARROW)
{
    if (_PyJit_IsPropagatingYield(frame)) {
        frame = _PyJit_PropagateYield(tstate, frame);
    }
    JUMP_TO_LINKED_ENTRY(EXIT_YIELDED);
}

STENCIL(LINK_TO_CALLEE, NARROW)
{
    if (_PyJit_IsDelegating(frame)) {
        frame = _PyJit_DelegateSend(tstate, frame);
    }
    JUMP_TO_LINKED_ENTRY(EXIT_CALLED);
}
