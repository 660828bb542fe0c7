/* Finds the classes that a program creates and discards at a high rate, such
   as one for each record. A guard on such a class fails for the next record,
   and its deallocation invalidates the trace.

   The classes of one name share a leaky bucket, which their deallocations
   fill. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/executor/class_lifetimes.h"

/* In nanoseconds. A bucket loses one deallocation in this time. */
#  define DRAIN_INTERVAL ((PyTime_t)5000000)
/* In deallocations. A collection deallocates many classes at once. */
#  define SHORT_LIVED_LEVEL 64
#  define BUCKET_CAPACITY 512

/* The time at which each bucket will be empty. */
static PyTime_t drain_times[1024];

static PyTime_t *
get_drain_time(PyTypeObject *type)
{
    Py_hash_t hash =
        PyUnicode_Type.tp_hash(((PyHeapTypeObject *)type)->ht_name);
    return &drain_times[(size_t)hash % Py_ARRAY_LENGTH(drain_times)];
}

/* A class whose creation failed may have no name. */
static bool
is_named_class(PyTypeObject *type)
{
    return (type->tp_flags & Py_TPFLAGS_HEAPTYPE) &&
           ((PyHeapTypeObject *)type)->ht_name != NULL;
}

void
_PyJit_CountClassDeallocation(PyTypeObject *type)
{
    if (is_named_class(type)) {
        PyTime_t now, *drain_time = get_drain_time(type);
        (void)PyTime_MonotonicRaw(&now);
        *drain_time = Py_MIN(Py_MAX(*drain_time, now) + DRAIN_INTERVAL,
                             now + BUCKET_CAPACITY * DRAIN_INTERVAL);
    }
}

bool
_PyJit_IsShortLived(PyTypeObject *type)
{
    PyTime_t now,
        drain_time = is_named_class(type) ? *get_drain_time(type) : 0;
    return drain_time != 0 && PyTime_MonotonicRaw(&now) == 0 &&
           drain_time > now + SHORT_LIVED_LEVEL * DRAIN_INTERVAL;
}

#endif /* _Py_JIT */
