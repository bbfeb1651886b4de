/* Permission checks: whether a process can be traced, and if not, what the user can do. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The facts on which the kernel bases a refusal of ptrace. */
typedef struct {
    pid_t pid;
    const char *owner; /* the name of the target's user, if that is not ours; else NULL */
    int yama_scope;    /* 0 without Yama */
    bool has_cap_sys_ptrace;
    bool is_root;
    bool in_container;
    bool target_is_dumpable;
    bool ptrace_is_filtered; /* the system call itself is forbidden, by seccomp */
} Refusal;

/* Returns the cause of a refusal, a newline and the remedy. The caller frees it. */
char *refusal_explain(const Refusal *refusal);

/* Returns the process that a process or thread ID belongs to; 0, with an error, if none. */
pid_t access_resolve_pid(pid_t id, GError **error);

/*
 * Checks, without attaching, that the process with the threads `tids` (pid_t) can be traced.
 * Returns the ID of one of its live threads; 0, with an error, if it cannot be traced.
 */
pid_t access_check(pid_t pid, const GArray *tids, GError **error);

/* Returns false, with an error, if another tracer stays attached to the process for 100 ms. */
bool access_check_untraced(pid_t pid, GError **error);

/* Sets a TARGET_ERROR_ENDED that says that there is no such process. */
void access_set_no_such_process(pid_t pid, GError **error);
