/* stackshot -p PID, and record and alloc with -p */
#include "base/error.h"
#include "cli/commands.h"
#include "cli/group_signals.h"
#include "cli/session.h"
#include "cli/terminal.h"

typedef struct {
    const Options *options;
    char *subject;
} Progress;

static char *describe_subject(const Target *target)
{
    return target->processes->len > 1 ? g_strdup_printf("%u processes", target->processes->len)
                                      : g_strdup_printf("%d", target->pid);
}

static void show_progress(unsigned snapshots, int64_t elapsed_ns, void *data)
{
    const Progress *progress = data;
    const Options *options = progress->options;
    g_autofree char *of_samples = g_strdup_printf(" of %u", options->plan.samples);
    g_autofree char *of_time =
        g_strdup_printf(" of %g", (double)options->plan.duration_ns / NS_PER_SECOND);
    g_autofree char *count =
        g_strdup_printf("%u%s snapshots, ", snapshots, options->plan.samples ? of_samples : "");
    progress_show("Sampling %s: %s%.1f%s s. Ctrl-C ends it and reports.", progress->subject,
                  options->command == COMMAND_ALLOC ? "" : count,
                  (double)elapsed_ns / NS_PER_SECOND, options->plan.duration_ns ? of_time : "");
}

static bool check_profile(Profile *profile, GError **error)
{
    if (profile->target_ended && profile->snapshots->len == 0 && profile_has_timeline(profile)) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "process %d ended before the first snapshot\n"
                    "To sample it from its start: stackshot run -- PROGRAM",
                    profile->pid);
        return false;
    }
    return true;
}

/*
 * Ctrl-C is the usual way to end sampling that has no limit, and a script may end any by `kill
 * -INT`. Otherwise it is meant for whatever started stackshot too.
 */
static bool was_cancelled(const Options *options, const GroupSignals *group_signals)
{
    bool has_limit = options->plan.samples || options->plan.duration_ns;
    return has_limit && signals_has_sigint() && group_signals_received(group_signals, SIGINT);
}

/* Returns whether a report was written. */
static bool sample_and_report(const Options *options, Target *target, Outputs *outputs,
                              bool *is_cancelled, GError **error)
{
    g_auto(Session) session;
    session_init(&session, options, outputs);
    g_auto(GroupSignals) group_signals = group_signals_start();
    g_autofree char *subject = describe_subject(target);
    Progress progress = {options, subject};
    if (progress_is_wanted() && !options->on_demand) {
        session.sampling.on_progress = show_progress;
        session.sampling.data = &progress;
    }
    g_autoptr(Sampler) sampler = sampler_new(target, &session.sampling);
    bool sampled = sampler_run(sampler, error);
    *is_cancelled = was_cancelled(options, &group_signals);
    signals_expect_repeat();
    signals_discard(&session.signals);
    if (!debuginfod_is_wanted())
        signals_unblock(&session.signals);
    progress_show("Reading symbols");
    g_autoptr(Profile) profile = sampled ? sampler_finish(sampler, &session.fetch) : NULL;
    signals_unblock(&session.signals);
    progress_clear();
    return profile && check_profile(profile, error) && outputs_write(outputs, profile);
}

int command_attach(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = open_target(options, &error);
    g_autoptr(Outputs) outputs = target ? outputs_open(options, stdout, &error) : NULL;
    bool is_cancelled = false;
    bool has_reported =
        outputs && sample_and_report(options, target, outputs, &is_cancelled, &error);
    int status = exit_status(has_reported, error);
    return is_cancelled ? EXIT_BY_SIGINT : status;
}
