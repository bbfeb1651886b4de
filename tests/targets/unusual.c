/* unusual MODE: what some C libraries and loaders do to a process. */
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "target.h"

static volatile long sink;
static volatile bool is_spinning;

FRAME static void spin(void)
{
    is_spinning = true;
    for (;;)
        sink++;
}

FRAME static void *await_condition(void *unused UNUSED)
{
    static pthread_mutex_t lock;
    static pthread_cond_t never;
    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_timedwait(&never, &lock, &(struct timespec){time(NULL) + 600, 0});
}

/* Some counts of descriptors look like the operation of a futex call. */
FRAME static void *await_input(void *count)
{
    struct pollfd inputs[128];
    int event = eventfd(0, 0);
    for (long i = 0; i < (long)count; i++)
        inputs[i] = (struct pollfd){event, POLLIN, 0};
    for (;;)
        poll(inputs, (nfds_t)count, 600000);
}

FRAME static void *nap(void *unused UNUSED)
{
    for (;;)
        sleep(600);
}

FRAME static void *nap_by_clock(void *unused UNUSED)
{
    for (;;)
        clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){600, 0}, NULL);
}

static void start_timed_waits(void)
{
    start_thread("condition", await_condition, 0);
    start_thread("poll", await_input, 1);
    start_thread("poll-128", await_input, 128);
    start_thread("nap", nap, 0);
    start_thread("clock", nap_by_clock, 0);
}

static void *await_word(void *word)
{
    enum {
        FUTEX_WAIT_PRIVATE = 128
    }; /* musl-gcc has no kernel headers */
    for (;;)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, *(unsigned *)word, NULL);
}

static void *await_job(void *jobs)
{
    for (;;)
        sem_wait(jobs);
}

/* These have values that glibc's mutex, and musl's rwlock and mutex, could have. */
static void start_lookalikes(void)
{
    static _Alignas(8) unsigned queue[6] = {2, 0, 4000000, 1}, future[4] = {0x80000000, 1};
    static struct {
        long size;
        int workers;
        sem_t jobs;
    } pool = {.workers = 2};
    sem_init(&pool.jobs, 0, 0);
    start_thread("queue", await_word, (long)queue);
    start_thread("future", await_word, (long)future);
    start_thread("jobs", await_job, (long)&pool.jobs);
}

FRAME static void *fill_buffer(void *unused UNUSED)
{
    char buffer[400 * 1024];
    memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" ::"r"(buffer) : "memory");
    spin();
    return NULL;
}

/* To /proc, two stacks in one mapping look like those whose guards MADV_GUARD_INSTALL made. */
static void start_large_frame(bool has_own_stack)
{
    const size_t size = (size_t)1024 * 1024;
    char *stacks = mmap(NULL, 3 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (has_own_stack)
        pthread_attr_setstack(&attributes, stacks + size, size);
    pthread_t thread;
    pthread_create(&thread, &attributes, fill_buffer, NULL);
    pthread_setname_np(thread, "spinner");
}

FRAME static void *serve(void *unused UNUSED)
{
    spin();
    return NULL;
}

static void move_code(void)
{
    extern char etext[];
    uintptr_t page = (uintptr_t)getpagesize(), start = (uintptr_t)spin & -page;
    size_t size = ((uintptr_t)etext - start + page - 1) & -page;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, (void *)start, size);
    require(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0, "mprotect");
    require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == (void *)start,
            "mremap");
}

int main(int argc, char **argv)
{
    pthread_t sleeper = start_thread("unnamed", nap, 0);
    if (mode_is(argc, argv, "timed")) {
        start_timed_waits();
    } else if (mode_is(argc, argv, "lookalikes")) {
        start_lookalikes();
    } else if (mode_is(argc, argv, "large-frame")) {
        start_large_frame(argc > 2);
    } else {
        if (mode_is(argc, argv, "moved"))
            move_code();
        start_thread("spinner", serve, 0);
    }
    while (!mode_is(argc, argv, "timed") && !mode_is(argc, argv, "lookalikes") && !is_spinning)
        sched_yield();
    announce_ready();
    await_line();
    pthread_setname_np(sleeper, "renamed");
    say("renamed");
    await_line();
    _exit(0);
}
