#include "cli/option_parsers.h"

#include <string.h>

#include "cli/values.h"
#include "perf/breakpoint.h"

enum {
    MIN_STALL_MS = 5,
    MAX_SAVE_MB = 1000000,
    MAX_SAMPLES = 100000000,
    MAX_OVERHEAD_PERCENT = 1000,
    MAX_PID = 4194304,
};

static bool add_selector(Options *options, SelectorKind kind, unsigned number, const char *text)
{
    if (!options->selection)
        options->selection = selection_new();
    selection_add(options->selection, kind, number, text);
    return true;
}

/* Spaces separate IDs, as in "$(pgrep NAME)", but a name may have spaces in it. */
static bool add_ids_or_name(Options *options, const char *text, GError **error)
{
    if (text[strspn(text, "0123456789 \n")])
        return add_selector(options, SELECT_NAME, 0, text);
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    unsigned id;
    for (char **word = words; *word; word++)
        if (**word && !(parse_count("--pid", *word, 1, MAX_PID, &id, error) &&
                        add_selector(options, SELECT_ID, id, NULL)))
            return false;
    return true;
}

bool parse_pid(Options *options, const char *text, GError **error)
{
    if (!text[strspn(text, ", \n")])
        return usage_error(error,
                           "--pid needs process IDs or names, not '%s'\n"
                           "For example: -p 4312,4320 or -p nginx",
                           text);
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++)
        if (!add_ids_or_name(options, g_strstrip(*item), error))
            return false;
    return true;
}

bool parse_unit(Options *options, const char *text, GError **error)
{
    return text[0] ? add_selector(options, SELECT_UNIT, 0, text)
                   : usage_error(error, "--unit needs the name of a systemd unit");
}

bool parse_cgroup(Options *options, const char *text, GError **error)
{
    return text[0] ? add_selector(options, SELECT_CGROUP, 0, text)
                   : usage_error(error, "--cgroup needs the directory of a cgroup");
}

bool parse_port(Options *options, const char *text, GError **error)
{
    unsigned port;
    return parse_count("--port", text, 1, UINT16_MAX, &port, error) &&
           add_selector(options, SELECT_PORT, port, NULL);
}

bool parse_timeout(Options *options, const char *text, GError **error)
{
    return parse_duration("--timeout", text, &options->timeout_ns, error);
}

bool parse_show(Options *options, const char *text, GError **error)
{
    options->report.show = G_MAXUINT;
    return g_str_equal(text, "all") ||
           parse_count("--show", text, 0, MAX_SAMPLES, &options->report.show, NULL) ||
           usage_error(error, "--show needs a number of snapshots or 'all', not '%s'", text);
}

bool parse_stop(Options *options, const char *text, GError **error)
{
    options->stop_mode = g_str_equal(text, "all")    ? STOP_ALL
                         : g_str_equal(text, "none") ? STOP_NONE
                                                     : STOP_RUNNING;
    if (options->stop_mode == STOP_NONE && options->command == COMMAND_HEAP)
        return usage_error(error,
                           "heap has to stop the process, so --stop needs 'running' or 'all'");
    return options->stop_mode != STOP_RUNNING || g_str_equal(text, "running") ||
           usage_error(error, "--stop needs 'running', 'all' or 'none', not '%s'", text);
}

bool parse_format(Options *options, const char *text, GError **error)
{
    options->format = format_named(text);
    g_autofree char *names = format_list_names(options->command == COMMAND_DIFF);
    return options->format || usage_error(error, "--format needs one of %s, not '%s'", names, text);
}

bool parse_by(Options *options, const char *text, GError **error)
{
    static const char *const names[] = {[BY_FUNCTION] = "function",
                                        [BY_LINE] = "line",
                                        [BY_THREAD] = "thread",
                                        [BY_PROCESS] = "process",
                                        [BY_MODULE] = "module"};
    for (options->report.by = BY_FUNCTION; options->report.by <= BY_MODULE; options->report.by++)
        if (g_str_equal(text, names[options->report.by]))
            return true;
    return usage_error(error, "--by needs function, line, thread, process or module, not '%s'",
                       text);
}

bool parse_callers(Options *options, const char *text, GError **error)
{
    options->report.callers_of = text;
    return (text[0] && g_utf8_validate(text, -1, NULL)) ||
           usage_error(error, "--callers needs the name of a function, not '%s'", text);
}

