#include "heap/heap_profile.h"

#include "base/clock.h"
#include "base/error.h"
#include "capture/hold.h"
#include "heap/heap.h"
#include "heap/reader.h"
#include "perf/access.h"
#include "process/access.h"
#include "profile/heap_snapshot.h"
#include "unwind/unwinder.h"

#define RETRY_TIMEOUT_NS (5 * NS_PER_SECOND)

enum {
    /* A half-finished update is gone by the next try, but corruption fails every time. */
    MAX_FAILURES = 4,
    REST_PER_HOLD = 4,
    MIN_REST_US = 1000,
    TALLY_CACHE_BITS = 10,
    MIN_OTHER_BYTES = 20 * 1000 * 1000,
};

typedef struct {
    uint64_t type;
    int64_t count, bytes;
} Tally;

typedef struct {
    Heap *heap;
    Walk walk;
    WalkResult result;
    GHashTable *tallies;
    Tally *tally_cache[1 << TALLY_CACHE_BITS];
} HeapSnapshot;

static void heap_snapshot_free(HeapSnapshot *snapshot)
{
    g_free(snapshot->walk.failure);
    g_ptr_array_unref(snapshot->walk.notes);
    g_hash_table_unref(snapshot->tallies);
    g_free(snapshot);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapSnapshot, heap_snapshot_free)

G_GNUC_NO_INLINE static Tally *find_tally(GHashTable *tallies, uint64_t type)
{
    Tally *tally = g_hash_table_lookup(tallies, &type);
    if (!tally) {
        tally = g_memdup2(&(Tally){.type = type}, sizeof *tally);
        g_hash_table_add(tallies, tally);
    }
    return tally;
}

static void count_object(void *data, uint64_t address G_GNUC_UNUSED, uint64_t size, uint64_t type)
{
    HeapSnapshot *snapshot = data;
    Tally **tally = &snapshot->tally_cache[cache_slot(type, TALLY_CACHE_BITS)];
    if (G_UNLIKELY(!*tally || (*tally)->type != type))
        *tally = find_tally(snapshot->tallies, type);
    (*tally)->count++;
    (*tally)->bytes += (int64_t)size;
}

static void walk_and_tally(void *data)
{
    HeapSnapshot *snapshot = data;
    g_hash_table_remove_all(snapshot->tallies);
    memset(snapshot->tally_cache, 0, sizeof snapshot->tally_cache);
    g_ptr_array_set_size(snapshot->walk.notes, 0);
    g_clear_pointer(&snapshot->walk.failure, g_free);
    snapshot->walk.slack = (HeapSlack){0};
    snapshot->result =
        heap_walk(snapshot->heap, (HeapVisitor){count_object, snapshot}, &snapshot->walk);
}

static bool is_in_allocator(void *data, uint64_t pc)
{
    return heap_is_allocator_code(((HeapSnapshot *)data)->heap, pc);
}

static bool fail(GError **error, pid_t pid, const char *failure)
{
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "the heap of process %d %s", pid,
                failure);
    return false;
}

static bool give_up(const Hold *hold, int tries, GError **error)
{
    g_autofree char *failure =
        g_strdup_printf("was in mid-update at each of %d tries, which held it for %.0f ms in "
                        "all\nTry again when it is less busy. If a thread is stuck in the "
                        "allocator or the collector, `stackshot -p` shows it. If a thread never "
                        "leaves the kernel, add --stop all, which can cut its system call short.",
                        tries, (double)hold->held_ns / NS_PER_MS);
    return fail(error, hold->process->pid, failure);
}

