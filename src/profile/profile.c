#include "profile/profile.h"

#include <stdlib.h>

#include "profile/coroutines.h"
#include "profile/evidence.h"
#include "profile/intern.h"

static void thread_free(void *data)
{
    Thread *thread = data;
    if (!thread)
        return;
    g_array_unref(thread->spans);
    g_array_unref(thread->counts);
    g_array_unref(thread->sleeps);
    g_array_unref(thread->cpu_samples);
    g_clear_pointer(&thread->shifts, g_array_unref);
    g_free(thread);
}

Profile *profile_new(void)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .snapshots = g_array_new(false, false, sizeof(Snapshot)),
        .threads = g_ptr_array_new_with_free_func(thread_free),
        .notes = g_ptr_array_new(),
        .coroutine_logs = g_ptr_array_new_with_free_func((GDestroyNotify)coroutine_log_free),
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_history_free),
        .call_counts = g_array_new(false, false, sizeof(CallCount)),
        .part_count = 1,
        .seed = g_random_int(),
        .interned = interned_new(),
    };
    return profile;
}

void profile_free(Profile *profile)
{
    g_array_unref(profile->snapshots);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->notes);
    g_ptr_array_unref(profile->coroutine_logs);
    g_ptr_array_unref(profile->processes);
    g_array_unref(profile->call_counts);
    g_clear_pointer(&profile->evidence, evidence_free);
    interned_free(profile->interned);
    g_free(profile);
}

const Location *profile_add_label(Profile *profile, const char *name, const char *module)
{
    Location *location = profile_add_location(profile, 0, module, 0, UNWOUND_BY_CFI);
    const Function *function = profile_function(profile, (Function){name, module, NULL, true});
    profile_add_frame(profile, location, (Frame){.function = function});
    return location;
}

Thread *profile_add_thread(Profile *profile, pid_t pid, pid_t tid)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .pid = pid,
        .tid = tid,
        .spans = g_array_new(false, false, sizeof(Span)),
        .counts = g_array_new(false, false, sizeof(ThreadCounts)),
        .sleeps = g_array_new(false, false, sizeof(Sleep)),
        .cpu_samples = g_array_new(false, false, sizeof(CpuSample)),
    };
    g_ptr_array_add(profile->threads, thread);
    return thread;
}

ProcessHistory *profile_add_process(Profile *profile, pid_t pid)
{
    ProcessHistory *history = process_history_new(pid);
    g_ptr_array_add(profile->processes, history);
    return history;
}

static const ProcessHistory *find_process(const Profile *profile, unsigned part, pid_t pid)
{
    for (unsigned i = profile->processes->len; i > 0; i--) {
        const ProcessHistory *history = profile->processes->pdata[i - 1];
        if (history->part == part && history->pid == pid)
            return history;
    }
    return NULL;
}

const ProcessHistory *profile_process_of(const Profile *profile, const Thread *thread)
{
    return find_process(profile, thread->part, thread->pid);
}

const ProcessHistory *profile_total(const Profile *profile, unsigned part)
{
    return find_process(profile, part, 0);
}

const Snapshot *profile_snapshot(const Profile *profile, unsigned index)
{
    return &g_array_index(profile->snapshots, Snapshot, index);
}

unsigned profile_snapshot_at(const Profile *profile, int64_t time_ns)
{
    unsigned low = 0;
    for (unsigned high = profile->snapshots->len; high - low > 1;) {
        unsigned middle = low + (high - low) / 2;
        *(profile_snapshot(profile, middle)->time_ns <= time_ns ? &low : &high) = middle;
    }
    return low;
}

unsigned profile_snapshots_before(const Profile *profile, int64_t time_ns)
{
    unsigned last = profile_snapshot_at(profile, time_ns - 1);
    return last + (profile_snapshot(profile, last)->time_ns < time_ns);
}

static int64_t weight_before(const Profile *profile, unsigned index)
{
    return index > 0 ? profile_snapshot(profile, index - 1)->cumulative_weight : 0;
}

static int64_t count_before(const Profile *profile, unsigned index)
{
    return index > 0 ? profile_snapshot(profile, index - 1)->cumulative_count : 0;
}

void profile_add_snapshot(Profile *profile, Snapshot snapshot)
{
    snapshot.count = MAX(snapshot.count, 1);
    snapshot.cumulative_count = count_before(profile, profile->snapshots->len) + snapshot.count;
    snapshot.cumulative_weight = weight_before(profile, profile->snapshots->len) + snapshot.weight;
    g_array_append_val(profile->snapshots, snapshot);
}

