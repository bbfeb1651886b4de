/* Time on a CPU, queued and asleep, against what the target or the kernel itself counts. */
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/document.h"
#include "support/suites.h"

#define assert_verdict(document, kind, part)                                                       \
    do {                                                                                           \
        assert_contains(text_at(document, "findings.0.text"), part);                               \
        ck_assert_str_eq(text_at(document, "findings.0.kind"), kind);                              \
    } while (0)

static bool has_finding(const Json *document, const char *kind)
{
    FOR_EACH (finding, document, "findings")
        if (g_str_equal(text_at(finding, "kind"), kind))
            return true;
    return false;
}

static const struct {
    int threads, work_us, sleep_us;
} pools[] = {{16, 20, 2000}, {32, 500, 20000}, {8, 10000, 100000}, {32, 100, 1000}};

/* The last one asks for more than two CPUs. */
TEST_EACH(work_in_bursts_gets_its_true_time, G_N_ELEMENTS(pools))
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autoptr(Program) target =
        target_start("pool %d %d %d", pools[_i].threads, pools[_i].work_us * slowness(),
                     pools[_i].sleep_us * slowness());
    g_autoptr(Json) document = sample(target, "-d 8 -r 400 --show 0 -a");
    double truth = g_ascii_strtod(program_output(target), NULL);
    double seen = pools[_i].threads * (double)cost_of(document, "work", "total_ns") /
                  (double)cost_of(document, "serve", "total_ns");
    if (_i == 3) {
        ck_assert_double_gt(seen / truth, 0.85);
        KNOWN_FAILURE_UNLESS(seen / truth < 1.15,
                             "with far too few CPUs, work in bursts gets over 15% too much time",
                             "%.2f times the truth", seen / truth);
        return;
    }
    ck_assert_double_eq_tol(seen / truth, 1, 0.15);
    ck_assert(!has_finding(document, "starved"));
}

TEST_EACH(brief_threads_and_children_get_their_true_time, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run =
        program_run("stackshot run -r 500 --show 0 -o %s/a.json -- strained %s", directory,
                    _i ? "children" : "threads");
    long truth[2];
    parse_numbers(program_output(run), truth, 2);
    g_autofree char *text = file_text("%s/a.json", directory);
    g_autoptr(Json) document = json_parse(text);
    ck_assert_double_eq_tol((double)cost_of(document, "brief_work", "total_ns") / (double)truth[0],
                            1, 0.15);
    ck_assert_double_eq_tol(
        (double)cost_of(document, "lasting_work", "total_ns") / (double)truth[1], 1, 0.15);
}

TEST(a_lone_computation_is_a_hot_spot_and_its_vitals_are_the_kernels)
{
    g_autoptr(Program) target = target_start("strained compute");
    int64_t before = cpu_time_ns(target->pid);
    g_autoptr(Json) document = sample(target, "-d 0.5");
    int64_t used = cpu_time_ns(target->pid) - before;
    assert_verdict(document, "hotspot", "encode");
    ck_assert(!has_finding(document, "starved") && !has_finding(document, "paging"));
    const Json *process = json_at(document, "processes.0");
    ck_assert_int_eq(number_at(process, "pid"), target->pid);
    ck_assert_str_eq(text_at(process, "command"), "strained compute");
    ck_assert_int_le(number_at(process, "on_cpu_ns"), used);
    ck_assert_double_eq_tol(
        (double)(number_at(process, "on_cpu_ns") + number_at(process, "queued_ns")) /
            (double)number_at(document, "summary.duration_ns"),
        1, 0.1);
    ck_assert_int_eq(number_at(process, "rss_bytes") / 1000000,
                     status_number(target->pid, "VmRSS") * 1024 / 1000000);
}

