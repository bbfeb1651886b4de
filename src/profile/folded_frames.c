#include "profile/folded_frames.h"

#include <string.h>

#define DIGITS "0123456789"

/* The length of `text` without a final `separator` and number. */
static size_t without_number(const char *text, char separator)
{
    const char *last = strrchr(text, separator);
    bool has_number = last && last > text && last[1] && !last[1 + strspn(last + 1, DIGITS)];
    return has_number ? (size_t)(last - text) : strlen(text);
}

/* A hexadecimal offset stays, since it is all that tells nameless functions apart. */
size_t folded_frame_without_offset(const char *text)
{
    return without_number(text, '+');
}

/* Removes a mark for kernel, compiled, inlined, waker, interpreted or C1 code, and returns it. */
static char cut_mark(char *name)
{
    size_t length = strlen(name), size = strlen(FOLDED_KERNEL_MARK);
    char *mark = length > size ? name + length - size : NULL;
    if (!mark || !g_str_has_prefix(mark, "_[") || mark[3] != ']' || !strchr("kjiw01", mark[2]))
        return '\0';
    *mark = '\0';
    return mark[2];
}

static bool is_address(const char *name)
{
    return g_str_has_prefix(name, "0x") && !name[2 + strspn(name + 2, DIGITS "abcdef")];
}

static bool is_python_file(const char *place)
{
    return g_str_has_suffix(place, ".py") || (place[0] == '<' && g_str_has_suffix(place, ">"));
}

/* py-spy writes "name (file:line)", "name (file)" or "name (module)". Arguments look much alike. */
static void cut_place(char *name, Function *function, Frame *frame)
{
    char *open = strstr(name, " (");
    if (!open || !g_str_has_suffix(name, ")"))
        return;
    g_autofree char *place = g_strndup(open + 2, strlen(open + 2) - 1);
    size_t length = without_number(place, ':');
    const char *line = place[length] ? place + length + 1 : NULL;
    place[length] = '\0';
    *open = '\0';
    bool is_source = is_python_file(place) || (line && strpbrk(place, "./"));
    if (!is_source && !is_address(name) && !g_str_has_suffix(place, ".so") &&
        !strstr(place, ".so.")) {
        *open = ' ';
        return;
    }
    open[2 + length] = '\0';
    *(is_source ? &function->file : &function->module) = open + 2;
    frame->file = function->file;
    frame->line = line ? (unsigned)MIN(g_ascii_strtoull(line, NULL, 10), G_MAXINT) : 0;
    frame->runtime = is_python_file(place) ? RUNTIME_PYTHON : RUNTIME_NONE;
}

/* As java/util/HashMap.get. In Go's net/http.Get, the last part of the path is in lower case. */
static bool is_java_method(const char *name)
{
    const char *slash = strchr(name, '/');
    if (!slash || strcspn(name, ".") < (size_t)(slash - name) || strpbrk(name, " :"))
        return false;
    while (slash && g_ascii_islower(slash[1]))
        slash = strchr(slash + 1, '/');
    return slash && g_ascii_isupper(slash[1]) && strchr(slash, '.');
}

/* perf's scripts write "[libz.so.1]" for code with no symbol. Returns a new string, or NULL. */
static char *bracketed_module(const char *name)
{
    return name[0] == '[' && g_str_has_suffix(name, "]") && strstr(name, ".so")
               ? g_strndup(name + 1, strlen(name) - 2)
               : NULL;
}

const Location *folded_frame_add(Profile *profile, const char *text, bool may_be_kernel)
{
    g_autofree char *name = g_strdup(text);
    char mark = cut_mark(name);
    name[folded_frame_without_offset(name)] = '\0';
    g_autofree char *module = bracketed_module(name);
    Function function = {.name = name, .module = module};
    Frame frame = {0};
    cut_place(name, &function, &frame);
    function.has_symbol = !module && !is_address(name) && !g_str_has_prefix(name, "[unknown");
    if (mark == 'k' && may_be_kernel) {
        function.module = KERNEL_MODULE;
    } else if (!frame.file && is_java_method(name)) {
        g_strdelimit(name, "/", '.');
        function.module = JIT_CODE;
        frame.runtime = RUNTIME_JVM;
    }
    Location *location =
        profile_add_location(profile, 0, function.module, 0,
                             frame.runtime == RUNTIME_JVM ? UNWOUND_BY_RUNTIME : UNWOUND_BY_CFI);
    frame.function = profile_function(profile, function);
    profile_add_frame(profile, location, frame);
    return location;
}
