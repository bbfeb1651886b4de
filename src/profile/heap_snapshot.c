#include "profile/heap_snapshot.h"

#include <jansson.h>

#include "profile/replay.h"

/* A petabyte: the sum over many such files still fits in int64_t. */
#define MAX_HEAP_SIZE 1e15

void heap_snapshot_add_type(Profile *profile, const char *name, int64_t count, int64_t bytes)
{
    profile->origin = ORIGIN_HEAP_SNAPSHOT;
    profile->unit = UNIT_BYTES;
    if (profile->threads->len == 0)
        profile_add_thread(profile, profile->pid, profile->pid);
    Sample sample = {
        .thread_name = "heap",
        .program = profile->program ? profile->program : "?",
        .stack = profile_stack(profile, profile_add_label(profile, name, NULL), NULL),
    };
    profile_add_snapshot(
        profile, (Snapshot){.time_ns = profile->duration_ns, .weight = bytes, .count = count});
    profile_add_sample(profile, profile->threads->pdata[0], profile_sample(profile, sample));
}

static int64_t amount_at(const json_t *object, const char *key)
{
    return CLAMP(json_integer_value(json_object_get(object, key)), 0, (int64_t)MAX_HEAP_SIZE);
}

static void read_totals(Profile *profile, const json_t *document)
{
    if (profile->snapshots->len == 0) {
        profile->pid = (pid_t)amount_at(document, "pid");
        profile->program =
            profile_string(profile, json_string_value(json_object_get(document, "program")));
    } else {
        profile->part_count++;
    }
    profile->duration_ns += amount_at(document, "pause_ns");
    profile->slack.free += amount_at(document, "free_bytes");
    profile->slack.cached += amount_at(document, "cached_bytes");
    profile->slack.fragmented += amount_at(document, "fragmented_bytes");
    const json_t *notes = json_object_get(document, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i)))
            profile_add_note(profile, "%s", json_string_value(json_array_get(notes, i)));
}

static char *read_document(Profile *profile, const json_t *document)
{
    const json_t *types = json_object_get(document, "types");
    if (!json_is_array(types))
        return g_strdup(REPLAY_OTHER_JSON);
    if (profile->snapshots->len > 0 &&
        !profile_can_merge(profile, ORIGIN_HEAP_SNAPSHOT, UNIT_BYTES))
        return g_strdup(PROFILE_CANNOT_MERGE);
    read_totals(profile, document);
    double total = 0;
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *name;
        json_int_t count, bytes;
        if (json_unpack(json_array_get(types, i), "{s:s, s:I, s:I}", "type", &name, "count", &count,
                        "bytes", &bytes) != 0 ||
            count < 1 || bytes < 0 || (total += (double)count + (double)bytes) > MAX_HEAP_SIZE)
            return g_strdup_printf("is damaged at type %zu\nEach needs a type, a count and bytes.",
                                   i + 1);
        heap_snapshot_add_type(profile, name, count, bytes);
    }
    return NULL;
}

char *heap_snapshot_read_json(Profile *profile, const char *text, size_t size)
{
    json_t *document = json_loadb(text, size, 0, NULL);
    char *problem = read_document(profile, document);
    json_decref(document);
    return problem;
}
