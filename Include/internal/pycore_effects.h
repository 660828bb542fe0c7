/* What a bytecode or a uop can do. The cases generator derives these bits from
   Tools/cases_generator/effects_table.py and writes them to
   _PyOpcode_Effects[] and _PyUop_Effects[]. A set bit means "may"; a clear bit
   means "never". Stores to the heap are not described. */

#ifndef Py_INTERNAL_EFFECTS_H
#define Py_INTERNAL_EFFECTS_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

/* Sets an exception or jumps to an error label. */
#define EFFECT_CAN_RAISE (1 << 0)

/* Runs arbitrary code and then continues, for a reason other than a
   release. */
#define EFFECT_ESCAPES (1 << 1)

/* Drops a reference to an object of unknown type, on any path. The finalizer
   that this may run can do anything. */
#define EFFECT_RELEASES (1 << 2)

/* Makes or grows an object. */
#define EFFECT_ALLOCATES (1 << 3)

/* Uses the running frame (its locals, constants, names, globals, or stack
   beyond the declared items) or the thread's stack of frames. */
#define EFFECT_READS_FRAME (1 << 4)

/* Stores to a frame's localsplus, or makes another frame the running one. */
#define EFFECT_WRITES_LOCALS (1 << 5)

#define EFFECT_ALL ((1 << 6) - 1)

/* Exported for the _opcode module. Accepts any number. */
PyAPI_FUNC(int) _PyEffects_OpcodeCanRaise(int opcode);

#ifdef Py_DEBUG

/* The debug build's check that a uop has only its declared effects:

       _PyEffectsCheck check = _PyEffects_Begin(tstate, effects);
       ... the uop ...
       _PyEffects_End(tstate, check, "_NAME");

   All state is in the value, so an exit may skip _PyEffects_End(), and then
   goes unchecked. The value travels in registers and nothing takes its
   address, so a stencil can keep it. */
typedef struct {
    uint8_t effects;
    uint16_t containers; /* The young generation's count, which may wrap. */
    uint32_t uops;       /* How many uops this thread has begun. */
    uintptr_t locals;    /* A digest of the running frame's locals. */
} _PyEffectsCheck;

PyAPI_FUNC(_PyEffectsCheck) _PyEffects_Begin(PyThreadState *tstate,
                                             uint8_t effects);

/* Aborts, naming the uop, if it did something that its effects rule out. */
PyAPI_FUNC(void) _PyEffects_End(PyThreadState *tstate, _PyEffectsCheck check,
                                const char *uop);

/* Effects that every uop is taken to lack. Tests set this to see an abort. */
PyAPI_DATA(uint8_t) _PyEffects_Withheld;

#endif /* Py_DEBUG */

#endif /* !Py_INTERNAL_EFFECTS_H */
