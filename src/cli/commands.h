/* stackshot's commands. Each function runs one, and returns stackshot's exit status. */
#pragma once

#include "cli/options.h"

enum {
    /* For a launched program, whose own statuses must stay distinct from ours. As in env(1). */
    EXIT_TIMED_OUT = 124, /* as in timeout(1) */
    EXIT_RUN_FAILURE = 125,
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
    /* No exit status: main dies of SIGINT instead, once the command has cleaned up. */
    EXIT_BY_SIGINT = -1,
};

int command_attach(const Options *options);
int command_run(const Options *options);
int command_core(const Options *options);
int command_report(const Options *options);
int command_diff(const Options *options);
int command_top(const Options *options);
int command_heap(const Options *options);
int command_watch(const Options *options);
int command_help(const Options *options);
int command_version(void);
/* `words` are those after "stackshot" on a command line, up to the one that is being typed. */
int command_complete(char **words);
