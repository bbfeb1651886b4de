#include "waits/waits.h"

#include <string.h>

#include "process/task_kernel.h"
#include "waits/children.h"
#include "waits/descriptors.h"
#include "waits/file_locks.h"
#include "waits/futexes.h"
#include "waits/managed.h"
#include "waits/polls.h"
#include "waits/sleeps.h"

#define HOLDER_LIFETIME_NS (50 * NS_PER_MS)
#define POLL_SUMMARY_LIFETIME_NS NS_PER_SECOND
#define MAX_UNCHECKED_NS NS_PER_SECOND

static int argument(const Task *task, unsigned index)
{
    return (int)task->call.args[index];
}

static Wait input_wait(Waits *waits, Task *task)
{
    return descriptor_wait(waits, task, argument(task, 0), FLOW_IN);
}

static Wait output_wait(Waits *waits, Task *task)
{
    return descriptor_wait(waits, task, argument(task, 0), FLOW_OUT);
}

static Wait control_wait(Waits *waits, Task *task)
{
    return descriptor_wait(waits, task, argument(task, 0), FLOW_NONE);
}

static Wait accept_wait(Waits *waits, Task *task)
{
    return (Wait){.kind = WAIT_ACCEPT, .object = control_wait(waits, task).object};
}

static Wait sendfile_wait(Waits *waits, Task *task)
{
    return descriptor_pair_wait(waits, task, argument(task, 1), argument(task, 0));
}

static Wait splice_wait(Waits *waits, Task *task)
{
    return descriptor_pair_wait(waits, task, argument(task, 0), argument(task, 2));
}

static Wait first_path_wait(Waits *waits, Task *task)
{
    return path_wait(waits, task, task->call.args[0]);
}

static Wait second_path_wait(Waits *waits, Task *task)
{
    return path_wait(waits, task, task->call.args[1]);
}

typedef struct {
    const char *syscalls; /* separated by spaces */
    Wait (*find)(Waits *waits, Task *task);
    WaitKind kind; /* used if `find` is NULL, or the process is a core file */
} Rule;

static const Rule rules[] = {
    {"read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg getdents64", input_wait, WAIT_IO},
    {"write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg", output_wait, WAIT_IO},
    {"connect fsync fdatasync sync_file_range syncfs fallocate ftruncate fstat ioctl", control_wait,
     WAIT_IO},
    {"sendfile", sendfile_wait, WAIT_IO},
    {"splice copy_file_range", splice_wait, WAIT_IO},
    {"open creat stat lstat statfs access unlink rename mkdir rmdir truncate readlink",
     first_path_wait, WAIT_FILE},
    {"openat openat2 newfstatat statx faccessat faccessat2 unlinkat renameat renameat2 mkdirat "
     "readlinkat",
     second_path_wait, WAIT_FILE},
    {"accept accept4", accept_wait, WAIT_ACCEPT},
    {"flock", flock_wait, WAIT_FILE_LOCK},
    {"fcntl", fcntl_wait, WAIT_KERNEL},
    {"poll ppoll", poll_wait, WAIT_POLL},
    {"select pselect6", select_wait, WAIT_POLL},
    {"epoll_wait epoll_pwait epoll_pwait2", epoll_set_wait, WAIT_POLL},
    {"nanosleep", nanosleep_wait, WAIT_SLEEP},
    {"clock_nanosleep", clock_nanosleep_wait, WAIT_SLEEP},
    {"wait4", wait4_wait, WAIT_CHILD},
    {"waitid", waitid_wait, WAIT_CHILD},
    {"io_uring_enter io_getevents io_pgetevents", NULL, WAIT_POLL},
    {"pause rt_sigsuspend rt_sigtimedwait", NULL, WAIT_SIGNAL},
    {"semop semtimedop", NULL, WAIT_SEMAPHORE},
    {"msgrcv mq_timedreceive", NULL, WAIT_EVENT},
    {"futex_wait futex_waitv", NULL, WAIT_FUTEX},
};

static GHashTable *index_rules(void)
{
    GHashTable *by_syscall = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_auto(GStrv) names = g_strsplit(rules[i].syscalls, " ", -1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(by_syscall, g_strdup(*name), (void *)&rules[i]);
    }
    return by_syscall;
}

Waits *waits_new(Profile *profile, const Target *target)
{
    Waits *waits = g_new(Waits, 1);
    *waits = (Waits){
        .profile = profile,
        .target = target,
        .openers = openers_new(target),
        .sockets = sockets_new(),
        .rules = index_rules(),
        .futex_uses = g_hash_table_new_full(NULL, NULL, NULL, g_free),

        .last_links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .futex_objects = g_hash_table_new(NULL, NULL),
        .variables = g_array_new(false, false, sizeof(LockVariable)),
        .holders = wait_cache_new(HOLDER_LIFETIME_NS),
        .poll_summaries = wait_cache_new(POLL_SUMMARY_LIFETIME_NS),
    };
    return waits;
}

