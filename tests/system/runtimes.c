/* Mono, stripped Go, and perf maps. */
#include <sys/syscall.h>
#include <unistd.h>

#include "runtimes/perf_map/code_map.h"
#include "support/document.h"
#include "support/suites.h"

#define WITHOUT_DEBUG_FILES "unshare -m sh -c 'mount -t tmpfs none /usr/lib/debug; exec \"$@\"' -"

enum {
    JITDUMP_HEADER_SIZE = 40,
};

static Program *start_mono(const char *mode)
{
    return target_start("mono --optimize=-inline $STACKSHOT_TARGETS/managed.exe %s", mode);
}

static Json *sample_mono(const char *mode, bool is_stripped, const char *options)
{
    const char *prefix = is_stripped ? WITHOUT_DEBUG_FILES : "";
    g_autoptr(Program) target =
        target_start("%s mono $STACKSHOT_TARGETS/managed.exe %s", prefix, mode);
    g_autoptr(Program) run =
        program_run("%s stackshot -f json -p %d %s", prefix, target->pid, options);
    return json_parse(program_output(run));
}

TEST(a_managed_chain_is_exact_through_recursion_and_finally)
{
    g_autoptr(Program) target = start_mono("chain");
    AWAIT(find_thread(target->pid, "event") && count_threads_in(target->pid, "R") == 1);
    g_autoptr(Json) document = sample(target, "-n 10 -r 50");
    const Json *snapshot = json_at(document, "snapshots.9");
#define RECURSE " < Shop.Outer.Inner<int>:Recurse(int)"
    assert_whole_stack(thread_named(snapshot, "spinner"),
                       "Shop.Program:Spin<long>(int[,,]) < Shop.Program:Spin() < "
                       "Shop.Outer.Inner<int>:Guard(string)" RECURSE RECURSE RECURSE RECURSE
                       " < Shop.Program:<Begin>");
    assert_whole_stack(thread_named(snapshot, "event"),
                       "System.Threading.WaitHandle:WaitOne() < Shop.Program:<Rest>");
    assert_whole_stack(thread_named(snapshot, "event"), "(wrapper runtime-invoke) ");
    ck_assert_str_eq(text_at(thread_named(snapshot, "sleep"), "wait.kind"), "sleep");
    ck_assert_str_eq(text_at(thread_named(snapshot, "join"), "wait.kind"), "join");
    FOR_EACH (thread, snapshot, "threads")
        assert_whole_stack(thread, "");
}

TEST_EACH(a_monitor_deadlock_is_found, 2)
{
    SKIP_UNLESS(!_i || can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Json) document = sample_mono("deadlock", _i, "-n 10");
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "deadlock");
    assert_contains(text_at(document, "findings.0.text"),
                    "one, in Shop.Program:TakeBoth(object,object,Barrier), waits for monitor");
    ck_assert_uint_eq(length_at(document, "findings.0.tids"), 2);
}

TEST_EACH(collections_are_marked_and_blamed_on_the_allocation, 2)
{
    SKIP_UNLESS(!_i || can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Json) document = sample_mono("churn", _i, "-d 2 --show all");
    unsigned marked = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        bool is_marked = json_is_string(json_at(snapshot, "collection"));
        marked += is_marked;
        if (!_i && frame_with(thread_named(snapshot, "churn"), "collect_nursery"))
            ck_assert(is_marked);
    }
    ck_assert_uint_gt(marked, 20);
    FOR_EACH (finding, document, "findings")
        assert_lacks(text_at(finding, "text"), "Sleep");
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "gc");
    assert_contains(text_at(document, "findings.0.text"), "set off by Shop.Program:Churn()");
    ck_assert_int_eq(strstr(text_at(document, "findings.0.text"), " young and ") != NULL, !_i);
}

TEST(a_program_that_mostly_waits_leads_with_its_real_cost)
{
    g_autoptr(Program) target = start_mono("async");
    g_autoptr(Json) document = sample(target, "-d 3 -r 300 --show 0");
    assert_contains(text_at(document, "findings.0.text"), "Shop.Program:FillIndex()");
}

