/* Targets that cannot be stopped, that change wildly, or that are past the usual sizes. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

static Json *sample_in_mode(const Program *target, const char *options, int mode)
{
    g_autofree char *all = g_strjoin(" ", options, STOP_MODE(mode), NULL);
    return sample(target, all);
}

/* On AArch64 vfork is a clone, and its caller is only in a register that /proc does not show. */
TEST_EACH(a_vfork_parent_is_reported_with_its_kernel_wait, 2)
{
    g_autoptr(Program) target = target_start("awkward vfork");
    AWAIT(state_of(find_thread(target->pid, "parent")) == 'D');
    g_autoptr(Json) document = sample_in_mode(target, "-n 100 -r 1000", _i);
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *parent = thread_named(snapshot, "parent");
        ck_assert_str_eq(text_at(parent, "state"), "disk");
        ck_assert_str_eq(text_at(parent, "syscall"), ON_AARCH64 ? "clone" : "vfork");
        ck_assert_str_ne(text_at(parent, "wait.kernel_function"), "");
        assert_whole_stack(parent, ON_AARCH64 ? "vfork" : "vfork < wait_in_vfork");
        assert_whole_stack(thread_named(snapshot, "spinner"), "spin");
    }
    program_send(target, "\n");
    g_autofree char *line = program_read_line(target);
    ck_assert_str_eq(line, "resumed");
}

TEST_EACH(a_thread_that_keeps_becoming_unstoppable_is_always_released, 2)
{
    g_autoptr(Program) target = target_start("awkward vfork 1");
    g_autoptr(Json) document = sample_in_mode(target, "-n 1000 -r 2000 --show 0", _i);
    ck_assert_int_eq(cost_of(document, "spin", "total"), 1000);
    ck_assert_int_gt(cost_of(document, ON_AARCH64 ? "start_thread" : "keep_vforking", "total"),
                     900);
    pid_t parent = find_thread(target->pid, "parent");
    long switches = status_number(parent, "voluntary_ctxt_switches");
    AWAIT(status_number(parent, "voluntary_ctxt_switches") > switches + 10);
}

static const struct {
    const char *parent, *file, *freeze, *thaw, *state_file, *frozen;
} freezers[] = {
    {"/sys/fs/cgroup", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"},
    {"/sys/fs/cgroup/unified", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"},
    {"/sys/fs/cgroup/freezer", "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"},
};

static bool file_has(const char *directory, const char *name, const char *part)
{
    g_autofree char *text = file_text("%s/%s", directory, name);
    return text && strstr(text, part);
}

/* Cases 0 and 1 use the version 2 freezer, wherever it is mounted, and 2 and 3 version 1. */
TEST_EACH(a_frozen_process_is_reported_and_runs_on_when_thawed, 4)
{
    int kind = _i >= 2 ? 2 : !g_file_test("/sys/fs/cgroup/cgroup.procs", G_FILE_TEST_EXISTS);
    g_autoptr(Program) target = target_start("pool 2 1000 0");
    g_autofree char *group =
        g_strdup_printf("%s/stackshot-test-%d", freezers[kind].parent, getpid());
    g_autofree char *freeze =
        g_strdup_printf("mkdir %1$s && cd %1$s && test -e %2$s && "
                        "echo %3$d >cgroup.procs && echo %4$s >%2$s || { rmdir %1$s; false; }",
                        group, freezers[kind].file, target->pid, freezers[kind].freeze);
    SKIP_UNLESS(try_shell(freeze), "this cgroup freezer is absent or not writable");
    AWAIT(file_has(group, freezers[kind].state_file, freezers[kind].frozen));

    g_autoptr(Program) run =
        program_run("stackshot -p %d -n 20 -r 500 -f json %s", target->pid, STOP_MODE(_i));
    g_autofree char *thaw =
        g_strdup_printf("echo %s >%s/%s", freezers[kind].thaw, group, freezers[kind].file);
    ck_assert(try_shell(thaw));
    program_output(target);
    AWAIT(rmdir(group) == 0);

    g_autoptr(Json) document = json_parse(program_output(run));
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (thread, snapshot, "threads")
            ck_assert_str_eq(text_at(thread, "wait.kind"), "frozen");
        assert_whole_stack(json_at(snapshot, "threads.1"), "serve");
    }
}

TEST_EACH(a_storm_of_threads, 2)
{
    g_autoptr(Program) target = target_start("changing storm");
    g_autoptr(Json) document = sample_in_mode(target, "-n 500 -r 1000 --show 0 -a", _i);
    ck_assert_int_gt(cost_of(document, "breed_threads", "total"), 4 * 450);
    ck_assert_int_gt(cost_of(document, "brief_work", "total"), 20);
    program_output(target);
}

/* An exec waits for the threads that it kills, and an attach waits for the exec. */
TEST_EACH(hundreds_of_execs_from_a_secondary_thread, 2)
{
    g_autoptr(Json) document = sample_run("-r 5000 --show 0 %s changing reexec 200", STOP_MODE(_i));
    ck_assert_int_gt(cost_of(document, "exec_again", "total"), 0);
}

TEST_EACH(a_main_thread_that_has_exited, 2)
{
    g_autoptr(Program) target = target_start("changing main-exits");
    AWAIT(state_of(target->pid) == 'Z');
    g_autoptr(Json) document = sample_in_mode(target, "-n 20 -r 1000", _i);
    FOR_EACH (snapshot, document, "snapshots")
        ck_assert_int_eq(length_at(snapshot, "threads"), 1);
    ck_assert_int_eq(cost_of(document, "brief_work", "total"), 20);
}

TEST_EACH(an_exit_in_mid_snapshot_keeps_its_status, 2)
{
    for (int milliseconds = 1; milliseconds <= 30; milliseconds++) {
        g_autoptr(Program) run =
            program_run("stackshot run -r 10000 -f json -o - %s changing exit %d 9", STOP_MODE(_i),
                        milliseconds);
        ck_assert_msg(run->status == 9, "status %d: %s", run->status, run->err);
        json_decref(json_parse(run->out));
    }
}

TEST_EACH(two_stackshots_share_a_process, 2)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    g_autoptr(Program) first =
        program_start("stackshot -p %d -r 1000 -f json %s", target->pid, STOP_MODE(_i));
    await_sampling(first);
    g_autoptr(Json) document = sample_in_mode(target, "-n 500 -r 1000 --show 0", _i);
    ck_assert_int_gt(cost_of(document, "spin_leaf", "running"), 400);
    kill(first->pid, SIGINT);
    program_output(first);
    AWAIT(count_threads_in(target->pid, "RS") == 2);
}

