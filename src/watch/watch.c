#include "watch/watch.h"

#include <malloc.h>
#include <poll.h>

#include "analysis/stalls.h"
#include "watch/episodes.h"
#include "watch/look.h"

#define MIN_LISTING_INTERVAL_NS NS_PER_SECOND
#define CHECK_NS (600 * NS_PER_MS)
#define MIN_CHECK_GAP_NS NS_PER_SECOND
/* A hang in which every thread is in its usual wait shows only in a routine check. */
#define ROUTINE_CHECK_NS (300 * NS_PER_SECOND)
/* With --save, one look follows another, and each stall keeps this much of its look. */
#define ROLLING_LOOK_NS (30 * NS_PER_SECOND)
#define SAVED_BEFORE_NS (5 * NS_PER_SECOND)
#define SAVED_AFTER_NS NS_PER_SECOND
/* Looks that find nothing may take this share of a CPU, and save up this much of it. */
#define IDLE_CPU_SHARE 0.001
#define MAX_CREDIT_NS (2 * NS_PER_SECOND)

enum {
    /* How often something is done in each stall threshold. */
    READINGS = 3,
    READINGS_IN_ABSENCE = 20,
    SNAPSHOTS_IN_BURST = 15,
    SNAPSHOTS_WHILE_ROLLING = 5,
    CHECK_SNAPSHOTS = 10,
    LISTING_COST_FACTOR = 2000, /* listing the processes takes at most this part of the time */
};

typedef enum {
    LOOK_BURST,   /* while a thread is away */
    LOOK_ROLLING, /* all the time, so that a recording has the seconds before a stall */
    LOOK_CHECK,   /* for a hang or a deadlock */
} LookKind;

typedef struct {
    const WatchOptions *options;
    Journal journal;
    SymbolOptions symbols;
    int64_t stall_ns;
    Monitor *monitor;
    Episodes *episodes;
    bool has_processes;
    int64_t next_listing_ns, checked_at_ns;
    int64_t credit_ns, credited_at_ns;

    Look *look; /* NULL if there is none */
    LookKind look_kind;
    bool is_stopping;
    int64_t cpu_at_start_ns, first_stall_at_ns;
} Watch;

static int64_t own_cpu_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static void list_processes(Watch *watch)
{
    const WatchOptions *options = watch->options;
    int64_t before = own_cpu_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) pids = options->find_processes(options->data);
    monitor_set_processes(watch->monitor, pids);
    int64_t cost = own_cpu_ns(CLOCK_THREAD_CPUTIME_ID) - before;
    /* A service that is being restarted is looked for more eagerly. */
    watch->next_listing_ns =
        clock_now() + (watch->has_processes
                           ? MAX(MIN_LISTING_INTERVAL_NS, cost * LISTING_COST_FACTOR)
                           : MAX(MIN_LISTING_INTERVAL_NS / 4, cost * LISTING_COST_FACTOR / 20));
}

static void note_comings_and_goings(Watch *watch, const GArray *pids)
{
    if ((pids->len > 0) == watch->has_processes)
        return;
    watch->has_processes = pids->len > 0;
    watch->next_listing_ns = 0;
    if (watch->has_processes) {
        g_autofree char *more = g_strdup_printf(" and %u more", pids->len - 1);
        g_autofree char *message = g_strdup_printf(
            "Watching process %d%s.", g_array_index(pids, pid_t, 0), pids->len > 1 ? more : "");
        watch->options->tell(message);
        return;
    }
    episodes_take_check(watch->episodes, NULL, NULL, NULL);
    watch->options->tell(watch->options->may_return
                             ? "No process is left. Waiting for one to start."
                             : "No process is left.");
}

