/* Children and threads that come and go: they share their stacks, and a recording loses none. */
#include <signal.h>
#include <sys/syscall.h>

#include "support/document.h"
#include "support/suites.h"

/* Where /proc says that a sleeping process is. */
static uint64_t true_pc(pid_t pid)
{
    g_autofree char *text = file_text("/proc/%d/syscall", pid);
    return g_ascii_strtoull(strrchr(text, ' '), NULL, 16);
}

static unsigned count_sleepers(pid_t parent)
{
    g_autoptr(GArray) children = list_children(parent);
    unsigned count = 0;
    for (unsigned i = 0; i < children->len; i++)
        count += is_asleep_in(g_array_index(children, pid_t, i), SYS_clock_nanosleep);
    return count;
}

static void assert_true_addresses(const char *json)
{
    g_autoptr(Json) document = json_parse(json);
    ck_assert_uint_eq(length_at(document, "snapshots.1.threads"), 4);
    FOR_EACH (thread, document, "snapshots.1.threads")
        ck_assert_uint_eq(g_ascii_strtoull(text_at(thread, "frames.0.address"), NULL, 16),
                          true_pc((pid_t)number_at(thread, "pid")));
}

TEST(processes_share_a_stack_and_keep_their_own_addresses)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = program_start("sh -c 'sleep 300 & sleep 300 & sleep 300 & wait'");
    AWAIT(count_sleepers(target->pid) == 3 && state_of(target->pid) == 'S');
    g_autoptr(Program) run = program_run(
        "env -C %s stackshot -p %d --children -n 2 -o a.json -o a.shot", directory, target->pid);
    program_output(run);
    g_autofree char *live = file_text("%s/a.json", directory);
    assert_true_addresses(live);
    g_autoptr(Program) again = program_run(
        "env -C %s sh -c 'stackshot report a.shot -o b.shot && stackshot report b.shot -f json'",
        directory);
    assert_true_addresses(program_output(again));
    g_autoptr(Program) lines = program_run("zcat %s/a.shot", directory);
    ck_assert_uint_eq(count_occurrences(program_output(lines), "[\"sample\","), 2);
    g_autoptr(GArray) children = list_children(target->pid);
    for (unsigned i = 0; i < children->len; i++)
        kill(g_array_index(children, pid_t, i), SIGKILL);
}

/* Waits until the growing recording has `text`. */
static void await_record(const char *directory, const char *text)
{
    g_autofree char *script =
        g_strdup_printf("zcat %s/a.shot 2>/dev/null | grep -q \"%s\"", directory, text);
    AWAIT(try_shell(script));
}

TEST(a_recording_keeps_the_children_that_the_sampler_has_dropped)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run = program_start("stackshot record -o %s/a.shot -- sh -c 'for n in 1 2 3 "
                                           "4; do head -n 1 /dev/stdin child$n; done; true'",
                                           directory);
    for (int n = 1; n <= 4; n++) {
        g_autofree char *pattern =
            g_strdup_printf("process.*command.:.head -n 1 /dev/stdin child%d", n);
        await_record(directory, pattern);
        program_send(run, "\n");
    }
    program_output(run);
    g_autoptr(Program) report = program_run("stackshot report -f json %s/a.shot", directory);
    g_autoptr(Json) document = json_parse(program_output(report));
    ck_assert_uint_eq(length_at(document, "processes"), 5);
    for (int n = 1; n <= 4; n++) {
        g_autofree char *process =
            g_strdup_printf("\"command\": \"head -n 1 /dev/stdin child%d\", \"on_cpu_ns\"", n);
        g_autofree char *group = g_strdup_printf("\"short_command\": \"child%d\", \"seen_ns\"", n);
        assert_contains(report->out, process);
        assert_contains(report->out, group);
    }
}

TEST(a_recording_keeps_the_threads_that_the_sampler_has_dropped)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("turnover asked");
    g_autoptr(Program) run =
        program_start("stackshot record -p %d -o %s/a.shot", target->pid, directory);
    for (int n = 1; n <= 4; n++) {
        g_autofree char *name = g_strdup_printf("brief%d", n);
        await_record(directory, name);
        program_send(target, "\n");
    }
    await_record(directory, "brief5");
    kill(run->pid, SIGTERM);
    program_output(run);
    g_autoptr(Program) report =
        program_run("stackshot report -a --show all -f json %s/a.shot", directory);
    g_autoptr(Json) document = json_parse(program_output(report));
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    FOR_EACH (snapshot, document, "snapshots")
        FOR_EACH (thread, snapshot, "threads")
            g_hash_table_add(tids, GINT_TO_POINTER(number_at(thread, "tid")));
    ck_assert_uint_eq(g_hash_table_size(tids), 6);
}

/* A freed wait's address is soon that of a new one, which must not get its number. */
TEST(a_pruned_wait_never_comes_back_in_a_recording)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("turnover threads");
    g_autoptr(Program) run =
        program_start("stackshot record -p %d -o %s/a.shot", target->pid, directory);
    g_autofree char *has_enough = g_strdup_printf(
        "[ $(zcat %s/a.shot 2>/dev/null | grep -c kind...join) -gt 150 ]", directory);
    AWAIT(try_shell(has_enough));
    kill(run->pid, SIGTERM);
    program_output(run);
    g_autoptr(Program) report =
        program_run("stackshot report -a --show all -f json %s/a.shot", directory);
    g_autoptr(Json) document = json_parse(program_output(report));
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    long last = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        long tid = json_integer_value(json_find(snapshot, "threads.0.wait.holders.0.tid"));
        if (!tid || tid == last)
            continue;
        ck_assert_msg(g_hash_table_add(joined, GINT_TO_POINTER(tid)), "%ld came back", tid);
        last = tid;
    }
    ck_assert_uint_gt(g_hash_table_size(joined), 100);
}
