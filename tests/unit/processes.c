/* Telling processes apart: brief command lines, groups of like workers, and the odd one out. */
#include "analysis/descriptions.h"
#include "analysis/process_groups.h"
#include "analysis/views.h"
#include "unit/finding_checks.h"

static const struct {
    const char *commands[4], *briefs;
} families[] = {
    {{"cc1 -quiet src/a.c -dumpbase a.c -o /tmp/cc1.s",
      "cc1 -quiet src/b.c -dumpbase b.c -o /tmp/cc2.s"},
     "src/a.c|src/b.c"},
    {{"cc -O1 -c a.c", "cc -O2 -c a.c"}, "-O1|-O2"},
    {{"app -v --shard 1 --of 2", "app -v --shard 2 --of 2"}, "--shard 1|--shard 2"},
    {{"app -x 1 -y 2", "app -x 2 -y 1"}, "-x 1 -y 2|-x 2 -y 1"},
    {{"app run", "app run extra"}, "|extra"},
    {{"/bin/sleep 30"}, "30"},
    {{"cc /home/someone/projects/a-rather-long-name/src/lib/a.c"},
     "…/projects/a-rather-long-name/src/lib/a.c"},
    {{"postgres: app shop UPDATE waiting"}, "app shop UPDATE waiting"},
    {{"postgres: app shop idle", "postgres: app shop idle in transaction"},
     "idle|idle in transaction"},
    {{"postgres: app shop idle", "postgres: checkpointer", "postgres -D data"},
     "app shop idle|checkpointer|-D data"},
    {{"", " "}, "|"},
};

TEST_EACH(a_command_line_is_cut_to_what_differs, G_N_ELEMENTS(families))
{
    g_autoptr(GPtrArray) siblings = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *text = families[_i].commands; *text; text++)
        g_ptr_array_add(siblings, g_memdup2(&(CommandLine){.text = *text}, sizeof(CommandLine)));
    g_autoptr(GPtrArray) briefs = commands_shorten(siblings);
    g_ptr_array_add(briefs, NULL);
    g_autofree char *all = g_strjoinv("|", (char **)briefs->pdata);
    ck_assert_str_eq(all, families[_i].briefs);
}

static void add_child(ProfileBuilder *builder, pid_t pid, const char *program, const char *command,
                      unsigned start)
{
    add_process(builder, pid, program);
    set_command(builder, command);
    add_thread(builder, pid, program, .start = start);
}

/* As "201 cc1 [a.c] 300 ms", with ! after an odd one. */
static const char *groups_as_text(ProfileBuilder *builder)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) groups = report_process_groups(build_report(builder));
    for (unsigned i = 0; i < groups->len; i++) {
        const ProcessGroup *group = groups->pdata[i];
        g_autofree char *name = describe_process_group(group);
        append_item(text, ", ", "%s %d ms%s", name, (int)(group->seen / NS_PER_MS),
                    group->oddity ? "!" : "");
    }
    return keep_text(text);
}

TEST(a_build_says_how_long_each_file_took)
{
    g_autoptr(ProfileBuilder) build = builder_new(ORIGIN_LAUNCHED);
    add_child(build, 201, "cc1", "cc1 -O2 a.c", 0);
    add_span(build, 30, "parse");
    add_child(build, 202, "cc1", "cc1 -O2 b.c", 10);
    add_span(build, 50, "parse");
    add_child(build, 201, "cc1", "cc1 -O2 c.c", 40); /* the ID is used again */
    add_span(build, 20, "parse");
    ck_assert_str_eq(groups_as_text(build),
                     "202 cc1 [b.c] 500 ms, 201 cc1 [a.c] 300 ms, 201 cc1 [c.c] 200 ms");
}

static void add_idle_workers(ProfileBuilder *builder, int count)
{
    for (pid_t pid = 201; pid < 201 + count; pid++) {
        add_child(builder, pid, "nginx", "nginx: worker", 0);
        add_span(builder, 2, "serve");
        add_span(builder, 18, "wait_for_events", .wait = "poll");
    }
    add_child(builder, 210, "nginx", "nginx: worker", 0);
}

TEST(healthy_workers_are_one_group_even_if_one_is_busier)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_idle_workers(app, 3);
    add_span(app, 12, "serve");
    add_span(app, 8, "wait_for_events", .wait = "poll");
    ck_assert_str_eq(groups_as_text(app), "4 × nginx [worker] 200 ms");
}

TEST(a_spinning_worker_is_the_odd_one_out)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_idle_workers(app, 3);
    add_span(app, 20, "match regex.c:7");
    ck_assert_str_eq(groups_as_text(app), "210 nginx [worker] 200 ms!, 3 × nginx [worker] 200 ms");
    g_autoptr(GPtrArray) groups = report_process_groups(build_report(app));
    ck_assert_str_eq(((ProcessGroup *)groups->pdata[0])->oddity,
                     "Process 210 is unlike the 3 others with its command line: only it was "
                     "running most of the time. It was most often in match, regex.c:7.");
}

TEST(so_is_a_blocked_one)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_idle_workers(app, 2);
    add_span(app, 20, "log log.c:3", .wait = "file_lock");
    ck_assert_str_eq(groups_as_text(app), "2 × nginx [worker] 200 ms, 210 nginx [worker] 200 ms!");
}

TEST(of_two_workers_neither_is_odd)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_idle_workers(app, 1);
    add_span(app, 20, "match regex.c:7");
    ck_assert_str_eq(groups_as_text(app), "2 × nginx [worker] 200 ms");
}

TEST(the_view_by_process_adds_up_a_processs_threads)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    app->options.by = BY_PROCESS;
    add_child(app, 201, "app", "app --shard 1", 0);
    add_span(app, 10, "work work.c:3");
    add_thread(app, 202, "helper");
    add_span(app, 5, "help");
    add_child(app, 203, "app", "app --shard 2", 0);
    add_span(app, 10, "rest", .wait = "poll");
    g_autoptr(GPtrArray) views = report_views(build_report(app));
    const GPtrArray *rows = ((View *)views->pdata[0])->rows;
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        const ViewRow *row = rows->pdata[i];
        append_item(text, "; ", "%s %d %s", row->label, (int)row->total.samples, row->place);
    }
    ck_assert_str_eq(keep_text(text),
                     "201 app [--shard 1] 15 work, work.c:3; 203 app [--shard 2] 0 idle");
}

TEST(a_thread_is_named_by_the_title_of_that_moment)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_child(app, 201, "postgres", "postgres: app shop idle", 0);
    add_span(app, 1, "read_command", .wait = "poll");
    add_span(app, 1, "update", .command = "postgres: app shop UPDATE");
    const Thread *thread = build_profile(app)->threads->pdata[0];
    g_autofree char *before = describe_thread(thread, thread_sample_at(thread, 0));
    g_autofree char *after = describe_thread(thread, thread_sample_at(thread, 1));
    ck_assert_str_eq(before, "201 postgres [idle]");
    ck_assert_str_eq(after, "201 postgres [UPDATE]");
}

TEST(a_lone_process_is_named_without_its_arguments)
{
    g_autoptr(ProfileBuilder) app = builder_new(ORIGIN_ATTACHED);
    add_child(app, APP_PID, "app", "app --fast", 0);
    add_span(app, 1, "main");
    ck_assert_str_eq(groups_as_text(app), "100 app 10 ms");
}
