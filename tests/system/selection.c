/* Choosing processes by ID, name, unit, cgroup and port. Each test has names and ports of its own.
 */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/document.h"
#include "support/suites.h"

static Json *sample_selected(const char *format, ...) G_GNUC_PRINTF(1, 2);
static Json *sample_selected(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *options = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(Program) run = program_run("stackshot -f json --show all %s", options);
    return json_parse(program_output(run));
}

/* `pids` ends with 0. */
static void assert_processes(const Json *document, const pid_t *pids)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH (snapshot, document, "snapshots")
        FOR_EACH (thread, snapshot, "threads")
            g_hash_table_add(seen, GINT_TO_POINTER(number_at(thread, "pid")));
    ck_assert_int_eq(number_at(document, "pid"), pids[0]);
    for (; *pids; pids++)
        ck_assert_msg(g_hash_table_remove(seen, GINT_TO_POINTER(*pids)), "%d is missing", *pids);
    ck_assert_uint_eq(g_hash_table_size(seen), 0);
}

#define ASSERT_PROCESSES(document, ...) assert_processes(document, (pid_t[]){__VA_ARGS__, 0})

static long read_number(Program *program)
{
    g_autofree char *line = program_read_line(program);
    return strtol(line, NULL, 10);
}

/* Makes a link to a target, whose name no other process has. The caller frees the name. */
static char *link_as(const Scratch *scratch, const char *target, const char *suffix)
{
    char *name = g_strdup_printf("own%d%s", getpid(), suffix);
    g_autoptr(Program) link =
        program_run("ln -s $STACKSHOT_TARGETS/%s '%s/%s'", target, scratch, name);
    program_output(link);
    return name;
}

/* stackshot keeps /proc/PID/task open for each process that it samples or watches. */
static bool has_found(const Program *stackshot, pid_t pid)
{
    g_autoptr(Program) list = program_run("ls -l /proc/%d/fd", stackshot->pid);
    g_autofree char *link = g_strdup_printf("/proc/%d/task\n", pid);
    return strstr(list->out, link);
}

static Json *end_sampling(Program *run)
{
    await_sampling(run);
    kill(run->pid, SIGTERM);
    return json_parse(program_output(run));
}

static const char *const lists[] = {"-p %d,%d", "-p %d -p %d", "-p '%d %d'", "-p %1$d,%2$d,%1$d"};

TEST_EACH(a_list_of_ids_gives_one_report, G_N_ELEMENTS(lists))
{
    g_autoptr(Program) older = target_start("service");
    g_autoptr(Program) newer = target_start("deadlock ring");
    g_autofree char *list = g_strdup_printf(lists[_i], newer->pid, older->pid);
    g_autoptr(Json) document = sample_selected("%s -n 2", list);
    ASSERT_PROCESSES(document, newer->pid, older->pid);
}

TEST(a_cycle_of_waits_is_followed_across_the_processes)
{
    g_autoptr(Program) parent = target_start("deadlock processes");
    g_autoptr(GArray) children = list_children(parent->pid);
    pid_t first = g_array_index(children, pid_t, 0), second = g_array_index(children, pid_t, 1);
    AWAIT(is_asleep_in(first, SYS_futex) && is_asleep_in(second, SYS_futex));
    g_autoptr(Json) document = sample_selected("-p %d,%d --no-children", first, second);
    ck_assert_str_eq(text_at(document, "findings.0.kind"), "deadlock");
}

TEST(sampling_lasts_until_the_last_process_has_ended)
{
    g_autoptr(Program) first = target_start("service");
    g_autoptr(Program) second = target_start("service");
    g_autoptr(Program) run =
        program_start("stackshot -f json --show all -r 100 -p %d,%d", first->pid, second->pid);
    await_sampling(run);
    kill(first->pid, SIGKILL);
    program_wait(first);
    await_sampling(run);
    kill(second->pid, SIGKILL);
    g_autoptr(Json) document = json_parse(program_output(run));
    ASSERT_PROCESSES(document, first->pid, second->pid);
    assert_contains(run->out, "The last process ended");
}

