/*
 * speedscope's own format: one sampled profile for each thread, in time order, and one for the
 * goroutines of each Go program.
 */
#include "analysis/descriptions.h"
#include "output/format.h"
#include "output/json_stream.h"
#include "output/numbering.h"

typedef struct {
    Numbering *numbers;
    json_t *list;
} Frames;

static void write_stack(FILE *file, Frames *table, const Sample *sample, bool with_kernel)
{
    g_autoptr(GPtrArray) frames = sample_frames(sample, with_kernel);
    fputc('[', file);
    static const Function queued_function = {.name = QUEUED_FRAME_NAME};
    static const Frame queued = {.function = &queued_function};
    if (sample->is_queued)
        g_ptr_array_insert(frames, 0, (void *)&queued);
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

static void write_profile(FILE *file, Frames *table, const Report *report, const char *name,
                          const GArray *tallies)
{
    Unit unit = report->profile->unit;
    json_write_after(file, "{\"type\": \"sampled\", \"name\": ", json_string(name));
    json_write_after(file, ", \"unit\": ",
                     json_string(unit == UNIT_SAMPLES || unit == UNIT_WEIGHT
                                     ? "none"
                                     : weight_units.names[unit]));
    fputs(",\n\"samples\": [", file);
    json_t *weights = json_array();
    int64_t total = 0;
    for (unsigned i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        fputs(i ? "," : "", file);
        write_stack(file, table, tally->sample, report->options.with_kernel);
        json_array_append_new(weights, json_integer(tally->amount.weight));
        total += MIN(tally->amount.weight, INT64_MAX - total);
    }
    json_write_after(file, "],\n\"weights\": ", weights);
    json_write_after(file, ", \"startValue\": 0, \"endValue\": ", json_integer(total));
    fputc('}', file);
}

static void write_thread(FILE *file, Frames *table, const Report *report, const Thread *thread)
{
    g_autoptr(SpanSet) spans = report_thread_spans(report, thread);
    g_autofree char *name =
        describe_thread(thread, span_set_at(spans, spans->items->len - 1)->span.sample);
    g_autoptr(GArray) tallies = g_array_new(false, false, sizeof(Tally));
    for (unsigned i = 0; i < spans->items->len; i++)
        g_array_append_vals(
            tallies, &(Tally){span_set_at(spans, i)->span.sample, span_set_at(spans, i)->amount},
            1);
    write_profile(file, table, report, name, tallies);
}

static void write_coroutines(FILE *file, Frames *table, const Report *report)
{
    for (unsigned i = 0, written = report->active->len; i < report->coroutines->len; i++) {
        const Coroutines *coroutines = report->coroutines->pdata[i];
        g_autoptr(GArray) tallies = report_coroutine_tallies(report, coroutines);
        g_autofree char *name = g_strdup_printf("goroutines of %d", coroutines->log->pid);
        if (tallies->len == 0)
            continue;
        fputs(written++ ? ",\n" : "\n", file);
        write_profile(file, table, report, name, tallies);
    }
}

static void write_speedscope(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    g_autoptr(Numbering) numbers = numbering_new();
    Frames table = {numbers, json_array()};
    /* speedscope recognizes its own format by the "$schema" member. */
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
    write_coroutines(file, &table, report);
    json_write_after(file, "],\n\"shared\": ", json_pack("{s:o}", "frames", table.list));
    fputs("}\n", file);
}

const Format speedscope_format = {
    "speedscope", {".speedscope", ".speedscope.json"}, .write = write_speedscope};
