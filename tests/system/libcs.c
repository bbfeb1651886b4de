/* Targets on musl, targets with no names at all, and what newer versions of glibc do. */
#include <signal.h>

#include "support/document.h"
#include "support/suites.h"

enum {
    LOCKS_THREADS = 24,
};

static const char *const musl_builds[] = {"musl", "musl-static", "musl-stripped"};

static Json *sample_asleep(const Program *target, unsigned threads, const char *options)
{
    AWAIT(count_threads_in(target->pid, "S") == threads);
    return sample(target, options);
}

static const ExpectedWait musl_waits[] = {
    {"plain", "mutex", "plain_lock", NULL},
    {"recursive", "mutex", "recursive_lock", "holder"},
    {"checked", "mutex", "checked_lock", "holder"},
    {"inheriting", "mutex", "inheriting_lock", "holder"},
    {"robust", "mutex", "robust_lock", "holder"},
    {"timed", "mutex", "plain_lock", NULL},
    {"retake", "mutex", "retaken_lock", NULL},
    {"member", "mutex", "cache.lock", NULL},
    {"reader", "rwlock", "written_lock", NULL},
    {"writer", "rwlock", "written_lock", NULL},
    {"behind-readers", "rwlock", "read_lock", NULL},
    {"print", "stdio", "stderr", "holder"},
    {"join", "join", "", "holder"},
    {"semaphore", "semaphore", "tickets", NULL},
    {"condition", "condition", "", NULL},
};

TEST_EACH(musls_locks_have_their_kinds_and_the_owners_that_it_records, G_N_ELEMENTS(musl_builds))
{
    g_autofree char *build = g_strconcat("locks-", musl_builds[_i], NULL);
    SKIP_UNLESS_BUILT(build);
    g_autoptr(Program) target = target_start("%s", build);
    g_autoptr(Json) document = sample_asleep(target, LOCKS_THREADS, "-n 2 -r 200");
    FOR_EACH (snapshot, document, "snapshots") {
        for (size_t i = 0; i < G_N_ELEMENTS(musl_waits); i++) {
            ExpectedWait expected = musl_waits[i];
            expected.object =
                strstr(build, "stripped") && expected.object[0] ? "0x*" : expected.object;
            assert_wait(snapshot, &expected);
        }
        FOR_EACH (thread, snapshot, "threads")
            ck_assert_msg(flag_at(thread, "complete"), "%s", chain_of(thread));
    }
    FOR_EACH (finding, document, "findings")
        ck_assert_str_ne(text_at(finding, "kind"), "deadlock");
}

/* The last four are the control: nothing in them shows what they are, so they are plain futexes. */
static const ExpectedWait nameless_waits[] = {
    {"plain", "mutex", "0x*", "holder"},      {"recursive", "mutex", "0x*", "holder"},
    {"checked", "mutex", "0x*", "holder"},    {"adaptive", "mutex", "0x*", "holder"},
    {"inheriting", "mutex", "0x*", "holder"}, {"robust", "mutex", "0x*", "holder"},
    {"timed", "mutex", "0x*", "holder"},      {"retake", "mutex", "0x*", "holder"},
    {"print", "stdio", "0x*", "holder"},      {"join", "join", "", "holder"},
    {"malloc", "malloc", "0x*", NULL},        {"semaphore", "futex", "0x*", NULL},
    {"barrier", "futex", "0x*", NULL},        {"once", "futex", "0x*", NULL},
    {"condition", "futex", "0x*", NULL},
};

TEST(a_stripped_static_program_has_its_locks_known_by_their_contents)
{
    SKIP_UNLESS_BUILT("locks-stripped");
    g_autoptr(Program) target = target_start("locks-stripped");
    g_autoptr(Json) document = sample_asleep(target, LOCKS_THREADS, "-n 2 -r 200");
    FOR_EACH (snapshot, document, "snapshots")
        for (size_t i = 0; i < G_N_ELEMENTS(nameless_waits); i++)
            assert_wait(snapshot, &nameless_waits[i]);
    /* An rwlock of glibc before 2.25 is not known by its contents. */
    if (!has_system_root()) {
        const Json *snapshot = json_at(document, "snapshots.0");
        assert_wait(snapshot, &(ExpectedWait){"reader", "rwlock", "0x*", "holder"});
        assert_wait(snapshot, &(ExpectedWait){"writer", "rwlock", "0x*", "holder"});
        assert_wait(snapshot, &(ExpectedWait){"behind-readers", "rwlock", "0x*", NULL});
    }
}

static const struct {
    const char *build, *mode;
    unsigned threads, members;
} deadlocks[] = {
    {"deadlock-stripped", "ring", 5, 3},
    {"deadlock-stripped", "join", 3, 2},

    {"deadlock-musl", "ring recursive", 5, 3},
    {"deadlock-musl", "join recursive", 3, 2},
    {"deadlock-musl-static", "ring recursive", 5, 3},
    {"deadlock-musl-stripped", "ring recursive", 5, 3},
    {"deadlock-musl-stripped", "join recursive", 3, 2},
};

TEST_EACH(a_deadlock_is_proved_wherever_the_owners_are_recorded, G_N_ELEMENTS(deadlocks))
{
    SKIP_UNLESS_BUILT(deadlocks[_i].build);
    g_autoptr(Program) target = target_start("%s %s", deadlocks[_i].build, deadlocks[_i].mode);
    g_autoptr(Json) document = sample_asleep(target, deadlocks[_i].threads, "-n 1");
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "deadlock");
    ck_assert_uint_eq(length_at(document, "findings.0.tids"), deadlocks[_i].members);
}

