/*
 * A OneShot is a perf event that samples one thread once each time that it is armed, as soon as the
 * thread has run for 10 µs more. A sample is taken in a timer interrupt. That is no signal, so
 * nothing that the thread is doing in the kernel ends early, and the thread does not stop.
 */
#pragma once

#include <glib.h>

#include "perf/event.h"
#include "perf/ring.h"

enum {
    /* With the rest of a sample, this must fit in the 16 bits that a record has for its size. */
    ONE_SHOT_STACK_SIZE = 62 * 1024,
};

typedef struct {
    int fd; /* readable when a sample has come; -1 while closed */
    const Arch *arch;
    PerfRing ring;
    bool has_chain, has_unused_shot;
    bool is_dead; /* set by whoever gets POLLHUP: its thread has exited, or has changed its user */
} OneShot;

#define ONE_SHOT_CLOSED ((OneShot){.fd = -1})

typedef struct {
    int64_t time;
    bool in_kernel;
    Registers registers;      /* of the user code, also if it was in the kernel */
    StackCopy stack;          /* the caller owns it */
    GArray *kernel_addresses; /* uint64_t, innermost first; the caller owns it; may be NULL */
} OneShotSample;

/*
 * Takes a descriptor and 68 KiB of locked memory. Without PERF_ACCESS_FULL the sample comes only
 * once the thread is in user code. `with_chain` asks for the StackCopy's `chain`. False, with errno
 * set, on failure.
 */
bool one_shot_open(OneShot *shot, pid_t tid, const Arch *arch, bool with_chain);
void one_shot_close(OneShot *shot);

void one_shot_arm(OneShot *shot);
/* The same, but the sample comes after that much CPU time, now and at each later arming. */
void one_shot_arm_after(OneShot *shot, int64_t cpu_ns);
/* For an event that is armed and whose sample has not been taken. No sample comes after this. */
void one_shot_disarm(OneShot *shot);
/* False if no sample has come. It makes no system call. */
bool one_shot_take(OneShot *shot, OneShotSample *sample);
/* Frees what the sample owns. */
void one_shot_sample_clear(OneShotSample *sample);
