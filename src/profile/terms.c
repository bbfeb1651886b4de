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
        [UNWOUND_BY_EPILOGUE] = "epilogue",   [UNWOUND_BY_SCAN] = "scan",
    };
    return names[method];
}

bool unwind_method_is_guess(UnwindMethod method)
{
    return method == UNWOUND_BY_EPILOGUE || method == UNWOUND_BY_FRAME_POINTER ||
           method == UNWOUND_BY_SCAN;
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
        [STACK_SWITCHED] = "the runtime switched to this stack from another",
        [STACK_NOT_IN_CORE] = "the rest of it is not in the core file",
    };
    return reasons[end];
}

static const struct {
    const char *name;
    enum {
        HELD_UP,
        LOCKED_OUT,
        AWAITS_WORK,
    } sort;
} wait_kinds[] = {
    [WAIT_MUTEX] = {"mutex", LOCKED_OUT},
    [WAIT_RWLOCK] = {"rwlock", LOCKED_OUT},
    [WAIT_STDIO] = {"stdio", LOCKED_OUT},
    [WAIT_MALLOC] = {"malloc", LOCKED_OUT},
    [WAIT_LOCK] = {"lock", LOCKED_OUT},
    [WAIT_FILE_LOCK] = {"file_lock", LOCKED_OUT},
    [WAIT_CONDITION] = {"condition", AWAITS_WORK},
    [WAIT_SEMAPHORE] = {"semaphore", AWAITS_WORK},
    [WAIT_JOIN] = {"join", AWAITS_WORK},
    [WAIT_FUTEX] = {"futex", AWAITS_WORK},
    [WAIT_POLL] = {"poll", AWAITS_WORK},
    [WAIT_ACCEPT] = {"accept", AWAITS_WORK},
    [WAIT_EVENT] = {"event", AWAITS_WORK},
    [WAIT_SLEEP] = {"sleep", AWAITS_WORK},
    [WAIT_SIGNAL] = {"signal", AWAITS_WORK},
    [WAIT_CHILD] = {"child", AWAITS_WORK},
    [WAIT_BARRIER] = {"barrier", HELD_UP},
    [WAIT_FILE] = {"file", HELD_UP},
    [WAIT_PIPE] = {"pipe", HELD_UP},
    [WAIT_SOCKET] = {"socket", HELD_UP},
    [WAIT_IO] = {"io", HELD_UP},
    [WAIT_KERNEL] = {"kernel", HELD_UP},
    [WAIT_FROZEN] = {"frozen", HELD_UP},
};

const char *wait_kind_name(WaitKind kind)
{
    return wait_kinds[kind].name;
}

bool wait_kind_is_for_work(WaitKind kind)
{
    return wait_kinds[kind].sort == AWAITS_WORK;
}

bool wait_kind_is_lock(WaitKind kind)
{
    return wait_kinds[kind].sort == LOCKED_OUT;
}