TEST(gdb_can_attach_in_mid_run_and_its_stop_is_shown)
{
    g_autoptr(Program) target = target_start("chain-gcc-O2");
    g_autoptr(Program) stackshot =
        program_start("stackshot -p %d -r 50 -f json --show all", target->pid);
    await_sampling(stackshot);
    /* gdb cannot attach during a pause, and SIGTSTP suspends stackshot only between pauses. */
    kill(stackshot->pid, SIGTSTP);
    AWAIT(count_threads_in(stackshot->pid, "RSD") == 0);
    g_autoptr(Program) gdb = program_start("gdb -q -nx -batch -p %d -ex 'shell echo attached; "
                                           "read line' -ex 'thread apply all bt'",
                                           target->pid);
    program_await_line(gdb, "attached");
    kill(stackshot->pid, SIGCONT);
    await_sampling(stackshot);
    assert_contains(program_output(gdb), "spin_leaf");
    kill(stackshot->pid, SIGINT);
    g_autoptr(Json) document = json_parse(program_output(stackshot));
    ck_assert_int_gt(cost_of(document, "spin_leaf", "total"),
                     cost_of(document, "spin_leaf", "running"));
    AWAIT(count_threads_in(target->pid, "RS") == 2);
}

TEST_EACH(an_unprivileged_user_samples_their_own_process, 2)
{
    g_autoptr(Scratch) programs = scratch_with_programs("chain-gcc-O0");
    const char *user = is_root() ? AS_NOBODY : "";
    g_autoptr(Program) target = target_start("%s %s/chain-gcc-O0", user, programs);
    AWAIT(state_of(target->pid) == 'S');
    g_autoptr(Program) run = program_run("%s %s/stackshot -p %d -n 50 -r 1000 -f json -a %s", user,
                                         programs, target->pid, STOP_MODE(_i));
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(cost_of(document, "outer", "total"), 100);
}

