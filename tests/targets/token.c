/*
 * Eight threads pass a token round. Only its holder is ever inside hold_token. When asked, it
 * prints the share of the time for which the token was held.
 */
#include <semaphore.h>

#include "target.h"

enum {
    THREADS = 8,
};

static sem_t turns[THREADS];
static _Atomic int64_t held_ns;

/* Every other holder sleeps with it, so that running and sleeping threads both matter. */
FRAME static void hold_token(long index)
{
    int64_t start = now_ns();
    if (index % 2)
        usleep(20);
    else
        spin_until(start + 30 * US);
    held_ns += now_ns() - start;
}

static void *pass_token(void *argument)
{
    long index = (long)argument;
    for (;;) {
        sem_wait(&turns[index]);
        hold_token(index);
        sem_post(&turns[(index + 1) % THREADS]);
    }
    return NULL;
}

int main(void)
{
    int64_t start = now_ns();
    for (long i = 0; i < THREADS; i++)
        sem_init(&turns[i], 0, i == 0);
    for (long i = 0; i < THREADS; i++)
        start_thread("passer", pass_token, i);
    announce_ready();
    await_line();
    printf("%f\n", (double)held_ns / (double)(now_ns() - start));
    return 0;
}
