#include "analysis/calls.h"

#include "analysis/text.h"
#include "analysis/weights.h"

/* With fewer samples than this, the time per call may be wrong by more than a third. */
enum {
    MIN_SAMPLES_FOR_CALL_TIME = 30,
};

const CallCost *call_cost_of(const GArray *costs, const Function *function)
{
    for (unsigned i = 0; i < costs->len; i++)
        if (g_array_index(costs, CallCost, i).entry->function == function)
            return &g_array_index(costs, CallCost, i);
    return NULL;
}

/* The compiler may have made several copies of one function. */
static void add_count(GArray *costs, const CallCount *calls)
{
    const GArray *frames = calls->entry->frames;
    const Frame *entry = &g_array_index(frames, Frame, frames->len - 1);
    if (!call_cost_of(costs, entry->function))
        g_array_append_vals(costs, &(CallCost){.entry = entry}, 1);
    CallCost *cost = (CallCost *)call_cost_of(costs, entry->function);
    cost->count += calls->count;
    cost->is_partial |= calls->is_partial;
    cost->is_inlined_somewhere |= calls->may_be_inlined;
}

/* Their addresses may be those of different processes. */
static bool is_same_code(const Location *a, const Location *b)
{
    return a->module_address == b->module_address &&
           g_array_index(a->frames, Frame, 0).function ==
               g_array_index(b->frames, Frame, 0).function;
}

bool call_is_being_counted(const Profile *profile, const Stack *stack)
{
    for (unsigned i = 0; stack && i < profile->call_counts->len; i++)
        if (is_same_code(g_array_index(profile->call_counts, CallCount, i).entry, stack->location))
            return true;
    return false;
}

static void add_time(CallCost *cost, const Tally *tally)
{
    const Function *counted = cost->entry->function;
    g_autoptr(GPtrArray) frames = stack_frames(tally->sample->stack);
    bool is_inside = false;
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        is_inside |= frame->function == counted && !frame->inlined;
        cost->is_inlined_somewhere |= frame->function == counted && frame->inlined;
    }
    if (is_inside)
        amount_add(&cost->time, tally->amount);
}

static void add_times(GArray *costs, const Profile *profile)
{
    g_autoptr(SpanSet) all = span_set_new(profile);
    g_autoptr(Weights) weights = weights_new(profile);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        g_autoptr(SpanSet) spans = weights_spans(weights, profile->threads->pdata[i]);
        span_set_add_all(all, spans);
    }
    g_autoptr(GArray) tallies = span_set_tally(all);
    for (unsigned t = 0; t < tallies->len; t++) {
        const Tally *tally = &g_array_index(tallies, Tally, t);
        for (unsigned i = 0;
             i < costs->len && !call_is_being_counted(profile, tally->sample->stack); i++)
            add_time(&g_array_index(costs, CallCost, i), tally);
    }
    /*
     * Each snapshot's weight covers a whole sampling interval, but counting ends at the last
     * snapshot, part of the way through its interval. So scale the times to the counted period.
     */
    int64_t covered = profile_weight(profile);
    double scale = (double)profile->duration_ns / (double)MAX(covered, 1);
    for (unsigned i = 0; i < costs->len; i++) {
        Amount *time = &g_array_index(costs, CallCost, i).time;
        time->weight = (int64_t)MIN((double)time->weight * scale, (double)(INT64_MAX / 2));
    }
}

GArray *profile_call_costs(const Profile *profile)
{
    GArray *costs = g_array_new(false, false, sizeof(CallCost));
    for (unsigned i = 0; i < profile->call_counts->len; i++)
        add_count(costs, &g_array_index(profile->call_counts, CallCount, i));
    /* When recordings are merged, some may have sampled a function without counting its calls. */
    for (unsigned i = 0; i < costs->len; i++)
        g_array_index(costs, CallCost, i).is_partial |= profile->part_count > 1;
    if (costs->len > 0 && profile->unit == UNIT_NANOSECONDS)
        add_times(costs, profile);
    return costs;
}

double call_cost_each_ns(const CallCost *cost)
{
    return cost->count ? (double)cost->time.weight / (double)cost->count : 0;
}

char *call_count_text(const CallCost *cost)
{
    g_autofree char *count = count_text(cost->count);
    return g_strconcat(cost->is_partial ? "≥" : "", count, NULL);
}

char *call_time_text(const CallCost *cost)
{
    if (call_cost_each_ns(cost) == 0)
        return g_strdup("-");
    g_autofree char *time = duration_text(MAX((int64_t)call_cost_each_ns(cost), 1));
    return g_strconcat(amount_evidence(cost->time) < MIN_SAMPLES_FOR_CALL_TIME ? "~" : "", time,
                       NULL);
}

void add_call_caveats(GPtrArray *caveats, const Report *report)
{
    g_autoptr(GArray) costs = profile_call_costs(report->profile);
    for (unsigned i = 0; i < costs->len; i++) {
        const CallCost *cost = &g_array_index(costs, CallCost, i);
        if (cost->is_inlined_somewhere)
            g_ptr_array_add(
                caveats,
                g_strdup_printf("Calls of %s that the compiler may have inlined escape the count.",
                                cost->entry->function->name));
    }
    if (costs->len > 0 && filter_is_set(&report->options.filter))
        g_ptr_array_add(caveats,
                        g_strdup("Calls, and the time of each, take no notice of the filters."));
}
