/* The findings and the views, from programs whose trouble is known. */
#include <signal.h>
#include <sys/syscall.h>

#include "support/document.h"
#include "support/suites.h"

static unsigned count_findings(const Json *document, const char *kind)
{
    unsigned count = 0;
    FOR_EACH (finding, document, "findings")
        count += g_str_equal(text_at(finding, "kind"), kind);
    return count;
}

static void assert_finding(const Json *finding, const char *kind, const char *glob)
{
    ck_assert_msg(g_str_equal(text_at(finding, "kind"), kind) &&
                      g_pattern_match_simple(glob, text_at(finding, "text")),
                  "not %s like %s: %s", kind, glob, text_at(finding, "text"));
}

static void assert_first(const Json *document, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *glob = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    assert_finding(json_at(document, "findings.0"), kind, glob);
}

static const char *name_of(const Json *document, const Json *tid)
{
    FOR_EACH (thread, document, "snapshots.0.threads")
        if (json_equal(json_at(thread, "tid"), tid))
            return text_at(thread, "name");
    ck_abort_msg("no thread has the ID %ld", (long)json_integer_value(tid));
    return NULL;
}

static const struct {
    const char *mode;
    unsigned threads, members, bystanders;
    const char *text;
} deadlocks[] = {
    {"ring", 5, 3, 1, "*take_two*orders*stock*accounts*behind it: 1 thread (* bystander)*"},
    {"twice", 3, 1, 1, "*waits for mutex accounts, which it has locked already*"},
    {"exited", 3, 2, 0, "*mutex accounts, whose owner, thread *, has exited*"},
    {"join", 3, 2, 0, "*join_while_holding*to end*take_one*mutex accounts*"},
};

TEST_EACH(a_deadlock_is_reported_once_and_apart_from_its_bystanders, 2 * G_N_ELEMENTS(deadlocks))
{
    g_autoptr(Program) target = target_start("deadlock %s", deadlocks[_i / 2].mode);
    AWAIT(count_threads_in(target->pid, "S") == deadlocks[_i / 2].threads);
    g_autoptr(Json) document = sample(target, _i % 2 ? "-n 1 --stop all" : "-n 10 -r 200");
    const Json *finding = json_at(document, "findings.0");
    assert_finding(finding, "deadlock", deadlocks[_i / 2].text);
    ck_assert_uint_eq(count_findings(document, "deadlock"), 1);
    ck_assert_uint_eq(count_findings(document, "contention"), 0);
    ck_assert_uint_eq(length_at(finding, "tids"), deadlocks[_i / 2].members);
    ck_assert_uint_eq(length_at(finding, "behind_tids"), deadlocks[_i / 2].bystanders);
    FOR_EACH (tid, finding, "tids")
        ck_assert_str_eq(name_of(document, tid), "member");
    if (_i / 2 < 2)
        ck_assert_int_eq(number_at(finding, "site.line"), marked_line("deadlock.c", "second"));
}

TEST(a_deadlock_across_processes_is_found)
{
    g_autoptr(Program) target = target_start("deadlock processes");
    g_autoptr(GArray) members = list_children(target->pid);
    ck_assert_uint_eq(members->len, 2);
    for (unsigned i = 0; i < members->len; i++)
        AWAIT(is_asleep_in(g_array_index(members, pid_t, i), SYS_futex));
    g_autoptr(Json) document = sample(target, "-n 1 --children");
    assert_first(document, "deadlock", "*member*member*one order*");
}

TEST(a_deadlock_that_the_kernel_refused_is_found)
{
    g_autoptr(Program) target = target_start("deadlock inheriting");
    AWAIT(count_threads_in(target->pid, "S") == 4);
    g_autoptr(Json) document = sample(target, "-n 1");
    assert_first(document, "deadlock", "*kernel refused*");
}

TEST(a_ring_with_a_timed_wait_is_no_deadlock)
{
    g_autoptr(Program) target = target_start("deadlock timed");
    AWAIT(count_threads_in(target->pid, "S") == 5);
    g_autoptr(Json) document = sample(target, "-n 10 -r 200");
    ck_assert_uint_eq(count_findings(document, "deadlock"), 0);
    assert_first(document, "contention", "*Its holder was waiting for mutex*");
}

TEST(a_mutex_that_another_thread_unlocks_is_no_deadlock)
{
    g_autoptr(Program) target = target_start("deadlock handed");
    g_autoptr(Json) document = sample(target, "-n 10");
    ck_assert_uint_eq(count_findings(document, "deadlock"), 0);
}

