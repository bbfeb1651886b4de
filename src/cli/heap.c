/* stackshot heap -p PID */
#include "base/error.h"
#include "cli/commands.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "heap/heap_profile.h"

enum {
    MAX_CANDIDATES = 10,
};

static bool check_one_process(const Target *target, GError **error)
{
    const GPtrArray *processes = target->processes;
    if (processes->len == 1)
        return true;
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(processes->len, (unsigned)MAX_CANDIDATES); i++) {
        const Process *process = processes->pdata[i];
        ProcStat stat = {.name = "?"};
        procfs_read_stat(process->pid, &stat);
        g_string_append_printf(list, "%s%d (%s)", i ? ", " : "", process->pid, stat.name);
    }
    g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                "heap reads one process, and %u were selected\nChoose one with -p: %s%s",
                processes->len, list->str, processes->len > MAX_CANDIDATES ? ", ..." : "");
    return false;
}

/* Half a heap snapshot is useless, so Ctrl-C ends stackshot at once, which releases the process. */
static Profile *take_heap_snapshot(const Options *options, Target *target, GError **error)
{
    g_auto(Signals) signals;
    signals_block(&signals, true);
    signals_unblock(&signals);
    Profile *profile =
        heap_profile(target->processes->pdata[0], options->stop_mode, &options->symbols, error);
    if (profile && target->skipped->len > 0)
        profile_add_note(profile, "Some of the target was left out: %s.",
                         (const char *)target->skipped->pdata[0]);
    return profile;
}

int command_heap(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = open_target(options, &error);
    g_autoptr(Outputs) outputs =
        target && check_one_process(target, &error) ? outputs_open(options, stdout, &error) : NULL;
    g_autoptr(Profile) profile = outputs ? take_heap_snapshot(options, target, &error) : NULL;
    return exit_status(profile && outputs_write(outputs, profile), error);
}
