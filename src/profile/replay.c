#include "profile/recorder.h"
#include "profile/replay_state.h"

enum {
    MOST_SNAPSHOTS = 100000000,
    MOST_PARTS = 65536,
    SNAPSHOT_FIELDS = 5,
};

/* Sums over all threads and snapshots must not overflow. */
#define LARGEST_TOTAL (INT64_MAX / 4)

/* A thread's span is added only when it ends, so that a still thread costs nothing. */
typedef struct {
    pid_t pid, tid;
    unsigned part;
    Thread *thread; /* NULL until it is in a snapshot */
    const Sample *sample;
    unsigned since, changed_in;
} Track;

Replay *replay_new(Profile *profile)
{
    Replay *replay = g_new(Replay, 1);
    bool is_first = profile->snapshots->len == 0;
    *replay = (Replay){
        .profile = profile,
        .locations = g_ptr_array_new(),
        .stacks = g_ptr_array_new(),
        .objects = g_ptr_array_new(),
        .waits = g_ptr_array_new(),
        .samples = g_ptr_array_new(),
        .depths = g_array_new(false, false, sizeof(unsigned)),
        .tracks = g_array_new(false, false, sizeof(Track)),
        .first_part = is_first ? 0 : profile->part_count,
        .start_ns = profile->duration_ns,
        .time_ns = profile->duration_ns,
    };
    return replay;
}

void replay_free(Replay *replay)
{
    g_ptr_array_unref(replay->locations);
    g_ptr_array_unref(replay->stacks);
    g_ptr_array_unref(replay->objects);
    g_ptr_array_unref(replay->waits);
    g_ptr_array_unref(replay->samples);
    g_array_unref(replay->depths);
    g_array_unref(replay->tracks);
    g_free(replay);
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
        return g_strdup_printf("is a recording of version %lld, and this stackshot reads up to "
                               "%d\nUse a newer stackshot.",
                               version, RECORDING_VERSION);
    bool is_whole = json_unpack(header, "{s:i, s:s, s:s, s:I}", "pid", &pid, "origin", &origin_name,
                                "unit", &unit_name, "seed", &seed) == 0;
    int origin = is_whole ? terms_find(&origins, origin_name) : -1,
        unit = is_whole ? terms_find(&weight_units, unit_name) : -1;
    if (origin < 0 || unit < 0 || (origin == ORIGIN_CENSUS && unit != UNIT_BYTES))
        return g_strdup("has a header that is damaged, or that a newer stackshot wrote\nCopy it "
                        "again, or use a newer stackshot.");
    if (replay->first_part > 0)
        return profile_can_merge(profile, (Origin)origin, (Unit)unit)
                   ? NULL
                   : g_strdup(PROFILE_CANNOT_MERGE);
    profile->pid = pid;
    profile->origin = (Origin)origin;
    profile->unit = (Unit)unit;
    profile->seed = (uint32_t)seed;
    return NULL;
}

static void give_thread(Replay *replay, Track *track)
{
    track->thread = profile_add_thread(replay->profile, track->pid, track->tid);
    track->thread->part = track->part;
}

static void close_span(Replay *replay, Track *track, unsigned end)
{
    if (track->sample && end > track->since) {
        if (!track->thread)
            give_thread(replay, track);
        thread_add_span(track->thread, (Span){track->since, end - track->since, track->sample});
    }
    track->since = end;
}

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
    if (track->changed_in == replay->line_number)
        return false;
    track->changed_in = replay->line_number;
    close_span(replay, track, index);
    replay->live_count += (sample != NULL) - (track->sample != NULL);
    track->sample = sample;
    if (sample && !track->thread)
        give_thread(replay, track);
    if (track->thread && signed_number >= 0)
        track->thread->still_since = index;
    return true;
}

