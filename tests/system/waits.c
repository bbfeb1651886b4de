/* What each kind of blocked thread is said to wait for, and who is said to hold it. */
#include <pthread.h>
#include <signal.h>

#include "capture/tracer.h"
#include "support/document.h"
#include "support/suites.h"

static const ExpectedWait lock_waits[] = {
    {"plain", "mutex", "plain_lock", "holder"},
    {"recursive", "mutex", "recursive_lock", "holder"},
    {"checked", "mutex", "checked_lock", "holder"},
    {"adaptive", "mutex", "adaptive_lock", "holder"},
    {"inheriting", "mutex", "inheriting_lock", "holder"},
    {"robust", "mutex", "robust_lock", "holder"},
    {"timed", "mutex", "plain_lock", "holder"},
    {"retake", "mutex", "retaken_lock", "holder"},
    {"heap", "mutex", "0x*", "holder"},
    {"member", "mutex", "cache*", "holder"},
    {"reader", "rwlock", "written_lock", "holder"},
    {"writer", "rwlock", "written_lock", "holder"},
    {"behind-readers", "rwlock", "read_lock", NULL},
    {"print", "stdio", "stderr", "holder"},
    {"join", "join", "", "holder"},
    {"semaphore", "semaphore", "tickets", NULL},
    {"barrier", "barrier", "rendezvous", NULL},
    {"once", "lock", "once", NULL},
    {"condition", "condition", "never", NULL},
    {"malloc", "malloc", "?*", NULL},
};

enum {
    LOCKS_THREADS = 24,
};

static void assert_lock_waits(const Json *document, size_t snapshot_count)
{
    ck_assert_uint_eq(length_at(document, "snapshots"), snapshot_count);
    FOR_EACH (snapshot, document, "snapshots")
        for (size_t i = 0; i < G_N_ELEMENTS(lock_waits); i++)
            assert_wait(snapshot, &lock_waits[i]);
}

/* --stop all wakes the threads, so this lets them fall asleep again before each snapshot. */
static Json *sample_locks_asleep(const Program *target, int count, const char *options)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run =
        program_start("stackshot -p %d --on-demand --show all -o - -o %s/a.json %s", target->pid,
                      scratch, options);
    for (int i = 0; i < count; i++) {
        AWAIT(count_threads_in(target->pid, "S") == LOCKS_THREADS);
        program_send(run, "\n");
        program_await_line(run, "Snapshot ");
    }
    kill(run->pid, SIGINT);
    program_output(run);
    g_autofree char *text = file_text("%s/a.json", scratch);
    return json_parse(text);
}

static const char *object_of(const Json *document, const char *thread)
{
    return text_at(thread_named(json_at(document, "snapshots.0"), thread), "wait.object");
}

TEST_EACH(every_kind_of_lock_has_its_name_and_its_owner, 8)
{
    static const char *const builds[] = {"locks", "locks-static", "locks-bare", "locks-i386"};
    SKIP_UNLESS_BUILT(builds[_i / 2]);
    g_autoptr(Program) target = target_start("%s", builds[_i / 2]);
    g_autoptr(Json) document = sample_locks_asleep(target, 3, STOP_MODE(_i));
    assert_lock_waits(document, 3);
    bool has_dwarf = _i / 2 != 2;
    ck_assert_str_eq(object_of(document, "member"), has_dwarf ? "cache.lock" : "cache+0x8");
    g_autofree char *element = g_strdup_printf("cache+0x%zx", 3 * sizeof(pthread_mutex_t) + 0x20);
    ck_assert_str_eq(object_of(document, "element"), has_dwarf ? "cache.shards[2].lock" : element);
    FOR_EACH (finding, document, "findings")
        ck_assert_str_ne(text_at(finding, "kind"), "deadlock");
}

TEST(a_stop_finds_the_waiter_for_an_inheriting_lock_blocked)
{
    g_autoptr(Program) target = target_start("locks");
    AWAIT(count_threads_in(target->pid, "S") == LOCKS_THREADS);
    Tracee tracee = {.tid = find_thread(target->pid, "inheriting"), .arch = arch_native()};
    g_autoptr(Tracer) tracer = tracer_new();
    tracer_attach(tracer, &tracee);
    tracer_interrupt(&tracee);
    AWAIT((tracer_poll(&tracee), tracee.state == TRACEE_STOPPED));
    tracer_release(tracer, &tracee);
    ck_assert(tracee.was_blocked);
}

/* A command prefix that hides the debug files, so that libc has only its exported names. */
static const char *const hide =
    "unshare -m sh -c 'mount -t tmpfs none /usr/lib/debug; exec \"$@\"' -";

TEST(owners_are_found_in_a_pid_namespace_and_without_libcs_debug_info)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Program) outer = target_start("%s unshare -p --mount-proc --kill-child locks", hide);
    g_autofree char *children = file_text("/proc/%1$d/task/%1$d/children", outer->pid);
    pid_t pid = (pid_t)g_ascii_strtoll(children, NULL, 10);
    AWAIT(count_threads_in(pid, "S") == LOCKS_THREADS);
    g_autoptr(Program) run = program_run("%s stackshot -p %d -n 2 -f json", hide, pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_lock_waits(document, 2);
}

