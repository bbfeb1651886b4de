#include "analysis/stalls.h"

#include <math.h>

#include "profile/evidence.h"

/* The accepted chance that one thread's snapshots show a stall where there was none. */
#define FALSE_STALL_CHANCE 1e-3
/* A thread that is away more often than this is too busy for absence alone to count. */
#define MAX_QUIET_AWAY_SHARE 0.5
/* A thread that spends more of its time in long episodes is simply working. */
#define MAX_STALLED_SHARE 0.6

enum {
    MIN_STALL_SNAPSHOTS = 4,
    NEIGHBOURS = 20,      /* the snapshots on each side that show how busy the thread was then */
    MIN_NESTING = 2,      /* a wait this many calls below the usual one is part of the work */
    MAX_ALTERNATIONS = 2, /* more returns to an earlier call of the loop mean that it was turning */
    MAX_GAP_IN_STALLS = 5, /* the mean time between two returns that are seen, in thresholds */
    BRIEF_PER_STALL = 3,   /* the brief jobs that any thread but an event loop must show */
    MAX_CALL_DEPTH = 256,
};

/* Consecutive snapshots, as indexes into a Timeline. */
typedef struct {
    unsigned first, end;
} Run;

/* One thread's samples, one for each of its snapshots. */
typedef struct {
    const Report *report;
    const Thread *thread;
    int64_t threshold_ns;
    unsigned first_snapshot;
    GPtrArray *samples;
    const Sample *usual; /* its usual wait */
    GHashTable *at_rest; /* by Sample: whether it is in that wait, or in one like it */
    GHashTable *calls;   /* by Sample: a GArray of the keys of its calls, outermost first */
    GHashTable *seen;    /* by a call's key: the number of samples that are inside it */
    unsigned returns;    /* the separate times that it was seen at rest */
    double away_share;   /* of the snapshots that follow one at rest */
} Timeline;

static const Sample *sample_at(const Timeline *timeline, unsigned index)
{
    return timeline->samples->pdata[index];
}

static unsigned depth_of(const Stack *stack)
{
    unsigned depth = 0;
    for (; stack; stack = stack->caller)
        depth++;
    return depth;
}

/* How well a wait suits being the usual one. A sleep or a read does only if there is no other. */
static int suitability(const Wait *wait)
{
    if (!wait || wait->kind == WAIT_CHILD || wait->kind == WAIT_JOIN)
        return 0;
    if (wait->kind == WAIT_SLEEP)
        return 1;
    return wait_kind_is_for_work(wait->kind)                  ? 3
           : wait->flow == FLOW_IN && wait->kind != WAIT_FILE ? 2
                                                              : 0;
}

static const Sample *find_usual_wait(const Thread *thread)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const Sample *best = NULL;
    unsigned most = 0;
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        int level = span->sample->stack ? suitability(span->sample->wait) : 0;
        int best_level = best ? suitability(best->wait) : 1;
        void *key = (void *)span->sample->stack;
        if (level < best_level)
            continue;
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + span->count;
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
        if (level > best_level || count > most) {
            best = span->sample;
            most = count;
        }
    }
    return best;
}

/* A runtime's threads, and those of some pools, wait for work in more than one place. */
static bool is_like_usual_wait(const Timeline *timeline, const Sample *sample)
{
    const Sample *usual = timeline->usual;
    if (sample->stack && sample->stack->caller == usual->stack->caller)
        return !sample->is_queued && sample->state != THREAD_STOPPED;
    if (!sample->wait || suitability(sample->wait) < suitability(usual->wait))
        return false;
    const Frame *blamed = blamed_site(timeline->report->attribution, sample).frame;
    return !blamed || !frame_is_users(timeline->report->attribution, blamed) ||
           depth_of(sample->stack) < depth_of(usual->stack) + MIN_NESTING;
}

static bool is_at_rest(const Timeline *timeline, unsigned index)
{
    void *key = (void *)sample_at(timeline, index), *known;
    if (!g_hash_table_lookup_extended(timeline->at_rest, key, NULL, &known)) {
        known = GINT_TO_POINTER(is_like_usual_wait(timeline, key));
        g_hash_table_insert(timeline->at_rest, key, known);
    }
    return known;
}

