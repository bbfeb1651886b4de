/* The commands, one file each. Each returns stackshot's exit status. */
#pragma once

#include "cli/options.h"

enum {
    /* With a launched program, whose own statuses must stay apart from ours. */
    EXIT_RUN_FAILURE = 125,
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

int command_attach(const Options *options);
int command_run(const Options *options);
int command_core(const Options *options);
int command_report(const Options *options);
int command_diff(const Options *options);
int command_top(const Options *options);
int command_heap(const Options *options);
int command_help(const Options *options);
int command_version(void);
/* `words` are those after "stackshot" on a command line, up to the one that is being typed. */
int command_complete(char **words);

/* For a command that has printed to standard output: returns its exit status. */
int finish_printing(void);
