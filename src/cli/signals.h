/* The signals that end sampling. They are blocked and read from a descriptor, never handled. */
#pragma once

#include "target/launch.h"

typedef struct {
    int fd; /* readable once Ctrl-C, SIGTERM, a hang-up or the like has come */
    sigset_t ending;
    InheritedSignals inherited;
} Signals;

/* Call it before any thread is started. Also blocks SIGCHLD, for the tracer, and SIGPIPE. */
void signals_take_over(Signals *signals, bool with_sigusr1);
void signals_clear(Signals *signals);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signals, signals_clear)

/* Forgets those that have come. */
void signals_forget(const Signals *signals);
/* The same, and lets the next one end stackshot as usual. */
void signals_give_back(const Signals *signals);
