/*
 * An event loop that stalls when it is asked to. A line of "work", "sleep" or "lock" stalls it in
 * that way, and it answers with the nanoseconds that took. "deadlock" never ends.
 */
#include "target.h"

#include <sys/epoll.h>

#define STALL_NS (400 * MS)

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t has_lock;

FRAME static void rebuild_index(void)
{
    spin_until(now_ns() + STALL_NS);
}

FRAME static void back_off(void)
{
    usleep(STALL_NS / US);
}

FRAME static void *refresh_cache(void *unused UNUSED)
{
    pthread_mutex_lock(&cache_lock);
    pthread_barrier_wait(&has_lock);
    usleep(STALL_NS / US);
    pthread_mutex_unlock(&cache_lock);
    return NULL;
}

FRAME static void look_up(void)
{
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
}

static void serve(char request)
{
    if (request == 'w') {
        rebuild_index();
    } else if (request == 's') {
        back_off();
    } else if (request == 'l') {
        pthread_detach(start_thread("refresher", refresh_cache, 0));
        pthread_barrier_wait(&has_lock);
        look_up();
    } else if (request == 'd') {
        pthread_mutex_lock(&cache_lock);
        look_up();
    }
}

int main(void)
{
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    require(epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0, "epoll_ctl");
    pthread_barrier_init(&has_lock, NULL, 2);
    announce_ready();
    for (char line[64];;) {
        if (epoll_wait(set, &event, 1, 10) < 1)
            continue;
        if (read(STDIN_FILENO, line, sizeof line) <= 0)
            return 0;
        int64_t start = now_ns();
        serve(line[0]);
        printf("%lld\n", (long long)(now_ns() - start));
        fflush(stdout);
    }
}
