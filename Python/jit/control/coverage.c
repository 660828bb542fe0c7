/* Counts the instructions that the interpreter runs, for PYTHON_JIT_COVERAGE.

   Every entry of its dispatch table is redirected to ENTER_EXECUTOR, which no
   code contains. So the interpreter pays nothing while the option is off. */

#include "Python.h"

#ifdef _Py_JIT

#  include "opcode.h"
#  include "jit/base/state.h"
#  include "pycore_jit_entry.h"

#  define OPCODE_COUNT 256

static void *original_targets[OPCODE_COUNT];

void
_PyJit_RedirectDispatch(void **targets)
{
    if (_PyJit_State.options.coverage && original_targets[NOP] == NULL) {
        memcpy(original_targets, targets, sizeof(original_targets));
        for (int opcode = 0; opcode < OPCODE_COUNT; opcode++) {
            targets[opcode] = targets[ENTER_EXECUTOR];
        }
    }
}

void *
_PyJit_CountInterpretedBytecode(int opcode)
{
    JIT_COUNT(interpreted_bytecodes);
    return original_targets[opcode];
}

#endif /* _Py_JIT */
