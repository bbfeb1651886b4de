#include "analysis/calls.h"

#include "analysis/inquiry.h"
#include "analysis/words.h"

/* With fewer, the time may be out by more than a third. */
enum {
    LEAST_SAMPLES_FOR_A_TIME = 30,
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

/* A thread that is caught at a counted entry is paying for the count. */
static bool is_being_counted(const Profile *profile, const Stack *stack)
{
    for (unsigned i = 0; stack && i < profile->call_counts->len; i++)
        if (g_array_index(profile->call_counts, CallCount, i).entry->address ==
            stack->location->address)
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
    g_autoptr(Evidence) all = evidence_new(profile);
    for (unsigned i = 0; i < profile->threads->len; i++)
        evidence_add_thread(all, profile->threads->pdata[i]);
    g_autoptr(GArray) tallies = evidence_tally(all);
    for (unsigned t = 0; t < tallies->len; t++) {
        const Tally *tally = &g_array_index(tallies, Tally, t);
        for (unsigned i = 0; i < costs->len && !is_being_counted(profile, tally->sample->stack);
             i++)
            add_time(&g_array_index(costs, CallCost, i), tally);
    }
    /* Counting ends with the last snapshot, which is before the end of its slot. */
    int64_t covered = profile_weight(profile);
    double scale = (double)profile->duration_ns / (double)MAX(covered, 1);
    for (unsigned i = 0; i < costs->len; i++) {
        Amount *time = &g_array_index(costs, CallCost, i).time;
        time->ns = (int64_t)MIN((double)time->ns * scale, (double)(INT64_MAX / 2));
    }
}

GArray *profile_call_costs(const Profile *profile)
{
    GArray *costs = g_array_new(false, false, sizeof(CallCost));
    for (unsigned i = 0; i < profile->call_counts->len; i++)
        add_count(costs, &g_array_index(profile->call_counts, CallCount, i));
    /* Of merged recordings, some may have the time and not the count. */
    for (unsigned i = 0; i < costs->len; i++)
        g_array_index(costs, CallCost, i).is_partial |= profile->part_count > 1;
    if (costs->len > 0 && profile->unit == UNIT_NANOSECONDS)
        add_times(costs, profile);
    return costs;
}

double call_cost_each_ns(const CallCost *cost)
{
    return cost->count ? (double)cost->time.ns / (double)cost->count : 0;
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
    return g_strconcat(cost->time.samples < LEAST_SAMPLES_FOR_A_TIME ? "~" : "", time, NULL);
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

static char *key_if_being_counted(const Sample *sample, void *profile)
{
    return is_being_counted(profile, sample->stack) ? g_strdup("") : NULL;
}

/* Large or small, this time is no hot spot of the program's. */
void find_counting(Inquiry *inquiry)
{
    if (inquiry->profile->call_counts->len == 0)
        return;
    g_autoptr(Evidence) counting =
        evidence_largest(inquiry->unexplained, key_if_being_counted, (void *)inquiry->profile);
    inquiry_claim(inquiry, counting);
    if (!inquiry_is_large(inquiry, counting))
        return;
    GString *text = g_string_new(NULL);
    append_share(text, inquiry_share(inquiry, counting));
    g_string_append(text, " went to counting the calls. Run it without --calls to see where the "
                          "time goes otherwise.");
    inquiry_add(inquiry, "counting", "Counting", counting, text);
}