TEST_EACH(healthy_programs_have_no_deadlock_or_contention, 4)
{
    g_autoptr(Program) target = target_start(_i / 2 ? "costs queue" : "costs ordered");
    int count = MAX(2000 / slowness(), 400);
    g_autofree char *options = g_strdup_printf("-n %d -r 1000 --show 0 %s", count, STOP_MODE(_i));
    g_autoptr(Json) document = sample(target, options);
    ck_assert_int_eq(number_at(document, "summary.snapshots"), count);
    FOR_EACH (finding, document, "findings") {
        assert_lacks(text_at(finding, "text"), "Deadlock");
        assert_lacks(text_at(finding, "text"), "Contention");
    }
}

TEST(a_convoy_is_blamed_on_what_the_holder_does)
{
    g_autoptr(Program) target = target_start("costs convoy");
    g_autoptr(Json) document = sample(target, "-n 100 -r 200");
    assert_first(document, "contention",
                 "*mutex log_lock, in log_line, *costs.c:%d,*asleep in flush_log, *costs.c:%d,*",
                 marked_line("costs.c", "lock"), marked_line("costs.c", "flush"));
    /* Four of the five workers wait for the lock, except in the microseconds of a handover. */
    const Json *share = json_at(document, "findings.0.share");
    ck_assert_double_eq_tol(real_at(share, "value"), 0.8, 0.05);
    /* For 100 snapshots the 95% interval is about 0.16 wide. */
    double low = real_at(share, "low"), high = real_at(share, "high");
    ck_assert_msg(low < 0.8 && high > 0.8 && high - low < 0.2, "%.2f to %.2f", low, high);

    g_autoptr(Program) run = program_run("stackshot -p %d -r 200 -n 20", target->pid);
    assert_contains(program_output(run), "nanosleep for 5 ms; holds log_lock");
    assert_contains(run->out, "waiting for mutex log_lock, held by ");
    assert_contains(strstr(run->out, "\nFindings\n"), "  1. Contention: ");
}

TEST(a_stuck_pipeline_is_one_chain_that_ends_at_the_one_not_reading)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) shell =
        program_start("sh -c 'yes | (cat; true) | tr y n | setpriv --pdeathsig KILL sleep 100'");
    /* A writer stays blocked only once its reader is blocked for good, so start at the end. */
    AWAIT(is_asleep_in(find_descendant(shell->pid, "sleep"), SYS_clock_nanosleep));
    AWAIT(is_asleep_in(find_descendant(shell->pid, "tr"), SYS_write));
    AWAIT(is_asleep_in(find_descendant(shell->pid, "cat"), SYS_write));
    AWAIT(is_asleep_in(find_descendant(shell->pid, "yes"), SYS_write));
    g_autoptr(Json) document = sample(shell, "-n 10 -r 100 --children");
    assert_first(document, "blocked",
                 "* yes*write to * cat*write to * tr*write to * sleep*sleep* is not reading:*");
    ck_assert_uint_eq(count_findings(document, "blocked"), 1);
    ck_assert_uint_eq(length_at(document, "findings.0.tids"), 4);
}

static void pass_line_through(Program *pipeline)
{
    program_send(pipeline, "through\n");
    g_free(program_read_line(pipeline));
}

/* Lines keep coming, because a wait that has become long gets another finding. */
TEST(a_very_long_pipeline_is_no_ring)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) shell = program_start("sh -c \"cat $(printf '| cat %%.0s' {1..70})\"");
    pass_line_through(shell);
    g_autoptr(Program) run =
        program_start("stackshot -p %d --children -n 5 -r 20 --show 0", shell->pid);
    AWAIT((pass_line_through(shell), state_of(run->pid) == 'Z'));
    assert_contains(program_output(run), "Chain of waits");
    assert_lacks(run->out, "ring");
    program_output(shell);
}

TEST(a_cost_spread_over_many_leaves_goes_to_the_call_above_them)
{
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Json) document = sample(target, "-n 1000 -r 1000 --show 0");
    assert_first(document, "hotspot", "*goes to handle_request, *costs.c:%d, via validate, spread*",
                 marked_line("costs.c", "validate"));
    assert_contains(text_at(document, "findings.0.text"), "Add --tree to see how it is spread");
    ck_assert_uint_eq(count_findings(document, "hotspot"), 1);
}

