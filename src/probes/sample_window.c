#include "probes/sample_window.h"

#include <math.h>

#include "perf/breakpoint_sampler.h"

enum {
    MIN_CALIBRATIONS = 3,
    OCTAVES = 64,
    /* No allocation takes less time than this. */
    MIN_GAP_NS = 10,
    /*
     * A gap this many times shorter than a hit is lost in one window's noise, so
     * windows are pooled.
     */
    TINY_GAP_DIVISOR = 10,
    /* A hit leaves caches cold, which adds about 100 ns to a gap: too much for a shorter one. */
    MIN_TIMED_GAP_NS = 1500,
    /* Fewer windows than this are too few to scale up, for a thread or for a large block. */
    MIN_WINDOWS = 8,
};

#define SIGNIFICANT_DEVIATIONS 3
#define MAX_TOTAL_BYTES 1e17
#define DEVIATIONS_AT_95_PERCENT 1.96

/*
 * Interrupts lengthen gaps and calibrations at the same rate. These histograms count both by
 * octave, which is the base-2 logarithm of the nanoseconds by which one exceeds a hit.
 */
typedef struct {
    double in_gaps[OCTAVES], in_calibrations[OCTAVES];
    double gap_count, calibration_count;
} Outliers;

typedef struct {
    double sum;
    unsigned count;
} Mean;

typedef struct {
    Thread *thread; /* NULL until it has an allocation */
    Mean tiny_gap;
    unsigned scaled_windows;
    double seen_bytes, seen_ns; /* in its windows so far */
    bool has_rate;
    double rate; /* bytes per nanosecond in the last window that was scaled up */
} ThreadEstimate;

typedef struct {
    int64_t usual_hit_ns;
    Outliers outliers;
    GHashTable *threads;         /* ThreadEstimate, by thread ID */
    GHashTable *large_sightings; /* the number of windows that saw large blocks, by Sample */
    double count, observed_count, variance;
    EstimateQuality quality;
} Estimate;

SampleWindow *sample_window_new(pid_t pid, pid_t tid, int64_t time_ns)
{
    SampleWindow *window = g_new(SampleWindow, 1);
    *window = (SampleWindow){
        .pid = pid,
        .tid = tid,
        .time_ns = time_ns,
        .allocated = g_array_new(false, false, sizeof(Allocated)),
        .gaps = g_array_new(false, false, sizeof(int64_t)),
        .calibrations = g_array_new(false, false, sizeof(int64_t)),
    };
    return window;
}

void sample_window_free(SampleWindow *window)
{
    g_array_unref(window->allocated);
    g_array_unref(window->gaps);
    g_array_unref(window->calibrations);
    g_free(window);
}

/* Large blocks are kept apart from small ones that have the same stack. */
static bool is_large(const Allocated *allocated)
{
    return allocated->bytes / allocated->count >= LARGE_BLOCK_BYTES;
}

void sample_window_add(SampleWindow *window, const Sample *sample, int64_t bytes, double scale)
{
    for (unsigned i = 0; i < window->allocated->len; i++) {
        Allocated *allocated = &g_array_index(window->allocated, Allocated, i);
        if (allocated->sample == sample && allocated->scale == scale &&
            is_large(allocated) == (bytes >= LARGE_BLOCK_BYTES)) {
            allocated->count++;
            allocated->bytes += bytes;
            return;
        }
    }
    g_array_append_vals(window->allocated, &(Allocated){sample, 1, bytes, scale}, 1);
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t sample_window_hit_ns(SampleWindow *window)
{
    g_array_sort(window->calibrations, by_value);
    return window->calibrations->len < MIN_CALIBRATIONS
               ? 0
               : g_array_index(window->calibrations, int64_t, window->calibrations->len / 2);
}

static int64_t hit_ns_of(const Estimate *estimate, SampleWindow *window)
{
    int64_t own = sample_window_hit_ns(window);
    return MAX(own ? own : estimate->usual_hit_ns, 1);
}

/* Returns 0 for a length that is about that of a hit. */
static unsigned octave_of(int64_t length, int64_t hit_ns)
{
    return length - hit_ns > hit_ns / 4 ? g_bit_storage((gulong)(length - hit_ns)) : 0;
}

static void count_outliers(const GArray *lengths, int64_t hit_ns, double *counts)
{
    for (unsigned i = 0; i < lengths->len; i++)
        counts[octave_of(g_array_index(lengths, int64_t, i), hit_ns)]++;
}

/* The share of the gaps in that octave that the program made long, and not an interrupt. */
static double true_share(const Outliers *outliers, unsigned octave)
{
    double observed = outliers->in_gaps[octave],
           ratio = outliers->gap_count / MAX(outliers->calibration_count, 1);
    double noise = outliers->in_calibrations[octave] * ratio;
    return observed - noise > SIGNIFICANT_DEVIATIONS * sqrt(noise * (1 + ratio))
               ? 1 - noise / observed
               : 0;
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

/* The mean of the program's own time in the gaps that are about as long as a hit. */
static double short_gap_ns(const SampleWindow *window, int64_t hit_ns)
{
    return mean_of_short(window->gaps, hit_ns) - mean_of_short(window->calibrations, hit_ns);
}

static bool has_tiny_gaps(const SampleWindow *window, int64_t hit_ns)
{
    return window->calibrations->len >= MIN_CALIBRATIONS &&
           short_gap_ns(window, hit_ns) < (double)hit_ns / TINY_GAP_DIVISOR;
}

static ThreadEstimate *thread_of(const Estimate *estimate, const SampleWindow *window)
{
    void *key = GINT_TO_POINTER(window->tid);
    if (!g_hash_table_contains(estimate->threads, key))
        g_hash_table_insert(estimate->threads, key, g_new0(ThreadEstimate, 1));
    return g_hash_table_lookup(estimate->threads, key);
}

static unsigned sightings_of(const Estimate *estimate, const Allocated *allocated)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(estimate->large_sightings, allocated->sample));
}

