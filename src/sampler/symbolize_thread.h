/*
 * A SymbolizeThread symbolizes locations in the background during sampling, so that a recording
 * that is cut short still has names. libdw's handles cannot be shared between threads, so the
 * thread works on its own copy of each module.
 */
#pragma once

#include "profile/recorder.h"
#include "waits/waits.h"

typedef struct SymbolizeThread SymbolizeThread;

/* `options` must outlive the result. */
SymbolizeThread *symbolize_thread_new(const SymbolOptions *options);
/* Waits only for the request in progress. Free the recorder first: it uses the delivered names. */
void symbolize_thread_free(SymbolizeThread *symbolizer);

/* Queues `location`, which was made for `raw`, to be symbolized. */
void symbolize_thread_request(SymbolizeThread *symbolizer, const RawFrame *raw,
                              const Location *location);
/* Queues, to be named, the `variables` (LockVariable) that were appended since the last call. */
void symbolize_thread_request_locks(SymbolizeThread *symbolizer, const GArray *variables);

/* Gives the recorder the names that are ready. It must already have every queued location. */
void symbolize_thread_deliver(SymbolizeThread *symbolizer, Recorder *recorder);
