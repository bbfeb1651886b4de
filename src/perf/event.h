/* Helpers for any perf event: opening it, and reading the registers and stack in its samples. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "process/stack_copy.h"

/*
 * Opens an event on thread `tid`, on any CPU. `leader` is the descriptor of its group leader, or
 * -1. Returns the event's descriptor, or -1 with errno set.
 */
int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int leader);
/* The event's count so far: hits for a breakpoint, and nanoseconds on a CPU for a timer. */
uint64_t perf_event_count(int fd);

/* A disabled event that fires after each 10 µs of CPU time, the least that Linux allows. */
struct perf_event_attr perf_event_timer(void);

/* An event that counts nothing, and that any user who may have perf events can open. */
struct perf_event_attr perf_event_dummy(void);

/* Makes each record carry its time, on the clock that clock_now reads. */
void perf_event_use_our_clock(struct perf_event_attr *attributes);
/* Makes each sample carry the user registers, and up to `stack_size` bytes of the user stack. */
void perf_event_want_user_state(struct perf_event_attr *attributes, const Arch *arch,
                                uint32_t stack_size);

/*
 * Reads the user registers and stack from `rest`, the part of a sample that starts with
 * PERF_SAMPLE_REGS_USER. `stack` points into `rest`. Returns false if the sample has no user state,
 * as for a thread that is exiting.
 */
bool perf_sample_read_user_state(Bytes rest, const Arch *arch, Registers *registers,
                                 StackCopy *stack);
