#include "analysis/descriptions.h"

#include "analysis/kernel_frames.h"
#include "analysis/sample_states.h"
#include "analysis/text.h"

enum {
    MAX_FUNCTION_WIDTH = 48,
    MAX_PLACE_WIDTH = 40,
    MAX_OBJECT_WIDTH = 160,
    MAX_COMMAND_WIDTH = 60,
    MAX_NAMED_HOLDERS = 3,
};

char *describe_with_command(const char *name, const CommandLine *command, unsigned width)
{
    if (!command || !command->brief)
        return g_strdup(name);
    g_autofree char *brief = fit_text(command->brief, width);
    return g_strdup_printf("%s [%s]", name, brief);
}

const CommandLine *telling_command(const Thread *thread, const Sample *sample)
{
    const CommandLine *command = sample->command;
    return command && (command->has_siblings || thread_is_main(thread)) ? command : NULL;
}

char *describe_thread(const Thread *thread, const Sample *sample)
{
    g_autofree char *name = describe_with_command(
        sample->thread_name, telling_command(thread, sample), MAX_COMMAND_WIDTH);
    return g_strdup_printf("%d %s", thread->tid, name);
}

char *describe_site(Site site)
{
    if (!site.frame)
        return g_strdup("a place whose stack could not be read");
    const Frame *frame = site.frame;
    const char *module = function_module_name(frame->function);
    g_autofree char *name = fit_function_name(frame->function->name, MAX_FUNCTION_WIDTH);
    GString *text = g_string_new(name);
    if (!frame->function->has_symbol)
        g_string_printf(text, "unnamed code%s%s", module ? " of " : "", module ? module : "");
    if (frame->file) {
        g_autofree char *place = fit_source_place(frame->file, frame->line, MAX_PLACE_WIDTH);
        g_string_append_printf(text, ", %s%s",
                               frame->location->is_approximate && frame->line ? "roughly " : "",
                               place);
    }
    if (site.via && !g_str_equal(site.via, frame->function->name)) {
        g_autofree char *via = fit_function_name(site.via, MAX_FUNCTION_WIDTH);
        g_string_append_printf(text, ", via %s", via);
    }
    return g_string_free(text, false);
}

static void append_object(GString *text, const char *before, const Wait *wait)
{
    g_autofree char *name = wait->object ? fit_text(wait->object->name, MAX_OBJECT_WIDTH) : NULL;
    if (name)
        g_string_append_printf(text, "%s%s", before, name);
}

char *describe_lock(const Wait *wait)
{
    static const char *const nouns[] = {
        [WAIT_MUTEX] = "mutex",         [WAIT_RWLOCK] = "rwlock", [WAIT_STDIO] = "stdio lock",
        [WAIT_MALLOC] = "malloc arena", [WAIT_LOCK] = "lock",     [WAIT_FILE_LOCK] = "file lock",
        [WAIT_MONITOR] = "monitor",
    };
    if (wait->kind == WAIT_GIL)
        return g_strdup("the GIL");
    GString *text = g_string_new(wait->object ? "" : "a ");
    g_string_append(text, wait->function ? wait->function : nouns[wait->kind]);
    append_object(text, " ", wait);
    return g_string_free(text, false);
}

char *describe_futex_object(const Wait *wait)
{
    if (wait_kind_is_lock(wait->kind))
        return describe_lock(wait);
    if (wait->function)
        return g_strdup(wait->function);
    GString *text = g_string_new(wait->object ? "" : "a ");
    g_string_append(text, wait_kind_name(wait->kind));
    append_object(text, " ", wait);
    return g_string_free(text, false);
}

/* Appends nothing and returns false for a wait that its system call describes better. */
static bool append_futex_wait(GString *text, const Wait *wait)
{
    if (wait_kind_is_lock(wait->kind)) {
        g_autofree char *lock = describe_lock(wait);
        g_string_append_printf(text, "waiting for %s", lock);
    } else if (wait->function) {
        g_string_append_printf(text, "waiting in %s", wait->function);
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

static const char *describe_state(const Sample *sample)
{
    const Wait *wait = sample->wait;
    if (wait && wait->kind == WAIT_FROZEN)
        return "frozen by its cgroup";
    switch (sample->state) {
    case THREAD_RUNNING:
        return sample->is_queued ? "queued for a CPU" : "running";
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
    g_string_append(text, describe_state(sample));
    bool is_managed_sleep =
        wait && wait->kind == WAIT_SLEEP && g_strcmp0(sample->syscall, "futex") == 0;
    if (g_strcmp0(sample->syscall, UNKNOWN_SYSCALL_NAME) == 0)
        g_string_append(text, " in a system call");
    else if (sample->syscall && !is_managed_sleep)
        g_string_append_printf(text, " in %s%s",
                               sample->state == THREAD_RUNNING ? "system call " : "",
                               sample->syscall);
    if (sample->is_empty_poll)
        g_string_append(text, ", finding nothing");
    if (!wait)
        return;
    Flow flow = sample_is_in_poll(sample) ? FLOW_NONE : wait->flow;
    append_object(text, flow == FLOW_IN ? " from " : flow == FLOW_OUT ? " to " : " on ", wait);
}

/* Only for a wait that is in the kernel's hands. wchan often names no more than the means. */
static const char *kernel_function_of(const Sample *sample)
{
    const char *wchan = sample->wait ? sample->wait->kernel_function : NULL;
    const char *function =
        wchan || sample->state == THREAD_DISK ? sample_kernel_function(sample) : NULL;
    return function ? function : wchan;
}

char *describe_activity(const Sample *sample)
{
    const Wait *wait = sample->wait;
    GString *text = g_string_new(NULL);
    if (sample->collection == COLLECTION_SAFEPOINT)
        return g_string_free(g_string_append(text, "stopping all Java threads, for a safepoint"),
                             false);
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
    const char *function = kernel_function_of(sample);
    if (function)
        g_string_append_printf(text, " (kernel: %s)", function);
    return g_string_free(text, false);
}

char *describe_holders(const Wait *wait, pid_t pid)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(wait->holder_count, (unsigned)MAX_NAMED_HOLDERS); i++) {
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
    g_string_append(text, wait->holder_count > MAX_NAMED_HOLDERS ? " and others" : "");
    return g_string_free(text, false);
}

/* As ", held by 4315" or " for 4400 cat". It may be empty. */
static char *describe_holding(const Wait *wait, pid_t pid)
{
    bool is_lock = wait && wait_kind_is_lock(wait->kind);
    if (!wait || wait->holder_count == 0)
        return g_strdup(is_lock && !wait->detail ? ", owner unknown" : "");
    g_autofree char *holders = describe_holders(wait, pid);
    const char *relation = is_lock                    ? ", held by "
                           : wait->function           ? " for "
                           : wait->kind == WAIT_JOIN  ? ", "
                           : wait->kind == WAIT_CHILD ? " for "
                                                      : ", other end in ";
    return g_strconcat(relation, holders, NULL);
}

char *describe_activity_and_holders(const Sample *sample, pid_t pid)
{
    g_autofree char *activity = describe_activity(sample);
    g_autofree char *holding = describe_holding(sample->wait, pid);
    return g_strconcat(activity, holding, NULL);
}
