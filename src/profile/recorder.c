#include "profile/recorder.h"

#include <inttypes.h>
#include <jansson.h>

#include "profile/coroutine_records.h"
#include "profile/evidence_records.h"
#include "profile/process_records.h"
#include "profile/thread_records.h"
#include "profile/value_records.h"

enum {
    MAX_PENDING_SIZE = 64 * 1024,
};

typedef struct {
    const Thread *thread;
    unsigned number;
    ThreadRecordsTaken taken;
    unsigned cpu_samples_written;
    const Sample *sample;   /* NULL if the thread is absent from the newest snapshot */
    uint64_t last_snapshot; /* the last snapshot that had the thread */
} ThreadRecord;

struct Recorder {
    const Profile *profile;
    RecordingSink sink;
    GString *pending, *changes;
    bool has_begun, has_failed;
    ValueRecords *values;
    GHashTable *threads; /* ThreadRecord, by Thread */
    GPtrArray *live;     /* ThreadRecord */
    ProcessRecords *processes;
    GArray *coroutines; /* CoroutinesWritten, for each log */
    unsigned thread_count;
    uint64_t snapshot_count;
    int64_t last_time_ns;
    const char *program;
};

Recorder *recorder_new(const Profile *profile, RecordingSink sink)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .profile = profile,
        .sink = sink,
        .pending = g_string_new(NULL),
        .changes = g_string_new(NULL),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .live = g_ptr_array_new(),
        .processes = process_records_new(),
        .coroutines = g_array_new(false, true, sizeof(CoroutinesWritten)),
    };
    recorder->values = value_records_new(recorder->pending);
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    value_records_free(recorder->values);
    g_string_free(recorder->pending, true);
    g_string_free(recorder->changes, true);
    g_hash_table_unref(recorder->threads);
    g_ptr_array_unref(recorder->live);
    process_records_free(recorder->processes);
    g_array_unref(recorder->coroutines);
    g_free(recorder);
}

/* Buffers `record` as one line, and takes ownership of it. */
static void put(Recorder *recorder, json_t *record)
{
    record_append(recorder->pending, record);
}

/* Writes the header if it is not written yet, and the program's name if that has changed. */
static void write_header(Recorder *recorder)
{
    const Profile *profile = recorder->profile;
    if (!recorder->has_begun)
        put(recorder,
            json_pack("{s:s, s:i, s:i, s:s, s:s, s:I, s:I}", "format", "stackshot", "version",
                      RECORDING_VERSION, "pid", profile->pid, "origin",
                      origins.names[profile->origin], "unit", weight_units.names[profile->unit],
                      "seed", (json_int_t)profile->seed, "started_at_us",
                      (json_int_t)profile->started_at_us));
    if (profile->program != recorder->program)
        put(recorder, json_pack("[s, s]", "program", profile->program));
    recorder->program = profile->program;
    recorder->has_begun = true;
}

void recorder_add_sample(Recorder *recorder, const Thread *thread, const Sample *sample,
                         bool has_run)
{
    write_header(recorder);
    ThreadRecord *entry = g_hash_table_lookup(recorder->threads, thread);
    if (!entry) {
        entry = g_new(ThreadRecord, 1);
        *entry = (ThreadRecord){.thread = thread, .number = recorder->thread_count++};
        g_hash_table_insert(recorder->threads, (void *)thread, entry);
        put(recorder, json_pack("[s, i, i, i]", "thread", thread->pid, thread->tid, thread->part));
    }
    if (!entry->sample)
        g_ptr_array_add(recorder->live, entry);
    if (sample != entry->sample || has_run)
        g_string_append_printf(recorder->changes, ",%d,%d",
                               has_run ? (int)entry->number : ~(int)entry->number,
                               value_records_sample(recorder->values, sample));
    entry->sample = sample;
    entry->last_snapshot = recorder->snapshot_count;
}

static void write_pending(Recorder *recorder, bool flush)
{
    if (recorder->has_begun && !recorder->has_failed)
        recorder->has_failed = !recorder->sink.write(recorder->pending->str, recorder->pending->len,
                                                     flush, recorder->sink.data);
    g_string_truncate(recorder->pending, 0);
}

/* Writes what the thread has up to that time. */
static void write_history(Recorder *recorder, ThreadRecord *entry, int64_t until_ns)
{
    for (json_t *record;
         (record = thread_records_next(&entry->taken, entry->thread, entry->number, until_ns));)
        put(recorder, record);
    const GArray *cpu_samples = entry->thread->cpu_samples;
    for (; entry->cpu_samples_written < cpu_samples->len; entry->cpu_samples_written++) {
        const CpuSample *next = &g_array_index(cpu_samples, CpuSample, entry->cpu_samples_written);
        if (next->time_ns > until_ns)
            break;
        put(recorder, json_pack("[s, i, I, I, i]", "cpu", entry->number, (json_int_t)next->time_ns,
                                (json_int_t)next->weight,
                                value_records_sample(recorder->values, next->sample)));
    }
}

static void write_histories(Recorder *recorder, int64_t until_ns)
{
    for (unsigned i = 0; i < recorder->live->len; i++)
        write_history(recorder, recorder->live->pdata[i], until_ns);
    const GPtrArray *logs = recorder->profile->coroutine_logs;
    g_array_set_size(recorder->coroutines, logs->len);
    for (unsigned i = 0; i < logs->len; i++)
        coroutine_records_write(logs->pdata[i], i, until_ns,
                                &g_array_index(recorder->coroutines, CoroutinesWritten, i),
                                recorder->values, recorder->pending);
}

