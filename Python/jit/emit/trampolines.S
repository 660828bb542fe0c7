/* The calls between C and machine code, and their unwind information.

   The interpreter calls _PyJit_RunCode(), which saves its registers and calls
   the first stencil. Stencils end in tail calls, and use the frame pointer
   register for nothing but frame records. A function that can run arbitrary
   code is called through a trampoline:

       interpreter -> _PyJit_RunCode -> stencil -> trampoline -> function

   A trampoline's unwind information names the interpreter as its caller. An
   unwinder that starts in the function therefore needs no information about
   machine code, and finds only addresses that belong to a loaded object.
   Extensions that classify their callers with backtrace() and dladdr() depend
   on that. The chain of frame records is complete, for profilers that follow
   it. A trampoline also pins its caller; see executor/activations.c.

   The recorder runs under _PyJit_RunCode() too; see record/uop_trampoline.S.

   _PyJit_RunCode() has two frame records. The inner one stands in for that of
   a stencil that has none, so that one rule unwinds every address of machine
   code (base/unwind.c) and no unwinder skips the saved registers.

   The registers of machine code are the arguments of preserve_none:

                 tstate  frame  w0 ... w7                        scratch
       x86-64    r12     r13    r14 r15 rdi rsi rdx rcx r8 r9    r11 rax
       AArch64   x20     x21    x22 ... x28 x0                   x1  x2

   A uop's trampoline passes w4 to w7 as its last four arguments. It returns
   with the zero flag set if the uop exits. After an error it leaves machine
   code. The validating variant does so too if any executor was invalidated
   during the uop, so that its caller needs no check. */

#ifdef _Py_JIT

#include "jit/base/unwind_macros.inc"
#include "jit/emit/trampolines.h"

    .text

#if defined(__x86_64__)

/* From the inner frame record. */
#define ACTIVATION 16

begin_function _PyJit_RunCode
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    describe_saved_registers
    push %rdi
    lea 1f(%rip), %rax
    push %rax
1:  push %rbp
    mov %rsp, %rbp
    .cfi_def_cfa_offset ENTRY_FRAME_SIZE
    mov %rsi, %r12
    mov %rdx, %r13
    call *(%rdi)
    mov 24(%rsp), %r15
    mov 32(%rsp), %r14
    mov 40(%rsp), %r13
    mov 48(%rsp), %r12
    mov 56(%rsp), %rbx
    mov 64(%rsp), %rbp
    .cfi_def_cfa %rsp, ENTRY_FRAME_SIZE
    add $(ENTRY_FRAME_SIZE - 8), %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
end_function _PyJit_RunCode

.macro save_words
    mov %r14, _PyJit_SpillArea(%rip)
    mov %r15, _PyJit_SpillArea + 8(%rip)
    mov %rdi, _PyJit_SpillArea + 16(%rip)
    mov %rsi, _PyJit_SpillArea + 24(%rip)
    mov %rdx, _PyJit_SpillArea + 32(%rip)
    mov %rcx, _PyJit_SpillArea + 40(%rip)
    mov %r8, _PyJit_SpillArea + 48(%rip)
    mov %r9, _PyJit_SpillArea + 56(%rip)
.endm

/* Clobbers rbx and r10. */
.macro pin_caller_and_push_record
    mov ACTIVATION(%rbp), %rbx
    mov (%rsp), %r10
    mov %r10, OFFSET_OF_PINNED(%rbx)
    push %rbp
    mov %rsp, %rbp
    define_cfa_from_chain 1
    push %rbp /* for alignment */
.endm

.macro pop_record
    leave
    define_cfa_from_chain 0
.endm

/* Returns rax from machine code, inside a function that it called. */
.macro leave_machine_code
    pop %r10
    ret
.endm

begin_stub _PyJit_ReturnedStub
    mov $ASM_EXIT_RETURNED, %eax
    ret
end_stub _PyJit_ReturnedStub

