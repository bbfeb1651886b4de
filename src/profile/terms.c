#include "profile/terms.h"

#include <stddef.h>

const char *thread_state_name(ThreadState state)
{
    static const char *const names[] = {
        [THREAD_RUNNING] = "running",
        [THREAD_SLEEPING] = "sleeping",
        [THREAD_DISK] = "disk",
        [THREAD_STOPPED] = "stopped",
    };
    return names[state];
}

const char *unwind_method_name(UnwindMethod method)
{
    static const char *const names[] = {
        [UNWOUND_BY_REGISTERS] = "registers", [UNWOUND_BY_CFI] = "cfi",
        [UNWOUND_BY_PROLOGUE] = "prologue",   [UNWOUND_BY_FRAME_POINTER] = "frame-pointer",
        [UNWOUND_BY_SCAN] = "scan",
    };
    return names[method];
}

bool unwind_method_is_guess(UnwindMethod method)
{
    return method == UNWOUND_BY_FRAME_POINTER || method == UNWOUND_BY_SCAN;
}

const char *stack_end_reason(StackEnd end)
{
    static const char *const reasons[] = {
        [STACK_COMPLETE] = NULL,
        [STACK_NO_UNWIND_INFO] = "this code has no unwind information",
        [STACK_NEEDS_REGISTER] = "going on needs a register that only waking the thread would give",
        [STACK_OUTSIDE_COPY] =
            "the rest is outside the stack memory that was copied (4 MiB at most)",
        [STACK_TOO_DEEP] = "it is deeper than the limit of 16384 frames",
        [STACK_CORRUPT] = "the next frame is not valid, so the stack may be corrupt",
        [STACK_NOT_STOPPED] = "the thread stayed in the kernel and did not stop in time",
        [STACK_NOT_TRACEABLE] = "the thread could not be traced; another tracer may have had it",
        [STACK_KERNEL_ONLY] =
            "the kernel runs this thread for the process, so it has no user stack",
    };
    return reasons[end];
}

static const struct {
    const char *name;
    bool for_work;
} wait_kinds[] = {
    [WAIT_MUTEX] = {"mutex", false},
    [WAIT_RWLOCK] = {"rwlock", false},
    [WAIT_CONDITION] = {"condition", true},
    [WAIT_SEMAPHORE] = {"semaphore", true},
    [WAIT_BARRIER] = {"barrier", false},
    [WAIT_JOIN] = {"join", true},
    [WAIT_FUTEX] = {"futex", true},
    [WAIT_POLL] = {"poll", true},
    [WAIT_ACCEPT] = {"accept", true},
    [WAIT_SLEEP] = {"sleep", true},
    [WAIT_SIGNAL] = {"signal", true},
    [WAIT_CHILD] = {"child", true},
    [WAIT_IO] = {"io", false},
    [WAIT_KERNEL] = {"kernel", false},
    [WAIT_FROZEN] = {"frozen", false},
};

const char *wait_kind_name(WaitKind kind)
{
    return wait_kinds[kind].name;
}

bool wait_kind_is_for_work(WaitKind kind)
{
    return wait_kinds[kind].for_work;
}
