#include "probes/allocations.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "probes/alloc_sampler.h"

#define MIN_TICK_NS (200 * NS_PER_US)
#define MAX_TICK_NS NS_PER_MS
#define MIN_SURVEY_NS (5 * NS_PER_MS)
#define MAX_SURVEY_NS (200 * NS_PER_MS)
/*
 * The rest of the overhead is for switching breakpoints, and for the cache misses that hits cause.
 */
#define HITS_SHARE_OF_OVERHEAD 0.5

enum {
    REST_PER_SURVEY = 20,
    MAX_THREADS_FOR_FULL_BUDGET = 4,
    MAX_LOCKED_BYTES = 128 * 1024 * 1024,
};

/* One process, until its next exec. */
typedef struct {
    char *identity;
    AllocFunctions functions;
    GHashTable *samplers; /* AllocSampler, by thread ID; NULL where it could not be made */
} ProbedProcess;

struct Allocations {
    Target *target;
    AllocShared shared;
    GHashTable *probed; /* ProbedProcess, by process ID */
    int64_t survey_due;
    int refusal_errno; /* of the latest thread that could not be sampled */
    bool has_allocator, lacks_native_allocator, has_begun;
};

static void free_sampler(void *sampler)
{
    if (sampler)
        alloc_sampler_free(sampler);
}

static void probed_process_free(void *data)
{
    ProbedProcess *probed = data;
    g_hash_table_unref(probed->samplers);
    g_free(probed->identity);
    g_free(probed);
}

static int64_t lockable_bytes(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return geteuid() == 0 ? MAX_LOCKED_BYTES
                          : (int64_t)MIN(limit.rlim_cur, (rlim_t)MAX_LOCKED_BYTES);
}

Allocations *allocations_new(Profile *profile, Target *target, Unwinder *unwinder,
                             Locations *locations, unsigned overhead)
{
    Allocations *allocations = g_new0(Allocations, 1);
    allocations->target = target;
    allocations->probed = g_hash_table_new_full(NULL, NULL, NULL, probed_process_free);
    allocations->shared = (AllocShared){
        .profile = profile,
        .unwinder = unwinder,
        .locations = locations,
        .random = g_rand_new(),
        .windows = g_ptr_array_new_with_free_func((GDestroyNotify)sample_window_free),
        .classes = g_hash_table_new(NULL, NULL),
        .cost_share = HITS_SHARE_OF_OVERHEAD * overhead / (100 + overhead),
        .spare_credit_ns = ALLOC_MAX_CREDIT_NS,
        .spare_bytes = lockable_bytes(),
    };
    return allocations;
}

void allocations_free(Allocations *allocations)
{
    g_hash_table_unref(allocations->probed);
    g_rand_free(allocations->shared.random);
    g_ptr_array_unref(allocations->shared.windows);
    g_hash_table_unref(allocations->shared.classes);
    g_free(allocations);
}

static void add_samplers(Allocations *allocations, ProbedProcess *probed, Process *process)
{
    for (unsigned i = 0; probed->functions.count > 0 && i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        if (g_hash_table_contains(probed->samplers, GINT_TO_POINTER(task->tid)) ||
            !task_is_alive(task))
            continue;
        bool has_full_budget =
            !allocations->has_begun && process->tasks->len <= MAX_THREADS_FOR_FULL_BUDGET;
        AllocSampler *sampler =
            alloc_sampler_new(&allocations->shared, task, &probed->functions, has_full_budget);
        AllocCoverage *coverage = &allocations->shared.coverage;
        if (!sampler && !is_exit_error(errno)) {
            allocations->refusal_errno = errno;
            coverage->refused_count++;
        }
        coverage->watched_count += sampler != NULL;
        if (sampler && allocations->has_begun) {
            coverage->late_count++;
            coverage->unwatched_ns += alloc_sampler_prior_cpu_ns(sampler);
        }
        g_hash_table_insert(probed->samplers, GINT_TO_POINTER(task->tid), sampler);
        if (!task->name[0])
            task_refresh(task);
    }
}

static bool are_same_functions(const AllocFunctions *a, const AllocFunctions *b)
{
    return a->count == b->count && a->list[0].code.start == b->list[0].code.start;
}

static void update_process(Allocations *allocations, Process *process)
{
    g_autofree char *identity = procfs_image_identity(process_live_tid(process));
    ProbedProcess *probed = g_hash_table_lookup(allocations->probed, GINT_TO_POINTER(process->pid));
    if (!identity)
        return;
    if (!probed || !g_str_equal(probed->identity, identity)) {
        probed = g_memdup2(
            &(ProbedProcess){g_steal_pointer(&identity), .functions.may_grow = true,
                             .samplers = g_hash_table_new_full(NULL, NULL, NULL, free_sampler)},
            sizeof *probed);
        g_hash_table_insert(allocations->probed, GINT_TO_POINTER(process->pid), probed);
    }
    if (probed->functions.may_grow) {
        process_reread_map(process);
        AllocFunctions functions =
            alloc_functions_find(unwinder_code_of(allocations->shared.unwinder, process));
        if (!are_same_functions(&functions, &probed->functions))
            g_hash_table_remove_all(probed->samplers);
        probed->functions = functions;
    }
    allocations->has_allocator |= probed->functions.count > 0;
    allocations->lacks_native_allocator |= probed->functions.lacks_native_allocator;
    add_samplers(allocations, probed, process);
}

