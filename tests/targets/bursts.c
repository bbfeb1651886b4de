/* bursts THREADS ROUNDS: once it gets a line, threads allocate in brief bursts between long rests.
 */
#include "target.h"

enum {
    CALLS_PER_HALF = 10,
};

static void *volatile sink;
static long rounds;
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
        for (int i = 0; i < 2 * CALLS_PER_HALF; i++) {
            (i < CALLS_PER_HALF ? begin_request : end_request)();
            spin_until(now_ns() + 2 * US);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long count = number_argument(argc, argv, 1, 1);
    rounds = number_argument(argc, argv, 2, 1);
    pthread_barrier_init(&begun, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        start_thread(NULL, serve, i);
    announce_ready();
    await_line();
    pthread_barrier_wait(&begun);
    pthread_exit(NULL);
}
