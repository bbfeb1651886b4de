#include "process/target.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "process/access.h"

enum {
    REST_PER_LISTING = 50, /* so listing a selection takes at most 2% of the time */
};

static void add_process(Target *target, Process *process)
{
    g_ptr_array_add(target->processes, process);
    g_hash_table_add(target->known_pids, GINT_TO_POINTER(process->pid));
}

static void note_skipped(Target *target, const GError *error)
{
    size_t cause_length = strcspn(error->message, "\n");
    g_ptr_array_add(target->skipped, g_strndup(error->message, cause_length));
}

static Target *target_new_empty(void)
{
    Target *target = g_new(Target, 1);
    *target = (Target){
        .exit_fd = -1,
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free),
        .skipped = g_ptr_array_new_with_free_func(g_free),
        .crashed = g_ptr_array_new_with_free_func(g_free),
        .known_pids = g_hash_table_new(NULL, NULL),
    };
    return target;
}

Target *target_of_process(Process *process)
{
    Target *target = target_new_empty();
    target->pid = process->pid;
    add_process(target, process);
    return target;
}

static void set_descendants(Target *target, bool with_descendants)
{
    target->with_descendants = target->may_grow = target->has_all_children = with_descendants;
    /* `stackshot -p $$ --children` must not sample itself. */
    g_hash_table_add(target->known_pids, GINT_TO_POINTER(getpid()));
    if (with_descendants && !g_file_test("/proc/thread-self/children", G_FILE_TEST_EXISTS))
        g_ptr_array_add(target->skipped,
                        g_strdup("descendants, as this kernel lacks CONFIG_PROC_CHILDREN"));
}

Target *target_new(pid_t id, bool with_descendants, GError **error)
{
    procfs_reserve_descriptors();
    pid_t pid = access_resolve_pid(id, error);
    Process *process = pid ? process_new(pid, error) : NULL;
    if (!process)
        return NULL;
    Target *target = target_of_process(process);
    target->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    set_descendants(target, with_descendants);
    return target;
}

/* Does nothing for a process that was added or refused before. */
static bool add_by_id(Target *target, pid_t pid, bool skips_traced, GError **error)
{
    if (g_hash_table_contains(target->known_pids, GINT_TO_POINTER(pid)))
        return true;
    Process *process =
        !skips_traced || access_check_untraced(pid, error) ? process_new(pid, error) : NULL;
    if (!process) {
        if (!g_error_matches(*error, TARGET_ERROR, TARGET_ERROR_ENDED))
            g_hash_table_add(target->known_pids, GINT_TO_POINTER(pid));
        return false;
    }
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd >= 0 && procfs_may_keep(pidfd))
        process->pidfd = pidfd;
    else if (pidfd >= 0)
        close(pidfd);
    add_process(target, process);
    return true;
}

/* Returns the error of the first that was skipped, or NULL. */
static GError *add_members(Target *target, const GArray *ids, bool skips_traced)
{
    GError *first_error = NULL;
    for (unsigned i = 0; i < ids->len; i++) {
        g_autoptr(GError) error = NULL;
        pid_t pid = access_resolve_pid(g_array_index(ids, pid_t, i), &error);
        if (pid && add_by_id(target, pid, skips_traced, &error))
            continue;
        note_skipped(target, error);
        if (!first_error)
            first_error = g_steal_pointer(&error);
    }
    return first_error;
}

Target *target_new_group(const GArray *ids, const GroupOptions *options, GError **error)
{
    procfs_reserve_descriptors();
    g_autoptr(Target) target = target_new_empty();
    g_autoptr(GError) first_error = add_members(target, ids, options->skips_traced);
    if (target->processes->len == 0) {
        g_propagate_error(error, g_steal_pointer(&first_error));
        return NULL;
    }
    target->pid = ((const Process *)target->processes->pdata[0])->pid;
    target->is_group = true;
    set_descendants(target, options->with_descendants);
    if (options->selection && selection_may_grow(options->selection)) {
        target->selection = options->selection;
        target->may_grow = true;
        target->has_all_children |= selection_has_children(options->selection);
    }
    return g_steal_pointer(&target);
}

