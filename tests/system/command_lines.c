/* The command lines and titles of real processes, in reports and recordings. */
#include <signal.h>
#include <sys/syscall.h>

#include "support/document.h"
#include "support/suites.h"

static void set_title(Program *target, const char *line)
{
    program_send(target, line);
    program_await_line(target, "done");
    AWAIT(is_asleep_in(target->pid, SYS_read));
}

TEST(each_snapshot_has_the_title_of_its_moment)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("titled with room for a much longer title");
    set_title(target, "titled: shop idle\n");
    g_autoptr(Program) run =
        program_start("stackshot -p %d --on-demand -n 2 -o - -o %s/a.shot", target->pid, directory);
    program_send(run, "\n");
    program_await_line(run, "titled [shop idle]");
    set_title(target, "titled: shop UPDATE \033[2J\n");
    program_send(run, "\n");
    program_await_line(run, "titled [UPDATE \\x1b[2J]");
    program_output(run);

    g_autoptr(Program) report = program_run("stackshot report -f json %s/a.shot", directory);
    g_autoptr(Json) document = json_parse(program_output(report));
    ck_assert_str_eq(text_at(document, "snapshots.0.threads.0.command"), "titled: shop idle");
    ck_assert_str_eq(text_at(document, "snapshots.0.threads.0.short_command"), "idle");
    ck_assert_str_eq(text_at(document, "snapshots.1.threads.0.command"),
                     "titled: shop UPDATE \033[2J");
    ck_assert_str_eq(text_at(document, "processes.0.command"), "titled: shop idle");
}

/* Returns the text report, the JSON, the page and the recording as one text. */
static char *all_formats(const char *directory, const char *arguments)
{
    g_autoptr(Program) run = program_run("env -C %s sh -c 'stackshot %s -o - -o b.json -o b.html "
                                         "-o b.shot && cat b.json b.html && zcat b.shot'",
                                         directory, arguments);
    return g_strdup(program_output(run));
}

TEST(secrets_are_masked_and_command_lines_can_be_left_out)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("titled --password hunter2 marker");
    g_autofree char *usual = g_strdup_printf("-p %d -n 2 -o a.shot", target->pid);
    g_autofree char *text = all_formats(directory, usual);
    assert_contains(text, "Command: titled --password *** marker");
    assert_lacks(text, "hunter2");

    g_autofree char *without = g_strdup_printf("-p %d -n 2 --no-command-lines", target->pid);
    g_autofree char *live = all_formats(directory, without);
    assert_lacks(live, "*** marker");
    g_autofree char *replayed = all_formats(directory, "report a.shot --no-command-lines");
    assert_lacks(replayed, "*** marker");
}

static unsigned count_children_asleep(pid_t pid)
{
    g_autoptr(GArray) children = list_children(pid);
    unsigned count = 0;
    for (unsigned i = 0; i < children->len; i++)
        count += state_of(g_array_index(children, pid_t, i)) == 'S';
    return count;
}

TEST(children_are_told_apart_by_their_arguments)
{
    g_autoptr(Program) target = program_start("sh -c 'sleep 1000 & sleep 2000; kill $!'");
    AWAIT(count_children_asleep(target->pid) == 2);
    g_autoptr(Program) run = program_run("stackshot -p %d --children -n 3", target->pid);
    assert_contains(program_output(run), "sleep [1000]");
    assert_contains(run->out, "sleep [2000]");
    g_autoptr(GArray) children = list_children(target->pid);
    for (unsigned i = 0; i < children->len; i++)
        kill(g_array_index(children, pid_t, i), SIGKILL);
}

TEST_EACH(only_a_worker_that_is_unlike_the_rest_is_pointed_to, 2)
{
    g_autoptr(Program) target = target_start("titled workers %s", _i ? "odd" : "");
    AWAIT(count_children_asleep(target->pid) == (_i ? 3 : 4));
    g_autoptr(Program) run = program_run("stackshot -p %d --children -n 20 -r 100", target->pid);
    assert_contains(program_output(run), _i ? "4 × titled" : "5 × titled");
    if (_i)
        assert_contains(run->out, "Odd one out");
    else
        assert_lacks(run->out, "Odd one out");
}