bool add_counted(Options *options, const char *text, GError **error)
{
    if (!text[0] || !g_utf8_validate(text, -1, NULL))
        return usage_error(error, "--calls needs the name of a function, not '%s'", text);
    if (!options->counted)
        options->counted = g_ptr_array_new();
    g_ptr_array_add(options->counted, (void *)text);
    return options->counted->len <= MAX_BREAKPOINTS ||
           usage_error(error,
                       "--calls can count %d functions at a time, as the CPU has no more "
                       "breakpoints\n"
                       "Count the others in another run.",
                       MAX_BREAKPOINTS);
}

bool parse_overhead(Options *options, const char *text, GError **error)
{
    g_autofree char *number = g_strndup(text, strlen(text) - g_str_has_suffix(text, "%"));
    return parse_count("--overhead", number, 1, MAX_OVERHEAD_PERCENT, &options->overhead, error);
}

bool parse_samples(Options *options, const char *text, GError **error)
{
    return parse_count("--samples", text, 1, MAX_SAMPLES, &options->plan.samples, error);
}

bool parse_interval(Options *options, const char *text, GError **error)
{
    return parse_rate("--rate", text, &options->plan.interval_ns, error);
}

bool parse_sampling_duration(Options *options, const char *text, GError **error)
{
    return parse_duration("--duration", text, &options->plan.duration_ns, error);
}

bool parse_library(Options *options, const char *text, GError **error)
{
    return parse_regex("--library", text, &options->report.library, error);
}

bool parse_fetch_timeout(Options *options, const char *text, GError **error)
{
    return parse_duration("--fetch-timeout", text, &options->fetch_timeout_ns, error);
}

bool parse_stall(Options *options, const char *text, GError **error)
{
    return parse_duration("--stall", text, &options->report.stall_ns, error) &&
           (options->report.stall_ns >= MIN_STALL_MS * NS_PER_MS ||
            usage_error(error, "--stall must be at least %dms, not '%s'", MIN_STALL_MS, text));
}

bool parse_save_limit(Options *options, const char *text, GError **error)
{
    return parse_count("--save-limit", text, 1, MAX_SAVE_MB, &options->save_limit_mb, error);
}

bool parse_debug_directory(Options *options, const char *text, GError **error)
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

bool parse_source_map(Options *options, const char *text, GError **error)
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

bool parse_tids(Options *options, const char *text, GError **error)
{
    Filter *filter = &options->report.filter;
    if (!filter->tids)
        filter->tids = g_array_new(false, false, sizeof(unsigned));
    unsigned count_before = filter->tids->len, tid;
    g_auto(GStrv) words = g_strsplit_set(text, ", \n", -1);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (!parse_count("--tid", *word, 1, MAX_PID, &tid, error))
            return false;
        g_array_append_val(filter->tids, tid);
    }
    return filter->tids->len > count_before ||
           usage_error(error, "--tid needs thread IDs, as in 4315,4316");
}

bool add_thread_glob(Options *options, const char *text, GError **error)
{
    Filter *filter = &options->report.filter;
    if (!filter->thread_globs)
        filter->thread_globs = g_ptr_array_new();
    g_ptr_array_add(filter->thread_globs, (void *)text);
    return g_utf8_validate(text, -1, NULL) ||
           usage_error(error, "--thread needs a name in UTF-8, or ? in place of a character");
}

bool parse_state(Options *options, const char *text, GError **error)
{
    options->report.filter.state = g_str_equal(text, "running") ? ONLY_RUNNING : ONLY_WAITING;
    return g_str_equal(text, "running") || g_str_equal(text, "waiting") ||
           usage_error(error, "--state needs 'running' or 'waiting', not '%s'", text);
}

bool parse_from(Options *options, const char *text, GError **error)
{
    return g_str_equal(text, "0") || g_str_equal(text, "0s") ||
           parse_duration("--from", text, &options->report.filter.from_ns, error);
}

bool parse_to(Options *options, const char *text, GError **error)
{
    return parse_duration("--to", text, &options->report.filter.to_ns, error);
}

bool parse_focus(Options *options, const char *text, GError **error)
{
    return parse_regex("--focus", text, &options->report.filter.focus, error);
}

bool parse_ignore(Options *options, const char *text, GError **error)
{
    return parse_regex("--ignore", text, &options->report.filter.ignore, error);
}

bool add_output(Options *options, const char *text, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(options->outputs, (void *)text);
    return true;
}
