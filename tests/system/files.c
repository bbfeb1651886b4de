/* Finding the right binary, debug file and source, and never a wrong one. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

static void shell(const char *directory, const char *commands)
{
    g_autoptr(Program) run =
        program_run("env -C %s T=$STACKSHOT_TARGETS sh -ec '%s'", directory, commands);
    program_output(run);
}

static const Json *worker_of(const Json *document)
{
    return thread_named(json_at(document, "snapshots.4"), "worker");
}

static const Json *spinner_of(const Json *document)
{
    return thread_named(json_at(document, "snapshots.0"), "spinner");
}

static void assert_has_lines(const Json *document)
{
    assert_whole_stack(spinner_of(document), "spin_leaf < inlined_step < middle");
    ck_assert_int_eq(number_at(spinner_of(document), "frames.0.line"),
                     marked_line("chain.c", "spin_leaf"));
}

static void assert_one_note(const Json *document, const char *part)
{
    g_autofree char *notes = json_dumps(json_at(document, "notes"), 0);
    ck_assert_msg(count_occurrences(notes, part) == 1, "%s: %s", part, notes);
}

static const struct {
    const char *path, *mode, *afterwards;
} fates[] = {
    {"plugin.so", "", "rm plugin.so"},
    {"plugin.so", "", "cp $T/second.so new; mv new plugin.so"},
    {"plugin.so", "memfd", "rm plugin.so"},
    {"plugin.so", "twice", "true"},
    {"plug\nin.so", "", "true"},
};

/* Without privileges a deleted library can be had only from memory, with its exported names. */
TEST_EACH(a_library_keeps_its_own_names_whatever_becomes_of_its_file, 2 * G_N_ELEMENTS(fates))
{
    bool as_root = is_root() && _i % 2;
    const char *as_user = is_root() && !as_root ? AS_NOBODY : "";
    g_autoptr(Scratch) directory = scratch_with_programs("loader");
    g_autofree char *copy = g_strdup_printf("cp $T/first.so \"%s\"", fates[_i / 2].path);
    shell(directory, copy);
    g_autoptr(Program) target = target_start("%1$s %2$s/loader '%2$s/%3$s' %4$s", as_user,
                                             directory, fates[_i / 2].path, fates[_i / 2].mode);
    shell(directory, fates[_i / 2].afterwards);
    g_autoptr(Program) run =
        program_run("%s %s/stackshot -p %d -n 5 -r 100 -f json", as_user, directory, target->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_whole_stack(worker_of(document), "plugin_run < in_plugin");
    ck_assert_ptr_null(frame_with(worker_of(document), "other_plugin_work"));
    if (as_root || _i / 2 > 2)
        ck_assert_int_gt(number_at(frame_with(worker_of(document), "plugin_work"), "line"), 0);
    else
        assert_one_note(document, "only its exported names");
}

TEST(a_deleted_program_keeps_its_lines)
{
    g_autoptr(Scratch) directory = scratch_with_programs("chain-gcc-O2");
    g_autoptr(Program) target = target_start("%s/chain-gcc-O2", directory);
    shell(directory, "cp $T/deadlock new; mv new chain-gcc-O2");
    g_autoptr(Json) document = sample(target, "-n 1");
    assert_has_lines(document);
}

#define STRIP_INTO_TREE                                                                            \
    "strip -o app $T/chain-gcc-O2; id=$(readelf -n app | sed -n \"s/.*Build ID: //p\"); "          \
    "d=tree/.build-id/$(echo $id | cut -c1-2); mkdir -p $d; "                                      \
    "objcopy --only-keep-debug $T/chain-gcc-O2 $d/$(echo $id | cut -c3-).debug; "

TEST(a_container_is_seen_through_its_own_files)
{
    SKIP_UNLESS(can_create_namespaces(), NO_NAMESPACES);
    g_autoptr(Scratch) directory = scratch_new();
    shell(directory, STRIP_INTO_TREE "cp $T/deadlock shown");
    g_autoptr(Program) outer =
        target_start("env -C %s unshare -p --mount-proc --kill-child sh -c 'mount --bind app "
                     "shown; mount --bind tree /usr/lib/debug; exec ./shown'",
                     directory);
    g_autofree char *children = file_text("/proc/%1$d/task/%1$d/children", outer->pid);
    g_autoptr(Json) document =
        sample(&(Program){.pid = (pid_t)g_ascii_strtoll(children, NULL, 10)}, "-n 1");
    assert_has_lines(document);
}

TEST(a_chroot_has_its_own_debug_files)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) directory = scratch_new();
    shell(directory,
          "mkdir -p usr/lib real/opt opt; ln -s /real usr/lib/debug; "
          "objcopy --only-keep-debug $T/first.so real/opt/plugin.debug; "
          "objcopy -S --add-gnu-debuglink=real/opt/plugin.debug $T/first.so opt/plugin.so");
    g_autoptr(Program) target = target_start("loader %1$s/opt/plugin.so chroot %1$s", directory);
    g_autoptr(Json) document = sample(target, "-n 5 -r 100");
    const Json *worker = json_at(document, "snapshots.4.threads.1");
    ck_assert_int_gt(number_at(frame_with(worker, "plugin_work"), "line"), 0);
}

