/*
 * A BreakpointSampler is a group of hardware breakpoints on one thread. At each hit the kernel
 * copies the thread's registers and stack to a ring buffer, without stopping the thread. Each
 * breakpoint disables itself after a set number of hits, so the target is not slowed for long if
 * stackshot is delayed.
 */
#pragma once

#include "perf/breakpoint.h"
#include "process/task.h"

typedef struct {
    unsigned breakpoint; /* an index into the addresses given to breakpoint_sampler_arm */
    int64_t cpu_ns;      /* the time of the hit, by breakpoint_sampler_cpu_ns */
    bool is_last;        /* the hit limit or a full ring may have hidden later hits */
    Registers registers;
    StackCopy stack; /* valid until the next sample is read */
} BreakpointSample;

/* The size from which allocators tend to get new memory from the kernel for one block. */
#define LARGE_BLOCK_BYTES (INT64_C(256) * 1024)

/* What a thread has done besides hitting breakpoints, whether they were armed or not. */
typedef struct {
    unsigned sleeps;
    unsigned children;    /* the threads and processes that it started */
    int64_t mapped_bytes; /* anonymous memory that it got in steps of LARGE_BLOCK_BYTES or more */
} ThreadActivity;

typedef struct BreakpointSampler BreakpointSampler;

/*
 * Returns a sampler with no breakpoints; NULL, with errno set, on failure. Its ring buffer takes
 * about `size` bytes of locked memory, but from 64 KiB to 1 MiB: room for 120 samples at most.
 */
BreakpointSampler *breakpoint_sampler_new(const Task *task, size_t size);
void breakpoint_sampler_free(BreakpointSampler *sampler);
/* The size of the ring buffer in bytes. */
size_t breakpoint_sampler_size(const BreakpointSampler *sampler);

/*
 * Disarms, and grows the ring to as much as `size` bytes or 8 MiB, which holds hundreds of samples.
 * Unread samples are dropped. The old ring stays if the new one would not be twice as large.
 */
void breakpoint_sampler_enlarge(BreakpointSampler *sampler, size_t size);

/*
 * Replaces the breakpoints with one at each address. Each may be hit `hits` times, or fewer if the
 * ring lacks room. Returns false, with errno set, on failure.
 */
bool breakpoint_sampler_arm(BreakpointSampler *sampler, const uint64_t *addresses, unsigned count,
                            unsigned hits);
/* Raises each breakpoint's remaining hits to `hits`. Not allowed after a sample with `is_last`. */
void breakpoint_sampler_extend(BreakpointSampler *sampler, unsigned hits);
/* Removes the breakpoints. Their unread samples can still be read. */
void breakpoint_sampler_disarm(BreakpointSampler *sampler);

/*
 * If the stack of `sample` was truncated, later breakpoints copy more, as far as the ring allows.
 */
void breakpoint_sampler_grow_stack_copy(BreakpointSampler *sampler, const BreakpointSample *sample);

/* Takes the oldest unread sample. Returns false if there is none for now. */
bool breakpoint_sampler_next(BreakpointSampler *sampler, BreakpointSample *sample);

/*
 * The thread's time on a CPU since the sampler was made, and whether the thread is runnable. Both
 * are up to date only once breakpoint_sampler_next has returned false.
 */
int64_t breakpoint_sampler_cpu_ns(const BreakpointSampler *sampler);
bool breakpoint_sampler_is_runnable(const BreakpointSampler *sampler);
/* The thread's activity since the sampler was made, as far as the ring has been read. */
ThreadActivity breakpoint_sampler_activity(const BreakpointSampler *sampler);
