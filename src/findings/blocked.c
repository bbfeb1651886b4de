/* The findings "Blocked", "Sleep" and "Stopped": time in I/O, in sleeps and in a stopped state. */
#include "findings/blocked.h"

#include "analysis/descriptions.h"
#include "analysis/node.h"
#include "analysis/sample_states.h"
#include "findings/holders.h"
#include "findings/wait_text.h"

/* Lowers the rank of a wait for input, since the thread may have nothing else to do. */
#define INPUT_RANK_FACTOR 0.5
#define MAJORITY 0.5
#define NEARLY_ALL 0.95
#define MAX_HELD_BACK_SHARE 0.1

static char *key_by_activity(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return describe_activity_and_holders(sample, 0);
}

ThreadSpan append_where_time_goes(FindingContext *context, GString *text, const SpanSet *spans)
{
    g_autoptr(SpanSet) most_common = span_set_largest(spans, key_by_activity, NULL);
    ThreadSpan example = *span_set_longest(most_common);
    append_share(text, context_share(context, spans));
    g_string_append(text, " goes to ");
    append_and_free(text, describe_site(context_most_common_site(context, spans)));
    bool varies = amount_share(most_common->amount, spans->amount) < NEARLY_ALL;
    g_string_append(text, varies ? ": for example, " : ": ");
    append_and_free(text, describe_activity_and_holders(example.span.sample, example.thread->pid));
    return example;
}

static char *key_by_blocked_line(const Sample *sample, void *context)
{
    const Wait *wait = sample->wait;
    if (sample_is_stopped(sample))
        return g_strdup("as a whole");
    /* A poll under JavaScript is a synchronous call, such as execSync. */
    if (wait && wait->kind == WAIT_POLL && sample_is_javascript(sample))
        return key_by_line(sample, context);
    if (!wait || wait_kind_is_lock(wait->kind) ||
        (wait_kind_is_for_work(wait->kind) && wait->kind != WAIT_SLEEP))
        return NULL;
    return wait->kind == WAIT_SLEEP && stack_is_in_go_runtime(sample->stack)
               ? NULL
               : key_by_line(sample, context);
}

static char *key_unless_sleep(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->wait && sample->wait->kind == WAIT_SLEEP ? NULL : g_strdup("");
}

static char *key_unless_sleep_or_join(const Sample *sample, void *data G_GNUC_UNUSED)
{
    WaitKind kind = sample->wait ? sample->wait->kind : WAIT_KERNEL;
    return kind == WAIT_SLEEP || kind == WAIT_JOIN || kind == WAIT_CHILD ? NULL : g_strdup("");
}

static char *key_unless_held_back(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return sample->is_queued || (sample->wait && sample->wait->kind == WAIT_COLLECTOR)
               ? NULL
               : g_strdup("");
}

/* Waits for a CPU or for a garbage collection say nothing of what a thread is for. */
static bool is_timer_thread(const Report *report, const Thread *thread)
{
    g_autoptr(SpanSet) whole = report_thread_spans(report, thread);
    g_autoptr(SpanSet) own = span_set_largest(whole, key_unless_held_back, NULL);
    return share_with_key(own, key_if_awaiting_work) >= NEARLY_ALL;
}

static bool are_sleeps(const SpanSet *spans)
{
    return share_with_key(spans, key_unless_sleep_or_join) < 1 - NEARLY_ALL;
}

/*
 * Whether all the threads only sleep, join a thread or wait for a child. A little time held back
 * is left out, as it is for a timer thread, unless it is most of what some thread does.
 */
static bool all_threads_sleep(const SpanSet *spans)
{
    if (are_sleeps(spans))
        return true;
    g_autoptr(SpanSet) own = span_set_largest(spans, key_unless_held_back, NULL);
    if (amount_share(own->amount, spans->amount) < 1 - MAX_HELD_BACK_SHARE)
        return false;
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(spans);
    for (unsigned i = 0; i < threads->len; i++)
        if (share_with_key(threads->pdata[i], key_unless_held_back) < MAJORITY)
            return false;
    return are_sleeps(own);
}

/*
 * The unexplained spans without the sleeps of timer threads, which are those that nearly always
 * wait for work. The sleeps are kept if there is no finding yet and all the threads only sleep,
 * since a sleep is then what takes the time.
 */
