/* What each kind of blocked thread is said to wait for, and who is said to have it. */
#include <pthread.h>

#include "support/document.h"
#include "support/suites.h"
#include "target/tracer.h"

typedef struct {
    const char *thread, *kind;
    const char *object; /* a glob */
    const char *holder; /* the name of a thread or a program; NULL for none */
} Expected;

static const Expected lock_waits[] = {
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

static void assert_wait(const Json *snapshot, const Expected *expected)
{
    const Json *wait = json_at(thread_named(snapshot, expected->thread), "wait");
    g_autofree char *text = json_dumps(wait, JSON_ENCODE_ANY);
    ck_assert_msg(g_str_equal(text_at(wait, "kind"), expected->kind) &&
                      g_pattern_match_simple(expected->object, text_at(wait, "object")) &&
                      json_array_size(json_at(wait, "holders")) == (expected->holder != NULL),
                  "%s has %s", expected->thread, text);
    if (expected->holder)
        ck_assert_msg(number_at(wait, "holders.0.tid") ==
                          number_at(thread_named(snapshot, expected->holder), "tid"),
                      "%s has %s", expected->thread, text);
}

/* Sleepers that one snapshot has woken may not be asleep again by the next, and then lack holders.
 */
static void assert_lock_waits(const Json *document, bool were_woken)
{
    FOR_EACH (snapshot, document, "snapshots") {
        for (size_t i = 0; i < G_N_ELEMENTS(lock_waits); i++)
            if (!were_woken || snapshot == json_at(document, "snapshots.0") ||
                json_at(thread_named(snapshot, lock_waits[i].thread), "wait.holders.0"))
                assert_wait(snapshot, &lock_waits[i]);
    }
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
    AWAIT(count_threads_in(target->pid, "S") == LOCKS_THREADS);
    g_autofree char *options = g_strconcat("-n 3 -r 100 ", STOP_MODE(_i), NULL);
    g_autoptr(Json) document = sample(target, options);
    assert_lock_waits(document, _i % 2);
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

/* With the debug files hidden from both, libc has only its public names. */
static const char *const hide =
    "unshare -m sh -c 'mount -t tmpfs none /usr/lib/debug; exec \"$@\"' -";

TEST(owners_are_found_in_a_pid_namespace_and_without_libcs_debug_info)
{
    g_autoptr(Program) probe = program_run("unshare -mpf true");
    SKIP_UNLESS(probe->status == 0, "namespaces cannot be made here");
    g_autoptr(Program) outer = target_start("%s unshare -p --mount-proc --kill-child locks", hide);
    g_autofree char *children = file_text("/proc/%1$d/task/%1$d/children", outer->pid);
    pid_t pid = (pid_t)g_ascii_strtoll(children, NULL, 10);
    AWAIT(count_threads_in(pid, "S") == LOCKS_THREADS);
    g_autoptr(Program) run = program_run("%s stackshot -p %d -n 2 -f json", hide, pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_lock_waits(document, false);
}

TEST(a_join_is_known_after_a_tail_call_and_without_libcs_debug_info)
{
    g_autoptr(Program) probe = program_run("unshare -m true");
    SKIP_UNLESS(probe->status == 0, "namespaces cannot be made here");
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
    assert_wait(json_at(document, "snapshots.0"), &(Expected){"locker", "mutex", "0x*", NULL});
    assert_wait(json_at(document, "snapshots.0"), &(Expected){"sleeper", "condition", "0x*", NULL});
    assert_contains(text_at(document, "findings.0.text"), "Its owner is unknown");
    assert_contains(text_at(document, "findings.0.text"), "locks.rs:");
}

static const Expected channel_waits[] = {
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
        ck_assert_uint_eq(json_array_size(json_at(thread_named(snapshot, "any"), "wait.holders")),
                          2);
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
    unsigned owners = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        long flusher = 0;
        FOR_EACH (thread, snapshot, "threads")
            if (frame_with(thread, "flush_log"))
                flusher = number_at(thread, "tid");
        FOR_EACH (thread, snapshot, "threads") {
            if (!flusher || !g_str_equal(text_at(thread, "wait.kind"), "mutex") ||
                json_is_true(json_at(snapshot, "torn")))
                continue;
            ck_assert_int_eq(number_at(thread, "wait.holders.0.tid"), flusher);
            owners++;
        }
    }
    ck_assert_uint_gt(owners, 300);
}
