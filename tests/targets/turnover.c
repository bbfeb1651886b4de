/*
 * turnover children|threads: starts 30 of them a second, which each last for 30 ms.
 * turnover asked: starts a thread named "briefN", which ends at the next line, then another.
 */
#include <sys/wait.h>

#include "target.h"

#define PERIOD_NS (SECOND / 30)

FRAME static void *work_and_sleep(void *unused)
{
    spin_until(now_ns() + MS);
    usleep(29 * 1000);
    return unused;
}

FRAME static void *wait_to_be_asked(void *unused)
{
    await_line();
    return unused;
}

static void run_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        execlp("sleep", "sleep", "0.03", NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

static void run_asked_threads(void)
{
    for (int n = 1;; n++) {
        char name[16];
        snprintf(name, sizeof name, "brief%d", n);
        pthread_join(start_thread(name, wait_to_be_asked, 0), NULL);
    }
}

int main(int argc, char **argv)
{
    announce_ready();
    if (mode_is(argc, argv, "asked"))
        run_asked_threads();
    for (int64_t next = now_ns();; next += PERIOD_NS) {
        struct timespec until = timespec_of(next);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        if (mode_is(argc, argv, "children"))
            run_child();
        else
            pthread_join(start_thread(NULL, work_and_sleep, 0), NULL);
    }
}
