#include "cli/options.h"

#include <getopt.h>
#include <string.h>

#include "arch/arch.h"
#include "cli/option_table.h"
#include "cli/values.h"

enum {
    DEFAULT_SAVE_LIMIT_MB = 100,
    DEFAULT_SAMPLES = 10,
    DEFAULT_SHOW = 20,
    DEFAULT_OVERHEAD = 10,
    FIRST_LONG_CODE = 256,
};

#define DEFAULT_FETCH_TIMEOUT_NS (30 * NS_PER_SECOND)
#define SLOW_INTERVAL_NS (NS_PER_SECOND / 10)
#define FAST_INTERVAL_NS (NS_PER_SECOND / 100)
#define ALLOC_DURATION_NS (5 * NS_PER_SECOND)
#define TOP_INTERVAL_NS (NS_PER_SECOND / 20)
/* `run -n N` must find N snapshots even in a short run. */
#define KEEP_INTERVAL_NS (NS_PER_SECOND / 1000)

/* Any two of the count, the rate and the duration fix the third. */
static bool complete_plan(Plan *plan, bool until_exit, GError **error)
{
    if (plan->samples && plan->duration_ns) {
        int64_t implied = plan->duration_ns / plan->samples;
        if (plan->interval_ns && ABS(implied - plan->interval_ns) > implied / 100)
            return usage_error(error, "--samples, --rate and --duration disagree\n"
                                      "Give two of them: they fix the third.");
        if (implied < NS_PER_SECOND / MAX_RATE_HZ)
            return usage_error(error,
                               "--samples and --duration ask for more than %d a second\n"
                               "Take fewer, or take longer.",
                               MAX_RATE_HZ);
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

static bool check_attach_operands(const Options *options, char **operands, GError **error)
{
    bool is_id = operands[0] && strspn(operands[0], "0123456789") == strlen(operands[0]);
    if (is_id && options->selection)
        return usage_error(error, "several process IDs need commas between them\n"
                                  "For example: stackshot -p 4312,4320");
    if (is_id)
        return usage_error(error, "a process ID needs -p before it\nTry: stackshot -p %s",
                           operands[0]);
    if (command_named(operands[0]) != COMMAND_ATTACH)
        return usage_error(error,
                           "%1$s must come before the options\nTry: stackshot %1$s [OPTIONS] ...",
                           operands[0]);
    if (operands[0])
        return usage_error(error, "'%s' is not a command\nTo start a program: stackshot run -- %s",
                           operands[0], operands[0]);
    return options->selection ||
           usage_error(error, "no process was given\n"
                              "Try: stackshot -p PID, or: stackshot run -- PROGRAM");
}

static bool take_operands(Options *options, char **operands, GError **error)
{
    switch (options->command) {
    case COMMAND_RUN:
        options->program = operands;
        return operands[0] ||
               usage_error(error, "run needs a program\nFor example: stackshot run -- ./app ARGS");
    case COMMAND_CORE:
        options->core.path = operands[0];
        return (operands[0] && !operands[1]) ||
               usage_error(
                   error,
                   "core needs one core file\nFor example: stackshot core ./core --exe ./app");
    case COMMAND_RECORD:
    case COMMAND_ALLOC:
        options->program = operands[0] ? operands : NULL;
        return !options->selection != !operands[0] ||
               usage_error(error,
                           "%1$s needs either a process or a program\nTry: stackshot "
                           "%1$s -p PID, or: stackshot %1$s -- PROGRAM",
                           command_rules[options->command].name);
    case COMMAND_TOP:
    case COMMAND_HEAP:
    case COMMAND_WATCH:
        return (options->selection && !operands[0]) ||
               usage_error(error,
                           "%1$s needs a process, and nothing else\nTry: stackshot %1$s -p PID",
                           command_rules[options->command].name);
    case COMMAND_REPORT:
        options->files = operands;
        return true;
    case COMMAND_DIFF:
        options->files = operands;
        return g_strv_length(operands) == 2 ||
               usage_error(error, "diff needs two files\nTry: stackshot diff BEFORE AFTER");
    default:
        return check_attach_operands(options, operands, error);
    }
}

static bool reject_option(int code, const char *word, GError **error)
{
    g_autofree char *name =
        optopt > 0 && optopt < FIRST_LONG_CODE ? g_strdup_printf("-%c", optopt) : g_strdup(word);
    return usage_error(error, code == ':' ? "%s needs a value" : "%s is not an option", name);
}

static bool apply_option(Options *options, int code, const char *value, GError **error)
{
    const OptionRule *rule = option_rules + MAX(code - FIRST_LONG_CODE, 0);
    while (code < FIRST_LONG_CODE && rule->letter != code)
        rule++;
    if (rule->letter == 'p' && options->command == COMMAND_RUN)
        return usage_error(error,
                           "run starts a program, so it takes no --pid\n"
                           "For one that is running: stackshot -p %s",
                           value);
    const CommandRule *command = &command_rules[options->command];
    if (!option_suits(rule, options->command))
        return usage_error(error, "--%s is not an option of stackshot %s", rule->name,
                           command->name[0] ? command->name : command->operands);
    if (rule->apply)
        return rule->apply(options, value, error);
    if (rule->value)
        G_STRUCT_MEMBER(const char *, options, rule->text) = value;
    else
        G_STRUCT_MEMBER(bool, options, rule->flag) = true;
    return true;
}

static bool read_options(Options *options, int argc, char **argv, GError **error)
{
    bool stops_early =
        command_rules[options->command].may_launch || options->command == COMMAND_ATTACH;
    g_autoptr(GString) letters = g_string_new(stops_early ? "+:" : ":");
    g_autoptr(GArray) names = g_array_new(true, true, sizeof(struct option));
    for (const OptionRule *rule = option_rules; rule->name; rule++) {
        struct option name = {rule->name, rule->value != NULL, NULL,
                              FIRST_LONG_CODE + (int)names->len};
        g_array_append_val(names, name);
        if (rule->letter)
            g_string_append_printf(letters, "%c%s", rule->letter, rule->value ? ":" : "");
    }
    optind = 0; /* makes getopt_long reinitialise itself */
    for (int code;
         (code = getopt_long(argc, argv, letters->str, (void *)names->data, NULL)) != -1;) {
        if (code == '?' || code == ':')
            return reject_option(code, argv[optind - 1], error);
        if (!apply_option(options, code, optarg, error))
            return false;
    }
    return true;
}

/* Fills in the defaults that depend on other options. */
static bool apply_defaults(Options *options, GError **error)
{
    Plan *plan = &options->plan;
    const Filter *filter = &options->report.filter;
    options->children = !options->no_children && (options->children || options->program);
    if (filter->to_ns && filter->to_ns < filter->from_ns)
        return usage_error(error, "--to is before --from\nBoth count from the start of sampling.");
    if ((options->counted || options->command == COMMAND_ALLOC) && !arch_native()->breakpoint_size)
        return usage_error(error, "alloc and --calls work on x86-64 only\nTo see where the time "
                                  "goes instead: stackshot -p PID -d 10 --callers FUNCTION");
    if (options->command == COMMAND_WATCH)
        return !options->format || options->format == &text_format ||
               options->format == &json_format ||
               usage_error(error,
                           "watch writes only text or json\nFor recordings, add --save DIR.");
    if (options->on_demand && options->timeout_ns)
        return usage_error(error, "--on-demand takes no --timeout\nLeave out one of them.");
    if (options->on_demand)
        return (!plan->interval_ns && !plan->duration_ns) ||
               usage_error(error, "--on-demand takes no --rate or --duration\nSend SIGUSR1 for "
                                  "each snapshot, and end it with Ctrl-C.");
    if (options->command == COMMAND_ALLOC && !options->program && !plan->duration_ns)
        plan->duration_ns = ALLOC_DURATION_NS;
    if (options->command == COMMAND_TOP && !plan->interval_ns)
        plan->interval_ns = TOP_INTERVAL_NS;
    if (options->command == COMMAND_RECORD && !plan->interval_ns && !plan->samples)
        plan->interval_ns = FAST_INTERVAL_NS;
    return complete_plan(plan, options->program != NULL, error);
}

bool options_parse(Options *options, int argc, char **argv, GError **error)
{
    Command command = command_named(argc > 1 ? argv[1] : NULL);
    *options = (Options){
        .command = command,
        .fetch_timeout_ns = DEFAULT_FETCH_TIMEOUT_NS,
        .overhead = DEFAULT_OVERHEAD,
        .save_limit_mb = DEFAULT_SAVE_LIMIT_MB,
        .report = {.show = DEFAULT_SHOW},
        .outputs = g_ptr_array_new(),
    };
    argc -= command != COMMAND_ATTACH;
    argv += command != COMMAND_ATTACH;
    if (!read_options(options, argc, argv, error))
        return false;
    return options->wants_help || options->wants_version ||
           (take_operands(options, argv + optind, error) && apply_defaults(options, error));
}

void options_clear(Options *options)
{
    Filter *filter = &options->report.filter;
    g_clear_pointer(&options->selection, selection_free);
    g_clear_pointer(&filter->tids, g_array_unref);
    g_clear_pointer(&filter->thread_globs, g_ptr_array_unref);
    g_clear_pointer(&filter->focus, g_regex_unref);
    g_clear_pointer(&filter->ignore, g_regex_unref);
    g_clear_pointer(&options->report.library, g_regex_unref);
    g_clear_pointer(&options->symbols.debug_directories, g_ptr_array_unref);
    g_clear_pointer(&options->symbols.source_map, g_array_unref);
    g_clear_pointer(&options->counted, g_ptr_array_unref);
    g_clear_pointer(&options->outputs, g_ptr_array_unref);
}
