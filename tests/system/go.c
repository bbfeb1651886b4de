/* Goroutines, and the stacks of Go's threads. */
#include "support/document.h"
#include "support/suites.h"

static const char *const builds[] = {"goroutines", "goroutines-stripped", "goroutines-pie"};

static char *ask_for_dump(Program *target)
{
    GString *dump = g_string_new(NULL);
    program_send(target, "\n");
    for (;;) {
        g_autofree char *line = program_read_line(target);
        if (g_str_equal(line, "end"))
            return g_string_free(dump, false);
        g_string_append_printf(dump, "%s\n", line);
    }
}

/* Only the main goroutine, which prints, and the one for signals are on threads. */
static bool has_settled(Program *target, char **dump)
{
    g_free(*dump);
    *dump = ask_for_dump(target);
    return !strstr(*dump, "[runnable") && count_occurrences(*dump, "[running") == 1 &&
           strstr(*dump, "[IO wait") && strstr(*dump, "signal_recv") &&
           count_occurrences(*dump, "[syscall") == 1 &&
           count_occurrences(*dump, "[chan receive") == 4;
}

static Program *start_parked(const char *build, char **dump)
{
    Program *target = target_start("%s parked", build);
    AWAIT(has_settled(target, dump));
    AWAIT(count_threads_in(target->pid, "R") == 0);
    return target;
}

static const Json *find_goroutine(const Json *snapshot, long id)
{
    FOR_EACH (goroutine, snapshot, "coroutines")
        if (number_at(goroutine, "id") == id)
            return goroutine;
    ck_abort_msg("goroutine %ld is missing", id);
    return NULL;
}

/* `place` is as "\t/src/a.go:12 +0x1f". Only the program's own functions have one name in all
 * builds. */
static bool is_frame(const Json *frame, const char *function, const char *place)
{
    g_autofree char *ours =
        g_strdup_printf("\t%s:%ld ", text_at(frame, "file"), number_at(frame, "line"));
    g_autofree char *theirs = g_strconcat(place, " ", NULL);
    return g_str_has_prefix(theirs, ours) &&
           (!g_str_has_prefix(function, "main.") ||
            g_str_has_prefix(function, text_at(frame, "function")));
}

/* The runtime leaves its own frames and its wrappers out of the dump, and the middle of a deep
 * stack. */
static void assert_same_goroutine(const Json *snapshot, char **lines)
{
    const Json *goroutine =
        find_goroutine(snapshot, g_ascii_strtoll(lines[0] + strlen("goroutine "), NULL, 10));
    g_autofree char *reason = g_strdup_printf("[%s]", text_at(goroutine, "wait.function"));
    assert_contains(lines[0], reason);
    ck_assert(flag_at(goroutine, "complete"));
    const Json *frames = json_at(goroutine, "frames");
    size_t next = 0;
    for (lines++; !g_str_has_prefix(*lines, "created by ");
         lines += g_str_has_prefix(*lines, "...") ? 1 : 2) {
        if (g_str_has_prefix(*lines, "..."))
            continue;
        while (next < json_array_size(frames) &&
               !is_frame(json_array_get(frames, next), lines[0], lines[1]))
            next++;
        ck_assert_msg(next++ < json_array_size(frames), "no frame for %s %s", lines[0], lines[1]);
    }
    ck_assert(
        is_frame(json_at(goroutine, "created_by"), lines[0] + strlen("created by "), lines[1]));
}

static void assert_same_as_dump(const Json *snapshot, const char *dump)
{
    g_auto(GStrv) blocks = g_strsplit(dump, "\n\n", -1);
    size_t parked = 0;
    for (char **block = blocks; *block; block++) {
        if (!g_str_has_prefix(*block, "goroutine ") || strstr(*block, "[running") ||
            strstr(*block, "[syscall"))
            continue;
        g_auto(GStrv) lines = g_strsplit(*block, "\n", -1);
        assert_same_goroutine(snapshot, lines);
        parked++;
    }
    ck_assert_uint_eq(parked, 15);
    ck_assert_uint_eq(length_at(snapshot, "coroutines"), parked);
    ck_assert_uint_eq(length_at(snapshot, "coroutines_on_threads"), 2);
}

static const Json *goroutine_in(const Json *snapshot, const char *function)
{
    FOR_EACH (goroutine, snapshot, "coroutines")
        if (frame_with(goroutine, function))
            return goroutine;
    ck_abort_msg("no goroutine is in %s", function);
    return NULL;
}

