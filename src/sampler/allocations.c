#include "sampler/allocations.h"

#include <sys/resource.h>
#include <unistd.h>

#include "sampler/lookout.h"
#include "target/clock.h"
#include "target/error.h"

#define SHORTEST_TICK_NS (200 * NS_PER_US)
#define LONGEST_TICK_NS NS_PER_MS
#define SHORTEST_SURVEY_NS (5 * NS_PER_MS)
#define LONGEST_SURVEY_NS (200 * NS_PER_MS)
/* The rest of the overhead is for switching breakpoints, and for the caches that hits spoil. */
#define HITS_SHARE_OF_OVERHEAD 0.5

enum {
    REST_PER_SURVEY = 20,
    MOST_THREADS_AT_EASE = 4,
    MOST_LOCKED_BYTES = 128 * 1024 * 1024,
};

/* One process, until its next exec. */
typedef struct {
    char *identity;
    Doors doors;
    GHashTable *lookouts; /* by thread ID; NULL for one that cannot have any */
} Watched;

struct Allocations {
    Target *target;
    Vigil vigil;
    GHashTable *watched; /* by process ID */
    int64_t survey_due;
    int refusal; /* the errno for the latest thread that could not be watched */
    unsigned refused_count, late_count;
    bool has_doors, lacks_runtime, has_begun;
};

static void free_lookout(void *lookout)
{
    if (lookout)
        lookout_free(lookout);
}

static void watched_free(void *data)
{
    Watched *watched = data;
    g_hash_table_unref(watched->lookouts);
    g_free(watched->identity);
    g_free(watched);
}

static int64_t lockable_bytes(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return geteuid() == 0 ? MOST_LOCKED_BYTES
                          : (int64_t)MIN(limit.rlim_cur, (rlim_t)MOST_LOCKED_BYTES);
}

Allocations *allocations_new(Profile *profile, Target *target, const Collector *collector,
                             unsigned overhead)
{
    Allocations *allocations = g_new0(Allocations, 1);
    allocations->target = target;
    allocations->watched = g_hash_table_new_full(NULL, NULL, NULL, watched_free);
    allocations->vigil = (Vigil){
        .profile = profile,
        .stacks = collector_stacks(collector),
        .locations = collector_locations(collector),
        .random = g_rand_new(),
        .watches = g_ptr_array_new_with_free_func((GDestroyNotify)watch_free),
        .classes = g_hash_table_new(NULL, NULL),
        .cost_share = HITS_SHARE_OF_OVERHEAD * overhead / (100 + overhead),
        .spare_ns = LOOKOUT_CREDIT_NS,
        .spare_bytes = lockable_bytes(),
    };
    return allocations;
}

void allocations_free(Allocations *allocations)
{
    g_hash_table_unref(allocations->watched);
    g_rand_free(allocations->vigil.random);
    g_ptr_array_unref(allocations->vigil.watches);
    g_hash_table_unref(allocations->vigil.classes);
    g_free(allocations);
}

static void post_lookouts(Allocations *allocations, Watched *watched, Process *process)
{
    for (unsigned i = 0; watched->doors.count > 0 && i < process->tasks->len; i++) {
        Task *task = process->tasks->pdata[i];
        if (g_hash_table_contains(watched->lookouts, GINT_TO_POINTER(task->tid)) ||
            !task_is_alive(task))
            continue;
        bool expects_much = !allocations->has_begun && process->tasks->len <= MOST_THREADS_AT_EASE;
        Lookout *lookout = lookout_new(&allocations->vigil, task, &watched->doors, expects_much);
        if (!lookout && !is_exit_error(errno)) {
            allocations->refusal = errno;
            allocations->refused_count++;
        }
        allocations->late_count += allocations->has_begun;
        g_hash_table_insert(watched->lookouts, GINT_TO_POINTER(task->tid), lookout);
        if (!task->name[0])
            task_look(task);
    }
}

static bool are_same_doors(const Doors *a, const Doors *b)
{
    return a->count == b->count && a->list[0].code.start == b->list[0].code.start;
}

static void update_process(Allocations *allocations, Process *process)
{
    g_autofree char *identity = procfs_image_identity(process_live_tid(process));
    Watched *watched = g_hash_table_lookup(allocations->watched, GINT_TO_POINTER(process->pid));
    if (!identity)
        return;
    if (!watched || !g_str_equal(watched->identity, identity)) {
        watched =
            g_memdup2(&(Watched){g_steal_pointer(&identity), .doors.may_grow = true,
                                 .lookouts = g_hash_table_new_full(NULL, NULL, NULL, free_lookout)},
                      sizeof *watched);
        g_hash_table_insert(allocations->watched, GINT_TO_POINTER(process->pid), watched);
    }
    if (watched->doors.may_grow) {
        process_reread_map(process);
        Doors doors = doors_find(stacks_code_of(allocations->vigil.stacks, process));
        if (!are_same_doors(&doors, &watched->doors))
            g_hash_table_remove_all(watched->lookouts);
        watched->doors = doors;
    }
    allocations->has_doors |= watched->doors.count > 0;
    allocations->lacks_runtime |= watched->doors.lacks_runtime;
    post_lookouts(allocations, watched, process);
}

