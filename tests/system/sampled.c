/* What perf samples show: --stop none, deep stacks, system calls, and the kernel's frames. */
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

static bool has_kernel_frame(const Json *thread, const char *part)
{
    FOR_EACH (frame, thread, "kernel_frames")
        if (strstr(text_or_empty_at(frame, "function"), part))
            return true;
    return false;
}

TEST(stop_none_never_stops_a_thread_and_says_how_far_apart_they_were_read)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("listener plain");
    pid_t spinner = find_thread(target->pid, "spinner");
    long sleeps = status_number(spinner, "voluntary_ctxt_switches");
    g_autoptr(Json) document = sample(target, "-n 200 -r 1000 --stop none");
    ck_assert_int_eq(status_number(spinner, "voluntary_ctxt_switches"), sleeps);
    FOR_EACH (snapshot, document, "snapshots") {
        ck_assert_int_eq(number_at(snapshot, "pause_ns"), 0);
        ck_assert_int_gt(number_at(snapshot, "skew_ns"), 0);
        ck_assert(flag_at(snapshot, "torn"));
        assert_whole_stack(thread_named(snapshot, "spinner"), "spin");
    }
}

TEST(one_running_thread_needs_no_stop_for_one_instant)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("timed 1 7");
    AWAIT(count_threads_in(target->pid, "S") == 7);
    g_autoptr(Json) document = sample(target, "-n 200 -r 1000");
    FOR_EACH (snapshot, document, "snapshots") {
        ck_assert_int_eq(number_at(snapshot, "pause_ns"), 0);
        ck_assert_int_eq(number_at(snapshot, "skew_ns"), 0);
        assert_whole_stack(thread_named(snapshot, "busy"), "watch_clock");
    }
}

TEST(stop_none_works_under_another_tracer)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) tracer = target_start("strace -f -o /dev/null deep 4");
    Program target = {.pid = find_descendant(tracer->pid, "deep")};
    g_autoptr(Program) refused = program_run("stackshot -p %d", target.pid);
    g_autoptr(Program) run =
        program_run("stackshot -p %d -n 50 -r 500 --stop none -f json", target.pid);
    kill(target.pid, SIGKILL);
    assert_contains(refused->err, "--stop none");
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(cost_of(document, "main", "total"), 50);
}

TEST(a_deep_stack_is_whole_from_the_first_snapshot)
{
    g_autoptr(Program) target = target_start("deep 500");
    g_autoptr(Json) document = sample(target, "-n 20 -r 200");
    FOR_EACH (snapshot, document, "snapshots")
        assert_whole_stack(json_at(snapshot, "threads.0"), "descend < main");
}

TEST_EACH(a_stack_that_a_sample_cannot_hold_is_marked, 2)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autoptr(Program) target = target_start("deep 500 %s", _i ? "call" : "");
    g_autoptr(Json) document = sample(target, _i ? "-n 50 -r 500" : "-n 50 -r 500 --stop none");
    unsigned marked = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *thread = json_at(snapshot, "threads.0");
        ck_assert_int_eq(flag_at(thread, "complete"), frame_with(thread, "main") != NULL);
        ck_assert_uint_ge(length_at(thread, "frames"), 55);
        marked += strstr(text_or_empty_at(thread, "incomplete_reason"), "perf sample") != NULL;
    }
    ck_assert_uint_ge(marked, _i ? 45 : 50); /* between two calls it can be stopped */
    ck_assert_int_ne(state_of(target->pid), 'Z');
}

TEST_EACH(a_deadlock_is_proved_beside_a_running_thread_with_no_stop, 2)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("owners deadlock");
    AWAIT(count_threads_in(target->pid, "S") == 3);
    g_autoptr(Json) document = sample(target, _i ? "-n 1 --stop none" : "-n 1");
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "deadlock");
}

/* The lock changes hands every 30 µs, which is about as long as a sample takes. */
TEST_EACH(an_owner_is_named_only_where_its_stack_shows_it_inside_the_lock, 2)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("owners convoy");
    g_autoptr(Json) document =
        sample(target, _i ? "-n 1500 -r 2000 --stop none" : "-n 1500 -r 2000");
    unsigned named = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (waiter, snapshot, "threads") {
            const Json *owner_id = json_find(waiter, "wait.holders.0.tid");
            FOR_EACH (owner, snapshot, "threads") {
                if (!owner_id || !json_equal(owner_id, json_at(owner, "tid")))
                    continue;
                ck_assert_msg(frame_with(owner, "use_lock"), "%s", chain_of(owner));
                named++;
            }
        }
    }
    ck_assert_uint_gt(named, 0);
}

