/*
 * A Monitor follows the threads of some processes through a few small files in /proc. It reads no
 * stack and attaches to nothing, so it is cheap enough to run for days.
 */
#pragma once

#include <sys/types.h>

#include "watch/progress.h"

/* A sleep that is this long may be a hang. */
#define LONG_SLEEP_NS (2500 * NS_PER_MS)

typedef struct Monitor Monitor;

/* A time in which a thread that normally returns to its wait has not. */
typedef struct {
    pid_t pid, tid;
    int64_t start_ns, end_ns; /* on the monotonic clock; the end is 0 while it lasts */
    bool is_in_event_loop;
    bool was_seen_asleep;
    bool was_queued; /* it is known only from the scheduler's count of time queued */
} Absence;

/* An absence is reported once it has lasted for two fifths of `stall_ns`. */
Monitor *monitor_new(int64_t stall_ns);
void monitor_free(Monitor *monitor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Monitor, monitor_free)

/* Makes `pids` (pid_t) the processes to follow, and lists their threads again. */
void monitor_set_processes(Monitor *monitor, const GArray *pids);
/* Returns a new array of the processes (pid_t) that still have a live thread. */
GArray *monitor_list_processes(const Monitor *monitor);

/*
 * Reads the threads, and appends to `absences` (Absence) those that last or have just ended.
 * `is_being_sampled` says that snapshots may be stopping threads, which counts as a sleep.
 */
void monitor_update(Monitor *monitor, bool is_being_sampled, GArray *absences);

/* The thread's present or last absence was a stall. These three ignore a thread that has gone. */
void monitor_note_stall(Monitor *monitor, pid_t tid);
/* It was only another place to wait for work. */
void monitor_note_idle_place(Monitor *monitor, pid_t tid);
/* The thread made progress that its counters did not show, so it is left alone for a while. */
void monitor_note_false_alarm(Monitor *monitor, pid_t tid);

/* Whether a thread is in a long sleep of a kind that monitor_note_checked has not seen. */
bool monitor_has_new_long_sleep(const Monitor *monitor);
/* A check for hangs has begun, which covers the long sleeps that there are now. */
void monitor_note_checked(Monitor *monitor);

/* Whether the thread has run since that time, or has gone. A `tid` of 0 asks about any thread. */
bool monitor_has_run_since(const Monitor *monitor, pid_t tid, int64_t time_ns);
