/* stackshot report FILE..., and stackshot diff BEFORE AFTER */
#include <signal.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/out_of_memory.h"
#include "cli/outputs.h"
#include "cli/terminal.h"
#include "profile/load.h"

/* Each way of running out becomes an error that can be explained. */
static void prepare(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    out_of_memory_expect_from_files();
}

/* `paths` ends with NULL. */
static Profile *load(const Options *options, const char *const *paths, GError **error)
{
    g_autoptr(Profile) profile = profile_new();
    profile->without_commands = options->symbols.without_commands;
    for (; *paths; paths++)
        if (!profile_load(profile, *paths, error))
            return NULL;
    return g_steal_pointer(&profile);
}

int command_report(const Options *options)
{
    g_autoptr(GError) error = NULL;
    prepare();
    const char *const *paths = options->files[0] ? (const char *const *)options->files
                                                 : (const char *[]){DEFAULT_RECORDING, NULL};
    g_autoptr(Outputs) outputs = outputs_open(options, stdout, &error);
    g_autoptr(Profile) profile = outputs ? load(options, paths, &error) : NULL;
    return exit_status(profile && outputs_write(outputs, profile), error);
}

static Report *report_on(const Options *options, Profile *profile)
{
    for (unsigned i = 0; i < profile->notes->len; i++)
        if (strstr(profile->notes->pdata[i], LOAD_CUT_SHORT))
            print_error(&(GError){.message = profile->notes->pdata[i]});
    filter_apply_time_window(&options->report.filter, profile);
    return report_new(profile, options->report);
}

int command_diff(const Options *options)
{
    g_autoptr(GError) error = NULL;
    prepare();
    g_autoptr(Outputs) outputs = outputs_open(options, stdout, &error);
    g_autoptr(Profile) first =
        outputs ? load(options, (const char *[]){options->files[0], NULL}, &error) : NULL;
    g_autoptr(Profile) second =
        first ? load(options, (const char *[]){options->files[1], NULL}, &error) : NULL;
    if (!second)
        return exit_status(false, error);
    if (!difference_is_possible(first, second)) {
        g_set_error(&error, LOAD_ERROR, 0,
                    "%s and %s do not measure the same thing\n"
                    "Compare time with time, allocations with allocations, or two heap snapshots.",
                    options->files[0], options->files[1]);
        return exit_status(false, error);
    }
    g_autoptr(Report) before = report_on(options, first);
    g_autoptr(Report) after = report_on(options, second);
    g_autoptr(Difference) difference = difference_new(before, after);
    return exit_status(outputs_write_difference(outputs, difference), NULL);
}
