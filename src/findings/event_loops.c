#include "findings/event_loops.h"

#include "analysis/descriptions.h"
#include "analysis/frame_filter.h"
#include "analysis/node.h"
#include "analysis/stack_search.h"
#include "analysis/text.h"
#include "findings/context.h"
#include "findings/stalls.h"

#define MIN_FULL_SHARE 0.8
/* Above a hot spot or a wait in the pool, which it explains. */
#define FULL_POOL_RANK 2.1

enum {
    MIN_BLOCKED_SNAPSHOTS = 8,
    MIN_POOL_SIZE = 2,
};

/* The first sample has none to compare with, and a sleeping thread is not sampled again. */
static bool is_in_one_turn(const FindingContext *context, const WaitNode *node)
{
    const Thread *thread = node->thread;
    unsigned seen = 0;
    for (unsigned i = 0; i < thread->spans->len; i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        const Sample *sample = span->sample;
        if (!sample->is_in_same_turn && thread->last_ran_in > 0 && span->first + span->count > 1)
            return false;
        if (sample_is_javascript(sample) && report_includes(context->report, thread, sample))
            seen += span->count;
    }
    return seen >= MIN_BLOCKED_SNAPSHOTS &&
           seen >= MIN_FULL_SHARE * context->profile->snapshots->len;
}

static void report_blocked_loop(FindingContext *context, const WaitNode *node)
{
    const Profile *profile = context->profile;
    Stall stall = {.thread = node->thread,
                   .count = profile->snapshots->len,
                   .duration_ns = profile->duration_ns};
    StallCause cause = stall_cause(context->report, &stall);
    GString *text = g_string_new("the event loop of ");
    append_and_free(text, describe_thread(node->thread, cause.sample));
    append_and_free(g_string_append(text, " did not come round in all of the "),
                    duration_text(profile->duration_ns));
    append_and_free(g_string_append(text, " of sampling. "), cause.text);
    g_string_append(text, " Every request waits for that: split it up, or move it to a worker.");
    g_autoptr(SpanSet) spans = report_thread_spans(context->report, node->thread);
    Finding *finding = context_add(context, "stall", "Stall", spans, text);
    finding->site = cause.site;
    finding->duration_ns = profile->duration_ns;
    finding->rank = EVENT_LOOP_RANK;
}

/* Finds a stall that spans the whole look. Only a server's main thread has clients waiting. */
void find_blocked_loops(FindingContext *context)
{
    const Profile *profile = context->profile;
    if (profile->target_ended || profile->part_count > 1 ||
        profile->duration_ns < MAX(MIN_WAIT_NS, context->report->options.stall_ns))
        return;
    for (unsigned i = 0; i < context->graph->nodes->len; i++) {
        const WaitNode *node = context->graph->nodes->pdata[i];
        const WaitProcess *process = node->process;
        if (!process->is_peer && node->is_present && thread_is_main(node->thread) &&
            node->role != ROLE_STOPPED &&
            !(process->finding && finding_is_alarm(process->finding)) &&
            wait_process_is_server(process) && is_in_one_turn(context, node))
            report_blocked_loop(context, node);
    }
}

/* A worker with nothing to do waits on the pool's condition. */
static bool is_at_task(const Sample *sample)
{
    return sample && sample->stack && !(sample->wait && sample->wait->kind == WAIT_CONDITION) &&
           !sample_is_in(sample, "uv_cond_wait") && !sample_is_in(sample, "uv_mutex_lock");
}

static GPtrArray *list_pool(const WaitProcess *process)
{
    GPtrArray *pool = g_ptr_array_new();
    for (unsigned i = 0; i < process->nodes->len; i++) {
        const WaitNode *node = process->nodes->pdata[i];
        for (unsigned s = 0; s < node->thread->spans->len; s++) {
            const Sample *sample = g_array_index(node->thread->spans, Span, s).sample;
            if (sample->stack_end != STACK_COMPLETE)
                continue;
            if (sample_is_in_libuv_pool(sample))
                g_ptr_array_add(pool, (void *)node->thread);
            break;
        }
    }
    return pool;
}

