/* Threads that are doing the same thing, and the words for them. */
#pragma once

#include "output/page.h"
#include "output/trail.h"

typedef struct {
    const Thread *thread;
    const Sample *sample;
    const GPtrArray *holds;   /* const WaitObject: its locks that others wait for; or NULL */
    const char *fatal_signal; /* if it got one */
} Member;

typedef struct {
    Trail *trail;
    GArray *members; /* Member */
    bool is_mixed;   /* they wait for different objects, of which the first member's is one */
} Group;

/* Returns an empty array of Group that frees them. */
GPtrArray *groups_new(void);
/* Puts the thread into the group that has its trail and activity, or into a new one. */
void groups_add(GPtrArray *groups, Trail *trail, Member member);
/* Makes one group of those that differ only in their objects, if there are over `most_apart`. */
void groups_merge_similar(GPtrArray *groups, unsigned most_apart);
/* Holders and running threads first, then those that are held up, then the larger groups. */
void groups_sort(GPtrArray *groups);

/* Whether print_activity would say the same of both. */
bool samples_act_alike(const Sample *a, const Sample *b);

/* Prints who they are, as "4315 worker-2" or "5 threads (worker-0, worker-1, …)". */
void print_members(Page *page, const Member *members, unsigned count, bool name_process);
/* Prints what it is doing, as "running" or "waiting for mutex log_lock, held by 4315". */
void print_activity(Page *page, const Member *member);
/* Prints a line for the threads that were left out. */
void print_remainder(Page *page, unsigned threads, unsigned stacks);
