#include "profile/recorder.h"

#include <inttypes.h>
#include <jansson.h>

enum {
    LARGEST_PENDING = 64 * 1024,
};

/* Values get their numbers in the order that they are written. */
typedef struct {
    GHashTable *numbers; /* counted from 1 */
    GPtrArray *values;
} Table;

typedef struct {
    unsigned number;
    const Sample *sample; /* NULL while it is in no snapshot */
    uint64_t seen_in;
} Track;

struct Recorder {
    const Profile *profile;
    RecordingSink sink;
    GString *pending, *changes;
    bool has_begun, has_failed;
    Table locations, stacks, objects, waits, samples;
    GHashTable *tracks; /* Track, by Thread */
    /* For a Location, the one whose frames were written for it; for a WaitObject, its name. */
    GHashTable *written;
    GPtrArray *live; /* Track */
    uint64_t snapshot_count;
    int64_t last_time_ns;
    const char *program;
};

static Table table_new(void)
{
    return (Table){g_hash_table_new(NULL, NULL), g_ptr_array_new()};
}

/* -1 if it has none yet. */
static int table_find(const Table *table, const void *value)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table->numbers, value)) - 1;
}

static int table_add(Table *table, const void *value)
{
    g_ptr_array_add(table->values, (void *)value);
    g_hash_table_insert(table->numbers, (void *)value, GUINT_TO_POINTER(table->values->len));
    return (int)table->values->len - 1;
}

Recorder *recorder_new(const Profile *profile, RecordingSink sink)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){
        .profile = profile,
        .sink = sink,
        .pending = g_string_new(NULL),
        .changes = g_string_new(NULL),
        .locations = table_new(),
        .stacks = table_new(),
        .objects = table_new(),
        .waits = table_new(),
        .samples = table_new(),
        .tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .written = g_hash_table_new(NULL, NULL),
        .live = g_ptr_array_new(),
    };
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    Table *tables[] = {&recorder->locations, &recorder->stacks, &recorder->objects,
                       &recorder->waits, &recorder->samples};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_hash_table_unref(tables[i]->numbers);
        g_ptr_array_unref(tables[i]->values);
    }
    g_string_free(recorder->pending, true);
    g_string_free(recorder->changes, true);
    g_hash_table_unref(recorder->tracks);
    g_hash_table_unref(recorder->written);
    g_ptr_array_unref(recorder->live);
    g_free(recorder);
}

