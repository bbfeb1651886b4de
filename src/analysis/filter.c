#include "analysis/filter.h"

bool filter_is_set(const Filter *filter)
{
    return filter->tids || filter->thread_globs || filter->state || filter->focus ||
           filter->ignore || filter->from_ns || filter->to_ns;
}

void filter_apply_time_window(const Filter *filter, Profile *profile)
{
    if (filter->from_ns || filter->to_ns)
        profile_keep_window(profile, filter->from_ns, filter->to_ns ? filter->to_ns : INT64_MAX);
}

bool filter_passes_thread(const Filter *filter, const Thread *thread)
{
    for (unsigned i = 0; filter->tids && i < filter->tids->len; i++)
        if (g_array_index(filter->tids, unsigned, i) == (unsigned)thread->tid)
            return true;
    return !filter->tids;
}

static bool has_name(const GPtrArray *globs, const Sample *sample)
{
    for (unsigned i = 0; i < globs->len; i++)
        if (g_pattern_match_simple(globs->pdata[i], sample->thread_name))
            return true;
    return false;
}

static bool has_function(const GRegex *regex, const Stack *stack)
{
    for (; stack; stack = stack->caller) {
        const GArray *frames = stack->location->frames;
        if (stack->requested_callee &&
            g_regex_match(regex, stack->requested_callee->function->name, 0, NULL))
            return true;
        for (unsigned i = 0; i < frames->len; i++)
            if (g_regex_match(regex, g_array_index(frames, Frame, i).function->name, 0, NULL))
                return true;
    }
    return false;
}

bool filter_passes_sample(const Filter *filter, const Sample *sample)
{
    return (!filter->state ||
            (filter->state == ONLY_RUNNING) == (sample->state == THREAD_RUNNING)) &&
           (!filter->thread_globs || has_name(filter->thread_globs, sample)) &&
           (!filter->focus || has_function(filter->focus, sample->stack)) &&
           (!filter->ignore || !has_function(filter->ignore, sample->stack));
}
