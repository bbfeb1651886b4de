#include "cli/option_table.h"

#include <stddef.h>
#include <string.h>

#include "cli/values.h"
#include "target/breakpoint.h"

enum {
    MOST_SAMPLES = 100000000,
    HIGHEST_OVERHEAD = 1000,
    HIGHEST_PID = 4194304,
};

static bool parse_pid(Options *options, const char *text, GError **error)
{
    unsigned pid;
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    if (options->pid || strpbrk(trimmed, " \n,"))
        return usage_error(error, "--pid takes one process, and was given several\nPick one, as "
                                  "with pgrep -n NAME, or give their parent and --children.");
    if (!parse_count("--pid", trimmed, 1, HIGHEST_PID, &pid, NULL))
        return usage_error(error,
                           "--pid needs a process ID, not '%s'\n"
                           "Find it with: pgrep -a NAME",
                           text);
    options->pid = (pid_t)pid;
    return true;
}

static bool parse_show(Options *options, const char *text, GError **error)
{
    options->report.show = G_MAXUINT;
    return g_str_equal(text, "all") ||
           parse_count("--show", text, 0, MOST_SAMPLES, &options->report.show, NULL) ||
           usage_error(error, "--show needs a number of snapshots or 'all', not '%s'", text);
}

static bool parse_stop(Options *options, const char *text, GError **error)
{
    options->stop_mode = g_str_equal(text, "all") ? STOP_ALL : STOP_RUNNING;
    return options->stop_mode == STOP_ALL || g_str_equal(text, "running") ||
           usage_error(error, "--stop needs 'running' or 'all', not '%s'", text);
}

static bool parse_format(Options *options, const char *text, GError **error)
{
    options->format = format_named(text);
    g_autofree char *names = format_list_names();
    return options->format || usage_error(error, "--format needs one of %s, not '%s'", names, text);
}

static bool parse_by(Options *options, const char *text, GError **error)
{
    static const char *const names[] = {[BY_FUNCTION] = "function",
                                        [BY_LINE] = "line",
                                        [BY_THREAD] = "thread",
                                        [BY_MODULE] = "module"};
    for (options->report.by = BY_FUNCTION; options->report.by <= BY_MODULE; options->report.by++)
        if (g_str_equal(text, names[options->report.by]))
            return true;
    return usage_error(error, "--by needs function, line, thread or module, not '%s'", text);
}

static bool parse_callers(Options *options, const char *text, GError **error)
{
    options->report.callers_of = text;
    return (text[0] && g_utf8_validate(text, -1, NULL)) ||
           usage_error(error, "--callers needs the name of a function, not '%s'", text);
}

static bool add_counted(Options *options, const char *text, GError **error)
{
    if (!text[0] || !g_utf8_validate(text, -1, NULL))
        return usage_error(error, "--calls needs the name of a function, not '%s'", text);
    if (!options->counted)
        options->counted = g_ptr_array_new();
    g_ptr_array_add(options->counted, (void *)text);
    return options->counted->len <= MOST_BREAKPOINTS ||
           usage_error(error,
                       "--calls can count %d functions at a time, as the processor has no more "
                       "breakpoints\n"
                       "Count the others in another run.",
                       MOST_BREAKPOINTS);
}

static bool parse_overhead(Options *options, const char *text, GError **error)
{
    g_autofree char *number = g_strndup(text, strlen(text) - g_str_has_suffix(text, "%"));
    return parse_count("--overhead", number, 1, HIGHEST_OVERHEAD, &options->overhead, error);
}

static bool parse_samples(Options *options, const char *text, GError **error)
{
    return parse_count("--samples", text, 1, MOST_SAMPLES, &options->plan.samples, error);
}

static bool parse_interval(Options *options, const char *text, GError **error)
{
    return parse_rate("--rate", text, &options->plan.interval_ns, error);
}

static bool parse_length(Options *options, const char *text, GError **error)
{
    return parse_duration("--duration", text, &options->plan.duration_ns, error);
}

static bool parse_library(Options *options, const char *text, GError **error)
{
    return parse_regex("--library", text, &options->report.library, error);
}

static bool parse_fetch_timeout(Options *options, const char *text, GError **error)
{
    return parse_duration("--fetch-timeout", text, &options->fetch_timeout_ns, error);
}

static bool parse_debug_directory(Options *options, const char *text, GError **error)
{
    if (!g_file_test(text, G_FILE_TEST_IS_DIR))
        return usage_error(error, "--debug-dir needs a directory, and '%s' is not one", text);
    if (!options->symbols.debug_directories)
        options->symbols.debug_directories = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(options->symbols.debug_directories, g_canonicalize_filename(text, NULL));
    return true;
}

static void clear_mapping(void *data)
{
    g_free(((SourceMapping *)data)->from);
    g_free(((SourceMapping *)data)->to);
}

static bool parse_source_map(Options *options, const char *text, GError **error)
{
    size_t length = strcspn(text, "=");
    if (length == 0 || !text[length] || !text[length + 1])
        return usage_error(error,
                           "--source-map needs OLD=NEW, not '%s'\n"
                           "For example: --source-map /build/app=$HOME/app",
                           text);
    if (!options->symbols.source_map) {
        options->symbols.source_map = g_array_new(false, false, sizeof(SourceMapping));
        g_array_set_clear_func(options->symbols.source_map, clear_mapping);
    }
    SourceMapping mapping = {.to = g_canonicalize_filename(text + length + 1, NULL)};
    while (length > 0 && text[length - 1] == '/')
        length--;
    mapping.from = g_strndup(text, length);
    g_array_append_val(options->symbols.source_map, mapping);
    return true;
}

