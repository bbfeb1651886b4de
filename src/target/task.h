/* One thread of a live process: where it was last seen, and whether it has moved since. */
#pragma once

#include "profile/terms.h"
#include "target/procfs.h"
#include "target/stack_copy.h"
#include "target/tracer.h"

enum {
    STACK_PRINT_SIZE = 64,
};

typedef enum {
    TASK_MOVING,      /* only a stop can tell where it is */
    TASK_AT_REST,     /* asleep, and seen without waking it */
    TASK_CAUGHT,      /* stopped for this snapshot, or about to be */
    TASK_KERNEL_ONLY, /* an io_uring or vhost worker, which has no user stack */
    TASK_DEAD,        /* a zombie, or nearly */
    TASK_GONE,
} TaskStatus;

/* The memory at a futex that may be a lock, where an owner would be written. */
typedef struct {
    uint64_t address; /* 0 unless the thread sleeps on such a futex */
    bool known;       /* `words` were read at the instant */
    uint32_t words[6];
} LockWords;

/* What the scheduler has counted. It changes whenever the thread gets a processor. */
typedef struct {
    uint64_t runs, cpu_ns;
} RunStamp;

/* A stop that broke into a sleep, kept so that the same sleep need not be broken again. */
typedef struct {
    uint64_t runs; /* 0 if there was none */
    Registers registers;
    Syscall call;
    uint8_t stack_print[STACK_PRINT_SIZE];
} Waking;

typedef struct {
    Process *process;
    pid_t tid;
    TaskStatus status;

    /* What was seen. */
    char name[TASK_NAME_SIZE];
    ThreadState state;
    Syscall call;
    Registers registers;
    StackCopy stack;
    LockWords lock;
    bool polled_in_vain;   /* its system call would not wait, and found nothing to do */
    bool blocked_in_pause; /* it fell asleep while other threads were held */
    bool call_was_resumed; /* after a stop, so the kernel may have rewritten its timeout */
    StackEnd unreadable;   /* why there are no registers; STACK_COMPLETE if there are */
    bool has_run; /* of its own accord, since whoever reads the capture last cleared this */
    bool fresh;   /* seen anew since task_consume */

    /* For whoever reads the capture; freed with g_free. */
    void *user_data;

    /* The rest is private to this folder. */
    ThreadFile schedstat_file, status_file, syscall_file, stat_file;
    RunStamp stamp;
    pid_t inner_tid; /* in its own PID namespace; 0 until that is needed */
    unsigned looks;
    int64_t still_since;
    bool dormant; /* the last survey took its stillness on trust */
    bool may_have_forked;
    Tracee tracee;
    bool caught_asleep;
    Waking waking;
    bool woken_in_this_sleep;
    bool broke_hold;
} Task;

Task *task_new(Process *process, pid_t tid);
void task_free(Task *task);

/* Whether the task belongs in a snapshot. */
bool task_is_alive(const Task *task);

/* Whether the last look still holds, because the thread has not run since. */
bool task_is_still(Task *task);

/* Finds out what the thread is doing, without waking it, and copies its stack if it sleeps. */
void task_look(Task *task);
/* The same, but quicker for a running thread, whose name it does not refresh. */
void task_glance(Task *task);

/* Rehearses the copy of a running thread's stack, so that the real one finds the caches warm. */
void task_warm_up(Task *task);

/* Takes the state, registers and stack of a thread whose tracee has just stopped. */
void task_record_stop(Task *task);
/* The same for a thread of a core file. */
void task_record_dump(Task *task, ThreadState state, const Syscall *call,
                      const Registers *registers);
/* Notes that the stopped tracee was woken from a sleep that it will go back to. */
void task_record_waking(Task *task);
/* Records that the thread's stack could not be had. */
void task_record_failure(Task *task, StackEnd why);

/* Whether the thread has stayed in the sleep that it was captured in, as far as can be told. */
bool task_is_in_same_sleep(Task *task);

/* Reads the thread's memory: as it was at the instant, if that is in the copy of its stack. */
bool task_read_memory(const Task *task, uint64_t address, void *buffer, size_t size);

/* Reads a struct timespec or timeval that is an argument of its system call. */
bool task_read_time(const Task *task, uint64_t address, int64_t *seconds, int64_t *fraction);

/* The kernel function that a task at rest sleeps in; NULL if unknown. The caller frees it. */
char *task_kernel_function(Task *task);

/* Frees the stack copy and clears `fresh`. */
void task_consume(Task *task);

/* Readies the thread's Tracee for an attach. Call it before changing the status. */
Tracee *task_as_tracee(Task *task);
