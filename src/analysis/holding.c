#include "analysis/holding.h"

#include "analysis/phrases.h"
#include "analysis/words.h"

/* Of a process with several threads, the one that is held up in the same way, or else the first. */
static const Thread *thread_of(const Inquiry *inquiry, unsigned part, const Holder *holder,
                               const Wait *wait, unsigned snapshot)
{
    const GPtrArray *threads = inquiry->report->busy;
    const Thread *main =
        report_find_thread(inquiry->report, part, holder->tid ? holder->tid : holder->pid);
    if (holder->tid || wait_kind_is_lock(wait->kind))
        return holder->tid ? main : NULL;
    for (unsigned i = 0; main && i < threads->len; i++) {
        const Thread *thread = threads->pdata[i];
        const Sample *sample =
            thread->pid == holder->pid ? thread_sample_at(thread, snapshot) : NULL;
        if (sample && sample->wait && sample->wait->kind == wait->kind &&
            sample->wait->flow == wait->flow)
            return thread;
    }
    return main;
}

Sighting holder_of(const Inquiry *inquiry, const Sighting *waiter, unsigned snapshot)
{
    const Wait *wait = waiter->span.sample->wait;
    Sighting found = {0};
    for (unsigned i = 0; wait && i < wait->holder_count; i++) {
        if (wait->flow != FLOW_NONE && wait->holders[i].pid == waiter->thread->pid)
            continue;
        const Thread *thread =
            thread_of(inquiry, waiter->thread->part, &wait->holders[i], wait, snapshot);
        const Sample *sample = thread ? thread_sample_at(thread, snapshot) : NULL;
        /* A shell keeps a pipe or a locked file open while a child of its own does the work. */
        bool is_shell = sample && sample->wait && sample->wait->kind == WAIT_CHILD;
        if (sample && (!is_shell || !found.thread))
            found = (Sighting){thread, {snapshot, 1, sample}};
        if (sample && !is_shell)
            break;
    }
    return found;
}

Evidence *holders_of(const Inquiry *inquiry, const Evidence *waiting)
{
    Evidence *holders = evidence_new(inquiry->profile);
    g_autofree bool *covered = g_new0(bool, inquiry->profile->snapshots->len);
    for (unsigned i = 0; i < waiting->sightings->len; i++) {
        const Sighting *waiter = evidence_at(waiting, i);
        for (unsigned at = waiter->span.first; at < waiter->span.first + waiter->span.count; at++) {
            Sighting holder = covered[at] ? (Sighting){0} : holder_of(inquiry, waiter, at);
            covered[at] |= holder.thread != NULL;
            if (holder.thread)
                evidence_add(holders, holder);
        }
    }
    return holders;
}

static char *key_by_activity(const Sample *sample, void *inquiry)
{
    g_autofree char *function = key_by_function(sample, inquiry);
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
    g_autofree char *activity = activity_phrase(sample);
    return g_strconcat(activity, ", in ", NULL);
}

const Sample *append_holder_activity(Inquiry *inquiry, GString *text, const Evidence *holders)
{
    g_autoptr(Evidence) usual = evidence_largest(holders, key_by_activity, inquiry);
    g_autoptr(Evidence) at_line = evidence_largest(usual, key_by_line, inquiry);
    const Sample *sample = evidence_at(at_line, 0)->span.sample;
    append_phrase(text, brief_activity(sample));
    Site site = inquiry_usual_site(inquiry, at_line);
    if (sample->wait && sample->wait->kind != WAIT_SLEEP)
        site.via = NULL; /* the activity has said it */
    append_phrase(text, site_phrase(site));
    g_string_append_printf(text, "%s in %u of %u snapshot%s",
                           at_line->sightings->len < usual->sightings->len ? ", or nearby," : ",",
                           usual->sightings->len, holders->sightings->len,
                           plural(holders->sightings->len));
    return sample;
}