/* A call is a function together with all its callers. Being queued or stopped counts as one too. */
static const GArray *calls_of(const Timeline *timeline, unsigned index)
{
    const Sample *sample = sample_at(timeline, index);
    GArray *keys = g_hash_table_lookup(timeline->calls, sample);
    if (keys)
        return keys;
    keys = g_array_new(false, false, sizeof(uintptr_t));
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    uintptr_t key = sample->is_queued ? 1 : sample->state == THREAD_STOPPED ? 2 : 3;
    g_array_append_val(keys, key);
    for (unsigned i = frames->len; i > 0 && keys->len < MAX_CALL_DEPTH; i--) {
        key = key * 1000003 + (uintptr_t)((const Frame *)frames->pdata[i - 1])->function;
        g_array_append_val(keys, key);
    }
    g_hash_table_insert(timeline->calls, (void *)sample, keys);
    return keys;
}

static uintptr_t call_at(const Timeline *timeline, unsigned index, unsigned depth)
{
    const GArray *keys = calls_of(timeline, index);
    return depth < keys->len ? g_array_index(keys, uintptr_t, depth) : 0;
}

static void count_calls(Timeline *timeline)
{
    const GArray *spans = timeline->thread->spans;
    for (unsigned s = 0, index = 0; s < spans->len;
         index += g_array_index(spans, Span, s++).count) {
        const GArray *keys = calls_of(timeline, index);
        for (unsigned i = 0; i < keys->len; i++) {
            void *key = (void *)g_array_index(keys, uintptr_t, i);
            unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(timeline->seen, key));
            g_hash_table_insert(timeline->seen, key,
                                GUINT_TO_POINTER(count + g_array_index(spans, Span, s).count));
        }
    }
}

/* An edge lies, on average, midway between the snapshots on its two sides. */
static int64_t edge_before(const Timeline *timeline, unsigned index)
{
    const Profile *profile = timeline->report->profile;
    unsigned snapshot = timeline->first_snapshot + index;
    return (profile_snapshot(profile, snapshot - 1)->time_ns +
            profile_snapshot(profile, snapshot)->time_ns) /
           2;
}

static int64_t length_of(const Timeline *timeline, Run run)
{
    return edge_before(timeline, run.end) - edge_before(timeline, run.first);
}

static bool is_long(const Timeline *timeline, Run run)
{
    return run.end - run.first >= MIN_STALL_SNAPSHOTS &&
           length_of(timeline, run) >= timeline->threshold_ns;
}

/* Of the snapshots next to the run, on its busier side: those inside `call`, or away if it is 0. */
static double share_nearby(const Timeline *timeline, Run run, uintptr_t call, unsigned depth)
{
    Run sides[] = {{run.first - MIN(run.first, (unsigned)NEIGHBOURS), run.first},
                   {run.end, MIN(run.end + NEIGHBOURS, timeline->samples->len)}};
    double most = 0;
    for (size_t s = 0; s < G_N_ELEMENTS(sides); s++) {
        unsigned count = 0;
        for (unsigned i = sides[s].first; i < sides[s].end; i++)
            count += call ? call_at(timeline, i, depth) == call : !is_at_rest(timeline, i);
        most = MAX(most, (double)count / (sides[s].end - sides[s].first));
    }
    return most;
}

/* Positive if a run this long is beyond chance, for something with this share of the samples. */
static double surprise(const Timeline *timeline, Run run, double share)
{
    double count = timeline->samples->len;
    return -(double)(run.end - run.first) * log(MAX(share, 1 / count)) -
           log(count / FALSE_STALL_CHANCE);
}

