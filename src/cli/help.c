/* --help and --version. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/option_table.h"

enum {
    OPTION_WIDTH = 29,
    USAGE_WIDTH = 40,
};

static const char introduction[] =
    "stackshot shows why a process is slow or stuck. It catches all its threads at\n"
    "one instant, at random moments, and prints their stacks and what they add up to.\n\n";

static const char examples[] =
    "\nExamples:\n"
    "  stackshot -p 4312                     ten snapshots, over a second\n"
    "  stackshot -p 4312 -n 1 -a             every thread's whole stack, now\n"
    "  stackshot -p 4312 -d 10 --show 3      where do ten seconds go?\n"
    "  stackshot -p 4312 -d 10 -o app.html   the same, as a page to explore\n"
    "  stackshot run -- make -j2             a build, and all that it starts\n";

static void print_row(const char *left, int width, const char *right)
{
    if (printf("%s", left) >= width)
        printf("\n%*s%s\n", width, "", right);
    else
        printf("%*s%s\n", width - (int)strlen(left), "", right);
}

static void print_usage(const CommandRule *rule)
{
    g_autofree char *usage =
        g_strdup_printf("  stackshot %s%s%s", rule->name, rule->name[0] ? " " : "", rule->operands);
    print_row(usage, USAGE_WIDTH, rule->summary);
}

static void print_option(const OptionRule *rule)
{
    g_autofree char *letter = rule->letter ? g_strdup_printf("-%c,", rule->letter) : g_strdup("");
    g_autofree char *names =
        g_strdup_printf("  %-3s --%s %s", letter, rule->name, rule->value ? rule->value : "");
    print_row(names, OPTION_WIDTH, rule->summary);
}

/* With no command it prints those of all. */
static void print_options(Command command)
{
    const char *heading = NULL;
    for (const OptionRule *rule = option_rules; rule->name; rule++) {
        heading = rule->heading ? rule->heading : heading;
        if (command != COMMAND_ATTACH && !option_suits(rule, command))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        print_option(rule);
    }
}

int finish_printing(void)
{
    return fflush(stdout) != 0 || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_help(const Options *options)
{
    bool is_general = options->command == COMMAND_ATTACH;
    printf("%sUsage, with any options after the command:\n", is_general ? introduction : "");
    for (Command command = COMMAND_ATTACH; command < COMMAND_COUNT; command++)
        if (is_general || command == options->command)
            print_usage(&command_rules[command]);
    print_options(options->command);
    g_autofree char *formats = format_list_names(options->command == COMMAND_DIFF);
    printf("\nFormats: %s\n%s\nThe manual is: man stackshot\n", formats,
           is_general ? examples : "");
    return finish_printing();
}

int command_version(void)
{
    puts("stackshot " STACKSHOT_VERSION);
    return finish_printing();
}
