/* Decides which sites and exits are hot enough to record. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/control/budget.h"
#  include "jit/control/hot_counters.h"
#  include "jit/executor/exit_copies.h"
#  include "jit/runtime/frames.h"
#  include "pycore_instructions.h"

/* In a large program, a site needs only this many overflows while the budget
   lasts. Otherwise it needs this multiple of its threshold. */
#  define WARM_OVERFLOW_THRESHOLD 2
#  define OVER_BUDGET_FACTOR 4
/* Each site's overflow_count is halved after this many overflows across all
   sites. So rarely executed code stays in the interpreter in a long run too.
 */
#  define COUNTER_DECAY_INTERVAL 2048
/* A site that follows a new trace is hot after this many entries. */
#  define SUCCESSOR_THRESHOLD 32
/* The interpreter runs this many instructions in the time that it takes to
   enter and leave machine code. */
#  define MAX_TRIVIAL_INSTRUCTIONS 4
/* The first few side traces of a loop are the most profitable. */
#  define EARLY_SIDE_TRACES 8
#  define EARLY_EXIT_THRESHOLD 80
#  define LATE_EXIT_THRESHOLD 240
/* An exit costs more in a large program, whose snapshots miss the cache. */
#  define LARGE_PROGRAM_EXIT_THRESHOLD 64
/* The delay between attempts at one site doubles this many times. That bounds
   both the share of time spent on attempts and the delay after the last.
 */
#  define MAX_BACKOFF 7
/* With EAGERNESS_HIGH, a counter overflows after 16 entries, and the overflow
 * counts do not decay. */
#  define EAGER_INCREMENT 16
#  define EAGER_EXIT_THRESHOLD 16
/* With EAGERNESS_LOW. */
#  define LAZY_EXIT_THRESHOLD 500

static_assert(SUCCESSOR_THRESHOLD % EAGER_INCREMENT == 0,
              "a successor's counter must reach zero");
static_assert(LAZY_EXIT_THRESHOLD << MAX_BACKOFF <= UINT16_MAX,
              "hot_count has 16 bits");

uint8_t _PyJit_HotCounters[JIT_HOT_COUNTER_COUNT];
uint8_t _PyJit_HotCounterIncrement = 1;

static struct _PyJitHotCountersState *const hot_counters =
    &_PyJit_State.hot_counters;

static _PyJitEagerness
get_eagerness(void)
{
    return hot_counters->eager_call_count > 0 ? EAGERNESS_HIGH
                                              : _PyJit_State.options.eagerness;
}

static void
restart_counters(void)
{
    _PyJit_HotCounterIncrement =
        _PyJit_State.options.stress && _PyJit_State.options.enabled ? 0
        : get_eagerness() == EAGERNESS_HIGH ? EAGER_INCREMENT
                                            : 1;
    /* A counter reaches zero only from a multiple of the increment. */
    memset(_PyJit_HotCounters, 0, sizeof(_PyJit_HotCounters));
}

void
_PyJit_ResetHotCounters(void)
{
    _PyJit_ResetBudget();
    restart_counters();
}

void
_PyJit_AddEagerCalls(int count)
{
    hot_counters->eager_call_count += count;
    restart_counters();
}

static bool
is_site_hot(int overflow_count, int threshold)
{
    _PyJitEagerness eagerness = get_eagerness();
    if (eagerness == EAGERNESS_HIGH) {
        return overflow_count >= Py_MIN(threshold, WARM_OVERFLOW_THRESHOLD);
    }
    if (eagerness == EAGERNESS_LOW) {
        return overflow_count >= threshold * OVER_BUDGET_FACTOR;
    }
    if (!_PyJit_IsProgramLarge()) {
        return overflow_count >= threshold;
    }
    return overflow_count >= threshold * OVER_BUDGET_FACTOR ||
           (overflow_count >= WARM_OVERFLOW_THRESHOLD && _PyJit_HasBudget());
}

/* Returns whether `site` has reached `threshold`, as the eagerness and the
 * budget adjust it. */
static bool
count_overflow(_PyJitSite *site, int threshold)
{
    hot_counters->overflow_count += get_eagerness() != EAGERNESS_HIGH;
    uint8_t epoch =
        (uint8_t)(hot_counters->overflow_count / COUNTER_DECAY_INTERVAL);
    site->overflow_count >>= Py_MIN((uint8_t)(epoch - site->epoch), CHAR_BIT);
    site->epoch = epoch;
    if (!is_site_hot(site->overflow_count + 1, threshold)) {
        site->overflow_count++;
        return _PyJit_State.options.stress;
    }
    return true;
}

