/* A server of 200 threads: most idle, a pool that is sometimes busy, and a lock that many want. */
#include <poll.h>

#include "target.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t timer_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t timer_due = PTHREAD_COND_INITIALIZER;

FRAME static void flush_log(void)
{
    usleep(2000); /* at:flush_log */
}

FRAME static void log_line(void)
{
    pthread_mutex_lock(&log_lock); /* at:log_line */
    flush_log();
    pthread_mutex_unlock(&log_lock);
}

FRAME static void parse(int depth)
{
    if (depth > 0)
        parse(depth - 1);
    else
        spin_until(now_ns() + 500 * US);
}

FRAME static void *worker(void *argument)
{
    for (unsigned seed = (unsigned)(long)argument;;) {
        parse(rand_r(&seed) % 40);
        log_line();
    }
    return NULL;
}

FRAME static void *timer_loop(void *unused)
{
    pthread_mutex_lock(&timer_lock);
    for (;;)
        pthread_cond_wait(&timer_due, &timer_lock);
    return unused;
}

FRAME static void *connection_loop(void *unused)
{
    for (;;)
        poll(NULL, 0, -1);
    return unused;
}

int main(void)
{
    for (long i = 0; i < 199; i++) {
        char name[16];
        snprintf(name, sizeof name, "%s-%ld", i < 40 ? "worker" : i < 50 ? "timer" : "conn", i);
        start_thread(name, i < 40 ? worker : i < 50 ? timer_loop : connection_loop, i);
    }
    announce_ready();
    for (;;)
        pause();
}
