/* Readers and parsers for the files of /proc. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The kernel's PF_ flags, as /proc/PID/stat shows them. */
enum {
    TASK_FLAG_EXITING = 0x4,
    TASK_FLAG_IO_WORKER = 0x10,
    TASK_FLAG_FORKED_WITHOUT_EXEC = 0x40,
    TASK_FLAG_DUMPING_CORE = 0x200,
    TASK_FLAG_KILLED_BY_SIGNAL = 0x400,
    TASK_FLAG_USER_WORKER = 0x4000,
    TASK_FLAG_KERNEL_THREAD = 0x200000,
};

enum {
    TASK_NAME_SIZE = 64,
};

typedef struct {
    uint64_t user_ticks, system_ticks, major_faults, minor_faults;
} ProcUsage;

typedef struct {
    char name[TASK_NAME_SIZE];
    char state; /* R, S, D, T, t, Z and so on */
    pid_t parent;
    unsigned long flags;
    uint64_t start_ticks;    /* since the boot */
    bool has_had_children;   /* counts only the children that it has reaped */
    ProcUsage own, children; /* those that it has reaped */
    uint64_t resident_pages;
    int nice;
    int cpu;         /* the CPU that it ran on last */
    int exit_status; /* as wait(2) gives it, once the process is exiting */
} ProcStat;

/*
 * Whether a thread with these flags is one that the kernel added to the process, and that has no
 * user stack. `release` is that of Linux, as uname(2) gives it; NULL for this machine's.
 */
bool procfs_is_kernel_worker(unsigned long flags, const char *release);

/* A file in /proc/PID/task/TID. Rereading an open file costs a fraction of opening it again. */
typedef struct {
    const char *name;
    int fd; /* -1 while closed */
} ThreadFile;

/*
 * Raises RLIMIT_NOFILE and grows the descriptor table. Call it before starting any thread: with
 * several threads, each growth waits for an RCU grace period, which could prolong a pause.
 */
void procfs_reserve_descriptors(void);
/* Whether enough descriptors are free for `fd` to be kept open. */
bool procfs_may_keep(int fd);

/*
 * Reads `file` of thread `tid` into `text`, NUL-terminated. With `keep_open` the file stays open if
 * procfs_may_keep allows. `task_dir` is a descriptor of /proc/PID/task, or -1. Returns false, with
 * errno set, on failure.
 */
bool thread_file_read(ThreadFile *file, int task_dir, pid_t tid, bool keep_open, char *text,
                      size_t size);
void thread_file_close(ThreadFile *file);

/* Returns the whole of the file at a printf-style path, or NULL. The caller frees it. */
char *procfs_read(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Returns the target of the link at a printf-style path, or NULL. The caller frees it. */
char *procfs_read_link(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Parses the text of a stat file. Returns false if it is malformed. */
bool procfs_parse_stat(const char *text, ProcStat *stat);
/* Reads and parses a thread's stat file. Returns false if the thread is gone. */
bool procfs_read_stat(pid_t tid, ProcStat *stat);

/* Returns where the value of `key` starts in text of "Key:\tvalue" lines; "" if it is absent. */
const char *procfs_field(const char *text, const char *key);
/* The same value as a decimal number; 0 if it is absent. */
int64_t procfs_number(const char *text, const char *key);
/* The same value as a set of signals, as for "SigBlk"; 0 if it is absent. */
uint64_t procfs_signal_set(const char *text, const char *key);

/* A signal's bit in such a set. */
static inline uint64_t signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* The signals that a program may be waiting for if it catches them. SIGINT says too little. */
#define CONTROL_SIGNALS                                                                            \
    (signal_bit(SIGTERM) | signal_bit(SIGHUP) | signal_bit(SIGUSR1) | signal_bit(SIGUSR2) |        \
     signal_bit(SIGALRM) | signal_bit(SIGCHLD) | signal_bit(SIGIO))

/* Appends the whitespace-separated numbers on the first line of `text` to `numbers` (unsigned). */
void procfs_parse_numbers(const char *text, GArray *numbers);

/* Cuts `line` in place into its first `count` blank-separated fields. False if it has fewer. */
bool procfs_split_fields(char *line, char **fields, unsigned count);

/* How many levels the thread's PID namespace is below ours. */
unsigned procfs_namespace_depth(pid_t tid);
/*
 * The thread's ID in the PID namespace `depth` levels below ours; 0 if it has none there. `key` is
 * "NSpid", or "NSpgid" for its process group.
 */
pid_t procfs_inner_id(pid_t tid, const char *key, unsigned depth);

/*
 * A digest that identifies the running program: an exec changes it and a fork does not. The caller
 * frees it. NULL if the thread is gone.
 */
char *procfs_image_identity(pid_t tid);

/* When the process started, in seconds since the epoch; 0 if unknown. */
time_t procfs_start_time(pid_t pid);
/* How long ago the thread started. */
int64_t procfs_age_ns(const ProcStat *stat);
