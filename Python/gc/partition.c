/* Partitions a list of objects into survivors and garbage.

   gc.c traverses each survivor twice: to subtract the references within the
   list, and to mark what it reaches. Its second pass keeps a node in position
   if the node has a reference from outside the list, or from an earlier node
   that kept its position. Any other node is tentatively unreachable, and moves
   to the end of the list when a reachable node is found to refer to it.

   The same order results from less work:

   1. The scan traverses each node, records its edges, and subtracts only the
      back edges: those to the node itself or to an earlier node. So it needs
      no preceding pass to mark the members of the list.
   2. The sweep subtracts the forward edges of the tentative nodes alone. A
      node's count is therefore positive, when the sweep arrives at it, exactly
      if it keeps its position. Only its back edges can then rescue a node.
   3. Rescued nodes form a queue, and rescue their referents in turn.

   No Python code runs between the scan and the end of the partition. */

#include "Python.h"
#include "pycore_gc_fast_paths.h"
#include "pycore_obmalloc_fast_paths.h" // _PyArenaCache_AcquireScratch()
#include "traverse.h"

#include <sys/mman.h>

/* From the scan until a node is relinked, its _gc_prev holds, from the highest
   bit down: a reference count, the index of its first edge, and these flags.
   The lowest three bits are never part of an address. */
enum {
    FINALIZED = _PyGC_PREV_MASK_FINALIZED,
    SCANNED = _PyGC_PREV_MASK_COLLECTING,
    TENTATIVE = 1 << 2,
    HAS_TYPE_EDGE = 1 << 3, // which is not recorded, and follows the others
    HAS_BACK_EDGE = 1 << 4,
    HAS_OTHER_EDGE = 1 << 5, // a forward edge, or one that leaves the list
    HAS_RECORDED_EDGES = 1 << 6,
    MAY_BE_ATOMIC = 1 << 7, // a tuple or dict that may have to be untracked
    HAS_UNRECORDED_EDGES = 1 << 8, // they did not fit in the edge array
};
#define EDGE_INDEX_SHIFT 9
#define COUNT_SHIFT 32
#define COUNT_UNIT ((uintptr_t)1 << COUNT_SHIFT)

/* An edge is the address of a node. This bit ends the edges of one object. */
#define LAST_EDGE 1

/* deduce_unreachable() leaves this bit in the _gc_next of each garbage node.
 */
#define NEXT_MASK_UNREACHABLE 1

#define MIN_EDGE_CAPACITY ((size_t)1 << 17)
#define MAX_EDGE_CAPACITY ((size_t)1 << 20)
static_assert(MAX_EDGE_CAPACITY <= COUNT_UNIT >> EDGE_INDEX_SHIFT,
              "an edge index must fit below the count");

/* The scan checks the edge array for overflow once for each object. This many
   entries at its end hold the edges of an instance, or of a container of up to
   MAX_UNCHECKED_ITEMS items. */
#define MAX_UNCHECKED_ITEMS 1024
#define EDGE_ARRAY_SLACK (2 * MAX_UNCHECKED_ITEMS + MAX_LAYOUT_SLOTS + 2)

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

/* How many entries of the node array a loop prefetches ahead. */
#define PREFETCH_DISTANCE 48
#define SEQUENTIAL_PREFETCH_BYTES 1536

/* One mapping, which moves when the node array grows. */
typedef struct {
    LayoutCache layouts;
    uintptr_t edges[]; // followed by the node array
} Scratch;

typedef struct {
    PyGC_Head *list;
    Scratch *scratch;
    size_t scratch_size;
    size_t edge_capacity;
    size_t edge_count;
    /* After the scan: all nodes, in the order of the list. After the sweep:
       those that were tentative, and the dicts that may be atomic. */
    size_t node_count;

    bool untracks_tuples;
    bool untracks_dicts;
    bool has_atomic_dict_candidate;

    Py_ssize_t survivor_count;
    /* Nodes that are tentative, or still in the queue. */
    Py_ssize_t tentative_count;
    /* HAS_TYPE_EDGE, or 0 if the list contains no type. */
    uintptr_t type_edge_flag;
    /* The rescued nodes, linked by _gc_next from queue_head. */
    PyGC_Head queue_head;
    PyGC_Head *queue_tail;
} Partitioner;

