#include "analysis/span_set.h"

#include <math.h>

#define Z_95 1.96

SpanSet *span_set_new(const Profile *profile)
{
    SpanSet *set = g_new(SpanSet, 1);
    *set = (SpanSet){profile, g_array_new(false, false, sizeof(ThreadSpan)), {0}};
    return set;
}

void span_set_free(SpanSet *set)
{
    g_array_unref(set->items);
    g_free(set);
}

void span_set_add(SpanSet *set, ThreadSpan item)
{
    g_array_append_val(set->items, item);
    amount_add(&set->amount, item.amount);
}

void span_set_add_thread(SpanSet *set, const Thread *thread)
{
    for (unsigned i = 0; i < thread->spans->len; i++)
        span_set_add(set, thread_span(set->profile, thread, g_array_index(thread->spans, Span, i)));
}

void span_set_add_all(SpanSet *set, const SpanSet *more)
{
    g_array_append_vals(set->items, more->items->data, more->items->len);
    amount_add(&set->amount, more->amount);
}

const ThreadSpan *span_set_longest(const SpanSet *set)
{
    const ThreadSpan *longest = span_set_at(set, 0);
    for (unsigned i = 1; i < set->items->len; i++)
        if (span_set_at(set, i)->span.count > longest->span.count)
            longest = span_set_at(set, i);
    return longest;
}

static int by_size(const void *left, const void *right)
{
    const SpanSet *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->amount.weight < b->amount.weight) - (a->amount.weight > b->amount.weight);
}

static SpanSet *part_for(GPtrArray *parts, GHashTable *by_key, void *key, const Profile *profile)
{
    SpanSet *part = g_hash_table_lookup(by_key, key);
    if (!part) {
        part = span_set_new(profile);
        g_ptr_array_add(parts, part);
    }
    g_hash_table_insert(by_key, key, part);
    return part;
}

GPtrArray *span_set_split(const SpanSet *set, KeyFunction key_of, void *data)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)span_set_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_sample = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < set->items->len; i++) {
        const ThreadSpan *item = span_set_at(set, i);
        void *part;
        if (!g_hash_table_lookup_extended(by_sample, item->span.sample, NULL, &part)) {
            char *key = key_of(item->span.sample, data);
            part = key ? part_for(parts, by_key, key, set->profile) : NULL;
            g_hash_table_insert(by_sample, (void *)item->span.sample, part);
        }
        if (part)
            span_set_add(part, *item);
    }
    g_ptr_array_sort(parts, by_size);
    return parts;
}

GPtrArray *span_set_split_by_thread(const SpanSet *set)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)span_set_free);
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < set->items->len; i++) {
        const ThreadSpan *item = span_set_at(set, i);
        span_set_add(part_for(parts, by_thread, (void *)item->thread, set->profile), *item);
    }
    g_ptr_array_sort(parts, by_size);
    return parts;
}

SpanSet *span_set_largest(const SpanSet *set, KeyFunction key_of, void *data)
{
    g_autoptr(GPtrArray) parts = span_set_split(set, key_of, data);
    return parts->len ? g_ptr_array_steal_index(parts, 0) : span_set_new(set->profile);
}

static GArray *list_snapshots(const SpanSet *set, bool with_extras)
{
    unsigned total = set->profile->snapshots->len;
    g_autofree int *changes = g_new0(int, total + 1);
    for (unsigned i = 0; i < set->items->len; i++) {
        const Span *span = &span_set_at(set, i)->span;
        if (span_set_at(set, i)->is_extra && !with_extras)
            continue;
        changes[span->first]++;
        changes[span->first + span->count]--;
    }
    GArray *snapshots = g_array_new(false, false, sizeof(unsigned));
    int open = 0;
    for (unsigned index = 0; index < total; index++) {
        open += changes[index];
        if (open > 0)
            g_array_append_val(snapshots, index);
    }
    return snapshots;
}

GArray *span_set_snapshots(const SpanSet *set)
{
    return list_snapshots(set, false);
}

