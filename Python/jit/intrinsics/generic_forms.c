/* Compiles the generic form of each uop from jit_cases.c.h. */

#include "Python.h"

#ifdef _Py_JIT

#  include "opcode.h"
#  include "pycore_call.h"
#  include "pycore_ceval.h"
#  include "pycore_cell.h"
#  include "pycore_dict.h"
#  include "pycore_emscripten_signal.h"
#  include "pycore_floatobject.h"
#  include "pycore_function.h"
#  include "pycore_intrinsics.h"
#  include "jit/intrinsics/generic_forms.h"
#  include "jit/intrinsics/intrinsics.h"
#  include "pycore_list.h"
#  include "pycore_long.h"
#  include "pycore_moduleobject.h"
#  include "pycore_opcode_metadata.h"
#  include "pycore_opcode_utils.h"
#  include "pycore_pyerrors.h"
#  include "pycore_range.h"
#  include "pycore_setobject.h"
#  include "pycore_sliceobject.h"
#  include "pycore_tuple.h"

#  include "ceval_macros.h"

#  define TIER_TWO 2

#  undef CURRENT_OPERAND
#  undef DEOPT_IF
#  undef GOTO_ERROR
#  undef LOAD_IP
#  undef STAT_INC

#  pragma GCC diagnostic ignored "-Wunused-but-set-variable"

typedef PyObject **StackPointer;

#  ifdef Py_DEBUG
#    define BEGIN_CHECK(name)   \
        _PyEffectsCheck check = \
            _PyEffects_Begin(tstate, _PyJit_GetUopEffects(name))
#    define END_CHECK(text) _PyEffects_End(tstate, check, text)
#  else
#    define BEGIN_CHECK(name) (void)0
#    define END_CHECK(text) (void)0
#  endif

#  define BEGIN_UOP(name)                                             \
      StackPointer _PyJit_Uop##name(                                  \
          PyThreadState *tstate, _PyInterpreterFrame *frame,          \
          PyObject **stack_pointer, int oparg, uintptr_t uop_operand, \
          uintptr_t uop_operand2)                                     \
      {                                                               \
          frame->stacktop = -1;                                       \
          BEGIN_CHECK(name);
#  define END_UOP(name, enters_frame, polls)              \
      END_CHECK(#name);                                   \
      if (enters_frame) {                                 \
          _PyFrame_SetStackPointer(frame, stack_pointer); \
      }                                                   \
      if ((polls) && _PyJit_HasUrgentEvent(tstate) &&     \
          _Py_HandlePending(tstate) != 0)                 \
      {                                                   \
          ERROR_NO_POP();                                 \
      }                                                   \
      return stack_pointer;                               \
      }
/* A uop reads its operand before it changes anything. It exits if the operand
   does not fit, and so is never recorded with one that would be truncated. */
#  define CURRENT_OPERAND(bits)                   \
      __extension__({                             \
        EXIT_IF(uop_operand >> ((bits) - 1) > 1); \
        uop_operand;                              \
      })
#  define CURRENT_OPERAND2() uop_operand2
#  define EXIT_IF(condition)                    \
      if (__builtin_expect(!!(condition), 0)) { \
          return UOP_EXITED;                    \
      }
#  define DEOPT_IF EXIT_IF
#  define RAISE_AFTER_POPPING(count)                                \
      do {                                                          \
          _PyFrame_SetStackPointer(frame, stack_pointer - (count)); \
          return NULL;                                              \
      } while (0)
#  define ERROR_NO_POP() RAISE_AFTER_POPPING(0)
#  define GOTO_ERROR(label) ERROR_NO_POP()
#  define LOAD_IP(offset) ((void)0)
#  define STAT_INC(opcode, name) ((void)0)

#  define _PyEval_FrameClearAndPop _PyJit_ClearAndPopFrame

#  include "jit_cases.c.h"

#endif /* _Py_JIT */
