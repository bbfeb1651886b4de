#include "analysis/phrases.h"

#include <string.h>

#include "analysis/words.h"

enum {
    WIDEST_FUNCTION = 48,
    WIDEST_PLACE = 40,
    WIDEST_OBJECT = 160,
    MOST_NAMED_HOLDERS = 3,
};

char *thread_phrase(const Thread *thread, const Sample *sample)
{
    return g_strdup_printf("%d %s", thread->tid, sample->thread_name);
}

char *site_phrase(Site site)
{
    if (!site.frame)
        return g_strdup("a place whose stack could not be read");
    const Frame *frame = site.frame;
    const char *module = function_module_name(frame->function);
    g_autofree char *name = fit_function_name(frame->function->name, WIDEST_FUNCTION);
    GString *text = g_string_new(name);
    if (!frame->function->has_symbol)
        g_string_printf(text, "unnamed code%s%s", module ? " of " : "", module ? module : "");
    if (frame->file) {
        g_autofree char *place = fit_source_place(frame->file, frame->line, WIDEST_PLACE);
        g_string_append_printf(text, ", %s", place);
    }
    if (site.via && !g_str_equal(site.via, frame->function->name)) {
        g_autofree char *via = fit_function_name(site.via, WIDEST_FUNCTION);
        g_string_append_printf(text, ", via %s", via);
    }
    return g_string_free(text, false);
}

static void append_object(GString *text, const char *before, const Wait *wait)
{
    g_autofree char *name = wait->object ? fit_text(wait->object->name, WIDEST_OBJECT) : NULL;
    if (name)
        g_string_append_printf(text, "%s%s", before, name);
}

char *lock_phrase(const Wait *wait)
{
    static const char *const nouns[] = {
        [WAIT_MUTEX] = "mutex",         [WAIT_RWLOCK] = "rwlock", [WAIT_STDIO] = "stdio lock",
        [WAIT_MALLOC] = "malloc arena", [WAIT_LOCK] = "lock",     [WAIT_FILE_LOCK] = "file lock",
        [WAIT_MONITOR] = "monitor",
    };
    GString *text = g_string_new(wait->object ? "" : "a ");
    g_string_append(text, nouns[wait->kind]);
    append_object(text, " ", wait);
    return g_string_free(text, false);
}

/* Returns false for a wait that is better told by its system call. */
static bool append_futex_wait(GString *text, const Wait *wait)
{
    if (wait_kind_is_lock(wait->kind)) {
        g_autofree char *lock = lock_phrase(wait);
        g_string_append_printf(text, "waiting for %s", lock);
    } else if (wait->kind == WAIT_COLLECTOR) {
        g_string_append(text, "waiting for the garbage collector");
    } else if (wait->kind == WAIT_JOIN) {
        g_string_append(text, "waiting to join a thread");
    } else if (wait->object && (wait->kind == WAIT_CONDITION || wait->kind == WAIT_SEMAPHORE ||
                                wait->kind == WAIT_BARRIER || wait->kind == WAIT_FUTEX)) {
        g_string_append_printf(text, "waiting on %s", wait_kind_name(wait->kind));
        append_object(text, " ", wait);
    } else {
        return false;
    }
    g_string_append(text, wait->timed ? " with a timeout" : "");
    return true;
}

static const char *state_words(const Sample *sample)
{
    const Wait *wait = sample->wait;
    if (wait && wait->kind == WAIT_FROZEN)
        return "frozen by its cgroup";
    switch (sample->state) {
    case THREAD_RUNNING:
        return "running";
    case THREAD_STOPPED:
        return "stopped";
    case THREAD_DISK:
        return sample->syscall || !sample->stack ? "blocked uninterruptibly"
                                                 : "blocked uninterruptibly in a page fault";
    default:
        return wait && !wait_kind_is_for_work(wait->kind) ? "blocked" : "asleep";
    }
}

static void append_system_call(GString *text, const Sample *sample)
{
    const Wait *wait = sample->wait;
    g_string_append(text, state_words(sample));
    bool is_managed_sleep =
        wait && wait->kind == WAIT_SLEEP && g_strcmp0(sample->syscall, "futex") == 0;
    if (sample->syscall && !is_managed_sleep)
        g_string_append_printf(text, " in %s%s",
                               sample->state == THREAD_RUNNING ? "system call " : "",
                               sample->syscall);
    if (sample->polled_in_vain)
        g_string_append(text, ", in vain");
    if (!wait)
        return;
    bool polls =
        sample->syscall && (strstr(sample->syscall, "poll") || strstr(sample->syscall, "select"));
    Flow flow = polls ? FLOW_NONE : wait->flow;
    append_object(text, flow == FLOW_IN ? " from " : flow == FLOW_OUT ? " to " : " on ", wait);
}

char *activity_phrase(const Sample *sample)
{
    const Wait *wait = sample->wait;
    GString *text = g_string_new(NULL);
    if (sample->collection) {
        g_string_append(text, "collecting garbage");
        if (sample->collection != COLLECTION_SOME)
            g_string_append_printf(text, " (%s generation)", collections.names[sample->collection]);
        return g_string_free(text, false);
    }
    if (!wait || !append_futex_wait(text, wait))
        append_system_call(text, sample);
    if (wait && wait->detail)
        g_string_append_printf(text, "%s %s", wait->kind == WAIT_SLEEP ? "" : ",", wait->detail);
    if (wait && wait->kernel_function)
        g_string_append_printf(text, " (kernel: %s)", wait->kernel_function);
    return g_string_free(text, false);
}

char *holders_phrase(const Wait *wait, pid_t pid)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(wait->holder_count, (unsigned)MOST_NAMED_HOLDERS); i++) {
        const Holder *holder = &wait->holders[i];
        g_string_append(text, i ? ", " : "");
        if (holder->pid != pid)
            g_string_append_printf(text, "%d %s", holder->tid ? holder->tid : holder->pid,
                                   holder->program);
        else if (holder->tid && wait->flow == FLOW_NONE)
            g_string_append_printf(text, "%d", holder->tid);
        else
            g_string_append(text, "its own process");
    }
    g_string_append(text, wait->holder_count > MOST_NAMED_HOLDERS ? " and others" : "");
    return g_string_free(text, false);
}

/* As ", held by 4315" or " for 4400 cat". It may be empty. */
static char *holding_phrase(const Wait *wait, pid_t pid)
{
    bool is_lock = wait && wait_kind_is_lock(wait->kind);
    if (!wait || wait->holder_count == 0)
        return g_strdup(is_lock && !wait->detail ? ", owner unknown" : "");
    g_autofree char *holders = holders_phrase(wait, pid);
    const char *relation = is_lock                    ? ", held by "
                           : wait->kind == WAIT_JOIN  ? ", "
                           : wait->kind == WAIT_CHILD ? " for "
                                                      : ", other end in ";
    return g_strconcat(relation, holders, NULL);
}

char *situation_phrase(const Sample *sample, pid_t pid)
{
    g_autofree char *activity = activity_phrase(sample);
    g_autofree char *holding = holding_phrase(sample->wait, pid);
    return g_strconcat(activity, holding, NULL);
}
