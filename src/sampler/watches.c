#include "sampler/watches.h"

#include <math.h>

enum {
    LEAST_PROBES = 3,
    OCTAVES = 64,
    /* No allocation takes less. */
    SHORTEST_GAP_NS = 10,
    /* A gap this many times shorter than a hit is lost in one watch's noise. */
    HITS_PER_FAINT_GAP = 10,
    /* And then even the sum of all watches can be out by more than the stated margin. */
    HITS_PER_ROUGH_GAP = 10,
};

#define SIGNIFICANT_DEVIATIONS 3
#define LARGEST_TOTAL 1e17
#define LEAST_SCALE_TO_TELL 1.5
#define LEAST_ROUGH_SHARE 0.2

/* Interrupts lengthen some gaps, and as many probes: these count both, by the excess's octave. */
typedef struct {
    double in_gaps[OCTAVES], in_probes[OCTAVES];
    double gap_count, probe_count;
} Outliers;

typedef struct {
    double sum;
    unsigned count;
} Mean;

typedef struct {
    int64_t usual_hit_ns;
    Outliers outliers;
    GHashTable *faint_gaps; /* Mean, by thread */
    GHashTable *threads;
    double bytes, rough_bytes, count, seen_count;
} Estimate;

Watch *watch_new(pid_t pid, pid_t tid, int64_t time_ns)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .pid = pid,
        .tid = tid,
        .time_ns = time_ns,
        .scale = 1,
        .allocated = g_array_new(false, false, sizeof(Allocated)),
        .gaps = g_array_new(false, false, sizeof(int64_t)),
        .probes = g_array_new(false, false, sizeof(int64_t)),
    };
    return watch;
}

void watch_free(Watch *watch)
{
    g_array_unref(watch->allocated);
    g_array_unref(watch->gaps);
    g_array_unref(watch->probes);
    g_free(watch);
}

