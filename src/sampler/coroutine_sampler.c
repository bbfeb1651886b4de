#include "sampler/coroutine_sampler.h"

#include "base/clock.h"
#include "profile/coroutines.h"
#include "runtimes/go/goroutines.h"

#define TIME_SHARE 0.03
/* The unused time that is saved up, and so the longest that a snapshot is held up. */
#define MAX_CREDIT_NS (10 * NS_PER_MS)
#define MAX_WHOLE_READ_NS (20 * NS_PER_SECOND)

enum {
    /* Reading slows down by half at this many changes, so that memory grows ever more slowly. */
    MANY_CHANGES = 1000000,
};

typedef struct {
    CoroutineSampler *sampler;
    Process *process; /* valid only during a read */
    Go *go;
    GoroutineReader *reader;
    CoroutineLog *log;
    GHashTable *locations; /* Location, by GoPlace */

    int64_t time_ns, oldest_ns;
    uint64_t refresh_count; /* the process's, at the last whole read */
    int64_t credit_ns, credited_at;
} Followed;

struct CoroutineSampler {
    Profile *profile;
    const Target *target;
    Unwinder *unwinder;
    Locations *locations;
    Waits *waits;
    GHashTable *followed; /* Followed, by the process's serial */
};

static void followed_free(void *data)
{
    Followed *followed = data;
    goroutine_reader_free(followed->reader);
    g_hash_table_unref(followed->locations);
    g_free(followed);
}

CoroutineSampler *coroutine_sampler_new(Profile *profile, const Target *target, Unwinder *unwinder,
                                        Locations *locations, Waits *waits)
{
    CoroutineSampler sampler = {profile,  target,
                                unwinder, locations,
                                waits,    g_hash_table_new_full(NULL, NULL, NULL, followed_free)};
    return g_memdup2(&sampler, sizeof sampler);
}

void coroutine_sampler_free(CoroutineSampler *sampler)
{
    g_hash_table_unref(sampler->followed);
    g_free(sampler);
}

static const Location *location_of(Followed *followed, const GoPlace *place)
{
    const Location *location = g_hash_table_lookup(followed->locations, place);
    if (!location && place) {
        RawFrame frame = unwind_go_frame(followed->go, place);
        location = locations_intern(followed->sampler->locations, &frame);
        g_hash_table_insert(followed->locations, (void *)place, (void *)location);
    }
    return location;
}

/* A channel has only its address, since there is often one for each goroutine. */
static const Wait *wait_of(const Followed *followed, const Goroutine *goroutine)
{
    Wait wait = goroutine->wait;
    if (goroutine->state != GOROUTINE_WAITING)
        return NULL;
    if (goroutine->object && wait_kind_is_lock(wait.kind))
        wait.object = waits_object_at(followed->sampler->waits, followed->process->pid,
                                      followed->go->host->space, goroutine->object);
    return profile_wait(followed->sampler->profile, wait);
}

static const Sample *sample_of(Followed *followed, const Goroutine *goroutine)
{
    Profile *profile = followed->sampler->profile;
    Sample sample = {
        .thread_name = COROUTINE_NAME,
        .program = process_name(followed->process),
        .state = goroutine->state == GOROUTINE_WAITING ? THREAD_SLEEPING : THREAD_RUNNING,
        .is_queued = goroutine->state == GOROUTINE_RUNNABLE,
        .wait = wait_of(followed, goroutine),
        .stack_end = goroutine->end,
    };
    for (unsigned i = goroutine->places->len; i > 0; i--)
        sample.stack = profile_stack(
            profile, location_of(followed, goroutine->places->pdata[i - 1]), sample.stack);
    return profile_sample(profile, sample);
}

static void add_change(void *data, const Goroutine *goroutine)
{
    Followed *followed = data;
    /* A recording's numbers are signed, and a true ID or address is far below this. */
    CoroutineChange change = {.time_ns = followed->time_ns,
                              .id = MIN(goroutine->id, (uint64_t)INT64_MAX)};
    if (goroutine->state != GOROUTINE_ENDED) {
        change.sample = sample_of(followed, goroutine);
        change.creator = location_of(followed, goroutine->creator);
        change.object = goroutine->object & INT64_MAX;
        change.tid = goroutine->tid;
        change.is_internal = goroutine->is_internal;
    }
    g_array_append_val(followed->log->changes, change);
}

