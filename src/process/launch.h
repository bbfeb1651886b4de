/* The launcher, which starts the program to be sampled as an ordinary child process. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* The signal state that stackshot was started with, and that the program must get. */
typedef struct {
    sigset_t mask;
    bool ignores_sigchld;
    sigset_t forwarded; /* blocked signals that are meant for the program, if they come before it is
                           there */
} InheritedSignals;

/*
 * Returns the child's ID once it has executed `argv`; 0, with an error, if it could not. If
 * `*is_held` is true, tries to hold the program as launch_hold.h describes, and sets `*is_held` to
 * whether the child could be attached for that.
 */
pid_t launch_program(char *const *argv, const InheritedSignals *signals, bool *is_held,
                     GError **error);