static void count_sightings(Estimate *estimate, const SampleWindow *window)
{
    for (unsigned i = 0; !window->is_complete && i < window->allocated->len; i++) {
        const Allocated *allocated = &g_array_index(window->allocated, Allocated, i);
        if (is_large(allocated))
            g_hash_table_insert(estimate->large_sightings, (void *)allocated->sample,
                                GUINT_TO_POINTER(sightings_of(estimate, allocated) + 1));
    }
}

static void pool_window(Estimate *estimate, SampleWindow *window)
{
    count_sightings(estimate, window);
    thread_of(estimate, window)->scaled_windows += window->unsampled_ns > 0;
    int64_t hit_ns = sample_window_hit_ns(window);
    if (!hit_ns)
        return;
    Outliers *outliers = &estimate->outliers;
    count_outliers(window->gaps, hit_ns, outliers->in_gaps);
    count_outliers(window->calibrations, hit_ns, outliers->in_calibrations);
    outliers->gap_count += window->gaps->len;
    outliers->calibration_count += window->calibrations->len;
    Mean *mean = &thread_of(estimate, window)->tiny_gap;
    if (has_tiny_gaps(window, hit_ns))
        *mean = (Mean){mean->sum + short_gap_ns(window, hit_ns), mean->count + 1};
}

/* How much of a gap's excess over a hit is the program's own time, and not an interrupt's. */
static double own_share(const Estimate *estimate, const SampleWindow *window, int64_t length,
                        int64_t hit_ns)
{
    unsigned octave = octave_of(length, hit_ns);
    if (octave == 0)
        return 0;
    return window->calibrations->len < MIN_CALIBRATIONS ? 1
                                                        : true_share(&estimate->outliers, octave);
}

/* How long the window's allocations would have taken with no breakpoints. */
static double unprobed_time_ns(const Estimate *estimate, SampleWindow *window)
{
    int64_t hit_ns = hit_ns_of(estimate, window);
    const Mean *tiny = &thread_of(estimate, window)->tiny_gap;
    double short_ns =
        has_tiny_gaps(window, hit_ns) ? tiny->sum / tiny->count : short_gap_ns(window, hit_ns);
    short_ns = MAX(short_ns, MIN_GAP_NS);
    double total = short_ns;
    for (unsigned i = 0; i < window->gaps->len; i++) {
        int64_t length = g_array_index(window->gaps, int64_t, i);
        double share = own_share(estimate, window, length, hit_ns);
        total += share * (double)(length - hit_ns) + (1 - share) * short_ns;
    }
    /* Switching the breakpoints on and off takes time too, which no calibration measures. */
    for (size_t i = 0; i < G_N_ELEMENTS(window->edges_ns); i++)
        total += (double)MAX(window->edges_ns[i] - 3 * hit_ns, 0);
    return total;
}

