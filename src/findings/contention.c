/* The findings "Contention" and "Idle pool": time spent waiting for locks. */
#include "findings/contention.h"

#include "analysis/descriptions.h"
#include "analysis/text.h"
#include "findings/holders.h"

/* Contention ranks high: all the waiters' time is lost, and the finding covers the holder too. */
#define CONTENTION_RANK_FACTOR 3
#define POOL_RANK_FACTOR 0.1

enum {
    MAX_LINES_AFTER_LOCK = 2,
};

static bool waits_for_lock(const Sample *sample)
{
    return sample->wait && wait_kind_is_lock(sample->wait->kind) && !sample->wait->caused_by_pause;
}

static char *key_by_lock(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return waits_for_lock(sample) && sample->wait->object
               ? g_strdup_printf("%p", (const void *)sample->wait->object)
               : NULL;
}

static char *key_by_locking_line(const Sample *sample, void *context)
{
    return waits_for_lock(sample) ? key_by_line(sample, context) : NULL;
}

static char *key_by_wait(const Sample *sample, void *data G_GNUC_UNUSED)
{
    return g_strdup_printf("%p", (const void *)sample->wait);
}

static bool are_all_still(const FindingContext *context, const GPtrArray *threads)
{
    for (unsigned i = 0; i < threads->len; i++) {
        const SpanSet *spans = threads->pdata[i];
        const WaitNode *node = wait_graph_node(context->graph, span_set_at(spans, 0)->thread);
        if (!node->is_still || node->thread->last_ran_in > 0)
            return false;
    }
    return true;
}

static void append_loss(FindingContext *context, GString *text, const SpanSet *waiting,
                        const Wait *wait)
{
    g_autoptr(GPtrArray) threads = span_set_split_by_thread(waiting);
    g_autoptr(GPtrArray) locks = span_set_split(waiting, key_by_lock, NULL);
    g_autoptr(GPtrArray) lines = span_set_split(waiting, key_by_line, context);
    g_string_append_printf(text, "%u thread%s for ", threads->len,
                           threads->len == 1 ? " waits" : "s wait");
    if (locks->len > 1)
        g_string_append_printf(text, "%u locks, such as ", locks->len);
    append_and_free(text, describe_lock(wait));
    g_string_append(text, lines->len > 1 ? ", most in " : ", in ");
    append_and_free(
        text, describe_site((Site){.frame = context_most_common_site(context, waiting).frame}));
    if (context_share(context, waiting).value == 1 && are_all_still(context, threads)) {
        g_string_append(text, ", in every snapshot. ");
        return;
    }
    g_string_append(text, ", for ");
    append_share(text, context_share(context, waiting));
    g_autofree char *loss = duration_text(waiting->amount.weight);
    if (context->profile->unit == UNIT_NANOSECONDS)
        g_string_append_printf(text, ", or %s in all", loss);
    g_string_append(text, ". ");
}

static void append_unsampled_holder(GString *text, const ThreadSpan *waiter)
{
    const Wait *wait = waiter->span.sample->wait;
    if (wait->holder_count > 0) {
        g_string_append(text, "It is held by ");
        append_and_free(text, describe_holders(wait, waiter->thread->pid));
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

static void append_holder(FindingContext *context, GString *text, const SpanSet *holders,
                          const ThreadSpan *waiter)
{
    if (span_set_at(holders, 0)->thread == waiter->thread &&
        waiter->span.sample->wait->holders[0].tid == waiter->thread->tid) {
        g_string_append(text,
                        "The waiter is its owner, so only another thread's unlock lets it go on");
        return;
    }
    g_string_append(text, "Its holder was ");
    const Wait *wait = append_holder_activity(context, text, holders)->wait;
    if (waiter->span.sample->wait->kind == WAIT_GIL)
        g_string_append(text, wait ? ": release the GIL around that call"
                                   : ". Only one thread runs Python at a time: make that code "
                                     "cheaper, or move it to other processes");
    else if (wait && !wait_kind_is_lock(wait->kind))
        g_string_append(text, ": do that outside the lock");
}

/* Whether the wait lasts to the last snapshot, and no thread of the process ran during it. */
static bool is_process_stalled(const Profile *profile, const ThreadSpan *waiter)
{
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const Thread *thread = profile->threads->pdata[i];
        if (thread->part == waiter->thread->part && thread->pid == waiter->thread->pid &&
            thread->last_ran_in > waiter->span.first)
            return false;
    }
    return waiter->span.first + waiter->span.count == profile->snapshots->len;
}

/*
 * Whether `sample` waits for new work: in accept if it is known to hold the lock, or else in that
 * or an event wait just after the line at which `waiter` takes the lock. Other waits do not count,
 * since a holder that waits for a reply is real contention.
 */
static bool awaits_next_job(FindingContext *context, const Sample *sample, const Sample *waiter)
{
    const Wait *wait = sample ? sample->wait : NULL;
    if (!wait || (wait->kind == WAIT_ACCEPT && waiter->wait->holder_count))
        return wait != NULL;
    bool is_for_jobs =
        wait->kind == WAIT_EVENT || wait->kind == WAIT_ACCEPT ||
        g_str_has_prefix(sample->syscall ? sample->syscall : "", "epoll") ||
        (!waiter->wait->holder_count && (wait->kind == WAIT_FUTEX || wait->kind == WAIT_CONDITION));
    const Frame *own = blamed_site(context->attribution, sample).frame;
    const Frame *other = blamed_site(context->attribution, waiter).frame;
    /* The subtraction is unsigned, so a wait on a line before the locking fails the test. */
    return is_for_jobs && own && other && own->function == other->function &&
           own->line - other->line <= MAX_LINES_AFTER_LOCK;
}

static const Function *blamed_function(FindingContext *context, const Sample *sample)
{
    const Frame *frame = blamed_site(context->attribution, sample).frame;
    return frame ? frame->function : NULL;
}

/* The threads that wait in `function` in the last snapshot; NULL if none does. */
static const GPtrArray *last_waiting_in(FindingContext *context, const Function *function)
{
    const Profile *profile = context->profile;
    GHashTable *by_function = context->last_waiting;
    bool is_new = g_hash_table_size(by_function) == 0;
    for (unsigned i = 0; is_new && i < profile->threads->len; i++) {
        const Sample *sample =
            thread_sample_at(profile->threads->pdata[i], profile->snapshots->len - 1);
        if (!sample || !sample->wait)
            continue;
        void *key = (void *)blamed_function(context, sample);
        if (!g_hash_table_contains(by_function, key))
            g_hash_table_insert(by_function, key, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_function, key), profile->threads->pdata[i]);
    }
    return g_hash_table_lookup(by_function, function);
}

