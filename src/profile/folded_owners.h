/* The process or thread that other tools put first in a line of folded stacks, as if a frame. */
#pragma once

#include "profile/profile.h"

/* Its strings are the profile's. What is not known is 0 or NULL. */
typedef struct {
    pid_t pid, tid;
    const char *program, *name;
} FoldedOwner;

/* Reads the labels of py-spy or async-profiler at the start of `stack`, and returns the rest. */
char *folded_owner_read_labels(Profile *profile, char *stack, FoldedOwner *owner);

/* perf and bpftrace write a bare name, which only the file as a whole tells from a function. */
typedef struct {
    bool has_name; /* some first frame must be a name */
    bool has_likely_name, has_main;
    bool has_function; /* some first frame cannot be one */
} FoldedRoots;

/* Takes the first two frames of a line into account. `second` may be NULL. */
void folded_roots_add(FoldedRoots *roots, const char *first, const char *second);

static inline bool folded_roots_are_names(FoldedRoots roots)
{
    return (roots.has_name || (roots.has_likely_name && !roots.has_main)) && !roots.has_function;
}

/* The owner for such a name, which may end in "-PID/TID". */
FoldedOwner folded_owner_named(Profile *profile, const char *name);
