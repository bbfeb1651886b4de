/* deadlock MODE [recursive]: waits that never end, and some that only look so. */
#include <sys/mman.h>

#include "target.h"

static pthread_mutex_t accounts, orders, stock;
static pthread_mutex_t *ring[] = {&accounts, &orders, &stock};
static pthread_barrier_t all_hold_one;
static long ring_size = 3;
static bool is_timed;

FRAME static void *take_two(void *index)
{
    pthread_mutex_t *next = ring[((long)index + 1) % ring_size];
    pthread_mutex_lock(ring[(long)index]);
    pthread_barrier_wait(&all_hold_one);
    if (is_timed && index == 0)
        pthread_mutex_timedlock(next, &(struct timespec){time(NULL) + 1000, 0});
    pthread_mutex_lock(next); /* at:second */
    return NULL;
}

FRAME static void *take_one(void *lock)
{
    pthread_mutex_lock(lock); /* at:one */
    return NULL;
}

static void make_ring(long size)
{
    ring_size = size;
    pthread_barrier_init(&all_hold_one, NULL, (unsigned)size + 1);
    for (long i = 0; i < size; i++)
        start_thread("member", take_two, i);
    pthread_barrier_wait(&all_hold_one);
    start_thread("bystander", take_one, (long)&accounts);
}

FRAME static void *join_while_holding(void *unused UNUSED)
{
    pthread_mutex_lock(&accounts);
    pthread_join(start_thread("member", take_one, (long)&accounts), NULL);
    return NULL;
}

/* A mutex used as a semaphore: one thread locks it again and again, and another unlocks it. */
FRAME static void *take_for_ever(void *unused UNUSED)
{
    for (;;)
        pthread_mutex_lock(&accounts);
    return NULL;
}

FRAME static void *give_for_ever(void *unused UNUSED)
{
    for (;;) {
        usleep(2000);
        pthread_mutex_unlock(&accounts);
    }
    return NULL;
}

static void make_ring_of_processes(void)
{
    struct {
        pthread_mutex_t locks[2];
        pthread_barrier_t both;
    } *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrierattr_t barrier_attributes;
    pthread_barrierattr_init(&barrier_attributes);
    pthread_barrierattr_setpshared(&barrier_attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->both, &barrier_attributes, 3);
    for (int i = 0; i < 2; i++)
        pthread_mutex_init(&shared->locks[i], &attributes);
    for (int i = 0; i < 2; i++) {
        if (fork() != 0)
            continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
        prctl(PR_SET_NAME, "member");
        pthread_mutex_lock(&shared->locks[i]);
        pthread_barrier_wait(&shared->both);
        take_one(&shared->locks[1 - i]);
    }
    pthread_barrier_wait(&shared->both);
}

static void init_mutexes(int type, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutex_init(&accounts, &attributes);
    pthread_mutex_init(&orders, &attributes);
    pthread_mutex_init(&stock, &attributes);
}

int main(int argc, char **argv)
{
    is_timed = mode_is(argc, argv, "timed");
    if (argc > 2) { /* of these musl records the owner */
        init_mutexes(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE);
    }
    if (mode_is(argc, argv, "ring") || is_timed) {
        make_ring(3);
    } else if (mode_is(argc, argv, "twice")) {
        make_ring(1);
    } else if (mode_is(argc, argv, "inheriting")) {
        init_mutexes(PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_INHERIT);
        make_ring(2);
    } else if (mode_is(argc, argv, "exited")) {
        pthread_join(start_thread("gone", take_one, (long)&accounts), NULL);
        start_thread("member", take_one, (long)&accounts);
        start_thread("member", take_one, (long)&accounts);
    } else if (mode_is(argc, argv, "join")) {
        start_thread("member", join_while_holding, 0);
    } else if (mode_is(argc, argv, "processes")) {
        make_ring_of_processes();
    } else {
        start_thread("taker", take_for_ever, 0);
        start_thread("giver", give_for_ever, 0);
    }
    announce_ready();
    await_line();
    _exit(0);
}
