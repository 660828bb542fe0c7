/* The slots of types, which traces assume (executor/type_slots.c). */

#ifndef Py_JIT_EXECUTOR_TYPE_SLOTS_H
#define Py_JIT_EXECUTOR_TYPE_SLOTS_H

#include <stdbool.h>

void _PyJit_RecordBuiltinSlots(void);
/* May be called under any GIL. */
void _PyJit_NoteBuiltinTypeChange(void);
bool _PyJit_AreBuiltinSlotsIntact(void);
/* Whether each slot of `type` that the special method `name` maps to calls
   that method, or, unless `base` is NULL, is the implementation in `base`.
   An extension can replace a slot without changing the method. */
bool _PyJit_HasStandardSlots(PyTypeObject *type, PyObject *name,
                             PyTypeObject *base);

#endif /* !Py_JIT_EXECUTOR_TYPE_SLOTS_H */
