/* A timer on the CPU clock of each thread, which the program cannot observe.

   Such a timer does not expire while its thread is blocked, and Linux sends
   its signal on the return to user mode, so it interrupts no system call.
   The signal is the one that the C library reserves for timers and thread
   cancellation: a program can neither handle, block nor wait for it. */

#include "Python.h"

#ifdef _Py_JIT

#  include "jit/diagnostics/profile.h"

#  include <pthread.h>
#  include <sched.h>
#  include <signal.h>
#  include <sys/syscall.h>

#  define TIMER_SIGNAL __SIGRTMIN
/* Linux checks these timers once in each tick, so that is the shortest
   interval. The ones that it skips are overruns. */
#  define INTERVAL_MICROSECONDS 1000

/* After a sample, signals are skipped for this multiple of its duration, up
   to a limit. That bounds the overhead where stacks are deep. */
#  define PAUSE_FACTOR 100
#  define MAX_PAUSE_MICROSECONDS 20000

/* The kernel's struct sigaction, on both targets. */
typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    uintptr_t flags_restorer_and_mask[3];
} KernelAction;

static _PyJitSampleHandler *sample_handler;
static KernelAction previous_action;
static uint64_t tick_microseconds;
/* Its destructor deletes the timer of a thread that ends. */
static pthread_key_t timer_key;
static int running_handler_count;

static _Py_thread_local struct {
    int id;
    bool is_created;
    bool has_expired;
    /* The CPU time since the last sample, and how much the next one needs. */
    uint64_t pending_microseconds;
    uint64_t pause_microseconds;
} thread_timer;

static void
run_sample_handler(const void *context)
{
    PyTime_t start, end;
    (void)PyTime_MonotonicRaw(&start);
    _Py_atomic_add_int(&running_handler_count, 1);
    sample_handler(context, thread_timer.pending_microseconds);
    _Py_atomic_add_int(&running_handler_count, -1);
    (void)PyTime_MonotonicRaw(&end);
    thread_timer.pending_microseconds = 0;
    thread_timer.pause_microseconds =
        Py_MIN((end - start) * PAUSE_FACTOR / 1000, MAX_PAUSE_MICROSECONDS);
}

static void
handle_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER) {
        if ((uintptr_t)previous_action.handler > (uintptr_t)SIG_IGN) {
            previous_action.handler(number, info, context);
        }
        return;
    }
    int saved_errno = errno;
    /* The first sample stands for a whole tick. Otherwise threads that live
       for less than one would be underrepresented. */
    thread_timer.pending_microseconds +=
        thread_timer.has_expired
            ? (uint64_t)(info->si_overrun + 1) * INTERVAL_MICROSECONDS
            : Py_MAX(tick_microseconds,
                     (uint64_t)info->si_overrun * INTERVAL_MICROSECONDS);
    thread_timer.has_expired = true;
    if (thread_timer.pending_microseconds >= thread_timer.pause_microseconds) {
        run_sample_handler(context);
    }
    errno = saved_errno;
}

static long
exchange_action(int number, const KernelAction *action, KernelAction *previous)
{
    return syscall(SYS_rt_sigaction, number, action, previous,
                   sizeof(uint64_t));
}

/* sigaction() rejects TIMER_SIGNAL, and only it knows the restorer that the
   kernel needs. So the action is copied from another signal. */
static bool
install_handler(void)
{
    struct sigaction action = {.sa_sigaction = handle_signal,
                               .sa_flags =
                                   SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    KernelAction original, copy;
    return exchange_action(SIGURG, NULL, &original) == 0 &&
           sigaction(SIGURG, &action, NULL) == 0 &&
           exchange_action(SIGURG, &original, &copy) == 0 &&
           exchange_action(TIMER_SIGNAL, &copy, &previous_action) == 0;
}

static void
delete_timer(void *unused)
{
    syscall(SYS_timer_delete, thread_timer.id);
    thread_timer.is_created = false;
}

static bool
create_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL};
    event._sigev_un._tid = (pid_t)PyThread_get_thread_native_id();
    struct itimerspec schedule = {
        .it_interval.tv_nsec = INTERVAL_MICROSECONDS * 1000,
        .it_value.tv_nsec = INTERVAL_MICROSECONDS * 10};
    memset(&thread_timer, 0, sizeof(thread_timer));
    thread_timer.is_created =
        syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event,
                &thread_timer.id) == 0;
    pthread_setspecific(timer_key,
                        thread_timer.is_created ? &thread_timer : NULL);
    return thread_timer.is_created &&
           syscall(SYS_timer_settime, thread_timer.id, 0, &schedule, NULL) ==
               0;
}

/* A child inherits no timer, and no thread that runs a handler. */
static void
restart_in_child(void)
{
    running_handler_count = 0;
    (void)create_timer();
}

bool
_PyJitProfile_StartTimers(_PyJitSampleHandler *handler)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    tick_microseconds = tick.tv_nsec / 1000;
    sample_handler = handler;
    return pthread_key_create(&timer_key, delete_timer) == 0 &&
           pthread_atfork(NULL, NULL, restart_in_child) == 0 &&
           install_handler() && create_timer();
}

void
_PyJit_ThreadBound(void)
{
    if (sample_handler != NULL && !thread_timer.is_created) {
        (void)create_timer();
    }
}

void
_PyJit_OtherThreadsRemoved(void)
{
    while (_Py_atomic_load_int(&running_handler_count) != 0) {
        sched_yield();
    }
}

#endif /* _Py_JIT */
