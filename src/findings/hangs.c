/*
 * The finding "Hang", where one process shows it by itself: it is stopped, or its threads are in
 * the middle of their work and nothing is left that could move them.
 */
#include <string.h>

#include "analysis/interpreters.h"
#include "analysis/java.h"
#include "findings/blocked.h"
#include "findings/contention.h"
#include "findings/java_pools.h"
#include "findings/process_pools.h"
#include "findings/stuck.h"
#include "findings/wait_text.h"
#include "profile/folding.h"

enum {
    MAX_GROUPS = 4,
    MAX_SPIN_DEPTH = 3,
};

typedef bool (*NodeTest)(const WaitNode *node);

/* Returns a new array of the process's open nodes that pass `test`. */
static GPtrArray *select_nodes(const FindingContext *context, const WaitProcess *process,
                               NodeTest test)
{
    GPtrArray *nodes = g_ptr_array_new();
    for (unsigned i = 0; i < process->nodes->len; i++)
        if (stuck_is_open(context, process->nodes->pdata[i]) && test(process->nodes->pdata[i]))
            g_ptr_array_add(nodes, process->nodes->pdata[i]);
    return nodes;
}

static void report_hang(FindingContext *context, const GPtrArray *members, GString *text)
{
    g_autoptr(GPtrArray) behind = stuck_behind(context, members);
    append_behind(text, behind);
    stuck_add(context, "hang", members, behind, text);
}

static bool is_stopped(const WaitNode *node)
{
    return node->role == ROLE_STOPPED && node->is_steady;
}

static void find_stopped(FindingContext *context, const WaitProcess *process)
{
    g_autoptr(GPtrArray) stopped = select_nodes(context, process, is_stopped);
    if (stopped->len == 0)
        return;
    const WaitNode *first = stopped->pdata[0];
    GString *text = g_string_new(NULL);
    append_stop(text, first->sample, process->pid);
    if (first->asleep_ns >= MIN_WAIT_NS) {
        g_string_append(text, ", and has not run for ");
        append_age(text, first->asleep_ns);
    }
    append_how_to_resume(text, first->sample, process->pid);
    report_hang(context, stopped, text);
}

static bool is_spin_lock(const char *name)
{
    return (strcasestr(name, "spin_lock") || strcasestr(name, "spinlock") ||
            strcasestr(name, "spin_mutex")) &&
           !strcasestr(name, "unlock");
}

/* The place that called a spin lock, if the sample is inside one; otherwise NULL. */
static const Stack *spin_lock_caller(const Sample *sample)
{
    const Stack *stack = sample->stack;
    for (unsigned depth = 0; stack && depth < MAX_SPIN_DEPTH; stack = stack->caller, depth++) {
        const GArray *frames = stack->location->frames;
        for (unsigned i = 0; i < frames->len; i++)
            if (is_spin_lock(g_array_index(frames, Frame, i).function->name))
                return stack->caller;
    }
    return NULL;
}

static bool only_spins(const WaitNode *node)
{
    const GArray *spans = node->thread->spans;
    const Stack *caller = node->role == ROLE_WORKING ? spin_lock_caller(node->sample) : NULL;
    for (unsigned i = 0; caller && i < spans->len; i++)
        if (spin_lock_caller(g_array_index(spans, Span, i).sample) != caller)
            return false;
    for (unsigned i = 0; caller && i < node->thread->cpu_samples->len; i++)
        if (spin_lock_caller(g_array_index(node->thread->cpu_samples, CpuSample, i).sample) !=
            caller)
            return false;
    return caller && g_array_index(spans, Span, 0).first == 0;
}

/* Java's locks record their owners, all but readers, so a missing one only could not be read. */
static bool is_stuck_on_ownerless_lock(const WaitNode *node)
{
    if (node->role == ROLE_LOCK && node->sample->wait->kind != WAIT_RWLOCK &&
        sample_is_java(node->sample))
        return false;
    return node->role == ROLE_LOCK && node->is_still && !node->initializer &&
           !node->sample->wait->timed && node->sample->wait->holder_count == 0 &&
           node->sample->wait->kind != WAIT_FILE_LOCK;
}

static const WaitObject *object_of(const WaitNode *node)
{
    return node->sample->wait ? node->sample->wait->object : NULL;
}

static bool wait_on_several_objects(const GPtrArray *waiters)
{
    for (unsigned i = 1; i < waiters->len; i++)
        if (object_of(waiters->pdata[i]) != object_of(waiters->pdata[0]))
            return true;
    return false;
}

