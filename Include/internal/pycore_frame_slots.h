/* The type of a frame's locals and stack items, and its accessors.

   In CPython 3.13 a slot is an object pointer; later versions tag it. No
   accessor changes a reference count. */

#ifndef Py_INTERNAL_FRAME_SLOTS_H
#define Py_INTERNAL_FRAME_SLOTS_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

#include "pycore_frame.h"

typedef PyObject *_PyFrameSlot;

static_assert(__builtin_types_compatible_p(
                  __typeof__(((_PyInterpreterFrame *)0)->localsplus[0]),
                  _PyFrameSlot),
              "_PyFrameSlot differs from an element of localsplus");

/* Returns NULL for an empty slot. */
static inline Py_ALWAYS_INLINE PyObject *
_PyFrameSlot_AsObject(_PyFrameSlot slot)
{
    return slot;
}

static inline Py_ALWAYS_INLINE _PyFrameSlot
_PyFrameSlot_FromObject(PyObject *op)
{
    return op;
}

static inline Py_ALWAYS_INLINE PyObject *
_PyFrame_LoadSlot(const _PyInterpreterFrame *frame, Py_ssize_t index)
{
    return _PyFrameSlot_AsObject(frame->localsplus[index]);
}

/* Steals `value`, and does not release the slot's previous object. */
static inline Py_ALWAYS_INLINE void
_PyFrame_StoreSlot(_PyInterpreterFrame *frame, Py_ssize_t index,
                   PyObject *value)
{
    frame->localsplus[index] = _PyFrameSlot_FromObject(value);
}

static inline Py_ALWAYS_INLINE void
_PyFrame_PushObject(_PyInterpreterFrame *frame, PyObject *value)
{
    _PyFrame_StackPush(frame, _PyFrameSlot_FromObject(value));
}

static inline Py_ALWAYS_INLINE PyObject *
_PyFrame_PopObject(_PyInterpreterFrame *frame)
{
    return _PyFrameSlot_AsObject(_PyFrame_StackPop(frame));
}

/* The slots as an array of objects, for vectorcalls and bulk operations. With
   tagged slots, the callers of these two need a converted copy. */
static inline Py_ALWAYS_INLINE PyObject **
_PyFrame_GetObjects(_PyInterpreterFrame *frame)
{
    return frame->localsplus;
}

/* The end of that array, by frame->stacktop. */
static inline Py_ALWAYS_INLINE PyObject **
_PyFrame_GetObjectsEnd(_PyInterpreterFrame *frame)
{
    return frame->localsplus + frame->stacktop;
}

/* For machine code, which addresses a slot from the start of its frame. */
static inline size_t
_PyFrame_GetSlotOffset(int index)
{
    return offsetof(_PyInterpreterFrame, localsplus) +
           index * sizeof(_PyFrameSlot);
}

#endif /* !Py_INTERNAL_FRAME_SLOTS_H */
