#include "output/json_coroutines.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/coroutine_groups.h"
#include "output/json_values.h"

typedef struct {
    FILE *file;
    const Report *report;
    int64_t time_ns;
    GHashTable *texts; /* by Stack or Location, since thousands of goroutines have the same */
} Writer;

static char *dump(json_t *value)
{
    char *text = json_dumps(value ? value : json_null(), JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
    return text;
}

static const char *frames_text(const Writer *writer, const Stack *stack)
{
    if (!g_hash_table_contains(writer->texts, stack)) {
        json_t *array = json_array();
        g_autoptr(GPtrArray) frames = stack_all_frames(stack);
        for (unsigned i = 0; i < frames->len; i++)
            json_array_append_new(
                array, frame_json(frames->pdata[i],
                                  &((const Frame *)frames->pdata[i])->location->address));
        g_hash_table_insert(writer->texts, (void *)stack, dump(array));
    }
    return g_hash_table_lookup(writer->texts, stack);
}

static const char *creator_text(const Writer *writer, const CoroutineChange *change)
{
    if (!change->creator)
        return "null";
    if (!g_hash_table_contains(writer->texts, change->creator))
        g_hash_table_insert(writer->texts, (void *)change->creator,
                            dump(frame_json(coroutine_creator(change), &change->creator->address)));
    return g_hash_table_lookup(writer->texts, change->creator);
}

static void write_parked(const Writer *writer, const CoroutineChange *change,
                         const CoroutineRead *read)
{
    const Sample *sample = change->sample;
    json_t *wait = wait_json(sample->wait);
    if (wait && change->object && !sample->wait->object)
        json_object_set_new(wait, "object", address_json(change->object));
    json_t *members = json_pack("{s:s, s:o?, s:I, s:b, s:s?}",                                    //
                                "state", sample->wait ? "waiting" : "runnable",                   //
                                "wait", wait,                                                     //
                                "seen_ns", (json_int_t)MAX(read->oldest_ns - change->time_ns, 0), //
                                "complete", sample->stack_end == STACK_COMPLETE,                  //
                                "incomplete_reason", stack_end_reason(sample->stack_end));
    json_dumpf(members, writer->file, JSON_EMBED | JSON_ENSURE_ASCII);
    json_decref(members);
    fprintf(writer->file, ", \"frames\": %s", frames_text(writer, sample->stack));
}

static void write_one(const Writer *writer, const Coroutines *coroutines,
                      const CoroutineChange *change, const CoroutineRead *read)
{
    fprintf(writer->file,
            "{\"pid\": %d, \"id\": %" PRIu64 ", \"internal\": %s, \"created_by\": %s, ",
            coroutines->log->pid, change->id, change->is_internal ? "true" : "false",
            creator_text(writer, change));
    if (!sample_is_on_cpu(change->sample))
        write_parked(writer, change, read);
    else if (change->tid)
        fprintf(writer->file, "\"tid\": %d", change->tid);
    else
        fputs("\"tid\": null", writer->file);
    fputc('}', writer->file);
}

static void write_list(const Writer *writer, const char *name, bool are_on_threads)
{
    const GPtrArray *all = writer->report->coroutines;
    const char *separator = "\n";
    fprintf(writer->file, ", \"%s\": [", name);
    for (unsigned p = 0; p < all->len; p++) {
        const Coroutines *coroutines = all->pdata[p];
        const CoroutineRead *read = coroutines_read_at(coroutines, writer->time_ns);
        for (unsigned i = 0; read && i < coroutines->spans->len && !ferror(writer->file); i++) {
            const CoroutineSpan *span = coroutine_span(coroutines, i);
            if (!coroutine_span_has(span, writer->time_ns) ||
                sample_is_on_cpu(span->change->sample) != are_on_threads ||
                (span->change->is_internal && !writer->report->options.all_threads))
                continue;
            fputs(separator, writer->file);
            write_one(writer, coroutines, span->change, read);
            separator = ",\n";
        }
    }
    fputc(']', writer->file);
}

void json_write_coroutines(FILE *file, const Report *report, int64_t time_ns)
{
    g_autoptr(GHashTable) texts = g_hash_table_new_full(NULL, NULL, NULL, free);
    Writer writer = {file, report, time_ns, texts};
    int64_t age_ns = 0;
    for (unsigned i = 0; i < report->coroutines->len; i++) {
        const CoroutineRead *read = coroutines_read_at(report->coroutines->pdata[i], time_ns);
        age_ns = MAX(age_ns, read ? time_ns - read->oldest_ns : 0);
    }
    fprintf(file, ", \"coroutines_age_ns\": %" PRId64, age_ns);
    write_list(&writer, "coroutines", false);
    write_list(&writer, "coroutines_on_threads", true);
}
