/* Connects gc/partition.c to the static functions of gc.c, which includes this
   file. */

/* As _PyGC_PartitionGeneration(), but it falls back on upstream's passes and
   then returns false. The caller must then untrack the dicts. */
static inline bool
partition_generation(PyInterpreterState *interp, int generation,
                     PyGC_Head *young, PyGC_Head *unreachable,
                     _PyGCPartition *partition)
{
#ifdef GC_DEBUG
    /* Only these passes assert that no reference count is too small. */
    update_refs(young);
    subtract_refs(young);
    _PyGC_RestorePrevLinks(young);
#endif
    if (_PyGC_PartitionGeneration(interp, generation, unreachable, partition))
    {
        return true;
    }
    deduce_unreachable(young, unreachable);
    untrack_tuples(young);
    return false;
}

/* Returns the number of objects in partition->trivial_garbage. */
static inline Py_ssize_t
delete_trivial_garbage(PyThreadState *tstate, _PyGCPartition *partition,
                       PyGC_Head *old)
{
    if (partition->has_weakrefs) {
        handle_weakrefs(&partition->trivial_garbage, NULL, false);
    }
    delete_garbage(tstate, &tstate->interp->gc, &partition->trivial_garbage,
                   old);
    return partition->trivial_garbage_count;
}
