/* The spill area, which machine code addresses directly. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/ir/spill_area.h"

_PyJitSpillArea _PyJit_SpillArea;

#endif /* _Py_JIT */