void recorder_add_snapshot(Recorder *recorder, const Snapshot *snapshot)
{
    write_header(recorder);
    for (unsigned i = recorder->live->len; i > 0; i--) {
        ThreadRecord *entry = recorder->live->pdata[i - 1];
        if (entry->last_snapshot == recorder->snapshot_count)
            continue;
        g_string_append_printf(recorder->changes, ",%d,null", ~(int)entry->number);
        write_history(recorder, entry, INT64_MAX);
        entry->sample = NULL;
        g_ptr_array_remove_index_fast(recorder->live, i - 1);
    }
    if (snapshot->skew_ns)
        g_string_append_printf(recorder->pending, "[\"skew\",%" PRId64 "]\n", snapshot->skew_ns);
    g_string_append_printf(
        recorder->pending, "[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%d%s]\n",
        snapshot->time_ns - recorder->last_time_ns, snapshot->pause_ns, snapshot->weight,
        snapshot->count,
        (snapshot->torn ? RECORDING_TORN : 0) | (snapshot->estimated ? RECORDING_ESTIMATED : 0),
        recorder->changes->str);
    g_string_truncate(recorder->changes, 0);
    write_histories(recorder, snapshot->time_ns);
    recorder->last_time_ns = snapshot->time_ns;
    recorder->snapshot_count++;
    if (recorder->pending->len > MAX_PENDING_SIZE)
        write_pending(recorder, false);
}

/* Takes ownership of the array `records`. */
static void put_all(Recorder *recorder, json_t *records)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        put(recorder, json_incref(json_array_get(records, i)));
    json_decref(records);
}

static void write_processes(Recorder *recorder, bool is_final)
{
    put_all(recorder, process_records_take(recorder->processes, recorder->profile, is_final));
}

static bool flush_sink(Recorder *recorder)
{
    write_pending(recorder, true);
    return !recorder->has_failed;
}

bool recorder_flush(Recorder *recorder)
{
    if (recorder->has_begun)
        write_processes(recorder, false);
    return flush_sink(recorder);
}

void recorder_drop_ended(Recorder *recorder, Profile *profile)
{
    for (unsigned i = profile->threads->len; i > 0; i--) {
        const Thread *thread = profile->threads->pdata[i - 1];
        const ThreadRecord *entry = g_hash_table_lookup(recorder->threads, thread);
        if (!thread->has_ended || !entry || entry->sample)
            continue;
        g_hash_table_remove(recorder->threads, thread);
        g_ptr_array_remove_index(profile->threads, i - 1);
    }
    process_records_drop_ended(recorder->processes, profile);
    for (unsigned i = 0; i < recorder->coroutines->len; i++)
        coroutine_records_drop(profile->coroutine_logs->pdata[i],
                               &g_array_index(recorder->coroutines, CoroutinesWritten, i));
}

void recorder_name_location(Recorder *recorder, const Location *location, const Location *named)
{
    value_records_name_location(recorder->values, location, named);
}

void recorder_name_object(Recorder *recorder, const WaitObject *object, const char *name)
{
    value_records_name_object(recorder->values, object, name);
}

void recorder_update_names(Recorder *recorder)
{
    value_records_update_names(recorder->values);
}

void recorder_forget(Recorder *recorder, const void *value)
{
    value_records_forget(recorder->values, value);
}

static void write_counts(Recorder *recorder)
{
    const Profile *profile = recorder->profile;
    for (unsigned i = 0; i < profile->call_counts->len; i++) {
        const CallCount *calls = &g_array_index(profile->call_counts, CallCount, i);
        put(recorder,
            json_pack("[s, i, I, b, b]", "calls",
                      value_records_location(recorder->values, calls->entry),
                      (json_int_t)calls->count, calls->is_partial, calls->may_be_inlined));
    }
    if (profile->origin == ORIGIN_HEAP_SNAPSHOT)
        put(recorder,
            json_pack("[s, I, I, I]", "slack", (json_int_t)profile->slack.free,
                      (json_int_t)profile->slack.cached, (json_int_t)profile->slack.fragmented));
}

bool recorder_finish(Recorder *recorder)
{
    const Profile *profile = recorder->profile;
    if (!recorder->has_begun)
        return true;
    write_header(recorder);
    write_histories(recorder, INT64_MAX);
    recorder_update_names(recorder);
    write_processes(recorder, true);
    write_counts(recorder);
    if (profile->evidence)
        put_all(recorder, evidence_records(profile->evidence));
    for (unsigned i = 0; i < profile->notes->len; i++)
        put(recorder, json_pack("[s, s]", "note", profile->notes->pdata[i]));
    put(recorder,
        json_pack("[s, {s:I, s:s*, s:i, s:b, s:I, s:I, s:I, s:I, s:o*}]", "end", "duration_ns",
                  (json_int_t)profile->duration_ns, "signal", profile->fatal_signal, "signal_tid",
                  profile->fatal_tid, "exited", profile->target_ended, "young_collections",
                  (json_int_t)profile->young_collections, "old_collections",
                  (json_int_t)profile->old_collections, "longest_collection_ns",
                  (json_int_t)profile->longest_collection_ns, "longest_safepoint_ns",
                  (json_int_t)profile->longest_safepoint_ns, "total_unknown",
                  profile->total_unknown ? json_true() : NULL));
    return flush_sink(recorder);
}