void waits_free(Waits *waits)
{
    openers_free(waits->openers);
    sockets_free(waits->sockets);
    g_hash_table_unref(waits->rules);
    g_hash_table_unref(waits->futex_uses);

    g_hash_table_unref(waits->last_links);
    g_hash_table_unref(waits->futex_objects);
    g_array_unref(waits->variables);
    wait_cache_clear(&waits->holders);
    wait_cache_clear(&waits->poll_summaries);
    g_free(waits);
}

void waits_empty_caches(Waits *waits)
{
    wait_cache_empty(&waits->holders);
    wait_cache_empty(&waits->poll_summaries);
}

/*
 * .NET always has a thread that waits for a debugger to open a FIFO, and one that reads its signals
 * from a pipe. Both are idle, but as waits for a file or a pipe they would look stuck.
 */
static bool is_dotnet_helper(const Task *task, const Wait *wait)
{
    return (wait->kind == WAIT_FILE && wait->object &&
            strstr(wait->object->name, "clr-debug-pipe-")) ||
           (wait->kind == WAIT_PIPE && g_str_equal(task->name, ".NET SigHandler"));
}

static const Wait *syscall_wait(Waits *waits, Task *task, const char *syscall)
{
    const Rule *rule = syscall ? g_hash_table_lookup(waits->rules, syscall) : NULL;
    bool can_find = rule && rule->find && !task->process->dump;
    Wait wait =
        can_find ? rule->find(waits, task) : (Wait){.kind = rule ? rule->kind : WAIT_KERNEL};
    /*
     * A wait for work is never uninterruptible (state D), so something else has blocked the call.
     */
    if (task->state == THREAD_DISK && wait_kind_is_for_work(wait.kind))
        wait = (Wait){.kind = WAIT_KERNEL};
    if (task->state == THREAD_SLEEPING && is_dotnet_helper(task, &wait))
        wait = (Wait){.kind = WAIT_EVENT, .object = wait.object};
    if (process_is_frozen(task->process))
        wait = (Wait){.kind = WAIT_FROZEN};
    bool is_in_kernel = task->state == THREAD_DISK || wait.kind == WAIT_KERNEL ||
                        wait.kind == WAIT_FROZEN || (wait.kind == WAIT_FILE && !wait.flow);
    g_autofree char *function = is_in_kernel ? task_kernel_function(task) : NULL;
    wait.kernel_function = function;
    return profile_wait(waits->profile, wait);
}

static const char *syscall_of(const Task *task)
{
    return task->process->arch->syscall_name(task->call.number);
}

static bool sleeps_on_futex(const Task *task)
{
    return task->state == THREAD_SLEEPING && g_strcmp0(syscall_of(task), "futex") == 0;
}

WaitState waits_identify(Waits *waits, const Waiter *waiter)
{
    Task *task = waiter->task;
    bool is_frozen = task->state != THREAD_RUNNING && process_is_frozen(task->process);
    if (!is_frozen && task->state != THREAD_SLEEPING && task->state != THREAD_DISK)
        return (WaitState){0};
    const RuntimeThreadState *runtime_state = &waiter->runtime_state;
    if (!is_frozen && runtime_state->has_wait &&
        (sleeps_on_futex(task) || runtime_state->kind == WAIT_COLLECTOR))
        return managed_identify(waits, waiter);
    if (!is_frozen && sleeps_on_futex(task))
        return futex_identify(waits, waiter);
    const Wait *refusal = !is_frozen && g_strcmp0(syscall_of(task), "pause") == 0
                              ? futex_refusal_in_pause(waits, waiter)
                              : NULL;
    if (refusal)
        return (WaitState){.wait = refusal};
    int64_t now = clock_now();
    return (WaitState){
        .wait = syscall_wait(waits, task, syscall_of(task)), .found_at = now, .checked_at = now};
}

/* The longer a wait has lasted, the less often its holders are looked up again. */
static bool is_due(const WaitState *wait_state, int64_t now)
{
    int64_t age = wait_state->checked_at - wait_state->found_at;
    return now - wait_state->checked_at > CLAMP(age, HOLDER_LIFETIME_NS, MAX_UNCHECKED_NS);
}

static bool can_change_hands(WaitKind kind)
{
    return kind == WAIT_PIPE || kind == WAIT_SOCKET || kind == WAIT_FILE_LOCK ||
           kind == WAIT_CHILD || kind == WAIT_POLL;
}

void waits_update(Waits *waits, Task *task, WaitState *wait_state)
{
    if (!wait_state->wait)
        return;
    if (!can_change_hands(wait_state->wait->kind)) {
        wait_state->wait = wait_state->managed_lock ? managed_update(waits, task, wait_state)
                                                    : futex_update(waits, task, wait_state);
        return;
    }
    int64_t now = clock_now();
    if (!is_due(wait_state, now) || !budget_allows(&waits->update_budget))
        return;
    const Wait *wait = syscall_wait(waits, task, syscall_of(task));
    if (task_is_in_same_sleep(task))
        wait_state->wait = wait;
    wait_state->checked_at = now;
    budget_charge(&waits->update_budget, now);
}