TEST(nearly_every_stack_of_a_compile_reaches_its_root)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Json) document =
        sample_run("-r 1000 --show all -- mcs -nowarn:414,649 -out:%s/a.exe " SOURCE_DIR
                   "/tests/targets/Managed.cs",
                   directory);
    unsigned all = 0, whole = 0, managed = 0;
    FOR_EACH (snapshot, document, "snapshots") {
        FOR_EACH (thread, snapshot, "threads") {

            all++;
            whole += flag_at(thread, "complete");
            managed += frame_with(thread, "Mono.CSharp.Driver:Main") != NULL;
        }
    }
    ck_assert_uint_gt(managed, 20);
    ck_assert_msg(whole >= 0.99 * all, "%u of %u", whole, all);
}

static const Json *thread_in(const Json *document, const char *function)
{
    FOR_EACH (thread, document, "snapshots.4.threads")
        if (frame_with(thread, function))
            return thread;
    ck_abort_msg("no thread is in %s", function);
    return NULL;
}

static void assert_recursion(const Json *thread, const char *name, const char *native)
{
    g_autofree char *chain = chain_of(thread);
    assert_whole_stack(thread, native);
    ck_assert_msg(count_occurrences(chain, name) == 21, "%s", chain);
}

static void remove_perf_map(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", pid);
    unlink(path);
}

/* The copy of node lacks one of its exports. */
TEST_EACH(an_unknown_node_has_names_from_a_map_or_a_jitdump_and_a_hint_without, 5)
{
    static const char *const flags[] = {"--perf-basic-prof", "--perf-prof", "--no-perf-prof",
                                        "--perf-prof --perf-basic-prof",
                                        "--perf-prof --perf-basic-prof"};
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) copy =
        program_run("sh -ec 'cd %s; for file in $(which node) $(ldd $(which node) | grep -o "
                    "/.*libnode[^\\ ]*); do sed s/v8dbg_TaggedSize/v8dbg_UnknownSiz/g $file "
                    ">${file##*/}; done; chmod +x node'",
                    directory);
    program_output(copy);
    g_autoptr(Program) target = target_start(
        "env -C %s LD_LIBRARY_PATH=. ./node %s --interpreted-frames-native-stack " SOURCE_DIR
        "/tests/targets/recurse.js",
        directory, flags[_i]);
    /* With the jitdump cut back to its header, only the map has the code. */
    g_autofree char *dump = g_strdup_printf("%s/jit-%d.dump", directory, target->pid);
    ck_assert(_i < 4 || truncate(dump, JITDUMP_HEADER_SIZE) == 0);
    g_autoptr(Json) document = sample(target, "-n 5");
    remove_perf_map(target->pid);
    assert_contains(text_at(document, "notes.0"), "is not Node 18");
    if (_i == 2)
        assert_contains(text_at(document, "notes.1"), "--perf-basic-prof");
    else
        assert_recursion(thread_in(document, "recurse "), "recurse /", "node::Start");
}

/* The copy of the VM lacks one of its exports. */
TEST(an_unknown_jvm_says_so_and_has_names_from_its_map)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) copy = program_run(
        "sh -ec 'cd %s; home=$(dirname $(realpath $(which java)))/..; cp -Rs $(realpath $home)/lib "
        "$(realpath $home)/conf .; mkdir bin; cp $home/bin/java bin; "
        "sed -i s/gHotSpotVMStructs/gHotSpotVMUnknown/g lib/server/libjvm.so; cp "
        "--remove-destination $home/lib/libjli.so lib'",
        directory);
    program_output(copy);
    g_autoptr(Program) target =
        target_start("%s/bin/java -XX:+PreserveFramePointer -Xcomp -XX:CompileCommand=quiet "
                     "-XX:CompileCommand=compileonly,Recurse::* -XX:-Inline "
                     "-cp $STACKSHOT_TARGETS Recurse",
                     directory);
    g_autoptr(Json) bare = sample(target, "-n 1");
    g_autofree char *advice = g_strdup_printf("jcmd %d Compiler.perfmap", target->pid);
    assert_contains(text_at(bare, "notes.0"), "is not HotSpot 8, 11");
    assert_contains(text_at(bare, "notes.0"), advice);
    g_autoptr(Program) dump = program_run("jcmd %d Compiler.perfmap", target->pid);
    g_autoptr(Json) document = sample(target, "-n 5 -r 50");
    remove_perf_map(target->pid);
    assert_recursion(thread_in(document, "Recurse.spin"), "Recurse.recurse(", "JavaMain");
}

