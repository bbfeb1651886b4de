/* The findings "Hang", "Blocked" and "Contention", for waits for Go's Mutex and RWMutex. */
#include "analysis/descriptions.h"
#include "analysis/libraries.h"
#include "analysis/text.h"
#include "findings/go_holders.h"
#include "findings/queues.h"
#include "findings/stuck.h"
#include "findings/wait_text.h"

#define MIN_AVERAGE_WAITERS 0.3
#define MIN_CONTENDED_SHARE 0.2
/* The holder of a stuck lock has it all the time, but some of its stacks may be cut short. */
#define MIN_STUCK_HELD_SHARE 0.8
#define MIN_HELD_SHARE 0.5
#define MIN_WORKING_SHARE 0.5 /* of one CPU */

enum {
    MAX_GROUPS = 4,
    MAX_LINES = 3,
    MAX_CONTENDED_LOCKS = 2,
};

typedef struct {
    GPtrArray *spans;    /* const CoroutineSpan: every wait for it */
    GPtrArray *waiters;  /* those that go on at the end */
    int64_t stuck_since; /* the later of when the oldest of those began, and when any other ended */
    double average;
} Lock;

static void lock_free(void *data)
{
    Lock *lock = data;
    g_ptr_array_unref(lock->spans);
    g_ptr_array_unref(lock->waiters);
    g_free(lock);
}

static int by_average(const void *left, const void *right)
{
    const Lock *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->average < b->average) - (a->average > b->average);
}

static void add_span_to_lock(Lock *lock, const CoroutineSpan *span)
{
    g_ptr_array_add(lock->spans, (void *)span);
    if (span->until_ns != STILL_THERE)
        lock->stuck_since = MAX(lock->stuck_since, span->until_ns);
    else if (lock->waiters->len == 0)
        lock->stuck_since = MAX(lock->stuck_since, span->change->time_ns);
    if (span->until_ns == STILL_THERE)
        g_ptr_array_add(lock->waiters, (void *)span);
}

/* Returns a new array of the locks that were waited for, the most waited for first. */
static GPtrArray *list_locks(const Coroutines *coroutines)
{
    GPtrArray *locks = g_ptr_array_new_with_free_func(lock_free);
    g_autoptr(GHashTable) by_object = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < coroutines->spans->len; i++) {
        const CoroutineSpan *span = coroutine_span(coroutines, i);
        const Wait *wait = span->change->sample->wait;
        if (!wait || !wait_kind_is_lock(wait->kind) || !wait->object)
            continue;
        Lock *lock = g_hash_table_lookup(by_object, wait->object);
        if (!lock) {
            lock = g_new(Lock, 1);
            *lock = (Lock){.spans = g_ptr_array_new(), .waiters = g_ptr_array_new()};
            g_ptr_array_add(locks, lock);
            g_hash_table_insert(by_object, (void *)wait->object, lock);
        }
        add_span_to_lock(lock, span);
    }
    for (unsigned i = 0; i < locks->len; i++)
        ((Lock *)locks->pdata[i])->average =
            goroutines_average(coroutines, ((Lock *)locks->pdata[i])->spans);
    g_ptr_array_sort(locks, by_average);
    return locks;
}

static bool is_too_brief(const Coroutines *coroutines)
{
    return coroutines->whole_ns - coroutines->first_ns < MIN_WAIT_NS;
}

/* Whether no waiter has got the lock for long, or in the whole look. */
static bool is_stuck(const Coroutines *coroutines, const Lock *lock)
{
    return lock->waiters->len > 0 && (lock->stuck_since <= coroutines->first_ns ||
                                      coroutines->whole_ns - lock->stuck_since >= LONG_WAIT_NS);
}

/* The locks that are stuck, taken together. */
typedef struct {
    GPtrArray *waiters;
    unsigned lock_count;
    unsigned nested_count; /* those with a waiter that may hold another lock */
    int64_t since;
} Stuck;

static bool may_hold_another(const Sample *sample)
{
    const Frame *frame = go_locked_frame(sample);
    return frame && !frame_is_standard_library(frame);
}

static void add_stuck_lock(Stuck *stuck, const Lock *lock)
{
    bool is_nested = false;
    for (unsigned i = 0; i < lock->waiters->len && !is_nested; i++)
        is_nested =
            may_hold_another(((const CoroutineSpan *)lock->waiters->pdata[i])->change->sample);
    g_ptr_array_extend(stuck->waiters, lock->waiters, NULL, NULL);
    stuck->lock_count++;
    stuck->nested_count += is_nested;
    stuck->since = MAX(stuck->since, lock->stuck_since);
}

static int by_nesting(const void *left, const void *right)
{
    const CoroutineGroup *a = left, *b = right;
    return may_hold_another(b->first->sample) - may_hold_another(a->first->sample);
}

