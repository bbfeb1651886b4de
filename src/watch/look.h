/* A Look samples some processes on a thread of its own, so that the monitor need not pause. */
#pragma once

#include "sampler/sampler.h"

typedef struct Look Look;

/*
 * Starts to sample `pids` (pid_t). `options` is copied, and its `stop_fd` is ignored. Returns NULL
 * if no thread can be started. Ctrl-Z takes effect only once the look has ended.
 */
Look *look_start(const GArray *pids, const SamplerOptions *options);

/* Makes sampling end now, without waiting for that. Unless `is_wanted`, the profile is dropped. */
void look_stop(Look *look, bool is_wanted);
/* Whether a look that ends by itself is to keep its profile. It does unless this says otherwise. */
void look_set_wanted(Look *look, bool is_wanted);

/* A descriptor that is readable once look_end would not block. */
int look_done_fd(const Look *look);

typedef struct {
    Profile *profile; /* the caller's; NULL if it was dropped or could not be made */
    int64_t start_ns; /* when the profile's clock began, on the monotonic clock */
} LookResult;

/* Waits for the look to end, and frees it. */
LookResult look_end(Look *look);
