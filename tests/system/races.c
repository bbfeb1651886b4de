/* Orders of events that sampling meets only by chance, set up here one step at a time. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/capture.h"
#include "support/suites.h"

enum {
    SIGNAL_VALUE = 42,
};

static void exit_with_value(int number G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    _exit(info->si_value.sival_int);
}

/* Starts a child that exits with the value of a SIGUSR1, or with 0 when `*input` is closed. */
static pid_t start_receiver(int *input)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    pid_t pid = fork();
    ck_assert(pid >= 0);
    if (pid == 0) {
        close(ends[1]);
        struct sigaction action = {.sa_sigaction = exit_with_value, .sa_flags = SA_SIGINFO};
        sigaction(SIGUSR1, &action, NULL);
        _exit((int)read(ends[0], &(char){0}, 1));
    }
    close(ends[0]);
    *input = ends[1];
    AWAIT(is_asleep_in(pid, SYS_read));
    return pid;
}

/* A signal between the attach and the interrupt stops the thread, and only the tracer has it. */
TEST(a_signal_that_stops_an_attached_thread_is_passed_on)
{
    int input, status;
    Tracee tracee = {.tid = start_receiver(&input), .arch = arch_native()};
    g_autoptr(Tracer) tracer = tracer_new();
    tracer_begin(tracer);
    tracer_attach(tracer, &tracee);
    tracer_end(tracer);
    ck_assert_int_eq(tracee.state, TRACEE_ATTACHED);
    sigqueue(tracee.tid, SIGUSR1, (union sigval){.sival_int = SIGNAL_VALUE});
    AWAIT((tracer_poll(&tracee), tracee.state == TRACEE_STOPPED));
    tracer_release(tracer, &tracee);
    close(input);
    AWAIT(waitpid(tracee.tid, &status, WNOHANG) == tracee.tid);
    ck_assert(WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), SIGNAL_VALUE);
}

static CaptureResult take(Capturer *capturer, Tracer *tracer)
{
    ck_assert_int_eq(capture_take(capturer, tracer), CAPTURE_TAKEN);
    return capture_finish(capturer, tracer, &(Capture){0});
}

/* Such a thread is not checked before the pause, so only the check after it can see the change. */
TEST(a_capture_is_retaken_if_a_thread_that_slept_for_long_has_run)
{
    g_autoptr(Program) shell = target_start("sh -c 'echo ready; read line'");
    AWAIT(is_asleep_in(shell->pid, SYS_read));
    g_autoptr(Target) target = target_new(shell->pid, false, NULL);
    ck_assert_ptr_nonnull(target);
    g_autoptr(Tracer) tracer = tracer_new();
    Capturer *capturer = capturer_new(target, (CaptureOptions){.mode = STOP_RUNNING});
    ck_assert_int_eq(take(capturer, tracer), CAPTURE_TAKEN);
    const Process *process = target->processes->pdata[0];
    Task *task = process->tasks->pdata[0];
    ck_assert_int_eq(task->state, THREAD_SLEEPING);

    kill(shell->pid, SIGSTOP);
    AWAIT(state_of(shell->pid) == 'T');
    task->refreshed_at -= NS_PER_SECOND; /* as if it had slept for that long */
    ck_assert_int_eq(take(capturer, tracer), CAPTURE_AGAIN);
    AWAIT(take(capturer, tracer) == CAPTURE_TAKEN);
    ck_assert_int_eq(task->state, THREAD_STOPPED);
    capturer_free(capturer);
}
