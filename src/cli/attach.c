/* stackshot -p PID */
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "target/error.h"

static void show_progress(unsigned snapshots, int64_t elapsed_ns, void *data)
{
    const Options *options = data;
    g_autofree char *of_samples = g_strdup_printf(" of %u", options->plan.samples);
    g_autofree char *of_time =
        g_strdup_printf(" of %g", (double)options->plan.duration_ns / NS_PER_SECOND);
    progress_show("Sampling %d: %u%s snapshots, %.1f%s s. Ctrl-C ends it and reports.",
                  options->pid, snapshots, options->plan.samples ? of_samples : "",
                  (double)elapsed_ns / NS_PER_SECOND, options->plan.duration_ns ? of_time : "");
}

static bool check_profile(Profile *profile, GError **error)
{
    if (profile->target_ended && profile->snapshots->len == 0) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d ended before the first snapshot\n"
                    "To sample it from its start: stackshot run -- PROGRAM",
                    profile->pid);
        return false;
    }
    if (profile->target_ended)
        profile_add_note(profile, "The process ended after %.2f s, and sampling with it.",
                         (double)profile->duration_ns / NS_PER_SECOND);
    return true;
}

/* Returns whether a report was written. */
static bool sample_and_report(const Options *options, Target *target, Outputs *outputs,
                              GError **error)
{
    g_auto(Signals) signals;
    signals_take_over(&signals);
    SamplerOptions sampling = {options->plan,
                               options->stop_mode,
                               &options->symbols,
                               signals.fd,
                               progress_is_wanted() ? show_progress : NULL,
                               (void *)options};
    g_autoptr(Sampler) sampler = sampler_new(target, &sampling);
    bool sampled = sampler_run(sampler, error);
    signals_forget(&signals);
    if (!debuginfod_is_wanted())
        signals_give_back(&signals);
    progress_show("Reading symbols");
    FetchOptions fetch = {options->fetch_timeout_ns, signals.fd, progress_show_fetch};
    g_autoptr(Profile) profile = sampled ? sampler_finish(sampler, &fetch) : NULL;
    signals_give_back(&signals);
    progress_clear();
    return profile && check_profile(profile, error) &&
           outputs_write(outputs, profile, options->report);
}

int command_attach(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_new(options->pid, options->children, &error);
    g_autoptr(Outputs) outputs = target ? outputs_open(options, stdout, &error) : NULL;
    if (outputs && sample_and_report(options, target, outputs, &error))
        return EXIT_SUCCESS;
    if (error)
        print_error(error);
    return EXIT_FAILURE;
}
