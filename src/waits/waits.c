#include "waits/waits.h"

#include <linux/futex.h>
#include <string.h>

enum {
    DEEPEST_LIBRARY_FRAME = 8,
    CONTENDED_LOCK = 2, /* what glibc's and Rust's lock words hold while a thread waits */
};

typedef struct {
    const char *name;
    WaitKind kind;
} NamedKind;

static const NamedKind syscall_kinds[] = {
    {"poll", WAIT_POLL},
    {"ppoll", WAIT_POLL},
    {"select", WAIT_POLL},
    {"pselect6", WAIT_POLL},
    {"epoll_wait", WAIT_POLL},
    {"epoll_pwait", WAIT_POLL},
    {"epoll_pwait2", WAIT_POLL},
    {"io_uring_enter", WAIT_POLL},
    {"accept", WAIT_ACCEPT},
    {"accept4", WAIT_ACCEPT},
    {"nanosleep", WAIT_SLEEP},
    {"clock_nanosleep", WAIT_SLEEP},
    {"pause", WAIT_SIGNAL},
    {"rt_sigsuspend", WAIT_SIGNAL},
    {"rt_sigtimedwait", WAIT_SIGNAL},
    {"wait4", WAIT_CHILD},
    {"waitid", WAIT_CHILD},
    {"semop", WAIT_SEMAPHORE},
    {"semtimedop", WAIT_SEMAPHORE},
    {"read", WAIT_IO},
    {"write", WAIT_IO},
};

/* By a part of the name of a function that sleeps on a futex. */
static const NamedKind function_kinds[] = {
    {"pthread_cond_", WAIT_CONDITION}, {"pthread_mutex_", WAIT_MUTEX},
    {"pthread_rwlock_", WAIT_RWLOCK},  {"pthread_barrier_", WAIT_BARRIER},
    {"sem_", WAIT_SEMAPHORE},          {"pthread_clockjoin", WAIT_JOIN},
};

static WaitKind futex_kind(const Task *task, const GArray *frames)
{
    for (unsigned i = 0; i < MIN(frames->len, (unsigned)DEEPEST_LIBRARY_FRAME); i++) {
        const RawFrame *frame = &g_array_index(frames, RawFrame, i);
        if (!frame->module || frame->module != g_array_index(frames, RawFrame, 0).module)
            break;
        const Symbol *symbol = module_symbol_at(frame->module, frame->module_address);
        for (size_t k = 0; symbol && k < G_N_ELEMENTS(function_kinds); k++)
            if (strstr(symbol->name, function_kinds[k].name))
                return function_kinds[k].kind;
    }
    int operation = (int)task->call.args[1] & FUTEX_CMD_MASK;
    bool is_lock = operation == FUTEX_LOCK_PI ||
                   (operation == FUTEX_WAIT && (uint32_t)task->call.args[2] == CONTENDED_LOCK);
    return is_lock ? WAIT_MUTEX : WAIT_FUTEX;
}

const Wait *wait_identify(Profile *profile, Task *task, const GArray *frames)
{
    const char *syscall = task->process->arch->syscall_name(task->call.number);
    bool frozen = task->state != THREAD_RUNNING && process_is_frozen(task->process);
    if (frozen || task->state == THREAD_DISK || (task->state == THREAD_SLEEPING && !syscall)) {
        g_autofree char *function = task_kernel_function(task);
        return profile_wait(profile, (Wait){frozen ? WAIT_FROZEN : WAIT_KERNEL, function});
    }
    if (task->state != THREAD_SLEEPING || !syscall)
        return NULL;
    if (g_str_equal(syscall, "futex"))
        return profile_wait(profile, (Wait){.kind = futex_kind(task, frames)});
    for (size_t i = 0; i < G_N_ELEMENTS(syscall_kinds); i++)
        if (g_str_equal(syscall, syscall_kinds[i].name))
            return profile_wait(profile, (Wait){.kind = syscall_kinds[i].kind});
    return NULL;
}
