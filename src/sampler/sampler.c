#include "sampler/sampler.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "perf/access.h"
#include "probes/allocations.h"
#include "probes/call_counts.h"
#include "process/launch_hold.h"
#include "sampler/capture_notes.h"
#include "sampler/peers.h"
#include "sampler/priority.h"
#include "sampler/snapshot_builder.h"
#include "sampler/timing_notes.h"

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)
/* A wake-up that is this late means that the sampler had to queue for a CPU. */
#define LATE_NS (250 * NS_PER_US)
#define MIN_CPU_PERIOD_NS NS_PER_MS
#define MAX_CPU_PERIOD_NS (10 * NS_PER_MS)
#define FLUSH_INTERVAL_NS (200 * NS_PER_MS)

struct Sampler {
    Target *target;
    SamplerOptions options;
    Profile *profile;
    SnapshotBuilder *builder;
    CallCounts *calls;        /* NULL if none are counted */
    Allocations *allocations; /* NULL unless allocations are sampled in place of snapshots */
    Capturer *capturer;
    Tracer *tracer; /* the current tracer thread's */
    Schedule schedule;
    GRand *random;
    int timer_fd; /* has no timer slack, which would align it with the target's timers */
    sigset_t waiting_mask;
    Priority priority; /* raised from the wait for a snapshot until its pause ends */
    _Atomic int64_t start;
    int progress; /* the snapshot count, for the calling thread to read */

    /* A tracer thread may have to exit in mid-snapshot, so the next one resumes from this stage. */
    enum {
        STAGE_WAIT,
        STAGE_CAPTURE,
        STAGE_FINISH_CAPTURE,
        STAGE_BUILD,
        STAGE_PUBLISH,
        STAGE_DONE,
    } stage;
    /* This capture precedes the clock's start, so that loading debug information leaves no gap. */
    bool is_preloading;
    int64_t woke_at, flushed_at;
    unsigned late_count;
    Capture capture;
};

static void prepare_process(void *data, Process *process)
{
    const Sampler *sampler = data;
    snapshot_builder_prepare(sampler->builder, process);
}

static ModuleSet *modules_of(const Sampler *sampler)
{
    return unwinder_modules(snapshot_builder_unwinder(sampler->builder));
}

Sampler *sampler_new(Target *target, const SamplerOptions *options)
{
    Sampler *sampler = g_new(Sampler, 1);
    CaptureOptions capture_options = {
        .mode = options->stop_mode,
        .wants_memory = options->symbols->with_arguments,
        .yields_to_debuggers = options->origin == ORIGIN_LAUNCHED,
        .prepare_process = prepare_process,
        .data = sampler,
    };
    *sampler = (Sampler){
        .target = target,
        .options = *options,
        .profile = profile_new(),
        .capturer = capturer_new(target, capture_options),
        .schedule.plan = options->plan,
        .random = g_rand_new(),
        .priority = priority_get(),
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
    };
    sampler->profile->origin = options->origin;
    sampler->profile->unit = options->demand ? UNIT_SAMPLES : UNIT_NANOSECONDS;
    sampler->is_preloading = options->symbols->with_arguments;
    sampler->stage = sampler->is_preloading ? STAGE_CAPTURE : STAGE_WAIT;
    sampler->builder =
        snapshot_builder_new(sampler->profile, target, options->symbols, options->sink);
    module_set_borrow(modules_of(sampler), options->known_modules);
    if (options->counted)
        sampler->calls =
            call_counts_new(sampler->profile, target, snapshot_builder_unwinder(sampler->builder),
                            options->counted);
    if (options->allocation_overhead) {
        sampler->profile->unit = UNIT_BYTES;
        sampler->allocations = allocations_new(
            sampler->profile, target, snapshot_builder_unwinder(sampler->builder),
            snapshot_builder_locations(sampler->builder), options->allocation_overhead);
    }
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    g_clear_pointer(&sampler->calls, call_counts_free);
    g_clear_pointer(&sampler->allocations, allocations_free);
    snapshot_builder_free(sampler->builder);
    capturer_free(sampler->capturer);
    g_clear_pointer(&sampler->profile, profile_free);
    g_rand_free(sampler->random);
    if (sampler->timer_fd >= 0)
        close(sampler->timer_fd);
    g_free(sampler);
}