/* Scratch memory */

static inline PyGC_Head **
get_nodes(const Partitioner *p)
{
    return (PyGC_Head **)(p->scratch->edges + p->edge_capacity);
}

static size_t
compute_scratch_size(size_t edge_capacity, size_t node_capacity)
{
    size_t word_count = edge_capacity + node_capacity + PREFETCH_DISTANCE;
    return sizeof(Scratch) + word_count * sizeof(uintptr_t);
}

static size_t
get_node_capacity(const Partitioner *p)
{
    size_t other_size = compute_scratch_size(p->edge_capacity, 0);
    return (p->scratch_size - other_size) / sizeof(uintptr_t);
}

static bool
resize_scratch(Partitioner *p, size_t size)
{
    size = _Py_SIZE_ROUND_UP(size, HUGE_PAGE_SIZE);
    void *moved = mremap(p->scratch, p->scratch_size, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) {
        return false;
    }
    /* Only a hint. A fault for each small page would cost a tenth of a full
       collection's time. */
    (void)madvise(moved, size, MADV_HUGEPAGE);
    p->scratch = moved;
    p->scratch_size = size;
    return true;
}

static bool
acquire_scratch(Partitioner *p, size_t expected_node_count)
{
    p->scratch = _PyArenaCache_AcquireScratch();
    if (p->scratch == NULL) {
        return false;
    }
    p->scratch_size = _PyArenaCache_SCRATCH_SIZE;
    p->edge_capacity = MIN_EDGE_CAPACITY;
    size_t capacity = Py_MIN(expected_node_count, MAX_EDGE_CAPACITY);
    if (capacity > MIN_EDGE_CAPACITY &&
        resize_scratch(p, compute_scratch_size(capacity, expected_node_count)))
    {
        p->edge_capacity = capacity;
    }
    clear_layout_cache(&p->scratch->layouts);
    return true;
}

/* Step 1: the scan */

typedef struct {
    uintptr_t *cursor;
    uintptr_t *limit; // where the slack begins
    uintptr_t flags;
} EdgeRecorder;

static inline Py_ALWAYS_INLINE void
record_edge(PyGC_Head *target, void *context)
{
    EdgeRecorder *recorder = context;
    *recorder->cursor++ = (uintptr_t)target;
    if (target->_gc_prev & SCANNED) {
        target->_gc_prev -= COUNT_UNIT;
        recorder->flags |= HAS_BACK_EDGE;
    }
    else {
        recorder->flags |= HAS_OTHER_EDGE;
    }
}

static inline Py_ALWAYS_INLINE void
record_checked_edge(PyGC_Head *target, void *context)
{
    EdgeRecorder *recorder = context;
    record_edge(target, recorder);
    recorder->cursor = Py_MIN(recorder->cursor, recorder->limit);
}

static int
record_referent(PyObject *op, void *context)
{
    visit_object(op, record_checked_edge, context);
    return 0;
}

static Py_NO_INLINE void
scan_large_container(PyObject *op, const Layout *layout,
                     EdgeRecorder *recorder)
{
    EdgeRecorder copy = *recorder;
    traverse_container(op, layout, PY_SSIZE_T_MAX, record_checked_edge, &copy);
    *recorder = copy;
}

/* For an object that may have more edges than the slack holds. */
static inline void
scan_with_checks(PyObject *op, const Layout *layout, EdgeRecorder *recorder)
{
    if (layout->kind == LAYOUT_OPAQUE) {
        (void)Py_TYPE(op)->tp_traverse(op, record_referent, recorder);
    }
    else {
        scan_large_container(op, layout, recorder);
    }
}

