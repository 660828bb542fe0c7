/* What control/dispatch.c offers besides the entry points that
   pycore_jit_entry.h declares. */

#ifndef Py_JIT_CONTROL_DISPATCH_H
#define Py_JIT_CONTROL_DISPATCH_H

#include <stdbool.h>
#include "pycore_frame.h"

/* Whether machine code is running `frame`, the thread's topmost. */
bool _PyJit_IsActive(_PyInterpreterFrame *frame);

#endif /* !Py_JIT_CONTROL_DISPATCH_H */
