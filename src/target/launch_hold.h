/*
 * Holding a new program once its libraries are mapped and before any of its code has run, so that
 * breakpoints can be set in time. One thread makes all the calls, with SIGCHLD blocked.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For a child that is about to exec `program`. False if it cannot be traced, or must not be. */
bool launch_hold_attach(pid_t pid, const char *program);

/* Lets it run up to that point. It may exit instead, and is then left to be waited for. */
void launch_hold_await(pid_t pid);

/* These let it go, or end it. They do nothing to one that is not held. */
void launch_hold_release(pid_t pid);
void launch_hold_abandon(pid_t pid);