TEST(the_cpu_time_of_a_process_that_ends_stays_in_the_sum)
{
    g_autoptr(Program) busy = target_start("chain-gcc-O2");
    g_autoptr(Program) idle = target_start("service");
    g_autoptr(Program) run = program_start("stackshot -r 100 -p %d,%d", busy->pid, idle->pid);
    await_sampling(run);
    int64_t before = cpu_time_ns(busy->pid);
    AWAIT(cpu_time_ns(busy->pid) > before + 1000000000);
    kill(busy->pid, SIGKILL);
    program_wait(busy);
    await_sampling(run);
    kill(run->pid, SIGTERM);
    ck_assert_double_gt(g_ascii_strtod(strchr(program_output(run), '\n'), NULL), 0.01);
}

TEST(a_process_that_cannot_be_sampled_is_left_out_with_a_note)
{
    g_autoptr(Program) traced = target_start("service");
    g_autoptr(Program) untraced = target_start("service");
    ck_assert_int_eq(ptrace(PTRACE_SEIZE, traced->pid, NULL, NULL), 0);
    g_autoptr(Program) run =
        program_run("stackshot -f json -n 1 -p %d,4194304,%d", traced->pid, untraced->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ASSERT_PROCESSES(document, untraced->pid);
    assert_contains(run->out, "is already traced");
    assert_contains(run->out, "there is no process 4194304");

    g_autoptr(Program) none = program_run("stackshot -p %d,4194304", traced->pid);
    ck_assert_int_eq(none->status, 1);
    assert_contains(none->err, "detach");
}

TEST(another_users_process_is_left_out_and_its_port_asks_for_sudo)
{
    SKIP_UNLESS_ROOT();
    g_autoptr(Scratch) scratch = scratch_with_programs("service");
    g_autoptr(Program) roots = target_start("%s/service", scratch);
    g_autoptr(Program) own = target_start(AS_NOBODY "%s/service", scratch);
    g_autoptr(Program) run =
        program_run(AS_NOBODY "%s/stackshot -f json -n 1 -p %d,%d", scratch, roots->pid, own->pid);
    g_autoptr(Json) document = json_parse(program_output(run));
    ASSERT_PROCESSES(document, own->pid);
    assert_contains(run->out, "belongs to another user");

    g_autoptr(Program) by_port =
        program_run(AS_NOBODY "%s/stackshot --port %ld", scratch, read_number(roots));
    ck_assert_int_eq(by_port->status, 1);
    assert_contains(by_port->err, "sudo stackshot --port");
}

/* The kernel keeps 15 bytes of a name, so the last pair differs only in what it drops. */
static const char *const suffixes[][2] = {
    {"", "x"}, {" a b", " a c"}, {"-long-named-1", "-long-named-2"}};

TEST_EACH(a_name_selects_every_process_of_just_that_name, G_N_ELEMENTS(suffixes))
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *name = link_as(scratch, "service", suffixes[_i][0]);
    g_autofree char *other_name = link_as(scratch, "service", suffixes[_i][1]);
    g_autoptr(Program) first = target_start("'%s/%s'", scratch, name);
    g_autoptr(Program) other = target_start("'%s/%s'", scratch, other_name);
    g_autoptr(Program) second = target_start("'%s/%s'", scratch, name);
    g_autoptr(Json) document = sample_selected("-n 1 -p '%s'", name);
    ASSERT_PROCESSES(document, first->pid, second->pid);
    g_autoptr(Json) mixed = sample_selected("-n 1 -p '%d,%s'", other->pid, name);
    ASSERT_PROCESSES(mixed, other->pid, first->pid, second->pid);
}

