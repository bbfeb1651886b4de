/*
 * An index of which processes have a pipe, socket or file open, since the kernel offers none. The
 * target's processes are searched first, and the whole machine only if that finds no process other
 * than the waiter's.
 */
#pragma once

#include "process/target.h"
#include "waits/fd_info.h"

typedef struct Openers Openers;

/* `target` must outlive the result. */
Openers *openers_new(const Target *target);
void openers_free(Openers *openers);

typedef struct {
    const char *link; /* the text of the /proc/PID/fd link to look for */
    pid_t waiter_pid;
    /* Filters the descriptors that still have that link. NULL accepts them all. */
    bool (*accepts)(const Descriptor *candidate, pid_t pid, const void *data);
    const void *data;
    bool is_exhaustive; /* search the whole machine in any case */
} OpenerQuery;

/* Returns a new array of up to `max_count` pid_t. It may miss a process, but each is verified. */
GArray *openers_find(Openers *openers, const OpenerQuery *query, unsigned max_count);

/* Whether the last search of the whole machine could list every process. */
bool openers_saw_all(const Openers *openers);
