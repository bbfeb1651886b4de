#include "analysis/weights.h"

#include <math.h>

/* Counts that cover less of a thread's time than this say too little about the rest. */
#define MIN_COVERAGE 0.75
/* Of a thread's runnable time. Less, with no sample to show it, is mostly stackshot's own doing. */
#define MIN_UNSEEN_QUEUED_SHARE 0.05
/*
 * To the scheduler a pause is a sleep, and so is time that a hypervisor steals. That must not swell
 * the few real waits of a busy thread. But a thread that is asleep for this share of its time
 * besides the pauses really sleeps, however seldom a snapshot catches it.
 */
#define MAX_ASLEEP_SCALE 1.5
#define MIN_REAL_SLEEP_SHARE 0.3

enum {
    /* A thread that should be running in fewer snapshots than this is pooled with others. */
    MIN_EXPECTED_SAMPLES = 3,
};

typedef enum {
    PART_ON_CPU,
    PART_QUEUED,
    PART_ASLEEP,
    PART_COUNT,
} Part;

typedef enum {
    KIND_ON_CPU,
    KIND_PREEMPTED, /* queued or superseded, like the next */
    KIND_WAKING,
    KIND_ASLEEP,
    KIND_COUNT,
} SampleKind;

/* One thread, or a pool of the seldom running threads of one program. */
typedef struct {
    double wall;              /* the total weight of its snapshots */
    double paused;            /* the pauses of those that found it running */
    double truth[PART_COUNT]; /* the same, divided as the scheduler's counts are */
    double seen[KIND_COUNT];
    double scale[KIND_COUNT][PART_COUNT];
} Stratum;

struct Weights {
    const Profile *profile;
    GPtrArray *strata;
    GHashTable *by_thread; /* Stratum; none for a thread whose samples keep their weights */
    GHashTable *twins; /* by Sample: a copy that is queued, or on a CPU if the sample is queued */
    GHashTable *unseen_sleeps; /* by running Sample: one that is asleep, with no stack */
};

static double pause_time(const Profile *profile, const Span *span)
{
    double total = 0;
    for (unsigned i = 0; span->sample->state == THREAD_RUNNING && i < span->count; i++)
        total += (double)profile_snapshot(profile, span->first + i)->pause_ns;
    return total;
}

static SampleKind kind_of(const Sample *sample)
{
    if (sample->state != THREAD_RUNNING)
        return KIND_ASLEEP;
    if (!sample->is_queued && !sample->is_superseded)
        return KIND_ON_CPU;
    return sample->is_waking ? KIND_WAKING : KIND_PREEMPTED;
}

/* False if the thread never ran, or its counts are missing or too few. */
static bool measure_thread(const Profile *profile, const Thread *thread, Stratum *stratum)
{
    const GArray *counts = thread->counts;
    if (counts->len < 2)
        return false;
    *stratum = (Stratum){0};
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        stratum->seen[kind_of(span->sample)] += (double)profile_span_weight(profile, span);
        stratum->wall += (double)profile_span_weight(profile, span);
        stratum->paused += pause_time(profile, span);
    }
    for (unsigned i = 0; i < thread->cpu_samples->len; i++)
        stratum->seen[KIND_ON_CPU] +=
            (double)g_array_index(thread->cpu_samples, CpuSample, i).weight;
    ThreadCounts change = thread_counts_change(thread);
    double covered = (double)change.time_ns, on_cpu = (double)change.on_cpu_ns,
           queued = (double)change.queued_ns;
    if (on_cpu + queued <= 0 || stratum->wall <= 0 || covered < MIN_COVERAGE * stratum->wall)
        return false;
    covered = MAX(covered, on_cpu + queued);
    stratum->truth[PART_ON_CPU] = stratum->wall * on_cpu / covered;
    stratum->truth[PART_QUEUED] = stratum->wall * queued / covered;
    stratum->truth[PART_ASLEEP] = stratum->wall * (covered - on_cpu - queued) / covered;
    return true;
}

static void add_stratum(Stratum *pool, const Stratum *more)
{
    pool->wall += more->wall;
    pool->paused += more->paused;
    for (Part part = 0; part < PART_COUNT; part++)
        pool->truth[part] += more->truth[part];
    for (SampleKind kind = 0; kind < KIND_COUNT; kind++)
        pool->seen[kind] += more->seen[kind];
}

static double seen_off_cpu(const Stratum *stratum)
{
    return stratum->seen[KIND_PREEMPTED] + stratum->seen[KIND_WAKING];
}

static bool has_running_samples(const Stratum *stratum)
{
    return stratum->seen[KIND_ON_CPU] + seen_off_cpu(stratum) > 0;
}

