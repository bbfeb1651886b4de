/* Time in input, output and sleep, and in asking again and again whether there is any. */
#include "analysis/blockages.h"

#include "analysis/phrases.h"

/* A thread that waits for its input may have nothing else to do. */
#define INPUT_WEIGHT 0.5
#define NEARLY_ALL 0.95
#define LEAST_RUNNING_TO_POLL 0.8
#define LEAST_IN_VAIN 0.3

static char *key_by_activity(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return activity_phrase(sample);
}

Sighting append_where_time_goes(Inquiry *inquiry, GString *text, const Evidence *evidence)
{
    g_autoptr(Evidence) usual = evidence_largest(evidence, key_by_activity, NULL);
    Sighting example = *evidence_longest(usual);
    append_share(text, inquiry_share(inquiry, evidence));
    g_string_append(text, " goes to ");
    append_phrase(text, site_phrase(inquiry_usual_site(inquiry, evidence)));
    bool varies = amount_share(usual->amount, evidence->amount) < NEARLY_ALL;
    g_string_append(text, varies ? ": for example, " : ": ");
    append_phrase(text, situation_phrase(example.span.sample, example.thread->pid));
    return example;
}

static char *key_by_blocked_line(const Sample *sample, void *inquiry)
{
    const Wait *wait = sample->wait;
    if (sample->state == THREAD_STOPPED || (wait && wait->kind == WAIT_FROZEN))
        return g_strdup("as a whole");
    if (!wait || wait_kind_is_lock(wait->kind) ||
        (wait_kind_is_for_work(wait->kind) && wait->kind != WAIT_SLEEP))
        return NULL;
    return key_by_line(sample, inquiry);
}

static char *key_if_not_timer(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->wait && sample->wait->kind == WAIT_SLEEP ? NULL : g_strdup("");
}

static double share_with_key(const Evidence *evidence, KeyFunction key_of)
{
    g_autoptr(Evidence) part = evidence_largest(evidence, key_of, NULL);
    return amount_share(part->amount, evidence->amount);
}

static char *key_if_not_pausing(const Sample *sample, void *data G_GNUC_UNUSED)
{
    WaitKind kind = sample->wait ? sample->wait->kind : WAIT_KERNEL;
    return kind == WAIT_SLEEP || kind == WAIT_JOIN || kind == WAIT_CHILD ? NULL : g_strdup("");
}

/* A thread that does little but sleep is a timer, unless the others only sleep or wait for it. */
static Evidence *without_timers(const Inquiry *inquiry)
{
    bool keeps_all = share_with_key(inquiry->unexplained, key_if_not_pausing) < 1 - NEARLY_ALL &&
                     inquiry->findings->len == 0;
    Evidence *kept = evidence_new(inquiry->profile);
    g_autoptr(GPtrArray) threads = evidence_split_by_thread(inquiry->unexplained);
    for (unsigned i = 0; i < threads->len; i++) {
        const Evidence *thread = threads->pdata[i];
        bool is_timer = !keeps_all && share_with_key(thread, key_if_awaiting_work) >= NEARLY_ALL;
        g_autoptr(Evidence) rest =
            is_timer ? evidence_largest(thread, key_if_not_timer, NULL) : NULL;
        evidence_add_all(kept, rest ? rest : thread);
    }
    return kept;
}

static void report_standstill(Inquiry *inquiry, const Evidence *evidence)
{
    const Sighting *example = evidence_longest(evidence);
    bool is_frozen = example->span.sample->wait != NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "process %d is %s, for ", example->thread->pid,
                    is_frozen ? "frozen by its cgroup" : "stopped by a signal or a debugger");
    append_share(text, inquiry_share(inquiry, evidence));
    if (is_frozen)
        g_string_append(text, ". Thaw the cgroup, or unpause its container.");
    else
        g_string_append_printf(text, ". If it was a signal, `kill -CONT %d` lets it go on.",
                               example->thread->pid);
    inquiry_add(inquiry, "blocked", "Stopped", evidence, text);
}

static void report_blockage(Inquiry *inquiry, const Evidence *evidence)
{
    GString *text = g_string_new(NULL);
    Sighting example = append_where_time_goes(inquiry, text, evidence);
    const Wait *wait = example.span.sample->wait;
    g_assert(wait); /* stopped threads are keyed apart */
    g_string_append_c(text, '.');
    if (wait->holder_count > 0 &&
        !report_find_thread(inquiry->report, example.thread->part, wait->holders[0].pid))
        g_string_append_printf(text, " To see why: `stackshot -p %d`.", wait->holders[0].pid);
    Finding *finding = inquiry_add(inquiry, "blocked",
                                   wait->kind == WAIT_SLEEP ? "Sleep" : "Blocked", evidence, text);
    if (wait->flow == FLOW_IN && example.span.sample->state != THREAD_DISK)
        finding->rank *= INPUT_WEIGHT;
}

void find_blockages(Inquiry *inquiry)
{
    g_autoptr(Evidence) candidates = without_timers(inquiry);
    g_autoptr(GPtrArray) parts = evidence_split(candidates, key_by_blocked_line, inquiry);
    for (unsigned i = 0; i < MIN(parts->len, (unsigned)MOST_FINDINGS); i++) {
        const Evidence *part = parts->pdata[i];
        const Sample *sample = evidence_at(part, 0)->span.sample;
        bool is_stuck = sample->state == THREAD_DISK && inquiry_holds_up_a_thread(inquiry, part);
        if (!is_stuck && !inquiry_is_large(inquiry, part))
            continue;
        if (sample->state == THREAD_STOPPED || sample->wait->kind == WAIT_FROZEN)
            report_standstill(inquiry, part);
        else
            report_blockage(inquiry, part);
        inquiry_claim(inquiry, part);
    }
}

static char *key_if_in_vain(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->polled_in_vain ? g_strdup("") : NULL;
}

void find_busy_polling(Inquiry *inquiry)
{
    g_autoptr(Evidence) polling = evidence_new(inquiry->profile);
    g_autoptr(GPtrArray) threads = evidence_split_by_thread(inquiry->unexplained);
    for (unsigned i = 0; i < threads->len; i++) {
        const Evidence *thread = threads->pdata[i];
        g_autoptr(Evidence) in_vain = evidence_largest(thread, key_if_in_vain, NULL);
        if (in_vain->amount.samples >= LEAST_SNAPSHOTS &&
            amount_share(in_vain->amount, thread->amount) >= LEAST_IN_VAIN &&
            share_with_key(thread, key_if_running) >= LEAST_RUNNING_TO_POLL)
            evidence_add_all(polling, in_vain);
    }
    g_autoptr(GPtrArray) parts = evidence_split(polling, key_by_function, inquiry);
    for (unsigned i = 0; i < MIN(parts->len, (unsigned)MOST_FINDINGS); i++) {
        if (!inquiry_is_large(inquiry, parts->pdata[i]) &&
            !inquiry_holds_up_a_thread(inquiry, parts->pdata[i]))
            continue;
        GString *text = g_string_new(NULL);
        append_where_time_goes(inquiry, text, parts->pdata[i]);
        g_string_append(text,
                        ". The call finds nothing and does not wait, so it burns a processor: "
                        "let it block.");
        inquiry_add(inquiry, "blocked", "Busy polling", parts->pdata[i], text);
        inquiry_claim(inquiry, parts->pdata[i]);
    }
}