void thread_add_span(Thread *thread, Span span)
{
    GArray *spans = thread->spans;
    Span *last = spans->len > 0 ? &g_array_index(spans, Span, spans->len - 1) : NULL;
    if (last && last->sample == span.sample && last->first + last->count == span.first)
        last->count += span.count;
    else
        g_array_append_val(spans, span);
}

void profile_add_sample(Profile *profile, Thread *thread, const Sample *sample)
{
    thread_add_span(thread, (Span){profile->snapshots->len - 1, 1, sample});
}

void profile_add_note(Profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *note = profile_string(profile, text);
    if (!g_ptr_array_find(profile->notes, note, NULL))
        g_ptr_array_add(profile->notes, (void *)note);
}

/* For each old snapshot index, and for the end, `new_indexes` has the number kept before it. */
static void renumber_spans(Thread *thread, const unsigned *new_indexes)
{
    g_autoptr(GArray) spans = thread->spans;
    thread->spans = g_array_new(false, false, sizeof(Span));
    thread->last_ran_in = new_indexes[thread->last_ran_in];
    for (unsigned i = 0; i < spans->len; i++) {
        Span span = g_array_index(spans, Span, i);
        span = (Span){new_indexes[span.first],
                      new_indexes[span.first + span.count] - new_indexes[span.first], span.sample};
        if (span.count > 0)
            thread_add_span(thread, span);
    }
}

static int by_appearance(const void *left, const void *right)
{
    const Thread *a = *(void *const *)left, *b = *(void *const *)right;
    return (int)g_array_index(a->spans, Span, 0).first -
           (int)g_array_index(b->spans, Span, 0).first;
}

void profile_sort_threads(Profile *profile)
{
    g_ptr_array_sort(profile->threads, by_appearance);
}

bool profile_can_merge(const Profile *profile, Origin origin, Unit unit)
{
    return unit == profile->unit && origin != ORIGIN_CORE && profile->origin != ORIGIN_CORE &&
           (origin == ORIGIN_FOLDED) == (profile->origin == ORIGIN_FOLDED) &&
           (origin == ORIGIN_HEAP_SNAPSHOT) == (profile->origin == ORIGIN_HEAP_SNAPSHOT);
}

bool profile_has_timeline(const Profile *profile)
{
    return profile->origin != ORIGIN_FOLDED && profile->unit != UNIT_BYTES;
}

bool profile_is_estimated(const Profile *profile)
{
    for (unsigned i = 0; i < profile->snapshots->len; i++)
        if (profile_snapshot(profile, i)->estimated)
            return true;
    return false;
}

/* Gives each kept snapshot `weight`, or leaves the weights as they are if that is 0. */
static void keep_snapshots(Profile *profile, const GArray *indexes, int64_t weight)
{
    g_autoptr(GArray) snapshots = profile->snapshots;
    g_autofree unsigned *new_indexes = g_new0(unsigned, snapshots->len + 1);
    profile->snapshots = g_array_new(false, false, sizeof(Snapshot));
    for (unsigned i = 0, kept = 0; i < snapshots->len; new_indexes[++i] = kept) {
        if (kept == indexes->len || g_array_index(indexes, unsigned, kept) != i)
            continue;
        Snapshot snapshot = g_array_index(snapshots, Snapshot, i);
        snapshot.weight = weight ? weight : snapshot.weight;
        profile_add_snapshot(profile, snapshot);
        kept++;
    }

    g_autoptr(GPtrArray) threads = profile->threads;
    profile->threads = g_ptr_array_new_with_free_func(thread_free);
    for (unsigned i = 0; i < threads->len; i++) {
        Thread *thread = threads->pdata[i];
        renumber_spans(thread, new_indexes);
        if (thread->spans->len > 0)
            g_ptr_array_add(profile->threads, g_steal_pointer(&threads->pdata[i]));
    }
    profile_sort_threads(profile);
}

void profile_keep_snapshots(Profile *profile, const GArray *indexes)
{
    keep_snapshots(profile, indexes, profile_weight(profile) / indexes->len);
}

