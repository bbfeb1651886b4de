/* Each error names its cause, and on a second line the remedy. */
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "support/suites.h"

static void assert_error(Program *run, int status, const char *cause, const char *remedy)
{
    ck_assert_int_eq(program_wait(run), status);
    ck_assert_str_eq(run->out, "");
    ck_assert(g_str_has_prefix(run->err, "stackshot: "));
    assert_contains(run->err, cause);
    assert_contains(strchr(run->err, '\n'), remedy);
    program_free(run);
}

static const struct {
    const char *arguments, *cause, *remedy;
} mistakes[] = {
    {"", "no process was given", "stackshot -p PID"},
    {"1234", "needs -p", "stackshot -p 1234"},
    {"./app", "not a command", "stackshot run -- ./app"},
    {"-p ,", "needs process IDs or names", "-p nginx"},
    {"-p 12,0", "--pid needs a whole number from 1", "--help"},
    {"-p 12 13", "need commas", "4312,4320"},
    {"--port 65536", "--port needs a whole number", "--help"},
    {"-p 1 --timeout 1", "--timeout is not an option", "--help"},
    {"-p", "-p needs a value", "--help"},
    {"-p 1 --bogus", "--bogus is not an option", "--help"},
    {"-p 1 -ax", "-x is not an option", "--help"},
    {"-p 1 -n 0", "--samples needs a whole number from 1", "--help"},
    {"-p 1 -r fast", "--rate needs", "--help"},
    {"-p 1 -d 5x", "200ms or 5m, not '5x'", "--help"},
    {"-p 1 --show some", "or 'all'", "--help"},
    {"-p 1 --stop some", "'none'", "--help"},
    {"-p 1 -f xml", "needs one of text, ", "--help"},
    {"-p 1 -n 5 -r 5 -d 5", "disagree", "two of them"},
    {"run", "needs a program", "run -- ./app"},
    {"run -p 1 true", "takes no --pid", "stackshot -p 1"},
};

TEST_EACH(a_usage_mistake_exits_with_2, G_N_ELEMENTS(mistakes))
{
    assert_error(program_start("stackshot %s", mistakes[_i].arguments), 2, mistakes[_i].cause,
                 mistakes[_i].remedy);
}

TEST(no_such_process)
{
    assert_error(program_start("stackshot -p 4194304"), 1, "no process 4194304", "pgrep");
}

TEST(a_zombie)
{
    g_autoptr(Program) zombie = program_start("true");
    AWAIT(state_of(zombie->pid) == 'Z');
    g_autofree char *parent = g_strdup_printf("stackshot -p %d", getpid());
    assert_error(program_start("stackshot -p %d", zombie->pid), 1, "(true) is a zombie", parent);
}

/* stackshot refuses it from /proc alone, so nothing attaches to it. */
TEST(a_kernel_thread)
{
    g_autofree char *name = file_text("/proc/2/comm");
    SKIP_UNLESS(g_strcmp0(name, "kthreadd\n") == 0, "no kernel thread is visible");
    assert_error(program_start("stackshot -p 2"), 1, "kernel thread", "/proc/2/stack");
}

TEST(already_traced)
{
    g_autoptr(Program) target = target_start("interrupted");
    ck_assert_int_eq(ptrace(PTRACE_SEIZE, target->pid, NULL, NULL), 0);
    g_autofree char *cause = g_strdup_printf("traced by run-tests (process %d)", getpid());
    assert_error(program_start("stackshot -p %d", target->pid), 1, cause, "detach");
}

TEST(another_users_process)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) programs = scratch_with_programs("");
    g_autoptr(Program) target = target_start("interrupted");
    assert_error(program_start(AS_NOBODY "%s/stackshot -p %d", programs, target->pid), 1,
                 "belongs to another user, root", "sudo stackshot -p");
}

TEST(a_container_without_the_capability)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Program) target = target_start(AS_NOBODY "sh -c 'echo ready; read line'");
    assert_error(
        program_start("env container=oci setpriv --bounding-set=-sys_ptrace stackshot -p %d",
                      target->pid),
        1, "container lacks CAP_SYS_PTRACE", "--cap-add=SYS_PTRACE");
}

TEST(an_unwritable_output_is_found_before_sampling)
{
    g_autoptr(Program) target = target_start("interrupted");
    assert_error(program_start("stackshot -p %d -d 1h -o /no/such/report.txt", target->pid), 1,
                 "cannot write to /no/such/report.txt", "directory");
}

TEST(a_failed_run_neither_empties_a_file_nor_leaves_one)
{
    g_autoptr(Scratch) scratch = scratch_new();
    program_free(program_run("echo precious > %s/old.txt", scratch));
    g_autoptr(Program) run =
        program_run("stackshot run -o %1$s/old.txt -o %1$s/new.txt nothing-here", scratch);
    ck_assert_int_eq(run->status, 127);
    g_autofree char *old = file_text("%s/old.txt", scratch);
    ck_assert_str_eq(old, "precious\n");
    ck_assert_ptr_null(file_text("%s/new.txt", scratch));
}
