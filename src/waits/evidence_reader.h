/* Reads the Evidence about each process of a target: see evidence.h. Nothing is stopped. */
#pragma once

#include "waits/waits.h"

/* The wait that a thread was last seen in. It may have left it since. */
typedef struct {
    Task *task;
    const Wait *wait;
    Syscall call;
} LastWait;

/* Adds to the profile's evidence. `last_waits` (LastWait) has each process's threads together. */
void waits_read_evidence(Waits *waits, const GArray *last_waits);