static void start_look(Watch *watch, LookKind kind, const GArray *pids)
{
    const Plan plans[] = {
        [LOOK_BURST] = {.interval_ns = watch->stall_ns / SNAPSHOTS_IN_BURST,
                        .duration_ns = MAX(NS_PER_SECOND, 2 * watch->stall_ns)},
        [LOOK_ROLLING] = {.interval_ns = watch->stall_ns / SNAPSHOTS_WHILE_ROLLING,
                          .duration_ns = ROLLING_LOOK_NS},
        [LOOK_CHECK] = {.interval_ns = CHECK_NS / CHECK_SNAPSHOTS, .samples = CHECK_SNAPSHOTS},
    };
    SamplerOptions sampling = watch->options->sampling;
    sampling.plan = plans[kind];
    sampling.symbols = &watch->symbols;
    sampling.samples_peers &= kind == LOOK_CHECK;
    watch->cpu_at_start_ns = own_cpu_ns(CLOCK_PROCESS_CPUTIME_ID);
    watch->look = look_start(pids, &sampling);
    watch->look_kind = kind;
    watch->is_stopping = false;
    if (kind != LOOK_CHECK)
        return;
    watch->checked_at_ns = clock_now();
    monitor_note_checked(watch->monitor);
}

static bool has_credit(Watch *watch)
{
    int64_t now = clock_now();
    watch->credit_ns =
        MIN(watch->credit_ns + (int64_t)((double)(now - watch->credited_at_ns) * IDLE_CPU_SHARE),
            MAX_CREDIT_NS);
    watch->credited_at_ns = now;
    return watch->credit_ns > 0;
}

static bool is_check_due(Watch *watch, const Needs *needs)
{
    int64_t since = watch->checked_at_ns, age = clock_now() - since;
    if (age < MIN_CHECK_GAP_NS + CHECK_NS)
        return false;
    if (needs->wants_check ||
        (age > ROUTINE_CHECK_NS && monitor_has_run_since(watch->monitor, 0, since)))
        return true;
    return has_credit(watch) && (monitor_has_new_long_sleep(watch->monitor) ||
                                 episodes_may_have_ended(watch->episodes, since));
}

static void start_any_look(Watch *watch, const Needs *needs, const GArray *all)
{
    if (needs->pids->len > 0 && !watch->journal.directory &&
        (needs->has_event_loop || has_credit(watch)))
        start_look(watch, LOOK_BURST, needs->pids);
    else if (needs->pids->len == 0 && is_check_due(watch, needs))
        start_look(watch, LOOK_CHECK, all);
    else if (watch->journal.directory)
        start_look(watch, LOOK_ROLLING, all);
}

static void steer_look(Watch *watch, const Needs *needs)
{
    if (watch->is_stopping || watch->look_kind == LOOK_CHECK)
        return;
    bool is_rolling = watch->look_kind == LOOK_ROLLING;
    bool has_enough =
        needs->stall_at_ns && clock_now() - needs->stall_at_ns >= (is_rolling ? SAVED_AFTER_NS : 0);
    bool is_needless =
        needs->pids->len == 0 && (!is_rolling || (!needs->has_stall && is_check_due(watch, needs)));
    watch->first_stall_at_ns = needs->stall_at_ns;
    watch->is_stopping = (has_enough && is_rolling) || is_needless;
    if (watch->is_stopping)
        look_stop(watch->look, needs->has_stall);
    else
        look_set_wanted(watch->look, needs->has_stall);
}

static char *save(const Watch *watch, const Report *report)
{
    g_autoptr(GError) error = NULL;
    char *path = watch->journal.directory ? journal_save(&watch->journal, report, &error) : NULL;
    if (error)
        watch->options->tell(error->message);
    return path;
}

/* Returns whether it found something new. */
static bool take_check(Watch *watch, const Report *report)
{
    g_autoptr(GPtrArray) findings = report_findings(report);
    bool is_new = episodes_has_new_alarm(watch->episodes, report, findings);
    g_autofree char *path = is_new ? save(watch, report) : NULL;
    episodes_take_check(watch->episodes, report, findings, path);
    return is_new;
}

