#include "base/units.h"
#include "profile/coroutines.h"
#include "profile/evidence_records.h"
#include "profile/recorder.h"
#include "profile/replay_state.h"
#include "profile/shifts.h"

enum {
    MAX_SNAPSHOTS = 100000000,
    MAX_PARTS = 65536,
    SNAPSHOT_FIELDS = 5,
};

/* The year 9000. */
#define MAX_UNIX_TIME_US INT64_C(221845392000000000)

static void track_clear(void *data)
{
    g_clear_pointer(&((Track *)data)->shifts, g_array_unref);
}

Replay *replay_new(Profile *profile)
{
    Replay *replay = g_new(Replay, 1);
    bool is_first = profile->snapshots->len == 0;
    /* Evidence is from the end of one recording, so merged ones have none. */
    g_clear_pointer(&profile->evidence, evidence_free);
    profile->period = 0;
    *replay = (Replay){
        .profile = profile,
        .locations = g_ptr_array_new(),
        .stacks = g_ptr_array_new(),
        .objects = g_ptr_array_new(),
        .waits = g_ptr_array_new(),
        .commands = g_ptr_array_new(),
        .samples = g_ptr_array_new(),
        .depths = g_array_new(false, false, sizeof(unsigned)),
        .tracks = g_array_new(false, false, sizeof(Track)),
        .coroutine_logs = g_hash_table_new(NULL, NULL),
        .first_part = is_first ? 0 : profile->part_count,
        .first_process = profile->processes->len,
        .start_ns = profile->duration_ns,
        .time_ns = profile->duration_ns,
    };
    g_array_set_clear_func(replay->tracks, track_clear);
    return replay;
}

void replay_free(Replay *replay)
{
    g_ptr_array_unref(replay->locations);
    g_ptr_array_unref(replay->stacks);
    g_ptr_array_unref(replay->objects);
    g_ptr_array_unref(replay->waits);
    g_ptr_array_unref(replay->commands);
    g_ptr_array_unref(replay->samples);
    g_array_unref(replay->depths);
    g_array_unref(replay->tracks);
    g_hash_table_unref(replay->coroutine_logs);
    g_free(replay->unknown);
    g_free(replay);
}

static char *describe_failure(const Replay *replay)
{
    if (replay->unknown)
        return g_strdup_printf("is from " REPLAY_NEWER
                               ": line %u has the %s, which this one does not know\nRead it with "
                               "the stackshot that wrote it, or a later one.",
                               replay->line_number, replay->unknown);
    return g_strdup_printf("is damaged at line %u\nCopy it again, in binary mode.",
                           replay->line_number);
}

static char *read_header(Replay *replay, json_t *header)
{
    Profile *profile = replay->profile;
    const char *format, *origin_name, *unit_name;
    json_int_t version, seed;
    pid_t pid;
    if (json_unpack(header, "{s:s, s:I}", "format", &format, "version", &version) != 0 ||
        !g_str_equal(format, "stackshot"))
        return g_strdup(REPLAY_OTHER_JSON);
    if (version > RECORDING_VERSION)
        return g_strdup_printf("is from " REPLAY_NEWER
                               ": it has version %lld, and this one reads up to "
                               "%d\nRead it with the stackshot that wrote it, or a later one.",
                               version, RECORDING_VERSION);
    bool has_all_keys = json_unpack(header, "{s:i, s:s, s:s, s:I}", "pid", &pid, "origin",
                                    &origin_name, "unit", &unit_name, "seed", &seed) == 0;
    int origin = has_all_keys ? replay_value_named(replay, &origins, "origin", origin_name) : -1,
        unit = has_all_keys ? replay_value_named(replay, &weight_units, "unit", unit_name) : -1;
    if (origin < 0 || unit < 0 || (origin == ORIGIN_HEAP_SNAPSHOT && unit != UNIT_BYTES) ||
        (unit == UNIT_WEIGHT && origin != ORIGIN_FOLDED))
        return describe_failure(replay);
    if (replay->first_part > 0)
        return profile_can_merge(profile, (Origin)origin, (Unit)unit)
                   ? NULL
                   : g_strdup(PROFILE_CANNOT_MERGE);
    profile->pid = pid;
    profile->origin = (Origin)origin;
    profile->unit = (Unit)unit;
    profile->seed = (uint32_t)seed;
    profile->started_at_us =
        CLAMP(json_integer_value(json_object_get(header, "started_at_us")), 0, MAX_UNIX_TIME_US);
    return NULL;
}

static void create_thread(Replay *replay, Track *track)
{
    track->thread = profile_add_thread(replay->profile, track->pid, track->tid);
    track->thread->part = track->part;
    track->thread->shifts = g_steal_pointer(&track->shifts);
}

