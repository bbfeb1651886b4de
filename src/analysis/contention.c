/* Time lost waiting for locks. */
#include "analysis/holding.h"
#include "analysis/phrases.h"
#include "analysis/words.h"

/* The waiters' time is all loss, and what the holder does is told along with it. */
#define CONTENTION_WEIGHT 3
#define POOL_WEIGHT 0.1

enum {
    NEARBY_LINES = 2,
};

static bool waits_for_lock(const Sample *sample)
{
    return sample->wait && wait_kind_is_lock(sample->wait->kind) && !sample->wait->provoked;
}

static char *key_by_lock(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return waits_for_lock(sample) && sample->wait->object
               ? g_strdup_printf("%p", (const void *)sample->wait->object)
               : NULL;
}

static char *key_by_locking_line(const Sample *sample, void *inquiry)
{
    return waits_for_lock(sample) ? key_by_line(sample, inquiry) : NULL;
}

static char *key_by_wait(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return g_strdup_printf("%p", (const void *)sample->wait);
}

static void append_loss(Inquiry *inquiry, GString *text, const Evidence *waiting, const Wait *wait)
{
    g_autoptr(GPtrArray) threads = evidence_split_by_thread(waiting);
    g_autoptr(GPtrArray) locks = evidence_split(waiting, key_by_lock, NULL);
    g_autoptr(GPtrArray) lines = evidence_split(waiting, key_by_line, inquiry);
    g_string_append_printf(text, "%u thread%s for ", threads->len,
                           threads->len == 1 ? " waits" : "s wait");
    if (locks->len > 1)
        g_string_append_printf(text, "%u locks, such as ", locks->len);
    append_phrase(text, lock_phrase(wait));
    g_string_append(text, lines->len > 1 ? ", most in " : ", in ");
    append_phrase(text, site_phrase((Site){.frame = inquiry_usual_site(inquiry, waiting).frame}));
    g_string_append(text, ", for ");
    append_share(text, inquiry_share(inquiry, waiting));
    g_autofree char *loss = duration_text(waiting->amount.ns);
    if (inquiry->profile->unit == UNIT_NANOSECONDS)
        g_string_append_printf(text, ", or %s in all", loss);
    g_string_append(text, ". ");
}

static void append_unseen_holder(GString *text, const Sighting *waiter)
{
    const Wait *wait = waiter->span.sample->wait;
    if (wait->holder_count > 0) {
        g_string_append(text, "It is held by ");
        append_phrase(text, holders_phrase(wait, waiter->thread->pid));
        if (wait->holders[0].pid != waiter->thread->pid)
            g_string_append_printf(text, ": see `stackshot -p %d`", wait->holders[0].pid);
    } else if (wait->kind == WAIT_MALLOC) {
        g_string_append(text, "Allocate less often, or raise MALLOC_ARENA_MAX");
    } else if (wait->detail) {
        g_string_append_printf(text, "It is a lock %s", wait->detail);
    } else {
        g_string_append(text, "Its owner is unknown, so look for a thread that is inside it");
    }
}

static void append_holder(Inquiry *inquiry, GString *text, const Evidence *holders,
                          const Sighting *waiter)
{
    if (evidence_at(holders, 0)->thread == waiter->thread &&
        waiter->span.sample->wait->holders[0].tid == waiter->thread->tid) {
        g_string_append(text,
                        "The waiter is its owner, so only another thread's unlock lets it go on");
        return;
    }
    g_string_append(text, "Its holder was ");
    const Wait *wait = append_holder_activity(inquiry, text, holders)->wait;
    if (wait && !wait_kind_is_lock(wait->kind))
        g_string_append(text, ": do that outside the lock");
}

static bool has_stood_still(const Profile *profile, const Sighting *waiter)
{
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        if (thread->part == waiter->thread->part && thread->pid == waiter->thread->pid &&
            thread->still_since > waiter->span.first)
            return false;
    }
    return waiter->span.first + waiter->span.count == profile->snapshots->len;
}

/* A holder's wait for an answer is a loss, so only the waits that are for new work count. */
static bool awaits_next_job(Inquiry *inquiry, const Sample *sample, const Sample *waiter)
{
    const Wait *wait = sample ? sample->wait : NULL;
    if (!wait || wait->kind == WAIT_ACCEPT)
        return wait != NULL;
    bool is_for_jobs =
        wait->kind == WAIT_EVENT ||
        g_str_has_prefix(sample->syscall ? sample->syscall : "", "epoll") ||
        (!waiter->wait->holder_count && (wait->kind == WAIT_FUTEX || wait->kind == WAIT_CONDITION));
    const Frame *own = blamed_site(inquiry->attribution, sample).frame;
    const Frame *other = blamed_site(inquiry->attribution, waiter).frame;
    /* The wait comes just after the locking: an earlier line makes the difference wrap round. */
    return is_for_jobs && own && other && own->function == other->function &&
           own->line - other->line <= NEARBY_LINES;
}

/* In such a pool one thread waits for work under the lock, and the rest wait for their turn. */
static bool take_turns(Inquiry *inquiry, const Sighting *waiter)
{
    unsigned snapshot = waiter->span.first + waiter->span.count / 2;
    const Sample *sample = waiter->span.sample;
    if (sample->wait->holder_count > 0)
        return awaits_next_job(inquiry, holder_of(inquiry, waiter, snapshot).span.sample, sample);
    const GPtrArray *threads = inquiry->profile->threads;
    for (unsigned i = 0; i < threads->len; i++) {
        const Sample *other = thread_sample_at(threads->pdata[i], snapshot);
        if (other && other->wait && other->wait->kind != WAIT_ACCEPT &&
            awaits_next_job(inquiry, other, sample))
            return true;
    }
    return false;
}

static void report_contention(Inquiry *inquiry, const Evidence *waiting)
{
    g_autoptr(Evidence) usual = evidence_largest(waiting, key_by_wait, NULL);
    g_autoptr(Evidence) holders = holders_of(inquiry, waiting);
    const Sighting *waiter = evidence_longest(usual);
    GString *text = g_string_new(NULL);
    append_loss(inquiry, text, waiting, waiter->span.sample->wait);
    inquiry_claim(inquiry, waiting);
    if (take_turns(inquiry, waiter)) {
        g_string_append(text, "Another waits for work in the same place, so they seem to be a pool "
                              "that takes turns.");
        inquiry_add(inquiry, "idle", "Idle pool", waiting, text)->rank *= POOL_WEIGHT;
        return;
    }
    if (holders->sightings->len == 0)
        append_unseen_holder(text, waiter);
    else
        append_holder(inquiry, text, holders, waiter);
    g_string_append(text,
                    has_stood_still(inquiry->profile, waiter)
                        ? ". The wait never ended, and no thread of the process ran meanwhile."
                        : ".");
    inquiry_add(inquiry, "contention", "Contention", waiting, text)->rank *= CONTENTION_WEIGHT;
}

/* One of many locks may lose little, though the line that takes them loses much. */
void find_contention(Inquiry *inquiry)
{
    static const KeyFunction keys[] = {key_by_lock, key_by_locking_line};
    for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
        g_autoptr(GPtrArray) parts = evidence_split(inquiry->unexplained, keys[k], inquiry);
        for (unsigned i = 0; i < MIN(parts->len, (unsigned)MOST_FINDINGS); i++)
            if (inquiry_is_large(inquiry, parts->pdata[i]) ||
                inquiry_holds_up_a_thread(inquiry, parts->pdata[i]))
                report_contention(inquiry, parts->pdata[i]);
    }
}