/* Between tries, the process runs for REST_PER_HOLD times as long as it was held. */
static bool retry_until_consistent(HeapSnapshot *snapshot, Hold *hold, Profile *profile,
                                   GError **error)
{
    pid_t pid = hold->process->pid;
    int64_t deadline = clock_now() + RETRY_TIMEOUT_NS;
    for (int tries = 1, failures = 0;; tries++) {
        int64_t held_before = hold->held_ns;
        snapshot->walk.is_last_try = failures == MAX_FAILURES - 1;
        HoldResult result = hold_attempt(hold);
        if (result == HOLD_TARGET_ENDED) {
            access_set_no_such_process(pid, error);
            return false;
        }
        if (result == HOLD_KEPT && snapshot->result == WALK_DONE) {
            if (tries > 1)
                profile_add_note(
                    profile,
                    "It took %d tries to find the heap at rest, and the time held is their sum.",
                    tries);
            return true;
        }
        if (result == HOLD_KEPT && snapshot->result == WALK_FAILED && ++failures == MAX_FAILURES)
            return fail(error, pid, snapshot->walk.failure);
        if (tries > MAX_FAILURES && clock_now() > deadline)
            return give_up(hold, tries, error);
        g_usleep((gulong)(MIN_REST_US * tries +
                          REST_PER_HOLD * (hold->held_ns - held_before) / NS_PER_US));
    }
}

static bool add_types(const HeapSnapshot *snapshot, Profile *profile, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, snapshot->tallies);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const Tally *tally = key;
        g_autofree char *name = heap_type_name(snapshot->heap, tally->type);
        if (!name)
            return fail(error, profile->pid,
                        "has objects of no class, or the process has just ended\nIf it is still "
                        "there, its native code may have written over them.");
        heap_snapshot_add_type(profile, name, tally->count, tally->bytes);
    }
    return true;
}

static void note_other_memory(Profile *profile, const Process *process)
{
    g_autofree char *status = procfs_read("/proc/%d/status", process_live_tid(process));
    int64_t resident = status ? procfs_number(status, "RssAnon") * 1024 : 0;
    int64_t heap = profile->slack.free + profile_weight(profile);
    g_autofree char *other = g_format_size((uint64_t)MAX(resident - heap, 0));
    if (resident - heap > MAX(heap, MIN_OTHER_BYTES))
        profile_add_note(profile,
                         "At least %s of the process's own memory is outside this heap, as in "
                         "stacks or in pools that it maps for itself.",
                         other);
}

static bool fill(Profile *profile, Unwinder *unwinder, Process *process, StopMode mode,
                 GError **error)
{
    g_autoptr(Heap) heap = heap_open(unwinder_code_of(unwinder, process)->runtimes, error);
    if (!heap)
        return false;
    g_autoptr(HeapSnapshot) snapshot = g_new0(HeapSnapshot, 1);
    snapshot->heap = heap;
    snapshot->walk.notes = g_ptr_array_new();
    snapshot->tallies = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    Hold hold = {process, is_in_allocator, walk_and_tally, snapshot, .mode = mode};
    if (!retry_until_consistent(snapshot, &hold, profile, error))
        return false;
    profile->duration_ns = hold.held_ns;
    harm_note_counts(profile, &hold.stats);
    if (hold.stats.interrupts && perf_access() == PERF_ACCESS_NONE)
        harm_note_risk(profile);
    else if (hold.stats.interrupts)
        profile_add_note(profile, "Running threads could not be stopped in user code, so they were "
                                  "interrupted, which can cut a large read or write short.");
    profile->slack = snapshot->walk.slack;
    for (unsigned i = 0; i < snapshot->walk.notes->len; i++)
        profile_add_note(profile, "%s", (const char *)snapshot->walk.notes->pdata[i]);
    if (!add_types(snapshot, profile, error))
        return false;
    note_other_memory(profile, process);
    return true;
}

Profile *heap_profile(Process *process, StopMode mode, const SymbolOptions *symbols, GError **error)
{
    process_survey(process, INT64_MIN, NULL);
    g_autoptr(Profile) profile = profile_new();
    profile->origin = ORIGIN_HEAP_SNAPSHOT;
    profile->unit = UNIT_BYTES;
    profile->pid = process->pid;
    profile->program = profile_string(profile, process_name(process));
    g_autoptr(Unwinder) unwinder = unwinder_new(profile, symbols);
    return fill(profile, unwinder, process, mode, error) ? g_steal_pointer(&profile) : NULL;
}
