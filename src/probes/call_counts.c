#include "probes/call_counts.h"

#include <string.h>

#include "base/budget.h"
#include "base/error.h"
#include "perf/breakpoint.h"
#include "perf/counter.h"
#include "probes/function_lookup.h"
#include "runtimes/mono/mono.h"

typedef struct {
    RawFrame frame;
    pid_t pid;
    Counter counter;
    uint64_t count; /* once the counter is closed */
    bool is_late;
} Site;

/* One exec of a program. The processes that it forks inherit its breakpoints. */
typedef struct {
    GHashTable *addresses; /* that are being counted */
    unsigned pass;         /* the search pass that last visited it */
    unsigned map_version;
} Image;

struct CallCounts {
    Profile *profile;
    Target *target;
    Unwinder *unwinder;
    const GPtrArray *names;
    GHashTable *found;  /* the set of `names` that have been found */
    GHashTable *images; /* Image, by identity */
    GArray *sites;
    unsigned pass;
    bool is_late;
    Budget budget;
};

static void image_free(void *image)
{
    g_hash_table_unref(((Image *)image)->addresses);
    g_free(image);
}

CallCounts *call_counts_new(Profile *profile, Target *target, Unwinder *unwinder,
                            const GPtrArray *names)
{
    CallCounts *counts = g_new(CallCounts, 1);
    *counts = (CallCounts){
        .profile = profile,
        .target = target,
        .unwinder = unwinder,
        .names = names,
        .found = g_hash_table_new(NULL, NULL),
        .images = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, image_free),
        .sites = g_array_new(false, false, sizeof(Site)),
    };
    return counts;
}

static Site *site_at(const CallCounts *counts, unsigned index)
{
    return &g_array_index(counts->sites, Site, index);
}

void call_counts_free(CallCounts *counts)
{
    for (unsigned i = 0; i < counts->sites->len; i++)
        counter_close(&site_at(counts, i)->counter);
    g_array_unref(counts->sites);
    g_hash_table_unref(counts->images);
    g_hash_table_unref(counts->found);
    g_free(counts);
}

static const char *why_uncountable(const ProcessCode *code, const FunctionEntry *entry)
{
    if (entry->is_indirect)
        return "it stands for code that is picked for the CPU, and that other functions "
               "share";
    return function_starts_with_loop(code, &entry->frame)
               ? "a loop begins at its first instruction, so each round would pass for a call"
               : NULL;
}

static bool check_entries(const ProcessCode *code, const char *name, const GArray *entries,
                          unsigned free_breakpoints, GError **error)
{
    for (unsigned i = 0; i < entries->len; i++) {
        const char *reason = why_uncountable(code, &g_array_index(entries, FunctionEntry, i));
        if (reason) {
            g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                        "%s cannot be counted: %s\nCount a function that calls it.", name, reason);
            return false;
        }
    }
    if (entries->len > free_breakpoints)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "%s matches %u pieces of code, and the CPU can count %u more\n"
                    "Give its whole name as a report shows it, or NAME@MODULE, or count fewer "
                    "functions at a time.",
                    name, entries->len, free_breakpoints);
    return entries->len <= free_breakpoints;
}

static bool count_in(CallCounts *counts, const Process *process, const GArray *entries,
                     GError **error)
{
    for (unsigned i = 0; i < entries->len; i++) {
        Site site = {.frame = g_array_index(entries, FunctionEntry, i).frame,
                     .pid = process->pid,
                     .is_late = counts->is_late};
        if (!counter_open(&site.counter, process->pid, site.frame.pc, counts->target->may_grow,
                          error))
            return false;
        g_array_append_val(counts->sites, site);
    }
    return true;
}

static bool is_of_image(const Process *process, const char *identity)
{
    g_autofree char *own = procfs_image_identity(process_live_tid(process));
    return g_strcmp0(own, identity) == 0;
}

