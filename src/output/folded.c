/*
 * Folded stacks, as flame graph tools read them: one line "outer;inner COUNT" for each distinct
 * stack, where COUNT is of samples or of bytes. If the samples misjudge the time, they are shared
 * out again by their weights.
 */
#include <math.h>
#include <string.h>

#include "analysis/text.h"
#include "output/format.h"
#include "profile/folded_frames.h"
#include "profile/folded_reader.h"

#define MAX_MISJUDGED_SHARE 0.1

#define COROUTINE_ROOT "[goroutine];"

enum {
    MIN_REWEIGHTED_SAMPLES = 50, /* fewer differ from their weights by chance */
};

static char *fold(const Sample *sample, bool with_kernel)
{
    g_autoptr(GPtrArray) frames = sample_frames(sample, with_kernel);
    /* So that the line can be read back, with a goroutine's root or the mark of a queued thread. */
    unsigned count = MIN(frames->len, MAX_STACK_DEPTH - 1U);
    GString *line = g_string_new(
        sample->stack_end == STACK_COMPLETE && count == frames->len ? "" : FOLDED_INCOMPLETE);
    for (unsigned i = count; i > 0; i--) {
        const Frame *frame = frames->pdata[i - 1];
        g_autofree char *name = printable(frame->function->name);
        g_string_append_printf(line, "%s%s", line->len ? ";" : "", g_strdelimit(name, ";", ','));
        if (frame_is_in_kernel(frame)) /* the mark by which flame graph tools colour it */
            g_string_append(line, FOLDED_KERNEL_MARK);
    }
    if (sample->is_queued)
        g_string_append_printf(line, "%s%s", line->len ? ";" : "", QUEUED_FRAME_NAME);
    return g_string_free(line, false);
}

static int compare_lines(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static gboolean write_line(void *line, void *samples, void *file)
{
    return fprintf(file, "%s %zu\n", (const char *)line, GPOINTER_TO_SIZE(samples)) < 0;
}

/* How many of the `whole` profile's samples the tally would have if all had the same weight. */
static double fair_count(const Tally *tally, Amount whole)
{
    return (double)whole.samples * (double)tally->amount.weight / (double)MAX(whole.weight, 1);
}

static bool misjudges_time(const Report *report, Amount whole)
{
    double excess = 0;
    for (unsigned i = 0; report->profile->unit == UNIT_NANOSECONDS && i < report->tallies->len;
         i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        excess += MAX((double)tally->amount.samples - fair_count(tally, whole), 0);
    }
    return whole.samples >= MIN_REWEIGHTED_SAMPLES &&
           excess > MAX_MISJUDGED_SHARE * (double)whole.samples;
}

/* Takes ownership of `line`. */
static void add_line(GTree *lines, char *line, size_t count)
{
    g_tree_replace(lines, line,
                   GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(lines, line)) + count));
}

static void add_coroutines(GTree *lines, const Report *report, const Coroutines *coroutines)
{
    g_autoptr(GArray) tallies = report_coroutine_tallies(report, coroutines);
    for (unsigned i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        g_autofree char *stack = fold(tally->sample, false);
        add_line(lines, g_strconcat(COROUTINE_ROOT, stack, NULL), tally->amount.samples);
    }
}

static void write_folded(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, NULL);
    Amount whole = report_amount(report);
    bool is_reweighted = misjudges_time(report, whole);
    double owed = 0; /* rounding carries over, so that the total stays */
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        size_t count = report->profile->unit == UNIT_BYTES ? (size_t)tally->amount.weight
                                                           : tally->amount.samples;
        if (is_reweighted) {
            owed += fair_count(tally, whole);
            count = (size_t)MAX(llround(owed), 0);
            owed -= (double)count;
        }
        if (is_reweighted ? count == 0 : tally->amount.samples == 0)
            continue;
        add_line(lines, fold(tally->sample, report->options.with_kernel),
                 count * (size_t)MAX(report->profile->period, 1));
    }
    for (unsigned i = 0; i < report->coroutines->len; i++)
        add_coroutines(lines, report, report->coroutines->pdata[i]);
    g_tree_foreach(lines, write_line, file);
}

const Format folded_format = {"folded", {".folded"}, .write = write_folded};
