/*
 * pool THREADS WORK_US SLEEP_US: threads that each work briefly and sleep. When asked, it prints
 * how many were at work on average, by its own clock.
 */
#include "target.h"

static int64_t work_ns, sleep_ns;
static _Atomic int64_t worked_ns;

FRAME static void work(void)
{
    int64_t start = now_ns();
    spin_until(start + work_ns);
    worked_ns += now_ns() - start;
}

static void *serve(void *argument)
{
    unsigned seed = (unsigned)(long)argument;
    /* If they all began with work, the truth would include a rush that no sampler saw. */
    struct timespec first = timespec_of(rand_r(&seed) % (sleep_ns + 1));
    nanosleep(&first, NULL);
    for (;;) {
        work();
        struct timespec nap = timespec_of(sleep_ns / 2 + rand_r(&seed) % (sleep_ns + 1));
        if (sleep_ns)
            nanosleep(&nap, NULL);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    work_ns = number_argument(argc, argv, 2, 50) * US;
    sleep_ns = number_argument(argc, argv, 3, 5000) * US;
    int64_t start = now_ns();
    for (long i = number_argument(argc, argv, 1, 32); i > 0; i--)
        start_thread("worker", serve, i);
    announce_ready();
    await_line();
    printf("%f\n", (double)worked_ns / (double)(now_ns() - start));
    return 0;
}
