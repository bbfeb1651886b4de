/* CPython's frames and waits. $PYTHON is the interpreter to test; by default it is Debian's. */
#include "support/suites.h"
#include "support/traced.h"

#define PYTHON "${PYTHON:-/usr/bin/python3} "
#define TRACED SOURCE_DIR "/tests/targets/traced.py"
#define WORKLOAD SOURCE_DIR "/tests/targets/workload.py"

enum {
    TRACED_THREADS = 19,
};

/* A thread that waits for the GIL looks asleep too, but none does once no thread has run. */
static void await_rest(pid_t pid)
{
    int64_t before = -1, now = 0;
    AWAIT((g_usleep(20000), before = now, now = cpu_time_ns(pid),
           now == before && count_threads_in(pid, "S") == TRACED_THREADS));
}

static bool is_python(const Json *frame)
{
    return g_str_equal(text_or_empty_at(frame, "runtime"), "python");
}

static void assert_same_frames(const Json *thread, const Json *expected)
{
    size_t index = 0;
    FOR_EACH (frame, thread, "frames") {
        if (!is_python(frame))
            continue;
        const Json *truth = json_array_get(expected, index++);
        ck_assert_msg(truth, "%s has too many frames", text_at(thread, "name"));
        ck_assert_str_eq(text_at(frame, "function"), text_at(truth, "0"));
        ck_assert_str_eq(text_at(frame, "file"), text_at(truth, "1"));
        ck_assert_int_eq(number_at(frame, "line"), number_at(truth, "2"));
    }
    ck_assert_uint_eq(index, json_array_size(expected));
    ck_assert_msg(flag_at(thread, "complete"), "%s is incomplete", text_at(thread, "name"));
}

static void assert_same_stacks(const Json *document, Json *truth)
{
    const char *name;
    const Json *expected;
    ck_assert_uint_eq(json_object_size(truth), TRACED_THREADS - 1);
    json_object_foreach(truth, name, expected)
        assert_same_frames(thread_named(json_at(document, "snapshots.0"), name), expected);
}

TEST_EACH(stacks_and_names_are_those_of_pythons_own_traceback, 3)
{
    SKIP_UNDER_YAMA();
    static const char *const options[] = {"-n 1", "-n 2 --stop all", "-n 2 --stop none"};
    g_autoptr(Program) target = target_start(PYTHON TRACED);
    g_autoptr(Json) truth = ask_for_stacks(target, target->pid, await_rest),
                    document = sample(target, options[_i]);
    assert_same_stacks(document, truth);
}

TEST(a_shared_libpython_is_read)
{
    SKIP_UNDER_YAMA();
    SKIP_UNLESS_BUILT("embedding-shared");
    g_autoptr(Program) target = target_start("embedding-shared " TRACED);
    g_autoptr(Json) truth = ask_for_stacks(target, target->pid, await_rest),
                    document = sample(target, "-n 1");
    assert_same_stacks(document, truth);
}

TEST(a_program_that_does_not_export_its_interpreter_keeps_its_own_frames)
{
    SKIP_UNDER_YAMA();
    SKIP_UNLESS_BUILT("embedding-static");
    g_autoptr(Program) target =
        target_start("embedding-static -c 'print(\"ready\", flush=True); input()'");
    AWAIT(state_of(target->pid) == 'S');
    g_autoptr(Program) folded = program_run("stackshot -p %d -n 1 -a -f folded", target->pid);
    assert_contains(program_output(folded), "main;run_script;");
    assert_contains(folded->out, ";<module>;");
    assert_lacks(folded->out, "_PyEval");
}

TEST(python_in_a_container_is_read)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Program) target = target_start("unshare -p --mount-proc --kill-child " PYTHON TRACED);
    g_autoptr(GArray) children = list_children(target->pid);
    pid_t pid = g_array_index(children, pid_t, 0);
    g_autofree char *command = g_strdup_printf("stackshot -n 1 -p %d", pid);
    g_autoptr(Json) truth = ask_for_stacks(target, pid, await_rest), document = run_json(command);
    assert_same_stacks(document, truth);
}

TEST_EACH(a_core_and_a_recording_have_the_same_stacks, 2)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) target = target_start(PYTHON TRACED);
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
    ck_assert_str_eq(
        text_at(thread_named(json_at(document, "snapshots.0"), "Queue.get"), "wait.function"),
        "Queue.get");
}

TEST(native_frames_stand_between_pythons)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) target = target_start(PYTHON TRACED);
    await_rest(target->pid);
    g_autoptr(Program) folded = program_run("stackshot -p %d -n 1 -a -f folded", target->pid);
    ck_assert_msg(
        g_regex_match_simple(";through_libc;([^;]*ffi[^;]*;)+([^;]*sort[^;]*;)+([^;]*ffi[^;]*;)+"
                             "[^;]*compare;rest;[^;]*(sleep|select) ",
                             program_output(folded), 0, 0),
        "%.3000s", folded->out);
    assert_lacks(folded->out, "_PyEval");
    g_autoptr(Program) native =
        program_run("stackshot -p %d -n 1 -a -f folded --native", target->pid);
    assert_contains(program_output(native), "_PyEval_EvalFrameDefault;");
}