/* Lists first the groups that may hold a lock, as the likely cause. Returns the first's site. */
static const Frame *append_waiters(GString *text, const Report *report,
                                   const Coroutines *coroutines, const GPtrArray *waiters)
{
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(CoroutineSpan));
    for (unsigned i = 0; i < waiters->len; i++)
        g_array_append_vals(spans, waiters->pdata[i], 1);
    Coroutines only_waiters = *coroutines;
    only_waiters.spans = spans;
    g_autoptr(GArray) groups = coroutines_group(&only_waiters, report->attribution, true);
    g_array_sort(groups, by_nesting);
    unsigned left = waiters->len;
    for (unsigned i = 0; i < MIN(groups->len, (unsigned)MAX_GROUPS); i++) {
        append_goroutine_group(g_string_append(text, i ? "; " : ""), report,
                               &g_array_index(groups, CoroutineGroup, i));
        left -= g_array_index(groups, CoroutineGroup, i).count;
    }
    g_autofree char *count = count_text(left);
    if (left > 0)
        g_string_append_printf(text, "; and %s more wait elsewhere", count);
    g_string_append_c(text, '.');
    return goroutine_site(report, g_array_index(groups, CoroutineGroup, 0).first->sample).frame;
}

static bool is_computing(const FindingContext *context)
{
    return (double)context->whole.on_cpu >
           MIN_WORKING_SHARE * (double)profile_weight(context->profile);
}

/* A holder that go_find_holder misses would be on a thread, asleep or in I/O. */
static bool is_any_at_work(const FindingContext *context, const Coroutines *coroutines)
{
    g_autoptr(GArray) groups = coroutines_group(coroutines, context->attribution, false);
    for (unsigned i = 0; i < groups->len; i++) {
        const CoroutineGroup *group = &g_array_index(groups, CoroutineGroup, i);
        const Sample *sample = group->first->sample;
        const Frame *creator = coroutine_creator(group->first);
        const char *via = blamed_site(context->attribution, sample).via;
        if (sample_is_on_cpu(sample)
                ? !creator || !g_str_has_prefix(creator->function->name, "os/signal.")
                : group->is_users && sample->wait && sample->wait->kind != WAIT_ACCEPT &&
                      !wait_kind_is_lock(sample->wait->kind) && via &&
                      !g_str_has_prefix(via, "runtime.") && !g_str_has_prefix(via, "sync."))
            return true;
    }
    return false;
}

/* For stuck locks that no goroutine is seen to hold. A filter may have hidden one. */
static bool is_hung(const FindingContext *context, const Coroutines *coroutines, const Stuck *stuck)
{
    if (is_too_brief(coroutines) || coroutines->is_filtered)
        return false;
    return stuck->nested_count > 1 ||
           (!is_computing(context) && (coroutines->whole_ns - stuck->since >= LONG_WAIT_NS ||
                                       !is_any_at_work(context, coroutines)));
}

static void append_advice(GString *text, const Stuck *stuck)
{
    if (stuck->nested_count > 1)
        g_string_append(text, " Go does not record who holds a lock, but the waiters had each "
                              "taken one before: look for locks taken in opposite orders.");
    else if (stuck->nested_count == 1)
        g_string_append(text, " Go does not record who holds a lock, but a waiter had taken one "
                              "before: look for a lock that is taken twice.");
    else
        g_string_append_printf(text,
                               " Go does not record who holds a lock. Look for a return or a panic "
                               "that skips an Unlock%s.",
                               stuck->lock_count > 1 ? ", or for locks taken in opposite orders"
                                                     : "");
}

static void append_time_stuck(const FindingContext *context, GString *text,
                              const Coroutines *coroutines, const Stuck *stuck)
{
    if (is_too_brief(coroutines)) {
        g_string_append(text, context->profile->origin == ORIGIN_CORE
                                  ? " One instant cannot tell whether that lasts."
                                  : " So short a look cannot tell whether that lasts.");
        return;
    }
    g_string_append_printf(text, " None has got %s in ", stuck->lock_count > 1 ? "its lock" : "it");
    append_age(text, coroutines->whole_ns - stuck->since);
    g_string_append_c(text, '.');
}

static const char *kind_of(const FindingContext *context, const Coroutines *coroutines,
                           const Stuck *stuck, GoHolder holder)
{
    if (!holder.frame)
        return is_hung(context, coroutines, stuck) ? "hang" : "blocked";
    const Wait *wait = holder.sample->wait;
    return !is_too_brief(coroutines) && (!wait || wait->kind == WAIT_SLEEP) ? "contention"
                                                                            : "blocked";
}

