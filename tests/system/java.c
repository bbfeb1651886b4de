/* HotSpot's frames, waits and pauses. $JAVA is the launcher to test; by default it is Debian's. */
#include "support/suites.h"
#include "support/traced.h"

#define JAVA "${JAVA:-java} -XX:-UsePerfData -cp $STACKSHOT_TARGETS "
#define JAVA_21 "${JAVA_21:-$STACKSHOT_TARGETS/java/bin/java}"
#define WITH_COUNTERS "-XX:+UsePerfData -XX:+PerfDisableSharedMem "
#define LONG_NAME "runner of a task, with a long näme 名"

#define SKIP_UNLESS_READABLE()                                                                     \
    SKIP_UNDER_YAMA();                                                                             \
    SKIP_UNLESS_BUILT("libtraced.so")

enum {
    TRACED_THREADS = 21,
};

/* The VM's timers go on, so rest is when no thread runs twice in a row. */
static void await_rest(pid_t pid)
{
    unsigned quiet = 0;
    AWAIT((g_usleep(5000), quiet = count_threads_in(pid, "RD") ? 0 : quiet + 1, quiet == 10));
}

/* Java's own stack traces leave out the VM's stubs and the classes that it makes for lambdas. */
static bool is_in_trace(const Json *frame)
{
    return g_str_equal(text_or_empty_at(frame, "runtime"), "jvm") &&
           !g_str_equal(text_at(frame, "module"), "[jit glue]") &&
           !strstr(text_at(frame, "function"), "$$Lambda");
}

static long line_of(const Json *frame)
{
    return (long)json_integer_value(json_at(frame, "line"));
}

static void assert_same_frames(const Json *thread, const Json *expected)
{
    size_t index = 0;
    FOR_EACH (frame, thread, "frames") {
        /* From Java 21, this one is marked as hidden. */
        if (!is_in_trace(frame) ||
            (g_str_equal(text_at(frame, "function"), "java.lang.Thread.runWith") &&
             index + 1 == json_array_size(expected)))
            continue;
        const Json *truth = json_array_get(expected, index++);
        ck_assert_msg(truth, "%s has too many frames", text_at(thread, "name"));
        g_autofree char *file = g_path_get_basename(text_at(frame, "file"));
        ck_assert_str_eq(text_at(frame, "function"), text_at(truth, "0"));
        ck_assert_str_eq(file, text_at(truth, "1"));
        ck_assert_int_eq(line_of(frame), number_at(truth, "2"));
        ck_assert(!flag_at(frame, "approximate"));
    }
    ck_assert_uint_eq(index, json_array_size(expected));
    ck_assert_msg(flag_at(thread, "complete"), "%s is incomplete", text_at(thread, "name"));
}

static void assert_same_stacks(const Json *document, Json *truth)
{
    const char *name;
    const Json *expected;
    ck_assert_uint_eq(json_object_size(truth), TRACED_THREADS);
    json_object_foreach(truth, name, expected)
        assert_same_frames(thread_named(json_at(document, "snapshots.0"), name), expected);
}

static void assert_held(const Json *snapshot, const char *waiter, const char *kind,
                        const char *object, const char *holder)
{
    const Json *thread = thread_named(snapshot, waiter);
    ck_assert_str_eq(text_at(thread, "wait.kind"), kind);
    ck_assert_msg(g_str_has_prefix(text_or_empty_at(thread, "wait.object"), object),
                  "%s waits for another", waiter);
    ck_assert_int_eq(number_at(thread, "wait.holders.0.tid"),
                     number_at(thread_named(snapshot, holder), "tid"));
}

static void assert_owners(const Json *snapshot)
{
    assert_held(snapshot, "monitor waiter", "monitor", "Traced$Account@", "holder");
    assert_held(snapshot, "notified", "monitor", "Traced$Account@", "holder");
    assert_held(snapshot, "static waiter", "monitor", "Traced.class@", "holder");
    assert_held(snapshot, "lock waiter", "lock", "0x", "holder");
    assert_held(snapshot, "reader", "rwlock", "0x", "holder");
    assert_held(snapshot, "class waiter", "lock", "Traced$SlowClass", "initializer");
    assert_held(snapshot, "Thread.join", "join", "", "Thread.sleep");
    assert_held(snapshot, "Future.get", "future", "0x", LONG_NAME);
}

