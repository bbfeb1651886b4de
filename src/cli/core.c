/* stackshot core CORE */
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "sampler/core_profile.h"

static Profile *read_core(const Options *options, GError **error)
{
    g_auto(Signals) signals;
    signals_block(&signals, true);
    if (!debuginfod_is_wanted())
        signals_unblock(&signals);
    FetchOptions fetch = {options->fetch_timeout_ns, signals.fd, progress_show_fetch};
    Profile *profile = core_profile(&options->core, &options->symbols, &fetch, error);
    signals_unblock(&signals);
    progress_clear();
    return profile;
}

int command_core(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Outputs) outputs = outputs_open(options, stdout, &error);
    g_autoptr(Profile) profile = outputs ? read_core(options, &error) : NULL;
    return exit_status(profile && outputs_write(outputs, profile), error);
}
