/*
 * rows PAIRS STEPS [SLEEP_US [LARGE_BYTES]]: two callers of one helper take turns, with nine times
 * the bytes for the first. PAIRS of 0 goes on for ever, and answers each SIGUSR1 with the pairs so
 * far. Halfway through, it allocates one block of LARGE_BYTES.
 *
 * rows clusters ROUNDS PAIRS STEPS: each round has PAIRS back to back, and then STEPS of work.
 * rows aligned ROUNDS STEPS: calls each of the aligned allocators in each round.
 */
#include <malloc.h>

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

FRAME static void use_realloc_and_calloc(void)
{
    sink = NULL;
    sink = realloc(sink, 1000);
    free(sink = realloc(sink, 3000));
    free(sink = calloc(20, 300));
}

/* Counts steps rather than time, so that time lost to a breakpoint does not shorten the work. */
FRAME static void work(long steps)
{
    for (unsigned long value = 1; steps > 0; steps--) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

FRAME static void load_table(size_t size)
{
    free(sink = malloc(size));
}

/* 11,127 bytes in five calls. glibc passes the one with a small alignment on to malloc. */
FRAME static void use_aligned(long steps)
{
    void *block;
    free(sink = memalign(64, 1));
    work(steps);
    free(sink = memalign(8, 10));
    work(steps);
    require(posix_memalign(&block, 64, 100) == 0, "posix_memalign");
    free(sink = block);
    work(steps);
    free(sink = valloc(1000));
    work(steps);
    free(sink = aligned_alloc(32, 10016));
    work(steps);
}

static void allocate_in_clusters(long rounds, long size, long steps)
{
    for (; rounds > 0; rounds--) {
        for (long i = 0; i < size; i++) {
            parse_row();
            parse_header();
        }
        work(steps);
    }
}

static void print_pairs(int signal UNUSED)
{
    char line[64];
    // NOLINTNEXTLINE(bugprone-signal-handler): glibc's snprintf takes no lock for integers
    int size = snprintf(line, sizeof line, "%ld %lld\n", pairs, (long long)now_ns());
    if (write(STDOUT_FILENO, line, (size_t)size) < 0)
        _exit(1);
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "aligned")) {
        for (long round = number_argument(argc, argv, 2, 1); round > 0; round--)
            use_aligned(number_argument(argc, argv, 3, 0));
        return 0;
    }
    if (mode_is(argc, argv, "clusters")) {
        allocate_in_clusters(number_argument(argc, argv, 2, 1), number_argument(argc, argv, 3, 1),
                             number_argument(argc, argv, 4, 0));
        return 0;
    }
    long max_pairs = number_argument(argc, argv, 1, 0), steps = number_argument(argc, argv, 2, 0);
    long sleep_us = number_argument(argc, argv, 3, 0), large = number_argument(argc, argv, 4, 0);
    signal(SIGUSR1, print_pairs);
    if (!max_pairs)
        announce_ready();
    use_realloc_and_calloc();
    for (; !max_pairs || pairs < max_pairs; pairs++) {
        parse_row();
        work(steps);
        parse_header();
        work(steps);
        if (large && pairs == max_pairs / 2)
            load_table((size_t)large);
        if (sleep_us && pairs % 200 == 0)
            usleep((useconds_t)sleep_us);
    }
    return 0;
}