TEST_EACH(a_debug_directory_may_be_a_tree_or_flat, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    shell(directory, STRIP_INTO_TREE "mkdir flat; cp $T/chain-gcc-O2 flat/app");
    g_autoptr(Program) target = target_start("%s/app", directory);
    g_autofree char *options =
        g_strdup_printf("-n 1 --debug-dir / --debug-dir %s/%s", directory, _i ? "flat" : "tree");
    g_autoptr(Json) document = sample(target, options);
    assert_has_lines(document);
}

static const char *const unusable[][2] = {
    {"cp $T/chain-debuglink app; objcopy --only-keep-debug $T/deadlock chain-debuglink.debug",
     "belongs to another build"},
    {"cp $T/chain-dwz app; mkfifo chain-dwz.shared", "chain-dwz.shared, which is missing"},
    {"gcc -D_GNU_SOURCE -O2 -g -gsplit-dwarf -c " SOURCE_DIR
     "/tests/targets/chain.c; gcc -o app chain.o; "
     "rm chain.dwo; mkfifo chain.dwo",
     "chain.dwo, which is missing"},
    {"echo rubbish >text; objcopy --update-section .debug_info=text $T/chain-gcc-O2 app",
     "damaged debug information"},
};

TEST_EACH(debug_information_that_cannot_be_used_gets_one_note, G_N_ELEMENTS(unusable))
{
    g_autoptr(Scratch) directory = scratch_new();
    shell(directory, unusable[_i][0]);
    g_autoptr(Program) target = target_start("%s/app", directory);
    g_autoptr(Json) document = sample(target, "-n 3 -r 100");
    assert_one_note(document, unusable[_i][1]);
    assert_whole_stack(spinner_of(document), _i ? "spin_leaf" : "? < ?");
}

