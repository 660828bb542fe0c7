/* A token bucket for compilation time, which the elapsed time fills.

   A process that has run for longer is likely to run longer still, so the rate
   rises with its age. A short program then loses only a few percent. The clock
   is the monotonic one, because reading the CPU time is a system call. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/base/state.h"
#  include "jit/control/budget.h"

/* The share of time grows by this much each nanosecond, up to a maximum. */
#  define SHARE_GROWTH 30e-12
#  define MAX_SHARE 0.10
/* In nanoseconds. It bounds both the credit and the debt. */
#  define BUCKET_CAPACITY 2000000

static struct _PyJitBudgetState *const budget = &_PyJit_State.budget;

void
_PyJit_ResetBudget(void)
{
    (void)PyTime_MonotonicRaw(&budget->start_time);
    budget->update_time = budget->start_time;
}

bool
_PyJit_HasBudget(void)
{
    PyTime_t now, spent = _PyJit_State.compilation_time;
    (void)PyTime_MonotonicRaw(&now);
    double share =
        Py_MIN(SHARE_GROWTH * (double)(now - budget->start_time), MAX_SHARE);
    PyTime_t credit = budget->credit - (spent - budget->charged_time) +
                      (PyTime_t)(share * (double)(now - budget->update_time));
    budget->credit = Py_MAX(Py_MIN(credit, BUCKET_CAPACITY), -BUCKET_CAPACITY);
    budget->update_time = now;
    budget->charged_time = spent;
    return budget->credit > 0;
}

#endif /* _Py_JIT */