/* The depth of the calls that the loop around the usual wait makes during the run. */
static unsigned depth_below_loop(const Timeline *timeline, Run run)
{
    unsigned depth = 1;
    const unsigned resting = run.first - 1;
    for (bool is_shared = true; is_shared; depth += is_shared)
        for (unsigned i = run.first; is_shared && i < run.end; i++)
            is_shared = call_at(timeline, resting, depth) &&
                        (call_at(timeline, i, 0) != call_at(timeline, resting, 0) ||
                         call_at(timeline, i, depth) == call_at(timeline, resting, depth));
    return depth;
}

/* Whether the run goes back and forth between the loop's calls, as a burst of small jobs does. */
static bool alternates(const Timeline *timeline, Run run)
{
    g_autoptr(GHashTable) left = g_hash_table_new(NULL, NULL);
    unsigned depth = depth_below_loop(timeline, run), returns = 0;
    uintptr_t last = 0;
    for (unsigned i = run.first; i < run.end; i++) {
        uintptr_t call = sample_at(timeline, i)->is_queued ? 0 : call_at(timeline, i, depth);
        if (call && call != last)
            returns += !g_hash_table_add(left, (void *)call);
        last = call ? call : last;
    }
    return returns > MAX_ALTERNATIONS;
}

/* The part of `away` that is inside one call, and is least likely by chance; it may be empty. */
static Run most_surprising_part(const Timeline *timeline, Run away)
{
    Run best = {0};
    double most = 0;
    for (unsigned depth = 0, found = 1; found > 0; depth++) {
        found = 0;
        for (Run run = {away.first, away.first}; run.first < away.end; run.first = run.end) {
            uintptr_t call = call_at(timeline, run.first, depth);
            while (run.end < away.end && call_at(timeline, run.end, depth) == call)
                run.end++;
            if (!call || !is_long(timeline, run))
                continue;
            found++;
            unsigned count = run.end - run.first;
            double elsewhere =
                (double)(GPOINTER_TO_UINT(g_hash_table_lookup(timeline->seen, (void *)call)) -
                         count) /
                (timeline->samples->len - count);
            double score =
                surprise(timeline, run, MAX(elsewhere, share_nearby(timeline, run, call, depth)));
            best = score > most ? run : best;
            most = MAX(most, score);
        }
    }
    return best;
}

static Run stall_in(const Timeline *timeline, Run away)
{
    double share = MAX(timeline->away_share, share_nearby(timeline, away, 0, 0));
    if (share <= MAX_QUIET_AWAY_SHARE && surprise(timeline, away, share) > 0 &&
        !alternates(timeline, away))
        return away;
    return most_surprising_part(timeline, away);
}

/* Returns a new array of the runs (Run) away from the usual wait, with it on both their sides. */
static GArray *list_absences(Timeline *timeline)
{
    GArray *runs = g_array_new(false, false, sizeof(Run));
    unsigned resting = 0, left_at = 0;
    for (unsigned i = 0; i < timeline->samples->len; i++) {
        if (!is_at_rest(timeline, i))
            continue;
        if (resting++ > 0 && i > left_at)
            g_array_append_vals(runs, &(Run){left_at, i}, 1);
        left_at = i + 1;
    }
    timeline->returns = runs->len + 1;
    timeline->away_share = (double)runs->len / MAX(resting, 1U);
    return runs;
}

static int64_t wakeups_of(const Timeline *timeline)
{
    const Evidence *evidence = timeline->report->profile->evidence;
    for (unsigned i = 0; evidence && i < evidence->wakeups->len; i++)
        if (g_array_index(evidence->wakeups, Wakeups, i).tid == timeline->thread->tid)
            return g_array_index(evidence->wakeups, Wakeups, i).count;
    return 0;
}