/* Waits for `first` or `second`, or for `timeout` unless it is NULL. False if sampling must end. */
static bool wait_for(Sampler *sampler, struct pollfd first, struct pollfd second,
                     const struct timespec *timeout)
{
    struct pollfd events[] = {
        {.fd = sampler->options.stop_fd, .events = POLLIN},
        {.fd = sampler->target->exit_fd, .events = POLLIN},
        first,
        second,
    };
    while (ppoll(events, G_N_ELEMENTS(events), timeout, &sampler->waiting_mask) < 0)
        if (errno != EINTR)
            return false;
    sampler->profile->target_ended = events[1].revents != 0;
    return !events[0].revents && !events[1].revents;
}

/* `time` is on the monotonic clock. False if sampling must end first. */
static bool wait_until(Sampler *sampler, int64_t time)
{
    struct itimerspec setting = {.it_value = clock_timespec(time)};
    timerfd_settime(sampler->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
    return wait_for(sampler, (struct pollfd){.fd = sampler->timer_fd, .events = POLLIN},
                    (struct pollfd){.fd = -1}, NULL);
}

static void wait_for_moment(Sampler *sampler)
{
    int64_t moment;
    sampler->stage = STAGE_DONE;
    if (!schedule_next(&sampler->schedule, sampler->random, &moment))
        return;
    target_add_newcomers(sampler->target);
    priority_raise(&sampler->priority);
    int64_t due = MAX(sampler->start + moment, clock_now());
    if (wait_until(sampler, sampler->start + moment))
        sampler->stage = STAGE_CAPTURE;
    sampler->woke_at = clock_now();
    sampler->late_count += sampler->woke_at - due > LATE_NS;
}

static void sample_allocations(Sampler *sampler)
{
    int64_t duration = sampler->options.plan.duration_ns,
            end = duration ? sampler->start + duration : INT64_MAX;
    priority_raise(&sampler->priority);
    for (bool keep_going = true; keep_going && clock_now() < end;) {
        int64_t delay = allocations_tick(sampler->allocations);
        keep_going = !sampler->profile->target_ended && wait_until(sampler, clock_now() + delay);
    }
    sampler->stage = STAGE_DONE;
}

static void wait_for_demand(Sampler *sampler)
{
    Demand *demand = sampler->options.demand;
    unsigned max_snapshots = sampler->options.plan.samples;
    sampler->stage = STAGE_DONE;
    while (!max_snapshots || sampler->profile->snapshots->len < max_snapshots) {
        if (!wait_for(sampler, demand->sources[0], demand->sources[1],
                      demand->pending ? &(struct timespec){0} : NULL))
            return;
        if (demand_take(demand)) {
            target_add_newcomers(sampler->target);
            sampler->stage = STAGE_CAPTURE;
            return;
        }
    }
}

static void capture(Sampler *sampler)
{
    sampler->profile->target_ended =
        capture_take(sampler->capturer, sampler->tracer) == CAPTURE_TARGET_ENDED;
    sampler->stage = sampler->profile->target_ended ? STAGE_DONE : STAGE_FINISH_CAPTURE;
}

static void finish_capture(Sampler *sampler)
{
    CaptureResult result = capture_finish(sampler->capturer, sampler->tracer, &sampler->capture);
    sampler->stage = result == CAPTURE_TAKEN ? STAGE_BUILD : STAGE_CAPTURE;
}

/* A RegisterSource. The stop counts towards the pause of the newest snapshot. */
static void fetch_registers(void *data, Task *task)
{
    Sampler *sampler = data;
    GArray *snapshots = sampler->profile->snapshots;
    if (sampler->stage == STAGE_BUILD && !sampler->is_preloading)
        capture_all_registers(sampler->capturer, sampler->tracer, task,
                              &g_array_index(snapshots, Snapshot, snapshots->len - 1).pause_ns);
}

static void build_snapshot(Sampler *sampler)
{
    priority_restore(&sampler->priority);
    Snapshot snapshot = {
        .time_ns = sampler->capture.time - sampler->start,
        .pause_ns = sampler->capture.pause_ns,
        .skew_ns = sampler->capture.skew_ns,
    };
    const SamplerOptions *options = &sampler->options;
    snapshot.weight =
        options->demand ? 1 : schedule_close_slot(&sampler->schedule, snapshot.time_ns);
    snapshot_builder_add_snapshot(sampler->builder, snapshot);
    schedule_note_cost(&sampler->schedule, clock_now() - sampler->woke_at, snapshot.pause_ns);
    g_atomic_int_inc(&sampler->progress);
    sampler->stage = STAGE_PUBLISH;
}

/* This can block, so it runs only when no thread is attached. */
static void publish(Sampler *sampler)
{
    const SamplerOptions *options = &sampler->options;
    sampler->stage = STAGE_WAIT;
    capture_prepare_next(sampler->capturer);
    if (sampler->calls)
        call_counts_update(sampler->calls);
    if (options->demand)
        snapshot_builder_symbolize(sampler->builder, NULL);
    if (options->demand && options->on_snapshot)
        options->on_snapshot(sampler->profile, options->data);
    if (!options->demand &&
        clock_now() - sampler->flushed_at + sampler->schedule.slot_length < FLUSH_INTERVAL_NS)
        return;
    sampler->flushed_at = clock_now();
    if (!snapshot_builder_flush(sampler->builder))
        sampler->stage = STAGE_DONE;
    if (options->only_records)
        snapshot_builder_drop_ended(sampler->builder);
}

static void start_clock(Sampler *sampler)
{
    const SamplerOptions *options = &sampler->options;
    int64_t cpu_period_ns = CLAMP(options->plan.interval_ns, MIN_CPU_PERIOD_NS, MAX_CPU_PERIOD_NS);
    sampler->start = clock_now();
    sampler->profile->started_at_us = g_get_real_time();
    if (!sampler->is_preloading && !sampler->allocations)
        snapshot_builder_start_clock(sampler->builder, sampler->start,
                                     options->demand ? 0 : cpu_period_ns);
}

static void preload(Sampler *sampler)
{
    snapshot_builder_preload(sampler->builder);
    sampler->is_preloading = false;
    start_clock(sampler);
    sampler->stage = STAGE_WAIT;
}

/* Runs until sampling is done, or until this thread must exit to release an unstopped tracee. */
static void *run_tracer_thread(void *data)
{
    Sampler *sampler = data;
    pthread_setname_np(pthread_self(), "sampler");
    g_autoptr(Tracer) tracer = tracer_new();
    sampler->tracer = tracer;
    while (sampler->stage != STAGE_DONE && !tracer_must_exit(tracer)) {
        if (sampler->allocations)
            sample_allocations(sampler);
        else if (sampler->stage == STAGE_WAIT && sampler->options.demand)
            wait_for_demand(sampler);
        else if (sampler->stage == STAGE_WAIT)
            wait_for_moment(sampler);
        else if (sampler->stage == STAGE_PUBLISH)
            publish(sampler);
        else if (sampler->stage == STAGE_CAPTURE)
            capture(sampler);
        else if (sampler->stage == STAGE_FINISH_CAPTURE)
            finish_capture(sampler);
        else if (sampler->is_preloading)
            preload(sampler);
        else
            build_snapshot(sampler);
    }
    return NULL;
}

static void join_with_progress(Sampler *sampler, pthread_t thread, int64_t *next_report)
{
    const SamplerOptions *options = &sampler->options;
    while (options->on_progress) {
        struct timespec deadline = clock_timespec(*next_report);
        if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
            return;
        options->on_progress((unsigned)g_atomic_int_get(&sampler->progress),
                             clock_now() - sampler->start, options->data);
        *next_report = clock_now() + PROGRESS_INTERVAL_NS;
    }
    pthread_join(thread, NULL);
}

/* Returns 0 or an errno. */
static int run_tracer_threads(Sampler *sampler)
{
    int64_t next_report = sampler->start + PROGRESS_INTERVAL_NS;
    while (sampler->stage != STAGE_DONE) {
        pthread_t thread;
        int code = pthread_create(&thread, NULL, run_tracer_thread, sampler);
        if (code != 0)
            return code;
        join_with_progress(sampler, thread, &next_report);
    }
    return 0;
}

static bool prepare(Sampler *sampler, GError **error)
{
    const SamplerOptions *options = &sampler->options;
    unwinder_set_register_source(snapshot_builder_unwinder(sampler->builder),
                                 (RegisterSource){fetch_registers, sampler});
    if (options->plan.samples != 1) /* its first call is slow, and would leave a gap later */
        perf_access();
    /* The first survey is slow, so it is done before the priority is raised. */
    target_survey(sampler->target, INT64_MIN);
    if (sampler->profile->unit == UNIT_NANOSECONDS)
        snapshot_builder_read_coroutines(sampler->builder);
    if (sampler->calls &&
        !call_counts_begin(sampler->calls, options->origin == ORIGIN_LAUNCHED && !options->is_held,
                           error))
        return false;
    if (sampler->allocations && !allocations_begin(sampler->allocations, error))
        return false;
    if (options->is_held)
        launch_hold_release(sampler->target->pid);
    return true;
}

/* Snapshots on demand may be long past by the end, so the evidence would not fit them. */
static void read_evidence(Sampler *sampler)
{
    Profile *profile = sampler->profile;
    if (sampler->allocations || sampler->options.demand || profile->target_ended ||
        profile->snapshots->len == 0)
        return;
    snapshot_builder_read_evidence(sampler->builder);
    if (sampler->options.samples_peers)
        peers_sample(profile, &sampler->options, modules_of(sampler));
}

bool sampler_run(Sampler *sampler, GError **error)
{
    if (!prepare(sampler, error))
        return false;
    /* SIGTSTP, SIGTTIN and SIGTTOU are unblocked only in the ppoll between snapshots. */
    sampler->waiting_mask = tracer_block_suspension();

    start_clock(sampler);
    int code = sampler->timer_fd < 0 ? EMFILE : run_tracer_threads(sampler);
    sampler->profile->duration_ns = clock_now() - sampler->start;
    snapshot_builder_stop_clock(sampler->builder);
    if (sampler->calls)
        call_counts_end(sampler->calls, snapshot_builder_locations(sampler->builder));
    if (sampler->allocations)
        allocations_end(sampler->allocations);
    pthread_sigmask(SIG_SETMASK, &sampler->waiting_mask, NULL);
    if (code == 0)
        read_evidence(sampler);
    if (code != 0)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "cannot sample: %s\nCheck free memory, `ulimit -u` and `ulimit -n`.",
                    g_strerror(code));
    return code == 0;
}

int64_t sampler_start_time(const Sampler *sampler)
{
    return sampler->start;
}

Profile *sampler_finish(Sampler *sampler, const FetchOptions *fetch)
{
    Profile *profile = sampler->profile;
    unsigned keep = sampler->options.plan.keep;
    if (keep && profile->snapshots->len > keep) {
        g_autoptr(GArray) kept = schedule_thin_out(profile, keep, sampler->random);
        profile_keep_snapshots(profile, kept);
    }
    if (!sampler->options.demand && !sampler->allocations)
        timing_note_rate(profile, &sampler->schedule);
    target_note_last_crashes(sampler->target);
    capture_notes_add(profile, sampler->target, capturer_stats(sampler->capturer),
                      sampler->options.stop_mode);
    timing_note_end(profile, sampler->target);
    timing_note_lateness(profile, &sampler->schedule, sampler->late_count, &sampler->priority);
    snapshot_builder_finish(sampler->builder, fetch);
    if (sampler->calls)
        call_counts_describe(sampler->calls);
    snapshot_builder_end_recording(sampler->builder);
    return g_steal_pointer(&sampler->profile);
}
