/*
 * stackshot --complete WORD..., which the scripts in completions/ call. The first line of output
 * says what may come next: words, files, directories, programs or pids. For "words", each later
 * line has a candidate, a tab and its description.
 */
#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/terminal.h"

typedef struct {
    Command command;
    const OptionRule *awaited; /* the option that the next word is the value of */
    bool has_ended_options, has_program;
} ParseState;

/* In a group of short options such as -an, only the last can take the next word as its value. */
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

/* bash splits --by=line into three words, so "=" is not the value. */
static void consume_word(ParseState *state, const char *word)
{
    if (state->awaited)
        state->awaited = g_str_equal(word, "=") ? state->awaited : NULL;
    else if (state->has_ended_options || word[0] != '-')
        state->has_program = command_rules[state->command].may_launch;
    else if (g_str_equal(word, "--"))
        state->has_ended_options = true;
    else
        state->awaited = rule_awaiting_value(word);
    state->has_ended_options |= state->has_program;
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
    bool must_stop = command == COMMAND_HEAP && g_str_equal(rule->name, "stop");
    g_autofree char *list = g_str_equal(rule->value, "FORMAT")
                                ? command_format_names(command)
                                : g_strdup(must_stop ? "running|all" : rule->value);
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
    ParseState state = {.command = command_named(last > 0 ? words[0] : NULL)};
    for (unsigned i = state.command != COMMAND_ATTACH; i < last; i++)
        consume_word(&state, words[i]);
    const CommandRule *command = &command_rules[state.command];
    bool is_operand = state.has_ended_options || words[last][0] != '-';
    if (state.awaited)
        offer_values(state.awaited, state.command);
    else if (is_operand && (command->takes_files || state.has_program))
        puts("files");
    else if (is_operand && command->may_launch)
        puts("programs");
    else
        offer_words(state.command, last == 0);
    return finish_printing();
}