/* Returns the bytes that were added. */
static double add_allocated(Estimate *estimate, const SampleWindow *window,
                            const Allocated *allocated, double weight, Profile *profile)
{
    EstimateQuality *quality = &estimate->quality;
    if (is_large(allocated) && sightings_of(estimate, allocated) < MIN_WINDOWS) {
        quality->rare += (weight - 1) * (double)allocated->bytes;
        weight = 1;
    }
    double bytes = MIN(weight * (double)allocated->bytes, MAX_TOTAL_BYTES - quality->total);
    ThreadEstimate *own = thread_of(estimate, window);
    if (!own->thread)
        own->thread = profile_add_thread(profile, window->pid, window->tid);
    profile_add_snapshot(profile, (Snapshot){.time_ns = window->time_ns,
                                             .weight = llround(bytes),
                                             .count = llround(weight * (double)allocated->count),
                                             .estimated = weight > 1});
    profile_add_sample(profile, own->thread, allocated->sample);
    quality->total += bytes;
    estimate->count += weight * (double)allocated->count;
    estimate->observed_count += (double)allocated->count;
    return bytes;
}

/*
 * Whether the window spent most of its time in one wait for an allocation, and then ran out of
 * hits. It has then seen only the start of a cluster, whose size is unknown.
 */
static bool ends_in_cluster(const Estimate *estimate, SampleWindow *window, double unprobed_ns)
{
    int64_t hit_ns = hit_ns_of(estimate, window);
    double longest = (double)(window->edges_ns[0] - hit_ns);
    for (unsigned i = 0; i < window->gaps->len; i++) {
        int64_t length = g_array_index(window->gaps, int64_t, i);
        longest =
            MAX(longest, own_share(estimate, window, length, hit_ns) * (double)(length - hit_ns));
    }
    return window->is_cut_short && longest > unprobed_ns / 2;
}

/*
 * Judges the `bytes` that a window adds for its unsampled time. Their variance is estimated from
 * the change in the rate since the thread's previous window.
 */
static void judge_scaling(Estimate *estimate, SampleWindow *window, double bytes,
                          double unprobed_ns)
{
    ThreadEstimate *own = thread_of(estimate, window);
    double error = own->has_rate ? bytes - own->rate * (double)window->unsampled_ns : 0;
    estimate->variance += error * error / 2;
    own->rate = bytes / (double)window->unsampled_ns;
    own->has_rate = true;
    /* A window that saw nothing may have missed what the thread's others saw. */
    double doubtful =
        bytes > 0 ? bytes : own->seen_bytes / own->seen_ns * (double)window->unsampled_ns;
    if (window->is_bursty || ends_in_cluster(estimate, window, unprobed_ns))
        estimate->quality.bursty += doubtful;
    else if (unprobed_ns / (window->gaps->len + 1) < MIN_TIMED_GAP_NS)
        estimate->quality.dense += doubtful;
    else if (own->scaled_windows < MIN_WINDOWS)
        estimate->quality.sparse += doubtful;
}

static void add_window(Estimate *estimate, SampleWindow *window, Profile *profile)
{
    double unprobed_ns = unprobed_time_ns(estimate, window),
           weight = 1 + (double)window->unsampled_ns / unprobed_ns, bytes = 0, for_rotation = 0;
    for (unsigned i = 0; i < window->allocated->len; i++) {
        const Allocated *allocated = &g_array_index(window->allocated, Allocated, i);
        bytes += add_allocated(estimate, window, allocated, weight * allocated->scale, profile);
        for_rotation += (allocated->scale - 1) * (double)allocated->bytes;
    }
    estimate->variance += for_rotation * for_rotation;
    ThreadEstimate *own = thread_of(estimate, window);
    own->seen_bytes += bytes / weight;
    own->seen_ns += unprobed_ns;
    if (window->unsampled_ns)
        judge_scaling(estimate, window, bytes * (1 - 1 / weight), unprobed_ns);
}

static int by_time(const void *left, const void *right)
{
    return by_value(&(*(SampleWindow *const *)left)->time_ns,
                    &(*(SampleWindow *const *)right)->time_ns);
}

EstimateQuality sample_windows_add_to_profile(GPtrArray *windows, int64_t hit_ns, Profile *profile)
{
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) sightings = g_hash_table_new(NULL, NULL);
    Estimate estimate = {.usual_hit_ns = hit_ns, .threads = threads, .large_sightings = sightings};
    g_ptr_array_sort(windows, by_time);
    for (unsigned i = 0; i < windows->len; i++)
        pool_window(&estimate, windows->pdata[i]);
    for (unsigned i = 0; i < windows->len; i++)
        add_window(&estimate, windows->pdata[i], profile);
    estimate.quality.scale = estimate.count / MAX(estimate.observed_count, 1);
    estimate.quality.margin = DEVIATIONS_AT_95_PERCENT * sqrt(estimate.variance);
    return estimate.quality;
}
