#include "analysis/interpreters.h"

#include <string.h>

#include "profile/folding.h"
#include "profile/paths.h"

enum {
    FIRST_PYTHON_WITH_PERF = 12, /* the minor version that added -X perf */
};

typedef struct {
    const char *loop; /* the name of its main loop; only a prefix if it ends in "_" */
    const char *language, *tool;
} Interpreter;

static const Interpreter interpreters[] = {
    {"_PyEval_EvalFrameDefault", "Python", "py-spy"},
    {"PyEval_EvalFrameEx", "Python", "py-spy"},
    {"Perl_runops_", "Perl", "Devel::NYTProf"},
    {"vm_exec_core", "Ruby", "rbspy"},
    {"rb_vm_exec", "Ruby", "rbspy"},
    {"execute_ex", "PHP", "phpspy"},
    {"luaV_execute", "Lua", "a profiler for Lua"},
};

/* File names, without any "lib" before them or any version and ".so" after them. */
static const char *const modules[] = {
    "python", "perl",   "ruby",    "php",        "php-fpm", "lua",    "luajit",
    "node",   "nodejs", "java",    "jvm",        "jli",     "dotnet", "coreclr",
    "clrjit", "clrgc",  "hostfxr", "hostpolicy", "System",  "beam",   NULL,
};

/* The directories of the modules that come with them. */
static const char *const directories[] = {"/lib-dynload/", "/shared/Microsoft.", "/lib/jvm/"};

static bool has_interpreter_name(const char *name)
{
    name += g_str_has_prefix(name, "lib") ? strlen("lib") : 0;
    size_t length = strcspn(name, ".0123456789");
    g_autofree char *stem = g_strndup(name, length - (length > 0 && name[length - 1] == '-'));
    /* At most one letter follows a version, as in python3.7m; node2vec is something else. */
    const char *rest = name + length + strspn(name + length, "0123456789");
    return g_strv_contains(modules, stem) &&
           !(g_ascii_isalpha(rest[0]) && g_ascii_isalpha(rest[1]));
}

bool function_is_in_interpreter(const Function *function)
{
    if (!function->module)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++)
        if (strstr(function->module, directories[i]))
            return true;
    const char *name = function_module_name(function);
    return !strstr(name, ".dll") && !strstr(name, ".exe") && has_interpreter_name(name);
}

static const Interpreter *interpreter_of(const Frame *frame)
{
    const char *name = frame->function->name;
    for (size_t i = 0; i < G_N_ELEMENTS(interpreters); i++) {
        const char *loop = interpreters[i].loop;
        if (g_str_has_suffix(loop, "_") ? g_str_has_prefix(name, loop) : g_str_equal(name, loop))
            return &interpreters[i];
    }
    return NULL;
}

const char *frame_interpreted_language(const Frame *frame)
{
    const Interpreter *interpreter = interpreter_of(frame);
    return interpreter ? interpreter->language : NULL;
}

const Frame *sample_opaque_loop(const Sample *sample)
{
    if (stack_is_interpreted(sample->stack) || sample->stack_end == STACK_LACKS_MANAGED_FRAMES)
        return NULL;
    const Frame *loop = NULL;
    g_autoptr(GPtrArray) frames = stack_frames(sample->stack);
    for (unsigned i = 0; i < frames->len; i++) {
        const Frame *frame = frames->pdata[i];
        const char *module = frame->function->module;
        if (g_strcmp0(module, JIT_CODE) == 0 || g_strcmp0(module, JIT_LIBRARY) == 0)
            return NULL;
        loop = !loop && interpreter_of(frame) ? frame : loop;
    }
    return loop;
}

static bool has_perf_option(const Frame *loop)
{
    const char *module = function_module_name(loop->function);
    const char *version = module ? strstr(module, "python3.") : NULL;
    return version &&
           g_ascii_strtoull(version + strlen("python3."), NULL, 10) >= FIRST_PYTHON_WITH_PERF;
}

char *interpreter_advice(const Frame *loop)
{
    const Interpreter *interpreter = interpreter_of(loop);
    return g_strdup_printf("To see the %s functions, %suse %s.", interpreter->language,
                           has_perf_option(loop) ? "start python with -X perf, or " : "",
                           interpreter->tool);
}

bool frame_is_python(const Frame *frame, const char *file, const char *name)
{
    return frame->runtime == RUNTIME_PYTHON && frame->file &&
           python_function_is(frame->file, frame->function->name, file, name);
}

bool sample_is_in_python(const Sample *sample, const char *file, const char *name)
{
    for (const Stack *stack = sample->stack; stack; stack = stack->caller)
        if (frame_is_python(&g_array_index(stack->location->frames, Frame, 0), file, name))
            return true;
    return false;
}