static const char *const variants[][2] = {
    {"-Xint", ""},
    {"-Xbatch", ""},
    {"-Xbatch -XX:TieredStopAtLevel=1 -XX:+UseSerialGC", "--stop all"},
    {"-Xbatch -XX:-TieredCompilation -XX:+UseParallelGC -XX:-UseCompressedOops", "--stop none"},
    {"-XX:+IgnoreUnrecognizedVMOptions -XX:+UseCompactObjectHeaders -XX:+UseG1GC -Xmx6g", ""},
};

TEST_EACH(stacks_names_and_owners_are_those_of_javas_own_trace, G_N_ELEMENTS(variants))
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(JAVA "%s Traced", variants[_i][0]);
    g_autofree char *options = g_strconcat("-n 1 ", variants[_i][1], NULL);
    g_autoptr(Json) truth = ask_for_stacks(target, target->pid, await_rest),
                    document = sample(target, options);
    assert_same_stacks(document, truth);
    assert_owners(json_at(document, "snapshots.0"));
    const Json *middle =
        frame_with(thread_named(json_at(document, "snapshots.0"), "holder"), "Traced.middle");
    if (_i < 4)
        ck_assert_int_eq(flag_at(middle, "inlined"), _i > 0);
}

TEST(java_in_a_container_is_read)
{
    SKIP_UNLESS_READABLE();
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Program) target = target_start("unshare -p --mount-proc --kill-child " JAVA "Traced");
    g_autoptr(GArray) children = list_children(target->pid);
    pid_t pid = g_array_index(children, pid_t, 0);
    g_autofree char *command = g_strdup_printf("stackshot -n 1 -p %d", pid);
    g_autoptr(Json) truth = ask_for_stacks(target, pid, await_rest), document = run_json(command);
    assert_same_stacks(document, truth);
    assert_owners(json_at(document, "snapshots.0"));
}

TEST_EACH(a_core_and_a_recording_have_the_same_stacks, 2)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start(
        JAVA
        "-Xbatch -Xmx16m -XX:ReservedCodeCacheSize=8m -XX:CompressedClassSpaceSize=16m Traced");
    g_autoptr(Json) truth = ask_for_stacks(target, target->pid, await_rest);
    g_autoptr(Program) saver =
        _i ? program_run("gdb -nx -batch -readnever -p %d -ex 'gcore %s/saved'", target->pid,
                         scratch)
           : program_run("stackshot record -n 1 -p %d -o %s/saved", target->pid, scratch);
    program_output(saver);
    g_autofree char *command =
        g_strdup_printf("stackshot %s %s/saved", _i ? "core" : "report", scratch);
    g_autoptr(Json) document = run_json(command);
    assert_same_stacks(document, truth);
    assert_owners(json_at(document, "snapshots.0"));
}

TEST(waits_go_by_their_names_in_java)
{
    SKIP_UNLESS_READABLE();
    static const char *const waits[][2] = {
        {"Thread.sleep", "sleep"},
        {"Thread.join", "join"},
        {"Object.wait", "condition"},
        {"LockSupport.park", "condition"},
        {"Future.get", "future"},
        {"CompletableFuture.join", "future"},
        {"BlockingQueue.take", "condition"},
        {"CountDownLatch.await", "condition"},
        {"Semaphore.acquire", "semaphore"},
    };
    g_autoptr(Program) target = target_start(JAVA "Traced");
    await_rest(target->pid);
    g_autoptr(Json) document = sample(target, "-n 1");
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        const Json *thread = thread_named(json_at(document, "snapshots.0"), waits[i][0]);
        ck_assert_str_eq(text_at(thread, "wait.function"), waits[i][0]);
        ck_assert_str_eq(text_at(thread, "wait.kind"), waits[i][1]);
    }
    ck_assert_str_eq(
        text_at(thread_named(json_at(document, "snapshots.0"), "signalled"), "wait.function"),
        "Condition.await");
}

