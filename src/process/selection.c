#include "process/selection.h"

#include "base/error.h"
#include "process/access.h"
#include "process/cgroup.h"
#include "process/cgroup_tree.h"
#include "process/listing.h"
#include "process/ports.h"
#include "process/procfs.h"

typedef struct {
    SelectorKind kind;
    unsigned number;
    char *text;
    /* These are set by selection_resolve. */
    pid_t pid;
    uint64_t start_ticks; /* tells that process from a later one with its ID */
    char *directory;      /* of a cgroup or unit; a restart makes it again in the same place */
} Selector;

struct Selection {
    GArray *selectors;
};

static Selector *selector_at(const Selection *selection, unsigned index)
{
    return &g_array_index(selection->selectors, Selector, index);
}

static void selector_clear(void *data)
{
    Selector *selector = data;
    g_free(selector->text);
    g_free(selector->directory);
}

Selection *selection_new(void)
{
    Selection *selection = g_new(Selection, 1);
    selection->selectors = g_array_new(false, false, sizeof(Selector));
    g_array_set_clear_func(selection->selectors, selector_clear);
    return selection;
}

void selection_free(Selection *selection)
{
    g_array_unref(selection->selectors);
    g_free(selection);
}

void selection_add(Selection *selection, SelectorKind kind, unsigned number, const char *text)
{
    Selector selector = {.kind = kind, .number = number, .text = g_strdup(text)};
    g_array_append_val(selection->selectors, selector);
}

static unsigned count_of_kind(const Selection *selection, SelectorKind kind)
{
    unsigned count = 0;
    for (unsigned i = 0; i < selection->selectors->len; i++)
        count += selector_at(selection, i)->kind == kind;
    return count;
}

pid_t selection_only_id(const Selection *selection)
{
    return selection->selectors->len == 1 && !selection_may_grow(selection)
               ? (pid_t)selector_at(selection, 0)->number
               : 0;
}

bool selection_may_grow(const Selection *selection)
{
    return count_of_kind(selection, SELECT_ID) < selection->selectors->len;
}

bool selection_has_children(const Selection *selection)
{
    return count_of_kind(selection, SELECT_UNIT) + count_of_kind(selection, SELECT_CGROUP) ==
           selection->selectors->len;
}

static bool resolve(Selector *selector, GError **error)
{
    ProcStat stat;
    switch (selector->kind) {
    case SELECT_ID:
        selector->pid = access_resolve_pid((pid_t)selector->number, NULL);
        selector->start_ticks = procfs_read_stat(selector->pid, &stat) ? stat.start_ticks : 0;
        return true;
    case SELECT_UNIT:
        selector->directory = cgroup_find_unit(selector->text, CGROUP_MOUNT, error);
        return selector->directory != NULL;
    case SELECT_CGROUP:
        selector->directory = cgroup_find(selector->text, CGROUP_MOUNT, error);
        return selector->directory != NULL;
    default:
        return true;
    }
}

static bool add_candidates(const Selector *selector, GArray *pids, GError **error)
{
    ProcStat stat;
    switch (selector->kind) {
    case SELECT_ID:
        if (procfs_read_stat(selector->pid, &stat) && stat.start_ticks == selector->start_ticks)
            g_array_append_val(pids, selector->pid);
        return true;
    case SELECT_NAME:
        return listing_add_named(selector->text, pids, error);
    case SELECT_PORT:
        return port_add_servers(selector->number, pids, error);
    default:
        cgroup_add_members(selector->directory, pids);
        return true;
    }
}

/* Appends the matches that are not `listed` yet. Returns false, with an error, if none matches. */
static bool add_matches(const Selector *selector, GArray *pids, GHashTable *listed, GError **error)
{
    g_autoptr(GArray) matches = pids_new();
    if (!add_candidates(selector, matches, error))
        return false;
    listing_keep_live(matches);
    listing_sort_by_age(matches);
    for (unsigned i = 0; i < matches->len; i++)
        if (g_hash_table_add(listed, GINT_TO_POINTER(g_array_index(matches, pid_t, i))))
            g_array_append_val(pids, g_array_index(matches, pid_t, i));
    if (matches->len == 0)
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_ENDED,
                    "%s has no process to sample\nStart the service first. From inside a "
                    "container, the processes outside it cannot be seen.",
                    selector->text ? selector->text : "the port");
    return matches->len > 0;
}

GArray *selection_resolve(Selection *selection, GError **error)
{
    g_autoptr(GArray) pids = pids_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < selection->selectors->len; i++) {
        Selector *selector = selector_at(selection, i);
        if (!resolve(selector, error))
            return NULL;
        if (selector->kind == SELECT_ID)
            g_array_append_val(pids, selector->number);
        else if (!add_matches(selector, pids, listed, error))
            return NULL;
    }
    return g_steal_pointer(&pids);
}

GArray *selection_list(const Selection *selection)
{
    GArray *pids = pids_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < selection->selectors->len; i++)
        add_matches(selector_at(selection, i), pids, listed, NULL);
    return pids;
}
