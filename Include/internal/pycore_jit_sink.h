/* Lets a compiled generator pass its items to a built-in consumer, such as
   sum() or list(), without being suspended.

   While the consumer waits for the next item, a sink on its C stack points to
   its partial result. A trace updates that in place of a yield if the consumer
   would run no arbitrary code and ask for another item. */

#ifndef Py_INTERNAL_JIT_SINK_H
#define Py_INTERNAL_JIT_SINK_H

#include "pycore_frame.h"

/* The comments say what `result` and `detail` point to. */
typedef enum {
    SINK_ANY,
    SINK_ALL,
    SINK_INT_SUM,   /* A Py_ssize_t. */
    SINK_FLOAT_SUM, /* A double, and its compensation. */
    SINK_MINIMUM,   /* Two variables that each own the item, or are NULL. */
    SINK_MAXIMUM,
    SINK_LIST,  /* The list. */
    SINK_SET,   /* The set. */
    SINK_TUPLE, /* The tuple, and the index of its first empty item. */
} _PyJitSinkKind;

typedef struct {
    _PyJitSinkKind kind;
    void *result;
    void *detail;
} _PyJitSink;

/* Only coroutines and asynchronous generators have another use for this
   field. */
#define JIT_SINK_FIELD(generator) \
    (((PyGenObject *)(generator))->gi_origin_or_finalizer)

/* `frame` belongs to a generator. Returns NULL if it has no sink. */
static inline const _PyJitSink *
_PyJit_GetSink(_PyInterpreterFrame *frame)
{
    return (const _PyJitSink *)JIT_SINK_FIELD(_PyFrame_GetGenerator(frame));
}

#ifdef _Py_JIT

/* Returns next(iterator), by `advance`. The sink may get items first. */
static inline Py_ALWAYS_INLINE PyObject *
_PyJit_NextWithSink(iternextfunc advance, PyObject *iterator,
                    _PyJitSinkKind kind, void *result, void *detail)
{
    if (!PyGen_CheckExact(iterator) ||
        ((PyGenObject *)iterator)->gi_frame_state >= FRAME_EXECUTING)
    {
        return advance(iterator);
    }
    _PyJitSink sink = {kind, result, detail};
    JIT_SINK_FIELD(iterator) = (PyObject *)&sink;
    PyObject *item = advance(iterator);
    JIT_SINK_FIELD(iterator) = NULL;
    return item;
}

#else
#  define _PyJit_NextWithSink(advance, iterator, ...) advance(iterator)
#endif

#endif /* !Py_INTERNAL_JIT_SINK_H */
