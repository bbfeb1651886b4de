#include "sampler/prune.h"

#include "sampler/task_record.h"

static void keep_wait_of(GHashTable *kept, const Sample *sample)
{
    if (sample)
        g_hash_table_add(kept, (void *)sample->wait);
}

static void keep_last_span(GHashTable *kept, Thread *thread)
{
    if (thread->spans->len == 0)
        return;
    g_array_remove_range(thread->spans, 0, thread->spans->len - 1);
    keep_wait_of(kept, g_array_index(thread->spans, Span, 0).sample);
}

static void keep_waits_of_tasks(GHashTable *kept, const Process *process)
{
    for (unsigned i = 0; i < process->tasks->len; i++) {
        const TaskRecord *record = ((const Task *)process->tasks->pdata[i])->user_data;
        if (!record)
            continue;
        keep_wait_of(kept, record->sample);
        keep_wait_of(kept, record->pending.sample);
        g_hash_table_add(kept, (void *)record->wait_state.wait);
        g_hash_table_add(kept, (void *)record->last_wait.wait);
    }
}

/* /proc does not list threads, but finds one by its ID. */
static bool has_ended(const Holder *holder)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", holder->tid ? holder->tid : holder->pid);
    return !g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Any other wait may well come again, and would then be written to the recording again. */
static bool is_obsolete(const Wait *wait, void *kept)
{
    if (g_hash_table_contains(kept, wait))
        return false;
    for (unsigned i = 0; i < wait->holder_count; i++)
        if (has_ended(&wait->holders[i]))
            return true;
    return false;
}

void prune_history(Profile *profile, const Target *target, Recorder *recorder)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->threads->len; i++)
        keep_last_span(kept, profile->threads->pdata[i]);
    for (unsigned i = 0; i < target->processes->len; i++)
        keep_waits_of_tasks(kept, target->processes->pdata[i]);
    g_autoptr(GPtrArray) removed = profile_remove_waits(profile, is_obsolete, kept);
    for (unsigned i = 0; i < removed->len; i++)
        recorder_forget(recorder, removed->pdata[i]);
}
