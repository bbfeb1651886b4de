/*
 * owners deadlock: two threads take two mutexes in opposite orders, while two others spin.
 * owners convoy: four threads take turns with one mutex, and compute outside it too.
 */
#include "target.h"

static pthread_mutex_t locks[] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_have_one;

static void *take_both(void *first)
{
    pthread_mutex_lock(&locks[(long)first]);
    pthread_barrier_wait(&both_have_one);
    pthread_mutex_lock(&locks[!first]);
    return NULL;
}

static void *spin(void *unused)
{
    spin_until(INT64_MAX);
    return unused;
}

FRAME static void use_lock(void)
{
    pthread_mutex_lock(&locks[0]);
    spin_until(now_ns() + 30 * US);
    pthread_mutex_unlock(&locks[0]);
}

static void *take_turns(void *unused)
{
    for (;;) {
        use_lock();
        spin_until(now_ns() + 15 * US);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_barrier_init(&both_have_one, NULL, 2);
    for (long i = 0; i < 4; i++)
        start_thread(NULL,
                     mode_is(argc, argv, "convoy") ? take_turns
                     : i < 2                       ? take_both
                                                   : spin,
                     i);
    announce_ready();
    await_line();
    return 0;
}
