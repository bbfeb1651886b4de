/* Healthy programs, most of which resemble one of the faults. */
#include "scene.h"

#include <semaphore.h>
#include <sys/inotify.h>
#include <sys/mman.h>

static void read_to_end(int fd)
{
    char buffer[4096];
    require(fd >= 0, "open");
    while (read(fd, buffer, sizeof buffer) > 0)
        continue;
    close(fd);
}

FRAME static void await_commands(void)
{
    for (;;)
        read_to_end(open("commands.fifo", O_RDONLY));
}

FRAME static void watch_inbox(void)
{
    int watcher = inotify_init();
    require(inotify_add_watch(watcher, "inbox", IN_CREATE) >= 0, "inbox");
    read_to_end(watcher);
}

FRAME static void poll_spool(void)
{
    while (access("spool", F_OK) != 0)
        usleep(300000);
}

/* One thread on a private futex, but the wait has a time limit. */
FRAME static void await_next_run(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t rescheduled = PTHREAD_COND_INITIALIZER;
    struct timespec next_run = {time(NULL) + 600, 0};
    pthread_mutex_lock(&lock);
    while (pthread_cond_timedwait(&rescheduled, &lock, &next_run) == 0)
        continue;
}

/* One thread on a futex with no time limit, but another process can wake it. */
FRAME static void await_shared_jobs(void)
{
    sem_t *jobs =
        mmap(NULL, sizeof *jobs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(jobs != MAP_FAILED && sem_init(jobs, true, 0) == 0, "sem_init");
    if (fork() == 0)
        for (int listener = bind_loopback(SOCK_STREAM); accept(listener, NULL, NULL) >= 0;)
            sem_post(jobs);
    while (sem_wait(jobs) == 0)
        continue;
}

static void join_server(void)
{
    pthread_join(start_thread("server", serve_admin_port, 0), NULL);
}

/* The parent waits for a child whose pipe is always full, but another thread drains it. */
static void *drain_slowly(void *fd)
{
    char buffer[4096];
    while (read((int)(long)fd, buffer, sizeof buffer) > 0)
        usleep(100000);
    return NULL;
}

static void wait_while_draining(void)
{
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        close(ends[0]);
        execlp("yes", "yes", NULL);
        _exit(1);
    }
    close(ends[1]);
    start_thread("drainer", drain_slowly, ends[0]);
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"fifo-daemon", await_commands},
        {"inotify", watch_inbox},
        {"sleep-loop", poll_spool},
        {"timed-wait", await_next_run},
        {"shared-semaphore", await_shared_jobs},
        {"join-server", join_server},
        {"wait-while-draining", wait_while_draining},
    };
    return PLAY(scenes, argc, argv);
}
