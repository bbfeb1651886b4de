/*
 * A Target is the set of processes being sampled. Either it is one process, perhaps with its
 * descendants, and ends with that process; or it is a group, which lasts as long as any member
 * does.
 */
#pragma once

#include "process/process.h"
#include "process/selection.h"

typedef struct {
    pid_t pid;            /* of the first process, which a group may outlive */
    int exit_fd;          /* a pidfd, readable once the first process exits; or -1 */
    GPtrArray *processes; /* Process, parents first */
    GPtrArray *skipped;   /* char: the reason for each process left out; callers may clear it */
    GPtrArray *crashed;   /* char: a sentence for each descendant that was seen to crash */
    bool with_descendants, is_group;
    bool may_grow;           /* a child that a process forks may join */
    bool has_all_children;   /* every such child does */
    int64_t ended_queued_ns; /* the sum of `queued_ns` over the descendants that were dropped */

    /* The rest is private. */
    GHashTable *known_pids;
    const Selection *selection; /* NULL unless processes that start later can be in it */
    int64_t next_listing_ns;
} Target;

/*
 * `id` may be that of any thread of the process. Nothing is attached or stopped yet. Returns NULL,
 * with an error, if the process cannot be sampled.
 */
Target *target_new(pid_t id, bool with_descendants, GError **error);

typedef struct {
    bool with_descendants;
    bool skips_traced;          /* leave out a process that a debugger is attached to */
    const Selection *selection; /* for target_add_newcomers; it must outlive the target. Or NULL. */
} GroupOptions;

/*
 * A group of `ids` (pid_t), of which there is at least one. Those that cannot be sampled go in
 * `skipped`. Returns NULL, with the first one's error, if none can be.
 */
Target *target_new_group(const GArray *ids, const GroupOptions *options, GError **error);

/* A target of `process` alone. Takes ownership of `process`. */
Target *target_of_process(Process *process);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/*
 * Brings every process up to date, stopping nothing: adds new descendants and drops those that
 * have ended. Returns false once the first process, or all of a group, has ended or can no longer
 * be sampled. process_survey explains `dormant_before`.
 */
bool target_survey(Target *target, int64_t dormant_before);

/*
 * Adds the processes that have joined a group's selection. The search can be slow, so it is skipped
 * if the last one was too recent for its cost.
 */
void target_add_newcomers(Target *target);

/* Whether the process of `pid` has not been dropped, and so is still the first of `processes`. */
bool target_has_first(const Target *target);

/* The process with that ID; NULL if the target has none. */
Process *target_process(const Target *target, pid_t pid);

/* The crash that ended the first process, or that it is dumping core for; all zeros if none. */
Crash target_crash(const Target *target);
/* Adds to `crashed` the descendants that have crashed since the last survey. Call it once. */
void target_note_last_crashes(Target *target);
