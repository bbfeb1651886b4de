/* counted MODE: calls whose number is known. With "wait" it makes them once it gets a line. */
#include <sys/wait.h>

#include "target.h"

enum {
    CALLS_PER_THREAD = 1000,
    LATE_THREADS = 3,
    SLOW_CALLS = 100,
};

static volatile long sink;

FRAME static void tick(void)
{
    sink++;
}

FRAME static void slow_step(void)
{
    spin_until(now_ns() + 5 * MS);
}

void *last_of(void **link);
FRAME void *last_of(void **link)
{
    while (*link)
        link = *link;
    return link;
}

static inline void sometimes_inlined(void)
{
    sink += 3;
}

static void (*volatile by_pointer)(void) = sometimes_inlined;

static void *work(void *unused UNUSED)
{
    for (int i = 0; i < CALLS_PER_THREAD; i++) {
        tick();
        sink += getppid();
    }
    return NULL;
}

__attribute__((constructor)) static void before_main(void)
{
    tick();
}

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "wait")) {
        announce_ready();
        await_line();
    }
    pthread_t threads[LATE_THREADS];
    for (int i = 0; i < LATE_THREADS; i++)
        threads[i] = start_thread(NULL, work, 0);
    for (int i = 0; i < LATE_THREADS; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        work(NULL);
        _exit(0);
    }
    wait(NULL);
    for (int i = 0; i < SLOW_CALLS; i++)
        slow_step();
    sometimes_inlined();
    by_pointer();
    return 0;
}