/* Whether libelf can decompress chain-zstd, which depends on its version and how it was built. */
static bool libelf_has_zstd(void)
{
    g_autofree char *path = g_build_filename(g_getenv("STACKSHOT_TARGETS"), "chain-zstd", NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    ck_assert_ptr_nonnull(elf);
    bool decompressed = false;
    for (Elf_Scn *section = NULL; !decompressed && (section = elf_nextscn(elf, section));)
        decompressed = elf_compress(section, 0, 0) == 1;
    elf_end(elf);
    close(fd);
    return decompressed;
}

TEST(zstd_is_read_or_named_as_the_cause)
{
    g_autoptr(Program) target = target_start("chain-zstd");
    g_autoptr(Json) document = sample(target, "-n 1");
    if (libelf_has_zstd())
        assert_has_lines(document);
    else
        assert_one_note(document, "zstd, which");
}

static Json *sample_with_sources(const char *directory)
{
    g_autoptr(Program) target =
        target_start("%s %s/chain-gcc-O2", is_root() ? AS_NOBODY : "", directory);
    g_autofree char *options = g_strdup_printf(
        "-n 1 --source-map /none=/ --source-map " SOURCE_DIR "/tests/targets/=%s", directory);
    return sample(target, options);
}

TEST(mapped_sources_print_cleanly_however_they_were_saved)
{
    g_autoptr(Scratch) directory = scratch_with_programs("chain-gcc-O2");
    shell(directory,
          "LC_ALL=C sed \"s/ *for (;;) /\\tfor (;;)\\t/; s/at:spin_leaf/caf\\xe9/; "
          "s/$/\\r/\" " SOURCE_DIR "/tests/targets/chain.c >chain.c; touch -d tomorrow chain.c");
    g_autoptr(Json) document = sample_with_sources(directory);
    ck_assert_str_eq(text_at(spinner_of(document), "frames.0.source"),
                     "for (;;) spinning = true; /* caf\xef\xbf\xbd */");
    assert_one_note(document, "is newer than");
}

TEST_EACH(a_source_that_its_user_could_not_read_is_not_shown, 2)
{
    g_autoptr(Scratch) directory = scratch_with_programs("chain-gcc-O2");
    shell(directory,
          _i ? "mkfifo chain.c" : "install -m 0 " SOURCE_DIR "/tests/targets/chain.c chain.c");
    g_autoptr(Json) document = sample_with_sources(directory);
    assert_has_lines(document);
    ck_assert(json_is_null(json_at(spinner_of(document), "frames.0.source")));
}

/* Returns a socket that queues connections and never answers them. */
static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(bind(fd, &address, size) == 0 && listen(fd, 8) == 0 &&
              getsockname(fd, &address, &size) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

static Program *start_fetching(const char *directory, int port, pid_t pid, const char *options)
{
    return program_start(
        "env no_proxy=* DEBUGINFOD_URLS=http://127.0.0.1:%d DEBUGINFOD_CACHE_PATH=%s/cache "
        "stackshot -p %d -n 1 -f json %s",
        port, directory, pid, options);
}

/* Asks with elfutils' own client whether the server has indexed a file of `directory`/served. */
static bool is_served(const char *directory, int port, const char *name)
{
    g_autoptr(Program) client = program_run(
        "env no_proxy=* DEBUGINFOD_URLS=http://127.0.0.1:%1$d "
        "DEBUGINFOD_CACHE_PATH=$(mktemp -dp %2$s) debuginfod-find debuginfo %2$s/served/%3$s",
        port, directory, name);
    return client->status == 0;
}

TEST(debuginfod_gives_the_debug_file_and_its_shared_part)
{
    g_autoptr(Scratch) directory = scratch_new();
    shell(directory,
          "mkdir served; cp $T/chain-dwz $T/chain-dwz.shared served; strip -o app $T/chain-dwz");
    int port;
    close(listen_on_loopback(&port));
    g_autoptr(Program) server = program_start(
        "debuginfod -p %1$d -d %2$s/db -F %2$s/served >/dev/null 2>&1", port, directory);
    g_autoptr(Program) target = target_start("%s/app", directory);
    AWAIT(is_served(directory, port, "chain-dwz") &&
          is_served(directory, port, "chain-dwz.shared"));
    g_autoptr(Program) run = start_fetching(directory, port, target->pid, "");
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_has_lines(document);
}

TEST_EACH(a_stalled_debuginfod_ends_at_the_deadline_or_at_ctrl_c, 2)
{
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("chain-stripped");
    int port, listener = listen_on_loopback(&port);
    g_autoptr(Program) run = start_fetching(directory, port, target->pid,
                                            _i ? "--fetch-timeout 1h" : "--fetch-timeout 200ms");
    int connection = _i ? accept(listener, NULL, NULL) : -1;
    if (_i)
        kill(run->pid, SIGINT);
    g_autoptr(Json) document = json_parse(program_output(run));
    assert_one_note(document, _i ? "was interrupted" : "did not finish in 0.2 s");
    assert_whole_stack(spinner_of(document), "? < ?");
    close(connection);
    close(listener);
}

/* Returns the path at which the library would cache the file that `connection` asks for. */
static char *read_request(int connection, const char *directory)
{
    char request[4096] = "";
    for (size_t size = 0; !strstr(request, "\r\n\r\n"); size++)
        ck_assert(size < sizeof request - 1 && read(connection, request + size, 1) == 1);
    ck_assert(g_str_has_prefix(request, "GET /buildid/"));
    const char *name = request + strlen("GET /buildid/");
    return g_strdup_printf("%s/cache/%.*s", directory, (int)strcspn(name, " "), name);
}

/* Only some versions of elfutils cache a cancelled download as a miss, so the test does it too. */
TEST_EACH(a_cancelled_download_is_not_cached_as_missing_unlike_a_file_that_the_server_lacks, 2)
{
    static const char not_found[] = "HTTP/1.0 404 Not Found\r\nContent-Length: 0\r\n\r\n";
    g_autoptr(Scratch) directory = scratch_new();
    g_autoptr(Program) target = target_start("chain-stripped");
    int port, listener = listen_on_loopback(&port);
    g_autoptr(Program) run = start_fetching(directory, port, target->pid, "--fetch-timeout 1h");
    int connection = accept(listener, NULL, NULL);
    close(listener);
    g_autofree char *miss = read_request(connection, directory);
    ck_assert(g_file_set_contents(miss, "", 0, NULL));
    if (_i)
        ck_assert_int_eq(write(connection, not_found, strlen(not_found)), strlen(not_found));
    else
        kill(run->pid, SIGINT);
    program_output(run);
    ck_assert_int_eq(g_file_test(miss, G_FILE_TEST_EXISTS), _i);
    close(connection);
}

/* Goroutines are read, and their frames queued to be named, before the sampler's thread starts. */
TEST(a_recording_that_can_start_no_thread_fails_and_does_not_hang)
{
    SKIP_UNDER_YAMA();
    SKIP_UNLESS_BUILT("chain-go");
    const char *as_user = is_root() ? AS_NOBODY : "";
    g_autoptr(Scratch) directory = scratch_with_programs("chain-go");
    shell(directory, "mkdir -m 777 out");
    g_autoptr(Program) target = target_start("%s %s/chain-go", as_user, directory);
    g_autoptr(Program) run =
        program_run("%1$s prlimit --nproc=1 %2$s/stackshot record -p %3$d -n 3 -o %2$s/out/a.shot",
                    as_user, directory, target->pid);
    ck_assert_int_ne(run->status, 0);
    assert_contains(run->err, "ulimit -u");
}
