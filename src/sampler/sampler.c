#include "sampler/sampler.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "sampler/allocations.h"
#include "sampler/call_counts.h"
#include "sampler/collector.h"
#include "target/clock.h"
#include "target/error.h"
#include "target/launch_hold.h"
#include "target/priority.h"

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)
/* A wake-up this late was spent in a queue for a processor. */
#define LATE_NS (250 * NS_PER_US)
#define MOST_LATE_SHARE 0.15
#define FLUSH_INTERVAL_NS (200 * NS_PER_MS)

struct Sampler {
    Target *target;
    SamplerOptions options;
    Profile *profile;
    Collector *collector;
    CallCounts *calls;        /* NULL if none are counted */
    Allocations *allocations; /* NULL unless they are watched, in place of taking snapshots */
    Capturer capturer;
    Schedule schedule;
    GRand *random;
    int timer_fd; /* unlike a timeout, it is not merged with the target's own timers */
    sigset_t waiting_mask;
    Priority priority; /* raised from each wait until the end of its pause */
    _Atomic int64_t start;
    int progress; /* the snapshot count, for the calling thread to read */

    /* A snapshot can outlast the thread that began it, so its stage is kept here. */
    enum {
        STAGE_WAIT,
        STAGE_CAPTURE,
        STAGE_COLLECT,
        STAGE_PUBLISH,
        STAGE_DONE,
    } stage;
    bool is_rehearsal; /* a capture before the clock starts, so that loading leaves no hole */
    int64_t woke_at, flushed_at;
    unsigned late_count;
    Capture capture;
};

Sampler *sampler_new(Target *target, const SamplerOptions *options)
{
    Sampler *sampler = g_new(Sampler, 1);
    *sampler = (Sampler){
        .target = target,
        .options = *options,
        .profile = profile_new(),
        .capturer = capturer_new(options->stop_mode),
        .schedule.plan = options->plan,
        .random = g_rand_new(),
        .priority = priority_get(),
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
    };
    sampler->profile->origin = options->origin;
    sampler->profile->unit = options->demand ? UNIT_SAMPLES : UNIT_NANOSECONDS;
    sampler->is_rehearsal = options->symbols->with_arguments;
    sampler->stage = sampler->is_rehearsal ? STAGE_CAPTURE : STAGE_WAIT;
    sampler->collector = collector_new(sampler->profile, target, options->symbols, options->sink);
    if (options->counted)
        sampler->calls = call_counts_new(sampler->profile, target,
                                         collector_stacks(sampler->collector), options->counted);
    if (options->allocation_overhead) {
        sampler->profile->unit = UNIT_BYTES;
        sampler->allocations = allocations_new(sampler->profile, target, sampler->collector,
                                               options->allocation_overhead);
    }
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    g_clear_pointer(&sampler->calls, call_counts_free);
    g_clear_pointer(&sampler->allocations, allocations_free);
    collector_free(sampler->collector);
    g_clear_pointer(&sampler->profile, profile_free);
    g_rand_free(sampler->random);
    if (sampler->timer_fd >= 0)
        close(sampler->timer_fd);
    g_free(sampler);
}

/* Waits for either source, or for `timeout` unless that is NULL. False if sampling must end. */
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
    priority_raise(&sampler->priority);
    int64_t due = MAX(sampler->start + moment, clock_now());
    if (wait_until(sampler, sampler->start + moment))
        sampler->stage = STAGE_CAPTURE;
    sampler->woke_at = clock_now();
    sampler->late_count += sampler->woke_at - due > LATE_NS;
}

static void watch_allocations(Sampler *sampler)
{
    int64_t duration = sampler->options.plan.duration_ns,
            end = duration ? sampler->start + duration : INT64_MAX;
    priority_raise(&sampler->priority);
    for (bool goes_on = true; goes_on && clock_now() < end;) {
        int64_t delay = allocations_tick(sampler->allocations);
        goes_on = !sampler->profile->target_ended && wait_until(sampler, clock_now() + delay);
    }
    sampler->stage = STAGE_DONE;
}

static void wait_for_demand(Sampler *sampler)
{
    Demand *demand = sampler->options.demand;
    unsigned most = sampler->options.plan.samples;
    sampler->stage = STAGE_DONE;
    while (!most || sampler->profile->snapshots->len < most) {
        if (!wait_for(sampler, demand->sources[0], demand->sources[1],
                      demand->pending ? &(struct timespec){0} : NULL))
            return;
        if (demand_take(demand)) {
            sampler->stage = STAGE_CAPTURE;
            return;
        }
    }
}

static void capture(Sampler *sampler, Tracer *tracer)
{
    CaptureResult result =
        capture_take(&sampler->capturer, tracer, sampler->target, &sampler->capture);
    sampler->profile->target_ended = result == CAPTURE_TARGET_ENDED;
    if (result != CAPTURE_AGAIN)
        sampler->stage = result == CAPTURE_TAKEN ? STAGE_COLLECT : STAGE_DONE;
}

