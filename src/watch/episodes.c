#include "watch/episodes.h"

#include "analysis/text.h"
#include "base/pids.h"
#include "findings/stalls.h"
#include "process/procfs.h"

enum {
    MAX_ABSENCES = 256, /* at one time */
};

typedef struct {
    Absence absence;
    char *name; /* the thread's */
    const char *cause;
    char *text, *recording;
    bool is_tried;     /* a look has overlapped it */
    bool is_false;     /* that look showed that it is no stall */
    bool is_checked;   /* for a hang, since it became long */
    bool is_announced; /* its own entry has been written */
    bool is_in_alarm, is_current;
} StallEpisode;

typedef struct {
    const char *kind;
    pid_t pid;
    GArray *tids; /* pid_t: in it and behind it */
    char *site;
    int64_t start_ns;
} Alarm;

struct Episodes {
    const Journal *journal;
    Monitor *monitor;
    int64_t stall_ns;
    GPtrArray *stalls, *alarms;
    bool has_failed;
};

static void stall_free(void *data)
{
    StallEpisode *stall = data;
    g_free(stall->name);
    g_free(stall->text);
    g_free(stall->recording);
    g_free(stall);
}

static void alarm_free(void *data)
{
    Alarm *alarm = data;
    g_array_unref(alarm->tids);
    g_free(alarm->site);
    g_free(alarm);
}

Episodes *episodes_new(const Journal *journal, Monitor *monitor, int64_t stall_ns)
{
    Episodes *episodes = g_new(Episodes, 1);
    *episodes = (Episodes){journal,
                           monitor,
                           stall_ns,
                           g_ptr_array_new_with_free_func(stall_free),
                           g_ptr_array_new_with_free_func(alarm_free),
                           false};
    return episodes;
}

void episodes_free(Episodes *episodes)
{
    g_ptr_array_unref(episodes->stalls);
    g_ptr_array_unref(episodes->alarms);
    g_free(episodes);
}

static void write_entry(Episodes *episodes, Entry entry)
{
    episodes->has_failed |= !journal_write(episodes->journal, &entry);
}

bool episodes_has_failed(const Episodes *episodes)
{
    return episodes->has_failed;
}

static int64_t length_of(const StallEpisode *stall)
{
    return (stall->absence.end_ns ? stall->absence.end_ns : clock_now()) - stall->absence.start_ns;
}

static StallEpisode *episode_for(Episodes *episodes, const Absence *absence)
{
    for (unsigned i = 0; i < episodes->stalls->len; i++) {
        StallEpisode *stall = episodes->stalls->pdata[i];
        if (stall->absence.tid == absence->tid && stall->absence.start_ns == absence->start_ns)
            return stall;
    }
    StallEpisode *stall = g_new0(StallEpisode, 1);
    ProcStat stat;
    stall->name = g_utf8_make_valid(procfs_read_stat(absence->tid, &stat) ? stat.name : "", -1);
    g_ptr_array_add(episodes->stalls, stall);
    return stall;
}

void episodes_update(Episodes *episodes, const GArray *absences)
{
    for (unsigned i = 0; i < episodes->stalls->len; i++)
        ((StallEpisode *)episodes->stalls->pdata[i])->is_current = false;
    for (unsigned i = 0; i < MIN(absences->len, (unsigned)MAX_ABSENCES); i++) {
        StallEpisode *stall = episode_for(episodes, &g_array_index(absences, Absence, i));
        stall->absence = g_array_index(absences, Absence, i);
        stall->is_current = true;
    }
    /* A thread that exits was not coming back to its wait, so that was no stall. */
    for (unsigned i = 0; i < episodes->stalls->len; i++) {
        StallEpisode *stall = episodes->stalls->pdata[i];
        if (!stall->is_current && !stall->absence.end_ns) {
            stall->absence.end_ns = clock_now();
            stall->is_false = true;
        }
    }
}

