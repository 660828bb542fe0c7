/* Watchpoints (Python/jit/executor/watchpoints.c): what executors depend on.

   A watchpoint represents an object, or for a part of one, such as a name in a
   dict. A part is removed with its object, and as soon as it records nothing.
 */

#ifndef Py_JIT_EXECUTOR_WATCHPOINTS_H
#define Py_JIT_EXECUTOR_WATCHPOINTS_H

#include "jit/base/state.h"
#include "jit/executor/site_profile.h"
#include "pycore_llist.h"

/* What depends on watchpoints. Each executor contains one. */
typedef struct _PyJitSubscriber {
    /* Must call _PyJit_DropDependencies(). */
    void (*invalidate)(struct _PyJitSubscriber *subscriber);
    /* Whether it has been valid for long enough to justify its cost. */
    bool (*is_amortized)(struct _PyJitSubscriber *subscriber);
    /* Where its dependencies are allocated. */
    _PyJitRegion *memory;
    /* The dependencies that were accepted, and those that were rejected. */
    struct _PyJitDependency *dependencies;
    struct _PyJitDependency *rejections;
} _PyJitSubscriber;

typedef struct _PyJitWatchpoint {
    const void *key;
    /* The subscribers that a change invalidates, and those whose dependency
 was rejected, which run a fallback. */
    struct llist_node dependents;
    struct llist_node rejected;
    struct llist_node parts;
    /* Links in its object's `parts`, and in the list of deleted names. */
    struct llist_node part_link;
    struct llist_node deleted_link;
    /* How many changes have invalidated executors. It decays. */
    int change_count;
    /* Since a dependency was last rejected or retried. */
    bool has_changed;
    bool is_part;
    bool is_firing;
    bool is_code;
    /* It exists as long as its object's watchpoint, even while it records
     * nothing. */
    bool is_permanent;
    _PyJitSite site;
} _PyJitWatchpoint;

/* The functions below accept NULL for a watchpoint that does not exist or
   could not be allocated. */

_PyJitWatchpoint *_PyJit_FindWatchpoint(const void *key);
/* These two create it if necessary. */
_PyJitWatchpoint *_PyJit_GetWatchpoint(const void *object);
_PyJitWatchpoint *_PyJit_GetPartWatchpoint(const void *object,
                                           const void *key);

/* Returns false if `watchpoint`, which is not NULL, has changed `change_limit`
   times. A NULL `subscriber` only gets that result. If out of memory,
   invalidates `subscriber`. */
bool _PyJit_Subscribe(_PyJitSubscriber *subscriber,
                      _PyJitWatchpoint *watchpoint, int change_limit);
void _PyJit_DropDependencies(_PyJitSubscriber *subscriber);
/* Lowers the counts of the rejected dependencies that have not changed since
   the last call. Returns whether there were any. */
bool _PyJit_RetryRejections(_PyJitSubscriber *subscriber);
/* No executor may be valid. */
void _PyJit_ClearWatchpoints(void);
/* Counts a change that is about to invalidate the dependents of `fired`. */
void _PyJit_CountChange(_PyJitWatchpoint *counter,
                        const _PyJitWatchpoint *fired, bool decays);
/* Counts a change, and invalidates the dependents. If `decays`, a change that
   comes after their compilation is amortized lowers the count. */
void _PyJit_FireWatchpoint(_PyJitWatchpoint *watchpoint, bool decays);
/* For a part whose name is deleted. It keeps its count until
   MAX_DELETED_NAMES more are deleted. */
void _PyJit_ExpireWatchpoint(_PyJitWatchpoint *watchpoint);
/* Fires and frees it and its parts. */
void _PyJit_RemoveWatchpoint(_PyJitWatchpoint *watchpoint);

#endif /* !Py_JIT_EXECUTOR_WATCHPOINTS_H */
