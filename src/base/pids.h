/* Arrays of pid_t, which may hold the IDs of processes or of threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Whether `pid` is among them. */
static inline bool pids_contain(const GArray *pids, pid_t pid)
{
    for (unsigned i = 0; i < pids->len; i++)
        if (g_array_index(pids, pid_t, i) == pid)
            return true;
    return false;
}