TEST(the_trampolines_of_python_are_crossed)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Program) probe = program_run("test -x $STACKSHOT_TARGETS/python/bin/python3");
    SKIP_UNLESS(probe->status == 0, "Python 3.12 is not installed");
    g_autoptr(Program) target = target_start(
        "$STACKSHOT_TARGETS/python/bin/python3 -X perf " SOURCE_DIR "/tests/targets/recurse.py");
    g_autoptr(Json) document = sample(target, "-n 5 -r 50");
    remove_perf_map(target->pid);
    assert_recursion(thread_in(document, "py::spin"), "py::recurse:", "Py_BytesMain");
}

TEST_EACH(stripped_go_has_names_and_lines, 3)
{
    static const char *const builds[] = {"chain-go-stripped", "chain-go-cgo", "chain-go-cgo-pie"};
    g_autoptr(Program) target = start_spinning_go(builds[_i]);
    g_autoptr(Json) document = sample(target, "-n 5");
    const Json *thread = thread_in(document, "main.middle");
    assert_whole_stack(
        thread,
        "main.(*till).spin_leaf < main.inlined_step < main.middle < main.main < runtime.main");
    ck_assert_int_eq(number_at(frame_with(thread, "inlined_step"), "line"),
                     marked_line("chain.go", "inlined_step"));
    ck_assert_int_eq(number_at(frame_with(thread, "main.middle"), "line"),
                     marked_line("chain.go", "middle"));
    ck_assert_int_eq(number_at(frame_with(thread, "spin_leaf"), "line"),
                     marked_line("chain.go", "spin_leaf"));
    FOR_EACH (note, document, "notes")
        assert_lacks(json_string_value(note), "no debug information");
}

static const struct {
    const char *afterwards, *chain, *note;
} maps[] = {
    {"true", "spin < newest < main", NULL},
    {"touch -d yesterday $f", "spin < ?", "is older than the process"},
    {"chown 12345 $f", "spin < ?", "belongs to another user"},
};

TEST_EACH(a_map_is_trusted_only_if_it_is_the_processs_own, G_N_ELEMENTS(maps))
{
    SKIP_UNLESS(_i < 2 || is_root(), "needs root");
    g_autoptr(Program) target = target_start("jit");
    g_autofree char *address = program_read_line(target);
    g_autoptr(Program) write = program_run("sh -c 'f=/tmp/perf-%1$d.map; printf \"%2$s 40 "
                                           "old\\n0x%2$s 0xb newest\\n%2$s b torn\" >$f; %3$s'",
                                           target->pid, address, maps[_i].afterwards);
    g_autoptr(Json) document = sample(target, "-n 5 -r 50");
    remove_perf_map(target->pid);
    g_autofree char *chain = chain_of(json_at(document, "snapshots.4.threads.0"));
    assert_contains(chain, maps[_i].chain);
    if (maps[_i].note)
        assert_contains(text_at(document, "notes.0"), maps[_i].note);
}

TEST(mono_is_known_under_any_name)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) copy = program_run("cp /usr/bin/mono-sgen %s/shop", directory);
    g_autoptr(Program) target = target_start("env MONO_PATH=/usr/lib/mono/4.5 MONO_CFG_DIR=/etc "
                                             "%s/shop $STACKSHOT_TARGETS/managed.exe chain",
                                             directory);
    g_autoptr(Json) document = sample(target, "-n 5 -r 50");
    assert_whole_stack(thread_in(document, ":Guard(string)"), ":Recurse(int)");
}