static bool parse_tids(Options *options, const char *text, GError **error)
{
    Filter *filter = &options->report.filter;
    if (!filter->tids)
        filter->tids = g_array_new(false, false, sizeof(unsigned));
    unsigned count_before = filter->tids->len, tid;
    g_auto(GStrv) words = g_strsplit_set(text, ", \n", -1);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (!parse_count("--tid", *word, 1, HIGHEST_PID, &tid, error))
            return false;
        g_array_append_val(filter->tids, tid);
    }
    return filter->tids->len > count_before ||
           usage_error(error, "--tid needs thread IDs, as in 4315,4316");
}

static bool add_thread_glob(Options *options, const char *text, GError **error)
{
    Filter *filter = &options->report.filter;
    if (!filter->thread_globs)
        filter->thread_globs = g_ptr_array_new();
    g_ptr_array_add(filter->thread_globs, (void *)text);
    return g_utf8_validate(text, -1, NULL) ||
           usage_error(error, "--thread needs a name in UTF-8, or ? in place of a character");
}

static bool parse_state(Options *options, const char *text, GError **error)
{
    options->report.filter.state = g_str_equal(text, "running") ? ONLY_RUNNING : ONLY_WAITING;
    return g_str_equal(text, "running") || g_str_equal(text, "waiting") ||
           usage_error(error, "--state needs 'running' or 'waiting', not '%s'", text);
}

static bool parse_from(Options *options, const char *text, GError **error)
{
    return g_str_equal(text, "0") || g_str_equal(text, "0s") ||
           parse_duration("--from", text, &options->report.filter.from_ns, error);
}

static bool parse_to(Options *options, const char *text, GError **error)
{
    return parse_duration("--to", text, &options->report.filter.to_ns, error);
}

static bool parse_focus(Options *options, const char *text, GError **error)
{
    return parse_regex("--focus", text, &options->report.filter.focus, error);
}

static bool parse_ignore(Options *options, const char *text, GError **error)
{
    return parse_regex("--ignore", text, &options->report.filter.ignore, error);
}

static bool add_output(Options *options, const char *text, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(options->outputs, (void *)text);
    return true;
}

#define ATTACH (1U << COMMAND_ATTACH)
#define RUN (1U << COMMAND_RUN)
#define CORE (1U << COMMAND_CORE)
#define RECORD (1U << COMMAND_RECORD)
#define REPORT (1U << COMMAND_REPORT)
#define DIFF (1U << COMMAND_DIFF)
#define TOP (1U << COMMAND_TOP)
#define ALLOC (1U << COMMAND_ALLOC)
#define HEAP (1U << COMMAND_HEAP)
#define SAMPLING (ATTACH | RUN | RECORD)
#define UNWINDING (SAMPLING | CORE | TOP | ALLOC)
#define REPORTING (SAMPLING | CORE | REPORT | ALLOC)
#define FILTERING (REPORTING | DIFF | TOP)
#define ALL G_MAXUINT

#define FLAG(member) .flag = offsetof(Options, member)
#define TEXT(member) .takes_value = true, .text = offsetof(Options, member)
#define PARSED(function) .takes_value = true, .apply = (function)

const OptionRule option_rules[] = {
    {"pid", 'p', ATTACH | RECORD | TOP | ALLOC | HEAP, PARSED(parse_pid)},
    {"samples", 'n', SAMPLING, PARSED(parse_samples)},
    {"rate", 'r', SAMPLING | TOP, PARSED(parse_interval)},
    {"duration", 'd', SAMPLING | ALLOC, PARSED(parse_length)},
    {"stop", 0, SAMPLING | TOP, PARSED(parse_stop)},
    {"children", 0, SAMPLING | TOP | ALLOC, FLAG(children)},
    {"no-children", 0, SAMPLING | TOP | ALLOC, FLAG(no_children)},
    {"on-demand", 0, SAMPLING, FLAG(on_demand)},
    {"calls", 0, SAMPLING, PARSED(add_counted)},
    {"overhead", 0, ALLOC, PARSED(parse_overhead)},
    {"exe", 0, CORE, TEXT(core.program)},
    {"sysroot", 0, CORE, TEXT(core.sysroot)},
    {"args", 0, SAMPLING | CORE, FLAG(symbols.with_arguments)},
    {"debug-dir", 0, UNWINDING | HEAP, PARSED(parse_debug_directory)},
    {"source-map", 0, UNWINDING, PARSED(parse_source_map)},
    {"fetch-timeout", 0, UNWINDING, PARSED(parse_fetch_timeout)},
    {"show", 0, REPORTING & ~ALLOC, PARSED(parse_show)},
    {"all-threads", 'a', (REPORTING & ~ALLOC) | TOP, FLAG(report.all_threads)},
    {"library", 0, REPORTING | TOP, PARSED(parse_library)},
    {"by", 0, REPORTING, PARSED(parse_by)},
    {"tree", 0, REPORTING, FLAG(report.tree)},
    {"callers", 0, REPORTING, PARSED(parse_callers)},
    {"tid", 0, FILTERING, PARSED(parse_tids)},
    {"thread", 0, FILTERING, PARSED(add_thread_glob)},
    {"state", 0, FILTERING & ~ALLOC, PARSED(parse_state)},
    {"from", 0, REPORTING | DIFF, PARSED(parse_from)},
    {"to", 0, REPORTING | DIFF, PARSED(parse_to)},
    {"focus", 0, FILTERING | HEAP, PARSED(parse_focus)},
    {"ignore", 0, FILTERING | HEAP, PARSED(parse_ignore)},
    {"output", 'o', FILTERING | HEAP, PARSED(add_output)},
    {"format", 'f', REPORTING | DIFF | HEAP, PARSED(parse_format)},
    {"help", 'h', ALL, FLAG(wants_help)},
    {"version", 'V', ALL, FLAG(wants_version)},
    {0},
};
