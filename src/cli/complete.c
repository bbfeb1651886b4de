/*
 * stackshot --complete WORD..., which the scripts in completions/ call. The first line says what
 * may come next: words, files, directories, programs or pids. Any words follow, one a line, each
 * with a tab and what it means.
 */
#include <string.h>

#include "cli/commands.h"
#include "cli/option_table.h"

typedef struct {
    Command command;
    const OptionRule *awaited; /* the option that the next word is the value of */
    bool has_ended_options, has_program;
} Progress;

/* Of letters that are run together, only the last can take the next word. */
static const OptionRule *rule_awaiting_value(const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        for (const OptionRule *rule = option_rules; rule->name; rule++) {
            if (rule->value && word[1] == '-' && g_str_equal(word + 2, rule->name))
                return rule;
            if (rule->value && word[1] != '-' && *letter == rule->letter)
                return letter[1] ? NULL : rule;
        }
    }
    return NULL;
}

/* bash makes a word of its own of the sign in --by=line. */
static void pass_word(Progress *progress, const char *word)
{
    if (progress->awaited)
        progress->awaited = g_str_equal(word, "=") ? progress->awaited : NULL;
    else if (progress->has_ended_options || word[0] != '-')
        progress->has_program = command_rules[progress->command].may_launch;
    else if (g_str_equal(word, "--"))
        progress->has_ended_options = true;
    else
        progress->awaited = rule_awaiting_value(word);
    progress->has_ended_options |= progress->has_program;
}

static void offer_values(const OptionRule *rule, Command command)
{
    static const char *const kinds[][2] = {
        {"FILE", "files"}, {"DIR", "directories"}, {"PID", "pids"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(rule->value, kinds[i][0])) {
            puts(kinds[i][1]);
            return;
        }
    }
    puts("words");
    g_autofree char *list = g_str_equal(rule->value, "FORMAT")
                                ? format_list_names(command == COMMAND_DIFF)
                                : g_strdup(rule->value);
    g_auto(GStrv) choices = g_strsplit_set(list, "|, ", -1);
    for (char **choice = choices; *choice; choice++)
        if (g_ascii_islower(**choice))
            printf("%s\t\n", *choice);
}

static void offer_words(Command command, bool with_commands)
{
    puts("words");
    for (Command other = COMMAND_ATTACH + 1; with_commands && other < COMMAND_COUNT; other++)
        printf("%s\t%s\n", command_rules[other].name, command_rules[other].summary);
    for (const OptionRule *rule = option_rules; rule->name; rule++)
        if (option_suits(rule, command))
            printf("--%s\t%s\n", rule->name, rule->summary);
}

int command_complete(char **words)
{
    unsigned last = g_strv_length(words) - 1;
    Progress progress = {.command = command_named(last > 0 ? words[0] : NULL)};
    for (unsigned i = progress.command != COMMAND_ATTACH; i < last; i++)
        pass_word(&progress, words[i]);
    const CommandRule *command = &command_rules[progress.command];
    bool is_operand = progress.has_ended_options || words[last][0] != '-';
    if (progress.awaited)
        offer_values(progress.awaited, progress.command);
    else if (is_operand && (command->takes_files || progress.has_program))
        puts("files");
    else if (is_operand && command->may_launch)
        puts("programs");
    else
        offer_words(progress.command, last == 0);
    return finish_printing();
}
