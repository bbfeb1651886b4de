/* stackshot top -p PID */
#include "output/top.h"

#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/live_profile.h"
#include "cli/out_of_memory.h"
#include "cli/output_file.h"
#include "cli/session.h"
#include "cli/terminal.h"

#define REFRESH_NS (500 * NS_PER_MS)

enum {
    KEY_WAIT_MS = 50,
    REST_PER_REFRESH = 20,
    MAX_SAVES = 10000,
};

typedef struct {
    const Options *options;
    const Session *session;
    LiveProfile *source;
    const Profile *profile; /* the source's */
    Report *report;
    Top *top;
    bool has_ended;
    int64_t next_refresh;
} Live;

static void refresh_view(Live *live)
{
    int64_t start = clock_now();
    live->profile = live_profile_update(live->source);
    Report *old = live->report;
    live->report = report_new(live->profile, live->options->report);
    top_show(live->top, live->report);
    g_clear_pointer(&old, report_free);
    bool is_empty = live->profile->snapshots->len == 0;
    live->next_refresh =
        start + MAX(is_empty ? 0 : REFRESH_NS, (clock_now() - start) * REST_PER_REFRESH);
}

/* Returns the path given with -o, or else a name that no earlier recording has. */
static char *path_to_save(const Options *options)
{
    if (options->outputs->len > 0)
        return g_strdup(options->outputs->pdata[0]);
    char *path = g_strdup(DEFAULT_RECORDING);
    for (unsigned number = 2; number < MAX_SAVES && g_file_test(path, G_FILE_TEST_EXISTS);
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
    top_set_message(live->top, message);
}

static bool should_quit(int stop_fd)
{
    struct pollfd events[] = {{.fd = stop_fd, .events = POLLIN}, {.fd = STDIN_FILENO}};
    return poll(events, G_N_ELEMENTS(events), 0) > 0;
}

/* Replaces a full profile with an empty one. False if the target cannot be sampled again. */
static bool start_again(Live *live)
{
    Target *target = open_target(live->options, NULL);
    LiveProfile *next = target ? live_profile_start(target, &live->session->sampling, NULL) : NULL;
    if (!next)
        return false;
    LiveProfile *full = live->source;
    live->source = next;
    refresh_view(live);
    live_profile_end(full, NULL);
    malloc_trim(0);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *message =
        g_date_time_format(now, "The totals began again at %T, to bound memory. q quits.");
    top_set_message(live->top, message);
    return true;
}

static void keep_up(Live *live)
{
    LiveState state = live_profile_state(live->source);
    if (state == LIVE_FULL && start_again(live))
        return;
    live->has_ended = state != LIVE_SAMPLING;
    if (live->has_ended || clock_now() >= live->next_refresh)
        refresh_view(live);
    if (live->has_ended)
        top_set_message(live->top, "The process has ended. w saves what was seen, and q quits.");
}

static void interact(Live *live)
{
    for (TopRequest request = TOP_NOTHING;
         request != TOP_QUIT && !should_quit(live->session->signals.fd);
         request = top_read_keys(live->top, KEY_WAIT_MS)) {
        if (request == TOP_RESET && live_profile_state(live->source) == LIVE_SAMPLING) {
            live_profile_reset(live->source);
            refresh_view(live);
        }
        if (!top_is_paused(live->top) && !live->has_ended)
            keep_up(live);
        if (request == TOP_SAVE && live->profile->snapshots->len > 0)
            save(live);
    }
}

/* Takes ownership of `target`. */
static void run_live_view(const Options *options, Target *target, const Session *session, Top *top,
                          GError **error)
{
    Live live = {.options = options,
                 .session = session,
                 .top = top,
                 .source = live_profile_start(target, &session->sampling, error)};
    if (!live.source)
        return;
    refresh_view(&live);
    interact(&live);
    kill(getpid(), SIGTERM); /* it is blocked, and ends sampling through the session's stop_fd */
    g_clear_pointer(&live.report, report_free);
    live_profile_end(live.source, error);
}

int command_top(const Options *options)
{
    out_of_memory_save_terminal();
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = open_target(options, &error);
    g_auto(Session) session;
    session_init(&session, options, NULL);
    Top *top = target && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? top_new() : NULL;
    if (top) {
        run_live_view(options, g_steal_pointer(&target), &session, top, &error);
        top_free(top);
    } else if (target) {
        g_set_error(
            &error, TARGET_ERROR, TARGET_ERROR_FAILED,
            "top needs a terminal, and a terminfo entry for its TERM\nFor a report instead: "
            "stackshot -p %d -d 5",
            target->pid);
    }
    return exit_status(!error, error);
}
