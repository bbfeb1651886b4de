/* Keeps a costly look-up to a small share of the time, after a first burst. */
#pragma once

#include <glib.h>

#include "target/clock.h"

enum {
    BUDGET_REST_PER_WORK = 50,
};

typedef struct {
    int64_t paid_until;
} Budget;

static inline bool budget_allows(const Budget *budget)
{
    return budget->paid_until < clock_now() + NS_PER_SECOND;
}

/* Charges the time from `start` until now. */
static inline void budget_charge(Budget *budget, int64_t start)
{
    int64_t now = clock_now();
    budget->paid_until = MAX(budget->paid_until, now) + (now - start) * BUDGET_REST_PER_WORK;
}
