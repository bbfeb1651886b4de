/*
 * A TaskHistory adds to a Thread what is not a sample of a snapshot: the scheduler's counts, how
 * long it has slept, and the samples of its CPU timer and of its page faults.
 */
#pragma once

#include "perf/fault_event.h"
#include "profile/profile.h"
#include "sampler/cpu_timer.h"

typedef struct {
    int64_t skipped_until_ns; /* the last snapshot that the Thread has not been told of; or 0 */
    bool is_sleep_timed;      /* its current sleep has been looked up, with or without success */
    bool is_sleep_open;       /* that sleep is the last of the thread's `sleeps` */
    int64_t asleep_at_ns;     /* the first snapshot of that sleep */
    CpuTimer cpu_timer;
    FaultEvent faults;
    uint64_t major_faults; /* the thread's count, as last read */
    bool is_new;
    int64_t sleeps, preemptions; /* its counts of context switches, as last read */
    uint64_t runs;   /* how often it had been put on a CPU, as last read; 0 if not read yet */
    int64_t wakeups; /* the same since its first snapshot, as far as stackshot did not cause them */
    bool was_stopped; /* in the last snapshot */
} TaskHistory;

#define TASK_HISTORY_NEW                                                                           \
    ((TaskHistory){.cpu_timer = CPU_TIMER_CLOSED, .faults = FAULT_EVENT_CLOSED, .is_new = true})

void task_history_clear(TaskHistory *history);

/*
 * Adds the counts and the sleep for the profile's newest snapshot. `start` is when its clock began.
 * Call it before anything that may wake the thread.
 */
void task_history_update(TaskHistory *history, Task *task, const Profile *profile, Thread *thread,
                         int64_t start);

/*
 * Adds what task_history_update has put off for a thread that slept on. Call it when the thread or
 * the profile ends.
 */
void task_history_catch_up(TaskHistory *history, Thread *thread);

/* For a thread that has run: the address of one of its major page faults since; 0 if none. */
uint64_t task_history_take_fault(TaskHistory *history, const Task *task);

/* Whether a thread that is queued, or has just been, had left its CPU to sleep. */
bool task_history_has_probably_slept(TaskHistory *history, Task *task);
