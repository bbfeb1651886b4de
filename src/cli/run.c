/* stackshot run -- PROGRAM, and record and alloc with a program */
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/group_signals.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "cli/timeout.h"
#include "perf/access.h"
#include "process/launch_hold.h"
#include "process/launch_tree.h"

/* After Ctrl-C the program gets this long to print and exit before the report starts. */
#define GRACE_NS NS_PER_SECOND
/* A program that cannot be sampled may just be exiting, so it gets this long to do so. */
#define EXIT_WAIT_NS (100 * NS_PER_MS)

typedef struct {
    pid_t pid;
    const Session *session;
    const Signals *signals;
    const GroupSignals *group_signals;
    Timeout *timeout; /* NULL without --timeout */
    bool timed_out;
    bool ended, died_of_sigint;
    bool got_sigint; /* stackshot itself did */
    int status;      /* as stackshot's own exit status */
} Child;

/*
 * Forwards a signal to the program, unless the program sent it, or has received it already because
 * a terminal or `kill %1` sent it to the whole process group.
 */
static void forward_signal(const Child *child, const siginfo_t *info)
{
    bool child_has_received = group_signals_received(child->group_signals, info->si_signo) &&
                              getpgid(child->pid) == getpgrp();
    if (!child_has_received && info->si_pid != child->pid)
        kill(child->pid, info->si_signo);
}

/* Waits until the child has ended or `deadline` has passed, and forwards signals meanwhile. */
static void await_child(Child *child, int64_t deadline)
{
    sigset_t awaited = child->signals->ending;
    sigaddset(&awaited, SIGCHLD);
    int status;
    while (!child->ended) {
        if (waitpid(child->pid, &status, WNOHANG) == child->pid && !WIFSTOPPED(status)) {
            child->ended = true;
            child->died_of_sigint = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
            child->status =
                WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
            return;
        }
        if (child->timeout)
            launch_tree_reap(child->pid);
        if (clock_now() >= deadline)
            return;
        siginfo_t info;
        struct timespec timeout = clock_timespec(MIN(deadline - clock_now(), 3600 * NS_PER_SECOND));
        int number = sigtimedwait(&awaited, &info, &timeout);
        child->got_sigint |= number == SIGINT;
        if (number > 0 && number != SIGCHLD)
            forward_signal(child, &info);
    }
}

static bool has_pending_signal(const Signals *signals)
{
    struct pollfd event = {.fd = signals->fd, .events = POLLIN};
    return poll(&event, 1, 0) > 0;
}

static bool has_timed_out(Child *child)
{
    if (!child->timed_out && clock_now() >= timeout_deadline(child->timeout)) {
        await_child(child, 0);
        child->timed_out = !child->ended;
    }
    return child->timed_out;
}

/* Returns NULL on failure, with an error. It may return NULL without one if the time is up. */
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
    /* Of a run that timed out, only a recording keeps the whole. */
    if (has_timed_out(child) && !child->session->sampling.sink)
        return NULL;
    Profile *profile = sampler_finish(sampler, &child->session->fetch);
    if (debuginfod_is_wanted())
        progress_clear();
    return profile;
}

static bool report_on_child(const Options *options, Child *child, Outputs *outputs)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = sample_child(options, child, &error);
    if (child->timed_out)
        return true;
    if (!profile) {
        print_error(error);
        return false;
    }
    g_autofree char *name = g_path_get_basename(options->program[0]);
    profile->origin = ORIGIN_LAUNCHED;
    if (!profile->program)
        profile->program = profile_string(profile, name);
    if (profile->snapshots->len == 0 && !options->on_demand && profile_has_timeline(profile))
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

/* Waits for the program to end, or ends it when the time is up. */
static void see_out(const Options *options, Child *child, Outputs *outputs)
{
    if (!child->timed_out)
        await_child(child, MIN(clock_now() + EXIT_WAIT_NS, timeout_deadline(child->timeout)));
    if (!child->ended && !has_timed_out(child)) {
        outputs_tell(outputs, "Sampling has ended. Waiting for %s (process %d) to exit.",
                     options->program[0], child->pid);
        await_child(child, timeout_deadline(child->timeout));
    }
    if (has_timed_out(child))
        timeout_expire(child->timeout, outputs);
}

int command_run(const Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Outputs) outputs = outputs_open(options, stderr, &error);
    g_auto(Session) session;
    session_init(&session, options, outputs);
    g_auto(GroupSignals) group_signals = group_signals_start();
    Child child = {
        .session = &session, .signals = &session.signals, .group_signals = &group_signals};
    if (outputs && outputs_pipe_binary(outputs))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    session.sampling.is_held =
        (options->counted || options->command == COMMAND_ALLOC) && options->stop_mode != STOP_NONE;
    perf_access(); /* before the program starts, so that none of it is missed */
    g_autoptr(Timeout) timeout =
        outputs && options->timeout_ns ? timeout_new(options, &session, &child.pid, &error) : NULL;
    child.timeout = timeout;
    if (!error)
        child.pid = launch_program(options->program, &session.signals.inherited,
                                   &session.sampling.is_held, &error);
    if (!child.pid) {
        print_error(error);
        return launch_failure_status(error);
    }
    bool reported = report_on_child(options, &child, outputs);
    /* If profiling failed while the program was still held at its start, do not let it run. */
    if (!reported && session.sampling.is_held)
        launch_hold_abandon(child.pid);
    see_out(options, &child, outputs);
    if (child.timed_out)
        return EXIT_TIMED_OUT;
    if (child.died_of_sigint && (child.got_sigint || signals_has_sigint()))
        return EXIT_BY_SIGINT;
    return reported ? child.status : EXIT_RUN_FAILURE;
}