void target_free(Target *target)
{
    if (target->exit_fd >= 0)
        close(target->exit_fd);
    g_ptr_array_unref(target->processes);
    g_ptr_array_unref(target->skipped);
    g_ptr_array_unref(target->crashed);
    g_hash_table_unref(target->known_pids);
    g_free(target);
}

static void add_all(Target *target, const GArray *pids)
{
    for (unsigned i = 0; i < pids->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!add_by_id(target, g_array_index(pids, pid_t, i), false, &error) &&
            !g_error_matches(error, TARGET_ERROR, TARGET_ERROR_ENDED))
            note_skipped(target, error);
    }
}

static void add_children(Target *target, Process *parent)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(unsigned));
    process_list_new_children(parent, pids);
    add_all(target, pids);
}

void target_add_newcomers(Target *target)
{
    int64_t start = clock_now();
    if (!target->selection || start < target->next_listing_ns)
        return;
    g_autoptr(GArray) pids = selection_list(target->selection);
    target->next_listing_ns = start + REST_PER_LISTING * (clock_now() - start);
    add_all(target, pids);
}

static void note_any_crash(Target *target, const Process *process)
{
    Crash crash =
        process->crash.dumps_core ? process->crash : crash_of_ended(process->pid, process->pidfd);
    if (!crash_has_happened(&crash))
        return;
    g_autofree char *signal = crash_describe_signal(&crash);
    g_ptr_array_add(target->crashed,
                    g_strdup_printf("Process %d (%s) crashed with %s%s.", process->pid,
                                    process_name(process), signal,
                                    crash.dumps_core ? ", and was left alone to dump core" : ""));
}

bool target_has_first(const Target *target)
{
    return ((const Process *)target->processes->pdata[0])->pid == target->pid;
}

void target_note_last_crashes(Target *target)
{
    for (unsigned i = target_has_first(target); i < target->processes->len; i++)
        note_any_crash(target, target->processes->pdata[i]);
}

static void drop(Target *target, unsigned index)
{
    const Process *process = target->processes->pdata[index];
    note_any_crash(target, process);
    /* One that is dumping core stays known, so that it is not found again. */
    if (!process->crash.dumps_core)
        g_hash_table_remove(target->known_pids, GINT_TO_POINTER(process->pid));
    target->ended_queued_ns += process->queued_ns;
    g_ptr_array_remove_index(target->processes, index);
}

static bool survey_one(Target *target, Process *process, int64_t dormant_before)
{
    g_autoptr(GError) error = NULL;
    bool is_alive = process_survey(process, dormant_before, &error);
    if (is_alive && target->with_descendants)
        add_children(target, process);
    if (error)
        note_skipped(target, error);
    return is_alive;
}

bool target_survey(Target *target, int64_t dormant_before)
{
    bool has_first = survey_one(target, target->processes->pdata[0], dormant_before);
    if (!has_first && !target->is_group)
        return false;
    if (!has_first) { /* its successor may have started since the last listing */
        target->next_listing_ns = 0;
        target_add_newcomers(target);
    }
    /* Children are appended, so this loop also reaches them and their descendants. */
    for (unsigned i = 1; i < target->processes->len;) {
        if (survey_one(target, target->processes->pdata[i], dormant_before))
            i++;
        else
            drop(target, i);
    }
    if (has_first || target->processes->len == 1)
        return has_first;
    drop(target, 0);
    return true;
}

Process *target_process(const Target *target, pid_t pid)
{
    for (unsigned i = 0; i < target->processes->len; i++)
        if (((Process *)target->processes->pdata[i])->pid == pid)
            return target->processes->pdata[i];
    return NULL;
}

Crash target_crash(const Target *target)
{
    const Process *process = target->processes->pdata[0];
    if (!target_has_first(target))
        return (Crash){0};
    return process->dump || process->crash.dumps_core
               ? process->crash
               : crash_of_ended(target->pid, target->is_group ? process->pidfd : target->exit_fd);
}