Needs episodes_needs(const Episodes *episodes)
{
    Needs needs = {.pids = g_array_new(false, false, sizeof(pid_t))};
    for (unsigned i = 0; i < episodes->stalls->len; i++) {
        const StallEpisode *stall = episodes->stalls->pdata[i];
        const Absence *absence = &stall->absence;
        bool is_long = !absence->end_ns && length_of(stall) >= LONG_SLEEP_NS;
        needs.wants_check |= is_long && stall->is_tried && !stall->is_false && !stall->is_checked;
        if (stall->is_tried || stall->is_false)
            continue;
        if (!absence->end_ns) {
            g_array_append_val(needs.pids, absence->pid);
            needs.has_event_loop |= absence->is_in_event_loop;
        }
        if (length_of(stall) < episodes->stall_ns)
            continue;
        int64_t at = absence->end_ns ? absence->end_ns : is_long ? absence->start_ns : 0;
        needs.has_stall = true;
        needs.stall_at_ns =
            needs.stall_at_ns && at ? MIN(needs.stall_at_ns, at) : MAX(needs.stall_at_ns, at);
    }
    return needs;
}

/* The thread's snapshots in the absence, less `margin_ns` at each end, as those are inexact. */
static Stall snapshots_in(const Report *report, int64_t start_ns, const Absence *absence,
                          int64_t margin_ns)
{
    Stall stall = {.thread = report_find_thread(report, 0, absence->tid)};
    for (unsigned i = 0; stall.thread && i < report->profile->snapshots->len; i++) {
        int64_t time = start_ns + profile_snapshot(report->profile, i)->time_ns;
        if (time < absence->start_ns + margin_ns || !thread_sample_at(stall.thread, i) ||
            (absence->end_ns && time > absence->end_ns - margin_ns))
            continue;
        stall.first = stall.count ? stall.first : i;
        stall.count = i + 1 - stall.first;
    }
    return stall;
}

/* A busy loop enters its wait without sleeping there, which only a snapshot can show. */
static bool has_entered_usual_wait(const Stall *stall, const Absence *absence)
{
    for (unsigned i = stall->first; absence->is_in_event_loop && i < stall->first + stall->count;
         i++) {
        const Sample *sample = thread_sample_at(stall->thread, i);
        const GArray *frames = sample && sample_is_on_cpu(sample) && sample->stack
                                   ? sample->stack->location->frames
                                   : NULL;
        if (frames &&
            g_pattern_match_simple("*epoll*wait*", g_array_index(frames, Frame, 0).function->name))
            return true;
    }
    return false;
}

static void explain(Episodes *episodes, StallEpisode *episode, const Report *report,
                    const Stall *stall)
{
    StallCause cause = stall_cause(report, stall);
    episode->cause = cause.cause;
    episode->text = cause.text;
    /* If it slept only in its usual wait, the readings just missed it there. */
    bool was_missed = sample_awaits_work(cause.sample) && cause.sample->wait->kind != WAIT_SLEEP &&
                      !episode->absence.was_seen_asleep;
    episode->is_false = was_missed;
    if (was_missed)
        return;
    if (cause.may_be_idle)
        monitor_note_idle_place(episodes->monitor, episode->absence.tid);
    else if (has_entered_usual_wait(stall, &episode->absence) ||
             stall_is_usual_for_go(report, stall->thread, cause.sample))
        monitor_note_false_alarm(episodes->monitor, episode->absence.tid);
    else
        return;
    episode->is_false = true;
}

bool episodes_explain(Episodes *episodes, const Report *report, int64_t start_ns)
{
    bool has_stall = false;
    for (unsigned i = 0; i < episodes->stalls->len; i++) {
        StallEpisode *episode = episodes->stalls->pdata[i];
        /* One that may yet become a stall gets a look of its own. */
        if (episode->is_tried || episode->is_false || length_of(episode) < episodes->stall_ns)
            continue;
        Stall stall =
            report ? snapshots_in(report, start_ns, &episode->absence, episodes->stall_ns / 6)
                   : (Stall){0};
        if (stall.count > 0)
            explain(episodes, episode, report, &stall);
        episode->is_tried =
            stall.count > 0 || episode->absence.end_ns || length_of(episode) >= LONG_SLEEP_NS;
        has_stall |= stall.count > 0 && !episode->is_false;
    }
    return has_stall;
}

