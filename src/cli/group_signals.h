/*
 * A child process that shows whether a signal was sent to stackshot alone or to its whole process
 * group, in which case a launched program has received it already. siginfo_t does not say which.
 * The child is in the same group, and does nothing but report the signals that reach it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int socket; /* -1 if the child could not be started */
} GroupSignals;

/* Starts the child. Call it with the signals of interest blocked, and before any thread starts. */
GroupSignals group_signals_start(void);
/* Ends the child, and reaps it. */
void group_signals_clear(GroupSignals *group_signals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupSignals, group_signals_clear)

/* Whether the child has received this signal since it was last asked about it. */
bool group_signals_received(const GroupSignals *group_signals, int number);