static gboolean is_task_gone(void *tid, void *lookout, void *process)
{
    bool is_gone = !process || !process_task(process, GPOINTER_TO_INT(tid));
    if (is_gone && lookout)
        lookout_forget_task(lookout);
    return is_gone;
}

static gboolean drop_gone(void *pid, void *watched, void *target)
{
    Process *process = target_process(target, GPOINTER_TO_INT(pid));
    g_hash_table_foreach_remove(((Watched *)watched)->lookouts, is_task_gone, process);
    return !process;
}

static void survey(Allocations *allocations)
{
    Target *target = allocations->target;
    int64_t start = clock_now();
    allocations->vigil.profile->target_ended = !target_survey(target, INT64_MIN);
    g_hash_table_foreach_remove(allocations->watched, drop_gone, target);
    for (unsigned i = 0; i < target->processes->len; i++)
        update_process(allocations, target->processes->pdata[i]);
    int64_t now = clock_now();
    allocations->survey_due =
        now + CLAMP(REST_PER_SURVEY * (now - start), SHORTEST_SURVEY_NS, LONGEST_SURVEY_NS);
}

#define NO_DOORS_REMEDY                                                                            \
    "A stripped static program needs its debug file, and Go and Java have allocators of their "    \
    "own."

static void explain_no_doors(Stacks *stacks, Process *process, GError **error)
{
    const MonoObstacle *obstacle =
        mono_obstacle(runtimes_host(stacks_code_of(stacks, process)->runtimes));
    if (obstacle)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "process %d is Mono, and %s\n%s",
                    process->pid, obstacle->cause, obstacle->remedy);
    else
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "no malloc was found in process %d\n" NO_DOORS_REMEDY, process->pid);
}

bool allocations_begin(Allocations *allocations, GError **error)
{
    Vigil *vigil = &allocations->vigil;
    /* Until a probe tells: copying the stack costs about as much again as the trap. */
    vigil->hit_ns = MAX(2 * breakpoint_measure_hit_ns(), NS_PER_US);
    vigil->start = clock_now();
    survey(allocations);
    allocations->has_begun = true;
    allocations->survey_due = 0;
    Process *process = allocations->target->processes->pdata[0];
    if (allocations->refused_count >= process->tasks->len) {
        breakpoint_set_error(allocations->refusal, error);
        return false;
    }
    if (allocations->has_doors || vigil->profile->origin == ORIGIN_LAUNCHED)
        return true;
    explain_no_doors(vigil->stacks, process, error);
    return false;
}

static void tick_lookout(void *tid G_GNUC_UNUSED, void *lookout, void *unused G_GNUC_UNUSED)
{
    if (lookout)
        lookout_tick(lookout);
}

int64_t allocations_tick(Allocations *allocations)
{
    Vigil *vigil = &allocations->vigil;
    const GPtrArray *processes = allocations->target->processes;
    for (unsigned i = 0; i < processes->len; i++) {
        Process *process = processes->pdata[i];
        Watched *watched = g_hash_table_lookup(allocations->watched, GINT_TO_POINTER(process->pid));
        if (watched)
            g_hash_table_foreach(watched->lookouts, tick_lookout, NULL);
        if (watched && process_find_new_tasks(process) > 0)
            post_lookouts(allocations, watched, process);
    }
    if (clock_now() >= allocations->survey_due)
        survey(allocations);
    int64_t delay = g_rand_int_range(vigil->random, SHORTEST_TICK_NS, LONGEST_TICK_NS);
    vigil->spare_ns =
        MIN(vigil->spare_ns + (int64_t)(vigil->cost_share * (double)delay), LOOKOUT_CREDIT_NS);
    return delay;
}

static void add_notes(const Allocations *allocations, Profile *profile)
{
    if (!allocations->has_doors)
        profile_add_note(profile, "No malloc was found to watch. " NO_DOORS_REMEDY);
    if (allocations->late_count)
        profile_add_note(
            profile,
            "A new thread, process or allocator is watched only after its first milliseconds, "
            "and what it allocates before that is missing.");
    if (allocations->lacks_runtime)
        profile_add_note(
            profile,
            "What Mono's runtime makes itself is missing: most strings, clones, arrays of several "
            "dimensions and objects with finalizers. Install mono-runtime-dbg to see them.");
    int code = allocations->refused_count ? allocations->refusal : allocations->vigil.lapse;
    if (!code)
        return;
    g_autoptr(GError) error = NULL;
    breakpoint_set_error(code, &error);
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", 2);
    if (allocations->refused_count)
        profile_add_note(profile, "%u of the threads are missing: %s. %s",
                         allocations->refused_count, lines[0], lines[1]);
    else
        profile_add_note(
            profile, "Part of the time could not be watched, and is estimated from the rest: %s.",
            lines[0]);
}

void allocations_end(Allocations *allocations)
{
    Vigil *vigil = &allocations->vigil;
    g_hash_table_remove_all(allocations->watched);
    watches_add_to_profile(vigil->watches, vigil->hit_ns, vigil->profile);
    add_notes(allocations, vigil->profile);
}
