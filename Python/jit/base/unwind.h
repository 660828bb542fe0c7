/* Unwinding through machine code (Python/jit/base/unwind.c,
 * emit/trampolines.S). */

#ifndef Py_JIT_BASE_UNWIND_H
#define Py_JIT_BASE_UNWIND_H

#include <stdbool.h>

#ifdef __x86_64__
#  define JIT_ELF_MACHINE EM_X86_64
#else
#  define JIT_ELF_MACHINE EM_AARCH64
#endif

/* An .eh_frame section for one range of machine code, followed by its
   .eh_frame_hdr section. Every address in it is relative. */
typedef struct {
    struct {
        uint32_t length;
        uint32_t id;
        uint8_t version;
        char augmentation[sizeof("zR")];
        uint8_t code_alignment;
        uint8_t data_alignment;
        uint8_t return_address_register;
        uint8_t augmentation_length;
        uint8_t address_encoding;
        uint8_t instructions[7];
    } cie;
    struct {
        uint32_t length;
        uint32_t cie_distance;
        int32_t code_offset;
        uint32_t code_size;
        /* No augmentation data, and three DW_CFA_nop. */
        uint32_t zero;
    } fde;
    uint32_t terminator;
    struct {
        uint8_t version;
        uint8_t encodings[3];
        int32_t eh_frame_offset;
        uint32_t entry_count;
        int32_t code_offset;
        int32_t fde_offset;
    } header;
} _PyJitUnwindTable;

/* `code_offset` is the address of the code minus that of the table. */
_PyJitUnwindTable _PyJit_BuildUnwindTable(int32_t code_offset,
                                          uint32_t code_size);

/* Declares that `size` bytes at `start` are machine code. Each call has the
   same `start` and a larger `size`. */
void _PyJit_RegisterCodeRange(const unsigned char *start, size_t size);

/* Adds `size` bytes of padding after each allocation of code. No effect
   after the first allocation (base/code_memory.c). */
void _PyJit_SetCodePadding(size_t size);

#endif /* !Py_JIT_BASE_UNWIND_H */