/* Whether op, whose edges are first_edge up to end, may need no tracking. */
static inline bool
may_be_atomic(PyObject *op, const uintptr_t *first_edge, const uintptr_t *end)
{
    return (PyTuple_CheckExact(op) || PyDict_CheckExact(op)) &&
           (first_edge == end ||
            PyTuple_CheckExact(_Py_FROM_GC((PyGC_Head *)*first_edge)));
}

/* Records the edges of op, and sets recorder->flags. */
static inline Py_ALWAYS_INLINE void
scan_object(PyObject *op, const Layout *layout, EdgeRecorder *recorder)
{
    if (omits_type(layout)) {
        recorder->flags = HAS_TYPE_EDGE;
        PyGC_Head *type_node = _Py_AS_GC((PyObject *)layout->type);
        if (type_node->_gc_prev & SCANNED) {
            type_node->_gc_prev -= COUNT_UNIT;
            recorder->flags |= HAS_BACK_EDGE;
        }
        traverse_instance(op, layout, record_edge, recorder);
        return;
    }
    uintptr_t *first_edge = recorder->cursor;
    recorder->flags = 0;
    if (!traverse_container(op, layout, MAX_UNCHECKED_ITEMS, record_edge,
                            recorder))
    {
        /* The copy lets the recorder stay in registers. */
        EdgeRecorder copy = *recorder;
        scan_with_checks(op, layout, &copy);
        recorder->cursor = copy.cursor;
        recorder->flags = copy.flags;
    }
    if (may_be_atomic(op, first_edge, recorder->cursor)) {
        recorder->flags |= MAY_BE_ATOMIC;
    }
}

/* Completes the _gc_prev of node, whose edges begin at first_edge. */
static inline Py_ALWAYS_INLINE void
finish_node(PyGC_Head *node, const Scratch *scratch, uintptr_t *first_edge,
            EdgeRecorder *recorder)
{
    if (recorder->cursor == first_edge) {
        node->_gc_prev |= recorder->flags;
        return;
    }
    if (__builtin_expect(recorder->cursor >= recorder->limit, 0)) {
        recorder->cursor = first_edge;
        recorder->flags |= HAS_UNRECORDED_EDGES;
    }
    else {
        recorder->cursor[-1] |= LAST_EDGE;
        uintptr_t offset = (uintptr_t)first_edge - (uintptr_t)scratch->edges;
        recorder->flags +=
            HAS_RECORDED_EDGES +
            offset * ((1 << EDGE_INDEX_SHIFT) / sizeof(uintptr_t));
    }
    node->_gc_prev |= recorder->flags;
}

/* Returns false, and changes nothing, if the reference count is immortal or
   too large. */
static inline Py_ALWAYS_INLINE bool
start_node(PyGC_Head *node)
{
    size_t refcount = (size_t)Py_REFCNT(_Py_FROM_GC(node));
    if (__builtin_expect(refcount >> 31 != 0, 0)) {
        return false;
    }
    __builtin_prefetch(_Py_FROM_GC(_PyGCHead_NEXT(node)));
    /* Nodes that were allocated in sequence have ascending addresses. */
    __builtin_prefetch((char *)node + SEQUENTIAL_PREFETCH_BYTES);
    node->_gc_prev =
        (node->_gc_prev & FINALIZED) + refcount * COUNT_UNIT + SCANNED;
    return true;
}

/* Scans the consecutive instances of type that keep their attributes inline,
   and does the work for their type once. Returns the node after them. */