TEST(a_map_has_one_name_for_every_tier_and_tells_a_library_not_by_its_parameters)
{
    static const char text[] =
        "10 8 void Shop.add(int, java.lang.String)\n20 8 int java.util.Map.size()\n"
        "30 8 JS:o*open a.js:1\n40 8 JS:o+open a.js:1\n50 8 JS:open a.js:1\n"
        "60 8 void [a] P::Add(int[])[QuickJitted]\n70 8 void [a] "
        "P::Add(int[])[OptimizedTier1OSR]\n";
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GPtrArray) list = managed_code_list_new();
    g_autoptr(FileView) files = file_view_new(getpid());
    RuntimeHost host = {
        .profile = profile, .process = &(Process){.files = files}, .code_list = list};
    CodeMap map = code_map_new(&host);
    code_map_read_perf_map(&map, (Bytes){(const uint8_t *)text, strlen(text), 0});
    ck_assert_str_eq(code_map_find(&map, 0x10)->module, JIT_CODE);
    ck_assert_str_eq(code_map_find(&map, 0x20)->module, JIT_LIBRARY);
    for (uint64_t address = 0x30; address <= 0x70; address += 0x10)
        ck_assert_str_eq(code_map_find(&map, address)->name,
                         address < 0x60 ? "open a.js:1" : "void [a] P::Add(int[])");
    code_map_clear(&map);
}

TEST_EACH(the_wait_of_dotnet_for_a_debugger_is_idle_unlike_that_for_another_fifo, 2)
{
    SKIP_UNDER_YAMA();
    g_autoptr(Scratch) directory = scratch_new();
    const char *name = _i ? "orders" : "clr-debug-pipe-1-2-in";
    g_autoptr(Program) target =
        target_start("sh -c 'cd %s; mkfifo %s; echo ready; read line <%s'", directory, name, name);
    AWAIT(is_asleep_in(target->pid, SYS_openat));
    g_autoptr(Json) document = sample(target, "-n 1 -a");
    ck_assert_str_eq(text_at(document, "snapshots.0.threads.0.wait.kind"), _i ? "file" : "event");
}

TEST(an_unknown_build_of_mono_gets_a_note_and_no_names)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) copy = program_run("cp $STACKSHOT_TARGETS/jit %s/mono", directory);
    g_autoptr(Program) target = target_start("%s/mono", directory);
    g_autoptr(Json) document = sample(target, "-n 5 -r 50");
    assert_contains(text_at(document, "notes.0"), "not laid out as expected");
    assert_contains(text_at(document, "notes.1"), "--jitmap");
}

static const uint8_t jitdump[] = "DTiJ\1\0\0\0\x28\0\0\0\x3e\0\0\0\0\0\0\0\1\0\0\0"
                                 "0123456789abcdef"
                                 "\2\0\0\0\x35\0\0\0"
                                 "01234567"
                                 "\0\x10\0\0\0\0\0\0"
                                 "\1\0\0\0\0\0\0\0"
                                 "\4\x10\0\0\0\0\0\0"
                                 "\7\0\0\0\0\0\0\0"
                                 "a.js\0"
                                 "\0\0\0\0\x3d\0\0\0"
                                 "01234567"
                                 "pid tid "
                                 "\0\x10\0\0\0\0\0\0"
                                 "\0\x10\0\0\0\0\0\0"
                                 "\x20\0\0\0\0\0\0\0"
                                 "index..."
                                 "work";

TEST_EACH(both_readers_take_any_bytes, 2)
{
    static const uint8_t map_text[] = "1000 20 work\n1010 100 later\n2000 8 JS:*third a.js:1\n";
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GPtrArray) list = managed_code_list_new();
    g_autoptr(FileView) files = file_view_new(getpid());
    RuntimeHost host = {
        .profile = profile, .process = &(Process){.files = files}, .code_list = list};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < fuzz_rounds(20000); round++) {
        size_t size = _i ? sizeof jitdump : sizeof map_text;
        g_autofree uint8_t *bytes = g_memdup2(_i ? jitdump : map_text, size);
        for (int count = round % 8; count > 0; count--)
            bytes[g_rand_int_range(random, 0, (int)size)] = (uint8_t)g_rand_int(random);
        CodeMap map = code_map_new(&host);
        size_t used =
            (_i ? code_map_read_jitdump : code_map_read_perf_map)(&map, (Bytes){bytes, size, 0});
        const ManagedCode *code = code_map_find(&map, 0x1014);
        if (used > size || (code && (code->range.start > 0x1014 || code->range.end <= 0x1014)))
            ck_abort_msg("round %d", round);
        if (round == 0)
            ck_assert(code && g_str_equal(code->name, _i ? "work" : "later") &&
                      (!_i || g_array_index(code->lines, CodeLine, 0).line == 7));
        code_map_clear(&map);
    }
}
