#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "cli/values.h"

enum {
    DEFAULT_SAMPLES = 10,
    DEFAULT_SHOW = 20,
    MOST_SAMPLES = 100000000,
    HIGHEST_PID = 4194304,
};

#define SLOW_INTERVAL_NS (NS_PER_SECOND / 10)
#define FAST_INTERVAL_NS (NS_PER_SECOND / 100)
/* `run -n N` must find N snapshots even in a short run. */
#define KEEP_INTERVAL_NS (NS_PER_SECOND / 1000)

enum {
    OPTION_SHOW = 256,
    OPTION_STOP,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_LIBRARY,
    OPTION_BY,
    OPTION_TREE,
    OPTION_CALLERS,
};

/* The "+" stops at the program to run, whose own options are not ours. */
static const char short_options[] = "+:p:n:r:d:ao:f:hV";
static const struct option long_options[] = {
    {"pid", required_argument, NULL, 'p'},
    {"samples", required_argument, NULL, 'n'},
    {"rate", required_argument, NULL, 'r'},
    {"duration", required_argument, NULL, 'd'},
    {"show", required_argument, NULL, OPTION_SHOW},
    {"all-threads", no_argument, NULL, 'a'},
    {"stop", required_argument, NULL, OPTION_STOP},
    {"children", no_argument, NULL, OPTION_CHILDREN},
    {"no-children", no_argument, NULL, OPTION_NO_CHILDREN},
    {"library", required_argument, NULL, OPTION_LIBRARY},
    {"by", required_argument, NULL, OPTION_BY},
    {"tree", no_argument, NULL, OPTION_TREE},
    {"callers", required_argument, NULL, OPTION_CALLERS},
    {"output", required_argument, NULL, 'o'},
    {"format", required_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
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

static bool apply_option(Options *options, int option, char *value, GError **error)
{
    switch (option) {
    case 'p':
        return parse_pid(options, value, error);
    case 'n':
        return parse_count("--samples", value, 1, MOST_SAMPLES, &options->plan.samples, error);
    case 'r':
        return parse_rate("--rate", value, &options->plan.interval_ns, error);
    case 'd':
        return parse_duration("--duration", value, &options->plan.duration_ns, error);
    case OPTION_SHOW:
        return parse_show(options, value, error);
    case OPTION_STOP:
        return parse_stop(options, value, error);
    case OPTION_LIBRARY:
        return parse_regex("--library", value, &options->report.library, error);
    case OPTION_BY:
        return parse_by(options, value, error);
    case OPTION_CALLERS:
        return parse_callers(options, value, error);
    case OPTION_TREE:
        options->report.tree = true;
        return true;
    case 'f':
        return parse_format(options, value, error);
    case 'o':
        g_ptr_array_add(options->outputs, value);
        return true;
    case 'a':
        options->report.all_threads = true;
        return true;
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        options->children = option == OPTION_CHILDREN;
        return true;
    default:
        options->command = option == 'V' ? COMMAND_VERSION : COMMAND_HELP;
        return true;
    }
}

/* Any two of the count, the rate and the duration fix the third. */
static bool complete_plan(Plan *plan, bool until_exit, GError **error)
{
    if (plan->samples && plan->duration_ns) {
        int64_t implied = plan->duration_ns / plan->samples;
        if (plan->interval_ns && ABS(implied - plan->interval_ns) > implied / 100)
            return usage_error(error, "--samples, --rate and --duration disagree\n"
                                      "Give two of them: they fix the third.");
        if (implied < NS_PER_SECOND / HIGHEST_RATE)
            return usage_error(error,
                               "--samples and --duration ask for more than %d a second\n"
                               "Take fewer, or take longer.",
                               HIGHEST_RATE);
        *plan = (Plan){.interval_ns = implied, .samples = plan->samples};
    } else if (plan->interval_ns) {
        return true;
    } else if (plan->samples && until_exit) {
        *plan = (Plan){.interval_ns = KEEP_INTERVAL_NS, .keep = plan->samples};
    } else if (plan->duration_ns || until_exit) {
        plan->interval_ns = FAST_INTERVAL_NS;
    } else {
        *plan = (Plan){SLOW_INTERVAL_NS, plan->samples ? plan->samples : DEFAULT_SAMPLES, 0, 0};
    }
    return true;
}

static bool check_operands(Options *options, char **operands, GError **error)
{
    if (options->command == COMMAND_RUN) {
        options->program = operands;
        if (options->pid)
            return usage_error(error,
                               "run starts a program, so it takes no --pid\n"
                               "For one that is running: stackshot -p %d",
                               options->pid);
        return operands[0] ||
               usage_error(error, "run needs a program\nFor example: stackshot run -- ./app ARGS");
    }
    if (operands[0] && strspn(operands[0], "0123456789") == strlen(operands[0]))
        return usage_error(error, "a process ID needs -p before it\nTry: stackshot -p %s",
                           operands[0]);
    if (g_strcmp0(operands[0], "run") == 0)
        return usage_error(error, "run must come before the options\n"
                                  "Try: stackshot run [OPTIONS] -- PROGRAM");
    if (operands[0])
        return usage_error(error, "'%s' is not a command\nTo start a program: stackshot run -- %s",
                           operands[0], operands[0]);
    return options->pid ||
           usage_error(error, "no process was given\n"
                              "Try: stackshot -p PID, or: stackshot run -- PROGRAM");
}

static bool reject_option(int code, const char *word, GError **error)
{
    g_autofree char *name =
        g_str_has_prefix(word, "--") ? g_strdup(word) : g_strdup_printf("-%c", optopt);
    return usage_error(error, code == ':' ? "%s needs a value" : "%s is not an option", name);
}

bool options_parse(Options *options, int argc, char **argv, GError **error)
{
    bool is_run = argc > 1 && g_str_equal(argv[1], "run");
    *options = (Options){
        .command = is_run ? COMMAND_RUN : COMMAND_ATTACH,
        .children = is_run,
        .report = {.show = DEFAULT_SHOW, .seed = g_random_int()},
        .outputs = g_ptr_array_new(),
    };
    argc -= is_run;
    argv += is_run;
    optind = 0; /* start afresh */
    for (int word = 1, option;
         (option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;
         word = optind) {
        if (option == '?' || option == ':')
            return reject_option(option, argv[word], error);
        if (!apply_option(options, option, optarg, error))
            return false;
    }
    if (options->command == COMMAND_HELP || options->command == COMMAND_VERSION)
        return true;
    return check_operands(options, argv + optind, error) &&
           complete_plan(&options->plan, is_run, error);
}

void options_clear(Options *options)
{
    g_clear_pointer(&options->report.library, g_regex_unref);
    g_clear_pointer(&options->outputs, g_ptr_array_unref);
}