/* Returns what the pool did in the snapshots in which all of it was at work. */
static SpanSet *spans_while_full(const FindingContext *context, const GPtrArray *pool)
{
    SpanSet *spans = span_set_new(context->profile);
    for (unsigned index = 0; index < context->profile->snapshots->len; index++) {
        unsigned busy = 0;
        while (busy < pool->len &&
               is_at_task(report_sample_at(context->report, pool->pdata[busy], index)))
            busy++;
        for (unsigned i = 0; busy == pool->len && i < pool->len; i++)
            span_set_add(spans,
                         thread_span(context->profile, pool->pdata[i],
                                     (Span){index, 1, thread_sample_at(pool->pdata[i], index)}));
    }
    return spans;
}

/* The outermost function with a name that is not libuv's dispatch says what the task is. */
static char *key_by_task(const Sample *sample, void *data G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) frames = filtered_frames(sample);
    const char *name = NULL;
    for (unsigned i = 0; i < frames->len; i++) {
        const Function *function = ((const Frame *)frames->pdata[i])->function;
        bool is_dispatch = g_str_equal(function->name, "worker") ||
                           g_str_has_prefix(function->name, "uv__") ||
                           g_str_has_prefix(function->name, "node::");
        name = function->has_symbol && !is_dispatch ? function->name : name;
    }
    return g_strdup(name);
}

static void report_full_pool(FindingContext *context, const GPtrArray *pool, const SpanSet *spans)
{
    GString *text = g_string_new(NULL);
    g_string_printf(
        text, "all %u threads of libuv's pool were in use in %" G_GUINT64_FORMAT " of %u snapshots",
        pool->len, (uint64_t)span_set_count_snapshots(spans), context->profile->snapshots->len);
    g_autoptr(SpanSet) most_common = span_set_largest(spans, key_by_task, NULL);
    if (amount_share(most_common->amount, spans->amount) > 0.5) {
        const ThreadSpan *example = span_set_longest(most_common);
        g_autofree char *task = key_by_task(example->span.sample, NULL);
        append_and_free(g_string_append(text, ", mostly in "),
                        fit_function_name(task, MAX_TYPE_WIDTH));
        if (example->span.sample->wait)
            append_and_free(
                g_string_append(text, ": for example, "),
                describe_activity_and_holders(example->span.sample, example->thread->pid));
    }
    g_string_append(text, ". File access, DNS lookups, crypto and zlib all queue for those "
                          "threads. Give them less to do, or raise UV_THREADPOOL_SIZE.");
    context_add(context, "contention", "Full pool", spans, text)->rank = FULL_POOL_RANK;
}

static bool is_node(const WaitProcess *process)
{
    for (unsigned i = 0; i < process->nodes->len; i++) {
        const Sample *sample = ((const WaitNode *)process->nodes->pdata[i])->sample;
        if (sample_is_in_event_loop(sample) || sample_is_javascript(sample))
            return true;
    }
    return false;
}

void find_full_pools(FindingContext *context)
{
    for (unsigned i = 0; i < context->graph->processes->len; i++) {
        const WaitProcess *process = context->graph->processes->pdata[i];
        g_autoptr(GPtrArray) pool = list_pool(process);
        if (process->is_peer || pool->len < MIN_POOL_SIZE || !is_node(process))
            continue;
        g_autoptr(SpanSet) spans = spans_while_full(context, pool);
        if ((double)span_set_count_snapshots(spans) >=
            MAX(MIN_SNAPSHOTS, MIN_FULL_SHARE * context->profile->snapshots->len))
            report_full_pool(context, pool, spans);
    }
}

bool event_loop_is_idle(const WaitProcess *process)
{
    bool has_loop = false;
    for (unsigned i = 0; i < process->nodes->len; i++) {
        const WaitNode *node = process->nodes->pdata[i];
        if (sample_is_javascript(node->sample) ||
            (sample_is_in_libuv_pool(node->sample) && is_at_task(node->sample)))
            return false;
        has_loop |= node->role == ROLE_PARKED && sample_is_in_event_loop(node->sample);
    }
    return has_loop;
}
