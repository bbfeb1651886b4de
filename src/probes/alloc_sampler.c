#include "probes/alloc_sampler.h"

#include <math.h>

#include "base/clock.h"
#include "probes/alloc_events.h"
#include "process/procfs.h"

#define MAX_WINDOW_NS (50 * NS_PER_MS)
#define MIN_SLOT_NS (100 * NS_PER_US)
/* A window begins at a tick, so it cannot fall at random within a shorter burst than this. */
#define MIN_BURST_NS (2 * NS_PER_MS)
/* The scheduler's count lags by up to one of its ticks, so a shorter time cannot be compared. */
#define MIN_COMPARED_NS (100 * NS_PER_MS)
#define MIN_CPU_SHARE 0.01

enum {
    HITS_PER_WINDOW = 48,
    SLOT_TO_WINDOW_RATIO = 4, /* a window that sees few hits ends after this part of its slot */
    /* A thread's ring buffer takes at most 1/N of the lockable memory that is left. */
    SMALL_RING_DIVISOR = 32,
    LARGE_RING_DIVISOR = 4,
};

typedef enum {
    CONTINUOUS,
    BEFORE_WINDOW,
    IN_WINDOW,
    AFTER_WINDOW,
} Stage;

struct AllocSampler {
    AllocShared *shared;
    AllocEventReader reader;
    BreakpointSampler *breakpoints;
    bool has_large_ring;
    Stage stage;
    int64_t credit_ns, ticked_at;

    /* The alloc function of each breakpoint. Index `function_count` is the calibration one. */
    unsigned function_of[MAX_BREAKPOINTS + 1];
    unsigned function_count;
    unsigned hits_at[MAX_ALLOC_FUNCTIONS];
    unsigned turns;       /* how many alloc functions take turns at the last of the breakpoints */
    int64_t mapped_bytes; /* the thread's, when the ring was last read */

    /* The times from here on are the thread's CPU time. */
    SampleWindow *window; /* NULL between windows */
    SampleWindow *latest; /* the last one closed, which stands for the unsampled time */
    bool has_missed_hits; /* the window may have missed hits, so it records no more */
    unsigned hit_count, last_breakpoint;
    int64_t window_began, last_hit, accounted_until;
    int64_t slot_began, slot_length, window_due;
    int64_t slot_began_at; /* on the monotonic clock */

    GPtrArray *closed; /* its own windows among the shared ones */
    int64_t prior_cpu_ns;
    double unstolen_share; /* of its time on a CPU: the part that the scheduler charged to it */
};

