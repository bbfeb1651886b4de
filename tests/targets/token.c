/* Eight threads pass a token round. Only its holder is ever inside hold_token. */
#include <semaphore.h>

#include "target.h"

enum {
    THREADS = 8,
};

static sem_t turns[THREADS];

/* Every other holder sleeps with it, so that running and sleeping threads both matter. */
FRAME static void hold_token(long index)
{
    if (index % 2)
        usleep(20);
    else
        spin_until(now_ns() + 30 * US);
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
    for (long i = 0; i < THREADS; i++)
        sem_init(&turns[i], 0, i == 0);
    for (long i = 0; i < THREADS; i++)
        start_thread("passer", pass_token, i);
    announce_ready();
    await_line();
    return 0;
}
