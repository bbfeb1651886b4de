#include "runtimes/jvm/counters.h"

enum {
    /* Offsets in PerfDataPrologue and PerfDataEntry, whose format is fixed. */
    PROLOGUE_IS_READY = 7,
    PROLOGUE_FIRST_ENTRY = 24,
    PROLOGUE_COUNT = 28,
    ENTRY_NAME = 4,
    ENTRY_DATA = 16,
    MAX_ENTRIES = 4096,
    MAX_NAME_SIZE = 48,
};

/* The old collector's are in the same order as the young one's: see longest_collection. */
typedef enum {
    YOUNG_COUNT,
    YOUNG_BEGAN,
    YOUNG_ENDED,
    YOUNG_TIME,
    OLD_COUNT,
    OLD_BEGAN,
    OLD_ENDED,
    OLD_TIME,
    SAFEPOINT_COUNT,
    SAFEPOINT_TIME,
    COUNTER_COUNT,
} Counter;

/* Times are in ticks, which on Linux are nanoseconds. */
static const char *const names[COUNTER_COUNT] = {
    "sun.gc.collector.0.invocations",
    "sun.gc.collector.0.lastEntryTime",
    "sun.gc.collector.0.lastExitTime",
    "sun.gc.collector.0.time",
    "sun.gc.collector.1.invocations",
    "sun.gc.collector.1.lastEntryTime",
    "sun.gc.collector.1.lastExitTime",
    "sun.gc.collector.1.time",
    "sun.rt.safepoints",
    "sun.rt.safepointTime",
};

struct JvmCounters {
    uint64_t addresses[COUNTER_COUNT];
    int64_t values[COUNTER_COUNT];
    bool has_values;
};

static struct JvmCounters *find_counters(const Jvm *jvm)
{
    uint64_t prologue = jvm_word(jvm, jvm->layout.statics.counters);
    if (!jvm_u8(jvm, prologue + PROLOGUE_IS_READY))
        return NULL;
    struct JvmCounters *counters = g_new0(struct JvmCounters, 1);
    uint64_t entry = prologue + jvm_u32(jvm, prologue + PROLOGUE_FIRST_ENTRY);
    for (unsigned left = MIN(jvm_u32(jvm, prologue + PROLOGUE_COUNT), (unsigned)MAX_ENTRIES);
         left > 0; left--, entry += jvm_u32(jvm, entry)) {
        char name[MAX_NAME_SIZE + 1] = "";
        read_cache_get(jvm->memory, entry + jvm_u32(jvm, entry + ENTRY_NAME), name, MAX_NAME_SIZE);
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            if (g_str_equal(name, names[i]))
                counters->addresses[i] = entry + jvm_u32(jvm, entry + ENTRY_DATA);
    }
    return counters;
}

/* Counters come from the target, so a difference may be anything. */
static int64_t difference(int64_t later, int64_t earlier)
{
    return earlier >= 0 && later > earlier ? later - earlier : 0;
}

/*
 * A pause is counted as it begins and timed as it ends. Of several that have ended since the last
 * look, the longest took at least their mean. The arguments are one collector's counters.
 */
static int64_t longest_collection(const int64_t *before, const int64_t *now)
{
    uint64_t ended = (uint64_t)difference(now[YOUNG_COUNT], before[YOUNG_COUNT]) +
                     (before[YOUNG_BEGAN] > before[YOUNG_ENDED]) -
                     (now[YOUNG_BEGAN] > now[YOUNG_ENDED]);
    int64_t mean =
        (int64_t)((uint64_t)difference(now[YOUNG_TIME], before[YOUNG_TIME]) / MAX(ended, 1));
    return mean ? MAX(mean, difference(now[YOUNG_ENDED], now[YOUNG_BEGAN])) : 0;
}

static void note_longest(Profile *profile, const int64_t *before, const int64_t *now)
{
    int64_t longest = MAX(longest_collection(before, now),
                          longest_collection(before + OLD_COUNT, now + OLD_COUNT));
    profile->longest_collection_ns = MAX(profile->longest_collection_ns, longest);
    uint64_t count = (uint64_t)difference(now[SAFEPOINT_COUNT], before[SAFEPOINT_COUNT]) + 1;
    int64_t mean =
        (int64_t)((uint64_t)difference(now[SAFEPOINT_TIME], before[SAFEPOINT_TIME]) / count);
    if (!longest)
        profile->longest_safepoint_ns = MAX(profile->longest_safepoint_ns, mean);
}

bool jvm_read_counters(Jvm *jvm, uint64_t *young, uint64_t *old)
{
    /* Their collectors are other things than two generations. */
    if (jvm->flags.zgc || jvm->flags.shenandoah)
        return false;
    jvm->counters = jvm->counters ? jvm->counters : find_counters(jvm);
    struct JvmCounters *counters = jvm->counters;
    int64_t now[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (!counters ||
            !read_cache_get(jvm->memory, counters->addresses[i], &now[i], sizeof now[i]))
            return false;
    if (counters->has_values)
        note_longest(jvm->host->profile, counters->values, now);
    memcpy(counters->values, now, sizeof now);
    counters->has_values = true;
    *young = (uint64_t)now[YOUNG_COUNT];
    *old = (uint64_t)now[OLD_COUNT];
    return true;
}