static void scale_on_cpu(Stratum *stratum, double time)
{
    if (stratum->seen[KIND_ON_CPU] > 0)
        stratum->scale[KIND_ON_CPU][PART_ON_CPU] = time / stratum->seen[KIND_ON_CPU];
    else
        stratum->scale[KIND_PREEMPTED][PART_ON_CPU] = stratum->scale[KIND_WAKING][PART_ON_CPU] =
            time / seen_off_cpu(stratum);
}

/*
 * A thread that queues after a sleep is still in that sleep's call. But it can be sampled only once
 * it has run again, and has often left the call by then. So its sleeps divide that time.
 */
static void scale_queued(Stratum *stratum, double time)
{
    if (seen_off_cpu(stratum) <= 0) {
        stratum->scale[KIND_ON_CPU][PART_QUEUED] = time / stratum->seen[KIND_ON_CPU];
        return;
    }
    double scale = time / seen_off_cpu(stratum);
    stratum->scale[KIND_PREEMPTED][PART_QUEUED] = scale;
    if (stratum->seen[KIND_ASLEEP] > 0)
        stratum->scale[KIND_ASLEEP][PART_QUEUED] =
            scale * stratum->seen[KIND_WAKING] / stratum->seen[KIND_ASLEEP];
    else
        stratum->scale[KIND_WAKING][PART_QUEUED] = scale;
}

static double time_asleep(const Stratum *stratum)
{
    double truth = stratum->truth[PART_ASLEEP], real = truth - stratum->paused;
    double as_seen = MIN(truth, MAX_ASLEEP_SCALE * stratum->seen[KIND_ASLEEP]);
    return real >= MIN_REAL_SLEEP_SHARE * stratum->wall ? MAX(real, as_seen) : as_seen;
}

/* If no sample caught a sleep, each running sample carries a share of one with no stack. */
static void scale_asleep(Stratum *stratum, double time)
{
    if (stratum->seen[KIND_ASLEEP] > 0) {
        stratum->scale[KIND_ASLEEP][PART_ASLEEP] = time / stratum->seen[KIND_ASLEEP];
        return;
    }
    for (SampleKind kind = 0; kind < KIND_ASLEEP; kind++)
        stratum->scale[kind][PART_ASLEEP] =
            time / (stratum->seen[KIND_ON_CPU] + seen_off_cpu(stratum));
}

/* A part that no sample can stand for goes to the other parts, so the total stays the same. */
static void choose_scales(Stratum *stratum)
{
    double on_cpu = stratum->truth[PART_ON_CPU], queued = stratum->truth[PART_QUEUED];
    double asleep = time_asleep(stratum);
    if (!has_running_samples(stratum)) {
        stratum->scale[KIND_ASLEEP][PART_ASLEEP] = 1;
        return;
    }
    if (seen_off_cpu(stratum) <= 0 && queued < MIN_UNSEEN_QUEUED_SHARE * (on_cpu + queued))
        queued = 0;
    double stretch = stratum->wall / (on_cpu + queued + asleep);
    scale_on_cpu(stratum, on_cpu * stretch);
    scale_queued(stratum, queued * stretch);
    scale_asleep(stratum, asleep * stretch);
}

static Stratum *new_stratum(Weights *weights)
{
    Stratum *stratum = g_new0(Stratum, 1);
    g_ptr_array_add(weights->strata, stratum);
    return stratum;
}

static Stratum *pool_for(Weights *weights, GHashTable *pools, const Thread *thread)
{
    const Span *last = &g_array_index(thread->spans, Span, thread->spans->len - 1);
    char *key = g_strdup_printf("%u %s", thread->part, last->sample->program);
    Stratum *pool = g_hash_table_lookup(pools, key);
    pool = pool ? pool : new_stratum(weights);
    g_hash_table_insert(pools, key, pool);
    return pool;
}

static void assign_strata(Weights *weights)
{
    const Profile *profile = weights->profile;
    double interval = (double)profile_weight(profile) / MAX(profile->snapshots->len, 1U);
    g_autoptr(GHashTable) pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        Stratum own;
        if (!measure_thread(profile, thread, &own))
            continue;
        bool stands_alone = own.wall - own.truth[PART_ASLEEP] >= MIN_EXPECTED_SAMPLES * interval &&
                            has_running_samples(&own);
        Stratum *stratum = stands_alone ? new_stratum(weights) : pool_for(weights, pools, thread);
        add_stratum(stratum, &own);
        g_hash_table_insert(weights->by_thread, (void *)thread, stratum);
    }
}

