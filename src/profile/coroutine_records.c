#include "profile/coroutine_records.h"

#include <inttypes.h>

enum {
    MAX_LINE_SIZE = 64 * 1024, /* a read with more changes takes several records */
};

static void append_change(GString *line, const CoroutineChange *change, ValueRecords *values)
{
    g_string_append_printf(line, ",[%" PRIu64, change->id);
    if (change->sample) {
        int sample = value_records_sample(values, change->sample);
        int creator = change->creator ? value_records_location(values, change->creator) : -1;
        g_string_append_printf(line, ",%d,%d,%" PRIu64 ",%d,%d", sample, creator, change->object,
                               change->tid, change->is_internal);
    }
    g_string_append_c(line, ']');
}

static const CoroutineChange *next_change(const CoroutineLog *log, const CoroutinesWritten *written,
                                          int64_t until_ns)
{
    const CoroutineChange *changes = (const CoroutineChange *)log->changes->data;
    return written->changes < log->changes->len && changes[written->changes].time_ns <= until_ns
               ? &changes[written->changes]
               : NULL;
}

void coroutine_records_write(const CoroutineLog *log, unsigned number, int64_t until_ns,
                             CoroutinesWritten *written, ValueRecords *values, GString *lines)
{
    while (written->reads < log->reads->len) {
        CoroutineRead read = g_array_index(log->reads, CoroutineRead, written->reads);
        if (read.time_ns > until_ns)
            return;
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_printf(line, "[\"coroutines\",%u,%d,%u,%u,%" PRId64 ",%" PRId64, number, log->pid,
                        log->part, log->max_running, read.time_ns, read.oldest_ns);
        for (; next_change(log, written, read.time_ns) && line->len < MAX_LINE_SIZE;
             written->changes++)
            append_change(line, next_change(log, written, read.time_ns), values);
        g_string_append_printf(lines, "%s]\n", line->str);
        written->reads += !next_change(log, written, read.time_ns);
    }
}

void coroutine_records_drop(CoroutineLog *log, CoroutinesWritten *written)
{
    g_array_remove_range(log->reads, 0, written->reads);
    g_array_remove_range(log->changes, 0, written->changes);
    *written = (CoroutinesWritten){0};
}
