/* How often each distinct sample was seen: what every sum starts from. */
#pragma once

#include "profile/profile.h"

/* A number of samples, and the wall-clock time that they stand for. */
typedef struct {
    uint64_t samples;
    int64_t ns;
} Amount;

typedef struct {
    const Sample *sample;
    Amount amount;
} Tally;

/* Returns a new array with a Tally for each distinct sample of `threads`. */
GArray *tally_threads(const Profile *profile, const GPtrArray *threads);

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
