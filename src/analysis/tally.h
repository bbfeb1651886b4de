/* A Tally is one distinct sample with how often it was seen. Summaries and views add up tallies. */
#pragma once

#include "profile/profile.h"

/* A count and its weight: samples and wall-clock time, or else objects and bytes. */
typedef struct {
    uint64_t samples;
    int64_t weight;         /* nanoseconds, or whatever else the profile's unit is */
    uint64_t cpu_samples;   /* those taken between snapshots, which `samples` does not count */
    int64_t on_cpu, queued; /* parts of `weight` */
} Amount;

typedef struct {
    const Sample *sample;
    Amount amount;
} Tally;

/* `sample` may be NULL. */
static inline Amount amount_of_sample(const Sample *sample, uint64_t samples, int64_t weight)
{
    return (Amount){.samples = samples,
                    .weight = weight,
                    .on_cpu = sample && sample_is_on_cpu(sample) ? weight : 0,
                    .queued = sample && sample->is_queued ? weight : 0};
}

/* By the weights of the span's snapshots alone. */
static inline Amount amount_of_span(const Profile *profile, const Span *span)
{
    return amount_of_sample(span->sample, (uint64_t)profile_span_count(profile, span),
                            profile_span_weight(profile, span));
}

/* How many samples of either kind the amount rests on. */
static inline uint64_t amount_evidence(Amount amount)
{
    return amount.samples + amount.cpu_samples;
}

static inline void amount_add(Amount *sum, Amount amount)
{
    sum->samples += amount.samples;
    sum->weight += amount.weight;
    sum->cpu_samples += amount.cpu_samples;
    sum->on_cpu += amount.on_cpu;
    sum->queued += amount.queued;
}

/* The weight of `part` as a fraction of the weight of `whole`; 0 if `whole` is empty. */
static inline double amount_share(Amount part, Amount whole)
{
    return whole.weight > 0 ? (double)part.weight / (double)whole.weight : 0;
}

static inline double amount_on_cpu_share(Amount amount)
{
    return amount_share((Amount){.weight = amount.on_cpu}, amount);
}

static inline double amount_queued_share(Amount amount)
{
    return amount_share((Amount){.weight = amount.queued}, amount);
}