static void close_span(Replay *replay, Track *track, unsigned end)
{
    if (track->sample && end > track->first_snapshot) {
        if (!track->thread)
            create_thread(replay, track);
        thread_add_span(track->thread,
                        (Span){track->first_snapshot, end - track->first_snapshot, track->sample});
    }
    track->first_snapshot = end;
}

/* A negative `number` is the complement of the thread's, and says that the thread has not run. */
static bool read_change(Replay *replay, const json_t *number, const json_t *sample_number)
{
    json_int_t signed_number = json_integer_value(number);
    uint64_t position = (uint64_t)(signed_number < 0 ? ~signed_number : signed_number);
    unsigned index = replay->profile->snapshots->len;
    const void *sample;
    if (!json_is_integer(number) || position >= replay->tracks->len ||
        !replay_look_up(replay->samples, sample_number, &sample))
        return false;
    Track *track = &g_array_index(replay->tracks, Track, position);
    if (track->changed_at_line == replay->line_number)
        return false;
    track->changed_at_line = replay->line_number;
    close_span(replay, track, index);
    replay->live_count += (sample != NULL) - (track->sample != NULL);
    track->sample = sample;
    if (sample && !track->thread)
        create_thread(replay, track);
    if (track->thread && signed_number >= 0)
        track->thread->last_ran_in = index;
    return true;
}

static bool read_snapshot(Replay *replay, json_t *record)
{
    json_int_t delay, pause, weight, count;
    int flags;
    size_t size = json_array_size(record);
    if (json_unpack(record, "[I, I, I, I, i]", &delay, &pause, &weight, &count, &flags) != 0 ||
        (size - SNAPSHOT_FIELDS) % 2 || delay < 0 || delay > MAX_TOTAL - replay->time_ns ||
        pause < 0 || weight < 0 || count < 1)
        return false;
    for (size_t i = SNAPSHOT_FIELDS; i < size; i += 2)
        if (!read_change(replay, json_array_get(record, i), json_array_get(record, i + 1)))
            return false;
    replay->total += ((double)weight + (double)count) * MAX(replay->live_count, 1);
    if (replay->total > (double)MAX_TOTAL)
        return false;
    replay->time_ns += delay;
    profile_add_snapshot(replay->profile, (Snapshot){.time_ns = replay->time_ns,
                                                     .pause_ns = pause,
                                                     .skew_ns = replay->skew_ns,
                                                     .weight = weight,
                                                     .count = count,
                                                     .torn = flags & RECORDING_TORN,
                                                     .estimated = flags & RECORDING_ESTIMATED});
    replay->skew_ns = 0;
    return true;
}

static bool read_thread(Replay *replay, json_t *record)
{
    Track track = {0};
    const char *tag;
    if (json_unpack(record, "[s, i, i, i]", &tag, &track.pid, &track.tid, &track.part) != 0 ||
        track.part >= MAX_PARTS || track.pid < 0 || track.tid < 0)
        return false;
    track.part += replay->first_part;
    replay->profile->part_count = MAX(replay->profile->part_count, track.part + 1);
    g_array_append_val(replay->tracks, track);
    return true;
}

static bool read_end(Replay *replay, json_t *fields)
{
    Profile *profile = replay->profile;
    json_int_t duration;
    const char *signal = NULL;
    pid_t tid;
    if (json_unpack(fields, "{s:I, s?s, s:i}", "duration_ns", &duration, "signal", &signal,
                    "signal_tid", &tid) != 0 ||
        duration < 0 || duration > MAX_TOTAL - replay->start_ns)
        return false;
    profile->duration_ns = replay->start_ns + duration;
    profile->fatal_signal = profile_string(profile, signal);
    profile->fatal_tid = signal ? tid : 0;
    profile->young_collections +=
        (uint64_t)json_integer_value(json_object_get(fields, "young_collections"));
    profile->old_collections +=
        (uint64_t)json_integer_value(json_object_get(fields, "old_collections"));
    profile->longest_collection_ns =
        MAX(profile->longest_collection_ns,
            json_integer_value(json_object_get(fields, "longest_collection_ns")));
    profile->longest_safepoint_ns =
        MAX(profile->longest_safepoint_ns,
            json_integer_value(json_object_get(fields, "longest_safepoint_ns")));
    profile->target_ended = json_is_true(json_object_get(fields, "exited"));
    profile->total_unknown |= json_is_true(json_object_get(fields, "total_unknown"));
    replay->has_ended = true;
    return true;
}

static bool is_amount(json_int_t number)
{
    return number >= 0 && number <= MAX_TOTAL / MAX_PARTS;
}