bool
_PyJit_CountSiteOverflow(PyCodeObject *code, _Py_CODEUNIT *instr,
                         int threshold)
{
    _PyJitSite *site = _PyJit_GetSite(code, instr);
    if (site == NULL || !count_overflow(site, threshold) ||
        _PyJit_IsExcluded(code))
    {
        return false;
    }
    if (site->backoff_countdown > 0) {
        site->backoff_countdown--;
        return false;
    }
    site->backoff_countdown = (1U << site->attempts) - 1;
    site->attempts += site->attempts < MAX_BACKOFF;
    return true;
}

bool
_PyJit_NeedsProbation(PyCodeObject *code, _Py_CODEUNIT *instr)
{
    const _PyJitSite *site = _PyJit_GetSite(code, instr);
    return _PyJit_IsProgramLarge() && get_eagerness() != EAGERNESS_HIGH &&
           site != NULL && !site->was_evicted;
}

static void
warm_up_site(_PyInterpreterFrame *frame, _Py_CODEUNIT *instr)
{
    PyCodeObject *code = _PyFrame_GetCode(frame);
    _PyJitSite *site =
        _PyJit_IsShim(code) ? NULL : _PyJit_GetSite(code, instr);
    if (site != NULL && site->executor == NULL && site->attempts == 0) {
        site->epoch =
            (uint8_t)(hot_counters->overflow_count / COUNTER_DECAY_INTERVAL);
        site->overflow_count =
            Py_MAX(site->overflow_count, LINK_OVERFLOW_THRESHOLD - 1);
        _Py_atomic_store_uint8_relaxed(_PyJit_GetHotCounter(instr),
                                       (uint8_t)-SUCCESSOR_THRESHOLD);
    }
}

void
_PyJit_WarmUpSuccessors(_PyInterpreterFrame *frame, _Py_CODEUNIT *next,
                        int caller_count)
{
    if (frame->owner == FRAME_OWNED_BY_CSTACK || _PyJit_State.options.stress) {
        return;
    }
    warm_up_site(frame, next);
    for (; caller_count > 0 && frame->previous->owner != FRAME_OWNED_BY_CSTACK;
         caller_count--)
    {
        int kind = frame->owner == FRAME_OWNED_BY_GENERATOR ? EXIT_YIELDED
                                                            : EXIT_RETURNED;
        frame = frame->previous;
        warm_up_site(frame, _PyJit_GetDynamicTarget(frame, kind));
    }
}

bool
_PyJit_IsTrivialCallback(_PyInterpreterFrame *frame)
{
    if (frame->owner != FRAME_OWNED_BY_THREAD ||
        frame->previous->owner != FRAME_OWNED_BY_CSTACK ||
        _PyJit_State.options.stress)
    {
        return false;
    }
    return !_PyCode_HasMoreInstructions(_PyFrame_GetCode(frame),
                                        MAX_TRIVIAL_INSTRUCTIONS);
}

static uint32_t
get_exit_threshold(const _PyJitExecutor *executor)
{
    _PyJitEagerness eagerness = get_eagerness();
    if (_PyJit_State.options.stress) {
        return 1;
    }
    if (eagerness == EAGERNESS_HIGH) {
        return EAGER_EXIT_THRESHOLD;
    }
    if (eagerness == EAGERNESS_LOW) {
        return LAZY_EXIT_THRESHOLD;
    }
    if (_PyJit_IsProgramLarge()) {
        return LARGE_PROGRAM_EXIT_THRESHOLD;
    }
    bool is_early = executor->listed_at != executor->start &&
                    executor->side_traces < EARLY_SIDE_TRACES;
    return is_early ? EARLY_EXIT_THRESHOLD : LATE_EXIT_THRESHOLD;
}

bool
_PyJit_CountGuardFailure(_PyJitExit *exit)
{
    const _PyJitExecutor *executor = exit->executor;
    if (_PyJit_IsInherited(&_PyJit_State.metadata_arena, exit)) {
        /* It uses the sites' counters until it has a copy. */
        if (_PyJit_IncrementHotCounter((_Py_CODEUNIT *)exit)) {
            _PyJit_CopyExit(exit);
        }
        return false;
    }
    if (++exit->hot_count < get_exit_threshold(executor) << exit->attempts) {
        return false;
    }
    exit->hot_count = 0;
    exit->attempts += exit->attempts < MAX_BACKOFF;
    return JIT_ON(side_traces) && executor->valid;
}

#endif /* _Py_JIT */
