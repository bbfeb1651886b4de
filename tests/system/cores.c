/* Core files: the kernel's, gcore's and qemu's; whole, cut short and damaged. */
#include <signal.h>
#include <stdlib.h>

#include "support/document.h"
#include "support/suites.h"

static Json *read_core(const char *directory, const char *options)
{
    g_autoptr(Program) run = program_run("stackshot core %s/core -f json %s", directory, options);
    return json_parse(program_output(run));
}

/* A coredump_filter of 0 keeps the kernel's own dump of qemu small. */
static void dump_by_crashing(const char *directory, const char *command)
{
    g_autoptr(Program) target =
        target_start("env -C %s prlimit --core=unlimited %s", directory, command);
    bool is_emulated = g_str_has_prefix(command, "qemu");
    AWAIT(count_threads_in(target->pid, "S") >= 4U + is_emulated);
    g_autoptr(Program) filter =
        program_run("echo %s >/proc/%d/coredump_filter", is_emulated ? "0" : "0x33", target->pid);
    ck_assert_int_eq(program_wait(target), 128 + 11);
    g_autoptr(Program) move =
        program_run("sh -c 'cd %s; for f in %s; do mv $f dump; done; mv dump core'", directory,
                    is_emulated ? "qemu_*" : "core*");
    program_output(move);
}

static void dump_with_gcore(const char *directory, const char *command)
{
    g_autoptr(Program) target = target_start("%s", command);
    AWAIT(count_threads_in(target->pid, "S") == 4);
    g_autoptr(Program) dump =
        program_run("gdb -nx -batch -p %d -ex 'gcore %s/core'", target->pid, directory);
    program_output(dump);
    kill(target->pid, SIGKILL);
}

static void assert_deadlock(const Json *document, const char *path)
{
    const Json *finding = json_at(document, path);
    ck_assert_str_eq(text_at(finding, "kind"), "deadlock");
    assert_contains(text_at(finding, "text"), "mutex accounts");
    assert_contains(text_at(finding, "text"), "mutex orders");
    ck_assert_uint_eq(length_at(finding, "tids"), 2);
    FOR_EACH (thread, document, "snapshots.0.threads")
        assert_whole_stack(thread, "");
}

static void assert_crash(const Json *document)
{
    const Json *first = json_at(document, "snapshots.0.threads.0");
    assert_whole_stack(first, "store < crash");
    ck_assert_int_eq(number_at(document, "signal.tid"), number_at(first, "tid"));
    assert_contains(text_at(document, "signal.text"), "SIGSEGV");
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "crash");
    assert_deadlock(document, "findings.1");
}

TEST_EACH(a_kernel_core_has_its_signal_first_and_its_deadlock, 2)
{
    SKIP_UNLESS(kernel_dumps_here(), NO_CORE_FILES);
    g_autoptr(Scratch) directory = scratch_new();
    dump_by_crashing(directory, _i ? "crash-i386" : "crash");
    g_autoptr(Json) document = read_core(directory, "--args");
    assert_crash(document);
    ck_assert_int_eq(number_at(document, "findings.0.site.line"), marked_line("crash.c", "store"));
    ck_assert_str_eq(text_at(document, "snapshots.0.threads.0.frames.0.args.0.value"), "\"price\"");
    g_autoptr(Program) text = program_run("stackshot core %s/core", directory);
    assert_contains(program_output(text), "ended by SIGSEGV at address 0x10");
    ck_assert(strstr(text->out, "when it got SIGSEGV") < strstr(text->out, "waiting for mutex"));
}

TEST(a_stack_that_overflowed_is_still_read)
{
    SKIP_UNLESS(kernel_dumps_here(), NO_CORE_FILES);
    g_autoptr(Scratch) directory = scratch_new();
    dump_by_crashing(directory, "crash overflow");
    g_autoptr(Json) document = read_core(directory, "");
    assert_whole_stack(json_at(document, "snapshots.0.threads.0"), "recurse < recurse < crash");
}

TEST_EACH(gcore_gives_the_deadlock_and_no_signal, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    dump_with_gcore(directory, _i ? "crash-i386" : "crash");
    g_autoptr(Json) document = read_core(directory, "");
    assert_deadlock(document, "findings.0");
    ck_assert_int_eq(number_at(document, "findings.0.site.line"), marked_line("crash.c", "second"));
    ck_assert(json_is_null(json_at(document, "signal")));
}

#define ARM_ROOT "/usr/aarch64-linux-gnu"

TEST_EACH(an_aarch64_core_is_read_on_any_host, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    const char *program = _i ? "$STACKSHOT_TARGETS/crash-arm-bare" : "$STACKSHOT_TARGETS/crash-arm";
    g_autofree char *command =
        g_strconcat("qemu-aarch64 -cpu max,pauth-impdef=on -L " ARM_ROOT " ", program, NULL);
    dump_by_crashing(directory, command);
    g_autofree char *options = g_strconcat("--sysroot " ARM_ROOT " --exe ", program, NULL);
    g_autoptr(Json) document = read_core(directory, options);
    assert_crash(document);
    g_autoptr(Program) bare = program_run("stackshot core %s/core", directory);
    ck_assert_int_eq(bare->status, 1);
    assert_contains(bare->err, "--exe FILE");
}

