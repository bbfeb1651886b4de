/*
 * timed BUSY SLEEPERS: the benchmark's target. Busy threads read the clock; the others sleep 20
 * frames deep. A stall is a stretch in which no busy thread ran; it is a pause if a thread was
 * made to sleep in it, and not only preempted. Each line of input gets a line on the time since
 * the last: pauses, their median, 99th percentile and longest in microseconds, and the
 * percentage of the time that was lost to stalls of either kind.
 */
#include <stdatomic.h>
#include <sys/resource.h>

#include "target.h"

enum {
    DEPTH = 20,
    MAX_PAUSES = 1 << 20,
};
#define MIN_STALL (2 * US)

static _Atomic int64_t last_seen, stalled;
static _Atomic long pause_count;
static int64_t pauses[MAX_PAUSES];

static long times_put_to_sleep(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

FRAME static void *watch_clock(void *unused)
{
    long sleeps = times_put_to_sleep();
    for (int64_t own_last = now_ns();;) {
        int64_t now = now_ns(), before = atomic_load_explicit(&last_seen, memory_order_relaxed);
        /* A thread that was stopped just after it read the clock has a stale time. */
        if (now <= before || !atomic_compare_exchange_strong(&last_seen, &before, now))
            continue;
        if (now - own_last > MIN_STALL) {
            long earlier_sleeps = sleeps;
            sleeps = times_put_to_sleep();
            if (now - before > MIN_STALL)
                stalled += now - before;
            if (now - before > MIN_STALL && sleeps != earlier_sleeps)
                pauses[pause_count++ % MAX_PAUSES] = now - before;
        }
        own_last = now;
    }
    return unused;
}

FRAME static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        pause();
}

static void *sleep_deep(void *unused)
{
    for (;;)
        descend(DEPTH);
    return unused;
}

static int compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void print_pauses(int64_t elapsed)
{
    long count = pause_count < MAX_PAUSES ? pause_count : MAX_PAUSES;
    double lost = 100.0 * (double)stalled / (double)elapsed;
    pauses[0] = count ? pauses[0] : 0;
    qsort(pauses, (size_t)count, sizeof *pauses, compare);
    long median = count / 2, high = count * 99 / 100, last = count ? count - 1 : 0;
    printf("%ld %.1f %.1f %.1f %.3f\n", count, (double)pauses[median] / US,
           (double)pauses[high] / US, (double)pauses[last] / US, lost);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    for (long i = number_argument(argc, argv, 2, 0); i > 1; i--) /* the main thread is one */
        start_thread("sleeper", sleep_deep, 0);
    last_seen = now_ns();
    for (long i = number_argument(argc, argv, 1, 1); i > 0; i--)
        start_thread("busy", watch_clock, 0);
    announce_ready();
    for (int64_t since = now_ns(); getchar() == '\n'; since = now_ns()) {
        print_pauses(now_ns() - since);
        pause_count = 0;
        stalled = 0;
    }
    return 0;
}
