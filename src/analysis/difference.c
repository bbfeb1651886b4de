#include "analysis/difference.h"

#include <math.h>
#include <string.h>

#include "analysis/frame_filter.h"

/*
 * A floor for every margin, as a share of the whole. Without it, some of the hundreds of rare
 * functions would exceed their own small margins by chance.
 */
#define MIN_MARGIN 0.01

enum {
    BEFORE,
    AFTER,
};

typedef struct {
    int64_t total[2], self[2], count[2];
    unsigned threads[2]; /* how many threads the function was seen in */
    uint64_t last_tally;
    const Thread *last_thread;
} Sums;

typedef struct {
    double wall, threads; /* the snapshots' total weight, and their mean number of threads */
    uint64_t trials;
} Side;

static void add_tally(GHashTable *by_name, unsigned side, const Thread *thread, const Tally *tally,
                      uint64_t serial)
{
    g_autoptr(GPtrArray) frames = filtered_frames(tally->sample);
    for (unsigned i = 0; i < frames->len; i++) {
        char *name = (char *)((const Frame *)frames->pdata[i])->function->name;
        if (!g_hash_table_contains(by_name, name))
            g_hash_table_insert(by_name, name, g_new0(Sums, 1));
        Sums *sums = g_hash_table_lookup(by_name, name);
        sums->self[side] += i == 0 ? tally->amount.weight : 0;
        sums->count[side] += i == 0 ? (int64_t)tally->amount.samples : 0;
        sums->total[side] += sums->last_tally != serial ? tally->amount.weight : 0;
        sums->threads[side] += sums->last_thread != thread;
        sums->last_tally = serial;
        sums->last_thread = thread;
    }
}

/*
 * Idle threads count too. Otherwise a thread that woke in only one of the two profiles would look
 * like a large change.
 */
static Side add_report(GHashTable *by_name, const Report *report, unsigned side, uint64_t *serial)
{
    const Profile *profile = report->profile;
    double wall = (double)MAX(profile_weight(profile), 1), all = 0;
    for (unsigned t = 0; t < profile->threads->len; t++) {
        g_autoptr(SpanSet) spans = report_thread_spans(report, profile->threads->pdata[t]);
        g_autoptr(GArray) tallies = span_set_tally(spans);
        for (unsigned i = 0; i < tallies->len; i++)
            add_tally(by_name, side, profile->threads->pdata[t], &g_array_index(tallies, Tally, i),
                      ++*serial);
        all += (double)spans->amount.weight;
    }
    return (Side){wall, all / wall, profile_trials(profile)};
}

/*
 * The mean number of threads in the function, with its interval. The threads that run it may enter
 * and leave together, so the interval is that of a single trial per snapshot, scaled by the number
 * of those threads.
 */
static Share mean_threads_in(const Sums *sums, const Side *sides, unsigned side)
{
    double value = (double)sums->total[side] / sides[side].wall;
    double max_threads = MAX(
        MIN(MAX(sums->threads[BEFORE], sums->threads[AFTER]), sides[side].threads), MAX(value, 1));
    Share share = share_with_interval(value / max_threads, sides[side].trials);
    return (Share){value, share.low * max_threads, share.high * max_threads, false};
}

/* The margin is Newcombe's: it combines the facing halves of the two Wilson intervals. */
static Change change_of(const Difference *difference, const char *name, const Sums *sums,
                        const Side *sides)
{
    Share before = mean_threads_in(sums, sides, BEFORE),
          after = mean_threads_in(sums, sides, AFTER);
    double first = difference->whole_before, second = difference->whole_after;
    bool grew = after.value * second > before.value * first;
    return (Change){
        .name = name,
        .before = before.value * first,
        .after = after.value * second,
        .self_change = (double)sums->self[AFTER] / sides[AFTER].wall * second -
                       (double)sums->self[BEFORE] / sides[BEFORE].wall * first,
        .margin = hypot((grew ? before.high - before.value : before.value - before.low) * first,
                        (grew ? after.value - after.low : after.high - after.value) * second),
    };
}

