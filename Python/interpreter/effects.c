/* Effects at run time: the can-raise query, and the debug build's checks. */

#include "Python.h"
#include "pycore_effects.h"
#include "pycore_frame_slots.h"
#include "pycore_interp.h"
#include "pycore_opcode_metadata.h"

int
_PyEffects_OpcodeCanRaise(int opcode)
{
    /* The interpreter raises SystemError at an opcode that it does not know.
     */
    if (opcode < 0 || (size_t)opcode >= Py_ARRAY_LENGTH(_PyOpcode_Effects)) {
        return 1;
    }
    return (_PyOpcode_Effects[opcode] & EFFECT_CAN_RAISE) != 0;
}

#ifdef Py_DEBUG

/* A bound keeps the check's cost constant in functions with many locals. */
#  define EFFECTS_CHECKED_LOCALS 8

/* Arbitrary code can do anything, so with these only raising can be
   checked. */
#  define EFFECTS_ARBITRARY_CODE (EFFECT_ESCAPES | EFFECT_RELEASES)

uint8_t _PyEffects_Withheld = 0;

/* Python code that runs inside a uop shows as a change of this count. */
static _Py_thread_local uint32_t effects_uops_begun = 0;

/* Rises when a container is allocated and falls when one is freed, unless a
   free list serves it. */
static inline Py_ALWAYS_INLINE uint16_t
effects_count_containers(PyThreadState *tstate)
{
    return (uint16_t)tstate->interp->gc.generations[0].count;
}

static inline Py_ALWAYS_INLINE uintptr_t
effects_digest_locals(PyThreadState *tstate)
{
    _PyInterpreterFrame *frame = tstate->current_frame;
    uintptr_t digest = (uintptr_t)frame;
    if (frame != NULL && frame->owner != FRAME_OWNED_BY_CSTACK) {
        int count = ((PyCodeObject *)frame->f_executable)->co_nlocalsplus;
        for (int i = Py_MIN(count, EFFECTS_CHECKED_LOCALS); i > 0; i--) {
            digest =
                (digest * 31) + (uintptr_t)_PyFrame_LoadSlot(frame, i - 1);
        }
    }
    return digest;
}

_PyEffectsCheck
_PyEffects_Begin(PyThreadState *tstate, uint8_t effects)
{
    effects &= (uint8_t)~_PyEffects_Withheld;
    int keeps_locals =
        !(effects & (EFFECTS_ARBITRARY_CODE | EFFECT_WRITES_LOCALS));
    return (_PyEffectsCheck){
        .effects = effects,
        .containers = effects_count_containers(tstate),
        .uops = ++effects_uops_begun,
        .locals = keeps_locals ? effects_digest_locals(tstate) : 0,
    };
}

/* Returns a description of the undeclared effect that the uop had, or NULL. */
static inline Py_ALWAYS_INLINE const char *
effects_find_violation(PyThreadState *tstate, _PyEffectsCheck check)
{
    if (tstate->current_exception != NULL) {
        /* The other effects say nothing of what raising takes. */
        return check.effects & EFFECT_CAN_RAISE ? NULL
                                                : "raised without CAN_RAISE";
    }
    if (check.effects & EFFECTS_ARBITRARY_CODE) {
        return NULL;
    }
    if (check.uops != effects_uops_begun) {
        return "ran arbitrary code without ESCAPES or RELEASES";
    }
    int growth =
        (int16_t)(effects_count_containers(tstate) - check.containers);
    if (growth < 0) {
        return "freed an object without RELEASES";
    }
    if (growth > 0 && !(check.effects & EFFECT_ALLOCATES)) {
        return "made an object without ALLOCATES";
    }
    if (!(check.effects & EFFECT_WRITES_LOCALS) &&
        check.locals != effects_digest_locals(tstate))
    {
        return "changed a local without WRITES_LOCALS";
    }
    return NULL;
}

void
_PyEffects_End(PyThreadState *tstate, _PyEffectsCheck check, const char *uop)
{
    const char *violation = effects_find_violation(tstate, check);
    if (violation != NULL) {
        /* Reporting the error may run Python code. */
        _PyEffects_Withheld = 0;
        _Py_FatalErrorFormat(__func__, "%s %s", uop, violation);
    }
}

#endif /* Py_DEBUG */
