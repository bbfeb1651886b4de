/*
 * Breakpoints on one thread, which copy its registers and stack at each hit without stopping it.
 * Each goes off by itself after so many hits, so a stackshot that is held up slows nothing for
 * long.
 */
#pragma once

#include "target/breakpoint.h"
#include "target/task.h"

typedef struct {
    unsigned wire;  /* which of the addresses */
    int64_t cpu_ns; /* on the thread's clock: see tripwire_cpu_ns */
    bool is_last;   /* hits may have gone unseen after it */
    Registers registers;
    StackCopy stack; /* until the next hit is read */
} Hit;

typedef struct Tripwire Tripwire;

/*
 * NULL, with errno set, on failure. Its hits wait in locked memory, of about `size` bytes but for
 * a dozen or two at most.
 */
Tripwire *tripwire_new(const Task *task, size_t size);
void tripwire_free(Tripwire *tripwire);
size_t tripwire_size(const Tripwire *tripwire);

/* Makes room for hundreds, if `size` allows. It disarms, and drops the hits that are unread. */
void tripwire_enlarge(Tripwire *tripwire, size_t size);

/*
 * Replaces the breakpoints. Each may be hit `hits` times, or as often as there is room for.
 * False, with errno set, on failure.
 */
bool tripwire_arm(Tripwire *tripwire, const uint64_t *addresses, unsigned count, unsigned hits);
/* Lets each be hit that many times from now. Not for after a hit that `is_last`. */
void tripwire_extend(Tripwire *tripwire, unsigned hits);
void tripwire_disarm(Tripwire *tripwire);

/* If that hit's stack was cut, the next breakpoints copy more, as far as there is room. */
void tripwire_deepen(Tripwire *tripwire, const Hit *hit);

/* False if there are no more for now. */
bool tripwire_next(Tripwire *tripwire, Hit *hit);

/* These hold once all hits have been read. The first counts the thread's time on a processor. */
int64_t tripwire_cpu_ns(const Tripwire *tripwire);
bool tripwire_is_runnable(const Tripwire *tripwire);