/* A heap snapshot has no sampling error. */
static Change exact_change_of(const char *name, const Sums *sums)
{
    return (Change){
        .name = name,
        .before = (double)sums->total[BEFORE],
        .after = (double)sums->total[AFTER],
        .self_change = (double)(sums->self[AFTER] - sums->self[BEFORE]),
        .count_change = sums->count[AFTER] - sums->count[BEFORE],
    };
}

bool difference_lacks_margins(const Difference *difference)
{
    return difference->before->profile->unit == UNIT_WEIGHT ||
           difference->after->profile->unit == UNIT_WEIGHT;
}

bool change_is_significant(const Change *change)
{
    return fabs(change->after - change->before) > change->margin;
}

static int by_size(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    /* A change shows in every caller too, so self time puts the function that changed first. */
    double first = fabs(a->after - a->before) + fabs(a->self_change),
           second = fabs(b->after - b->before) + fabs(b->self_change);
    if (change_is_significant(a) != change_is_significant(b))
        return change_is_significant(a) ? -1 : 1;
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

static bool is_whole_run(const Profile *profile)
{
    return profile->origin == ORIGIN_HEAP_SNAPSHOT ||
           (profile->origin == ORIGIN_LAUNCHED && profile->target_ended &&
            profile->part_count == 1);
}

bool difference_is_possible(const Profile *before, const Profile *after)
{
    return (before->unit == UNIT_BYTES) == (after->unit == UNIT_BYTES) &&
           (before->origin == ORIGIN_HEAP_SNAPSHOT) == (after->origin == ORIGIN_HEAP_SNAPSHOT);
}

/*
 * One sample window holds hundreds of allocations, so the error comes from where the windows fell,
 * and not from the number of allocations.
 */
static double margin_of_bytes(const Report *report)
{
    g_autoptr(SpanSet) all = report_spans(report, report->active);
    return span_set_margin(all);
}

Difference *difference_new(const Report *before, const Report *after)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    uint64_t serial = 0;
    Side sides[2] = {add_report(by_name, before, BEFORE, &serial)};
    sides[AFTER] = add_report(by_name, after, AFTER, &serial);
    bool is_absolute = is_whole_run(before->profile) && is_whole_run(after->profile) &&
                       before->profile->unit == after->profile->unit &&
                       before->profile->unit != UNIT_SAMPLES && !before->profile->total_unknown &&
                       !after->profile->total_unknown;
    Difference *difference = g_new(Difference, 1);
    *difference = (Difference){before,
                               after,
                               is_absolute,
                               is_absolute ? sides[BEFORE].wall : 1,
                               is_absolute ? sides[AFTER].wall : 1,
                               g_array_new(false, false, sizeof(Change))};
    bool is_heap_snapshot = before->profile->origin == ORIGIN_HEAP_SNAPSHOT,
         in_bytes = before->profile->unit == UNIT_BYTES;
    double margins[] = {in_bytes ? margin_of_bytes(before) : 0,
                        in_bytes ? margin_of_bytes(after) : 0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_name);
    for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
        Change change = is_heap_snapshot ? exact_change_of(name, value)
                                         : change_of(difference, name, value, sides);
        if (in_bytes)
            change.margin = hypot(margins[BEFORE] * sqrt(change.before * difference->whole_before),
                                  margins[AFTER] * sqrt(change.after * difference->whole_after));
        if (!is_heap_snapshot)
            change.margin = MAX(
                change.margin, MIN_MARGIN * MAX(difference->whole_before, difference->whole_after));
        if (difference_lacks_margins(difference))
            change.margin = MAX(change.before, change.after);
        g_array_append_val(difference->changes, change);
    }
    g_array_sort(difference->changes, by_size);
    return difference;
}

void difference_free(Difference *difference)
{
    g_array_unref(difference->changes);
    g_free(difference);
}
