/*
 * A CpuTimer samples one thread at random points of the thread's own CPU time.
 *
 * A snapshot reaches a running thread some tens of microseconds late. If the thread runs only in
 * bursts of about that length, snapshots miss some parts of a burst and favour others. A timer that
 * counts CPU time does not, so it takes over the division of such a thread's time on a CPU.
 */
#pragma once

#include "perf/one_shot.h"
#include "process/task.h"

typedef struct {
    OneShot shot;
    int64_t period_ns; /* drawn at the last arming */
    RunCounts counts;  /* the thread's at the last arming, or at the start of `since` */
    int64_t since;     /* while closed: the start of the time over which it is judged */
    unsigned own_runs; /* the runs since then that stackshot may have caused */
    int64_t sleeps;    /* its voluntary switches at `since`; negative if they were not read */
    bool is_ruled_out;
    char name[TASK_NAME_SIZE]; /* the thread's at the last arming */
} CpuTimer;

#define CPU_TIMER_CLOSED ((CpuTimer){.shot = ONE_SHOT_CLOSED, .sleeps = -1})

bool cpu_timer_is_on(const CpuTimer *timer);
/* It is not started again. */
void cpu_timer_close(CpuTimer *timer);

/*
 * Call this after each snapshot before which the thread has run. It starts the timer once the
 * thread is seen to run in bursts, unless `mean_period_ns` is 0. If the timer has fired, it returns
 * the CPU time that `sample` stands for, and otherwise 0.
 */
int64_t cpu_timer_update(CpuTimer *timer, int64_t mean_period_ns, Task *task,
                         OneShotSample *sample);
