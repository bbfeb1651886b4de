/* stackshot run: the program must behave as it would without stackshot. */
#include <signal.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

static const struct {
    const char *command;
    int status;
    const char *message;
} endings[] = {
    {"true", 0, "Process"},
    {"changing exit 700 7", 7, "brief_work"},
    {"sh -c 'kill -TERM $$'", 128 + SIGTERM, "Process"},
    {"no-such-program", 127, "cannot run no-such-program: No such file"},
    {"/dev/null", 126, "chmod +x"},
};

TEST_EACH(the_exit_status_is_the_programs, G_N_ELEMENTS(endings))
{
    g_autoptr(Program) run = program_run("stackshot run -- %s", endings[_i].command);
    ck_assert_int_eq(run->status, endings[_i].status);
    ck_assert_str_eq(run->out, "");
    assert_contains(run->err, endings[_i].message);
}

TEST(the_program_keeps_its_streams)
{
    g_autoptr(Program) run = program_start("stackshot run -- sh -c 'cat; echo warning >&2'");
    program_send(run, "some input\n");
    ck_assert_str_eq(program_output(run), "some input\n");
    ck_assert(g_str_has_prefix(run->err, "warning\nProcess "));
}

static const char *const probes[] = {
    "grep -E '^Sig(Blk|Ign)' /proc/self/status",
    "grep 'open files' /proc/self/limits",
    "ls /proc/self/fd",
};

TEST_EACH(the_program_inherits_what_it_would_have, G_N_ELEMENTS(probes))
{
    const char *setting = "prlimit --nofile=500: env --block-signal=USR1 --ignore-signal=CHLD,HUP";
    g_autoptr(Program) plain = program_run("%s %s", setting, probes[_i]);
    g_autoptr(Program) sampled =
        program_run("%s stackshot run -o /dev/null %s", setting, probes[_i]);
    ck_assert_str_eq(program_output(sampled), program_output(plain));
}

TEST(an_unwritable_output_is_found_before_the_program_starts)
{
    g_autoptr(Program) run = program_run("stackshot run -o /no/such/place -- echo started");
    ck_assert_int_eq(run->status, 125);
    ck_assert_str_eq(run->out, "");
    assert_contains(run->err, "cannot write to /no/such/place");
}

TEST(a_wrapper_script_is_seen_through)
{
    g_autoptr(Json) family = sample_run("sh -c 'changing exit 200 0; changing exit 200 0'");
    ck_assert_int_gt(cost_of(family, "brief_work", "total"), 0);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    FOR_EACH (snapshot, family, "snapshots")
        FOR_EACH (thread, snapshot, "threads")
            g_hash_table_add(pids, GINT_TO_POINTER(number_at(thread, "pid")));
    ck_assert_int_eq(g_hash_table_size(pids), 3);

    g_autoptr(Json) alone = sample_run("--no-children sh -c 'changing exit 200 0; true'");
    ck_assert_int_gt(number_at(alone, "summary.samples"), 0);
    ck_assert_ptr_null(summary_row(alone, "brief_work"));
}

TEST(frames_keep_their_names_after_the_program_and_its_file_are_gone)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Json) document = sample_run(
        "sh -c 'cp $STACKSHOT_TARGETS/changing %1$s/app; %1$s/app exit 200 0; rm %1$s/app'",
        scratch);
    ck_assert_int_gt(cost_of(document, "brief_work", "total"), 0);
}

TEST(a_count_alone_is_spread_over_the_whole_run)
{
    g_autoptr(Json) document = sample_run("-n 8 sleep 1.6");
    ck_assert_int_eq(number_at(document, "summary.snapshots"), 8);
    long duration = number_at(document, "summary.duration_ns");
    ck_assert_int_lt(number_at(document, "snapshots.0.time_ns"), duration / 3);
    ck_assert_int_gt(number_at(document, "snapshots.7.time_ns"), duration * 2 / 3);
}

TEST(sigterm_is_passed_on_and_the_report_still_comes)
{
    g_autoptr(Program) run = target_start("stackshot run -- chain-gcc-O2");
    await_sampling(run);
    kill(run->pid, SIGTERM);
    ck_assert_int_eq(program_wait(run), 128 + SIGTERM);
    assert_contains(run->err, "spin_leaf");
}

TEST(the_program_outlives_the_sampling)
{
    g_autoptr(Program) run = program_run("stackshot run -d 50ms -- changing exit 400 3");
    ck_assert_int_eq(run->status, 3);
    assert_contains(run->err, "Call summary");
}

TEST(a_program_that_is_written_over_keeps_its_own_names)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Json) document =
        sample_run("sh -c 'cp $STACKSHOT_TARGETS/changing %1$s/app; %1$s/app exit 200 0; "
                   "cp $STACKSHOT_TARGETS/calls %1$s/app'",
                   scratch);
    ck_assert_int_gt(cost_of(document, "brief_work", "total"), 0);
}

TEST(a_program_too_large_to_copy_loses_its_names_and_says_so)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run = program_run(
        "stackshot run sh -c 'cp $STACKSHOT_TARGETS/changing %1$s/app; truncate -s 20M %1$s/app; "
        "%1$s/app exit 200 0; : > %1$s/app'",
        scratch);
    ck_assert_int_eq(run->status, 0);
    assert_contains(run->err, "app+0x");
    assert_contains(run->err, "written over");
}

TEST(a_source_that_is_newer_than_its_program_gets_a_note)
{
    g_autoptr(Scratch) scratch = scratch_with_programs("changing");
    g_autoptr(Json) fresh = sample_run("%s/changing exit 100 0", scratch);
    FOR_EACH (note, fresh, "notes")
        assert_lacks(json_string_value(note), "is newer than");
    program_free(program_run("touch -d 1980-01-01 %s/changing", scratch));
    g_autoptr(Program) run = program_run("stackshot run -f json %s/changing exit 100 0", scratch);
    assert_contains(run->err, "changing.c is newer than");
}

TEST(a_signal_to_the_whole_group_reaches_the_program_once)
{
    g_autoptr(Program) run = target_start("setsid stackshot run -- interrupted");
    await_sampling(run);
    kill(-run->pid, SIGINT);
    ck_assert_int_eq(program_wait(run), 42);
    assert_contains(run->out, "interrupts=1");
}

TEST_EACH(dd_loses_data_only_under_stop_all_and_a_note_says_so, 2)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) run = program_run(
        "stackshot run -r 500 %s dd if=/dev/urandom of=/dev/null bs=1M count=100", STOP_MODE(_i));
    assert_contains(run->err, _i ? "99+1 records" : "100+0 records");
    ck_assert_int_eq(strstr(run->err, "returned a short count") != NULL, _i);
}

TEST(more_children_than_descriptors_all_get_their_stacks)
{
    g_autoptr(Program) family =
        target_start("bash -c 'exec 3<&0; for i in {1..150}; do cat <&3 & done; echo ready; wait'");
    g_autoptr(Program) run = program_run(
        "prlimit --nofile=100 stackshot -p %d --children -n 2 -r 50 -f json", family->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_int_eq(length_at(document, "snapshots.1.threads"), 151);
    assert_lacks(run->out, "could not be opened");
    program_output(family);
}

TEST(a_directory_that_cannot_be_searched_does_not_hide_that_a_program_is_missing)
{
    g_autoptr(Scratch) scratch = scratch_with_programs("");
    g_autoptr(Program) run =
        program_run("sh -c 'cd %s; mkdir -m 0 shut; %s env PATH=shut ./stackshot run nothing'",
                    scratch, is_root() ? AS_NOBODY : "");
    ck_assert_int_eq(run->status, 127);
}
