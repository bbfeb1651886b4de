/*
 * What `make check-incidents` does not cover: verdicts from cores and recordings, and how the
 * processes at the other end of a wait are looked at.
 */
#include <signal.h>
#include <sys/syscall.h>

#include "support/document.h"
#include "support/suites.h"

#define SCENES "$STACKSHOT_TARGETS/scenes/"

static void assert_verdict(const Json *document, const char *kind, const char *words)
{
    assert_contains(text_at(document, "findings.0.text"), words);
    ck_assert_str_eq(text_at(document, "findings.0.kind"), kind);
}

/* Returns 0 if it has none. */
static pid_t first_child(const Program *parent)
{
    g_autoptr(GArray) children = list_children(parent->pid);
    return children->len ? g_array_index(children, pid_t, 0) : 0;
}

static pid_t await_child(const Program *parent)
{
    AWAIT(first_child(parent));
    return first_child(parent);
}

static bool have_all_settled(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(tasks));) {
        pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        if (state_of(tid) != 'S' || is_asleep_in(tid, SYS_clock_nanosleep))
            return false;
    }
    return true;
}

static const struct {
    const char *scene, *words;
    bool is_in_child;
} deadlocks[] = {
    {"deadlocks handler-in-malloc", "in a signal handler", false},
    {"deadlocks handler-in-localtime", "in a signal handler", false},
    {"deadlocks once-reentered", "from inside the initializer", false},
    {"deadlocks loader-lock", "the dynamic loader's", false},
    {"futures static-guard", "whose initializer", false},
    {"futures call-once", "whose initializer", false},
    {"futures exit-under-waiter", "which it is destroying", false},
    {"forks lock-copied", "this process was forked", true},
    {"forks team-not-copied", "this process was forked", true},
};

TEST_EACH(a_core_shows_the_same_deadlock, G_N_ELEMENTS(deadlocks))
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start(SCENES "%s", deadlocks[_i].scene);
    pid_t pid = deadlocks[_i].is_in_child ? await_child(target) : target->pid;
    AWAIT(is_asleep_in(pid, SYS_futex) && have_all_settled(pid));
    g_autoptr(Program) dump =
        program_run("gdb -nx -batch -p %d -ex 'gcore %s/core'", pid, directory);
    program_output(dump);
    kill(pid, SIGKILL);
    g_autoptr(Program) run = program_run("stackshot core %s/core -f json", directory);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_verdict(document, "deadlock", deadlocks[_i].words);
}

/* The parent waits for its child, and the child writes to the parent's full pipe. */
static Program *start_full_pipe(pid_t *child)
{
    Program *parent = target_start(SCENES "forks wait-before-read");
    *child = await_child(parent);
    AWAIT(is_asleep_in(parent->pid, SYS_wait4) && is_asleep_in(*child, SYS_write));
    return parent;
}

static long count_switches(pid_t pid)
{
    return status_number(pid, "voluntary_ctxt_switches") +
           status_number(pid, "nonvoluntary_ctxt_switches");
}

TEST(a_peer_informs_the_findings_and_is_neither_woken_nor_listed)
{
    pid_t child;
    g_autoptr(Program) parent = start_full_pipe(&child);
    long switches = count_switches(child);
    g_autoptr(Json) document = sample(parent, "--stop all");
    ck_assert_int_eq(count_switches(child), switches);
    assert_verdict(document, "deadlock", "write_listing");
    ck_assert_uint_eq(length_at(document, "snapshots.0.threads"), 1);
    ck_assert_uint_eq(length_at(document, "processes"), 1);
    ck_assert_uint_eq(length_at(document, "findings.0.tids"), 1);
}

TEST(no_children_looks_at_no_peer)
{
    pid_t child;
    g_autoptr(Program) parent = start_full_pipe(&child);
    g_autoptr(Json) document = sample(parent, "--no-children");
    g_autofree char *advice = g_strdup_printf("stackshot -p %d", child);
    assert_verdict(document, "blocked", advice);
    assert_lacks(text_at(document, "findings.0.text"), "write_listing");
}

TEST_EACH(a_recording_keeps_the_verdict, 2)
{
    pid_t child;
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) parent = start_full_pipe(&child);
    g_autoptr(Program) record = program_run("stackshot record -p %d -d 1 -o %s/a.shot %s",
                                            parent->pid, directory, _i ? "--children" : "");
    program_output(record);
    g_autoptr(Program) run = program_run("stackshot report %s/a.shot -f json", directory);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_verdict(document, "deadlock", "write_listing");
}
