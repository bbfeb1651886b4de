/* stackshot watch -p PID */
#include "watch/watch.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/text.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "process/listing.h"

enum {
    BYTES_PER_MB = 1000000,
};

static GArray *find_processes(void *data)
{
    const Options *options = data;
    GArray *pids = selection_list(options->selection);
    if (options->children) {
        listing_add_descendants(pids);
        listing_keep_live(pids);
    }
    return pids;
}

static void tell(const char *message)
{
    g_autofree char *line = g_strdelimit(g_strdup(message), "\n", ' '), *safe = printable(line);
    fprintf(stderr, "stackshot: %s\n", safe);
}

static bool prepare_directory(const char *path, GError **error)
{
    if (!path || (g_mkdir_with_parents(path, S_IRWXU) == 0 && access(path, W_OK | X_OK) == 0))
        return true;
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "cannot keep recordings in %s: %s\nGive --save a directory that you may write to.",
                path, g_strerror(errno));
    return false;
}

int command_watch(const Options *options)
{
    g_autoptr(GError) error = NULL;
    Target *target = open_target(options, &error);
    if (!target)
        return exit_status(false, error);
    for (unsigned i = 0; i < target->skipped->len; i++) {
        g_autofree char *message =
            g_strdup_printf("Left out: %s.", (const char *)target->skipped->pdata[i]);
        tell(message);
    }
    target_free(target);
    if (!prepare_directory(options->save_directory, &error))
        return exit_status(false, error);
    g_auto(Session) session;
    session_init(&session, options, NULL);
    WatchOptions watch = {
        .sampling = session.sampling,
        .report = options->report,
        .journal = {stdout, options->format == &json_format, style_for(stdout),
                    options->save_directory, (int64_t)options->save_limit_mb * BYTES_PER_MB, 0},
        .find_processes = find_processes,
        .may_return = selection_may_grow(options->selection),
        .tell = tell,
        .data = (void *)options,
    };
    watch_run(&watch);
    return finish_printing();
}