void profile_keep_window(Profile *profile, int64_t from_ns, int64_t to_ns)
{
    g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < profile->snapshots->len; i++)
        if (profile_snapshot(profile, i)->time_ns >= from_ns &&
            profile_snapshot(profile, i)->time_ns <= to_ns)
            g_array_append_val(indexes, i);
    /* The evidence is from the moment after the last snapshot. */
    if (indexes->len == 0 ||
        g_array_index(indexes, unsigned, indexes->len - 1) + 1 < profile->snapshots->len)
        g_clear_pointer(&profile->evidence, evidence_free);
    else if (profile->evidence && indexes->len < profile->snapshots->len)
        g_array_set_size(profile->evidence->wakeups, 0); /* they have no times */
    keep_snapshots(profile, indexes, 0);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        Thread *thread = profile->threads->pdata[i];
        history_cut_counts(thread->counts, from_ns, to_ns);
        history_keep_window(thread->cpu_samples, from_ns, to_ns);
    }
    for (unsigned i = 0; i < profile->processes->len; i++) {
        ProcessHistory *history = profile->processes->pdata[i];
        history_cut_counts(history->vitals, from_ns, to_ns);
        g_array_set_size(history->faults, 0); /* they have no times */
    }
    for (unsigned i = 0; i < profile->coroutine_logs->len; i++)
        coroutine_log_keep_window(profile->coroutine_logs->pdata[i], from_ns, to_ns);
    profile->target_ended = false;
    profile->young_collections = profile->old_collections = 0;
    profile->longest_collection_ns = profile->longest_safepoint_ns = 0;
    if (profile->call_counts->len > 0)
        profile_add_note(profile,
                         "Calls were counted over the whole run, so a part of it has no counts.");
    g_array_set_size(profile->call_counts, 0);
    profile->duration_ns = MAX(MIN(to_ns, profile->duration_ns) - from_ns, 0);
}

int64_t profile_span_count(const Profile *profile, const Span *span)
{
    return count_before(profile, span->first + span->count) - count_before(profile, span->first);
}

uint64_t profile_span_trials(const Profile *profile, const Span *span)
{
    return profile->origin == ORIGIN_FOLDED ? (uint64_t)profile_span_count(profile, span)
                                            : span->count;
}

uint64_t profile_trials(const Profile *profile)
{
    return profile_span_trials(profile, &(Span){.count = profile->snapshots->len});
}

int64_t profile_span_weight(const Profile *profile, const Span *span)
{
    return weight_before(profile, span->first + span->count) - weight_before(profile, span->first);
}

int64_t profile_weight(const Profile *profile)
{
    return weight_before(profile, profile->snapshots->len);
}

static int compare_snapshot_to_span(const void *key, const void *element)
{
    unsigned snapshot = *(const unsigned *)key;
    const Span *span = element;
    return snapshot < span->first ? -1 : snapshot >= span->first + span->count;
}

const Sample *thread_sample_at(const Thread *thread, unsigned snapshot)
{
    if (thread->spans->len == 0)
        return NULL;
    const Span *span = bsearch(&snapshot, thread->spans->data, thread->spans->len, sizeof(Span),
                               compare_snapshot_to_span);
    return span ? span->sample : NULL;
}

static int compare_time_to_sleep(const void *key, const void *element)
{
    int64_t time_ns = *(const int64_t *)key;
    const Sleep *sleep = element;
    return time_ns < sleep->since_ns ? -1 : time_ns > sleep->until_ns;
}

int64_t profile_asleep_ns(const Profile *profile, const Thread *thread, unsigned snapshot)
{
    const Sample *sample = thread_sample_at(thread, snapshot);
    if (thread->sleeps->len == 0 || !sample || sample->state == THREAD_RUNNING)
        return -1;
    int64_t time_ns = profile_snapshot(profile, snapshot)->time_ns;
    const Sleep *sleep = bsearch(&time_ns, thread->sleeps->data, thread->sleeps->len, sizeof(Sleep),
                                 compare_time_to_sleep);
    return sleep ? time_ns - sleep->since_ns : -1;
}

ThreadCounts thread_counts_change(const Thread *thread)
{
    if (thread->counts->len == 0)
        return (ThreadCounts){0};
    const ThreadCounts *first = &g_array_index(thread->counts, ThreadCounts, 0);
    const ThreadCounts *last = first + thread->counts->len - 1;
    return (ThreadCounts){last->time_ns - first->time_ns,
                          MAX(last->on_cpu_ns - first->on_cpu_ns, 0),
                          MAX(last->queued_ns - first->queued_ns, 0)};
}

pid_t profile_crashing_tid(const Profile *profile)
{
    return profile->origin == ORIGIN_CORE && profile->fatal_signal ? profile->fatal_tid : 0;
}
