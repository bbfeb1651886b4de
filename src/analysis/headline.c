#include "analysis/headline.h"

#include <inttypes.h>

#include "analysis/text.h"

static void append_pause(GString *line, const Report *report)
{
    PauseTimes pauses = report_pause_times(report);
    g_autofree char *median = duration_text(pauses.median_ns);
    g_autofree char *longest = duration_text(pauses.longest_ns);
    if (pauses.longest_ns == 0)
        g_string_append(line, "; no thread was paused");
    else if (report->profile->snapshots->len == 1)
        g_string_append_printf(line, "; pause %s", longest);
    else
        g_string_append_printf(line, "; median pause %s, longest %s", median, longest);
}

static void append_sampling(GString *line, const Report *report)
{
    unsigned count = report->profile->snapshots->len;
    g_autofree char *duration = duration_text(report->profile->duration_ns);
    g_string_append_printf(line, ", %u snapshot%s", count, plural(count));
    if (count != 1)
        g_string_append_printf(line, " in %s", duration);
    append_pause(line, report);
}

static void append_bytes(GString *line, const Report *report)
{
    const Profile *profile = report->profile;
    bool is_heap_snapshot = profile->origin == ORIGIN_HEAP_SNAPSHOT;
    Amount all = report_amount(report);
    g_autofree char *bytes = bytes_text(all.weight);
    g_autofree char *count = count_text(all.samples);
    g_autofree char *duration = duration_text(profile->duration_ns);
    if (profile->total_unknown) {
        g_string_append_printf(line, ": allocations over %s; the total is unknown", duration);
        return;
    }
    g_string_append_printf(line, ": %s%s in %s %s%s%s %s",
                           profile_is_estimated(profile) ? "an estimated " : "", bytes, count,
                           is_heap_snapshot ? "object" : "allocation", plural(all.samples),
                           is_heap_snapshot ? "; paused for" : " over", duration);
}

static void append_threads(GString *line, const Report *report)
{
    const Profile *profile = report->profile;
    g_string_append_printf(line, ": %u thread%s", profile->threads->len,
                           plural(profile->threads->len));
    if (profile_crashing_tid(profile))
        g_string_append_printf(line, ", in a core; ended by %s in thread %d", profile->fatal_signal,
                               profile->fatal_tid);
    else if (profile->origin == ORIGIN_CORE)
        g_string_append(line, ", in a core that no signal caused");
    else
        append_sampling(line, report);
}

char *report_headline(const Report *report)
{
    const Profile *profile = report->profile;
    if (profile->unit == UNIT_WEIGHT)
        return g_strdup_printf("Folded stacks: a weight of %" PRId64
                               ", from an unknown number of samples",
                               profile_weight(profile));
    if (profile->origin == ORIGIN_FOLDED)
        return g_strdup_printf("Folded stacks: %" PRIu64 " samples", profile_trials(profile));
    GString *line = g_string_new(NULL);
    g_string_printf(line, "Process %d (%s)", profile->pid,
                    profile->program ? profile->program : "?");
    if (profile->part_count > 1)
        g_string_printf(line, "%u recordings, one after another", profile->part_count);
    else if (report->process_count > 1)
        g_string_append_printf(line, " and %u other%s", report->process_count - 1,
                               plural(report->process_count - 1));
    if (profile->unit == UNIT_BYTES)
        append_bytes(line, report);
    else
        append_threads(line, report);
    return g_string_free(line, false);
}