/* After an exec the process has a new Go, and gets a new log. */
static Followed *follow(CoroutineSampler *sampler, Process *process)
{
    Runtimes *runtimes = unwinder_code_of(sampler->unwinder, process)->runtimes;
    runtimes_update(runtimes);
    Go *go = go_of(runtimes);
    if (!go || !process_live_tid(process) || !go_has_layout(go))
        return NULL;
    Followed *followed = g_hash_table_lookup(sampler->followed, GUINT_TO_POINTER(process->serial));
    if (!followed || followed->go != go) {
        followed = g_new(Followed, 1);
        *followed = (Followed){.sampler = sampler,
                               .go = go,
                               .reader = goroutine_reader_new(go),
                               .log = profile_add_coroutine_log(sampler->profile, process->pid),
                               .locations = g_hash_table_new(NULL, NULL),
                               .oldest_ns = INT64_MIN};
        g_hash_table_insert(sampler->followed, GUINT_TO_POINTER(process->serial), followed);
    }
    followed->process = process;
    return followed;
}

static int64_t time_allowed(Followed *followed)
{
    double share = TIME_SHARE / (1 + (double)followed->log->changes->len / MANY_CHANGES);
    int64_t now = clock_now();
    followed->credit_ns =
        MIN(followed->credit_ns + (int64_t)(share * (double)(now - followed->credited_at)),
            MAX_CREDIT_NS);
    followed->credited_at = now;
    return followed->credit_ns;
}

static void read_goroutines(Followed *followed, int64_t time_ns, bool is_whole)
{
    const Process *process = followed->process;
    int64_t began = clock_now(), allowed = is_whole ? MAX_WHOLE_READ_NS : time_allowed(followed);
    followed->time_ns = time_ns;
    int64_t oldest_ns = goroutine_reader_read(followed->reader, time_ns, began + allowed,
                                              (GoroutineListener){add_change, followed});
    followed->oldest_ns = MAX(oldest_ns == INT64_MIN ? followed->oldest_ns : oldest_ns, 0);
    followed->credit_ns -= is_whole ? 0 : clock_now() - began;
    followed->refresh_count = oldest_ns == time_ns ? process->refresh_count : 0;
    followed->log->max_running = go_max_running(followed->go);
    if (is_whole && oldest_ns != time_ns && clock_now() - began > allowed)
        profile_add_note(
            followed->sampler->profile,
            "Some goroutines of process %d are left out, since reading them took too long.",
            process->pid);
}

/* No goroutine runs unless a thread does. */
static void update(Followed *followed, int64_t time_ns, bool is_whole)
{
    const Process *process = followed->process;
    if (followed->refresh_count && followed->refresh_count == process->refresh_count &&
        process->run_counts != RUN_COUNTS_NONE)
        followed->time_ns = followed->oldest_ns = time_ns;
    else
        read_goroutines(followed, time_ns, is_whole || followed->oldest_ns == INT64_MIN);
    g_array_append_vals(followed->log->reads, &(CoroutineRead){time_ns, followed->oldest_ns}, 1);
}

static gboolean was_not_read(void *serial G_GNUC_UNUSED, void *followed, void *time_ns)
{
    return ((const Followed *)followed)->time_ns != *(const int64_t *)time_ns;
}

void coroutine_sampler_read(CoroutineSampler *sampler, int64_t time_ns, bool is_whole)
{
    const GPtrArray *processes = sampler->target->processes;
    for (unsigned i = 0; i < processes->len; i++) {
        Followed *followed = follow(sampler, processes->pdata[i]);
        if (followed)
            update(followed, time_ns, is_whole);
    }
    g_hash_table_foreach_remove(sampler->followed, was_not_read, &time_ns);
}

void coroutine_sampler_catch_up(CoroutineSampler *sampler, int64_t time_ns)
{
    const GPtrArray *processes = sampler->target->processes;
    for (unsigned i = 0; i < processes->len && g_hash_table_size(sampler->followed) > 0; i++) {
        Followed *followed = follow(sampler, processes->pdata[i]);
        if (followed && !followed->refresh_count)
            update(followed, time_ns, true);
    }
}