static void drop_idle_pools(FindingContext *context, GPtrArray *waiters)
{
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    for (unsigned i = waiters->len; i > 0; i--) {
        const WaitNode *node = waiters->pdata[i - 1];
        void *key = (void *)wait_node_site(node).frame;
        Span last = {context->profile->snapshots->len - 1, 1, node->sample};
        ThreadSpan item = thread_span(context->profile, node->thread, last);
        if (!g_hash_table_contains(answers, key))
            g_hash_table_insert(answers, key, GINT_TO_POINTER(waits_in_idle_pool(context, &item)));
        if (g_hash_table_lookup(answers, key))
            g_ptr_array_remove_index(waiters, i - 1);
    }
}

static bool is_other_thread(const WaitNode *node)
{
    return !is_stuck_on_ownerless_lock(node) && !only_spins(node) && node->role != ROLE_JOIN;
}

/* Python programs often sleep in a loop, and then release a lock or set a future as a signal. */
static bool is_python_timer(const WaitNode *node)
{
    return node->role == ROLE_TIMER && stack_is_interpreted(node->sample->stack);
}

/* Whether another thread may hold the lock across a wait or a sleep that is not yet long. */
static bool may_be_held_across_wait(const GPtrArray *others, const WaitNode *waiter)
{
    for (unsigned i = 0; i < others->len; i++) {
        const WaitNode *node = others->pdata[i];
        if (wait_node_is_in_unread_poll(node))
            return true;
        if ((role_is_mid_work(node->role) && node->role != ROLE_LOCK &&
             node->role != ROLE_FUTURE) ||
            (node->role == ROLE_TIMER && waiter->role == ROLE_LOCK &&
             (waiter->asleep_ns < LONG_WAIT_NS || is_python_timer(node))))
            return true;
    }
    return false;
}

static void append_missing_owner(GString *text, const GPtrArray *waiters)
{
    const Wait *wait = ((const WaitNode *)waiters->pdata[0])->sample->wait;
    if (wait && g_strcmp0(wait->function, "RLock") == 0) {
        g_string_append(text, " No thread of the process owns it. Its owner may have ended without "
                              "releasing it, or held it when this process was forked.");
        return;
    }
    g_string_append(
        text,
        " Such a lock does not record its owner. Look for who took it and did not release it");
    g_string_append(text, waiters->len > 1 ? ", or for locks taken in opposite orders."
                                           : ", which may be this thread.");
}

/* Whether a thread was seen to stop waiting for the lock, which must then have been released. */
static bool has_changed_hands(const WaitProcess *process, const WaitObject *lock)
{
    for (unsigned i = 0; lock && i < process->nodes->len; i++) {
        const GArray *spans = ((const WaitNode *)process->nodes->pdata[i])->thread->spans;
        for (unsigned s = 0; s + 1 < spans->len; s++) {
            const Sample *sample = g_array_index(spans, Span, s).sample,
                         *next = g_array_index(spans, Span, s + 1).sample;
            if (sample->wait && sample->wait->object == lock && !sample->wait->timed &&
                next->wait && next->wait->object != lock)
                return true;
        }
    }
    return false;
}

/* A thread that works may be the holder, and then it is contention, unless two locks are stuck. */
static void find_ownerless(FindingContext *context, const WaitProcess *process)
{
    g_autoptr(GPtrArray) waiters = select_nodes(context, process, is_stuck_on_ownerless_lock);
    g_autoptr(GPtrArray) spinners = select_nodes(context, process, only_spins);
    if (context->profile->snapshots->len < MIN_SNAPSHOTS ||
        context->profile->duration_ns < MIN_WAIT_NS)
        g_ptr_array_set_size(spinners, 0);
    drop_idle_pools(context, waiters);
    bool others_work =
        wait_process_count(process, ROLE_WORKING) > spinners->len ||
        (waiters->len > 0 && has_changed_hands(process, object_of(waiters->pdata[0])));
    if (waiters->len + spinners->len == 0 || (others_work && !wait_on_several_objects(waiters)))
        return;
    GString *text = g_string_new(NULL);
    g_ptr_array_extend(waiters, spinners, NULL, NULL);
    append_groups(text, waiters, MAX_GROUPS);
    if (spinners->len > 0)
        g_string_append(text, " Those that run were inside a spin lock in every sample.");
    append_missing_owner(text, waiters);
    g_autoptr(GPtrArray) others = select_nodes(context, process, is_other_thread);
    append_meanwhile(text, others, 2);
    if (wait_on_several_objects(waiters) || !may_be_held_across_wait(others, waiters->pdata[0]))
        report_hang(context, waiters, text);
    else
        stuck_add(context, "blocked", waiters, NULL, text)->rank += 1;
}

static bool is_pool_worker(const WaitNode *node)
{
    return sample_is_in_python(node->sample, "concurrent/futures/thread.py", "_worker");
}