TEST(library_time_goes_to_the_caller_that_asked_for_it)
{
    g_autoptr(Program) target = target_start("costs strlen");
    g_autoptr(Json) plain = sample(target, "-n 100 -r 1000 --show 0");
    assert_first(plain, "hotspot", "*goes to helper_length, *costs.c:%d, via strlen*",
                 marked_line("costs.c", "strlen"));
    g_autoptr(Json) marked =
        sample(target, "-n 100 -r 1000 --show 0 --library ^helper_ --library other --by line");
    assert_first(marked, "hotspot", "*goes to load_config, *costs.c:%d, via helper_length*",
                 marked_line("costs.c", "helper"));
    FOR_EACH (row, marked, "views.line")
        ck_assert(!g_str_has_prefix(text_at(row, "label"), "helper_"));
}

TEST(sleeping_and_busy_polling_are_reported_with_their_lines)
{
    g_autoptr(Program) sleeping = target_start("costs sleep");
    g_autoptr(Json) asleep = sample(sleeping, "-n 50 -r 200 --show 0");
    assert_first(asleep, "blocked", "*goes to retry, *costs.c:%d, via usleep: *for 20 ms*",
                 marked_line("costs.c", "retry"));
    g_autoptr(Program) poller = target_start("costs poll-many");
    g_autoptr(Json) polling = sample(poller, "-n 300 -r 1000 --show 0");
    assert_first(polling, "blocked", "Busy polling*goes to check_mailboxes, *costs.c:%d, via poll*",
                 marked_line("costs.c", "poll_many"));
}

TEST(a_loop_of_short_polls_is_busy_polling_and_no_hot_spot)
{
    g_autoptr(Program) target = target_start("costs poll");
    g_autoptr(Json) document = sample(target, "-n 300 -r 1000 --show 0");
    const char *text = text_at(document, "findings.0.text");
    assert_contains(text, "goes to check_mail, ");
    KNOWN_FAILURE_UNLESS(g_str_has_prefix(text, "Busy polling"),
                         "a polling loop's time in user space can lead as a hot spot", "\"%.30s\"",
                         text);
}

TEST(idleness_a_stop_and_too_few_samples_each_suggest_a_command)
{
    g_autoptr(Program) busy = target_start("costs spread");
    g_autoptr(Json) few = sample(busy, "-n 2");
    assert_first(few, "few_samples", "*stackshot -p %d -d 10*", busy->pid);

    kill(busy->pid, SIGSTOP);
    AWAIT(count_threads_in(busy->pid, "T") == 2);
    g_autoptr(Json) stopped = sample(busy, "-n 10 -r 200");
    assert_first(stopped, "hang", "*kill -CONT %d*", busy->pid);

    g_autoptr(Program) waiting = target_start("costs idle");
    AWAIT(count_threads_in(waiting->pid, "S") == 3);
    g_autoptr(Json) nothing = sample(waiting, "-n 10 -r 200");
    assert_first(nothing, "unclear", "Cannot tell:*consume*has_work*stackshot -p %d*",
                 waiting->pid);
}

static const Json *row_labelled(const Json *document, const char *view, const char *start)
{
    FOR_EACH (row, document, view)
        if (g_str_has_prefix(text_at(row, "label"), start))
            return row;
    ck_abort_msg("%s has no %s", view, start);
    return NULL;
}

TEST(the_views_agree_with_the_summary)
{
    g_autoptr(Program) target = target_start("costs spread");
    g_autoptr(Json) document =
        sample(target, "-n 500 -r 1000 --show 0 --tree --callers validate --by module");
    long total = cost_of(document, "validate", "total");
    const Json *branch = row_labelled(document, "views.tree", "validate");
    ck_assert_int_eq(number_at(branch, "total"), total);
    ck_assert_int_eq(number_at(branch, "depth"), 2);
    ck_assert_int_eq(number_at(row_labelled(document, "views.callers", "handle_request"), "total"),
                     total);
    ck_assert_int_eq(number_at(row_labelled(document, "views.callees", "leaf_c"), "total"),
                     cost_of(document, "leaf_c", "total"));
    ck_assert_int_eq(number_at(row_labelled(document, "views.module", "costs"), "total"), 500);

    g_autoptr(Program) run = program_run(
        "stackshot -p %d -n 20 -r 500 --show 0 --by thread --callers absent", target->pid);
    assert_contains(program_output(run), " worker  ");
    assert_contains(run->out, "No sample has a function called absent");
}