TEST(sleeping_threads_that_proc_hides_are_stopped_but_still_time_out)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) programs = scratch_with_programs("");
    g_autoptr(Program) target = target_start("calls 1000000 1");
    /* The capability allows tracing, but /proc/PID/syscall opens only to its owner. */
    g_autoptr(Program) stackshot =
        program_start(AS_NOBODY "--inh-caps=+sys_ptrace --ambient-caps=+sys_ptrace "
                                "%s/stackshot -p %d -r 100 -f json",
                      programs, target->pid);
    await_sampling(stackshot);
    program_send(target, "\n");
    assert_contains(program_output(target), "epoll_wait 1 0 ");
    assert_contains(program_output(stackshot), "as with --stop all");
    assert_contains(stackshot->out,
                    ON_AARCH64 ? "\"syscall\": \"epoll_pwait\"" : "\"syscall\": \"epoll_wait\"");
}

TEST_EACH(ten_thousand_threads_with_1024_descriptors, 2)
{
    g_autoptr(Program) target = target_start("awkward crowd 9998");
    AWAIT(count_threads_in(target->pid, "S") == 9999);
    g_autoptr(Program) run =
        program_run("prlimit --nofile=1024 stackshot -p %d -n 3 -r 100 -a -f json --show 0 %s",
                    target->pid, STOP_MODE(_i));
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(number_at(document, "summary.samples"), 30000);
    ck_assert_int_eq(cost_of(document, "rest", "total"), 3 * 9999);
}

TEST(deep_recursion_is_whole_up_to_the_limit_and_marked_past_it)
{
    g_autoptr(Program) deep = target_start("awkward deep 16000");
    g_autoptr(Json) whole = sample(deep, "-n 1");
    assert_whole_stack(json_at(whole, "snapshots.0.threads.0"), "recurse < main");

    g_autoptr(Program) deeper = target_start("awkward deep 100000");
    g_autoptr(Json) cut = sample(deeper, "-n 1");
    const Json *thread = json_at(cut, "snapshots.0.threads.0");
    ck_assert_int_eq(length_at(thread, "frames"), 16384);
    ck_assert(!flag_at(thread, "complete"));
    g_autoptr(Program) text = program_run("stackshot -p %d -n 3 -r 100", deeper->pid);
    assert_contains(program_output(text), "limit of 16384 frames");
    ck_assert_uint_lt(count_occurrences(text->out, "\n"), 40);
    assert_contains(text->out, "that frame 16381 more times");
    ck_assert_uint_eq(count_occurrences(text->out, "recurse(depth - 1)"),
                      count_occurrences(text->out, "that frame 16381 more times"));
    g_autoptr(Program) again =
        program_run("stackshot report <(stackshot -p %d -n 1 -f folded)", deeper->pid);
    assert_contains(program_output(again), "recurse");
}

/* Only a stop can give the callers, but a sample still shows the function. */
TEST_EACH(a_running_thread_whose_stack_pointer_is_in_an_untouched_page, 2)
{
    g_autoptr(Program) target = target_start("awkward untouched");
    g_autoptr(Json) document = sample(target, _i ? "-n 20 -r 200 --stop none" : "-n 20 -r 200");
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *thread = thread_named(snapshot, "untouched");
        ck_assert_str_eq(text_at(thread, "frames.0.function"), "spin_below_untouched_pages");
        ck_assert_int_eq(flag_at(thread, "complete"), !_i);
    }
}

TEST_EACH(a_corrupt_or_looping_stack_ends_early_and_says_so, 6)
{
    SKIP_UNLESS(_i != 1 || !ON_AARCH64, "AArch64's unwind tables do not use the frame pointer");
    g_autoptr(Program) target = target_start("awkward-O0 damaged %d", _i);
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *thread = thread_named(json_at(document, "snapshots.0"), "damaged");
    ck_assert(!flag_at(thread, "complete"));
    ck_assert_str_eq(text_at(thread, "frames.1.function"), "damage_and_spin");
    ck_assert_uint_le(length_at(thread, "frames"), 3);
    assert_contains(text_at(thread, "incomplete_reason"), "corrupt");
}

TEST_EACH(hostile_thread_names_stay_text, 3)
{
    static const char *const options[] = {"", "-a", "-f json"};
    g_autoptr(Program) target = target_start("awkward names");
    g_autoptr(Program) run =
        program_run("stackshot -p %d -n 2 -r 100 %s", target->pid, options[_i]);
    const char *text = program_output(run);
    ck_assert(g_utf8_validate(text, -1, NULL));
    ck_assert(!strpbrk(text, "\033\a\r") && !strstr(text, "\xc2\x9b") &&
              !strstr(text, "\xe2\x80\xae"));
    assert_contains(text, _i == 2 ? "\"a\\nb) R 1 (\\r\"" : "a\\x0ab) R 1 (\\x0d");
}