uint64_t span_set_count_snapshots(const SpanSet *set)
{
    g_autoptr(GArray) snapshots = list_snapshots(set, true);
    uint64_t count = 0;
    for (unsigned i = 0; i < snapshots->len; i++)
        count += profile_span_trials(set->profile,
                                     &(Span){g_array_index(snapshots, unsigned, i), 1, NULL});
    return count;
}

GArray *span_set_tally(const SpanSet *set)
{
    GArray *tallies = g_array_new(false, true, sizeof(Tally));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL); /* counted from 1 */
    for (unsigned i = 0; i < set->items->len; i++) {
        const Span *span = &span_set_at(set, i)->span;
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, span->sample));
        if (!position) {
            position = g_array_set_size(tallies, tallies->len + 1)->len;
            g_hash_table_insert(positions, (void *)span->sample, GUINT_TO_POINTER(position));
        }
        Tally *tally = &g_array_index(tallies, Tally, position - 1);
        tally->sample = span->sample;
        amount_add(&tally->amount, span_set_at(set, i)->amount);
    }
    return tallies;
}

/* All the snapshots of one sample window have the same time_ns. */
static bool ends_sample_window(const Profile *profile, unsigned index)
{
    return index + 1 == profile->snapshots->len || profile_snapshot(profile, index + 1)->time_ns !=
                                                       profile_snapshot(profile, index)->time_ns;
}

/*
 * Each sample window is placed at random in its own interval of time (stratified sampling). So the
 * variance is estimated from the differences between successive windows, and a program that goes
 * through phases does not get a wider margin for that.
 */
double span_set_margin(const SpanSet *set)
{
    const Profile *profile = set->profile;
    g_autoptr(GArray) indexes = span_set_snapshots(set);
    double squares = 0, bytes = 0, previous = 0;
    for (unsigned index = 0, next = 0; index < profile->snapshots->len; index++) {
        const Snapshot *snapshot = profile_snapshot(profile, index);
        bool is_in_set = next < indexes->len && g_array_index(indexes, unsigned, next) == index;
        next += is_in_set;
        bytes += is_in_set && snapshot->estimated ? (double)snapshot->weight : 0;
        if (!ends_sample_window(profile, index))
            continue;
        squares += (bytes - previous) * (bytes - previous);
        previous = bytes;
        bytes = 0;
    }
    squares += previous * previous;
    return Z_95 * sqrt(squares / 2) / (double)MAX(set->amount.weight, 1);
}

Share share_with_interval(double value, uint64_t snapshots)
{
    double trials = (double)MAX(snapshots, 1U), spread = Z_95 * Z_95 / trials;
    value = CLAMP(value, 0, 1);
    double centre = (value + spread / 2) / (1 + spread);
    double half = Z_95 * sqrt((value * (1 - value) + spread / 4) / trials) / (1 + spread);
    return (Share){value, CLAMP(centre - half, 0, value), CLAMP(centre + half, value, 1), false};
}

Share share_of_amount(Amount part, Amount whole, uint64_t snapshots)
{
    double value = amount_share(part, whole);
    double sample_share =
        (double)MAX(amount_evidence(part), 1U) / (double)MAX(amount_evidence(whole), 1U);
    if (part.on_cpu + part.queued > 0 && value > sample_share)
        snapshots = (uint64_t)llround((double)snapshots * sample_share / value);
    return share_with_interval(value, snapshots);
}

char *key_if_on_cpu(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    return sample_is_on_cpu(sample) ? g_strdup("") : NULL;
}

char *key_if_running(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    return sample->state == THREAD_RUNNING ? g_strdup("") : NULL;
}

char *key_if_awaiting_work(const Sample *sample, void *unused G_GNUC_UNUSED)
{
    return sample_awaits_work(sample) ? g_strdup("") : NULL;
}

double share_with_key(const SpanSet *set, KeyFunction key_of)
{
    g_autoptr(SpanSet) part = span_set_largest(set, key_of, NULL);
    return amount_share(part->amount, set->amount);
}
