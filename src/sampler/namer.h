/*
 * Naming locations on a thread of its own while sampling goes on, for a recording that may be cut
 * short. libdw cannot be shared between threads, so it works on its own copy of each module.
 */
#pragma once

#include "profile/recorder.h"
#include "waits/waits.h"

typedef struct Namer Namer;

/* `options` must outlive the result. */
Namer *namer_new(const SymbolOptions *options);
/* Waits only for the location at hand. The recorder must be done with first. */
void namer_free(Namer *namer);

/* Queues `location`, which was made for `raw`, to be named. */
void namer_request(Namer *namer, const RawFrame *raw, const Location *location);
/* Asks for those of `variables` (LockVariable) that it has not been given before. */
void namer_request_locks(Namer *namer, const GArray *variables);

/* Gives the recorder the names that are ready. It must have all those locations. */
void namer_deliver(Namer *namer, Recorder *recorder);