static void drop_already_counted(GArray *entries, const Image *image)
{
    for (unsigned i = entries->len; i > 0; i--)
        if (g_hash_table_contains(
                image->addresses,
                GSIZE_TO_POINTER(g_array_index(entries, FunctionEntry, i - 1).frame.pc)))
            g_array_remove_index(entries, i - 1);
}

static bool maps_entries(CallCounts *counts, Process *process, const GArray *entries)
{
    const RawFrame *frame = &g_array_index(entries, FunctionEntry, 0).frame;
    return address_space_place(unwinder_code_of(counts->unwinder, process)->space, frame->pc)
               .module == frame->module;
}

/* Processes that were forked earlier cannot inherit the breakpoint, so each gets its own. */
static bool count_name(CallCounts *counts, Process *process, const char *identity, const char *name,
                       GError **error)
{
    Image *image = g_hash_table_lookup(counts->images, identity);
    const ProcessCode *code = unwinder_code_of(counts->unwinder, process);
    g_autoptr(GArray) entries = function_lookup(code, name);
    if (entries->len > 0)
        g_hash_table_add(counts->found, (void *)name);
    drop_already_counted(entries, image);
    if (entries->len == 0)
        return true;
    if (!check_entries(code, name, entries, MAX_BREAKPOINTS - g_hash_table_size(image->addresses),
                       error))
        return false;
    for (unsigned i = 0; i < entries->len; i++)
        g_hash_table_add(image->addresses,
                         GSIZE_TO_POINTER(g_array_index(entries, FunctionEntry, i).frame.pc));
    const GPtrArray *processes = counts->target->processes;
    for (unsigned i = 0; i < processes->len; i++)
        if (is_of_image(processes->pdata[i], identity) &&
            maps_entries(counts, processes->pdata[i], entries) &&
            !count_in(counts, processes->pdata[i], entries, error))
            return false;
    return true;
}

static bool may_compile(CallCounts *counts, Process *process)
{
    const Runtimes *runtimes = unwinder_code_of(counts->unwinder, process)->runtimes;
    return runtimes_may_compile(runtimes) ||
           (g_hash_table_size(counts->found) < counts->names->len &&
            mono_is_present(runtimes_host(runtimes)));
}

/* Closes the counters of unloaded functions, since other code may be loaded at the same address. */
static void close_unloaded(CallCounts *counts, Process *process, Image *image)
{
    AddressSpace *space = unwinder_code_of(counts->unwinder, process)->space;
    for (unsigned i = 0; i < counts->sites->len; i++) {
        Site *site = site_at(counts, i);
        if (site->pid != process->pid || !site->counter.fds ||
            !g_hash_table_contains(image->addresses, GSIZE_TO_POINTER(site->frame.pc)) ||
            address_space_place(space, site->frame.pc).module == site->frame.module)
            continue;
        site->count = counter_close(&site->counter);
        g_hash_table_remove(image->addresses, GSIZE_TO_POINTER(site->frame.pc));
        profile_add_note(counts->profile,
                         "A counted function was unloaded. Until the next snapshot, calls of code "
                         "that took its place were counted with its own.");
    }
}

static bool search_process(CallCounts *counts, Process *process, GError **error)
{
    g_autofree char *identity = procfs_image_identity(process_live_tid(process));
    if (!identity)
        return true;
    Image *image = g_hash_table_lookup(counts->images, identity);
    if (!image) {
        image = g_new0(Image, 1);
        image->addresses = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(counts->images, g_strdup(identity), image);
    }
    bool is_unchanged = image->map_version == process->map_version && !may_compile(counts, process);
    if (image->pass == counts->pass || is_unchanged)
        return true;
    close_unloaded(counts, process, image);
    image->pass = counts->pass;
    image->map_version = process->map_version;
    for (unsigned i = 0; i < counts->names->len; i++)
        if (!count_name(counts, process, identity, counts->names->pdata[i], error))
            return false;
    return true;
}

