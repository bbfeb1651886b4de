/*
 * An interpreter keeps its frames on the heap, where a copy of a thread's stack does not have them.
 * So a language runtime can ask to be called whenever a thread's stack is copied, to read them at
 * the same moment.
 */
#pragma once

#include <glib.h>

struct Task;

typedef enum {
    MANAGED_UNREAD,
    MANAGED_NONE, /* the thread is not in the interpreter */
    MANAGED_READ,
    MANAGED_TORN, /* what was there did not make sense, or was not of the sampled moment */
} ManagedState;

typedef enum {
    READ_STILL, /* the thread is stopped, or its run count will show whether it slept on */
    /* The three steps of a perf sample. Only the last gives a result. */
    READ_BEFORE_SAMPLE,
    READ_AROUND_SAMPLE, /* any number of times, while it is due and once it is in */
    READ_AFTER_SAMPLE,
    READ_TO_WARM_UP, /* it is running, and this only makes the next read quicker */
} ManagedRead;

typedef struct {
    ManagedState (*read)(void *data, struct Task *task, ManagedRead how); /* NULL if not needed */
    void *data;
} ManagedReader;

/* A Task's part. */
typedef struct {
    ManagedState state; /* for the stack that was copied last */
    void *data;         /* the runtime's */
    GDestroyNotify free_data;
} ManagedFrames;

/* Calls the reader of the task's process, if it has one. */
void managed_frames_read(struct Task *task, ManagedRead how);
/* Frees the runtime's data. */
void managed_frames_clear(ManagedFrames *frames);
