#include "findings/holders.h"

#include "analysis/descriptions.h"
#include "analysis/text.h"

/* The index of the process's first thread in `threads`, which are in the order of Report's. */
static unsigned first_of_process(const GPtrArray *threads, unsigned part, pid_t pid)
{
    unsigned low = 0;
    for (unsigned high = threads->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        const Thread *thread = threads->pdata[middle];
        if (thread->part != part ? thread->part < part : thread->pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * The profile's thread for a holder. If only the holder's process is known, a lock has no such
 * thread; for a pipe or the like it is a thread of that process in the same kind of wait, or else
 * the main thread.
 */
static const Thread *thread_of(const FindingContext *context, unsigned part, const Holder *holder,
                               const Wait *wait, unsigned snapshot)
{
    const GPtrArray *threads = context->report->busy;
    const Thread *main =
        report_find_thread(context->report, part, holder->tid ? holder->tid : holder->pid);
    if (holder->tid || wait_kind_is_lock(wait->kind))
        return holder->tid ? main : NULL;
    for (unsigned i = first_of_process(threads, part, holder->pid); main && i < threads->len; i++) {
        const Thread *thread = threads->pdata[i];
        if (thread->part != part || thread->pid != holder->pid)
            break;
        const Sample *sample = thread_sample_at(thread, snapshot);
        if (sample && sample->wait && sample->wait->kind == wait->kind &&
            sample->wait->flow == wait->flow)
            return thread;
    }
    return main;
}

ThreadSpan holder_of(const FindingContext *context, const ThreadSpan *waiter, unsigned snapshot)
{
    const Wait *wait = waiter->span.sample->wait;
    ThreadSpan found = {0};
    for (unsigned i = 0; wait && i < wait->holder_count; i++) {
        if (wait->flow != FLOW_NONE && wait->holders[i].pid == waiter->thread->pid)
            continue;
        const Thread *thread =
            thread_of(context, waiter->thread->part, &wait->holders[i], wait, snapshot);
        const Sample *sample = thread ? thread_sample_at(thread, snapshot) : NULL;
        /* A shell keeps a pipe or a locked file open while a child of its own does the work. */
        bool is_shell = sample && sample->wait && sample->wait->kind == WAIT_CHILD;
        if (sample && (!is_shell || !found.thread))
            found = thread_span(context->profile, thread, (Span){snapshot, 1, sample});
        if (sample && !is_shell)
            break;
    }
    return found;
}

bool waits_for_busy_thread(const FindingContext *context, const ThreadSpan *waiter)
{
    const Wait *wait = waiter->span.sample->wait;
    for (unsigned i = 0; i < wait->holder_count; i++) {
        const Holder *holder = &wait->holders[i];
        const Thread *thread = report_find_thread(context->report, waiter->thread->part,
                                                  holder->tid ? holder->tid : holder->pid);
        const Sample *sample = thread
                                   ? report_sample_at(context->report, thread,
                                                      waiter->span.first + waiter->span.count / 2)
                                   : NULL;
        /* If any thread of the process could be the holder, its main one may well be idle. */
        if (thread && (!holder->tid || (report_is_busy(context->report, thread) &&
                                        (sample || waiter->span.count < MIN_SNAPSHOTS))))
            return true;
    }
    return false;
}

SpanSet *holders_of(const FindingContext *context, const SpanSet *waiting)
{
    SpanSet *holders = span_set_new(context->profile);
    g_autofree bool *covered = g_new0(bool, context->profile->snapshots->len);
    for (unsigned i = 0; i < waiting->items->len; i++) {
        const ThreadSpan *waiter = span_set_at(waiting, i);
        for (unsigned at = waiter->span.first; at < waiter->span.first + waiter->span.count; at++) {
            ThreadSpan holder = covered[at] ? (ThreadSpan){0} : holder_of(context, waiter, at);
            covered[at] |= holder.thread != NULL;
            if (holder.thread)
                span_set_add(holders, holder);
        }
    }
    return holders;
}

static char *key_by_activity(const Sample *sample, void *context)
{
    g_autofree char *function = key_by_function(sample, context);
    const Wait *wait = sample->wait;
    return g_strdup_printf("%s %d %d %p", function, sample->state, wait ? (int)wait->kind : -1,
                           wait ? (const void *)wait->object : NULL);
}

static char *brief_activity(const Sample *sample)
{
    if (sample->state == THREAD_RUNNING)
        return g_strdup("running in ");
    if (sample->wait && sample->wait->kind == WAIT_SLEEP)
        return g_strdup("asleep in ");
    g_autofree char *activity = describe_activity(sample);
    return g_strconcat(activity, ", in ", NULL);
}

const Sample *append_holder_activity(FindingContext *context, GString *text, const SpanSet *holders)
{
    g_autoptr(SpanSet) most_common = span_set_largest(holders, key_by_activity, context);
    g_autoptr(SpanSet) at_line = span_set_largest(most_common, key_by_line, context);
    const Sample *sample = span_set_at(at_line, 0)->span.sample;
    append_and_free(text, brief_activity(sample));
    Site site = context_most_common_site(context, at_line);
    if (sample->wait && sample->wait->kind != WAIT_SLEEP)
        site.via = NULL; /* the activity already names the call */
    append_and_free(text, describe_site(site));
    g_string_append_printf(text, "%s in %u of %u snapshot%s",
                           at_line->items->len < most_common->items->len ? ", or nearby," : ",",
                           most_common->items->len, holders->items->len,
                           plural(holders->items->len));
    return sample;
}
