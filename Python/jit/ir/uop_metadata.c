/* Accessors for the generated uop tables. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/ir/uop.h"

#  define NEED_OPCODE_METADATA
#  include "pycore_uop_metadata.h"
#  undef NEED_OPCODE_METADATA

int
_PyJit_GetUopTraits(int opcode)
{
    static const uint8_t table[MAX_UOP_ID + 1] = {
#  define UOP(name, traits, popped, pushed) [name] = (traits),
#  include "pycore_jit_uop_metadata.h"
#  undef UOP
    };
    return table[opcode];
}

void
_PyJit_GetStackEffect(const _PyJitUop *uop, int *popped, int *pushed)
{
    int oparg = uop->oparg;
    *popped = *pushed = 0;
    switch (uop->opcode) {
#  define UOP(name, traits, inputs, outputs)                          \
      case name:                                                      \
          *popped = (inputs);                                         \
          *pushed = (outputs);                                        \
          (void)#name; /* Tells clang-tidy that no case is a copy. */ \
          break;
#  include "pycore_jit_uop_metadata.h"
#  undef UOP
    }
}

uint8_t
_PyJit_GetUopEffects(int opcode)
{
    return _PyUop_Effects[opcode];
}

bool
_PyJit_MayEscape(const _PyJitUop *uop)
{
    return !(uop->flags & UOP_LOWERED) &&
           (_PyUop_Effects[uop->opcode] & (EFFECT_ESCAPES | EFFECT_RELEASES));
}

const char *
_PyUOpName(int opcode)
{
    static const char *const names[MAX_UOP_ID + 1] = {
#  define UOP(name, traits, popped, pushed) [name] = #name,
#  include "pycore_jit_uop_metadata.h"
#  undef UOP
    };
    if (opcode < 0 || opcode > MAX_UOP_ID) {
        return NULL;
    }
    return names[opcode] ? names[opcode] : _PyOpcode_uop_name[opcode];
}

#endif /* _Py_JIT */
