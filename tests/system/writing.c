/* Replacing a file, when that goes well and when space, memory or patience runs out. */
#include <signal.h>

#include "cli/signals.h"
#include "support/document.h"
#include "support/suites.h"

/* Returns what the script prints. It starts beside "in", and "old.folded" that holds "good". */
static char *output_of(const char *prefix, const char *script)
{
    g_autoptr(Scratch) directory = scratch_with_programs("chain-gcc-O2");
    g_autoptr(Program) run = program_run(
        "env -C %1$s %2$s sh -c 'mkdir d; cd d; echo main\\;work 5 >in; echo good >old.folded; "
        "PATH=%1$s:$PATH; exec 2>&1; %3$s'",
        directory, prefix, script);
    return g_strdup(program_output(run));
}

#define REPORT "stackshot report in -f folded -o "
#define STACKS "main;work 5\n"

static const char *const replacements[][2] = {
    {"chmod 640 old.folded; " REPORT "old.folded; stat -c %a old.folded; cat old.folded; ls -A",
     "640\n" STACKS "in\nold.folded\n"},
    {"umask 027; " REPORT "new; stat -c %a new", "640\n"},
    {"ln -s old.folded link; " REPORT "link; readlink link; cat old.folded", "old.folded\n" STACKS},
    {"ln -s new link; " REPORT "link; readlink link; cat new", "new\n" STACKS},
    {"seq 99 >long; ln long other; " REPORT "long; cat other", STACKS},
    {"mkfifo pipe; " REPORT "pipe & cat pipe; wait; test -p pipe", STACKS},
    {"mkdir a b; cp old.folded a; cp old.folded b; mkfifo pipe; stackshot report pipe -o "
     "a/old.folded & "
     "exec 3>pipe; mv a moved; ln -s b a; cat in >&3; exec 3>&-; wait; cat b/old.folded "
     "moved/old.folded",
     "good\n" STACKS},
    {REPORT "/dev/null; test -c /dev/null", ""},
    {"{ " REPORT "/dev/stdout; echo more; } >>log; cat log", STACKS "more\n"},
    {"stackshot report in -f recording -o old.folded; stat -c %a old.folded", "600\n"},
};

TEST_EACH(a_file_is_replaced_and_stays_what_it_was, G_N_ELEMENTS(replacements))
{
    g_autofree char *output = output_of("", replacements[_i][0]);
    ck_assert_str_eq(output, replacements[_i][1]);
}

TEST(a_replaced_file_keeps_its_owner)
{
    SKIP_UNLESS_ROOT();
    g_autofree char *output =
        output_of("", "chown 12:34 old.folded; " REPORT "old.folded; stat -c %u:%g old.folded");
    ck_assert_str_eq(output, "12:34\n");
}

TEST(a_file_in_a_directory_that_is_not_writable_is_replaced_in_place)
{
    g_autofree char *script = g_strdup_printf("chmod 666 old.folded in; chmod 555 .; %s" REPORT
                                              "old.folded; chmod 755 .; cat old.folded",
                                              is_root() ? AS_NOBODY : "");
    g_autofree char *output = output_of("", script);
    ck_assert_str_eq(output, STACKS);
}

TEST_EACH(a_write_past_the_size_limit_changes_nothing, 2)
{
    g_autofree char *script = g_strdup_printf(
        "prlimit --fsize=2000 stackshot report in -f html -o %s; echo $?; cat old.folded; ls -A",
        _i ? "new" : "old.folded");
    g_autofree char *output = output_of("", script);
    assert_contains(output, "(ulimit -f)");
    assert_contains(output, "\n1\ngood\nin\nold.folded\n");
}

/* With a second link the file is overwritten in place, and the draft fits but its copy does not. */
TEST_EACH(a_full_disk_changes_nothing, 2)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autofree char *script = g_strdup_printf(
        "stackshot report in -o page.html; mkdir m; size=$(stat -c %%s page.html); "
        "mount -t tmpfs -o size=$((size * %d / 2)) none m; cp old.folded m; %s m/old.folded "
        "m/other; "
        "stackshot report in -f html -o m/old.folded; echo $?; cat m/old.folded; ls -A m",
        _i ? 3 : 1, _i ? "ln" : "cp");
    g_autofree char *output = output_of("unshare -m", script);
    assert_contains(output, "No space left");
    assert_contains(output, "\n1\ngood\nold.folded\nother\n");
}

/* The input is a FIFO, which stackshot opens after its outputs. */
TEST_EACH(a_signal_leaves_old_files_and_no_new_ones, 2)
{
    g_autofree char *script = g_strdup_printf(
        "mkfifo pipe; stackshot report pipe -o old.folded -o new.html & exec 3>pipe; kill -%d $!; "
        "wait $! 2>/dev/null; cat old.folded; ls -A",
        _i ? SIGKILL : SIGTERM);
    g_autofree char *output = output_of("", script);
    ck_assert_msg(g_str_has_suffix(output, "good\nin\nold.folded\npipe\n"), "%s", output);
}

/* AddressSanitizer cannot start under such a limit, and ends the process itself if malloc fails. */
#ifndef __SANITIZE_ADDRESS__
TEST_EACH(running_out_of_memory_is_explained_and_changes_nothing, 3)
{
    g_autofree char *script = g_strdup_printf(
        "seq -f \"main;f%%.0f 1\" 300000 >in; prlimit --data=%d000000 stackshot report in -f json "
        "-o old.folded; echo $?; cat old.folded",
        20 * (_i + 1));
    g_autofree char *output = output_of("", script);
    g_autofree char *expected =
        g_strdup_printf("stackshot: out of memory: ulimit -d allows %d MB\n  Raise that limit, or "
                        "give fewer or shorter recordings.\n1\ngood\n",
                        20 * (_i + 1));
    ck_assert_str_eq(output, expected);
}

TEST(a_cgroups_limit_is_found_before_it_is_reached)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autofree char *output = output_of(
        "unshare -m", "seq -f \"main;f%.0f 1\" 300000 >in; mkdir -p groups/memory; cd groups; "
                      "echo 20000000 | tee memory.max memory/memory.limit_in_bytes "
                      ">memory/memory.memsw.limit_in_bytes; "
                      "echo 0 >memory.swap.max; cd ..; mount --bind groups /sys/fs/cgroup; "
                      "stackshot report in; echo $?");
    ck_assert_str_eq(output,
                     "stackshot: out of memory: the memory limit of its cgroup leaves 19 MB\n"
                     "  Raise that limit, or give fewer or shorter recordings.\n1\n");
}
#endif

/* timeout(1) sends one to its child and one to its group. */
TEST(a_repeated_sigterm_still_gives_the_report)
{
    Signals signals;
    signals_block(&signals, false);
    ck_assert_int_eq(raise(SIGTERM), 0);
    signals_expect_repeat();
    signals_unblock(&signals);
    ck_assert_int_eq(raise(SIGTERM), 0); /* without the above, this would end the test */
    signals_clear(&signals);
}
