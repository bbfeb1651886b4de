/* For tests that compare stackshot's stacks with those that a target's own runtime prints. */
#pragma once

#include "support/document.h"

/*
 * Sends the target a line, and returns the line of JSON that it answers with. `await_rest` is
 * called with `pid` before and after, and must return once its threads are at rest.
 */
Json *ask_for_stacks(Program *target, pid_t pid, void (*await_rest)(pid_t pid));

/* Runs a command of stackshot's with `-a -f json --show all` added. It must succeed. */
Json *run_json(const char *command);