TEST(native_frames_stand_between_javas_and_the_vms_fold_away)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(JAVA "Traced");
    await_rest(target->pid);
    g_autoptr(Program) folded = program_run("stackshot -p %d -n 1 -a -f folded", target->pid);
    assert_contains(program_output(folded),
                    ";Traced.throughNative;Java_Traced_throughNative;call_back;Traced.rest;");
    assert_contains(folded->out,
                    ";Traced.pauseWithoutUnwindTables;<native frames not shown>;Java_Traced_pause");
    assert_lacks(folded->out, "Unsafe_Park");
    assert_lacks(folded->out, "$$Lambda");
    g_autoptr(Program) native =
        program_run("stackshot -p %d -n 1 -a -f folded --native", target->pid);
    assert_contains(program_output(native), ";call_back;jni_CallVoidMethod;");
}

/* Returns whether the thread is in the chain. Its methods must be the first so many, in order. */
static bool check_chain(const Json *thread)
{
    static const char *const chain[] = {"run", "first", "second", "third", "lambda$", "fifth"};
    size_t next = 0;
    for (size_t i = length_at(thread, "frames"); i > 0; i--) {
        const Json *frame = json_array_get(json_at(thread, "frames"), i - 1);
        const char *name = text_or_empty_at(frame, "function");
        if (!g_str_has_prefix(name, "Busy$Chain.") || strstr(name, "init>"))
            continue;
        g_autofree char *all = chain_of(thread);
        ck_assert_msg(next < G_N_ELEMENTS(chain) &&
                          g_str_has_prefix(name + strlen("Busy$Chain."), chain[next]),
                      "%s", all);
        const Json *callee = i > 1 ? json_array_get(json_at(thread, "frames"), i - 2) : NULL;
        if (next++ < 4 && callee && !flag_at(frame, "approximate") &&
            g_str_has_prefix(text_or_empty_at(callee, "function"), "Busy$Chain"))
            ck_assert_int_eq(line_of(frame), marked_line("Busy.java", chain[next - 1]));
    }
    return next > 0;
}

TEST_EACH(a_running_thread_has_only_stacks_that_it_can_have, 4)
{
    SKIP_UNLESS_READABLE();
    static const char *const commands[] = {"-Xint Busy calls",
                                           "-XX:TieredStopAtLevel=1 -XX:-Inline Busy calls",
                                           "-XX:-Inline Busy calls", "Busy reload"};
    g_autoptr(Program) target = target_start(JAVA "%s", commands[_i]);
    g_autoptr(Json) document = sample(target, "-n 1000 -r 1000 --thread main");
    unsigned whole = 0, in_chain = 0, all = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (thread, snapshot, "threads") {
            all++;
            if (!flag_at(thread, "complete"))
                continue;
            whole++;
            in_chain += check_chain(thread);
            assert_whole_stack(thread, "Busy.main");
        }
    }
    ck_assert_uint_ge(in_chain, 200);
    ck_assert_msg(whole >= 0.97 * all, "%u of %u", whole, all);
}

TEST(time_is_charged_to_the_users_line_via_the_jdk)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(JAVA "-Xbatch -XX:-Inline Busy search");
    g_autoptr(Json) document = sample(target, "-n 200 -r 500 --show 0");
    g_autofree char *place =
        g_strdup_printf("Busy.lookUp, Busy.java:%d, via java.util.ArrayList.indexOf",
                        marked_line("Busy.java", "lookUp"));
    assert_contains(text_at(first_own_finding(document), "text"), place);
}

TEST_EACH(an_innermost_compiled_line_is_marked_unless_the_vm_describes_every_instruction, 2)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(
        JAVA "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:%cDebugNonSafepoints Busy search",
        _i ? '+' : '-');
    g_autoptr(Program) run = program_run(
        "stackshot report <(stackshot record -p %d -n 100 -r 500 -o -) --show all", target->pid);
    ck_assert_int_eq(strstr(program_output(run), "?)") != NULL, !_i);
    ck_assert_int_eq(strstr(run->out, "approximate") != NULL, !_i);
}

