/* How compiled code represents the interpreter's state at one point.

   Lowering keeps one snapshot up to date, and each exit has a copy of it.
   A reference in a slot, in a field of a virtual object or among the pending
   releases is deferred: ob_refcnt is updated only when it can be observed. */

#ifndef Py_JIT_IR_SNAPSHOT_H
#define Py_JIT_IR_SNAPSHOT_H

#include "pycore_frame_slots.h"
#include "jit/ir/compilation.h"

/* An index of `values`. In a slot, zero means that the item is in the
   materialized frame, and that nothing is known of it. */
typedef uint16_t _PyJitValueId;

typedef enum {
    VALUE_UNUSED,
    VALUE_NULL,
    VALUE_OBJECT,
    VALUE_NUMBER,  /* An int or float that is not boxed yet. */
    VALUE_VIRTUAL, /* An object that is not materialized yet. */
    VALUE_SCRATCH, /* A temporary word of one uop. */
} _PyJitValueKind;

/* A value can be available as a pointer, as a raw number, or as both. */
enum {
    BOXED,
    RAW
};

#define NO_LOCATION 255

#define FACT_MAYBE_NULL 1
/* It is borrowed, and valid only until an item is removed from a container. */
#define FACT_BORROWED_FROM_MUTABLE 2
#define FACT_VALUES_VALID 4
#define FACT_NO_DICT 8

typedef struct {
    PyObject *constant;
    PyTypeObject *type;
    /* Of a plain function. */
    PyCodeObject *code;
    /* The references that the state has to it, and how many of them ob_refcnt
 includes. The last owned one is not released while any reference remains. */
    int16_t reference_count;
    int16_t owned_count;
    /* The slot of the innermost materialized frame that stores it, or -1. */
    int16_t frame_slot;
    /* If it is borrowed, the owned value that keeps it alive, or zero. */
    _PyJitValueId borrow_owner;
    /* Locations, as in _PyJitSpillArea. */
    uint8_t reg[2];
    uint8_t spill[2];
    uint8_t kind : 4;
    uint8_t facts : 4;
    /* Of a virtual object that stock would have tracked: the placeholder that
       follows it in the collector's list, or zero at the end of the list, and
       its rank, from one, by time of creation. See lower/tracking_order.c. */
    uint8_t placeholder;
    uint16_t creation_rank;
} _PyJitValue;

/* The key is an offset, but in a dict it counts keys and values. The fields of
   one owner are listed in the order of their first stores. */
typedef struct {
    _PyJitValueId owner;
    _PyJitValueId value;
    uint16_t key;
} _PyJitField;

/* Its slots are its function and then its localsplus. */
typedef struct {
    PyCodeObject *code;
    _Py_CODEUNIT *instr;
    /* The values that are stored in a materialized frame, if known. */
    _Py_CODEUNIT *stored_instr;
    int16_t stored_top;
    int16_t base;
    int16_t top;
    uint16_t return_offset;
    /* The uop that has guarded its namespaces, as its executor keeps it. */
    const _PyJitUop *namespaces;
} _PyJitFrame;

#define UNKNOWN_TOP (-2)

#define JIT_MAX_VALUES 600
#define JIT_MAX_VIRTUAL_FIELDS 600
#define JIT_MAX_PENDING 200

struct _PyJitSnapshot {
    int16_t frame_count;
    /* The outer frames are materialized. Only the innermost of those can
       differ from its memory. With no frames at all, nothing does. */
    int16_t materialized_frame_count;
    int16_t value_count;
    int16_t field_count;
    int16_t pending_count;
    /* The stack space that is known to be free above the materialized frames.
     */
    int16_t checked_frame_count;
    int32_t checked_stack_words;
    /* A bound on what may be allocated, from the last poll of the eval breaker
       on, where no error can be raised. */
    int32_t deferred_bytes;
    /* Arbitrary code has run since the executor's validity was last checked.
     */
    bool needs_validation;
    /* An operation of unbounded duration may have run since the eval breaker
       was last polled. */
    bool needs_poll;

    _PyJitFrame frames[JIT_MAX_FRAMES];
    /* One with no references is not part of the state. */
    _PyJitValue values[JIT_MAX_VALUES];
    _PyJitValueId slots[JIT_MAX_SLOTS];
    _PyJitField fields[JIT_MAX_VIRTUAL_FIELDS];
    _PyJitValueId pending[JIT_MAX_PENDING];
};

/* Packing (ir/snapshot.c). A packer starts zeroed, and serves one trace. */
typedef struct {
    const uint8_t **log;
    size_t length;
    /* For each array of the state, the word up to which the log covers it. */
    size_t known_until[6];
} _PyJitPacker;

_PyJitPackedSnapshot _PyJit_PackSnapshot(_PyJitCompilation *compilation,
                                         _PyJitPacker *packer,
                                         const _PyJitSnapshot *state);
/* Copies the open log from the workspace to the executor's memory. */
void _PyJit_CloseLog(_PyJitCompilation *compilation, _PyJitPacker *packer);
void _PyJit_UnpackSnapshot(const _PyJitPackedSnapshot *packed,
                           _PyJitSnapshot *state);
/* The result is valid until the next call, or until arbitrary code runs. */
const _PyJitSnapshot *_PyJit_PeekSnapshot(const _PyJitPackedSnapshot *packed);

static inline int
_PyJit_CountSlots(const _PyJitSnapshot *snapshot)
{
    int count = snapshot->frame_count;
    return count ? snapshot->frames[count - 1].top : 0;
}

/* The offset of slot `index` in a materialized frame. */
static inline size_t
_PyJit_GetFrameSlotOffset(int index)
{
    return index == 0 ? offsetof(_PyInterpreterFrame, f_funcobj)
                      : _PyFrame_GetSlotOffset(index - 1);
}

/* Whether `value` needs reference counting. */
static inline bool
_PyJit_IsCounted(const _PyJitValue *value)
{
    return value->kind != VALUE_NULL && value->type != &PyBool_Type &&
           !(value->constant != NULL && _Py_IsImmortal(value->constant));
}

/* Builds the interpreter's state from a snapshot and the saved registers
   (runtime/deoptimize.c). The references that were pending go to `pending`,
   and their number is returned. */
int _PyJit_Deoptimize(PyThreadState *tstate,
                      const _PyJitPackedSnapshot *packed, PyObject **pending);

#endif /* !Py_JIT_IR_SNAPSHOT_H */