TEST(waits_go_by_their_names_in_python)
{
    SKIP_UNDER_YAMA();
    static const char *const waits[][2] = {
        {"Queue.get", "condition"},
        {"SimpleQueue.get", "condition"},
        {"Event.wait", "condition"},
        {"Condition.wait", "condition"},
        {"Semaphore.acquire", "semaphore"},
        {"Barrier.wait", "condition"},
        {"Future.result", "future"},
        {"Thread.join", "join"},
        {"Lock", "lock"},
        {"RLock", "lock"},
    };
    g_autoptr(Program) target = target_start(PYTHON TRACED);
    await_rest(target->pid);
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *snapshot = json_at(document, "snapshots.0");
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        ck_assert_str_eq(text_or_empty_at(thread_named(snapshot, waits[i][0]), "wait.function"),
                         waits[i][0]);
        ck_assert_str_eq(text_at(thread_named(snapshot, waits[i][0]), "wait.kind"), waits[i][1]);
    }
    ck_assert_int_eq(number_at(thread_named(snapshot, "RLock"), "wait.holders.0.tid"), target->pid);
    ck_assert_uint_eq(length_at(thread_named(snapshot, "Lock"), "wait.holders"), 0);
    ck_assert_int_eq(number_at(thread_named(snapshot, "Thread.join"), "wait.holders.0.tid"),
                     number_at(thread_named(snapshot, "generators"), "tid"));
}

TEST(simple_arguments_have_their_values)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) target = target_start(PYTHON TRACED);
    await_rest(target->pid);
    g_autoptr(Json) document = sample(target, "-n 1 --args");
    const Json *frame =
        frame_with(thread_named(json_at(document, "snapshots.0"), "arguments"), "arguments");
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (argument, frame, "args")
        g_string_append_printf(text, "%s=%s ", text_at(argument, "name"),
                               text_at(argument, "value"));
    ck_assert_str_eq(text->str,
                     "count=-1099511627776 ratio=0.1 label='it\\'s é\\n' nothing=None flag=True "
                     "raw=b'\\377' big=<int> other=<Thread> captured=2.0 ");
    ck_assert_str_eq(text_at(frame, "source"), "return rest(), lambda: captured");
}

static void assert_call_was_made(const Json *caller, const Json *callee, const char *calls)
{
    const char *file = text_at(callee, "file"), *function = text_at(callee, "function");
    long line = (long)json_integer_value(json_at(callee, "line"));
    g_autofree char *call = g_strdup_printf("%s:%ld>%s:%s\n", text_at(caller, "file"),
                                            number_at(caller, "line"), file, function);
    g_autofree char *start = g_strdup_printf("%s:%s begins at %ld\n", file, function, line);
    ck_assert_msg(strstr(calls, call) || strstr(calls, start) || (!line && strstr(calls, function)),
                  "never made: %s", call);
}

/* Returns whether the stack is whole. */
static bool check_calls(const Json *thread, const char *calls)
{
    const Json *callee = NULL;
    FOR_EACH (frame, thread, "frames") {
        if (!is_python(frame))
            continue;
        if (g_str_equal(text_at(frame, "function"), "repeat"))
            return flag_at(thread, "complete");
        if (callee)
            assert_call_was_made(frame, callee, calls);
        callee = frame;
    }
    ck_assert(!flag_at(thread, "complete"));
    return false;
}

/* The share depends on how long a perf sample keeps a thread still, which an emulator changes. */
static void assert_whole_stacks(unsigned whole, unsigned least)
{
    if (slowness() == 1)
        ck_assert_uint_ge(whole, least);
    else
        KNOWN_FAILURE_UNLESS(whole >= least,
                             "under emulation, more running Python threads lack their frames",
                             "%u whole stacks, against %u", whole, least);
}

TEST(a_running_program_shows_only_calls_that_it_makes)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) lister = program_run(PYTHON WORKLOAD " calls");
    g_autoptr(Program) target = target_start(PYTHON WORKLOAD);
    g_autoptr(Json) document = sample(target, "-n 2000 -r 1000");
    unsigned whole = 0;
    FOR_EACH (snapshot, document, "snapshots")
        whole += check_calls(json_at(snapshot, "threads.0"), program_output(lister));
    assert_whole_stacks(whole, 1990);
}

TEST(a_short_system_call_is_shown_under_the_line_that_made_it)
{
    SKIP_WITHOUT_KERNEL_SAMPLES();
    g_autoptr(Program) target = target_start(PYTHON WORKLOAD " files");
    g_autoptr(Json) document = sample(target, "-n 3000 -r 1000");
    unsigned whole = 0, reads = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        const Json *thread = json_at(snapshot, "threads.0");
        whole += flag_at(thread, "complete");
        if (flag_at(thread, "complete") &&
            g_str_equal(text_or_empty_at(thread, "syscall"), "read")) {
            ck_assert(frame_with(thread, "read_bytes"));
            reads++;
        }
    }
    ck_assert_uint_ge(reads, 10);
    KNOWN_FAILURE_UNLESS(whole >= 2985,
                         "under 99.5% of the Python stacks are whole among many short system calls",
                         "%u of 3000", whole);
    assert_whole_stacks(whole, 2701);
}