/* Whether, apart from the `stalls`, the thread does return to its wait within moments. */
static bool is_normally_brief(const Timeline *timeline, const GArray *stalls)
{
    unsigned stalled = 0, away = 0, count = timeline->samples->len;
    for (unsigned i = 0; i < stalls->len; i++)
        stalled += g_array_index(stalls, Stall, i).count;
    for (unsigned i = 0; i < count; i++)
        away += !is_at_rest(timeline, i);
    const Profile *profile = timeline->report->profile;
    double interval_ns = (double)profile_weight(profile) / profile->snapshots->len;
    if (stalled > MAX_STALLED_SHARE * count ||
        (away - stalled) * interval_ns >
            (double)MAX_GAP_IN_STALLS * (double)timeline->threshold_ns * timeline->returns)
        return false;
    /* Being preempted in a long job counts as a wake-up, at most once for each time slice. */
    int64_t brief = MAX((int64_t)timeline->returns - 1 - stalls->len,
                        wakeups_of(timeline) - 3 * (int64_t)stalled);
    return timeline->usual->wait->kind == WAIT_POLL ||
           brief >= (int64_t)BRIEF_PER_STALL * stalls->len;
}

bool stall_is_usual_for_go(const Report *report, const Thread *thread, const Sample *sample)
{
    return report_coroutines_of(report, thread->part, thread->pid) &&
           sample->state != THREAD_STOPPED && sample->state != THREAD_DISK &&
           (sample->state == THREAD_RUNNING || stack_is_in_go_runtime(sample->stack));
}

static void add_stalls(Timeline *timeline, GArray *all)
{
    g_autoptr(GArray) absences = list_absences(timeline);
    g_autoptr(GArray) stalls = g_array_new(false, false, sizeof(Stall));
    for (unsigned i = 0; i < absences->len; i++) {
        Run away = g_array_index(absences, Run, i);
        if (!is_long(timeline, away))
            continue;
        if (g_hash_table_size(timeline->seen) == 0)
            count_calls(timeline);
        Run run = stall_in(timeline, away);
        if (run.end == 0 ||
            !report_includes(timeline->report, timeline->thread, sample_at(timeline, run.first)))
            continue;
        Stall stall = {timeline->thread,         timeline->first_snapshot + run.first,
                       run.end - run.first,      edge_before(timeline, run.first),
                       length_of(timeline, run), timeline->usual->wait->kind == WAIT_POLL};
        if (!stall_is_usual_for_go(timeline->report, timeline->thread,
                                   sample_at(timeline, (run.first + run.end) / 2)))
            g_array_append_val(stalls, stall);
    }
    if (stalls->len > 0 && is_normally_brief(timeline, stalls))
        g_array_append_vals(all, stalls->data, stalls->len);
}

/* Returns false if the thread is missing from some snapshot between its first and its last. */
static bool list_samples(const Thread *thread, GPtrArray *samples)
{
    const Span *spans = (const Span *)thread->spans->data;
    for (unsigned s = 0; s < thread->spans->len; s++) {
        if (spans[s].first != spans[0].first + samples->len)
            return false;
        for (unsigned i = 0; i < spans[s].count; i++)
            g_ptr_array_add(samples, (void *)spans[s].sample);
    }
    return true;
}

static void add_stalls_of(const Report *report, const Thread *thread, GArray *all)
{
    const Sample *usual = thread->spans->len >= 3 ? find_usual_wait(thread) : NULL;
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    if (!usual || !list_samples(thread, samples))
        return;
    g_autoptr(GHashTable) at_rest = g_hash_table_new(NULL, NULL),
                          seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) calls =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Timeline timeline = {
        .report = report,
        .thread = thread,
        .threshold_ns = report->options.stall_ns ? report->options.stall_ns : DEFAULT_STALL_NS,
        .first_snapshot = g_array_index(thread->spans, Span, 0).first,
        .samples = samples,
        .usual = usual,
        .at_rest = at_rest,
        .calls = calls,
        .seen = seen,
    };
    add_stalls(&timeline, all);
}

static int by_start(const void *left, const void *right)
{
    const Stall *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

GArray *report_stalls(const Report *report)
{
    const Profile *profile = report->profile;
    GArray *stalls = g_array_new(false, false, sizeof(Stall));
    for (unsigned i = 0; profile->unit == UNIT_NANOSECONDS && profile_has_timeline(profile) &&
                         i < profile->threads->len;
         i++)
        add_stalls_of(report, profile->threads->pdata[i], stalls);
    g_array_sort(stalls, by_start);
    return stalls;
}