TEST(a_quota_starves_and_the_report_says_so)
{
    g_autoptr(Program) target = target_start("strained compute");
    bool is_v2 = g_file_test("/sys/fs/cgroup/cgroup.procs", G_FILE_TEST_EXISTS);
    g_autofree char *group =
        g_strdup_printf("/sys/fs/cgroup/%sstackshot-test-%d", is_v2 ? "" : "cpu/", getpid());
    g_autofree char *limit =
        g_strdup_printf("mkdir %1$s && echo 10000 >%1$s/%2$s && echo %3$d >%1$s/cgroup.procs || { "
                        "rmdir %1$s; false; }",
                        group, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", target->pid);
    SKIP_UNLESS(try_shell(limit), "no cgroup with a CPU quota can be made here");
    g_autoptr(Program) run = program_run("stackshot -p %d -d 2", target->pid);
    g_clear_pointer(&target, program_free);
    AWAIT(rmdir(group) == 0);
    assert_contains(program_output(run), "quota of 0.1 CPUs, throttled in");
    assert_contains(run->out, "1. Starved: ");
}

TEST(children_that_have_exited_keep_their_affinity_mask)
{
    SKIP_UNLESS(g_get_num_processors() > 1, "there is only one CPU");
    g_autoptr(Program) run =
        program_run("stackshot run -o /dev/stdout -f json -- sh -c 'pin=\"taskset -c %d timeout 1 "
                    "strained compute\"; $pin >&2 & $pin >&2; wait'",
                    last_allowed_cpu());
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_verdict(document, "starved", "allows only 1 of");
}

TEST(a_nice_process_beside_a_hog_is_starved)
{
    g_autoptr(Program) target =
        target_start("taskset -c %d nice -n 10 strained compute", last_allowed_cpu());
    g_autoptr(Program) hog = target_start("taskset -c %d strained compute", last_allowed_cpu());
    g_autoptr(Json) document = sample(target, "-d 2");
    assert_verdict(document, "starved", "nice value of 10");
    double on_cpu = (double)cost_of(document, "main", "on_cpu_ns") /
                    (double)cost_of(document, "main", "total_ns");
    ck_assert_double_eq_tol(on_cpu,
                            (double)number_at(document, "processes.0.on_cpu_ns") /
                                (double)number_at(document, "summary.duration_ns"),
                            0.02);
}

TEST_EACH(major_faults_are_paging_with_their_file_and_line, 2)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autofree char *path =
        g_strdup_printf("%s/index-%d.dat", g_getenv("STACKSHOT_TARGETS"), getpid());
    g_autoptr(Program) target = target_start("strained %s %s", _i ? "cached" : "major", path);
    unlink(path);
    g_autoptr(Json) document = sample(target, "-d 1 -r 200");
    if (_i) {
        ck_assert(!has_finding(document, "paging"));
        return;
    }
    g_autofree char *name = g_path_get_basename(path);
    assert_verdict(document, "paging", name);
    ck_assert_int_eq(number_at(document, "findings.0.site.line"),
                     marked_line("strained.c", "look_up"));
    ck_assert_int_gt(number_at(document, "processes.0.major_faults"), 0);
}

TEST(heavy_minor_faulting_is_named)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autoptr(Program) target = target_start("strained minor");
    g_autoptr(Json) document = sample(target, "-d 1 -r 200");
    assert_verdict(document, "paging", "minor page faults in touch_new_memory");
}

TEST(one_snapshot_says_how_long_a_thread_has_slept)
{
    int64_t started = clock_now();
    g_autoptr(Program) target = target_start("sh -c 'echo ready; read line'");
    AWAIT(is_asleep_in(target->pid, SYS_read));
    int64_t asleep = clock_now();
    g_usleep(1200000); /* the age of the sleep is the input */
    int64_t at_least = clock_now() - asleep;
    g_autoptr(Json) document = sample(target, "-n 1");
    int64_t at_most = clock_now() - started;
    /* The scheduler's clock leaves out stolen time. */
    ck_assert_int_gt(number_at(document, "snapshots.0.threads.0.asleep_ns"), at_least * 85 / 100);
    ck_assert_int_lt(number_at(document, "snapshots.0.threads.0.asleep_ns"), at_most);
    g_autoptr(Program) run = program_run("stackshot -p %d -n 1", target->pid);
    assert_contains(program_output(run), " s so far");
}

/* After a tenth of a second and ten snapshots, only its switch page shows that it has run. */
TEST(a_thread_that_wakes_after_a_long_sleep_is_seen_to)
{
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("blocked");
    AWAIT(count_threads_in(target->pid, "S") == 6);
    g_autoptr(Program) stackshot =
        program_start("stackshot -p %d -r 200 --show all -f json", target->pid);
    g_autofree char *maps =
        g_strdup_printf("test $(grep -c perf_event /proc/%d/maps) -ge 5", stackshot->pid);
    AWAIT(try_shell(maps));
    kill(target->pid, SIGSTOP);
    AWAIT(count_threads_in(target->pid, "T") == 6);
    pid_t sampler = find_thread(stackshot->pid, "sampler");
    long switches = status_number(sampler, "voluntary_ctxt_switches");
    AWAIT(status_number(sampler, "voluntary_ctxt_switches") > switches + 20);
    kill(stackshot->pid, SIGTERM);
    g_autoptr(Json) document = json_parse(program_output(stackshot));
    const Json *last =
        json_array_get(json_at(document, "snapshots"), length_at(document, "snapshots") - 1);
    FOR_EACH (thread, last, "threads")
        ck_assert_str_eq(text_at(thread, "state"), "stopped");
}

TEST(a_child_that_ends_with_its_parent_is_counted_once)
{
    g_autoptr(Program) run =
        program_run("stackshot run --show 0 -- sh -c 'timeout 0.6 strained compute; true'");
    const char *line = strchr(strstr(run->err, "Process "), '\n');
    line = strstr(line, " CPUs used") - strlen("1.00");
    ck_assert_double_le(g_ascii_strtod(line, NULL), 1.02);
    ck_assert_double_gt(g_ascii_strtod(line, NULL), 0.1);
}
