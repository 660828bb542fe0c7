/* The table of watchpoints, and the dependencies of subscribers on them. */

#include "Python.h"

#ifdef _Py_JIT

#  include "pycore_hashtable.h"
#  include "jit/executor/watchpoints.h"

/* This many deleted names keep their counts, in case they are defined again.
 */
#  define MAX_DELETED_NAMES 64
#  define MAX_CHANGE_COUNT 16
/* A dependency that is older than this many may be added twice. */
#  define MAX_SEARCH_LENGTH 256

typedef _PyJitWatchpoint Watchpoint;

typedef struct _PyJitDependency {
    struct llist_node link;
    _PyJitSubscriber *subscriber;
    Watchpoint *watchpoint;
    struct _PyJitDependency *next;
} Dependency;

static struct _PyJitWatchpointsState *const watchpoints =
    &_PyJit_State.watchpoints;

/* Most hooks look up an object that is not watched, such as each function that
   is deallocated. A count of zero avoids the hash table lookup. A count that
   reaches UINT8_MAX stays there. */
static uint8_t bucket_counts[65536];

static uint8_t *
get_bucket_count(const void *key)
{
    return &bucket_counts[((uintptr_t)key >> 4) %
                          Py_ARRAY_LENGTH(bucket_counts)];
}

static void
change_bucket_count(const void *key, int change)
{
    if (*get_bucket_count(key) < UINT8_MAX) {
        *get_bucket_count(key) += change;
    }
}

Watchpoint *
_PyJit_FindWatchpoint(const void *key)
{
    return *get_bucket_count(key) ? _Py_hashtable_get(watchpoints->table, key)
                                  : NULL;
}

Watchpoint *
_PyJit_GetWatchpoint(const void *key)
{
    Watchpoint *watchpoint = _PyJit_FindWatchpoint(key);
    if (watchpoint != NULL) {
        return watchpoint;
    }
    if (watchpoints->table == NULL) {
        watchpoints->table = _PyJit_NewPointerTable(free);
    }
    watchpoint =
        watchpoints->table ? _PyJit_Calloc(sizeof(*watchpoint)) : NULL;
    if (watchpoint == NULL ||
        _Py_hashtable_set(watchpoints->table, key, watchpoint) < 0)
    {
        free(watchpoint);
        return NULL;
    }
    watchpoint->key = key;
    change_bucket_count(key, 1);
    llist_init(&watchpoint->dependents);
    llist_init(&watchpoint->rejected);
    llist_init(&watchpoint->parts);
    return watchpoint;
}

Watchpoint *
_PyJit_GetPartWatchpoint(const void *object, const void *key)
{
    Watchpoint *parent = _PyJit_GetWatchpoint(object),
               *part = parent ? _PyJit_GetWatchpoint(key) : NULL;
    if (part != NULL && !part->is_part) {
        part->is_part = true;
        llist_insert_tail(&parent->parts, &part->part_link);
    }
    return part;
}

static void
remove_from_deleted_names(Watchpoint *watchpoint)
{
    if (watchpoint->deleted_link.next != NULL) {
        llist_remove(&watchpoint->deleted_link);
        watchpoints->deleted_name_count--;
    }
}

static void
free_watchpoint(Watchpoint *watchpoint)
{
    if (watchpoint->is_part) {
        llist_remove(&watchpoint->part_link);
    }
    remove_from_deleted_names(watchpoint);
    change_bucket_count(watchpoint->key, -1);
    free(_Py_hashtable_steal(watchpoints->table, watchpoint->key));
}

static void
free_if_unused(Watchpoint *watchpoint)
{
    if (watchpoint->is_part && !watchpoint->is_permanent &&
        !watchpoint->is_firing && watchpoint->change_count == 0 &&
        llist_empty(&watchpoint->dependents) &&
        llist_empty(&watchpoint->rejected))
    {
        free_watchpoint(watchpoint);
    }
}

/* Dependencies */

static _PyJitSubscriber *
get_subscriber(struct llist_node *link)
{
    return llist_data(link, Dependency, link)->subscriber;
}

static bool
has_dependency(const Dependency *dependency, const Watchpoint *watchpoint)
{
    for (int i = 0; dependency != NULL && i < MAX_SEARCH_LENGTH; i++) {
        if (dependency->watchpoint == watchpoint) {
            return true;
        }
        dependency = dependency->next;
    }
    return false;
}

