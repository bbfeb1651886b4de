/* What is being sampled: one process, and perhaps its descendants. */
#pragma once

#include "target/process.h"

typedef struct {
    pid_t pid;
    int exit_fd;          /* readable once the first process has exited; -1 on old kernels */
    GPtrArray *processes; /* Process, parents first */
    GPtrArray *skipped;   /* char: why each process that had to be left out was; free to clear */
    bool with_descendants;

    /* The rest is private. */
    GHashTable *known_pids;
} Target;

/* `id` may be that of any thread of the process. Nothing is attached or stopped yet. */
Target *target_new(pid_t id, bool with_descendants, GError **error);
/* Takes over `process`. */
Target *target_of_process(Process *process);
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/*
 * Brings every process up to date, stopping nothing: adds new descendants and drops those that
 * have ended. Returns false once the first process has ended or can no longer be sampled.
 * process_survey explains `dormant_before`.
 */
bool target_survey(Target *target, int64_t dormant_before);

/* NULL if it has no such process. */
Process *target_process(const Target *target, pid_t pid);
