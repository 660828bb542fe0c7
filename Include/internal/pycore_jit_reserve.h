/* The emergency reserve (Python/jit/base/reserve.c), and its hooks in the
   functions of the object and memory domains, which are no-ops in a build
   with no JIT.
 */

#ifndef Py_INTERNAL_JIT_RESERVE_H
#define Py_INTERNAL_JIT_RESERVE_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

#ifdef _Py_JIT

#  include <stdbool.h>

#  define JIT_RESERVE_BYTES (512 << 10)
/* A trace defers at most this many bytes of allocations between two polls of
   the eval breaker. A loop may pass one poll after the reserve is first used.
 */
#  define JIT_MAX_DEFERRED_BYTES (192 << 10)

extern Py_LOCAL_SYMBOL char _PyJit_Reserve[JIT_RESERVE_BYTES];

static inline bool
_PyJit_IsInReserve(const void *block)
{
    return (uintptr_t)block - (uintptr_t)_PyJit_Reserve < JIT_RESERVE_BYTES;
}

/* Between these two calls, the thread's allocations do not fail. The second
   returns whether any came from the reserve. */
void _PyJit_OpenReserve(void);
bool _PyJit_CloseReserve(void);
/* Nothing may be compiled while this is false. */
bool _PyJit_HasReserve(void);

/* Returns zeroed memory, or NULL unless the thread has opened the reserve. */
void *_PyJit_AllocateFromReserve(size_t size);
void _PyJit_FreeToReserve(void);
/* Reallocates a block of the reserve with the domain's `allocate`. */
void *_PyJit_MoveFromReserve(void *block, size_t size,
                             void *(*allocate)(size_t));

static inline void *
_PyJit_OrReserve(void *block, size_t size)
{
    return block != NULL ? block : _PyJit_AllocateFromReserve(size);
}

#  define JIT_FREE_IF_IN_RESERVE(block) \
      if (_PyJit_IsInReserve(block)) {  \
          _PyJit_FreeToReserve();       \
          return;                       \
      }
#  define JIT_MOVE_IF_IN_RESERVE(block, size, allocate)           \
      if (_PyJit_IsInReserve(block)) {                            \
          return _PyJit_MoveFromReserve(block, size, (allocate)); \
      }

#else
#  define _PyJit_OrReserve(block, size) (block)
#  define JIT_FREE_IF_IN_RESERVE(block) ((void)0)
#  define JIT_MOVE_IF_IN_RESERVE(block, size, allocate) ((void)0)
#endif

#endif /* !Py_INTERNAL_JIT_RESERVE_H */