TEST(code_that_takes_the_place_of_freed_code_has_its_own_name)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) target = target_start(PYTHON WORKLOAD " reload");
    g_autoptr(Program) folded = program_run("stackshot -p %d -n 300 -r 300 -f folded", target->pid);
    assert_contains(program_output(folded), "call_aaaa;run_rule;rule_aaaa");
    assert_contains(folded->out, "call_bbbb;run_rule;rule_bbbb");
    assert_lacks(folded->out, "call_aaaa;run_rule;rule_bbbb");
    assert_lacks(folded->out, "call_bbbb;run_rule;rule_aaaa");
}

TEST(a_script_with_a_relative_path_has_its_source_text)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) target = target_start(
        "env -C " SOURCE_DIR "/tests/targets " PYTHON "-c "
        "'exec(compile(open(\"workload.py\").read(), \"workload.py\", \"exec\"))' deep");
    g_autoptr(Json) document = sample(target, "-n 1");
    ck_assert_str_eq(
        text_at(frame_with(json_at(document, "snapshots.0.threads.0"), "<module>"), "source"),
        "descend(28)");
}

TEST_EACH(the_first_snapshot_of_a_thread_that_often_wakes_has_its_frames, 10)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) target = target_start(
        PYTHON "-c 'import time\nprint(\"ready\", flush=True)\nwhile True: time.sleep(0.005)'");
    g_autoptr(Json) document = sample(target, "-n 1");
    const Json *thread = json_at(document, "snapshots.0.threads.0");
    ck_assert(frame_with(thread, "<module>") || g_str_equal(text_at(thread, "state"), "running"));
    FOR_EACH (note, document, "notes")
        assert_lacks(json_string_value(note), "laid out");
}

TEST(python_is_found_after_an_exec_and_left_at_the_next)
{
    g_autoptr(Program) run =
        program_run("stackshot run -r 200 -a -f folded -o - -- sh -c 'exec \"$@\"' - " PYTHON
                    "-c 'import os, time\ndef first(): time.sleep(0.3)\nfirst(); "
                    "os.execvp(\"sleep\", [\"sleep\", \"0.3\"])'");
    assert_contains(program_output(run), "<module>;first;");
    ck_assert_msg(
        g_regex_match_simple("^(?!.*<module>).*;clock_nanosleep ", run->out, G_REGEX_MULTILINE, 0),
        "%.3000s", run->out);
}

TEST(an_unknown_version_gives_native_frames_and_a_note)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) patch = program_run(
        "/usr/bin/python3 -c 'import sys; version = sys.hexversion.to_bytes(8, \"little\")\n"
        "old = open(sys.executable, \"rb\").read(); assert old.count(version) == 1\n"
        "open(\"%s/python3\", \"wb\").write(old.replace(version, version[:2] + b\"c\" + "
        "version[3:]))'",
        scratch);
    program_output(patch);
    g_autoptr(Program) mode = program_run("chmod +x %s/python3", scratch);
    g_autoptr(Program) target = target_start("%s/python3 " WORKLOAD " deep", scratch);
    g_autoptr(Program) report = program_run("stackshot -p %d -n 3", target->pid);
    assert_contains(program_output(report), "_PyEval_EvalFrameDefault");
    assert_contains(report->out, "is not a 64-bit release");
    assert_lacks(report->out, "descend");
}

TEST(all_formats_have_pythons_frames)
{
    SKIP_UNDER_YAMA();
    static const char *const formats[] = {"text",  "folded", "speedscope",
                                          "trace", "html",   "pprof | gunzip"};
    g_autoptr(Program) target = target_start(PYTHON WORKLOAD " deep");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(Program) report =
            program_run("stackshot -p %d -n 5 -r 100 -f %s | tr -d '\\0'", target->pid, formats[i]);
        assert_contains(program_output(report), "descend");
    }
}

TEST(allocations_are_charged_to_pythons_lines)
{
    SKIP_WITHOUT_BREAKPOINTS();
    g_autoptr(Program) probe = program_run(PYTHON "-c 'import sys; print(sys.abiflags)'");
    SKIP_UNLESS(!strchr(program_output(probe), 't'), "a free-threaded Python does not use malloc");
    g_autoptr(Program) target = target_start(PYTHON WORKLOAD " alloc");
    g_autoptr(Program) report = program_run("stackshot alloc -p %d -d 1 -f json", target->pid);
    g_autoptr(Json) document = json_parse(program_output(report));
    g_autofree char *findings = g_strconcat(text_at(document, "findings.0.text"),
                                            text_at(document, "findings.1.text"), NULL);
    g_autofree char *page =
        g_strdup_printf("workload.py:%d:", marked_line("workload.py", "make_page"));
    g_autofree char *dump =
        g_strdup_printf("workload.py:%d:", marked_line("workload.py", "make_report"));
    assert_contains(findings, page);
    assert_contains(findings, dump);
    assert_contains(findings, "via json.dumps");
}