TEST(a_running_thread_has_its_system_call_and_kernel_frames)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    SKIP_UNLESS_ROOT();
    g_autoptr(Program) target = target_start("exact urandom");
    g_autoptr(Json) document = sample(target, "-n 200 -r 500");
    unsigned in_read = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *thread = thread_named(snapshot, "caller");
        in_read += g_str_equal(text_or_empty_at(thread, "syscall"), "read") &&
                   has_kernel_frame(thread, "vfs_read");
        ck_assert_ptr_null(frame_with(thread, "vfs_read"));
    }
    ck_assert_uint_gt(in_read, 180);
    assert_contains(text_at(document, "findings.0.text"), "mostly in the kernel, in ");
}

TEST(a_call_whose_number_the_code_hides_is_named_by_the_kernel_frames)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    SKIP_UNLESS_ROOT();
    g_autoptr(Program) target = target_start("exact io_uring"); /* which goes through syscall(2) */
    g_autoptr(Json) document = sample(target, "-n 100 -r 50");
    unsigned named = 0;
    FOR_EACH (snapshot, document, "snapshots")
        named += g_str_equal(text_or_empty_at(thread_named(snapshot, "caller"), "syscall"),
                             "io_uring_enter");
    ck_assert_uint_gt(named, 50); /* the symbols take a moment to read */
}

TEST(a_sleeping_thread_has_its_kernel_frames_in_every_output)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("listener plain");
    AWAIT(state_of(target->pid) == 'S');
    g_autoptr(Program) record =
        program_run("stackshot record -p %d -n 5 -r 100 -o %s/a.shot", target->pid, directory);
    program_output(record);
    static const char *const formats[] = {"text", "folded", "speedscope", "trace", "pprof"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats) * 2; i++) {
        g_autoptr(Program) report = program_run(
            "sh -c 'stackshot report %s/a.shot -a -f %s %s -o - | gzip -dcf | tr -d \"\\000\"'",
            directory, formats[i / 2], i % 2 ? "--kernel" : "");
        ck_assert_msg((strstr(program_output(report), "pipe_read") != NULL) == i % 2, "%s",
                      formats[i / 2]);
    }
    g_autoptr(Program) report = program_run("stackshot report %s/a.shot -f json", directory);
    g_autoptr(Json) document = json_parse(program_output(report));
    ck_assert(has_kernel_frame(json_at(document, "snapshots.0.threads.0"), "pipe_read"));
    assert_lacks(report->out, "0xffff"); /* a kernel address would give away its layout */
}

TEST(hidden_kernel_addresses_are_told_of_once)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("exact urandom");
    g_autoptr(Program) run =
        program_run("unshare --mount bash -c 'head -n 99 /proc/kallsyms | sed \"s/^[^ "
                    "]*/0000000000000000/\" >%1$s/hidden && "
                    "mount --bind %1$s/hidden /proc/kallsyms && exec stackshot -p %2$d -n 50 -r "
                    "100 --kernel -o - -o %1$s/a.shot'",
                    directory, target->pid);
    ck_assert_uint_eq(count_occurrences(program_output(run), "hides its addresses"), 1);
    assert_contains(run->out, "make_calls");
}

TEST(asking_for_kernel_frames_without_the_right_says_why_there_are_none)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) programs = scratch_with_programs("");
    g_autoptr(Program) run =
        program_run(AS_NOBODY "%s/stackshot run --kernel -o - -- sleep 0.2", programs);
    assert_contains(program_output(run), "No sample has kernel frames");
}

TEST(running_threads_are_all_sampled_when_locked_memory_is_short)
{
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS(anyone_can_open_perf_events(), NO_PERF_EVENTS);
    g_autoptr(Scratch) programs = scratch_with_programs("timed");
    g_autoptr(Program) target = target_start(AS_NOBODY "%s/timed 40 0", programs);
    g_autoptr(Program) run =
        program_run("prlimit --memlock=0 " AS_NOBODY "%s/stackshot -p %d -n 3 --stop none -f json",
                    programs, target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(cost_of(document, "watch_clock", "total"), 3 * 40);
}
