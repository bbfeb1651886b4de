/* The finding "Counting": time that --calls itself took from the target. */
#include "analysis/calls.h"
#include "findings/context.h"

static char *key_if_being_counted(const Sample *sample, void *profile)
{
    return call_is_being_counted(profile, sample->stack) ? g_strdup("") : NULL;
}

/* The overhead is claimed even when it is too small to report, so that it is never a hot spot. */
void find_counting(FindingContext *context)
{
    if (context->profile->call_counts->len == 0)
        return;
    g_autoptr(SpanSet) counting =
        span_set_largest(context->unexplained, key_if_being_counted, (void *)context->profile);
    context_claim(context, counting);
    if (!context_is_large(context, counting))
        return;
    GString *text = g_string_new(NULL);
    append_share(text, context_share(context, counting));
    g_string_append(text, " went to counting the calls. Run it without --calls to see where the "
                          "time goes otherwise.");
    context_add(context, "counting", "Counting", counting, text);
}