static inline Py_ALWAYS_INLINE PyGC_Head *
scan_instance_run(PyGC_Head *node, PyGC_Head *list, PyTypeObject *type,
                  const Scratch *scratch, PyGC_Head ***entry,
                  PyGC_Head **entries_end, EdgeRecorder *recorder)
{
    if (node == list || !Py_IS_TYPE(_Py_FROM_GC(node), type)) {
        return node;
    }
    PyGC_Head *type_node = _Py_AS_GC((PyObject *)type);
    uintptr_t type_flags =
        HAS_TYPE_EDGE | (type_node->_gc_prev & SCANNED ? HAS_BACK_EDGE : 0);
    PyGC_Head **first_entry = *entry;
    do {
        PyObject *op = _Py_FROM_GC(node);
        PyDictValues *values = _PyObject_InlineValues(op);
        if (*entry == entries_end || !values->valid ||
            _PyObject_ManagedDictPointer(op)->dict != NULL ||
            !start_node(node))
        {
            break;
        }
        *(*entry)++ = node;
        uintptr_t *first_edge = recorder->cursor;
        recorder->flags = type_flags;
        visit_inline_values(values, record_edge, recorder);
        finish_node(node, scratch, first_edge, recorder);
        node = _PyGCHead_NEXT(node);
    } while (node != list && Py_IS_TYPE(_Py_FROM_GC(node), type));
    if (type_flags & HAS_BACK_EDGE) {
        type_node->_gc_prev -= (uintptr_t)(*entry - first_entry) * COUNT_UNIT;
    }
    return node;
}

/* Scans from node until the end of the list, the end of the node array, or a
   node that start_node() rejects. Returns that node. */
static Py_NO_INLINE PyGC_Head *
scan_nodes(Partitioner *p, PyGC_Head *node)
{
    Scratch *scratch = p->scratch;
    PyGC_Head *list = p->list;
    PyGC_Head **entry = get_nodes(p) + p->node_count;
    PyGC_Head **entries_end = get_nodes(p) + get_node_capacity(p);
    EdgeRecorder recorder = {
        .cursor = scratch->edges + p->edge_count,
        .limit = scratch->edges + p->edge_capacity - EDGE_ARRAY_SLACK,
    };
    while (node != list && entry != entries_end && start_node(node)) {
        PyTypeObject *type = Py_TYPE(_Py_FROM_GC(node));
        const Layout *layout = get_layout(&scratch->layouts, type);
        *entry++ = node;
        uintptr_t *first_edge = recorder.cursor;
        scan_object(_Py_FROM_GC(node), layout, &recorder);
        finish_node(node, scratch, first_edge, &recorder);
        node = _PyGCHead_NEXT(node);
        if (layout->kind == LAYOUT_INLINE_VALUES) {
            node = scan_instance_run(node, list, type, scratch, &entry,
                                     entries_end, &recorder);
        }
    }
    p->node_count = (size_t)(entry - get_nodes(p));
    p->edge_count = (size_t)(recorder.cursor - scratch->edges);
    return node;
}

/* Returns the node that followed node. */
static PyGC_Head *
move_to_permanent_generation(PyGC_Head *node)
{
    PyGC_Head *next = _PyGCHead_NEXT(node);
    _PyGCHead_SET_NEXT(_PyGCHead_PREV(node), next);
    _PyGCHead_SET_PREV(next, _PyGCHead_PREV(node));

    PyGC_Head *list = &_PyInterpreterState_GET()->gc.permanent_generation.head;
    _PyGCHead_SET_NEXT(_PyGCHead_PREV(list), node);
    _PyGCHead_SET_PREV(node, _PyGCHead_PREV(list));
    _PyGCHead_SET_NEXT(node, list);
    _PyGCHead_SET_PREV(list, node);
    return next;
}

void
_PyGC_RestorePrevLinks(PyGC_Head *list)
{
    PyGC_Head *previous = list;
    for (PyGC_Head *node = _PyGCHead_NEXT(list); node != list;
         node = _PyGCHead_NEXT(node))
    {
        node->_gc_prev = (node->_gc_prev & FINALIZED) | (uintptr_t)previous;
        previous = node;
    }
}

/* Returns false, with the list intact, if it cannot complete the scan. */
static bool
scan_list(Partitioner *p)
{
    PyGC_Head *node = _PyGCHead_NEXT(p->list);
    while ((node = scan_nodes(p, node)) != p->list) {
        if (_Py_IsImmortal(_Py_FROM_GC(node))) {
            node = move_to_permanent_generation(node);
        }
        else if (p->node_count < get_node_capacity(p) ||
                 !resize_scratch(p, p->scratch_size + p->scratch_size / 2))
        {
            _PyGC_RestorePrevLinks(p->list);
            return false;
        }
    }
    return true;
}

