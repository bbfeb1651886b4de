#include "sampler/capture_notes.h"

#include <errno.h>

#include "perf/access.h"

enum {
    MAX_CRASH_NOTES = 3,
};

/* Of the process's CPU time. With less in the kernel, the blame for it hardly matters. */
#define MIN_SYSTEM_SHARE_FOR_NOTE 0.05

static bool has_system_time(const Target *target)
{
    uint64_t system = 0, user = 0;
    for (unsigned p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (unsigned t = 0; t < process->tasks->len; t++) {
            const Task *task = process->tasks->pdata[t];
            system += task->stat.own.system_ticks;
            user += task->stat.own.user_ticks;
        }
    }
    return (double)system > MIN_SYSTEM_SHARE_FOR_NOTE * (double)(system + user);
}

static void note_perf_access(Profile *profile, const Target *target, const CaptureStats *stats,
                             StopMode mode)
{
    if (!stats->has_met_running || mode == STOP_ALL || perf_access() == PERF_ACCESS_FULL)
        return;
    g_autofree char *cause = perf_access_cause();
    if (perf_access() == PERF_ACCESS_NONE && mode == STOP_NONE)
        profile_add_note(
            profile, "No perf events (%s), so with --stop none a running thread has no stack: %s.",
            cause, perf_access_remedy());
    else if (perf_access() == PERF_ACCESS_NONE)
        harm_note_risk(profile);
    else if (stats->hidden_in_kernel || has_system_time(target))
        profile_add_note(profile,
                         "perf events cannot see into the kernel (%s), so a short system call "
                         "counts for the code after it, and a long one may have no stack: %s.",
                         cause, perf_access_remedy());
}

static void note_crashes(Profile *profile, const Target *target)
{
    Crash crash = target_crash(target);
    if (crash_has_happened(&crash)) {
        g_autofree char *signal = crash_describe_signal(&crash);
        profile->fatal_signal = profile_string(profile, signal);
        profile->fatal_tid = crash.tid ? crash.tid : target->pid;
    }
    for (unsigned i = 0; i < MIN(target->crashed->len, (unsigned)MAX_CRASH_NOTES); i++)
        profile_add_note(profile, "%s", (const char *)target->crashed->pdata[i]);
    if (target->crashed->len > MAX_CRASH_NOTES)
        profile_add_note(profile, "In all, %u processes were seen to crash.", target->crashed->len);
}

void capture_notes_add(Profile *profile, const Target *target, const CaptureStats *stats,
                       StopMode mode)
{
    note_crashes(profile, target);
    harm_note_counts(profile, stats);
    note_perf_access(profile, target, stats, mode);
    if (stats->event_error)
        profile_add_note(profile,
                         "Some threads could have no perf event, so they have no stack or were "
                         "interrupted, which can cut a large read or write short: raise %s.",
                         stats->event_error == ENOMEM ? "`ulimit -l`" : "`ulimit -n`");
    if (((const Process *)target->processes->pdata[0])->hides_sleeping_threads)
        profile_add_note(
            profile, "/proc/%d/syscall cannot be read here, so sleeping threads %s.", target->pid,
            mode == STOP_NONE ? "have no stacks" : "were interrupted too, as with --stop all");
}