static void end_look(Watch *watch)
{
    LookResult result = look_end(g_steal_pointer(&watch->look));
    g_autoptr(Profile) profile = result.profile;
    int64_t from_ns = watch->first_stall_at_ns - SAVED_BEFORE_NS - result.start_ns;
    if (profile && watch->look_kind == LOOK_ROLLING && from_ns > 0)
        profile_keep_window(profile, from_ns, INT64_MAX);
    g_autoptr(Report) report =
        profile && profile->threads->len > 0 ? report_new(profile, watch->options->report) : NULL;
    bool has_found = episodes_explain(watch->episodes, report, result.start_ns);
    g_autofree char *path = has_found ? save(watch, report) : NULL;
    episodes_set_recording(watch->episodes, path);
    if (report && watch->look_kind == LOOK_CHECK)
        has_found |= take_check(watch, report);
    if (!has_found && watch->look_kind != LOOK_ROLLING)
        watch->credit_ns -= own_cpu_ns(CLOCK_PROCESS_CPUTIME_ID) - watch->cpu_at_start_ns;
    watch->first_stall_at_ns = 0;
}

/* Returns whether a thread is away, and has not been for so long that its end need not be exact. */
static bool read_threads(Watch *watch)
{
    if (clock_now() >= watch->next_listing_ns)
        list_processes(watch);
    g_autoptr(GArray) absences = g_array_new(false, false, sizeof(Absence));
    monitor_update(watch->monitor, watch->look && watch->options->sampling.stop_mode != STOP_NONE,
                   absences);
    episodes_update(watch->episodes, absences);
    for (unsigned i = 0; i < absences->len; i++) {
        const Absence *absence = &g_array_index(absences, Absence, i);
        if (!absence->end_ns && clock_now() - absence->start_ns < 10 * watch->stall_ns &&
            watch->look)
            return true;
    }
    return false;
}

static void act(Watch *watch)
{
    g_autoptr(GArray) pids = monitor_list_processes(watch->monitor);
    Needs needs = episodes_needs(watch->episodes);
    note_comings_and_goings(watch, pids);
    if (watch->look)
        steer_look(watch, &needs);
    episodes_flush(watch->episodes, watch->look != NULL);
    if (!watch->look && pids->len > 0)
        start_any_look(watch, &needs, pids);
    g_array_unref(needs.pids);
}

/* Returns false if watching must end. */
static bool wait_for_next(Watch *watch, int64_t delay_ns)
{
    struct pollfd events[] = {
        {.fd = watch->options->sampling.stop_fd, .events = POLLIN},
        {.fd = watch->look ? look_done_fd(watch->look) : -1, .events = POLLIN}};
    struct timespec delay = clock_timespec(delay_ns);
    ppoll(events, G_N_ELEMENTS(events), &delay, NULL);
    if (events[1].revents) {
        end_look(watch);
        malloc_trim(0); /* debug information is large, and the next look may be hours away */
    }
    int64_t duration_ns = watch->options->sampling.plan.duration_ns;
    return !events[0].revents &&
           (!duration_ns || clock_now() - watch->journal.start_ns < duration_ns);
}

bool watch_run(const WatchOptions *options)
{
    Watch watch = {.options = options,
                   .journal = options->journal,
                   .credit_ns = MAX_CREDIT_NS,
                   .stall_ns =
                       options->report.stall_ns ? options->report.stall_ns : DEFAULT_STALL_NS};
    watch.symbols = *options->sampling.symbols;
    watch.symbols.without_kernel = !options->journal.directory;
    watch.journal.start_ns = watch.credited_at_ns = watch.checked_at_ns = clock_now();
    g_autoptr(Monitor) monitor = watch.monitor = monitor_new(watch.stall_ns);
    g_autoptr(Episodes) episodes = watch.episodes =
        episodes_new(&watch.journal, monitor, watch.stall_ns);
    for (bool goes_on = true; goes_on && !episodes_has_failed(episodes);) {
        bool is_timing = read_threads(&watch);
        act(&watch);
        int64_t delay_ns =
            MIN(watch.stall_ns / (is_timing ? READINGS_IN_ABSENCE : READINGS), NS_PER_SECOND);
        goes_on = (watch.has_processes || options->may_return) && wait_for_next(&watch, delay_ns);
    }
    if (watch.look) {
        Needs needs = episodes_needs(episodes);
        g_array_unref(needs.pids);
        look_stop(watch.look, needs.has_stall);
        watch.look_kind = LOOK_BURST; /* a check that is cut short proves nothing */
        end_look(&watch);
    }
    episodes_flush(episodes, false);
    return !episodes_has_failed(episodes);
}
