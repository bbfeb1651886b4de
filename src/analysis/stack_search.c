#include "analysis/stack_search.h"

bool sample_is_in(const Sample *sample, const char *prefix)
{
    for (const Stack *stack = sample->stack; stack; stack = stack->caller) {
        const GArray *frames = stack->location->frames;
        for (unsigned i = 0; i < frames->len; i++)
            if (g_str_has_prefix(g_array_index(frames, Frame, i).function->name, prefix))
                return true;
    }
    return false;
}

bool sample_has_runtime(const Sample *sample, RuntimeKind runtime)
{
    for (const Stack *stack = sample->stack; stack; stack = stack->caller)
        if (stack->location->unwound_by == UNWOUND_BY_RUNTIME &&
            g_array_index(stack->location->frames, Frame, 0).runtime == runtime)
            return true;
    return false;
}

static bool is_c_library(const char *module)
{
    return module &&
           (g_str_has_prefix(module, "libc.") || g_str_has_prefix(module, "libc-") ||
            g_str_has_prefix(module, "libpthread") || g_str_has_prefix(module, "ld-musl"));
}

const Function *sample_thread_entry(const Sample *sample)
{
    const Function *entry = NULL;
    for (const Stack *stack = sample->stack; stack; stack = stack->caller) {
        const GArray *frames = stack->location->frames;
        const Function *function = g_array_index(frames, Frame, frames->len - 1).function;
        entry = is_c_library(function_module_name(function)) ? entry : function;
    }
    return sample->stack_end == STACK_COMPLETE ? entry : NULL;
}
