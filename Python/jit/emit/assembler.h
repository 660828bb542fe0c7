/* Lays out a sequence of LIR instructions (emit/assembler.c). */

#ifndef Py_JIT_EMIT_ASSEMBLER_H
#define Py_JIT_EMIT_ASSEMBLER_H

#include "jit/emit/stencils.h"

/* The hot section comes first, and does not fall through into the cold one. */
enum {
    HOT,
    COLD
};

typedef struct {
    _PyJitCompilation *compilation;
    /* The hot section calls shared variants, as the cold one always does. */
    bool uses_shared_variants;
    int section;
    /* The hot section's instructions, before they are expanded. */
    _PyJitListedStencil *listing;
    int listing_count;
    int listing_capacity;
    struct {
        _PyJitLirInstruction *instructions;
        int count;
        int capacity;
        size_t size;
    } sections[2];
    /* A label is an offset in a section, or an address. */
    struct _PyJitLabelPosition {
        int section;
        uintptr_t offset;
        /* Of the first jump to it; see _PyJitCopiedStencil. */
        unsigned char *branch;
    } *labels;
    int label_count;
    int label_capacity;
    unsigned char *code;
} _PyJitAssembler;

/* A generic uop's `a` is set if its trampoline is to validate the executor. */
void _PyJit_Emit(_PyJitAssembler *assembler, _PyJitLirInstruction instruction);
_PyJitLabel _PyJit_NewLabel(_PyJitAssembler *assembler);
/* Binds `label` to the next instruction that is emitted. */
void _PyJit_BindLabel(_PyJitAssembler *assembler, _PyJitLabel label);
/* Only a LIR operation that always jumps may use this. */
_PyJitLabel _PyJit_NewLabelAtAddress(_PyJitAssembler *assembler,
                                     unsigned char *address);

/* Writes the code to executable memory, and stores its extent in `trace`. */
void _PyJit_Assemble(_PyJitAssembler *assembler, _PyJitTrace *trace);
unsigned char *_PyJit_GetLabelAddress(_PyJitAssembler *assembler,
                                      _PyJitLabel label);
/* Stores in `exit` the addresses that _PyJit_PatchExit() writes to. */
void _PyJit_LocateExit(_PyJitAssembler *assembler, _PyJitExit *exit,
                       _PyJitLabel label);

const char *_PyJit_GetStencilName(int stencil);

#endif /* !Py_JIT_EMIT_ASSEMBLER_H */
