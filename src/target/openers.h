/*
 * Which processes have a pipe, socket or file open. The kernel has no index of that, so this
 * keeps one: of the target first, and of the whole machine if that finds no other process.
 */
#pragma once

#include "target/descriptor.h"
#include "target/target.h"

typedef struct Openers Openers;

/* `target` must outlive the result. */
Openers *openers_new(const Target *target);
void openers_free(Openers *openers);

typedef struct {
    const char *link; /* as a Descriptor has it */
    pid_t asker;
    /* Called for descriptors that have that link now. NULL accepts them all. */
    bool (*accepts)(const Descriptor *candidate, pid_t pid, const void *data);
    const void *data;
} OpenerQuery;

/* Returns a new array of up to `most` processes (pid_t). It may miss some, but invents none. */
GArray *openers_find(Openers *openers, const OpenerQuery *query, unsigned most);