/* The exit is in rax. See executor/exit_copies.h for the lookup. */
begin_stub _PyJit_ExitStub
    mov %eax, %r11d
    and $EXIT_BUCKET_MASK, %r11d
    lea _PyJit_ExitCopies - OFFSET_OF_NEXT_COPY(%rip), %r10
    add %r10, %r11
1:  mov OFFSET_OF_NEXT_COPY(%r11), %r11
    test %r11, %r11
    jz 2f
    cmp (%r11), %rax
    jne 1b
    lea OFFSET_OF_COPIED_EXIT(%r11), %rax
    mov OFFSET_OF_SIDE_TRACE(%r11), %r11
    test %r11, %r11
    jz 2f
    jmp *%r11
2:  save_words
.irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movsd %xmm\number, _PyJit_SpillArea + 64 + 8 * \number(%rip)
.endr
    ret
end_stub _PyJit_ExitStub

/* The object is in r11, and the exit in rax. Preserves the word registers. */
begin_stub _PyJit_DeallocationStub
    save_words
    pin_caller_and_push_record
    mov %r11, %rdi
    mov %rax, %rsi
    mov %r12, %rdx
    call _PyJit_Deallocate@PLT
    pop_record
    test %rax, %rax
    jnz 1f
    mov _PyJit_SpillArea + 16(%rip), %rdi
    mov _PyJit_SpillArea + 24(%rip), %rsi
    mov _PyJit_SpillArea + 32(%rip), %rdx
    mov _PyJit_SpillArea + 40(%rip), %rcx
    mov _PyJit_SpillArea + 48(%rip), %r8
    mov _PyJit_SpillArea + 56(%rip), %r9
    ret
1:  leave_machine_code
end_stub _PyJit_DeallocationStub

.macro define_trampoline name, function, exit_kind=0
begin_stub \name
    pin_caller_and_push_record
.if \exit_kind
    mov _PyJit_InvalidationCount(%rip), %ebx
.endif
    mov %r12, %rdi
    mov %r13, %rsi
    call \function@PLT
    pop_record
    mov OFFSET_OF_CURRENT_FRAME(%r12), %r13
.if \exit_kind
    cmp _PyJit_InvalidationCount(%rip), %ebx
    jne 3f
.endif
1:  cmp $1, %rax
    jb 2f
    ret
2:  mov $ASM_EXIT_ERROR, %eax
    leave_machine_code
.if \exit_kind
3:  cmp $1, %rax
    jbe 1b
    mov %rax, _PyJit_SpillArea(%rip)
    mov $\exit_kind, %eax
    leave_machine_code
.endif
end_stub \name
.endm

#elif defined(__aarch64__)

#define ACTIVATION 176

.macro save_pair first, second, offset
    stp \first, \second, [sp, \offset]
.endm

.macro restore_pair first, second, offset
    ldp \first, \second, [sp, \offset]
.endm

.macro load_address register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
.endm

/* Machine code does not preserve x30, so it returns through these stubs. */
begin_function _PyJit_RunCode
    .cfi_startproc
    sub sp, sp, ENTRY_FRAME_SIZE
    .cfi_def_cfa_offset ENTRY_FRAME_SIZE
    for_each_saved_pair save_pair
    .cfi_remember_state
    describe_saved_registers
    add x29, sp, 16
    .cfi_def_cfa x29, ENTRY_FRAME_SIZE - 16
    adr x30, 1f
    stp x29, x30, [sp]
1:  mov x29, sp
    .cfi_def_cfa_offset ENTRY_FRAME_SIZE
    str x0, [sp, ACTIVATION]
    mov x20, x1
    mov x21, x2
    ldr x9, [x0]
    blr x9
.Lafter_machine_code:
    .cfi_def_cfa_register sp
    for_each_saved_pair restore_pair
    .cfi_restore_state
    add sp, sp, ENTRY_FRAME_SIZE
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
end_function _PyJit_RunCode

/* Leaves the address of the spill area in x19. */
.macro save_words
    load_address x19, _PyJit_SpillArea
    stp x22, x23, [x19]
    stp x24, x25, [x19, 16]
    stp x26, x27, [x19, 32]
    stp x28, x0, [x19, 48]
