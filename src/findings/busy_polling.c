/* The finding "Busy polling": a thread that spins on a system call which never blocks. */
#include "findings/blocked.h"

#define MIN_RUNNING_SHARE 0.8
#define MIN_EMPTY_POLL_SHARE 0.3

static char *key_if_empty_poll(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->is_empty_poll ? g_strdup("") : NULL;
}

void find_busy_polling(FindingContext *context)
{
    g_autoptr(SpanSet) polling = span_set_new(context->profile);
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(context->unexplained);
    for (unsigned i = 0; i < threads->len; i++) {
        const SpanSet *thread = threads->pdata[i];
        g_autoptr(SpanSet) empty_polls = span_set_largest(thread, key_if_empty_poll, NULL);
        if (amount_evidence(empty_polls->amount) >= MIN_SNAPSHOTS &&
            amount_share(empty_polls->amount, thread->amount) >= MIN_EMPTY_POLL_SHARE &&
            share_with_key(thread, key_if_running) >= MIN_RUNNING_SHARE)
            span_set_add_all(polling, empty_polls);
    }
    g_autoptr(GPtrArray) parts = span_set_split(polling, key_by_function, context);
    for (unsigned i = 0; i < MIN(parts->len, (unsigned)MAX_FINDINGS); i++) {
        if (!context_is_large(context, parts->pdata[i]) &&
            !context_dominates_a_thread(context, parts->pdata[i]))
            continue;
        GString *text = g_string_new(NULL);
        append_where_time_goes(context, text, parts->pdata[i]);
        g_string_append(text, ". The call finds nothing and does not wait, so it burns a CPU: "
                              "let it block.");
        context_add(context, "blocked", "Busy polling", parts->pdata[i], text);
        context_claim(context, parts->pdata[i]);
    }
}