/* Steps 2 and 3: the sweep and the queue */

static inline Py_ALWAYS_INLINE void
subtract_forward_edge(PyGC_Head *target, void *Py_UNUSED(context))
{
    /* An earlier node is tentative or relinked, or its count is unused. */
    if ((target->_gc_prev & (SCANNED | TENTATIVE)) == SCANNED) {
        target->_gc_prev -= COUNT_UNIT;
    }
}

static inline Py_ALWAYS_INLINE void
rescue_node(PyGC_Head *target, void *context)
{
    if (target->_gc_prev & TENTATIVE) {
        PyGC_Head **queue_tail = context;
        target->_gc_prev -= TENTATIVE;
        (*queue_tail)->_gc_next = (uintptr_t)target;
        *queue_tail = target;
    }
}

static int
subtract_referent(PyObject *op, void *context)
{
    visit_object(op, subtract_forward_edge, context);
    return 0;
}

static int
rescue_referent(PyObject *op, void *context)
{
    visit_object(op, rescue_node, context);
    return 0;
}

/* Calls visit on all edges of node, by traversing the object again. */
static inline Py_ALWAYS_INLINE void
traverse_node(Scratch *scratch, PyGC_Head *node, NodeVisitor visit,
              visitproc visit_referent, void *context)
{
    PyObject *op = _Py_FROM_GC(node);
    const Layout *layout = get_layout(&scratch->layouts, Py_TYPE(op));
    if (omits_type(layout)) {
        traverse_instance(op, layout, visit, context);
        visit(_Py_AS_GC((PyObject *)Py_TYPE(op)), context);
    }
    else if (!traverse_container(op, layout, PY_SSIZE_T_MAX, visit, context)) {
        (void)Py_TYPE(op)->tp_traverse(op, visit_referent, context);
    }
}

static Py_NO_INLINE void
subtract_by_traversal(Scratch *scratch, PyGC_Head *node)
{
    traverse_node(scratch, node, subtract_forward_edge, subtract_referent,
                  NULL);
}

/* Returns the new tail of the queue. */
static Py_NO_INLINE PyGC_Head *
rescue_by_traversal(Scratch *scratch, PyGC_Head *node, PyGC_Head *queue_tail)
{
    traverse_node(scratch, node, rescue_node, rescue_referent, &queue_tail);
    return queue_tail;
}

/* Calls visit on the edges that state, the _gc_prev of node, describes. */
static inline Py_ALWAYS_INLINE void
replay_edges(const Scratch *scratch, PyGC_Head *node, uintptr_t state,
             uintptr_t type_edge_flag, NodeVisitor visit, void *context)
{
    if (state & HAS_RECORDED_EDGES) {
        const uintptr_t *edge =
            scratch->edges + ((uint32_t)state >> EDGE_INDEX_SHIFT);
        for (; !(*edge & LAST_EDGE); edge++) {
            visit((PyGC_Head *)*edge, context);
        }
        visit((PyGC_Head *)(*edge - LAST_EDGE), context);
    }
    if (state & type_edge_flag) {
        visit(_Py_AS_GC((PyObject *)Py_TYPE(_Py_FROM_GC(node))), context);
    }
}

/* Returns the new tail of the queue. */
static inline Py_ALWAYS_INLINE PyGC_Head *
rescue_referents(Scratch *scratch, PyGC_Head *node, uintptr_t state,
                 uintptr_t type_edge_flag, PyGC_Head *queue_tail)
{
    if (__builtin_expect(state & HAS_UNRECORDED_EDGES, 0)) {
        return rescue_by_traversal(scratch, node, queue_tail);
    }
    replay_edges(scratch, node, state, type_edge_flag, rescue_node,
                 &queue_tail);
    return queue_tail;
}