TEST_EACH(a_convoy_names_its_lock_and_what_the_holder_does, 2)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(JAVA "-XX:-Inline Busy %s", _i ? "lock" : "monitor");
    g_autoptr(Json) document = sample(target, "-n 300 -r 300 --thread clerk");
    ck_assert_str_eq(text_at(first_own_finding(document), "kind"), "contention");
    assert_contains(text_at(first_own_finding(document), "text"),
                    _i ? "ReentrantLock 0x" : "monitor java.lang.StringBuilder@");
    unsigned held = 0, outside = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (waiter, snapshot, "threads") {
            const Json *holder = g_str_equal(text_at(waiter, "name"), "clerk")
                                     ? json_find(waiter, "wait.holders.0.tid")
                                     : NULL;
            FOR_EACH (thread, snapshot, "threads") {
                if (!holder || number_at(thread, "tid") != json_integer_value(holder) ||
                    snapshot_index < 10)
                    continue;
                held++;
                outside += frame_with(thread, "outsideLock") != NULL;
            }
        }
    }
    ck_assert_uint_ge(held, 100);
    ck_assert_msg(outside <= held / 100, "%u of %u holders were outside the lock", outside, held);
}

TEST(a_deadlock_of_a_monitor_and_a_native_mutex_is_found)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(JAVA "Busy native-deadlock");
    await_rest(target->pid);
    g_autoptr(Json) document = sample(target, "-n 5");
    ck_assert_str_eq(text_at(first_own_finding(document), "kind"), "deadlock");
    assert_contains(text_at(first_own_finding(document), "text"), "waits for mutex native_lock");
    assert_contains(text_at(first_own_finding(document), "text"), "waits for monitor Busy.class@");
}

TEST_EACH(a_full_heap_is_the_first_finding, 2)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(
        JAVA WITH_COUNTERS "-Xmx48m -Xmn4m -XX:-UseGCOverheadLimit -XX:+Use%sGC Busy churn 380000",
        _i ? "G1" : "Serial");
    g_autoptr(Json) document = sample(target, "-n 200 -r 200 --show 0");
    ck_assert_str_eq(text_at(first_own_finding(document), "kind"), "gc");
    assert_contains(text_at(first_own_finding(document), "text"),
                    "The longest pause took at least");
    assert_contains(text_at(first_own_finding(document), "text"), "set off by Busy.churn");
}

TEST(safepoints_for_other_work_are_no_collections)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) target = target_start(JAVA WITH_COUNTERS "-Xmn256m Busy dump");
    g_autoptr(Json) document = sample(target, "-n 200 -r 200 --show 0");
    ck_assert_str_eq(text_at(first_own_finding(document), "kind"), "safepoint");
    assert_contains(text_at(first_own_finding(document), "text"),
                    "The longest pause took at least");
    assert_contains(text_at(first_own_finding(document), "text"),
                    "VM_ThreadDump. It is asked for by Busy.dumpThreads");
}

TEST(a_mounted_virtual_thread_is_on_its_carrier_with_a_gap)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Program) probe = program_run("test -x " JAVA_21);
    SKIP_UNLESS(probe->status == 0, "Java 21 is not installed");
    g_autoptr(Program) target =
        target_start(JAVA_21 " -XX:-UsePerfData -cp $STACKSHOT_TARGETS -Xbatch Busy virtual");
    g_autoptr(Program) run = program_run("stackshot -p %d -n 20 -f folded", target->pid);
    assert_contains(program_output(run), "Continuation.run;<frozen frames not shown>;");
    assert_contains(run->out, "Busy.afterYield;Busy.spin");
    g_autoptr(Json) document = sample(target, "-n 1");
    assert_contains(text_at(document, "notes.0"), "unmounted");
}

TEST(a_launched_jvm_is_read_from_its_start)
{
    SKIP_UNLESS_READABLE();
    g_autoptr(Json) document =
        sample_run("-r 200 --show 0 -- sh -c 'exec " JAVA "Traced </dev/null >/dev/null'");
    ck_assert_int_gt(cost_of(document, "Traced.main", "total"), 0);
    FOR_EACH (note, document, "notes")
        assert_lacks(json_string_value(note), "perf map");
}
