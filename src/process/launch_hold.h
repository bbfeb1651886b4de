/*
 * A launch hold keeps a new program in a ptrace stop once its libraries are mapped and before any
 * of its code has run, so that breakpoints can be set in time. One thread must make all of these
 * calls, with SIGCHLD blocked.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Attaches to a child that is about to exec `program`. Returns false if the attach fails, or if
 * tracing would cost the program its privileges.
 */
bool launch_hold_attach(pid_t pid, const char *program);

/*
 * Runs the child until its libraries are mapped, or for 2 s at most. If the child exits instead, it
 * is not reaped.
 */
void launch_hold_await(pid_t pid);

/* Detaches from the child, which then runs. Does nothing if the child is not held. */
void launch_hold_release(pid_t pid);
/* Kills the child. Does nothing if the child is not held. */
void launch_hold_abandon(pid_t pid);