TEST(an_executable_is_known_by_its_path_even_once_it_is_deleted)
{
    g_autoptr(Scratch) scratch = scratch_with_programs("service");
    g_autofree char *path = g_build_filename(scratch, "service", NULL);
    g_autoptr(Program) target = target_start("%s", path);
    ck_assert_int_eq(g_unlink(path), 0);
    g_autoptr(Json) document = sample_selected("-n 1 -p %s", path);
    ASSERT_PROCESSES(document, target->pid);
}

TEST(a_name_never_selects_stackshot_and_no_match_offers_near_names)
{
    g_autoptr(Scratch) scratch = scratch_with_programs("");
    g_autofree char *near = link_as(scratch, "service", "d");
    g_autoptr(Program) target = target_start("%s/%s", scratch, near);
    g_autoptr(Program) run = program_run(
        "sh -c 'cd %1$s; mv stackshot own%2$d; exec ./own%2$d -p own%2$d'", scratch, getpid());
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "no process is named");
    assert_contains(strchr(run->err, '\n'), near);
}

TEST(heap_takes_a_name_of_one_process_and_lists_several)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *name = link_as(scratch, "service", "");
    g_autoptr(Program) first = target_start("%s/%s", scratch, name);
    g_autoptr(Program) one = program_run("stackshot heap -p %s", name);
    assert_contains(program_output(one), "paused for");
    g_autoptr(Program) second = target_start("%s/%s", scratch, name);
    g_autoptr(Program) two = program_run("stackshot heap -p %s", name);
    g_autofree char *both = g_strdup_printf("%d (%s), %d", first->pid, name, second->pid);
    ck_assert_int_eq(two->status, 1);
    assert_contains(two->err, both);
}

static const char *const loopbacks[] = {"127.0.0.1", "::1"};

TEST_EACH(a_port_selects_the_listener_and_its_backends_but_not_the_client, G_N_ELEMENTS(loopbacks))
{
    SKIP_UNLESS(_i == 0 || try_shell("grep -q lo /proc/net/if_inet6"), "IPv6 is turned off");
    g_autoptr(Program) server = target_start("service %s", loopbacks[_i]);
    long port = read_number(server);
    g_autoptr(Program) client =
        program_start("bash -c 'exec 3<>/dev/tcp/%s/%ld; read'", loopbacks[_i], port);
    pid_t backend = (pid_t)read_number(server);
    g_autoptr(Json) document = sample_selected("-n 1 --port %ld", port);
    ASSERT_PROCESSES(document, server->pid, backend);

    kill(server->pid, SIGKILL);
    program_wait(server);
    g_autoptr(Program) run = program_run("stackshot --port %ld", port);
    ck_assert_int_eq(run->status, 1);
    assert_contains(run->err, "nothing listens on port");
}

TEST(record_takes_a_port_and_a_name_together)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *name = link_as(scratch, "service", "");
    g_autoptr(Program) server = target_start("service");
    g_autoptr(Program) named = target_start("%s/%s", scratch, name);
    g_autoptr(Program) record = program_run("stackshot record -n 1 --port %ld -p %s -o %s/a.shot",
                                            read_number(server), name, scratch);
    program_output(record);
    g_autoptr(Program) report = program_run("stackshot report -a -f json %s/a.shot", scratch);
    g_autoptr(Json) document = json_parse(program_output(report));
    ASSERT_PROCESSES(document, server->pid, named->pid);
}

/* A service's cgroup, in a slice of its own, where systemd would put it. */
typedef struct {
    char *name, *directory;
} Unit;

static const char *unit_hierarchy(void)
{
    static const char *const roots[] = {"/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified",
                                        "/sys/fs/cgroup"};
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *path = g_build_filename(roots[i], "cgroup.procs", NULL);
        if (access(path, W_OK) == 0)
            return roots[i];
    }
    return NULL;
}

#define SKIP_WITHOUT_CGROUPS() SKIP_UNLESS(unit_hierarchy(), "cgroups cannot be created here")

static Unit unit_new(void)
{
    char *name = g_strdup_printf("own%d", getpid());
    return (Unit){name, g_strdup_printf("%1$s/%2$s.slice/%2$s.service", unit_hierarchy(), name)};
}

