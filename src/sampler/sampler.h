/* A Sampler captures a live target again and again, and builds a profile from the snapshots. */
#pragma once

#include "capture/capture.h"
#include "profile/recorder.h"
#include "sampler/demand.h"
#include "sampler/schedule.h"
#include "symbols/address_space.h"
#include "symbols/debuginfod.h"

typedef struct {
    Plan plan;
    StopMode stop_mode;
    const SymbolOptions *symbols;
    const ModuleSet *known_modules; /* see module_set_borrow; may be NULL */
    int stop_fd;                    /* sampling ends when this is readable */
    /* If not NULL, called on the calling thread about ten times a second. It may block. */
    void (*on_progress)(unsigned snapshots, int64_t elapsed_ns, void *data);
    /* If not NULL, called after each snapshot taken on demand, with all frames symbolized. */
    void (*on_snapshot)(const Profile *profile, void *data);
    void *data;
    Demand *demand;            /* if not NULL, snapshots are taken on its requests */
    const RecordingSink *sink; /* if not NULL, receives the recording during sampling */
    bool only_records;         /* so the profile may drop the threads that have ended */
    Origin origin;
    const GPtrArray *counted; /* const char: the functions whose calls to count; or NULL */
    /* If not 0, allocations are sampled in place of snapshots, at this slowdown in percent. */
    unsigned allocation_overhead;
    bool is_held;       /* launch_program holds the target, until sampling begins */
    bool samples_peers; /* see peers.h */
} SamplerOptions;

typedef struct Sampler Sampler;

/* `target` must outlive the result. */
Sampler *sampler_new(Target *target, const SamplerOptions *options);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/*
 * Samples until the plan is fulfilled, the target ends or `stop_fd` is readable. Returns false,
 * with an error, if sampling cannot start or go on. SIGCHLD must be blocked in every thread. Ctrl-Z
 * takes effect only between snapshots.
 */
bool sampler_run(Sampler *sampler, GError **error);

/* When the profile's clock began, on the monotonic clock. */
int64_t sampler_start_time(const Sampler *sampler);

/* Symbolizes, which can be slow, and ends the recording. The caller owns the returned profile. */
Profile *sampler_finish(Sampler *sampler, const FetchOptions *fetch);
