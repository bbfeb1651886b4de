#include "findings/context.h"

#include <math.h>

#include "analysis/descriptions.h"
#include "analysis/text.h"

#define MIN_LARGE_SHARE 0.1

Share context_share(const FindingContext *context, const SpanSet *spans)
{
    Share share = share_of_amount(spans->amount, context->whole, context->trials);
    share.lacks_interval = context->profile->unit == UNIT_WEIGHT;
    return share;
}

Share context_wall_share(const FindingContext *context, const SpanSet *spans)
{
    const Profile *profile = context->profile;
    Amount wall = amount_of_span(profile, &(Span){.count = profile->snapshots->len});
    return share_with_interval(amount_share(spans->amount, wall), profile_trials(profile));
}

bool context_is_large(const FindingContext *context, const SpanSet *spans)
{
    Share share = context_share(context, spans);
    return share.value >= MIN_LARGE_SHARE && share.low >= MIN_LOWER_BOUND &&
           span_set_count_snapshots(spans) >= MIN_SNAPSHOTS;
}

bool context_dominates_a_thread(const FindingContext *context, const SpanSet *spans)
{
    uint64_t min_samples = MAX((context->profile->snapshots->len + 1) / 2, (unsigned)MIN_SNAPSHOTS);
    if (spans->amount.samples < min_samples)
        return false;
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(spans);
    return ((const SpanSet *)threads->pdata[0])->amount.samples >= min_samples;
}

bool context_has_counts(const FindingContext *context)
{
    return context->profile->unit == UNIT_NANOSECONDS && context->profile->part_count == 1;
}

static int by_id(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

static GArray *tids_of(const SpanSet *spans)
{
    GArray *tids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < spans->items->len; i++) {
        const Thread *thread = span_set_at(spans, i)->thread;
        if (g_hash_table_add(listed, (void *)thread))
            g_array_append_val(tids, thread->tid);
    }
    g_array_sort(tids, by_id);
    return tids;
}

Finding *context_add(FindingContext *context, const char *kind, const char *title,
                     const SpanSet *spans, GString *text)
{
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){
        .kind = kind,
        .title = title,
        .text = g_string_free(text, false),
        .site = context_most_common_site(context, spans).frame,
        .share = context_share(context, spans),
        .tids = tids_of(spans),
        .behind = g_array_new(false, false, sizeof(pid_t)),
        .snapshots = span_set_snapshots(spans),
    };
    finding->rank = finding->share.value;
    g_ptr_array_add(context->findings, finding);
    return finding;
}

Finding *context_find(const FindingContext *context, const char *kind)
{
    for (unsigned i = 0; i < context->findings->len; i++)
        if (g_str_equal(((const Finding *)context->findings->pdata[i])->kind, kind))
            return context->findings->pdata[i];
    return NULL;
}

static guint thread_span_hash(const void *key)
{
    const ThreadSpan *item = key;
    return g_direct_hash(item->thread) * 31 + item->span.first;
}

static gboolean thread_span_equal(const void *left, const void *right)
{
    const ThreadSpan *a = left, *b = right;
    return a->thread == b->thread && a->span.first == b->span.first &&
           a->span.sample == b->span.sample;
}

void context_claim(FindingContext *context, const SpanSet *spans)
{
    g_autoptr(GHashTable) claimed = g_hash_table_new(thread_span_hash, thread_span_equal);
    for (unsigned i = 0; i < spans->items->len; i++)
        g_hash_table_add(claimed, (void *)span_set_at(spans, i));
    g_autoptr(SpanSet) before = context->unexplained;
    context->unexplained = span_set_new(context->profile);
    for (unsigned i = 0; i < before->items->len; i++)
        if (!g_hash_table_contains(claimed, span_set_at(before, i)))
            span_set_add(context->unexplained, *span_set_at(before, i));
}

char *key_by_line(const Sample *sample, void *context)
{
    return line_key(blamed_site(((FindingContext *)context)->attribution, sample).frame);
}

char *key_by_function(const Sample *sample, void *context)
{
    return function_key(blamed_site(((FindingContext *)context)->attribution, sample).frame);
}

static char *key_by_via(const Sample *sample, void *context)
{
    const char *via = blamed_site(((FindingContext *)context)->attribution, sample).via;
    return g_strdup(via ? via : "");
}

Site context_most_common_site(FindingContext *context, const SpanSet *spans)
{
    g_autoptr(SpanSet) at_line = span_set_largest(spans, key_by_line, context);
    g_autoptr(SpanSet) in_call = span_set_largest(at_line, key_by_via, context);
    if (in_call->items->len == 0)
        return (Site){0};
    Site site = blamed_site(context->attribution, span_set_at(in_call, 0)->span.sample);
    return (Site){site.frame,
                  amount_share(in_call->amount, at_line->amount) > 0.5 ? site.via : NULL};
}

void append_and_free(GString *text, char *description)
{
    g_string_append(text, description);
    g_free(description);
}

void append_thread_span(FindingContext *context, GString *text, const ThreadSpan *item)
{
    const Sample *sample = item->span.sample;
    append_and_free(text, describe_thread(item->thread, sample));
    g_string_append(text, " is in ");
    append_and_free(text, describe_site(blamed_site(context->attribution, sample)));
    g_string_append(text, ": ");
    append_and_free(text, describe_activity_and_holders(sample, item->thread->pid));
}

/* Rounding must not turn "some" into "none" or "all", nor narrow the interval. */
void append_share(GString *text, Share share)
{
    double percent = 100 * share.value;
    if (share.value > 0 && percent <= 0.5)
        g_string_append(text, "under 1%");
    else if (share.value < 1 && percent >= 99.5)
        g_string_append(text, "over 99%");
    else
        g_string_append_printf(text, "%.0f%%", percent);
    if (share.lacks_interval)
        g_string_append(text, " of the weight");
    else
        g_string_append_printf(text, " of the time (%.0f-%.0f%%)", floor(100 * share.low),
                               ceil(100 * share.high));
}

void append_amount(GString *text, Amount amount, bool is_estimate, const char *noun)
{
    g_string_append(text, is_estimate ? "about " : "");
    append_and_free(text, bytes_text(amount.weight));
    g_string_append(text, " in ");
    append_and_free(text, count_text(amount.samples));
    g_string_append_printf(text, " %s%s", noun, plural(amount.samples));
}

void append_longest_wait(GString *text, const SpanSet *spans)
{
    int64_t longest = 0;
    bool is_one_thread = true;
    for (unsigned i = 0; i < spans->items->len; i++) {
        const ThreadSpan *item = span_set_at(spans, i);
        longest = MAX(longest, profile_asleep_ns(spans->profile, item->thread,
                                                 item->span.first + item->span.count - 1));
        is_one_thread &= item->thread == span_set_at(spans, 0)->thread;
    }
    if (longest < NS_PER_SECOND)
        return;
    g_string_append(text, is_one_thread ? " The thread went " : " One of the threads went ");
    append_and_free(text, age_text(longest));
    g_string_append(text, " without running.");
}
