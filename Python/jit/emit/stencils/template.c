/* The one translation unit that holds every stencil: a variant of each LIR
   operation for each assignment of its registers. */

#include "Python.h"

#include "jit/emit/trampolines.h"
#include "jit/intrinsics/intrinsics.h"
#include "pycore_long.h"
#include "pycore_obmalloc_fast_paths.h"

#include "holes.h"

typedef intptr_t Word;
typedef double Float;
typedef _PyInterpreterFrame Frame;

#define CONVENTION __attribute__((preserve_none))

/* LIR operations pass every register to their continuation. */
#define REGISTERS(W, R)                                                     \
    W w0, W w1, W w2, W w3, W w4, W w5, W w6, W w7, R r0, R r1, R r2, R r3, \
        R r4, R r5, R r6, R r7
#define WIDE PyThreadState *tstate, Frame *frame, REGISTERS(Word, Float)
#define WIDE_JUMP(target) \
    __attribute__((musttail)) return target(tstate, frame, REGISTERS(, ))
CONVENTION _PyJitExit *wide_continue(WIDE) __asm__("_JIT_CONTINUE");
CONVENTION _PyJitExit *wide_target(WIDE) __asm__("_JIT_TARGET");

/* A shared variant returns to its caller from these two. */
#define SHARED_PARAMETERS WIDE, Word shared_A, Word shared_B
#define ANY_WORD __builtin_nondeterministic_value(shared_A)
#define SHARED_JUMP(target)                                               \
    __attribute__((musttail)) return target(tstate, frame, REGISTERS(, ), \
                                            ANY_WORD, ANY_WORD)
CONVENTION _PyJitExit *
    shared_continue(SHARED_PARAMETERS) __asm__("_JIT_SHARED_CONTINUE");
CONVENTION _PyJitExit *
    shared_target(SHARED_PARAMETERS) __asm__("_JIT_SHARED_TARGET");

/* No register is live where a trace starts. */
#define NARROW PyThreadState *tstate, Frame *frame
#define NARROW_JUMP(target) \
    __attribute__((musttail)) return target(tstate, frame)
typedef CONVENTION _PyJitExit *Code(NARROW);
Code _JIT_NARROW_CONTINUE, _JIT_NARROW_TARGET;

/* LIR operations, from which lowering builds machine code.

   A LIR_OPERATION has at most two register operands, and preserves all other
   registers. It returns true to jump to its target. One whose name starts with
   IF has no side effect. A SHARED_OPERATION is also compiled as a subroutine,
   which the traces of a large program call. A STENCIL is a whole
   function, and an ASSEMBLY has only an __asm__ statement. holes.h explains A,
   B and C. */

#define LIR_OPERATION(name, ...)                                     \
    static inline __attribute__((always_inline)) bool body_##name(   \
        bool is_shared, Word shared_A, Word shared_B, Frame **frame, \
        PyThreadState *tstate __VA_OPT__(, ) __VA_ARGS__)
#define SHARED_OPERATION LIR_OPERATION
#define STENCIL(name, ...) CONVENTION _PyJitExit *lir_##name##_0_0(__VA_ARGS__)
#define ASSEMBLY(name) __attribute__((naked)) void lir_##name##_0_0(void)

#define OBJECT(word) ((PyObject *)(word))
#define ADDRESS(type, hole) ((type *)HOLE_64(hole))
/* A function that all traces share, and that preserves their registers. */
#define SUBROUTINE static Py_NO_INLINE __attribute__((preserve_all))

#include "data.c"
#include "numbers.c"
#include "objects.c"
#include "deallocation.c"
#include "control.c"
#include "linkage.c"

#define OPERAND_WORD(number) , &w##number
#define OPERAND_FLOAT(number) , &r##number
#define OPERAND_NONE(number)

#define RUN_BODY(JUMP, prefix, name, first, second, i, j, ...) \
    if (__builtin_expect(body_##name(__VA_ARGS__, &frame,      \
                                     tstate OPERAND_##first(i) \
                                         OPERAND_##second(j)), \
                         0))                                   \
    {                                                          \
        JUMP(prefix##_target);                                 \
    }                                                          \
    JUMP(prefix##_continue)
#define DEFINE_INLINE(name, first, second, i, j)                           \
    CONVENTION _PyJitExit *lir_##name##_##i##_##j(WIDE)                    \
    {                                                                      \
        RUN_BODY(WIDE_JUMP, wide, name, first, second, i, j, false, 0, 0); \
    }
#define DEFINE_SHARED(name, first, second, i, j)                        \
    DEFINE_INLINE(name, first, second, i, j)                            \
    CONVENTION _PyJitExit *shared_##name##_##i##_##j(SHARED_PARAMETERS) \
    {                                                                   \
        RUN_BODY(SHARED_JUMP, shared, name, first, second, i, j, true,  \
                 shared_A, shared_B);                                   \
    }
#define DEFINE_SHARED_A DEFINE_SHARED
#define DEFINE_SHARED_B DEFINE_SHARED
#define DEFINE_SHARED_A_B DEFINE_SHARED
#define VARIANT(j, sharing, name, first, second, i) \
    DEFINE_##sharing(name, first, second, i, j)

/* A macro cannot use itself, so each of the two loops has its own. */
#define INNER_NONE(...) VARIANT(0, __VA_ARGS__)
#define INNER_WORD(...)     \
    VARIANT(0, __VA_ARGS__) \
    VARIANT(1, __VA_ARGS__) \
    VARIANT(2, __VA_ARGS__) \
    VARIANT(3, __VA_ARGS__) \
    VARIANT(4, __VA_ARGS__) \
    VARIANT(5, __VA_ARGS__) VARIANT(6, __VA_ARGS__) VARIANT(7, __VA_ARGS__)
#define INNER_FLOAT INNER_WORD
#define OUTER_NONE(inner, ...) inner(__VA_ARGS__, 0)
#define OUTER_WORD(inner, ...)                                            \
    inner(__VA_ARGS__, 0) inner(__VA_ARGS__, 1) inner(__VA_ARGS__, 2)     \
        inner(__VA_ARGS__, 3) inner(__VA_ARGS__, 4) inner(__VA_ARGS__, 5) \
            inner(__VA_ARGS__, 6) inner(__VA_ARGS__, 7)
#define OUTER_FLOAT OUTER_WORD

#define JIT_LIR_OPERATION(name, first, second, a, b, c, sharing) \
    OUTER_##first(INNER_##second, sharing, name, first, second)
#define JIT_LIR_STENCIL(...)
#include "pycore_jit_lir_operations.h"
