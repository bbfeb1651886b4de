/* The finding "Paging": time in page faults, where the kernel's counts bear that out. */
#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "findings/context.h"

/* Generous times for one fault. The counts must explain the sampled time at these prices. */
#define MAX_MAJOR_FAULT_NS (20 * NS_PER_MS)
#define MAX_MINOR_FAULT_NS (500 * NS_PER_US) /* which may clear a huge page */
/* A major fault costs at least this, so enough of them explain the time whatever the states. */
#define MIN_MAJOR_FAULT_NS (30 * NS_PER_US)
#define MIN_MINOR_SHARE 0.2 /* of the time on a CPU */
#define MAJORITY 0.5

static char *key_if_in_fault(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample_is_in_page_fault(sample) && !sample->is_queued ? g_strdup("") : NULL;
}

static void append_rate(GString *text, int64_t faults, int64_t time_ns)
{
    g_autofree char *rate =
        count_text((uint64_t)((double)faults * NS_PER_SECOND / (double)time_ns + 0.5));
    g_string_append_printf(text, "%s a second", rate);
}

/* The mapping that most of the sampled major faults were in; NULL if none stands out. */
static const char *usual_mapping(const ProcessHistory *process)
{
    int64_t total = 0;
    const FaultCount *most = NULL;
    for (unsigned i = 0; i < process->faults->len; i++) {
        const FaultCount *faults = &g_array_index(process->faults, FaultCount, i);
        total += faults->count;
        most = !most || faults->count > most->count ? faults : most;
    }
    return most && (double)most->count > MAJORITY * (double)total ? most->path : NULL;
}

static void append_major_cause(GString *text, const ProcessHistory *process)
{
    const char *path = usual_mapping(process);
    if (path && path[0])
        g_string_append_printf(
            text,
            ", mostly on the mapped file %s, which is being read from disk a page at a time. Give "
            "it more memory for the page cache, or read the file ahead.",
            path);
    else if (path)
        g_string_append(text, ", mostly on memory that was swapped out. It needs more memory.");
    else
        g_string_append(text, ", on a mapped file or on swap. It may need more memory.");
}

static void report_paging(FindingContext *context, const SpanSet *spans,
                          const ProcessHistory *process, bool is_major)
{
    Vitals change = process_history_change(process);
    GString *text = g_string_new(NULL);
    append_share(text, context_share(context, spans));
    g_string_append_printf(text, " goes to %s page faults", is_major ? "major" : "minor");
    g_autoptr(SpanSet) at_line = span_set_largest(spans, key_by_line, context);
    if (at_line->items->len > 0) {
        g_string_append(text, amount_share(at_line->amount, spans->amount) > MAJORITY
                                  ? " in "
                                  : ", for example in ");
        append_and_free(text, describe_site(context_most_common_site(context, spans)));
    }
    g_string_append(text, ". The process has ");
    append_rate(text, is_major ? change.major_faults : change.minor_faults, change.time_ns);
    if (is_major)
        append_major_cause(text, process);
    else
        g_string_append(
            text, ". They need no disk, and mostly come from touching new memory, or from writing "
                  "after a fork. If memory is freed and mapped again, keep it instead.");
    context_add(context, "paging", "Paging", spans, text);
    context_claim(context, spans);
}

void find_paging(FindingContext *context)
{
    g_autoptr(SpanSet) faults = span_set_largest(context->unexplained, key_if_in_fault, NULL);
    if (!context_is_large(context, faults) || !context_has_counts(context))
        return;
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(faults);
    const SpanSet *most = threads->pdata[0];
    const ProcessHistory *process =
        profile_process_of(context->profile, span_set_at(most, 0)->thread);
    Vitals change = process ? process_history_change(process) : (Vitals){0};
    if (change.time_ns <= 0)
        return;
    double time = (double)most->amount.weight, major = (double)change.major_faults;
    bool mostly_runs = amount_on_cpu_share(most->amount) > MAJORITY;
    /* A virtual disk can do all its work on the CPU that asks. */
    bool may_be_minor = mostly_runs && change.minor_faults > change.major_faults;
    if (may_be_minor ? major * MIN_MAJOR_FAULT_NS > MAJORITY * time
                     : major * MAX_MAJOR_FAULT_NS > time)
        report_paging(context, faults, process, true);
    else if (mostly_runs && (double)change.minor_faults * MAX_MINOR_FAULT_NS > time &&
             (double)faults->amount.on_cpu >= MIN_MINOR_SHARE * (double)context->whole.on_cpu)
        report_paging(context, faults, process, false);
}