TEST_EACH(goroutines_are_those_of_the_runtimes_own_dump, G_N_ELEMENTS(builds))
{
    SKIP_UNLESS_BUILT(builds[_i]);
    g_autofree char *dump = NULL;
    g_autoptr(Program) target = start_parked(builds[_i], &dump);
    g_autoptr(Json) document = sample(target, "-n 3 -r 50");
    FOR_EACH (snapshot, document, "snapshots")
        assert_same_as_dump(snapshot, dump);
    const Json *deep = goroutine_in(json_at(document, "snapshots.2"), "main.inlinedReceive");
    ck_assert(flag_at(frame_with(deep, "main.inlinedReceive"), "inlined"));
    ck_assert_int_gt(number_at(deep, "seen_ns"), 0);
}

TEST_EACH(a_core_and_a_recording_have_the_same_goroutines, 2 * G_N_ELEMENTS(builds))
{
    SKIP_UNLESS_BUILT(builds[_i / 2]);
    g_autofree char *dump = NULL;
    g_autoptr(Program) target = start_parked(builds[_i / 2], &dump);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) save =
        _i % 2 ? program_run("gdb -nx -batch -readnever -p %d -ex 'gcore %s/saved'", target->pid,
                             scratch)
               : program_run("stackshot record -p %d -n 3 -o %s/saved", target->pid, scratch);
    program_output(save);
    g_autoptr(Program) run =
        program_run("stackshot %s %s/saved -f json", _i % 2 ? "core" : "report", scratch);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_same_as_dump(json_at(document, "snapshots.0"), dump);
}

TEST_EACH(a_wait_has_its_kind_and_the_address_of_its_object, 2)
{
    static const struct {
        const char *function, *kind;
        int object; /* in the dump's first line */
    } waits[] = {
        {"main.lockLedger", "mutex", 0},
        {"main.readTable", "rwlock", 1},
        {"main.writeTable", "rwlock", 1},
        {"main.awaitGroup", "join", 2},
        {"main.nest", "channel", 3},
        {"main.send", "channel", 4},
        {"main.sleep", "sleep", -1},
        {"main.awaitTimer", "sleep", -1},
        {"main.awaitSignal", "signal", -1},
        {"main.accept", "accept", -1},
        {"main.awaitCondition", "condition", -1},
        {"main.choose", "channel", -1},
    };
    SKIP_UNLESS_BUILT("goroutines-stripped");
    g_autofree char *dump = NULL;
    g_autoptr(Program) target =
        start_parked(_i ? "goroutines-debug" : "goroutines-stripped", &dump);
    g_autoptr(Json) document = sample(target, "-n 1");
    g_auto(GStrv) addresses = g_strsplit_set(dump, " \n", 6);
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        const Json *goroutine = goroutine_in(json_at(document, "snapshots.0"), waits[i].function);
        ck_assert_str_eq(text_at(goroutine, "wait.kind"), waits[i].kind);
        if (waits[i].object >= 0)
            ck_assert_str_eq(text_at(goroutine, "wait.object"), addresses[waits[i].object]);
    }
}

TEST(a_finding_on_the_page_leads_to_its_goroutines)
{
    SKIP_UNLESS_INSTALLED("chromium");
    SKIP_UNLESS_BUILT("goroutines");
    g_autofree char *dump = NULL;
    g_autoptr(Program) target = start_parked("goroutines", &dump);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run =
        program_run("stackshot -p %d -n 20 -r 10 -o %s/a.html", target->pid, scratch);
    program_output(run);
    g_autoptr(Program) page =
        program_run("env NODE_PATH=$STACKSHOT_TARGETS/../page/node_modules node " SOURCE_DIR
                    "/tests/page/browse.js blockedGoroutines %s/a.html",
                    scratch);
    program_output(page);
}

