/* Reading /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The kernel's PF_ flags, as /proc/PID/stat shows them. */
enum {
    TASK_FLAG_EXITING = 0x4,
    TASK_FLAG_IO_WORKER = 0x10,
    TASK_FLAG_FORKED_WITHOUT_EXEC = 0x40,
    TASK_FLAG_USER_WORKER = 0x4000,
    TASK_FLAG_KERNEL_THREAD = 0x200000,
    TASK_NAME_SIZE = 64,
};

typedef struct {
    char name[TASK_NAME_SIZE];
    char state; /* R, S, D, T, t, Z and so on */
    unsigned long flags;
    uint64_t start_ticks;  /* since the boot */
    bool has_had_children; /* that it has waited for */
} ProcStat;

/* One of a thread's files. Rereading an open one costs a fraction of opening it. */
typedef struct {
    const char *name;
    int fd; /* -1 while closed */
} ThreadFile;

/*
 * Raises the descriptor limit and grows the descriptor table. Call it before starting a thread:
 * after that, each growth waits for an RCU grace period, which could fall inside a pause.
 */
void procfs_reserve_descriptors(void);
/* Whether descriptors are plentiful enough for this one to stay open. */
bool procfs_may_keep(int fd);

/*
 * Reads `file` of thread `tid` into `text`, NUL-terminated. With `keep_open` it stays open if
 * descriptors are plentiful. `task_dir` may be -1. Returns false, with errno set, on failure.
 */
bool thread_file_read(ThreadFile *file, int task_dir, pid_t tid, bool keep_open, char *text,
                      size_t size);
void thread_file_close(ThreadFile *file);

/* Returns the whole of the file at a printf-style path, or NULL. The caller frees it. */
char *procfs_read(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Returns the target of the link at a printf-style path, or NULL. The caller frees it. */
char *procfs_read_link(const char *format, ...) G_GNUC_PRINTF(1, 2);

bool procfs_parse_stat(const char *text, ProcStat *stat);
bool procfs_read_stat(pid_t tid, ProcStat *stat);

/* Returns where the value of `key` starts in text of "Key:\tvalue" lines; "" if it is absent. */
const char *procfs_field(const char *text, const char *key);
/* The same value as a decimal number; 0 if it is absent. */
int64_t procfs_number(const char *text, const char *key);
/* Appends the whitespace-separated numbers on the first line of `text` to `numbers` (unsigned). */
void procfs_parse_numbers(const char *text, GArray *numbers);

/* How many PID namespaces the thread's own is below ours. */
unsigned procfs_namespace_depth(pid_t tid);
/* Its "NSpid" or "NSpgid" as seen from the namespace at `depth`; 0 if it has none there. */
pid_t procfs_inner_id(pid_t tid, const char *key, unsigned depth);

/*
 * A digest that an exec changes and a fork does not, for the caller to free; NULL if the thread
 * is gone.
 */
char *procfs_image_identity(pid_t tid);

/* When the process began, on the calendar; 0 if that is unknown. */
time_t procfs_start_time(pid_t pid);
