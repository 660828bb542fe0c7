/* The generic form of each uop, as a C function that the recorder and machine
   code both call (intrinsics/generic_forms.c). */

#ifndef Py_JIT_INTRINSICS_GENERIC_FORMS_H
#define Py_JIT_INTRINSICS_GENERIC_FORMS_H

#include "jit/ir/uop.h"

#define UOP_EXITED ((PyObject **)1)

/* Returns the stack pointer of the frame that is then current, UOP_EXITED, or
   NULL after an error. It leaves the stacktop of a running frame at -1, so
   that the collector does not traverse the stack of a generator. */
typedef PyObject **_PyJitUopFunction(PyThreadState *tstate,
                                     _PyInterpreterFrame *frame,
                                     PyObject **stack_pointer, int oparg,
                                     uintptr_t operand, uintptr_t operand2);

#define UOP(name, ...) _PyJitUopFunction _PyJit_Uop##name;
#include "pycore_jit_uop_metadata.h"
#undef UOP

#endif /* !Py_JIT_INTRINSICS_GENERIC_FORMS_H */
