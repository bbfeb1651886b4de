/*
 * rows PAIRS STEPS [SLEEP_US]: two callers of one helper take turns, with nine times the bytes
 * for the first. PAIRS of 0 goes on for ever, and answers each SIGUSR1 with the pairs so far.
 */
#include "target.h"

static void *volatile sink;
static volatile long pairs;

FRAME static void *list_new(size_t size)
{
    return malloc(size);
}

FRAME static void parse_row(void)
{
    free(sink = list_new(900)); /* at:row */
}

FRAME static void parse_header(void)
{
    free(sink = list_new(100));
}

FRAME static void use_other_doors(void)
{
    sink = NULL;
    sink = realloc(sink, 1000);
    free(sink = realloc(sink, 3000));
    free(sink = calloc(20, 300));
}

/* Counting, not the clock: time that it loses to a breakpoint must not shorten its work. */
FRAME static void work(long steps)
{
    for (unsigned long value = 1; steps > 0; steps--) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static void tell(int signal UNUSED)
{
    char line[64];
    // NOLINTNEXTLINE(bugprone-signal-handler): glibc's takes no lock for integers
    int size = snprintf(line, sizeof line, "%ld %lld\n", pairs, (long long)now_ns());
    if (write(STDOUT_FILENO, line, (size_t)size) < 0)
        _exit(1);
}

int main(int argc, char **argv)
{
    long most = number_argument(argc, argv, 1, 0), steps = number_argument(argc, argv, 2, 0);
    long sleep_us = number_argument(argc, argv, 3, 0);
    signal(SIGUSR1, tell);
    if (!most)
        announce_ready();
    use_other_doors();
    for (; !most || pairs < most; pairs++) {
        parse_row();
        work(steps);
        parse_header();
        work(steps);
        if (sleep_us && pairs % 200 == 0)
            usleep((useconds_t)sleep_us);
    }
    return 0;
}
