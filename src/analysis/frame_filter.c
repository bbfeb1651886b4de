#include "analysis/frame_filter.h"

#include "analysis/interpreters.h"
#include "analysis/java.h"
#include "analysis/kernel_frames.h"
#include "profile/folding.h"
#include "profile/paths.h"

static const char *const runtime_libraries[] = {
    "libc.so",   "libc-2.",      "libpthread", "libm.so",     "librt.so",    "libdl.so",
    "ld-linux",  "libstdc++.so", "libc++.so",  "ld-musl",     "libgcc_s.so", "[vdso]",
    "mono-sgen", "libmonosgen",  JIT_GLUE,     KERNEL_MODULE, NULL,
};

/* Start-up code is known by name too, since a static program has no separate libc module. */
static const char *const startup_functions[] = {
    "_start",
    "__libc_start_main",
    "__libc_start_call_main",
    "start_thread",
    "clone",
    "clone3",
    "__clone3",
    NULL,
};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static bool is_from_standard_library(const Frame *frame)
{
    return frame->file && path_is_standard_library(frame->file);
}

static bool starts_python_thread(const Frame *frame)
{
    return frame_is_python(frame, "threading.py", "_bootstrap") ||
           frame_is_python(frame, "threading.py", "_bootstrap_inner") ||
           frame_is_python(frame, "threading.py", "run");
}

bool frame_is_runtime(const Frame *frame)
{
    const Function *function = frame->function;
    if (frame->runtime == RUNTIME_PYTHON)
        return starts_python_thread(frame);
    if (frame->runtime == RUNTIME_V8 && frame->file)
        return g_str_has_prefix(frame->file, "node:internal/main/") ||
               g_str_has_prefix(frame->file, "node:internal/modules/");
    if (frame_is_java(frame))
        return g_str_has_prefix(function->name, "java.lang.Thread.run") ||
               g_str_equal(function->module, JIT_GLUE);
    return has_any_prefix(function_module_name(function), runtime_libraries) ||
           is_from_standard_library(frame) || g_strv_contains(startup_functions, function->name) ||
           g_str_has_suffix(function->name, "@plt");
}

static bool may_hide(const Frame *frame)
{
    return frame_is_runtime(frame) && !unwind_method_is_guess(frame->location->unwound_by) &&
           !g_str_equal(frame->function->name, SIGNAL_FRAME_NAME) && !frame_is_gap(frame);
}

/* How many frames are left without the start-up code. */
static unsigned count_without_startup_code(const GPtrArray *frames)
{
    unsigned count = frames->len;
    const Frame *root = frames->pdata[count - 1];
    if (count > 1 && !root->function->has_symbol && may_hide(frames->pdata[count - 2]))
        count--; /* a stripped _start */
    for (; count > 0; count--) {
        const Frame *frame = frames->pdata[count - 1];
        /* rustc generates a main with no source line, which only calls Rust's runtime. */
        bool wraps_runtime = g_str_equal(frame->function->name, "main") && !frame->file &&
                             count > 1 && is_from_standard_library(frames->pdata[count - 2]);
        if (!may_hide(frame) && !wraps_runtime)
            break;
    }
    return count;
}

/*
 * Returns the stack's frames. Where a tail call or an ifunc led to another function of the runtime,
 * that function is replaced by the one that the caller called.
 */
static GPtrArray *frames_with_called_names(const Stack *stack)
{
    GPtrArray *frames = stack_all_frames(stack);
    for (unsigned end = 0; stack; stack = stack->caller) {
        end += stack->location->frames->len;
        if (stack->requested_callee && may_hide(frames->pdata[end - 1]))
            frames->pdata[end - 1] = (void *)stack->requested_callee;
    }
    fold_frames(frames, NULL);
    return frames;
}

static unsigned count_without_startup_functions(const GPtrArray *frames)
{
    unsigned count = frames->len;
    while (count > 1 && g_strv_contains(startup_functions,
                                        ((const Frame *)frames->pdata[count - 1])->function->name))
        count--;
    return count;
}

GPtrArray *filtered_frames(const Sample *sample)
{
    g_autoptr(GPtrArray) all = frames_with_called_names(sample->stack);
    unsigned count = all->len;
    if (count > 0 && sample->stack_end == STACK_COMPLETE)
        count = count_without_startup_code(all);
    if (count == 0) { /* the whole stack is runtime code, so hiding it would leave nothing */
        g_ptr_array_set_size(all, (int)count_without_startup_functions(all));
        return g_steal_pointer(&all);
    }

    GPtrArray *frames = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++)
        if (i + 1 == count || !may_hide(all->pdata[i]) || !may_hide(all->pdata[i + 1]))
            g_ptr_array_add(frames, all->pdata[i]);
    return frames;
}

GPtrArray *filtered_frames_with_kernel(const Sample *sample)
{
    GPtrArray *frames = brief_kernel_frames(sample);
    g_ptr_array_extend_and_steal(frames, filtered_frames(sample));
    return frames;
}
