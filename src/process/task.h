/*
 * A Task is one thread of a target process: the state, registers and stack that were last read from
 * it, and the scheduler's counts that show whether it has run since.
 */
#pragma once

#include "arch/arch.h"
#include "base/clock.h"
#include "process/managed_frames.h"
#include "process/procfs.h"
#include "process/stack_copy.h"
#include "profile/enums.h"

enum {
    STACK_FINGERPRINT_SIZE = 64,
    TASK_STATUS_SIZE = 8192, /* room for /proc/TID/status */
};

typedef enum {
    TASK_UNREAD,      /* running, new, or hidden by /proc: it takes a sample or a stop to read it */
    TASK_ASLEEP,      /* read from /proc, without waking it */
    TASK_IN_PAUSE,    /* stopped for this snapshot, or about to be */
    TASK_SAMPLED,     /* read by a perf sample, while it ran on */
    TASK_KERNEL_ONLY, /* an io_uring or vhost worker, which has no user stack */
    TASK_DEAD,        /* a zombie, or nearly */
    TASK_GONE,
} TaskStatus;

/* How a thread that is in the run queue last left a CPU. */
typedef enum {
    LAST_SWITCH_UNKNOWN,
    LAST_SWITCH_SLEEP,
    LAST_SWITCH_PREEMPTION,
} LastSwitch;

/* The memory at a futex that may be a lock. A lock records its owner within these words. */
typedef struct {
    uint64_t address;   /* 0 unless the thread sleeps on such a futex */
    bool known;         /* `words` were read during this capture */
    bool is_late;       /* but after the pause, so `constant` proves nothing */
    TimeRange constant; /* from the first read that gave these words to the last */
    uint32_t words[6];
} LockWords;

/* A thread's counters from schedstat. They change whenever the thread gets a CPU. */
typedef struct {
    uint64_t runs, cpu_ns, queued_ns;
} RunCounts;

/* A sleep that a ptrace stop interrupted, kept so that the same sleep is not interrupted again. */
typedef struct {
    bool is_known;
    uint64_t runs;         /* the thread's run count at the stop */
    int64_t trusted_until; /* without run counts: until when the fingerprint alone is believed */
    Registers registers;
    Syscall call;
    /* The bytes at sp, which help to recognize the same sleep. */
    uint8_t stack_fingerprint[STACK_FINGERPRINT_SIZE];
} ForcedWakeup;

typedef struct Task {
    Process *process;
    pid_t tid;
    TaskStatus status;

    /* These are used for every sleeping thread at every snapshot, so they lie together. */
    void *user_data; /* for the code that consumes captures */
    TimeRange valid; /* the times at which all that was last read is known to have been true */
    int64_t refreshed_at;
    /* capture/ may set this to a word that changes whenever the thread is given a CPU. */
    const volatile uint32_t *switch_word;
    uint32_t switch_word_seen; /* just before `counts` were read */
    unsigned refresh_count;
    bool has_run;         /* other than for our stop, since the consumer last cleared this */
    bool fresh;           /* recorded again since task_consume */
    bool dormant;         /* the last process_survey assumed that it had not run */
    bool waits_for_lock;  /* `lock.address` is set */
    bool may_have_events; /* capture/ may have perf events open for it */

    /* What was last read. */
    char name[TASK_NAME_SIZE];
    ThreadState state;
    Syscall call;
    Registers registers;
    StackCopy stack;
    ManagedFrames managed;
    LockWords lock;
    long call_result;         /* for TASK_SAMPLED: that of `call`, or -ENOSYS if it was under way */
    GArray *kernel_addresses; /* uint64_t, innermost first, if it was sampled in the kernel */
    char *kernel_stack_text;  /* /proc/TID/stack, if that has been read during this sleep */
    bool is_queued;         /* it was runnable, but had to wait for a CPU before it could be read */
    LastSwitch last_switch; /* since it was last read */
    bool is_empty_poll;     /* its system call found nothing to do, and did not wait */
    bool blocked_in_pause;  /* it may have fallen asleep while other threads were stopped */
    bool was_renamed;       /* by another thread, since it was last read */
    bool call_was_resumed;  /* it restarted after a stop, which may have changed its timeout */
    StackEnd unreadable;    /* why there are no registers; STACK_COMPLETE if there are */

    ProcStat stat; /* as last read */
    RunCounts counts;
    int64_t recent_queued_ns; /* a sum that forgets a little at each refresh */

    GDestroyNotify free_user_data;
    /* That code sets this if a perf sample did not hold enough of the stack. */
    bool needs_whole_stack;

    /* The rest is private to this folder and capture/. */
    ThreadFile schedstat_file, status_file, syscall_file, stat_file;
    pid_t inner_tid; /* in its own PID namespace; 0 until that is needed */
    bool may_have_forked;

    void *capture_state; /* made by capture/ when it first needs it */
    GDestroyNotify free_capture_state;
    bool asleep_at_attach;
    ForcedWakeup wakeup;
    bool woken_in_this_sleep;
    bool broke_hold;
} Task;

