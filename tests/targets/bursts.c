/*
 * bursts THREADS ROUNDS [CALLS]: once it gets a line, threads allocate in brief bursts between long
 * rests. In a burst, each of two functions makes CALLS allocations.
 */
#include "target.h"

static void *volatile sink;
static long rounds, calls;
static pthread_barrier_t begun;

FRAME static void begin_request(void)
{
    sink = malloc(100);
}

FRAME static void end_request(void)
{
    sink = malloc(100);
}

static void *serve(void *number)
{
    pthread_barrier_wait(&begun);
    for (long round = 0; round < rounds; round++) {
        usleep(round ? 30000 : 500000 + 1000 * (useconds_t)(long)number);
        for (long i = 0; i < 2 * calls; i++) {
            (i < calls ? begin_request : end_request)();
            spin_until(now_ns() + 2 * US);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1, 1);
    rounds = number_argument(argc, argv, 2, 1);
    calls = number_argument(argc, argv, 3, 10);
    pthread_barrier_init(&begun, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        start_thread(NULL, serve, i);
    announce_ready();
    await_line();
    pthread_barrier_wait(&begun);
    pthread_exit(NULL);
}
