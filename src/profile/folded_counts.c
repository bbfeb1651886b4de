#include "profile/folded_counts.h"

/*
 * Of many stacks most are rare, so the median line has few samples. And counts of samples share a
 * large factor only by chance. A few lines prove less, so they need larger numbers. But threads
 * that sleep throughout have round counts, so a small total is always taken for samples.
 */
enum {
    MIN_TOTAL = 1000000,
    LARGE_PERIOD = 100000,
    LARGE_NUMBER = 10000,
    LINES_FOR_SMALL_PERIOD = 5,
    SMALL_PERIOD = 1000,
    LINES_FOR_SMALL_MEDIAN = 20,
    SMALL_MEDIAN = 1000,
};

static int64_t common_factor(const Profile *profile)
{
    int64_t factor = 0;
    for (unsigned i = 0; i < profile->snapshots->len; i++) {
        for (int64_t other = profile_snapshot(profile, i)->weight; other;) {
            int64_t rest = factor % other;
            factor = other;
            other = rest;
        }
    }
    return factor;
}

/* Not the smallest: perf begins with periods as short as 1 while it finds its rate. */
static bool has_large_median(const Profile *profile, unsigned first)
{
    unsigned lines = profile->snapshots->len - first, large = 0;
    int64_t least = lines >= LINES_FOR_SMALL_MEDIAN ? SMALL_MEDIAN : LARGE_NUMBER;
    for (unsigned i = first; i < first + lines; i++)
        large += profile_snapshot(profile, i)->weight >= least;
    return large > 0 && large >= lines - large;
}

static void scale(Profile *profile, int64_t times, int64_t divisor)
{
    g_autoptr(GArray) old = profile->snapshots;
    profile->snapshots = g_array_sized_new(false, false, sizeof(Snapshot), old->len);
    for (unsigned i = 0; i < old->len; i++) {
        int64_t weight = g_array_index(old, Snapshot, i).weight * times / divisor;
        profile_add_snapshot(profile, (Snapshot){.weight = weight, .count = weight});
    }
}

void folded_counts_interpret(Profile *profile, FoldedCounts earlier)
{
    unsigned lines = profile->snapshots->len;
    int64_t factor = common_factor(profile);
    bool is_large = profile_weight(profile) >= MIN_TOTAL;
    if (lines > 1 &&
        factor >= (is_large && lines >= LINES_FOR_SMALL_PERIOD ? SMALL_PERIOD : LARGE_PERIOD)) {
        profile->period = factor;
        scale(profile, 1, factor);
    } else if (earlier.are_weights || (is_large && has_large_median(profile, earlier.lines))) {
        profile->unit = UNIT_WEIGHT;
    }
}

FoldedCounts folded_counts_restore(Profile *profile)
{
    FoldedCounts counts = {profile->snapshots->len,
                           profile->period || profile->unit == UNIT_WEIGHT};
    if (profile->period)
        scale(profile, profile->period, 1);
    profile->period = 0;
    profile->unit = UNIT_SAMPLES;
    return counts;
}
