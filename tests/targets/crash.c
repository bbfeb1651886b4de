/* Two threads deadlock. When asked, a third writes through a bad pointer, or overflows its stack.
 */
#include "target.h"

static pthread_mutex_t accounts, orders;
static pthread_barrier_t both;
static int *volatile bad = (int *)0x10;
static bool overflows;

FRAME static void *take_both(void *is_reversed)
{
    pthread_mutex_lock(is_reversed ? &orders : &accounts);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(is_reversed ? &accounts : &orders); /* at:second */
    return NULL;
}

FRAME static int recurse(int depth)
{
    volatile char scratch[100];
    scratch[0] = (char)depth;
    return overflows ? recurse(depth + 1) + scratch[0] : 0;
}

FRAME static void store(const char *key, int value)
{
    *bad = key[0] + value; /* at:store */
}

FRAME static void *crash(void *unused)
{
    await_line();
    recurse(0);
    store("price", 42); /* at:crash */
    return unused;
}

int main(int argc, char **argv)
{
    overflows = mode_is(argc, argv, "overflow");
    pthread_barrier_init(&both, NULL, 3);
    start_thread(NULL, take_both, 0);
    start_thread(NULL, take_both, 1);
    pthread_barrier_wait(&both);
    /* A lock word is 2 once a thread is about to sleep on it. */
    while (*(volatile int *)&accounts != 2 || *(volatile int *)&orders != 2)
        sched_yield();
    pthread_t thread = start_thread(NULL, crash, 0);
    announce_ready();
    return pthread_join(thread, NULL);
}
