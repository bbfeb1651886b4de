/* On a terminal: colour, the progress line and Ctrl-C. script(1) provides the terminal. */
#include <unistd.h>

#include "support/suites.h"

#define ON_TERMINAL "env TERM=xterm SHELL=/bin/sh script -qef /dev/null -c "

/* Reads up to `part`, byte by byte, since the progress line has no newline. */
static void await_text(const Program *program, const char *part)
{
    g_autoptr(GString) seen = g_string_new(NULL);
    for (char byte; !strstr(seen->str, part); g_string_append_c(seen, byte))
        ck_assert_msg(read(program->output, &byte, 1) == 1, "no %s in:\n%s", part, seen->str);
}

TEST(ctrl_c_ends_sampling_and_reports_in_colour)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    g_autoptr(Program) terminal =
        program_start(ON_TERMINAL "'exec stackshot -p %d -r 100'", target->pid);
    await_text(terminal, "Ctrl-C ends it");
    program_send(terminal, "\003");
    await_text(terminal, "\033[1mCall summary\033[0m");
    program_output(terminal);
    ck_assert_int_eq(count_threads_in(target->pid, "RS"), 2);
}

TEST(no_color_turns_off_every_escape_code)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    g_autoptr(Program) terminal =
        program_run(ON_TERMINAL "'NO_COLOR=1 stackshot -p %d -d 0.3'", target->pid);
    assert_contains(program_output(terminal), "Call summary");
    assert_lacks(terminal->out, "\033");
}

TEST(a_launched_program_has_the_terminal_and_gets_ctrl_c_once)
{
    g_autoptr(Program) terminal = program_start(ON_TERMINAL "'exec stackshot run -- interrupted'");
    await_text(terminal, "ready");
    program_send(terminal, "\003");
    await_text(terminal, "terminal=1 foreground=1 interrupts=1");
    await_text(terminal, "Process");
    ck_assert_int_eq(program_wait(terminal), 42);
}
