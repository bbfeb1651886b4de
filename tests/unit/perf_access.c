#include "perf/access.h"
#include "support/suites.h"

TEST(perf_timers_are_avoided_on_the_kernels_that_they_can_hang)
{
    ck_assert(perf_timers_hang_kernel("6.16"));
    ck_assert(perf_timers_hang_kernel("6.17.1-300.fc43.x86_64"));
    ck_assert(perf_timers_hang_kernel("6.18.0-rc2"));
    ck_assert(!perf_timers_hang_kernel("6.15.4-200.fc42.x86_64"));
    ck_assert(!perf_timers_hang_kernel("6.1.0-17-amd64"));
    ck_assert(!perf_timers_hang_kernel("6.18.0"));
    ck_assert(!perf_timers_hang_kernel("5.16.17"));
}