static gboolean is_task_gone(void *tid, void *sampler, void *process)
{
    bool is_gone = !process || !process_task(process, GPOINTER_TO_INT(tid));
    if (is_gone && sampler)
        alloc_sampler_forget_task(sampler);
    return is_gone;
}

static gboolean drop_gone(void *pid, void *probed, void *target)
{
    Process *process = target_process(target, GPOINTER_TO_INT(pid));
    g_hash_table_foreach_remove(((ProbedProcess *)probed)->samplers, is_task_gone, process);
    return !process;
}

static void survey(Allocations *allocations)
{
    Target *target = allocations->target;
    int64_t start = clock_now();
    target_add_newcomers(target);
    allocations->shared.profile->target_ended = !target_survey(target, INT64_MIN);
    g_hash_table_foreach_remove(allocations->probed, drop_gone, target);
    for (unsigned i = 0; i < target->processes->len; i++)
        update_process(allocations, target->processes->pdata[i]);
    int64_t now = clock_now();
    allocations->survey_due =
        now + CLAMP(REST_PER_SURVEY * (now - start), MIN_SURVEY_NS, MAX_SURVEY_NS);
}

#define NO_ALLOCATOR_REMEDY                                                                        \
    "A stripped static program needs its debug file, and Go and Java have allocators of their "    \
    "own."

static void explain_no_allocator(Unwinder *unwinder, Process *process, GError **error)
{
    const MonoObstacle *obstacle =
        mono_obstacle(runtimes_host(unwinder_code_of(unwinder, process)->runtimes));
    if (obstacle)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "process %d is Mono, and %s\n%s",
                    process->pid, obstacle->cause, obstacle->remedy);
    else
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "no malloc was found in process %d\n" NO_ALLOCATOR_REMEDY, process->pid);
}

bool allocations_begin(Allocations *allocations, GError **error)
{
    AllocShared *shared = &allocations->shared;
    /* A first guess, until a window calibrates it: copying the stack costs as much as the trap. */
    shared->hit_ns = MAX(2 * breakpoint_measure_hit_ns(), NS_PER_US);
    shared->start = clock_now();
    survey(allocations);
    allocations->has_begun = true;
    allocations->survey_due = 0;
    Process *process = allocations->target->processes->pdata[0];
    if (shared->coverage.refused_count >= process->tasks->len) {
        breakpoint_set_error(allocations->refusal_errno, error);
        return false;
    }
    if (allocations->has_allocator || shared->profile->origin == ORIGIN_LAUNCHED)
        return true;
    explain_no_allocator(shared->unwinder, process, error);
    return false;
}

static void tick_sampler(void *tid G_GNUC_UNUSED, void *sampler, void *unused G_GNUC_UNUSED)
{
    if (sampler)
        alloc_sampler_tick(sampler);
}

int64_t allocations_tick(Allocations *allocations)
{
    AllocShared *shared = &allocations->shared;
    const GPtrArray *processes = allocations->target->processes;
    for (unsigned i = 0; i < processes->len; i++) {
        Process *process = processes->pdata[i];
        ProbedProcess *probed =
            g_hash_table_lookup(allocations->probed, GINT_TO_POINTER(process->pid));
        if (probed)
            g_hash_table_foreach(probed->samplers, tick_sampler, NULL);
        if (probed && process_find_new_tasks(process) > 0)
            add_samplers(allocations, probed, process);
    }
    if (clock_now() >= allocations->survey_due)
        survey(allocations);
    int64_t delay = g_rand_int_range(shared->random, MIN_TICK_NS, MAX_TICK_NS);
    shared->spare_credit_ns =
        MIN(shared->spare_credit_ns + (int64_t)(shared->cost_share * (double)delay),
            ALLOC_MAX_CREDIT_NS);
    return delay;
}

static void add_notes(const Allocations *allocations, Profile *profile)
{
    if (!allocations->has_allocator)
        profile_add_note(profile, "No malloc was found to sample. " NO_ALLOCATOR_REMEDY);
    if (allocations->shared.coverage.late_count)
        profile_add_note(
            profile,
            "A new thread, process or allocator is sampled only after its first milliseconds, "
            "and what it allocates before that is missing.");
    if (allocations->lacks_native_allocator)
        profile_add_note(
            profile,
            "What Mono's runtime makes itself is missing: most strings, clones, arrays of several "
            "dimensions and objects with finalizers. Install mono-runtime-dbg to see them.");
    unsigned refused_count = allocations->shared.coverage.refused_count;
    int code = refused_count ? allocations->refusal_errno : allocations->shared.arm_errno;
    if (!code)
        return;
    g_autoptr(GError) error = NULL;
    breakpoint_set_error(code, &error);
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", 2);
    if (refused_count)
        profile_add_note(profile, "%u of the threads are missing: %s. %s", refused_count, lines[0],
                         lines[1]);
    else
        profile_add_note(
            profile, "Part of the time could not be sampled, and is estimated from the rest: %s.",
            lines[0]);
}

void allocations_end(Allocations *allocations)
{
    AllocShared *shared = &allocations->shared;
    g_hash_table_remove_all(allocations->probed);
    EstimateQuality quality =
        sample_windows_add_to_profile(shared->windows, shared->hit_ns, shared->profile);
    alloc_verdict_apply(&quality, &shared->coverage, shared->profile);
    add_notes(allocations, shared->profile);
}