bool waits_in_idle_pool(FindingContext *context, const ThreadSpan *waiter)
{
    unsigned snapshot = waiter->span.first + waiter->span.count / 2;
    const Sample *sample = waiter->span.sample;
    if (sample->wait->kind == WAIT_GIL)
        return false;
    if (sample->wait->holder_count > 0)
        return awaits_next_job(context, holder_of(context, waiter, snapshot).span.sample, sample);
    /* The last snapshot is asked about for every line at which a thread waits. */
    const GPtrArray *threads = snapshot + 1 == context->profile->snapshots->len
                                   ? last_waiting_in(context, blamed_function(context, sample))
                                   : context->profile->threads;
    for (unsigned i = 0; threads && i < threads->len; i++) {
        const Sample *other = thread_sample_at(threads->pdata[i], snapshot);
        if (awaits_next_job(context, other, sample))
            return true;
    }
    return false;
}

static void report_contention(FindingContext *context, const SpanSet *waiting)
{
    g_autoptr(SpanSet) most_common = span_set_largest(waiting, key_by_wait, NULL);
    g_autoptr(SpanSet) holders = holders_of(context, waiting);
    const ThreadSpan *waiter = span_set_longest(most_common);
    GString *text = g_string_new(NULL);
    append_loss(context, text, waiting, waiter->span.sample->wait);
    context_claim(context, waiting);
    if (waits_in_idle_pool(context, waiter)) {
        g_string_append(text, "Another waits for work in the same place, so they seem to be a pool "
                              "that takes turns.");
        context_add(context, "idle", "Idle pool", waiting, text)->rank *= POOL_RANK_FACTOR;
        return;
    }
    if (holders->items->len == 0)
        append_unsampled_holder(text, waiter);
    else
        append_holder(context, text, holders, waiter);
    g_string_append(text,
                    is_process_stalled(context->profile, waiter)
                        ? ". The wait never ended, and no thread of the process ran meanwhile."
                        : ".");
    append_longest_wait(text, waiting);
    context_add(context, "contention", "Contention", waiting, text)->rank *= CONTENTION_RANK_FACTOR;
}

/* One snapshot is enough if the kernel says that the wait has lasted. */
static bool has_long_wait(const FindingContext *context, const SpanSet *waiting)
{
    const ThreadSpan *item = span_set_longest(waiting);
    const WaitNode *node = wait_graph_node(context->graph, item->thread);
    return node->is_still && node->sample == item->span.sample;
}

/* Groups by lock and then by line, since one line may lose much time over many different locks. */
void find_contention(FindingContext *context)
{
    static const KeyFunction keys[] = {key_by_lock, key_by_locking_line};
    for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
        g_autoptr(GPtrArray) parts = span_set_split(context->unexplained, keys[k], context);
        for (unsigned i = 0; i < MIN(parts->len, (unsigned)MAX_FINDINGS); i++)
            if (context_is_large(context, parts->pdata[i]) ||
                context_dominates_a_thread(context, parts->pdata[i]) ||
                has_long_wait(context, parts->pdata[i]))
                report_contention(context, parts->pdata[i]);
    }
}