static void report_stuck(FindingContext *context, const Coroutines *coroutines, const Stuck *stuck)
{
    GString *text = g_string_new(NULL);
    const Frame *site = append_waiters(text, context->report, coroutines, stuck->waiters);
    append_time_stuck(context, text, coroutines, stuck);
    int64_t since = MAX(stuck->since, coroutines->first_ns);
    GoHolder holder =
        go_find_holder(context, coroutines, stuck->waiters, since, MIN_STUCK_HELD_SHARE);
    append_go_holder(text, context->report, holder);
    if (holder.frame && stuck->nested_count > 1)
        g_string_append(text, " The waiters had each taken a lock before, so look also for locks "
                              "taken in opposite orders.");
    else if (!holder.frame && !coroutines->is_filtered)
        append_advice(text, stuck);
    const char *kind = kind_of(context, coroutines, stuck, holder);
    WaitProcess *process = wait_graph_find_process(context->graph, coroutines->log->pid);
    g_autoptr(GString) client = g_string_new(NULL);
    if (process && append_neglected(client, process) == NEGLECT_UNANSWERED)
        g_string_append_printf(text, " Meanwhile, %s", client->str);
    GoroutineFinding about = {kind, stuck_title(kind), stuck->waiters, site,
                              g_str_equal(kind, "hang") ? HANG_RANK : !is_too_brief(coroutines)};
    goroutines_add_finding(context, coroutines, about, text);
}

typedef struct {
    const Frame *frame;
    double ns;
} LineTime;

static int by_time(const void *left, const void *right)
{
    const LineTime *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

/* Appends the lines that wait, and returns the one that waits most. */
static const Frame *append_lines(GString *text, const Report *report, const Coroutines *coroutines,
                                 const Lock *lock)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(LineTime));
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    double total = 0;
    for (unsigned i = 0; i < lock->spans->len; i++) {
        const CoroutineSpan *span = lock->spans->pdata[i];
        const Frame *frame = goroutine_site(report, span->change->sample).frame;
        char *key = line_key(frame);
        unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, key));
        position = position ? position : g_array_append_vals(lines, &(LineTime){frame, 0}, 1)->len;
        g_hash_table_insert(positions, key, GUINT_TO_POINTER(position));
        g_array_index(lines, LineTime, position - 1).ns +=
            (double)coroutine_span_ns(coroutines, span);
        total += (double)coroutine_span_ns(coroutines, span);
    }
    g_array_sort(lines, by_time);
    for (unsigned i = 0; i < MIN(lines->len, (unsigned)MAX_LINES); i++) {
        const LineTime *line = &g_array_index(lines, LineTime, i);
        append_and_free(g_string_append(text, i ? "; in " : ", in "),
                        describe_site((Site){.frame = line->frame}));
        if (lines->len > 1)
            g_string_append_printf(text, " (%.0f%%)", 100 * line->ns / total);
    }
    return g_array_index(lines, LineTime, 0).frame;
}

static bool is_contended(const FindingContext *context, const Coroutines *coroutines,
                         const Lock *lock)
{
    return lock->average >= MIN_AVERAGE_WAITERS && lock->spans->len >= MIN_SNAPSHOTS &&
           coroutines->log->reads->len > MIN_SNAPSHOTS && context_has_counts(context) &&
           goroutines_share(context, coroutines, lock->spans) >= MIN_CONTENDED_SHARE;
}

static void report_contention(FindingContext *context, const Coroutines *coroutines,
                              const Lock *lock)
{
    const CoroutineChange *first = ((const CoroutineSpan *)lock->spans->pdata[0])->change;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "on average, %.*f goroutines are ", lock->average < 10, lock->average);
    append_and_free(
        text, describe_coroutine_activity(&(CoroutineGroup){.first = first, .object_count = 1}));
    const Frame *site = append_lines(text, context->report, coroutines, lock);
    g_string_append_c(text, '.');
    append_go_holder(
        text, context->report,
        go_find_holder(context, coroutines, lock->spans, coroutines->first_ns, MIN_HELD_SHARE));
    g_string_append(text, " Hold it for less time, or split it.");
    goroutines_add_finding(context, coroutines,
                           (GoroutineFinding){"contention", "Contention", lock->spans, site, 1},
                           text);
}

static void find_in_process(FindingContext *context, const Coroutines *coroutines)
{
    g_autoptr(GPtrArray) locks = list_locks(coroutines), waiters = g_ptr_array_new();
    Stuck stuck = {.waiters = waiters};
    /* In a program that is at work, one instant always has a few waiters. */
    bool may_be_stuck = coroutines->is_present &&
                        (!is_too_brief(coroutines) || context->profile->origin == ORIGIN_CORE ||
                         context->report->all_idle);
    for (unsigned i = 0, contended = 0; i < locks->len; i++) {
        const Lock *lock = locks->pdata[i];
        if (may_be_stuck && is_stuck(coroutines, lock))
            add_stuck_lock(&stuck, lock);
        else if (is_contended(context, coroutines, lock) && contended++ < MAX_CONTENDED_LOCKS)
            report_contention(context, coroutines, lock);
    }
    if (stuck.lock_count > 0)
        report_stuck(context, coroutines, &stuck);
}

void find_goroutine_locks(FindingContext *context)
{
    for (unsigned i = 0; i < context->report->coroutines->len; i++)
        find_in_process(context, context->report->coroutines->pdata[i]);
}