/* Counters are started only once all are open, so that their counts cover the same time. */
static bool search(CallCounts *counts, GError **error)
{
    unsigned first = counts->sites->len;
    bool has_succeeded = true;
    counts->pass++;
    for (unsigned i = 0; has_succeeded && i < counts->target->processes->len; i++)
        has_succeeded = search_process(counts, counts->target->processes->pdata[i], error);
    for (unsigned i = first; i < counts->sites->len; i++)
        counter_start(&site_at(counts, i)->counter);
    return has_succeeded;
}

#define NOT_FOUND_REMEDY                                                                           \
    "Check the name in a report. One that is stripped, or inlined everywhere, cannot be counted."

bool call_counts_begin(CallCounts *counts, bool is_late, GError **error)
{
    counts->is_late = is_late;
    if (!search(counts, error))
        return false;
    counts->is_late = true;
    if (counts->profile->origin == ORIGIN_LAUNCHED ||
        may_compile(counts, counts->target->processes->pdata[0]))
        return true;
    for (unsigned i = 0; i < counts->names->len; i++) {
        if (!g_hash_table_contains(counts->found, counts->names->pdata[i])) {
            g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                        "process %d has no function %s\n" NOT_FOUND_REMEDY, counts->target->pid,
                        (const char *)counts->names->pdata[i]);
            return false;
        }
    }
    return true;
}

void call_counts_update(CallCounts *counts)
{
    if (!budget_allows(&counts->budget))
        return;
    g_autoptr(GError) error = NULL;
    int64_t start = clock_now();
    if (!search(counts, &error))
        profile_add_note(counts->profile, "Some calls were not counted: %.*s.",
                         (int)strcspn(error->message, "\n"), error->message);
    budget_charge(&counts->budget, start);
}

static void note_cost(Profile *profile, uint64_t hits)
{
    double each = (double)breakpoint_measure_hit_ns(), all = each * (double)hits;
    if (all > 0)
        profile_add_note(profile,
                         "Counting cost the process about %.1f µs a call: %.1f ms of CPU time in "
                         "%.2f s. Total and Self include that, and Per call does not.",
                         each / NS_PER_US, all / NS_PER_MS,
                         (double)profile->duration_ns / NS_PER_SECOND);
}

/* A fork inherits the breakpoints, but an exec ends them. */
static void note_children(const CallCounts *counts)
{
    ProcStat stat;
    if (counts->target->has_all_children &&
        (g_hash_table_size(counts->images) > 1 || !procfs_read_stat(counts->target->pid, &stat) ||
         stat.has_had_children))
        profile_add_note(counts->profile,
                         "In a program that a child executes, calls are counted only from the "
                         "first snapshot that finds it, so a brief one's are missing.");
}

void call_counts_end(CallCounts *counts, Locations *locations)
{
    Profile *profile = counts->profile;
    uint64_t hits = 0;
    for (unsigned i = 0; i < counts->sites->len; i++) {
        Site *site = site_at(counts, i);
        site->count += counter_close(&site->counter);
        CallCount calls = {locations_intern(locations, &site->frame), site->count,
                           site->is_late || site->counter.is_partial, false};
        g_array_append_val(profile->call_counts, calls);
        hits += calls.count;
        if (calls.is_partial)
            profile_add_note(
                profile, "A count marked ≥ lacks the first calls: its code was loaded, compiled or "
                         "executed, or its threads were born, before it could be set up.");
    }
    note_cost(profile, hits);
    note_children(counts);
    for (unsigned i = 0; i < counts->names->len; i++)
        if (!g_hash_table_contains(counts->found, counts->names->pdata[i]))
            profile_add_note(profile, "No function %s was found to count. " NOT_FOUND_REMEDY,
                             (const char *)counts->names->pdata[i]);
}

void call_counts_describe(const CallCounts *counts)
{
    for (unsigned i = 0; i < counts->profile->call_counts->len; i++)
        g_array_index(counts->profile->call_counts, CallCount, i).may_be_inlined =
            function_may_be_inlined(&site_at(counts, i)->frame);
}