void episodes_set_recording(Episodes *episodes, const char *path)
{
    for (unsigned i = 0; i < episodes->stalls->len; i++) {
        StallEpisode *stall = episodes->stalls->pdata[i];
        if (stall->text && !stall->recording)
            stall->recording = g_strdup(path);
    }
}

static pid_t first_tid(const Report *report, const Finding *finding)
{
    return finding->tids->len ? g_array_index(finding->tids, pid_t, 0) : report->profile->pid;
}

static pid_t pid_of(const Report *report, const Finding *finding)
{
    const Thread *thread = report_find_thread(report, 0, first_tid(report, finding));
    return thread ? thread->pid : report->profile->pid;
}

/* More threads may join a hang, and a queue's finding may tell of another thread each time. */
static bool is_same_alarm(const Alarm *alarm, const Report *report, const Finding *finding)
{
    g_autofree char *site = line_key(finding->site);
    bool are_hangs = g_str_equal(alarm->kind, "hang") && g_str_equal(finding->kind, "hang");
    return finding_is_alarm(finding) && (pids_contain(alarm->tids, first_tid(report, finding)) ||
                                         (alarm->pid == pid_of(report, finding) &&
                                          (are_hangs || g_str_equal(site, alarm->site))));
}

static bool is_new_alarm(const Episodes *episodes, const Report *report, const Finding *finding)
{
    for (unsigned i = 0; i < episodes->alarms->len; i++)
        if (is_same_alarm(episodes->alarms->pdata[i], report, finding))
            return false;
    return finding_is_alarm(finding);
}

bool episodes_has_new_alarm(const Episodes *episodes, const Report *report,
                            const GPtrArray *findings)
{
    for (unsigned i = 0; i < findings->len; i++)
        if (is_new_alarm(episodes, report, findings->pdata[i]))
            return true;
    return false;
}

static void raise_alarm(Episodes *episodes, const Report *report, const Finding *finding,
                        const char *recording)
{
    const Profile *profile = report->profile;
    pid_t tid = first_tid(report, finding);
    const Thread *thread = report_find_thread(report, 0, tid);
    int64_t age_ns = thread && finding->tids->len
                         ? MAX(profile_asleep_ns(profile, thread, profile->snapshots->len - 1), 0)
                         : 0;
    Alarm *alarm = g_new(Alarm, 1);
    *alarm = (Alarm){finding->kind, pid_of(report, finding), g_array_copy(finding->tids),
                     line_key(finding->site), clock_now() - age_ns};
    g_array_append_vals(alarm->tids, finding->behind->data, finding->behind->len);
    if (alarm->tids->len == 0)
        g_array_append_val(alarm->tids, tid);
    g_ptr_array_add(episodes->alarms, alarm);
    write_entry(episodes, (Entry){finding->kind, finding->title, finding->text, NULL, alarm->pid,
                                  tid, alarm->start_ns, age_ns, true, recording});
}

static void write_end(Episodes *episodes, const char *kind, pid_t pid, pid_t tid, int64_t start_ns,
                      int64_t end_ns)
{
    ProcStat stat;
    bool has_exited = !procfs_read_stat(pid, &stat) || stat.state == 'Z';
    g_autofree char *length = age_text(end_ns - start_ns);
    g_autofree char *text =
        g_strdup_printf("the %s in process %d is over after %s%s.", kind, pid, length,
                        has_exited ? ", as the process has exited" : "");
    write_entry(episodes, (Entry){"ended", "Ended", text, kind, pid, tid, start_ns,
                                  end_ns - start_ns, false, NULL});
}

