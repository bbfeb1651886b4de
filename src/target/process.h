/* One process, live or in a core file: its threads and its memory map. */
#pragma once

#include "target/core_file.h"
#include "target/files.h"
#include "target/maps.h"
#include "target/task.h"

struct Process {
    pid_t pid;
    const Arch *arch;
    uint64_t pointer_mask; /* takes an authentication code off a return address */
    CoreFile *core;   /* NULL if it is live. Otherwise its IDs must not be looked up in /proc. */
    GPtrArray *tasks; /* Task, the main thread first */
    MemoryMap *map;
    unsigned map_version; /* rises whenever `map` is replaced */
    FileView *files;
    unsigned namespace_depth; /* how far its PID namespace is below ours */
    bool hides_sleepers;      /* /proc would not say where they are, so they had to be woken */

    /* For whoever reads the capture. */
    void *user_data;
    GDestroyNotify free_user_data;

    /* The rest is private to this folder. */
    int task_dir; /* stays with this process even if its ID is reused; -1 if descriptors are few */
    bool lacks_schedstat;
    GHashTable *tids;
    int64_t map_read_at;
    bool may_reread_map;
    bool checked_freezer, frozen;
    bool has_other_tracer; /* one that stays, so that the threads it has stopped are at rest */
};

/* Returns NULL, with an error, if the process cannot be sampled. */
Process *process_new(pid_t pid, GError **error);
/* Takes over all three. The process has no tasks yet. */
Process *process_new_dumped(CoreFile *core, MemoryMap *map, FileView *files);
void process_free(Process *process);

/* Returns NULL if it has that task already. */
Task *process_add_task(Process *process, pid_t tid);

/* Returns how many bytes came before the first unreadable one. `tid` is any live thread. */
size_t process_read_memory(const Process *process, pid_t tid, uint64_t address, void *buffer,
                           size_t size);

/* The main thread's name. */
const char *process_name(const Process *process);
/* A thread through which the process can be reached, or 0 if it has ended. */
pid_t process_live_tid(const Process *process);

/* NULL if it has no such task. */
Task *process_task(const Process *process, pid_t tid);
/* The task that the process itself knows by this ID, alive or not; NULL if there is none. */
Task *process_find_task(const Process *process, pid_t inner_tid);

/* Adds a task, not yet looked at, for each new thread. Returns how many. */
unsigned process_find_new_tasks(Process *process);

/*
 * Brings the threads and the map up to date, stopping nothing. Returns false if the process has
 * ended, or, with an error, has become something that cannot be sampled. A thread that has been
 * still since `dormant_before` is not checked, but marked as dormant.
 */
bool process_survey(Process *process, int64_t dormant_before, GError **error);

/* Rereads the map, for an address that it lacks. False if that was tried since the survey. */
bool process_reread_map(Process *process);

/* Whether its cgroup is frozen. That is looked up once between surveys, and only if it could be. */
bool process_is_frozen(Process *process);

/* Appends to `pids` (unsigned) the children of the threads that have run since the last call. */
void process_list_new_children(Process *process, GArray *pids);
