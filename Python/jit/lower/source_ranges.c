/* Records which machine code belongs to which instruction, for profiles. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/lower/lowering.h"

void
_PyLower_BeginSourceRange(Lowering *l, const _PyJitUop *marker)
{
    _PyJitCompilation *compilation = l->compilation;
    _PyJitSourceRange *range = _PyJit_AllocateTemporary(
        compilation,
        sizeof(*range) + l->state.frame_count * sizeof(range->frames[0]));
    *range = (_PyJitSourceRange){compilation->last_source_range, marker,
                                 (uint32_t)l->out.sections[HOT].size,
                                 (uint32_t)l->out.sections[COLD].size,
                                 l->state.frame_count};
    for (int i = 0; i < range->frame_count; i++) {
        range->frames[i].code = l->state.frames[i].code;
        range->frames[i].instr = l->state.frames[i].instr;
    }
    compilation->last_source_range = range;
    compilation->source_range_count++;
}

#endif /* _Py_JIT */