static void end_missing_alarms(Episodes *episodes, const Report *report, const GPtrArray *findings)
{
    for (unsigned i = episodes->alarms->len; i > 0; i--) {
        const Alarm *alarm = episodes->alarms->pdata[i - 1];
        pid_t tid = g_array_index(alarm->tids, pid_t, 0);
        /* A report has only so many findings, and a thread that has not run is still stuck. */
        bool lasts =
            report && findings->len == MAX_FINDINGS &&
            !monitor_has_run_since(episodes->monitor, tid, alarm->start_ns + LONG_SLEEP_NS);
        for (unsigned f = 0; report && f < findings->len; f++)
            lasts |= is_same_alarm(alarm, report, findings->pdata[f]);
        if (lasts)
            continue;
        write_end(episodes, alarm->kind, alarm->pid, tid, alarm->start_ns, clock_now());
        g_ptr_array_remove_index(episodes->alarms, i - 1);
    }
}

void episodes_take_check(Episodes *episodes, const Report *report, const GPtrArray *findings,
                         const char *recording)
{
    end_missing_alarms(episodes, report, findings);
    for (unsigned i = 0; report && i < findings->len; i++)
        if (is_new_alarm(episodes, report, findings->pdata[i]))
            raise_alarm(episodes, report, findings->pdata[i], recording);
    for (unsigned i = 0; i < episodes->stalls->len; i++) {
        StallEpisode *stall = episodes->stalls->pdata[i];
        stall->is_checked |= !stall->absence.end_ns && length_of(stall) >= LONG_SLEEP_NS;
        for (unsigned a = 0; a < episodes->alarms->len && !stall->is_announced; a++)
            stall->is_in_alarm |=
                pids_contain(((const Alarm *)episodes->alarms->pdata[a])->tids, stall->absence.tid);
    }
}

bool episodes_may_have_ended(const Episodes *episodes, int64_t since_ns)
{
    for (unsigned i = 0; i < episodes->alarms->len; i++) {
        const Alarm *alarm = episodes->alarms->pdata[i];
        if (monitor_has_run_since(episodes->monitor, g_array_index(alarm->tids, pid_t, 0),
                                  since_ns))
            return true;
    }
    return false;
}

static void write_stall(Episodes *episodes, const StallEpisode *stall)
{
    const Absence *absence = &stall->absence;
    g_autofree char *length = duration_text(length_of(stall));
    const char *why = absence->was_queued ? "It was ready to run but waiting for a CPU."
                      : stall->text       ? stall->text
                                          : "It was over before its stack could be read.";
    g_autofree char *text = g_strdup_printf(
        absence->end_ns ? "%d %s stayed away from its usual wait for %s. %s"
                        : "%d %s has been away from its usual wait for %s, and still is. %s",
        absence->tid, stall->name, length, why);
    write_entry(episodes,
                (Entry){"stall", "Stall", text, absence->was_queued ? "cpu" : stall->cause,
                        absence->pid, absence->tid, absence->start_ns, length_of(stall),
                        !absence->end_ns, stall->recording});
    monitor_note_stall(episodes->monitor, absence->tid);
}

/* Without a stack, only an event loop is known not to have been waiting for work elsewhere. */
static bool is_reportable(const Episodes *episodes, const StallEpisode *stall)
{
    return !stall->is_false && !stall->is_in_alarm && length_of(stall) >= episodes->stall_ns &&
           (stall->text || stall->absence.was_queued || stall->absence.is_in_event_loop);
}

void episodes_flush(Episodes *episodes, bool is_looking)
{
    for (unsigned i = 0; i < episodes->stalls->len;) {
        StallEpisode *stall = episodes->stalls->pdata[i];
        const Absence *absence = &stall->absence;
        bool is_settled = stall->is_tried || stall->is_false || !is_looking ||
                          length_of(stall) < episodes->stall_ns;
        bool is_over = absence->end_ns && is_settled;
        if (is_over && stall->is_announced) {
            write_end(episodes, "stall", absence->pid, absence->tid, absence->start_ns,
                      absence->end_ns);
        } else if ((is_over || stall->is_checked) && !stall->is_announced &&
                   is_reportable(episodes, stall)) {
            write_stall(episodes, stall);
            stall->is_announced = true;
        }
        if (is_over)
            g_ptr_array_remove_index(episodes->stalls, i);
        else
            i++;
    }
}
