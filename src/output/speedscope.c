/* speedscope's own format: one sampled profile for each thread, in time order. */
#include "analysis/phrases.h"
#include "output/format.h"
#include "output/json_stream.h"
#include "output/numbering.h"

typedef struct {
    Numbering *numbers;
    json_t *list;
} Frames;

static void write_stack(FILE *file, Frames *table, const Sample *sample)
{
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    fputc('[', file);
    for (unsigned i = frames->len; i > 0; i--) {
        const Frame *frame = frames->pdata[i - 1];
        unsigned number;
        if (numbering_add(table->numbers, frame->function, &number))
            json_array_append_new(table->list,
                                  json_pack("{s:s, s:s*}", "name", frame->function->name, "file",
                                            frame->file ? frame->file : frame->function->module));
        fprintf(file, i < frames->len ? ",%u" : "%u", number);
    }
    fputc(']', file);
}

static void write_thread(FILE *file, Frames *table, const Report *report, const Thread *thread)
{
    g_autoptr(Evidence) life = report_thread_evidence(report, thread);
    g_autofree char *name =
        thread_phrase(thread, evidence_at(life, life->sightings->len - 1)->span.sample);
    Unit unit = report->profile->unit;
    json_write_after(file, "{\"type\": \"sampled\", \"name\": ", json_string(name));
    json_write_after(file, ", \"unit\": ",
                     json_string(unit == UNIT_SAMPLES ? "none" : weight_units.names[unit]));
    json_write_after(file, ", \"startValue\": 0, \"endValue\": ", json_integer(life->amount.ns));
    fputs(",\n\"samples\": [", file);
    json_t *weights = json_array();
    for (unsigned i = 0; i < life->sightings->len; i++) {
        const Span *span = &evidence_at(life, i)->span;
        fputs(i ? "," : "", file);
        write_stack(file, table, span->sample);
        json_array_append_new(weights, json_integer(profile_span_weight(report->profile, span)));
    }
    json_write_after(file, "],\n\"weights\": ", weights);
    fputc('}', file);
}

static void write_speedscope(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    g_autoptr(Numbering) numbers = numbering_new();
    Frames table = {numbers, json_array()};
    /* speedscope tells its own files by that member. */
    fputs("{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\", \"exporter\": "
          "\"stackshot\"",
          file);
    json_write_after(
        file, ", \"name\": ",
        json_string(report->profile->program ? report->profile->program : "stackshot"));
    fputs(",\n\"profiles\": [", file);
    for (unsigned i = 0; i < report->active->len; i++) {
        fputs(i ? ",\n" : "\n", file);
        write_thread(file, &table, report, report->active->pdata[i]);
    }
    json_write_after(file, "],\n\"shared\": ", json_pack("{s:o}", "frames", table.list));
    fputs("}\n", file);
}

const Format speedscope_format = {
    "speedscope", {".speedscope", ".speedscope.json"}, .write = write_speedscope};
