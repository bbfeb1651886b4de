/* A Process is one process, live or in a core file, with its threads and its memory map. */
#pragma once

#include "process/crash.h"
#include "process/dump.h"
#include "process/files.h"
#include "process/maps.h"
#include "process/task.h"

/* What tells whether a thread has run. */
typedef enum {
    RUN_COUNTS_SCHEDSTAT,
    RUN_COUNTS_SWITCHES, /* in /proc/TID/status, for a kernel without CONFIG_SCHED_INFO */
    RUN_COUNTS_NONE,     /* as under gVisor */
} RunCountSource;

struct Process {
    pid_t pid;
    const Arch *arch;
    uint64_t pointer_mask; /* strips a pointer authentication code from a return address */
    /* NULL for a live process. The IDs of a dumped process must not be looked up in /proc. */
    MemoryDump *dump;
    GPtrArray *tasks; /* Task, the main thread first */
    MemoryMap *map;
    unsigned map_version; /* rises whenever `map` is replaced */
    FileView *files;
    unsigned namespace_depth;    /* how many levels its PID namespace is below ours */
    bool hides_sleeping_threads; /* /proc/PID/syscall is unreadable, so they had to be stopped */
    unsigned serial;             /* unlike its ID, never used for another process */
    uint64_t refresh_count;      /* of all its tasks together; it rises when any has run */
    int64_t queued_ns; /* the same for their time in the run queue, as far as it has been read */
    Crash crash;       /* set once a thread is seen to be dumping core */

    /* For the code that consumes captures. */
    void *user_data;
    GDestroyNotify free_user_data;
    RunCountSource run_counts;
    ManagedReader managed_reader;
    bool has_frame_chain;  /* its frame pointers lead from one stack to another, as in Go */
    bool has_small_stacks; /* on its heap; `managed_reader` copies the rest of a large one */

    /* The rest is private to this folder and capture/. */
    int task_dir; /* /proc/PID/task, unaffected by reuse of the ID; -1 if descriptors are scarce */
    int pidfd;    /* of a descendant or a member of a group, to learn how it ended; or -1 */

    GHashTable *tids;
    int64_t map_read_at;
    bool may_reread_map;
    unsigned next_name, unchecked_names; /* of the sleeping threads, which are checked in turn */
    bool checked_freezer, frozen;
    bool has_other_tracer;     /* attaching keeps being refused, as when a debugger is attached */
    bool gets_ignored_signals; /* which interrupt a thread while it is attached */
    bool got_fatal_signal;     /* it was passed on at a release, so the process may be about to dump
                                  core */
    unsigned awake_count, lock_waiter_count; /* of its threads, in the current capture */
};

/* Returns NULL, with an error, if the process cannot be sampled. */
Process *process_new(pid_t pid, GError **error);
/* For a core file. Takes ownership of `dump`, `map` and `files`. The process has no tasks yet. */
Process *process_new_dumped(pid_t pid, const Arch *arch, MemoryDump *dump, MemoryMap *map,
                            FileView *files);
void process_free(Process *process);

/* Returns the new task, or NULL if the process already has a task with that ID. */
Task *process_add_task(Process *process, pid_t tid);

/* Returns the number of bytes read before the first unreadable one. `tid` is any live thread. */
size_t process_read_memory(const Process *process, pid_t tid, uint64_t address, void *buffer,
                           size_t size);

/* The main thread's name. */
const char *process_name(const Process *process);
/* The ID of a live thread, for /proc and memory reads; 0 if the process has ended. */
pid_t process_live_tid(const Process *process);

/* The task with that ID in stackshot's PID namespace; NULL if there is none. */
Task *process_task(const Process *process, pid_t tid);
/* The task, alive or not, with that ID in the process's own PID namespace; NULL if none. */
Task *process_find_task(const Process *process, pid_t inner_tid);

/* Appends a task for each new thread, without reading its state. Returns how many it added. */
unsigned process_find_new_tasks(Process *process);

/*
 * Brings the threads and the map up to date from /proc, without stopping any thread. Returns false
 * if the process has ended or is dumping core, or, with an error, if it can no longer be sampled. A
 * sleeping thread whose last refresh was before the time `dormant_before` is not checked, but
 * marked as dormant.
 */
bool process_survey(Process *process, int64_t dormant_before, GError **error);

/*
 * Rereads the map, for an address that it lacks. Returns false if that was already tried since the
 * last process_survey, or if the process can no longer be sampled.
 */
bool process_reread_map(Process *process);

/* Whether the process's cgroup is frozen. The answer is cached until the next process_survey. */
bool process_is_frozen(Process *process);

/* Whether the process has LeakSanitizer, which traces its threads when it exits. */
bool process_has_leak_checker(const Process *process);

/* Appends to `pids` (unsigned) the children of the threads that have run since the last call. */
void process_list_new_children(Process *process, GArray *pids);

/* The architecture of a live process, without a Process; NULL if it cannot be read or sampled. */
const Arch *process_arch_of(pid_t pid);
