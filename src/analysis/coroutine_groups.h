/* A CoroutineGroup is the goroutines that were in one place at the last read. */
#pragma once

#include "analysis/attribution.h"
#include "analysis/coroutines.h"

typedef struct {
    const CoroutineChange *first; /* the one that has waited longest */
    unsigned count;
    unsigned object_count; /* how many locks or channels they wait for; 0 if that is not known */
    int64_t longest_ns, shortest_ns; /* for how long they have been seen there, without running */
    bool is_users;                   /* the stack has the program's own code */
} CoroutineGroup;

/*
 * Returns a new array of the groups, the most telling first. Goroutines are in one group if they
 * have the same stack, wait and go statement; and the same object, unless there are many objects.
 */
GArray *coroutines_group(const Coroutines *coroutines, Attribution *attribution,
                         bool with_internal);

/* The caller frees each of these texts. */

/* As "goroutine 18" or "1,200 goroutines". */
char *describe_coroutine_group(const CoroutineGroup *group);
/* As "waiting for mutex 0xc000012345", "in chan send on 12 channels" or "runnable". */
char *describe_coroutine_activity(const CoroutineGroup *group);
/* As "seen for 1.0 s"; NULL if that is only a moment. */
char *describe_coroutine_age(const CoroutineGroup *group);
/* The frame of the go statement; NULL if there is none. */
const Frame *coroutine_creator(const CoroutineChange *change);