TEST_EACH(a_ring_of_musls_normal_mutexes_is_a_hang, 2)
{
    const char *build = _i ? "deadlock-musl-stripped" : "deadlock-musl";
    SKIP_UNLESS_BUILT(build);
    g_autoptr(Program) target = target_start("%s ring", build);
    g_autoptr(Json) document = sample_asleep(target, 5, "-d 3 -r 20 --show 0");
    ck_assert_msg(g_str_equal(text_at(document, "findings.0.kind"), "hang"), "%s",
                  text_at(document, "findings.0.text"));
}

TEST_EACH(healthy_programs_on_musl_raise_no_alarm, 2 * G_N_ELEMENTS(musl_builds))
{
    g_autofree char *build = g_strconcat("costs-", musl_builds[_i / 2], NULL);
    SKIP_UNLESS_BUILT(build);
    g_autoptr(Program) target = target_start("%s %s", build, _i % 2 ? "queue" : "ordered");
    g_autoptr(Json) document = sample(target, "-n 500 -r 1000 --show 0");
    ck_assert_int_eq(number_at(document, "summary.snapshots"), 500);
    FOR_EACH (finding, document, "findings") {
        ck_assert_str_ne(text_at(finding, "kind"), "deadlock");
        ck_assert_str_ne(text_at(finding, "kind"), "hang");
    }
}

TEST_EACH(words_that_only_look_like_a_lock_are_no_lock, 2)
{
    const char *build = _i ? "unusual-musl-stripped" : "unusual-stripped";
    SKIP_UNLESS_BUILT(build);
    g_autoptr(Program) target = target_start("%s lookalikes", build);
    g_autoptr(Json) document = sample_asleep(target, 5, "-n 1");
    const Json *snapshot = json_at(document, "snapshots.0");
    assert_wait(snapshot, &(ExpectedWait){"queue", "futex", "0x*", NULL});
    assert_wait(snapshot, &(ExpectedWait){"future", "futex", "0x*", NULL});
    assert_wait(snapshot, &(ExpectedWait){"jobs", _i ? "semaphore" : "futex", "0x*", NULL});
}

TEST_EACH(a_timed_wait_keeps_its_kind_after_a_stop_that_we_did_not_see, 3)
{
    static const char *const builds[] = {"unusual", "unusual-musl", "unusual-musl-stripped"};
    static const ExpectedWait waits[] = {
        {"condition", "condition", "*", NULL},
        {"poll", "poll", "*eventfd*", NULL},
        {"poll-128", "poll", "*eventfd*", NULL},
        {"nap", "sleep", "", NULL},
        {"clock", "sleep", "", NULL},
    };
    SKIP_UNLESS_BUILT(builds[_i]);
    g_autoptr(Program) target = target_start("%s timed", builds[_i]);
    AWAIT(count_threads_in(target->pid, "S") == 7);
    kill(target->pid, SIGSTOP);
    AWAIT(count_threads_in(target->pid, "T") == 7);
    kill(target->pid, SIGCONT);
    g_autoptr(Json) document = sample_asleep(target, 7, "-n 1");
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        assert_wait(json_at(document, "snapshots.0"), &waits[i]);
}

TEST_EACH(a_large_frame_is_copied_whole_though_no_guard_shows_in_the_map, 2)
{
    SKIP_UNLESS_BUILT("unusual");
    g_autoptr(Program) target = target_start("unusual large-frame %s", _i ? "own-stack" : "");
    g_autoptr(Json) document = sample(target, "-n 3 -r 100 --stop all");
    for (int i = 0; i < 3; i++)
        assert_whole_stack(
            thread_named(json_array_get(json_at(document, "snapshots"), (size_t)i), "spinner"),
            "spin < fill_buffer");
}

TEST_EACH(code_that_was_moved_onto_anonymous_memory_keeps_its_names, 2)
{
    SKIP_UNLESS_BUILT("unusual");
    /* On AArch64 the code shares its first page with the ELF header. */
    SKIP_UNLESS(!ON_AARCH64 && (!_i || !has_system_root()), "needs x86-64, and gdb for a core");
    g_autoptr(Program) target = target_start("unusual moved");
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run =
        _i ? program_run(
                 "sh -c 'gcore -o %1$s/core %2$d >&2 && stackshot core -f json %1$s/core.%2$d'",
                 scratch, target->pid)
           : program_run("stackshot -p %d -n 3 -r 100 --show all -f json", target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    bool is_found = false;
    FOR_EACH (thread, document, "snapshots.0.threads")
        if (frame_with(thread, "serve")) {
            assert_whole_stack(thread, "spin < serve");
            is_found = true;
        }
    ck_assert(is_found);
}

TEST(a_sleeping_thread_gets_the_name_that_another_gives_it)
{
    SKIP_UNLESS_BUILT("unusual");
    g_autoptr(Program) target = target_start("unusual plain");
    AWAIT(count_threads_in(target->pid, "S") == 2);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run = program_start(
        "stackshot -p %d --on-demand --show all -o - -o %s/a.json", target->pid, scratch);
    for (int i = 0; i < 5; i++) {
        program_send(run, "\n");
        program_await_line(run, "Snapshot ");
        if (i == 0) {
            program_send(target, "\n");
            program_await_line(target, "renamed");
        }
    }
    kill(run->pid, SIGINT);
    program_output(run);
    g_autofree char *text = file_text("%s/a.json", scratch);
    g_autoptr(Json) document = json_parse(text);
    ck_assert_int_eq(number_at(thread_named(json_at(document, "snapshots.0"), "unnamed"), "tid"),
                     number_at(thread_named(json_at(document, "snapshots.4"), "renamed"), "tid"));
}
