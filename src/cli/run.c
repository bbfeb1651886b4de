/* stackshot run -- PROGRAM */
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "cli/witness.h"
#include "target/clock.h"
#include "target/error.h"
#include "target/launch_hold.h"

/* After Ctrl-C the program gets this long to say its last words before the report starts. */
#define GRACE_NS NS_PER_SECOND
/* One that cannot be sampled may only be on its way out. */
#define EXIT_WAIT_NS (100 * NS_PER_MS)

typedef struct {
    pid_t pid;
    const Session *session;
    const Signals *signals;
    const Witness *witness;
    bool ended;
    int status; /* as stackshot's own exit status */
} Child;

/* stackshot stands in for the program, unless a terminal or `kill %1` has reached both. */
static void pass_on(const Child *child, const siginfo_t *info)
{
    bool has_it = witness_saw(child->witness, info->si_signo) && getpgid(child->pid) == getpgrp();
    if (!has_it && info->si_pid != child->pid)
        kill(child->pid, info->si_signo);
}

/* Waits until the child has ended or `deadline` has passed, and passes signals on. */
static void await_child(Child *child, int64_t deadline)
{
    sigset_t awaited = child->signals->ending;
    sigaddset(&awaited, SIGCHLD);
    int status;
    while (!child->ended) {
        if (waitpid(child->pid, &status, WNOHANG) == child->pid && !WIFSTOPPED(status)) {
            child->ended = true;
            child->status =
                WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
            return;
        }
        if (clock_now() >= deadline)
            return;
        siginfo_t info;
        struct timespec timeout = clock_timespec(MIN(deadline - clock_now(), 3600 * NS_PER_SECOND));
        int number = sigtimedwait(&awaited, &info, &timeout);
        if (number > 0 && number != SIGCHLD)
            pass_on(child, &info);
    }
}

static bool has_pending_signal(const Signals *signals)
{
    struct pollfd event = {.fd = signals->fd, .events = POLLIN};
    return poll(&event, 1, 0) > 0;
}

static Profile *sample_child(const Options *options, Child *child, GError **error)
{
    g_autoptr(Target) target = target_new(child->pid, options->children, error);
    if (!target) {
        await_child(child, clock_now() + EXIT_WAIT_NS);
        if (!child->ended || !g_error_matches(*error, TARGET_ERROR, TARGET_ERROR_ENDED))
            return NULL;
        g_clear_error(error);
        Profile *profile = profile_new();
        profile->pid = child->pid;
        return profile;
    }
    g_autoptr(Sampler) sampler = sampler_new(target, &child->session->sampling);
    if (!sampler_run(sampler, error))
        return NULL;
    if (has_pending_signal(child->signals))
        await_child(child, clock_now() + GRACE_NS);
    Profile *profile = sampler_finish(sampler, &child->session->fetch);
    if (debuginfod_is_wanted())
        progress_clear();
    return profile;
}

static bool report_on_child(const Options *options, Child *child, Outputs *outputs)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = sample_child(options, child, &error);
    if (!profile) {
        print_error(error);
        return false;
    }
    g_autofree char *name = g_path_get_basename(options->program[0]);
    profile->origin = ORIGIN_LAUNCHED;
    if (!profile->program)
        profile->program = profile_string(profile, name);
    if (profile->snapshots->len == 0 && !options->on_demand && profile_has_moments(profile))
        profile_add_note(profile, "The program ended before the first snapshot. Give it more to "
                                  "do, or sample faster, as with --rate 1000.");
    return outputs_write(outputs, profile);
}

static int launch_failure_status(const GError *error)
{
    if (g_error_matches(error, TARGET_ERROR, TARGET_ERROR_COMMAND_NOT_FOUND))
        return EXIT_NOT_FOUND;
    if (g_error_matches(error, TARGET_ERROR, TARGET_ERROR_COMMAND_NOT_RUNNABLE))
        return EXIT_NOT_RUNNABLE;
    return EXIT_RUN_FAILURE;
}

int command_run(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Outputs) outputs = outputs_open(options, stderr, &error);
    g_auto(Session) session;
    session_init(&session, options, outputs);
    g_auto(Witness) witness = witness_start();
    Child child = {.session = &session, .signals = &session.signals, .witness = &witness};
    if (outputs && outputs_pipe_binary(outputs))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    session.sampling.is_held = options->counted || options->command == COMMAND_ALLOC;
    if (outputs)
        child.pid = launch_program(options->program, &session.signals.inherited,
                                   &session.sampling.is_held, &error);
    if (!child.pid) {
        print_error(error);
        return launch_failure_status(error);
    }
    bool reported = report_on_child(options, &child, outputs);
    /* If what was asked for cannot be had, a program that has not begun is better not run. */
    if (!reported && session.sampling.is_held)
        launch_hold_abandon(child.pid);
    await_child(&child, INT64_MAX);
    return reported ? child.status : EXIT_RUN_FAILURE;
}
