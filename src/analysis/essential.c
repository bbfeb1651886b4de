#include "analysis/essential.h"

static const char *const runtime_libraries[] = {
    "libc.so",   "libc-2.",      "libpthread", "libm.so", "librt.so",    "libdl.so",
    "ld-linux",  "libstdc++.so", "libc++.so",  "ld-musl", "libgcc_s.so", "[vdso]",
    "mono-sgen", "libmonosgen",  JIT_GLUE,     NULL,
};

/* The last three are Rust's library, as its makers, Debian and Fedora build it. */
static const char *const runtime_directories[] = {
    "/usr/include/",
    "/usr/lib/gcc/",
    "/rustc/",
    "/usr/src/rustc-",
    "/builddir/build/BUILD/rust",
    NULL,
};

/* These tell the runtime in a statically linked program. */
static const char *const starters[] = {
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

bool frame_is_runtime(const Frame *frame)
{
    const Function *function = frame->function;
    return has_any_prefix(function_module_name(function), runtime_libraries) ||
           has_any_prefix(frame->file, runtime_directories) ||
           g_strv_contains(starters, function->name) || g_str_has_suffix(function->name, "@plt");
}

static bool may_hide(const Frame *frame)
{
    return frame_is_runtime(frame) && !unwind_method_is_guess(frame->location->unwound_by) &&
           !g_str_equal(frame->function->name, SIGNAL_FRAME_NAME);
}

/* How many frames are left without the start-up code. */
static unsigned count_without_start(const GPtrArray *frames)
{
    unsigned count = frames->len;
    const Frame *root = frames->pdata[count - 1];
    if (count > 1 && !root->function->has_symbol && may_hide(frames->pdata[count - 2]))
        count--; /* a stripped _start */
    for (; count > 0; count--) {
        const Frame *frame = frames->pdata[count - 1];
        /* A main with no line is the one that Rust makes to call its runtime. */
        bool wraps_runtime =
            g_str_equal(frame->function->name, "main") && !frame->file && count > 1 &&
            has_any_prefix(((const Frame *)frames->pdata[count - 2])->file, runtime_directories);
        if (!may_hide(frame) && !wraps_runtime)
            break;
    }
    return count;
}

static GPtrArray *frames_as_asked_for(const Stack *stack)
{
    GPtrArray *frames = stack_frames(stack);
    for (unsigned end = 0; stack; stack = stack->caller) {
        end += stack->location->frames->len;
        if (stack->asked_for && may_hide(frames->pdata[end - 1]))
            frames->pdata[end - 1] = (void *)stack->asked_for;
    }
    return frames;
}

static unsigned count_without_starters(const GPtrArray *frames)
{
    unsigned count = frames->len;
    while (count > 1 &&
           g_strv_contains(starters, ((const Frame *)frames->pdata[count - 1])->function->name))
        count--;
    return count;
}

GPtrArray *essential_frames(const Sample *sample)
{
    g_autoptr(GPtrArray) all = frames_as_asked_for(sample->stack);
    unsigned count = all->len;
    if (count > 0 && sample->stack_end == STACK_COMPLETE)
        count = count_without_start(all);
    if (count == 0) { /* the runtime is all there is to see */
        g_ptr_array_set_size(all, (int)count_without_starters(all));
        return g_steal_pointer(&all);
    }

    GPtrArray *frames = g_ptr_array_new();
    for (unsigned i = 0; i < count; i++)
        if (i + 1 == count || !may_hide(all->pdata[i]) || !may_hide(all->pdata[i + 1]))
            g_ptr_array_add(frames, all->pdata[i]);
    return frames;
}