static bool read_snapshot(Replay *replay, json_t *record)
{
    json_int_t delay, pause, weight, count;
    int flags;
    size_t size = json_array_size(record);
    if (json_unpack(record, "[I, I, I, I, i]", &delay, &pause, &weight, &count, &flags) != 0 ||
        (size - SNAPSHOT_FIELDS) % 2 || delay < 0 || delay > LARGEST_TOTAL - replay->time_ns ||
        pause < 0 || weight < 0 || count < 1)
        return false;
    for (size_t i = SNAPSHOT_FIELDS; i < size; i += 2)
        if (!read_change(replay, json_array_get(record, i), json_array_get(record, i + 1)))
            return false;
    replay->total += ((double)weight + (double)count) * MAX(replay->live_count, 1);
    if (replay->total > (double)LARGEST_TOTAL)
        return false;
    replay->time_ns += delay;
    profile_add_snapshot(replay->profile, (Snapshot){.time_ns = replay->time_ns,
                                                     .pause_ns = pause,
                                                     .weight_ns = weight,
                                                     .count = count,
                                                     .torn = flags & RECORDING_TORN,
                                                     .estimated = flags & RECORDING_ESTIMATED});
    return true;
}

static bool read_thread(Replay *replay, json_t *record)
{
    Track track = {0};
    const char *tag;
    if (json_unpack(record, "[s, i, i, i]", &tag, &track.pid, &track.tid, &track.part) != 0 ||
        track.part >= MOST_PARTS || track.pid < 0 || track.tid < 0)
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
        duration < 0 || duration > LARGEST_TOTAL - replay->start_ns)
        return false;
    profile->duration_ns = replay->start_ns + duration;
    profile->fatal_signal = profile_string(profile, signal);
    profile->fatal_tid = signal ? tid : 0;
    profile->young_collections +=
        (uint64_t)json_integer_value(json_object_get(fields, "young_collections"));
    profile->old_collections +=
        (uint64_t)json_integer_value(json_object_get(fields, "old_collections"));
    profile->target_ended = json_is_true(json_object_get(fields, "exited"));
    replay->has_ended = true;
    return true;
}

static bool is_amount(json_int_t number)
{
    return number >= 0 && number <= LARGEST_TOTAL / MOST_PARTS;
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
        if (!is_amount(bytes) || *sums[i] > LARGEST_TOTAL)
            return false;
        *sums[i] += bytes;
    }
    return true;
}

static bool read_record(Replay *replay, json_t *record)
{
    const char *tag = json_string_value(json_array_get(record, 0));
    const char *text = json_string_value(json_array_get(record, 1));
    if (!tag)
        return read_snapshot(replay, record);
    if (g_str_equal(tag, "thread"))
        return read_thread(replay, record);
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
    return replay_definition(replay, tag, record);
}

char *replay_line(Replay *replay, const char *line, size_t size)
{
    json_t *record = json_loadb(line, size, 0, NULL);
    char *fault = NULL;
    if (replay->line_number++ == 0)
        fault = read_header(replay, record);
    else if (json_is_object(record))
        fault = g_strdup("is several recordings joined into one file\nGive them as separate files, "
                         "and they are merged.");
    else if (replay->profile->snapshots->len == MOST_SNAPSHOTS)
        fault = g_strdup_printf(
            "has more than the limit of %d snapshots\nRecord for less time, or at a lower rate.",
            MOST_SNAPSHOTS);
    else if (replay->has_ended || !read_record(replay, record))
        fault = g_strdup_printf("is damaged at line %u\nCopy it again, in binary mode.",
                                replay->line_number);
    json_decref(record);
    return fault;
}

void replay_settle(Replay *replay)
{
    for (unsigned i = 0; i < replay->tracks->len; i++)
        close_span(replay, &g_array_index(replay->tracks, Track, i),
                   replay->profile->snapshots->len);
    if (!replay->has_ended)
        replay->profile->duration_ns = replay->time_ns;
    profile_sort_threads(replay->profile);
    profile_link_calls(replay->profile);
}

bool replay_has_ended(const Replay *replay)
{
    return replay->has_ended;
}

void replay_forget(Replay *replay)
{
    g_array_set_size(replay->profile->snapshots, 0);
    g_ptr_array_set_size(replay->profile->threads, 0);
    replay->start_ns -= replay->time_ns;
    replay->time_ns = 0;
    for (unsigned i = 0; i < replay->tracks->len; i++) {
        Track *track = &g_array_index(replay->tracks, Track, i);
        track->since = 0;
        track->thread = NULL;
    }
}
