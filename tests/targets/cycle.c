/*
 * A cycle of exactly 10 ms: 2 computing, 3 under deep recursion and 5 asleep. Sampling at a
 * fixed 100 Hz would see only one of them. When asked, it prints the shares that it measured.
 */
#include "target.h"

enum {
    PHASES = 3,
    DEPTH = 200,
};

static volatile int64_t phase_ns[PHASES];

FRAME static void compute(int64_t deadline)
{
    spin_until(deadline);
}

FRAME static void recurse(int depth, int64_t deadline)
{
    if (depth > 0)
        recurse(depth - 1, deadline);
    else
        spin_until(deadline);
}

FRAME static void rest(int64_t deadline)
{
    struct timespec until = timespec_of(deadline);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void end_phase(int phase, int64_t *since)
{
    int64_t now = now_ns();
    phase_ns[phase] += now - *since;
    *since = now;
}

static void *run_cycles(void *unused)
{
    for (int64_t start = now_ns(), since = start;; start += 10 * MS) {
        compute(start + 2 * MS);
        end_phase(0, &since);
        recurse(DEPTH, start + 5 * MS);
        end_phase(1, &since);
        rest(start + 10 * MS);
        end_phase(2, &since);
    }
    return unused;
}

int main(void)
{
    start_thread("cycle", run_cycles, 0);
    announce_ready();
    await_line();
    double all = (double)(phase_ns[0] + phase_ns[1] + phase_ns[2]);
    printf("%f %f %f\n", (double)phase_ns[0] / all, (double)phase_ns[1] / all,
           (double)phase_ns[2] / all);
    return 0;
}
