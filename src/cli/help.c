/* --help and --version. */
#include <string.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/terminal.h"

enum {
    OPTION_WIDTH = 29,
    USAGE_WIDTH = 40,
};

static const char introduction[] =
    "stackshot is a sampling profiler that shows why a process is slow or stuck. At\n"
    "random moments it takes the stacks of all threads, and says what they add up to.\n\n";

static const char most_common[] =
    "Most often:\n"
    "  stackshot -p 4312                     is it hung, idle or busy, and where?\n"
    "  stackshot -p 4312 -d 10 -o app.html   where do ten seconds go? As a page\n"
    "  stackshot watch -p 4312 -d 8h         catch a stall that comes now and then\n"
    "  stackshot run --timeout 5m -- make    run it; if it hangs, say why and end it\n"
    "  stackshot heap -p 4312                what fills its memory?\n\n";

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

/* For COMMAND_ATTACH, which has no command word, this prints the options of all commands. */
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

int command_help(const Options *options)
{
    bool is_general = options->command == COMMAND_ATTACH;
    if (is_general)
        printf("%s%s", introduction, most_common);
    puts("Usage, with any options after the command:");
    for (Command command = COMMAND_ATTACH; command < COMMAND_COUNT; command++)
        if (is_general || command == options->command)
            print_usage(&command_rules[command]);
    print_options(options->command);
    g_autofree char *formats = command_format_names(options->command);
    printf("\nFormats: %s\n\nThe manual is: man stackshot\n", formats);
    return finish_printing();
}

int command_version(void)
{
    puts("stackshot " STACKSHOT_VERSION);
    return finish_printing();
}
