#include "waits/openers.h"

#include <unistd.h>

#include "base/budget.h"
#include "base/pids.h"
#include "process/listing.h"

#define MAX_SCAN_NS (200 * NS_PER_MS)
#define MAX_TARGET_INDEX_AGE_NS NS_PER_SECOND
#define MISS_LIFETIME_NS (2 * NS_PER_SECOND)

enum {
    MAX_OPENERS_PER_LINK = 256,
};

typedef struct {
    pid_t pid, tid;
    int fd;
} Opener;

typedef struct {
    GHashTable *by_link; /* GArray of Opener */
    int64_t made_at;
    Budget budget;
    bool is_partial; /* some process refused to be listed, or the time ran out */
} Index;

struct Openers {
    const Target *target;
    Index sampled, machine;
    GHashTable *missed; /* links that even a rebuilt index found no other process for */
    int64_t missed_since;
};

static GHashTable *link_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

Openers *openers_new(const Target *target)
{
    Openers *openers = g_new(Openers, 1);
    *openers = (Openers){
        .target = target,
        .sampled.by_link = link_table_new(),
        .machine.by_link = link_table_new(),
        .missed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return openers;
}

void openers_free(Openers *openers)
{
    g_hash_table_unref(openers->sampled.by_link);
    g_hash_table_unref(openers->machine.by_link);
    g_hash_table_unref(openers->missed);
    g_free(openers);
}

static bool has_time(const Index *index)
{
    return clock_now() - index->made_at < MAX_SCAN_NS;
}

static void index_process(Index *index, pid_t pid, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", tid);
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) directory = g_dir_open(path, 0, &error);
    index->is_partial |= g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES);
    for (const char *name; directory && has_time(index) && (name = g_dir_read_name(directory));) {
        g_autofree char *link = procfs_read_link("%s/%s", path, name);
        if (!link)
            continue;
        GArray *list = g_hash_table_lookup(index->by_link, link);
        if (!list) {
            list = g_array_new(false, false, sizeof(Opener));
            g_hash_table_insert(index->by_link, g_steal_pointer(&link), list);
        }
        Opener opener = {pid, tid, (int)g_ascii_strtoll(name, NULL, 10)};
        if (list->len < MAX_OPENERS_PER_LINK)
            g_array_append_val(list, opener);
    }
}

static void index_target(Index *index, const Target *target)
{
    for (unsigned i = 0; i < target->processes->len; i++) {
        const Process *process = target->processes->pdata[i];
        index_process(index, process->pid, process_live_tid(process));
    }
}

static void index_machine(Index *index)
{
    g_autoptr(GDir) directory = g_dir_open("/proc", 0, NULL);
    for (const char *name; directory && has_time(index) && (name = g_dir_read_name(directory));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && pid != getpid())
            index_process(index, pid, pid);
    }
}

static bool rebuild(Openers *openers, Index *index)
{
    if (!budget_allows(&index->budget))
        return false;
    index->made_at = clock_now();
    g_hash_table_remove_all(index->by_link);
    index->is_partial = false;
    if (index == &openers->sampled)
        index_target(index, openers->target);
    else
        index_machine(index);
    index->is_partial |= !has_time(index);
    budget_charge(&index->budget, index->made_at);
    return true;
}

/* Adds matches to `pids`. Returns whether it now has a process other than the waiter's. */
static bool search(const Index *index, const OpenerQuery *query, unsigned max_count, GArray *pids)
{
    const GArray *list = g_hash_table_lookup(index->by_link, query->link);
    for (unsigned i = 0; list && i < list->len && pids->len < max_count; i++) {
        const Opener *opener = &g_array_index(list, Opener, i);
        g_auto(Descriptor) candidate = {0};
        if (!pids_contain(pids, opener->pid) &&
            descriptor_read(opener->tid, opener->fd, &candidate) &&
            g_str_equal(candidate.link, query->link) &&
            (!query->accepts || query->accepts(&candidate, opener->pid, query->data)))
            g_array_append_val(pids, opener->pid);
    }
    return pids->len > (unsigned)pids_contain(pids, query->waiter_pid);
}

static bool was_missed_lately(Openers *openers, const char *link)
{
    if (clock_now() - openers->missed_since > MISS_LIFETIME_NS) {
        g_hash_table_remove_all(openers->missed);
        openers->missed_since = clock_now();
    }
    return g_hash_table_contains(openers->missed, link);
}

GArray *openers_find(Openers *openers, const OpenerQuery *query, unsigned max_count)
{
    GArray *pids = pids_new();
    Index *sampled = &openers->sampled, *machine = &openers->machine;
    if (query->is_exhaustive && (machine->made_at || rebuild(openers, machine)))
        search(machine, query, max_count, pids);
    bool is_fresh =
        clock_now() - sampled->made_at > MAX_TARGET_INDEX_AGE_NS && rebuild(openers, sampled);
    if (search(sampled, query, max_count, pids) || search(machine, query, max_count, pids) ||
        was_missed_lately(openers, query->link))
        return pids;
    if (!is_fresh && rebuild(openers, sampled) && search(sampled, query, max_count, pids))
        return pids;
    if (rebuild(openers, machine) && !search(machine, query, max_count, pids))
        g_hash_table_add(openers->missed, g_strdup(query->link));
    return pids;
}

bool openers_saw_all(const Openers *openers)
{
    return openers->machine.made_at && !openers->machine.is_partial;
}
