#include "cli/live_profile.h"

#include <string.h>

#include "base/clock.h"
#include "profile/replay.h"

/* The first seconds name every thread and frame, which can be much in a large program. */
#define WARM_UP_NS (10 * NS_PER_SECOND)

enum {
    /* Of the recording after that. Each byte stands for about four in memory. */
    FULL_SIZE = 2 * 1024 * 1024,
};

struct LiveProfile {
    GThread *thread;
    GAsyncQueue *lines;
    int state; /* LiveState */
    /* The sampling thread's, until it ends. */
    Target *target;
    Sampler *sampler;
    RecordingSink sink;
    int64_t warm_at;
    size_t size;
    GError *error;
    /* The caller's. */
    Profile *profile;
    Replay *replay;
};

/* The sampler ends when its sink fails. */
static bool enqueue(const char *text, size_t size, bool flush G_GNUC_UNUSED, void *data)
{
    LiveProfile *live = data;
    g_async_queue_push(live->lines, g_strndup(text, size));
    live->size += clock_now() > live->warm_at ? size : 0;
    return live->size < FULL_SIZE;
}

static void *sample(void *data)
{
    LiveProfile *live = data;
    bool has_sampled = sampler_run(live->sampler, &live->error);
    bool is_full = has_sampled && live->size >= FULL_SIZE;
    if (has_sampled && !is_full)
        profile_free(sampler_finish(live->sampler, NULL));
    g_clear_pointer(&live->sampler, sampler_free);
    g_clear_pointer(&live->target, target_free);
    g_atomic_int_set(&live->state, is_full ? LIVE_FULL : LIVE_ENDED);
    return NULL;
}

LiveProfile *live_profile_start(Target *target, const SamplerOptions *options, GError **error)
{
    LiveProfile *live = g_new(LiveProfile, 1);
    *live = (LiveProfile){.lines = g_async_queue_new_full(g_free),
                          .target = target,
                          .sink = {enqueue, live},
                          .warm_at = clock_now() + WARM_UP_NS,
                          .profile = profile_new()};
    live->replay = replay_new(live->profile);
    live->profile->pid = target->pid;
    SamplerOptions sampling = *options;
    sampling.sink = &live->sink;
    sampling.only_records = true;
    live->sampler = sampler_new(target, &sampling);
    live->thread = g_thread_try_new("top", sample, live, error);
    if (live->thread)
        return live;
    live_profile_end(live, NULL);
    return NULL;
}

void live_profile_end(LiveProfile *live, GError **error)
{
    g_clear_pointer(&live->thread, g_thread_join);
    if (live->error)
        g_propagate_error(error, live->error);
    g_clear_pointer(&live->sampler, sampler_free);
    g_clear_pointer(&live->target, target_free);
    replay_free(live->replay);
    profile_free(live->profile);
    g_async_queue_unref(live->lines);
    g_free(live);
}

LiveState live_profile_state(const LiveProfile *live)
{
    return (LiveState)g_atomic_int_get(&live->state);
}

const Profile *live_profile_update(LiveProfile *live)
{
    for (char *text; (text = g_async_queue_try_pop(live->lines)); g_free(text))
        for (char *rest = text, *line; (line = strsep(&rest, "\n")) && line[0];)
            g_free(replay_line(live->replay, line, strlen(line)));
    replay_flush(live->replay);
    return live->profile;
}

void live_profile_reset(LiveProfile *live)
{
    live_profile_update(live);
    replay_reset(live->replay);
}