/* Its processes must have ended. */
static void unit_remove(const Unit *unit)
{
    program_free(
        program_run("find %s/%s.slice -depth -type d -delete", unit_hierarchy(), unit->name));
}

static void unit_clear(Unit *unit)
{
    unit_remove(unit);
    g_free(unit->name);
    g_free(unit->directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unit, unit_clear)

static Program *start_in(const Unit *unit, const char *below, const char *command)
{
    return target_start(
        "sh -c 'mkdir -p %1$s/%2$s && echo $$ >%1$s/%2$s/cgroup.procs && exec %3$s'",
        unit->directory, below, command);
}

TEST_EACH(a_unit_or_cgroup_takes_in_those_that_join_and_outlives_its_first, 2)
{
    SKIP_WITHOUT_CGROUPS();
    g_auto(Unit) unit = unit_new();
    g_autoptr(Program) first = start_in(&unit, "main", "service");
    g_autoptr(Program) run =
        program_start("stackshot -f json --show all -r 100 %s %s", _i ? "--cgroup" : "--unit",
                      _i ? unit.directory : unit.name);
    await_sampling(run);
    g_autoptr(Program) outsider = target_start("service");
    g_autoptr(Program) second = start_in(&unit, "workers/1", "service");
    AWAIT(has_found(run, second->pid));
    kill(first->pid, SIGKILL);
    g_autoptr(Json) document = end_sampling(run);
    ASSERT_PROCESSES(document, first->pid, second->pid);
}

static void assert_watch_sees_a_hang(Program *watch, const Program *target)
{
    AWAIT(has_found(watch, target->pid));
    kill(target->pid, SIGSTOP);
    g_autofree char *line = program_read_line(watch);
    g_autoptr(Json) entry = json_parse(line);
    ck_assert_str_eq(text_at(entry, "kind"), "hang");
    ck_assert_int_eq(number_at(entry, "pid"), target->pid);
}

/* Before its loop, it opens and closes the processes once to check them. */
static void await_watching(const Program *watch)
{
    AWAIT(status_number(watch->pid, "voluntary_ctxt_switches") > 8);
}

static void end_and_await_absence(const Program *watch, Program *target)
{
    await_watching(watch);
    kill(target->pid, SIGKILL);
    program_wait(target);
    AWAIT(!has_found(watch, target->pid));
}

TEST_EACH(watch_follows_a_name_or_a_port_through_a_restart, 2)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *name = link_as(scratch, "service", "");
    g_autoptr(Program) old = target_start("%s/%s", scratch, name);
    g_autofree char *port = program_read_line(old);
    g_autoptr(Program) watch =
        program_start("stackshot watch -f json %s %s", _i ? "--port" : "-p", _i ? port : name);
    end_and_await_absence(watch, old);
    g_autoptr(Program) restarted = target_start("%s/%s 127.0.0.1 %s", scratch, name, port);
    assert_watch_sees_a_hang(watch, restarted);
}

TEST(watch_follows_a_unit_whose_cgroup_is_made_anew)
{
    SKIP_WITHOUT_CGROUPS();
    g_auto(Unit) unit = unit_new();
    g_autoptr(Program) old = start_in(&unit, "", "service");
    g_autoptr(Program) watch = program_start("stackshot watch -f json --unit %s", unit.name);
    end_and_await_absence(watch, old);
    unit_remove(&unit);
    g_autoptr(Program) restarted = start_in(&unit, "", "service");
    assert_watch_sees_a_hang(watch, restarted);
}

TEST(watch_looks_at_every_selected_process)
{
    g_autoptr(Program) first = target_start("service");
    g_autoptr(Program) second = target_start("service");
    g_autoptr(Program) watch =
        program_start("stackshot watch -f json -p %d,%d", first->pid, second->pid);
    await_watching(watch);
    assert_watch_sees_a_hang(watch, second);
}