TEST(goroutines_are_in_the_report_the_exports_and_the_page)
{
    SKIP_UNLESS_BUILT("goroutines");
    g_autofree char *dump = NULL;
    g_autoptr(Program) target = start_parked("goroutines", &dump);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) run = program_run("env -C %s stackshot -p %d -n 5 -r 100 -o - -o a.folded "
                                         "-o a.pb.gz -o a.html -o a.speedscope -o a.trace",
                                         scratch, target->pid);
    assert_contains(program_output(run), "waiting for mutex main.ledger");
    assert_contains(run->out, "  2 goroutines, such as ");
    assert_lacks(run->out, "GC sweep wait");
    g_autofree char *folded = file_text("%s/a.folded", scratch);
    ck_assert(g_regex_match_simple("^\\[goroutine\\];.*;main.lockLedger;.* 10$", folded,
                                   G_REGEX_MULTILINE, 0));
    g_autofree char *speedscope = file_text("%s/a.speedscope", scratch),
                    *trace = file_text("%s/a.trace", scratch);
    json_decref(json_parse(speedscope));
    json_decref(json_parse(trace));
    assert_contains(speedscope, "main.lockLedger");
    assert_contains(trace, "[waiting for mutex main.ledger]");
    g_autoptr(Program) all = program_run("stackshot -p %d -n 1 --all-threads", target->pid);
    assert_contains(program_output(all), "GC sweep wait");

    SKIP_UNLESS_INSTALLED("chromium");
    g_autoptr(Program) pprof = program_run(
        "env -C %1$s GOCACHE=%1$s/cache go tool pprof -top -sample_index=goroutine a.pb.gz",
        scratch);
    assert_contains(program_output(pprof), "of 15 total");
    g_autoptr(Program) page =
        program_run("env NODE_PATH=$STACKSHOT_TARGETS/../page/node_modules node " SOURCE_DIR
                    "/tests/page/browse.js goroutines %s/a.html",
                    scratch);
    program_output(page);
}

TEST(a_goroutine_that_moves_is_never_shown_torn)
{
    SKIP_UNLESS_BUILT("goroutines-stripped");
    g_autoptr(Program) target = target_start("goroutines-stripped alternate 8");
    g_autoptr(Json) document = sample(target, "-n 300 -r 200");
    unsigned waiting = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (goroutine, snapshot, "coroutines") {
            if (!flag_at(goroutine, "complete")) {
                ck_assert_uint_eq(length_at(goroutine, "frames"), 0);
                continue;
            }
            bool is_left = frame_with(goroutine, "main.leftInner"),
                 is_right = frame_with(goroutine, "main.rightInner");
            assert_whole_stack(goroutine,
                               is_left    ? "main.leftInner < main.leftOuter < main.alternate"
                               : is_right ? "main.rightInner < main.rightOuter < main.alternate"
                                          : "");
            ck_assert(!frame_with(goroutine, is_left ? "chanrecv" : "chansend"));
            if (!json_is_object(json_at(goroutine, "wait")))
                continue;
            ck_assert_str_eq(text_at(goroutine, "wait.function"),
                             is_left ? "chan send" : "chan receive");
            waiting++;
        }
    }
    ck_assert_uint_gt(waiting, 100);
}

TEST(fifty_thousand_goroutines_are_counted_through_a_recording)
{
    SKIP_UNLESS_BUILT("goroutines-stripped");
    g_autoptr(Program) target = target_start("goroutines-stripped many 50000");
    AWAIT(count_threads_in(target->pid, "R") == 0);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) record =
        program_run("stackshot record -p %d -n 20 -r 100 -o %s/a.shot", target->pid, scratch);
    program_output(record);
    g_autoptr(Program) report = program_run("stackshot report %s/a.shot", scratch);
    assert_contains(program_output(report), "Goroutines at the end: 50,001");
    ck_assert_uint_eq(count_occurrences(report->out, "  12,500 goroutines, such as"), 4);
    assert_lacks(report->out, "Leak");
}

#define STOPPED "--stop all -n 150"

static const struct {
    const char *command, *options, *inner, *chain;
} switches[] = {
    {"goroutines-stripped grow", "-n 150", "runtime.copystack", "main.recurse < main.recurse"},
    {"goroutines grow", STOPPED, "runtime.copystack", "main.recurse < main.growStack"},
    {"goroutines-stripped callers", "-n 150", "runtime.systemstack",
     "main.logWithCaller < main.repeat"},
    {"goroutines callers", STOPPED, "runtime.systemstack", "main.logWithCaller < main.repeat"},
    {"goroutines-pie clock", "-n 150", "clock_gettime", "main.readClock < main.repeat"},
    {"goroutines clock", STOPPED, "clock_gettime", "main.readClock < main.repeat"},
    {"goroutines-stripped signal", "-n 600", "signal handler", "main.signalSelf < main.repeat"},
    {"goroutines-pie signal", "-n 600", "signal handler", "main.signalSelf < main.repeat"},
    {"mixed long", "-n 150", "grind", "main.compress < main.main"},
    {"mixed-stripped brief", "-n 150", "runtime.asmcgocall", "main.compress < main.main"},
    {"mixed-stripped brief", STOPPED, "runtime.asmcgocall", "main.compress < main.main"},
};

