/* Counting how often a process's threads reach an address, those that it has yet to start too. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    GArray *fds;
    bool is_partial; /* threads were being born so fast that one may have been missed */
} Counter;

/* It counts from counter_start. `with_forks` follows it into processes that it forks. */
bool counter_open(Counter *counter, pid_t pid, uint64_t address, bool with_forks, GError **error);
void counter_start(const Counter *counter);
/* Returns the count, and removes the breakpoints. */
uint64_t counter_close(Counter *counter);