.endm

/* Clobbers x9. */
.macro pin_caller_and_push_record
    ldr x9, [x29, ACTIVATION]
    str x30, [x9, OFFSET_OF_PINNED]
    stp x29, x30, [sp, -16]!
    mov x29, sp
    define_cfa_from_chain 1
.endm

.macro pop_record
    ldp x29, x30, [sp], 16
    define_cfa_from_chain 0
.endm

/* Returns x0 from machine code. */
.macro leave_machine_code
    adr x30, .Lafter_machine_code
    ret
.endm

begin_stub _PyJit_ReturnStub
    leave_machine_code
end_stub _PyJit_ReturnStub

begin_stub _PyJit_ReturnedStub
    mov x0, ASM_EXIT_RETURNED
    leave_machine_code
end_stub _PyJit_ReturnedStub

/* The exit is in x2. See executor/exit_copies.h for the lookup. */
begin_stub _PyJit_ExitStub
    load_address x9, _PyJit_ExitCopies
    and x1, x2, EXIT_BUCKET_MASK
    add x1, x9, x1
    sub x1, x1, OFFSET_OF_NEXT_COPY
1:  ldr x1, [x1, OFFSET_OF_NEXT_COPY]
    cbz x1, 2f
    ldr x9, [x1]
    cmp x9, x2
    b.ne 1b
    add x2, x1, OFFSET_OF_COPIED_EXIT
    ldr x1, [x1, OFFSET_OF_SIDE_TRACE]
    cbz x1, 2f
    br x1
2:  save_words
    stp d0, d1, [x19, 64]
    stp d2, d3, [x19, 80]
    stp d4, d5, [x19, 96]
    stp d6, d7, [x19, 112]
    mov x0, x2
    leave_machine_code
end_stub _PyJit_ExitStub

/* The object is in x1, and the exit in x2. Preserves the word registers. */
begin_stub _PyJit_DeallocationStub
    save_words
    pin_caller_and_push_record
    mov x0, x1
    mov x1, x2
    mov x2, x20
    bl _PyJit_Deallocate
    pop_record
    cbnz x0, 1f
    ldr x0, [x19, 56]
    ret
1:  leave_machine_code
end_stub _PyJit_DeallocationStub

.macro define_trampoline name, function, exit_kind=0
begin_stub \name
    pin_caller_and_push_record
.if \exit_kind
    load_address x22, _PyJit_InvalidationCount
    ldr w19, [x22]
.endif
    mov x5, x0
    mov x0, x20
    mov x1, x21
    mov x2, x26
    mov x3, x27
    mov x4, x28
    bl \function
    pop_record
    ldr x21, [x20, OFFSET_OF_CURRENT_FRAME]
.if \exit_kind
    ldr w9, [x22]
    cmp w9, w19
    b.ne 3f
.endif
1:  cmp x0, 1
    b.lo 2f
    ret
2:  mov x0, ASM_EXIT_ERROR
    leave_machine_code
.if \exit_kind
3:  cmp x0, 1
    b.ls 1b
    load_address x19, _PyJit_SpillArea
    str x0, [x19]
    mov x0, \exit_kind
    leave_machine_code
.endif
end_stub \name
.endm

#endif

.macro define_trampolines uop
    define_trampoline _PyJit_Trampoline\uop, _PyJit_Uop\uop
.ifc \uop, _POP_FRAME
    define_trampoline _PyJit_ValidatingTrampoline\uop, _PyJit_Uop\uop, ASM_EXIT_RETURNED
.else
    define_trampoline _PyJit_ValidatingTrampoline\uop, _PyJit_Uop\uop, ASM_EXIT_INVALIDATED
.endif
.endm

#define UOP(name, ...) define_trampolines name
#include "pycore_jit_uop_metadata.h"

#endif /* _Py_JIT */

    .section .note.GNU-stack, "", %progbits
