/*
 * A Budget is a rate limiter for costly look-ups. It allows a burst of about 20 ms of work, and
 * after that keeps the work to about 2% of the time. A zeroed Budget is ready for use.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

enum {
    BUDGET_TIME_PER_WORK = 50,
};

typedef struct {
    int64_t paid_until;
} Budget;

/* Whether more work may start now. */
static inline bool budget_allows(const Budget *budget)
{
    return budget->paid_until < clock_now() + NS_PER_SECOND;
}

/* Charges the work done from `start`, a reading of clock_now, until now. */
static inline void budget_charge(Budget *budget, int64_t start)
{
    int64_t now = clock_now();
    budget->paid_until = MAX(budget->paid_until, now) + (now - start) * BUDGET_TIME_PER_WORK;
}
