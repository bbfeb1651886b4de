/* Takes the Readings of one thread from /proc, opening as few files as each one needs. */
#pragma once

#include "arch/arch.h"
#include "process/procfs.h"
#include "watch/progress.h"

typedef struct {
    pid_t tid;
    int64_t longest_queue_ns; /* its time queued since the last reading, if it ran at most twice */

    /* The rest is private. */
    ThreadFile schedstat, syscall, io, status, stat;
    uint64_t cpu_ns, queued_ns, runs;
    int64_t reads, writes, sleeps;
    bool are_sleeps_current;
    Reading last;
} ThreadReader;

ThreadReader thread_reader_new(pid_t tid);
void thread_reader_clear(ThreadReader *reader);

/* `task_dir` is /proc/PID/task. Returns false if the thread has gone or may not be read. */
bool thread_reader_read(ThreadReader *reader, int task_dir, const Arch *arch, Reading *reading);