/* The condition of _PyTuple_MaybeUntrack(). */
static inline bool
is_atomic_tuple(PyObject *tuple)
{
    for (Py_ssize_t i = 0; i < Py_SIZE(tuple); i++) {
        PyObject *item = ((PyTupleObject *)tuple)->ob_item[i];
        if (item == NULL ||
            (PyTuple_CheckExact(item) ? _PyObject_GC_IS_TRACKED(item)
                                      : _PyObject_IS_GC(item)))
        {
            return false;
        }
    }
    return true;
}

/* Appends node to the survivors, which end at tail, or untracks it. Returns
   the new tail, whose _gc_next is stale but not 0: it must count as tracked.
 */
static inline Py_ALWAYS_INLINE PyGC_Head *
relink_survivor(Partitioner *p, PyGC_Head *tail, PyGC_Head *node,
                uintptr_t state)
{
    if (state & MAY_BE_ATOMIC) {
        PyObject *op = _Py_FROM_GC(node);
        if (!PyTuple_CheckExact(op)) {
            p->has_atomic_dict_candidate = true;
        }
        else if (p->untracks_tuples && is_atomic_tuple(op)) {
            node->_gc_prev = state & FINALIZED;
            node->_gc_next = 0;
            p->survivor_count--;
            return tail;
        }
    }
    node->_gc_prev = (state & FINALIZED) | (uintptr_t)tail;
    tail->_gc_next = (uintptr_t)node;
    return node;
}

static inline void
close_list(PyGC_Head *list, PyGC_Head *tail)
{
    tail->_gc_next = (uintptr_t)list;
    list->_gc_prev = (uintptr_t)tail;
}

static Py_NO_INLINE void
sweep_nodes(Partitioner *p)
{
    Scratch *scratch = p->scratch;
    const uintptr_t type_edge_flag = p->type_edge_flag;
    PyGC_Head *tail = p->list;
    PyGC_Head *queue_tail = &p->queue_head;
    PyGC_Head **nodes = get_nodes(p);
    PyGC_Head **kept_entry = nodes;
    Py_ssize_t dict_count = 0;
    for (PyGC_Head **entry = nodes, **end = nodes + p->node_count; entry < end;
         entry++)
    {
        __builtin_prefetch(entry[PREFETCH_DISTANCE], 1);
        PyGC_Head *node = *entry;
        uintptr_t state = node->_gc_prev;
        if (state < COUNT_UNIT) {
            node->_gc_prev = state | TENTATIVE;
            *kept_entry++ = node;
            if (!(state & (HAS_OTHER_EDGE | type_edge_flag))) {
                continue;
            }
            if (__builtin_expect(state & HAS_UNRECORDED_EDGES, 0)) {
                subtract_by_traversal(scratch, node);
                continue;
            }
            replay_edges(scratch, node, state, type_edge_flag,
                         subtract_forward_edge, NULL);
            continue;
        }
        tail = relink_survivor(p, tail, node, state);
        if (!(state & (HAS_BACK_EDGE | MAY_BE_ATOMIC))) {
            continue;
        }
        if ((state & HAS_BACK_EDGE) && kept_entry != nodes) {
            queue_tail = rescue_referents(scratch, node, state, type_edge_flag,
                                          queue_tail);
        }
        if ((state & MAY_BE_ATOMIC) && p->untracks_dicts &&
            PyDict_CheckExact(_Py_FROM_GC(node)))
        {
            *kept_entry++ = node;
            dict_count++;
        }
    }
    p->node_count = (size_t)(kept_entry - nodes);
    p->tentative_count = (Py_ssize_t)p->node_count - dict_count;
    p->queue_tail = queue_tail;
    close_list(p->list, tail);
}

