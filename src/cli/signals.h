/* The signals that end sampling. They are blocked and read from a descriptor, never handled. */
#pragma once

#include "process/launch.h"

typedef struct {
    int fd; /* a signalfd for `ending`: SIGINT, SIGTERM, SIGHUP and the like */
    sigset_t ending;
    InheritedSignals inherited;
} Signals;

/*
 * Blocks the ending signals, and also SIGCHLD (for the tracer), SIGPIPE and SIGXFSZ. Call it before
 * any thread is started.
 */
void signals_block(Signals *signals, bool with_sigusr1);
/* Closes the descriptor. The signals stay blocked. */
void signals_clear(Signals *signals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signals, signals_clear)

/* Discards the ending signals that are pending. */
void signals_discard(const Signals *signals);
/* The same, and unblocks them, so that the next one ends stackshot as usual. */
void signals_unblock(const Signals *signals);

/* Whether SIGINT has come and has not been read. */
bool signals_has_sigint(void);
/*
 * Ends stackshot by SIGINT, unless it was started with that ignored. A shell takes a command that
 * only exits, with whatever status, to have dealt with Ctrl-C, and goes on with its loop.
 */
void signals_die_of_sigint(void);

/* If SIGTERM is pending, ignores a second one that follows at once. Call it before a discard. */
void signals_expect_repeat(void);
