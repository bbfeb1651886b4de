/*
 * stackshot top -p PID. The sampler records into a queue, and this thread replays that into a
 * profile of its own, so the two share nothing else.
 */
#include "output/top.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "profile/replay.h"
#include "target/clock.h"
#include "target/error.h"

#define REFRESH_NS (500 * NS_PER_MS)

enum {
    KEY_WAIT_MS = 50,
    REST_PER_REFRESH = 20,
    MOST_SAVES = 10000,
};

typedef struct {
    const Options *options;
    Sampler *sampler;
    GError *error;
    int has_finished;
    GAsyncQueue *lines;
    Profile *profile;
    Replay *replay;
    Report *report;
    Top *top;
    int64_t next_refresh;
} Live;

static bool enqueue(const char *text, size_t size, bool flush G_GNUC_UNUSED, void *queue)
{
    g_async_queue_push(queue, g_strndup(text, size));
    return true;
}

static void *sample(void *data)
{
    Live *live = data;
    Profile *profile =
        sampler_run(live->sampler, &live->error) ? sampler_finish(live->sampler, NULL) : NULL;
    g_clear_pointer(&profile, profile_free);
    g_atomic_int_set(&live->has_finished, true);
    return NULL;
}

static void show_anew(Live *live)
{
    int64_t start = clock_now();
    for (char *text; (text = g_async_queue_try_pop(live->lines)); g_free(text))
        for (char *rest = text, *line; (line = strsep(&rest, "\n")) && line[0];)
            g_free(replay_line(live->replay, line, strlen(line)));
    replay_settle(live->replay);
    Report *old = live->report;
    live->report = report_new(live->profile, live->options->report);
    top_show(live->top, live->report);
    g_clear_pointer(&old, report_free);
    bool is_empty = live->profile->snapshots->len == 0;
    live->next_refresh =
        start + MAX(is_empty ? 0 : REFRESH_NS, (clock_now() - start) * REST_PER_REFRESH);
}

/* Unless -o says where, it takes a name that no earlier recording has. */
static char *path_to_save(const Options *options)
{
    if (options->outputs->len > 0)
        return g_strdup(options->outputs->pdata[0]);
    char *path = g_strdup(DEFAULT_RECORDING);
    for (unsigned number = 2; number < MOST_SAVES && g_file_test(path, G_FILE_TEST_EXISTS);
         number++) {
        g_free(path);
        path = g_strdup_printf("stackshot-%u.shot", number);
    }
    return path;
}

static void save(Live *live)
{
    g_autofree char *path = path_to_save(live->options);
    g_autoptr(GError) error = NULL;
    const Format *format = live->options->format ? live->options->format : format_for_path(path);
    OutputFile output = {.path = path, .format = format ? format : &recording_format};
    if (output_file_open(&output, NULL, &error)) {
        if (output_file_begin(&output))
            output.format->write(live->report, style_for(output.file), output.file);
        output_file_end(&output, &error);
    }
    output_file_clear(&output);
    g_autofree char *message =
        error ? g_strdelimit(g_strdup(error->message), "\n", ' ')
              : g_strdup_printf("Saved %u snapshots to %s.", live->profile->snapshots->len, path);
    top_say(live->top, message);
}

static bool must_leave(int stop_fd)
{
    struct pollfd events[] = {{.fd = stop_fd, .events = POLLIN}, {.fd = STDIN_FILENO}};
    return poll(events, G_N_ELEMENTS(events), 0) > 0;
}

static void interact(Live *live, int stop_fd)
{
    bool has_said_end = false;
    for (TopRequest request = TOP_NOTHING; request != TOP_QUIT && !must_leave(stop_fd);
         request = top_read_keys(live->top, KEY_WAIT_MS)) {
        bool has_finished = g_atomic_int_get(&live->has_finished);
        if (request == TOP_RESET && !has_finished) {
            show_anew(live);
            replay_forget(live->replay);
            live->next_refresh = 0;
        }
        if (!top_is_paused(live->top) && !has_said_end &&
            (has_finished || clock_now() >= live->next_refresh)) {
            show_anew(live);
            has_said_end = has_finished;
            if (has_finished)
                top_say(live->top, "The process has ended. w saves what was seen, and q quits.");
        }
        if (request == TOP_SAVE && live->profile->snapshots->len > 0)
            save(live);
    }
}

static void watch(const Options *options, Target *target, Session *session, Top *top,
                  GError **error)
{
    g_autoptr(GAsyncQueue) lines = g_async_queue_new_full(g_free);
    session->sampling.sink = &(RecordingSink){enqueue, lines};
    g_autoptr(Sampler) sampler = sampler_new(target, &session->sampling);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Replay) replay = replay_new(profile);
    profile->pid = target->pid;
    Live live = {.options = options,
                 .sampler = sampler,
                 .lines = lines,
                 .profile = profile,
                 .replay = replay,
                 .top = top};
    GThread *thread = g_thread_try_new("top", sample, &live, error);
    if (!thread)
        return;
    interact(&live, session->signals.fd);
    kill(getpid(), SIGTERM);
    g_thread_join(thread);
    g_clear_pointer(&live.report, report_free);
    if (live.error)
        g_propagate_error(error, live.error);
}

int command_top(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_new(options->pid, options->children, &error);
    g_auto(Session) session;
    session_init(&session, options, NULL);
    Top *top = target && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? top_new() : NULL;
    if (top) {
        watch(options, target, &session, top, &error);
        top_free(top);
    } else if (target) {
        g_set_error(
            &error, TARGET_ERROR, TARGET_ERROR_FAILED,
            "top needs a terminal, and a terminfo entry for its TERM\nFor a report instead: "
            "stackshot -p %d -d 5",
            options->pid);
    }
    return exit_status(!error, error);
}
