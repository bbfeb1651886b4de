/* Reads the records of a recording that have its goroutines. */
#include "profile/coroutines.h"
#include "profile/replay_state.h"

enum {
    HEADER_FIELDS = 7,
};

static bool read_change(const Replay *replay, CoroutineLog *log, const json_t *fields,
                        int64_t time_ns)
{
    json_int_t numbers[6];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = json_integer_value(json_array_get(fields, i));
    const void *sample = NULL, *creator = NULL;
    if (numbers[0] <= 0 || numbers[3] < 0 || numbers[4] != (pid_t)numbers[4] ||
        (json_array_size(fields) > 1 &&
         (!replay_look_up(replay->samples, json_array_get(fields, 1), &sample) ||
          (numbers[2] >= 0 &&
           !replay_look_up(replay->locations, json_array_get(fields, 2), &creator)))))
        return false;
    CoroutineChange change = {time_ns,        (uint64_t)numbers[0], sample,
                              creator,        (uint64_t)numbers[3], (pid_t)numbers[4],
                              numbers[5] != 0};
    g_array_append_val(log->changes, change);
    return true;
}

/* A log can be missing from the records, if none of its reads was in the recorded window. */
static CoroutineLog *log_numbered(Replay *replay, int number, pid_t pid, unsigned part)
{
    CoroutineLog *log = g_hash_table_lookup(replay->coroutine_logs, GINT_TO_POINTER(number));
    if (!log) {
        log = profile_add_coroutine_log(replay->profile, pid);
        log->part = replay->first_part + part;
        g_hash_table_insert(replay->coroutine_logs, GINT_TO_POINTER(number), log);
    }
    return log;
}

bool replay_coroutines(Replay *replay, json_t *record)
{
    const char *tag;
    int number, pid, part, max_running;
    json_int_t time, oldest;
    if (json_unpack(record, "[s, i, i, i, i, I, I]", &tag, &number, &pid, &part, &max_running,
                    &time, &oldest) != 0 ||
        pid < 0 || part < 0 || max_running < 0 || oldest < 0 || oldest > time || time > MAX_TOTAL)
        return false;
    CoroutineLog *log = log_numbered(replay, number, pid, (unsigned)part);
    log->max_running = (unsigned)max_running;
    CoroutineRead read = {MAX(replay->start_ns + time, 0), MAX(replay->start_ns + oldest, 0)};
    int64_t last_ns = log->reads->len
                          ? g_array_index(log->reads, CoroutineRead, log->reads->len - 1).time_ns
                          : -1;
    if (read.time_ns < last_ns)
        return false;
    g_array_append_val(g_array_set_size(log->reads, log->reads->len - (read.time_ns == last_ns)),
                       read);
    for (size_t i = HEADER_FIELDS; i < json_array_size(record); i++)
        if (!read_change(replay, log, json_array_get(record, i), read.time_ns))
            return false;
    return true;
}