static Py_NO_INLINE void
drain_queue(Partitioner *p)
{
    Scratch *scratch = p->scratch;
    const uintptr_t type_edge_flag = p->type_edge_flag;
    const uintptr_t edge_flags =
        HAS_RECORDED_EDGES | HAS_UNRECORDED_EDGES | type_edge_flag;
    PyGC_Head *tail = _PyGCHead_PREV(p->list);
    PyGC_Head *queue_tail = p->queue_tail;
    PyGC_Head *node = &p->queue_head;
    PyGC_Head *next = (PyGC_Head *)node->_gc_next;
    Py_ssize_t rescued_count = 0;
    for (; node != queue_tail; rescued_count++) {
        node = next;
        uintptr_t state = node->_gc_prev;
        if (state & edge_flags) {
            queue_tail = rescue_referents(scratch, node, state, type_edge_flag,
                                          queue_tail);
        }
        next = (PyGC_Head *)node->_gc_next;
        tail = relink_survivor(p, tail, node, state);
    }
    p->tentative_count -= rescued_count;
    p->queue_tail = &p->queue_head;
    close_list(p->list, tail);
}

/* The garbage */

typedef struct {
    bool runs_code; // it has a finalizer or a weak reference callback
    bool has_weakrefs;
    bool needs_verification;
} GarbageTraits;

static void
check_tentative(PyGC_Head *target, void *is_tentative)
{
    *(bool *)is_tentative |= (target->_gc_prev & TENTATIVE) != 0;
}

static int
find_tentative_referent(PyObject *op, void *Py_UNUSED(context))
{
    bool is_tentative = false;
    visit_object(op, check_tentative, &is_tentative);
    return is_tentative;
}

/* An extension's tp_traverse may visit a referent that it does not own. gc.c
   tolerates that, because it marks from every survivor. Here the extra visit
   could cancel the forward edge of a survivor. */
static inline bool
may_overcount_garbage(PyObject *op)
{
    PyTypeObject *base = find_traverse_base(Py_TYPE(op));
    return !(base->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) &&
           !is_empty_base(base) &&
           Py_TYPE(op)->tp_traverse(op, find_tentative_referent, NULL) != 0;
}

static inline void
add_garbage_traits(PyObject *op, GarbageTraits *traits)
{
    PyTypeObject *type = Py_TYPE(op);
    if (type->tp_del != NULL ||
        (type->tp_finalize != NULL && !_PyGC_FINALIZED(op)))
    {
        traits->runs_code = true;
    }
    /* The size excludes most types without a search of their bases. */
    if (type->tp_basicsize >= (Py_ssize_t)sizeof(PyWeakReference) &&
        !traits->has_weakrefs && PyWeakref_Check(op))
    {
        traits->has_weakrefs = true;
    }
    if (_PyType_SUPPORTS_WEAKREFS(type)) {
        PyWeakReference *ref = *_PyObject_GET_WEAKREFS_LISTPTR_FROM_OFFSET(op);
        for (; ref != NULL; ref = ref->wr_next) {
            traits->has_weakrefs = true;
            traits->runs_code |= ref->wr_callback != NULL;
        }
    }
    if (!traits->needs_verification && may_overcount_garbage(op)) {
        traits->needs_verification = true;
    }
}

/* Leaves only the garbage in the node array. A dict is atomic only if its
   tuples have been untracked, so dicts are untracked here. */
static GarbageTraits
inspect_remaining_nodes(Partitioner *p)
{
    GarbageTraits traits = {0};
    PyGC_Head **nodes = get_nodes(p);
    size_t garbage_count = 0;
    for (size_t i = 0; i < p->node_count; i++) {
        __builtin_prefetch(nodes[i + PREFETCH_DISTANCE]);
        PyObject *op = _Py_FROM_GC(nodes[i]);
        if (nodes[i]->_gc_prev & TENTATIVE) {
            add_garbage_traits(op, &traits);
            nodes[garbage_count++] = nodes[i];
        }
        else if (p->untracks_dicts && PyDict_CheckExact(op)) {
            _PyDict_MaybeUntrack(op);
            p->survivor_count -= !_PyObject_GC_IS_TRACKED(op);
        }
    }
    p->node_count = garbage_count;
    return traits;
}