TEST(a_wrong_executable_is_named_and_the_right_one_can_be_given)
{
    g_autoptr(Scratch) directory = scratch_with_programs("crash");
    g_autofree char *program = g_build_filename(directory, "crash", NULL);
    dump_with_gcore(directory, program);
    g_autoptr(Program) given =
        program_run("stackshot core %s/core --exe $STACKSHOT_TARGETS/deadlock", directory);
    ck_assert_int_eq(given->status, 1);
    assert_contains(given->err, "deadlock is the wrong executable");

    g_autoptr(Program) replace =
        program_run("cp --remove-destination $STACKSHOT_TARGETS/deadlock %s", program);
    g_autoptr(Json) replaced = read_core(directory, "");
    assert_contains(text_at(replaced, "notes.0"), "crash is the wrong file");
    FOR_EACH (thread, replaced, "snapshots.0.threads")
        ck_assert_ptr_null(frame_with(thread, "take_"));
    g_autoptr(Json) right = read_core(directory, "--exe $STACKSHOT_TARGETS/crash");
    assert_deadlock(right, "findings.0");
}

TEST(a_truncated_core_gives_what_it_has)
{
    SKIP_UNLESS(kernel_dumps_here(), NO_CORE_FILES);
    g_autoptr(Scratch) directory = scratch_new();
    dump_by_crashing(directory, "crash");
    g_autoptr(Program) cut = program_run("truncate -s 100K %s/core", directory);
    g_autoptr(Json) document = read_core(directory, "");
    assert_contains(text_at(document, "notes.0"), "truncated");
    ck_assert_str_eq(text_at(document, "snapshots.0.threads.0.frames.0.function"), "store");
    assert_contains(text_at(document, "snapshots.0.threads.0.incomplete_reason"),
                    "not in the core");
}

TEST_EACH(what_is_no_core_gets_its_cause, 5)
{
    static const char *const cases[][2] = {
        {"echo text >core", "is not a core file"},
        {"echo text | gzip >core", "is compressed"},
        {"cp /bin/true core", "is a program"},
        {"mkfifo core", "not a regular file"},
        {"true", "No such file"},
    };
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) run =
        program_run("sh -c 'cd %s && %s && stackshot core core'", directory, cases[_i][0]);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, cases[_i][1]);
}

static void write_damaged(GRand *random, GBytes *original, const char *path, size_t first,
                          size_t end)
{
    size_t size = g_bytes_get_size(original);
    g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(original, NULL), size);
    for (int count = 1 << g_rand_int_range(random, 1, 9); count > 0; count--) {
        size_t at = (size_t)g_rand_int_range(random, (int)first, (int)MIN(end, size));
        bytes[at] = g_rand_boolean(random) ? 0xff : (uint8_t)g_rand_int(random);
    }
    size -= g_rand_int_range(random, 0, 10) ? 0 : (size_t)g_rand_int_range(random, 0, (int)size);
    ck_assert(g_file_set_contents(path, (const char *)bytes, (gssize)size, NULL));
}

/* Case 0 damages the core's headers, 1 its notes and 2 its stacks, and 3 the program. */
TEST_EACH(damaged_files_give_a_message_or_a_partial_stack, 4)
{
    g_autoptr(Scratch) directory = scratch_with_programs("crash");
    dump_with_gcore(directory, "crash");
    g_autofree char *path = g_build_filename(directory, _i == 3 ? "crash" : "core", NULL);
    char *contents;
    size_t size;
    ck_assert(g_file_get_contents(path, &contents, &size, NULL));
    g_autoptr(GBytes) original = g_bytes_new_take(contents, size);
    size_t firsts[] = {0, size - 48 * 1024, 0, 1024}, ends[] = {2048, size, size, size};
    g_autoptr(GRand) random = g_rand_new_with_seed((uint32_t)_i);
    int rounds = fuzz_rounds(40), reports = 0;
    for (int round = 0; round < rounds; round++) {
        write_damaged(random, original, path, firsts[_i], ends[_i]);
        g_autoptr(Program) run = program_run(
            "stackshot core %1$s/core --exe %1$s/crash --args -o /dev/null -o %1$s/a.json",
            directory);
        ck_assert_msg((run->status == 0 && !run->err[0]) ||
                          (run->status == 1 && g_str_has_prefix(run->err, "stackshot: ")),
                      "round %d: status %d: %.2000s", round, run->status, run->err);
        reports += run->status == 0;
    }
    ck_assert_int_gt(reports, 0);
}
