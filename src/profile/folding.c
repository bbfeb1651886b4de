#include "profile/folding.h"

#include <string.h>

#include "profile/java_names.h"
#include "profile/paths.h"

/* As python3.11 or libpython3.13t.so.1.0, but not python_module.so. */
static bool is_python_module(const char *name)
{
    name += g_str_has_prefix(name, "lib") ? strlen("lib") : 0;
    return (g_str_has_prefix(name, "python") && strchr("3", name[strlen("python")])) ||
           g_str_has_prefix(name, "platform-python");
}

/* In a program that was linked with the interpreter, only names tell the two apart. */
static bool is_python_function(const char *name)
{
    if (g_str_has_prefix(name, "_Py") || g_str_has_prefix(name, "_TAIL_CALL_"))
        return true;
    return g_str_has_prefix(name, "Py") && (g_ascii_isupper(name[2]) || name[2] == '_') &&
           strchr(name, '_') && !strstr(name, "::") && !g_str_has_prefix(name, "PyInit_");
}

static bool is_python_source(const char *file)
{
    static const char *const directories[] = {"Python", "Objects", "Include", NULL};
    g_autofree char *directory = g_path_get_dirname(file), *last = g_path_get_basename(directory);
    return g_strv_contains(directories, last) && strcasestr(directory, "python-3");
}

/* The same file may have libuv, OpenSSL and zlib too, whose frames stay. */
static bool is_inside_node(const Function *function, const char *module)
{
    const char *name = function->name;
    if (!module_is_node(module))
        return false;
    return !function->has_symbol || strstr(name, "::") || g_str_has_prefix(name, "Builtins_") ||
           g_str_equal(name, "main") || g_str_equal(name, "PushAllRegistersAndIterateStack");
}

bool frame_is_inside_interpreter(const Frame *frame)
{
    const Function *function = frame->function;
    const char *module = function_module_name(function);
    if (!module)
        return false;
    if (frame->location->unwound_by == UNWOUND_BY_RUNTIME)
        return (g_str_equal(module, JIT_GLUE) && !frame_is_gap(frame)) ||
               (frame->runtime == RUNTIME_JVM && java_name_is_hidden(function->name));
    if (g_str_has_prefix(module, "libjvm.so") || g_str_has_prefix(module, "libjli.so") ||
        is_inside_node(function, module))
        return true;
    /* python -X perf puts a stub of this name beside each Python frame. */
    if (g_str_has_prefix(function->name, "py::"))
        return g_str_has_prefix(module, "[jit");
    return is_python_module(module) || strstr(function->module, "/lib-dynload/") ||
           (!strstr(module, ".so") &&
            (is_python_function(function->name) || (frame->file && is_python_source(frame->file))));
}

bool stack_is_interpreted(const Stack *stack)
{
    while (stack && stack->location->unwound_by != UNWOUND_BY_RUNTIME)
        stack = stack->caller;
    return stack != NULL;
}

void fold_frames(GPtrArray *frames, GPtrArray *parallel)
{
    bool is_interpreted = false;
    for (unsigned i = 0; i < frames->len && !is_interpreted; i++)
        is_interpreted =
            ((const Frame *)frames->pdata[i])->location->unwound_by == UNWOUND_BY_RUNTIME;
    if (!is_interpreted)
        return;
    unsigned kept = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        if (((const Frame *)frames->pdata[i])->is_foldable)
            continue;
        if (parallel) { /* swapped, so that the array frees what is dropped */
            void *dropped = parallel->pdata[kept];
            parallel->pdata[kept] = parallel->pdata[i];
            parallel->pdata[i] = dropped;
        }
        frames->pdata[kept++] = frames->pdata[i];
    }
    g_ptr_array_set_size(frames, (int)kept);
    if (parallel)
        g_ptr_array_set_size(parallel, (int)kept);
}

bool frame_is_gap(const Frame *frame)
{
    return frame->function->name[0] == '<' && g_strcmp0(frame->function->module, JIT_GLUE) == 0;
}