/* Rescues every node that a survivor refers to, whatever its count. */
static void
verify_garbage(Partitioner *p)
{
    for (PyGC_Head *node = _PyGCHead_NEXT(p->list); node != p->list;
         node = _PyGCHead_NEXT(node))
    {
        p->queue_tail = rescue_by_traversal(p->scratch, node, p->queue_tail);
    }
    drain_queue(p);
}

static void
link_garbage(Partitioner *p, PyGC_Head *list, uintptr_t next_mask)
{
    PyGC_Head **nodes = get_nodes(p);
    PyGC_Head *tail = list;
    for (size_t i = 0; i < p->node_count; i++) {
        __builtin_prefetch(nodes[i + PREFETCH_DISTANCE], 1);
        PyGC_Head *node = nodes[i];
        if (node->_gc_prev & TENTATIVE) {
            node->_gc_prev =
                (node->_gc_prev & (FINALIZED | SCANNED)) | (uintptr_t)tail;
            tail->_gc_next = (uintptr_t)node | next_mask;
            tail = node;
        }
    }
    tail->_gc_next = (uintptr_t)list | next_mask;
    list->_gc_next &= ~next_mask;
    list->_gc_prev = (uintptr_t)tail;
}

/* Trivial garbage goes to partition, unless that is NULL. */
static void
extract_garbage(Partitioner *p, PyGC_Head *unreachable,
                _PyGCPartition *partition)
{
    close_list(unreachable, unreachable);
    if (p->tentative_count == 0 &&
        !(p->untracks_dicts && p->has_atomic_dict_candidate))
    {
        return;
    }
    GarbageTraits traits = inspect_remaining_nodes(p);
    if (traits.needs_verification) {
        verify_garbage(p);
    }
    p->survivor_count -= p->tentative_count;
    if (partition == NULL || traits.runs_code) {
        link_garbage(p, unreachable, NEXT_MASK_UNREACHABLE);
        return;
    }
    link_garbage(p, &partition->trivial_garbage, 0);
    partition->trivial_garbage_count = p->tentative_count;
    partition->has_weakrefs = traits.has_weakrefs;
}

static bool
partition_list(Partitioner *p, size_t expected_node_count,
               PyGC_Head *unreachable, _PyGCPartition *partition)
{
    if (!acquire_scratch(p, expected_node_count)) {
        return false;
    }
    bool is_scanned = scan_list(p);
    if (is_scanned) {
        p->survivor_count = (Py_ssize_t)p->node_count;
        p->type_edge_flag =
            p->scratch->layouts.has_seen_metatype ? HAS_TYPE_EDGE : 0;
        sweep_nodes(p);
        drain_queue(p);
        extract_garbage(p, unreachable, partition);
    }
    _PyArenaCache_ReleaseScratch(p->scratch, p->scratch_size);
    return is_scanned;
}

bool
_PyGC_PartitionGeneration(PyInterpreterState *interp, int generation,
                          PyGC_Head *unreachable, _PyGCPartition *partition)
{
    struct _gc_runtime_state *gc = &interp->gc;
    bool is_oldest = generation == NUM_GENERATIONS - 1;
    Partitioner p = {
        .list = &gc->generations[generation].head,
        .untracks_tuples = true,
        .untracks_dicts = is_oldest,
    };
    size_t expected_node_count =
        is_oldest ? (size_t)(gc->long_lived_total + gc->long_lived_pending)
                  : 0;
    *partition = (_PyGCPartition){0};
    close_list(&partition->trivial_garbage, &partition->trivial_garbage);
    /* The debug flags report garbage, which runs Python code. */
    bool is_done = partition_list(&p, expected_node_count, unreachable,
                                  gc->debug ? NULL : partition);
    partition->survivor_count = p.survivor_count;
    return is_done;
}

bool
_PyGC_PartitionList(PyGC_Head *list, PyGC_Head *unreachable)
{
    if (_PyGCHead_NEXT(list) == list) {
        close_list(unreachable, unreachable);
        return true;
    }
    Partitioner p = {.list = list};
    return partition_list(&p, 0, unreachable, NULL);
}
