/*
 * A Counter counts how often the threads of a process execute an address, with a hardware
 * breakpoint on each. Threads that start later inherit the breakpoint.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    GArray *fds;
    bool is_partial; /* threads were created so fast that some may have been missed */
} Counter;

/*
 * Sets the breakpoints, which count nothing until counter_start. With `with_forks`, child processes
 * inherit them too. Returns false, with an error, on failure.
 */
bool counter_open(Counter *counter, pid_t pid, uint64_t address, bool with_forks, GError **error);
void counter_start(const Counter *counter);
/* Returns the count, and removes the breakpoints. */
uint64_t counter_close(Counter *counter);
