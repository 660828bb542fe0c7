/* The immediates of a stencil are called A, B and C. Each use produces a
   relocation in one instruction, which the emitter patches. An offset is a
   multiple of 8 below 32768. The shared variant of an operation gets A and B
   as arguments instead. */

enum {
    is_shared,
    shared_A = 0,
    shared_B = 0,
    shared_C = 0
};
#define HOLE_64(hole) (is_shared ? shared_##hole : PATCHED_64(hole))
#define HOLE_32(hole) (is_shared ? shared_##hole : PATCHED_32(hole))
#define HOLE_16(hole) (is_shared ? shared_##hole : PATCHED_16(hole))

#define HOLE_ASM(type, ...)  \
    __extension__({          \
        type hole_value;     \
        __asm__ __VA_ARGS__; \
        hole_value;          \
    })
#define HOLE_OUT(type, text) HOLE_ASM(type, (text : "=r"(hole_value)))
#define HOLE_LOAD(type, class, text, base) \
    HOLE_ASM(type,                         \
             volatile(text : "=" class(hole_value) : "r"(base) : "memory"))
#define HOLE_STORE(class, text, base, value) \
    __asm__ volatile(text : : class(value), "r"(base) : "memory")

#if defined(__x86_64__)

#  define PATCHED_64(hole) HOLE_OUT(intptr_t, "movabsq $_JIT_" #hole ", %0")
#  define PATCHED_32(hole) HOLE_OUT(intptr_t, "movq $_JIT_" #hole ", %0")
#  define PATCHED_16(hole) HOLE_OUT(intptr_t, "movl $_JIT_" #hole ", %k0")
#  define LOAD_AT(base) HOLE_LOAD(intptr_t, "r", "movq _JIT_A(%1), %0", base)
#  define STORE_AT(base, value) \
      HOLE_STORE("re", "movq %0, _JIT_A(%1)", base, (intptr_t)(value))
#  define SPILL_LOAD(type, class, text) \
      HOLE_ASM(type, volatile(text : "=" class(hole_value) : : "memory"))
#  define RELOAD_WORD() SPILL_LOAD(intptr_t, "r", "movq _JIT_B(%%rip), %0")
#  define RELOAD_DOUBLE() SPILL_LOAD(double, "x", "movsd _JIT_B(%%rip), %0")
#  define SAVE_WORD(value) \
      __asm__ volatile("movq %0, _JIT_B(%%rip)" : : "r"(value) : "memory")
#  define SAVE_DOUBLE(value) \
      __asm__ volatile("movsd %0, _JIT_B(%%rip)" : : "x"(value) : "memory")

#elif defined(__aarch64__)

#  define MOVE_16(hole) "movz %0, #:abs_g0_nc:_JIT_" #hole "\n\t"
#  define MOVE_32(hole) MOVE_16(hole) "movk %0, #:abs_g1_nc:_JIT_" #hole "\n\t"
#  define PATCHED_64(hole)                                             \
      HOLE_OUT(intptr_t,                                               \
               MOVE_32(hole) "movk %0, #:abs_g2_nc:_JIT_" #hole "\n\t" \
                             "movk %0, #:abs_g3:_JIT_" #hole)
#  define PATCHED_32(hole) \
      ((intptr_t)(int32_t)HOLE_OUT(intptr_t, MOVE_32(hole)))
#  define PATCHED_16(hole) HOLE_OUT(intptr_t, MOVE_16(hole))
#  define LOAD_AT(base) \
      HOLE_LOAD(intptr_t, "r", "ldr %0, [%1, #:lo12:_JIT_A]", base)
#  define STORE_AT(base, value) \
      HOLE_STORE("rZ", "str %x0, [%1, #:lo12:_JIT_A]", base, (intptr_t)(value))
#  define SPILL_PAGE HOLE_OUT(intptr_t, "adrp %0, _JIT_B")
#  define RELOAD_WORD() \
      HOLE_LOAD(intptr_t, "r", "ldr %0, [%1, #:lo12:_JIT_B]", SPILL_PAGE)
#  define RELOAD_DOUBLE() \
      HOLE_LOAD(double, "w", "ldr %d0, [%1, #:lo12:_JIT_B]", SPILL_PAGE)
#  define SAVE_WORD(value) \
      HOLE_STORE("r", "str %0, [%1, #:lo12:_JIT_B]", SPILL_PAGE, value)
#  define SAVE_DOUBLE(value) \
      HOLE_STORE("w", "str %d0, [%1, #:lo12:_JIT_B]", SPILL_PAGE, value)

#endif
