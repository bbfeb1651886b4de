/*
 * A CoroutineLog is the record of one process's goroutines: each time that they were read, and what
 * had changed. A goroutine that stays parked is in it once.
 */
#pragma once

#include "profile/profile.h"

/* What stands for a thread's name in the Sample of a goroutine. */
#define COROUTINE_NAME "goroutine"

/* A goroutine that is new or has run. It holds until the next change with the same `id`. */
typedef struct {
    int64_t time_ns; /* that of the read which found it */
    uint64_t id;
    /*
     * NULL if it has ended. It has a wait, whose `function` is the runtime's reason; or it is
     * queued, for a thread; or it is running, and its stack is its thread's.
     */
    const Sample *sample;
    const Location *creator; /* its go statement; may be NULL */
    uint64_t object;         /* the address of its lock, WaitGroup or channel; 0 if unknown */
    pid_t tid;               /* the thread that runs it; 0 if none does, or that is not known */
    bool is_internal;        /* it is the runtime's own */
} CoroutineChange;

typedef struct {
    int64_t time_ns;
    /* Where there are many goroutines, they take turns. Each has been read since this time. */
    int64_t oldest_ns;
} CoroutineRead;

typedef struct {
    pid_t pid;
    unsigned part;
    unsigned max_running; /* GOMAXPROCS; 0 if unknown */
    GArray *reads;        /* CoroutineRead, in time order */
    GArray *changes;      /* CoroutineChange, in time order */
} CoroutineLog;

CoroutineLog *profile_add_coroutine_log(Profile *profile, pid_t pid);
void coroutine_log_free(CoroutineLog *log);

/* Drops the reads outside [from_ns, to_ns], and the later changes. */
void coroutine_log_keep_window(CoroutineLog *log, int64_t from_ns, int64_t to_ns);
/* Drops all but the last change of each goroutine that is left, and moves those to time 0. */
void coroutine_log_restart(CoroutineLog *log);
