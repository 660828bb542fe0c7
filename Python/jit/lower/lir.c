/* Emits one LIR instruction, after a range check of its immediates. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

/* The ranges of immediates that every target can encode. See holes.h. */
typedef enum {
    RANGE_64,
    RANGE_32,
    RANGE_16,
    RANGE_OFFSET,
} ImmediateRange;

static bool
is_in_range(intptr_t immediate, ImmediateRange range)
{
    switch (range) {
        case RANGE_32:
            return immediate == (int32_t)immediate;
        case RANGE_16:
            return immediate == (uint16_t)immediate;
        case RANGE_OFFSET:
            return (immediate & ~(intptr_t)0x7ff8) == 0;
        default:
            return true;
    }
}

void
_PyLower_EmitInstruction(Lowering *l, _PyJitLirOpcode operation, int first,
                         int second, _PyJitLirInstruction instruction)
{
    static const uint8_t ranges[][3] = {
#  define JIT_LIR_OPERATION(name, first, second, a, b, c, sharing) \
      {RANGE_##a, RANGE_##b, RANGE_##c},
#  define JIT_LIR_STENCIL JIT_LIR_OPERATION
#  include "pycore_jit_lir_operations.h"
    };
    if (!is_in_range((intptr_t)instruction.a, ranges[operation][0]) ||
        !is_in_range((intptr_t)instruction.b, ranges[operation][1]) ||
        !is_in_range(instruction.c, ranges[operation][2]))
    {
        _PyJit_AbortCompilation(l->compilation, REASON_VALUE_OUT_OF_RANGE);
    }
    instruction.stencil = STENCIL_INDEX(operation, first, second);
    _PyJit_Emit(&l->out, instruction);
}

#endif /* _Py_JIT */
