/*
 * The verdict on threads that mostly wait, when no other finding explains that. They are "Idle"
 * only if some thread watches for new work and no thread or connection says otherwise. If a client
 * is waiting, that fact is "Blocked". Otherwise it is "Cannot tell".
 */
#include "analysis/text.h"
#include "findings/blocked.h"
#include "findings/event_loops.h"
#include "findings/goroutines.h"
#include "findings/holders.h"
#include "findings/java_pools.h"
#include "findings/queues.h"
#include "findings/wait_text.h"

enum {
    MAX_GROUPS = 3,
};

#define NEARLY_ALL 0.995
#define MOSTLY 0.9
#define HALF 0.5
#define SUGGESTED_LOOK_NS (30 * NS_PER_SECOND)

static bool is_waiting_for_work(const FindingContext *context, const ThreadSpan *item)
{
    const WaitNode *node = wait_graph_node(context->graph, item->thread);
    const Sample *sample = item->span.sample;
    bool is_at_rest = node->role == ROLE_AWAITS_WORK || node->role == ROLE_PARKED ||
                      (node->role == ROLE_INPUT && node->is_still);
    return sample_awaits_work(sample) ||
           (is_at_rest && sample->wait && sample->stack == node->sample->stack);
}

void set_aside_waits_for_work(FindingContext *context)
{
    for (unsigned i = 0; i < context->unexplained->items->len; i++) {
        const ThreadSpan *item = span_set_at(context->unexplained, i);
        if (!sample_awaits_work(item->span.sample) && is_waiting_for_work(context, item))
            span_set_add(context->set_aside, *item);
    }
    context_claim(context, context->set_aside);
}

/* A wait for a thread or a child that is counted too is explained by what that one does. */
static bool awaits_counted_thread(const FindingContext *context, const ThreadSpan *item)
{
    const Wait *wait = item->span.sample->wait;
    if (wait->kind != WAIT_JOIN && wait->kind != WAIT_CHILD)
        return false;
    /* A wait that ended before its holder could be read was for something brief. */
    if (wait->holder_count == 0)
        return context->report->busy->len > 1;
    return waits_for_busy_thread(context, item);
}

/* Returns the waits that no finding explains, and sets `share` to their part of the time. */
static SpanSet *unexplained_waits(const FindingContext *context, double *share)
{
    SpanSet *waiting = span_set_new(context->profile);
    int64_t derived = 0;
    span_set_add_all(waiting, context->set_aside);
    for (unsigned i = 0; i < context->unexplained->items->len; i++) {
        const ThreadSpan *item = span_set_at(context->unexplained, i);
        if (!sample_awaits_work(item->span.sample))
            continue;
        if (awaits_counted_thread(context, item))
            derived += item->amount.weight;
        else
            span_set_add(waiting, *item);
    }
    *share = (double)waiting->amount.weight / (double)MAX(context->whole.weight - derived, 1);
    return waiting;
}

/* The threads of the target, and of its children, by what they say about idleness. */
typedef struct {
    GPtrArray *all;        /* the target's, without those that work or only join another */
    GPtrArray *watchers;   /* wait for new work */
    GPtrArray *doubtful;   /* wait for something else, or are the working threads of a child */
    const WaitProcess *go; /* the Go process whose goroutines say most; or NULL */
    GoroutineRest go_rest;
    const char *idle_pool; /* a sentence on idle executors or an idle event loop; or NULL */
    bool has_virtual_threads;
    int64_t wakeups;
} Census;

static void census_clear(Census *census)
{
    g_ptr_array_unref(census->all);
    g_ptr_array_unref(census->watchers);
    g_ptr_array_unref(census->doubtful);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Census, census_clear)

/* Whether the wait is one that an idle process has, or is for a thread that is counted itself. */
static bool is_resting(const WaitNode *node)
{
    bool is_main = wait_node_is_main(node);
    if (node->role == ROLE_CHILD || node->role == ROLE_FUTURE)
        return node->next || (node->role == ROLE_FUTURE ? is_main : !node->is_present);
    if (node->role == ROLE_INPUT)
        return node->next && node->next->process->is_child != node->process->is_child;
    return node->role == ROLE_PARKED || node->role == ROLE_JOIN || node->role == ROLE_TIMER;
}

static void count_node(Census *census, WaitNode *node)
{
    bool is_own = !node->process->is_peer;
    census->wakeups += is_own ? node->wakeups : 0;
    if (node_is_spare_go_thread(node) || node_is_vm_helper(node))
        return;
    if (is_own && node->role != ROLE_JOIN && node->role != ROLE_WORKING)
        g_ptr_array_add(census->all, node);
    if (node->role == ROLE_AWAITS_WORK)
        g_ptr_array_add(census->watchers, node);
    else if (!is_resting(node) && !node->is_reported &&
             (is_own ? node->role != ROLE_WORKING
                     : node->role >= ROLE_WORKING && node->role != ROLE_STOPPED))
        g_ptr_array_add(census->doubtful, node);
}

