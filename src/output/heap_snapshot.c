#include "output/heap_snapshot.h"

#include "analysis/summary.h"
#include "analysis/text.h"
#include "output/json_stream.h"

enum {
    MAX_ROWS = 25,
};

static void print_row(Page *page, Ink ink, const char *type, Amount amount, Amount all)
{
    g_autofree char *bytes = bytes_text(amount.weight);
    g_autofree char *count = count_text(amount.samples);
    page_print(page, ink, "%11s%7.1f%14s  ", bytes, 100 * amount_share(amount, all), count);
    g_autofree char *name = fit_function_name(type, page_room(page));
    page_print(page, ink, "%s", name);
    page_end_line(page);
}

static void print_totals(Page *page, int64_t in_use, const HeapSlack *slack)
{
    g_autofree char *used = bytes_text(in_use);
    g_autofree char *unused = bytes_text(slack->free);
    g_autofree char *fragmented = bytes_text(slack->fragmented);
    g_autofree char *text =
        g_strdup_printf("In use: %s. Free: %s, of which %s lies between objects: %.0f%% of the "
                        "heap is fragmentation.",
                        used, unused, fragmented,
                        100 * (double)slack->fragmented / (double)MAX(in_use + slack->free, 1));
    page_end_line(page);
    page_paragraph(page, INK_PLAIN, 0, text);
}

void print_heap_snapshot(Page *page, const Report *report)
{
    const Profile *profile = report->profile;
    g_autoptr(Summary) summary = summary_new(report->tallies, SUMMARY_EVERY_FRAME);
    page_end_line(page);
    page_print(page, INK_FAINT, "%11s%7s%14s  Type", "Bytes", "%", "Objects");
    page_end_line(page);
    Amount rest = {0};
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionCost *type = summary->functions->pdata[i];
        if (i < MAX_ROWS)
            print_row(page, INK_PLAIN, type->function->name, type->self, summary->all);
        else
            amount_add(&rest, type->self);
    }
    if (rest.samples) {
        unsigned left = summary->functions->len - MAX_ROWS;
        g_autofree char *text =
            g_strdup_printf("and %u more type%s (-f json lists them all)", left, plural(left));
        print_row(page, INK_FAINT, text, rest, summary->all);
    }
    print_totals(page, profile_weight(profile), &profile->slack);
}

json_t *heap_snapshot_json(const Report *report, json_t *notes)
{
    const Profile *profile = report->profile;
    g_autoptr(Summary) summary = summary_new(report->tallies, SUMMARY_EVERY_FRAME);
    json_t *types = json_array();
    for (unsigned i = 0; i < summary->functions->len; i++) {
        const FunctionCost *type = summary->functions->pdata[i];
        json_array_append_new(types, json_pack("{s:s, s:I, s:I}", "type", type->function->name,
                                               "count", (json_int_t)type->self.samples, "bytes",
                                               (json_int_t)type->self.weight));
    }
    return json_pack("{s:i, s:i, s:s?, s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:o}", //
                     "version", JSON_VERSION,                                    //
                     "pid", profile->pid,                                        //
                     "program", profile->program,                                //
                     "pause_ns", (json_int_t)profile->duration_ns,               //
                     "objects", (json_int_t)summary->all.samples,                //
                     "in_use_bytes", (json_int_t)summary->all.weight,            //
                     "free_bytes", (json_int_t)profile->slack.free,              //
                     "cached_bytes", (json_int_t)profile->slack.cached,          //
                     "fragmented_bytes", (json_int_t)profile->slack.fragmented,  //
                     "types", types,                                             //
                     "notes", notes);
}