static bool read_calls(Replay *replay, json_t *record)
{
    const void *entry;
    json_int_t count = json_integer_value(json_array_get(record, 2));
    if (!replay_look_up(replay->locations, json_array_get(record, 1), &entry) || !entry ||
        !is_amount(count))
        return false;
    CallCount calls = {entry, (uint64_t)count, json_is_true(json_array_get(record, 3)),
                       json_is_true(json_array_get(record, 4))};
    g_array_append_val(replay->profile->call_counts, calls);
    return true;
}

static bool read_slack(Replay *replay, json_t *record)
{
    HeapSlack *slack = &replay->profile->slack;
    int64_t *sums[] = {&slack->free, &slack->cached, &slack->fragmented};
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++) {
        json_int_t bytes = json_integer_value(json_array_get(record, i + 1));
        if (!is_amount(bytes) || *sums[i] > MAX_TOTAL)
            return false;
        *sums[i] += bytes;
    }
    return true;
}

static bool read_skew(Replay *replay, json_t *record)
{
    replay->skew_ns = json_integer_value(json_array_get(record, 1));
    return is_amount(replay->skew_ns);
}

static bool read_record(Replay *replay, json_t *record)
{
    const char *tag = json_string_value(json_array_get(record, 0));
    const char *text = json_string_value(json_array_get(record, 1));
    if (!tag)
        return read_snapshot(replay, record);
    if (g_str_equal(tag, "skew"))
        return read_skew(replay, record);
    if (g_str_equal(tag, "thread"))
        return read_thread(replay, record);
    if (g_str_equal(tag, "coroutines"))
        return replay_coroutines(replay, record);
    if (g_str_equal(tag, "calls"))
        return read_calls(replay, record);
    if (g_str_equal(tag, "slack"))
        return read_slack(replay, record);
    if (g_str_equal(tag, "end"))
        return read_end(replay, json_array_get(record, 1));
    if (text && g_str_equal(tag, "note"))
        profile_add_note(replay->profile, "%s", text);
    if (text && g_str_equal(tag, "program") && replay->first_part == 0)
        replay->profile->program = profile_string(replay->profile, text);
    return replay_definition(replay, tag, record) && replay_history(replay, tag, record) &&
           (replay->first_part > 0 || evidence_read_record(replay->profile, tag, record));
}

char *replay_line(Replay *replay, const char *line, size_t size)
{
    json_t *record = json_loadb(line, size, 0, NULL);
    char *problem = NULL;
    if (replay->line_number++ == 0)
        problem = read_header(replay, record);
    else if (json_is_object(record))
        problem =
            g_strdup("is several recordings joined into one file\nGive them as separate files, "
                     "and they are merged.");
    else if (replay->profile->snapshots->len == MAX_SNAPSHOTS)
        problem = g_strdup_printf(
            "has more than the limit of %d snapshots\nRecord for less time, or at a lower rate.",
            MAX_SNAPSHOTS);
    else if (replay->has_ended || !read_record(replay, record))
        problem = describe_failure(replay);
    json_decref(record);
    return problem;
}

void replay_flush(Replay *replay)
{
    for (unsigned i = 0; i < replay->tracks->len; i++)
        close_span(replay, &g_array_index(replay->tracks, Track, i),
                   replay->profile->snapshots->len);
    if (!replay->has_ended)
        replay->profile->duration_ns = replay->time_ns;
    profile_sort_threads(replay->profile);
    profile_link_calls(replay->profile);
    profile_shorten_commands(replay->profile);
}

bool replay_has_ended(const Replay *replay)
{
    return replay->has_ended;
}

static void reset_track(Track *track)
{
    if (track->thread && track->sample)
        track->shifts = g_steal_pointer(&track->thread->shifts);
    for (unsigned i = 0; track->shifts && i < track->shifts->len; i++)
        g_array_index(track->shifts, ModuleShift, i).time_ns = 0;
    track->first_snapshot = 0;
    track->thread = NULL;
}

void replay_reset(Replay *replay)
{
    for (unsigned i = 0; i < replay->tracks->len; i++)
        reset_track(&g_array_index(replay->tracks, Track, i));
    g_array_set_size(replay->profile->snapshots, 0);
    g_ptr_array_set_size(replay->profile->threads, 0);
    for (unsigned i = 0; i < replay->profile->processes->len; i++)
        g_array_set_size(((ProcessHistory *)replay->profile->processes->pdata[i])->vitals, 0);
    for (unsigned i = 0; i < replay->profile->coroutine_logs->len; i++)
        coroutine_log_restart(replay->profile->coroutine_logs->pdata[i]);
    if (replay->profile->started_at_us)
        replay->profile->started_at_us += replay->time_ns / NS_PER_US;
    replay->start_ns -= replay->time_ns;
    replay->time_ns = 0;
}
