/* Holding a set of threads still together, and letting them go. */
#pragma once

#include "target/task.h"

typedef struct {
    Tracer *tracer;
    GPtrArray *tasks;       /* every Task that it has tried to stop */
    int64_t began, ended;   /* the first interrupt and the last release; 0 if none */
    unsigned refused_count; /* live threads that could not be attached */
    bool is_last_attempt, is_prepared;
} Pause;

/* On the last attempt at a snapshot, a refusal is taken to mean that a debugger has come. */
void pause_init(Pause *pause, Tracer *tracer, bool is_last_attempt);
void pause_clear(Pause *pause);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pause, pause_clear)

/* Does early what the first pause_add would have to. */
void pause_prepare(Pause *pause);

/*
 * Stops `tasks` and records their stacks. A thread that is slow to stop is not waited for: it
 * runs none of its own code from now on, so its stack can be recorded by pause_end.
 */
void pause_add(Pause *pause, const GPtrArray *tasks);

/* Waits for the slow ones after all, for a hold that will be long in any case. */
void pause_await(Pause *pause, int64_t deadline);

/* Releases the stopped threads, then collects and releases the slow ones, one by one. */
void pause_end(Pause *pause);
