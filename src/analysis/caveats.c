#include "analysis/caveats.h"

#include "analysis/calls.h"
#include "analysis/interpreters.h"
#include "analysis/symbol_hint.h"

#define MIN_INTERPRETED_SHARE 0.1
#define MIN_INCOMPLETE_SHARE 0.02 /* fewer change no total by more than chance does */

static void add_interpreter_note(GPtrArray *caveats, const Report *report)
{
    const Frame *first = NULL;
    Amount interpreted = {0};
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        const Frame *loop = sample_opaque_loop(tally->sample);
        first = first ? first : loop;
        if (loop &&
            g_str_equal(frame_interpreted_language(loop), frame_interpreted_language(first)))
            amount_add(&interpreted, tally->amount);
    }
    if (!first || amount_share(interpreted, report_amount(report)) < MIN_INTERPRETED_SHARE)
        return;
    /* The tools that it names are for the time of a live process. */
    bool is_timed = report->profile->unit != UNIT_BYTES && report->profile->origin != ORIGIN_CORE;
    g_autofree char *advice = is_timed ? interpreter_advice(first) : NULL;
    g_ptr_array_add(
        caveats, g_strdup_printf(
                     "These stacks show the %s interpreter, and not the program that it runs.%s%s",
                     frame_interpreted_language(first), advice ? " " : "", advice ? advice : ""));
}

static void add_torn_count(GPtrArray *caveats, const Profile *profile)
{
    unsigned torn = 0;
    for (unsigned i = 0; i < profile->snapshots->len; i++)
        torn += profile_snapshot(profile, i)->torn;
    if (torn)
        g_ptr_array_add(caveats, g_strdup_printf("In %u of %u snapshots threads kept moving, so "
                                                 "they are not proved to show one instant.",
                                                 torn, profile->snapshots->len));
}

static void add_incomplete_count(GPtrArray *caveats, const Report *report)
{
    uint64_t incomplete = 0;
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Tally *tally = &g_array_index(report->tallies, Tally, i);
        incomplete +=
            tally->sample->stack_end == STACK_COMPLETE ? 0 : amount_evidence(tally->amount);
    }
    uint64_t all = amount_evidence(report_amount(report));
    if (!incomplete || (double)incomplete < MIN_INCOMPLETE_SHARE * (double)all)
        return;
    if (report->profile->unit == UNIT_WEIGHT)
        g_ptr_array_add(caveats, g_strdup_printf("Stacks with %.0f%% of the weight end early, so "
                                                 "the totals of their outer functions are too low.",
                                                 100 * (double)incomplete / (double)all));
    else
        g_ptr_array_add(caveats, g_strdup_printf("%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                                                 " stacks end early, so the totals of their outer "
                                                 "functions are too low.",
                                                 incomplete, all));
}

static void add_folded_note(GPtrArray *caveats, const Profile *profile)
{
    if (profile->period)
        g_ptr_array_add(caveats, g_strdup_printf("Every count is a multiple of %" G_GINT64_FORMAT
                                                 ", which is taken for the period of one sample.",
                                                 profile->period));
    if (profile->unit == UNIT_WEIGHT)
        g_ptr_array_add(
            caveats,
            g_strdup("These counts look like periods, times or bytes, and not like samples. So the "
                     "sampling error is unknown, and shares have no intervals."));
}

static void add_approximate_note(GPtrArray *caveats, const Report *report)
{
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Stack *stack = g_array_index(report->tallies, Tally, i).sample->stack;
        while (stack && !stack->location->is_approximate)
            stack = stack->caller;
        if (!stack)
            continue;
        g_ptr_array_add(
            caveats,
            g_strdup("In the innermost compiled method of a stack, the line and the inlined calls "
                     "are approximate, so findings blame that method. Its callers are exact."));
        return;
    }
}

/* True too if no thread was ever in the kernel, since nothing is missing then. */
static bool has_kernel_stack(const Report *report)
{
    bool lacks_any = false;
    for (unsigned i = 0; i < report->tallies->len; i++) {
        const Sample *sample = g_array_index(report->tallies, Tally, i).sample;
        if (sample->kernel_stack)
            return true;
        lacks_any |= sample->syscall || sample->state != THREAD_RUNNING;
    }
    return !lacks_any;
}

GPtrArray *report_caveats(const Report *report)
{
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    const GPtrArray *notes = report->profile->notes;
    for (unsigned i = 0; i < notes->len; i++)
        if (!note_names_package(notes->pdata[i]))
            g_ptr_array_add(caveats, g_strdup(notes->pdata[i]));
    add_folded_note(caveats, report->profile);
    add_torn_count(caveats, report->profile);
    if (report->options.with_kernel && !has_kernel_stack(report))
        g_ptr_array_add(caveats,
                        g_strdup("No sample has kernel frames. Reading them takes root, or for "
                                 "running threads kernel.perf_event_paranoid at 1."));
    add_call_caveats(caveats, report);
    if (filter_is_set(&report->options.filter))
        g_ptr_array_add(caveats, g_strdup(report->tallies->len
                                              ? "Shares are of the samples that pass the filters."
                                              : "No sample passes the filters."));
    add_incomplete_count(caveats, report);
    add_interpreter_note(caveats, report);
    add_approximate_note(caveats, report);
    char *hint = report_symbol_hint(report);
    if (hint)
        g_ptr_array_add(caveats, hint);
    return caveats;
}
