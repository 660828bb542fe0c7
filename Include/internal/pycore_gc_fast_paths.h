/* Separates a collection's survivors from its garbage with one traversal of
   each object. Both lists come out in the order that gc.c gives them, which is
   the order of finalizers. See docs/life-cycle.rst. */

#ifndef Py_INTERNAL_GC_FAST_PATHS_H
#define Py_INTERNAL_GC_FAST_PATHS_H

#ifndef Py_BUILD_CORE
#  error "this header requires Py_BUILD_CORE define"
#endif

#include "pycore_gc.h" // PyGC_Head

#include <stdbool.h>

typedef struct {
    /* Objects that remain tracked in the collected generation. */
    Py_ssize_t survivor_count;
    /* All the garbage, if it has no finalizer and no weak reference callback.
       Nothing can resurrect it, so it is ready for delete_garbage(). */
    PyGC_Head trivial_garbage;
    Py_ssize_t trivial_garbage_count;
    /* Whether trivial_garbage has weak references to clear first. */
    bool has_weakrefs;
} _PyGCPartition;

/* Does the work of deduce_unreachable(), untrack_tuples() and, for the oldest
   generation, untrack_dicts(). Garbage that is not trivial goes to
   unreachable. Returns false if there is no scratch memory: the caller must
   then use those functions, and partition->trivial_garbage is empty. */
bool _PyGC_PartitionGeneration(PyInterpreterState *interp, int generation,
                               PyGC_Head *unreachable,
                               _PyGCPartition *partition);

/* Does the work of deduce_unreachable() alone, or returns false as above. */
bool _PyGC_PartitionList(PyGC_Head *list, PyGC_Head *unreachable);

/* Restores the _gc_prev links of a list after they have held counts. */
void _PyGC_RestorePrevLinks(PyGC_Head *list);

#endif /* !Py_INTERNAL_GC_FAST_PATHS_H */
