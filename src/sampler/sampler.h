/* Sampling a live target into a profile. */
#pragma once

#include "profile/recorder.h"
#include "sampler/demand.h"
#include "sampler/schedule.h"
#include "symbols/debuginfod.h"
#include "target/capture.h"

typedef struct {
    Plan plan;
    StopMode stop_mode;
    const SymbolOptions *symbols;
    int stop_fd; /* sampling ends when this is readable */
    /* If not NULL, called on the calling thread about ten times a second. It may block. */
    void (*on_progress)(unsigned snapshots, int64_t elapsed_ns, void *data);
    /* If not NULL, called between snapshots taken on demand, with all named so far. */
    void (*on_snapshot)(const Profile *profile, void *data);
    void *data;
    Demand *demand;            /* if not NULL, it says when to take a snapshot */
    const RecordingSink *sink; /* if not NULL, it gets the recording as sampling goes */
    Origin origin;
    const GPtrArray *counted; /* const char: the functions whose calls to count; or NULL */
    /* If not 0, allocations are watched in place of snapshots, for so many percent of slowing. */
    unsigned allocation_overhead;
    bool is_held; /* by launch_program, until sampling begins */
} SamplerOptions;

typedef struct Sampler Sampler;

/* `target` must outlive the result. */
Sampler *sampler_new(Target *target, const SamplerOptions *options);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/*
 * Samples until the plan is fulfilled, the target ends or `stop_fd` is readable. SIGCHLD must be
 * blocked in every thread. Ctrl-Z takes effect only between snapshots.
 */
bool sampler_run(Sampler *sampler, GError **error);

/* Names the frames, which can be slow, ends the recording and hands over the profile. */
Profile *sampler_finish(Sampler *sampler, const FetchOptions *fetch);