static int append_piece(const char *piece, size_t size, void *text)
{
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

/* Takes over `record`. */
static void put(Recorder *recorder, json_t *record)
{
    json_dump_callback(record, append_piece, recorder->pending, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_string_append_c(recorder->pending, '\n');
    json_decref(record);
}

static void begin(Recorder *recorder)
{
    const Profile *profile = recorder->profile;
    if (!recorder->has_begun)
        put(recorder,
            json_pack("{s:s, s:i, s:i, s:s, s:s, s:I}", "format", "stackshot", "version",
                      RECORDING_VERSION, "pid", profile->pid, "origin",
                      origins.names[profile->origin], "unit", weight_units.names[profile->unit],
                      "seed", (json_int_t)profile->seed));
    if (profile->program != recorder->program)
        put(recorder, json_pack("[s, s]", "program", profile->program));
    recorder->program = profile->program;
    recorder->has_begun = true;
}

static json_t *number_or_null(int number)
{
    return number < 0 ? json_null() : json_integer(number);
}

void recorder_name_location(Recorder *recorder, const Location *location, const Location *named)
{
    json_t *frames = json_array();
    for (unsigned i = 0; i < named->frames->len; i++) {
        const Frame *frame = &g_array_index(named->frames, Frame, i);
        const Function *function = frame->function;
        json_array_append_new(frames, json_pack("{s:s, s:b, s:s*, s:s*, s:i, s:s*}", "function",
                                                function->name, "named", function->has_symbol,
                                                "defined_in", function->file, "file", frame->file,
                                                "line", (int)frame->line, "source", frame->source));
    }
    put(recorder, json_pack("[s, i, o, s?]", "frames", table_find(&recorder->locations, location),
                            frames, named->callee));
    g_hash_table_insert(recorder->written, (void *)location, (void *)named);
}

static int write_location(Recorder *recorder, const Location *location)
{
    int number = table_find(&recorder->locations, location);
    if (number >= 0)
        return number;
    put(recorder,
        json_pack("[s, o, s?, o, s]", "location", json_sprintf("0x%" PRIx64, location->address),
                  location->module, json_sprintf("0x%" PRIx64, location->module_address),
                  unwind_method_name(location->unwound_by)));
    number = table_add(&recorder->locations, location);
    if (location->frames->len > 0)
        recorder_name_location(recorder, location, location);
    return number;
}

static int write_stack(Recorder *recorder, const Stack *stack)
{
    g_autoptr(GPtrArray) unwritten = g_ptr_array_new();
    const Stack *known = stack;
    for (; known && table_find(&recorder->stacks, known) < 0; known = known->caller)
        g_ptr_array_add(unwritten, (void *)known);
    if (unwritten->len > 0) {
        json_t *record =
            json_pack("[s, o]", "stack", number_or_null(table_find(&recorder->stacks, known)));
        for (unsigned i = unwritten->len; i > 0; i--) {
            const Stack *part = unwritten->pdata[i - 1];
            json_array_append_new(record, json_integer(write_location(recorder, part->location)));
            table_add(&recorder->stacks, part);
        }
        put(recorder, record);
    }
    return table_find(&recorder->stacks, stack);
}

static int write_object(Recorder *recorder, const WaitObject *object)
{
    int number = table_find(&recorder->objects, object);
    if (!object || number >= 0)
        return number;
    put(recorder, json_pack("[s, s]", "object", object->name));
    g_hash_table_insert(recorder->written, (void *)object, (void *)object->name);
    return table_add(&recorder->objects, object);
}

void recorder_name_object(Recorder *recorder, const WaitObject *object, const char *name)
{
    int number = write_object(recorder, object);
    if (!g_str_equal(name, g_hash_table_lookup(recorder->written, object)))
        put(recorder, json_pack("[s, i, s]", "name", number, name));
    g_hash_table_insert(recorder->written, (void *)object, (void *)name);
}

static int write_wait(Recorder *recorder, const Wait *wait)
{
    int number = table_find(&recorder->waits, wait);
    if (!wait || number >= 0)
        return number;
    json_t *holders = json_array();
    for (unsigned i = 0; i < wait->holder_count; i++)
        json_array_append_new(holders, json_pack("[i, i, s?]", wait->holders[i].pid,
                                                 wait->holders[i].tid, wait->holders[i].program));
    put(recorder, json_pack("[s, {s:s, s:o, s:o, s:s*, s:s*, s:i, s:b, s:b, s:b}]", "wait", "kind",
                            wait_kind_name(wait->kind), "object",
                            number_or_null(write_object(recorder, wait->object)), "holders",
                            holders, "detail", wait->detail, "kernel_function",
                            wait->kernel_function, "flow", wait->flow, "timed", wait->timed,
                            "hopeless", wait->hopeless, "provoked", wait->provoked));
    return table_add(&recorder->waits, wait);
}

static json_t *arguments_json(GBytes *bytes)
{
    size_t size = 0;
    const Argument *arguments = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    json_t *list = bytes ? json_array() : json_null();
    for (size_t i = 0; arguments && i < size / sizeof *arguments; i++)
        json_array_append_new(list, json_pack("[i, i, s, s]", arguments[i].depth, arguments[i].call,
                                              arguments[i].name, arguments[i].value));
    return list;
}

static int write_sample(Recorder *recorder, const Sample *sample)
{
    int number = table_find(&recorder->samples, sample);
    if (number >= 0)
        return number;
    int stack = write_stack(recorder, sample->stack), wait = write_wait(recorder, sample->wait);
    put(recorder,
        json_pack("[s, o, o, s, s, s, s?, s, b, o, s]", "sample", number_or_null(stack),
                  number_or_null(wait), sample->thread_name, sample->program,
                  thread_state_name(sample->state), sample->syscall,
                  stack_ends.names[sample->stack_end], sample->polled_in_vain,
                  arguments_json(sample->arguments), collections.names[sample->collection]));
    return table_add(&recorder->samples, sample);
}

void recorder_add_sample(Recorder *recorder, const Thread *thread, const Sample *sample,
                         bool has_run)
{
    begin(recorder);
    Track *track = g_hash_table_lookup(recorder->tracks, thread);
    if (!track) {
        track = g_new(Track, 1);
        *track = (Track){.number = g_hash_table_size(recorder->tracks)};
        g_hash_table_insert(recorder->tracks, (void *)thread, track);
        put(recorder, json_pack("[s, i, i, i]", "thread", thread->pid, thread->tid, thread->part));
    }
    if (!track->sample)
        g_ptr_array_add(recorder->live, track);
    if (sample != track->sample || has_run)
        g_string_append_printf(recorder->changes, ",%d,%d",
                               has_run ? (int)track->number : ~(int)track->number,
                               write_sample(recorder, sample));
    track->sample = sample;
    track->seen_in = recorder->snapshot_count;
}

static void hand_over(Recorder *recorder, bool flush)
{
    if (recorder->has_begun && !recorder->has_failed)
        recorder->has_failed = !recorder->sink.write(recorder->pending->str, recorder->pending->len,
                                                     flush, recorder->sink.data);
    g_string_truncate(recorder->pending, 0);
}

void recorder_add_snapshot(Recorder *recorder, const Snapshot *snapshot)
{
    begin(recorder);
    for (unsigned i = recorder->live->len; i > 0; i--) {
        Track *track = recorder->live->pdata[i - 1];
        if (track->seen_in == recorder->snapshot_count)
            continue;
        g_string_append_printf(recorder->changes, ",%d,null", ~(int)track->number);
        track->sample = NULL;
        g_ptr_array_remove_index_fast(recorder->live, i - 1);
    }
    g_string_append_printf(
        recorder->pending, "[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%d%s]\n",
        snapshot->time_ns - recorder->last_time_ns, snapshot->pause_ns, snapshot->weight_ns,
        snapshot->count,
        (snapshot->torn ? RECORDING_TORN : 0) | (snapshot->estimated ? RECORDING_ESTIMATED : 0),
        recorder->changes->str);
    g_string_truncate(recorder->changes, 0);
    recorder->last_time_ns = snapshot->time_ns;
    recorder->snapshot_count++;
    if (recorder->pending->len > LARGEST_PENDING)
        hand_over(recorder, false);
}

bool recorder_flush(Recorder *recorder)
{
    hand_over(recorder, true);
    return !recorder->has_failed;
}

static bool are_named_alike(const Location *a, const Location *b)
{
    if (!b || a->frames->len != b->frames->len)
        return false;
    const Frame *first = (const Frame *)a->frames->data, *second = (const Frame *)b->frames->data;
    return first->line == second->line &&
           g_str_equal(first->function->name, second->function->name);
}

void recorder_update_names(Recorder *recorder)
{
    for (unsigned i = 0; i < recorder->locations.values->len; i++) {
        const Location *location = recorder->locations.values->pdata[i];
        if (!are_named_alike(location, g_hash_table_lookup(recorder->written, location)))
            recorder_name_location(recorder, location, location);
    }
    for (unsigned i = 0; i < recorder->objects.values->len; i++) {
        const WaitObject *object = recorder->objects.values->pdata[i];
        recorder_name_object(recorder, object, object->name);
    }
}

static void write_counts(Recorder *recorder)
{
    const Profile *profile = recorder->profile;
    for (unsigned i = 0; i < profile->call_counts->len; i++) {
        const CallCount *calls = &g_array_index(profile->call_counts, CallCount, i);
        put(recorder,
            json_pack("[s, i, I, b, b]", "calls", write_location(recorder, calls->entry),
                      (json_int_t)calls->count, calls->is_partial, calls->may_be_inlined));
    }
    if (profile->origin == ORIGIN_CENSUS)
        put(recorder,
            json_pack("[s, I, I, I]", "slack", (json_int_t)profile->slack.free,
                      (json_int_t)profile->slack.cached, (json_int_t)profile->slack.fragmented));
}

bool recorder_finish(Recorder *recorder)
{
    const Profile *profile = recorder->profile;
    if (!recorder->has_begun)
        return true;
    begin(recorder);
    recorder_update_names(recorder);
    write_counts(recorder);
    for (unsigned i = 0; i < profile->notes->len; i++)
        put(recorder, json_pack("[s, s]", "note", profile->notes->pdata[i]));
    put(recorder, json_pack("[s, {s:I, s:s*, s:i, s:b, s:I, s:I}]", "end", "duration_ns",
                            (json_int_t)profile->duration_ns, "signal", profile->fatal_signal,
                            "signal_tid", profile->fatal_tid, "exited", profile->target_ended,
                            "young_collections", (json_int_t)profile->young_collections,
                            "old_collections", (json_int_t)profile->old_collections));
    return recorder_flush(recorder);
}
