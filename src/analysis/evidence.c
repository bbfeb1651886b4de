#include "analysis/evidence.h"

#include <math.h>

#define Z_95 1.96

Evidence *evidence_new(const Profile *profile)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){profile, g_array_new(false, false, sizeof(Sighting)), {0}};
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    g_array_unref(evidence->sightings);
    g_free(evidence);
}

void evidence_add(Evidence *evidence, Sighting sighting)
{
    g_array_append_val(evidence->sightings, sighting);
    amount_add(&evidence->amount, amount_of_span(evidence->profile, &sighting.span));
}

void evidence_add_thread(Evidence *evidence, const Thread *thread)
{
    for (unsigned i = 0; i < thread->spans->len; i++)
        evidence_add(evidence, (Sighting){thread, g_array_index(thread->spans, Span, i)});
}

void evidence_add_all(Evidence *evidence, const Evidence *more)
{
    g_array_append_vals(evidence->sightings, more->sightings->data, more->sightings->len);
    amount_add(&evidence->amount, more->amount);
}

const Sighting *evidence_longest(const Evidence *evidence)
{
    const Sighting *longest = evidence_at(evidence, 0);
    for (unsigned i = 1; i < evidence->sightings->len; i++)
        if (evidence_at(evidence, i)->span.count > longest->span.count)
            longest = evidence_at(evidence, i);
    return longest;
}

static int by_size(const void *left, const void *right)
{
    const Evidence *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->amount.ns < b->amount.ns) - (a->amount.ns > b->amount.ns);
}

static Evidence *part_for(GPtrArray *parts, GHashTable *by_key, void *key, const Profile *profile)
{
    Evidence *part = g_hash_table_lookup(by_key, key);
    if (!part) {
        part = evidence_new(profile);
        g_ptr_array_add(parts, part);
    }
    g_hash_table_insert(by_key, key, part);
    return part;
}

GPtrArray *evidence_split(const Evidence *evidence, KeyFunction key_of, void *data)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)evidence_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_sample = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < evidence->sightings->len; i++) {
        const Sighting *sighting = evidence_at(evidence, i);
        void *part;
        if (!g_hash_table_lookup_extended(by_sample, sighting->span.sample, NULL, &part)) {
            char *key = key_of(sighting->span.sample, data);
            part = key ? part_for(parts, by_key, key, evidence->profile) : NULL;
            g_hash_table_insert(by_sample, (void *)sighting->span.sample, part);
        }
        if (part)
            evidence_add(part, *sighting);
    }
    g_ptr_array_sort(parts, by_size);
    return parts;
}

GPtrArray *evidence_split_by_thread(const Evidence *evidence)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)evidence_free);
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < evidence->sightings->len; i++) {
        const Sighting *sighting = evidence_at(evidence, i);
        evidence_add(part_for(parts, by_thread, (void *)sighting->thread, evidence->profile),
                     *sighting);
    }
    g_ptr_array_sort(parts, by_size);
    return parts;
}

Evidence *evidence_largest(const Evidence *evidence, KeyFunction key_of, void *data)
{
    g_autoptr(GPtrArray) parts = evidence_split(evidence, key_of, data);
    return parts->len ? g_ptr_array_steal_index(parts, 0) : evidence_new(evidence->profile);
}

GArray *evidence_snapshots(const Evidence *evidence)
{
    unsigned total = evidence->profile->snapshots->len;
    g_autofree int *changes = g_new0(int, total + 1);
    for (unsigned i = 0; i < evidence->sightings->len; i++) {
        const Span *span = &evidence_at(evidence, i)->span;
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

uint64_t evidence_count_snapshots(const Evidence *evidence)
{
    g_autoptr(GArray) snapshots = evidence_snapshots(evidence);
    uint64_t count = 0;
    for (unsigned i = 0; i < snapshots->len; i++)
        count += profile_span_trials(evidence->profile,
                                     &(Span){g_array_index(snapshots, unsigned, i), 1, NULL});
    return count;
}

GArray *evidence_tally(const Evidence *evidence)
{
    GArray *tallies = g_array_new(false, true, sizeof(Tally));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL); /* counted from 1 */
    for (unsigned i = 0; i < evidence->sightings->len; i++) {
        const Span *span = &evidence_at(evidence, i)->span;
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, span->sample));
        if (!position) {
            position = g_array_set_size(tallies, tallies->len + 1)->len;
            g_hash_table_insert(positions, (void *)span->sample, GUINT_TO_POINTER(position));
        }
        Tally *tally = &g_array_index(tallies, Tally, position - 1);
        tally->sample = span->sample;
        amount_add(&tally->amount, amount_of_span(evidence->profile, span));
    }
    return tallies;
}

/* The snapshots of one watch have one time. */
static bool ends_watch(const Profile *profile, unsigned index)
{
    return index + 1 == profile->snapshots->len || profile_snapshot(profile, index + 1)->time_ns !=
                                                       profile_snapshot(profile, index)->time_ns;
}

/*
 * Each watch is drawn from its own slot of time, so neighbours are compared: a program that goes
 * through phases is not thereby any less certain.
 */
double evidence_margin(const Evidence *evidence)
{
    const Profile *profile = evidence->profile;
    g_autoptr(GArray) seen = evidence_snapshots(evidence);
    double squares = 0, bytes = 0, previous = 0;
    for (unsigned index = 0, next = 0; index < profile->snapshots->len; index++) {
        const Snapshot *snapshot = profile_snapshot(profile, index);
        bool is_seen = next < seen->len && g_array_index(seen, unsigned, next) == index;
        next += is_seen;
        bytes += is_seen && snapshot->estimated ? (double)snapshot->weight_ns : 0;
        if (!ends_watch(profile, index))
            continue;
        squares += (bytes - previous) * (bytes - previous);
        previous = bytes;
        bytes = 0;
    }
    squares += previous * previous;
    return Z_95 * sqrt(squares / 2) / (double)MAX(evidence->amount.ns, 1);
}

Share share_with_interval(double value, uint64_t snapshots)
{
    double trials = (double)MAX(snapshots, 1U), spread = Z_95 * Z_95 / trials;
    value = CLAMP(value, 0, 1);
    double centre = (value + spread / 2) / (1 + spread);
    double half = Z_95 * sqrt((value * (1 - value) + spread / 4) / trials) / (1 + spread);
    return (Share){value, CLAMP(centre - half, 0, value), CLAMP(centre + half, value, 1)};
}