static SpanSet *without_timers(const FindingContext *context)
{
    bool keeps_all = context->findings->len == 0 && context->set_aside->items->len == 0 &&
                     all_threads_sleep(context->unexplained);
    SpanSet *kept = span_set_new(context->profile);
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(context->unexplained);
    for (unsigned i = 0; i < threads->len; i++) {
        const SpanSet *thread = threads->pdata[i];
        bool is_timer =
            !keeps_all && is_timer_thread(context->report, span_set_at(thread, 0)->thread);
        g_autoptr(SpanSet) rest =
            is_timer ? span_set_largest(thread, key_unless_sleep, NULL) : NULL;
        span_set_add_all(kept, rest ? rest : thread);
    }
    return kept;
}

/* Of stopped threads, only a frozen one has a wait. */
void append_stop(GString *text, const Sample *sample, pid_t pid)
{
    g_string_append_printf(text, "process %d is %s", pid,
                           sample->wait ? "frozen by its cgroup"
                                        : "stopped by a signal or a debugger");
}

void append_how_to_resume(GString *text, const Sample *sample, pid_t pid)
{
    if (sample->wait)
        g_string_append(text, ". Thaw the cgroup, or unpause its container.");
    else
        g_string_append_printf(text, ". If it was a signal, `kill -CONT %d` lets it go on.", pid);
}

static void report_stopped(FindingContext *context, const SpanSet *spans)
{
    const ThreadSpan *example = span_set_longest(spans);
    GString *text = g_string_new(NULL);
    append_stop(text, example->span.sample, example->thread->pid);
    g_string_append(text, ", for ");
    append_share(text, context_share(context, spans));
    append_how_to_resume(text, example->span.sample, example->thread->pid);
    context_add(context, "blocked", "Stopped", spans, text);
}

static void report_blocked(FindingContext *context, const SpanSet *spans)
{
    GString *text = g_string_new(NULL);
    ThreadSpan example = append_where_time_goes(context, text, spans);
    const WaitNode *node = wait_graph_node(context->graph, example.thread);
    /* A share with an interval says less than the length of one sleep that fills the look. */
    bool is_one_sleep = node->is_still && node->role == ROLE_TIMER &&
                        spans->amount.samples == (uint64_t)example.span.count &&
                        example.span.sample == node->sample;
    if (is_one_sleep) {
        append_node(g_string_truncate(text, 0), node);
        if (node->sample->wait->detail)
            g_string_append_printf(text, ". It asked to sleep %s", node->sample->wait->detail);
    }
    const Wait *wait = example.span.sample->wait;
    g_assert(wait); /* only stopped threads can lack one, and they have their own key */
    g_string_append_c(text, '.');
    if (!is_one_sleep)
        append_longest_wait(text, spans);
    if (wait->holder_count > 0 && !context->profile->target_ended &&
        !report_find_thread(context->report, example.thread->part, wait->holders[0].pid))
        g_string_append_printf(text, " To see why: `stackshot -p %d`.", wait->holders[0].pid);
    Finding *finding = context_add(context, "blocked",
                                   wait->kind == WAIT_SLEEP ? "Sleep" : "Blocked", spans, text);
    if (wait->flow == FLOW_IN && example.span.sample->state != THREAD_DISK)
        finding->rank *= INPUT_RANK_FACTOR;
}

/* A child that only sleeps is not counted, so its parent's wait has to tell of that time. */
static void find_idle_children(FindingContext *context)
{
    g_autoptr(SpanSet) waiting = span_set_new(context->profile);
    for (unsigned i = 0; i < context->unexplained->items->len; i++) {
        const ThreadSpan *item = span_set_at(context->unexplained, i);
        const Wait *wait = item->span.sample->wait;
        if (wait && wait->kind == WAIT_CHILD && wait->holder_count > 0 &&
            context->profile->target_ended && !waits_for_busy_thread(context, item))
            span_set_add(waiting, *item);
    }
    g_autoptr(SpanSet) at_line = span_set_largest(waiting, key_by_line, context);
    if (!context_is_large(context, at_line))
        return;
    report_blocked(context, at_line);
    context_claim(context, at_line);
}

void find_blocked(FindingContext *context)
{
    find_idle_children(context);
    g_autoptr(SpanSet) candidates = without_timers(context);
    g_autoptr(GPtrArray) parts = span_set_split(candidates, key_by_blocked_line, context);
    for (unsigned i = 0; i < MIN(parts->len, (unsigned)MAX_FINDINGS); i++) {
        const SpanSet *part = parts->pdata[i];
        const Sample *sample = span_set_at(part, 0)->span.sample;
        bool is_stuck = sample->state == THREAD_DISK && context_dominates_a_thread(context, part);
        if (!is_stuck && !context_is_large(context, part))
            continue;
        if (sample_is_stopped(sample))
            report_stopped(context, part);
        else
            report_blocked(context, part);
        context_claim(context, part);
    }
}