/* In Python, where the stack shows it, the thread must also be a worker of a pool. */
static bool is_stuck_on_future(const WaitNode *node)
{
    return node->role == ROLE_FUTURE && node->is_still && !node->next &&
           (!node->sample->wait->function || is_pool_worker(node)) && !node->sample->wait->timed &&
           !wait_node_is_main(node);
}

/* Whether some thread other than the waiters may yet fulfil a future. */
static bool may_fulfil(const WaitProcess *process, const Function *entry)
{
    for (unsigned i = 0; i < process->nodes->len; i++) {
        const WaitNode *node = process->nodes->pdata[i];
        bool is_main = wait_node_is_main(node);
        if (is_stuck_on_future(node))
            continue;
        if ((role_is_mid_work(node->role) && node->role != ROLE_FUTURE) ||
            (!is_main && stuck_thread_entry(node) == entry) || is_python_timer(node) ||
            sample_is_in_python(node->sample, "asyncio/runners.py", "run") ||
            sample_is_in_python(node->sample, "asyncio/base_events.py", "_run_once") ||
            is_pool_worker(node) || wait_node_is_in_unread_poll(node))
            return true;
    }
    return false;
}

static void find_starved_pool(FindingContext *context, const WaitProcess *process)
{
    g_autoptr(GPtrArray) waiters = select_nodes(context, process, is_stuck_on_future);
    /* Threads that share one future are at a start gate, or wait for a stop. */
    if (!wait_on_several_objects(waiters) ||
        may_fulfil(process, stuck_thread_entry(waiters->pdata[0])))
        g_ptr_array_set_size(waiters, 0);
    if (!process->is_peer)
        g_ptr_array_extend_and_steal(waiters, java_starved_workers(process));
    if (waiters->len == 0)
        return;
    GString *text = g_string_new(NULL);
    append_groups(text, waiters, MAX_GROUPS);
    g_string_append(
        text,
        " No other thread is at work on them. If the awaited tasks are queued on "
        "these same threads, they can never start: do not wait for a pool's task inside the pool.");
    report_hang(context, waiters, text);
}

static void find_lost_task(FindingContext *context, const WaitProcess *process)
{
    g_autoptr(GPtrArray) waiters = select_nodes(context, process, awaits_process_pool);
    if (waiters->len == 0 || !process_pools_are_idle(context->graph, process))
        return;
    GString *text = g_string_new(NULL);
    append_groups(text, waiters, MAX_GROUPS);
    g_string_append(text,
                    " Every worker of the pool waits for a task, so the result will never come. A "
                    "pool loses a task when a worker dies: look in dmesg for a crash or an "
                    "out-of-memory kill.");
    report_hang(context, waiters, text);
}

static bool is_trapped_at_end(const WaitNode *node)
{
    return node->is_trapped && !node->next;
}

/* A signal handler may post a semaphore, and Python waits on one for Ctrl-C. */
static bool may_be_woken_by_signal(const WaitNode *node)
{
    WaitKind kind = node->sample->wait->kind;
    return node->role == ROLE_PARKED &&
           (kind == WAIT_SEMAPHORE || (node->sample->wait->function && wait_node_is_main(node)) ||
            (wait_process_may_await_signals(node->process) && !node->first_waiter &&
             wait_node_is_main(node)));
}

static void find_trapped(FindingContext *context, const WaitProcess *process)
{
    g_autoptr(GPtrArray) ends = select_nodes(context, process, is_trapped_at_end);
    if (ends->len == 0 || process->finding)
        return;
    /* Threads that are all parked may be the idle pool of a program that runs until killed. */
    if (wait_process_count(process, ROLE_PARKED) + wait_process_count(process, ROLE_JOIN) ==
        process->nodes->len)
        return;
    for (unsigned i = 0; i < process->nodes->len; i++) {
        const WaitNode *node = process->nodes->pdata[i];
        if (!node->is_trapped || may_be_woken_by_signal(node) ||
            (node->next && node->next->process != process))
            return;
    }
    GString *text = g_string_new(NULL);
    append_groups(text, ends, MAX_GROUPS);
    g_string_append(text, " No thread has a timeout or watches any input, so none is left to wake "
                          "another. Look for a wake-up that was missed or never sent.");
    report_hang(context, ends, text);
}

void find_hangs(FindingContext *context)
{
    const GPtrArray *processes = context->graph->processes;
    for (unsigned i = 0; i < processes->len && context->findings->len < MAX_FINDINGS; i++) {
        const WaitProcess *process = processes->pdata[i];
        /* If the target has ended, so has every wait but those that only its end could. */
        if (!context->profile->target_ended) {
            find_stopped(context, process);
            find_ownerless(context, process);
            find_starved_pool(context, process);
            find_lost_task(context, process);
        }
        find_trapped(context, process);
    }
}
