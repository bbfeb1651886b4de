/* How often each distinct sample was seen: what every sum starts from. */
#pragma once

#include "profile/profile.h"

/* A number of samples, and the wall-clock time that they stand for; or of objects, and bytes. */
typedef struct {
    uint64_t samples;
    int64_t ns;
} Amount;

typedef struct {
    const Sample *sample;
    Amount amount;
} Tally;

static inline Amount amount_of_span(const Profile *profile, const Span *span)
{
    return (Amount){(uint64_t)profile_span_count(profile, span),
                    profile_span_weight(profile, span)};
}

static inline void amount_add(Amount *sum, Amount amount)
{
    sum->samples += amount.samples;
    sum->ns += amount.ns;
}

/* `part` as a fraction of the time of `whole`; 0 if that is empty. */
static inline double amount_share(Amount part, Amount whole)
{
    return whole.ns > 0 ? (double)part.ns / (double)whole.ns : 0;
}