TEST(a_join_is_known_after_a_tail_call_and_without_libcs_debug_info)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Program) target = target_start("%s costs idle", hide);
    AWAIT(count_threads_in(target->pid, "RD") == 0);
    g_autoptr(Program) run = program_run("%s stackshot -p %d -n 1 -f json", hide, target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ck_assert_str_eq(text_at(document, "snapshots.0.threads.0.wait.kind"), "join");
}

TEST(rusts_mutex_is_a_lock_whose_owner_is_unknown)
{
    SKIP_UNLESS_BUILT("locks-rust");
    g_autoptr(Program) target = target_start("locks-rust");
    AWAIT(count_threads_in(target->pid, "S") == 3);
    g_autoptr(Json) document = sample(target, "-n 10 -r 200");
    assert_wait(json_at(document, "snapshots.0"), &(ExpectedWait){"locker", "mutex", "0x*", NULL});
    assert_wait(json_at(document, "snapshots.0"),
                &(ExpectedWait){"sleeper", "condition", "0x*", NULL});
    assert_contains(text_at(document, "findings.0.text"), "Its owner is unknown");
    assert_contains(text_at(document, "findings.0.text"), "locks.rs:");
}

static const ExpectedWait channel_waits[] = {
    {"read", "pipe", "pipe:[*]", "peer"},
    {"write", "pipe", "pipe:[*]", "peer"},
    {"local", "socket", "Unix *", "peer"},
    {"tcp", "socket", "TCP 127.0.0.1:* to 127.0.0.1:*", NULL},
    {"accept", "accept", "TCP 127.0.0.1:*", NULL},
    {"event", "event", "eventfd", NULL},
    {"flock", "file_lock", "/*/whole", "peer"},
    {"fcntl", "file_lock", "/*/ranges", "peer"},
    {"fifo", "file", "fifo", NULL},
    {"child", "child", "", "peer"},
    {"sleep", "sleep", "", NULL},
    {"nap", "sleep", "", NULL},
    {"poll", "poll", "pipe:[*]", "peer"},
    {"select", "poll", "TCP 127.0.0.1:*, eventfd", NULL},
    {"epoll", "poll", "TCP 127.0.0.1:*, 1 TCP socket, 1 Unix socket, 1 eventfd, 1 pipe", NULL},
};

TEST_EACH(every_kind_of_descriptor_has_its_name_and_its_other_end, 2)
{
    SKIP_UNLESS_BUILT(_i ? "channels-i386" : "channels");
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("channels%s %s", _i ? "-i386" : "", directory);
    AWAIT(count_threads_in(target->pid, "S") == 17);
    g_autoptr(Json) document = sample(target, "-n 4 -r 20 --children");
    FOR_EACH (snapshot, document, "snapshots") {
        for (size_t i = 0; i < G_N_ELEMENTS(channel_waits); i++)
            assert_wait(snapshot, &channel_waits[i]);
        ck_assert_str_eq(text_at(thread_named(snapshot, "sleep"), "wait.detail"), "for 250 s");
        ck_assert_str_eq(text_at(thread_named(snapshot, "nap"), "wait.detail"), "for 90 s");
        ck_assert_uint_eq(length_at(thread_named(snapshot, "any"), "wait.holders"), 2);
    }
}

TEST(the_other_end_is_found_outside_the_target)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("channels %s", directory);
    AWAIT(count_threads_in(target->pid, "S") == 17);
    g_autoptr(Json) document = sample(target, "-n 1");
    static const char *const names[] = {"read", "write", "local", "flock", "fcntl", "child"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        ck_assert_str_eq(text_at(thread_named(json_at(document, "snapshots.0"), names[i]),
                                 "wait.holders.0.program"),
                         "peer");
}

TEST(the_owner_follows_the_lock_while_its_waiters_sleep)
{
    g_autoptr(Program) target = target_start("costs convoy");
    g_autoptr(Json) document = sample(target, "-n 300 -r 300");
    unsigned owners = 0, unproved = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *flusher = NULL;
        FOR_EACH (thread, snapshot, "threads")
            if (frame_with(thread, "flush_log"))
                flusher = thread;
        FOR_EACH (thread, snapshot, "threads") {
            if (!flusher || json_is_null(json_at(thread, "wait")) ||
                !g_str_equal(text_at(thread, "wait.kind"), "mutex") || flag_at(snapshot, "torn"))
                continue;
            /* It was sampled as it woke, and released the lock before that was read again. */
            if (g_str_equal(text_at(flusher, "state"), "running") &&
                length_at(thread, "wait.holders") == 0) {
                unproved++;
                continue;
            }
            ck_assert_int_eq(number_at(thread, "wait.holders.0.tid"), number_at(flusher, "tid"));
            owners++;
        }
    }
    ck_assert_uint_gt(owners, 300);
    KNOWN_FAILURE_UNLESS(unproved == 0,
                         "a holder that is about to release its lock is not always named",
                         "%u of %u", unproved, owners + unproved);
}
