/* Folded stacks as other tools write them. The lines are written here, in the forms of each tool.
 */
#include "support/document.h"
#include "support/suites.h"

/* Runs stackshot with `arguments`, beside files named "a" and "b". */
static Program *run_on(const char *a, const char *b, const char *arguments)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autofree char *first = g_build_filename(directory, "a", NULL);
    g_autofree char *second = g_build_filename(directory, "b", NULL);
    ck_assert(g_file_set_contents(first, a, -1, NULL) && g_file_set_contents(second, b, -1, NULL));
    return program_run("env -C %s stackshot %s", directory, arguments);
}

static Json *report_on(const char *text)
{
    g_autoptr(Program) run = run_on(text, "", "report a -f json --by thread");
    return json_parse(program_output(run));
}

static const struct {
    const char *text, *stacks, *thread;
} forms[] = {
    /* py-spy */
    {" 6\n<module> (a.py:9);fib (a.py:2) 4\n<module> (a.py:9);fib (a.py:3) 3\n",
     "<module>;fib 7\n[incomplete] 6\n", "0 all"},
    {"load (<frozen site>:4);dumps (json/x.py) 2\n", "load;dumps 2\n", "0 all"},
    {"0x7f1a (libc.so.6);crc (libz.so.1);sum (sum.c:3) 2\n", "0x7f1a;crc;sum 2\n", "0 all"},
    {"thread (12): Thread-1 (a; b);work (a.py:2) 5\nthread (12): Thread-1 (a; b) 1\n",
     "[incomplete] 1\nwork 5\n", "12 Thread-1 (a; b)"},
    {"thread (0x7F3A);work (a.py:2) 5\n", "work 5\n", "0 all"},
    {"process 7:\"sh -c a; b\";process 8:\"/bin/python3 a.py\";thread (9): T;work (a.py:2) 5\n",
     "work 5\n", "9 T"},
    /* async-profiler */
    {"[pool 1 tid=31];app/Job.run_[0];app/Job.sum_[i] 2\n[pool 1 "
     "tid=31];app/Job.run_[j];app/Job.sum_[1] 3\n",
     "app.Job.run;app.Job.sum 5\n", "31 pool 1"},
    {"[tid=31];app/Job.run;byte[]_[k] 2\n", "app.Job.run;byte[] 2\n", "31 thread"},
    /* perf and inferno */
    {"app;__libc_start_call_main;main;work 3\napp;work 1\n",
     "__libc_start_call_main;main;work 3\nwork 1\n", "0 app"},
    {"main;_start;main 3\n", "_start;main 3\n", "0 main"},
    {"web-7/9;serve;net/http.Get 3\n", "serve;net/http.Get 3\n", "9 web"},
    {"web-?/9;[unknown];[libz.so.1] 3\n", "[unknown];[libz.so.1] 3\n", "9 web"},
    {"swapper;secondary_startup_64_[k];do_idle_[k] 3\n", "secondary_startup_64_[k];do_idle_[k] 3\n",
     "0 swapper"},
    /* bpftrace */
    {"app;serve+20;read+7;, ;vfs_read+142 2\napp;serve+31;read+7;, ;vfs_read+9 1\n",
     "serve;read;vfs_read 3\n", "0 app"},
    {"serve+20;read+7 2\n", "serve;read 2\n", "0 all"},
};

TEST_EACH(each_tools_form_gives_its_functions_and_its_thread, G_N_ELEMENTS(forms))
{
    g_autoptr(Program) run = run_on(forms[_i].text, "", "report a -f folded");
    ck_assert_str_eq(program_output(run), forms[_i].stacks);
    g_autoptr(Json) document = report_on(forms[_i].text);
    ck_assert_uint_eq(length_at(document, "views.thread"), 1);
    ck_assert_str_eq(text_at(document, "views.thread.0.label"), forms[_i].thread);
}

static const char *const unchanged[] = {
    "main;[unknown] 3\nmain;work 4\n",
    "serve;parse 3\nworker;sort 4\n",
    "handler;[unknown] 1\nmain;work 900\nworker 500\n",
    "app+0x1040;__libc_start_main;main;app+0x2000 3\n",
    "clone3;start_thread;worker;write;entry_SYSCALL_64_[k];vfs_write_[k] 3\n",
    "[goroutine];runtime.goexit;main.work 3\n[incomplete];work;[queued] 2\n",
    "App:Run (System.String);f<int (&)()>;operator+ 3\n",
    "main;a 5025125\nmain;b 15075375\n",
    "main;a 6850637\nmain;b 42632\n",
};