Task *task_new(Process *process, pid_t tid);
void task_free(Task *task);

/* Whether the task belongs in a snapshot. */
bool task_is_alive(const Task *task);

/*
 * Whether what was last read is still true, because the thread has not run since. If so, `valid`
 * is extended to now.
 */
bool task_is_unchanged(Task *task);
/* The same, for a caller that has just read the clock. */
bool task_is_unchanged_at(Task *task, int64_t now);
/* The same, and false too if the thread has been woken and only waits for a CPU. */
bool task_is_still_asleep(Task *task);
/*
 * The same for a proof about the past. It looks in the other order, and so cannot miss a thread
 * that runs and falls asleep again between its two looks.
 */
bool task_was_not_woken(Task *task);

/* How long the thread has been queued since `counts` were read, up to when it last got a CPU. */
int64_t task_queued_since_refresh(Task *task);

/* Makes task_is_unchanged use `word` in place of /proc, if the thread has not run meanwhile. */
void task_use_switch_word(Task *task, const volatile uint32_t *word);

/* Rereads `stat` alone. False if the thread is gone. */
bool task_reread_stat(Task *task);
/* Reads /proc/TID/status into `text`. False if the thread is gone. */
bool task_read_status(Task *task, char *text, size_t size);

/* Reads the thread's state from /proc without waking it, and copies its stack if it is asleep. */
void task_refresh(Task *task);
/* Like task_refresh, but quicker for a running thread, whose name is read only the first time. */
void task_quick_refresh(Task *task);

/* Copies a running thread's stack in advance, so that the copy in the pause finds warm caches. */
void task_warm_up(Task *task);

/* Records the thread's call and registers, and copies its stack. It must not run meanwhile. */
void task_record(Task *task, const Syscall *call, const Registers *registers);
/* The same with a stack that has been copied already, of which it takes ownership. */
void task_record_copy(Task *task, const Syscall *call, const Registers *registers, StackCopy stack);
/* The same for a thread of a core file, with its state. */
void task_record_dump(Task *task, ThreadState state, const Syscall *call,
                      const Registers *registers);
/* Records that a stop woke the thread from its recorded sleep, to which it will return. */
void task_record_wakeup(Task *task);
/* Records that the thread's registers and stack could not be read, and why. */
void task_record_failure(Task *task, StackEnd why);

/* Whether the thread appears to be still in the sleep in which it was captured. */
bool task_is_in_same_sleep(Task *task);

/*
 * Reads the thread's memory: from the stack copy if the range is there, and otherwise from the
 * process as it is now. Returns false unless all `size` bytes were read.
 */
bool task_read_memory(const Task *task, uint64_t address, void *buffer, size_t size);

/* Frees the stack copy and clears `fresh`. */
void task_consume(Task *task);