/* The first case has the least, since a sample near the end of a growth cannot be followed. */
TEST_EACH(time_on_the_system_stack_goes_to_the_go_line_that_asked, G_N_ELEMENTS(switches))
{
    SKIP_UNLESS_BUILT("mixed");
    SKIP_WITHOUT_PERF_EVENTS();
    g_autoptr(Program) target = target_start("%s", switches[_i].command);
    g_autofree char *options = g_strconcat("-r 500 ", switches[_i].options, NULL);
    g_autoptr(Json) document = sample(target, options);
    unsigned inside = 0, charged = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (thread, snapshot, "threads") {
            if (!frame_with(thread, switches[_i].inner) || frame_with(thread, "runtime.mstart") ||
                frame_with(thread, "runtime.mcall"))
                continue;
            g_autofree char *chain = chain_of(thread);
            inside++;
            charged += strstr(chain, switches[_i].chain) != NULL;
        }
    }
    ck_assert_uint_gt(inside, 10);
    ck_assert_msg(charged > inside * (_i == 0 ? 0.5 : 0.8), "%u of %u", charged, inside);
}

TEST_EACH(a_stack_goes_from_go_to_c_and_back, 3)
{
    static const struct {
        const char *mode, *pattern;
    } modes[] = {
        {"doze", "doze < .*main.innermost < main.goInner < .* < bounce < .*main.goInner < .* < "
                 "bounce < .*main.main"},
        {"spin", "main.innermost < main.goInner < .* < bounce < .*main.goInner < .* < bounce < "
                 ".*main.main"},
        {"visit", "doze < .*main.innermost < main.goInner < .* < bounce < visit < start_thread"},
    };
    SKIP_UNLESS_BUILT("mixed");
    g_autoptr(Program) target =
        target_start("env GODEBUG=asyncpreemptoff=1 mixed %s", modes[_i].mode);
    int64_t at_ready = cpu_time_ns(target->pid);
    AWAIT(_i == 1 ? cpu_time_ns(target->pid) > at_ready + 50000000
                  : count_threads_in(target->pid, "R") == 0);
    g_autoptr(Json) document = sample(target, "-n 20 -r 200");
    unsigned matches = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (thread, snapshot, "threads") {
            g_autofree char *chain = chain_of(thread);
            matches +=
                flag_at(thread, "complete") && g_regex_match_simple(modes[_i].pattern, chain, 0, 0);
        }
    }
    ck_assert_uint_ge(matches, _i == 1 ? 15 : 20);
}

TEST(a_core_has_the_stack_from_go_to_c_and_back)
{
    SKIP_UNLESS_BUILT("mixed-stripped");
    g_autoptr(Program) target = target_start("mixed-stripped doze");
    AWAIT(count_threads_in(target->pid, "R") == 0);
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(Program) save =
        program_run("gdb -nx -batch -readnever -p %d -ex 'gcore %s/core'", target->pid, scratch);
    program_output(save);
    g_autoptr(Program) run = program_run("stackshot core %s/core -f folded -a", scratch);
    ck_assert(g_regex_match_simple("^runtime.goexit;.*;main.main;.*;crosscall2;.*;crosscall2;.*;"
                                   "main.innermost;.*;runtime.asmcgocall;",
                                   program_output(run), G_REGEX_MULTILINE, 0));
}

TEST(a_deep_stack_in_a_system_call_is_whole)
{
    SKIP_UNLESS_BUILT("goroutines-stripped");
    g_autoptr(Program) target = target_start("goroutines-stripped deep");
    program_await_line(target, "deep");
    AWAIT(count_threads_in(target->pid, "R") == 0);
    g_autoptr(Program) run = program_run("stackshot -p %d -n 3 -r 100 -f folded -a", target->pid);
    ck_assert_uint_eq(count_occurrences(program_output(run), ";main.dozeBelow"), 10001);
    assert_contains(run->out, "main.start;main.dozeBelow");
}

TEST(an_unknown_version_has_threads_and_a_note)
{
    SKIP_UNLESS_BUILT("goroutines-stripped");
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *script =
        g_strdup_printf("LC_ALL=C sed \"s/go1\\.[12]/go1.9/g\" "
                        "$STACKSHOT_TARGETS/goroutines-stripped >%1$s/later && chmod +x %1$s/later",
                        scratch);
    ck_assert(try_shell(script));
    g_autoptr(Program) target = target_start("%s/later parked", scratch);
    g_autoptr(Program) run = program_run("stackshot -p %d -n 3 -r 50", target->pid);
    assert_contains(program_output(run), "The goroutines of later, built by go1.9");
    assert_contains(run->out, "runtime.futex");
    assert_lacks(run->out, "Goroutines at the end");
}
