/* Starting a program to be sampled. It is an ordinary child. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* The signal state that stackshot was started with, and that the program must get. */
typedef struct {
    sigset_t mask;
    bool ignores_sigchld;
} InheritedSignals;

/*
 * Returns once `argv` has been executed; 0, with an error, if it could not be. If `*is_held` is
 * true it tries what launch_hold.h describes, and says there whether that could be done.
 */
pid_t launch_program(char *const *argv, const InheritedSignals *signals, bool *is_held,
                     GError **error);