bool
_PyJit_Subscribe(_PyJitSubscriber *subscriber, Watchpoint *watchpoint,
                 int change_limit)
{
    bool is_accepted = watchpoint->change_count < change_limit;
    struct llist_node *list =
        is_accepted ? &watchpoint->dependents : &watchpoint->rejected;
    if (!is_accepted) {
        watchpoint->has_changed = false;
    }
    if (subscriber != NULL &&
        (llist_empty(list) ||
         (get_subscriber(list->prev) != subscriber &&
          !(is_accepted &&
            has_dependency(subscriber->dependencies, watchpoint)))))
    {
        Dependency *dependency =
            _PyJit_AllocateInRegion(subscriber->memory, sizeof(*dependency));
        if (dependency == NULL) {
            /* The watchpoint may be freed with the other dependencies. */
            subscriber->invalidate(subscriber);
            return is_accepted;
        }
        struct _PyJitDependency **first =
            is_accepted ? &subscriber->dependencies : &subscriber->rejections;
        *dependency = (Dependency){{NULL}, subscriber, watchpoint, *first};
        *first = dependency;
        llist_insert_tail(list, &dependency->link);
    }
    free_if_unused(watchpoint);
    return is_accepted;
}

static void
drop_list(Dependency **first)
{
    for (; *first != NULL; *first = (*first)->next) {
        llist_remove(&(*first)->link);
        free_if_unused((*first)->watchpoint);
    }
}

void
_PyJit_DropDependencies(_PyJitSubscriber *subscriber)
{
    drop_list(&subscriber->dependencies);
    drop_list(&subscriber->rejections);
}

bool
_PyJit_RetryRejections(_PyJitSubscriber *subscriber)
{
    bool is_retried = false;
    for (Dependency *dependency = subscriber->rejections; dependency;
         dependency = dependency->next)
    {
        if (!dependency->watchpoint->has_changed) {
            dependency->watchpoint->change_count /= 2;
            is_retried = true;
        }
    }
    for (Dependency *dependency = subscriber->rejections; dependency;
         dependency = dependency->next)
    {
        dependency->watchpoint->has_changed = false;
    }
    return is_retried;
}

/* Changes */

static void
invalidate_list(struct llist_node *list)
{
    while (!llist_empty(list)) {
        _PyJitSubscriber *subscriber = get_subscriber(list->next);
        subscriber->invalidate(subscriber);
    }
}

void
_PyJit_CountChange(Watchpoint *counter, const Watchpoint *fired, bool decays)
{
    counter->has_changed = true;
    if (fired == NULL || fired->dependents.prev == &fired->dependents) {
        return;
    }
    _PyJitSubscriber *newest = get_subscriber(fired->dependents.prev);
    if (decays && newest->is_amortized(newest)) {
        counter->change_count /= 2;
    }
    else if (counter->change_count < MAX_CHANGE_COUNT) {
        counter->change_count++;
    }
}

void
_PyJit_FireWatchpoint(Watchpoint *watchpoint, bool decays)
{
    if (watchpoint != NULL) {
        _PyJit_CountChange(watchpoint, watchpoint, decays);
        watchpoint->is_firing = true;
        invalidate_list(&watchpoint->dependents);
        watchpoint->is_firing = false;
        free_if_unused(watchpoint);
    }
}

void
_PyJit_ExpireWatchpoint(Watchpoint *watchpoint)
{
    if (watchpoint == NULL) {
        return;
    }
    remove_from_deleted_names(watchpoint);
    llist_insert_tail(&watchpoints->deleted_names, &watchpoint->deleted_link);
    if (++watchpoints->deleted_name_count > MAX_DELETED_NAMES) {
        Watchpoint *oldest = llist_data(watchpoints->deleted_names.next,
                                        Watchpoint, deleted_link);
        remove_from_deleted_names(oldest);
        oldest->change_count = 0;
        free_if_unused(oldest);
    }
}

void
_PyJit_RemoveWatchpoint(Watchpoint *watchpoint)
{
    if (watchpoint == NULL) {
        return;
    }
    watchpoint->is_firing = true;
    invalidate_list(&watchpoint->dependents);
    invalidate_list(&watchpoint->rejected);
    while (!llist_empty(&watchpoint->parts)) {
        _PyJit_RemoveWatchpoint(
            llist_data(watchpoint->parts.next, Watchpoint, part_link));
    }
    free_watchpoint(watchpoint);
}

static int
drop_executor_table(_Py_hashtable_t *table, const void *key, const void *value,
                    void *unused)
{
    PyCodeObject *code = (PyCodeObject *)key;
    if (((const Watchpoint *)value)->is_code && code->co_executors != NULL) {
        _PyCode_Clear_Executors(code);
    }
    return 0;
}

void
_PyJit_ClearWatchpoints(void)
{
    if (watchpoints->table != NULL) {
        (void)_Py_hashtable_foreach(watchpoints->table, drop_executor_table,
                                    NULL);
        _Py_hashtable_destroy(watchpoints->table);
        watchpoints->table = NULL;
        memset(bucket_counts, 0, sizeof(bucket_counts));
        llist_init(&watchpoints->deleted_names);
        watchpoints->deleted_name_count = 0;
    }
}

#endif /* _Py_JIT */
