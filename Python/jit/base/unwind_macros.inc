/* Assembler macros that describe the stack frame of _PyJit_RunCode(). See
   emit/trampolines.S. */

#define DW_CFA_def_cfa_expression 0x0f
#define DW_OP_deref 0x06
#define DW_OP_plus_uconst 0x23
#define DW_OP_breg(number) (0x70 + (number))

#if defined(__x86_64__)
#define ENTRY_FRAME_SIZE 80
#define FRAME_POINTER_NUMBER 6
#elif defined(__aarch64__)
#define ENTRY_FRAME_SIZE 192
#define FRAME_POINTER_NUMBER 29
#endif

.macro begin_function name
    .p2align 4
    .globl \name
    .hidden \name
    .type \name, %function
\name:
.endm

.macro end_function name
    .size \name, . - \name
.endm

/* Declares the interpreter the caller. The inner record of _PyJit_RunCode()
   is `load_count` loads away from the frame pointer plus `offset`. */
.macro define_cfa_from_chain load_count, offset=0
    .cfi_escape DW_CFA_def_cfa_expression, 5 + \load_count
    .cfi_escape DW_OP_breg(FRAME_POINTER_NUMBER), \offset & 0x7f
    .rept \load_count
    .cfi_escape DW_OP_deref
    .endr
    .cfi_escape DW_OP_plus_uconst, ENTRY_FRAME_SIZE | 0x80, ENTRY_FRAME_SIZE >> 7
.endm

/* A function that machine code calls or jumps to. */
.macro begin_stub name
    begin_function \name
    .cfi_startproc
    describe_saved_registers
    define_cfa_from_chain 0
.endm

.macro end_stub name
    .cfi_endproc
    end_function \name
.endm

#if defined(__x86_64__)

.macro describe_saved_registers
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    .cfi_offset %r14, -48
    .cfi_offset %r15, -56
.endm

#elif defined(__aarch64__)

/* Applies a macro to each pair of callee-saved registers. */
.macro for_each_saved_pair operation
    \operation x29, x30, 16
    \operation x19, x20, 32
    \operation x21, x22, 48
    \operation x23, x24, 64
    \operation x25, x26, 80
    \operation x27, x28, 96
    \operation d8, d9, 112
    \operation d10, d11, 128
    \operation d12, d13, 144
    \operation d14, d15, 160
.endm

.macro describe_pair first, second, offset
    .cfi_offset \first, \offset - ENTRY_FRAME_SIZE
    .cfi_offset \second, \offset + 8 - ENTRY_FRAME_SIZE
.endm

.macro describe_saved_registers
    for_each_saved_pair describe_pair
.endm

#endif
