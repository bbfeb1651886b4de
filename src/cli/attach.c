/* stackshot -p PID */
#include "cli/commands.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "target/error.h"

static void show_progress(unsigned snapshots, int64_t elapsed_ns, void *data)
{
    const Options *options = data;
    g_autofree char *of_samples = g_strdup_printf(" of %u", options->plan.samples);
    g_autofree char *of_time =
        g_strdup_printf(" of %g", (double)options->plan.duration_ns / NS_PER_SECOND);
    g_autofree char *count =
        g_strdup_printf("%u%s snapshots, ", snapshots, options->plan.samples ? of_samples : "");
    progress_show("Sampling %d: %s%.1f%s s. Ctrl-C ends it and reports.", options->pid,
                  options->command == COMMAND_ALLOC ? "" : count,
                  (double)elapsed_ns / NS_PER_SECOND, options->plan.duration_ns ? of_time : "");
}

static bool check_profile(Profile *profile, GError **error)
{
    if (profile->target_ended && profile->snapshots->len == 0 && profile_has_moments(profile)) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d ended before the first snapshot\n"
                    "To sample it from its start: stackshot run -- PROGRAM",
                    profile->pid);
        return false;
    }
    return true;
}

/* Returns whether a report was written. */
static bool sample_and_report(const Options *options, Target *target, Outputs *outputs,
                              GError **error)
{
    g_auto(Session) session;
    session_init(&session, options, outputs);
    if (progress_is_wanted() && !options->on_demand) {
        session.sampling.on_progress = show_progress;
        session.sampling.data = (void *)options;
    }
    g_autoptr(Sampler) sampler = sampler_new(target, &session.sampling);
    bool sampled = sampler_run(sampler, error);
    signals_forget(&session.signals);
    if (!debuginfod_is_wanted())
        signals_give_back(&session.signals);
    progress_show("Reading symbols");
    g_autoptr(Profile) profile = sampled ? sampler_finish(sampler, &session.fetch) : NULL;
    signals_give_back(&session.signals);
    progress_clear();
    return profile && check_profile(profile, error) && outputs_write(outputs, profile);
}

int command_attach(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_new(options->pid, options->children, &error);
    g_autoptr(Outputs) outputs = target ? outputs_open(options, stdout, &error) : NULL;
    bool has_reported = outputs && sample_and_report(options, target, outputs, &error);
    return exit_status(has_reported, error);
}
