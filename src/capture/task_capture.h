/*
 * A TaskCapture is what this folder keeps for one thread: its perf event and tracee, how far the
 * current read of it has come, and what earlier reads have shown about how to read it safely.
 */
#pragma once

#include "capture/tracer.h"
#include "perf/one_shot.h"
#include "process/process.h"

/* The ways to read a thread that /proc cannot show. */
typedef enum {
    METHOD_SAMPLE,           /* a perf sample, and a stop in user code only if it lacks frames */
    METHOD_SAMPLE_ONLY,      /* a perf sample, whatever it lacks */
    METHOD_SAMPLE_THEN_STOP, /* a perf sample, and a stop if that finds it in user code */
    METHOD_STOP_IN_USER_CODE,
    METHOD_INTERRUPT,   /* PTRACE_INTERRUPT, which can end a system call early */
    METHOD_AWAIT_SLEEP, /* wait a moment, in case it falls asleep */
} Method;

typedef enum {
    STEP_DONE,
    STEP_AWAIT_EVENT, /* descriptors or locked memory are short until other samples have come */
    STEP_AWAIT_SAMPLE,
    STEP_AWAIT_TIMER_STOP,
    STEP_AWAIT_INTERRUPT,
    STEP_AWAIT_SLEEP,
} Step;

/* A thread's counts from /proc/TID/io. */
typedef struct {
    int64_t bytes_read, reads, bytes_written, writes;
    int64_t bytes_stored; /* of those written, the ones that went to regular files */
} IoCounts;

typedef struct {
    Tracee tracee;
    OneShot shot;
    const volatile uint32_t *switch_word; /* NULL unless it has a switch page */
    bool has_tried_switch_page;

    Method method;
    Step step;
    bool is_in_pause; /* it is on a Pause's list */
    int64_t step_began, next_check;
    uint64_t cpu_ns_at_step; /* the count of the event that the step waits for, as last read */

    bool was_harmed;          /* by a stop, so it is never attached again */
    uint64_t blocked_signals; /* all that it has ever been seen to block */
    bool swaps_signal_mask;   /* in a system call, so `blocked_signals` may lack some */
    int64_t rearm_at;         /* when to arm its event again, if no sample has come */
    bool was_silent;          /* its event has once given no sample for long, in this step */
    uint64_t sleeps_at_mask;  /* its count of sleeps when its mask was last read */
    unsigned mask_agreements; /* pairs of reads of it with no sleep between */
    bool has_read_mask;
    bool has_known_mask; /* it has been read just after a sample in user code */
    int stop_signal;     /* chosen for this capture; 0 if there is none, -1 if not chosen yet */
    /* Its times in ticks when the current window began, and its system share in the last one. */
    uint64_t user_ticks, system_ticks;
    double system_share; /* negative if unknown */
    IoCounts io;
    int64_t transferring_until;
} TaskCapture;

/* Made on first use, and freed with the task. */
TaskCapture *task_capture(Task *task);
/* TRACEE_DETACHED if the task has never been attached. */
TraceeState task_tracee_state(const Task *task);
/* Whether a read of the task has begun and is not done. */
bool task_is_being_read(const Task *task);

/* Whether the task has perf events open. They hold descriptors and locked memory. */
bool task_has_events(const Task *task);
/* Closes them, unless the task is being read or is attached. */
void task_close_events(Task *task);

/* Readies the task's Tracee for an attach. Call it before changing the task's status. */
Tracee *task_as_tracee(Task *task);
/* Takes the state, registers and stack of a thread whose tracee has just stopped. */
void task_record_stop(Task *task);
/* The same from a perf sample, of whose stack and kernel addresses it takes ownership. */
void task_record_sample(Task *task, OneShotSample sample);
