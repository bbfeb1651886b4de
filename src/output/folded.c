/* One line for each distinct stack, "outer;inner SAMPLES" or BYTES, as flame graph tools read it.
 */
#include <string.h>

#include "analysis/words.h"
#include "output/format.h"
#include "profile/folded_reader.h"

static char *fold(const Sample *sample)
{
    GString *line = g_string_new(sample->stack_end == STACK_COMPLETE ? "" : FOLDED_INCOMPLETE);
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    for (unsigned i = frames->len; i > 0; i--) {
        const Frame *frame = frames->pdata[i - 1];
        g_autofree char *name = printable(frame->function->name);
        g_string_append_printf(line, "%s%s", line->len ? ";" : "", g_strdelimit(name, ";", ','));
    }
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

static void write_folded(const Report *report, Style style G_GNUC_UNUSED, FILE *file)
{
    g_autoptr(GTree) lines = g_tree_new_full(compare_lines, NULL, g_free, NULL);
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        char *line = fold(tally->sample);
        size_t samples = GPOINTER_TO_SIZE(g_tree_lookup(lines, line)) +
                         (report->profile->unit == UNIT_BYTES ? (size_t)tally->amount.ns
                                                              : tally->amount.samples);
        g_tree_replace(lines, line, GSIZE_TO_POINTER(samples));
    }
    g_tree_foreach(lines, write_line, file);
}

const Format folded_format = {"folded", {".folded"}, .write = write_folded};
