#include "sampler/heap_profile.h"

#include "heap/heap.h"
#include "heap/reader.h"
#include "profile/census.h"
#include "sampler/stacks.h"
#include "target/access.h"
#include "target/clock.h"
#include "target/error.h"
#include "target/hold.h"

#define PATIENCE_NS (5 * NS_PER_SECOND)

enum {
    /* An update in mid-course is gone by the next try, and damage is not. */
    MOST_FAILURES = 4,
    REST_PER_HOLD = 4,
    LEAST_REST_US = 1000,
    TALLY_CACHE_BITS = 10,
    LEAST_OTHER_BYTES = 20 * 1000 * 1000,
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
    Tally *recent[1 << TALLY_CACHE_BITS];
} Census;

static void census_free(Census *census)
{
    g_free(census->walk.fault);
    g_ptr_array_unref(census->walk.notes);
    g_hash_table_unref(census->tallies);
    g_free(census);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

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
    Census *census = data;
    Tally **tally = &census->recent[cache_slot(type, TALLY_CACHE_BITS)];
    if (G_UNLIKELY(!*tally || (*tally)->type != type))
        *tally = find_tally(census->tallies, type);
    (*tally)->count++;
    (*tally)->bytes += (int64_t)size;
}

static void take(void *data)
{
    Census *census = data;
    g_hash_table_remove_all(census->tallies);
    memset(census->recent, 0, sizeof census->recent);
    g_ptr_array_set_size(census->walk.notes, 0);
    g_clear_pointer(&census->walk.fault, g_free);
    census->walk.slack = (HeapSlack){0};
    census->result = heap_walk(census->heap, (HeapVisitor){count_object, census}, &census->walk);
}

static bool is_ill_timed(void *data, uint64_t pc)
{
    return heap_is_allocator_code(((Census *)data)->heap, pc);
}

static bool fail(GError **error, pid_t pid, const char *fault)
{
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED, "the heap of process %d %s", pid, fault);
    return false;
}

static bool give_up(const Hold *hold, int tries, GError **error)
{
    g_autofree char *fault =
        g_strdup_printf("was in mid-update at each of %d tries, which held it for %.0f ms in "
                        "all\nTry again when it is less busy. If a thread is stuck in the "
                        "allocator or the collector, `stackshot -p` shows it.",
                        tries, (double)hold->held_ns / NS_PER_MS);
    return fail(error, hold->process->pid, fault);
}

/* Between tries the process gets several times as long to run as it was held. */
static bool take_until_sound(Census *census, Hold *hold, Profile *profile, GError **error)
{
    pid_t pid = hold->process->pid;
    int64_t deadline = clock_now() + PATIENCE_NS;
    for (int tries = 1, failures = 0;; tries++) {
        int64_t held_before = hold->held_ns;
        census->walk.is_last = failures == MOST_FAILURES - 1;
        HoldResult result = hold_attempt(hold);
        if (result == HOLD_TARGET_ENDED) {
            access_set_no_such_process(pid, error);
            return false;
        }
        if (result == HOLD_KEPT && census->result == WALK_DONE) {
            if (tries > 1)
                profile_add_note(
                    profile,
                    "It took %d tries to find the heap at rest, and the time held is their sum.",
                    tries);
            return true;
        }
        if (result == HOLD_KEPT && census->result == WALK_FAILED && ++failures == MOST_FAILURES)
            return fail(error, pid, census->walk.fault);
        if (tries > MOST_FAILURES && clock_now() > deadline)
            return give_up(hold, tries, error);
        g_usleep((gulong)(LEAST_REST_US * tries +
                          REST_PER_HOLD * (hold->held_ns - held_before) / NS_PER_US));
    }
}

static bool add_types(const Census *census, Profile *profile, GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->tallies);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const Tally *tally = key;
        g_autofree char *name = heap_type_name(census->heap, tally->type);
        if (!name)
            return fail(error, profile->pid,
                        "has objects of no class, or the process has just ended\nIf it is still "
                        "there, its native code may have written over them.");
        census_add_type(profile, name, tally->count, tally->bytes);
    }
    return true;
}

static void note_other_memory(Profile *profile, const Process *process)
{
    g_autofree char *status = procfs_read("/proc/%d/status", process_live_tid(process));
    int64_t resident = status ? procfs_number(status, "RssAnon") * 1024 : 0;
    int64_t heap = profile->slack.free + profile_weight(profile);
    g_autofree char *other = g_format_size((uint64_t)MAX(resident - heap, 0));
    if (resident - heap > MAX(heap, LEAST_OTHER_BYTES))
        profile_add_note(profile,
                         "At least %s of the process's own memory is outside this heap, as in "
                         "stacks or in pools that it maps for itself.",
                         other);
}

static bool fill(Profile *profile, Stacks *stacks, Process *process, GError **error)
{
    g_autoptr(Heap) heap = heap_open(stacks_code_of(stacks, process)->runtimes, error);
    if (!heap)
        return false;
    g_autoptr(Census) census = g_new0(Census, 1);
    census->heap = heap;
    census->walk.notes = g_ptr_array_new();
    census->tallies = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    Hold hold = {process, is_ill_timed, take, census, 0};
    if (!take_until_sound(census, &hold, profile, error))
        return false;
    profile->duration_ns = hold.held_ns;
    profile->slack = census->walk.slack;
    for (unsigned i = 0; i < census->walk.notes->len; i++)
        profile_add_note(profile, "%s", (const char *)census->walk.notes->pdata[i]);
    if (!add_types(census, profile, error))
        return false;
    note_other_memory(profile, process);
    return true;
}

Profile *heap_profile(Process *process, const SymbolOptions *symbols, GError **error)
{
    process_survey(process, INT64_MIN, NULL);
    g_autoptr(Profile) profile = profile_new();
    profile->origin = ORIGIN_CENSUS;
    profile->unit = UNIT_BYTES;
    profile->pid = process->pid;
    profile->program = profile_string(profile, process_name(process));
    g_autoptr(Stacks) stacks = stacks_new(profile, symbols);
    return fill(profile, stacks, process, error) ? g_steal_pointer(&profile) : NULL;
}
