/* The memory that compiled code works in. Its contents are dead while
   arbitrary code runs, so nested calls and all threads share it. */

#ifndef Py_JIT_IR_SPILL_AREA_H
#define Py_JIT_IR_SPILL_AREA_H

/* A location is a word register, a float register or a spill, in that order.
 */
#define JIT_CLASS_REGISTERS 8
#define JIT_REGISTERS (2 * JIT_CLASS_REGISTERS)
#define JIT_LOCATIONS 208
#define JIT_ARGUMENTS 40

typedef union {
    PyObject *object;
    int64_t integer;
    double float_value;
} _PyJitWord;

typedef struct {
    /* Registers are saved here when code exits a trace or calls a helper. */
    _PyJitWord locations[JIT_LOCATIONS];
    PyObject *arguments[JIT_ARGUMENTS];
    /* The exit that is being taken. */
    struct _PyJitExit *exit;
    /* Where a trace that is optimized for size resumes after a deallocation
       that needs no exit. */
    uintptr_t resume_address;
} _PyJitSpillArea;

extern Py_LOCAL_SYMBOL _PyJitSpillArea _PyJit_SpillArea;

#endif /* !Py_JIT_IR_SPILL_AREA_H */
