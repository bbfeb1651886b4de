/* stackshot heap -p PID */
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "sampler/heap_profile.h"

/* Half a census is of no use, so Ctrl-C ends stackshot at once, and that releases the process. */
static Profile *take_census(const Options *options, Target *target, GError **error)
{
    g_auto(Signals) signals;
    signals_take_over(&signals, true);
    signals_give_back(&signals);
    return heap_profile(target->processes->pdata[0], &options->symbols, error);
}

int command_heap(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_new(options->pid, false, &error);
    g_autoptr(Outputs) outputs = target ? outputs_open(options, stdout, &error) : NULL;
    g_autoptr(Profile) profile = outputs ? take_census(options, target, &error) : NULL;
    return exit_status(profile && outputs_write(outputs, profile), error);
}
