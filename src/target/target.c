#include "target/target.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/access.h"
#include "target/error.h"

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

Target *target_of_process(Process *process)
{
    Target *target = g_new(Target, 1);
    *target = (Target){
        .pid = process->pid,
        .exit_fd = -1,
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free),
        .skipped = g_ptr_array_new_with_free_func(g_free),
        .known_pids = g_hash_table_new(NULL, NULL),
    };
    add_process(target, process);
    return target;
}

Target *target_new(pid_t id, bool with_descendants, GError **error)
{
    procfs_reserve_descriptors();
    pid_t pid = access_resolve_pid(id, error);
    Process *process = pid && access_check_untraced(pid, error) ? process_new(pid, error) : NULL;
    if (!process)
        return NULL;
    Target *target = target_of_process(process);
    target->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    target->with_descendants = with_descendants;
    /* `stackshot -p $$ --children` must not sample itself. */
    g_hash_table_add(target->known_pids, GINT_TO_POINTER(getpid()));
    if (with_descendants && !g_file_test("/proc/thread-self/children", G_FILE_TEST_EXISTS))
        g_ptr_array_add(target->skipped,
                        g_strdup("descendants, as this kernel lacks CONFIG_PROC_CHILDREN"));
    return target;
}

void target_free(Target *target)
{
    if (target->exit_fd >= 0)
        close(target->exit_fd);
    g_ptr_array_unref(target->processes);
    g_ptr_array_unref(target->skipped);
    g_hash_table_unref(target->known_pids);
    g_free(target);
}

static void add_child(Target *target, pid_t pid)
{
    if (g_hash_table_contains(target->known_pids, GINT_TO_POINTER(pid)))
        return;
    g_autoptr(GError) error = NULL;
    Process *child = process_new(pid, &error);
    if (child) {
        add_process(target, child);
    } else if (!g_error_matches(error, TARGET_ERROR, TARGET_ERROR_ENDED)) {
        note_skipped(target, error);
        g_hash_table_add(target->known_pids, GINT_TO_POINTER(pid));
    }
}

static void add_children(Target *target, Process *parent)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(unsigned));
    process_list_new_children(parent, pids);
    for (unsigned i = 0; i < pids->len; i++)
        add_child(target, (pid_t)g_array_index(pids, unsigned, i));
}

bool target_survey(Target *target, int64_t dormant_before)
{
    /* Children are appended, so the loop reaches them and their own. */
    for (unsigned i = 0; i < target->processes->len;) {
        Process *process = target->processes->pdata[i];
        g_autoptr(GError) error = NULL;
        if (process_survey(process, dormant_before, &error)) {
            if (target->with_descendants)
                add_children(target, process);
            i++;
            continue;
        }
        if (error)
            note_skipped(target, error);
        if (i == 0)
            return false;
        g_hash_table_remove(target->known_pids, GINT_TO_POINTER(process->pid));
        g_ptr_array_remove_index(target->processes, i);
    }
    return true;
}

Process *target_process(const Target *target, pid_t pid)
{
    for (unsigned i = 0; i < target->processes->len; i++)
        if (((Process *)target->processes->pdata[i])->pid == pid)
            return target->processes->pdata[i];
    return NULL;
}