void watch_add(Watch *watch, const Sample *sample, int64_t bytes)
{
    for (unsigned i = 0; i < watch->allocated->len; i++) {
        Allocated *allocated = &g_array_index(watch->allocated, Allocated, i);
        if (allocated->sample == sample) {
            allocated->count++;
            allocated->bytes += bytes;
            return;
        }
    }
    g_array_append_vals(watch->allocated, &(Allocated){sample, 1, bytes}, 1);
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t watch_hit_ns(Watch *watch)
{
    g_array_sort(watch->probes, by_value);
    return watch->probes->len < LEAST_PROBES
               ? 0
               : g_array_index(watch->probes, int64_t, watch->probes->len / 2);
}

static int64_t hit_ns_of(const Estimate *estimate, Watch *watch)
{
    int64_t own = watch_hit_ns(watch);
    return MAX(own ? own : estimate->usual_hit_ns, 1);
}

/* 0 for one that is about as long as a hit. */
static unsigned octave_of(int64_t length, int64_t hit_ns)
{
    return length - hit_ns > hit_ns / 4 ? g_bit_storage((gulong)(length - hit_ns)) : 0;
}

static void count_outliers(const GArray *lengths, int64_t hit_ns, double *counts)
{
    for (unsigned i = 0; i < lengths->len; i++)
        counts[octave_of(g_array_index(lengths, int64_t, i), hit_ns)]++;
}

/* Of the long gaps in that octave, the share that are long by the program's own doing. */
static double true_share(const Outliers *outliers, unsigned octave)
{
    double seen = outliers->in_gaps[octave],
           ratio = outliers->gap_count / MAX(outliers->probe_count, 1);
    double noise = outliers->in_probes[octave] * ratio;
    return seen - noise > SIGNIFICANT_DEVIATIONS * sqrt(noise * (1 + ratio)) ? 1 - noise / seen : 0;
}

static double mean_of_short(const GArray *lengths, int64_t hit_ns)
{
    Mean mean = {0};
    for (unsigned i = 0; i < lengths->len; i++) {
        int64_t length = g_array_index(lengths, int64_t, i);
        if (octave_of(length, hit_ns) == 0)
            mean = (Mean){mean.sum + (double)(length - hit_ns), mean.count + 1};
    }
    return mean.count ? mean.sum / mean.count : 0;
}

/* The program's own part in a gap that is about as long as a hit. */
static double short_gap_ns(const Watch *watch, int64_t hit_ns)
{
    return mean_of_short(watch->gaps, hit_ns) - mean_of_short(watch->probes, hit_ns);
}

static bool is_faint(const Watch *watch, int64_t hit_ns)
{
    return watch->probes->len >= LEAST_PROBES &&
           short_gap_ns(watch, hit_ns) < (double)hit_ns / HITS_PER_FAINT_GAP;
}

static void pool(Estimate *estimate, Watch *watch)
{
    int64_t hit_ns = watch_hit_ns(watch);
    if (!hit_ns)
        return;
    Outliers *outliers = &estimate->outliers;
    count_outliers(watch->gaps, hit_ns, outliers->in_gaps);
    count_outliers(watch->probes, hit_ns, outliers->in_probes);
    outliers->gap_count += watch->gaps->len;
    outliers->probe_count += watch->probes->len;
    void *key = GINT_TO_POINTER(watch->tid);
    if (!g_hash_table_contains(estimate->faint_gaps, key))
        g_hash_table_insert(estimate->faint_gaps, key, g_new0(Mean, 1));
    Mean *mean = g_hash_table_lookup(estimate->faint_gaps, key);
    if (is_faint(watch, hit_ns))
        *mean = (Mean){mean->sum + short_gap_ns(watch, hit_ns), mean->count + 1};
}

/* How long the watch's allocations would have taken unwatched. */
static double own_time(const Estimate *estimate, Watch *watch)
{
    int64_t hit_ns = hit_ns_of(estimate, watch);
    const Mean *faint = g_hash_table_lookup(estimate->faint_gaps, GINT_TO_POINTER(watch->tid));
    double short_ns =
        is_faint(watch, hit_ns) ? faint->sum / faint->count : short_gap_ns(watch, hit_ns);
    short_ns = MAX(short_ns, SHORTEST_GAP_NS);
    double total = short_ns;
    for (unsigned i = 0; i < watch->gaps->len; i++) {
        int64_t length = g_array_index(watch->gaps, int64_t, i);
        unsigned octave = octave_of(length, hit_ns);
        double share = octave == 0 ? 0
                       : watch->probes->len < LEAST_PROBES
                           ? 1
                           : true_share(&estimate->outliers, octave);
        total += share * (double)(length - hit_ns) + (1 - share) * short_ns;
    }
    /* Switching the breakpoints on and off takes time too, which no probe measures. */
    for (size_t i = 0; i < G_N_ELEMENTS(watch->edges_ns); i++)
        total += (double)MAX(watch->edges_ns[i] - 3 * hit_ns, 0);
    return total;
}

static Thread *thread_for(Estimate *estimate, Profile *profile, const Watch *watch)
{
    Thread *thread = g_hash_table_lookup(estimate->threads, GINT_TO_POINTER(watch->tid));
    if (!thread) {
        thread = profile_add_thread(profile, watch->pid, watch->tid);
        g_hash_table_insert(estimate->threads, GINT_TO_POINTER(watch->tid), thread);
    }
    return thread;
}

static void add_watch(Estimate *estimate, Watch *watch, Profile *profile)
{
    double own_ns = own_time(estimate, watch),
           weight = watch->scale * (1 + (double)watch->unwatched_ns / own_ns);
    bool is_rough =
        watch->unwatched_ns &&
        own_ns / (watch->gaps->len + 1) < (double)hit_ns_of(estimate, watch) / HITS_PER_ROUGH_GAP;
    for (unsigned i = 0; i < watch->allocated->len; i++) {
        const Allocated *allocated = &g_array_index(watch->allocated, Allocated, i);
        double bytes = MIN(weight * (double)allocated->bytes, LARGEST_TOTAL - estimate->bytes);
        Thread *thread = thread_for(estimate, profile, watch);
        profile_add_snapshot(profile,
                             (Snapshot){.time_ns = watch->time_ns,
                                        .weight_ns = llround(bytes),
                                        .count = llround(weight * (double)allocated->count),
                                        .estimated = weight > 1});
        profile_add_sample(profile, thread, allocated->sample);
        estimate->bytes += bytes;
        estimate->count += weight * (double)allocated->count;
        estimate->seen_count += (double)allocated->count;
        estimate->rough_bytes += is_rough ? bytes : 0;
    }
}

static int by_time(const void *left, const void *right)
{
    return by_value(&(*(Watch *const *)left)->time_ns, &(*(Watch *const *)right)->time_ns);
}

void watches_add_to_profile(GPtrArray *watches, int64_t hit_ns, Profile *profile)
{
    g_autoptr(GHashTable) faint_gaps = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    Estimate estimate = {.usual_hit_ns = hit_ns, .faint_gaps = faint_gaps, .threads = threads};
    g_ptr_array_sort(watches, by_time);
    for (unsigned i = 0; i < watches->len; i++)
        pool(&estimate, watches->pdata[i]);
    for (unsigned i = 0; i < watches->len; i++)
        add_watch(&estimate, watches->pdata[i], profile);
    if (estimate.count > LEAST_SCALE_TO_TELL * estimate.seen_count)
        profile_add_note(profile,
                         "About 1 in %.0f allocations was seen. A rare one, however large, may be "
                         "missing or counted that many times, which no margin here allows for.",
                         estimate.count / estimate.seen_count);
    if (estimate.rough_bytes > LEAST_ROUGH_SHARE * estimate.bytes)
        profile_add_note(
            profile,
            "The totals are rough, and can be several times too low: allocations come far closer "
            "together than the %.1f µs that it takes to see one. The shares of callers in one loop "
            "hold.",
            (double)hit_ns / NS_PER_US);
}
