/* One thread that holds a lock of each kind, and a thread that waits on each, named for it. */
#include <malloc.h>
#include <semaphore.h>

#include "target.h"

static pthread_mutex_t plain_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive_lock, checked_lock, adaptive_lock;
static pthread_mutex_t inheriting_lock, robust_lock, retaken_lock, idle_lock, *heap_lock;
static struct {
    long size;
    pthread_mutex_t lock;
    struct {
        long hits;
        pthread_mutex_t lock;
    } shards[4];
} cache;
static pthread_rwlock_t written_lock, read_lock;
static pthread_cond_t never, wake_up;
static pthread_once_t once;
static sem_t tickets;
static pthread_barrier_t locked, rendezvous;
static pthread_t holder;
static _Atomic bool is_on_condition, is_ready;

FRAME static void hold_for_ever(void)
{
    pthread_barrier_wait(&locked);
    for (;;)
        pause();
}

static void *hold(void *unused UNUSED)
{
    pthread_mutex_t *mutexes[] = {&plain_lock,    &recursive_lock,  &checked_lock,
                                  &adaptive_lock, &inheriting_lock, &robust_lock,
                                  heap_lock,      &cache.lock,      &cache.shards[2].lock};
    for (size_t i = 0; i < sizeof mutexes / sizeof(void *); i++)
        pthread_mutex_lock(mutexes[i]);
    while (!is_on_condition)
        sched_yield();
    pthread_mutex_lock(&retaken_lock);
    pthread_cond_signal(&wake_up);
    pthread_rwlock_wrlock(&written_lock);
    pthread_rwlock_rdlock(&read_lock);
    flockfile(stderr);
    pthread_once(&once, hold_for_ever);
    return NULL;
}

#define WAITER(name, call)                                                                         \
    FRAME static void *name(void *argument)                                                        \
    {                                                                                              \
        call;                                                                                      \
        return argument;                                                                           \
    }

WAITER(take, pthread_mutex_lock(argument))
WAITER(take_in_time, pthread_mutex_timedlock(argument, &(struct timespec){time(NULL) + 1000, 0}))
WAITER(take_to_read, pthread_rwlock_rdlock(argument))
WAITER(take_to_write, pthread_rwlock_wrlock(argument))
WAITER(print, fputs("never\n", stderr))
WAITER(join, pthread_join(holder, NULL))
WAITER(await_ticket, sem_wait(&tickets))
WAITER(meet, pthread_barrier_wait(&rendezvous))
WAITER(run_once, pthread_once(&once, hold_for_ever))
WAITER(idle, pthread_mutex_lock(&idle_lock); pthread_cond_wait(&never, &idle_lock))
WAITER(retake, pthread_mutex_lock(&retaken_lock); is_on_condition = true;
       pthread_cond_wait(&wake_up, &retaken_lock))
#ifdef __GLIBC__
/* The first of these threads holds a malloc arena's lock while it waits for stderr's. */
WAITER(hold_arena, while (!is_ready) sched_yield(); malloc_stats())
WAITER(need_arena, for (;;) malloc_trim(0))
#else
#define PTHREAD_MUTEX_ADAPTIVE_NP PTHREAD_MUTEX_NORMAL
WAITER(hold_arena, pause())
WAITER(need_arena, pause())
#endif

static void init_mutex(pthread_mutex_t *mutex, int type, int protocol, int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutex_init(mutex, &attributes);
}

int main(void)
{
    init_mutex(&recursive_lock, PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
    init_mutex(&checked_lock, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
    init_mutex(&adaptive_lock, PTHREAD_MUTEX_ADAPTIVE_NP, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_STALLED);
    init_mutex(&inheriting_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
    init_mutex(&robust_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
    heap_lock = calloc(1, sizeof(pthread_mutex_t));
    sem_init(&tickets, 0, 0);
    pthread_barrier_init(&locked, NULL, 2);
    pthread_barrier_init(&rendezvous, NULL, 2);
    start_thread("retake", retake, 0);
    holder = start_thread("holder", hold, 0);
    pthread_barrier_wait(&locked);

    start_thread("plain", take, (long)&plain_lock);
    start_thread("recursive", take, (long)&recursive_lock);
    start_thread("checked", take, (long)&checked_lock);
    start_thread("adaptive", take, (long)&adaptive_lock);
    start_thread("inheriting", take, (long)&inheriting_lock);
    start_thread("robust", take, (long)&robust_lock);
    start_thread("heap", take, (long)heap_lock);
    start_thread("member", take, (long)&cache.lock);
    start_thread("element", take, (long)&cache.shards[2].lock);
    start_thread("timed", take_in_time, (long)&plain_lock);
    start_thread("reader", take_to_read, (long)&written_lock);
    start_thread("writer", take_to_write, (long)&written_lock);
    start_thread("behind-readers", take_to_write, (long)&read_lock);
    start_thread("print", print, 0);
    start_thread("join", join, 0);
    start_thread("semaphore", await_ticket, 0);
    start_thread("barrier", meet, 0);
    start_thread("once", run_once, 0);
    start_thread("condition", idle, 0);
    start_thread("malloc", need_arena, 0);
    start_thread("arena", hold_arena, 0);
    announce_ready();
    is_ready = true;
    await_line();
    _exit(0);
}
