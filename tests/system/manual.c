/* Checks the manual, --help and the completions against the option table, and runs the examples. */
#include "cli/option_table.h"
#include "support/suites.h"

#define COMPLETIONS SOURCE_DIR "/src/cli/completions/stackshot"

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static char *join_sorted(GPtrArray *words)
{
    g_ptr_array_sort(words, by_text);
    g_ptr_array_add(words, NULL);
    return g_strjoinv(" ", (char **)words->pdata);
}

/* The text of the first group in every match of `pattern`, sorted and joined by spaces. */
static char *list_matches(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(words, g_match_info_fetch(match, 1));
    return join_sorted(words);
}

/* A `command` of COMMAND_COUNT stands for any. */
static char *list_options(Command command, bool with_letters)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (const OptionRule *rule = option_rules; rule->name; rule++)
        if (command == COMMAND_COUNT || option_suits(rule, command))
            g_ptr_array_add(words, with_letters && rule->letter
                                       ? g_strdup_printf("%c , Fl -%s", rule->letter, rule->name)
                                       : g_strdup_printf("-%s", rule->name));
    return join_sorted(words);
}

TEST(the_manual_has_every_option_and_command_and_no_other)
{
    g_autofree char *page = file_text(SOURCE_DIR "/man/stackshot.1");
    for (Command command = COMMAND_ATTACH + 1; command < COMMAND_COUNT; command++) {
        g_autofree char *synopsis = g_strdup_printf(".Nm\n.Cm %s\n", command_rules[command].name);
        assert_contains(page, synopsis);
    }
    ck_assert_uint_eq(count_occurrences(page, ".Nm\n.Cm "), COMMAND_COUNT - 1);
    g_autofree char *items =
        list_matches(page, "(?:^\\.It|\\G(?: Ar \\w+)? ,) Fl ((?:\\w , Fl )?-[\\w-]+)");
    g_autofree char *expected = list_options(COMMAND_COUNT, true);
    ck_assert_str_eq(items, expected);
}

TEST_EACH(help_has_the_options_of_its_command_and_fits_a_terminal, COMMAND_COUNT)
{
    g_autoptr(Program) run = program_run("stackshot %s --help", command_rules[_i].name);
    g_autofree char *listed = list_matches(program_output(run), "^  (?:-\\w,|   ) -(-[\\w-]+)");
    g_autofree char *expected = list_options(_i == COMMAND_ATTACH ? COMMAND_COUNT : _i, false);
    ck_assert_str_eq(listed, expected);
    ck_assert(!g_regex_match_simple("^.{81}", run->out, G_REGEX_MULTILINE, 0));
}

/* Each prints what its shell offers after $LINE, one a line. zsh's own helpers need a terminal. */
static const char *const shells[] = {
    "bash -c 'source " COMPLETIONS ".bash; read -ra COMP_WORDS <<<\"$LINE.\"; "
    "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_WORDS[-1]=${COMP_WORDS[-1]%.}; _stackshot; "
    "printf \"%s\\n\" \"${COMPREPLY[@]}\"'",
    "zsh -fc 'words=(\"${(@s: :)LINE}\"); CURRENT=$#words; "
    "compset() { words[-1]=${words[-1]#*=} }; "
    "_describe() { print -l -- ${(M)${${(P)2}%%:*}:#$words[-1]*} }; source " COMPLETIONS ".zsh'",
    "fish --no-config -c 'source " COMPLETIONS ".fish; complete -C \"$LINE\"'",
};

static void assert_offers(const char *shell, const char *line, const char *pattern,
                          const char *expected)
{
    g_autoptr(Program) run = program_run("env LINE='stackshot %s' %s", line, shell);
    g_autofree char *offered = list_matches(program_output(run), pattern);
    ck_assert_str_eq(offered, expected);
}

TEST_EACH(each_shell_completes_commands_options_and_values, G_N_ELEMENTS(shells))
{
    for (Command command = COMMAND_ATTACH; command < COMMAND_COUNT; command++) {
        const char *name = command_rules[command].name;
        g_autofree char *line = g_strconcat(name, name[0] ? " --" : "--", NULL);
        g_autofree char *expected = list_options(command, false);
        assert_offers(shells[_i], line, "^-(-[\\w-]+)", expected);
    }
    assert_offers(shells[_i], "re", "^(\\w+)", "record report");
    assert_offers(shells[_i], "report --by ", "^(\\w+)", "function line module process thread");
    assert_offers(shells[_i], "-p 1 -af j", "^(\\w+)", "json");
    assert_offers(shells[_i], "diff -f ", "^(\\w+)", "json text");
    assert_offers(shells[_i], "heap --stop ", "^(\\w+)", "all running");
    assert_offers(shells[_i], _i ? "report --by=l" : "report --by = l", "^(?:--by=)?(\\w+)",
                  "line");
}

static const char *const kinds[][2] = {
    {"-p ''", "pids"},
    {"run ''", "programs"},
    {"run -n 5 -- ''", "programs"},
    {"run ls -", "files"},
    {"report a ''", "files"},
    {"-p 1 --output = ''", "files"},
    {"core --sysroot ''", "directories"},
    {"top -p 1 ''", "words"},
};

TEST_EACH(completion_knows_what_kind_of_word_comes_next, G_N_ELEMENTS(kinds))
{
    g_autoptr(Program) run = program_start("stackshot --complete %s", kinds[_i][0]);
    g_autofree char *kind = program_read_line(run);
    ck_assert_str_eq(kind, kinds[_i][1]);
}

static char *replace(char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    char *result = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    g_free(text);
    return result;
}

static void run_example(const Scratch *scratch, const Program *target, char *command)
{
    g_autofree char *pid = g_strdup_printf("-p %d", target->pid);
    command = replace(command, "-p (4312(,4320)?|PID|nginx)|--port 5432|--unit nginx", pid);
    command = replace(command, "-d \\d+h?", "-d 0.2");
    command = replace(command, "FUNCTION", "malloc");
    g_autoptr(Program) run = program_run("env -C %s %s", scratch, command);
    ck_assert_msg(run->status == 0, "%s: %s", command, run->err);
    g_free(command);
}

static const char *const example_sources[] = {
    "stackshot --help | grep -A 5 ^Most",
    "cat man/stackshot.1",
    "cat man/stackshot.7",
    "cat README.md",
};

/* `top` needs a terminal, and has tests of its own. */
TEST_EACH(every_example_runs, G_N_ELEMENTS(example_sources))
{
    SKIP_WITHOUT_BREAKPOINTS();
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start("rows 0 20000");
    g_autoptr(Program) setup =
        program_run("env -C %s sh -c 'printf \"check:\\n\\tsleep 0.1\\n\" >Makefile; printf "
                    "\"#!/bin/sh\\nsleep 0.1\" >app; "
                    "chmod +x app; [ %d -lt 2 ] || gdb -q -nx -batch -p %d -ex \"gcore core\"'",
                    scratch, _i, target->pid);
    program_output(setup);
    run_example(scratch, target, g_strdup("stackshot record -p PID -n 1"));
    g_autoptr(Program) source =
        program_run("env -C " SOURCE_DIR " sh -c \"%s\"", example_sources[_i]);
    g_autoptr(GRegex) regex =
        g_regex_new("^(?:\\.Dl| +) (stackshot (?!top).*?)(?:  |$)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    unsigned count = 0;
    for (g_regex_match(regex, program_output(source), 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL), count++)
        run_example(scratch, target, g_match_info_fetch(match, 1));
    ck_assert_uint_ge(count, 5);
}