Weights *weights_new(const Profile *profile)
{
    Weights *weights = g_new(Weights, 1);
    *weights =
        (Weights){profile, g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL),
                  g_hash_table_new_full(NULL, NULL, NULL, g_free),
                  g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (profile->unit == UNIT_NANOSECONDS)
        assign_strata(weights);
    for (unsigned i = 0; i < weights->strata->len; i++)
        choose_scales(weights->strata->pdata[i]);
    return weights;
}

void weights_free(Weights *weights)
{
    g_ptr_array_unref(weights->strata);
    g_hash_table_unref(weights->by_thread);
    g_hash_table_unref(weights->twins);
    g_hash_table_unref(weights->unseen_sleeps);
    g_free(weights);
}

static const Sample *twin_of(Weights *weights, const Sample *sample)
{
    Sample *twin = g_hash_table_lookup(weights->twins, sample);
    if (!twin) {
        twin = g_memdup2(sample, sizeof *sample);
        twin->is_queued = !sample->is_queued;
        twin->state = THREAD_RUNNING;
        twin->wait = NULL;
        g_hash_table_insert(weights->twins, (void *)sample, twin);
    }
    return twin;
}

static const Sample *unseen_sleep_of(Weights *weights, const Sample *sample)
{
    Sample *sleep = g_hash_table_lookup(weights->unseen_sleeps, sample);
    if (!sleep) {
        sleep = g_new(Sample, 1);
        *sleep = (Sample){.thread_name = sample->thread_name,
                          .program = sample->program,
                          .command = sample->command,
                          .state = THREAD_SLEEPING,
                          .stack_end = STACK_NOT_SAMPLED};
        g_hash_table_insert(weights->unseen_sleeps, (void *)sample, sleep);
    }
    return sleep;
}

static ThreadSpan scaled(ThreadSpan item, double scale)
{
    Amount amount = item.amount;
    item.amount =
        amount_of_sample(item.span.sample, amount.samples, llround((double)amount.weight * scale));
    item.amount.cpu_samples = amount.cpu_samples;
    return item;
}

static void add_extra(SpanSet *set, ThreadSpan item, const Sample *sample, double scale)
{
    item.span.sample = sample;
    item.amount = (Amount){.weight = item.amount.weight};
    item.is_extra = true;
    span_set_add(set, scaled(item, scale));
}

static void add_scaled(Weights *weights, SpanSet *set, ThreadSpan item, SampleKind kind)
{
    const Stratum *stratum = g_hash_table_lookup(weights->by_thread, item.thread);
    Part own = kind == KIND_ASLEEP           ? PART_ASLEEP
               : item.span.sample->is_queued ? PART_QUEUED
                                             : PART_ON_CPU;
    span_set_add(set, scaled(item, stratum->scale[kind][own]));
    double twin_scale = stratum->scale[kind][own == PART_QUEUED ? PART_ON_CPU : PART_QUEUED];
    if (twin_scale > 0)
        add_extra(set, item, twin_of(weights, item.span.sample), twin_scale);
    if (own != PART_ASLEEP && stratum->scale[kind][PART_ASLEEP] > 0)
        add_extra(set, item, unseen_sleep_of(weights, item.span.sample),
                  stratum->scale[kind][PART_ASLEEP]);
}

/* Adds the CPU samples from `next` on that come before snapshot `end`, and returns the next one. */
static unsigned add_cpu_samples(Weights *weights, SpanSet *set, const Thread *thread, unsigned next,
                                unsigned end)
{
    for (; next < thread->cpu_samples->len; next++) {
        const CpuSample *taken = &g_array_index(thread->cpu_samples, CpuSample, next);
        unsigned snapshot = profile_snapshot_at(weights->profile, taken->time_ns);
        if (snapshot >= end)
            break;
        ThreadSpan item = {thread,
                           {snapshot, 1, taken->sample},
                           {.cpu_samples = 1, .weight = taken->weight},
                           .is_extra = true};
        add_scaled(weights, set, item, KIND_ON_CPU);
    }
    return next;
}

SpanSet *weights_spans(Weights *weights, const Thread *thread)
{
    SpanSet *set = span_set_new(weights->profile);
    if (!g_hash_table_contains(weights->by_thread, thread)) {
        span_set_add_thread(set, thread);
        return set;
    }
    unsigned next_cpu_sample = 0;
    for (unsigned i = 0; i < thread->spans->len; i++) {
        Span span = g_array_index(thread->spans, Span, i);
        next_cpu_sample = add_cpu_samples(weights, set, thread, next_cpu_sample, span.first + 1);
        add_scaled(weights, set, thread_span(weights->profile, thread, span), kind_of(span.sample));
    }
    add_cpu_samples(weights, set, thread, next_cpu_sample, G_MAXUINT);
    return set;
}