TEST_EACH(our_own_stacks_and_true_roots_read_back_the_same, G_N_ELEMENTS(unchanged))
{
    g_autoptr(Program) run = run_on(unchanged[_i], "", "report a -f folded");
    ck_assert_str_eq(program_output(run), unchanged[_i]);
}

static const char *const blamed[][2] = {
    {"app;[unknown];a 30\napp;b 15\napp;c 15\napp;d 15\napp;e 15\n", "goes to a."},
    {"<module> (a.py:9);fib (a.py:2) 90\n", "goes to fib, a.py:2, under <module>, a.py:9."},
    {"java/lang/Thread.run;app/Job.sum_[j];java/util/HashMap.get_[i] 90\n",
     "goes to app.Job.sum, via java.util.HashMap.get."},
    {"main;save;entry_SYSCALL_64_[k];ext4_write_[k] 90\n",
     "goes to save, mostly in the kernel, in ext4_write."},
};

TEST_EACH(the_users_function_gets_the_blame, G_N_ELEMENTS(blamed))
{
    g_autoptr(Json) document = report_on(blamed[_i][0]);
    ck_assert_uint_eq(length_at(document, "findings"), 1);
    assert_contains(text_at(document, "findings.0.text"), blamed[_i][1]);
}

TEST(an_idle_cpu_is_no_hot_spot)
{
    g_autoptr(Json) document = report_on(
        "swapper;secondary_startup_64_[k];default_idle_[k] 900\napp;_start;main;work 80\n");
    ck_assert_uint_eq(length_at(document, "findings"), 1);
    assert_contains(text_at(document, "findings.0.text"), "goes to work");
}

TEST(the_summary_keeps_kernel_functions)
{
    g_autoptr(Json) document = report_on("main;save;entry_SYSCALL_64_[k];ext4_write_[k] 90\n");
    ck_assert_int_eq(cost_of(document, "ext4_write", "self"), 90);
    ck_assert_int_eq(cost_of(document, "entry_SYSCALL_64", "total"), 90);
}

TEST(multiples_of_one_period_are_counted_as_samples)
{
    g_autoptr(Json) periods = report_on("main;a 410000000\nmain;b 90000000\n");
    g_autoptr(Json) samples = report_on("main;a 41\nmain;b 9\n");
    ck_assert_int_eq(number_at(periods, "summary.samples"), 50);
    ck_assert(json_equal(json_at(periods, "findings"), json_at(samples, "findings")));
    assert_contains(text_at(periods, "notes.0"), "multiple of 10000000");
}

TEST(the_round_counts_of_sleeping_threads_stay_samples)
{
    g_autoptr(Json) six = report_on("a 1000\nb 1000\nc 1000\nd 1000\ne 2000\n");
    ck_assert_int_eq(number_at(six, "summary.samples"), 6000);
    g_autoptr(Json) two = report_on("main;a 30000\nmain;b 10000\n");
    ck_assert_int_eq(number_at(two, "summary.samples"), 40000);
    ck_assert_str_eq(text_at(two, "unit"), "samples");
}

#define VARYING_PERIODS "main;a 5480511\nmain;b 1370125\nmain;start 1\n"

TEST(varying_periods_give_shares_without_intervals)
{
    g_autoptr(Json) document = report_on(VARYING_PERIODS);
    ck_assert_str_eq(text_at(document, "unit"), "weight");
    assert_contains(text_at(document, "findings.0.text"), "80% of the weight goes to a.");
    assert_lacks(text_at(document, "findings.0.text"), "times as fast");
    ck_assert(real_at(document, "findings.0.share.low") == 0);
    ck_assert(real_at(document, "findings.0.share.high") == 1);
    g_autoptr(Program) merged =
        run_on(VARYING_PERIODS, "main;a 1\nmain;b 2\nmain;c 3\n", "report a b");
    assert_contains(program_output(merged),
                    "a weight of 6850643, from an unknown number of samples");
}

TEST(a_difference_of_periods_claims_no_significance)
{
    const char *after = "main;a 1370125\nmain;c 5480511\n";
    g_autoptr(Program) text = run_on(VARYING_PERIODS, after, "diff a b");
    assert_contains(program_output(text), "Cannot tell change from sampling error");
    assert_contains(text->out, "-60.0");
    g_autoptr(Program) json = run_on(VARYING_PERIODS, after, "diff a b -f json");
    g_autoptr(Json) document = json_parse(program_output(json));
    ck_assert_uint_eq(length_at(document, "functions"), 5);
    FOR_EACH (row, document, "functions")
        ck_assert(!flag_at(row, "significant"));
}

TEST(numbers_alone_are_not_stacks)
{
    g_autoptr(Program) run = run_on("1\n2\n", "", "report a");
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "has counts but no stacks");
}