/* The thread's CPU time by the scheduler's count; 0 if that cannot be read. */
static int64_t read_charged_ns(const Task *task)
{
    g_autofree char *text = task ? procfs_read("/proc/%d/schedstat", task->tid) : NULL;
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

/*
 * Time between context switches includes what a hypervisor steals. A window's gaps are cleared of
 * such delays, so the unsampled time must be too, or totals come out too high.
 */
static void measure_stolen_time(AllocSampler *sampler, int64_t cpu_ns)
{
    int64_t charged_ns = cpu_ns < MIN_COMPARED_NS
                             ? 0
                             : read_charged_ns(sampler->reader.task) - sampler->prior_cpu_ns;
    if (charged_ns > 0)
        sampler->unstolen_share = MIN((double)charged_ns / (double)cpu_ns, 1);
}

static void deduct_stolen_time(const AllocSampler *sampler)
{
    for (unsigned i = 0; i < sampler->closed->len; i++) {
        SampleWindow *window = sampler->closed->pdata[i];
        window->unsampled_ns = llround(sampler->unstolen_share * (double)window->unsampled_ns);
    }
}

/* Fills `order` with the alloc functions, busiest first, and equals in the order of their list. */
static void rank_functions(const AllocSampler *sampler, unsigned *order)
{
    for (unsigned function = 0; function < sampler->reader.functions->count; function++) {
        unsigned at = function;
        for (; at > 0 && sampler->hits_at[order[at - 1]] < sampler->hits_at[function]; at--)
            order[at] = order[at - 1];
        order[at] = function;
    }
}

/*
 * If there are more alloc functions than breakpoints, the busiest have one each, and the last goes
 * to one of the others at random. The calibration breakpoint goes in the busiest of all.
 */
static bool arm(AllocSampler *sampler, bool wants_calibration, unsigned hits)
{
    const AllocFunctions *functions = sampler->reader.functions;
    unsigned order[MAX_ALLOC_FUNCTIONS] = {0};
    rank_functions(sampler, order);
    unsigned count = MIN(functions->count, (unsigned)MAX_BREAKPOINTS - wants_calibration);
    sampler->function_count = count;
    sampler->turns = functions->count - count + 1;
    unsigned turn = (unsigned)g_rand_int_range(sampler->shared->random, 0, (int)sampler->turns);
    uint64_t addresses[MAX_BREAKPOINTS + 1];
    for (unsigned i = 0; i < count; i++) {
        sampler->function_of[i] = order[i + 1 < count ? i : i + turn];
        addresses[i] = functions->list[sampler->function_of[i]].code.start;
    }
    sampler->function_of[count] = order[0];
    addresses[count] = functions->list[order[0]].second_instruction;
    bool has_calibration = wants_calibration && addresses[sampler->function_count];
    return breakpoint_sampler_arm(sampler->breakpoints, addresses,
                                  sampler->function_count + has_calibration, hits);
}

static unsigned affordable_hits(const AllocSampler *sampler)
{
    return (unsigned)(MAX(sampler->credit_ns, 0) / sampler->shared->hit_ns);
}

static void open_window(AllocSampler *sampler)
{
    const Task *task = sampler->reader.task;
    sampler->window =
        sample_window_new(task->process->pid, task->tid, clock_now() - sampler->shared->start);
    sampler->window->is_complete = sampler->stage == CONTINUOUS && sampler->turns == 1;
    sampler->shared->coverage.took_turns |= sampler->reader.functions->count > MAX_BREAKPOINTS;
    sampler->has_missed_hits = false;
    sampler->hit_count = 0;
    sampler->window_began = sampler->last_hit = breakpoint_sampler_cpu_ns(sampler->breakpoints);
}

/* Returns false, with errno set, if the breakpoints cannot be set. The slot then has no window. */
static bool begin_window(AllocSampler *sampler, Stage stage)
{
    bool is_in_slot = stage == IN_WINDOW;
    if (arm(sampler, is_in_slot, is_in_slot ? HITS_PER_WINDOW : affordable_hits(sampler))) {
        sampler->stage = stage;
        open_window(sampler);
        return true;
    }
    int code = errno;
    breakpoint_sampler_disarm(sampler->breakpoints);
    sampler->stage = AFTER_WINDOW;
    /* Charge for the failed window, so that it is not soon tried again. */
    sampler->credit_ns -= sampler->shared->hit_ns * HITS_PER_WINDOW;
    sampler->shared->arm_errno = is_exit_error(code) ? sampler->shared->arm_errno : code;
    errno = code;
    return false;
}

static void time_hit(AllocSampler *sampler, const BreakpointSample *event)
{
    SampleWindow *window = sampler->window;
    int64_t gap = event->cpu_ns - sampler->last_hit;
    bool is_calibration =
        event->breakpoint == sampler->function_count &&
        sampler->last_breakpoint < sampler->function_count &&
        sampler->function_of[sampler->last_breakpoint] == sampler->function_of[event->breakpoint];
    if (sampler->hit_count++ == 0)
        window->edges_ns[0] = gap;
    else
        g_array_append_val(is_calibration ? window->calibrations : window->gaps, gap);
    sampler->last_hit = event->cpu_ns;
    sampler->last_breakpoint = event->breakpoint;
}

/* Memory that is mapped while an allocation could go unseen may be for a large block. */
static void note_mappings(AllocSampler *sampler)
{
    int64_t mapped = breakpoint_sampler_activity(sampler->breakpoints).mapped_bytes;
    if (!sampler->window || !sampler->window->is_complete || sampler->has_missed_hits)
        sampler->shared->coverage.mapped_bytes += mapped - sampler->mapped_bytes;
    sampler->mapped_bytes = mapped;
}

static void read_hits(AllocSampler *sampler)
{
    for (BreakpointSample event; breakpoint_sampler_next(sampler->breakpoints, &event);) {
        note_mappings(sampler);
        sampler->credit_ns -= sampler->shared->hit_ns;
        if (!sampler->window || sampler->has_missed_hits) {
            sampler->accounted_until += sampler->shared->hit_ns;
            continue;
        }
        time_hit(sampler, &event);
        sampler->has_missed_hits = event.is_last;
        if (event.breakpoint < sampler->function_count && sampler->reader.task) {
            sampler->hits_at[sampler->function_of[event.breakpoint]]++;
            double scale = event.breakpoint + 1 < sampler->function_count ? 1 : sampler->turns;
            StackEnd end =
                alloc_event_reader_add(&sampler->reader, sampler->function_of[event.breakpoint],
                                       scale, &event, sampler->window);
            if (end != STACK_COMPLETE && end != STACK_LACKS_MANAGED_FRAMES)
                breakpoint_sampler_grow_stack_copy(sampler->breakpoints, &event);
        }
    }
    note_mappings(sampler);
}

/* Whether the thread runs only briefly between sleeps, on average, not counting the hits. */
static bool is_bursty(const AllocSampler *sampler)
{
    int64_t own_ns = breakpoint_sampler_cpu_ns(sampler->breakpoints);
    for (unsigned i = 0; i < MAX_ALLOC_FUNCTIONS; i++)
        own_ns -= sampler->hits_at[i] * sampler->shared->hit_ns;
    unsigned sleeps = breakpoint_sampler_activity(sampler->breakpoints).sleeps;
    return sleeps > 1 && own_ns < sleeps * MIN_BURST_NS;
}

/* Adds the CPU time from `accounted_until` up to `cpu_ns` to the latest window, as unsampled. */
static void account_unsampled(AllocSampler *sampler, int64_t cpu_ns)
{
    if (sampler->latest) {
        sampler->latest->unsampled_ns += MAX(cpu_ns - sampler->accounted_until, 0);
        sampler->latest->is_bursty = is_bursty(sampler);
    }
    sampler->accounted_until = MAX(cpu_ns, sampler->accounted_until);
}

static void end_window(AllocSampler *sampler)
{
    SampleWindow *window = g_steal_pointer(&sampler->window);
    AllocShared *shared = sampler->shared;
    int64_t end = sampler->has_missed_hits ? sampler->last_hit
                                           : breakpoint_sampler_cpu_ns(sampler->breakpoints);
    window->is_cut_short = sampler->has_missed_hits;
    window->edges_ns[1] = end - sampler->last_hit;
    /* An empty window in a slot is kept, since it shows that the rate varies. */
    sampler->latest = window->allocated->len > 0 || sampler->stage == IN_WINDOW ? window : NULL;
    if (sampler->stage == IN_WINDOW)
        account_unsampled(sampler, sampler->window_began);
    sampler->accounted_until =
        MAX(sampler->accounted_until, sampler->window_began) + end - sampler->window_began;
    int64_t hit_ns = sample_window_hit_ns(window);
    shared->hit_ns = hit_ns > 0 ? (3 * shared->hit_ns + hit_ns) / 4 : shared->hit_ns;
    if (!sampler->latest) {
        sample_window_free(window);
        return;
    }
    g_ptr_array_add(shared->windows, window);
    g_ptr_array_add(sampler->closed, window);
}

static void stop_window(AllocSampler *sampler)
{
    breakpoint_sampler_disarm(sampler->breakpoints);
    read_hits(sampler);
    if (sampler->window)
        end_window(sampler);
}

static void enlarge_ring(AllocSampler *sampler)
{
    AllocShared *shared = sampler->shared;
    if (sampler->has_large_ring)
        return;
    sampler->has_large_ring = true;
    shared->spare_bytes += (int64_t)breakpoint_sampler_size(sampler->breakpoints);
    int64_t share =
        MAX(shared->spare_bytes, 0) / MAX(shared->small_ring_count, (unsigned)LARGE_RING_DIVISOR);
    breakpoint_sampler_enlarge(sampler->breakpoints, (size_t)share);
    shared->spare_bytes -= (int64_t)breakpoint_sampler_size(sampler->breakpoints);
    shared->small_ring_count--;
}

/* A slot lasts as long as it takes to earn the credit for one window, and to pay off any debt. */
static void begin_slot(AllocSampler *sampler)
{
    const AllocShared *shared = sampler->shared;
    int64_t now = clock_now(), cpu_ns = breakpoint_sampler_cpu_ns(sampler->breakpoints);
    double cpu_share =
        (double)(cpu_ns - sampler->slot_began) / (double)MAX(now - sampler->slot_began_at, 1);
    int64_t cost = 2 * shared->hit_ns * HITS_PER_WINDOW - MIN(sampler->credit_ns, 0);
    /* The CPU share of a thread that slept until this burst is likely too low, so raise it. */
    cpu_share = sampler->stage == CONTINUOUS ? sqrt(cpu_share) : cpu_share;
    sampler->slot_length =
        MAX((int64_t)(CLAMP(cpu_share, MIN_CPU_SHARE, 1) * (double)cost / shared->cost_share),
            MIN_SLOT_NS);
    sampler->slot_began = cpu_ns;
    sampler->slot_began_at = now;
    sampler->window_due = sampler->accounted_until +
                          (int64_t)(g_rand_double(shared->random) * (double)sampler->slot_length);
    sampler->stage = BEFORE_WINDOW;
    enlarge_ring(sampler);
}

/* Splitting continuous sampling into windows dates the allocations, and rotates the breakpoints. */
static void begin_next_window(AllocSampler *sampler)
{
    sampler->slot_began = sampler->window_began;
    sampler->slot_began_at = sampler->shared->start + sampler->window->time_ns;
    if (sampler->turns > 1) {
        stop_window(sampler);
        begin_window(sampler, CONTINUOUS);
    } else {
        end_window(sampler);
        open_window(sampler);
    }
}

static void continue_sampling(AllocSampler *sampler)
{
    const SampleWindow *window = sampler->window;
    if (sampler->has_missed_hits || sampler->credit_ns < 0) {
        stop_window(sampler);
        begin_slot(sampler);
        return;
    }
    breakpoint_sampler_extend(sampler->breakpoints, affordable_hits(sampler));
    bool is_old = clock_now() - sampler->shared->start - window->time_ns > MAX_WINDOW_NS;
    if (is_old && (sampler->hit_count > 0 || sampler->turns > 1))
        begin_next_window(sampler);
}

static bool has_ample_credit(const AllocSampler *sampler)
{
    return sampler->credit_ns > ALLOC_MAX_CREDIT_NS / 2;
}

static void end_slot(AllocSampler *sampler, int64_t cpu_ns)
{
    account_unsampled(sampler, cpu_ns);
    measure_stolen_time(sampler, cpu_ns);
    if (has_ample_credit(sampler))
        begin_window(sampler, CONTINUOUS);
    else
        begin_slot(sampler);
}

static void earn_credit(AllocSampler *sampler)
{
    int64_t now = clock_now();
    int64_t earned = (int64_t)(sampler->shared->cost_share * (double)(now - sampler->ticked_at));
    sampler->credit_ns = MIN(sampler->credit_ns + earned, ALLOC_MAX_CREDIT_NS);
    sampler->ticked_at = now;
}

static bool is_slot_window_over(const AllocSampler *sampler, int64_t cpu_ns)
{
    int64_t longest =
        sampler->slot_length / SLOT_TO_WINDOW_RATIO + sampler->hit_count * sampler->shared->hit_ns;
    return sampler->has_missed_hits || sampler->hit_count >= 2 * HITS_PER_WINDOW ||
           cpu_ns - sampler->window_began > longest;
}

static bool is_slot_over(AllocSampler *sampler, int64_t cpu_ns)
{
    return (sampler->stage != IN_WINDOW && !breakpoint_sampler_is_runnable(sampler->breakpoints) &&
            has_ample_credit(sampler)) ||
           (sampler->stage == AFTER_WINDOW && cpu_ns - sampler->slot_began >= sampler->slot_length);
}

/*
 * A slot's window begins only while the thread is runnable. One that began during a sleep would
 * favour whatever the thread does first on waking.
 */
void alloc_sampler_tick(AllocSampler *sampler)
{
    earn_credit(sampler);
    read_hits(sampler);
    int64_t cpu_ns = breakpoint_sampler_cpu_ns(sampler->breakpoints);
    if (sampler->stage == CONTINUOUS) {
        continue_sampling(sampler);
    } else if (is_slot_over(sampler, cpu_ns)) {
        end_slot(sampler, cpu_ns);
    } else if (sampler->stage == BEFORE_WINDOW) {
        if (cpu_ns >= sampler->window_due && breakpoint_sampler_is_runnable(sampler->breakpoints))
            begin_window(sampler, IN_WINDOW);
    } else if (sampler->stage == IN_WINDOW && is_slot_window_over(sampler, cpu_ns)) {
        stop_window(sampler);
        sampler->stage = AFTER_WINDOW;
    }
}

AllocSampler *alloc_sampler_new(AllocShared *shared, Task *task, const AllocFunctions *functions,
                                bool has_full_budget)
{
    unsigned divisor = MAX(2 * task->process->tasks->len, (unsigned)SMALL_RING_DIVISOR);
    BreakpointSampler *breakpoints =
        breakpoint_sampler_new(task, (size_t)MAX(shared->spare_bytes, 0) / divisor);
    if (!breakpoints)
        return NULL;
    AllocSampler *sampler = g_new(AllocSampler, 1);
    *sampler = (AllocSampler){
        .shared = shared,
        .reader = {shared->profile, shared->unwinder, shared->locations, shared->classes, task,
                   .functions = functions},
        .breakpoints = breakpoints,
        .credit_ns = has_full_budget ? ALLOC_MAX_CREDIT_NS : shared->spare_credit_ns / 2,
        .ticked_at = clock_now(),
        .slot_began_at = clock_now(),
        .closed = g_ptr_array_new(),
        .prior_cpu_ns = read_charged_ns(task),
        .unstolen_share = 1,
    };
    shared->spare_credit_ns -= has_full_budget ? 0 : sampler->credit_ns;
    shared->spare_bytes -= (int64_t)breakpoint_sampler_size(breakpoints);
    shared->small_ring_count++;
    if (has_full_budget)
        enlarge_ring(sampler);
    if (!begin_window(sampler, CONTINUOUS)) {
        int code = errno;
        g_clear_pointer(&sampler, alloc_sampler_free);
        errno = code;
    }
    return sampler;
}

int64_t alloc_sampler_prior_cpu_ns(const AllocSampler *sampler)
{
    return sampler->prior_cpu_ns;
}

void alloc_sampler_forget_task(AllocSampler *sampler)
{
    sampler->reader.task = NULL;
}

void alloc_sampler_free(AllocSampler *sampler)
{
    AllocShared *shared = sampler->shared;
    bool is_exact = sampler->stage == CONTINUOUS;
    stop_window(sampler);
    if (!is_exact || sampler->has_missed_hits)
        account_unsampled(sampler, breakpoint_sampler_cpu_ns(sampler->breakpoints));
    deduct_stolen_time(sampler);
    g_ptr_array_unref(sampler->closed);
    shared->coverage.watched_ns += breakpoint_sampler_cpu_ns(sampler->breakpoints);
    shared->coverage.started_count += breakpoint_sampler_activity(sampler->breakpoints).children;
    shared->spare_credit_ns =
        MIN(shared->spare_credit_ns + sampler->credit_ns, ALLOC_MAX_CREDIT_NS);
    shared->small_ring_count -= !sampler->has_large_ring;
    shared->spare_bytes += (int64_t)breakpoint_sampler_size(sampler->breakpoints);
    breakpoint_sampler_free(sampler->breakpoints);
    g_free(sampler);
}
