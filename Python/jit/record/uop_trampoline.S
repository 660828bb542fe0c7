/* The recorder runs under _PyJit_RunCode(), as machine code does, and calls
   each uop through this trampoline. Its unwind information names the
   interpreter as its caller. See emit/trampolines.S.

   Its arguments are the uop's, but the second points to three words: the uop's
   function, its second argument, and the inner record of _PyJit_RunCode(). */

#ifdef _Py_JIT

#include "jit/base/unwind_macros.inc"

    .text

#if defined(__x86_64__)

begin_function _PyJit_CallUopThroughTrampoline
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push 16(%rsi)
    push (%rsi)
    define_cfa_from_chain 1, -8
    describe_saved_registers
    mov 8(%rsi), %rsi
    call *(%rsp)
    leave
    .cfi_def_cfa %rsp, 8
.irp register, %rbp, %rbx, %r12, %r13, %r14, %r15
    .cfi_restore \register
.endr
    ret
    .cfi_endproc
end_function _PyJit_CallUopThroughTrampoline

#elif defined(__aarch64__)

begin_function _PyJit_CallUopThroughTrampoline
    .cfi_startproc
    .cfi_remember_state
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    ldr x9, [x1, 16]
    str x9, [sp, 16]
    define_cfa_from_chain 1, 16
    describe_saved_registers
    ldp x9, x1, [x1]
    blr x9
    ldp x29, x30, [sp], 32
    .cfi_restore_state
    ret
    .cfi_endproc
end_function _PyJit_CallUopThroughTrampoline

#endif

#endif /* _Py_JIT */

    .section .note.GNU-stack, "", %progbits
