/*
 * `stackshot watch`. A Monitor reads cheap counters several times in each stall threshold. Only
 * when they show a thread that is away from its usual wait, or one that sleeps for long in a new
 * place, does a Look take stacks.
 */
#pragma once

#include "sampler/sampler.h"
#include "watch/journal.h"

typedef struct {
    SamplerOptions sampling; /* its `stop_fd` ends the watch, and so does its plan's duration */
    ReportOptions report;
    Journal journal;
    /* Returns a new array of the processes to watch (pid_t). It is called again and again. */
    GArray *(*find_processes)(void *data);
    bool may_return; /* if none is left, more may come */
    /* Tells of a problem or a change that is not an entry of the journal. */
    void (*tell)(const char *message);
    void *data;
} WatchOptions;

/* Watches until it is told to stop or no process can be left. False if the journal failed. */
bool watch_run(const WatchOptions *options);
