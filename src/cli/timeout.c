#include "cli/timeout.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "analysis/text.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/terminal.h"
#include "process/launch_tree.h"

#define GRACE_NS (3 * NS_PER_SECOND)
#define LAST_LOOK_NS NS_PER_SECOND

enum {
    LAST_LOOK_SNAPSHOTS = 20,
};

struct Timeout {
    const Options *options;
    const Session *session;
    const pid_t *program;
    LaunchTree *tree;
    int64_t deadline;
    int timer_fd;
    int stop_fd; /* an epoll descriptor: readable at the deadline, or on a signal */
};

static void reap_orphans(unsigned snapshots G_GNUC_UNUSED, int64_t elapsed_ns G_GNUC_UNUSED,
                         void *timeout)
{
    launch_tree_reap(*((Timeout *)timeout)->program);
}

static bool arm(const Timeout *timeout)
{
    struct itimerspec setting = {.it_value = clock_timespec(timeout->deadline)};
    struct epoll_event event = {.events = EPOLLIN};
    return timeout->timer_fd >= 0 && timeout->stop_fd >= 0 &&
           timerfd_settime(timeout->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL) == 0 &&
           epoll_ctl(timeout->stop_fd, EPOLL_CTL_ADD, timeout->timer_fd, &event) == 0 &&
           epoll_ctl(timeout->stop_fd, EPOLL_CTL_ADD, timeout->session->signals.fd, &event) == 0;
}

Timeout *timeout_new(const Options *options, Session *session, const pid_t *program, GError **error)
{
    g_autoptr(Timeout) timeout = g_new(Timeout, 1);
    *timeout = (Timeout){.options = options, .session = session, .program = program};
    timeout->tree = launch_tree_new();
    timeout->deadline = clock_now() + options->timeout_ns;
    timeout->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    timeout->stop_fd = epoll_create1(EPOLL_CLOEXEC);
    if (!arm(timeout)) {
        g_set_error(error, TARGET_ERROR, TARGET_ERROR_FAILED,
                    "cannot set the timer of --timeout: %s\nCheck `ulimit -n`.", g_strerror(errno));
        return NULL;
    }
    session->sampling.stop_fd = session->fetch.stop_fd = timeout->stop_fd;
    session->sampling.on_progress = reap_orphans;
    session->sampling.data = timeout;
    return g_steal_pointer(&timeout);
}

void timeout_free(Timeout *timeout)
{
    launch_tree_free(timeout->tree);
    if (timeout->timer_fd >= 0)
        close(timeout->timer_fd);
    if (timeout->stop_fd >= 0)
        close(timeout->stop_fd);
    g_free(timeout);
}

int64_t timeout_deadline(const Timeout *timeout)
{
    return timeout ? timeout->deadline : INT64_MAX;
}

/* The profile of the whole run would not do: its findings are about the work before the hang. */
static Profile *take_last_look(const Timeout *timeout, GError **error)
{
    const Options *options = timeout->options;
    SamplerOptions sampling = timeout->session->sampling;
    sampling.plan = (Plan){LAST_LOOK_NS / LAST_LOOK_SNAPSHOTS, LAST_LOOK_SNAPSHOTS, 0, 0};
    sampling.stop_fd = timeout->session->signals.fd;
    sampling.sink = NULL;
    sampling.counted = NULL;
    sampling.is_held = false;
    FetchOptions fetch = timeout->session->fetch;
    fetch.stop_fd = sampling.stop_fd;
    g_autoptr(GArray) pids = launch_tree_list(timeout->tree);
    if (!options->children || pids->len == 0)
        g_array_append_val(g_array_set_size(pids, 0), *timeout->program);
    g_autoptr(Target) target =
        target_new_group(pids, &(GroupOptions){.with_descendants = options->children}, error);
    g_autoptr(Sampler) sampler = target ? sampler_new(target, &sampling) : NULL;
    return sampler && sampler_run(sampler, error) ? sampler_finish(sampler, &fetch) : NULL;
}

static void report(const Timeout *timeout, Outputs *outputs, const char *limit)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = take_last_look(timeout, &error);
    if (debuginfod_is_wanted())
        progress_clear();
    if (!profile) {
        print_error(error);
        return;
    }
    profile_add_note(profile,
                     "The program timed out after %s. This report is of the moments after that, "
                     "and not of the whole run.",
                     limit);
    outputs_write_last(outputs, profile);
}

void timeout_expire(Timeout *timeout, Outputs *outputs)
{
    const char *program = timeout->options->program[0];
    g_autofree char *limit = age_text(timeout->options->timeout_ns);
    outputs_tell(outputs, "%s timed out after %s. Looking at why, before ending it.", program,
                 limit);
    report(timeout, outputs, limit);
    g_autoptr(GArray) survivors = launch_tree_end(timeout->tree, GRACE_NS);
    if (survivors->len > 0)
        outputs_tell(outputs,
                     "SIGKILL did not end process %d (%u left in all): it belongs to another user, "
                     "or is stuck in the kernel.",
                     g_array_index(survivors, pid_t, 0), survivors->len);
}