static void collect(Sampler *sampler, Tracer *tracer)
{
    priority_restore(&sampler->priority);
    Snapshot snapshot = {
        .time_ns = sampler->capture.time - sampler->start,
        .pause_ns = sampler->capture.pause_ns,
        .torn = sampler->capture.torn,
    };
    const SamplerOptions *options = &sampler->options;
    snapshot.weight_ns =
        options->demand ? 1 : schedule_close_slot(&sampler->schedule, snapshot.time_ns);
    collector_add_snapshot(sampler->collector, tracer, snapshot);
    schedule_note_cost(&sampler->schedule, clock_now() - sampler->woke_at, snapshot.pause_ns);
    g_atomic_int_inc(&sampler->progress);
    sampler->stage = STAGE_PUBLISH;
}

/* This can block, so it comes only once no thread is attached. */
static void publish(Sampler *sampler)
{
    const SamplerOptions *options = &sampler->options;
    sampler->stage = STAGE_WAIT;
    if (sampler->calls)
        call_counts_update(sampler->calls);
    if (options->demand)
        collector_name(sampler->collector, NULL);
    if (options->demand && options->on_snapshot)
        options->on_snapshot(sampler->profile, options->data);
    if (!options->demand &&
        clock_now() - sampler->flushed_at + sampler->schedule.slot_length < FLUSH_INTERVAL_NS)
        return;
    sampler->flushed_at = clock_now();
    if (!collector_flush(sampler->collector))
        sampler->stage = STAGE_DONE;
}

static void rehearse(Sampler *sampler)
{
    collector_rehearse(sampler->collector);
    sampler->is_rehearsal = false;
    sampler->start = clock_now();
    sampler->stage = STAGE_WAIT;
}

/* Works until sampling is done, or until it must exit to release a thread that never stopped. */
static void *run_tracer_thread(void *data)
{
    Sampler *sampler = data;
    pthread_setname_np(pthread_self(), "sampler");
    g_autoptr(Tracer) tracer = tracer_new();
    while (sampler->stage != STAGE_DONE && !tracer_is_spent(tracer)) {
        if (sampler->allocations)
            watch_allocations(sampler);
        else if (sampler->stage == STAGE_WAIT && sampler->options.demand)
            wait_for_demand(sampler);
        else if (sampler->stage == STAGE_WAIT)
            wait_for_moment(sampler);
        else if (sampler->stage == STAGE_PUBLISH)
            publish(sampler);
        else if (sampler->stage == STAGE_CAPTURE)
            capture(sampler, tracer);
        else if (sampler->is_rehearsal)
            rehearse(sampler);
        else
            collect(sampler, tracer);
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
    target_survey(sampler->target, INT64_MIN); /* the first is slow, so not at raised priority */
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

bool sampler_run(Sampler *sampler, GError **error)
{
    if (!prepare(sampler, error))
        return false;
    /* The signals that suspend a process get through only while it waits for the next moment. */
    sampler->waiting_mask = tracer_block_suspension();

    sampler->start = clock_now();
    int code = sampler->timer_fd < 0 ? EMFILE : run_tracer_threads(sampler);
    sampler->profile->duration_ns = clock_now() - sampler->start;
    if (sampler->calls)
        call_counts_end(sampler->calls, collector_locations(sampler->collector));
    if (sampler->allocations)
        allocations_end(sampler->allocations);
    pthread_sigmask(SIG_SETMASK, &sampler->waiting_mask, NULL);
    if (code != 0)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "cannot sample: %s\nCheck free memory, `ulimit -u` and `ulimit -n`.",
                    g_strerror(code));
    return code == 0;
}

static void note_rate(Profile *profile, const Schedule *schedule)
{
    double observed = (double)(schedule->slot_start - schedule->unobserved_ns) / NS_PER_SECOND;
    if (schedule_fell_behind(schedule))
        profile_add_note(profile,
                         "%.4g Hz could not be held, so stackshot slowed to %.3g Hz. Each snapshot "
                         "is weighted by the time that it stands for.",
                         (double)NS_PER_SECOND / (double)schedule->plan.interval_ns,
                         schedule->taken / observed);
    if (schedule->unobserved_ns)
        profile_add_note(profile,
                         "stackshot was suspended or held up for %.1f s, which no "
                         "snapshot stands for.",
                         (double)schedule->unobserved_ns / NS_PER_SECOND);
}

static void note_lateness(const Sampler *sampler)
{
    unsigned taken = sampler->schedule.taken, late = MIN(sampler->late_count, taken);
    if (late > 2 && late > MOST_LATE_SHARE * taken)
        profile_add_note(sampler->profile,
                         "stackshot had to queue for a processor before %u of %u snapshots, which "
                         "favours the moments when threads wait.%s",
                         late, taken,
                         sampler->priority.may_be_real_time ? ""
                                                            : " With CAP_SYS_NICE it would not.");
}

static void note_end(Profile *profile)
{
    if (profile->target_ended && profile->origin == ORIGIN_ATTACHED)
        profile_add_note(profile, "The process ended after %.2f s, and sampling with it.",
                         (double)profile->duration_ns / NS_PER_SECOND);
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
        note_rate(profile, &sampler->schedule);
    note_end(profile);
    note_lateness(sampler);
    collector_finish(sampler->collector, fetch);
    if (sampler->calls)
        call_counts_describe(sampler->calls);
    collector_end_recording(sampler->collector);
    return g_steal_pointer(&sampler->profile);
}
