#include "analysis/difference.h"

#include <math.h>
#include <string.h>

#include "analysis/essential.h"

enum {
    BEFORE,
    AFTER,
};

typedef struct {
    Amount total[2], self[2];
    const Tally *last_counted;
} Sums;

static Amount add_report(GHashTable *by_name, const Report *report, unsigned side)
{
    Amount whole = {0};
    for (unsigned t = 0; t < report->tallies->len; t++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, t);
        g_autoptr(GPtrArray) frames = essential_frames(tally->sample);
        amount_add(&whole, tally->amount);
        for (unsigned i = 0; i < frames->len; i++) {
            char *name = (char *)((const Frame *)frames->pdata[i])->function->name;
            if (!g_hash_table_contains(by_name, name))
                g_hash_table_insert(by_name, name, g_new0(Sums, 1));
            Sums *sums = g_hash_table_lookup(by_name, name);
            if (i == 0)
                amount_add(&sums->self[side], tally->amount);
            if (sums->last_counted != tally)
                amount_add(&sums->total[side], tally->amount);
            sums->last_counted = tally;
        }
    }
    return whole;
}

/* Newcombe's interval, which joins the two Wilson intervals on the sides that face each other. */
static double margin_of(const Difference *difference, Share before, Share after,
                        const Change *change)
{
    bool grew = change->after > change->before;
    return hypot(
        (grew ? before.high - before.value : before.value - before.low) * difference->whole_before,
        (grew ? after.value - after.low : after.high - after.value) * difference->whole_after);
}

bool change_is_significant(const Change *change)
{
    return fabs(change->after - change->before) > change->margin;
}

static int by_size(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    double first = fabs(a->after - a->before), second = fabs(b->after - b->before);
    if (change_is_significant(a) != change_is_significant(b))
        return change_is_significant(a) ? -1 : 1;
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

Difference *difference_new(const Report *before, const Report *after)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Amount wholes[] = {add_report(by_name, before, BEFORE), add_report(by_name, after, AFTER)};
    bool is_absolute =
        before->profile->origin == ORIGIN_LAUNCHED && after->profile->origin == ORIGIN_LAUNCHED &&
        before->profile->unit == after->profile->unit && before->profile->unit != UNIT_SAMPLES;
    Difference *difference = g_new(Difference, 1);
    *difference = (Difference){before,
                               after,
                               is_absolute,
                               is_absolute ? (double)wholes[BEFORE].ns : 1,
                               is_absolute ? (double)wholes[AFTER].ns : 1,
                               g_array_new(false, false, sizeof(Change))};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_name);
    for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
        const Sums *sums = value;
        Share first =
            share_with_interval(amount_share(sums->total[BEFORE], wholes[BEFORE]), before->trials);
        Share second =
            share_with_interval(amount_share(sums->total[AFTER], wholes[AFTER]), after->trials);
        Change change = {
            name, first.value * difference->whole_before, second.value * difference->whole_after,
            amount_share(sums->self[AFTER], wholes[AFTER]) * difference->whole_after -
                amount_share(sums->self[BEFORE], wholes[BEFORE]) * difference->whole_before,
            0};
        change.margin = margin_of(difference, first, second, &change);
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
