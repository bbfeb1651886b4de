/*
 * What every test target needs. A comment such as "at:leaf" marks a line that a test looks for. A
 * target is "asked" by a line on its standard input.
 */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* A real frame, with no copy, merging or tail call. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINED static inline __attribute__((always_inline))
#define UNUSED __attribute__((unused))

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static inline void announce_ready(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0); /* for Yama */
    say("ready");
}

/* Returns once the test has sent a line, or closed the pipe. */
static inline void await_line(void)
{
    char byte = 0;
    while (byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1)
        continue;
}

INLINED int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

INLINED void spin_until(int64_t deadline)
{
    while (now_ns() < deadline)
        continue;
}

static inline struct timespec timespec_of(int64_t ns)
{
    struct timespec time = {(time_t)(ns / SECOND), (long)(ns % SECOND)};
    return time;
}

static inline void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static inline pthread_t start_thread(const char *name, void *(*function)(void *), long argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)256 * 1024);
    pthread_t thread;
    errno = pthread_create(&thread, &attributes, function, (void *)argument);
    require(errno == 0, "pthread_create");
    if (name)
        pthread_setname_np(thread, name);
    return thread;
}

static inline long number_argument(int argc, char **argv, int index, long fallback)
{
    return index < argc ? strtol(argv[index], NULL, 10) : fallback;
}

static inline bool mode_is(int argc, char **argv, const char *mode)
{
    return argc > 1 && strcmp(argv[1], mode) == 0;
}
