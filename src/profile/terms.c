#include "profile/terms.h"

#include <glib.h>

#define TERMS(...)                                                                                 \
    {                                                                                              \
        (const char *const[]){__VA_ARGS__}, sizeof(const char *[]){__VA_ARGS__} / sizeof(char *)   \
    }

const Terms thread_states = TERMS("running", "sleeping", "disk", "stopped");
const Terms unwind_methods =
    TERMS("registers", "cfi", "prologue", "epilogue", "frame-pointer", "scan");
const Terms stack_ends =
    TERMS("complete", "no-unwind-info", "needs-register", "outside-copy", "too-deep", "corrupt",
          "not-stopped", "not-traceable", "kernel-only", "switched", "not-in-core", "not-given");
const Terms wait_kinds =
    TERMS("mutex", "rwlock", "stdio", "malloc", "lock", "file_lock", "monitor", "condition",
          "semaphore", "join", "futex", "poll", "accept", "event", "sleep", "signal", "child",
          "barrier", "file", "pipe", "socket", "io", "kernel", "frozen", "collector");
const Terms collections = TERMS("none", "some", "young", "old");
const Terms origins = TERMS("attached", "launched", "core", "folded", "census");
const Terms weight_units = TERMS("nanoseconds", "samples", "bytes");

int terms_find(const Terms *terms, const char *name)
{
    for (unsigned value = 0; name && value < terms->count; value++)
        if (g_str_equal(terms->names[value], name))
            return (int)value;
    return -1;
}

const char *thread_state_name(ThreadState state)
{
    return thread_states.names[state];
}

const char *unwind_method_name(UnwindMethod method)
{
    return unwind_methods.names[method];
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
        [STACK_OUTSIDE_COPY] = "the rest is outside the part of the stack that was copied",
        [STACK_TOO_DEEP] = "it is deeper than the limit of 16384 frames",
        [STACK_CORRUPT] = "the next frame is not valid, so the stack may be corrupt",
        [STACK_NOT_STOPPED] = "the thread stayed in the kernel and did not stop in time",
        [STACK_NOT_TRACEABLE] = "the thread could not be traced; another tracer may have had it",
        [STACK_KERNEL_ONLY] =
            "the kernel runs this thread for the process, so it has no user stack",
        [STACK_SWITCHED] = "the runtime switched to this stack from another",
        [STACK_NOT_IN_CORE] = "the rest of it is not in the core file",
        [STACK_NOT_GIVEN] = "the tool that took it did not reach the root",
    };
    return reasons[end];
}

const char *wait_kind_name(WaitKind kind)
{
    return wait_kinds.names[kind];
}

bool wait_kind_is_for_work(WaitKind kind)
{
    return kind >= WAIT_CONDITION && kind < WAIT_BARRIER;
}

bool wait_kind_is_lock(WaitKind kind)
{
    return kind < WAIT_CONDITION;
}
