/* The stencils, and their copying and patching (Python/jit.c). */

#ifndef Py_JIT_EMIT_STENCILS_H
#define Py_JIT_EMIT_STENCILS_H

#include "jit/executor/executor.h"

typedef enum {
#define JIT_LIR_OPERATION(name, ...) LIR_##name,
#define JIT_LIR_STENCIL JIT_LIR_OPERATION
#include "pycore_jit_lir_operations.h"
#undef JIT_LIR_OPERATION
#undef JIT_LIR_STENCIL
    LIR_OPCODE_COUNT
} _PyJitLirOpcode;

/* The indices below these stand for generic uops. */
#define STENCIL_INDEX(opcode, first, second)                            \
    (MAX_UOP_ID + 1 +                                                   \
     ((opcode) * JIT_CLASS_REGISTERS + (first)) * JIT_CLASS_REGISTERS + \
     (second))

/* Zero means no label. */
typedef int _PyJitLabel;

typedef struct {
    uintptr_t a;
    uintptr_t b;
    int c;
    _PyJitLabel target;
    int stencil;
} _PyJitLirInstruction;

typedef struct {
    size_t size;
    /* The address of the 32-bit offset of a jump to the target, or NULL. */
    unsigned char *branch;
} _PyJitCopiedStencil;

/* A stencil may write this many bytes beyond its size. */
#define JIT_STENCIL_SLACK 32

size_t _PyJit_GetStencilSize(const _PyJitLirInstruction *instruction);
/* Writes to `buffer` the code that is to run at `address`. */
_PyJitCopiedStencil _PyJit_CopyStencil(const _PyJitLirInstruction *instruction,
                                       unsigned char *buffer,
                                       unsigned char *address,
                                       unsigned char *target);
/* Returns the subroutine of a SHARED_OPERATION, or NULL if it cannot be
   written. */
unsigned char *_PyJit_GetSharedVariant(int stencil);
/* Repeats the event of each piece of shared code, for a new listener. */
void _PyJit_ReportAllSharedCode(void);
/* Makes the code that takes `exit` jump to `destination` instead. */
bool _PyJit_PatchExit(const _PyJitExit *exit, unsigned char *destination);

/* Writes the code that traces share, once. False if the system refuses
   executable memory; a later call tries again. */
bool _PyJit_PrepareToEmit(void);

#endif /* !Py_JIT_EMIT_STENCILS_H */