static Census take_census(const FindingContext *context)
{
    Census census = {.all = g_ptr_array_new(),
                     .watchers = g_ptr_array_new(),
                     .doubtful = g_ptr_array_new(),
                     .go_rest = GOROUTINES_UNCLEAR};
    bool has_ended = context->profile->target_ended || context->profile->part_count > 1;
    for (unsigned i = 0; i < context->graph->nodes->len; i++) {
        WaitNode *node = context->graph->nodes->pdata[i];
        if (node->process->is_peer
                ? node->process->is_child || node->first_waiter
                : (node->is_present || has_ended) &&
                      report_includes(context->report, node->thread, node->sample))
            count_node(&census, node);
    }
    for (unsigned i = 0; i < context->graph->processes->len; i++) {
        const WaitProcess *process = context->graph->processes->pdata[i];
        if (process->is_peer)
            continue;
        if (java_pools_are_idle(process))
            census.idle_pool = "its executors wait for tasks.";
        else if (event_loop_is_idle(process))
            census.idle_pool = "its event loop waits for a timer, a signal or a message.";
        census.has_virtual_threads |= java_has_virtual_threads(process);
        if (!process->coroutines)
            continue;
        GoroutineRest rest = goroutines_rest(process);
        if (!census.go || rest > census.go_rest) {
            census.go = process;
            census.go_rest = rest;
        }
    }
    return census;
}

static void append_activity(const FindingContext *context, GString *text, const Census *census,
                            const SpanSet *waiting)
{
    if (!context->report->all_idle && context_share(context, waiting).value < NEARLY_ALL) {
        g_string_append(text, " Waiting takes ");
        append_share(text, context_share(context, waiting));
        g_string_append_c(text, '.');
    }
    if (census->wakeups == 0)
        return;
    g_string_append(text, " The threads woke ");
    append_and_free(text, count_text((uint64_t)census->wakeups));
    g_string_append_printf(text, " time%s in ", plural((uint64_t)census->wakeups));
    append_and_free(text, duration_text(context->profile->duration_ns));
    g_string_append(text, ", for work or for timers.");
}

static bool may_look_longer(const Profile *profile)
{
    return profile->origin == ORIGIN_ATTACHED && !profile->target_ended &&
           profile->duration_ns < 0.9 * SUGGESTED_LOOK_NS;
}

static void append_watchers(GString *text, const Census *census)
{
    const WaitNode *first = census->watchers->pdata[0];
    g_autoptr(GPtrArray) like = g_ptr_array_new();
    for (unsigned i = 0; i < census->watchers->len; i++) {
        WaitNode *node = census->watchers->pdata[i];
        if (node->process->is_peer == first->process->is_peer)
            g_ptr_array_add(like, node);
    }
    if (first->process->is_peer)
        g_string_append(text, text->len ? " Its child" : "its child");
    append_groups(text, like, 2);
}

static bool is_idle(const FindingContext *context, const Census *census)
{
    bool is_pool = (census->go_rest == GOROUTINES_IN_POOL || census->idle_pool) &&
                   context->report->process_count == 1;
    return (census->watchers->len > 0 || is_pool) && census->doubtful->len == 0 &&
           census->go_rest != GOROUTINES_HELD_UP && !census->has_virtual_threads;
}

static void append_idle(const FindingContext *context, GString *text, const Census *census,
                        const SpanSet *waiting)
{
    if (census->watchers->len > 0)
        append_watchers(text, census);
    else if (census->idle_pool)
        g_string_append(text, census->idle_pool);
    if (census->watchers->len == 0 ||
        !((const WaitNode *)census->watchers->pdata[0])->process->is_peer)
        append_parked(text, census->all);
    if (census->go)
        append_goroutines(text, census->go, 2);
    append_activity(context, text, census, waiting);
    if (may_look_longer(context->profile))
        g_string_append_printf(text,
                               " If it is slow only at times, run `stackshot -p %d -d 30` then.",
                               context->profile->pid);
}

static bool are_all_trapped_on_futexes(const GPtrArray *nodes)
{
    for (unsigned i = 0; i < nodes->len; i++) {
        const WaitNode *node = nodes->pdata[i];
        if (!node->is_trapped || !node->sample->wait->is_private)
            return false;
    }
    return nodes->len > 0;
}

