/* The entry points of emit/trampolines.S, and the constants that it shares
   with C. */

#ifndef Py_JIT_EMIT_TRAMPOLINES_H
#define Py_JIT_EMIT_TRAMPOLINES_H

#define OFFSET_OF_CURRENT_FRAME 72
#define OFFSET_OF_PINNED 8
#define OFFSET_OF_NEXT_COPY 8
#define OFFSET_OF_SIDE_TRACE 16
#define OFFSET_OF_COPIED_EXIT 24
/* Of an exit's address, giving its bucket's offset in _PyJit_ExitCopies. */
#define EXIT_BUCKET_MASK 0x7ff8
#define ASM_EXIT_RETURNED 5
#define ASM_EXIT_ERROR 8
#define ASM_EXIT_INVALIDATED 10

#ifndef __ASSEMBLER__

#  include "jit/executor/exit_copies.h"
#  include "pycore_jit_entry.h"

static_assert(
    OFFSET_OF_CURRENT_FRAME == offsetof(PyThreadState, current_frame) &&
        OFFSET_OF_PINNED == offsetof(_PyJitActivation, pinned) &&
        offsetof(_PyJitActivation, code) == 0 &&
        offsetof(_PyJitExitCopy, original) == 0 &&
        OFFSET_OF_NEXT_COPY == offsetof(_PyJitExitCopy, next) &&
        OFFSET_OF_SIDE_TRACE == offsetof(_PyJitExitCopy, side_trace) &&
        OFFSET_OF_COPIED_EXIT == offsetof(_PyJitExitCopy, exit) &&
        EXIT_BUCKET_MASK == (JIT_EXIT_COPY_BUCKETS - 1) * sizeof(void *) &&
        offsetof(_PyJitSpillArea, locations) == 0 &&
        ASM_EXIT_RETURNED == EXIT_RETURNED && ASM_EXIT_ERROR == EXIT_ERROR &&
        ASM_EXIT_INVALIDATED == EXIT_INVALIDATED,
    "trampolines.S has an outdated constant");

/* None of these follows the C calling convention. */
void _PyJit_ReturnStub(void);
void _PyJit_ReturnedStub(void);
void _PyJit_ExitStub(void);
void _PyJit_DeallocationStub(void);

#  define UOP(name, ...)                  \
      void _PyJit_Trampoline##name(void); \
      void _PyJit_ValidatingTrampoline##name(void);
#  include "pycore_jit_uop_metadata.h"
#  undef UOP

#endif

#endif /* !Py_JIT_EMIT_TRAMPOLINES_H */
