#include "analysis/main_module.h"

#include <string.h>

/* The outermost module that is a file and no library. A stack starts in the program or in libc. */
static const char *executable_in(const Stack *stack)
{
    const char *outermost = NULL;
    for (; stack; stack = stack->caller) {
        const char *module = stack->location->module;
        const char *name = module && module[0] == '/' ? strrchr(module, '/') : NULL;
        if (name && stack->location->unwound_by != UNWOUND_BY_RUNTIME &&
            !g_str_has_suffix(name, ".so") && !strstr(name, ".so."))
            outermost = module;
    }
    return outermost;
}

const char *profile_main_module(const Profile *profile)
{
    for (unsigned t = 0; t < profile->threads->len; t++) {
        const Thread *thread = profile->threads->pdata[t];
        /* From the end, since a process may have begun as a shell and then called exec. */
        for (unsigned s = thread->spans->len; thread->pid == profile->pid && s > 0; s--) {
            const char *module =
                executable_in(g_array_index(thread->spans, Span, s - 1).sample->stack);
            if (module)
                return module;
        }
    }
    return profile->program;
}