static void append_what_to_try(const FindingContext *context, GString *text, const Census *census)
{
    const char *noun = census->go ? "goroutines" : "threads";
    bool has_children = false;
    for (unsigned i = 0; i < census->all->len; i++) {
        const WaitNode *node = census->all->pdata[i];
        has_children |= node->role == ROLE_CHILD ||
                        (node->process->evidence && node->process->evidence->children->len > 0);
    }
    if (census->has_virtual_threads)
        g_string_append_printf(text,
                               " Virtual threads that wait are not shown. To see them, run `jcmd "
                               "%d Thread.dump_to_file FILE`.",
                               context->profile->pid);
    else if (!census->go && are_all_trapped_on_futexes(census->all))
        g_string_append(text, " No thread has a timeout or watches any input, so it hangs unless "
                              "it is waiting for a signal.");
    else if (has_children && context->report->process_count == 1)
        g_string_append(text, " Add --children to see what its children do.");
    else if (may_look_longer(context->profile))
        g_string_append_printf(text,
                               " Give it work while `stackshot -p %d -d 30` runs: if these %s stay "
                               "put, they are stuck.",
                               context->profile->pid, noun);
    else
        g_string_append_printf(text, " If it has work to do, find what should wake these %s.",
                               noun);
}

static void append_unclear(FindingContext *context, GString *text, const Census *census,
                           const SpanSet *waiting)
{
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    g_ptr_array_extend(listed, census->all, NULL, NULL);
    for (unsigned i = 0; i < census->doubtful->len; i++)
        if (((const WaitNode *)census->doubtful->pdata[i])->process->is_peer)
            g_ptr_array_add(listed, census->doubtful->pdata[i]);
    g_string_append(text, "these waits may be for new work, or for work that is held up.");
    if (listed->len > 0 || census->go) {
        if (census->go)
            append_goroutines(text, census->go, MAX_GROUPS);
        append_groups(text, listed, MAX_GROUPS);
        append_activity(context, text, census, waiting);
    } else {
        g_autoptr(SpanSet) at_line = span_set_largest(waiting, key_by_line, context);
        append_where_time_goes(context, g_string_append_c(text, ' '), at_line);
        g_string_append_c(text, '.');
    }
    append_what_to_try(context, text, census);
}

static Neglect append_any_neglected(const FindingContext *context, GString *text)
{
    for (unsigned i = 0; i < context->graph->processes->len; i++) {
        const WaitProcess *process = context->graph->processes->pdata[i];
        Neglect neglect =
            process->is_peer && !process->is_child ? NEGLECT_NONE : append_neglected(text, process);
        if (neglect == NEGLECT_NONE)
            continue;
        append_meanwhile(text, process->nodes, 2);
        g_string_append(
            text,
            neglect == NEGLECT_UNANSWERED
                ? " That is normal for a long poll or a one-way message. Otherwise, the request is "
                  "held up inside this process."
                : " If that client expects more, its request has been dropped or is held up.");
        return neglect;
    }
    return NEGLECT_NONE;
}

static bool has_stuck_finding(const FindingContext *context)
{
    for (unsigned i = 0; i < context->findings->len; i++)
        if (finding_is_alarm(context->findings->pdata[i]))
            return true;
    for (unsigned i = 0; i < context->graph->processes->len; i++)
        if (((const WaitProcess *)context->graph->processes->pdata[i])->finding)
            return true;
    return false;
}

void find_idleness(FindingContext *context)
{
    double share;
    g_autoptr(SpanSet) waiting = unexplained_waits(context, &share);
    bool is_explained = context->findings->len > 0 &&
                        context->unexplained->amount.weight + context->set_aside->amount.weight <
                            context->whole.weight;
    if (share < (is_explained ? MOSTLY : HALF) || has_stuck_finding(context))
        return;
    g_auto(Census) census = take_census(context);
    GString *text = g_string_new(NULL);
    const char *kind = "unclear", *title = "Cannot tell";
    Neglect neglect = append_any_neglected(context, text);
    if (neglect == NEGLECT_UNANSWERED) {
        kind = "blocked";
        title = "Blocked";
    } else if (neglect == NEGLECT_NONE && is_idle(context, &census)) {
        kind = "idle";
        title = context->report->all_idle || share >= NEARLY_ALL ? "Idle"
                : share >= MOSTLY                                ? "Mostly idle"
                                                                 : "Partly idle";
        append_idle(context, text, &census, waiting);
    } else if (neglect == NEGLECT_NONE && context->findings->len > 0 && share < MOSTLY) {
        g_string_free(text, true); /* it would add nothing to the findings that there are */
        return;
    } else if (neglect == NEGLECT_NONE) {
        append_unclear(context, text, &census, waiting);
    }
    context_add(context, kind, title, waiting, text)->rank = 0; /* any other finding says more */
}
