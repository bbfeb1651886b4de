/* A Group is a set of threads with the same stack and activity, which a report prints once. */
#pragma once

#include "output/display_stack.h"
#include "output/page.h"

enum {
    MAX_LISTED_LOCKS = 3, /* of those that a thread holds; one more shows that there are others */
};

typedef struct {
    const Thread *thread;
    const Sample *sample;
    const GPtrArray *holds;   /* const WaitObject: its locks that others wait for; or NULL */
    const char *fatal_signal; /* NULL unless this thread got one */
    int64_t asleep_ns;        /* 0 or less if unknown */
} Member;

typedef struct {
    DisplayStack *display_stack;
    GArray *members; /* Member */
    bool is_mixed;   /* the members wait for different objects; the first is the example */
} Group;

/* Returns an empty array that owns the groups (Group) that are added to it. */
GPtrArray *groups_new(void);
/* Adds a group of that one thread. */
void groups_add(GPtrArray *groups, DisplayStack *display_stack, Member member);
/*
 * Merges the groups with the same display stack and activity. Then merges those that differ only in
 * the object of their wait, if over `max_separate` do.
 */
void groups_merge(GPtrArray *groups, unsigned max_separate);
/*
 * Sorts the groups: the thread with the fatal signal, lock holders, running threads, blocked
 * threads, then those that wait for work. Within each class, larger groups come first.
 */
void groups_sort(GPtrArray *groups);

/* Whether one line can stand for both. Their waits may differ in `function` and `flow`. */
bool samples_act_alike(const Sample *a, const Sample *b);

/* Names the threads, as "4315 worker-2" or "5 threads (worker-0, worker-1, …)". */
void print_members(Page *page, const Member *members, unsigned count, bool name_process);
/* Prints what the first is doing, as "running" or "waiting for mutex log_lock, held by 4315". */
void print_activity(Page *page, const Member *members, unsigned count);
/* Prints a line for the threads that were left out. */
void print_remainder(Page *page, unsigned threads, unsigned stacks);
/* As "for 41 minutes", by the member that ran last; NULL under a second. The caller frees it. */
char *describe_time_asleep(const Member *members, unsigned count);
