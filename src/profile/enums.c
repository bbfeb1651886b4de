#include "profile/enums.h"

#include <glib.h>

#define ENUM_NAMES(...)                                                                            \
    {                                                                                              \
        (const char *const[]){__VA_ARGS__}, sizeof(const char *[]){__VA_ARGS__} / sizeof(char *)   \
    }

const EnumNames thread_states = ENUM_NAMES("running", "sleeping", "disk", "stopped");
const EnumNames unwind_methods = ENUM_NAMES("registers", "cfi", "prologue", "epilogue",
                                            "frame-pointer", "scan", "kernel", "runtime");
const EnumNames stack_ends =
    ENUM_NAMES("complete", "no-unwind-info", "needs-register", "outside-copy", "too-deep",
               "corrupt", "not-stopped", "not-traceable", "kernel-only", "switched", "not-in-core",
               "not-given", "beyond-sample", "not-sampled", "not-safe-to-stop",
               "lacks-managed-frames", "moved", "between-frames");
const EnumNames wait_kinds = ENUM_NAMES(
    "mutex", "rwlock", "stdio", "malloc", "lock", "file_lock", "gil", "monitor", "condition",
    "semaphore", "join", "future", "channel", "futex", "poll", "accept", "event", "sleep", "signal",
    "child", "barrier", "file", "pipe", "socket", "io", "kernel", "frozen", "collector");
const EnumNames collections = ENUM_NAMES("none", "safepoint", "some", "young", "old");
const EnumNames runtime_kinds = ENUM_NAMES("none", "python", "go", "jvm", "v8", "mono");
const EnumNames origins = ENUM_NAMES("attached", "launched", "core", "folded", "census");
const EnumNames weight_units = ENUM_NAMES("nanoseconds", "samples", "bytes", "weight");

int enum_names_find(const EnumNames *names, const char *name)
{
    for (unsigned value = 0; name && value < names->count; value++)
        if (g_str_equal(names->names[value], name))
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
        [STACK_BEYOND_SAMPLE] = "the rest is beyond the 62 KiB that a perf sample copies",
        [STACK_NOT_SAMPLED] = "the thread did not get a CPU in time to be sampled",
        [STACK_NOT_SAFE_TO_STOP] =
            "perf events could not sample the thread, and a stop might have harmed it",
        [STACK_LACKS_MANAGED_FRAMES] = "its interpreted frames could not be read",
        [STACK_MOVED] = "the goroutine ran while it was being read",
        [STACK_BETWEEN_FRAMES] = "the virtual machine was building or rewriting a frame",
    };
    return reasons[end];
}

const char *runtime_kind_name(RuntimeKind kind)
{
    return kind == RUNTIME_NONE ? NULL : runtime_kinds.names[kind];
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
