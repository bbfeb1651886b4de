#include "profile/coroutines.h"

CoroutineLog *profile_add_coroutine_log(Profile *profile, pid_t pid)
{
    CoroutineLog *log = g_new(CoroutineLog, 1);
    *log = (CoroutineLog){.pid = pid,
                          .reads = g_array_new(false, false, sizeof(CoroutineRead)),
                          .changes = g_array_new(false, false, sizeof(CoroutineChange))};
    g_ptr_array_add(profile->coroutine_logs, log);
    return log;
}

void coroutine_log_free(CoroutineLog *log)
{
    g_array_unref(log->reads);
    g_array_unref(log->changes);
    g_free(log);
}

void coroutine_log_keep_window(CoroutineLog *log, int64_t from_ns, int64_t to_ns)
{
    history_keep_window(log->reads, from_ns, to_ns);
    history_keep_window(log->changes, INT64_MIN, to_ns);
}

void coroutine_log_restart(CoroutineLog *log)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    CoroutineChange *changes = (CoroutineChange *)log->changes->data;
    unsigned first_kept = log->changes->len;
    for (unsigned i = log->changes->len; i > 0; i--) {
        CoroutineChange change = changes[i - 1];
        change.time_ns = 0;
        if (g_hash_table_add(seen, GSIZE_TO_POINTER(change.id)) && change.sample)
            changes[--first_kept] = change;
    }
    g_array_remove_range(log->changes, 0, first_kept);
    g_array_set_size(log->reads, 0);
}
